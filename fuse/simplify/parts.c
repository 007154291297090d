#include "fuse/simplify/parts.h"

#include "fuse/schedule/short_axes.h"
#include "fuse/schedule/tuning.h"
#include "fuse/simplify/pads.h"
#include "fuse/simplify/value.h"
#include "graph/core/sizes.h"

enum { MOST_SPLICED = 2 * IG_SHORT_AXIS }; /* parts of a cat that an assignment takes apart */

const ig_layout *ig_respaced(ig_planner *planner, const ig_layout *layout, const ig_space *space) {
    ig_layout finer = *layout;
    ig_layout_refine(&finer, space);
    return ig_intern(planner, &finer, sizeof finer);
}

ig_cat_part ig_place_part(ig_planner *planner, ig_value *value, int rank, const int64_t *sizes,
                          int64_t offset, const int64_t *strides) {
    ig_layout layout = ig_layout_of(rank, sizes, offset, strides);
    ig_space space = ig_space_of(rank, sizes);
    ig_adopt_digits(&space, value, 1, 1, 0);
    const ig_recipe *cat = &value->recipe;
    if (cat->op == IG_OP_CAT && cat->length) { /* so that the part's kernel can be cut there */
        ig_space rows = ig_space_of(
            3, (int64_t[]){cat->count / cat->length / cat->inner, cat->length, cat->inner});
        ig_space_refine(&space, &rows);
    }
    return (ig_cat_part){.value = value, .layout = ig_respaced(planner, &layout, &space)};
}

ig_value *ig_value_of_parts(ig_planner *planner, const ig_cat_part *parts, int part_count,
                            int64_t count) {
    ig_recipe recipe = {.op = IG_OP_CAT,
                        .dtype = parts->value->recipe.dtype,
                        .part_count = part_count,
                        .count = count,
                        .bits = true,
                        .parts = parts};
    return ig_value_of(planner, &recipe, NULL);
}

/* A cat that is being made, of `sizes` with dense `strides`. */
typedef struct joining {
    ig_recipe recipe;
    ig_cat_part *parts;
    int rank, axis;
    int64_t sizes[IG_MAX_AXES], strides[IG_MAX_AXES];
    bool unrolls; /* each coordinate on the axis is a part of its own */
} joining;

static joining begin_cat(ig_planner *planner, ig_dtype dtype, int rank, const int64_t *sizes,
                         int axis, int most_parts) {
    joining self = {.recipe = {.op = IG_OP_CAT, .dtype = dtype, .count = 1},
                    .parts = IG_SCRATCH(planner, ig_cat_part, most_parts),
                    .rank = rank,
                    .axis = axis};
    for (int dim = rank - 1; dim >= 0; self.recipe.count *= sizes[dim--]) {
        self.sizes[dim] = sizes[dim];
        self.strides[dim] = self.recipe.count;
    }
    self.recipe.inner = self.strides[axis];
    self.recipe.parts = self.parts;
    return self;
}

/* Appends a part that has `length` coordinates on the axis. */
static void append(ig_planner *planner, joining *self, ig_value *part, int64_t length) {
    ig_recipe *cat = &self->recipe;
    int64_t taken = self->sizes[self->axis] = self->unrolls ? 1 : length;
    ig_rows rows = {part->recipe.count / length, length, 1};
    for (int64_t at = 0; at < length; at += taken, cat->length += taken) {
        ig_value *piece = taken == length ? part : ig_element_of_rows(planner, part, rows, at);
        self->parts[cat->part_count] = ig_place_part(planner, piece, self->rank, self->sizes,
                                                     cat->length * cat->inner, self->strides);
        self->parts[cat->part_count++].first = cat->length;
    }
}

ig_value *ig_simplify_cat(ig_planner *planner, const ig_entry *entry) {
    ig_value *padded = ig_simplify_pad(planner, entry);
    if (padded) return padded;
    int axis = (int)entry->parameters[0];
    joining self = begin_cat(planner, entry->dtype, entry->rank, entry->shape, axis,
                             entry->input_count + IG_TINY_AXIS);
    self.unrolls = ig_unrolls_cat(entry->count, entry->shape[axis], self.recipe.inner);
    for (int input = 0; input < entry->input_count; input++) {
        const ig_entry *shape = ig_input_entry(planner, entry, input);
        ig_value *part = ig_input_value(planner, entry, input);
        if (shape->count == entry->count) return part;
        if (shape->count) append(planner, &self, part, shape->shape[axis]);
    }
    return ig_value_of(planner, &self.recipe, NULL);
}

