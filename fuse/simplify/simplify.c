/* Turns each trace entry into a value. Shapes end here: a reshape is the value that it reshapes,
 * and a broadcast is a view. Nothing here looks at what values hold, so no fault can be lost. */
#include <math.h>

#include "fuse/schedule/lanes.h"
#include "fuse/schedule/short_axes.h"
#include "fuse/simplify/along.h"
#include "fuse/simplify/broadcasts.h"
#include "fuse/simplify/matmul.h"
#include "fuse/simplify/pads.h"
#include "fuse/simplify/parts.h"
#include "fuse/simplify/sort.h"
#include "fuse/simplify/value.h"

static ig_value *broadcast(ig_planner *planner, ig_value *x, const ig_entry *from,
                           const ig_entry *to) {
    if (from->count == to->count) return x;
    int64_t strides[IG_MAX_RANK];
    ig_broadcast_strides(from, to->rank, strides);
    return ig_value_view(planner, x, ig_layout_of(to->rank, to->shape, 0, strides));
}

static ig_value *checked(ig_planner *planner, ig_value *x, unsigned trait, int64_t limit) {
    ig_dtype dtype =
        trait == IG_INDEXES ? ig_integer_dtype(ig_width(x->recipe.dtype), false) : x->recipe.dtype;
    ig_recipe recipe = {.op = IG_OP_CHECK,
                        .dtype = dtype,
                        .count = x->recipe.count,
                        .length = limit,
                        .bits = trait,
                        .inputs = {x}};
    ig_value *check = ig_value_of(planner, &recipe, NULL);
    check->entry = x->entry; /* it has x's shape and, to a reader, is x */
    planner->plan->entry_checks[planner->entry] = check->flag;
    return check;
}

static ig_value *operand(ig_planner *planner, const ig_entry *entry, int input) {
    if (input >= entry->input_count) return NULL;
    if (entry->inputs[input] == IG_SCALAR_INPUT) {
        ig_dtype dtype = entry->dtype;
        if (ig_op_has(entry->op, IG_GIVES_BOOL))
            dtype = ig_input_entry(planner, entry, 1 - input)->dtype;
        return ig_value_constant(planner, dtype, entry->count, (ig_bits)entry->parameters[0]);
    }
    ig_value *x = ig_input_value(planner, entry, input);
    unsigned trait = ig_ops[entry->op].traits & (IG_DIVIDES | IG_EXPONENT);
    if (input == 1 && ig_op_can_fault(entry->op, entry->dtype)) x = checked(planner, x, trait, 0);
    return broadcast(planner, x, ig_input_entry(planner, entry, input), entry);
}

static ig_value *real(ig_planner *planner, const ig_value *like, double number) {
    ig_dtype dtype = like->recipe.dtype;
    return ig_value_constant(planner, dtype, like->recipe.count, ig_float_bits(dtype, number));
}

/* Unlike a root, a power takes -0 for +0 and minus infinity for infinity. */
static ig_value *radicand(ig_planner *planner, ig_value *x) {
    ig_value *lowest = ig_value_apply(planner, IG_OP_EQUAL, x, real(planner, x, -INFINITY));
    return ig_value_where(planner, lowest, real(planner, x, INFINITY),
                          ig_value_apply(planner, IG_OP_ADD, x, real(planner, x, 0)));
}

/* The root of the reciprocal is within 1 ulp, which the reciprocal of the root is not. A power of
 * two keeps the quotient normal. */
static ig_value *reciprocal_root(ig_planner *planner, ig_value *x) {
    ig_value *size = ig_value_apply(planner, IG_OP_ABS, x, NULL);
    ig_value *small = ig_value_apply(planner, IG_OP_LOWER, size, real(planner, x, 1));
    ig_value *scale =
        ig_value_where(planner, small, real(planner, x, 0x1p-64), real(planner, x, 0x1p64));
    ig_value *unscale =
        ig_value_where(planner, small, real(planner, x, 0x1p32), real(planner, x, 0x1p-32));
    ig_value *quotient = ig_value_apply(planner, IG_OP_DIV, scale, radicand(planner, x));
    return ig_value_apply(planner, IG_OP_MUL, ig_value_apply(planner, IG_OP_SQRT, quotient, NULL),
                          unscale);
}

