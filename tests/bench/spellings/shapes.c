/* Families that move elements or combine neighbours: channels, stencils, pads and resampling. */
#include "tests/bench/spellings/families.h"

static ig_tensor *pixels(member *m) { return input(m, IG_U8, IG_DIMS(m->height, WIDTH, 3), 0); }

static ig_tensor *crop(ig_tensor *x, int64_t top, int64_t left, int64_t height, int64_t width) {
    return ig_slice(x, IG_SLICES({top, top + height, 1}, {left, left + width, 1}));
}

static ig_tensor *patches(ig_tensor *x, int64_t size, int64_t step) {
    return ig_unfold(ig_unfold(x, 0, size, step), 1, size, step);
}

static ig_tensor *weighted_channels(ig_tensor *x, int dim, const int32_t *weights) {
    ig_tensor *sum = NULL;
    for (int k = 0; k < 3; k++)
        sum = fold(ig_add, sum, ig_mul_scalar(i32(at(x, dim, k)), weights[k]));
    return sum;
}

static ig_tensor *gray(member *m) {
    static const int32_t luma[] = {77, 150, 29};
    ig_tensor *x = pixels(m), *weights = table(m, IG_I32, IG_DIMS(3), luma), *sum = NULL;
    if (spelt(m, "slices")) sum = weighted_channels(x, 2, luma);
    if (spelt(m, "planar"))
        sum = weighted_channels(stored(m, ig_permute(x, IG_DIMS(2, 0, 1))), 0, luma);
    if (spelt(m, "sum")) sum = ig_sum_dim(ig_mul(i32(x), weights), 2, IG_I32);
    if (spelt(m, "matmul")) sum = ig_matmul(x, ig_unsqueeze(weights, 1), IG_I32);
    if (spelt(m, "conv"))
        sum = ig_conv(x, ig_reshape(weights, IG_DIMS(1, 1, 3, 1)), (ig_windows){0}, 1, IG_I32);
    return sum ? u8(ig_bitwise_right_shift_scalar(sum, 8)) : NULL;
}

static ig_tensor *colour_matrix(member *m) {
    static const int32_t sepia[] = {101, 197, 48, 89, 176, 43, 70, 137, 34};
    ig_tensor *x = pixels(m), *weights = table(m, IG_I32, IG_DIMS(3, 3), sepia), *sum = NULL;
    if (spelt(m, "slices"))
        sum = ig_cat(2, LIST(weighted_channels(x, 2, sepia), weighted_channels(x, 2, sepia + 3),
                             weighted_channels(x, 2, sepia + 6)));
    if (spelt(m, "sum")) sum = ig_sum_dim(ig_mul(i32(ig_unsqueeze(x, 2)), weights), 3, IG_I32);
    if (spelt(m, "matmul")) sum = ig_matmul(x, ig_swap_dims(weights, 0, 1), IG_I32);
    if (spelt(m, "columns")) sum = ig_matmul(weights, ig_unsqueeze(x, 3), IG_I32);
    return sum ? ig_cast_saturating(ig_bitwise_right_shift_scalar(sum, 8), IG_U8) : NULL;
}

static ig_tensor *interleave(member *m) {
    ig_tensor *planes[] = {image(m, IG_U8, 0), image(m, IG_U8, 0), image(m, IG_U8, 0)}, *x = NULL;
    if (spelt(m, "stack")) return ig_stack(2, planes, 3);
    if (spelt(m, "permute")) return ig_permute(ig_stack(0, planes, 3), IG_DIMS(1, 2, 0));
    if (spelt(m, "assign")) {
        x = ig_empty(m->device, IG_U8, IG_DIMS(m->height, WIDTH, 3));
        for (int k = 0; k < 3; k++)
            x = ig_slice_assign(x, IG_SLICES(ALL, ALL, {k, k + 1, 1}), ig_unsqueeze(planes[k], 2));
    }
    return x;
}

static ig_tensor *swap_channels(member *m) {
    ig_tensor *x = pixels(m);
    if (spelt(m, "flip")) return ig_flip(x, IG_DIMS(2));
    if (spelt(m, "cat")) return ig_cat(2, LIST(at(x, 2, 2), at(x, 2, 1), at(x, 2, 0)));
    if (spelt(m, "select")) return ig_select(x, 2, table(m, IG_I32, IG_DIMS(3), VALUES(2, 1, 0)));
    if (spelt(m, "assign"))
        return ig_slice_assign(ig_slice_assign(x, IG_SLICES(ALL, ALL, {0, 1, 1}), at(x, 2, 2)),
                               IG_SLICES(ALL, ALL, {2, 3, 1}), at(x, 2, 0));
    return NULL;
}

static ig_tensor *add_alpha(member *m) {
    ig_tensor *x = pixels(m);
    if (spelt(m, "pad")) return ig_pad(x, IG_DIMS(0, 0, 0), IG_DIMS(0, 0, 1), 255);
    if (spelt(m, "cat"))
        return ig_cat(2, LIST(x, ig_full(m->device, IG_U8, IG_DIMS(m->height, WIDTH, 1), 255)));
    if (spelt(m, "assign"))
        return ig_slice_assign(ig_full(m->device, IG_U8, IG_DIMS(m->height, WIDTH, 4), 255),
                               IG_SLICES(ALL, ALL, {0, 3, 1}), x);
    return NULL;
}

