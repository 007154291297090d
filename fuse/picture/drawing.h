/* What the files that draw, fold and write pictures share. */
#ifndef INGOT_FUSE_PICTURE_DRAWING_H
#define INGOT_FUSE_PICTURE_DRAWING_H

#include "fuse/picture/picture.h"
#include "graph/core/check.h"

enum { IG_LONGEST_LABEL = 256 }; /* bytes; Graphviz refuses very long strings */

/* Zeroed memory, or NULL with the picture marked as failed. */
void *ig_picture_allocate(ig_picture *picture, size_t count, size_t bytes);
/* These two never return NULL. The box is outside the frames. */
__attribute__((format(printf, 2, 3))) const char *ig_picture_text(ig_picture *picture,
                                                                  const char *format, ...);
ig_picture_box *ig_add_box(ig_picture *picture, ig_box_role role, const char *text);
/* A frame whose boxes are ops with no text yet, or NULL. */
ig_frame *ig_add_frame(ig_picture *picture, int box_count);
/* Does nothing if either box is NULL. */
void ig_add_edge(ig_picture *picture, ig_edge edge);

/* Gives a box the node's op and type; with a `state`, its device too. */
void ig_describe_node(ig_picture *picture, ig_picture_box *box, ig_tensor *node, const char *state);
void ig_copy_label(ig_picture *picture, ig_picture_box *box, const ig_tensor *node);
/* Makes a box the one that ig_draw_tensor gives for a result, of the whole plan or only of
 * a segment. */
void ig_draw_result_in(ig_picture *picture, ig_picture_box *box, ig_tensor *node, bool is_final);

/* If there are over `most` kernels, hides the repeats, and then all but the first, last and
 * slowest.
 */
void ig_hide_kernels(ig_picture *picture, int most);
/* Leaves a few hundred boxes at most showing themselves. */
void ig_fold_picture(ig_picture *picture);

/* Frames that are shown as one: those that are hidden side by side, or that ran interleaved. */
typedef struct ig_frame_span {
    const ig_frame *first, *last;
    ig_kernel_cost cost;
} ig_frame_span;

ig_frame_span ig_frame_span_from(const ig_frame *first);
/* "kernels 3 to 9: like kernel 2". */
ig_shown ig_show_hidden(ig_frame_span span);

/* Counts ops by name. It starts zeroed. */
typedef struct ig_op_counts {
    int kinds, total;
    struct {
        const char *name;
        int count;
    } of[256]; /* more than there are public ops */
} ig_op_counts;

void ig_count_box_ops(ig_op_counts *counts, const ig_picture_box *boxes, int count);
void ig_count_span_ops(ig_op_counts *counts, ig_frame_span span);
/* "add x7, cast", with `line_break` after every few. */
const char *ig_show_op_counts(ig_picture *picture, const ig_op_counts *counts,
                              const char *line_break);

ig_shown ig_show_bytes(int64_t bytes);
ig_shown ig_show_time(int64_t nanoseconds);
/* "12.5 us, 1.0 MB, 80.0 GB/s, native", or as much of that as is known. */
ig_shown ig_show_cost(ig_kernel_cost cost);

static inline double ig_gigabytes_per_second(ig_kernel_cost cost) {
    return (double)cost.bytes / (double)cost.nanoseconds;
}

#endif
