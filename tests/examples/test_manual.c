/* Runs the manual's fragments of C, which manual.cmake extracts. Each is included after the names
 * that it takes for granted. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <ingot.h>

#include <cmocka.h>

enum { WIDTH = 5 };

static ig_context *context;
static ig_device *device;

static ig_tensor *advance(ig_tensor *x) { return ig_add_scalar(x, 3); }
static ig_tensor *record_next_frame(ig_tensor *frame) { return advance(frame); }

static ig_tensor *next_row(ig_device *on) {
    static int calls;
    return ig_full(on, IG_I32, IG_DIMS(WIDTH), ++calls);
}

#define I32(...)                                                                                   \
    ig_from_data(device, IG_I32, IG_DIMS(IG_COUNT(int32_t, __VA_ARGS__)),                          \
                 (int32_t[]){__VA_ARGS__}, sizeof(int32_t[]){__VA_ARGS__})

/* Compares the tensor's elements, cast to i32, in row-major order. */
#define assert_holds(tensor, ...)                                                                  \
    check_elements(tensor, (int32_t[]){__VA_ARGS__}, sizeof(int32_t[]){__VA_ARGS__})

static void check_elements(ig_tensor *tensor, const int32_t *expected, size_t bytes) {
    size_t size;
    const void *found = ig_data(ig_cast(tensor, IG_I32), IG_I32, &size);
    if (!found) fail_msg("%s", ig_error_message());
    assert_int_equal(size, bytes);
    assert_memory_equal(found, expected, bytes);
}

static ig_tensor *grey_image(void) {
    return ig_reshape(ig_cast(I32(10, 90, 20, 40, 30, 60), IG_U8), IG_DIMS(2, 3));
}

static void data(void **state) {
    (void)state;
    enum { height = 4, width = WIDTH, BYTES = height * width * 3 };
    uint8_t *pixels = malloc(BYTES), found[height][width];
    assert_non_null(pixels);
    for (int i = 0; i < BYTES; i++) pixels[i] = (uint8_t)i;
#include "manual/guide_getting_data_in.inc"
    assert_int_equal(ig_read(green, IG_U8, found, sizeof found), IG_OK);
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++)
            assert_int_equal(found[y][x], ((height - 1 - y) * width + x) * 3 + 1);
}

static void writing_into_your_memory(void **state) {
    (void)state;
    enum { pitch = 10 };
    uint8_t rgba[2 * pitch] = {0};
    ig_tensor *grey = ig_reshape(ig_arange(device, IG_U8, 0, 4, 1), IG_DIMS(2, 2));
#include "manual/guide_writing_into_your_memory.inc"
    assert_int_equal(status, IG_OK);
    const uint8_t expected[2 * pitch] = {[3] = 255, [7] = 254, [13] = 253, [17] = 252};
    assert_memory_equal(rgba, expected, sizeof rgba);
}

static void loops(void **state) {
    (void)state;
    enum { rows = 7 };
    int32_t found[rows][WIDTH];
    ig_tensor *table = ig_zeros(device, IG_I32, IG_DIMS(rows, WIDTH));
#include "manual/guide_loops.inc"
    assert_int_equal(ig_read(table, IG_I32, found, sizeof found), IG_OK);
    for (int i = 0; i < rows * WIDTH; i++)
        assert_int_equal(found[i / WIDTH][i % WIDTH], i / WIDTH + 1);
}

static void deferred_reads(void **state) {
    (void)state;
    uint8_t out[WIDTH] = {0};
    size_t size = sizeof out;
    ig_tensor *frame = ig_arange(device, IG_U8, 1, WIDTH + 1, 1);
#include "manual/guide_deferred_reads.inc"
    for (int i = 0; i < WIDTH; i++) assert_int_equal(out[i], i + 1);
    assert_int_equal(ig_read(frame, IG_U8, out, size), IG_OK);
    for (int i = 0; i < WIDTH; i++) assert_int_equal(out[i], i + 4);
}

