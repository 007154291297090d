/* Each of the generator's loops against the reference, at sizes that choose it on a large GPU too.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tests/exec/gpu/trials.h"

static ig_tensor *stencil(const trial *given) {
    ig_tensor *x = input(given, 1, 0);
    ig_tensor *sum = ig_slice(x, IG_SLICES({0, -1, 1}, {0, -2, 1}));
    sum = ig_add(sum, ig_slice(x, IG_SLICES({0, -1, 1}, {2, IG_END, 1})));
    return ig_bitwise_xor(sum, ig_slice(x, IG_SLICES({1, IG_END, 1}, {1, -1, 1})));
}

/* Weights of both signs and beyond a byte, on bytes of either sign, in dtypes that wrap or do
 * not. */
static ig_tensor *weighted(const trial *given) {
    static const int weights[][6] = {
        {1, 2, 1, -1, -2, -1}, {77, 150, 29, 255, -128, 127}, {3, 4, 5, 6, 7, 256}};
    ig_tensor *x = noise_tensor(given->device, given->dim ? IG_I8 : IG_U8, given->shape, 1, 0);
    x = ig_cast(x, given->dtype);
    ig_tensor *sum = ig_full(given->device, given->dtype, IG_NO_DIMS, 9);
    int64_t step = given->choice / 3 + 1;
    for (int i = 0; i < 6; i++) {
        int weight = weights[given->choice % 3][i];
        ig_tensor *part = ig_slice(x, IG_SLICES({i / 5, i / 5 - 2, 1}, {i % 5, i % 5 - 5, step}));
        ig_tensor *factor =
            ig_cast(ig_full(given->device, IG_I32, IG_NO_DIMS, abs(weight)), given->dtype);
        sum = (weight < 0 ? ig_sub : ig_add)(sum, ig_mul(part, factor));
    }
    return ig_cast(ig_bitwise_right_shift_scalar(ig_abs(sum), 2), IG_U8);
}

/* Every op that takes four bytes at once, on bytes that are often equal or at their extremes. */
static ig_tensor *bytewise(const trial *given) {
    static ig_tensor *(*const comparisons[])(ig_tensor *, ig_tensor *) = {
        ig_equal, ig_not_equal, ig_lower, ig_lower_equal, ig_greater, ig_greater_equal};
    ig_tensor *x = noise_tensor(given->device, (ig_dtype)given->choice, given->shape, 1, 0);
    ig_tensor *a = ig_slice_dim(x, 1, 0, -3, 1), *b = ig_slice_dim(x, 1, 3, IG_END, 1), *all = a;
    for (size_t i = 0; i < COUNT_OF(comparisons); i++) {
        ig_tensor *other = i % 2 ? ig_sub(b, all) : ig_bitwise_not(ig_add(all, b));
        all = ig_mask_where(ig_add_scalar(all, 77), comparisons[i](a, b), other);
    }
    return ig_bitwise_xor(all, ig_bitwise_or(ig_bitwise_and_scalar(a, 90), b));
}

/* A sum of neighbours that wraps, and is then compared four at once. */
static ig_tensor *neighboured(const trial *given) {
    ig_tensor *x = noise_tensor(given->device, (ig_dtype)given->choice, given->shape, 1, 0);
    ig_tensor *sum = ig_slice_dim(x, 1, 0, -6, 1), *own = sum;
    for (int i = 1; i < 6; i++) sum = ig_add(sum, ig_slice_dim(x, 1, i, i - 6, 1));
    return ig_lower(sum, own);
}

