/* Image workloads. A plain name is the natural program, written straight from the guide; "name.x"
 * is another spelling of it. */
#include "tests/bench/programs/pixels.h"

static T rgb, rgba, gray, nv12, bayer, left, right; /* u8, interleaved where they have channels */
static int64_t H, W;

static T bt601(T luma, T u, T v, int dim) {
    T y = ig_mul_scalar(ig_clamp_min(ig_sub_scalar(i32(luma), 16), 0), 1220542);
    u = ig_sub_scalar(i32(u), 128);
    v = ig_sub_scalar(i32(v), 128);
    T c[] = {ig_mul_scalar(v, 1673527),
             ig_add(ig_mul_scalar(v, -852492), ig_mul_scalar(u, -409993)),
             ig_mul_scalar(u, 2116026)};
    for (int k = 0; k < 3; k++) c[k] = saturate(round_shr(ig_add(y, c[k]), 20));
    return ig_reshape(ig_stack(dim, c, 3), IG_DIMS(H, W, 3));
}
static T nv12_to_rgb(void) {
    T uv = ig_reshape(part(nv12, 0, H, H / 2), IG_DIMS(H / 2, 1, W / 2, 2));
    return bt601(ig_reshape(part(nv12, 0, 0, H), IG_DIMS(H / 2, 2, W / 2, 2)), part(uv, 3, 0, 1),
                 part(uv, 3, 1, 1), 4);
}
/* Chroma is widened first, so that the main kernel's rows are dense. */
static T nv12_to_rgb_dense(void) {
    T uv = part(nv12, 0, H, H / 2), c[2];
    for (int k = 0; k < 2; k++) {
        T twice[] = {ig_slice_dim(uv, 1, k, IG_END, 2), ig_slice_dim(uv, 1, k, IG_END, 2)};
        c[k] = ig_reshape(ig_stack(2, twice, 2), IG_DIMS(H / 2, 1, W));
    }
    ig_eval(c, 2);
    return bt601(ig_reshape(part(nv12, 0, 0, H), IG_DIMS(H / 2, 2, W)), c[0], c[1], 3);
}

/* Bilinear, RGGB. */
static T demosaic(void) {
    T p = i32(reflect(bayer, 1)), own = crop(p, 1, 1, H, W);
    T across = ig_add(crop(p, 1, 0, H, W), crop(p, 1, 2, H, W));
    T down = ig_add(crop(p, 0, 1, H, W), crop(p, 2, 1, H, W));
    T diagonal = round_shr(ig_add(ig_add(crop(p, 0, 0, H, W), crop(p, 0, 2, H, W)),
                                  ig_add(crop(p, 2, 0, H, W), crop(p, 2, 2, H, W))),
                           2);
    T cross = round_shr(ig_add(across, down), 2);
    across = round_shr(across, 1);
    down = round_shr(down, 1);
    T odd_y = ig_cast(ig_bitwise_and_scalar(ig_unsqueeze(iota(H), 1), 1), IG_BOOL);
    T odd_x = ig_cast(ig_bitwise_and_scalar(iota(W), 1), IG_BOOL);
    T c[] = {u8(ig_mask_where(ig_mask_where(own, odd_x, across), odd_y,
                              ig_mask_where(down, odd_x, diagonal))),
             u8(ig_mask_where(cross, ig_bitwise_xor(odd_x, odd_y), own)),
             u8(ig_mask_where(ig_mask_where(diagonal, odd_x, down), odd_y,
                              ig_mask_where(across, odd_x, own)))};
    return ig_stack(2, c, 3);
}

static T gauss5(void) { return u8(smooth(rgb, 1)); }
/* The same filter as a window times a 5x5 table. */
static T gauss5_window(void) {
    int32_t k[25];
    for (int i = 0; i < 25; i++) k[i] = binomial[i / 5] * binomial[i % 5];
    T products = ig_mul(i32(windows(reflect(rgb, 2), 5)), constants(IG_DIMS(5, 5), k, sizeof k));
    return ig_reshape(u8(round_shr(ig_sum_dims(products, IG_DIMS(3, 4), IG_I32), 8)),
                      IG_DIMS(H, W, 3));
}
static T pyrdown(void) { return u8(smooth(rgb, 2)); }
/* Filters every column, stores that, and only then drops the odd ones. */
static T pyrdown_dense(void) {
    T wide = u8(round_shr(fir(fir(i32(reflect(rgb, 2)), 0, binomial, 5, 2), 1, binomial, 5, 1), 8));
    ig_eval(&wide, 1);
    return ig_slice_dim(wide, 1, 0, IG_END, 2);
}