static void captured_functions(void **state) {
    (void)state;
    enum { count = 2 };
    const int32_t powers[] = {1, 10, 100, 1000}, samples[count][4] = {{1, 2, 3, 4}, {5, 6, 7, 8}};
    ig_tensor *weights = ig_from_data(device, IG_I32, IG_DIMS(4), powers, sizeof powers);
    int64_t scores[count] = {0};
#include "manual/capture_top.inc"
    assert_int_equal(scores[0], 4321);
    assert_int_equal(scores[1], 8765);
}

static void several_outputs(void **state) {
    (void)state;
    int32_t found = 0;
#include "manual/capture_several_outputs.inc"
    assert_int_equal(ig_read(pair[1], IG_I32, &found, sizeof found), IG_OK);
    assert_int_equal(found, 89);
}

static void state_in_place(void **state) {
    (void)state;
    int32_t total = 0;
#include "manual/capture_updating_state_in_place.inc"
    assert_int_equal(ig_read(ig_sum(counts, IG_I32), IG_I32, &total, sizeof total), IG_OK);
    assert_int_equal(total, 40);
}

static void strided_arguments(void **state) {
    (void)state;
    enum { height = 2, width = 2, pitch = 3 };
    uint8_t in[] = {1, 2, 9, 3, 4, 9}, out[height * pitch] = {0};
    ig_tensor *input = ig_placeholder(device, IG_U8, IG_DIMS(height, width));
    ig_function *filter = ig_capture(&input, 1, (ig_tensor *[]){advance(input)}, 1);
#include "manual/capture_strided_arguments_and_results.inc"
    assert_int_equal(status, IG_OK);
    assert_memory_equal(out, ((uint8_t[]){4, 5, 0, 6, 7, 0}), sizeof out);
}

static void contrast_stretch(void **state) {
    (void)state;
    static char dot[8192];
    ig_tensor *image = ig_random(device, IG_U8, IG_DIMS(480, 640), 1);
    assert_int_equal(ig_eval(&image, 1), IG_OK);
    FILE *picture = fmemopen(dot, sizeof dot, "w");
#include "manual/fusion_top.inc"
    fclose(picture);
    assert_non_null(strstr(dot, "kernel 2"));
    assert_null(strstr(dot, "kernel 3"));
}

static void memory_limit(void **state) {
    (void)state;
#include "manual/limits_setting_a_memory_limit.inc"
    ig_set_memory_limit(device, 0);
    assert_int_equal(status, IG_NO_MEMORY);
    assert_holds(ig_slice_dim(sums, 0, 254, 257, 1), 255, 0, 1);
}

static void image_windows(void **state) {
    (void)state;
    enum { height = 2, width = 3 };
    ig_tensor *grey = grey_image();
#include "manual/images_windows.inc"
    assert_holds(dilated, 90, 90, 90, 90, 90, 90);
    assert_holds(box, 36, 41, 45, 36, 42, 47);
    assert_holds(median, 30, 30, 30, 40, 40, 60);
}

static void image_histogram(void **state) {
    (void)state;
    enum { height = 2, width = 3 };
    ig_tensor *grey = grey_image();
#include "manual/images_histograms_and_lookup_tables.inc"
    assert_holds(equalised, 42, 255, 85, 170, 127, 212);
}

static void image_warp(void **state) {
    (void)state;
    enum { height = 2, width = 3 };
    ig_tensor *image = grey_image();
#include "manual/images_warps.inc"
    assert_holds(sheared, 10, 90, 20, 30, 60, 60);
}

static void filtered_sum(void **state) {
    (void)state;
    ig_tensor *price = I32(7, 100, 3), *quantity = I32(10, 9, 20);
#include "manual/columns_filtering_before_a_sum.inc"
    assert_holds(total, 130);
}

static void many_rows_join_many(void **state) {
    (void)state;
    ig_tensor *left_key = I32(5, 9, 2, 5), *right_key = I32(5, 2, 7, 5, 2);
#include "manual/columns_many_to_many_joins.inc"
    assert_holds(left, 0, 0, 2, 2, 3, 3);
    assert_holds(right, 0, 3, 1, 4, 0, 3);
}

