/* Families that combine many elements, and those that lie on both sides of a threshold. */
#include "tests/bench/spellings/families.h"

static ig_tensor *count_above(member *m) {
    ig_tensor *x = image(m, IG_I16, 0), *above = ig_greater_scalar(x, 1000);
    if (spelt(m, "sum")) return ig_sum(above, IG_I64);
    if (spelt(m, "i32")) return ig_cast(ig_sum(i32(above), IG_I32), IG_I64);
    if (spelt(m, "mask"))
        return ig_sum(ig_mask_fill(ig_zeros(m->device, IG_I64, ig_shape(x)), above, 1), IG_I64);
    if (spelt(m, "rows")) return ig_sum(ig_sum_dim(above, 1, IG_I64), IG_I64);
    if (spelt(m, "columns")) return ig_sum(ig_sum_dim(above, 0, IG_I64), IG_I64);
    if (spelt(m, "transposed")) return ig_sum(flat(ig_swap_dims(above, 0, 1)), IG_I64);
    return NULL;
}

static ig_tensor *masked_sum(member *m) {
    ig_tensor *x = column(m, IG_I32, 0), *keep = ig_lower_scalar(column(m, IG_U8, 0), 100);
    if (spelt(m, "fill")) return ig_sum(ig_mask_fill(x, ig_bitwise_not(keep), 0), IG_I64);
    if (spelt(m, "product")) return ig_sum(ig_mul(x, i32(keep)), IG_I64);
    if (spelt(m, "wide product"))
        return ig_sum(ig_mul(ig_cast(x, IG_I64), ig_cast(keep, IG_I64)), IG_I64);
    if (spelt(m, "matmul")) return ig_matmul(ig_unsqueeze(keep, 0), ig_unsqueeze(x, 1), IG_I64);
    return NULL;
}

static ig_tensor *row_dots(member *m) {
    ig_tensor *x = image(m, IG_I16, 0), *y = image(m, IG_I16, 0);
    if (spelt(m, "sum")) return ig_sum_dim(ig_mul(i32(x), i32(y)), 1, IG_I32);
    if (spelt(m, "i64"))
        return i32(ig_sum_dim(ig_mul(ig_cast(x, IG_I64), ig_cast(y, IG_I64)), 1, IG_I64));
    if (spelt(m, "matmul")) return ig_matmul(ig_unsqueeze(x, 1), ig_unsqueeze(y, 2), IG_I32);
    if (spelt(m, "transposed"))
        return ig_sum_dim(ig_mul(i32(ig_swap_dims(x, 0, 1)), i32(ig_swap_dims(y, 0, 1))), 0,
                          IG_I32);
    return NULL;
}

static ig_tensor *column_sums(member *m) {
    ig_tensor *x = image(m, IG_U8, 0);
    if (spelt(m, "sum")) return ig_sum_dim(x, 0, IG_I32);
    if (spelt(m, "i64")) return i32(ig_sum_dim(x, 0, IG_I64));
    if (spelt(m, "transposed")) return ig_sum_dim(ig_swap_dims(x, 0, 1), 1, IG_I32);
    if (spelt(m, "matmul"))
        return ig_matmul(ig_ones(m->device, IG_U8, IG_DIMS(1, m->height)), x, IG_I32);
    return NULL;
}

static ig_tensor *channel_sums(member *m) {
    ig_tensor *x = input(m, IG_U8, IG_DIMS(m->height, WIDTH, 3), 0), *sums[3];
    if (spelt(m, "dims")) return ig_sum_dims(x, IG_DIMS(0, 1), IG_I64);
    if (spelt(m, "down first")) return ig_sum_dim(ig_sum_dim(x, 0, IG_I64), 1, IG_I64);
    if (spelt(m, "across first")) return ig_sum_dim(ig_sum_dim(x, 1, IG_I64), 0, IG_I64);
    if (spelt(m, "planar"))
        return ig_sum_dims(stored(m, ig_permute(x, IG_DIMS(2, 0, 1))), IG_DIMS(1, 2), IG_I64);
    if (!spelt(m, "slices")) return NULL;
    for (int k = 0; k < 3; k++) sums[k] = ig_sum(at(x, 2, k), IG_I64);
    return ig_cat(0, sums, 3);
}

