/* Times the runs of plans, for a profile or for the files of INGOT_DUMP_DIR. */
#ifndef INGOT_EXEC_RUNTIME_RUN_PROFILE_H
#define INGOT_EXEC_RUNTIME_RUN_PROFILE_H

#include "exec/runtime/context.h"

enum { IG_MOST_DUMPED_PLANS = 256 }; /* in a process */

static inline bool ig_is_profiled(const ig_context *context) {
    return context->profile || context->dump_dir;
}

/* Room for the times of the run that is about to start, or NULL if they are not wanted. */
ig_step_time *ig_profile_begin(ig_context *context, ig_prepared *prepared);
/* Reports a run that succeeded, while its nodes still have their inputs. Sets no error. */
void ig_profile_report(ig_context *context, const ig_prepared *prepared, ig_tensor *const *nodes,
                       const ig_step_time *times);

#endif
