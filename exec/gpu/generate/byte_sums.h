/* Sums of bytes, of their products and of their distances, taken four lanes at a time. */
#ifndef INGOT_EXEC_GPU_GENERATE_BYTE_SUMS_H
#define INGOT_EXEC_GPU_GENERATE_BYTE_SUMS_H

#include "exec/gpu/generate/body.h"

/* Writes a REDUCE in that way, inside the loop over lanes. False if it is no such sum. */
bool ig_write_byte_sum(const ig_body *body, int index);

#endif
