/* Random arguments for any row of the op table. */
#ifndef INGOT_TESTS_FUZZ_ARGUMENTS_H
#define INGOT_TESTS_FUZZ_ARGUMENTS_H

#include "tests/conformance/ops.h"
#include "tests/fuzz/draft.h"

/* Applies the op to tensor `subject`, with its other arguments chosen so that it is seldom refused.
 * The signature says how to choose them, so a new row needs nothing here unless its arguments
 * depend on each other in a new way. */
int apply_op(draft *self, const op_row *row, int subject);

/* The same for the first row of that name, or the next if `scalar_form`. */
int apply_named(draft *self, const char *name, bool scalar_form, int subject);

#endif
