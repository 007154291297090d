/* The packed forms that are kept of a matmul's weights. */
#include "tests/support/folder.h"
#include "tests/support/noise.h"
#include "tests/support/runtime.h"

enum { ROWS = 20, SIDE = 128, PACKED_BYTES = SIDE * SIDE * 4 };

static ig_tensor *weights_of(int value) {
    ig_tensor *weights = ig_full(cpu, IG_I32, IG_DIMS(SIDE, SIDE), value);
    assert_int_equal(evaluate(weights), IG_OK);
    return weights;
}

/* Multiplies ones by weights that are all `value`. */
static void multiply(ig_tensor *weights, int value) {
    ig_scope scope = ig_scope_begin(context);
    ig_tensor *x = ig_ones(cpu, IG_I32, IG_DIMS(ROWS, SIDE));
    const int32_t *sums = ig_data(ig_matmul(x, weights, IG_I32), IG_I32, NULL);
    assert_non_null(sums);
    for (int k = 0; k < ROWS * SIDE; k++) assert_int_equal(sums[k], SIDE * value);
    ig_scope_end(scope);
}

static uint64_t packed_forms(uint64_t before) {
    return (stats().bytes_live - before) / PACKED_BYTES;
}

static void weights_are_packed_from_their_second_use_until_a_trim(void **state) {
    (void)state;
    ig_tensor *weights = weights_of(3);
    uint64_t before = stats().bytes_live;
    for (uint64_t use = 0; use < 4; use++) {
        multiply(weights, 3);
        assert_int_equal(packed_forms(before), use > 0);
    }
    assert_int_equal(ig_device_trim(cpu), IG_OK);
    assert_int_equal(stats().bytes_live, before);
    multiply(weights, 3);
}

static void a_packed_form_ends_with_its_weights(void **state) {
    (void)state;
    for (int value = 1; value < 4; value++) {
        ig_scope scope = ig_scope_begin(context);
        ig_tensor *weights = weights_of(value);
        for (int use = 0; use < 3; use++) multiply(weights, value);
        ig_scope_end(scope);
        assert_int_equal(stats().bytes_live, 0);
    }
}

static void weights_that_are_updated_in_place_are_packed_again(void **state) {
    (void)state;
    ig_tensor *weights = NULL;
    for (int value = 1; value < 5; value++) {
        ig_scope scope = ig_scope_begin(context);
        ig_assign(&weights, weights ? ig_add_scalar(weights, 1) : weights_of(1));
        ig_scope_end(scope);
        assert_int_equal(evaluate(weights), IG_OK);
        for (int use = 0; use < 3; use++) multiply(weights, value);
    }
}

static void borrowed_memory_is_read_each_time(void **state) {
    (void)state;
    static int32_t memory[SIDE * SIDE];
    ig_tensor *weights = ig_wrap(cpu, IG_I32, IG_DIMS(SIDE, SIDE), IG_NO_DIMS, memory, NULL, NULL);
    for (int value = 1; value < 5; value++) {
        for (int k = 0; k < SIDE * SIDE; k++) memory[k] = value;
        multiply(weights, value);
    }
}

static void a_mapped_file_is_packed(void **state) {
    (void)state;
    folder home = make_folder();
    char path[64];
    snprintf(path, sizeof path, "%s/weights.npy", home.path);
    assert_int_equal(ig_save_npy(weights_of(5), path), IG_OK);
    ig_tensor *weights = ig_map_npy(cpu, path);
    remove_folder(&home);
    uint64_t before = stats().bytes_live;
    for (int use = 0; use < 3; use++) multiply(weights, 5);
    assert_int_equal(packed_forms(before), 1);
}

static void packed_forms_give_way_under_a_limit(void **state) {
    (void)state;
    enum { COUNT = 8, LIMIT = 16 * PACKED_BYTES };
    assert_int_equal(ig_set_memory_limit(cpu, LIMIT), IG_OK);
    ig_tensor *weights[COUNT];
    for (int k = 0; k < COUNT; k++) weights[k] = weights_of(k);
    uint64_t before = stats().bytes_live;
    for (int use = 0; use < 3 * COUNT; use++) multiply(weights[use % COUNT], use % COUNT);
    assert_in_range(packed_forms(before), 1, 4);
    for (int k = 0; k < COUNT - 1; k++) weights_of(0);
    assert_int_equal(stats().bytes_live, LIMIT - PACKED_BYTES);
}

/* A slice, a transpose and the whole are three forms of the same contents. */
static void floats_have_the_same_bits_packed_or_not(void **state) {
    (void)state;
    ig_tensor *x = ig_sqrt(ig_cast(noise_tensor(cpu, IG_U8, IG_DIMS(70, 600), 1, 0), IG_F32));
    ig_tensor *w = ig_sqrt(ig_cast(noise_tensor(cpu, IG_U8, IG_DIMS(600, 600), 2, 0), IG_F32));
    assert_int_equal(ig_eval((ig_tensor *[]){x, w}, 2), IG_OK);
    const void *first[3];
    for (int use = 0; use < 12; use++) {
        assert_int_equal(ig_set_threads(context, 1 + use / 3), IG_OK);
        ig_tensor *right = use % 3 == 0   ? w
                           : use % 3 == 1 ? ig_swap_dims(w, 0, 1)
                                          : ig_slice_dim(w, 1, 7, 90, 1);
        size_t size;
        const void *sums = ig_data(ig_matmul(x, right, IG_F32), IG_F32, &size);
        if (use < 3) first[use] = sums;
        assert_memory_equal(sums, first[use % 3], size);
    }
}

static void so_do_those_of_a_batch_whose_rows_lie_apart(void **state) {
    (void)state;
    ig_tensor *x = ig_sqrt(ig_cast(noise_tensor(cpu, IG_U8, IG_DIMS(3, 30, 600), 1, 0), IG_F32));
    ig_tensor *w = ig_sqrt(ig_cast(noise_tensor(cpu, IG_U8, IG_DIMS(600, 70), 2, 0), IG_F32));
    assert_int_equal(ig_eval((ig_tensor *[]){x, w}, 2), IG_OK);
    const void *sums[2];
    size_t size;
    for (int use = 0; use < 2; use++)
        sums[use] = ig_data(ig_matmul(ig_slice_dim(x, 1, 0, 20, 1), w, IG_F32), IG_F32, &size);
    assert_memory_equal(sums[0], sums[1], size);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RUNTIME_TEST(weights_are_packed_from_their_second_use_until_a_trim),
        RUNTIME_TEST(a_packed_form_ends_with_its_weights),
        RUNTIME_TEST(weights_that_are_updated_in_place_are_packed_again),
        RUNTIME_TEST(borrowed_memory_is_read_each_time),
        RUNTIME_TEST(a_mapped_file_is_packed),
        RUNTIME_TEST(packed_forms_give_way_under_a_limit),
        RUNTIME_TEST(floats_have_the_same_bits_packed_or_not),
        RUNTIME_TEST(so_do_those_of_a_batch_whose_rows_lie_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
