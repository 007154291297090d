/* Runs of ops that the planner and the executors treat specially, and that chance seldom draws. */
#ifndef INGOT_TESTS_FUZZ_PATTERNS_H
#define INGOT_TESTS_FUZZ_PATTERNS_H

#include "tests/fuzz/draft.h"

void add_pattern(draft *self);

/* More inputs, or more reductions, than one kernel takes. */
void add_crowd(draft *self);

#endif
