/* The steps over which each buffer is in use. */
#ifndef INGOT_FUSE_SCHEDULE_LIVES_H
#define INGOT_FUSE_SCHEDULE_LIVES_H

#include "fuse/planner.h"

typedef struct ig_life {
    int first_step, last_step; /* IG_NONE if no step uses it */
    int earlier_step;          /* the one before the last that uses it, or IG_NONE */
    bool is_result;
    bool is_pinned;  /* a result, or a source that the plan may not overwrite */
    bool is_updated; /* some of its elements are written twice */
} ig_life;

/* One for each buffer. */
ig_life *ig_find_lives(ig_planner *planner);

#endif
