/* Decides whether a matmul is a call of the library, or a sum of products that fuses. */
#ifndef INGOT_FUSE_SIMPLIFY_MATMUL_H
#define INGOT_FUSE_SIMPLIFY_MATMUL_H

#include "fuse/planner.h"

/* The value of `entry`, which is not empty. */
ig_value *ig_simplify_matmul(ig_planner *planner, const ig_entry *entry);

#endif
