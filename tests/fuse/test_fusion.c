/* What fuses, counted in kernels and bytes, and what the kernels are made of. */
#include <stdio.h>

#include "fuse/schedule/scale.h"
#include "tests/bench/workloads.h"
#include "tests/support/noise.h"
#include "tests/support/plans.h"
#include "tests/support/runtime.h"
#include "tests/support/tool.h"

static ig_tensor *input(ig_dtype dtype, ig_dims shape) {
    static uint64_t seed;
    return noise_tensor(cpu, dtype, shape, ++seed, 0);
}

static uint64_t kernels_for_all(ig_tensor *const *results, size_t count) {
    uint64_t before = stats().kernels_run;
    assert_int_equal(ig_eval(results, count), IG_OK);
    return stats().kernels_run - before;
}

static uint64_t kernels_for(ig_tensor *result) { return kernels_for_all(&result, 1); }

/* How often `text` stands in the CPU's plan for `result`. */
static int mentions(ig_tensor *result, const char *text) {
    return count_in(plan_text(result, &ig_cpu_executor.target), text);
}

/* The same for what an executor makes of the plan: its bytecode, or its profile. */
static int mentions_in(ig_status (*write)(ig_tensor *const *, size_t, FILE *), ig_tensor *result,
                       const char *part) {
    char *listing;
    size_t size;
    FILE *stream = open_memstream(&listing, &size);
    assert_int_equal(write(&result, 1, stream), IG_OK);
    fclose(stream);
    int count = count_in(listing, part);
    free(listing);
    return count;
}

static ig_tensor *workload_at(const char *name, int size) {
    const workload *load = find_workload(name);
    ig_tensor *inputs[MAX_INPUTS];
    assert_int_equal(make_inputs(load, size, cpu, inputs), IG_OK);
    return load->record(inputs);
}

static void a_chain_over_a_view_into_a_sum_is_one_kernel_with_no_temporary(void **state) {
    (void)state;
    ig_tensor *source = input(IG_I32, IG_DIMS(1000, 1000));
    ig_tensor *view =
        ig_flip(ig_swap_dims(ig_slice_dim(source, 0, 1, IG_END, 1), 0, 1), IG_DIMS(0));
    ig_tensor *x = view;
    for (int op = 0; op < 40; op += 2) x = ig_bitwise_xor(ig_mul_scalar(x, 2 * op + 3), view);
    ig_tensor *total = ig_sum(x, IG_I64);
    assert_int_equal(stats().kernels_run, 0);
    assert_int_equal(kernels_for(total), 1);
    assert_true(stats().bytes_peak < ig_byte_count(source) * 11 / 10);
}

static void stencils_are_fused_but_do_not_multiply(void **state) {
    (void)state;
    assert_int_equal(kernels_for(workload_at("sobel", 18)), 1);
    assert_int_equal(kernels_for(workload_at("life", 18)), 8);
}

static void stacked_stencils_take_turns_in_two_buffers(void **state) {
    (void)state;
    assert_int_equal(evaluate(workload_at("life", 20)), IG_OK);
    assert_true(stats().bytes_peak < 5 << 20);
}

static void rows_are_visited_again_within_one_kernel(void **state) {
    (void)state;
    ig_tensor *x = input(IG_I32, IG_DIMS(300, 500));
    for (int dim = 0; dim < 2; dim++) {
        assert_int_equal(kernels_for(ig_sub(x, ig_max_dim(x, dim))), 1);
        assert_int_equal(kernels_for(ig_sub(x, ig_mean_dim(x, dim))), 1);
    }
    ig_tensor *real = ig_cast(x, IG_F32), *power = ig_exp(ig_sub(real, ig_max_dim(real, 1)));
    assert_int_equal(kernels_for(ig_div(power, ig_sum_dim(power, 1, IG_F32))), 1);

    ig_tensor *too_long = input(IG_I32, IG_DIMS(2, 1 << 20));
    assert_int_equal(kernels_for(ig_sub(too_long, ig_max_dim(too_long, 1))), 2);
}

