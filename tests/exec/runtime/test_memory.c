/* Pooled buffers, work in place, and which intermediates are kept. */
#include "tests/support/runtime.h"

enum { MIB = 1 << 20, COUNT = MIB / sizeof(int32_t) };

static ig_block *take(ig_device *device, size_t bytes, ig_lifetime lifetime) {
    ig_block *block = ig_block_new(&ig_backend_of(device)->memory, bytes, lifetime);
    assert_non_null(block);
    return block;
}

static void a_block_is_large_enough_and_wastes_little(void **state) {
    (void)state;
    ig_device *device = open_remote(0);
    for (size_t bytes = 1; bytes < (size_t)4 * MIB; bytes += 1 + bytes / 300) {
        ig_block *block = take(device, bytes, IG_LASTING);
        assert_in_range(remote.held, bytes, bytes + bytes / 16 + 63);
        assert_int_equal(stats().bytes_live, bytes);
        ig_block_release(block);
        assert_int_equal(ig_device_trim(device), IG_OK);
        assert_int_equal(remote.held, 0);
    }
    assert_null(ig_block_new(&ig_backend_of(device)->memory, SIZE_MAX, IG_TEMPORARY));
}

static void the_most_recent_block_is_reused(void **state) {
    (void)state;
    ig_block *first = take(cpu, 1000, IG_LASTING);
    ig_block *second = take(cpu, 1000, IG_LASTING);
    void *memory = second->memory;
    ig_block_release(first);
    ig_block_release(second);
    ig_block *again = take(cpu, 1001, IG_LASTING);
    assert_ptr_equal(again->memory, memory);
    ig_block_release(again);
}

static void the_pool_stays_near_the_peak_as_sizes_change(void **state) {
    (void)state;
    enum { HELD = 5 };
    ig_device *device = open_remote(0);
    ig_block *blocks[HELD] = {0};
    uint32_t seed = 1;
    for (int turn = 0; turn < 100; turn++) {
        seed = seed * 1664525 + 1013904223;
        ig_block_release(blocks[turn % HELD]);
        blocks[turn % HELD] = take(device, 1 + (seed >> 6), IG_LASTING);
    }
    for (int i = 0; i < HELD; i++) ig_block_release(blocks[i]);
    assert_in_range(remote.most_held, stats().bytes_peak, stats().bytes_peak / 10 * 11);
}

static void a_temporary_borrows_a_larger_block_rather_than_evict_it(void **state) {
    (void)state;
    ig_device *device = open_remote(0);
    for (int turn = 0; turn < 3; turn++) {
        ig_block_release(take(device, (size_t)64 * MIB, IG_TEMPORARY));
        ig_block_release(take(device, (size_t)40 * MIB, IG_TEMPORARY));
    }
    assert_int_equal(remote.allocations, 1);
}

static void a_warm_loop_allocates_nothing(void **state) {
    (void)state;
    ig_tensor *x = counting(open_remote(0), 1000);
    int warm = 0;
    for (int turn = 0; turn < 5; turn++) {
        ig_scope scope = ig_scope_begin(context);
        assert_reads(ig_max(ig_sort(ig_neg(x), 0, IG_ASCENDING)), 0);
        ig_scope_end(scope);
        if (turn == 0) warm = remote.allocations;
        assert_int_equal(stats().bytes_live, 4000);
    }
    assert_int_equal(remote.allocations, warm);
}

static void a_full_device_is_trimmed_and_then_names_the_op(void **state) {
    (void)state;
    ig_device *device = open_remote(0);
    remote.limit = (size_t)3 * MIB;
    ig_block_release(take(device, (size_t)5 * MIB / 2, IG_LASTING));
    ig_tensor *x = counting(device, COUNT);
    ig_tensor *wide = ig_cast(ig_repeat_dim(x, 0, 2), IG_I64);
    assert_fails(evaluate(wide), IG_NO_MEMORY, "cast: cannot allocate 4194304 bytes on remote");
    ig_tensor *through = ig_max(ig_cumsum(ig_repeat_dim(x, 0, 4), 0, IG_I64));
    assert_fails(evaluate(through), IG_NO_MEMORY, "cumsum: cannot allocate 8388608 bytes");
    assert_int_equal(stats().bytes_live, MIB);
    remote.limit = 0;
    assert_int_equal(ig_eval((ig_tensor *[]){wide, through}, 2), IG_OK);
}

