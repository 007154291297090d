/* Families that compute each element apart: arithmetic, masks, bits and look-ups. */
#include "tests/bench/spellings/families.h"

static ig_tensor *shl(ig_tensor *x, int64_t count) {
    return ig_bitwise_left_shift_scalar(x, count);
}
static ig_tensor *shr(ig_tensor *x, int64_t count) {
    return ig_bitwise_right_shift_scalar(x, count);
}
static ig_tensor *masked(ig_tensor *x, int64_t bits) { return ig_bitwise_and_scalar(x, bits); }

static ig_tensor *distance(member *m) {
    ig_tensor *x = column(m, IG_U8, 0), *y = column(m, IG_U8, 0);
    if (spelt(m, "abs")) return u8(ig_abs(ig_sub(i32(x), i32(y))));
    if (spelt(m, "i16")) return u8(ig_abs(ig_sub(ig_cast(x, IG_I16), ig_cast(y, IG_I16))));
    if (spelt(m, "max-min")) return ig_sub(ig_maximum(x, y), ig_minimum(x, y));
    if (spelt(m, "mask")) return ig_mask_where(ig_sub(y, x), ig_greater(x, y), ig_sub(x, y));
    if (spelt(m, "both ways"))
        return u8(ig_maximum(ig_sub(i32(x), i32(y)), ig_sub(i32(y), i32(x))));
    return NULL;
}

static ig_tensor *summed_distance(member *m) {
    ig_tensor *x = image(m, IG_U8, 0), *y = image(m, IG_U8, 0), *d = ig_sub(i32(x), i32(y));
    if (spelt(m, "abs")) return ig_sum_dim(ig_abs(d), 1, IG_I32);
    if (spelt(m, "max-min"))
        return ig_sum_dim(ig_sub(ig_maximum(x, y), ig_minimum(x, y)), 1, IG_I32);
    if (spelt(m, "mask")) return ig_sum_dim(ig_mask_where(d, ig_lower(x, y), ig_neg(d)), 1, IG_I32);
    if (spelt(m, "sign")) return ig_sum_dim(ig_mul(d, ig_sign(d)), 1, IG_I32);
    return NULL;
}

static ig_tensor *saturate(member *m) {
    ig_tensor *x = ig_sub_scalar(column(m, IG_I16, 512), 128);
    if (spelt(m, "clamp")) return u8(ig_clamp(x, 0, 255));
    if (spelt(m, "cast")) return ig_cast_saturating(x, IG_U8);
    if (spelt(m, "masks"))
        return u8(ig_mask_fill(ig_mask_fill(x, ig_lower_scalar(x, 0), 0), ig_greater_scalar(x, 255),
                               255));
    if (spelt(m, "full"))
        return u8(ig_minimum(ig_maximum(x, ig_zeros(m->device, IG_I16, ig_shape(x))),
                             ig_full(m->device, IG_I16, ig_shape(x), 255)));
    if (spelt(m, "tensors"))
        return u8(
            ig_minimum(ig_maximum(x, one_element(m, IG_I16, 0)), one_element(m, IG_I16, 255)));
    return NULL;
}

static ig_tensor *threshold(member *m) {
    ig_tensor *x = column(m, IG_U8, 0), *above = ig_greater_scalar(x, 100);
    if (spelt(m, "mask")) return ig_mask_fill(x, ig_lower_equal_scalar(x, 100), 0);
    if (spelt(m, "product")) return ig_mul(x, u8(above));
    if (spelt(m, "wide product")) return u8(ig_mul(i32(x), i32(above)));
    if (spelt(m, "bits")) return ig_bitwise_and(x, ig_neg(u8(above)));
    if (spelt(m, "zeros")) return ig_mask_where(ig_zeros(m->device, IG_U8, ig_shape(x)), above, x);
    return NULL;
}

