/* A sum of neighbouring bytes with small constant weights, as in a stencil or a change of colour
 * space, takes up to four of them in one dot product. */
#ifndef INGOT_EXEC_GPU_GENERATE_TAPS_H
#define INGOT_EXEC_GPU_GENERATE_TAPS_H

#include "exec/gpu/generate/body.h"

/* Whether the instruction ends such a sum. */
bool ig_has_taps(const ig_body *body, int index);

/* If it does, declares the u32 t<index>: the sum before it is wrapped to
 * its dtype. The compiler then drops the steps that led to it. */
bool ig_write_taps(const ig_body *body, int index);

#endif