static ig_tensor *matrix_vector(member *m) {
    ig_tensor *x = image(m, IG_I8, 0), *v = input(m, IG_I8, IG_DIMS(WIDTH), 0);
    if (spelt(m, "matmul")) return ig_matmul(x, ig_unsqueeze(v, 1), IG_I32);
    if (spelt(m, "cast first")) return ig_matmul(i32(x), i32(ig_unsqueeze(v, 1)), IG_I32);
    if (spelt(m, "transposed")) return ig_matmul(ig_unsqueeze(v, 0), ig_swap_dims(x, 0, 1), IG_I32);
    if (spelt(m, "sum")) return ig_sum_dim(ig_mul(i32(x), i32(v)), 1, IG_I32);
    return NULL;
}

static ig_tensor *matrix_product(member *m) {
    ig_tensor *x = input(m, IG_I16, IG_DIMS(m->height, 96), 0),
              *y = input(m, IG_I16, IG_DIMS(96, 72), 0);
    if (spelt(m, "matmul")) return ig_matmul(x, y, IG_I32);
    if (spelt(m, "sum")) return ig_sum_dim(ig_mul(i32(ig_unsqueeze(x, 2)), i32(y)), 1, IG_I32);
    if (spelt(m, "rows"))
        return ig_sum_dim(ig_mul(i32(ig_unsqueeze(x, 1)), i32(ig_swap_dims(y, 0, 1))), 2, IG_I32);
    if (spelt(m, "batch")) return ig_matmul(ig_unsqueeze(x, 1), y, IG_I32);
    if (spelt(m, "transposed"))
        return ig_swap_dims(ig_matmul(ig_swap_dims(y, 0, 1), ig_swap_dims(x, 0, 1), IG_I32), 0, 1);
    return NULL;
}

static ig_tensor *small_products(member *m) {
    ig_dims shape = IG_DIMS(m->count / 256, 8, 8);
    ig_tensor *x = input(m, IG_I16, shape, 0), *y = input(m, IG_I16, shape, 0), *sum = NULL;
    if (spelt(m, "matmul")) return ig_matmul(x, y, IG_I32);
    if (spelt(m, "sum"))
        return ig_sum_dim(ig_mul(i32(ig_unsqueeze(x, 3)), i32(ig_unsqueeze(y, 1))), 2, IG_I32);
    if (spelt(m, "loop"))
        for (int k = 0; k < 8; k++)
            sum = fold(ig_add, sum, ig_mul(i32(at(x, 2, k)), i32(at(y, 1, k))));
    return sum;
}

static ig_tensor *xnor_product(member *m) {
    ig_tensor *x = input(m, IG_U64, IG_DIMS(m->height, 1, 8), 0),
              *y = input(m, IG_U64, IG_DIMS(128, 8), 0), *sum = NULL;
    if (spelt(m, "xnor"))
        return ig_sum_dim(ig_popcount(ig_bitwise_not(ig_bitwise_xor(x, y))), 2, IG_I32);
    if (spelt(m, "xor"))
        return ig_scalar_sub(512, ig_sum_dim(ig_popcount(ig_bitwise_xor(x, y)), 2, IG_I32));
    if (!spelt(m, "loop")) return NULL;
    for (int k = 0; k < 8; k++)
        sum = fold(ig_add, sum, i32(ig_popcount(ig_bitwise_xor(at(x, 2, k), at(y, 1, k)))));
    return ig_scalar_sub(512, sum);
}

static ig_tensor *count_matches(member *m) {
    static const int32_t letters[] = {2, 0, 3, 3, 0, 1};
    ig_tensor *x = column(m, IG_U8, 4), *pattern = table(m, IG_U8, IG_DIMS(6), letters),
              *all = NULL;
    ig_tensor *windows = ig_unfold(x, 0, 6, 1), *same = ig_equal(windows, pattern);
    if (spelt(m, "all")) all = ig_all_dim(same, 1);
    if (spelt(m, "none")) all = ig_bitwise_not(ig_any_dim(ig_not_equal(windows, pattern), 1));
    if (spelt(m, "sum")) all = ig_equal_scalar(ig_sum_dim(same, 1, IG_I32), 6);
    if (spelt(m, "slices"))
        for (int k = 0; k < 6; k++)
            all = fold(ig_bitwise_and, all,
                       ig_equal_scalar(ig_slice_dim(x, 0, k, k + m->count - 5, 1), letters[k]));
    return all ? ig_sum(all, IG_I64) : NULL;
}

static ig_tensor *histogram(member *m) {
    ig_tensor *x = column(m, IG_U8, 0), *zeros = ig_zeros(m->device, IG_I64, IG_DIMS(256));
    ig_tensor *ones = ig_ones(m->device, IG_I64, ig_shape(x));
    if (spelt(m, "bincount")) return ig_bincount(x, 256);
    if (spelt(m, "scatter")) return ig_scatter_add(zeros, 0, ig_cast(x, IG_I64), ones);
    if (spelt(m, "select_add")) return ig_select_add(zeros, 0, x, one_element(m, IG_I64, 1));
    if (spelt(m, "scatter_nd"))
        return ig_scatter_nd(zeros, ig_unsqueeze(x, 1), ones, IG_UPDATE_ADD);
    if (spelt(m, "i32")) return ig_cast(ig_scatter_add(i32(zeros), 0, x, i32(ones)), IG_I64);
    return NULL;
}

