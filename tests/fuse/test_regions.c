/* Pads as loads with borders, and the steps that run tile by tile in regions. */
#include <stdio.h>

#include "tests/bench/workloads.h"
#include "tests/support/programs.h"

static const ig_target gpu = {.narrowest_lane = 4, .longest_row = 1 << 15, .step_cost = 1 << 22};

static ig_tensor *reflect(ig_tensor *x, int dim) {
    ig_tensor *parts[] = {ig_flip(ig_slice_dim(x, dim, 1, 3, 1), IG_DIMS(dim)), x,
                          ig_flip(ig_slice_dim(x, dim, -3, -1, 1), IG_DIMS(dim))};
    return ig_cat(dim, parts, 3);
}

static ig_border_mode mode;

/* Over the last two dims. */
static ig_tensor *blur(ig_tensor *x) {
    ig_dims shape = ig_shape(x), widths = {shape.rank, {0}};
    int across = shape.rank - 1, down = across - 1, skipped = mode == IG_REFLECT;
    widths.values[down] = widths.values[across] = 1;
    ig_tensor *padded = mode == IG_CLAMP  ? ig_pad_edge(x, widths, widths)
                        : mode == IG_WRAP ? ig_pad_wrap(x, widths, widths)
                        : mode == IG_FILL ? ig_pad(x, widths, widths, 9)
                                          : reflect(reflect(x, across), down);
    ig_tensor *sum = ig_zeros(ig_device_of(x), IG_I32, IG_NO_DIMS);
    for (int tap = 0; tap < 9; tap++) {
        int top = skipped + tap / 3, left = skipped + tap % 3;
        ig_tensor *rows =
            ig_slice_dim(ig_cast(padded, IG_I32), down, top, top + shape.values[down], 1);
        sum = ig_add(sum, ig_slice_dim(rows, across, left, left + shape.values[across], 1));
    }
    return ig_cast(ig_div_scalar(sum, 9), IG_U8);
}

static ig_tensor *four_blurs(ig_tensor *x) { return blur(blur(blur(blur(x)))); }

static void a_padded_blur_is_one_kernel_of_any_size_on_any_device(void **state) {
    (void)state;
    static const char *const borders[] = {" clamp(", " wrap(", " reflect(", " fill("};
    for (mode = IG_CLAMP; mode <= IG_FILL; mode++)
        for (int64_t side = 4; side <= 1024; side *= 16) {
            ig_tensor *result = blur(input(IG_U8, IG_DIMS(side, side + 1)));
            assert_int_equal(count_in(plan_text(result, &gpu), "step 2:"), 0);
            const char *plan = plan_for(result);
            assert_int_equal(count_in(plan, "step 2:"), 0);
            assert_int_equal(count_in(plan, borders[mode]), 12);
            assert_int_equal(count_in(plan, "partition"), side == 1024 ? 5 : 0);
            assert_int_equal(count_in(plan, "checking borders"),
                             side == 1024 ? 2 + 2 * (mode == IG_FILL) : 0);
        }
}

static ig_tensor *padded_sum(ig_tensor *x) {
    ig_tensor *sum = ig_add(ig_cast(x, IG_I32), ig_cast(ig_flip(x, IG_DIMS(1)), IG_I32));
    return ig_pad(ig_pad(sum, IG_DIMS(2, 0), IG_DIMS(0, 0), -1), IG_DIMS(0, 1), IG_DIMS(0, 3), 700);
}

static void windows_share_their_work_on_a_gpu_once_that_pays_for_a_launch(void **state) {
    (void)state;
    for (int64_t side = 128; side <= 1024; side *= 8) {
        ig_tensor *windows =
            ig_unfold(ig_unfold(input(IG_U8, IG_DIMS(side, side)), 0, 7, 1), 1, 7, 1);
        const char *plan = plan_text(ig_max_dims(windows, IG_DIMS(2, 3)), &gpu);
        assert_int_equal(count_in(plan, ": reduce over"), side == 128);
    }
}