static ig_tensor *box_blur(member *m) {
    ig_tensor *x = i32(image(m, IG_U8, 0)), *padded = ig_pad_wrap(x, IG_DIMS(1, 1), IG_DIMS(1, 1)),
              *sum = NULL;
    if (spelt(m, "slices"))
        for (int k = 0; k < 9; k++)
            sum = fold(ig_add, sum, crop(padded, k / 3, k % 3, m->height, WIDTH));
    if (spelt(m, "rolls"))
        for (int k = 0; k < 9; k++)
            sum = fold(ig_add, sum, ig_roll(ig_roll(x, 0, k / 3 - 1), 1, k % 3 - 1));
    if (spelt(m, "windows")) sum = ig_sum_dims(patches(padded, 3, 1), IG_DIMS(2, 3), IG_I32);
    if (spelt(m, "separable"))
        sum = ig_sum_dim(ig_unfold(ig_sum_dim(ig_unfold(padded, 0, 3, 1), 2, IG_I32), 1, 3, 1), 3,
                         IG_I32);
    if (spelt(m, "conv"))
        sum = ig_conv(ig_unsqueeze(padded, 2), ig_ones(m->device, IG_I32, IG_DIMS(3, 3, 1, 1)),
                      (ig_windows){0}, 1, IG_I32);
    if (spelt(m, "pool"))
        return u8(ig_average_pool(ig_unsqueeze(padded, 2), IG_DIMS(3, 3),
                                  (ig_windows){.strides = IG_DIMS(1, 1)}));
    return sum ? u8(ig_div_scalar(sum, 9)) : NULL;
}

static ig_tensor *sharpen(member *m) {
    static const int32_t taps[] = {0, -1, 0, -1, 5, -1, 0, -1, 0};
    ig_tensor *x = image(m, IG_U8, 0), *weights = table(m, IG_I32, IG_DIMS(3, 3), taps),
              *sum = NULL;
    ig_tensor *padded = ig_pad(x, IG_DIMS(1, 1), IG_DIMS(1, 1), 0),
              *windows = patches(padded, 3, 1);
    if (spelt(m, "slices"))
        for (int k = 0; k < 9; k++)
            sum = fold(ig_add, sum,
                       ig_mul_scalar(i32(crop(padded, k / 3, k % 3, m->height, WIDTH)), taps[k]));
    if (spelt(m, "windows"))
        sum = ig_sum_dims(ig_mul(i32(windows), weights), IG_DIMS(2, 3), IG_I32);
    if (spelt(m, "matmul"))
        sum = ig_matmul(ig_reshape(windows, IG_DIMS(-1, 9)), ig_reshape(weights, IG_DIMS(9, 1)),
                        IG_I32);
    if (spelt(m, "conv"))
        sum = ig_conv(ig_unsqueeze(x, 2), ig_reshape(weights, IG_DIMS(3, 3, 1, 1)),
                      (ig_windows){.before = IG_DIMS(1, 1), .after = IG_DIMS(1, 1)}, 1, IG_I32);
    return sum ? ig_cast_saturating(sum, IG_U8) : NULL;
}

static ig_tensor *dilate(member *m) {
    ig_tensor *x = image(m, IG_U8, 0), *padded = ig_pad(x, IG_DIMS(2, 2), IG_DIMS(2, 2), 0),
              *crops[25], *most = NULL;
    if (spelt(m, "windows")) return ig_max_dims(patches(padded, 5, 1), IG_DIMS(2, 3));
    if (spelt(m, "separable"))
        return ig_max_dim(ig_unfold(ig_max_dim(ig_unfold(padded, 1, 5, 1), 2), 0, 5, 1), 3);
    if (spelt(m, "pool"))
        return ig_max_pool(ig_unsqueeze(x, 2), IG_DIMS(5, 5),
                           (ig_windows){.strides = IG_DIMS(1, 1),
                                        .before = IG_DIMS(2, 2),
                                        .after = IG_DIMS(2, 2)});
    for (int k = 0; k < 25; k++) crops[k] = crop(padded, k / 5, k % 5, m->height, WIDTH);
    if (spelt(m, "stack")) return ig_max_dim(ig_stack(0, crops, 25), 0);
    if (spelt(m, "slices"))
        for (int k = 0; k < 25; k++) most = fold(ig_maximum, most, crops[k]);
    return most;
}

static ig_tensor *median_filter(member *m) {
    ig_tensor *padded = ig_pad_edge(image(m, IG_U8, 0), IG_DIMS(1, 1), IG_DIMS(1, 1)), *crops[9];
    ig_tensor *windows = ig_reshape(patches(padded, 3, 1), IG_DIMS(m->height, WIDTH, 9));
    if (spelt(m, "windows")) return at(ig_sort(windows, 2, IG_ASCENDING), 2, 4);
    if (spelt(m, "topk")) return at(ig_topk(windows, 2, 5), 2, 4);
    for (int k = 0; k < 9; k++) crops[k] = crop(padded, k / 3, k % 3, m->height, WIDTH);
    if (spelt(m, "planes")) return at(ig_sort(ig_stack(0, crops, 9), 0, IG_ASCENDING), 0, 4);
    if (spelt(m, "stack")) return at(ig_sort(ig_stack(2, crops, 9), 2, IG_ASCENDING), 2, 4);
    return NULL;
}

