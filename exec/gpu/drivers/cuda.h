/* What the parts of the CUDA driver share. */
#ifndef INGOT_EXEC_GPU_DRIVERS_CUDA_H
#define INGOT_EXEC_GPU_DRIVERS_CUDA_H

#include <stdatomic.h>

#include "exec/gpu/drivers/cuda_graphs.h"
#include "exec/gpu/drivers/nvrtc.h"

/* Handles and device addresses are all passed as 64-bit pointers. */
#define IG_CUDA_FUNCTIONS(X)                                                                       \
    X(cuInit, unsigned)                                                                            \
    X(cuDriverGetVersion, int *)                                                                   \
    X(cuGetErrorString, int, const char **)                                                        \
    X(cuDeviceGetCount, int *)                                                                     \
    X(cuDeviceGet, int *, int)                                                                     \
    X(cuDeviceGetName, char *, int, int)                                                           \
    X(cuDeviceGetAttribute, int *, int, int)                                                       \
    X(cuDeviceTotalMem_v2, size_t *, int)                                                          \
    X(cuDevicePrimaryCtxRetain, void **, int)                                                      \
    X(cuDevicePrimaryCtxRelease_v2, int)                                                           \
    X(cuCtxPushCurrent_v2, void *)                                                                 \
    X(cuCtxPopCurrent_v2, void **)                                                                 \
    X(cuCtxSynchronize, void)                                                                      \
    X(cuStreamCreate, void **, unsigned)                                                           \
    X(cuStreamDestroy_v2, void *)                                                                  \
    X(cuStreamSynchronize, void *)                                                                 \
    X(cuMemAlloc_v2, void **, size_t)                                                              \
    X(cuMemFree_v2, void *)                                                                        \
    X(cuMemHostAlloc, void **, size_t, unsigned)                                                   \
    X(cuMemFreeHost, void *)                                                                       \
    X(cuMemHostGetDevicePointer_v2, void **, void *, unsigned)                                     \
    X(cuPointerGetAttributes, unsigned, int *, void **, const void *)                              \
    X(cuMemcpyHtoDAsync_v2, void *, const void *, size_t, void *)                                  \
    X(cuMemcpyDtoHAsync_v2, void *, const void *, size_t, void *)                                  \
    X(cuModuleLoadData, void **, const void *)                                                     \
    X(cuModuleUnload, void *)                                                                      \
    X(cuModuleGetFunction, void **, void *, const char *)                                          \
    X(cuFuncSetAttribute, void *, int, int)                                                        \
    X(cuGraphCreate, void **, unsigned)                                                            \
    X(cuGraphDestroy, void *)                                                                      \
    X(cuGraphAddKernelNode, void **, void *, void *const *, size_t, const ig_cuda_node *)          \
    X(cuGraphInstantiateWithFlags, void **, void *, unsigned long long)                            \
    X(cuGraphExecKernelNodeSetParams, void *, void *, const ig_cuda_node *)                        \
    X(cuGraphExecDestroy, void *)                                                                  \
    X(cuGraphLaunch, void *, void *)                                                               \
    X(cuLaunchKernel, void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,          \
      unsigned, void *, void **, void **)

typedef struct ig_cuda_api {
    IG_CUDA_FUNCTIONS(IG_SYMBOL_FIELD)
} ig_cuda_api;

extern ig_cuda_api ig_cuda;

/* A driver before CUDA 12.3 lacks this, and leaves it NULL. */
typedef struct ig_cuda_edges_api {
    int (*cuGraphAddDependencies_v2)(void *, void *const *, void *const *, const void *, size_t);
} ig_cuda_edges_api;

extern ig_cuda_edges_api ig_cuda_edges;

/* The buffers of the last calls, which may all be running at once. */
typedef struct ig_cuda_running {
    int count;
    void *buffers[IG_MOST_BUFFERS];
    bool written[IG_MOST_BUFFERS];
} ig_cuda_running;

typedef struct ig_cuda_device {
    int handle, units;
    ig_nvrtc nvrtc;
    void *context, *stream;
    /* In host memory, which kernels write only when they fault: a good run copies nothing. */
    uint8_t *flags;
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

/* The driver's functions of these names. */
int ig_cuda_launch(void *state, const ig_gpu_batch *batch);
int ig_cuda_finish(void *state, uint8_t *faults, size_t count);

#endif
