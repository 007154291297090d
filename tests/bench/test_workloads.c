/* The benchmark's workloads in C give what NumPy gives for workloads.py, and its applications give
 * what their hand-written loops give. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "tests/bench/applications/catalog.h"
#include "tests/support/tool.h"

static const int sizes[] = {12, 18};

/* From `peers.py --peers numpy --sizes 12,18`. */
static const struct {
    const char *name;
    uint64_t digests[COUNT_OF(sizes)];
} expected[] = {
    {"axpy", {0x29105a1dc7adf691, 0x0828089bce2f3cae}},
    {"hash_pair", {0x6dfe8968d7cf8633, 0xd5488722e4d112f8}},
    {"requantize", {0xedb8f04c107e828c, 0xe02af647ea70cec4}},
    {"rgb_to_gray", {0x17f40660467fd1ce, 0x35696166d8e873f4}},
    {"sobel", {0xf1ba199f51bd1c0f, 0x9b951b077eb2519c}},
    {"life", {0x9e3b7751dd7041db, 0xf145dc29fd42c299}},
    {"civil_date", {0xd9c0bb4f1fbe5fb6, 0xa9cb70e8529b24bd}},
    {"mandelbrot", {0x8506e310794481c0, 0x3567a18499eaa20f}},
    {"filter_sum", {0xfb7ebfd5921e447d, 0x20cd47dc9c65fc0c}},
    {"nearest_l1", {0xc0dd6f0a32bebc71, 0x2fa886ec7f4aa488}},
    {"transpose_add", {0xeb78710cb502cece, 0x80e79c5d7d3ab007}},
    {"lookup", {0xb5c8d74b04281ce3, 0xe0365901ec588594}},
    {"column_dot", {0x36ed836af7379003, 0xb22c628770adf042}},
    {"integral_image", {0xb47764adb6ebe60d, 0xf882a9ccffe3602f}},
    {"prefix_sum", {0xcfff0f6fc5d5fcaf, 0x9fbabc0cdebd5e7b}},
    {"row_argmin", {0xea1162d3cd4b713c, 0x9e031a808f35625f}},
    {"histogram", {0xc0071a2909812a08, 0x18012f909b5f98ba}},
    {"group_sum", {0x863d729748e90368, 0x0a8ba5610d097c88}},
    {"sort", {0x1d2b332f11b9cbc9, 0x61749565f330abe5}},
    {"argsort", {0xbedf70dea0227069, 0x8a848f74c2bc8450}},
    {"top16", {0x613cae0894e6c743, 0x9430c63b1163420b}},
    {"matmul_i8", {0x29082d4386e234fc, 0x97a32d13833d1436}},
    {"matmul_i32", {0x8cb1f723e2d1cc7c, 0x445fb1d621c5fe18}},
};

static uint64_t digest_of(const workload *load, int size) {
    ig_context *context = ig_context_new();
    ig_tensor *inputs[MAX_INPUTS];
    assert_int_equal(make_inputs(load, size, ig_device_get(context, "cpu"), inputs), IG_OK);
    ig_tensor *result = load->record(inputs);
    size_t byte_count;
    const void *bytes = ig_data(result, ig_dtype_of(result), &byte_count);
    if (!bytes) fail_msg("%s: %s", load->name, ig_error_message());
    uint64_t digest = bytes ? XXH64(bytes, byte_count, 0) : 0;
    ig_context_free(context);
    return digest;
}

static void digests_equal_the_peers(void **state) {
    (void)state;
    assert_int_equal(COUNT_OF(expected), workload_count);
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        for (size_t size = 0; size < COUNT_OF(sizes); size++)
            if (digest_of(find_workload(expected[i].name), sizes[size]) !=
                expected[i].digests[size])
                fail_msg("%s differs at 2^%d", expected[i].name, sizes[size]);
}

static void applications_equal_their_loops(void **state) {
    (void)state;
    const workload *load;
    for (size_t i = 0; (load = application_at(i, NULL)); i++)
        for (size_t size = 0; size < COUNT_OF(sizes); size++) {
            ig_context *context = ig_context_new();
            contest sides;
            if (!open_contest(&sides, load, sizes[size], ig_device_get(context, "cpu")))
                fail_msg("%s differs at 2^%d", load->name, sizes[size]);
            close_contest(&sides);
            ig_context_free(context);
        }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(digests_equal_the_peers),
                                       cmocka_unit_test(applications_equal_their_loops)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
