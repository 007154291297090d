#include "fuse/simplify/gathers.h"

#include "fuse/border.h"
#include "fuse/schedule/tuning.h"
#include "fuse/simplify/affine.h"
#include "fuse/simplify/pads.h"
#include "fuse/simplify/parts.h"
#include "fuse/simplify/value.h"

/* Each point reads the table at its position in `layout`, plus its index times `step`. */
typedef struct gather {
    ig_planner *planner;
    ig_value *table, *index;
    ig_layout layout;
    int64_t limit, step;
    int64_t
        reach; /* of the offsets that have gone from the indices to the layout, and off the limit */
} gather;

/* Where offsets have been taken out, the check is of the last index, unless the start is itself out
 * of range. So a fault names one of the program's own indices. */
static ig_value *checked(const gather *self, ig_value *starts) {
    ig_planner *planner = self->planner;
    ig_bits reach = (ig_bits)self->reach, limit = (ig_bits)self->limit + reach;
    if (!reach) return ig_value_checked(planner, starts, IG_INDEXES, self->limit);
    ig_value *bits =
        ig_value_cast(planner, starts, ig_integer_dtype(ig_width(starts->recipe.dtype), false));
    ig_value *last =
        ig_value_where(planner, ig_value_apply_scalar(planner, IG_OP_LOWER, bits, limit),
                       ig_value_apply_scalar(planner, IG_OP_ADD, starts, reach), starts);
    last = ig_value_checked(planner, last, IG_INDEXES, (int64_t)limit);
    last = ig_value_apply_scalar(planner, IG_OP_MAXIMUM, last, reach);
    return ig_value_apply_scalar(planner, IG_OP_SUB, last, reach);
}

/* Indices that are repeated, as those of a select are for each row, are checked once. Executors see
 * to that themselves where one index serves a long row. */
static ig_value *checked_indices(const gather *self) {
    ig_planner *planner = self->planner;
    ig_value *indices = self->index;
    bool is_hoisted = indices->repeat.unit == 1 && indices->repeat.times >= IG_LONG_AXIS;
    if (indices->recipe.op != IG_OP_VIEW || indices->stored || is_hoisted)
        return checked(self, indices);
    const ig_layout *view = indices->recipe.layout;
    unsigned moving = ig_map_axes(&view->map);
    ig_layout spread = {view->space, ig_dense_map(&view->space, moving, 1)}, distinct = *view;
    for (int axis = 0; axis < view->space.rank; axis++)
        if (!(moving >> axis & 1)) distinct.space.sizes[axis] = 1;
    indices = ig_value_view(planner, indices->recipe.inputs[0],
                            ig_layout_of((int)view->space.rank, distinct.space.sizes,
                                         view->map.offset, view->map.strides));
    return ig_value_view(
        planner, checked(self, indices),
        ig_layout_of((int)view->space.rank, view->space.sizes, 0, spread.map.strides));
}

static ig_value *as_view(gather self) {
    if (!ig_add_indices(&self.layout, self.index, self.limit, self.step)) return NULL;
    return ig_value_view(self.planner, self.table, self.layout);
}

static bool is_layout(const ig_layout *layout, ig_rows rows, const int64_t *strides) {
    ig_layout other = ig_layout_of(3, (int64_t[]){rows.outer, rows.length, rows.inner}, 0, strides);
    return !memcmp(layout, &other, sizeof other);
}

/* The `rows` that a listed table selects, as a stack of views. NULL if an index would fault. */
static ig_value *as_stack(const gather *self, const ig_value *list, ig_rows rows) {
    ig_planner *planner = self->planner;
    if (rows.length > IG_FEW_LANES || list->range.low < 0 || list->range.high >= self->limit ||
        rows.outer * rows.inner < IG_SCALED(IG_CALL_POINTS))
        return NULL;
    ig_value *planes[IG_FEW_LANES] = {0};
    for (int64_t k = 0; k < rows.length; k++)
        planes[k] =
            ig_element_of_rows(planner, self->table, (ig_rows){rows.outer, self->limit, rows.inner},
                               ig_listed_element(&planner->plan->trace.entries[list->entry], k));
    return ig_value_stack(planner, planes, rows);
}

/* A select by a list that the plan knows may be a stack or a pad. */
static ig_value *as_parts(const gather *self) {
    const ig_recipe *spread = &self->index->recipe;
    const ig_value *list = spread->op == IG_OP_VIEW ? spread->inputs[0] : self->index;
    if (!list->is_known || self->step < 1) return NULL;
    ig_rows rows = {spread->count / list->recipe.count / self->step, list->recipe.count,
                    self->step};
    bool selects = rows.outer * rows.length * rows.inner == spread->count &&
                   rows.outer * self->limit * rows.inner == self->table->recipe.count &&
                   is_layout(&self->layout, rows, (int64_t[]){self->limit * rows.inner, 0, 1}) &&
                   (list == self->index || is_layout(spread->layout, rows, (int64_t[]){0, 1, 0}));
    if (!selects) return NULL;
    return list->recipe.op == IG_OP_SOURCE
               ? as_stack(self, list, rows)
               : ig_select_as_pad(self->planner, self->table, list, rows);
}