static ig_tensor *choose(member *m) {
    ig_tensor *x = column(m, IG_I32, 0), *y = column(m, IG_I32, 0), *mask = column(m, IG_BOOL, 2);
    if (spelt(m, "mask")) return ig_mask_where(x, mask, y);
    if (spelt(m, "weights"))
        return ig_add(ig_mul(y, i32(mask)), ig_mul(x, ig_scalar_sub(1, i32(mask))));
    if (spelt(m, "step")) return ig_add(x, ig_mul(ig_sub(y, x), i32(mask)));
    if (spelt(m, "bits"))
        return ig_bitwise_xor(x, ig_bitwise_and(ig_bitwise_xor(x, y), ig_neg(i32(mask))));
    if (spelt(m, "gather")) return ig_gather(ig_stack(0, LIST(x, y)), 0, ig_unsqueeze(u8(mask), 0));
    return NULL;
}

static ig_tensor *divide(member *m) {
    ig_tensor *x = column(m, IG_I32, 1 << 30);
    if (spelt(m, "scalar")) return ig_div_scalar(x, 7);
    if (spelt(m, "floor")) return ig_floor_div_scalar(x, 7);
    if (spelt(m, "full")) return ig_div(x, ig_full(m->device, IG_I32, ig_shape(x), 7));
    if (spelt(m, "tensor")) return ig_div(x, one_element(m, IG_I32, 7));
    if (spelt(m, "floor tensor")) return ig_floor_div(x, one_element(m, IG_I32, 7));
    return NULL;
}

static ig_tensor *modulo(member *m) {
    ig_tensor *x = column(m, IG_U16, 0);
    if (spelt(m, "scalar")) return ig_remainder_scalar(x, 10);
    if (spelt(m, "quotient")) return ig_sub(x, ig_mul_scalar(ig_div_scalar(x, 10), 10));
    if (spelt(m, "i64")) return ig_cast(ig_remainder_scalar(ig_cast(x, IG_I64), 10), IG_U16);
    if (spelt(m, "tensor")) return ig_remainder(x, one_element(m, IG_U16, 10));
    return NULL;
}

static ig_tensor *bit_field(member *m) {
    ig_tensor *x = column(m, IG_U32, 0);
    if (spelt(m, "shift")) return u8(masked(shr(x, 5), 63));
    if (spelt(m, "division")) return u8(ig_remainder_scalar(ig_div_scalar(x, 32), 64));
    if (spelt(m, "two shifts")) return u8(shr(shl(x, 21), 26));
    if (spelt(m, "i64"))
        return u8(ig_div_scalar(ig_remainder_scalar(ig_cast(x, IG_I64), 2048), 32));
    if (spelt(m, "tensors"))
        return u8(ig_bitwise_and(ig_bitwise_right_shift(x, one_element(m, IG_U32, 5)),
                                 one_element(m, IG_U32, 63)));
    return NULL;
}

static ig_tensor *contrast(member *m) {
    ig_tensor *x = column(m, IG_U8, 0);
    if (spelt(m, "i32")) return u8(shr(ig_add_scalar(ig_mul_scalar(i32(x), 200), 900), 8));
    if (spelt(m, "u16"))
        return u8(shr(ig_add_scalar(ig_mul_scalar(ig_cast(x, IG_U16), 200), 900), 8));
    if (spelt(m, "division"))
        return u8(ig_div_scalar(ig_add_scalar(ig_mul_scalar(ig_cast(x, IG_I64), 200), 900), 256));
    if (spelt(m, "tensors"))
        return u8(ig_bitwise_right_shift(
            ig_add(ig_mul(i32(x), one_element(m, IG_I32, 200)), one_element(m, IG_I32, 900)),
            one_element(m, IG_I32, 8)));
    if (spelt(m, "table"))
        return ig_select(u8(shr(ig_add_scalar(ig_mul_scalar(up_to(m, IG_I32, 256), 200), 900), 8)),
                         0, x);
    return NULL;
}

static ig_tensor *average(member *m) {
    ig_tensor *x = column(m, IG_U8, 0), *y = column(m, IG_U8, 0);
    if (spelt(m, "shift")) return u8(shr(ig_add(i32(x), i32(y)), 1));
    if (spelt(m, "division")) return u8(ig_div_scalar(ig_add(i32(x), i32(y)), 2));
    if (spelt(m, "bits")) return ig_add(ig_bitwise_and(x, y), shr(ig_bitwise_xor(x, y), 1));
    if (spelt(m, "mean")) return ig_mean_dim(ig_stack(0, LIST(x, y)), 0);
    if (spelt(m, "mean of pairs")) return ig_mean_dim(ig_stack(1, LIST(x, y)), 1);
    return NULL;
}

