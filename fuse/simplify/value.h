/* Makes the planner's values. Equal recipes give the same value. */
#ifndef INGOT_FUSE_SIMPLIFY_VALUE_H
#define INGOT_FUSE_SIMPLIFY_VALUE_H

#include "fuse/planner.h"

static inline const ig_entry *ig_input_entry(const ig_planner *planner, const ig_entry *entry,
                                             int input) {
    return &planner->plan->trace.entries[entry->inputs[input]];
}

static inline ig_value *ig_input_value(const ig_planner *planner, const ig_entry *entry,
                                       int input) {
    return planner->entry_values[entry->inputs[input]];
}

/* The one lasting copy of these bytes. */
const void *ig_intern(ig_planner *planner, const void *bytes, size_t size);

/* `digits` are those that the op itself needs, or NULL; its operands' are added to them. */
ig_value *ig_value_of(ig_planner *planner, const ig_recipe *recipe, const ig_space *digits);

ig_value *ig_value_constant(ig_planner *planner, ig_dtype dtype, int64_t count, ig_bits bits);
ig_value *ig_value_cast(ig_planner *planner, ig_value *x, ig_dtype dtype);
/* A row of the op table. `b` is NULL for an op with one operand. */
ig_value *ig_value_apply(ig_planner *planner, ig_op op, ig_value *a, ig_value *b);
ig_value *ig_value_apply_scalar(ig_planner *planner, ig_op op, ig_value *a, ig_bits b);
ig_value *ig_value_where(ig_planner *planner, ig_value *mask, ig_value *a, ig_value *b);
ig_value *ig_value_view(ig_planner *planner, ig_value *x, ig_layout layout);
ig_value *ig_value_broadcast(ig_planner *planner, ig_value *x, const ig_entry *from,
                             const ig_entry *to);
/* The CHECK of x for the entry in hand. `limit` is an index's. */
ig_value *ig_value_checked(ig_planner *planner, ig_value *x, unsigned trait, int64_t limit);

/* The part of a cat that has a coordinate on the joined axis, and the coordinate after its last. */
const ig_cat_part *ig_part_at(const ig_recipe *cat, int64_t coordinate);

static inline int64_t ig_end_of_part(const ig_recipe *cat, const ig_cat_part *part) {
    return part + 1 < cat->parts + cat->part_count ? part[1].first : cat->length;
}

/* If x is a cat and `layout` stays within one part: that part, with the layout changed to index it.
 * Otherwise x. */
ig_value *ig_part_under(ig_value *x, ig_layout *layout);

/* What its buffer holds. A temporary that only kernels touch is as narrow as its range allows. */
ig_dtype ig_stored_dtype(const ig_value *value);

/* The digits that bind a consumer of `value`. */
const ig_space *ig_visible_digits(const ig_value *value);

/* Refines `space` by the digits of `value`, or has `value` stored if that cannot be done or would
 * leave more than `most_row_axes` axes in the row of `length` and `inner`. */
void ig_adopt_digits(ig_space *space, ig_value *value, int64_t length, int64_t inner,
                     int most_row_axes);

/* The space that a kernel would compute `value` over: its digits, split further as the shape that
 * it was recorded with is, since its siblings are likely to need that. */
ig_space ig_natural_space(const ig_planner *planner, const ig_value *value, int64_t most_axes);

static inline double ig_value_bytes(const ig_value *value) {
    return (double)value->recipe.count * ig_width(value->recipe.dtype);
}

/* Whether the value's memory is worth freeing, and may be freed or overwritten in this plan. */
bool ig_is_large_temporary(const ig_planner *planner, const ig_value *value);

/* Whether the value is a slice, a gather or a reduction that is far smaller than such an input. */
bool ig_shrinks_a_temporary(const ig_planner *planner, const ig_value *value);

/* Whether a new consumer may read x's input in place of the view x. If that would keep a large
 * temporary in memory beside later ones, x is stored instead. */
bool ig_may_look_through(const ig_planner *planner, ig_value *x);

#endif