/* Only for a scalar: a tensor's bits must not depend on whether its exponent is still pending. */
static ig_value *scalar_power(ig_planner *planner, ig_value *x, ig_value *scalar) {
    double exponent = ig_float_value(scalar->recipe.dtype, scalar->recipe.bits);
    if (exponent == 1) return ig_value_apply(planner, IG_OP_MUL, x, scalar);
    if (exponent == -1) return ig_value_apply(planner, IG_OP_DIV, real(planner, x, 1), x);
    if (exponent == 0.5) return ig_value_apply(planner, IG_OP_SQRT, radicand(planner, x), NULL);
    if (exponent == -0.5) return reciprocal_root(planner, x);
    return ig_value_apply(planner, IG_OP_POW, x, scalar);
}

static ig_value *elementwise(ig_planner *planner, const ig_entry *entry) {
    ig_value *a = operand(planner, entry, 0), *b = operand(planner, entry, 1);
    if (entry->op == IG_OP_POW && entry->inputs[1] == IG_SCALAR_INPUT)
        return scalar_power(planner, a, b);
    switch (entry->op) {
    case IG_OP_CAST: return ig_value_cast(planner, a, entry->dtype);
    case IG_OP_REINTERPRET: {
        ig_recipe recipe = {
            .op = IG_OP_REINTERPRET, .dtype = entry->dtype, .count = entry->count, .inputs = {a}};
        /* A float stays a value apart, so that what follows it is computed again. */
        bool same = a->recipe.dtype == entry->dtype && !ig_is_float(entry->dtype);
        return same ? a : ig_value_of(planner, &recipe, NULL);
    }
    case IG_OP_WHERE: return ig_value_where(planner, a, b, operand(planner, entry, 2));
    default: return ig_value_apply(planner, entry->op, a, b);
    }
}

/* The elements of an IOTA entry at these places. */
static ig_value *iota_at(ig_planner *planner, const ig_entry *entry, ig_value *places) {
    ig_value *x = ig_value_cast(planner, places, IG_I64);
    x = ig_value_apply_scalar(planner, IG_OP_MUL, x, (ig_bits)entry->parameters[IG_IOTA_STEP]);
    x = ig_value_apply_scalar(planner, IG_OP_ADD, x, (ig_bits)entry->parameters[IG_IOTA_START]);
    return ig_value_cast(planner, x, entry->dtype);
}

static ig_value *iota(ig_planner *planner, const ig_entry *entry) {
    ig_recipe recipe = {.op = IG_OP_IOTA, .dtype = IG_I64, .count = entry->count};
    return iota_at(planner, entry, ig_value_of(planner, &recipe, NULL));
}

/* Indices that are repeated, as those of a select are for each row, are checked once. Executors see
 * to that themselves where one index serves a long row. */
static ig_value *checked_indices(ig_planner *planner, ig_value *indices, int64_t limit) {
    bool is_hoisted = indices->repeat.unit == 1 && indices->repeat.times >= IG_LONG_AXIS;
    if (indices->recipe.op != IG_OP_VIEW || indices->stored || is_hoisted)
        return checked(planner, indices, IG_INDEXES, limit);
    const ig_layout *view = indices->recipe.layout;
    unsigned moving = ig_map_axes(&view->map);
    ig_layout spread = {view->space, ig_dense_map(&view->space, moving, 1)}, distinct = *view;
    for (int axis = 0; axis < view->space.rank; axis++)
        if (!(moving >> axis & 1)) distinct.space.sizes[axis] = 1;
    indices = ig_value_view(planner, indices->recipe.inputs[0],
                            ig_layout_of((int)view->space.rank, distinct.space.sizes,
                                         view->map.offset, view->map.strides));
    return ig_value_view(
        planner, checked(planner, indices, IG_INDEXES, limit),
        ig_layout_of((int)view->space.rank, view->space.sizes, 0, spread.map.strides));
}