static ig_tensor *filter(member *m) {
    static const int32_t taps[] = {-3, 9, -25, 61, 170, 299, 301, 168, 60, -27, 11, -2};
    int64_t count = m->count - 11;
    ig_tensor *x = column(m, IG_I16, 0), *weights = table(m, IG_I16, IG_DIMS(12), taps),
              *sum = NULL;
    if (spelt(m, "windows"))
        return ig_sum_dim(ig_mul(i32(ig_unfold(x, 0, 12, 1)), i32(weights)), 1, IG_I32);
    if (spelt(m, "matmul"))
        return ig_matmul(ig_unfold(x, 0, 12, 1), ig_unsqueeze(weights, 1), IG_I32);
    if (spelt(m, "conv"))
        return ig_conv(ig_unsqueeze(x, 1), ig_reshape(weights, IG_DIMS(12, 1, 1)), (ig_windows){0},
                       1, IG_I32);
    if (spelt(m, "gather")) {
        ig_tensor *places = ig_add(ig_unsqueeze(up_to(m, IG_I32, count), 1), up_to(m, IG_I32, 12));
        return ig_sum_dim(ig_mul(i32(ig_select(x, 0, places)), i32(weights)), 1, IG_I32);
    }
    if (spelt(m, "slices"))
        for (int k = 0; k < 12; k++)
            sum =
                fold(ig_add, sum, ig_mul_scalar(i32(ig_slice_dim(x, 0, k, k + count, 1)), taps[k]));
    return sum;
}

static ig_tensor *moving_sum(member *m) {
    ig_tensor *x = column(m, IG_I16, 0), *sum = NULL;
    if (spelt(m, "windows")) return ig_sum_dim(ig_unfold(x, 0, 16, 1), 1, IG_I32);
    if (spelt(m, "conv"))
        return ig_conv(ig_unsqueeze(x, 1), ig_ones(m->device, IG_I16, IG_DIMS(16, 1, 1)),
                       (ig_windows){0}, 1, IG_I32);
    if (spelt(m, "cumsum")) {
        sum = ig_pad(ig_cumsum(x, 0, IG_I32), IG_DIMS(1), IG_DIMS(0), 0);
        return ig_sub(ig_slice_dim(sum, 0, 16, IG_END, 1), ig_slice_dim(sum, 0, 0, -16, 1));
    }
    if (spelt(m, "slices"))
        for (int k = 0; k < 16; k++)
            sum = fold(ig_add, sum, i32(ig_slice_dim(x, 0, k, k + m->count - 15, 1)));
    return sum;
}

static ig_tensor *delta(member *m) {
    ig_tensor *x = image(m, IG_I16, 0), *left = ig_slice_dim(x, 1, 0, -1, 1);
    ig_tensor *steps = ig_sub(ig_slice_dim(x, 1, 1, IG_END, 1), left);
    if (spelt(m, "pad")) return ig_sub(x, ig_pad(left, IG_DIMS(0, 1), IG_DIMS(0, 0), 0));
    if (spelt(m, "cat")) return ig_cat(1, LIST(at(x, 1, 0), steps));
    if (spelt(m, "assign")) return ig_slice_assign(x, IG_SLICES(ALL, {1, IG_END, 1}), steps);
    if (spelt(m, "roll"))
        return ig_sub(
            x, ig_mask_fill(ig_roll(x, 1, 1), ig_equal_scalar(up_to(m, IG_I32, WIDTH), 0), 0));
    if (spelt(m, "zeros"))
        return ig_sub(x, ig_slice_assign(ig_zeros(m->device, IG_I16, ig_shape(x)),
                                         IG_SLICES(ALL, {1, IG_END, 1}), left));
    return NULL;
}

static ig_tensor *downsample(member *m) {
    ig_tensor *x = image(m, IG_U8, 0), *blocks = ig_reshape(x, IG_DIMS(-1, 2, WIDTH / 2, 2)),
              *most = NULL;
    if (spelt(m, "reshape")) return ig_max_dims(blocks, IG_DIMS(1, 3));
    if (spelt(m, "across first")) return ig_max_dim(ig_max_dim(blocks, 3), 1);
    if (spelt(m, "down first")) return ig_max_dim(ig_max_dim(blocks, 1), 3);
    if (spelt(m, "windows")) return ig_max_dims(patches(x, 2, 2), IG_DIMS(2, 3));
    if (spelt(m, "pool")) return ig_max_pool(ig_unsqueeze(x, 2), IG_DIMS(2, 2), (ig_windows){0});
    if (spelt(m, "slices"))
        for (int k = 0; k < 4; k++)
            most = fold(ig_maximum, most,
                        ig_slice(x, IG_SLICES({k / 2, IG_END, 2}, {k % 2, IG_END, 2})));
    return most;
}

