/* What a kind of device implements. The runtime does the rest: pooling, caching, queues, faults.
 *
 * `state` is the executor's own, one for each opened device. Functions that fail set the calling
 * thread's error. `prepare`, `discard`, `allocate` and `release` are called on the context's
 * thread. The runs, `upload` and `download` may be called on the device's queue thread, beside
 * those four but never beside each other, and but for `start` their work is complete when they
 * return. */
#ifndef INGOT_EXEC_EXECUTOR_H
#define INGOT_EXEC_EXECUTOR_H

#include <stdatomic.h>
#include <stdio.h>

#include "exec/system/activity.h"
#include "fuse/plan.h"
#include "ingot/context.h"

/* What the environment and the ig_set_ functions chose. It changes only while no job is in flight,
 * and every plan is discarded when it does. */
typedef struct ig_settings {
    int threads; /* at least 1 */
    ig_isa isa;  /* one that this CPU has */
    ig_jit jit;
    char *cache_dir; /* NULL for no disk cache */
} ig_settings;

/* What a context shares with its devices. It outlives them. */
typedef struct ig_host {
    ig_settings settings;
    atomic_uint_fast64_t kernels_compiled;
} ig_host;

/* How a device that is not a host shares memory with other libraries, which know it by address. */
typedef struct ig_sharing {
    size_t margin;    /* what `allocate` gives lies this far below the first element's address */
    size_t alignment; /* of that address, as kernels assume it */
    /* Waits for the other libraries' work, and checks that the address is this device's. */
    ig_status (*admit)(void *state, const void *address);
    /* Lets one allocation outlive `close`, until `release_kept`, which any thread may call. */
    ig_status (*keep)(void *state);
    void (*release_kept)(int index, void *memory);
} ig_sharing;

enum { IG_PACKING_WORDS = 24 };

/* A form of a source that a program would otherwise make again in each run. */
typedef struct ig_packed_form {
    int slot; /* of the source, which the plan does not write */
    size_t bytes;
    int64_t key[IG_PACKING_WORDS]; /* equal keys make equal bytes of the same source */
} ig_packed_form;

/* The host memory that is kept for one. The first run that is lent it makes it ready. */
typedef struct ig_packed {
    bool is_ready;
    _Alignas(64) char bytes[];
} ig_packed;

typedef struct ig_executor {
    const char *name;
    bool host_memory; /* `allocate` gives ordinary pointers; `upload` and `download` are NULL */
    ig_target target; /* what all its devices have in common */
    const ig_sharing *sharing; /* or NULL */
    size_t spare_bytes;        /* that the pool may keep besides its usual margin */

    /* Fills in the description and memory of device `index`. False, with no error, if absent. */
    bool (*describe)(int index, ig_device_info *info);
    ig_status (*open)(ig_host *host, int index, void **state);
    void (*close)(void *state);
    /* Adds to `target` what depends on the opened device and on the settings. May be NULL. */
    void (*fit_target)(const ig_settings *settings, void *state, ig_target *target);

    /* `bytes` is not 0. NULL, with no error, means that there is no room. A host's `release` must
     * also work on any thread with a NULL state, for memory that was exported. */
    void *(*allocate)(void *state, size_t bytes);
    void (*release)(void *state, void *memory, size_t bytes);
    ig_status (*upload)(void *state, void *memory, const void *host, size_t bytes);
    ig_status (*download)(void *state, void *host, void *memory, size_t bytes);
    /* Runs tasks 0 to count - 1 on a host's threads, as ig_pool_run does; NULL if it has none. It
     * is called on the context's thread, with no job in flight; or like a run, once `ready_threads`
     * has succeeded on the context's thread. */
    void (*parallel_for)(void *state, int64_t count,
                         void (*task)(void *job, int64_t index, int thread), void *job);
    bool (*ready_threads)(void *state);

    /* With no job in flight, count the true ones among some bools, and then list their indices as
     * u32. Nothing comes between the two, and `count` is from 1 to UINT32_MAX. Both may be NULL. */
    ig_status (*count_true)(void *state, void *mask, int64_t count, int64_t *found);
    ig_status (*list_true)(void *state, void *mask, int64_t count, void *indices);

    /* Makes the program for a plan, which outlives it, and says how much scratch memory a run
     * needs. It must be quick: compiling waits for `run`. */
    ig_status (*prepare)(void *state, const ig_plan *plan, void **program, size_t *workspace_bytes);
    void (*discard)(void *state, void *program);
    /* The host memory that a program holds, while it is not running. May be NULL. */
    size_t (*program_bytes)(const void *program);
    /* Lists the packed forms that the program can use, and returns their count. It is called at
     * most once, before any run, and may be NULL. */
    int (*list_packings)(void *program, const ig_packed_form **packings);
    /* `slots` has each slot's memory and then the workspace, NULL where the size is 0; and then an
     * ig_packed or NULL for each listed form. `faults` has the plan's flags, all 0. Whatever can
     * fail without losing the device fails before the first write to a source. Each step is timed
     * in `log`, unless that is NULL. */
    ig_status (*run)(void *state, void *program, void *const *slots, ig_flag *faults,
                     ig_activity_log *log);
    /* For programs that run one after another; both may be NULL. `compile` does all of a run that
     * can fail without losing the device. `start` is a run with no flags, whose work need only be
     * complete when the next `run` returns, or any call fails. */
    ig_status (*compile)(void *state, void *program, ig_activity_log *log);
    ig_status (*start)(void *state, void *program, void *const *slots);
    /* Writes each step as bytecode or source. */
    ig_status (*print)(void *state, void *program, FILE *stream);
} ig_executor;

static inline ig_target ig_target_of(const ig_executor *executor, const ig_settings *settings,
                                     void *state) {
    ig_target target = executor->target;
    if (executor->fit_target) executor->fit_target(settings, state, &target);
    return target;
}

#endif
