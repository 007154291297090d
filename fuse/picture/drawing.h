/* What the files that draw, fold and write pictures share. */
#ifndef INGOT_FUSE_PICTURE_DRAWING_H
#define INGOT_FUSE_PICTURE_DRAWING_H

#include "fuse/picture/picture.h"
#include "fuse/picture/summary.h"

/* Zeroed memory, or NULL with the picture marked as failed. */
void *ig_picture_allocate(ig_picture *picture, size_t count, size_t bytes);
/* These two never return NULL. The box is outside the frames. */
__attribute__((format(printf, 2, 3))) const char *ig_picture_text(ig_picture *picture,
                                                                  const char *format, ...);
ig_picture_box *ig_add_box(ig_picture *picture, ig_box_role role, const char *text);
/* Draws a frame with a box for each of the user's calls among the nodes, or for a copy if there are
 * none. `boxes` gets the box of each node. Returns NULL if memory has run out. */
ig_frame *ig_draw_calls(ig_picture *picture, ig_tensor *const *nodes, int count,
                        ig_picture_box **boxes);
/* Does nothing if either box is NULL. */
void ig_add_edge(ig_picture *picture, ig_edge edge);

void ig_copy_label(ig_picture *picture, ig_picture_box *box, const ig_tensor *node);
/* The label of the scopes in which the node was recorded, or NULL. */
const char *ig_copy_scope_label(ig_picture *picture, const ig_tensor *node);
/* Makes a box the one that ig_draw_tensor gives for a result, of the whole plan or only of
 * a segment. */
void ig_draw_result_in(ig_picture *picture, ig_picture_box *box, ig_tensor *node, bool is_final);

/* Leaves a few hundred boxes at most showing themselves. */
void ig_fold_picture(ig_picture *picture);

/* "12.5 us, 1.0 MB, 80.0 GB/s, native", or as much of that as is known. */
ig_shown ig_show_cost(ig_kernel_cost cost);

#endif
