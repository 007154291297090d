#include "fuse/simplify/pads.h"

#include <stdlib.h>

#include "fuse/border.h"
#include "fuse/schedule/short_axes.h"
#include "fuse/schedule/tuning.h"
#include "fuse/simplify/value.h"
#include "graph/core/sizes.h"

enum { MOST_PARTS = 16, MOST_VIEWS = 8 }; /* so that planning stays linear */

/* A part of the cat, as the coordinates first + k * slope of the entry beneath its slices. */
typedef struct segment {
    int64_t start, length; /* in the cat */
    int64_t first, slope;
    const ig_value *constant; /* or NULL */
} segment;

typedef struct pattern {
    int count;
    segment segments[MOST_PARTS];
    int64_t base; /* the entry, or IG_NONE */
    ig_span used; /* its coordinates */
} pattern;

/* If the entry is a view that only selects coordinates on `axis`, takes the segment through it. */
static bool pass_slice(const ig_trace *trace, const ig_entry *view, int axis, segment *part) {
    if (view->op != IG_OP_VIEW) return false;
    const ig_entry *input = &trace->entries[view->inputs[0]];
    const int64_t *strides = &view->parameters[IG_VIEW_STRIDES];
    if (input->rank != view->rank) return false;
    int64_t dense = 1, inner = 1, offset = view->parameters[IG_VIEW_OFFSET];
    for (int dim = view->rank - 1; dim >= 0; dense *= input->shape[dim--]) {
        if (dim == axis)
            inner = dense;
        else if (view->shape[dim] != input->shape[dim] ||
                 (view->shape[dim] > 1 && strides[dim] != dense))
            return false;
    }
    int64_t stride = view->shape[axis] > 1 ? strides[axis] : 0;
    int64_t last = offset + stride * (view->shape[axis] - 1);
    if (offset % inner || (stride && stride != inner && stride != -inner) ||
        ig_larger(offset, last) >= inner * input->shape[axis])
        return false;
    part->first = (offset + part->first * stride) / inner;
    part->slope *= stride / inner;
    return true;
}

static int64_t last_of(const segment *part) {
    return part->first + part->slope * (part->length - 1);
}

static bool add_segment(const ig_planner *planner, int64_t entry, int axis, pattern *found) {
    const ig_trace *trace = &planner->plan->trace;
    segment *part = &found->segments[found->count];
    *part = (segment){.start = found->count ? part[-1].start + part[-1].length : 0,
                      .length = trace->entries[entry].shape[axis],
                      .slope = 1};
    found->count += part->length > 0;
    if (planner->entry_values[entry]->recipe.op == IG_OP_CONSTANT) {
        part->constant = planner->entry_values[entry];
        return true;
    }
    for (int views = 0; views < MOST_VIEWS && pass_slice(trace, &trace->entries[entry], axis, part);
         views++)
        entry = trace->entries[entry].inputs[0];
    found->used.first = ig_lesser(found->used.first, ig_lesser(part->first, last_of(part)));
    found->used.end = ig_larger(found->used.end, ig_larger(part->first, last_of(part)) + 1);
    if (found->base == IG_NONE) found->base = entry;
    return found->base == entry;
}

/* Whether the pad gives the segment. A constant gives the pad its fill, if it has none yet. */
static bool gives(const ig_padding *padding, const pattern *found, const segment *part,
                  const ig_value **fill) {
    ig_border border = {.mode = (ig_border_mode)padding->mode, .unit = 1, .step = 1};
    int64_t size = border.size = padding->size, q = part->start - padding->before;
    int64_t end = q + part->length, reach = size - (border.mode == IG_REFLECT);
    ig_border_run run = ig_border_run_at(&border, q);
    if (end > run.span.end || run.is_filled != (part->constant != NULL)) return false;
    if (part->constant) {
        if (!*fill) *fill = part->constant;
        return (*fill)->recipe.bits == part->constant->recipe.bits;
    }
    return (border.mode == IG_CLAMP || (q >= -reach && end <= size + reach)) &&
           q + run.shift + run.slope * q == part->first - found->used.first &&
           (part->length == 1 || part->slope == 1 + run.slope);
}

/* The longest segment that runs forward is taken to lie inside. */
static bool find_padding(const pattern *found, ig_padding *padding, const ig_value **fill) {
    const segment *inside = NULL, *end = found->segments + found->count;
    for (const segment *part = found->segments; part < end; part++)
        if (!part->constant && part->slope == 1 && (!inside || part->length > inside->length))
            inside = part;
    padding->size = found->used.end - found->used.first;
    if (!inside || padding->size < 2) return false;
    padding->before = inside->start - (inside->first - found->used.first);
    for (padding->mode = IG_CLAMP; padding->mode <= IG_FILL; padding->mode++) {
        const segment *part = found->segments;
        while (part < end && gives(padding, found, part, fill)) part++;
        if (part == end) return true;
    }
    return false;
}

