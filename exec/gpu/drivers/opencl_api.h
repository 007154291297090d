/* The part of OpenCL 1.2 that Ingot calls. Every handle is a pointer. */
#ifndef INGOT_EXEC_GPU_DRIVERS_OPENCL_API_H
#define INGOT_EXEC_GPU_DRIVERS_OPENCL_API_H

#include <stddef.h>
#include <stdint.h>

/* The list of events to wait for, and the event to give back. */
#define IG_CL_EVENTS unsigned, const void *, void *
#define IG_CL_NO_EVENTS 0, NULL, NULL
/* What to ask, the room for the answer, the answer, and its size. */
#define IG_CL_QUESTION unsigned, size_t, void *, size_t *

#define IG_CL_FUNCTIONS(X)                                                                         \
    X(clGetPlatformIDs, unsigned, void **, unsigned *)                                             \
    X(clGetPlatformInfo, void *, IG_CL_QUESTION)                                                   \
    X(clGetDeviceIDs, void *, uint64_t, unsigned, void **, unsigned *)                             \
    X(clGetDeviceInfo, void *, IG_CL_QUESTION)                                                     \
    X(clGetProgramInfo, void *, IG_CL_QUESTION)                                                    \
    X(clGetProgramBuildInfo, void *, void *, IG_CL_QUESTION)                                       \
    X(clBuildProgram, void *, unsigned, void *const *, const char *, void *, void *)               \
    X(clSetKernelArg, void *, unsigned, size_t, const void *)                                      \
    X(clEnqueueNDRangeKernel, void *, void *, unsigned, const size_t *, const size_t *,            \
      const size_t *, IG_CL_EVENTS)                                                                \
    X(clEnqueueReadBuffer, void *, void *, unsigned, size_t, size_t, void *, IG_CL_EVENTS)         \
    X(clEnqueueWriteBuffer, void *, void *, unsigned, size_t, size_t, const void *, IG_CL_EVENTS)  \
    X(clEnqueueFillBuffer, void *, void *, const void *, size_t, size_t, size_t, IG_CL_EVENTS)     \
    X(clEnqueueUnmapMemObject, void *, void *, void *, IG_CL_EVENTS)                               \
    X(clFinish, void *)                                                                            \
    X(clReleaseKernel, void *)                                                                     \
    X(clReleaseProgram, void *)                                                                    \
    X(clReleaseMemObject, void *)                                                                  \
    X(clReleaseCommandQueue, void *)                                                               \
    X(clReleaseContext, void *)

/* These return a pointer, and their code through a last parameter. */
#define IG_CL_CONSTRUCTORS(X)                                                                      \
    X(clCreateContext, const void *, unsigned, void *const *, void *, void *)                      \
    X(clCreateCommandQueue, void *, void *, uint64_t)                                              \
    X(clCreateBuffer, void *, uint64_t, size_t, void *)                                            \
    X(clCreateProgramWithSource, void *, unsigned, const char **, const size_t *)                  \
    X(clCreateProgramWithBinary, void *, unsigned, void *const *, const size_t *, const void **,   \
      int *)                                                                                       \
    X(clCreateKernel, void *, const char *)                                                        \
    X(clEnqueueMapBuffer, void *, void *, unsigned, uint64_t, size_t, size_t, IG_CL_EVENTS)

enum {
    IG_CL_ALLOCATION_FAILURE = -4,
    IG_CL_OUT_OF_HOST_MEMORY = -6,
    IG_CL_BUILD_FAILURE = -11,

    IG_CL_READ_WRITE = 1,
    IG_CL_ALLOCATE_HOST = 16,
    IG_CL_MAP_READ_WRITE = 3,
    IG_CL_CPU = 2,
    IG_CL_GPU = 4,
    IG_CL_ACCELERATOR = 8,
    IG_CL_EXACT_DIVISION = 128,
    IG_CL_NVIDIA = 0x10DE,

    IG_CL_PLATFORM_NAME = 0x0902,
    IG_CL_VENDOR = 0x1001,
    IG_CL_UNITS = 0x1002,
    IG_CL_GROUP_SIZE = 0x1004,
    IG_CL_PARAMETER_BYTES = 0x1017,
    IG_CL_F32_ABILITIES = 0x101B,
    IG_CL_MEMORY_BYTES = 0x101F,
    IG_CL_LOCAL_BYTES = 0x1023,
    IG_CL_LITTLE_ENDIAN = 0x1026,
    IG_CL_HAS_COMPILER = 0x1028,
    IG_CL_NAME = 0x102B,
    IG_CL_DRIVER_VERSION = 0x102D,
    IG_CL_VERSION = 0x102F,
    IG_CL_EXTENSIONS = 0x1030,
    IG_CL_PLATFORM = 0x1031,
    IG_CL_CONTEXT_PLATFORM = 0x1084,
    IG_CL_BINARY_SIZES = 0x1165,
    IG_CL_BINARIES = 0x1166,
    IG_CL_BUILD_LOG = 0x1183,
    IG_CL_NVIDIA_MAJOR = 0x4000,
    IG_CL_NVIDIA_MINOR = 0x4001,
};

#endif