/* A gather is a view with one more axis, whose coordinate is the index, so it too moves down into
 * the loads. That axis must stay whole. */
static ig_value *gather(ig_planner *planner, const ig_entry *entry) {
    int64_t limit = entry->parameters[IG_GATHER_LIMIT], step = entry->parameters[IG_GATHER_STEP];
    if (limit == 0) { /* every index is out of range: a check that always fails */
        ig_value *zero = ig_value_constant(planner, IG_U8, entry->count, 0);
        return ig_value_cast(planner, checked(planner, zero, IG_DIVIDES, 0), entry->dtype);
    }
    ig_value *table = ig_input_value(planner, entry, 0);
    ig_value *index = checked_indices(planner, ig_input_value(planner, entry, 1), limit);
    index = broadcast(planner, index, ig_input_entry(planner, entry, 1), entry);
    const ig_entry *from = ig_input_entry(planner, entry, 0);
    if (from->op == IG_OP_IOTA && from->count == limit && step == 1 && entry->rank == 1 &&
        !entry->parameters[IG_GATHER_STRIDES])
        return iota_at(planner, from, index);

    ig_layout layout =
        ig_layout_of(entry->rank, entry->shape, 0, &entry->parameters[IG_GATHER_STRIDES]);
    ig_layout indexed = layout;
    indexed.space.sizes[indexed.space.rank] = limit;
    indexed.map.strides[indexed.space.rank++] = step;
    if (ig_layout_fit(&indexed, ig_visible_digits(table)) &&
        indexed.space.sizes[indexed.space.rank - 1] == limit) {
        layout = indexed;
        layout.space.rank--;
        layout.space.sizes[layout.space.rank] = layout.map.strides[layout.space.rank] = 0;
    } else {
        table->stored = IG_BECAUSE_RESHAPED;
    }
    ig_recipe recipe = {.op = IG_OP_GATHER,
                        .dtype = entry->dtype,
                        .count = entry->count,
                        .length = limit,
                        .inner = step,
                        .inputs = {table, index},
                        .layout = ig_intern(planner, &layout, sizeof layout)};
    return ig_value_of(planner, &recipe, &layout.space);
}

/* Appends `part`, of this shape, to a cat whose dense `strides` are given. */
static void add_part(ig_planner *planner, ig_recipe *cat, ig_cat_part *parts, ig_value *part,
                     const ig_entry *shape, int64_t axis, const int64_t *strides) {
    int64_t sizes[IG_MAX_RANK], length = shape->shape[axis];
    memcpy(sizes, shape->shape, sizeof *sizes * (size_t)shape->rank);
    const ig_entry *whole = &planner->plan->trace.entries[planner->entry];
    if (ig_unrolls_cat(whole->count, whole->shape[axis], cat->inner)) sizes[axis] = 1;
    for (int64_t at = 0; at < length; at += sizes[axis]) {
        ig_value *piece = sizes[axis] == length
                              ? part
                              : ig_element_of_rows(planner, part,
                                                   (ig_rows){shape->count / length, length, 1}, at);
        parts[cat->part_count] =
            ig_place_part(planner, piece, shape->rank, sizes, cat->length * cat->inner, strides);
        parts[cat->part_count++].first = cat->length;
        cat->length += sizes[axis];
    }
}

static ig_value *cat(ig_planner *planner, const ig_entry *entry) {
    ig_value *padded = ig_simplify_pad(planner, entry);
    if (padded) return padded;
    int64_t axis = entry->parameters[0], strides[IG_MAX_RANK];
    ig_broadcast_strides(entry, entry->rank, strides);
    ig_cat_part *parts = IG_SCRATCH(planner, ig_cat_part, entry->input_count + IG_TINY_AXIS);
    ig_recipe recipe = {.op = IG_OP_CAT,
                        .dtype = entry->dtype,
                        .count = entry->count,
                        .inner = strides[axis],
                        .parts = parts};
    for (int input = 0; input < entry->input_count; input++) {
        const ig_entry *shape = ig_input_entry(planner, entry, input);
        ig_value *part = ig_input_value(planner, entry, input);
        if (shape->count == entry->count) return part;
        if (shape->count) add_part(planner, &recipe, parts, part, shape, axis, strides);
    }
    return ig_value_of(planner, &recipe, NULL);
}