static ig_tensor *polynomial(member *m) {
    ig_tensor *x = column(m, IG_I32, 0), *square = ig_mul(x, x);
    if (spelt(m, "horner"))
        return ig_add_scalar(
            ig_mul(ig_add_scalar(ig_mul(ig_add_scalar(ig_mul_scalar(x, 7), 5), x), 3), x), 2);
    ig_tensor *low = ig_add_scalar(ig_mul_scalar(x, 3), 2);
    if (spelt(m, "products"))
        return ig_add(ig_add(ig_mul_scalar(ig_mul(square, x), 7), ig_mul_scalar(square, 5)), low);
    if (spelt(m, "powers"))
        return ig_add(
            ig_add(ig_mul_scalar(ig_powi_scalar(x, 3), 7), ig_mul_scalar(ig_powi_scalar(x, 2), 5)),
            low);
    ig_tensor *powers = ig_powi(ig_unsqueeze(x, 1), up_to(m, IG_I32, 4));
    ig_tensor *weights = table(m, IG_I32, IG_DIMS(4), VALUES(2, 3, 5, 7));
    if (spelt(m, "sum")) return ig_sum_dim(ig_mul(powers, weights), 1, IG_I32);
    if (spelt(m, "matmul")) return ig_matmul(powers, ig_unsqueeze(weights, 1), IG_I32);
    return NULL;
}

static ig_tensor *sign(member *m) {
    ig_tensor *x = column(m, IG_I16, 0), *above = ig_greater_scalar(x, 0),
              *below = ig_lower_scalar(x, 0);
    if (spelt(m, "sign")) return ig_sign(x);
    if (spelt(m, "clamp")) return ig_clamp(x, -1, 1);
    if (spelt(m, "comparisons")) return ig_sub(ig_cast(above, IG_I16), ig_cast(below, IG_I16));
    if (spelt(m, "masks")) return ig_mask_fill(ig_mask_fill(x, above, 1), below, -1);
    return NULL;
}

static ig_tensor *membership(member *m) {
    static const int32_t vowels[] = {'a', 'e', 'i', 'o', 'u', 'y'};
    ig_tensor *x = column(m, IG_U8, 0), *set = table(m, IG_U8, IG_DIMS(6), vowels), *any = NULL;
    if (spelt(m, "loop")) {
        for (int k = 0; k < 6; k++) any = fold(ig_bitwise_or, any, ig_equal_scalar(x, vowels[k]));
        return any;
    }
    if (spelt(m, "any")) return ig_any_dim(ig_equal(ig_unsqueeze(x, 1), set), 1);
    if (spelt(m, "any of planes")) return ig_any_dim(ig_equal(x, ig_unsqueeze(set, 1)), 0);
    if (spelt(m, "find")) return ig_greater_equal_scalar(ig_find(set, x), 0);
    if (spelt(m, "table")) return ig_select(ig_cast(ig_bincount(set, 256), IG_BOOL), 0, x);
    return NULL;
}

static ig_tensor *bucket(member *m) {
    static const int32_t limits[] = {50, 120, 300, 450, 600, 800, 950};
    ig_tensor *x = column(m, IG_I32, 1000), *edges = table(m, IG_I32, IG_DIMS(7), limits),
              *sum = NULL;
    if (spelt(m, "loop")) {
        for (int k = 0; k < 7; k++) sum = fold(ig_add, sum, u8(ig_greater_scalar(x, limits[k])));
        return sum;
    }
    if (spelt(m, "masks")) {
        sum = ig_zeros(m->device, IG_U8, ig_shape(x));
        for (int k = 0; k < 7; k++) sum = ig_mask_fill(sum, ig_greater_scalar(x, limits[k]), k + 1);
        return sum;
    }
    if (spelt(m, "sum")) return ig_sum_dim(ig_greater(ig_unsqueeze(x, 1), edges), 1, IG_U8);
    if (spelt(m, "search")) return u8(ig_searchsorted(edges, x, IG_LEFT));
    return NULL;
}

