/* All that differs between CUDA and OpenCL on the host.
 *
 * Calls may come from any thread and set no error: they return the API's own code, where 0 is
 * success. Only `launch`, `reserve_flags` and `finish` may not run beside each other. */
#ifndef INGOT_EXEC_GPU_DRIVER_H
#define INGOT_EXEC_GPU_DRIVER_H

#include "exec/gpu/codegen/text.h"
#include "fuse/schedule/grid.h"
#include "ingot/context.h"

enum {
    /* Our allocations have this many spare bytes before and after their contents. A source may be
     * another library's memory, with none: of that a kernel loads only aligned pieces of at most 16
     * bytes that start inside it. */
    IG_MARGIN = 256,
    IG_MOST_BUFFERS = 100, /* of one launch */
    IG_HOPPER = 90,        /* its compute capability */
    IG_OVERLAPPING = 90,   /* the compute capability from which a kernel can start early */
};

/* What the generator may count on. */
typedef struct ig_gpu_traits {
    int architecture;    /* the compute capability compiled for, as 90; 0 for OpenCL */
    int compiler;        /* the version of NVRTC, as 1204 for 12.4; 0 for OpenCL */
    int units;           /* multiprocessors or cores */
    int shared_bytes;    /* for one block; at least 32 KiB */
    int dynamic_bytes;   /* of shared memory that a launch may ask for; 0 for OpenCL */
    int cache_bytes;     /* of the cache that all units share; 0 for OpenCL, which does not say */
    int parameter_bytes; /* at least 1 KiB */
    bool wide_atomics;   /* of 64 bits */
    bool doubles;
    char toolchain[512]; /* the compiler, its flags and the device, for the disk cache */
} ig_gpu_traits;

/* A kernel takes its buffers, then one struct of numbers, the last of which is the driver's. */
typedef struct ig_gpu_call {
    struct ig_gpu_call *next;
    void *kernel;
    unsigned blocks, threads, dynamic_bytes;
    int buffer_count, number_count;
    void **buffers;
    const bool *written; /* for each buffer */
    bool reads_early;    /* its first buffer, before it waits for earlier kernels, if it is let */
    int64_t *numbers;
} ig_gpu_call;

/* The calls from `first` up to `end`, which `finish` then waits for. */
typedef struct ig_gpu_batch {
    ig_gpu_call *first, *end;
    bool checks; /* they may set fault flags */
} ig_gpu_batch;

typedef struct ig_gpu_copy {
    void *memory;
    size_t offset;
    void *host;
    size_t bytes;
    bool to_device;
} ig_gpu_copy;

typedef struct ig_pinned {
    void *host, *handle;
} ig_pinned;

typedef struct ig_gpu_driver {
    const char *name;
    const char *prelude;
    /* Sets the calling thread's error. */
    ig_status (*open)(int index, void **device, ig_gpu_traits *traits);
    void (*close)(void *device);
    /* What a code means, and the status that it stands for. */
    ig_status (*explain)(int code, ig_phrase *meaning);

    int (*allocate)(void *device, size_t bytes, void **memory);
    void (*release)(void *device, void *memory);
    int (*pin)(void *device, size_t bytes, ig_pinned *pinned);
    void (*unpin)(void *device, ig_pinned pinned);
    /* Whether the host program has pinned this memory itself. */
    bool (*is_pinned)(void *device, const void *host);
    /* Complete when it returns. */
    int (*copy)(void *device, const ig_gpu_copy *copy);

    /* Compiles the function `ig_kernel`. `binary`, unless NULL, gets what `load` takes. */
    int (*build)(void *device, const char *source, void **kernel, ig_text *binary, ig_text *log);
    int (*load)(void *device, const void *binary, size_t size, void **kernel);
    void (*unload)(void *device, void *kernel);

    /* Gives the buffer of fault flags, which has a margin and then `count` zeros. */
    int (*reserve_flags)(void *device, size_t count, void **memory);
    /* Launches run as if in order. They are copied, and may be held back until `finish`. */
    int (*launch)(void *device, const ig_gpu_batch *batch);
    /* Waits for the launches, and moves the first `count` flags to `faults`. */
    int (*finish)(void *device, ig_flag *faults, size_t count);
} ig_gpu_driver;

#endif