static ig_tensor *block_sums(member *m) {
    ig_tensor *x = image(m, IG_U8, 0), *blocks = ig_reshape(x, IG_DIMS(-1, 8, WIDTH / 8, 8));
    if (spelt(m, "reshape")) return ig_sum_dims(blocks, IG_DIMS(1, 3), IG_I32);
    if (spelt(m, "across first")) return ig_sum_dim(ig_sum_dim(blocks, 3, IG_I32), 1, IG_I32);
    if (spelt(m, "down first")) return ig_sum_dim(ig_sum_dim(blocks, 1, IG_I32), 3, IG_I32);
    if (spelt(m, "rows"))
        return ig_sum_dim(ig_reshape(ig_swap_dims(blocks, 1, 2), IG_DIMS(-1, 64)), 1, IG_I32);
    if (spelt(m, "conv"))
        return ig_conv(ig_unsqueeze(x, 2), ig_ones(m->device, IG_U8, IG_DIMS(8, 8, 1, 1)),
                       (ig_windows){.strides = IG_DIMS(8, 8)}, 1, IG_I32);
    return NULL;
}

static ig_tensor *upsample(member *m) {
    ig_tensor *x = image(m, IG_U8, 0), *large = NULL;
    if (spelt(m, "expand"))
        return ig_expand(ig_reshape(x, IG_DIMS(-1, 1, WIDTH, 1)), IG_DIMS(-1, 2, WIDTH, 2));
    if (spelt(m, "stack")) {
        ig_tensor *wide = ig_stack(2, LIST(x, x));
        return ig_stack(1, LIST(wide, wide));
    }
    if (spelt(m, "select"))
        return ig_select(ig_select(x, 0, ig_div_scalar(up_to(m, IG_I32, 2 * m->height), 2)), 1,
                         ig_div_scalar(up_to(m, IG_I32, 2L * WIDTH), 2));
    if (spelt(m, "assign")) {
        large = ig_empty(m->device, IG_U8, IG_DIMS(2 * m->height, 2L * WIDTH));
        for (int k = 0; k < 4; k++)
            large = ig_slice_assign(large, IG_SLICES({k / 2, IG_END, 2}, {k % 2, IG_END, 2}), x);
    }
    return large;
}

static ig_tensor *decimate(member *m) {
    ig_tensor *x = column(m, IG_I16, 0), *places = ig_arange(m->device, IG_I64, 0, m->count, 4);
    if (spelt(m, "slice")) return ig_slice_dim(x, 0, 0, IG_END, 4);
    if (spelt(m, "reshape")) return at(ig_reshape(x, IG_DIMS(-1, 4)), 1, 0);
    if (spelt(m, "windows")) return ig_unfold(x, 0, 1, 4);
    if (spelt(m, "select")) return ig_select(x, 0, places);
    return NULL;
}

static ig_tensor *mirror(member *m) {
    ig_tensor *x = image(m, IG_U8, 0), *places = ig_scalar_sub(WIDTH - 1, up_to(m, IG_I32, WIDTH));
    if (spelt(m, "flip")) return ig_flip(x, IG_DIMS(1));
    if (spelt(m, "slice")) return ig_slice_dim(x, 1, 0, IG_END, -1);
    if (spelt(m, "select")) return ig_select(x, 1, places);
    if (spelt(m, "gather")) return ig_gather(x, 1, ig_expand(places, ig_shape(x)));
    return NULL;
}

static ig_tensor *rotate(member *m) {
    ig_tensor *x = image(m, IG_I32, 0), *head = ig_slice_dim(x, 1, 0, -100, 1),
              *tail = ig_slice_dim(x, 1, -100, IG_END, 1);
    if (spelt(m, "roll")) return ig_roll(x, 1, 100);
    if (spelt(m, "pad"))
        return ig_slice_dim(ig_pad_wrap(x, IG_DIMS(0, 100), IG_DIMS(0, 0)), 1, 0, WIDTH, 1);
    if (spelt(m, "assign"))
        return ig_slice_assign(ig_slice_assign(x, IG_SLICES(ALL, {0, 100, 1}), tail),
                               IG_SLICES(ALL, {100, IG_END, 1}), head);
    if (spelt(m, "select"))
        return ig_select(x, 1,
                         ig_remainder_scalar(ig_sub_scalar(up_to(m, IG_I32, WIDTH), 100), WIDTH));
    return NULL;
}

static ig_tensor *clear_border(member *m) {
    ig_tensor *x = image(m, IG_U8, 0), *inside = crop(x, 4, 4, m->height - 8, WIDTH - 8);
    ig_slices middle = IG_SLICES({4, -4, 1}, {4, -4, 1});
    if (spelt(m, "pad")) return ig_pad(inside, IG_DIMS(4, 4), IG_DIMS(4, 4), 0);
    if (spelt(m, "assign"))
        return ig_slice_assign(ig_zeros(m->device, IG_U8, ig_shape(x)), middle, inside);
    if (!spelt(m, "mask")) return NULL;
    ig_tensor *row = ig_unsqueeze(up_to(m, IG_I32, m->height), 1), *place = up_to(m, IG_I32, WIDTH);
    return ig_mask_fill(x,
                        ig_bitwise_or(ig_not_equal(row, ig_clamp(row, 4, m->height - 5)),
                                      ig_not_equal(place, ig_clamp(place, 4, WIDTH - 5))),
                        0);
}