static ig_tensor *look_up(member *m) {
    ig_tensor *x = image(m, IG_U8, 0), *values = input(m, IG_U8, IG_DIMS(256), 0);
    if (spelt(m, "select")) return ig_select(values, 0, x);
    if (spelt(m, "i64")) return ig_select(values, 0, ig_cast(x, IG_I64));
    if (spelt(m, "gather")) return ig_gather(values, 0, flat(x));
    if (spelt(m, "rows")) return ig_gather(ig_expand(values, IG_DIMS(m->height, 256)), 1, x);
    if (spelt(m, "gather_nd")) return ig_gather_nd(values, ig_unsqueeze(x, 2));
    return NULL;
}

static ig_tensor *look_up_pixels(member *m) {
    int64_t count = m->count / 4;
    ig_tensor *pixels = input(m, IG_U8, IG_DIMS(200, 200, 3), 0);
    ig_tensor *y = input(m, IG_I32, IG_DIMS(count), 200),
              *x = input(m, IG_I32, IG_DIMS(count), 200);
    ig_tensor *place = ig_add(ig_mul_scalar(y, 200), x), *rows = ig_reshape(pixels, IG_DIMS(-1, 3));
    if (spelt(m, "select")) return ig_select(rows, 0, place);
    if (spelt(m, "gather"))
        return ig_gather(rows, 0, ig_expand(ig_unsqueeze(place, 1), IG_DIMS(count, 3)));
    if (spelt(m, "gather_nd")) return ig_gather_nd(pixels, ig_stack(1, LIST(y, x)));
    if (spelt(m, "pairs")) return ig_gather_nd(pixels, stored(m, ig_stack(1, LIST(y, x))));
    if (spelt(m, "flat"))
        return ig_select(flat(pixels), 0,
                         ig_add(ig_unsqueeze(ig_mul_scalar(place, 3), 1), up_to(m, IG_I32, 3)));
    return NULL;
}

static ig_tensor *swap_bytes(member *m) {
    ig_tensor *x = column(m, IG_U32, 0), *word = NULL;
    if (spelt(m, "shifts")) {
        for (int k = 0; k < 32; k += 8)
            word = fold(ig_bitwise_or, word, shl(masked(shr(x, k), 255), 24 - k));
        return word;
    }
    ig_tensor *shifts = ig_arange(m->device, IG_U32, 0, 32, 8);
    ig_tensor *bytes = masked(ig_bitwise_right_shift(ig_unsqueeze(x, 1), shifts), 255);
    if (spelt(m, "sum"))
        return ig_sum_dim(ig_bitwise_left_shift(bytes, ig_scalar_sub(24, shifts)), 1, IG_U32);
    if (spelt(m, "flip"))
        return ig_bitcast(ig_flip(ig_bitcast(ig_unsqueeze(x, 1), IG_U8), IG_DIMS(1)), IG_U32);
    return NULL;
}

static ig_tensor *unpack_nibbles(member *m) {
    ig_tensor *x = input(m, IG_U8, IG_DIMS(m->count, 1), 0), *low = masked(x, 15),
              *high = shr(x, 4);
    if (spelt(m, "cat")) return ig_cat(1, LIST(low, high));
    if (spelt(m, "division"))
        return ig_stack(1, LIST(ig_remainder_scalar(x, 16), ig_div_scalar(x, 16)));
    if (spelt(m, "broadcast"))
        return masked(ig_bitwise_right_shift(x, table(m, IG_U8, IG_DIMS(2), VALUES(0, 4))), 15);
    if (spelt(m, "assign")) {
        ig_tensor *both = ig_zeros(m->device, IG_U8, IG_DIMS(2 * m->count));
        both = ig_slice_assign(both, IG_SLICES({0, IG_END, 2}), flat(low));
        return ig_slice_assign(both, IG_SLICES({1, IG_END, 2}), flat(high));
    }
    return NULL;
}

