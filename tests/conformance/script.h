/* Runs the statements of one case, through the public API alone. */
#ifndef INGOT_TESTS_CONFORMANCE_SCRIPT_H
#define INGOT_TESTS_CONFORMANCE_SCRIPT_H

#include "tests/conformance/ops.h"

/* Start one as {.context = ..., .device = ...}. It holds the only reference to each tensor. */
typedef struct script {
    ig_context *context;
    ig_device *device;
    struct variable *variables;
    char failure[1024];
} script;

/* Runs one line. If it returns false, `failure` says why. */
bool script_run(script *self, const char *line);
/* Parses `OP ARG...` and records nothing. NULL if it fails; else the caller frees `call->rest`. */
const op_row *script_parse(script *self, const char *statement, op_call *call);
/* Retains the tensor under that name, in place of any other. */
void script_bind(script *self, const char *name, ig_tensor *tensor);
/* The tensor of that name, or NULL. */
ig_tensor *script_find(const script *self, const char *name);
/* Releases every tensor. */
void script_clear(script *self);

/* What a `digest` statement states. Every NaN counts as the positive quiet one. */
uint64_t digest_of(ig_dtype dtype, const void *bytes, size_t size);

#endif
