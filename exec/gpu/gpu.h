/* The executor that CUDA and OpenCL share, over a driver. exec/executor.h has the contracts. */
#ifndef INGOT_EXEC_GPU_GPU_H
#define INGOT_EXEC_GPU_GPU_H

#include "exec/cpu/pool.h"
#include "exec/executor.h"
#include "exec/gpu/codegen/code_cache.h"
#include "exec/gpu/driver.h"

enum { IG_MOST_COPY_THREADS = 8 };

/* An open device: an executor's `state`. */
typedef struct ig_gpu {
    const ig_gpu_driver *driver;
    void *device;
    ig_host *host;
    ig_gpu_traits traits;
    ig_code_cache codes;
    bool is_started; /* it has launches that nothing has waited for */

    /* Made when first needed. */
    ig_pool *copy_threads; /* for transfers, each with a staging buffer */
    int staging_count;
    ig_pinned staging[IG_MOST_COPY_THREADS];
    struct ig_mask_lister *lister;
} ig_gpu;

/* One launch of one code. A slot is the plan's, or the workspace, or after that the fault flags. */
typedef struct ig_gpu_launch {
    struct ig_gpu_launch *next;
    ig_code *code;
    int step;
    int *slots; /* of the call's buffers */
    ig_gpu_call call;
} ig_gpu_launch;

typedef struct ig_gpu_program {
    ig_arena arena; /* holds the launches */
    const ig_plan *plan;
    ig_gpu_launch *launches;
    bool compiled;
} ig_gpu_program;

ig_status ig_gpu_open(const ig_gpu_driver *driver, ig_host *host, int index, void **state);
void ig_gpu_close(void *state);
void ig_gpu_fit_target(const ig_settings *settings, void *state, ig_target *target);
void *ig_gpu_allocate(void *state, size_t bytes);
void ig_gpu_release(void *state, void *memory, size_t bytes);
ig_status ig_gpu_upload(void *state, void *memory, const void *host, size_t bytes);
ig_status ig_gpu_download(void *state, void *host, void *memory, size_t bytes);
ig_status ig_gpu_count_true(void *state, void *mask, int64_t count, int64_t *found);
ig_status ig_gpu_list_true(void *state, void *mask, int64_t count, void *indices);
void ig_gpu_free_lister(ig_gpu *gpu);
ig_status ig_gpu_prepare(void *state, const ig_plan *plan, void **prepared,
                         size_t *workspace_bytes);
void ig_gpu_discard(void *state, void *prepared);
size_t ig_gpu_program_bytes(const void *prepared);
ig_status ig_gpu_run(void *state, void *prepared, void *const *slots, ig_flag *faults,
                     ig_activity_log *log);
ig_status ig_gpu_make_ready(void *state, void *prepared, ig_activity_log *log);
ig_status ig_gpu_start(void *state, void *prepared, void *const *slots);
ig_status ig_gpu_print(void *state, void *prepared, FILE *stream);

/* Registers hold 32 bits. A row that is visited twice stays within one block and its cache. A
 * launch takes as long as a few million additions. */
#define IG_GPU_TUNING                                                                              \
    .dots_bytes = true, .narrowest_lane = 4, .longest_row = 1 << 15, .step_cost = 1 << 22

/* An index takes two launches, in which time a binary search serves tens of thousands of values. */
#define IG_GPU_TARGET                                                                              \
    {                                                                                              \
        IG_GPU_TUNING, .traits = {                                                                 \
            .rounds_to_halves = true,                                                              \
            .multiplies_halves = true,                                                             \
            .builds_indexes = true,                                                                \
            .least_indexed_searches = 1 << 16                                                      \
        }                                                                                          \
    }

/* The fields of an ig_executor that do not depend on the driver. Freeing and allocating a buffer
 * takes as long as writing a gigabyte, so more are kept spare than on a CPU. */
#define IG_GPU_EXECUTOR                                                                            \
    .target = IG_GPU_TARGET, .spare_bytes = 512 << 20, .close = ig_gpu_close,                      \
    .fit_target = ig_gpu_fit_target, .allocate = ig_gpu_allocate, .release = ig_gpu_release,       \
    .upload = ig_gpu_upload, .download = ig_gpu_download, .count_true = ig_gpu_count_true,         \
    .list_true = ig_gpu_list_true, .prepare = ig_gpu_prepare, .discard = ig_gpu_discard,           \
    .program_bytes = ig_gpu_program_bytes, .run = ig_gpu_run, .compile = ig_gpu_make_ready,        \
    .start = ig_gpu_start, .print = ig_gpu_print

/* Sets the error for a driver's code, met while `doing` something. IG_OK for the code 0. */
ig_status ig_gpu_check(const ig_gpu *gpu, int code, const char *doing);

/* Gives each of the program's codes its kernel, from the disk or the compiler. `log` may be NULL.
 */
ig_status ig_gpu_compile(ig_gpu *gpu, const ig_gpu_program *program, ig_activity_log *log);

#endif
