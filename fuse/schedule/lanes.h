/* What the CPU's loops and the schedules that they run agree on. */
#ifndef INGOT_FUSE_SCHEDULE_LANES_H
#define INGOT_FUSE_SCHEDULE_LANES_H

enum {
    IG_LANE_GROUP = 64, /* elementwise loops run over a multiple of this many lanes */
    IG_REPLICAS = 4,    /* copies of a small scatter target that one thread updates in turn */
};

#endif
