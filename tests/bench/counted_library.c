/* For count_arm_library.py: evaluates ops that run in the CPU's own vector loops, each between two
 * calls of `mark`, and prints their names. */
#include <stdio.h>
#include <string.h>

#include "tests/support/tool.h"

enum { SIDE = 128, COUNT = SIDE * SIDE };

static __attribute__((noinline)) void mark(void) { __asm__ volatile("" ::: "memory"); }

static ig_device *device;

static ig_tensor *stored(ig_tensor *x) { return ig_eval(&x, 1) == IG_OK ? x : NULL; }

static ig_tensor *noise(ig_dtype dtype, ig_dims shape) {
    static uint64_t seed;
    if (dtype == IG_F32 || dtype == IG_F64)
        return stored(ig_random_normal(device, dtype, shape, 0, 1, ++seed));
    return stored(ig_random(device, dtype, shape, ++seed));
}

static ig_tensor *square(ig_dtype dtype) { return noise(dtype, IG_DIMS(SIDE, SIDE)); }
static ig_tensor *line(ig_dtype dtype) { return noise(dtype, IG_DIMS(COUNT)); }

static ig_tensor *look_up(ig_dtype dtype, int entries) {
    return ig_select(noise(dtype, IG_DIMS(entries)), 0,
                     ig_bitwise_and_scalar(line(IG_U8), entries - 1));
}

static ig_tensor *transposed(ig_tensor *x) { return ig_permute(x, IG_DIMS(1, 0)); }

static ig_tensor *convolution(void) {
    ig_windows same = {.before = IG_DIMS(1, 1), .after = IG_DIMS(1, 1)};
    return ig_conv(noise(IG_U8, IG_DIMS(1, 14, 14, 32)), noise(IG_I8, IG_DIMS(3, 3, 32, 32)), same,
                   1, IG_I32);
}

/* X(name, the op on stored inputs) */
#define WORKLOADS(X)                                                                               \
    X(matmul_i8, ig_matmul(square(IG_I8), square(IG_I8), IG_I32))                                  \
    X(matmul_u8_i8, ig_matmul(square(IG_U8), square(IG_I8), IG_I32))                               \
    X(matmul_i16, ig_matmul(square(IG_I16), square(IG_I16), IG_I32))                               \
    X(matmul_i32, ig_matmul(square(IG_I32), square(IG_I32), IG_I32))                               \
    X(matmul_i64, ig_matmul(square(IG_I64), square(IG_I64), IG_I64))                               \
    X(matmul_f32, ig_matmul(square(IG_F32), square(IG_F32), IG_F32))                               \
    X(matmul_f64, ig_matmul(square(IG_F64), square(IG_F64), IG_F64))                               \
    X(row_by_rows_i8,                                                                              \
      ig_matmul(noise(IG_I8, IG_DIMS(1, 512)), noise(IG_I8, IG_DIMS(512, 256)), IG_I32))           \
    X(row_by_columns_i8, ig_matmul(noise(IG_I8, IG_DIMS(1, 512)),                                  \
                                   transposed(noise(IG_I8, IG_DIMS(256, 512))), IG_I32))           \
    X(convolution_u8_i8, convolution())                                                            \
    X(sort_i16, ig_sort(line(IG_I16), 0, IG_ASCENDING))                                            \
    X(sort_i32, ig_sort(line(IG_I32), 0, IG_ASCENDING))                                            \
    X(sort_i64, ig_sort(line(IG_I64), 0, IG_ASCENDING))                                            \
    X(argsort_i32, ig_argsort(line(IG_I32), 0, IG_ASCENDING))                                      \
    X(sort_rows_i32, ig_sort(square(IG_I32), 1, IG_ASCENDING))                                     \
    X(sort_short_rows_i32, ig_sort(noise(IG_I32, IG_DIMS(2048, 7)), 1, IG_ASCENDING))              \
    X(sort_short_rows_i64, ig_sort(noise(IG_I64, IG_DIMS(2048, 7)), 1, IG_ASCENDING))              \
    X(topk_rows_i32, ig_topk(square(IG_I32), 1, 8))                                                \
    X(cumsum_u8, ig_cumsum(line(IG_U8), 0, IG_U8))                                                 \
    X(cumsum_i32, ig_cumsum(line(IG_I32), 0, IG_I32))                                              \
    X(cummax_i16, ig_cummax(line(IG_I16), 0))                                                      \
    X(argmax_rows_u8, ig_argmax(square(IG_U8), 1))                                                 \
    X(transpose_u8, ig_bitwise_not(transposed(square(IG_U8))))                                     \
    X(transpose_i32, ig_bitwise_not(transposed(square(IG_I32))))                                   \
    X(channel_u8, ig_bitwise_not(ig_slice_dim(line(IG_U8), 0, 0, IG_END, 3)))                      \
    X(flip_u8, ig_bitwise_not(ig_flip(line(IG_U8), IG_DIMS(0))))                                   \
    X(lookup_256_u8, look_up(IG_U8, 256))                                                          \
    X(lookup_16_i16, look_up(IG_I16, 16))                                                          \
    X(lookup_16_i32, look_up(IG_I32, 16))                                                          \
    X(find_i64, ig_find(line(IG_I64), line(IG_I64)))                                               \
    X(searchsorted_i64,                                                                            \
      ig_searchsorted(stored(ig_sort(line(IG_I64), 0, IG_ASCENDING)), line(IG_I64), IG_LEFT))

#define DEFINE(name, op)                                                                           \
    static ig_tensor *name(void) { return op; }
WORKLOADS(DEFINE)

/* The first read plans. */
static void count_second_read(ig_tensor *record(void)) {
    ig_tensor *result = stored(record()) ? record() : NULL;
    mark();
    if (!stored(result)) die(1, "%s", ig_error_message());
    mark();
}

/* This op evaluates its mask as it is recorded. */
static void count_compression(double share) {
    for (int read = 0; read < 2; read++) {
        ig_tensor *x = line(IG_I32);
        ig_tensor *mask = stored(ig_random_bernoulli(device, IG_BOOL, IG_DIMS(COUNT), share, 1));
        if (read) mark();
        if (!stored(ig_mask_select(x, mask))) die(1, "%s", ig_error_message());
        if (read) mark();
    }
}

static bool is_chosen(const char *name, const char *text) {
    return strstr(name, text) && puts(name) >= 0;
}

int main(int argc, char **argv) {
#define ENTRY(name, op) {#name, name},
    static const struct {
        const char *name;
        ig_tensor *(*record)(void);
    } workloads[] = {WORKLOADS(ENTRY)};
    const char *text = argc > 1 ? argv[1] : "";
    ig_context *context;
    device = open_device("cpu", &context);
    ig_set_threads(context, 1);
    ig_set_jit(context, IG_JIT_OFF);
    for (size_t k = 0; k < sizeof workloads / sizeof *workloads; k++)
        if (is_chosen(workloads[k].name, text)) count_second_read(workloads[k].record);
    if (is_chosen("compress_half_i32", text)) count_compression(0.5);
    if (is_chosen("compress_few_i32", text)) count_compression(0.03);
    ig_context_free(context);
}