/* The idioms that pay in lanes of 32 bits, and a saturating narrow. */
static ig_tensor *wide_idioms(const trial *given) {
    ig_dtype dtype = (ig_dtype)given->choice;
    int64_t lowest = dtype == IG_I32 ? INT32_MIN : 0, highest = lowest + UINT32_MAX;
    ig_tensor *x = noise_tensor(given->device, dtype, given->shape, 1, 0),
              *word = ig_cast(x, IG_U32);
    ig_tensor *a = ig_cast(x, IG_I64), *b = ig_cast(ig_flip(x, IG_DIMS(0)), IG_I64);
    ig_tensor *parts[] = {ig_clamp(ig_add(a, b), lowest, highest),
                          ig_clamp(ig_sub(b, a), lowest, highest),
                          ig_bitwise_right_shift_scalar(ig_add(ig_bitwise_xor_scalar(a, 5), b), 1),
                          ig_bitwise_right_shift_scalar(ig_mul_scalar(a, 1000000007), 32),
                          ig_bitwise_or(ig_bitwise_left_shift_scalar(word, 7),
                                        ig_bitwise_right_shift_scalar(word, 25)),
                          ig_cast(ig_clamp(ig_bitwise_right_shift_scalar(x, 22), 0, 255), IG_U8)};
    for (size_t i = 0; i < COUNT_OF(parts); i++) parts[i] = ig_cast(parts[i], IG_I64);
    return ig_cat(0, parts, COUNT_OF(parts));
}

static ig_tensor *strided(const trial *given) {
    ig_tensor *x = input(given, 1, 0);
    return ig_sub(ig_slice_dim(x, 1, 0, -1, given->choice),
                  ig_slice_dim(x, 1, 1, IG_END, given->choice));
}

static ig_tensor *transposed(const trial *given) {
    ig_tensor *sum = ig_sub(input(given, 1, 0), ig_flip(input(given, 2, 0), IG_DIMS(-1)));
    return ig_cast(ig_swap_dims(sum, given->dim, -1), (ig_dtype)given->choice);
}

static ig_tensor *joined(const trial *given) {
    ig_tensor *parts[] = {ig_neg(input(given, 1, 0)), input(given, 2, 0)};
    return ig_cat(1, parts, 2);
}

/* The lanes beyond a row's end hold zeros or worse, and must not fault. */
static ig_tensor *divided(const trial *given) {
    ig_tensor *padded =
        ig_pad(ig_add_scalar(input(given, 2, 100), 1), IG_DIMS(0, 0), IG_DIMS(0, 9), 0);
    assert_int_equal(ig_eval(&padded, 1), IG_OK);
    return ig_div(input(given, 1, 0), ig_slice_dim(padded, 1, 0, -9, 1));
}

/* Negative multiples of the divisor, their neighbours, and the dtype's ends. */
static ig_tensor *divided_by_constants(const trial *given) {
    static const int divisors[] = {3, -7, 100, 641, 32767, 146097, -1000000007, INT32_MAX};
    ig_dtype dtype = (ig_dtype)given->choice;
    int64_t most = (INT64_C(1) << (8 * ig_dtype_size(dtype) - 1)) - 1;
    ig_tensor *near = ig_arange(given->device, dtype, -2, 3, 1), *quotients[COUNT_OF(divisors)];
    ig_tensor *ends = ig_add_scalar(near, most);
    size_t count = 0;
    for (; count < COUNT_OF(divisors) && abs(divisors[count]) <= most; count++) {
        int64_t lowest_multiple = -most / divisors[count] * divisors[count];
        ig_tensor *parts[] = {near, ends, ig_add_scalar(near, lowest_multiple),
                              noise_tensor(given->device, dtype, given->shape, count, 0)};
        ig_tensor *x = ig_cat(0, parts, COUNT_OF(parts));
        assert_int_equal(ig_eval(&x, 1), IG_OK);
        quotients[count] = ig_div_scalar(x, divisors[count]);
    }
    return ig_cat(0, quotients, count);
}