static ig_tensor *group_sums(member *m) {
    ig_tensor *key = column(m, IG_U8, 6), *x = column(m, IG_I32, 1000), *sums[6];
    ig_tensor *groups = up_to(m, IG_U8, 6), *planes = ig_equal(ig_unsqueeze(groups, 1), key);
    if (spelt(m, "scatter"))
        return ig_scatter_add(ig_zeros(m->device, IG_I32, IG_DIMS(6)), 0, key, x);
    if (spelt(m, "planes")) return ig_sum_dim(ig_mul(i32(planes), x), 1, IG_I32);
    if (spelt(m, "one-hot"))
        return ig_matmul(ig_unsqueeze(x, 0), ig_equal(ig_unsqueeze(key, 1), groups), IG_I32);
    if (!spelt(m, "loop")) return NULL;
    for (int k = 0; k < 6; k++)
        sums[k] = ig_sum(ig_mask_fill(x, ig_not_equal_scalar(key, k), 0), IG_I32);
    return ig_cat(0, sums, 6);
}

static ig_tensor *place_of_most(member *m) {
    ig_tensor *x = image(m, IG_I32, 1 << 30), *most = ig_equal(x, ig_max_dim(x, 1));
    if (spelt(m, "argmax")) return ig_argmax(x, 1);
    if (spelt(m, "topk")) return ig_argtopk(x, 1, 1);
    if (spelt(m, "negated")) return ig_argmin(ig_neg(x), 1);
    if (spelt(m, "transposed")) return ig_argmax(ig_swap_dims(x, 0, 1), 0);
    if (spelt(m, "mask"))
        return ig_min_dim(ig_mask_where(ig_full(m->device, IG_I64, ig_shape(x), WIDTH), most,
                                        up_to(m, IG_I64, WIDTH)),
                          1);
    return NULL;
}

static ig_tensor *most_of_planes(member *m) {
    ig_tensor *planes[6], *most = NULL;
    for (int k = 0; k < 6; k++) planes[k] = input(m, IG_I16, IG_DIMS(m->count / 4), 0);
    if (spelt(m, "planes")) return ig_max_dim(ig_stack(0, planes, 6), 0);
    if (spelt(m, "rows")) return ig_max_dim(ig_stack(1, planes, 6), 1);
    if (spelt(m, "sort")) return at(ig_sort(ig_stack(0, planes, 6), 0, IG_DESCENDING), 0, 0);
    if (spelt(m, "loop"))
        for (int k = 0; k < 6; k++) most = fold(ig_maximum, most, planes[k]);
    return most;
}

static ig_tensor *offsets(member *m) {
    ig_tensor *x = column(m, IG_I32, 100), *sums = ig_cumsum(x, 0, IG_I32);
    if (spelt(m, "subtract")) return ig_sub(sums, x);
    if (spelt(m, "pad first"))
        return ig_cumsum(ig_pad(ig_slice_dim(x, 0, 0, -1, 1), IG_DIMS(1), IG_DIMS(0), 0), 0,
                         IG_I32);
    if (spelt(m, "cat last"))
        return ig_cat(
            0, LIST(ig_zeros(m->device, IG_I32, IG_DIMS(1)), ig_slice_dim(sums, 0, 0, -1, 1)));
    if (spelt(m, "assign"))
        return ig_slice_assign(ig_zeros(m->device, IG_I32, ig_shape(x)), IG_SLICES({1, IG_END, 1}),
                               ig_slice_dim(sums, 0, 0, -1, 1));
    return NULL;
}

