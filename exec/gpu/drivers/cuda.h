/* What the parts of the CUDA driver share. */
#ifndef INGOT_EXEC_GPU_DRIVERS_CUDA_H
#define INGOT_EXEC_GPU_DRIVERS_CUDA_H

#include <stdatomic.h>

#include "exec/gpu/drivers/cuda_graphs.h"
#include "exec/gpu/drivers/nvrtc.h"

/* The buffers of the last calls, which may all be running at once. */
typedef struct ig_cuda_running {
    int count;
    void *buffers[IG_MOST_BUFFERS];
    bool written[IG_MOST_BUFFERS];
} ig_cuda_running;

/* In host memory, so that a good run copies nothing. See ig_raise_flag in the prelude. */
typedef struct ig_cuda_flags {
    char margin[IG_MARGIN - sizeof(uint64_t) - sizeof(void *)];
    uint64_t are_raised;
    void *raised;      /* the flags that checks raise, in the device's memory */
    ig_flag reports[]; /* the flags that a kernel writes for the host's sake */
} ig_cuda_flags;

typedef struct ig_cuda_device {
    int handle, units;
    ig_nvrtc nvrtc;
    void *context, *stream;
    ig_cuda_flags *flags;
    void *mapped_flags;
    size_t flag_count;
    atomic_uint *done_flag; /* in host memory too: see ig_signal_done in the prelude */
    void *mapped_done_flag;
    bool checks; /* the last batch may set fault flags */
    ig_cuda_graphs graphs;
    ig_cuda_running running;
    ig_cuda_call *last_held;
    ig_cuda_calls held;
} ig_cuda_device;

static inline int ig_cuda_enter(const ig_cuda_device *device) {
    return ig_cuda.cuCtxPushCurrent_v2(device->context);
}

static inline int ig_cuda_leave(int code) {
    void *context = NULL;
    ig_cuda.cuCtxPopCurrent_v2(&context);
    return code;
}

/* Moves the first `count` flags to `faults`, once the launches have ended. */
int ig_cuda_take_flags(ig_cuda_device *device, ig_flag *faults, size_t count);

/* The driver's functions of these names. */
int ig_cuda_launch(void *state, const ig_gpu_batch *batch);
int ig_cuda_finish(void *state, ig_flag *faults, size_t count);

#endif
