/* Writes the launches of one step: for each, a kernel's source, its buffers and its grid.
 *
 * Source is written in the dialect of source/gpu_prelude.inc, which CUDA and OpenCL both take.
 * Nothing here returns a failure: the first one is kept in `status`, and writing goes on. */
#ifndef INGOT_EXEC_GPU_BUILDER_H
#define INGOT_EXEC_GPU_BUILDER_H

#include "exec/gpu/gpu.h"
#include "graph/core/sizes.h"

typedef struct ig_gpu_builder {
    ig_gpu *gpu;
    const ig_gpu_traits *traits;
    const ig_plan *plan;
    ig_gpu_program *program;
    ig_gpu_launch **tail;
    ig_status status;
    int step;
    size_t scratch_bytes; /* of this step */
    bool went_forward;    /* the last launch ended at the end of its buffers */

    /* The launch that is being written. */
    ig_text head;       /* what comes before the kernel's function */
    ig_template source; /* the function's body */
    int depth;
    int dynamic_bytes; /* of CUDA's `extern __shared__` memory */
    int cluster;       /* blocks that share their memory, from compute capability 9.0; or 0 */
    bool reads_early;  /* its first buffer, before ig_wait_for_inputs, which the body then calls */
    int slot_count;
    int slots[IG_MOST_BUFFERS];
    bool written[IG_MOST_BUFFERS];
} ig_gpu_builder;

/* A builder that adds launches to an empty program. */
static inline ig_gpu_builder ig_gpu_builder_of(ig_gpu *gpu, ig_gpu_program *program) {
    return (ig_gpu_builder){.gpu = gpu,
                            .traits = &gpu->traits,
                            .plan = program->plan,
                            .program = program,
                            .tail = &program->launches};
}

/* Writes a line of the body. Braces at its ends set the indentation. */
__attribute__((format(printf, 2, 3))) void ig_line(ig_gpu_builder *builder, const char *format,
                                                   ...);
/* Starts a line that the caller goes on to write in `source.text`. */
void ig_indent(ig_gpu_builder *builder);
/* Defines a macro, before the function. */
__attribute__((format(printf, 3, 4))) void ig_define(ig_gpu_builder *builder, const char *name,
                                                     const char *format, ...);
/* Defines a macro as an i64 that is passed at run time, so that one code serves every value. */
void ig_define_parameter(ig_gpu_builder *builder, const char *name, int64_t value);
/* Puts embedded source before the function, unless it is there already. */
void ig_include(ig_gpu_builder *builder, const char *text);
/* Makes the lines since the body had `start` characters a function before the kernel's. It sees the
 * buffers and numbers through IG_KERNEL_PARAMETERS, for which a caller gives IG_KERNEL_ARGUMENTS.
 */
void ig_end_function(ig_gpu_builder *builder, size_t start, const char *signature);

/* Zeroed memory for the generator's own use, which the caller frees. Without it, the step fails. */
void *ig_gpu_calloc(ig_gpu_builder *builder, size_t bytes);

/* A pointer to the start of a plan's buffer, as elements of `type`. */
ig_phrase ig_buffer_pointer(ig_gpu_builder *builder, int buffer, const char *type, bool written);
/* Sets aside scratch memory until the step's end, and gives its offset. It is not cleared. */
size_t ig_reserve_scratch(ig_gpu_builder *builder, int64_t bytes);
ig_phrase ig_scratch_pointer(ig_gpu_builder *builder, size_t offset, const char *type);
/* A pointer to the plan's fault flags, which are u64. */
ig_phrase ig_flags_pointer(ig_gpu_builder *builder);

/* Ends the kernel, adds its launch to the program, and starts on the next. */
void ig_end_launch(ig_gpu_builder *builder, int64_t blocks, int threads);
/* Adds a launch that zeroes scratch memory. */
void ig_write_clearing(ig_gpu_builder *builder, size_t offset, int64_t bytes);

#endif
