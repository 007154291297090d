/* Sums of products whose rows run across the parts of a cat, as a row of unpacked nibbles does. */
#ifndef INGOT_FUSE_SIMPLIFY_TERMS_H
#define INGOT_FUSE_SIMPLIFY_TERMS_H

#include "fuse/simplify/repeats.h"

/* A value whose rows have the same sums as those of x. If x is a product over such a cat, each of
 * its elements adds up one product from each part, so the cat need not be stored; and `along` is
 * shortened to match. Otherwise it is x. */
ig_value *ig_add_across_parts(ig_planner *planner, ig_value *x, ig_rows *along);

#endif