static void results_that_share_inputs_share_a_kernel(void **state) {
    (void)state;
    ig_tensor *a = input(IG_I32, IG_DIMS(40, 50)), *b = input(IG_I32, IG_DIMS(40, 50)), *places;
    assert_int_equal(kernels_for_all((ig_tensor *[]){ig_add(a, b), ig_mul(a, b), ig_neg(a)}, 3), 1);
    ig_tensor *largest = ig_max_dim_with_indices(a, 1, &places);
    assert_int_equal(kernels_for_all((ig_tensor *[]){largest, places, ig_sum_dim(a, 1, IG_I64)}, 3),
                     1);
    ig_tensor *difference = ig_sub(a, b);
    assert_int_equal(kernels_for_all((ig_tensor *[]){ig_min(difference), difference}, 2), 1);
    ig_tensor *sorted = ig_sort_with_indices(a, 1, IG_ASCENDING, &places);
    assert_int_equal(kernels_for_all((ig_tensor *[]){sorted, places}, 2), 1);
}

static void chains_merge_into_gathers_scans_and_scatters(void **state) {
    (void)state;
    ig_tensor *table = input(IG_I32, IG_DIMS(5000)), *keys = input(IG_U32, IG_DIMS(900));
    ig_tensor *index = ig_remainder_scalar(keys, 5000);
    assert_int_equal(kernels_for(ig_neg(ig_select(ig_mul_scalar(table, 3), 0, index))), 1);
    assert_int_equal(kernels_for(ig_abs(ig_cumsum(ig_mul(table, table), 0, IG_I64))), 1);
    ig_tensor *updates = ig_cast(ig_bitwise_not(keys), IG_I32);
    assert_int_equal(kernels_for(ig_select_add(ig_neg(table), 0, index, updates)), 2);
}

static void aggregates_by_one_key_read_their_columns_in_one_kernel(void **state) {
    (void)state;
    ig_tensor *keys = noise_tensor(cpu, IG_U8, IG_DIMS(9000), 1, 6);
    ig_tensor *price = input(IG_I32, IG_DIMS(9000)), *none = ig_zeros(cpu, IG_I32, IG_DIMS(6));
    ig_tensor *totals[] = {ig_select_add(none, 0, keys, price),
                           ig_scatter(none, 0, keys, ig_neg(price), IG_UPDATE_MAX),
                           ig_select_add(none, 0, keys, ig_mul(price, price))};
    assert_int_equal(kernels_for_all(totals, 3), 3 + 1); /* each target is cleared first */
}

static void a_colour_matrix_fuses_with_the_ops_around_it(void **state) {
    (void)state;
    ig_tensor *pixels = ig_bitwise_not(input(IG_U8, IG_DIMS(5000, 3)));
    ig_tensor *mixed = ig_matmul(pixels, input(IG_I16, IG_DIMS(3, 3)), IG_I32);
    assert_int_equal(kernels_for(ig_cast(ig_clamp(mixed, 0, 255), IG_U8)), 1);
}

static void reshapes_cost_nothing_where_an_index_can_follow_them(void **state) {
    (void)state;
    ig_tensor *x = input(IG_I16, IG_DIMS(30, 40)), *bias = input(IG_I16, IG_DIMS(40));
    assert_int_equal(kernels_for(ig_reshape(x, IG_DIMS(-1))), 0);
    ig_tensor *flat =
        ig_reshape(ig_add(ig_swap_dims(x, 0, 1), ig_reshape(bias, IG_DIMS(40, 1))), IG_DIMS(-1));
    assert_int_equal(kernels_for(ig_neg(flat)), 1);
    assert_int_equal(kernels_for(ig_neg(ig_repeat_dim(x, 1, 3))), 1);
    assert_int_equal(kernels_for(ig_slice_dim(flat, 0, 7, IG_END, 1)), 2);
}

static void matmul_reads_views_and_narrow_operands_in_place(void **state) {
    (void)state;
    ig_tensor *a = input(IG_I8, IG_DIMS(30, 40));
    ig_tensor *left = ig_cast(ig_slice_dim(a, 0, 2, IG_END, 2), IG_I32);
    assert_int_equal(kernels_for(ig_matmul(left, ig_swap_dims(a, 0, 1), IG_I32)), 1);
}

