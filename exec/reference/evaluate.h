/* Computes one entry of a trace, as the table in graph/core/node.h describes it. */
#ifndef INGOT_EXEC_REFERENCE_EVALUATE_H
#define INGOT_EXEC_REFERENCE_EVALUATE_H

#include "fuse/plan.h"

/* `data` has each entry's dense elements: those of the inputs, and room for entry `number`, which
 * is not a SOURCE. Sets `*fault` if there is one. Returns false if memory runs out. */
bool ig_reference_evaluate(const ig_trace *trace, int number, void *const *data, bool *fault);

/* The flag of an entry that has faulted. */
ig_flag ig_reference_flag(const ig_trace *trace, int number, void *const *data);

#endif
