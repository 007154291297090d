/* Runs the statements of one case, through the public API alone. */
#ifndef INGOT_TESTS_CONFORMANCE_SCRIPT_H
#define INGOT_TESTS_CONFORMANCE_SCRIPT_H

#include <ingot.h>

/* Start one as {.context = ..., .device = ...}. It holds the only reference to each tensor. */
typedef struct script {
    ig_context *context;
    ig_device *device;
    struct variable *variables;
    char failure[1024];
} script;

/* Runs one line. If it returns false, `failure` says why. */
bool script_run(script *self, const char *line);
/* The tensor of that name, or NULL. */
ig_tensor *script_find(const script *self, const char *name);
/* Releases every tensor. */
void script_clear(script *self);

#endif