static void equal_nodes_are_shared_and_constants_folded(void **state) {
    (void)state;
    ig_tensor *a = input(IG_I32, IG_DIMS(100)), *b = input(IG_I32, IG_DIMS(100));
    assert_int_equal(mentions(ig_maximum(ig_mul(a, b), ig_neg(ig_mul(b, a))), " mul "), 1);
    ig_tensor *seven = ig_add_scalar(ig_mul_scalar(ig_ones(cpu, IG_I32, IG_DIMS(100)), 5), 2);
    assert_int_equal(mentions(ig_add(a, seven), " = "), 2);
    assert_int_equal(mentions(ig_add(a, seven), ", 7\n"), 1);
    assert_int_equal(mentions(ig_add(a, ig_mul_scalar(ig_abs(b), 0)), " = "), 1);
}

static void ranges_narrow_lanes_and_drop_checks(void **state) {
    (void)state;
    ig_tensor *bytes = input(IG_U8, IG_DIMS(1000)), *wide = ig_cast(bytes, IG_I32);
    ig_tensor *blur = ig_add(ig_slice_dim(wide, 0, 1, IG_END, 1), ig_slice_dim(wide, 0, 0, -1, 1));
    blur = ig_cast(ig_div_scalar(blur, 3), IG_U8);
    assert_int_equal(mentions(blur, "32 ="), 0);
    assert_int_equal(mentions(blur, "div"), 0);
    assert_int_equal(mentions(ig_select(input(IG_I64, IG_DIMS(256)), 0, bytes), "check "), 0);
    assert_int_equal(mentions(ig_select(input(IG_I64, IG_DIMS(255)), 0, bytes), "check "), 1);
    assert_int_equal(mentions(ig_div(wide, ig_add_scalar(wide, 1)), "check "), 0);
    assert_int_equal(mentions(ig_mul_scalar(ig_div(wide, wide), 0), "check "), 1);
}

static void a_widened_value_is_stored_narrow(void **state) {
    (void)state;
    ig_tensor *x = input(IG_U8, IG_DIMS(1 << 18));
    for (int op = 0; op < 20; op++) x = ig_bitwise_xor(ig_mul(x, x), x);
    ig_tensor *wide = ig_cast(x, IG_I64);
    ig_tensor *pairs = ig_mul(ig_slice_dim(wide, 0, 1, IG_END, 1), ig_slice_dim(wide, 0, 0, -1, 1));
    assert_int_equal(kernels_for(ig_sum(pairs, IG_I64)), 2);
    assert_true(stats().bytes_peak < 3 << 18);
}

static void assert_equals_reference(ig_tensor *(*record)(ig_tensor *), ig_dtype dtype,
                                    ig_dims shape) {
    ig_tensor *got = record(noise_tensor(cpu, dtype, shape, 1, 0));
    ig_tensor *expected =
        record(noise_tensor(ig_device_get(context, "reference"), dtype, shape, 1, 0));
    size_t size;
    const void *bytes = ig_data(got, ig_dtype_of(got), &size);
    assert_non_null(bytes);
    assert_memory_equal(bytes, ig_data(expected, ig_dtype_of(got), NULL), size);
}

static ig_tensor *torus(ig_tensor *x) {
    ig_tensor *sum = x;
    for (int dim = 0; dim < 2; dim++)
        sum = ig_add(sum, ig_sub(ig_roll(x, dim, 1), ig_flip(ig_roll(x, dim, -3), IG_DIMS(dim))));
    return sum;
}

static ig_tensor *padded_corners(ig_tensor *x) {
    ig_tensor *padded = ig_pad(x, IG_DIMS(1, 1), IG_DIMS(1, 1), 7);
    return ig_bitwise_xor(ig_slice(padded, IG_SLICES({0, -2, 1}, {0, -2, 1})),
                          ig_slice(padded, IG_SLICES({2, IG_END, 1}, {2, IG_END, 1})));
}