static ig_tensor *transposed_sum(member *m) {
    ig_tensor *x = image(m, IG_I32, 0), *y = image(m, IG_I32, 0);
    if (spelt(m, "last")) return ig_swap_dims(ig_add(x, y), 0, 1);
    if (spelt(m, "first")) return ig_add(ig_swap_dims(x, 0, 1), ig_swap_dims(y, 0, 1));
    if (spelt(m, "flattened"))
        return ig_add(flat(ig_swap_dims(x, 0, 1)), flat(ig_swap_dims(y, 0, 1)));
    if (!spelt(m, "select")) return NULL;
    ig_tensor *places = ig_add(ig_unsqueeze(up_to(m, IG_I32, WIDTH), 1),
                               ig_mul_scalar(up_to(m, IG_I32, m->height), WIDTH));
    return ig_select(flat(ig_add(x, y)), 0, places);
}

static ig_tensor *channel_gains(member *m) {
    static const int32_t factors[] = {250, 200, 120};
    ig_tensor *x = i32(pixels(m)), *gains = table(m, IG_I32, IG_DIMS(3), factors), *scaled = NULL,
              *parts[3];
    if (spelt(m, "broadcast")) scaled = ig_mul(x, gains);
    if (spelt(m, "repeat")) scaled = ig_mul(flat(x), ig_repeat_dim(gains, 0, m->count));
    if (spelt(m, "select"))
        scaled = ig_mul(
            flat(x), ig_select(gains, 0, ig_remainder_scalar(up_to(m, IG_I32, 3 * m->count), 3)));
    if (spelt(m, "cat")) {
        for (int k = 0; k < 3; k++) parts[k] = ig_mul_scalar(at(x, 2, k), factors[k]);
        scaled = ig_cat(2, parts, 3);
    }
    return scaled ? u8(ig_bitwise_right_shift_scalar(scaled, 8)) : NULL;
}

static ig_tensor *float_filter(member *m) {
    static const int32_t taps[] = {1, 6, 15, 20, 15, 6, 1};
    ig_tensor *x = image(m, IG_F32, 256), *weights = table(m, IG_F32, IG_DIMS(7), taps),
              *sum = NULL;
    if (spelt(m, "windows")) return ig_sum_dim(ig_mul(ig_unfold(x, 1, 7, 1), weights), 2, IG_F32);
    if (spelt(m, "matmul"))
        return ig_matmul(ig_unfold(x, 1, 7, 1), ig_unsqueeze(weights, 1), IG_F32);
    if (spelt(m, "conv"))
        return ig_conv(ig_unsqueeze(x, 2), ig_reshape(weights, IG_DIMS(7, 1, 1)), (ig_windows){0},
                       1, IG_F32);
    if (spelt(m, "slices"))
        for (int k = 0; k < 7; k++)
            sum =
                fold(ig_add, sum, ig_mul_scalar(ig_slice_dim(x, 1, k, k + WIDTH - 6, 1), taps[k]));
    return sum;
}

static ig_tensor *colour_blur(member *m) {
    static const int32_t taps[] = {1, 2, 1, 2, 4, 2, 1, 2, 1};
    ig_tensor *x = pixels(m), *weights = table(m, IG_I32, IG_DIMS(3, 3), taps), *sum = NULL,
              *parts[3];
    if (spelt(m, "slices"))
        for (int k = 0; k < 9; k++)
            sum =
                fold(ig_add, sum,
                     ig_mul_scalar(i32(crop(x, k / 3, k % 3, m->height - 2, WIDTH - 2)), taps[k]));
    if (spelt(m, "windows"))
        sum = ig_sum_dims(ig_mul(i32(patches(x, 3, 1)), weights), IG_DIMS(3, 4), IG_I32);
    if (spelt(m, "depthwise"))
        sum = ig_conv(x, ig_expand(ig_reshape(weights, IG_DIMS(3, 3, 1, 1)), IG_DIMS(3, 3, 1, 3)),
                      (ig_windows){0}, 3, IG_I32);
    if (spelt(m, "channels")) {
        for (int k = 0; k < 3; k++)
            parts[k] = ig_conv(at(x, 2, k), ig_reshape(weights, IG_DIMS(3, 3, 1, 1)),
                               (ig_windows){0}, 1, IG_I32);
        sum = ig_cat(2, parts, 3);
    }
    return sum ? u8(ig_div_scalar(sum, 16)) : NULL;
}

