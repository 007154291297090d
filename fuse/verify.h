/* Checks the rules that trace.h, planner.h, kernel.h and plan.h state. Debug builds do so after
 * each pass, and so do the fuzzers in any build. */
#ifndef INGOT_FUSE_VERIFY_H
#define INGOT_FUSE_VERIFY_H

#include "fuse/planner.h"

typedef struct ig_verdict {
    enum { IG_VALID, IG_INVALID, IG_UNVERIFIED /* memory ran out */ } kind;
    char text[160]; /* the first rule that is broken, and where: "step 2, %5: ..." */
} ig_verdict;

ig_verdict ig_verify_plan(const ig_plan *plan);

/* The same for what the pass that has just ended made. */
ig_verdict ig_verify_pass(const ig_planner *planner);

#endif