static void an_assigned_variable_is_updated_in_place(void **state) {
    (void)state;
    ig_tensor *cache = NULL;
    ig_scope scope = ig_scope_begin(context);
    assert_int_equal(ig_assign(&cache, ig_zeros(cpu, IG_I32, IG_DIMS(COUNT / 4, 4))), IG_OK);
    const void *bytes = ig_data(cache, IG_I32, NULL);
    ig_scope_end(scope);
    for (int32_t row = 0; row < 20; row++) {
        scope = ig_scope_begin(context);
        ig_assign(&cache,
                  ig_slice_assign(cache, IG_SLICES({row, row + 1, 1}), VECTOR(cpu, row, 1, 1, 1)));
        assert_ptr_equal(ig_data(cache, IG_I32, NULL), bytes);
        ig_scope_end(scope);
    }
    assert_reads(ig_sum(cache, IG_I32), 190 + 60);
    assert_in_range(stats().bytes_peak, MIB, 2 * MIB - 1);
}

static void a_variable_is_updated_in_place_when_only_its_consumer_is_read(void **state) {
    (void)state;
    ig_tensor *cache = NULL;
    ig_scope scope = ig_scope_begin(context);
    ig_assign(&cache, ig_zeros(cpu, IG_I32, IG_DIMS(COUNT)));
    assert_int_equal(evaluate(cache), IG_OK);
    ig_scope_end(scope);
    for (int32_t step = 0; step < 20; step++) {
        for (int update = 0; update < 1 + step % 3; update++) {
            scope = ig_scope_begin(context);
            ig_assign(&cache,
                      ig_slice_assign(cache, IG_SLICES({step, step + 1, 1}), VECTOR(cpu, 1)));
            ig_scope_end(scope);
        }
        scope = ig_scope_begin(context);
        assert_reads(ig_sum(cache, IG_I32), step + 1);
        ig_scope_end(scope);
    }
    assert_in_range(stats().bytes_peak, MIB, 2 * MIB - 1);
}

static const void *elements_of_input(ig_tensor *x) {
    return ig_contents_of(ig_inputs(ig_node_of(x))[0])->block->memory;
}

static void a_source_that_can_still_be_reached_is_not_overwritten(void **state) {
    (void)state;
    ig_scope scope = ig_scope_begin(context);
    ig_tensor *by_sibling = VECTOR(cpu, 1, 2);
    ig_tensor *sibling = ig_retain(ig_abs(by_sibling));
    ig_tensor *middle = ig_retain(ig_abs(VECTOR(cpu, 3, 4)));
    ig_tensor *by_alias = VECTOR(cpu, 5, 6);
    ig_tensor *alias = ig_retain(ig_reshape(by_alias, IG_DIMS(2, 1)));
    assert_int_equal(evaluate(alias), IG_OK);
    ig_tensor *results[] = {ig_retain(ig_neg(by_sibling)), ig_retain(ig_neg(middle)),
                            ig_retain(ig_neg(by_alias))};
    ig_scope_end(scope);
    for (int i = 0; i < 3; i++) assert_reads(ig_add_scalar(results[i], 9), 8 - 2 * i, 7 - 2 * i);
    for (int i = 0; i < 3; i++) assert_reads(results[i], -1 - 2 * i, -2 - 2 * i);
    assert_reads(ig_add(sibling, middle), 4, 6);
    assert_reads(alias, 5, 6);
    assert_memory_equal(elements_of_input(sibling), I32S(1, 2), 8);
    assert_memory_equal(elements_of_input(middle), I32S(3, 4), 8);
}

static void an_assign_loop_that_never_reads_stays_bounded(void **state) {
    (void)state;
    ig_tensor *total = ig_zeros(cpu, IG_I32, IG_DIMS(1));
    for (int32_t step = 0; step < 20000; step++) {
        ig_scope scope = ig_scope_begin(context);
        assert_int_equal(ig_assign(&total, ig_add(total, VECTOR(cpu, step))), IG_OK);
        ig_scope_end(scope);
        assert_in_range(stats().bytes_live, 0, 8192);
    }
    assert_reads(total, 19999 * 10000);
}

static void an_assign_loop_lets_go_of_the_batches_that_it_has_summed(void **state) {
    (void)state;
    assert_int_equal(ig_set_memory_limit(cpu, (uint64_t)16 * MIB), IG_OK);
    ig_tensor *total = ig_zeros(cpu, IG_I32, IG_DIMS(1));
    for (int step = 0; step < 100; step++) {
        ig_scope scope = ig_scope_begin(context);
        ig_tensor *batch = ig_ones(cpu, IG_I32, IG_DIMS(COUNT));
        assert_int_equal(evaluate(batch), IG_OK);
        assert_int_equal(ig_assign(&total, ig_add(total, ig_sum(batch, IG_I32))), IG_OK);
        ig_scope_end(scope);
    }
    assert_reads(total, 100 * COUNT);
}

