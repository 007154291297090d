/* Values that are written in parts, each at a layout of its own. */
#ifndef INGOT_FUSE_SIMPLIFY_PARTS_H
#define INGOT_FUSE_SIMPLIFY_PARTS_H

#include "fuse/simplify/repeats.h"

/* `layout` over a finer space. */
const ig_layout *ig_respaced(ig_planner *planner, const ig_layout *layout, const ig_space *space);

/* `value`, which has these sizes, as a part at that offset and those strides. Its layout has a
 * space that it can be computed on. */
ig_cat_part ig_place_part(ig_planner *planner, ig_value *value, int rank, const int64_t *sizes,
                          int64_t offset, const int64_t *strides);

/* `count` elements, in which the parts lie apart. What none of them covers must not be used. */
ig_value *ig_value_of_parts(ig_planner *planner, const ig_cat_part *parts, int part_count,
                            int64_t count);

ig_value *ig_simplify_cat(ig_planner *planner, const ig_entry *entry);

/* `planes[k]` as element k of each of the rows. */
ig_value *ig_value_stack(ig_planner *planner, ig_value *const *planes, ig_rows rows);

/* x, but for y, which has these sizes, at that offset and those strides. */
ig_value *ig_value_assign(ig_planner *planner, ig_value *x, ig_value *y, int rank,
                          const int64_t *sizes, int64_t offset, const int64_t *strides);

/* The value of a STORE entry, once every other result is known. */
ig_value *ig_simplify_store(ig_planner *planner, const ig_entry *store);

#endif