static ig_tensor *pack_bits(member *m) {
    ig_tensor *bits = u8(ig_greater_scalar(input(m, IG_U8, IG_DIMS(m->count / 8, 8), 0), 127));
    ig_tensor *weights = table(m, IG_U8, IG_DIMS(8), VALUES(1, 2, 4, 8, 16, 32, 64, 128)),
              *byte = NULL;
    if (spelt(m, "shifts"))
        return ig_sum_dim(ig_bitwise_left_shift(bits, up_to(m, IG_U8, 8)), 1, IG_U8);
    if (spelt(m, "weights")) return ig_sum_dim(ig_mul(bits, weights), 1, IG_U8);
    if (spelt(m, "matmul")) return ig_matmul(bits, ig_unsqueeze(weights, 1), IG_U8);
    if (spelt(m, "loop"))
        for (int k = 0; k < 8; k++) byte = fold(ig_bitwise_or, byte, shl(at(bits, 1, k), k));
    return byte;
}

static ig_tensor *unpack_bits(member *m) {
    ig_tensor *x = input(m, IG_U8, IG_DIMS(m->count / 4, 1), 0), *bits[8];
    ig_tensor *weights = table(m, IG_U8, IG_DIMS(8), VALUES(1, 2, 4, 8, 16, 32, 64, 128));
    if (spelt(m, "shifts")) return masked(ig_bitwise_right_shift(x, up_to(m, IG_U8, 8)), 1);
    if (spelt(m, "masks")) return u8(ig_not_equal_scalar(ig_bitwise_and(x, weights), 0));
    if (spelt(m, "division")) return ig_remainder_scalar(ig_div(x, weights), 2);
    if (!spelt(m, "cat")) return NULL;
    for (int k = 0; k < 8; k++) bits[k] = masked(shr(x, k), 1);
    return ig_cat(1, bits, 8);
}

static ig_tensor *one_hot(member *m) {
    int64_t count = m->count / 8;
    ig_tensor *x = input(m, IG_I32, IG_DIMS(count, 1), 10), *classes = up_to(m, IG_I32, 10);
    if (spelt(m, "equal")) return u8(ig_equal(x, classes));
    if (spelt(m, "select"))
        return ig_select(u8(ig_equal(ig_unsqueeze(classes, 1), classes)), 0, flat(x));
    if (spelt(m, "scatter"))
        return ig_scatter(ig_zeros(m->device, IG_U8, IG_DIMS(count, 10)), 1, x,
                          ig_ones(m->device, IG_U8, IG_DIMS(1)), IG_UPDATE_SET);
    return NULL;
}

static ig_tensor *divide_wide(member *m) {
    ig_tensor *x = column(m, IG_I64, (uint64_t)1 << 62),
              *divisors = table(m, IG_I64, IG_DIMS(2), VALUES(1000, 3));
    if (spelt(m, "scalar")) return ig_div_scalar(x, 1003);
    if (spelt(m, "tensor")) return ig_div(x, one_element(m, IG_I64, 1003));
    if (spelt(m, "computed")) return ig_div(x, stored(m, ig_sum(divisors, IG_I64)));
    return NULL;
}

static ig_tensor *stretch(member *m) {
    ig_tensor *x = i32(column(m, IG_U8, 200)), *most = stored(m, ig_max(x)),
              *scaled = ig_mul_scalar(x, 255);
    if (spelt(m, "scalar")) return u8(ig_div_scalar(scaled, 199));
    if (spelt(m, "computed")) return u8(ig_div(scaled, most));
    if (spelt(m, "floor")) return u8(ig_floor_div(scaled, most));
    if (spelt(m, "table"))
        return ig_select(u8(ig_div(ig_mul_scalar(up_to(m, IG_I32, 256), 255), most)), 0, x);
    return NULL;
}