static void large_rolls_and_pads_are_not_stored(void **state) {
    (void)state;
    ig_tensor *x = input(IG_I32, IG_DIMS(500, 700));
    assert_int_equal(kernels_for(torus(x)), 1);
    assert_true(stats().bytes_peak < ig_byte_count(x) * 22 / 10);
    assert_int_equal(kernels_for(padded_corners(x)), 1);
    assert_true(stats().bytes_peak < ig_byte_count(x) * 32 / 10);
    assert_equals_reference(torus, IG_I32, IG_DIMS(500, 700));
    assert_equals_reference(padded_corners, IG_U8, IG_DIMS(500, 700));
}

static ig_tensor *relaxed(ig_tensor *x) {
    for (int step = 0; step < 3; step++) {
        ig_tensor *sum = ig_add(ig_slice(x, IG_SLICES({0, -2, 1}, {1, -1, 1})),
                                ig_slice(x, IG_SLICES({1, -1, 1}, {2, IG_END, 1})));
        x = ig_slice_assign(x, IG_SLICES({1, -1, 1}, {1, -1, 1}), sum);
    }
    return x;
}

static void an_assignment_that_replaces_most_of_its_target_copies_only_the_rest(void **state) {
    (void)state;
    assert_int_equal(mentions(relaxed(input(IG_I32, IG_DIMS(500, 700))), "i < 350000"), 0);
    assert_equals_reference(relaxed, IG_I32, IG_DIMS(500, 700));
}

/* Few values, so that most rows have ties. */
static ig_tensor *costly_scores(ig_tensor *x) {
    ig_tensor *wide = ig_cast(ig_remainder_scalar(x, 3), IG_I64), *signs = ig_sub_scalar(wide, 1);
    return ig_sub(ig_mul(signs, signs), ig_mul_scalar(ig_flip(wide, IG_DIMS(0)), 5000));
}

static ig_tensor *places_of_extremes(ig_tensor *x) {
    ig_tensor *scores = costly_scores(x);
    return ig_cat(1, (ig_tensor *[]){ig_argmin(scores, 1), ig_argmax(scores, 1)}, 2);
}

static void short_costly_rows_are_searched_by_keys_and_ties_go_to_the_first(void **state) {
    (void)state;
    assert_int_equal(mentions(places_of_extremes(input(IG_I8, IG_DIMS(3000, 16))), "arg_reduce"),
                     0);
    for (int64_t length = 6; length <= 66; length += 2)
        assert_equals_reference(places_of_extremes, IG_I8, IG_DIMS(1000, length));
}

static ig_tensor *ratio(ig_tensor *x) { return ig_div(x, ig_bitwise_or_scalar(ig_max(x), 1)); }

static void a_maximum_that_is_decided_early_still_sees_later_faults(void **state) {
    (void)state;
    ig_tensor *countdown = ig_arange(cpu, IG_I32, 100000, -1, -1);
    assert_fails(evaluate(ig_any(ig_div(countdown, countdown))), IG_DATA_FAULT, "div");
    assert_reads(ig_cast(ig_all(countdown), IG_I32), 0);
    assert_equals_reference(ratio, IG_U8, IG_DIMS(300, 1000));
}

static void the_first_unbeatable_element_is_found_wherever_it_lies(void **state) {
    (void)state;
    enum { COUNT = 1 << 20 };
    static const int firsts[] = {0, 63, 64, 255, 256, 40000, COUNT / 2 + 1, COUNT - 1};
    ig_tensor *counting = ig_arange(cpu, IG_I32, 0, COUNT, 1), *place;
    for (size_t k = 0; k < COUNT_OF(firsts); k++) {
        ig_tensor *truths = ig_greater_equal_scalar(counting, firsts[k]);
        assert_int_equal(evaluate(truths), IG_OK);
        ig_tensor *found = ig_max_dim_with_indices(truths, 0, &place);
        assert_reads(ig_cast(ig_add(place, ig_cast(found, IG_I64)), IG_I32), firsts[k] + 1);
        assert_reads(ig_cast(ig_argmin(ig_bitwise_not(truths), 0), IG_I32), firsts[k]);
        assert_reads(ig_cast(ig_any(truths), IG_I32), 1);
        for (int dim = 0; dim < 2; dim++) {
            ig_tensor *lines[] = {ig_greater_scalar(counting, 4), truths,
                                  ig_greater_scalar(counting, 1)};
            ig_tensor *three = ig_stack(1 - dim, lines, 3);
            assert_int_equal(evaluate(three), IG_OK);
            ig_tensor *places = ig_argmax(three, dim);
            assert_int_equal(evaluate(places), IG_OK);
            assert_reads(ig_sum(places, IG_I32), 5 + firsts[k] + 2);
        }
    }
    ig_tensor *x = input(IG_I32, IG_DIMS(40, 500)), *least = ig_min_dim_with_indices(x, 1, &place);
    /* The interpreter's search gives the minimum too. */
    assert_int_equal(mentions_in(ig_write_kernels, ig_add(place, ig_cast(least, IG_I64)), "REDUCE"),
                     0);
}