/* Output k has the weight k + 1 throughout, and every window covers the whole image. */
static void loaded_convolution(void **state) {
    (void)state;
    const char *path = "conv.safetensors", *name = "conv1.weight";
    ig_tensor *saved =
        ig_expand(ig_reshape(ig_cast(I32(1, 2), IG_F16), IG_DIMS(2, 1, 1, 1)), IG_DIMS(2, 3, 7, 7));
    assert_int_equal(ig_save_safetensors(&saved, &name, 1, NULL, path), IG_OK);
    ig_tensor *image = ig_ones(device, IG_F32, IG_DIMS(2, 4, 3));
#include "manual/inference_loading_weights.inc"
    assert_holds(y, 24, 48, 24, 48);
    assert_int_equal(remove(path), 0);
}

static void block_weights(void **state) {
    (void)state;
    enum { rows = 1 };
    uint8_t block[18] = {0x00, 0x40}; /* a scale of 2 */
    memset(block + 2, 0x88, 16);
    block[3] = 0x7B; /* weight 1 has the level 3, and weight 17 the level -1 */
    ig_tensor *blocks = ig_from_data(device, IG_U8, IG_DIMS(rows, 1, 18), block, sizeof block);
    ig_tensor *x = ig_unsqueeze(ig_arange(device, IG_F32, 0, 32, 1), 0);
#include "manual/inference_block_quantised_weights.inc"
    assert_holds(y, 2 * (3 - 17));
}

static void key_value_cache(void **state) {
    (void)state;
    enum { start = 1, end = 2 };
    ig_tensor *keys = ig_zeros(device, IG_F32, IG_DIMS(1, 4, 1));
    ig_tensor *new_keys = ig_full(device, IG_F32, IG_DIMS(1, 1, 1), log(3));
    ig_tensor *queries = ig_ones(device, IG_F32, IG_DIMS(1, 1, 1));
#include "manual/inference_the_key_value_cache.inc"
    assert_holds(ig_round(ig_mul_scalar(attention, 100)), 25, 75);
}

static void nested_ops(void **state) {
    (void)state;
    ig_tensor *x = grey_image(), *row = I32(100, 0, 10);
#include "manual/ops_top.inc"
    assert_holds(sums, 0 + 255 + 50, 20 + 90 + 170);
}

static void bitcast(void **state) {
    (void)state;
    ig_tensor *rgba = ig_reshape(ig_arange(device, IG_U8, 1, 5, 1), IG_DIMS(1, 1, 4));
#include "manual/ops_bitcasts.inc"
    assert_holds(pixels, 0x04030201);
}

static void slices(void **state) {
    (void)state;
    ig_tensor *image = grey_image();
#include "manual/ops_shape.inc"
    assert_holds(mirrored, 20, 20, 90, 10, 10, 60, 60, 30, 40, 40);
}

static void convolution_shapes(void **state) {
    (void)state;
    ig_tensor *x = ig_ones(device, IG_U8, IG_DIMS(224, 224, 3));
    ig_tensor *w = ig_ones(device, IG_I8, IG_DIMS(7, 7, 3, 64));
#include "manual/ops_convolution_and_pooling.inc"
    assert_memory_equal(ig_shape(pooled).values, IG_DIMS(56, 56, 64).values, 3 * sizeof(int64_t));
}

static void guarded_division(void **state) {
    (void)state;
    ig_tensor *x = I32(6, 7), *y = I32(3, 0);
#include "manual/ops_faults.inc"
    assert_holds(safe, 2, 7);
}

static void rows_of_each_group(void **state) {
    (void)state;
    ig_tensor *key = I32(70, 30, 70, 50, 30, 70);
#include "manual/columns_the_rows_of_each_group.inc"
    assert_holds(rows, 1, 4, 3, 0, 2, 5);
    assert_holds(first, 1, 3, 0);
    assert_holds(last, 4, 3, 5);
}

static void rolling_windows(void **state) {
    (void)state;
    enum { n = 2 };
    ig_tensor *x = I32(1, 5, 5, -1);
#include "manual/columns_rolling_windows.inc"
    assert_holds(highest, 5, 5, 5);
    assert_holds(variance, 4, 0, 9);
}

