/* A region in the making, which grows from its output back. */
#ifndef INGOT_FUSE_SCHEDULE_SHARED_DRAFT_H
#define INGOT_FUSE_SCHEDULE_SHARED_DRAFT_H

#include "fuse/schedule/grid.h"
#include "fuse/schedule/shared/coordinates.h"

enum { IG_MOST_SHARING = 12, IG_MOST_BOXES = 24 }; /* members, and intermediates */

/* What a member reads or writes of an intermediate. On each level, its point c touches `spans`,
 * moved by c * `scales`. No scale is 0, unless it touches nothing. */
typedef struct ig_reach {
    int64_t scales[IG_TILE_RANK];
    ig_span spans[IG_TILE_RANK];
} ig_reach;

typedef struct ig_draft_member {
    ig_tiled_kernel tiled;
    ig_grid grid;
    ig_tile_range ranges[IG_TILE_RANK];
} ig_draft_member;

typedef struct ig_draft_box {
    ig_shared_box box;
    int width;                         /* of an element */
    int producer, last_consumer;       /* members */
    ig_reach reaches[IG_MOST_SHARING]; /* by member */
    int64_t capacity; /* in elements, with room for the lanes that pass the end of the last row */
} ig_draft_box;

/* Member 0 is the output, and each runs before those of lower numbers. */
typedef struct ig_draft_region {
    int rank, member_count, box_count;
    int64_t tile_counts[IG_TILE_RANK];
    int64_t bytes;
    ig_draft_member members[IG_MOST_SHARING];
    ig_draft_box boxes[IG_MOST_BOXES];
} ig_draft_region;

/* Makes a draft of a kernel alone. `planes` is as for ig_tile_output. */
bool ig_begin_draft(ig_planner *planner, const ig_kernel *output, int64_t planes,
                    ig_draft_region *draft);

/* Adds the kernel that runs before the members, if they read all that it stores in a way that boxes
 * can follow. Otherwise the draft is of no more use. */
bool ig_add_producer(ig_planner *planner, const ig_kernel *kernel, ig_draft_region *draft);

void ig_copy_draft(ig_draft_region *to, const ig_draft_region *from);

/* Infers every box from the sides of the output's tile, and lays them out in shared memory. False
 * if some member cannot follow that tile, or the boxes do not fit. */
bool ig_infer_boxes(ig_draft_region *draft, const int64_t *sides);

#endif