static void tables_that_would_evict_each_other_are_gathered_apart(void **state) {
    (void)state;
    ig_target cached = gpu;
    cached.gpu = (ig_gpu_target){.compute_units = 8, .cache_bytes = 1 << 16};
    for (int64_t rows = 1 << 11; rows <= 1 << 15; rows *= 4) {
        ig_tensor *a = input(IG_I32, IG_DIMS(rows)), *b = input(IG_I32, IG_DIMS(rows));
        ig_tensor *places = input(IG_U32, IG_DIMS(rows)), *first = ig_select(a, 0, places);
        const char *plan = plan_text(ig_add(first, ig_select(b, 0, places)), &cached);
        assert_int_equal(count_in(plan, "gathered apart"), rows == 1 << 13);
        plan = plan_text(ig_add(first, ig_select(a, 0, ig_neg(places))), &cached);
        assert_int_equal(count_in(plan, "gathered apart"), 0);
    }
}

static void a_computed_value_is_padded_in_its_own_kernel(void **state) {
    (void)state;
    assert_int_equal(count_in(plan_for(padded_sum(input(IG_U8, IG_DIMS(30, 40)))), "step 2:"), 0);
    assert_equals_reference(padded_sum, IG_U8, IG_DIMS(3, 4));
    assert_equals_reference(padded_sum, IG_U8, IG_DIMS(300, 400));
}

/* The stored value would fit a byte, and the fill does not. */
static ig_tensor *wide_fill(ig_tensor *x) {
    ig_tensor *small =
        ig_remainder(ig_abs(ig_cast(x, IG_I32)), ig_add_scalar(ig_cast(x, IG_I32), 1));
    ig_tensor *padded = ig_pad(ig_bitwise_and_scalar(small, 7), IG_DIMS(2), IG_DIMS(0), -1000);
    return ig_add(ig_slice_dim(padded, 0, 0, -2, 1), ig_slice_dim(padded, 0, 1, -1, 1));
}

static void a_stored_value_has_room_for_its_fill(void **state) {
    (void)state;
    assert_int_equal(count_in(plan_for(wide_fill(input(IG_U8, IG_DIMS(90000)))), ": i16["), 1);
    assert_equals_reference(wide_fill, IG_U8, IG_DIMS(90000));
}

/* That the result takes no more memory than `spare` bytes besides itself, under a limit. */
static void assert_fits(ig_tensor *result, size_t spare) {
    size_t most = stats().bytes_live + ig_byte_count(result) + spare;
    assert_int_equal(ig_set_memory_limit(cpu, most), IG_OK);
    assert_int_equal(evaluate(result), IG_OK);
    assert_in_range(stats().bytes_peak, 0, most);
}

static void stacked_stencils_take_a_small_part_of_an_image(void **state) {
    (void)state;
    for (mode = IG_CLAMP; mode <= IG_FILL; mode++) {
        close_context(NULL);
        open_context(NULL);
        assert_int_equal(ig_set_threads(context, 2), IG_OK);
        ig_tensor *x = input(IG_U8, mode == IG_FILL ? IG_DIMS(3, 1080, 1920) : IG_DIMS(2160, 3840));
        assert_int_equal(count_in(plan_for(four_blurs(x)), "region of steps 1 to 4"), 1);
        assert_fits(four_blurs(x), ig_byte_count(x) / 4);
    }
}

static void life_takes_a_small_part_of_a_grid(void **state) {
    (void)state;
    assert_int_equal(ig_set_threads(context, 2), IG_OK);
    ig_tensor *inputs[MAX_INPUTS];
    assert_int_equal(make_inputs(find_workload("life"), 24, cpu, inputs), IG_OK);
    assert_fits(find_workload("life")->record(inputs), ig_byte_count(inputs[0]) / 4);
}

static void sliding_windows_give_the_right_values(void **state) {
    (void)state;
    for (mode = IG_CLAMP; mode <= IG_FILL; mode++)
        assert_equals_reference(four_blurs, IG_U8,
                                mode % 2 ? IG_DIMS(601, 333) : IG_DIMS(3, 211, 333));
}