/* The fragments that profile print to stdout, which here means `printed`. */
static char summary[8192];
static FILE *printed;
#undef stdout
#define stdout printed

static int open_summary(void **state) {
    (void)state;
    printed = fmemopen(summary, sizeof summary, "w");
    return !printed;
}

static void assert_summary_names(ig_status status, const char *first, const char *second) {
    assert_int_equal(status, IG_OK);
    assert_int_equal(fclose(printed), 0);
    if (!strstr(summary, first) || !strstr(summary, second)) fail_msg("%s", summary);
}

static ig_tensor *denoise(ig_tensor *x) { return ig_sort(x, 1, IG_ASCENDING); }
static ig_tensor *sharpen(ig_tensor *x) { return advance(x); }
static ig_tensor *linear(ig_tensor *x, ig_tensor *weights) { return ig_matmul(x, weights, IG_F32); }

static bool next_frame(uint8_t *in) {
    static const uint8_t frames[][2] = {{9, 1}, {20, 4}, {3, 50}};
    static int count;
    if (count == 3) return false;
    memcpy(in, frames[count++], sizeof *frames);
    return true;
}

static void state_between_frames(void **state) {
    (void)state;
    enum { height = 1, width = 2 };
    uint8_t in[width], out[width] = {0};
#include "manual/images_keeping_state_between_frames.inc"
    assert_int_equal(status, IG_OK);
    assert_memory_equal(out, ((uint8_t[]){4 - 3, 50 - 20}), sizeof out);
}

static void profiled_pipeline(void **state) {
    (void)state;
    uint8_t out[64][64];
    ig_tensor *frame = ig_random(device, IG_U8, IG_DIMS(64, 64), 1);
#include "manual/images_finding_a_slow_step.inc"
    assert_summary_names(status, "denoise", "sharpen");
}

static void profiled_layers(void **state) {
    (void)state;
    enum { layer_count = 2 };
    ig_tensor *x = ig_random(device, IG_F32, IG_DIMS(64, 64), 1), *weights[layer_count] = {x, x};
#include "manual/inference_finding_a_slow_step.inc"
    assert_summary_names(status, "layer 0", "layer 1");
}

static void profiled_query(void **state) {
    (void)state;
    ig_tensor *amount = ig_random(device, IG_I32, IG_DIMS(4096), 1);
#include "manual/columns_finding_a_slow_step.inc"
    assert_summary_names(status, "filter", "distinct");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(data),
        cmocka_unit_test(writing_into_your_memory),
        cmocka_unit_test(loops),
        cmocka_unit_test(deferred_reads),
        cmocka_unit_test(captured_functions),
        cmocka_unit_test(several_outputs),
        cmocka_unit_test(state_in_place),
        cmocka_unit_test(strided_arguments),
        cmocka_unit_test(contrast_stretch),
        cmocka_unit_test(memory_limit),
        cmocka_unit_test(image_windows),
        cmocka_unit_test(image_histogram),
        cmocka_unit_test(image_warp),
        cmocka_unit_test(filtered_sum),
        cmocka_unit_test(many_rows_join_many),
        cmocka_unit_test(loaded_convolution),
        cmocka_unit_test(block_weights),
        cmocka_unit_test(key_value_cache),
        cmocka_unit_test(nested_ops),
        cmocka_unit_test(bitcast),
        cmocka_unit_test(slices),
        cmocka_unit_test(convolution_shapes),
        cmocka_unit_test(guarded_division),
        cmocka_unit_test(rows_of_each_group),
        cmocka_unit_test(rolling_windows),
        cmocka_unit_test(state_between_frames),
        cmocka_unit_test_setup(profiled_pipeline, open_summary),
        cmocka_unit_test_setup(profiled_layers, open_summary),
        cmocka_unit_test_setup(profiled_query, open_summary),

    };
    context = ig_context_new();
    device = ig_device_get(context, "cpu");
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    ig_context_free(context);
    return failures;
}
