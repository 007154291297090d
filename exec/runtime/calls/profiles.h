/* The calls that write profiles. */
#ifndef INGOT_EXEC_RUNTIME_CALLS_PROFILES_H
#define INGOT_EXEC_RUNTIME_CALLS_PROFILES_H

#include "ingot/inspect.h"

/* The arguments of the calls of ingot/inspect.h that take tensors. */
ig_status ig_check_inspection(const char *op, ig_tensor *const *tensors, size_t count,
                              FILE *stream);

/* ig_write_dot with IG_DOT_PROFILE, of one tensor or more. */
ig_status ig_write_profile_picture(ig_tensor *const *tensors, size_t count, FILE *stream);

#endif
