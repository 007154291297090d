/* Kernel launches that are held back, so that CUDA can be given many at once. */
#ifndef INGOT_EXEC_GPU_DRIVERS_CUDA_CALLS_H
#define INGOT_EXEC_GPU_DRIVERS_CUDA_CALLS_H

#include "exec/gpu/driver.h"
#include "exec/gpu/drivers/cuda_api.h"

/* The device runs one list while the next is made ready. With lists of 512, a language model's
 * token took half as long again on an H200. */
enum { IG_MOST_HELD_CALLS = 32, IG_MOST_HELD_WORDS = 4096 };

typedef struct ig_cuda_kernel {
    void *module, *function;
    unsigned dynamic_limit; /* the shared memory that it has been allowed */
} ig_cuda_kernel;

/* A copy of an ig_gpu_call. The next one follows its words. */
typedef struct ig_cuda_call {
    unsigned blocks, threads, dynamic_bytes;
    uint16_t buffer_count, word_count;
    int64_t words[]; /* the buffers, and then the numbers */
} ig_cuda_call;

typedef struct ig_cuda_calls {
    int count;
    size_t word_count;
    struct {
        size_t turn; /* how many such lists have been launched since the last wait */
        const ig_cuda_kernel *kernels[IG_MOST_HELD_CALLS];
    } key;
    int64_t words[IG_MOST_HELD_WORDS];
} ig_cuda_calls;

static inline size_t ig_cuda_call_words(int buffers_and_numbers) {
    return sizeof(ig_cuda_call) / sizeof(int64_t) + (size_t)buffers_and_numbers;
}

static inline ig_cuda_call *ig_next_cuda_call(ig_cuda_call *call) {
    return (ig_cuda_call *)(call->words + call->word_count);
}

static inline ig_cuda_node ig_cuda_node_of(const ig_cuda_kernel *kernel, ig_cuda_call *call,
                                           void *arguments[IG_MOST_BUFFERS + 1]) {
    for (int i = 0; i <= call->buffer_count; i++) arguments[i] = &call->words[i];
    return (ig_cuda_node){.function = kernel->function,
                          .blocks = {call->blocks, 1, 1},
                          .threads = {call->threads, 1, 1},
                          .shared_bytes = call->dynamic_bytes,
                          .arguments = arguments};
}

#endif