static void maps(void **state) {
    (void)state;
    check(stencil, IG_DIMS(300, 512), 0, 0);
    check(stencil, IG_DIMS(300, 509), 0, 0);
    check(stencil, IG_DIMS(2000, 69), 0, 0);
    for (int i = 0; i < 8; i++) check(weighted, IG_DIMS(300, 1021 + i), i / 3 % 2, i);
    for (int i = 0; i < 2; i++) {
        check(bytewise, IG_DIMS(500, 1021), 0, i ? IG_I8 : IG_U8);
        check(wide_idioms, IG_DIMS(1021), 0, i ? IG_I32 : IG_U32);
        check(neighboured, IG_DIMS(300, 1021), 0, i ? IG_I8 : IG_U8);
    }
    check(strided, IG_DIMS(300, 1536), 0, 3);
    check(strided, IG_DIMS(300, 1001), 0, -1);
    check(strided, IG_DIMS(300, 1001), 0, -4);
    check(strided, IG_DIMS(300, 3001), 0, 7);
    check(transposed, IG_DIMS(320, 256), 0, IG_I32);
    check(transposed, IG_DIMS(3, 203, 171), 1, IG_U8);
    check(transposed, IG_DIMS(131, 5, 149), 0, IG_F32);
    check(transposed, IG_DIMS(3, 200003), 0, IG_I16);
    check(transposed, IG_DIMS(100003, 5), 0, IG_U8);
    check(transposed, IG_DIMS(40, 1003, 7), 1, IG_I64);
    check(joined, IG_DIMS(300, 333), 0, 0);
    check(divided, IG_DIMS(300, 333), 0, 0);
    check(divided_by_constants, IG_DIMS(999), 0, IG_I32);
    check(divided_by_constants, IG_DIMS(999), 0, turn % 2 ? IG_I16 : IG_I8);
}

static ig_tensor *summed(const trial *given) {
    return ig_sum_dim(input(given, 1, 0), given->dim, IG_I64);
}

static ig_tensor *first_extreme(const trial *given) {
    ig_tensor *x = input(given, 1, 100);
    return given->choice ? ig_argmax(x, given->dim) : ig_argmin(x, given->dim);
}

static ig_tensor *centred(const trial *given) {
    ig_tensor *x = input(given, 1, 0), *below = ig_sub(ig_max_dim(x, given->dim), x);
    return ig_add(below, ig_sum_dim(below, given->dim, given->dtype));
}

/* `choice` has a bit for each operand's sign. The narrower dtypes wrap, as these must too. */
static ig_tensor *byte_terms(const trial *given) {
    ig_tensor *operands[2];
    for (int i = 0; i < 2; i++) {
        ig_dtype dtype = given->choice >> i & 1 ? IG_I8 : IG_U8;
        operands[i] = noise_tensor(given->device, dtype, given->shape, (uint64_t)i, 0);
        operands[i] = ig_cast(operands[i], given->dtype);
    }
    ig_tensor *distances = ig_abs(ig_sub(operands[0], operands[1]));
    ig_tensor *sums = ig_sum_dim(ig_mul(operands[0], operands[1]), 1, IG_I64);
    sums = ig_bitwise_xor(sums, ig_sum_dim(distances, 1, IG_I64));
    return ig_add(sums, ig_sum_dim(operands[0], 1, IG_I64));
}

static void reductions(void **state) {
    (void)state;
    const ig_dims shapes[] = {IG_DIMS(3, 100003), IG_DIMS(100003, 3), IG_DIMS(700, 400)};
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        for (int dim = 0; dim < 2; dim++) {
            check(summed, shapes[i], dim, 0);
            check(first_extreme, shapes[i], dim, dim);
        }
    for (int i = 0; i < 8; i++) check(byte_terms, IG_DIMS(300, 128 + i % 3), 1, i / 2);
    check(summed, IG_DIMS(2, 5000, 67), 1, 0);
    check(centred, IG_DIMS(301, 1001), 0, 0);
    check(centred, IG_DIMS(301, 1001), 1, 0);
}

static ig_tensor *scanned(const trial *given) {
    ig_tensor *x = input(given, 1, 0);
    return ig_sub(given->choice ? ig_cummax(x, given->dim) : ig_cumsum(x, given->dim, given->dtype),
                  x);
}

static void scans(void **state) {
    (void)state;
    check(scanned, IG_DIMS(1, 1000003), 1, 0);
    check(scanned, IG_DIMS(3, 100003), 1, 1);
    check(scanned, IG_DIMS(100003, 3), 0, 0);
    check(scanned, IG_DIMS(9001, 67), 0, 1);
    check(scanned, IG_DIMS(701, 400), 0, 0);
    check(scanned, IG_DIMS(701, 400), 1, 0);
    check(scanned, IG_DIMS(7001, 13), 1, 0);
}

