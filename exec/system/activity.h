/* What the library spends time on, for profiles. A log belongs to one job, so it needs no lock:
 * the thread that runs the job also logs for the threads that helped, once it has joined them. */
#ifndef INGOT_EXEC_SYSTEM_ACTIVITY_H
#define INGOT_EXEC_SYSTEM_ACTIVITY_H

#include <stdlib.h>

#include "exec/system/thread.h"

/* X(ID, text). Those from IG_READING on enclose others; the rest never overlap on one thread. */
#define IG_ACTIVITIES(X)                                                                           \
    X(RUNNING, "kernel")                                                                           \
    X(PLANNING, "planning")                                                                        \
    X(EMITTING, "emitting")                                                                        \
    X(COMPILING, "compiling")                                                                      \
    X(UPLOADING, "transfer to the device")                                                         \
    X(DOWNLOADING, "transfer to the host")                                                         \
    X(COPYING, "copy")                                                                             \
    X(LISTING, "listing a mask")                                                                   \
    X(LOADING, "reading a file")                                                                   \
    X(SAVING, "writing a file")                                                                    \
    X(PROFILING, "profiling")                                                                      \
    X(READING, "read")                                                                             \
    X(WAITING, "waiting")                                                                          \
    X(TILING, "region")                                                                            \
    X(HELPING, "helping") /* another thread's part of the next activity in the log */

#define IG_ACTIVITY_ID(id, text) IG_##id,
typedef enum ig_activity_kind { IG_ACTIVITIES(IG_ACTIVITY_ID) } ig_activity_kind;
#undef IG_ACTIVITY_ID

typedef struct ig_activity {
    ig_activity_kind kind;
    int64_t start, end; /* on ig_nanoseconds' clock */
    int64_t bytes;      /* that a copy moved */
    int helper;         /* for IG_HELPING, which thread: from 1 */
    /* Of IG_RUNNING: the steps that were timed as one, and "interpreter", "native", "library" or an
     * executor's name. With no steps, it is the whole of an unfused plan. */
    int segment, step, step_count;
    const char *tier;
} ig_activity;

/* It starts zeroed, and its owner frees `activities`. */
typedef struct ig_activity_log {
    ig_activity *activities;
    int count, capacity;
    int segment; /* that is running */
    bool failed; /* memory ran out */
} ig_activity_log;

static inline void ig_log_add(ig_activity_log *log, ig_activity activity) {
    if (log->count == log->capacity) {
        int capacity = 4 * log->capacity + 4;
        ig_activity *grown = reallocarray(log->activities, (size_t)capacity, sizeof *grown);
        log->failed |= !grown;
        if (!grown) return;
        log->activities = grown;
        log->capacity = capacity;
    }
    activity.segment = log->segment;
    log->activities[log->count++] = activity;
}

/* These two do nothing if `log` is NULL. The second ends the activity now. */

static inline int64_t ig_log_clock(const ig_activity_log *log) {
    return log ? ig_nanoseconds() : 0;
}

static inline void ig_log_since(ig_activity_log *log, ig_activity_kind kind, int64_t start) {
    if (log) ig_log_add(log, (ig_activity){.kind = kind, .start = start, .end = ig_nanoseconds()});
}

static inline void ig_log_steps(ig_activity_log *log, int step, int count, const char *tier,
                                int64_t start, int64_t end) {
    ig_log_add(log, (ig_activity){.kind = IG_RUNNING,
                                  .start = start,
                                  .end = end,
                                  .step = step,
                                  .step_count = count,
                                  .tier = tier});
}

#endif