/* Whether each element of `starts` meets every one of the `offsets`. */
static bool moves_apart(const ig_value *starts, ig_layout offsets) {
    if (starts->recipe.op != IG_OP_VIEW) return false;
    ig_layout spread = *starts->recipe.layout;
    return ig_layout_refine(&spread, &offsets.space) && ig_layout_refine(&offsets, &spread.space) &&
           !(ig_map_axes(&spread.map) & ig_map_axes(&offsets.map));
}

/* Where indices are starts plus a range of offsets from 0, the offsets join the layout. A start is
 * then in range just if all of its indices are, since the dtype holds those with room to spare. */
static void take_out_offsets(gather *self) {
    const ig_recipe *sum = &self->index->recipe;
    for (int k = 0; k < 2 && sum->op == IG_OP_ADD; k++) {
        const ig_layout *offsets = sum->inputs[k]->affine;
        if (!offsets || !moves_apart(sum->inputs[!k], *offsets)) continue;
        ig_span span = ig_layout_span(offsets);
        ig_layout layout = self->layout;
        if (span.first || span.end > self->limit ||
            self->limit + span.end > ig_highest(sum->dtype) ||
            !ig_add_layouts(&layout, *offsets, self->step))
            continue;
        self->layout = layout;
        self->index = sum->inputs[!k];
        self->reach = span.end - 1;
        self->limit -= self->reach;
        return;
    }
}

/* The elements of a range are computed from the indices. */
static ig_value *as_arithmetic(const gather *self) {
    const ig_layout *numbers = self->table->affine;
    if (!numbers || numbers->space.rank > 1 || self->step != 1 || ig_map_axes(&self->layout.map))
        return NULL;
    ig_value *x = ig_value_cast(self->planner, self->index, IG_I64);
    x = ig_value_apply_scalar(self->planner, IG_OP_MUL, x, (ig_bits)numbers->map.strides[0]);
    x = ig_value_apply_scalar(self->planner, IG_OP_ADD, x, (ig_bits)numbers->map.offset);
    return ig_value_cast(self->planner, x, self->table->recipe.dtype);
}

/* Choosing among a few views takes a comparison and a blend for each vector, where a gather takes a
 * load for each element. A table that every point shares is permuted in registers. */
static ig_value *as_choice(gather self) {
    ig_planner *planner = self.planner;
    ig_repeat repeat = self.index->repeat;
    if (!ig_is_cpu(planner->target) || self.limit < 2 || self.limit > IG_TINY_AXIS ||
        self.index->recipe.count < IG_SCALED(IG_CALL_POINTS) || !ig_map_axes(&self.layout.map) ||
        (repeat.unit == 1 && repeat.times >= IG_FEW_LANES))
        return NULL;
    ig_value *chosen = ig_value_view(planner, self.table, self.layout);
    for (int64_t k = 1; k < self.limit; k++) {
        self.layout.map.offset += self.step;
        ig_value *mask = ig_value_apply_scalar(planner, IG_OP_EQUAL, self.index, (ig_bits)k);
        chosen =
            ig_value_where(planner, mask, ig_value_view(planner, self.table, self.layout), chosen);
    }
    return chosen;
}

/* A gather is a view with one more axis, whose coordinate is the index, so it too moves down into
 * the loads. That axis must stay whole. */
static ig_value *as_gather(gather self) {
    ig_layout indexed = self.layout;
    indexed.space.sizes[indexed.space.rank] = self.limit;
    indexed.map.strides[indexed.space.rank++] = self.step;
    if (ig_layout_fit(&indexed, ig_visible_digits(self.table)) &&
        indexed.space.sizes[indexed.space.rank - 1] == self.limit) {
        int64_t last = --indexed.space.rank;
        indexed.space.sizes[last] = indexed.map.strides[last] = 0;
        self.layout = indexed;
    } else {
        self.table->stored = IG_BECAUSE_RESHAPED;
    }
    ig_recipe recipe = {.op = IG_OP_GATHER,
                        .dtype = self.table->recipe.dtype,
                        .count = self.index->recipe.count,
                        .length = self.limit,
                        .inner = self.step,
                        .inputs = {self.table, self.index},
                        .layout = ig_intern(self.planner, &self.layout, sizeof self.layout)};
    return ig_value_of(self.planner, &recipe, &self.layout.space);
}

ig_value *ig_simplify_gather(ig_planner *planner, const ig_entry *entry) {
    const int64_t *parameters = entry->parameters;
    if (parameters[IG_GATHER_LIMIT] == 0) { /* every index is out of range: a check that fails */
        ig_value *zero = ig_value_constant(planner, IG_U8, entry->count, 0);
        return ig_value_cast(planner, ig_value_checked(planner, zero, IG_DIVIDES, 0), entry->dtype);
    }
    gather self = {planner,
                   ig_input_value(planner, entry, 0),
                   ig_value_broadcast(planner, ig_input_value(planner, entry, 1),
                                      ig_input_entry(planner, entry, 1), entry),
                   ig_layout_of(entry->rank, entry->shape, 0, &parameters[IG_GATHER_STRIDES]),
                   parameters[IG_GATHER_LIMIT],
                   parameters[IG_GATHER_STEP],
                   0};
    ig_value *found = as_view(self);
    if (!found) found = as_parts(&self);
    if (found) return found;
    take_out_offsets(&self);
    self.index = checked_indices(&self);
    found = as_arithmetic(&self);
    if (!found) found = as_choice(self);
    return found ? found : as_gather(self);
}
