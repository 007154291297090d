/* Fuses a cat, and so a pad or a roll, into its consumers. Their kernels are cut where the parts
 * meet, so that each piece reads one part as it would a view. */
#ifndef INGOT_FUSE_GROUP_PIECES_H
#define INGOT_FUSE_GROUP_PIECES_H

#include "fuse/planner.h"

/* Inlines every use of the cat and returns true, where that is possible and pays. */
bool ig_inline_cat(ig_planner *planner, ig_value *cat);

#endif
