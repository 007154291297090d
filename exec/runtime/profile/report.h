/* What a run, or other work of a context, tells its profiles. Reports are quick to make, and are
 * digested later, so that profiling hardly slows what it measures. */
#ifndef INGOT_EXEC_RUNTIME_PROFILE_REPORT_H
#define INGOT_EXEC_RUNTIME_PROFILE_REPORT_H

#include "exec/runtime/context.h"
#include "fuse/picture/work.h"

typedef struct ig_report {
    struct ig_report *prev, *next;
    ig_backend *backend;
    ig_prepared *prepared; /* held; NULL unless a plan ran */
    pthread_t caller;
    bool is_queued; /* it ran on the device's queue thread */
    bool is_dumped;
    ig_activity_log log;
    ig_note call; /* of the captured function that ran; otherwise zeroed */
    /* One for each entry of a plan. Other work may have two: what it is for, and its input. */
    int note_count;
    ig_note notes[];
} ig_report;

/* The memory that a run went through, which tells which cache held it. */
static inline int64_t ig_footprint_of(const ig_plan *plan) {
    size_t bytes = 0;
    for (int slot = 0; slot < plan->slot_count; slot++) bytes += plan->slot_bytes[slot];
    return (int64_t)bytes;
}

/* The plan whose steps an activity of the run counts. */
static inline const ig_plan *ig_plan_of(const ig_report *report, const ig_activity *activity) {
    const ig_plan *plan = report->prepared->plan;
    return plan->segment_count ? plan->segments[activity->segment].plan : plan;
}

/* Gives each note with no label of its own that of the first labelled tensor that it leads to in
 * the same scope, in this report or a later one. What is left of a captured function takes its
 * call's. False if memory runs out. */
bool ig_spread_labels(ig_report *reports);

#endif
