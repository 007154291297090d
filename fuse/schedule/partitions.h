/* Loop partitioning: on a CPU, a kernel with borders runs as an interior that checks none of them,
 * and the thin boxes around it. */
#ifndef INGOT_FUSE_SCHEDULE_PARTITIONS_H
#define INGOT_FUSE_SCHEDULE_PARTITIONS_H

#include "fuse/planner.h"

int ig_count_partitions(const ig_kernel *kernel);

/* Gives each kernel its partitions, and those their schedules. */
void ig_partition_steps(ig_planner *planner);

#endif
