/* Pictures and listings of what a read runs. Only profiles evaluate anything. */
#ifndef INGOT_INSPECT_H
#define INGOT_INSPECT_H

#include <stdio.h>

#include "types.h"

typedef enum ig_dot_view {
    IG_DOT_GRAPH,  /* the ops as they were recorded, down to the tensors that are evaluated */
    IG_DOT_FUSED,  /* a cluster for each kernel, with its ops, and why each buffer is stored */
    IG_DOT_PROFILE /* the same after an ig_eval, with each kernel's time, GB/s and tier */
} ig_dot_view;

/* Writes the graph beneath tensors of one context in Graphviz's dot language. Beyond 300
 * boxes, repeated kernels and long runs of ops are folded. A profile is as for ig_write_profile. */
IG_API ig_status ig_write_dot(ig_tensor *const *tensors, size_t count, ig_dot_view view,
                              FILE *stream);

/* Evaluates the tensors as ig_eval does, and writes a row for each kernel that ran: its time,
 * bytes, GB/s, tier and ops, and why it was not fused with the next. A data fault is returned after
 * the profile has been written. */
IG_API ig_status ig_write_profile(ig_tensor *const *tensors, size_t count, FILE *stream);

/* Writes the plan that ig_eval would run, and then its kernels: bytecode and vector instructions
 * on the CPU, and source on a GPU. */
IG_API ig_status ig_write_kernels(ig_tensor *const *tensors, size_t count, FILE *stream);

#endif