static ig_tensor *nearest(member *m) {
    ig_tensor *x = input(m, IG_U8, IG_DIMS(m->count / 8, 1, 3), 0),
              *centres = input(m, IG_U8, IG_DIMS(8, 3), 0), *planes[8];
    ig_tensor *d = ig_sub(i32(x), i32(centres));
    if (spelt(m, "broadcast")) return ig_argmin(ig_sum_dim(ig_mul(d, d), 2, IG_I32), 1);
    if (spelt(m, "planes"))
        return ig_argmin(ig_sum_dim(ig_powi_scalar(ig_swap_dims(d, 0, 1), 2), 2, IG_I32), 0);
    if (spelt(m, "matmul")) {
        ig_tensor *columns = i32(ig_swap_dims(centres, 0, 1)),
                  *dots = ig_matmul(ig_squeeze(x, 1), columns, IG_I32);
        return ig_argmin(
            ig_sub(ig_sum_dim(ig_mul(columns, columns), 0, IG_I32), ig_mul_scalar(dots, 2)), 1);
    }
    if (!spelt(m, "loop")) return NULL;
    for (int k = 0; k < 8; k++) {
        d = ig_sub(i32(x), i32(at(centres, 0, k)));
        planes[k] = ig_sum_dim(ig_mul(d, d), 2, IG_I32);
    }
    return ig_argmin(ig_cat(1, planes, 8), 1);
}

static ig_tensor *equal_rows(member *m) {
    ig_tensor *x = input(m, IG_U8, IG_DIMS(m->count / 12, 12), 2),
              *y = input(m, IG_U8, ig_shape(x), 2), *all = NULL;
    if (spelt(m, "all")) return ig_all_dim(ig_equal(x, y), 1);
    if (spelt(m, "xor")) return ig_equal_scalar(ig_max_dim(ig_bitwise_xor(x, y), 1), 0);
    if (spelt(m, "count")) return ig_equal_scalar(ig_sum_dim(ig_not_equal(x, y), 1, IG_I64), 0);
    if (spelt(m, "product")) return ig_cast(ig_prod_dim(ig_equal(x, y), 1, IG_I32), IG_BOOL);
    if (spelt(m, "loop"))
        for (int k = 0; k < 12; k++)
            all = fold(ig_bitwise_and, all, ig_equal(at(x, 1, k), at(y, 1, k)));
    return all;
}

static ig_tensor *weighted_rows(member *m) {
    static const int32_t factors[] = {10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 3, 1, 3};
    ig_tensor *x = input(m, IG_I16, IG_DIMS(m->count / 13, 13), 0),
              *weights = table(m, IG_I16, IG_DIMS(13), factors), *sum = NULL;
    if (spelt(m, "sum")) return ig_sum_dim(ig_mul(i32(x), i32(weights)), 1, IG_I32);
    if (spelt(m, "matmul")) return ig_matmul(x, ig_unsqueeze(weights, 1), IG_I32);
    if (spelt(m, "transposed"))
        return ig_matmul(ig_unsqueeze(weights, 0), ig_swap_dims(x, 0, 1), IG_I32);
    if (spelt(m, "loop"))
        for (int k = 0; k < 13; k++)
            sum = fold(ig_add, sum, ig_mul_scalar(i32(at(x, 1, k)), factors[k]));
    return sum;
}

static ig_tensor *outer_product(member *m) {
    ig_tensor *x = input(m, IG_I16, IG_DIMS(m->height, 1), 0),
              *y = input(m, IG_I16, IG_DIMS(1, WIDTH), 0);
    if (spelt(m, "broadcast")) return ig_mul(i32(x), i32(y));
    if (spelt(m, "matmul")) return ig_matmul(x, y, IG_I32);
    if (spelt(m, "repeat"))
        return ig_mul(i32(flat(ig_repeat_dim(x, 1, WIDTH))),
                      i32(ig_repeat_dim(flat(y), 0, m->height)));
    if (spelt(m, "transposed"))
        return ig_swap_dims(ig_mul(i32(ig_swap_dims(x, 0, 1)), i32(ig_swap_dims(y, 0, 1))), 0, 1);
    return NULL;
}

static ig_tensor *energy(member *m) {
    ig_tensor *x = image(m, IG_I16, 0), *wide = ig_cast(x, IG_I64),
              *row = ig_reshape(x, IG_DIMS(1, -1));
    if (spelt(m, "product")) return ig_sum(ig_mul(wide, wide), IG_I64);
    if (spelt(m, "i32")) return ig_sum(ig_mul(i32(x), i32(x)), IG_I64);
    if (spelt(m, "power")) return ig_sum(ig_powi_scalar(ig_abs(wide), 2), IG_I64);
    if (spelt(m, "matmul")) return ig_matmul(row, ig_swap_dims(row, 0, 1), IG_I64);
    return NULL;
}

static ig_tensor *first_above(member *m) {
    ig_tensor *above = ig_greater_scalar(input(m, IG_U8, IG_DIMS(m->count / 40, 40), 0), 150),
              *places = up_to(m, IG_I64, 40);
    ig_tensor *found = ig_bitwise_or(above, ig_equal_scalar(places, 39));
    if (spelt(m, "argmax")) return ig_argmax(found, 1);
    if (spelt(m, "minimum")) return ig_min_dim(ig_mask_fill(places, ig_bitwise_not(above), 39), 1);
    if (spelt(m, "scan")) return ig_sum_dim(ig_equal_scalar(ig_cummax(u8(found), 1), 0), 1, IG_I64);
    return NULL;
}

