/* One element of each elementwise op, as the reference device states it: in 128-bit arithmetic
 * or with libm, and sharing nothing with graph/core/semantics.h, so that each checks the other.
 *
 * A value is the number that a bool or an integer stands for, or a float's bits. A result is right
 * in the low bits that its dtype keeps. */
#ifndef INGOT_EXEC_REFERENCE_ELEMENT_H
#define INGOT_EXEC_REFERENCE_ELEMENT_H

#include "graph/core/ops.h"

/* A row of the op table, on operands of `dtype`. Sets `*fault` if there is one. */
ig_wide ig_reference_apply(ig_op op, ig_dtype dtype, ig_wide a, ig_wide b, bool *fault);

ig_wide ig_reference_cast(ig_dtype from, ig_dtype to, ig_wide a);

#endif