static void bands_do_not_skip_the_faults_of_rows_that_are_multiplied_by_zero(void **state) {
    (void)state;
    ig_tensor *countdown = ig_arange(cpu, IG_I32, (1 << 20) - 1, -1, -1);
    ig_tensor *sums =
        ig_cumsum(ig_reshape(ig_div(countdown, countdown), IG_DIMS(1024, 1024)), 1, IG_I32);
    ig_tensor *top = ig_slice_dim(sums, 0, 0, 512, 1),
              *bottom = ig_slice_dim(sums, 0, 512, IG_END, 1);
    assert_fails(evaluate(ig_add(top, ig_mul_scalar(bottom, 0))), IG_DATA_FAULT, "div");
}

static void a_chain_too_large_for_memory_is_refused_at_once(void **state) {
    (void)state;
    assert_int_equal(ig_set_memory_limit(cpu, 1 << 20), IG_OK);
    ig_tensor *x = ig_reshape(ig_arange(cpu, IG_I64, 0, (int64_t)1 << 40, 1), IG_DIMS(-1, 1024));
    for (int k = 0; k < 16; k++) x = ig_cumsum(ig_slice_dim(x, 1, 0, IG_END, -1), 1, IG_I64);
    assert_fails(evaluate(x), IG_NO_MEMORY, "bytes");
}

static ig_tensor *sum_of_scans(ig_tensor *x) {
    ig_tensor *total = x;
    for (int k = 0; k < 200; k++) {
        ig_tensor *term = ig_cumsum(ig_add_scalar(x, k), 0, IG_I32);
        total = k < 100 ? ig_add(total, term) : ig_add(term, total);
    }
    return total;
}

static void a_long_sum_holds_few_of_its_stored_terms_at_once(void **state) {
    (void)state;
    ig_tensor *x = input(IG_I32, IG_DIMS(1 << 15));
    assert_true(kernels_for(sum_of_scans(x)) < 230);
    assert_true(stats().bytes_peak < 20 * ig_byte_count(x));
    assert_equals_reference(sum_of_scans, IG_I32, IG_DIMS(1 << 13));
}

static ig_tensor *median_filter(ig_tensor *x) {
    ig_tensor *windows = ig_unfold(ig_unfold(x, 0, 5, 1), 1, 5, 1);
    ig_tensor *sorted = ig_sort(ig_reshape(windows, IG_DIMS(-1, 25)), 1, IG_ASCENDING);
    return ig_add_scalar(ig_slice_dim(sorted, 1, 12, 13, 1), 1);
}

static ig_tensor *sorted_down(ig_tensor *x) { return ig_sort(x, 0, IG_ASCENDING); }
static ig_tensor *best_two_down(ig_tensor *x) { return ig_neg(ig_topk(x, 0, 2)); }

static ig_tensor *sorted_stack(ig_tensor *x) {
    ig_tensor *layers[] = {x, ig_neg(x), ig_flip(x, IG_DIMS(0))};
    return ig_sort(ig_stack(1, layers, 3), 1, IG_DESCENDING);
}