ig_value *ig_value_stack(ig_planner *planner, ig_value *const *planes, ig_rows rows) {
    joining self = begin_cat(planner, planes[0]->recipe.dtype, 3,
                             (int64_t[]){rows.outer, rows.length, rows.inner}, 1, (int)rows.length);
    for (int64_t k = 0; k < rows.length; k++) append(planner, &self, planes[k], 1);
    return ig_value_of(planner, &self.recipe, NULL);
}

/* Rows of `period` elements, which start at `starts`. An assignment replaces `run` elements of
 * each, from `first` on. */
typedef struct level {
    ig_layout starts;
    int64_t period, first, run;
} level;

/* Lists the levels of a box from its densest axis out, and returns their number. The rows of each
 * are the runs of the next, and the last has one row of `count`. 0 if they do not nest so. */
static int find_levels(ig_layout box, int64_t count, level *levels) {
    int64_t *rank = &box.space.rank, run = 1;
    if (*rank && box.map.strides[*rank - 1] == 1) run = box.space.sizes[--*rank];
    for (int found = 0; found < IG_TINY_AXIS; --*rank) {
        int64_t period = *rank ? box.map.strides[*rank - 1] : count;
        if (period < run || box.map.offset % period + run > period) return 0;
        int64_t first = box.map.offset % period;
        box.map.offset -= first;
        levels[found++] = (level){box, period, first, run};
        if (!*rank) return found;
        run = period * box.space.sizes[*rank - 1];
    }
    return 0;
}

static bool can_splice(const ig_value *x) {
    return x->recipe.op == IG_OP_CAT && !x->wanted && !x->recipe.bits &&
           x->recipe.part_count <= MOST_SPLICED;
}

/* The elements from `first` to `end` of each row, taken from beneath the cats that they lie in. */
static ig_value *kept_runs(ig_planner *planner, ig_value *x, ig_layout rows, int64_t first,
                           int64_t end) {
    rows.space.sizes[rows.space.rank] = end - first;
    rows.map.strides[rows.space.rank] = 1;
    rows = ig_layout_of((int)rows.space.rank + 1, rows.space.sizes, rows.map.offset + first,
                        rows.map.strides);
    for (ig_value *part; can_splice(x) && (part = ig_part_under(x, &rows)) != x;) x = part;
    return ig_value_view(planner, x, rows);
}

/* Lists the ends of a row's parts in order, and returns their number: those of the run, and outside
 * it those of the cat that the rows are, if they are one. */
static int list_ends(const ig_value *rows, const level *own, int64_t *ends) {
    const ig_recipe *cat = &rows->recipe;
    int parts = can_splice(rows) && cat->length * cat->inner == own->period ? cat->part_count : 0;
    int count = 0, k = 1;
    for (; k < parts && cat->parts[k].first * cat->inner < own->first; k++)
        ends[count++] = cat->parts[k].first * cat->inner;
    if (own->first) ends[count++] = own->first;
    ends[count++] = own->first + own->run;
    for (; k < parts; k++)
        if (cat->parts[k].first * cat->inner > ends[count - 1])
            ends[count++] = cat->parts[k].first * cat->inner;
    if (ends[count - 1] < own->period) ends[count++] = own->period;
    return count;
}

/* The level's rows of x, with y in the place of their runs. */
static ig_value *splice(ig_planner *planner, ig_value *x, ig_value *y, const level *own) {
    if (own->run == own->period) return y;
    int64_t ends[MOST_SPLICED + 3], sizes[IG_MAX_AXES], inner = own->period;
    int count = list_ends(kept_runs(planner, x, own->starts, 0, own->period), own, ends);
    int rank = (int)own->starts.space.rank;
    bool unrolls = own->period <= IG_SHORT_AXIS;
    for (int k = 0; k < count; k++) inner = unrolls ? 1 : ig_common_divisor(inner, ends[k]);
    memcpy(sizes, own->starts.space.sizes, sizeof sizes);
    sizes[rank] = own->period / inner;
    sizes[rank + 1] = inner;
    joining self =
        begin_cat(planner, y->recipe.dtype, rank + 2, sizes, rank, count + IG_SHORT_AXIS);
    self.unrolls = unrolls;
    for (int64_t k = 0, at = 0; k < count; at = ends[k++])
        append(planner, &self,
               at == own->first ? y : kept_runs(planner, x, own->starts, at, ends[k]),
               (ends[k] - at) / inner);
    return ig_value_of(planner, &self.recipe, NULL);
}