/* One axis of a bilinear resize, with weights of 11 bits. */
static T lerp_dim(T x, int dim, int64_t to) {
    int64_t from = size(x, dim);
    T at = ig_mul_scalar(ig_add_scalar(ig_cast(iota(to), IG_F64), 0.5), 2048.0 * from / to);
    at = ig_clamp(i32(ig_round(ig_sub_scalar(at, 1024))), 0, (from - 1) * 2048);
    T first = shr(at, 11);
    T weight =
        ig_reshape(ig_bitwise_and_scalar(at, 2047), dim ? IG_DIMS(to, 1) : IG_DIMS(to, 1, 1));
    T a = i32(ig_select(x, dim, first));
    T b = i32(ig_select(x, dim, ig_clamp_max(ig_add_scalar(first, 1), from - 1)));
    return ig_add(ig_mul(a, ig_scalar_sub(2048, weight)), ig_mul(b, weight));
}
static T shrink(void) {
    return u8(round_shr(lerp_dim(lerp_dim(rgb, 0, H * 2 / 3), 1, W * 2 / 3), 22));
}

static T box_mean(T sums) { return u8(ig_div_scalar(ig_add_scalar(sums, 112), 225)); }
static T box15(void) { return box_mean(window_sum(window_sum(reflect(gray, 7), 0, 15), 1, 15)); }
static T box15_integral(void) {
    T s = ig_pad(ig_cumsum(ig_cumsum(reflect(gray, 7), 1, IG_I32), 0, IG_I32), IG_DIMS(1, 1),
                 IG_DIMS(0, 0), 0);
    return box_mean(ig_sub(ig_add(crop(s, 15, 15, H, W), crop(s, 0, 0, H, W)),
                           ig_add(crop(s, 0, 15, H, W), crop(s, 15, 0, H, W))));
}

static T median(int n) {
    T sorted =
        ig_sort(ig_reshape(windows(edge(gray, n / 2), n), IG_DIMS(H, W, n * n)), 2, IG_ASCENDING);
    return ig_squeeze(part(sorted, 2, n * n / 2, 1), 2);
}
static T median_stacked(int n) {
    T p = edge(gray, n / 2), taps[25];
    for (int k = 0; k < n * n; k++) taps[k] = crop(p, k / n, k % n, H, W);
    return ig_squeeze(part(ig_sort(ig_stack(0, taps, n * n), 0, IG_ASCENDING), 0, n * n / 2, 1), 0);
}
static T median3(void) { return median(3); }
static T median5(void) { return median(5); }
static T median3_stacked(void) { return median_stacked(3); }
static T median5_stacked(void) { return median_stacked(5); }

static T dilate7(void) {
    return ig_reshape(ig_max_dims(windows(edge(gray, 3), 7), IG_DIMS(2, 3)), IG_DIMS(H, W));
}
static T dilate7_separable(void) {
    T x = edge(gray, 3);
    for (int dim = 0; dim < 2; dim++) x = ig_squeeze(ig_max_dim(ig_unfold(x, dim, 7, 1), 2), 2);
    return x;
}

static T otsu(void) {
    T counts = ig_cast(ig_bincount(gray, 256), IG_F64);
    T mass = ig_mul(counts, ig_cast(iota(256), IG_F64));
    T below = ig_cumsum(counts, 0, IG_F64), above = ig_scalar_sub(H * W, below);
    T gap = ig_sub(ig_mul(ig_sum(mass, IG_F64), below),
                   ig_mul_scalar(ig_cumsum(mass, 0, IG_F64), H * W));
    T level = ig_argmax(ig_div(ig_mul(gap, gap), ig_clamp_min(ig_mul(below, above), 1)), 0);
    return ig_mul_scalar(u8(ig_greater(gray, u8(level))), 255);
}

static T over(T front, T alpha, T back) {
    T mixed =
        ig_add(ig_mul(i32(front), i32(alpha)), ig_mul(i32(back), ig_scalar_sub(255, i32(alpha))));
    return u8(ig_div_scalar(ig_add_scalar(mixed, 127), 255));
}
static T blend(void) { return over(part(rgba, 2, 0, 3), part(rgba, 2, 3, 1), rgb); }
static T blend_channels(void) {
    T c[3];
    for (int k = 0; k < 3; k++)
        c[k] = over(part(rgba, 2, k, 1), part(rgba, 2, 3, 1), part(rgb, 2, k, 1));
    return ig_cat(2, c, 3);
}