static ig_tensor *requantised(ig_tensor *x) {
    ig_tensor *weights =
        noise_tensor(ig_device_of(x), IG_I8, IG_DIMS(ig_shape(x).values[1], 70), 2, 0);
    ig_tensor *sums = ig_matmul(ig_bitwise_xor_scalar(x, 5), weights, IG_I32);
    return ig_cast(ig_clamp(ig_bitwise_right_shift_scalar(sums, 9), -128, 127), IG_I8);
}

static ig_tensor *best_hashes(ig_tensor *x) {
    return ig_add_scalar(ig_argtopk(ig_mul_scalar(x, 77), 1, 5), 1);
}

static ig_tensor *shuffled_columns(ig_tensor *x) {
    ig_tensor *order =
        noise_tensor(ig_device_of(x), IG_I32, IG_DIMS(200), 2, ig_shape(x).values[1]);
    return ig_select(ig_cumsum(x, 1, IG_I32), 1, order);
}

static void matmuls_sorts_and_gathers_are_members(void **state) {
    (void)state;
    const struct {
        program *record;
        ig_dtype dtype;
        const char *region;
    } programs[] = {{requantised, IG_I8, "region of steps 1 to 3"},
                    {best_hashes, IG_I32, "region of steps 1 to 3"},
                    {shuffled_columns, IG_I32, "region of steps 1 to 3"}};
    for (size_t k = 0; k < sizeof programs / sizeof *programs; k++) {
        const char *plan =
            plan_for(programs[k].record(input(programs[k].dtype, IG_DIMS(2001, 131))));
        assert_int_equal(count_in(plan, programs[k].region), 1);
        assert_equals_reference(programs[k].record, programs[k].dtype, IG_DIMS(2001, 131));
    }
}

static ig_tensor *best_quarter(ig_tensor *x) {
    return ig_argtopk(ig_mul_scalar(x, 77), 1, ig_shape(x).values[1] / 4);
}

/* One such row is sorted by counting, and several by quicksort, which needs more memory. */
static void a_sort_has_room_for_any_number_of_rows(void **state) {
    (void)state;
    ig_dims shape = IG_DIMS(24, 70000);
    assert_int_equal(count_in(plan_for(best_quarter(input(IG_I16, shape))), "region"), 1);
    assert_equals_reference(best_quarter, IG_I16, shape);
}

static void what_a_tile_needs_whole_is_stored(void **state) {
    (void)state;
    ig_tensor *sums = ig_cumsum(input(IG_I32, IG_DIMS(1000, 1000)), 1, IG_I32);
    assert_int_equal(count_in(plan_for(ig_sub(sums, ig_swap_dims(sums, 0, 1))), "region"), 0);
}

/* Too costly to compute twice, and checked: it divides by `divisor`. */
static ig_tensor *quotient(ig_tensor *x, ig_tensor *divisor) {
    return ig_add(x, ig_remainder(ig_div(ig_mul(x, x), divisor), divisor));
}

/* The kernel of the cat's first part also stores what its second part reads. */
static ig_tensor *unread_cat(ig_tensor *x) {
    ig_tensor *stored = quotient(x, ig_bitwise_or_scalar(x, 1));
    int64_t half = ig_shape(x).values[0] / 2;
    ig_tensor *parts[] = {stored, ig_add(ig_slice_dim(stored, 0, 0, 2 * half, 2),
                                         ig_slice_dim(stored, 0, 1, 2 * half, 2))};
    return ig_cumsum(ig_mul_scalar(ig_cat(0, parts, 2), 0), 0, IG_I32);
}

static void a_cat_that_no_step_reads_is_no_intermediate(void **state) {
    (void)state;
    assert_equals_reference(unread_cat, IG_I32, IG_DIMS(3000, 400));
}

