/* Runs the statements of one case, through the public API alone. */
#ifndef INGOT_TESTS_CONFORMANCE_SCRIPT_H
#define INGOT_TESTS_CONFORMANCE_SCRIPT_H

#include "tests/conformance/ops.h"

/* How a script runs the steps of a loop. */
typedef enum stepping {
    AS_WRITTEN,
    FIRST_STEP_ONLY,
    EVALUATING_EACH_STEP, /* what a step carries over is evaluated at its end */
} stepping;

/* Start one as {.context = ..., .device = ...}. It holds the only reference to each tensor. */
typedef struct script {
    ig_context *context;
    ig_device *device;
    stepping stepping;
    struct variable *variables;
    struct loop *loop; /* the one that is open, or NULL */
    char failure[1024];
} script;

/* Runs one line. If it returns false, `failure` says why. A loop's first step runs line by line,
 * and its `end` runs the others. */
bool script_run(script *self, const char *line);
/* Parses `OP ARG...` and records nothing. NULL if it fails; else the caller frees `call->rest`. */
const op_row *script_parse(script *self, const char *statement, op_call *call);
/* Retains the tensor under that name, in place of any other. */
void script_bind(script *self, const char *name, ig_tensor *tensor);
/* The tensor of that name, or NULL. */
ig_tensor *script_find(const script *self, const char *name);
/* Releases every tensor, and abandons an open loop. */
void script_clear(script *self);

/* What a `digest` statement states. Every NaN counts as the positive quiet one. */
uint64_t digest_of(ig_dtype dtype, const void *bytes, size_t size);

#endif
