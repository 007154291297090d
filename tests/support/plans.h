/* Plans tensors for any target, with no executor, and verifies each pass. The tensors are handles,
 * pending and on one device. A failure ends the process. */
#ifndef INGOT_TESTS_SUPPORT_PLANS_H
#define INGOT_TESTS_SUPPORT_PLANS_H

#include "fuse/planner.h"

/* The caller frees it. `observe` may be NULL. */
ig_plan *plan_of(ig_tensor *const *tensors, size_t count, const ig_target *target,
                 ig_observer *observe, void *user);

/* What the printer writes after a pass. It lasts until the next call. */
const char *pass_text(ig_tensor *const *tensors, size_t count, const ig_target *target,
                      ig_pass pass);

static inline const char *plan_text(ig_tensor *tensor, const ig_target *target) {
    return pass_text(&tensor, 1, target, IG_PASS_MEMORY);
}

/* How often `part` stands in `text`. */
int count_in(const char *text, const char *part);

#endif