static ig_tensor *blend(member *m) {
    ig_tensor *x = column(m, IG_U8, 0), *y = column(m, IG_U8, 0), *alpha = column(m, IG_U8, 0),
              *sum = NULL;
    ig_tensor *rest = ig_scalar_sub(255, alpha);
    if (spelt(m, "weights")) sum = ig_add(ig_mul(i32(x), i32(alpha)), ig_mul(i32(y), i32(rest)));
    if (spelt(m, "complement"))
        sum = ig_add(ig_mul(i32(x), i32(alpha)), ig_mul(i32(y), i32(ig_bitwise_not(alpha))));
    if (spelt(m, "step"))
        sum = ig_add(ig_mul_scalar(i32(y), 255), ig_mul(ig_sub(i32(x), i32(y)), i32(alpha)));
    if (spelt(m, "stack"))
        sum = ig_sum_dim(ig_mul(i32(ig_stack(0, LIST(x, y))), i32(ig_stack(0, LIST(alpha, rest)))),
                         0, IG_I32);
    return sum ? u8(ig_div_scalar(sum, 255)) : NULL;
}

static ig_tensor *upper_case(member *m) {
    ig_tensor *x = column(m, IG_U8, 0);
    ig_tensor *lower =
        ig_bitwise_and(ig_greater_equal_scalar(x, 'a'), ig_lower_equal_scalar(x, 'z'));
    if (spelt(m, "mask")) return ig_mask_where(x, lower, ig_sub_scalar(x, 32));
    if (spelt(m, "product")) return u8(ig_sub(i32(x), ig_mul_scalar(i32(lower), 32)));
    if (spelt(m, "bit"))
        return ig_bitwise_xor(x, shl(u8(ig_lower_scalar(ig_sub_scalar(x, 'a'), 26)), 5));
    if (spelt(m, "clamp"))
        return ig_mask_where(x, ig_equal(x, ig_clamp(x, 'a', 'z')), masked(x, 0xDF));
    return NULL;
}

static ig_tensor *digits(member *m) {
    static const int32_t powers[] = {10000, 1000, 100, 10, 1};
    ig_tensor *x = input(m, IG_I32, IG_DIMS(m->count / 4, 1), 100000), *parts[5];
    if (spelt(m, "broadcast"))
        return u8(ig_remainder_scalar(ig_div(x, table(m, IG_I32, IG_DIMS(5), powers)), 10));
    if (spelt(m, "cat")) {
        for (int k = 0; k < 5; k++) parts[k] = ig_remainder_scalar(ig_div_scalar(x, powers[k]), 10);
        return u8(ig_cat(1, parts, 5));
    }
    if (!spelt(m, "loop")) return NULL;
    for (int k = 4; k >= 0; k--, x = ig_div_scalar(x, 10))
        parts[k] = u8(ig_remainder_scalar(x, 10));
    return ig_cat(1, parts, 5);
}

/* The bytes are computed, since a bitcast of stored ones does no work. */
static ig_tensor *join_bytes(member *m) {
    ig_tensor *x = ig_bitwise_not(input(m, IG_U8, IG_DIMS(m->count / 2, 4), 0)), *word = NULL;
    ig_tensor *weights = table(m, IG_I32, IG_DIMS(4), VALUES(1, 1 << 8, 1 << 16, 1 << 24));
    if (spelt(m, "bitcast")) return ig_bitcast(x, IG_I32);
    if (spelt(m, "weights")) return ig_sum_dim(ig_mul(i32(x), weights), 1, IG_I32);
    if (spelt(m, "matmul")) return ig_matmul(x, ig_unsqueeze(weights, 1), IG_I32);
    if (spelt(m, "shifts"))
        for (int k = 0; k < 4; k++) word = fold(ig_bitwise_or, word, shl(i32(at(x, 1, k)), 8L * k));
    if (spelt(m, "horner"))
        for (int k = 3; k >= 0; k--)
            word = fold(ig_add, word ? ig_mul_scalar(word, 256) : NULL, i32(at(x, 1, k)));
    return word;
}

static ig_tensor *middle_of_three(member *m) {
    ig_tensor *x = column(m, IG_I16, 0), *y = column(m, IG_I16, 0), *z = column(m, IG_I16, 0);
    ig_tensor *low = ig_minimum(x, y), *high = ig_maximum(x, y);
    if (spelt(m, "clamp")) return ig_maximum(low, ig_minimum(high, z));
    if (spelt(m, "sum"))
        return ig_sub(ig_sub(ig_add(ig_add(x, y), z), ig_minimum(low, z)), ig_maximum(high, z));
    if (spelt(m, "planes")) return at(ig_sort(ig_stack(0, LIST(x, y, z)), 0, IG_ASCENDING), 0, 1);
    if (spelt(m, "topk")) return ig_min_dim(ig_topk(ig_stack(1, LIST(x, y, z)), 1, 2), 1);
    return NULL;
}

