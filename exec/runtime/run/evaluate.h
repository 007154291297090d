/* Splits the pending graph beneath some tensors into subgraphs, each on one device, and runs
 * them. */
#ifndef INGOT_EXEC_RUNTIME_RUN_EVALUATE_H
#define INGOT_EXEC_RUNTIME_RUN_EVALUATE_H

#include "exec/runtime/run/job.h"

/* Refuses a list that has a NULL tensor, or tensors of two contexts. */
ig_status ig_check_tensors(const char *op, ig_tensor *const *tensors, size_t count);

/* What to do with each subgraph. Like ig_compute and ig_transfer, each gives its results
 * storage. */
typedef struct ig_subgraph_visitor {
    ig_status (*compute)(struct ig_subgraph_visitor *visitor, ig_backend *backend);
    ig_status (*transfer)(struct ig_subgraph_visitor *visitor, ig_tensor *node);
} ig_subgraph_visitor;

/* Goes through the subgraphs in order, until one fails. `count` is not 0, and the list is
 * checked. */
ig_status ig_for_each_subgraph(ig_tensor *const *tensors, size_t count,
                               ig_subgraph_visitor *visitor);

/* Gives each tensor storage. With IG_NOW, they are all evaluated when it returns. A data fault is
 * not its error. */
ig_status ig_evaluate_only(ig_tensor *const *tensors, size_t count, ig_timing timing);

/* The same, together with the variables that are due (variables.h). */
ig_status ig_evaluate(ig_tensor *const *tensors, size_t count, ig_timing timing);

/* The same with IG_NOW, but the first data fault is its error too. */
ig_status ig_evaluate_now(ig_tensor *const *tensors, size_t count);

#endif
