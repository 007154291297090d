/* What the ops whose shapes depend on the data share. */
#ifndef INGOT_EXEC_RUNTIME_CALLS_SELECTION_H
#define INGOT_EXEC_RUNTIME_CALLS_SELECTION_H

#include "ingot/shape.h"

/* The row-major indices where the mask is true, in an unsigned dtype that holds its count. It
 * evaluates the mask, which may be NULL, and belongs in a composite. */
ig_tensor *ig_true_indices(const char *name, ig_tensor *mask);

static inline ig_tensor *ig_flat(ig_tensor *x) { return ig_reshape(x, IG_DIMS(-1)); }

#endif