static ig_tensor *pick(member *m) {
    int64_t count = m->count / 8;
    ig_tensor *x = input(m, IG_I32, IG_DIMS(count, 8), 0),
              *label = input(m, IG_I64, IG_DIMS(count, 1), 8);
    ig_tensor *row = ig_unsqueeze(up_to(m, IG_I64, count), 1);
    if (spelt(m, "gather")) return ig_gather(x, 1, label);
    if (spelt(m, "flat")) return ig_select(flat(x), 0, ig_add(ig_mul_scalar(row, 8), label));
    if (spelt(m, "gather_nd")) return ig_gather_nd(x, ig_cat(1, LIST(row, label)));
    if (spelt(m, "one-hot"))
        return ig_sum_dim(ig_mul(x, i32(ig_equal(label, up_to(m, IG_I64, 8)))), 1, IG_I32);
    return NULL;
}

static ig_tensor *integral(member *m) {
    ig_tensor *x = image(m, IG_U8, 0);
    if (spelt(m, "down first")) return ig_cumsum(ig_cumsum(x, 0, IG_I32), 1, IG_I32);
    if (spelt(m, "across first")) return ig_cumsum(ig_cumsum(x, 1, IG_I32), 0, IG_I32);
    if (spelt(m, "i64")) return i32(ig_cumsum(ig_cumsum(x, 0, IG_I64), 1, IG_I64));
    if (spelt(m, "transposed"))
        return ig_cumsum(ig_swap_dims(ig_cumsum(ig_swap_dims(x, 0, 1), 1, IG_I32), 0, 1), 1,
                         IG_I32);
    return NULL;
}

static ig_tensor *lowest(member *m) {
    ig_tensor *x = image(m, IG_I16, 30000), *odd = ig_bitwise_or_scalar(x, 1);
    if (spelt(m, "min")) return ig_min(odd);
    if (spelt(m, "rows")) return ig_min(ig_min_dim(odd, 1));
    if (spelt(m, "negated")) return ig_neg(ig_max(ig_neg(odd)));
    if (spelt(m, "i64")) return ig_cast(ig_min(ig_cast(odd, IG_I64)), IG_I16);
    if (spelt(m, "bottomk")) return ig_bottomk(flat(odd), 0, 1);
    if (spelt(m, "argmin")) return ig_select(flat(odd), 0, ig_argmin(flat(odd), 0));
    return NULL;
}

static ig_tensor *second_largest(member *m) {
    ig_tensor *x = input(m, IG_I32, IG_DIMS(m->count / 100, 100), 0);
    if (spelt(m, "topk")) return at(ig_topk(x, 1, 2), 1, 1);
    if (spelt(m, "sort")) return at(ig_sort(x, 1, IG_DESCENDING), 1, 1);
    if (spelt(m, "ascending")) return at(ig_sort(x, 1, IG_ASCENDING), 1, 98);
    if (spelt(m, "mask"))
        return ig_max_dim(
            ig_mask_fill(x, ig_equal(up_to(m, IG_I64, 100), ig_argmax(x, 1)), INT32_MIN), 1);
    return NULL;
}

static ig_tensor *segment_sums(member *m) {
    int64_t count = m->count / 20;
    ig_tensor *x = column(m, IG_I32, 0), *zeros = ig_zeros(m->device, IG_I32, IG_DIMS(count));
    if (spelt(m, "reshape")) return ig_sum_dim(ig_reshape(x, IG_DIMS(count, 20)), 1, IG_I32);
    if (spelt(m, "windows")) return ig_sum_dim(ig_unfold(x, 0, 20, 20), 1, IG_I32);
    if (spelt(m, "matmul"))
        return ig_matmul(ig_reshape(x, IG_DIMS(count, 20)),
                         ig_ones(m->device, IG_I32, IG_DIMS(20, 1)), IG_I32);
    if (spelt(m, "scatter"))
        return ig_scatter_add(zeros, 0, ig_div_scalar(up_to(m, IG_I64, m->count), 20), x);
    return NULL;
}

