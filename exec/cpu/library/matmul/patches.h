/* The left operand as patches: for each place, a row of all its taps' elements.
 *
 * No row is copied to be described. A box of places falls into classes, within each of which the
 * same taps lie inside the borders. A class is then lines of places that are equally far apart, and
 * one list of the runs that make up each of their rows. Steps and offsets are in bytes. */
#ifndef INGOT_EXEC_CPU_LIBRARY_MATMUL_PATCHES_H
#define INGOT_EXEC_CPU_LIBRARY_MATMUL_PATCHES_H

#include "exec/cpu/library/matmul/kernels.h"
#include "fuse/plan.h"

#define ig_describe_patches IG_PER_ISA(ig_describe_patches)
#define ig_visit_lines IG_PER_ISA(ig_visit_lines)
#define ig_write_padding IG_PER_ISA(ig_write_padding)
#define ig_gather_patches IG_PER_ISA(ig_gather_patches)

/* A tap is inside where 0 <= offset + place * place_stride + tap * tap_stride < size. */
typedef struct patch_border {
    int place_axis, tap_axis;
    int64_t offset, place_stride, tap_stride, size;
} patch_border;

typedef struct patches {
    input_view first; /* the first tap of the first place, whose rows are the last axis of places */
    ig_member places; /* as slices */
    int64_t place_steps[IG_MAX_PLACE_AXES];
    int64_t depth, tap_count; /* a row has `depth` elements for each tap */
    /* The first tap axis has size 1. It serves the borders that move along no other. */
    int tap_rank, border_count;
    int64_t tap_sizes[1 + IG_MAX_TAP_AXES], tap_steps[1 + IG_MAX_TAP_AXES];
    patch_border borders[IG_MAX_BORDERS];
    ig_bits fill;
} patches;

/* Describes the left operand of one matrix, from the start of its buffer. Returns how many batch
 * axes are left, before those of the places. */
int ig_describe_patches(patches *self, const ig_matmul_step *step);

typedef struct line {
    int64_t place, place_step; /* counting through the box */
    int64_t count;
    int64_t offset, step; /* of its rows, from the first place */
    int run_count, fill_count;
    const run *runs, *fills; /* those that are inside, and the others */
} line;

typedef void line_visitor(void *argument, const line *own);

/* Visits each place of the box once. `runs` has room for two for each tap. */
void ig_visit_lines(const patches *self, const ig_slice_box *box, run *runs, line_visitor *visit,
                    void *argument);

/* Copies the rows of the box to dense elements of `width` bytes, with zeros up to a whole group.
 * `pitch` leaves room for that. */
void ig_gather_patches(const patches *self, const ig_slice_box *box, run *runs, char *to,
                       int64_t pitch, int width);

/* Writes one such row that is all fill. */
void ig_write_padding(const patches *self, char *to, int width);

#endif