static ig_tensor *scatter_into(const trial *given, int64_t size, uint64_t used) {
    trial target = *given;
    target.shape.values[given->dim] = size;
    ig_tensor *indices = noise_tensor(given->device, IG_I32, given->shape, 3, used);
    return ig_scatter(input(&target, 1, 0), given->dim, indices, input(given, 2, 0),
                      (ig_update)given->choice);
}

static ig_tensor *scattered_to_few(const trial *given) { return scatter_into(given, 37, 35); }
static ig_tensor *scattered_to_many(const trial *given) {
    return scatter_into(given, 20011, 20011);
}
/* Too large a target for bins, and every thread meets the others in a few words. */
static ig_tensor *scattered_in_a_crowd(const trial *given) { return scatter_into(given, 20011, 5); }

/* Too large a target for an H100's cache, so that the updates go in passes. */
static ig_tensor *scattered_far(const trial *given) {
    return scatter_into(given, 7000003, 7000003);
}

/* Whole slices are placed, so one index serves many updates. */
static ig_tensor *assigned(const trial *given) {
    trial target = *given;
    target.shape.values[given->dim] = given->choice;
    ig_dims line = given->shape;
    for (int dim = 0; dim < line.rank; dim++)
        if (dim != given->dim) line.values[dim] = 1;
    ig_tensor *indices = noise_tensor(given->device, IG_I32, line, 3, (uint64_t)given->choice);
    return ig_scatter(input(&target, 1, 0), given->dim, ig_expand(indices, given->shape),
                      input(given, 2, 0), IG_UPDATE_SET);
}

static ig_tensor *selected(const trial *given) {
    ig_tensor *mask = ig_equal_scalar(
        noise_tensor(given->device, IG_I32, given->shape, 3, (uint64_t)given->choice), 0);
    return ig_mask_select(input(given, 1, 0), mask);
}

static ig_tensor *counted(const trial *given) {
    return ig_bincount(input(given, 1, 100), given->choice);
}

static void scatters(void **state) {
    (void)state;
    for (int update = IG_UPDATE_SET; update <= IG_UPDATE_MAX; update++) {
        check(scattered_to_few, IG_DIMS(2, 100003), 1, update);
        check(scattered_to_many, IG_DIMS(50003, 4), 0, update);
        check(scattered_in_a_crowd, IG_DIMS(1, 100003), 1, update);
    }
    check(scattered_to_few, IG_DIMS(5000, 20), 1, IG_UPDATE_SET);
    check(assigned, IG_DIMS(3, 1001, 67), 1, 900);
    check(assigned, IG_DIMS(2, 50003), 1, 5);
    check(assigned, IG_DIMS(70, 3), 0, 5000);
    check(counted, IG_DIMS(200003), 0, 8000);
    check(scattered_far, IG_DIMS(3600007), 0, IG_UPDATE_SET);
    check(scattered_far, IG_DIMS(3600007), 0, IG_UPDATE_ADD);
    check(scattered_to_few, IG_DIMS(5, 100003), 0, IG_UPDATE_ADD);
}

static void expect_in_plan(program *record, trial given, const char *expected) {
    char *text = kernels_of(record(&given));
    if (!strstr(text, expected)) fail_msg("no \"%s\" in %.2000s", expected, text);
    free(text);
}

static void plans_hold_the_grid(void **state) {
    (void)state;
    ig_dims shape = IG_DIMS(1024, 2048);
    expect_in_plan(stencil, (trial){gpu, IG_I16, shape, 0, 0}, "grid: vectors of 8 aligned to b");
    /* The loads are wider than the store, but the store's axis comes last. */
    expect_in_plan(transposed, (trial){gpu, IG_I32, shape, 0, IG_U8},
                   "grid: vectors of 16, tiles of 64 i by 64 j for b");
    expect_in_plan(summed, (trial){gpu, IG_I32, IG_DIMS(1, 1 << 20), 1, 0},
                   "grid: vectors of 4, 2 in flight, subgroups of 256, ");
    expect_in_plan(counted, (trial){gpu, IG_U8, IG_DIMS(1 << 20), 0, 100},
                   has_wide_atomics() ? ", by bins" : ", by a thread for each row");
}

static ig_tensor *distinct(const trial *given) {
    ig_tensor *x = input(given, 1, 0);
    return ig_unique(ig_mul(x, x));
}

