/* The part of ig_bitcast that needs no memory. exec/runtime/calls/bitcast.c has the call. */
#ifndef INGOT_GRAPH_OPS_BITCAST_H
#define INGOT_GRAPH_OPS_BITCAST_H

#include "graph/core/node.h"

/* Checks the call's arguments, and gives the shape of its result. */
bool ig_check_bitcast(const char *name, const ig_tensor *x, ig_dtype dtype, ig_dims *shape);

/* The result of a checked call, as work on x's bits. It records several nodes. They pass through an
 * integer dtype, so no gradient does. */
ig_tensor *ig_record_bitcast(const char *name, ig_tensor *x, ig_dtype dtype, const ig_dims *shape);

#endif
