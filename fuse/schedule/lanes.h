/* What the CPU's loops and the schedules that they run agree on. */
#ifndef INGOT_FUSE_SCHEDULE_LANES_H
#define INGOT_FUSE_SCHEDULE_LANES_H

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

#endif
