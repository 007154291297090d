/* The part of NVIDIA's driver API that Ingot calls. cuda.c loads it. */
#ifndef INGOT_EXEC_GPU_DRIVERS_CUDA_API_H
#define INGOT_EXEC_GPU_DRIVERS_CUDA_API_H

#include <stddef.h>

#include "exec/system/symbols.h"

/* The API's description of a launch. */
typedef struct ig_cuda_node {
    void *function;
    unsigned blocks[3], threads[3], shared_bytes;
    void **arguments, **extra;
} ig_cuda_node;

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

#endif
