/* Loops that carry state from step to step, written as docs/guide.md says. */
#ifndef INGOT_TESTS_FUZZ_LOOPS_H
#define INGOT_TESTS_FUZZ_LOOPS_H

#include "tests/fuzz/draft.h"

/* Adds some variables, a loop that updates them, and reads of them all. */
void add_stateful_loop(draft *out);

#endif
