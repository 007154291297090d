/* The multiplier that divides by a constant.
 *
 * With m = ceil(2^k / d) and e = m * d - 2^k, floor(x * m / 2^k) is floor(x / d) for every x with
 * x * e < 2^k. So the smaller the range of x, the smaller the multiplier and the lane. */
#ifndef INGOT_FUSE_RECIPROCAL_H
#define INGOT_FUSE_RECIPROCAL_H

__extension__ typedef unsigned __int128 ig_u128;

typedef struct ig_reciprocal {
    ig_u128 multiplier;
    int shift;
} ig_reciprocal;

/* The first that is exact up to `highest` and shifts by at least `shift`. `divisor` is no power of
 * two, and `highest` is below 2^64. A multiplier of 2^64 stands for any that is larger. */
static inline ig_reciprocal ig_find_reciprocal(ig_u128 divisor, ig_u128 highest, int shift) {
    for (; shift < 128; shift++) {
        ig_u128 scale = (ig_u128)1 << shift, multiplier = scale / divisor + 1;
        if ((multiplier * divisor - scale) * highest < scale)
            return (ig_reciprocal){multiplier, shift};
    }
    return (ig_reciprocal){(ig_u128)1 << 64, shift};
}

#endif
