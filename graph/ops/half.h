/* f16 and bf16. Their casts are recorded as work on their bits. */
#ifndef INGOT_GRAPH_OPS_HALF_H
#define INGOT_GRAPH_OPS_HALF_H

#include "graph/core/node.h"

/* The number that an element stands for. */
double ig_half_value(ig_dtype dtype, ig_bits bits);

/* ig_cast between two different dtypes, of which one or both are halves. */
ig_tensor *ig_cast_half(ig_tensor *x, ig_dtype dtype);

#endif
