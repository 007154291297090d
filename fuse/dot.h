/* Draws graphs and plans in Graphviz's dot language. The caller checks the stream for errors. */
#ifndef INGOT_FUSE_DOT_H
#define INGOT_FUSE_DOT_H

#include <stdio.h>

#include "fuse/plan.h"

/* A picture in progress. Everything in it has a number, by which edges find it. */
typedef struct ig_dot {
    FILE *stream;
    int64_t numbered;
    int steps;
} ig_dot;

typedef enum ig_dot_role {
    IG_DOT_OP,
    IG_DOT_EVALUATED,
    IG_DOT_TEMPORARY,
    IG_DOT_RESULT
} ig_dot_role;

/* A whole picture of nodes, listed with inputs first. Each one's `position` is its place plus 1. */
void ig_dot_graph(FILE *stream, ig_tensor *const *nodes, int count);

/* A picture of plans is a beginning, then any of the calls below, then an end. */
ig_dot ig_dot_begin(FILE *stream);
void ig_dot_end(ig_dot *dot);

/* Draws a tensor that is evaluated or is a result, and returns its number. */
int64_t ig_dot_tensor(ig_dot *dot, ig_tensor *node, ig_dot_role role);
/* A dashed edge, for what is not a kernel's work. `label` needs no escaping. */
void ig_dot_link(ig_dot *dot, int64_t from, int64_t to, const char *label);

/* Draws a cluster for each step, and the buffers between them. `nodes` and `numbers` have an
 * element for each entry. The caller has drawn and numbered the sources; this numbers the results.
 * False, with no error set, if memory runs out. */
bool ig_dot_plan(ig_dot *dot, const ig_plan *plan, ig_tensor *const *nodes, int64_t *numbers);

#endif
