/* The gradient rule of each op. */
#ifndef INGOT_GRAPH_GRADIENTS_RULES_H
#define INGOT_GRAPH_GRADIENTS_RULES_H

#include "graph/core/node.h"

/* One node's step of the backward pass, toward one of its inputs. */
typedef struct ig_backward {
    ig_tensor *node;
    uint32_t input;       /* which one; it is tracked, and neither it nor the node is empty */
    int64_t start;        /* of a CAT's input, along the axis */
    ig_tensor *gradient;  /* of the node */
    ig_tensor *total;     /* the input's gradient so far; NULL for none */
    ig_tensor *result;    /* these two stand for the values of the node and of its first inputs */
    ig_tensor *values[3]; /* NULL for a scalar */
    /* Of a write: the gradients of what it wrote and of what it kept, once either is asked for. */
    ig_tensor *written, *kept;
} ig_backward;

/* Whether the op's derivative is 0 wherever it has one, so that it needs no rule. */
bool ig_rule_is_flat(const ig_tensor *node);
bool ig_rule_reads_result(ig_tensor *node);
bool ig_rule_reads_input(ig_tensor *node, uint32_t input);

/* Records the input's new total. NULL, with the error set, if that fails. */
ig_tensor *ig_apply_rule(ig_backward *step);

/* The same, for VIEW, ASSIGN, GATHER and SCATTER. */
ig_tensor *ig_apply_index_rule(ig_backward *step);

/* Whether no two coordinates of `part` that agree on the axis `skipped` name one element. */
bool ig_is_disjoint(const ig_tensor *part, const int64_t *strides, int skipped);

/* What a MATMUL adds to its input's total, before that is summed to the input's shape. */
ig_tensor *ig_through_matmul(const ig_backward *step);
/* The gradient by x of its products, or running products, along the middle of three dimensions. */
ig_tensor *ig_through_product(ig_tensor *g, ig_tensor *x);
ig_tensor *ig_through_running_product(ig_tensor *g, ig_tensor *x);

/* The step's total plus `part`, which is summed over the dimensions that the input broadcasts
 * in. */
ig_tensor *ig_accumulate(const ig_backward *step, ig_tensor *part);
/* x where the mask is true, else 0. */
ig_tensor *ig_only_where(ig_tensor *mask, ig_tensor *x);
/* Where x is the minimum or maximum `extreme`, which it is if it is NaN. */
ig_tensor *ig_attains(ig_tensor *x, ig_tensor *extreme);
/* Where x is 0, infinite or NaN. */
ig_tensor *ig_is_irregular(ig_tensor *x);

#endif