static ig_tensor *laplacian(member *m) {
    ig_tensor *x = image(m, IG_I32, 0), *sum = NULL,
              *zeros = ig_zeros(m->device, IG_I32, ig_shape(x));
    ig_tensor *padded = ig_pad_edge(x, IG_DIMS(1, 1), IG_DIMS(1, 1));
    if (spelt(m, "pad"))
        for (int k = 1; k < 9; k += 2)
            sum = fold(ig_add, sum, crop(padded, k / 3, k % 3, m->height, WIDTH));
    if (spelt(m, "select"))
        for (int k = 0; k < 4; k++) {
            int64_t size = k / 2 ? WIDTH : m->height;
            ig_tensor *places = ig_add_scalar(up_to(m, IG_I64, size), k % 2 * 2 - 1);
            sum = fold(ig_add, sum, ig_select(x, k / 2, ig_clamp(places, 0, size - 1)));
        }
    if (spelt(m, "cat"))
        for (int dim = 0; dim < 2; dim++) {
            sum =
                fold(ig_add, sum, ig_cat(dim, LIST(at(x, dim, 0), ig_slice_dim(x, dim, 0, -1, 1))));
            sum = ig_add(sum, ig_cat(dim, LIST(ig_slice_dim(x, dim, 1, IG_END, 1),
                                               ig_slice_dim(x, dim, -1, IG_END, 1))));
        }
    if (spelt(m, "assign")) {
        ig_slices early[] = {IG_SLICES({0, -1, 1}), IG_SLICES(ALL, {0, -1, 1})};
        ig_slices late[] = {IG_SLICES({1, IG_END, 1}), IG_SLICES(ALL, {1, IG_END, 1})};
        sum = zeros;
        for (int dim = 0; dim < 2; dim++) {
            sum = ig_add(sum, ig_slice_assign(x, late[dim], ig_slice(x, early[dim])));
            sum = ig_add(sum, ig_slice_assign(x, early[dim], ig_slice(x, late[dim])));
        }
    }
    return sum ? ig_sub(sum, ig_mul_scalar(x, 4)) : NULL;
}

static ig_tensor *butterfly(member *m) {
    ig_tensor *x = column(m, IG_I32, 0), *pairs = ig_reshape(x, IG_DIMS(-1, 2));
    ig_tensor *even = ig_slice_dim(x, 0, 0, IG_END, 2), *odd = ig_slice_dim(x, 0, 1, IG_END, 2);
    if (spelt(m, "stack")) return ig_stack(1, LIST(ig_add(even, odd), ig_sub(even, odd)));
    if (spelt(m, "matmul"))
        return ig_matmul(pairs, table(m, IG_I32, IG_DIMS(2, 2), VALUES(1, 1, 1, -1)), IG_I32);
    if (spelt(m, "flip"))
        return ig_add(ig_flip(pairs, IG_DIMS(1)),
                      ig_mul(pairs, table(m, IG_I32, IG_DIMS(2), VALUES(1, -1))));
    if (spelt(m, "roll"))
        return ig_add(ig_roll(pairs, 1, 1),
                      ig_mul(pairs, table(m, IG_I32, IG_DIMS(2), VALUES(1, -1))));
    if (!spelt(m, "partner")) return NULL;
    ig_tensor *places = up_to(m, IG_I32, m->count),
              *partner = ig_select(x, 0, ig_bitwise_xor_scalar(places, 1));
    return ig_mask_where(ig_add(partner, x), ig_cast(ig_bitwise_and_scalar(places, 1), IG_BOOL),
                         ig_sub(partner, x));
}

static ig_tensor *separate(member *m) {
    ig_tensor *x = pixels(m), *planes = NULL;
    if (spelt(m, "permute")) return ig_permute(x, IG_DIMS(2, 0, 1));
    if (spelt(m, "stack")) return ig_stack(0, LIST(at(x, 2, 0), at(x, 2, 1), at(x, 2, 2)));
    if (spelt(m, "strides"))
        return ig_cat(0, LIST(ig_slice_dim(flat(x), 0, 0, IG_END, 3),
                              ig_slice_dim(flat(x), 0, 1, IG_END, 3),
                              ig_slice_dim(flat(x), 0, 2, IG_END, 3)));
    if (spelt(m, "assign")) {
        planes = ig_empty(m->device, IG_U8, IG_DIMS(3, m->height, WIDTH));
        for (int k = 0; k < 3; k++)
            planes = ig_slice_assign(planes, IG_SLICES({k, k + 1, 1}), ig_squeeze(at(x, 2, k), 2));
    }
    return planes;
}

static ig_tensor *triangle(member *m) {
    ig_tensor *x = image(m, IG_I16, 0), *row = ig_unsqueeze(up_to(m, IG_I64, m->height), 1),
              *place = up_to(m, IG_I64, WIDTH);
    ig_tensor *all = ig_reshape(up_to(m, IG_I64, m->count), ig_shape(x));
    if (spelt(m, "mask")) return ig_mask_fill(x, ig_greater(place, row), 0);
    if (spelt(m, "product"))
        return ig_mul(x, ig_cast(ig_greater_equal_scalar(ig_sub(row, place), 0), IG_I16));
    if (spelt(m, "flat"))
        return ig_mask_fill(
            x, ig_greater(ig_remainder_scalar(all, WIDTH), ig_div_scalar(all, WIDTH)), 0);
    return NULL;
}