static void selections(void **state) {
    (void)state;
    check(selected, IG_DIMS(3, 100003), 0, 2);
    check(selected, IG_DIMS(3, 100003), 0, 1000);
    check(selected, IG_DIMS(4097), 0, 1);
    check(selected, IG_DIMS(4500007), 0, 3);
    for (int i = 0; i < 3; i++) check(distinct, IG_DIMS(7, 10007), 0, 0);
}

/* Squares of noise repeat in the narrow dtypes, which tests stability. */
static ig_tensor *ordered(const trial *given) {
    ig_tensor *x = input(given, 1, 0), *indices = NULL;
    x = ig_mul(x, x);
    ig_tensor *values = given->choice ? ig_topk_with_indices(x, 1, given->choice, &indices)
                                      : ig_sort_with_indices(x, 1, IG_ASCENDING, &indices);
    return ig_add(ig_cast(values, IG_I64), indices);
}

static ig_tensor *only_indices(const trial *given) {
    return ig_argsort(input(given, 1, 1000), 1, IG_DESCENDING);
}

static void sorts(void **state) {
    (void)state;
    check(ordered, IG_DIMS(1000, 13), 0, 0);
    check(ordered, IG_DIMS(3, 2048), 0, 0);
    check(ordered, IG_DIMS(3, 20011), 0, 0);
    check(ordered, IG_DIMS(2, 40967), 0, 200);
    check(ordered, IG_DIMS(2, 9001), 0, 3000);
    check(only_indices, IG_DIMS(1, 100003), 0, 0);
}

static ig_tensor *multiplied(const trial *given) {
    ig_dims shape = IG_DIMS(given->choice, given->shape.values[2]);
    ig_tensor *right = ig_swap_dims(noise_tensor(given->device, IG_I8, shape, 2, 0), 0, 1);
    return ig_matmul(input(given, 1, 0), right, given->dim ? IG_I64 : IG_I32);
}

static void matmuls(void **state) {
    (void)state;
    check(multiplied, IG_DIMS(1, 128, 128), 0, 128);
    check(multiplied, IG_DIMS(3, 67, 131), 1, 75);
}

static void assert_source_has(ig_tensor *result, const char *part) {
    char *text = kernels_of(result);
    const char *launch = strstr(text, "/* step ");
    assert_non_null(launch);
    if (!strstr(launch, part)) fail_msg("no `%s` in %s", part, launch);
    free(text);
}

static ig_tensor *bytes_by_vector(const trial *given) {
    ig_tensor *vector =
        noise_tensor(given->device, IG_I8, IG_DIMS(given->shape.values[1], 1), 2, 0);
    return ig_matmul(noise_tensor(given->device, IG_U8, given->shape, 1, 0), vector,
                     (ig_dtype)given->choice);
}

static void sums_of_bytes_take_four_at_once(void **state) {
    (void)state;
    ig_dims shape = IG_DIMS(300, 1024);
    ig_tensor *terms = byte_terms(&(trial){gpu, IG_I32, shape, 1, 3});
    assert_source_has(terms, "ig_dot_i8_i8(ig_first_bytes(");
    assert_source_has(terms, "ig_distances_i8_i8(ig_first_bytes(");
    assert_source_has(bytes_by_vector(&(trial){gpu, IG_U8, shape, 0, IG_I32}), "ig_dot_");
    check(bytes_by_vector, shape, 0, turn % 2 ? IG_I32 : IG_I64);
}

/* Small whole numbers, whose sums are exact in any order. */
static ig_tensor *in_floats(const trial *given) {
    ig_dtype dtype = given->choice % 2 ? IG_F64 : IG_F32;
    ig_tensor *indices = noise_tensor(given->device, IG_I32, given->shape, 1, 3);
    ig_tensor *x = ig_sub_scalar(ig_cast(indices, dtype), 1.5);
    switch (given->choice / 2) {
    case 0: return ig_add(ig_sum_dim(x, given->dim, dtype), ig_max_dim(x, given->dim));
    case 1: return ig_cumsum(x, given->dim, dtype);
    case 2: return ig_scatter_add(x, given->dim, indices, x);
    case 4: return ig_scatter(ig_neg(x), given->dim, indices, x, IG_UPDATE_MAX);
    default: return ig_matmul(x, ig_swap_dims(x, 0, 1), dtype);
    }
}

