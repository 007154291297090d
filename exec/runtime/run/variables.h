/* Variables advance together. Evaluating anything that is computed from one evaluates them all, so
 * that they share their work and none holds on to the past of another. ig_assign does the same
 * whenever enough steps of a loop are pending. */
#ifndef INGOT_EXEC_RUNTIME_RUN_VARIABLES_H
#define INGOT_EXEC_RUNTIME_RUN_VARIABLES_H

#include "exec/runtime/context.h"

/* The tensors, followed by the variables of their device and the results carried beside those, if
 * any of the tensors is pending and computed from a variable. The caller must evaluate the list at
 * once. If memory runs out, it is just `tensors`. */
ig_tensor *const *ig_with_variables(ig_tensor *const *tensors, size_t *count, bool may_overwrite);

/* The same for all devices, with no other tensors. False if memory runs out. */
bool ig_take_variables(ig_context *context, ig_tensor *const **list, size_t *count);

/* The memory that a loop may take and still use about as much as its own state. */
size_t ig_loop_budget(const ig_context *context);

#endif
