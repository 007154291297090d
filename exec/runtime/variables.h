/* Variables advance together. Evaluating anything that is computed from one evaluates them all, so
 * that they share their work and none holds on to the past of another. ig_assign does the same
 * whenever a backlog has built up. */
#ifndef INGOT_EXEC_RUNTIME_VARIABLES_H
#define INGOT_EXEC_RUNTIME_VARIABLES_H

#include "graph/core/node.h"

/* What has happened since the first assignment that is not evaluated yet. None of it depends on
 * timing or settings, so neither does the place where a loop is cut into plans. It starts zeroed.
 */
typedef struct ig_backlog {
    bool is_open;     /* there is such an assignment */
    uint32_t leader;  /* the serial of the tensor that is now in that assignment's variable */
    uint32_t serial;  /* of the first node recorded since */
    uint64_t bytes;   /* of the tensors that have been given data since */
    ig_tensor **list; /* room for the list that ig_with_variables returns */
    size_t capacity;
} ig_backlog;

/* The tensors, followed by the variables of their device and the results carried beside those, if
 * any of the tensors is pending and computed from a variable. The caller must evaluate the list at
 * once. If memory runs out, it is just `tensors`. */
ig_tensor *const *ig_with_variables(ig_tensor *const *tensors, size_t *count, bool may_overwrite);

#endif
