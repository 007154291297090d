/* Traces that repeat themselves. All is in integers, so any cut must give the reference's bits. */
#include "tests/support/programs.h"
#include "tests/support/tool.h"

enum { WIDTH = 96, LAYERS = 24, CAPACITY = 256, MOST_RESULTS = 2 * LAYERS + 1 };

static ig_tensor *matrix(ig_device *device, int64_t rows, uint64_t seed) {
    return noise_tensor(device, IG_I32, IG_DIMS(rows, WIDTH), seed, 0);
}

static ig_tensor *dense(ig_tensor *x, uint64_t seed) {
    ig_tensor *y = ig_matmul(x, matrix(ig_device_of(x), WIDTH, seed), IG_I32);
    return ig_bitwise_xor(ig_add(x, y), ig_bitwise_right_shift_scalar(y, 7));
}

static ig_tensor *stack_of_layers(ig_tensor *x) {
    for (uint64_t layer = 0; layer < 2 * LAYERS; layer++) x = dense(x, layer);
    return x;
}

static void equal_layers_share_a_plan(void **state) {
    (void)state;
    assert_int_equal(evaluate(stack_of_layers(input(IG_I32, IG_DIMS(1, WIDTH)))), IG_OK);
    assert_int_equal(stats().plans_built, 2); /* the whole, and a layer */
    assert_int_equal(stats().kernels_run, 4 * LAYERS);
    assert_equals_reference(stack_of_layers, IG_I32, IG_DIMS(1, WIDTH));
    assert_equals_reference(stack_of_layers, IG_I32, IG_DIMS(20, WIDTH));
}

static ig_tensor *quantised_layers(ig_tensor *x, ig_tensor *const *weights) {
    for (int layer = 0; layer < 2 * LAYERS; layer++)
        x = ig_cast(ig_bitwise_right_shift_scalar(ig_matmul(x, weights[layer], IG_I32), 5), IG_U8);
    return ig_cast(x, IG_I32);
}

static void assert_same(ig_tensor *got, ig_tensor *expected) {
    size_t size;
    const void *bytes = ig_data(got, IG_I32, &size);
    assert_non_null(bytes);
    assert_memory_equal(bytes, ig_data(expected, IG_I32, NULL), size);
}

static void each_layer_keeps_its_own_packed_weights(void **state) {
    (void)state;
    ig_device *devices[] = {cpu, ig_device_get(context, "reference")};
    ig_tensor *weights[2][2 * LAYERS], *results[2];
    for (int k = 0; k < 4 * LAYERS; k++)
        weights[k % 2][k / 2] =
            noise_tensor(devices[k % 2], IG_I8, IG_DIMS(WIDTH, WIDTH), (uint64_t)k / 2, 0);
    for (uint64_t seed = 0; seed < 3; seed++) {
        for (int k = 0; k < 2; k++)
            results[k] = quantised_layers(
                noise_tensor(devices[k], IG_U8, IG_DIMS(20, WIDTH), seed, 0), weights[k]);
        assert_same(results[0], results[1]);
    }
    assert_true(stats().plans_built > 2);
}

static uint64_t plans_for(ig_tensor *result) {
    uint64_t before = stats().plans_built;
    assert_int_equal(evaluate(result), IG_OK);
    return stats().plans_built - before;
}

static void no_cut_is_made_where_it_would_cost(void **state) {
    (void)state;
    assert_int_equal(plans_for(stack_of_layers(input(IG_I32, IG_DIMS(400, WIDTH)))), 1);

    ig_tensor *x = input(IG_I32, IG_DIMS(WIDTH));
    for (int step = 0; step < 100; step++) x = ig_add_scalar(ig_mul(x, x), 1);
    assert_int_equal(plans_for(x), 1);

    ig_tensor *weights = input(IG_I32, IG_DIMS(256, 256));
    x = input(IG_I32, IG_DIMS(1, 256));
    for (int step = 0; step < 100; step++) x = ig_matmul(x, ig_popcount(weights), IG_I32);
    assert_int_equal(plans_for(x), 1);
}

static ig_tensor *attend(ig_tensor *x, ig_tensor **cache, ig_tensor *weights, int64_t place) {
    ig_tensor *row = ig_matmul(x, weights, IG_I32);
    ig_assign(cache, ig_slice_assign(*cache, IG_SLICES({place, place + 1, 1}), row));
    ig_tensor *seen = ig_slice_dim(*cache, 0, 0, place + 1, 1);
    ig_tensor *scores = ig_matmul(x, ig_swap_dims(seen, 0, 1), IG_I32);
    return ig_add(x, ig_matmul(scores, seen, IG_I32));
}