static ig_tensor *float_matrix_vector(member *m) {
    ig_tensor *x = image(m, IG_F32, 50), *v = input(m, IG_F32, IG_DIMS(m->height, 1), 50);
    if (spelt(m, "matmul")) return ig_matmul(ig_swap_dims(v, 0, 1), x, IG_F32);
    if (spelt(m, "transposed")) return ig_matmul(ig_swap_dims(x, 0, 1), v, IG_F32);
    if (spelt(m, "sum")) return ig_sum_dim(ig_mul(x, v), 0, IG_F32);
    return NULL;
}

static ig_tensor *lengths(member *m) {
    ig_tensor *x = input(m, IG_F32, IG_DIMS(m->count / 3, 3), 1000), *sum = NULL;
    if (spelt(m, "sum")) sum = ig_sum_dim(ig_powi_scalar(x, 2), 1, IG_F32);
    if (spelt(m, "matmul")) sum = ig_matmul(ig_unsqueeze(x, 1), ig_unsqueeze(x, 2), IG_F32);
    if (spelt(m, "slices"))
        for (int k = 0; k < 3; k++) sum = fold(ig_add, sum, ig_mul(at(x, 1, k), at(x, 1, k)));
    return sum ? ig_sqrt(sum) : NULL;
}

static ig_tensor *changes(member *m) {
    ig_tensor *x = column(m, IG_U8, 3), *pairs = ig_unfold(x, 0, 2, 1);
    ig_tensor *early = ig_slice_dim(x, 0, 0, -1, 1), *late = ig_slice_dim(x, 0, 1, IG_END, 1);
    if (spelt(m, "slices")) return ig_sum(ig_not_equal(early, late), IG_I64);
    if (spelt(m, "pad"))
        return ig_sum(ig_not_equal(x, ig_pad_edge(early, IG_DIMS(1), IG_DIMS(0))), IG_I64);
    if (spelt(m, "windows"))
        return ig_sum(ig_lower(ig_min_dim(pairs, 1), ig_max_dim(pairs, 1)), IG_I64);
    if (spelt(m, "sign")) return ig_sum(ig_abs(ig_sign(ig_sub(i32(late), i32(early)))), IG_I64);
    if (spelt(m, "roll"))
        return ig_sum(ig_slice_dim(ig_not_equal(x, ig_roll(x, 0, 1)), 0, 1, IG_END, 1), IG_I64);
    return NULL;
}

static ig_tensor *suffix_sums(member *m) {
    ig_tensor *x = image(m, IG_I32, 0);
    if (spelt(m, "flips")) return ig_flip(ig_cumsum(ig_flip(x, IG_DIMS(1)), 1, IG_I32), IG_DIMS(1));
    if (spelt(m, "total"))
        return ig_add(ig_sub(ig_sum_dim(x, 1, IG_I32), ig_cumsum(x, 1, IG_I32)), x);
    if (!spelt(m, "last")) return NULL;
    ig_tensor *sums = ig_cumsum(x, 1, IG_I32);
    return ig_add(ig_sub(at(sums, 1, WIDTH - 1), sums), x);
}

const family reduction_families[] = {SPELLINGS(count_above),
                                     SPELLINGS(masked_sum),
                                     SPELLINGS(row_dots),
                                     SPELLINGS(column_sums),
                                     SPELLINGS(channel_sums),
                                     SPELLINGS(matrix_vector),
                                     SPELLINGS(matrix_product),
                                     SPELLINGS(small_products),
                                     SPELLINGS(xnor_product),
                                     SPELLINGS(count_matches),
                                     SPELLINGS(histogram),
                                     SPELLINGS(group_sums),
                                     SPELLINGS(place_of_most),
                                     SPELLINGS(most_of_planes),
                                     SPELLINGS(offsets),
                                     SPELLINGS(nearest),
                                     SPELLINGS(equal_rows),
                                     SPELLINGS(weighted_rows),
                                     SPELLINGS(outer_product),
                                     SPELLINGS(energy),
                                     SPELLINGS(first_above),
                                     SPELLINGS(pick),
                                     SPELLINGS(integral),
                                     SPELLINGS(lowest),
                                     SPELLINGS(second_largest),
                                     SPELLINGS(segment_sums),
                                     SPELLINGS(float_matrix_vector),
                                     SPELLINGS(lengths),
                                     SPELLINGS(changes),
                                     SPELLINGS(suffix_sums),
                                     {0}};

/* Rows of the member's size, or as many planes, with about the usual count of elements. */
static ig_tensor *rows(member *m, ig_dtype dtype) {
    m->work = m->count / m->size * m->size;
    return input(m, dtype, IG_DIMS(m->count / m->size, m->size), 100);
}
static ig_tensor *planes(member *m, ig_dtype dtype) {
    m->work = m->count / m->size * m->size;
    return input(m, dtype, IG_DIMS(m->size, m->count / m->size), 100);
}

