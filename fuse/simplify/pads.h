/* Finds the cats that are pads: those whose parts are one tensor and its own clamped, wrapped or
 * reflected elements, or a constant. That covers ig_pad, ig_roll and their spellings by hand. */
#ifndef INGOT_FUSE_SIMPLIFY_PADS_H
#define INGOT_FUSE_SIMPLIFY_PADS_H

#include "fuse/simplify/repeats.h"

/* The value of a CAT entry that is not empty, or NULL if it is no pad or is best left a cat. */
ig_value *ig_simplify_pad(ig_planner *planner, const ig_entry *cat);

/* The `rows` that a list of indices selects from a table, if it is a range that has been clamped or
 * wrapped. Otherwise NULL. */
ig_value *ig_select_as_pad(ig_planner *planner, ig_value *table, const ig_value *indices,
                           ig_rows rows);

#endif
