/* Profiles, pictures and listings of what reads run.
 *
 *     ig_profile *profile = ig_profile_begin(context);
 *     ... any calls ...
 *     ig_profile_write(profile, IG_PROFILE_SUMMARY, stdout);
 *     ig_profile_free(profile);
 */
#ifndef INGOT_INSPECT_H
#define INGOT_INSPECT_H

#include <stdio.h>

#include "types.h"

typedef struct ig_profile ig_profile;

typedef enum ig_profile_view {
    IG_PROFILE_SUMMARY, /* one screen: the slowest kernels, labels and kinds of work */
    IG_PROFILE_KERNELS, /* all of those, and why each kernel was not fused with the next */
    IG_PROFILE_TIMELINE /* Chrome's trace-event JSON, with a track for each thread and device */
} ig_profile_view;

/* Waits for the reads in flight, and then times all that the context does, whichever call causes
 * it. Profiles may overlap. The context owns this one until it is freed. NULL if memory runs out.
 */
IG_API ig_profile *ig_profile_begin(ig_context *context);
/* Waits for the reads in flight, and stops timing. A profile that has ended stays as it is. */
IG_API ig_status ig_profile_end(ig_profile *profile);
/* Ends the profile if need be, and writes it. It may be written again. */
IG_API ig_status ig_profile_write(ig_profile *profile, ig_profile_view view, FILE *stream);
/* NULL is ignored. */
IG_API void ig_profile_free(ig_profile *profile);

/* These two evaluate the tensors as ig_eval does, and write the profile of that alone: its kernels,
 * or its summary if they are many; and its timeline. A data fault is returned after the writing. */
IG_API ig_status ig_write_profile(ig_tensor *const *tensors, size_t count, FILE *stream);
IG_API ig_status ig_write_timeline(ig_tensor *const *tensors, size_t count, FILE *stream);

typedef enum ig_dot_view {
    IG_DOT_GRAPH,  /* the calls as they were made, down to the tensors that are evaluated */
    IG_DOT_FUSED,  /* a cluster for each kernel, with its ops, and why each buffer is stored */
    IG_DOT_PROFILE /* the same after an ig_eval, with each kernel's time, and totals */
} ig_dot_view;

/* Writes the graph beneath tensors of one context in Graphviz's dot language. Beyond 300
 * boxes, repeated kernels and long runs of ops are folded. Only IG_DOT_PROFILE evaluates. */
IG_API ig_status ig_write_dot(ig_tensor *const *tensors, size_t count, ig_dot_view view,
                              FILE *stream);

/* Writes the plan that ig_eval would run, and then its kernels: bytecode and vector instructions
 * on the CPU, and source on a GPU. */
IG_API ig_status ig_write_kernels(ig_tensor *const *tensors, size_t count, FILE *stream);

#endif
