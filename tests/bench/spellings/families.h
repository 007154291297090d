/* A family is one computation in its natural spellings, or at sizes on both sides of a threshold in
 * the planner. See README.md. */
#ifndef INGOT_TESTS_BENCH_SPELLINGS_FAMILIES_H
#define INGOT_TESTS_BENCH_SPELLINGS_FAMILIES_H

#include <ingot.h>

enum { WIDTH = 1040, MOST_SIZES = 3, MOST_KEPT = 128 };

/* One member of a family. */
typedef struct member {
    ig_device *device;
    int64_t height, count; /* of a typical input, which has WIDTH columns */
    int64_t size;          /* the family's, for this member */
    int64_t work;          /* set by a family of sizes: what its time is divided by */

    int number, spellings_passed;
    const char *name;
    int kept_count;
    ig_tensor *kept[MOST_KEPT];
} member;

typedef struct family {
    const char *name;
    /* Is called within a scope. A family of spellings gives NULL once it has none left. */
    ig_tensor *(*record)(member *m);
    int64_t sizes[MOST_SIZES];
} family;

/* Each list ends with a family that has no name. */
extern const family arithmetic_families[], shape_families[], reduction_families[], size_families[];

#define SPELLINGS(function)                                                                        \
    { .name = #function, .record = (function) }

/* Whether the member is the family's next spelling, which has this name. */
bool spelt(member *m, const char *name);

/* These give evaluated tensors, which are made on a member's first call, outside the timing. Its
 * inputs are seeded in order, and have values below `modulus` unless that is 0. */
ig_tensor *input(member *m, ig_dtype dtype, ig_dims shape, uint64_t modulus);
ig_tensor *table(member *m, ig_dtype dtype, ig_dims shape, const int32_t *values);
ig_tensor *stored(member *m, ig_tensor *x);

static inline ig_tensor *column(member *m, ig_dtype dtype, uint64_t modulus) {
    return input(m, dtype, IG_DIMS(m->count), modulus);
}
static inline ig_tensor *image(member *m, ig_dtype dtype, uint64_t modulus) {
    return input(m, dtype, IG_DIMS(m->height, WIDTH), modulus);
}
static inline ig_tensor *one_element(member *m, ig_dtype dtype, int32_t value) {
    return table(m, dtype, IG_DIMS(1), &value);
}

static inline ig_tensor *i32(ig_tensor *x) { return ig_cast(x, IG_I32); }
static inline ig_tensor *u8(ig_tensor *x) { return ig_cast(x, IG_U8); }
static inline ig_tensor *flat(ig_tensor *x) { return ig_reshape(x, IG_DIMS(-1)); }
static inline ig_tensor *at(ig_tensor *x, int dim, int64_t k) {
    return ig_slice_dim(x, dim, k, k + 1, 1);
}
static inline ig_tensor *up_to(member *m, ig_dtype dtype, int64_t end) {
    return ig_arange(m->device, dtype, 0, end, 1);
}

/* `op` of a running total, which starts as NULL, and its next term. */
static inline ig_tensor *fold(ig_tensor *(*op)(ig_tensor *, ig_tensor *), ig_tensor *total,
                              ig_tensor *term) {
    return total ? op(total, term) : term;
}

#define ALL                                                                                        \
    { 0, IG_END, 1 }
#define LIST(...) (ig_tensor *[]){__VA_ARGS__}, IG_COUNT(ig_tensor *, __VA_ARGS__)
#define VALUES(...) ((const int32_t[]){__VA_ARGS__})

#endif
