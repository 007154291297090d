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

static const char *cause_of(ig_op op) {
    if (ig_op_has(op, IG_DIVIDES))
        return "division by zero; replace the divisor's zeros first, with mask_fill";
    if (ig_op_has(op, IG_EXPONENT))
        return "an exponent is negative; raise the exponents to 0 first, with clamp_min";
    return "an index is out of range; keep indices within [0, size), with clamp";
}

ig_status ig_fault_report(const ig_fault *fault) {
    if (fault->status == IG_DATA_FAULT)
        return ig_fail(IG_DATA_FAULT, "%s: %s", fault->name, cause_of(fault->op));
    if (fault->message) return ig_fail(fault->status, "%s", fault->message);
    return ig_fail(fault->status, "read: the device failed, and no memory was left to say why; "
                                  "release some memory and read again");
}
