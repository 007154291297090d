#include "exec/runtime/device/fault.h"

#include <stdlib.h>
#include <string.h>

#include "graph/core/error.h"

void ig_fault_record(ig_fault *fault, ig_status status) {
    ig_fault_copy(fault, &(ig_fault){.status = status, .message = (char *)ig_error_message()});
}

void ig_fault_copy(ig_fault *to, const ig_fault *from) {
    char *old_message = to->message;
    *to = (ig_fault){from->status, from->op, from->name,
                     from->message ? strdup(from->message) : NULL};
    free(old_message);
}

static ig_status report_bad_data(const ig_fault *fault) {
    const char *cause = "an index is out of range", *cure = "keep them inside, with clamp";
    if (ig_op_has(fault->op, IG_DIVIDES))
        cause = "division by zero", cure = "replace its zeros first, with mask_fill";
    if (ig_op_has(fault->op, IG_EXPONENT))
        cause = "an exponent is negative", cure = "raise them to 0 first, with clamp_min";
    return ig_fail(IG_DATA_FAULT, "%s: %s: %s; %s", fault->name, cause,
                   fault->message ? fault->message : "no memory was left to say more", cure);
}

ig_status ig_fault_report(const ig_fault *fault) {
    if (fault->status == IG_DATA_FAULT) return report_bad_data(fault);
    if (fault->message) return ig_fail(fault->status, "%s", fault->message);
    return ig_fail(fault->status, "read: the device failed, and no memory was left to say why; "
                                  "release some memory and read again");
}