static ig_tensor *row_sums(member *m) { return ig_sum_dim(rows(m, IG_U8), 1, IG_I32); }
static ig_tensor *word_sums(member *m) { return ig_sum_dim(rows(m, IG_I32), 1, IG_I32); }
static ig_tensor *float_sums(member *m) { return ig_sum_dim(rows(m, IG_F32), 1, IG_F32); }
static ig_tensor *row_maxima(member *m) { return ig_max_dim(rows(m, IG_I16), 1); }
static ig_tensor *row_places(member *m) { return ig_argmax(rows(m, IG_I32), 1); }
static ig_tensor *row_scans(member *m) { return ig_cumsum(rows(m, IG_I32), 1, IG_I32); }
static ig_tensor *row_sorts(member *m) { return ig_sort(rows(m, IG_I16), 1, IG_ASCENDING); }
static ig_tensor *narrow_sums(member *m) { return ig_sum_dim(rows(m, IG_I16), 0, IG_I32); }
static ig_tensor *plane_sums(member *m) { return ig_sum_dim(planes(m, IG_U8), 0, IG_I32); }
static ig_tensor *transposes(member *m) { return ig_swap_dims(rows(m, IG_I16), 0, 1); }

static ig_tensor *medians(member *m) {
    return at(ig_sort(planes(m, IG_U8), 0, IG_ASCENDING), 0, m->size / 2);
}

static ig_tensor *plane_sorts(member *m) { return ig_sort(planes(m, IG_I32), 0, IG_ASCENDING); }
static ig_tensor *float_maxima(member *m) { return ig_max_dim(rows(m, IG_F32), 1); }
static ig_tensor *float_columns(member *m) { return ig_sum_dim(rows(m, IG_F32), 0, IG_F32); }
static ig_tensor *row_scales(member *m) {
    return ig_mul(rows(m, IG_I16), input(m, IG_I16, IG_DIMS(m->count / m->size, 1), 0));
}
static ig_tensor *row_dots_of(member *m) {
    return ig_matmul(rows(m, IG_I16), input(m, IG_I16, IG_DIMS(m->size, 1), 0), IG_I32);
}
static ig_tensor *widths(member *m) {
    m->work = m->size;
    return ig_matmul(input(m, IG_I16, IG_DIMS(m->count / 16, 16), 0),
                     input(m, IG_I16, IG_DIMS(16, m->size), 0), IG_I32);
}
static ig_tensor *searches(member *m) {
    return ig_searchsorted(
        stored(m, ig_sort(input(m, IG_I32, IG_DIMS(m->size), 0), 0, IG_ASCENDING)),
        column(m, IG_I32, 0), IG_LEFT);
}
static ig_tensor *finds(member *m) {
    return ig_find(input(m, IG_I32, IG_DIMS(m->size), 99), column(m, IG_I32, 99));
}

static ig_tensor *centred(member *m) {
    ig_tensor *x = rows(m, IG_I32);
    return ig_sub(x, ig_min_dim(x, 1));
}

static ig_tensor *taps(member *m) {
    ig_tensor *windows = ig_unfold(column(m, IG_I16, 0), 0, m->size, 1);
    m->work = m->size;
    return ig_sum_dim(ig_mul(i32(windows), i32(input(m, IG_I16, IG_DIMS(m->size), 0))), 1, IG_I32);
}

static ig_tensor *window_maxima(member *m) {
    return ig_max_dims(
        ig_unfold(ig_unfold(input(m, IG_U8, IG_DIMS(m->height + 32, WIDTH), 0), 0, m->size, 1), 1,
                  m->size, 1),
        IG_DIMS(2, 3));
}

static ig_tensor *depths(member *m) {
    ig_tensor *x = rows(m, IG_I16);
    return ig_matmul(x, input(m, IG_I16, IG_DIMS(m->size, 4), 0), IG_I32);
}

static ig_tensor *few_rows(member *m) {
    ig_tensor *weights = ig_sub_scalar(ig_cast(image(m, IG_U8, 16), IG_F32), 8);
    m->work = m->size;
    return ig_matmul(input(m, IG_F32, IG_DIMS(m->size, WIDTH), 16), ig_swap_dims(weights, 0, 1),
                     IG_F32);
}

static ig_tensor *depthwise(member *m) {
    ig_tensor *x = input(m, IG_U8, IG_DIMS(m->height / 4, WIDTH / 4, m->size), 0);
    m->work = m->size;
    return ig_conv(x, input(m, IG_I8, IG_DIMS(3, 3, 1, m->size), 0), (ig_windows){0}, m->size,
                   IG_I32);
}

