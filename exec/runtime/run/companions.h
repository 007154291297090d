/* Evaluations that the host did not ask for: those of ops that must see their data. */
#ifndef INGOT_EXEC_RUNTIME_RUN_COMPANIONS_H
#define INGOT_EXEC_RUNTIME_RUN_COMPANIONS_H

#include "exec/runtime/context.h"

/* ig_eval of one tensor, which may be NULL. The host has had no chance to say what else it will
 * read, so this also stores those of its latest tensors that would repeat much of the work. */
ig_status ig_eval_for_op(const char *name, ig_tensor *tensor);

/* The same for a few i64 of rank 0, which are then read. */
ig_status ig_read_for_op(const char *name, ig_tensor *const *scalars, size_t count,
                         int64_t *numbers);

#endif