static void short_rows_that_lie_across_memory_are_sorted_by_a_network(void **state) {
    (void)state;
    assert_int_equal(kernels_for(median_filter(input(IG_U8, IG_DIMS(40, 90)))), 2);
    assert_equals_reference(median_filter, IG_U8, IG_DIMS(40, 90));
    assert_equals_reference(sorted_stack, IG_I64, IG_DIMS(5000));
    for (int64_t length = 2; length <= 26; length++) {
        ig_tensor *x = input(IG_I16, IG_DIMS(length, 700));
        assert_int_equal(kernels_for(sorted_down(x)), length <= 25 || IG_SCALE_DOWN > 1 ? 1 : 3);
        assert_equals_reference(sorted_down, IG_I16, IG_DIMS(length, 3000));
        assert_equals_reference(best_two_down, IG_U32, IG_DIMS(length, 700));
    }
    assert_equals_reference(sorted_down, IG_U8, IG_DIMS(31, 4100));
    ig_tensor *sorted = sorted_down(input(IG_U8, IG_DIMS(9, 700)));
    assert_int_equal(mentions(ig_slice_dim(sorted, 0, 0, 1, 1), "= minimum"), 8);
}

enum { OPS_ALONG = 11 };

static ig_tensor *op_along(int op, ig_tensor *x, int dim) {
    switch (op) {
    case 0: return ig_sum_dim(x, dim, IG_I8);
    case 1: return ig_sum_dims(x, IG_DIMS(dim, (dim + 1) % 3), IG_I64);
    case 2: return ig_prod_dim(x, dim, IG_I32);
    case 3: return ig_mean_dim(x, dim);
    case 4: return ig_min_dim(x, dim);
    case 5: return ig_argmax(ig_cast(x, IG_F32), dim);
    case 6: return ig_cumsum(x, dim, IG_I32);
    case 7: return ig_cummax(x, dim);
    case 8: return ig_argsort(x, dim, IG_DESCENDING);
    case 9: return ig_argmin(ig_reshape(x, IG_DIMS(-1)), 0);
    default: return ig_topk(x, dim, 3);
    }
}

static ig_tensor *broadcast_noise(ig_device *device, int axes) {
    ig_dims whole = IG_DIMS(20, 30, 10), stored = whole;
    for (int dim = 0; dim < 3; dim++)
        if (axes >> dim & 1) stored.values[dim] = 1;
    return ig_add_scalar(ig_expand(noise_tensor(device, IG_I16, stored, 5, 0), whole), 1);
}

static void ops_along_an_axis_of_a_broadcast_are_exact(void **state) {
    (void)state;
    ig_device *reference = ig_device_get(context, "reference");
    for (int axes = 1; axes < 8; axes++)
        for (int op = 0; op < OPS_ALONG; op++)
            for (int dim = 0; dim < 3; dim++) {
                ig_tensor *got = op_along(op, broadcast_noise(cpu, axes), dim);
                ig_tensor *expected = op_along(op, broadcast_noise(reference, axes), dim);
                assert_memory_equal(ig_data(got, ig_dtype_of(got), NULL),
                                    ig_data(expected, ig_dtype_of(got), NULL), ig_byte_count(got));
            }
}

/* Each set of weights has the shape of the one before, and a wider range. */
static void a_plan_for_small_weights_is_not_used_for_larger_ones(void **state) {
    (void)state;
    enum { ROWS = 1 << 17, TAPS = 9 };
    static const int32_t extremes[] = {127, -128, 128, 32767, -32768, 32768, -32769};
    ig_tensor *x = input(IG_U8, IG_DIMS(ROWS + TAPS - 1));
    const uint8_t *bytes = ig_data(x, IG_U8, NULL);
    assert_int_equal(ig_set_jit(context, IG_JIT_EAGER), IG_OK);
    for (size_t k = 0; k < COUNT_OF(extremes); k++) {
        const int32_t weights[TAPS] = {1, 2, 3, 4, 5, 6, 7, 8, extremes[k]};
        ig_tensor *table = ig_from_data(cpu, IG_I32, IG_DIMS(TAPS), weights, sizeof weights);
        ig_tensor *windows = ig_cast(ig_unfold(x, 0, TAPS, 1), IG_I32);
        ig_tensor *sums = ig_sum_dim(ig_mul(windows, table), 1, IG_I32);
        assert_int_equal(mentions_in(ig_write_kernels, sums, "= reduce"), 0);
        assert_int_equal(mentions_in(ig_write_kernels, sums, "dot of 2") > 0,
                         extremes[k] == (int16_t)extremes[k]);
        const int32_t *got = ig_data(sums, IG_I32, NULL);
        for (int row = 0; row < ROWS; row += 997) {
            int32_t expected = 0;
            for (int tap = 0; tap < TAPS; tap++) expected += bytes[row + tap] * weights[tap];
            assert_int_equal(got[row], expected);
        }
    }
}