static ig_tensor *leaky(member *m) {
    ig_tensor *x = ig_sub_scalar(column(m, IG_F32, 1000), 500.5), *small = ig_mul_scalar(x, 0.125);
    if (spelt(m, "maximum")) return ig_maximum(x, small);
    if (spelt(m, "mask")) return ig_mask_where(x, ig_lower_scalar(x, 0), small);
    if (spelt(m, "clamps")) return ig_add(ig_clamp_min(x, 0), ig_div_scalar(ig_clamp_max(x, 0), 8));
    if (spelt(m, "slopes"))
        return ig_mul(
            x,
            ig_select(ig_div_scalar(ig_cast(table(m, IG_I32, IG_DIMS(2), VALUES(8, 1)), IG_F32), 8),
                      0, u8(ig_lower_scalar(x, 0))));
    return NULL;
}

static ig_tensor *add_clipped(member *m) {
    ig_tensor *x = column(m, IG_U8, 0), *y = column(m, IG_U8, 0), *sum = ig_add(x, y);
    if (spelt(m, "clamp")) return u8(ig_clamp_max(ig_add(i32(x), i32(y)), 255));
    if (spelt(m, "carry")) return ig_mask_fill(sum, ig_lower(sum, x), 255);
    if (spelt(m, "room")) return ig_add(x, ig_minimum(y, ig_scalar_sub(255, x)));
    if (spelt(m, "f32")) return u8(ig_add(ig_cast(x, IG_F32), ig_cast(y, IG_F32)));
    return NULL;
}

static ig_tensor *count_bits(member *m) {
    ig_tensor *x = input(m, IG_U32, IG_DIMS(m->count / 4, 1), 0),
              *counts = ig_popcount(up_to(m, IG_U8, 256));
    if (spelt(m, "popcount")) return ig_sum(ig_popcount(x), IG_I64);
    if (spelt(m, "bytes")) return ig_sum(ig_popcount(ig_bitcast(x, IG_U8)), IG_I64);
    if (spelt(m, "table")) return ig_sum(ig_select(counts, 0, ig_bitcast(x, IG_U8)), IG_I64);
    return NULL;
}

static ig_tensor *wrap_around(member *m) {
    ig_tensor *x = ig_add(column(m, IG_I32, 1000), column(m, IG_I32, 1000)),
              *less = ig_sub_scalar(x, 1000);
    if (spelt(m, "remainder")) return ig_remainder_scalar(x, 1000);
    if (spelt(m, "mask")) return ig_mask_where(x, ig_greater_equal_scalar(x, 1000), less);
    if (spelt(m, "i64")) return i32(ig_remainder_scalar(ig_cast(x, IG_I64), 1000));
    if (spelt(m, "floor")) return ig_sub(x, ig_mul_scalar(ig_floor_div_scalar(x, 1000), 1000));
    return NULL;
}

static ig_tensor *recode(member *m) {
    static const int32_t letters[] = {'A', 'C', 'G', 'T'};
    ig_tensor *x = column(m, IG_U8, 4), *alphabet = table(m, IG_U8, IG_DIMS(4), letters),
              *text = NULL;
    if (spelt(m, "select")) return ig_select(alphabet, 0, x);
    if (spelt(m, "one-hot"))
        return ig_sum_dim(ig_mul(u8(ig_equal(ig_unsqueeze(x, 1), up_to(m, IG_U8, 4))), alphabet), 1,
                          IG_U8);
    if (spelt(m, "word"))
        return u8(ig_bitwise_right_shift(ig_full(m->device, IG_U32, IG_DIMS(1), 0x54474341),
                                         shl(ig_cast(x, IG_U32), 3)));
    if (spelt(m, "masks"))
        for (int k = 0; k < 4; k++)
            text = ig_mask_fill(k ? text : x, ig_equal_scalar(x, k), letters[k]);
    return text;
}

