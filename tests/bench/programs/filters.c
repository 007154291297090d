/* More image workloads, each written straight from the guide, and a blur whose size changes. */
#include "tests/bench/programs/pixels.h"

static T rgb, gray;    /* u8 */
static T map_x, map_y; /* i16: where each pixel of remap comes from */
static int64_t H, W;

/* Clockwise. */
static T rotate90(void) { return ig_flip(ig_swap_dims(rgb, 0, 1), IG_DIMS(1)); }

/* Neither separable nor symmetric. The weights add up to 64. */
static T filter5(void) {
    static const int32_t weights[5][5] = {{-1, -2, -3, -2, 1},
                                          {-2, 3, 7, 4, -1},
                                          {-3, 8, 40, 9, -2},
                                          {-1, 5, 6, 3, -2},
                                          {2, -1, -2, -1, -1}};
    T products = ig_mul(i32(windows(reflect(rgb, 2), 5)),
                        constants(IG_DIMS(5, 5), &weights[0][0], sizeof weights));
    return ig_reshape(saturate(round_shr(ig_sum_dims(products, IG_DIMS(3, 4), IG_I32), 6)),
                      IG_DIMS(H, W, 3));
}

static T open5(void) {
    T eroded = ig_reshape(ig_min_dims(windows(edge(gray, 2), 5), IG_DIMS(2, 3)), IG_DIMS(H, W));
    return ig_reshape(ig_max_dims(windows(edge(eroded, 2), 5), IG_DIMS(2, 3)), IG_DIMS(H, W));
}

/* White where a pixel is above the mean of its 31x31 window, less 5. */
static T adaptive31(void) {
    T sums = window_sum(window_sum(edge(gray, 15), 0, 31), 1, 31);
    T mean = ig_div_scalar(ig_add_scalar(sums, 480), 961);
    return ig_mul_scalar(u8(ig_greater(i32(gray), ig_sub_scalar(mean, 5))), 255);
}

/* To the nearest, for x >= 0. A divisor of 0 counts as 1. */
static T round_div(T x, T divisor) {
    return ig_div(ig_add(x, shr(divisor, 1)), ig_clamp_min(divisor, 1));
}

/* The hue runs from 0 to 179. */
static T hsv(void) {
    T x = i32(rgb), r = part(x, 2, 0, 1), g = part(x, 2, 1, 1), b = part(x, 2, 2, 1);
    T value = ig_max_dim(x, 2), chroma = ig_sub(value, ig_min_dim(x, 2));
    T sixths = ig_add(ig_sub(r, g), ig_mul_scalar(chroma, 4));
    sixths =
        ig_mask_where(sixths, ig_equal(value, g), ig_add(ig_sub(b, r), ig_mul_scalar(chroma, 2)));
    sixths =
        ig_mask_where(sixths, ig_equal(value, r), ig_add(ig_sub(g, b), ig_mul_scalar(chroma, 6)));
    T c[] = {u8(ig_remainder_scalar(round_div(ig_mul_scalar(sixths, 30), chroma), 180)),
             u8(round_div(ig_mul_scalar(chroma, 255), value)), u8(value)};
    return ig_cat(2, c, 3);
}

static T equalize(void) {
    T below = ig_cumsum(ig_bincount(gray, 256), 0, IG_I64);
    T darkest = ig_min(ig_mask_fill(below, ig_equal_scalar(below, 0), H * W));
    T levels = round_div(ig_mul_scalar(ig_clamp_min(ig_sub(below, darkest), 0), 255),
                         ig_scalar_sub(H * W, darkest));
    return ig_reshape(ig_select(u8(levels), 0, ig_reshape(gray, IG_DIMS(-1))), IG_DIMS(H, W));
}

/* Zeros between the pixels, and then four times the Gaussian. */
static T pyrup(void) {
    T spread = ig_slice_assign(ig_zeros(device, IG_U8, IG_DIMS(2 * H, 2 * W, 3)),
                               IG_SLICES({0, IG_END, 2}, {0, IG_END, 2}), rgb);
    return u8(
        round_shr(fir(fir(i32(reflect(spread, 2)), 0, binomial, 5, 1), 1, binomial, 5, 1), 6));
}

static T area2(void) {
    T sums = ig_sum_dims(ig_reshape(rgb, IG_DIMS(H / 2, 2, W / 2, 2, 3)), IG_DIMS(1, 3), IG_I32);
    return ig_reshape(u8(round_shr(sums, 2)), IG_DIMS(H / 2, W / 2, 3));
}

/* Sobel's |dx| + |dy|. */
static T gradient(void) {
    static const int soft[] = {1, 2, 1}, slope[] = {-1, 0, 1};
    T p = i32(reflect(gray, 1));
    T dx = fir(fir(p, 0, soft, 3, 1), 1, slope, 3, 1);
    T dy = fir(fir(p, 0, slope, 3, 1), 1, soft, 3, 1);
    return saturate(ig_add(ig_abs(dx), ig_abs(dy)));
}

/* The maps leave the frame, whose edge is repeated. */
static T remap(void) {
    T at[] = {ig_clamp(map_y, 0, H - 1), ig_clamp(map_x, 0, W - 1)};
    return ig_gather_nd(rgb, ig_stack(2, at, 2));
}

/* ---- The gauss5 of images.c, on crops ---- */

static T blur_crop(int64_t h, int64_t w) { return u8(smooth(crop(rgb, 0, 0, h, w), 1)); }

/* Takes every size up to dh and dw away before it repeats one, as crop_size in filters.py does. The
 * stride is a prime, and large so that any few calls cover the range. */
static T blur_next_crop(int64_t h, int64_t w, int64_t dh, int64_t dw) {
    static int64_t calls;
    int64_t heights = 2 * dh + 1, widths = 2 * dw + 1, at = calls++ * 7919 % (heights * widths);
    return blur_crop(h - dh + at % heights, w - dw + at / heights);
}

static T crop_fixed(void) { return blur_crop(H - H / 20, W - W / 20); }
static T crop_varying(void) { return blur_next_crop(H - H / 20, W - W / 20, H / 20, W / 20); }
static T small_fixed(void) { return blur_crop(240, 320); }
static T small_varying(void) { return blur_next_crop(240, 320, 24, 32); }

static const pipeline workloads[] = {
    {"rotate90", rotate90},
    {"filter5", filter5},
    {"open5", open5},
    {"adaptive31", adaptive31},
    {"hsv", hsv},
    {"equalize", equalize},
    {"pyrup", pyrup},
    {"area2", area2},
    {"gradient", gradient},
    {"remap", remap},
    {"crop.fixed", crop_fixed},
    {"crop.varying", crop_varying},
    {"small.fixed", small_fixed},
    {"small.varying", small_varying},
};

int main(int argc, char **argv) {
    choose(start(argc, argv), workloads, COUNT_OF(workloads));
    rgb = load("rgb");
    gray = load("gray");
    map_x = load("map_x");
    map_y = load("map_y");
    H = size(gray, 0);
    W = size(gray, 1);
    return serve(record_chosen);
}
