/* Block matching sums the distances between two runs of neighbouring bytes, in each lane. One
 * instruction takes four of those terms. */
#ifndef INGOT_EXEC_GPU_GENERATE_DISTANCES_H
#define INGOT_EXEC_GPU_GENERATE_DISTANCES_H

#include "exec/gpu/generate/values.h"

/* Whether the instruction is a REDUCE of such a sum, whose bytes all lie in windows. It then needs
 * none of its operands. */
bool ig_sums_distances(const ig_body *body, int index);

/* Accumulates it, inside the loop over lanes. */
void ig_write_distances(const ig_body *body, int index);

#endif
