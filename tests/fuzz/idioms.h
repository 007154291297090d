/* Arithmetic that is an idiom of fuse/lower/, or misses one narrowly. */
#ifndef INGOT_TESTS_FUZZ_IDIOMS_H
#define INGOT_TESTS_FUZZ_IDIOMS_H

#include "tests/fuzz/draft.h"

void add_idiom(draft *self);

#endif
