/* Arranges the terms of a sum of products, one factor of which is broadcast, as a matmul's are. */
#ifndef INGOT_FUSE_SIMPLIFY_TERMS_H
#define INGOT_FUSE_SIMPLIFY_TERMS_H

#include "fuse/simplify/repeats.h"

/* A product with no broadcast factor is left as it is, since its kernel may pass over its rows
 * again, as that of a variance does. */
bool ig_is_contraction(const ig_value *x);

typedef struct ig_terms {
    ig_value *value;
    ig_rows along;
    int64_t segments; /* of each row, summed first, and so short that emitted code can sum them */
} ig_terms;

/* Rows with the same sums as those of the product x, but perhaps fewer terms, each of which adds up
 * several products: one from each part of a block, so that a cat of unpacked nibbles need not be
 * stored. With `may_fuse`, a float product need not be rounded before it is added. */
ig_terms ig_arrange_terms(ig_planner *planner, ig_value *x, ig_rows along, bool may_fuse);

#endif
