/* A profile: the totals of a stretch of a program, and its events in order. */
#ifndef INGOT_EXEC_RUNTIME_PROFILE_PROFILE_H
#define INGOT_EXEC_RUNTIME_PROFILE_PROFILE_H

#include "exec/runtime/profile/report.h"
#include "ingot/inspect.h"

enum { IG_MOST_EVENTS = 1 << 19 };

/* Kernels that are described alike, or all other work of one kind. Its texts are printable. */
typedef struct ig_row {
    const char *kind, *tier;            /* the tier may be NULL */
    const char *title, *calls, *stores; /* the last has a line for each buffer */
    const char *reads;                  /* the labelled inputs of its first run */
    const ig_backend *backend;
    int64_t kernel;    /* the number of its first among the kernels that ran, or 0 */
    int64_t footprint; /* 0 if it is not compared with a peak */
    int64_t runs, nanoseconds;
    ig_work work;
    struct ig_share *shares;
    bool is_estimated; /* a run had several labels, among which its time is shared out */
    UT_hash_handle hh;
} ig_row;

/* A label, or the start of one up to a slash. */
typedef struct ig_path {
    const char *text; /* printable; "" for work with no label */
    struct ig_path *parent;
    int number;                   /* a parent's is lower */
    double estimated_nanoseconds; /* its shares of runs that were also for labels outside it */
    UT_hash_handle hh;
} ig_path;

/* The time that a row spent on a label. */
typedef struct ig_share {
    struct ig_share_key {
        const ig_row *row;
        const ig_path *path;
    } key;
    double nanoseconds;
    struct ig_share *next; /* of the row */
    UT_hash_handle hh;
} ig_share;

typedef struct ig_timeline_event {
    int64_t start, end, bytes;
    ig_activity_kind kind;
    int helper;
    bool is_queued;
    const ig_backend *backend;
    const ig_row *row;   /* NULL for one that encloses others, and for a helper's */
    const ig_path *path; /* of most of it, or NULL */
} ig_timeline_event;

/* The time in which at least one of some activities went on. */
typedef struct ig_coverage {
    int64_t nanoseconds, until;
} ig_coverage;

struct ig_profile {
    ig_resource resource;
    ig_context *context;
    struct ig_profile *next; /* of those that are running */
    bool is_running;
    bool failed; /* memory ran out, so it cannot be written */
    int64_t start, end;
    struct ig_picture *picture; /* that its runs are also drawn in, or NULL */

    ig_arena arena;
    ig_row *rows; /* in the order of their first runs */
    ig_path *paths;
    ig_share *shares;
    int64_t kernels, reads, profiling_nanoseconds;
    ig_coverage in_rows, in_library;
    const char *missed_call; /* whose work came in part before the profile, or NULL */

    ig_timeline_event *events;
    size_t event_count, event_capacity;
    bool has_lost_events; /* there were more than IG_MOST_EVENTS */
};

/* Adds a list of reports to the profile. */
void ig_digest(ig_profile *profile, const ig_report *reports);
/* Frees what the profile holds. */
void ig_profile_clear(ig_profile *profile);

const char *ig_activity_text(ig_activity_kind kind);

#endif
