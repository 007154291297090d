#include "fuse/schedule/hoist.h"

#include <string.h>

#include "fuse/schedule/tuning.h"

static bool is_small(const ig_plan *plan, const ig_step *step) {
    int buffers[IG_MAX_ACCESSES], count = ig_step_buffers(step, buffers);
    for (int k = 0; k < count; k++) {
        const ig_buffer *buffer = buffers[k] == IG_NONE ? NULL : &plan->buffers[buffers[k]];
        if (buffer && buffer->count * ig_width(buffer->dtype) > IG_SCALED(plan->target.caches.l1))
            return false;
    }
    return true;
}

/* Only a source is sure to be written by neither. */
static bool are_independent(const ig_plan *plan, const ig_step *a, const ig_step *b) {
    int of_a[IG_MAX_ACCESSES], a_count = ig_step_buffers(a, of_a);
    int of_b[IG_MAX_ACCESSES], b_count = ig_step_buffers(b, of_b);
    for (int k = 0; k < a_count; k++) {
        if (of_a[k] == IG_NONE || plan->buffers[of_a[k]].reason == IG_BECAUSE_SOURCE) continue;
        for (int n = 0; n < b_count; n++)
            if (of_a[k] == of_b[n]) return false;
    }
    return true;
}

/* A step moves only so far, so that a long loop's small values are not all alive at once. */
void ig_hoist_small_steps(ig_plan *plan) {
    for (ig_step *step = plan->steps + 1; step < plan->steps + plan->step_count; step++) {
        if (!is_small(plan, step)) continue;
        ig_step *place = step;
        while (place > plan->steps && step - place < IG_RECENT_GROUPS &&
               !is_small(plan, place - 1) && are_independent(plan, step, place - 1))
            place--;
        if (place == step) continue;
        ig_step moved = *step;
        memmove(place + 1, place, sizeof moved * (size_t)(step - place));
        *place = moved;
    }
}
