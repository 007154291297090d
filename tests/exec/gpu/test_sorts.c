/* Each way of sorting on a GPU against the CPU, on keys that are random, repeated or in order.
 * usage: test_gpu_sorts DEVICE [TURN]. Each check takes the next dtype and the next outputs,
 * starting from TURN, so the turns 0 to 23 together meet every pair of them in every check. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "tests/support/noise.h"
#include "tests/support/tool.h"

typedef enum pattern {
    RANDOM,
    FEW,
    EXTREMES,
    CONSTANT,
    RISING,
    FALLING,
    NARROW,
    OUTLIER,
    LUMPY,
    STRIPED,
    GAPPED,
    REPEATED,
    CLUMPED
} pattern;
typedef enum outputs { VALUES, INDICES, BOTH } outputs;

typedef struct trial {
    ig_dtype dtype;
    outputs wanted;
    ig_order order;
    int64_t rows, length, k; /* a k of 0 asks for a sort */
    void *keys;
} trial;

static ig_context *context;
static ig_device *gpu, *cpu;
static int64_t turn;

/* Stripes put all the large keys in a few of the groups that a top-k takes its threshold from. */
static uint64_t key_at(pattern kind, uint64_t index, int bits) {
    uint64_t noise = noise_at((uint64_t)turn, index), sign = UINT64_C(1) << (bits - 1);
    switch (kind) {
    case RANDOM: return noise;
    case FEW: return noise % 1000 - 500;
    case EXTREMES: return (noise & sign) - noise % 2;
    case CONSTANT: return 7;
    case RISING: return index;
    case FALLING: return ~index;
    case NARROW: return noise % (sign >> 5);
    case OUTLIER: return index == 1234567 ? sign - 1 : noise % (sign >> 5);
    case LUMPY: return noise % 199 ? noise : 7;
    case GAPPED: return noise & UINT64_C(0x00FF0000FF00FF00) >> (turn % 2 * 8);
    case REPEATED: return noise_at(0, noise % 997 ? noise % 100003 : 0);
    case CLUMPED: return noise % 1999 ? noise : noise % 1000;
    default: return noise % (sign / 2) + (index % 32 < 3 ? sign / 2 : 0);
    }
}

static void record(const trial *given, ig_device *device, ig_tensor *results[2]) {
    size_t size = (size_t)(given->rows * given->length) * ig_dtype_size(given->dtype);
    ig_tensor *x =
        ig_from_data(device, given->dtype, IG_DIMS(given->rows, given->length), given->keys, size);
    if (given->wanted == VALUES)
        results[0] = given->k ? ig_topk(x, 1, given->k) : ig_sort(x, 1, given->order);
    else if (given->wanted == INDICES)
        results[0] = given->k ? ig_argbottomk(x, 1, given->k) : ig_argsort(x, 1, given->order);
    else
        results[0] = given->k ? ig_topk_with_indices(x, 1, given->k, &results[1])
                              : ig_sort_with_indices(x, 1, given->order, &results[1]);
    if (ig_eval(results, results[1] ? 2 : 1) != IG_OK) fail_msg("%s", ig_error_message());
}

static bool are_equal(ig_tensor *a, ig_tensor *b) {
    size_t size = 0, other_size = 0;
    const void *data = ig_data(a, ig_dtype_of(a), &size);
    const void *other = ig_data(b, ig_dtype_of(b), &other_size);
    return data && other && size == other_size && memcmp(data, other, size) == 0;
}

static void check(pattern kind, int64_t rows, int64_t length, int64_t k) {
    static const ig_dtype dtypes[] = {IG_U8, IG_I32, IG_I16, IG_U64, IG_I8, IG_U32, IG_U16, IG_I64};
    size_t count = (size_t)(rows * length), width = ig_dtype_size(dtypes[turn % 8]);
    trial given = {dtypes[turn % 8],
                   (outputs)(turn % 3),
                   turn % 5 < 2 ? IG_DESCENDING : IG_ASCENDING,
                   rows,
                   length,
                   k,
                   resize(NULL, count, width)};
    for (size_t i = 0; i < count; i++) {
        uint64_t key = key_at(kind, i, 8 * (int)width);
        memcpy((char *)given.keys + i * width, &key, width);
    }
    turn++;

    ig_scope scope = ig_scope_begin(context);
    ig_tensor *actual[2] = {0}, *expected[2] = {0};
    record(&given, gpu, actual);
    record(&given, cpu, expected);
    bool right = are_equal(actual[0], expected[0]) &&
                 (given.wanted != BOTH || are_equal(actual[1], expected[1]));
    ig_scope_end(scope);
    free(given.keys);
    if (!right)
        fail_msg("wrong for %s [%ld, %ld], k %ld, pattern %d, outputs %d, order %d",
                 ig_dtype_name(given.dtype), rows, length, k, kind, given.wanted, given.order);
}

