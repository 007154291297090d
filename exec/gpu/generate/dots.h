/* Encodes the planner's dot products and sums of distances, where their bytes lie in words. */
#ifndef INGOT_EXEC_GPU_GENERATE_DOTS_H
#define INGOT_EXEC_GPU_GENERATE_DOTS_H

#include "exec/gpu/generate/values.h"

/* Writes a REDUCE of bytes, of their products or of their distances, four lanes at a time, inside
 * the loop over lanes. False if it is no such sum. */
bool ig_write_byte_sum(const ig_body *body, int index);

/* Writes the value of a MUL_ADD that ends a dot product of neighbouring bytes. False if it is none,
 * or they were not read together. The compiler then drops the links that led to it. */
bool ig_print_taps(const ig_body *body, int index);

#endif
