/* Runs of ops that the planner and the executors treat specially, and that chance seldom draws. */
#ifndef INGOT_TESTS_FUZZ_PATTERNS_H
#define INGOT_TESTS_FUZZ_PATTERNS_H

#include "tests/fuzz/draft.h"

void add_pattern(draft *self);

/* The name of an op that joins two tensors of an integer dtype, and cannot fault. */
const char *any_combining_op(draft *self);

/* One step of a simulation: a stencil of x that keeps its shape. */
int advance_grid(draft *self, int x);

/* More inputs, or more reductions, than one kernel takes. */
void add_crowd(draft *self);

/* An image with a few channels, or any other tensor. */
int any_image(draft *self);

#endif
