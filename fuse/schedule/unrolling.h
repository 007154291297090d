/* Which axis of a finished kernel a GPU's thread takes several coordinates of. */
#ifndef INGOT_FUSE_SCHEDULE_UNROLLING_H
#define INGOT_FUSE_SCHEDULE_UNROLLING_H

#include "fuse/kernel.h"
#include "fuse/target.h"

typedef struct ig_unrolling {
    int axis;
    int64_t copies; /* of the body; they divide the axis. 0 if no axis is unrolled */
} ig_unrolling;

ig_unrolling ig_choose_unrolling(const ig_target *target, const ig_kernel *kernel);

#endif