static ig_tensor *block_transform(ig_tensor *blocks) {
    ig_tensor *matrix = noise_tensor(ig_device_of(blocks), IG_I16, IG_DIMS(8, 8), 2, 0);
    ig_tensor *columns = ig_bitwise_right_shift_scalar(ig_matmul(matrix, blocks, IG_I32), 11);
    return ig_matmul(columns, ig_swap_dims(matrix, 0, 1), IG_I32);
}

static void many_small_matmuls_of_integers_are_unrolled(void **state) {
    (void)state;
    if (IG_SCALE_DOWN == 1)
        assert_int_equal(mentions(block_transform(input(IG_U8, IG_DIMS(4, 8, 8))), ": matmul"), 2);
    assert_int_equal(mentions(block_transform(input(IG_U8, IG_DIMS(131, 8, 8))), ": matmul"), 0);
    for (int emits = 0; emits < 2; emits++) {
        assert_int_equal(ig_set_jit(context, emits ? IG_JIT_EAGER : IG_JIT_OFF), IG_OK);
        assert_equals_reference(block_transform, IG_U8, IG_DIMS(131, 8, 8));
    }
}

static ig_tensor *faded(ig_tensor *pixels) {
    ig_tensor *alpha = ig_cast(ig_slice_dim(pixels, 1, 3, 4, 1), IG_I32);
    for (int op = 0; op < 6; op++) alpha = ig_bitwise_xor(ig_mul_scalar(alpha, 2 * op + 3), alpha);
    return ig_mul(ig_cast(pixels, IG_I32), alpha);
}

static void what_a_pixels_channels_share_is_not_stored(void **state) {
    (void)state;
    assert_int_equal(kernels_for(faded(input(IG_U8, IG_DIMS(50000, 4)))), 1);
    assert_equals_reference(faded, IG_U8, IG_DIMS(5000, 4));
}

static int crowd;

/* Each term takes more accesses than its load: a mask, an index, or the coordinate of a pixel. */
static ig_tensor *crowded_sum(ig_tensor *x) {
    ig_tensor *rows = noise_tensor(ig_device_of(x), IG_U8, IG_DIMS(2), 2, 2), *sum = NULL;
    for (int k = 0; k < crowd; k++) {
        ig_tensor *term = ig_swap_dims(ig_slice_dim(x, 1, 2 * k, 2 * k + 2, 1), 0, 1);
        if (k % 2) term = ig_flip(term, IG_DIMS(1));
        if (k % 7 == 3) term = ig_select(term, 0, rows);
        if (k % 7 == 5) {
            term = ig_pad(ig_bitwise_not(term), IG_DIMS(1, 0, 0), IG_DIMS(0, 0, 0), k);
            term = ig_slice_dim(term, 0, 0, 2, 1);
        }
        sum = sum ? ig_add(sum, term) : term;
    }
    return sum;
}

/* The plan's verifier counts them. */
static void a_full_kernel_has_no_more_accesses_than_fit(void **state) {
    (void)state;
    for (crowd = 74; crowd < 90; crowd++) {
        assert_int_not_equal(mentions(crowded_sum(input(IG_U8, IG_DIMS(64, 200, 3))), "gather"), 0);
        assert_equals_reference(crowded_sum, IG_U8, IG_DIMS(64, 200, 3));
    }
}

static void a_small_table_is_computed_before_the_steps_around_it(void **state) {
    (void)state;
    ig_tensor *x = input(IG_U8, IG_DIMS(1000, 1000));
    ig_tensor *sorted = ig_sort(x, 1, IG_ASCENDING);
    ig_tensor *table = ig_cummax(input(IG_U8, IG_DIMS(32)), 0);
    ig_tensor *looked_up = ig_add(sorted, ig_select(table, 0, ig_bitwise_and_scalar(x, 31)));
    assert_int_equal(mentions_in(ig_write_kernels, looked_up, "step 1: scan"), 1);
}