static ig_value *assign(ig_planner *planner, const ig_entry *entry) {
    ig_value *x = ig_input_value(planner, entry, 0), *y = ig_input_value(planner, entry, 1);
    if (y->recipe.count == 0) return x;
    const ig_entry *shape = ig_input_entry(planner, entry, 1);
    ig_cat_part part =
        ig_place_part(planner, y, shape->rank, shape->shape, entry->parameters[IG_VIEW_OFFSET],
                      &entry->parameters[IG_VIEW_STRIDES]);
    ig_recipe recipe = {.op = IG_OP_ASSIGN,
                        .dtype = entry->dtype,
                        .count = entry->count,
                        .inputs = {x, y},
                        .layout = part.layout};
    return ig_value_of(planner, &recipe, NULL);
}

/* Whether a scatter that could drift is quickest on an f64 copy of its target. Otherwise its
 * executor pays for each index, about as much as four elements of the copy cost. */
static bool is_worth_widening(const ig_planner *planner, const ig_value *x, const ig_value *index) {
    int64_t run = index->repeat.unit == 1 ? index->repeat.times : 1;
    return planner->target->widens_scatters && x->recipe.count <= 4 * (index->recipe.count / run);
}

static ig_value *scatter(ig_planner *planner, const ig_entry *entry) {
    const int64_t *parameters = entry->parameters;
    const ig_entry *updates = ig_input_entry(planner, entry, 1);
    ig_value *x = ig_input_value(planner, entry, 0);
    if (updates->count == 0) return x;
    ig_op combine = (ig_op)parameters[IG_SCATTER_OP];
    int64_t limit = parameters[IG_SCATTER_LIMIT], axis = parameters[IG_SCATTER_AXIS];
    ig_value *index = checked(planner, ig_input_value(planner, entry, 1), IG_INDEXES, limit);
    ig_value *y = broadcast(planner, ig_input_value(planner, entry, 2),
                            ig_input_entry(planner, entry, 2), updates);

    int64_t length = updates->shape[axis], inner = 1;
    for (int64_t dim = axis + 1; dim < updates->rank; dim++) inner *= updates->shape[dim];
    if (ig_may_drift(combine, entry->dtype, length) &&
        is_worth_widening(planner, x, index->recipe.inputs[0])) {
        x = ig_value_cast(planner, x, IG_F64);
        y = ig_value_cast(planner, y, IG_F64);
    }
    ig_space space = ig_space_of(updates->rank, updates->shape);
    int most_row_axes = combine == IG_OP_STORE ? 1 : IG_MAX_DIGITS;
    ig_adopt_digits(&space, index, length, inner, most_row_axes);
    ig_adopt_digits(&space, y, length, inner, most_row_axes);
    ig_layout layout =
        ig_layout_of(updates->rank, updates->shape, 0, &parameters[IG_SCATTER_STRIDES]);
    ig_recipe recipe = {.op = IG_OP_SCATTER,
                        .combine = combine,
                        .dtype = x->recipe.dtype,
                        .count = entry->count,
                        .length = limit,
                        .inner = parameters[IG_SCATTER_STEP],
                        .bits = ig_space_row_axes(&space, length, inner),
                        .inputs = {x, index, y},
                        .layout = ig_respaced(planner, &layout, &space)};
    return ig_value_cast(planner, ig_value_of(planner, &recipe, NULL), entry->dtype);
}

static ig_value *search(ig_planner *planner, const ig_entry *entry) {
    ig_recipe recipe = {.op = entry->op,
                        .dtype = entry->dtype,
                        .count = entry->count,
                        .bits = (ig_bits)entry->parameters[IG_SEARCH_KIND],
                        .inputs = {ig_input_value(planner, entry, 0)}};
    if (entry->op == IG_OP_PROBE) {
        recipe.length = entry->parameters[IG_SEARCH_LENGTH];
        recipe.inputs[1] = ig_input_value(planner, entry, 1);
    }
    return ig_value_of(planner, &recipe, NULL);
}