static void short_rows(void **state) {
    (void)state;
    check(EXTREMES, 1000, 13, 0);
    check(FEW, 5, 512, 40);
    check(RANDOM, 1001, 300, 0);
    check(FEW, 9001, 29, 7);
    check(EXTREMES, 70001, 3, 0);
}

static void rows_in_a_tile(void **state) {
    (void)state;
    check(EXTREMES, 7, 513, 0);
    check(RANDOM, 3, 2048, 0);
    check(FEW, 2, 4096, 1500);
    check(RANDOM, 2, 9000, 0);
}

static void long_rows(void **state) {
    (void)state;
    check(RANDOM, 1, 300007, 0);
    check(FEW, 3, 40011, 0);
    check(EXTREMES, 2, 70001, 3000);
    check(FALLING, 1, 65536, 0);
}

/* CUDA alone tries buckets, on this many keys of 32 bits or more. A sample refuses the few, but
 * misses the outlier and the lump. One turn serves all, so that they share their kernels. */
static void buckets(void **state) {
    enum { MANY = 9000001 };
    static const int64_t cases[][3] = {{RANDOM, 1, 0},    {NARROW, 5, 0}, {OUTLIER, 1, 0},
                                       {LUMPY, 1, 0},     {FEW, 1, 0},    {RISING, 1, 70000},
                                       {RANDOM, 2, 70000}};
    const int64_t wide_turn = turn | 1;
    (void)state;
    if (strncmp(ig_device_name(gpu), "cuda", 4) != 0) skip();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        turn = wide_turn;
        check((pattern)cases[i][0], cases[i][1], MANY / cases[i][1], cases[i][2]);
    }
}

/* CUDA alone skips the digits that all keys share, and tries runs on keys of 64 bits. Some of the
 * repeated keys make a long run that is in order, and the clumped make one that is not. */
static void fewer_passes(void **state) {
    static const int64_t cases[][3] = {{RANDOM, 1, 0},   {RANDOM, 5, 9000}, {NARROW, 1, 0},
                                       {REPEATED, 1, 0}, {CLUMPED, 1, 0},   {CONSTANT, 1, 0},
                                       {RISING, 2, 0},   {GAPPED, 1, 0}};
    const int64_t first_turn = turn;
    (void)state;
    if (strncmp(ig_device_name(gpu), "cuda", 4) != 0) skip();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        turn = first_turn | 3;
        check((pattern)cases[i][0], cases[i][1], 300007 / cases[i][1], cases[i][2]);
    }
    turn = first_turn;
    check(GAPPED, 3, 40011, 0);
}

static void thresholds(void **state) {
    (void)state;
    check(RANDOM, 9, 1024, 16);
    check(EXTREMES, 3, 601, 1);
    check(STRIPED, 2, 16383, 16);
    check(CONSTANT, 2, 16384, 5);
    check(RISING, 2, 40968, 200);
    check(FEW, 1, 300007, 500);
    check(RANDOM, 1, 50000, 1024);
}

int main(int count, char **words) {
    if (count < 2) die(EXIT_USAGE, "usage: test_gpu_sorts DEVICE [TURN]");
    if (count > 2) turn = option_number("TURN", words[2], 0, 23);
    gpu = open_device(words[1], &context);
    cpu = ig_device_get(context, "cpu");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(short_rows), cmocka_unit_test(rows_in_a_tile),
        cmocka_unit_test(long_rows),  cmocka_unit_test(thresholds),
        cmocka_unit_test(buckets),    cmocka_unit_test(fewer_passes),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    ig_context_free(context);
    return failed;
}
