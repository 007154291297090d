/* A context's settings, from the environment and from the ig_set_ functions. */
#ifndef INGOT_EXEC_RUNTIME_CALLS_SETTINGS_H
#define INGOT_EXEC_RUNTIME_CALLS_SETTINGS_H

#include "exec/runtime/context.h"

/* Gives the settings their defaults, and then what the environment says. */
ig_status ig_settings_init(ig_context *context);

#endif
