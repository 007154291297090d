/* Writes what one thread does for one vector of points: its loads, a loop over its lanes, and its
 * stores. The skeletons supply the coordinates before it, and what is particular to their kind.
 *
 * In the source, v7 is the value of instruction 7 in this lane, r7 an array that holds it for a
 * row, and `live` is false in the lanes that lie outside the kernel. Those may load from elsewhere
 * in a buffer and compute, but never gather, fault or write. Narrow integers may skip that loop:
 * see pairs.h and words.h. */
#ifndef INGOT_EXEC_GPU_GENERATE_BODY_H
#define INGOT_EXEC_GPU_GENERATE_BODY_H

#include "exec/gpu/generate/values.h"

void ig_write_body(const ig_body *given);

/* Adds the operands of the chosen instructions, but none through a scan that is already done. */
void ig_choose_operands(const ig_kernel *kernel, bool *chosen, bool through_scan);

/* The position that a GATHER or SCATTER reaches in this lane. */
ig_phrase ig_indexed_position(const ig_body *body, int index);

#endif