/* Returns the last token's output. From the third on, each may build `most_plans`. */
static ig_tensor *generate(ig_device *device, uint64_t most_plans) {
    ig_tensor *caches[LAYERS], *weights[LAYERS], *x = ig_retain(matrix(device, 1, 1));
    ig_scope setup = ig_scope_begin(context);
    for (int layer = 0; layer < LAYERS; layer++) {
        caches[layer] = ig_retain(matrix(device, CAPACITY, 2));
        weights[layer] = ig_retain(matrix(device, WIDTH, (uint64_t)layer));
    }
    ig_scope_end(setup);
    const void *memory = ig_data(caches[5], IG_I32, NULL);
    for (int64_t place = 100; place < 106; place++) {
        ig_scope scope = ig_scope_begin(context);
        ig_tensor *y = x;
        for (int layer = 0; layer < LAYERS; layer++)
            y = dense(attend(y, &caches[layer], weights[layer], place), (uint64_t)layer);
        uint64_t plans = plans_for(y);
        if (place > 101) assert_in_range(plans, 1, most_plans);
        ig_release(x);
        x = ig_retain(y);
        ig_scope_end(scope);
    }
    if (device == cpu) assert_ptr_equal(ig_data(caches[5], IG_I32, NULL), memory);
    return x;
}

static void a_growing_cache_is_updated_in_place_and_planned_once_a_token(void **state) {
    (void)state;
    uint64_t before = stats().plans_built;
    ig_tensor *got = generate(cpu, 4);
    assert_true(stats().plans_built - before > 6);
    assert_same(got, generate(ig_device_get(context, "reference"), 1));
}

static void a_fault_stays_with_what_follows_from_it(void **state) {
    (void)state;
    ig_tensor *outputs[LAYERS], *x = matrix(cpu, 1, 1);
    for (int layer = 0; layer < LAYERS; layer++) {
        ig_tensor *divisor = VECTOR(cpu, layer != 13);
        outputs[layer] = x = ig_div(dense(x, (uint64_t)layer), divisor);
    }
    assert_fails(ig_eval(outputs, LAYERS), IG_DATA_FAULT, "div");
    assert_int_equal(stats().plans_built, 2);
    for (int layer = 0; layer < LAYERS; layer++)
        assert_int_equal(ig_data(outputs[layer], IG_I32, NULL) != NULL, layer < 13);
    ig_error_clear();
}

static void memory_does_not_grow_with_the_layers(void **state) {
    (void)state;
    assert_int_equal(ig_set_threads(context, 2), IG_OK);
    ig_tensor *weights = matrix(cpu, WIDTH, 1), *x = matrix(cpu, 100, 2);
    uint64_t before = stats().bytes_live;
    for (int layer = 0; layer < 500; layer++) x = ig_abs(ig_matmul(x, weights, IG_I32));
    assert_int_equal(plans_for(x), 2);
    assert_true(stats().bytes_peak - before < 1 << 20);
}

/* One op of a layer. `shared` was computed before the first, and `kept` becomes a result. */
static ig_tensor *random_op(uint64_t choice, ig_tensor *x, ig_tensor *earlier, ig_tensor *shared,
                            ig_tensor **kept) {
    ig_device *device = ig_device_of(x);
    switch (choice % 12) {
    case 0: return ig_add(x, earlier);
    case 1: return ig_bitwise_xor(x, shared);
    case 2: return ig_sub(x, ig_arange(device, IG_I32, 0, WIDTH, 1));
    case 3: return ig_select(x, 1, noise_tensor(device, IG_I32, IG_DIMS(WIDTH), 4, WIDTH));
    case 4: return ig_add(x, ig_max_dim(x, 1));
    case 5: return ig_sort(x, 1, IG_ASCENDING);
    case 6: return *kept = ig_reshape(ig_reshape(x, IG_DIMS(-1)), ig_shape(x));
    case 7: *kept = ig_slice_assign(matrix(device, 200, 5), IG_SLICES({3, 5, 1}), x); return x;
    case 8: *kept = ig_full(device, IG_I32, IG_DIMS(WIDTH), 3); return ig_mul(x, *kept);
    case 9: return ig_roll(ig_flip(x, IG_DIMS(0)), 1, 5);
    case 10: return ig_add_scalar(x, 0);
    default: return dense(x, choice);
    }
}

/* Returns the number of results, which are retained, so that all else can be overwritten. */
static size_t random_network(ig_device *device, uint64_t seed, ig_tensor **results) {
    ig_scope scope = ig_scope_begin(context);
    size_t count = 0;
    ig_tensor *x = matrix(device, 2, seed), *shared = ig_neg(matrix(device, 1, 3)), *earlier = x;
    for (uint64_t layer = 0; layer < LAYERS; layer++) {
        ig_tensor *first = x = dense(x, layer), *kept = NULL;
        for (uint64_t op = 0; op < 6; op++)
            x = random_op(noise_at(seed, op + 6 * (layer % 5 == 4)), x, earlier, shared, &kept);
        if (kept) results[count++] = ig_retain(kept);
        if (layer % (1 + seed % 4) == 0) earlier = first;
    }
    results[count++] = ig_retain(x);
    ig_scope_end(scope);
    return count;
}