static ig_tensor *pack_colours(member *m) {
    ig_tensor *x = input(m, IG_U8, IG_DIMS(m->count, 3), 0), *wide = ig_cast(x, IG_U16);
    ig_tensor *cuts = table(m, IG_U16, IG_DIMS(3), VALUES(3, 2, 3)),
              *places = table(m, IG_U16, IG_DIMS(3), VALUES(11, 5, 0));
    if (spelt(m, "shifts"))
        return ig_bitwise_or(
            ig_bitwise_or(shl(shr(at(wide, 1, 0), 3), 11), shl(shr(at(wide, 1, 1), 2), 5)),
            shr(at(wide, 1, 2), 3));
    if (spelt(m, "broadcast"))
        return ig_sum_dim(ig_bitwise_left_shift(ig_bitwise_right_shift(wide, cuts), places), 1,
                          IG_U16);
    if (spelt(m, "matmul"))
        return ig_matmul(ig_div(x, table(m, IG_U8, IG_DIMS(3), VALUES(8, 4, 8))),
                         table(m, IG_I32, IG_DIMS(3, 1), VALUES(2048, 32, 1)), IG_U16);
    return NULL;
}

static ig_tensor *quantise(member *m) {
    ig_tensor *x = input(m, IG_U8, IG_DIMS(m->count, 3), 0),
              *steps = table(m, IG_U8, IG_DIMS(3), VALUES(5, 9, 17)), *parts[3];
    if (spelt(m, "broadcast")) return ig_div(x, steps);
    if (spelt(m, "i32")) return u8(ig_floor_div(i32(x), i32(steps)));
    if (!spelt(m, "cat")) return NULL;
    for (int k = 0; k < 3; k++) parts[k] = ig_div_scalar(at(x, 1, k), (4 << k) + 1);
    return ig_cat(1, parts, 3);
}

static ig_tensor *look_up_broadcast(member *m) {
    ig_tensor *values = input(m, IG_I32, IG_DIMS(WIDTH), 0),
              *all = ig_expand(values, IG_DIMS(8 * m->height, WIDTH));
    ig_tensor *pairs = input(m, IG_I32, IG_DIMS(m->count / 4, 2), 100);
    if (spelt(m, "select")) return ig_select(values, 0, at(pairs, 1, 1));
    if (spelt(m, "gather_nd")) return ig_gather_nd(all, pairs);
    return NULL;
}

const family arithmetic_families[] = {SPELLINGS(distance),
                                      SPELLINGS(summed_distance),
                                      SPELLINGS(saturate),
                                      SPELLINGS(threshold),
                                      SPELLINGS(choose),
                                      SPELLINGS(divide),
                                      SPELLINGS(modulo),
                                      SPELLINGS(bit_field),
                                      SPELLINGS(contrast),
                                      SPELLINGS(average),
                                      SPELLINGS(polynomial),
                                      SPELLINGS(sign),
                                      SPELLINGS(membership),
                                      SPELLINGS(bucket),
                                      SPELLINGS(look_up),
                                      SPELLINGS(look_up_pixels),
                                      SPELLINGS(swap_bytes),
                                      SPELLINGS(unpack_nibbles),
                                      SPELLINGS(pack_bits),
                                      SPELLINGS(unpack_bits),
                                      SPELLINGS(one_hot),
                                      SPELLINGS(divide_wide),
                                      SPELLINGS(stretch),
                                      SPELLINGS(blend),
                                      SPELLINGS(upper_case),
                                      SPELLINGS(digits),
                                      SPELLINGS(join_bytes),
                                      SPELLINGS(middle_of_three),
                                      SPELLINGS(leaky),
                                      SPELLINGS(add_clipped),
                                      SPELLINGS(count_bits),
                                      SPELLINGS(wrap_around),
                                      SPELLINGS(recode),
                                      SPELLINGS(pack_colours),
                                      SPELLINGS(quantise),
                                      SPELLINGS(look_up_broadcast),
                                      {0}};
