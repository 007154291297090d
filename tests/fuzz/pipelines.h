/* Patterns that make loads with borders, and steps that run tile by tile in regions. */
#ifndef INGOT_TESTS_FUZZ_PIPELINES_H
#define INGOT_TESTS_FUZZ_PIPELINES_H

#include "tests/fuzz/draft.h"

/* Pads of every kind, over views and computed values, and under windows and reductions. */
void add_borders(draft *self);

/* Stages that each store what the next reads: stencils, matmuls, sorts, gathers, scans and cats. */
void add_stages(draft *self);

/* Windows times weights, between two other ops. */
void add_convolution(draft *self);

#endif
