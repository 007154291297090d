/* Pictures and listings of what a read would run. None of these calls evaluates anything. */
#ifndef INGOT_INSPECT_H
#define INGOT_INSPECT_H

#include <stdio.h>

#include "types.h"

typedef enum ig_dot_view {
    IG_DOT_GRAPH, /* the ops as they were recorded, down to the tensors that are evaluated */
    IG_DOT_FUSED  /* a cluster for each kernel, with its ops, and the buffers between kernels */
} ig_dot_view;

/* Writes the graph beneath tensors of one context in Graphviz's dot language. */
IG_API ig_status ig_write_dot(ig_tensor *const *tensors, size_t count, ig_dot_view view,
                              FILE *stream);

/* Writes the kernels that ig_eval would run: bytecode on the CPU, source on a GPU. */
IG_API ig_status ig_write_kernels(ig_tensor *const *tensors, size_t count, FILE *stream);

#endif
