/* Arranges the terms of a sum of products, one factor of which is broadcast, as a matmul's are. */
#ifndef INGOT_FUSE_SIMPLIFY_TERMS_H
#define INGOT_FUSE_SIMPLIFY_TERMS_H

#include "fuse/simplify/repeats.h"

/* A product with no broadcast factor is left as it is, since its kernel may pass over its rows
 * again, as that of a variance does. */
bool ig_is_contraction(const ig_value *x);

/* A value whose rows have the same sums as those of the product x. If they are made of blocks with
 * parts, as a row of unpacked nibbles is, each of its elements adds up one product from each part,
 * so that no cat need be stored; and `along` is shortened to match. Otherwise it is x. With
 * `may_fuse`, a float product need not be rounded before it is added. */
ig_value *ig_unroll_blocks(ig_planner *planner, ig_value *x, ig_rows *along, bool may_fuse);

/* Into how many equal segments the rows of x should be cut, so that emitted code can sum each. */
int64_t ig_count_segments(const ig_value *x, ig_rows along);

#endif
