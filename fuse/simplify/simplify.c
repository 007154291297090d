/* Turns each trace entry into a value. Shapes end here: a reshape is the value that it reshapes,
 * and a broadcast is a view. A check is left out only where a range shows that it cannot fail. */
#include <math.h>
#include <stdlib.h>

#include "fuse/schedule/cost.h"
#include "fuse/simplify/affine.h"
#include "fuse/simplify/along.h"
#include "fuse/simplify/gathers.h"
#include "fuse/simplify/matmul.h"
#include "fuse/simplify/parts.h"
#include "fuse/simplify/sort.h"
#include "fuse/simplify/tabulate.h"
#include "fuse/simplify/value.h"

static bool may_fault(const ig_value *x, unsigned trait) {
    return x->range.low < 0 ? trait == IG_EXPONENT || x->range.high >= 0
                            : trait == IG_DIVIDES && x->range.low == 0;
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
    if (input == 1 && ig_op_can_fault(entry->op, entry->dtype) && may_fault(x, trait))
        x = ig_value_checked(planner, x, trait, 0);
    return ig_value_broadcast(planner, x, ig_input_entry(planner, entry, input), entry);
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

static ig_value *iota(ig_planner *planner, const ig_entry *entry) {
    ig_recipe recipe = {.op = IG_OP_IOTA, .dtype = IG_I64, .count = entry->count};
    ig_value *x = ig_value_of(planner, &recipe, NULL);
    x = ig_value_apply_scalar(planner, IG_OP_MUL, x, (ig_bits)entry->parameters[IG_IOTA_STEP]);
    x = ig_value_apply_scalar(planner, IG_OP_ADD, x, (ig_bits)entry->parameters[IG_IOTA_START]);
    return ig_value_cast(planner, x, entry->dtype);
}

static ig_value *assign(ig_planner *planner, const ig_entry *entry) {
    const ig_entry *y = ig_input_entry(planner, entry, 1);
    return ig_value_assign(planner, ig_input_value(planner, entry, 0),
                           ig_input_value(planner, entry, 1), y->rank, y->shape,
                           entry->parameters[IG_VIEW_OFFSET], &entry->parameters[IG_VIEW_STRIDES]);
}

/* Whether each axis steps past all that the later ones reach, so that no two points meet. */
static bool is_nested(const ig_layout *box) {
    for (int64_t axis = box->space.rank - 1, extent = 1; axis >= 0; axis--) {
        if (llabs(box->map.strides[axis]) < extent) return false;
        extent += (box->space.sizes[axis] - 1) * llabs(box->map.strides[axis]);
    }
    return true;
}

/* A scatter of y to affine places updates a view. Integers that meet along one axis are reduced
 * first. NULL if they meet in any other way. */
static ig_value *update_view(ig_planner *planner, ig_op combine, ig_value *x, ig_value *y,
                             ig_layout places) {
    unsigned still = ((1U << places.space.rank) - 1) & ~ig_map_axes(&places.map);
    if (still & (still - 1) || (still && (combine == IG_OP_STORE || ig_is_float(x->recipe.dtype))))
        return NULL;
    ig_rows rows = {ig_space_points(&places.space, still - 1),
                    ig_space_points(&places.space, still),
                    ig_space_points(&places.space, ~(2 * still - 1))};
    if (still) places.space.sizes[__builtin_ctz(still)] = 1;
    places = ig_layout_merged(&places);
    if (!is_nested(&places)) return NULL;
    if (still) y = ig_reduce_rows(planner, combine, y, rows);
    if (combine != IG_OP_STORE)
        y = ig_value_apply(planner, combine, ig_value_view(planner, x, places), y);
    return ig_value_assign(planner, x, y, (int)places.space.rank, places.space.sizes,
                           places.map.offset, places.map.strides);
}

/* Whether a scatter that could drift is quickest on an f64 copy of its target. Otherwise its
 * executor pays for each index, about as much as four elements of the copy cost. */
static bool is_worth_widening(const ig_planner *planner, const ig_value *x, const ig_value *index) {
    int64_t run = index->repeat.unit == 1 ? index->repeat.times : 1;
    return planner->target->widens_scatters && x->recipe.count <= 4 * (index->recipe.count / run);
}

/* Whether sums in 64 bits fit 32, as counts do, and have bins that would crowd a CPU's L1. */
static bool is_worth_narrowing(const ig_planner *planner, const ig_value *x, const ig_value *y,
                               int64_t length) {
    ig_wide most = ig_interval_magnitude(x->range) + ig_interval_magnitude(y->range) * length;
    return ig_is_cpu(planner->target) && x->recipe.dtype == IG_I64 && most <= INT32_MAX &&
           x->recipe.count > IG_SCALED(ig_l1_points(planner->caches) / 2) &&
           4 * x->recipe.count <= y->recipe.count;
}

static ig_value *scatter(ig_planner *planner, const ig_entry *entry) {
    const int64_t *parameters = entry->parameters;
    const ig_entry *updates = ig_input_entry(planner, entry, 1);
    ig_value *x = ig_input_value(planner, entry, 0);
    if (updates->count == 0) return x;
    ig_op combine = (ig_op)parameters[IG_SCATTER_OP];
    int64_t limit = parameters[IG_SCATTER_LIMIT], axis = parameters[IG_SCATTER_AXIS];
    ig_value *index = ig_input_value(planner, entry, 1);
    ig_value *y = ig_value_broadcast(planner, ig_input_value(planner, entry, 2),
                                     ig_input_entry(planner, entry, 2), updates);
    ig_layout layout =
        ig_layout_of(updates->rank, updates->shape, 0, &parameters[IG_SCATTER_STRIDES]);
    ig_layout places = layout;
    ig_value *updated = ig_add_indices(&places, index, limit, parameters[IG_SCATTER_STEP])
                            ? update_view(planner, combine, x, y, places)
                            : NULL;
    if (updated) return updated;

    index = ig_value_checked(planner, index, IG_INDEXES, limit);
    int64_t length = updates->shape[axis], inner = 1;
    for (int64_t dim = axis + 1; dim < updates->rank; dim++) inner *= updates->shape[dim];
    if (ig_may_drift(combine, entry->dtype, length) &&
        is_worth_widening(planner, x, index->recipe.inputs[0])) {
        x = ig_value_cast(planner, x, IG_F64);
        y = ig_value_cast(planner, y, IG_F64);
    } else if (combine == IG_OP_ADD && is_worth_narrowing(planner, x, y, length)) {
        x = ig_value_cast(planner, x, IG_I32);
        y = ig_value_cast(planner, y, IG_I32);
    }
    ig_space space = ig_space_of(updates->rank, updates->shape);
    int most_row_axes = combine == IG_OP_STORE ? 1 : IG_MAX_DIGITS;
    ig_adopt_digits(&space, index, length, inner, most_row_axes);
    ig_adopt_digits(&space, y, length, inner, most_row_axes);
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

/* A listed table with equal steps is as good as a range. */
static const ig_layout *listed_affine(ig_planner *planner, const ig_entry *entry) {
    int64_t first = ig_listed_element(entry, 0);
    int64_t step = entry->count > 1 ? ig_listed_element(entry, 1) - first : 0;
    for (int64_t k = 2; k < entry->count; k++)
        if (ig_listed_element(entry, k) != first + k * step) return NULL;
    ig_layout numbers = ig_layout_of(1, &entry->count, first, &step);
    return entry->count > 1 ? ig_intern(planner, &numbers, sizeof numbers) : NULL;
}

static ig_value *source(ig_planner *planner, const ig_entry *entry) {
    ig_recipe recipe = {.op = IG_OP_SOURCE,
                        .dtype = entry->dtype,
                        .count = entry->count,
                        .bits = (ig_bits)planner->plan->source_count++};
    ig_value *value = ig_value_of(planner, &recipe, NULL);
    value->range = ig_source_range(entry);
    value->is_known = ig_is_listed(entry);
    if (value->is_known) value->affine = listed_affine(planner, entry);
    return value;
}

static ig_value *view(ig_planner *planner, const ig_entry *entry, bool is_sole_reader) {
    ig_layout layout = ig_layout_of(entry->rank, entry->shape, entry->parameters[IG_VIEW_OFFSET],
                                    &entry->parameters[IG_VIEW_STRIDES]);
    return ig_sort_what_is_read(
        planner, ig_value_view(planner, ig_input_value(planner, entry, 0), layout), is_sole_reader);
}

/* Of an entry. */
typedef struct readers {
    int count; /* its consumers, and the caller if it is a result */
    bool is_result, is_argsorted;
} readers;

static const readers *find_readers(ig_planner *planner) {
    const ig_trace *trace = &planner->plan->trace;
    readers *all = IG_SCRATCH(planner, readers, trace->entry_count);
    for (int result = 0; result < trace->result_count; result++)
        all[trace->results[result]] = (readers){.count = 1, .is_result = true};
    for (const ig_entry *entry = trace->entries; entry < trace->entries + trace->entry_count;
         entry++)
        for (int k = 0; k < entry->input_count; k++) {
            if (entry->inputs[k] == IG_SCALAR_INPUT) continue;
            all[entry->inputs[k]].count++;
            all[entry->inputs[k]].is_argsorted |= entry->op == IG_OP_ARGSORT;
        }
    return all;
}

static ig_value *value_of_entry(ig_planner *planner, const ig_entry *entry, const readers *all) {
    if (entry->op == IG_OP_SOURCE) return source(planner, entry);
    if (entry->count == 0) return ig_value_constant(planner, entry->dtype, 0, 0);
    switch (entry->op) {
    case IG_OP_CONSTANT:
        return ig_value_constant(planner, entry->dtype, entry->count,
                                 (ig_bits)entry->parameters[0]);
    case IG_OP_IOTA: return iota(planner, entry);
    case IG_OP_VIEW: return view(planner, entry, all[entry->inputs[0]].count == 1);
    case IG_OP_GATHER: return ig_simplify_gather(planner, entry);
    case IG_OP_REDUCE:
    case IG_OP_ARG_REDUCE:
    case IG_OP_MEAN:
    case IG_OP_SCAN: return ig_simplify_along(planner, entry, all[entry->inputs[0]].count == 1);
    case IG_OP_CAT: return ig_simplify_cat(planner, entry);
    case IG_OP_ASSIGN: return assign(planner, entry);
    case IG_OP_STORE: return ig_simplify_store(planner, entry);
    case IG_OP_SCATTER: return scatter(planner, entry);
    case IG_OP_SORT:
    case IG_OP_ARGSORT:
        return ig_simplify_sort(planner, entry, ig_input_value(planner, entry, 0),
                                all[entry->inputs[0]].is_argsorted);
    case IG_OP_BUILD:
    case IG_OP_PROBE: return search(planner, entry);
    case IG_OP_MATMUL: return ig_simplify_matmul(planner, entry);
    default: return ig_tabulate(planner, elementwise(planner, entry));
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
    const readers *all = find_readers(planner);
    for (int stores = 0; stores < 2; stores++)
        for (int number = 0; number < trace->entry_count; number++) {
            if ((trace->entries[number].op == IG_OP_STORE) != stores) continue;
            planner->entry = number;
            ig_value *value = value_of_entry(planner, &trace->entries[number], all);
            if (all[number].is_result) value->is_result = value->wanted = true;
            name_value(planner, number, value);
        }
}