static ig_tensor *checkers(member *m) {
    ig_tensor *x = image(m, IG_U8, 0), *y = image(m, IG_U8, 0);
    ig_tensor *sum = ig_add(ig_unsqueeze(up_to(m, IG_I32, m->height), 1), up_to(m, IG_I32, WIDTH));
    ig_tensor *tile = table(m, IG_BOOL, IG_DIMS(2, 2), VALUES(0, 1, 1, 0));
    if (spelt(m, "parity"))
        return ig_mask_where(x, ig_equal_scalar(ig_remainder_scalar(sum, 2), 1), y);
    if (spelt(m, "repeat"))
        return ig_mask_where(x, ig_repeat_dim(ig_repeat_dim(tile, 0, m->height / 2), 1, WIDTH / 2),
                             y);
    if (!spelt(m, "assign")) return NULL;
    for (int k = 0; k < 2; k++) {
        ig_slices cells = IG_SLICES({k, IG_END, 2}, {1 - k, IG_END, 2});
        x = ig_slice_assign(x, cells, ig_slice(y, cells));
    }
    return x;
}

static ig_tensor *frames(member *m) {
    ig_tensor *x = column(m, IG_I16, 0),
              *starts = ig_arange(m->device, IG_I64, 0, m->count - 63, 32);
    ig_tensor *halves = ig_reshape(x, IG_DIMS(-1, 32)), *windows = NULL;
    if (spelt(m, "unfold")) windows = ig_unfold(x, 0, 64, 32);
    if (spelt(m, "cat"))
        windows = ig_cat(
            1, LIST(ig_slice_dim(halves, 0, 0, -1, 1), ig_slice_dim(halves, 0, 1, IG_END, 1)));
    if (spelt(m, "ranges"))
        windows = ig_select(x, 0, ig_add(ig_unsqueeze(starts, 1), up_to(m, IG_I64, 64)));
    if (spelt(m, "starts"))
        windows = ig_select(x, 0, ig_add(ig_unsqueeze(stored(m, starts), 1), up_to(m, IG_I64, 64)));
    return windows ? ig_mul_high(windows,
                                 table(m, IG_I16, IG_DIMS(64), (int32_t[64]){9000, 20000, 30000}))
                   : NULL;
}

static ig_tensor *neighbours(member *m) {
    ig_tensor *x = image(m, IG_BOOL, 2), *padded = ig_pad_wrap(x, IG_DIMS(1, 1), IG_DIMS(1, 1)),
              *layers[8];
    ig_tensor *ring = table(m, IG_U8, IG_DIMS(3, 3, 1, 1), VALUES(1, 1, 1, 1, 0, 1, 1, 1, 1));
    if (spelt(m, "windows"))
        return ig_sub(
            ig_reshape(ig_sum_dims(patches(padded, 3, 1), IG_DIMS(2, 3), IG_U8), ig_shape(x)),
            u8(x));
    if (spelt(m, "conv")) return ig_conv(ig_unsqueeze(padded, 2), ring, (ig_windows){0}, 1, IG_U8);
    for (int k = 0; k < 8; k++)
        layers[k] = ig_roll(ig_roll(x, 0, (k + k / 4) / 3 - 1), 1, (k + k / 4) % 3 - 1);
    if (spelt(m, "planes")) return ig_sum_dim(ig_stack(0, layers, 8), 0, IG_U8);
    if (spelt(m, "rows")) return u8(ig_sum_dim(ig_stack(2, layers, 8), 2, IG_I64));
    return NULL;
}

static ig_tensor *tiles(member *m) {
    ig_tensor *x = image(m, IG_I16, 0), *columns[WIDTH / 16];
    if (spelt(m, "reshape"))
        return ig_swap_dims(ig_reshape(x, IG_DIMS(-1, 8, WIDTH / 16, 16)), 1, 2);
    if (spelt(m, "windows")) return ig_unfold(ig_unfold(x, 0, 8, 8), 1, 16, 16);
    if (!spelt(m, "stack")) return NULL;
    for (int64_t k = 0; k < WIDTH / 16; k++)
        columns[k] = ig_reshape(ig_slice_dim(x, 1, 16 * k, 16 * k + 16, 1), IG_DIMS(-1, 8, 16));
    return ig_stack(1, columns, WIDTH / 16);
}

static ig_tensor *quarter_turn(member *m) {
    ig_tensor *x = image(m, IG_U8, 0),
              *rows = ig_scalar_sub(m->height - 1, up_to(m, IG_I64, m->height));
    if (spelt(m, "flip first")) return ig_swap_dims(ig_flip(x, IG_DIMS(0)), 0, 1);
    if (spelt(m, "flip last")) return ig_flip(ig_swap_dims(x, 0, 1), IG_DIMS(1));
    if (spelt(m, "select")) return ig_select(ig_swap_dims(x, 0, 1), 1, rows);
    if (!spelt(m, "gather_nd")) return NULL;
    ig_dims shape = IG_DIMS(WIDTH, m->height);
    return ig_gather_nd(
        x, ig_stack(2, LIST(ig_expand(rows, shape),
                            ig_expand(ig_unsqueeze(up_to(m, IG_I64, WIDTH), 1), shape))));
}

