/* What a plan's steps do, in the terms of the program that recorded them. */
#ifndef INGOT_FUSE_PICTURE_WORK_H
#define INGOT_FUSE_PICTURE_WORK_H

#include "fuse/plan.h"
#include "graph/core/check.h"

/* What a trace leaves out of a node. */
typedef struct ig_note {
    const char *name;
    ig_label *label;
    uint32_t call;
    ig_dtype dtype; /* a plan takes f16 and bf16 for u16 */
} ig_note;

static inline ig_note ig_note_of(const ig_tensor *node) {
    return (ig_note){node->name, node->label, node->call, node->header.dtype};
}

/* Steps that are described as one, of a plan with no segments. `notes` has one for each entry. */
typedef struct ig_steps {
    const ig_plan *plan;
    const ig_note *notes;
    const ig_step *first, *end;
} ig_steps;

/* The call that their heaviest kind of work is for, as "matmul" or "unique"; or "elementwise". It
 * is static. */
const char *ig_steps_kind(ig_steps steps);
/* "reduction over [30, 49]", or "matmul u8 [4, 64] x i8 [64, 8] to i32". */
ig_shown ig_steps_title(ig_steps steps);

/* What a step takes for one of its entries, as an estimate beside its others. It is 0 for a
 * source, and otherwise positive. */
double ig_entry_weight(const ig_plan *plan, const ig_step *step, int entry);

typedef struct ig_operand {
    int64_t touched; /* elements, perhaps counted more than once */
    int buffer;
    bool written;
} ig_operand;

/* Lists each buffer that the step reads, and each that it writes. Returns how many that is. */
int ig_list_operands(const ig_step *step, ig_operand operands[IG_MAX_ACCESSES]);

/* Why a later step has to load the buffer, or NULL. */
const char *ig_reason_for(const ig_plan *plan, const ig_buffer *buffer);

/* What a device cannot avoid. */
typedef struct ig_work {
    int64_t bytes;   /* loaded and stored, each element once, but for a region's intermediates */
    double cycles;   /* of kernels, by the cost model */
    double products; /* of a matmul */
    ig_dtype left, right, sums;
} ig_work;

ig_work ig_work_of(const ig_plan *plan, const ig_step *first, const ig_step *end);

#endif
