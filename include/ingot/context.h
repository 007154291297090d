/* Contexts, devices and settings. */
#ifndef INGOT_CONTEXT_H
#define INGOT_CONTEXT_H

#include "types.h"

/* A new context with the settings of the environment, or NULL if memory runs out or one of the
 * INGOT_ variables has a value that means nothing. */
IG_API ig_context *ig_context_new(void);
/* Waits for the reads in flight, then frees every tensor, future, function, archive and device of
 * the context, retained or not. NULL is ignored. */
IG_API void ig_context_free(ig_context *context);

/* Opens a device, or gives the one already open: "cpu", "cuda", "cuda:1", "opencl", "opencl:1" or
 * "reference". NULL means the default device. The context owns it. */
IG_API ig_device *ig_device_get(ig_context *context, const char *name);
/* The device's name, as ig_device_get takes it; "" for NULL. */
IG_API const char *ig_device_name(const ig_device *device);

typedef struct ig_device_info {
    char name[32];         /* for ig_device_get */
    char description[224]; /* the maker's name for it */
    uint64_t memory_bytes;
} ig_device_info;

/* Describes up to `capacity` of this machine's devices, and returns how many there are. */
IG_API size_t ig_device_list(ig_device_info *devices, size_t capacity);
/* Gives what the device keeps for reuse back to the system: freed memory and packed weights. */
IG_API ig_status ig_device_trim(ig_device *device);
/* Bounds what the device takes for tensors and temporaries, with what it keeps for reuse. A request
 * counts rounded up, by a sixteenth or to 64 bytes at most. One that would pass the limit fails
 * with IG_NO_MEMORY. Wrapped memory does not count. 0, the default, means no limit. */
IG_API ig_status ig_set_memory_limit(ig_device *device, uint64_t bytes);

/* Within a family of processors, each instruction set includes those before it. */
typedef enum ig_isa {
    IG_ISA_BASELINE, /* any processor: portable loops, and no machine code of Ingot's own */
    IG_ISA_AVX2,     /* x86-64 */
    IG_ISA_AVX512,
    IG_ISA_NEON, /* AArch64 */
    IG_ISA_DOTPROD,
    IG_ISA_I8MM,
} ig_isa;
typedef enum ig_jit { IG_JIT_OFF, IG_JIT_AUTO, IG_JIT_EAGER } ig_jit;

/* Each setting starts from the environment variable named beside it. Changing one waits for the
 * reads in flight. None changes a result on a given device, except that a float matmul rounds
 * differently on each instruction set. */

/* INGOT_DEVICE: what ig_device_get(context, NULL) opens; by default "cpu". */
IG_API ig_status ig_set_default_device(ig_context *context, const char *name);
/* INGOT_THREADS: the CPU's threads, the caller's included. 0, the default, means the cores that the
 * affinity mask and the cgroup quota allow. */
IG_API ig_status ig_set_threads(ig_context *context, int threads);
/* INGOT_ISA (baseline, avx2, avx512, neon, dotprod, i8mm): the widest instructions to use, of those
 * that the CPU has. A set of another family of processors sets no limit. */
IG_API ig_status ig_set_isa(ig_context *context, ig_isa isa);
/* INGOT_JIT (off, auto, eager): which CPU kernels get machine code of their own: those whose work
 * pays for it (auto, the default), none, or all before they first run. */
IG_API ig_status ig_set_jit(ig_context *context, ig_jit jit);
/* INGOT_CACHE_DIR: where a GPU's compiled kernels are kept; by default $XDG_CACHE_HOME/ingot or
 * ~/.cache/ingot. NULL or "" keeps none on disk. */
IG_API ig_status ig_set_cache_dir(ig_context *context, const char *path);
/* INGOT_DUMP_DIR: a folder, made if need be, that gets the context's summary and timeline, and the
 * profile of each plan that runs, as dot and as a table, up to 256 plans in a process. NULL or "",
 * the default, writes none. */
IG_API ig_status ig_set_dump_dir(ig_context *context, const char *path);

typedef struct ig_stats {
    uint64_t kernels_run;
    uint64_t kernels_compiled; /* or emitted, not counting those found in a cache */
    uint64_t plans_built;      /* evaluations that missed the plan cache */
    uint64_t bytes_live;       /* in tensors, and in the temporaries of running plans */
    uint64_t bytes_peak;       /* the highest that bytes_live has been */
} ig_stats;

/* Totals over all of the context's devices; zeros for NULL. */
IG_API ig_stats ig_context_stats(ig_context *context);

#endif
