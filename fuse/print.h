/* The planner's forms as text, for people and for tests. docs/inspection.md explains the notation.
 * The caller checks the stream for errors. */
#ifndef INGOT_FUSE_PRINT_H
#define INGOT_FUSE_PRINT_H

#include <stdio.h>

#include "fuse/planner.h"

void ig_print_trace(const ig_trace *trace, FILE *stream);
void ig_print_kernel(const ig_kernel *kernel, FILE *stream);
void ig_print_schedule(const ig_kernel *kernel, const struct ig_schedule *schedule, FILE *stream);
void ig_print_grid(const ig_kernel *kernel, const struct ig_grid *grid, FILE *stream);
void ig_print_plan(const ig_plan *plan, FILE *stream);

/* What the pass that has just ended made: the trace, values, groups or the plan. */
void ig_print_pass(ig_planner *planner, FILE *stream);

#endif