static ig_value *value_of_entry(ig_planner *planner, const ig_entry *entry,
                                const bool *is_argsorted) {
    if (entry->op == IG_OP_SOURCE) {
        ig_recipe recipe = {.op = IG_OP_SOURCE,
                            .dtype = entry->dtype,
                            .count = entry->count,
                            .bits = (ig_bits)planner->plan->source_count++};
        ig_value *source = ig_value_of(planner, &recipe, NULL);
        source->range = ig_source_range(entry);
        return source;
    }
    if (entry->count == 0) return ig_value_constant(planner, entry->dtype, 0, 0);
    switch (entry->op) {
    case IG_OP_CONSTANT:
        return ig_value_constant(planner, entry->dtype, entry->count,
                                 (ig_bits)entry->parameters[0]);
    case IG_OP_IOTA: return iota(planner, entry);
    case IG_OP_VIEW:
        return ig_value_view(planner, ig_input_value(planner, entry, 0),
                             ig_layout_of(entry->rank, entry->shape,
                                          entry->parameters[IG_VIEW_OFFSET],
                                          &entry->parameters[IG_VIEW_STRIDES]));
    case IG_OP_GATHER: return gather(planner, entry);
    case IG_OP_REDUCE:
    case IG_OP_ARG_REDUCE:
    case IG_OP_MEAN:
    case IG_OP_SCAN: return ig_simplify_along(planner, entry, ig_input_value(planner, entry, 0));
    case IG_OP_CAT: return cat(planner, entry);
    case IG_OP_ASSIGN: return assign(planner, entry);
    case IG_OP_STORE: return ig_simplify_store(planner, entry);
    case IG_OP_SCATTER: return scatter(planner, entry);
    case IG_OP_SORT:
    case IG_OP_ARGSORT:
        return ig_simplify_sort(planner, entry, ig_input_value(planner, entry, 0),
                                is_argsorted[entry->inputs[0]]);
    case IG_OP_BUILD:
    case IG_OP_PROBE: return search(planner, entry);
    case IG_OP_MATMUL: return ig_simplify_matmul(planner, entry);
    default: return elementwise(planner, entry);
    }
}

static void name_value(ig_planner *planner, int number, ig_value *value) {
    planner->entry_values[number] = value;
    planner->next_alias[number] = IG_NONE;
    if (value->entry == number) return;
    if (planner->entry_values[value->entry] == value) {
        planner->next_alias[number] = planner->next_alias[value->entry];
        planner->next_alias[value->entry] = number;
    } else {
        value->entry = number; /* it was made on the way to another entry's value */
    }
}

void ig_simplify(ig_planner *planner) {
    const ig_trace *trace = &planner->plan->trace;
    planner->entry_values = IG_SCRATCH(planner, ig_value *, trace->entry_count);
    planner->next_alias = IG_SCRATCH(planner, int, trace->entry_count);
    bool *is_argsorted = IG_SCRATCH(planner, bool, trace->entry_count);
    for (int number = 0; number < trace->entry_count; number++)
        if (trace->entries[number].op == IG_OP_ARGSORT)
            is_argsorted[trace->entries[number].inputs[0]] = true;
    bool *is_result = IG_SCRATCH(planner, bool, trace->entry_count);
    for (int result = 0; result < trace->result_count; result++)
        is_result[trace->results[result]] = true;
    for (int stores = 0; stores < 2; stores++)
        for (int number = 0; number < trace->entry_count; number++) {
            if ((trace->entries[number].op == IG_OP_STORE) != stores) continue;
            planner->entry = number;
            ig_value *value = value_of_entry(planner, &trace->entries[number], is_argsorted);
            if (is_result[number]) value->is_result = value->wanted = true;
            name_value(planner, number, value);
        }
}