/* The padded axis must be one of the operand's digits, or lie within one. */
static ig_space digits_of_pad(const ig_recipe *pad) {
    int64_t size = pad->padding->size, outer = pad->count / pad->length / pad->inner;
    ig_space space = ig_space_of(3, (int64_t[]){outer, size, pad->inner});
    ig_adopt_digits(&space, pad->inputs[0], size, pad->inner, 1);
    space.sizes[__builtin_ctz(ig_space_row_axes(&space, size, pad->inner))] = pad->length;
    return space;
}

/* The `rows` that a padding makes of the coordinates of `whole` from `first` on; or NULL. */
static ig_value *padded(ig_planner *planner, ig_value *whole, int64_t first,
                        const ig_padding *padding, ig_rows rows, ig_bits fill) {
    ig_value *x = ig_value_view(planner, whole,
                                ig_layout_of(2, (int64_t[]){rows.outer, padding->size * rows.inner},
                                             first * rows.inner,
                                             (int64_t[]){whole->recipe.count / rows.outer, 1}));
    if (x->recipe.op == IG_OP_CONSTANT) return NULL;
    if (padding->before == 0 && padding->size == rows.length) return x;
    ig_recipe recipe = {.op = IG_OP_PAD,
                        .dtype = x->recipe.dtype,
                        .count = rows.outer * rows.length * rows.inner,
                        .length = rows.length,
                        .inner = rows.inner,
                        .bits = fill,
                        .inputs = {x},
                        .padding = ig_intern(planner, padding, sizeof *padding)};
    ig_space digits = digits_of_pad(&recipe);
    return ig_value_of(planner, &recipe, &digits);
}

ig_value *ig_simplify_pad(ig_planner *planner, const ig_entry *cat) {
    int axis = (int)cat->parameters[0];
    pattern found = {.base = IG_NONE, .used = {INT64_MAX, 0}};
    if (cat->input_count > MOST_PARTS) return NULL;
    for (int input = 0; input < cat->input_count; input++)
        if (!add_segment(planner, cat->inputs[input], axis, &found)) return NULL;
    ig_padding padding = {0};
    const ig_value *fill = NULL;
    if (found.base == IG_NONE || !find_padding(&found, &padding, &fill)) return NULL;

    /* Wide margins are worth kernels of their own, as the parts of any other cat are. */
    int64_t length = cat->shape[axis], inner = 1;
    int64_t margins =
        length - ig_lesser(padding.before + padding.size, length) + ig_larger(padding.before, 0);
    if (margins > length / 4 &&
        cat->count / length * margins > IG_STORE_COST * planner->target->step_cost &&
        length > IG_SHORT_AXIS)
        return NULL;
    for (int dim = axis + 1; dim < cat->rank; dim++) inner *= cat->shape[dim];
    if (ig_unrolls_cat(cat->count, length, inner)) return NULL;
    ig_rows rows = {cat->count / length / inner, length, inner};
    return padded(planner, planner->entry_values[found.base], found.used.first, &padding, rows,
                  fill ? fill->recipe.bits : 0);
}

/* The value beneath x's minima and maxima with constants. Clamping that to x's range gives x. */
static const ig_value *unclamped(const ig_value *x) {
    for (int k = 0; k < 2 && (x->recipe.op == IG_OP_MINIMUM || x->recipe.op == IG_OP_MAXIMUM) &&
                    x->recipe.inputs[1]->recipe.op == IG_OP_CONSTANT;
         k++)
        x = x->recipe.inputs[0];
    return x;
}

ig_value *ig_select_as_pad(ig_planner *planner, ig_value *table, const ig_value *indices,
                           ig_rows rows) {
    const ig_recipe *own = &indices->recipe;
    bool wraps = own->op == IG_OP_REMAINDER && own->inputs[1]->recipe.op == IG_OP_CONSTANT;
    const ig_layout *run = (wraps ? own->inputs[0] : unclamped(indices))->affine;
    ig_interval used = indices->range;
    if (!run || run->space.rank != 1 || run->map.strides[0] != 1 || rows.length <= IG_SHORT_AXIS ||
        used.low < 0 || used.high >= table->recipe.count / rows.outer / rows.inner)
        return NULL;
    ig_padding padding = {wraps ? IG_WRAP : IG_CLAMP, (int64_t)used.low - run->map.offset,
                          (int64_t)(used.high - used.low) + 1};
    int64_t after = rows.length - padding.before - padding.size;
    if (padding.size < 2 || llabs(padding.before) >= padding.size || llabs(after) >= padding.size)
        return NULL;
    return padded(planner, table, (int64_t)used.low, &padding, rows, 0);
}
