/* What the CPU's loops and the schedules that they run agree on. */
#ifndef INGOT_FUSE_SCHEDULE_LANES_H
#define INGOT_FUSE_SCHEDULE_LANES_H

#include <stdint.h>

enum {
    IG_LANE_MULTIPLE = 64, /* elementwise loops run over a multiple of this many lanes */
    IG_REPLICAS = 4,       /* copies of a small scatter target that one thread updates in turn */
};

/* Lengths of an axis, in elements. short_axes.h says how each is treated. */
enum {
    IG_TINY_AXIS = 4,   /* or less: pairs, and the channels of a pixel */
    IG_FEW_LANES = 8,   /* under this, an axis fills no vector of 32-bit lanes */
    IG_SHORT_AXIS = 16, /* or less: a copy of the code for each position is still small */
    IG_LONG_AXIS = 64,  /* or more: it fills a vector of any dtype */
};

/* The order of a float sum along a tile's rows, which the interpreter and emitted code share so
 * that they give the same bits. Each of a number of lanes has a total, which starts at +0. A row is
 * added to them in steps of all the lanes, and what is left in steps IG_TAIL_RATIO times shorter
 * each time, to the first lanes. At the end, the upper half is added to the lower until one is
 * left.
 */
enum {
    IG_TAIL_RATIO = 4,
    IG_SUMMED_BYTES = 256, /* of the most lanes */
    IG_LONGEST_CHAIN = 64, /* of additions to one lane, from several rows; it bounds the error */
};

/* That number, for `rows` of `width` elements that have one sum. 0 if they are too narrow for it or
 * too many: the interpreter then has an order of its own. */
static inline int ig_summed_lanes(int64_t rows, int64_t width, int element_bytes) {
    int most = IG_SUMMED_BYTES / element_bytes;
    if (width < most / 4) return 0;
    int lanes = width < most / 2 ? most / 4 : width < most ? most / 2 : most;
    return rows == 1 ||
                   (!(width & (lanes - 1)) && rows * width <= (int64_t)IG_LONGEST_CHAIN * lanes)
               ? lanes
               : 0;
}

#endif