/* Whether an assignment is better as a cat, which writes each element once and can fuse. That is so
 * where it replaces a fair part of something that it could not overwrite in place. Few channels are
 * then written together, but other short runs would each leave gaps between their stores. */
static bool is_better_as_cat(const ig_planner *planner, const ig_value *x, const ig_value *y,
                             const level *levels, int level_count) {
    int64_t count = x->recipe.count, replaced = y->recipe.count;
    bool is_made = x->recipe.op == IG_OP_CONSTANT || can_splice(x);
    bool is_borrowed =
        x->recipe.op == IG_OP_SOURCE && !ig_is_donated(&planner->plan->trace.entries[x->entry]);
    bool is_read = x->stored && 2 * replaced > count && (x->origins & ~y->origins) == 0;
    if (replaced * IG_SHORT_AXIS < count || !(is_made || is_borrowed || is_read)) return false;
    bool pays_launches = replaced > (level_count + 1) * planner->target->step_cost;
    if (levels->period > (is_made ? IG_SHORT_AXIS : IG_TINY_AXIS))
        return pays_launches && (levels->run >= IG_LONG_AXIS || 2 * levels->run > levels->period);
    return pays_launches ||
           (level_count == 2 && levels[1].run == count && count >= IG_SCALED(IG_CALL_POINTS));
}

ig_value *ig_value_assign(ig_planner *planner, ig_value *x, ig_value *y, int rank,
                          const int64_t *sizes, int64_t offset, const int64_t *strides) {
    if (y->recipe.count == 0) return x;
    level levels[IG_TINY_AXIS];
    int count = find_levels(ig_layout_of(rank, sizes, offset, strides), x->recipe.count, levels);
    if (count && is_better_as_cat(planner, x, y, levels, count)) {
        for (int k = 0; k < count; k++) y = splice(planner, x, y, &levels[k]);
        return y;
    }
    ig_recipe recipe = {.op = IG_OP_ASSIGN,
                        .dtype = x->recipe.dtype,
                        .count = x->recipe.count,
                        .inputs = {x, y},
                        .layout = ig_place_part(planner, y, rank, sizes, offset, strides).layout};
    return ig_value_of(planner, &recipe, NULL);
}

/* The parts of `cat`, each where `layout` puts it. NULL if some part's place is not affine. */
static ig_cat_part *moved_parts(ig_planner *planner, const ig_recipe *cat,
                                const ig_layout *layout) {
    ig_cat_part *parts = IG_SCRATCH(planner, ig_cat_part, cat->part_count);
    for (int k = 0; k < cat->part_count; k++) {
        ig_layout moved = *cat->parts[k].layout;
        if (!ig_layout_pass_through(&moved, layout)) return NULL;
        parts[k] = (ig_cat_part){cat->parts[k].value, ig_intern(planner, &moved, sizeof moved), 0};
    }
    return parts;
}

/* Dense memory is simply the value's own buffer, so that a sort or a matmul can write it too. */
ig_value *ig_simplify_store(ig_planner *planner, const ig_entry *store) {
    const ig_entry *shape = &planner->plan->trace.entries[store->inputs[1]];
    int64_t offset = store->parameters[IG_VIEW_OFFSET];
    const int64_t *strides = &store->parameters[IG_VIEW_STRIDES];
    ig_layout layout = ig_layout_of(shape->rank, shape->shape, offset, strides);
    ig_value *x = planner->entry_values[store->inputs[1]];
    bool is_free = !x->is_result && x->recipe.op != IG_OP_SOURCE;
    if (!is_free || layout.space.rank > 1 ||
        !ig_map_covers(&layout.space, &layout.map, store->count)) {
        ig_recipe recipe = {.op = IG_OP_CAT, .dtype = store->dtype, .count = store->count};
        if (is_free && x->recipe.op == IG_OP_CAT) {
            recipe.parts = moved_parts(planner, &x->recipe, &layout);
            recipe.part_count = x->recipe.part_count;
            recipe.bits = x->recipe.bits;
        }
        if (!recipe.parts) {
            ig_cat_part *whole = IG_SCRATCH(planner, ig_cat_part, 1);
            *whole = ig_place_part(planner, x, shape->rank, shape->shape, offset, strides);
            recipe.parts = whole;
            recipe.part_count = 1;
        }
        x = ig_value_of(planner, &recipe, NULL);
    }
    x->destination = planner->entry_values[store->inputs[0]];
    return x;
}