/* Ten degrees about the centre, bilinear with weights of 8 bits, and the edge repeated. */
static T warp_axis(double by_x, double by_y, double offset) {
    T x = ig_mul_scalar(iota(W), lround(by_x * 65536));
    T y = ig_mul_scalar(ig_unsqueeze(iota(H), 1), lround(by_y * 65536));
    return shr(ig_add_scalar(ig_add(x, y), lround(offset * 65536)), 8);
}
static T warp_of(T image, bool flat) {
    double c = 64540 / 65536.0, s = 11380 / 65536.0;
    int64_t cx = W / 2, cy = H / 2;
    T x = warp_axis(c, -s, cx - c * cx + s * cy);
    T y = warp_axis(s, c, cy - s * cx - c * cy);
    T fx = ig_bitwise_and_scalar(x, 255), fy = ig_bitwise_and_scalar(y, 255), sum = NULL;
    for (int k = 0; k < 4; k++) {
        T at[] = {ig_clamp(ig_add_scalar(shr(y, 8), k / 2), 0, H - 1),
                  ig_clamp(ig_add_scalar(shr(x, 8), k % 2), 0, W - 1)};
        T weight = ig_mul(k / 2 ? fy : ig_scalar_sub(256, fy), k % 2 ? fx : ig_scalar_sub(256, fx));
        T pixels = !flat ? ig_gather_nd(image, ig_stack(2, at, 2))
                         : ig_reshape(ig_select(ig_reshape(image, IG_DIMS(H * W, -1)), 0,
                                                ig_reshape(ig_add(ig_mul_scalar(at[0], W), at[1]),
                                                           IG_DIMS(-1))),
                                      ig_shape(image));
        T term = ig_mul(i32(pixels), ig_unsqueeze(weight, 2));
        sum = k ? ig_add(sum, term) : term;
    }
    return u8(round_shr(sum, 16));
}
static T warp(void) { return warp_of(rgb, false); }
static T warp_flat(void) { return warp_of(rgb, true); }

/* 64 disparities and 9x9 blocks. */
static T absolute_difference(T a, T b) { return ig_abs(ig_sub(i32(a), i32(b))); }
static T stereo(void) {
    T shifted =
        ig_flip(ig_unfold(ig_pad_edge(right, IG_DIMS(4, 67), IG_DIMS(4, 4)), 1, 64, 1), IG_DIMS(2));
    T cost = absolute_difference(ig_unsqueeze(edge(left, 4), 2), shifted);
    return u8(ig_squeeze(ig_argmin(window_sum(window_sum(cost, 0, 9), 1, 9), 2), 2));
}
/* One disparity at a time, keeping the least of cost * 64 + disparity. */
static T stereo_planes(void) {
    T p[] = {edge(left, 4), ig_pad_edge(right, IG_DIMS(4, 67), IG_DIMS(4, 4))}, best = NULL;
    ig_eval(p, 2);
    for (int d = 0; d < 64; d++) {
        T cost = fir(fir(absolute_difference(p[0], part(p[1], 1, 63 - d, W + 8)), 0, NULL, 9, 1), 1,
                     NULL, 9, 1);
        cost = ig_add_scalar(ig_mul_scalar(cost, 64), d);
        best = d ? ig_minimum(best, cost) : cost;
    }
    return u8(ig_bitwise_and_scalar(best, 63));
}

/* Full search of 8x8 blocks over offsets from -8 to 7. */
static T motion(void) {
    T blocks =
        ig_reshape(ig_unfold(ig_unfold(left, 0, 8, 8), 1, 8, 8), IG_DIMS(H / 8, W / 8, 1, 1, 8, 8));
    T areas =
        ig_unfold(ig_unfold(ig_pad_edge(right, IG_DIMS(8, 8), IG_DIMS(7, 7)), 0, 23, 8), 1, 23, 8);
    T sad = ig_sum_dims(absolute_difference(blocks, ig_unfold(ig_unfold(areas, 2, 8, 1), 3, 8, 1)),
                        IG_DIMS(4, 5), IG_I32);
    return u8(ig_squeeze(ig_argmin(ig_reshape(sad, IG_DIMS(H / 8, W / 8, 256)), 2), 2));
}

/* HEVC's 8-point transform, and a division by 8 + 4 * (u + v). The coefficients lie as the pixels
 * did. */
static const int32_t basis[8][8] = {
    {64, 64, 64, 64, 64, 64, 64, 64},     {89, 75, 50, 18, -18, -50, -75, -89},
    {83, 36, -36, -83, -83, -36, 36, 83}, {75, -18, -89, -50, 50, 89, 18, -75},
    {64, -64, -64, 64, 64, -64, -64, 64}, {50, -89, 18, 75, -75, -18, 89, -50},
    {36, -83, 83, -36, -36, 83, -83, 36}, {18, -50, 75, -89, 89, -75, 50, -18}};
