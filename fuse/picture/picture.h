/* A description of graphs and plans, for people. It copies what it needs of the nodes, and is then
 * written in Graphviz's dot language. Nothing here sets an error. */
#ifndef INGOT_FUSE_PICTURE_PICTURE_H
#define INGOT_FUSE_PICTURE_PICTURE_H

#include <stdio.h>

#include "fuse/plan.h"

typedef enum ig_box_role {
    IG_BOX_EVALUATED,
    IG_BOX_TEMPORARY,
    IG_BOX_RESULT,
    IG_BOX_OP,
    IG_BOX_MERGED_OP, /* the plan has no work for it alone */
    IG_BOX_FOLDED_OPS,
    IG_BOX_FOLDED_KERNELS,
} ig_box_role;

typedef struct ig_picture_box {
    struct ig_picture_box *next; /* among those outside frames */
    struct ig_frame *frame;
    struct ig_picture_box *shown; /* itself, or the box that it is folded into */
    int number;
    int region; /* of a buffer that stays inside one: as a frame's */
    ig_box_role role;
    const char *name;   /* of the user's call */
    const char *label;  /* the user's text, or NULL */
    const char *text;   /* lines of our own */
    const char *reason; /* why a later kernel loads it, or NULL */
} ig_picture_box;

typedef enum ig_edge_kind {
    IG_EDGE_PLAIN,
    IG_EDGE_INTO_FRAME, /* for a buffer that belongs to none of the kernel's ops */
    IG_EDGE_OUT_OF_FRAME,
} ig_edge_kind;

typedef struct ig_edge {
    struct ig_edge *next;
    ig_picture_box *from, *to;
    ig_edge_kind kind;
    const char *note; /* of what is not a kernel's work, or NULL */
} ig_edge;

/* What one kernel or several cost. */
typedef struct ig_kernel_cost {
    int64_t bytes, nanoseconds; /* 0 ns if unknown */
    const char *tier;           /* or NULL */
    char peak[16];              /* "85% memory", or empty */
} ig_kernel_cost;

/* A kernel's calls, inputs first; or calls that are in no kernel. */
typedef struct ig_frame {
    struct ig_frame *prev, *next;
    int kernel; /* from 1; 0 if it is none */
    int region; /* the first of the kernels that it runs tile by tile with, or 0 */
    const char *kind, *title, *region_title;
    const char *label; /* of the scope that most of it is from, or NULL */
    int box_count;
    ig_picture_box *boxes;
    ig_kernel_cost cost;
    bool joined; /* it ran in one launch with the kernel before, and the first has the cost */
    bool hidden;
    int period; /* of the repeat for which it is hidden, or 0 */
} ig_frame;

/* It starts zeroed. Once memory has run out, every call is harmless and writing fails. */
typedef struct ig_picture {
    ig_arena arena;
    bool failed, is_graph;
    int box_count, edge_count, kernel_count;
    ig_picture_box *boxes, spare;
    ig_edge *edges;
    ig_frame *frames;
    struct ig_known_box *tensors;
    const ig_frame *slowest; /* of several that were timed, or NULL */
    const char *totals;      /* lines of printable text to show beside it, or NULL */
} ig_picture;

void ig_picture_free(ig_picture *picture);

/* Draws nodes that are listed with inputs first. Each one's `position` is its place plus 1. */
void ig_draw_graph(ig_picture *picture, ig_tensor *const *nodes, int count);
/* The box of a tensor that is evaluated or is a result. It is drawn the first time. */
ig_picture_box *ig_draw_tensor(ig_picture *picture, ig_tensor *node, ig_box_role role);
void ig_draw_transfer(ig_picture *picture, ig_tensor *node);
/* Draws a frame for each step, and returns the first or NULL. `nodes` has one for each entry. */
ig_frame *ig_draw_plan(ig_picture *picture, const ig_plan *plan, ig_tensor *const *nodes);

/* False if memory ran out. The caller checks the stream. This folds the picture, so it comes last.
 */
bool ig_picture_write_dot(ig_picture *picture, FILE *stream);

#endif