static ig_tensor *spread_out(member *m) {
    ig_tensor *x = input(m, IG_I16, IG_DIMS(m->count / 2), 0),
              *zeros = ig_zeros(m->device, IG_I16, IG_DIMS(m->count));
    if (spelt(m, "stack")) return ig_stack(1, LIST(x, ig_zeros(m->device, IG_I16, ig_shape(x))));
    if (spelt(m, "pad")) return ig_pad(ig_unsqueeze(x, 1), IG_DIMS(0, 0), IG_DIMS(0, 1), 0);
    if (spelt(m, "assign")) return ig_slice_assign(zeros, IG_SLICES({0, IG_END, 2}), x);
    if (spelt(m, "product"))
        return ig_mul(ig_unsqueeze(x, 1), table(m, IG_I16, IG_DIMS(2), VALUES(1, 0)));
    if (spelt(m, "scatter"))
        return ig_scatter(zeros, 0, ig_arange(m->device, IG_I64, 0, m->count, 2), x, IG_UPDATE_SET);
    return NULL;
}

static ig_tensor *add_to_patch(member *m) {
    int64_t height = m->height / 2;
    ig_tensor *x = image(m, IG_I16, 0), *y = input(m, IG_I16, IG_DIMS(height, 700), 0);
    if (spelt(m, "assign"))
        return ig_slice_assign(x, IG_SLICES({3, 3 + height, 1}, {40, 740, 1}),
                               ig_add(crop(x, 3, 40, height, 700), y));
    if (spelt(m, "pad"))
        return ig_add(x, ig_pad(y, IG_DIMS(3, 40), IG_DIMS(height - 3, WIDTH - 740), 0));
    if (spelt(m, "rows"))
        return ig_select_add(x, 0, ig_arange(m->device, IG_I64, 3, 3 + height, 1),
                             ig_pad(y, IG_DIMS(0, 40), IG_DIMS(0, WIDTH - 740), 0));
    return NULL;
}

static ig_tensor *pick_channels(member *m) {
    ig_tensor *x = input(m, IG_U8, IG_DIMS(m->count / 2, 6), 0),
              *order = table(m, IG_I64, IG_DIMS(3), VALUES(4, 0, 1));
    if (spelt(m, "cat")) return ig_cat(1, LIST(at(x, 1, 4), ig_slice_dim(x, 1, 0, 2, 1)));
    if (spelt(m, "select")) return ig_select(x, 1, order);
    if (spelt(m, "matmul"))
        return ig_matmul(x, ig_equal(ig_unsqueeze(up_to(m, IG_I64, 6), 1), order), IG_U8);
    return NULL;
}

static ig_tensor *mono(member *m) {
    ig_tensor *x = column(m, IG_I16, 0), *pairs = ig_reshape(x, IG_DIMS(-1, 2));
    if (spelt(m, "mean")) return ig_mean_dim(pairs, 1);
    if (spelt(m, "strides"))
        return ig_cast(ig_div_scalar(ig_add(i32(ig_slice_dim(x, 0, 0, IG_END, 2)),
                                            i32(ig_slice_dim(x, 0, 1, IG_END, 2))),
                                     2),
                       IG_I16);
    if (spelt(m, "pool")) return ig_average_pool(ig_unsqueeze(x, 1), IG_DIMS(2), (ig_windows){0});
    if (spelt(m, "planar")) return ig_mean_dim(stored(m, ig_swap_dims(pairs, 0, 1)), 0);
    if (spelt(m, "f32")) return ig_cast(ig_mean_dim(ig_cast(pairs, IG_F32), 1), IG_I16);
    return NULL;
}

const family shape_families[] = {SPELLINGS(gray),
                                 SPELLINGS(colour_matrix),
                                 SPELLINGS(interleave),
                                 SPELLINGS(swap_channels),
                                 SPELLINGS(add_alpha),
                                 SPELLINGS(box_blur),
                                 SPELLINGS(sharpen),
                                 SPELLINGS(dilate),
                                 SPELLINGS(median_filter),
                                 SPELLINGS(filter),
                                 SPELLINGS(moving_sum),
                                 SPELLINGS(delta),
                                 SPELLINGS(downsample),
                                 SPELLINGS(block_sums),
                                 SPELLINGS(upsample),
                                 SPELLINGS(decimate),
                                 SPELLINGS(mirror),
                                 SPELLINGS(rotate),
                                 SPELLINGS(clear_border),
                                 SPELLINGS(transposed_sum),
                                 SPELLINGS(channel_gains),
                                 SPELLINGS(float_filter),
                                 SPELLINGS(colour_blur),
                                 SPELLINGS(laplacian),
                                 SPELLINGS(butterfly),
                                 SPELLINGS(separate),
                                 SPELLINGS(triangle),
                                 SPELLINGS(checkers),
                                 SPELLINGS(frames),
                                 SPELLINGS(neighbours),
                                 SPELLINGS(tiles),
                                 SPELLINGS(quarter_turn),
                                 SPELLINGS(spread_out),
                                 SPELLINGS(add_to_patch),
                                 SPELLINGS(pick_channels),
                                 SPELLINGS(mono),
                                 {0}};
