/* On a GPU, a map that alone reads a matmul's sums runs on them before they leave the chip. */
#ifndef INGOT_FUSE_SCHEDULE_EPILOGUES_H
#define INGOT_FUSE_SCHEDULE_EPILOGUES_H

#include "fuse/planner.h"

/* Whether a step that stored the value could be an epilogue, and so would cost no launch. */
bool ig_could_end_epilogue(const ig_planner *planner, const ig_value *value);

/* Puts each epilogue just after its matmul, and gives it its grid. Slots are assigned later. */
void ig_attach_epilogues(ig_planner *planner);

/* The access by which a kernel can be the epilogue of a matmul, or IG_NONE. It is the only one to
 * the sums: a load with no border, which takes each of them once and moves forward on each axis. */
int ig_find_sums(const ig_plan *plan, const ig_matmul_step *matmul, const ig_kernel *kernel);

#endif