/* Of each four rows of a quotient, adds the first two, and all four times `weight`. */
static ig_tensor *pooled_quotients(int64_t weight) {
    int64_t stride = 4, end = 1000 * stride + 1;
    ig_tensor *x = input(IG_I32, IG_DIMS(end + 1, 500)), *rows = quotient(x, x);
    ig_tensor *sum =
        ig_add(ig_slice_dim(rows, 0, 0, end, stride), ig_slice_dim(rows, 0, 1, end + 1, stride));
    ig_tensor *padded = ig_pad_edge(rows, IG_DIMS(0, 0), IG_DIMS(stride, 0));
    for (int64_t row = 0; row < stride; row++)
        sum = ig_add(sum, ig_mul_scalar(ig_slice_dim(padded, 0, row, end + row, stride), weight));
    sum = quotient(sum, ig_bitwise_or_scalar(sum, 1));
    return ig_add(ig_slice_dim(sum, 0, 0, -2, 1), ig_slice_dim(sum, 0, 2, 1001, 1));
}

static void checks_are_not_skipped_between_tiles(void **state) {
    (void)state;
    assert_int_equal(count_in(plan_for(pooled_quotients(3)), "region of steps 1 to 3"), 1);
    assert_int_equal(count_in(plan_for(pooled_quotients(0)), "region of steps 1 to 3"), 0);
}

static ig_tensor *steps_of_column_sums(ig_tensor *x) {
    ig_tensor *terms = ig_tanh(ig_tanh(ig_div_scalar(ig_cast(x, IG_F32), 100)));
    ig_tensor *sums = ig_reshape(ig_sum_dim(terms, 1, IG_F32), IG_DIMS(-1));
    return ig_sub(ig_slice_dim(sums, 0, 0, -1, 1), ig_slice_dim(sums, 0, 1, INT64_MAX, 1));
}

static void column_sums_have_the_same_bits_on_any_threads(void **state) {
    (void)state;
    ig_tensor *x = input(IG_I8, IG_DIMS(30, 6, 696)), *expected = steps_of_column_sums(x);
    assert_int_equal(ig_set_threads(context, 1), IG_OK);
    assert_int_equal(evaluate(expected), IG_OK);
    for (int threads = 2; threads <= 16; threads += 2) {
        assert_int_equal(ig_set_threads(context, threads), IG_OK);
        size_t size;
        const void *bytes = ig_data(steps_of_column_sums(x), IG_F32, &size);
        assert_non_null(bytes);
        assert_memory_equal(bytes, ig_data(expected, IG_F32, NULL), size);
    }
}

static void a_profile_times_a_region_as_one(void **state) {
    (void)state;
    char *table;
    size_t size;
    FILE *stream = open_memstream(&table, &size);
    mode = IG_CLAMP;
    ig_tensor *result = four_blurs(input(IG_U8, IG_DIMS(2000, 2000)));
    assert_int_equal(ig_set_threads(context, 2), IG_OK);
    assert_int_equal(ig_write_profile(&result, 1, stream), IG_OK);
    fclose(stream);
    assert_non_null(strstr(table, "[2000, 2000], in a region"));
    assert_non_null(strstr(table, " 4 kernels"));
    free(table);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RUNTIME_TEST(a_padded_blur_is_one_kernel_of_any_size_on_any_device),
        RUNTIME_TEST(tables_that_would_evict_each_other_are_gathered_apart),
        RUNTIME_TEST(windows_share_their_work_on_a_gpu_once_that_pays_for_a_launch),
        RUNTIME_TEST(a_computed_value_is_padded_in_its_own_kernel),
        RUNTIME_TEST(a_stored_value_has_room_for_its_fill),
        RUNTIME_TEST(stacked_stencils_take_a_small_part_of_an_image),
        RUNTIME_TEST(life_takes_a_small_part_of_a_grid),
        RUNTIME_TEST(sliding_windows_give_the_right_values),
        RUNTIME_TEST(matmuls_sorts_and_gathers_are_members),
        RUNTIME_TEST(a_sort_has_room_for_any_number_of_rows),
        RUNTIME_TEST(what_a_tile_needs_whole_is_stored),
        RUNTIME_TEST(a_cat_that_no_step_reads_is_no_intermediate),
        RUNTIME_TEST(checks_are_not_skipped_between_tiles),
        RUNTIME_TEST(column_sums_have_the_same_bits_on_any_threads),
        RUNTIME_TEST(a_profile_times_a_region_as_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
