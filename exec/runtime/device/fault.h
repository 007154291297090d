/* Failures that stay with a tensor's contents. Any thread may call these. */
#ifndef INGOT_EXEC_RUNTIME_DEVICE_FAULT_H
#define INGOT_EXEC_RUNTIME_DEVICE_FAULT_H

#include "exec/runtime/device/memory.h"

/* Whether the work was not done at all, as against done on bad data. */
static inline bool ig_fault_is_failure(const ig_fault *fault) {
    return fault->status != IG_OK && fault->status != IG_DATA_FAULT;
}

/* Keeps this thread's error, whose status is `status`. */
void ig_fault_record(ig_fault *fault, ig_status status);
void ig_fault_copy(ig_fault *to, const ig_fault *from);
/* Makes a fault this thread's error, and returns its status. */
__attribute__((cold)) ig_status ig_fault_report(const ig_fault *fault);

/* The same for the first fault among evaluated tensors; IG_OK if they have none. */
static inline ig_status ig_report_first_fault(ig_tensor *const *tensors, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const ig_fault *fault = &ig_contents_of(tensors[i])->fault;
        if (fault->status != IG_OK) return ig_fault_report(fault);
    }
    return IG_OK;
}

#endif