static void assert_networks_are_right(ig_device *device, uint64_t seeds) {
    uint64_t cut = 0;
    for (uint64_t seed = 0; seed < seeds; seed++) {
        ig_tensor *expected[MOST_RESULTS], *got[MOST_RESULTS];
        size_t count = random_network(ig_device_get(context, "reference"), seed, expected);
        assert_int_equal(ig_eval(expected, count), IG_OK);
        random_network(device, seed, got);
        uint64_t before = stats().plans_built;
        assert_int_equal(ig_eval(got, count), IG_OK);
        cut += stats().plans_built - before > 1;
        for (size_t k = 0; k < count; k++) {
            assert_same(got[k], expected[k]);
            ig_release(got[k]);
            ig_release(expected[k]);
        }
    }
    assert_true(2 * cut > seeds);
}

static void random_networks_are_right(void **state) {
    (void)state;
    assert_networks_are_right(cpu, SANITIZED ? 20 : 150);
}

static void random_networks_are_right_on_a_gpu(void **state) {
    (void)state;
    const char *name = getenv("INGOT_DEVICE");
    ig_device *device = ig_device_get(context, name && *name ? name : "opencl");
    if (SANITIZED || !device) skip();
    assert_networks_are_right(device, 3);
}

static void a_captured_function_is_cut_only_on_a_host(void **state) {
    (void)state;
    ig_device *devices[] = {cpu, open_remote(0)};
    ig_tensor *expected = stack_of_layers(matrix(ig_device_get(context, "reference"), 1, 9));
    for (int k = 0; k < 2; k++) {
        ig_tensor *x = ig_placeholder(devices[k], IG_I32, IG_DIMS(1, WIDTH)),
                  *y = stack_of_layers(x);
        uint64_t before = stats().plans_built;
        ig_function *function = ig_capture(&x, 1, &y, 1);
        assert_int_equal(stats().plans_built - before, 2 - k);
        assert_same(ig_call(function, (ig_tensor *[]){matrix(devices[k], 1, 9)}, 1), expected);
    }
}

static void inputs_that_are_only_handed_on_have_slots_too(void **state) {
    (void)state;
    enum { COUNT = 1000 };
    static ig_tensor *in[COUNT], *out[COUNT];
    for (int k = 0; k < COUNT; k++) out[k] = in[k] = ig_placeholder(cpu, IG_I32, IG_DIMS(1, WIDTH));
    out[0] = stack_of_layers(in[0]);
    ig_function *function = ig_capture(in, COUNT, out, COUNT);
    for (int k = 0; k < COUNT; k++) in[k] = matrix(cpu, 1, (uint64_t)k);
    assert_int_equal(ig_call_all(function, in, COUNT, out, COUNT), IG_OK);
    assert_same(out[0], stack_of_layers(matrix(ig_device_get(context, "reference"), 1, 0)));
    assert_same(out[COUNT - 1], in[COUNT - 1]);
}

static void profiles_and_kernels_cover_every_segment(void **state) {
    (void)state;
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    ig_tensor *result = stack_of_layers(input(IG_I32, IG_DIMS(1, WIDTH)));
    assert_int_equal(ig_write_kernels(&result, 1, stream), IG_OK);
    assert_int_equal(ig_write_dot(&result, 1, IG_DOT_FUSED, stream), IG_OK);
    assert_int_equal(ig_write_profile(&result, 1, stream), IG_OK);
    fclose(stream);
    assert_int_equal(count_in(text, ": as segment 1\n"), 2 * LAYERS - 1);
    assert_int_equal(count_in(text, " library "), 1);
    assert_non_null(strstr(strstr(text, "GB/s"), "%     48 ")); /* the runs of the matmul's row */
    assert_non_null(strstr(text, "a later segment reads it"));
    free(text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RUNTIME_TEST(equal_layers_share_a_plan),
        RUNTIME_TEST(each_layer_keeps_its_own_packed_weights),
        RUNTIME_TEST(no_cut_is_made_where_it_would_cost),
        RUNTIME_TEST(a_growing_cache_is_updated_in_place_and_planned_once_a_token),
        RUNTIME_TEST(a_fault_stays_with_what_follows_from_it),
        RUNTIME_TEST(memory_does_not_grow_with_the_layers),
        RUNTIME_TEST(random_networks_are_right),
        RUNTIME_TEST(random_networks_are_right_on_a_gpu),
        RUNTIME_TEST(a_captured_function_is_cut_only_on_a_host),
        RUNTIME_TEST(inputs_that_are_only_handed_on_have_slots_too),
        RUNTIME_TEST(profiles_and_kernels_cover_every_segment),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