static void floats(void **state) {
    (void)state;
    for (int choice = 0; choice < 4; choice++)
        check(in_floats, choice % 2 ? IG_DIMS(100003, 3) : IG_DIMS(3, 100003), 1 - choice % 2,
              choice);
    check(in_floats, IG_DIMS(70, 90), 1, 4 + turn % 2);
    check(in_floats, IG_DIMS(70, 90), 1, 6 + turn % 2);
    check(in_floats, IG_DIMS(9001, 5), 0, 4 + turn % 2);
    check(in_floats, IG_DIMS(9001, 5), 0, 8 + turn % 2);
}

/* Each element gets two updates, among many of -0, so that their order makes no difference. */
static ig_tensor *scattered_extremes(const trial *given) {
    static const double pairs[][2] = {{INFINITY, 1},   {-INFINITY, 1e30},    {-0.0, -0.0},
                                      {-0.0, 0},       {0.1, -0.1},          {1e-320, 3e-320},
                                      {1e-44, -3e-44}, {1e308, 1e308},       {3e38, 3e38},
                                      {1e308, -9e307}, {-0.3, 0x1p-20},      {INFINITY, -1e300},
                                      {NAN, 1},        {INFINITY, -INFINITY}};
    enum { COUNT = COUNT_OF(pairs), LENGTH = 8 * COUNT };
    double updates[LENGTH];
    int32_t indices[LENGTH];
    for (int i = 0; i < LENGTH; i++) {
        indices[i] = i % COUNT;
        updates[i] = i < 2 * COUNT ? pairs[i % COUNT][i / COUNT] : -0.0;
    }
    ig_dtype dtype = (ig_dtype)given->choice;
    ig_tensor *x = ig_from_data(given->device, IG_F64, IG_DIMS(LENGTH), updates, sizeof updates);
    ig_tensor *sums = ig_scatter_add(
        ig_full(given->device, dtype, IG_DIMS(COUNT), -0.0), 0,
        ig_from_data(given->device, IG_I32, IG_DIMS(LENGTH), indices, sizeof indices),
        ig_cast(x, dtype));
    return ig_mask_fill(sums, ig_not_equal(sums, sums), 42);
}

static void float_scatters_keep_extremes(void **state) {
    (void)state;
    check(scattered_extremes, IG_DIMS(1), 0, IG_F32);
    check(scattered_extremes, IG_DIMS(1), 0, IG_F64);
}

/* Every fifth f32 whose last 12 bits are zero, among which are the ties, and those beside it. */
static ig_tensor *rounded_to_halves(const trial *given) {
    ig_tensor *count = ig_arange(given->device, IG_U32, 0, 3 * 209716, 1);
    ig_tensor *bits =
        ig_add(ig_mul_scalar(ig_div_scalar(count, 3), 5 << 12), ig_remainder_scalar(count, 3));
    ig_tensor *x = ig_bitcast(ig_sub_scalar(bits, 1), IG_F32);
    return ig_cast(x, (ig_dtype)given->choice);
}

static void casts_to_halves_round_to_even(void **state) {
    (void)state;
    check(rounded_to_halves, IG_DIMS(1), 0, IG_F16);
    check(rounded_to_halves, IG_DIMS(1), 0, IG_BF16);
}

int main(int count, char **words) {
    begin_trials(count, words);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sums_of_bytes_take_four_at_once),
        cmocka_unit_test(maps),
        cmocka_unit_test(reductions),
        cmocka_unit_test(scans),
        cmocka_unit_test(scatters),
        cmocka_unit_test(plans_hold_the_grid),
        cmocka_unit_test(sorts),
        cmocka_unit_test(matmuls),
        cmocka_unit_test(selections),
        cmocka_unit_test(floats),
        cmocka_unit_test(float_scatters_keep_extremes),
        cmocka_unit_test(casts_to_halves_round_to_even),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    ig_context_free(context);
    return failed;
}
