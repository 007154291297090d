/* What the verifier's files share. The first broken rule ends the verification with a jump, so a
 * check may rely on all that came before it. */
#ifndef INGOT_FUSE_VERIFY_VERIFIER_H
#define INGOT_FUSE_VERIFY_VERIFIER_H

#include "fuse/verify.h"

/* Names what is being checked, as the printer does: "step " and 2, or "%" and 5. */
typedef struct ig_subject {
    const char *prefix; /* or NULL */
    int number;
} ig_subject;

typedef struct ig_verifier {
    const ig_plan *plan;
    ig_subject outer, inner;
    ig_arena arena;
    ig_verdict verdict;
    jmp_buf ended;
} ig_verifier;

_Noreturn void ig_reject(ig_verifier *verifier, const char *rule);

static inline void ig_require(ig_verifier *verifier, bool holds, const char *rule) {
    if (!holds) ig_reject(verifier, rule);
}

/* Zeroed memory that lasts as long as the verifier. Never returns NULL. */
void *ig_verifier_allocate(ig_verifier *verifier, int count, size_t size);

static inline bool ig_is_below(int64_t x, int64_t limit) { return x >= 0 && x < limit; }

/* The lowest and highest positions that `map` gives over a space that is not empty. */
static inline ig_interval ig_map_extent(const ig_map *map, int rank, const int64_t *sizes) {
    ig_interval extent = {map->offset, map->offset};
    for (int axis = 0; axis < rank; axis++) {
        ig_wide span = (ig_wide)map->strides[axis] * (sizes[axis] - 1);
        *(span < 0 ? &extent.low : &extent.high) += span;
    }
    return extent;
}

/* `extent`, with `step` times any number in `factors` added. */
static inline ig_interval ig_extend(ig_interval extent, ig_wide step, ig_interval factors) {
    return (ig_interval){extent.low + step * (step < 0 ? factors.high : factors.low),
                         extent.high + step * (step < 0 ? factors.low : factors.high)};
}

static inline bool ig_lies_within(ig_interval extent, int64_t count) {
    return extent.low >= 0 && extent.high < count;
}

void ig_verify_trace(ig_verifier *verifier);
void ig_verify_values(ig_verifier *verifier, const ig_planner *planner);
void ig_verify_groups(ig_verifier *verifier, const ig_planner *planner);
void ig_verify_steps(ig_verifier *verifier);
void ig_verify_kernel(ig_verifier *verifier, const ig_kernel *kernel);
void ig_verify_schedule(ig_verifier *verifier, const ig_kernel *kernel,
                        const struct ig_schedule *schedule);
void ig_verify_grid(ig_verifier *verifier, const ig_kernel *kernel, const struct ig_grid *grid);
/* Those that an access takes over the kernel's space, after its borders. */
ig_interval ig_positions_of(ig_verifier *verifier, const ig_kernel *kernel,
                            const ig_access *access);
void ig_verify_access(ig_verifier *verifier, const ig_kernel *kernel,
                      const ig_instruction *instruction);
void ig_verify_regions(ig_verifier *verifier);
/* Of the region that starts at this step. Gives its intermediates that step's number in `owners`.
 */
void ig_verify_shared_region(ig_verifier *verifier, const ig_step *first, int *owners);
void ig_verify_slots(ig_verifier *verifier);

/* The plan's buffer of that number, which must hold elements of `dtype`. */
const ig_buffer *ig_require_buffer(ig_verifier *verifier, int number, ig_dtype dtype);

#endif