static void work_is_not_repeated_along_a_broadcast(void **state) {
    (void)state;
    ig_tensor *rows = ig_expand(input(IG_I32, IG_DIMS(1, 300)), IG_DIMS(77, 300));
    assert_int_equal(mentions(ig_sum_dim(rows, 0, IG_I64), "= reduce"), 0);
    assert_int_equal(mentions(ig_argmin(rows, 0), "arg_reduce"), 0);
    assert_int_equal(mentions(ig_cummin(rows, 0), "scan"), 0);
    assert_int_equal(mentions(ig_cumsum(rows, 1, IG_I64), "scan over row i < 300\n"), 1);
    ig_tensor *many = ig_expand(rows, IG_DIMS(1 << 20, 77, 300));
    assert_int_equal(evaluate(ig_max(ig_argsort(many, 2, IG_ASCENDING))), IG_OK);
    assert_true(stats().bytes_peak < 1 << 20);

    ig_tensor *countdown = ig_arange(cpu, IG_I32, 299, -1, -1);
    ig_tensor *faulty = ig_expand(ig_div(countdown, countdown), IG_DIMS(77, 300));
    for (int dim = 0; dim < 2; dim++) {
        assert_fails(evaluate(ig_argmax(faulty, dim)), IG_DATA_FAULT, "div");
        assert_fails(evaluate(ig_sum_dim(faulty, dim, IG_I32)), IG_DATA_FAULT, "div");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RUNTIME_TEST(a_chain_over_a_view_into_a_sum_is_one_kernel_with_no_temporary),
        RUNTIME_TEST(stencils_are_fused_but_do_not_multiply),
        RUNTIME_TEST(stacked_stencils_take_turns_in_two_buffers),
        RUNTIME_TEST(rows_are_visited_again_within_one_kernel),
        RUNTIME_TEST(results_that_share_inputs_share_a_kernel),
        RUNTIME_TEST(chains_merge_into_gathers_scans_and_scatters),
        RUNTIME_TEST(aggregates_by_one_key_read_their_columns_in_one_kernel),
        RUNTIME_TEST(a_colour_matrix_fuses_with_the_ops_around_it),
        RUNTIME_TEST(an_assignment_that_replaces_most_of_its_target_copies_only_the_rest),
        RUNTIME_TEST(short_costly_rows_are_searched_by_keys_and_ties_go_to_the_first),
        RUNTIME_TEST(reshapes_cost_nothing_where_an_index_can_follow_them),
        RUNTIME_TEST(matmul_reads_views_and_narrow_operands_in_place),
        RUNTIME_TEST(equal_nodes_are_shared_and_constants_folded),
        RUNTIME_TEST(ranges_narrow_lanes_and_drop_checks),
        RUNTIME_TEST(a_widened_value_is_stored_narrow),
        RUNTIME_TEST(large_rolls_and_pads_are_not_stored),
        RUNTIME_TEST(a_maximum_that_is_decided_early_still_sees_later_faults),
        RUNTIME_TEST(the_first_unbeatable_element_is_found_wherever_it_lies),
        RUNTIME_TEST(bands_do_not_skip_the_faults_of_rows_that_are_multiplied_by_zero),
        RUNTIME_TEST(a_chain_too_large_for_memory_is_refused_at_once),
        RUNTIME_TEST(a_long_sum_holds_few_of_its_stored_terms_at_once),
        RUNTIME_TEST(short_rows_that_lie_across_memory_are_sorted_by_a_network),
        RUNTIME_TEST(ops_along_an_axis_of_a_broadcast_are_exact),
        RUNTIME_TEST(a_plan_for_small_weights_is_not_used_for_larger_ones),
        RUNTIME_TEST(many_small_matmuls_of_integers_are_unrolled),
        RUNTIME_TEST(what_a_pixels_channels_share_is_not_stored),
        RUNTIME_TEST(a_full_kernel_has_no_more_accesses_than_fit),
        RUNTIME_TEST(a_small_table_is_computed_before_the_steps_around_it),
        RUNTIME_TEST(work_is_not_repeated_along_a_broadcast),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