static T steps(void) {
    return ig_add_scalar(ig_mul_scalar(ig_add(ig_unsqueeze(iota(8), 1), iota(8)), 4), 8);
}
static T dct(void) {
    T c = constants(IG_DIMS(8, 8), &basis[0][0], sizeof basis);
    T x =
        ig_sub_scalar(i32(ig_swap_dims(ig_reshape(gray, IG_DIMS(H / 8, 8, W / 8, 8)), 1, 2)), 128);
    x = round_shr(ig_matmul(round_shr(ig_matmul(c, x, IG_I32), 6), ig_swap_dims(c, 0, 1), IG_I32),
                  9);
    return ig_reshape(ig_swap_dims(ig_cast(ig_div(x, steps()), IG_I16), 1, 2), IG_DIMS(H, W));
}
/* Two large products in place of many small ones, and a division in f32, which is exact here. */
static T dct_wide(void) {
    T c = ig_cast(constants(IG_DIMS(8, 8), &basis[0][0], sizeof basis), IG_I16);
    T x = ig_sub_scalar(ig_cast(ig_reshape(gray, IG_DIMS(H / 8, 8, W)), IG_I16), 128);
    x = ig_reshape(ig_cast(round_shr(ig_matmul(c, x, IG_I32), 6), IG_I16), IG_DIMS(-1, 8));
    x = ig_reshape(round_shr(ig_matmul(x, ig_swap_dims(c, 0, 1), IG_I32), 9), IG_DIMS(H / 8, 8, W));
    T q = ig_cast(ig_repeat_dim(steps(), 1, W / 8), IG_F32);
    ig_eval(&q, 1);
    return ig_reshape(ig_cast(ig_div(ig_cast(x, IG_F32), q), IG_I16), IG_DIMS(H, W));
}

static T unsharp(void) { return saturate(ig_sub(ig_mul_scalar(i32(rgb), 2), smooth(rgb, 1))); }

/* Grey, Sobel, three products, 3x3 sums and the response, with the edge of the input repeated. */
static T harris(void) {
    static const int soft[] = {1, 2, 1}, slope[] = {-1, 0, 1}, luma[] = {77, 150, 29};
    T g = ig_squeeze(
        shr(fir(i32(ig_pad_edge(rgb, IG_DIMS(2, 2, 0), IG_DIMS(2, 2, 0))), 2, luma, 3, 1), 8), 2);
    T dx = fir(fir(g, 0, soft, 3, 1), 1, slope, 3, 1);
    T dy = fir(fir(g, 0, slope, 3, 1), 1, soft, 3, 1);
    T s[] = {ig_mul(dx, dx), ig_mul(dy, dy), ig_mul(dx, dy)};
    for (int k = 0; k < 3; k++) s[k] = shr(fir(fir(s[k], 0, NULL, 3, 1), 1, NULL, 3, 1), 10);
    T trace = ig_add(s[0], s[1]);
    return ig_sub(ig_sub(ig_mul(s[0], s[1]), ig_mul(s[2], s[2])),
                  ig_div_scalar(ig_mul(trace, trace), 25));
}

static const pipeline workloads[] = {
    {"nv12", nv12_to_rgb},
    {"nv12.dense", nv12_to_rgb_dense},
    {"demosaic", demosaic},
    {"gauss5", gauss5},
    {"gauss5.window", gauss5_window},
    {"pyrdown", pyrdown},
    {"pyrdown.dense", pyrdown_dense},
    {"resize", shrink},
    {"box15", box15},
    {"box15.integral", box15_integral},
    {"median3", median3},
    {"median3.stacked", median3_stacked},
    {"median5", median5},
    {"median5.stacked", median5_stacked},
    {"dilate7", dilate7},
    {"dilate7.separable", dilate7_separable},
    {"otsu", otsu},
    {"blend", blend},
    {"blend.channels", blend_channels},
    {"warp", warp},
    {"warp.flat", warp_flat},
    {"stereo", stereo},
    {"stereo.planes", stereo_planes},
    {"motion", motion},
    {"dct", dct},
    {"dct.wide", dct_wide},
    {"unsharp", unsharp},
    {"harris", harris},
};

int main(int argc, char **argv) {
    choose(start(argc, argv), workloads, COUNT_OF(workloads));
    rgb = load("rgb");
    rgba = load("rgba");
    gray = load("gray");
    nv12 = load("nv12");
    bayer = load("bayer");
    left = load("left");
    right = load("right");
    H = size(gray, 0);
    W = size(gray, 1);
    return serve(record_chosen);
}