static ig_tensor *stacked(member *m, int dim) {
    ig_tensor *parts[MOST_KEPT];
    for (int k = 0; k < m->size; k++) parts[k] = input(m, IG_I16, IG_DIMS(m->count / m->size), 0);
    return ig_mul_scalar(ig_stack(dim, parts, (size_t)m->size), 3);
}
static ig_tensor *channels(member *m) { return stacked(m, 1); }
static ig_tensor *parts(member *m) { return stacked(m, 0); }

static ig_tensor *many_inputs(member *m) {
    ig_tensor *sum = NULL;
    for (int k = 0; k < m->size; k++)
        sum = fold(ig_add, sum, input(m, IG_I32, IG_DIMS(m->count / 64), 0));
    m->work = m->size;
    return sum;
}

static ig_tensor *many_ops(member *m) {
    ig_tensor *seed = input(m, IG_I32, IG_DIMS(m->count / 8), 0), *x = seed;
    for (int k = 0; k < m->size; k += 2) x = ig_bitwise_xor(ig_add_scalar(x, 1), seed);
    m->work = m->size;
    return x;
}

static ig_tensor *tables(member *m) {
    return ig_select(input(m, IG_I32, IG_DIMS(m->size), 0), 0,
                     column(m, IG_I32, (uint64_t)m->size));
}

static ig_tensor *bins(member *m) {
    return ig_bincount(column(m, IG_I32, (uint64_t)m->size), m->size);
}

static ig_tensor *margins(member *m) {
    ig_tensor *x = input(m, IG_I16, IG_DIMS(m->height, WIDTH - m->size), 0);
    return ig_add(ig_pad_edge(x, IG_DIMS(0, m->size), IG_DIMS(0, 0)), image(m, IG_I16, 0));
}

static ig_tensor *long_rows(member *m) {
    ig_tensor *x = input(m, IG_I32, IG_DIMS(m->count / 65536 + 1, m->size), 0);
    m->work = m->size;
    return ig_sub(x, ig_min_dim(x, 1));
}

#define SIZES(function, first, ...)                                                                \
    {                                                                                              \
#function "_" #first, function, { first, __VA_ARGS__ }                                     \
    }

const family size_families[] = {SIZES(row_sums, 4, 5),
                                SIZES(row_sums, 15, 16, 17),
                                SIZES(row_sums, 63, 64, 65),
                                SIZES(word_sums, 7, 8, 9),
                                SIZES(word_sums, 15, 16, 17),
                                SIZES(float_sums, 15, 16, 17),
                                SIZES(row_maxima, 15, 16, 17),
                                SIZES(row_maxima, 31, 32, 33),
                                SIZES(row_places, 4, 5),
                                SIZES(row_places, 31, 32, 33),
                                SIZES(row_scans, 15, 16, 17),
                                SIZES(row_sorts, 7, 8, 9),
                                SIZES(narrow_sums, 15, 16, 17),
                                SIZES(plane_sums, 16, 17),
                                SIZES(transposes, 7, 8, 9),
                                SIZES(medians, 25, 26),
                                SIZES(medians, 81, 82),
                                SIZES(plane_sorts, 40, 41),
                                SIZES(widths, 8, 9),
                                SIZES(plane_sorts, 25, 26),
                                SIZES(float_maxima, 7, 8, 9),
                                SIZES(float_columns, 7, 8, 9),
                                SIZES(row_scales, 15, 16, 17),
                                SIZES(row_dots_of, 32, 33),
                                SIZES(widths, 4, 5),
                                SIZES(searches, 16, 17),
                                SIZES(finds, 16, 17),
                                SIZES(row_sorts, 15, 16, 17),
                                SIZES(row_places, 128, 129),
                                SIZES(taps, 128, 129),
                                SIZES(row_places, 7, 8, 9),
                                SIZES(centred, 4, 5),
                                SIZES(centred, 15, 16, 17),
                                SIZES(taps, 32, 33),
                                SIZES(window_maxima, 10, 11),
                                SIZES(window_maxima, 32, 33),
                                SIZES(depths, 8, 9),
                                SIZES(few_rows, 4, 5),
                                SIZES(depthwise, 15, 16, 17),
                                SIZES(channels, 4, 5),
                                SIZES(parts, 48, 49),
                                SIZES(many_inputs, 90, 100),
                                SIZES(many_ops, 380, 390),
                                SIZES(tables, 256, 257),
                                SIZES(bins, 260000, 265000),
                                SIZES(margins, 256, 264),
                                SIZES(long_rows, 65536, 65600),
                                {0}};