static void count_down(void *user) { --*(int *)user; }

static void an_assign_loop_lets_go_of_wrapped_batches_too(void **state) {
    (void)state;
    static int32_t batch[COUNT] = {1};
    assert_int_equal(ig_set_memory_limit(cpu, (uint64_t)16 * MIB), IG_OK);
    ig_tensor *total = ig_zeros(cpu, IG_I32, IG_DIMS(1));
    int held = 0;
    for (int step = 0; step < 100; step++) {
        ig_scope scope = ig_scope_begin(context);
        held++;
        ig_tensor *x = ig_wrap(cpu, IG_I32, IG_DIMS(COUNT), IG_NO_DIMS, batch, count_down, &held);
        assert_int_equal(ig_assign(&total, ig_add(total, ig_sum(x, IG_I32))), IG_OK);
        ig_scope_end(scope);
        assert_in_range(held, 0, 12);
    }
    assert_reads(total, 100);
    assert_int_equal(held, 0);
}

static void the_states_of_a_chain_are_read_in_any_order_without_starting_over(void **state) {
    (void)state;
    enum { STATES = 2000 };
    static ig_tensor *states[STATES];
    static int32_t expected[STATES];
    for (int kind = 0; kind < 4; kind++) {
        ig_tensor *x = VECTOR(cpu, 1), *y = VECTOR(cpu, 2);
        uint32_t a = 1, b = 2;
        for (int step = 0; step < STATES; step++) {
            ig_tensor *sum = ig_bitwise_xor(ig_add(x, y), y);
            uint32_t c = (a + b) ^ b;
            x = ig_add_scalar(y, 1), a = b + 1;
            states[step] = y = sum;
            expected[step] = (int32_t)(b = c);
        }
        int64_t walked = 0;
        for (int turn = 0; turn < STATES; turn++) {
            int step = STATES - 1 - (kind / 2 ? turn * 1237 % STATES : turn);
            assert_reads(kind % 2 ? ig_max(states[step]) : states[step], expected[step]);
            walked += context->walk.count;
        }
        assert_in_range(walked, STATES, 100 * STATES); /* starting over takes 3,000 each */
    }
}

static void a_loop_that_reads_beside_its_state_is_linear(void **state) {
    (void)state;
    for (int scoped = 0; scoped < 2; scoped++) {
        ig_tensor *x = ig_zeros(cpu, IG_I32, IG_DIMS(100));
        for (int32_t step = 1; step <= 500; step++) {
            ig_scope scope = ig_scope_begin(context);
            ig_assign(&x, ig_add_scalar(x, 1));
            assert_reads(ig_sum(x, IG_I32), 100 * step);
            assert_in_range(context->walk.count, 1, 32);
            if (scoped) ig_scope_end(scope);
        }
    }
}

static void only_costly_intermediates_that_are_used_again_are_kept(void **state) {
    (void)state;
    ig_tensor *x = counting(cpu, 2048);
    ig_tensor *cheap = ig_neg(ig_flip(x, IG_DIMS(0)));
    ig_tensor *costly = ig_cumsum(x, 0, IG_I32);
    ig_tensor *vast = ig_expand(ig_cummax(x, 0), IG_DIMS(2048, 2048));
    for (int turn = 0; turn < 2; turn++) {
        assert_null(ig_node_of(costly)->storage);
        assert_reads(ig_max(cheap), 0);
        assert_reads(ig_max(costly), 2047 * 1024);
        assert_reads(ig_max(vast), 2047);
    }
    assert_non_null(ig_node_of(costly)->storage);
    assert_null(ig_node_of(cheap)->storage);
    assert_null(ig_node_of(vast)->storage);
}

static void keeping_an_intermediate_never_fails_a_read(void **state) {
    (void)state;
    ig_tensor *x = counting(open_remote(0), COUNT);
    ig_tensor *y = x;
    for (int step = 0; step < 20; step++) y = ig_bitwise_xor(ig_neg(y), x);
    assert_reads(ig_slice_dim(y, 0, 0, 1, 1), 0);
    remote.limit = MIB + MIB / 2;
    assert_reads(ig_neg(ig_slice_dim(y, 0, 0, 1, 1)), 0);
    assert_null(ig_node_of(y)->storage);
}

static void a_kept_fault_spares_the_results_beside_it(void **state) {
    (void)state;
    ig_tensor *x = VECTOR(cpu, 1, 0);
    ig_tensor *y = ig_cumsum(ig_div(x, x), 0, IG_I32);
    assert_fails(evaluate(ig_neg(y)), IG_DATA_FAULT, "div:");
    ig_tensor *results[] = {ig_neg(x), ig_abs(y)};
    assert_fails(ig_eval(results, 2), IG_DATA_FAULT, "div:");
    assert_non_null(ig_node_of(y)->storage);
    assert_reads(results[0], -1, 0);
    assert_fails(evaluate(y), IG_DATA_FAULT, "div:");
}

