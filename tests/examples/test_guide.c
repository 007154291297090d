/* Runs the code of docs/guide.md. Each block is included as <its section>.inc, after the names that
 * it takes for granted. */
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

static void laziness(void **state) {
    (void)state;
    int steps = 100;
    int64_t total = 0;
    ig_tensor *x = ig_zeros(device, IG_I32, IG_DIMS(WIDTH));
#include "guide/Laziness.inc"
    assert_int_equal(total, 3 * steps * WIDTH);
}

static void data(void **state) {
    (void)state;
    enum { height = 4, width = WIDTH, BYTES = height * width * 3 };
    uint8_t *pixels = malloc(BYTES), found[height][width];
    assert_non_null(pixels);
    for (int i = 0; i < BYTES; i++) pixels[i] = (uint8_t)i;
#include "guide/Data.inc"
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
#include "guide/Writing.inc"
    assert_int_equal(status, IG_OK);
    const uint8_t expected[2 * pitch] = {[3] = 255, [7] = 254, [13] = 253, [17] = 252};
    assert_memory_equal(rgba, expected, sizeof rgba);
}

static void loops(void **state) {
    (void)state;
    enum { rows = 7 };
    int32_t found[rows][WIDTH];
    ig_tensor *cache = ig_zeros(device, IG_I32, IG_DIMS(rows, WIDTH));
#include "guide/Loops.inc"
    assert_int_equal(ig_read(cache, IG_I32, found, sizeof found), IG_OK);
    for (int i = 0; i < rows * WIDTH; i++)
        assert_int_equal(found[i / WIDTH][i % WIDTH], i / WIDTH + 1);
}

static void deferred_reads(void **state) {
    (void)state;
    uint8_t out[WIDTH] = {0};
    size_t size = sizeof out;
    ig_tensor *frame = ig_arange(device, IG_U8, 1, WIDTH + 1, 1);
#include "guide/Deferred.inc"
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
#include "guide/Captured.inc"
    assert_int_equal(scores[0], 4321);
    assert_int_equal(scores[1], 8765);
}

static void several_outputs(void **state) {
    (void)state;
    int32_t found = 0;
#include "guide/Several.inc"
    assert_int_equal(ig_read(pair[1], IG_I32, &found, sizeof found), IG_OK);
    assert_int_equal(found, 89);
}

static void state_in_place(void **state) {
    (void)state;
    int32_t total = 0;
#include "guide/State.inc"
    assert_int_equal(ig_read(ig_sum(counts, IG_I32), IG_I32, &total, sizeof total), IG_OK);
    assert_int_equal(total, 40);
}

static void strided_arguments(void **state) {
    (void)state;
    enum { height = 2, width = 2, pitch = 3 };
    uint8_t in[] = {1, 2, 9, 3, 4, 9}, out[height * pitch] = {0};
    ig_tensor *input = ig_placeholder(device, IG_U8, IG_DIMS(height, width));
    ig_function *filter = ig_capture(&input, 1, (ig_tensor *[]){advance(input)}, 1);
#include "guide/Strided.inc"
    assert_int_equal(status, IG_OK);
    assert_memory_equal(out, ((uint8_t[]){4, 5, 0, 6, 7, 0}), sizeof out);
}

static void seeing_what_runs(void **state) {
    (void)state;
    static char dot[4096], rows[4096];
    ig_tensor *result = advance(ig_arange(device, IG_I32, 0, WIDTH, 1));
    FILE *picture = fmemopen(dot, sizeof dot, "w"), *table = fmemopen(rows, sizeof rows, "w");
#include "guide/Seeing.inc"
    fclose(picture);
    fclose(table);
    assert_non_null(strstr(dot, "kernel 1"));
    assert_non_null(strstr(rows, "1 kernel"));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(laziness),
                                       cmocka_unit_test(data),
                                       cmocka_unit_test(writing_into_your_memory),
                                       cmocka_unit_test(loops),
                                       cmocka_unit_test(deferred_reads),
                                       cmocka_unit_test(captured_functions),
                                       cmocka_unit_test(several_outputs),
                                       cmocka_unit_test(state_in_place),
                                       cmocka_unit_test(strided_arguments),
                                       cmocka_unit_test(seeing_what_runs)};
    if (sizeof tests / sizeof *tests != GUIDE_BLOCKS) {
        fprintf(stderr, "docs/guide.md has %d blocks of C: give each a test\n", GUIDE_BLOCKS);
        return 1;
    }
    context = ig_context_new();
    device = ig_device_get(context, "cpu");
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    ig_context_free(context);
    return failures;
}
