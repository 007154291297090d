/* Takes positions down through views, gathers and pads. `space` is that of the position's group. */
#ifndef INGOT_FUSE_SIMPLIFY_POSITION_H
#define INGOT_FUSE_SIMPLIFY_POSITION_H

#include "fuse/planner.h"

/* A position that is being worked out, with room for its borders. */
typedef struct ig_draft_position {
    ig_position position;
    ig_border borders[IG_MAX_BORDERS];
} ig_draft_position;

/* A lasting copy, whose bytes are those of every equal position. */
const ig_position *ig_keep_position(ig_planner *planner, const ig_draft_position *draft);

void ig_draft_from(const ig_position *position, ig_draft_position *draft);

/* A bit for each axis of the group that the position moves along, its index aside. */
unsigned ig_position_axes(const ig_position *position);

bool ig_position_fills(const ig_position *position);

/* Where `position`, which fits the layout's space, lies in what the layout indexes. */
void ig_position_through(const ig_space *space, const ig_position *position,
                         const ig_layout *layout, ig_draft_position *draft);

/* Where `position`, in a PAD, lies in its operand. False if borders cannot say that. */
bool ig_position_under_pad(const ig_space *space, const ig_position *position, const ig_recipe *pad,
                           ig_draft_position *draft);

#endif
