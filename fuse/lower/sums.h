/* A weighted sum, taken apart. It equals the value that it stands for only once it has wrapped to
 * `dtype`, so its terms may be added in any order and in any lanes that hold them. */
#ifndef INGOT_FUSE_LOWER_SUMS_H
#define INGOT_FUSE_LOWER_SUMS_H

#include "fuse/lower/idioms.h"

enum { IG_MOST_TERMS = 128 };

typedef struct ig_weighted {
    int value;
    int64_t weight;
} ig_weighted;

typedef struct ig_weighted_sum {
    ig_builder *builder;
    ig_dtype dtype;
    ig_bits constant;
    int count;
    ig_weighted terms[IG_MOST_TERMS]; /* no weight is 0 */
} ig_weighted_sum;

/* The sum as dot products of neighbouring bytes, or IG_NONE if they do not pay (taps.c). */
int ig_emit_taps(const ig_weighted_sum *sum);

#endif