static const int32_t *address(ig_tensor *x) {
    const int32_t *data = ig_data(x, IG_I32, NULL);
    assert_non_null(data);
    return data;
}

static ig_tensor *from(ig_tensor *x, int64_t start) { return ig_slice_dim(x, 0, start, IG_END, 1); }

static void only_a_large_dense_range_shares_memory(void **state) {
    (void)state;
    ig_tensor *x = counting(cpu, COUNT), *most = ig_reshape(from(x, 6), IG_DIMS(-1, 1, 2));
    assert_ptr_equal(address(most), address(x) + 6);
    assert_ptr_equal(address(from(most, 5)), address(x) + 16);
    ig_tensor *quarter = from(x, COUNT - COUNT / 4);
    assert_ptr_equal(address(quarter), address(x) + COUNT - COUNT / 4);
    assert_int_equal(stats().bytes_live, MIB);
    assert_ptr_not_equal(address(from(quarter, 1)), address(quarter) + 1);
    assert_int_equal(address(ig_flip(from(x, 1), IG_DIMS(0)))[1], COUNT - 2);
    assert_int_equal(address(ig_slice_dim(x, 0, 0, IG_END, 2))[1], 2);
    assert_int_equal(address(from(counting(open_remote(0), COUNT), 1))[0], 1);

    ig_tensor *wrapped = ig_wrap(cpu, IG_I32, IG_DIMS(COUNT), IG_NO_DIMS, address(x), NULL, NULL);
    assert_ptr_equal(address(from(wrapped, 1)), address(x) + 1);
    assert_ptr_not_equal(address(from(wrapped, COUNT - 9999)), address(x) + COUNT - 9999);

    ig_tensor *faulted = ig_div(x, x);
    assert_fails(evaluate(faulted), IG_DATA_FAULT, "div:");
    assert_fails(evaluate(from(faulted, 1)), IG_DATA_FAULT, "div:");
}

static void neither_a_range_nor_its_base_is_overwritten(void **state) {
    (void)state;
    for (int kept = 0; kept < 2; kept++) {
        ig_scope outer = ig_scope_begin(context), inner = ig_scope_begin(context);
        ig_tensor *x = counting(cpu, COUNT), *pair[] = {x, from(x, 1)};
        assert_int_equal(evaluate(pair[1]), IG_OK);
        ig_retain(pair[kept]);
        assert_int_equal(address(ig_scope_return(inner, ig_neg(pair[!kept])))[1], kept - 2);
        assert_int_equal(address(pair[kept])[1], 1 + kept);
        ig_release(pair[kept]);
        ig_scope_end(outer);
        assert_int_equal(stats().bytes_live, 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RUNTIME_TEST(a_block_is_large_enough_and_wastes_little),
        RUNTIME_TEST(the_most_recent_block_is_reused),
        RUNTIME_TEST(the_pool_stays_near_the_peak_as_sizes_change),
        RUNTIME_TEST(a_temporary_borrows_a_larger_block_rather_than_evict_it),
        RUNTIME_TEST(a_warm_loop_allocates_nothing),
        RUNTIME_TEST(a_full_device_is_trimmed_and_then_names_the_op),
        RUNTIME_TEST(an_assigned_variable_is_updated_in_place),
        RUNTIME_TEST(a_variable_is_updated_in_place_when_only_its_consumer_is_read),
        RUNTIME_TEST(a_source_that_can_still_be_reached_is_not_overwritten),
        RUNTIME_TEST(only_a_large_dense_range_shares_memory),
        RUNTIME_TEST(neither_a_range_nor_its_base_is_overwritten),
        RUNTIME_TEST(an_assign_loop_that_never_reads_stays_bounded),
        RUNTIME_TEST(an_assign_loop_lets_go_of_the_batches_that_it_has_summed),
        RUNTIME_TEST(an_assign_loop_lets_go_of_wrapped_batches_too),
        RUNTIME_TEST(the_states_of_a_chain_are_read_in_any_order_without_starting_over),
        RUNTIME_TEST(a_loop_that_reads_beside_its_state_is_linear),
        RUNTIME_TEST(only_costly_intermediates_that_are_used_again_are_kept),
        RUNTIME_TEST(keeping_an_intermediate_never_fails_a_read),
        RUNTIME_TEST(a_kept_fault_spares_the_results_beside_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
