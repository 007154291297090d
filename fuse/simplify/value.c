#include "fuse/simplify/value.h"

#include <string.h>

#define uthash_malloc(size) IG_SCRATCH(planner, char, size)
#define uthash_free(memory, size) ((void)0)
#include "graph/core/hash.h"

#include "fuse/border.h"
#include "fuse/schedule/cost.h"
#include "fuse/simplify/affine.h"
#include "fuse/simplify/broadcasts.h"

enum { HIGHEST_COST = 1000 }; /* above every limit that a cost is compared with */

/* The key is the start of the payload. Keys of one size are all of one kind. */
struct ig_interned {
    UT_hash_handle hh;
    max_align_t payload[];
};

static void *find_or_add(ig_planner *planner, const void *key, size_t key_size, size_t size,
                         bool *added) {
    struct ig_interned *found;
    unsigned hash;
    HASH_VALUE(key, key_size, hash);
    HASH_FIND_BYHASHVALUE(hh, planner->interned, key, (unsigned)key_size, hash, found);
    *added = !found;
    if (found) return found->payload;
    found = ig_planner_allocate(planner, &planner->scratch, sizeof *found + size);
    memcpy(found->payload, key, key_size);
    HASH_ADD_BYHASHVALUE(hh, planner->interned, payload, (unsigned)key_size, hash, found);
    return found->payload;
}

_Static_assert(sizeof(ig_recipe) != sizeof(ig_space) && sizeof(ig_recipe) != sizeof(ig_layout) &&
                   sizeof(ig_recipe) != sizeof(ig_matmul_step) &&
                   sizeof(ig_recipe) != sizeof(ig_padding) && sizeof(ig_recipe) < sizeof(ig_border),
               "only values have keys of a recipe's size");

const void *ig_intern(ig_planner *planner, const void *bytes, size_t size) {
    bool added;
    return find_or_add(planner, bytes, size, size, &added);
}

static const ig_space no_digits = {0};

const ig_space *ig_visible_digits(const ig_value *value) {
    return value->stored ? &no_digits : value->digits;
}

void ig_adopt_digits(ig_space *space, ig_value *value, int64_t length, int64_t inner,
                     int most_row_axes) {
    ig_space refined = *space;
    if (ig_space_refine(&refined, ig_visible_digits(value)) &&
        __builtin_popcount(ig_space_row_axes(&refined, length, inner)) <= most_row_axes)
        *space = refined;
    else
        value->stored = IG_BECAUSE_RESHAPED;
}

ig_space ig_natural_space(const ig_planner *planner, const ig_value *value, int64_t most_axes) {
    ig_space space =
        value->digits->rank > 1 ? *value->digits : ig_space_of(1, &value->recipe.count);
    const ig_entry *entry = &planner->plan->trace.entries[value->entry];
    if (entry->count != value->recipe.count) return space;
    ig_space refined = space, shape = ig_space_of(entry->rank, entry->shape);
    return ig_space_refine(&refined, &shape) && refined.rank <= most_axes ? refined : space;
}

/* Takes on the digits of an operand that is read at the value's own index. */
static void inherit_digits(ig_planner *planner, ig_value *value, ig_value *operand) {
    const ig_space *digits = ig_visible_digits(operand);
    if (digits == value->digits || digits->rank <= 1) return;
    if (value->digits->rank <= 1) {
        value->digits = digits;
        return;
    }
    ig_space refined = *value->digits;
    ig_adopt_digits(&refined, operand, 1, 1, 0);
    value->digits = ig_intern(planner, &refined, sizeof refined);
}

/* Whether the view takes one of a few interleaved channels, so that its loads need shuffles. */
static bool deinterleaves(const ig_layout *view) {
    int64_t stride = view->space.rank ? llabs(view->map.strides[view->space.rank - 1]) : 0;
    return stride > 1 && stride <= IG_TINY_AXIS;
}

/* What an op adds to the cost of its operands. A widening cast is part of the load, and a cheap op
 * takes as long again to fetch a second operand. */
static int own_cost(const ig_recipe *recipe) {
    if (recipe->op == IG_OP_VIEW) return deinterleaves(recipe->layout) ? 2 : 0;
    const ig_value *second = recipe->inputs[1];
    bool by_constant = second && second->recipe.op == IG_OP_CONSTANT;
    if (recipe->op == IG_OP_FROM_HALF ||
        (recipe->op == IG_OP_CAST &&
         ig_width(recipe->dtype) > ig_width(recipe->inputs[0]->recipe.dtype)))
        return 0;
    int cost = ig_op_cost(recipe->op, recipe->dtype, by_constant);
    return cost == 1 && second && !by_constant ? 2 : cost;
}

static ig_reason always_stored(ig_op op) {
    switch (op) {
    case IG_OP_SOURCE: return IG_BECAUSE_SOURCE;
    case IG_OP_CAT:
    case IG_OP_ASSIGN:
    case IG_OP_SCATTER: return IG_BECAUSE_PIECES;
    case IG_OP_SORT:
    case IG_OP_ARGSORT:
    case IG_OP_BUILD:
    case IG_OP_MATMUL: return IG_BECAUSE_LIBRARY_OUTPUT;
    default: return IG_BECAUSE_NONE;
    }
}

static ig_interval range_of_parts(const ig_recipe *cat) {
    ig_interval range = cat->parts[0].value->range;
    for (int part = 1; part < cat->part_count; part++)
        range = ig_interval_union(range, cat->parts[part].value->range);
    return range;
}

static ig_interval range_from_inputs(const ig_recipe *recipe, const ig_interval *a,
                                     const ig_interval *b) {
    if (recipe->op == IG_OP_MUL && recipe->inputs[0] == recipe->inputs[1])
        return ig_interval_wrap(ig_interval_square(*a), recipe->dtype);
    if ((int)recipe->op < IG_TABLE_OP_COUNT)
        return ig_interval_apply(recipe->op, recipe->inputs[0]->recipe.dtype, *a, *b);
    switch (recipe->op) {
    case IG_OP_CHECK:
        return recipe->bits == IG_INDEXES
                   ? ig_interval_wrap((ig_interval){0, recipe->length - 1}, recipe->dtype)
                   : *a;
    case IG_OP_VIEW:
    case IG_OP_GATHER:
    case IG_OP_SORT: return *a;
    case IG_OP_PAD: {
        ig_wide fill = ig_true_value(recipe->dtype, recipe->bits);
        return recipe->padding->mode == IG_FILL ? ig_interval_union(*a, (ig_interval){fill, fill})
                                                : *a;
    }
    case IG_OP_CAST: return ig_interval_wrap(*a, recipe->dtype);
    case IG_OP_WHERE:
        return recipe->inputs[2] ? ig_interval_union(*b, recipe->inputs[2]->range) : *b;
    case IG_OP_ASSIGN: return ig_interval_union(*a, *b);
    case IG_OP_REDUCE:
    case IG_OP_SCAN:
        return ig_interval_accumulate(recipe->combine, recipe->dtype, *a,
                                      recipe->op == IG_OP_SCAN ? 1 : recipe->length,
                                      recipe->length);
    default: return ig_interval_of(recipe->dtype);
    }
}

/* Coarser than the ranges within a kernel, but known for a stored value before any kernel is. */
static ig_interval range_of(const ig_recipe *recipe) {
    const ig_value *first = recipe->inputs[0],
                   *second = recipe->inputs[1] ? recipe->inputs[1] : first;
    if (ig_is_float(recipe->dtype) || (first && ig_is_float(first->recipe.dtype)))
        return ig_interval_of(recipe->dtype);
    switch (recipe->op) {
    case IG_OP_CONSTANT:
        return (ig_interval){ig_true_value(recipe->dtype, recipe->bits),
                             ig_true_value(recipe->dtype, recipe->bits)};
    case IG_OP_IOTA: return (ig_interval){0, recipe->count - 1};
    case IG_OP_ARG_REDUCE:
    case IG_OP_ARGSORT: return (ig_interval){0, recipe->length - 1};
    case IG_OP_PROBE:
        return recipe->bits == IG_FIRST_PLACE ? (ig_interval){-1, recipe->length - 1}
                                              : (ig_interval){0, recipe->length};
    case IG_OP_CAT: return range_of_parts(recipe);
    default:
        return first ? range_from_inputs(recipe, &first->range, &second->range)
                     : ig_interval_of(recipe->dtype);
    }
}

ig_dtype ig_stored_dtype(const ig_value *value) {
    int width = ig_interval_width(value->range);
    bool is_private =
        !value->wanted && (value->recipe.op == IG_OP_CAT || !always_stored(value->recipe.op));
    return is_private && ig_is_integer(value->recipe.dtype) && width < ig_width(value->recipe.dtype)
               ? ig_integer_dtype(width, value->range.low < 0)
               : value->recipe.dtype;
}

static const ig_value *latest_beneath(const ig_value *value) {
    const ig_recipe *recipe = &value->recipe;
    if (recipe->inputs[0] && recipe->op != IG_OP_VIEW && !ig_op_has(recipe->op, IG_ELEMENTWISE))
        return value;
    const ig_value *latest = recipe->part_count ? value : NULL;
    for (int k = 0; k < 3 && recipe->inputs[k]; k++) {
        const ig_value *other = recipe->inputs[k]->follows;
        if (other && (!latest || other->number > latest->number)) latest = other;
    }
    return latest;
}

static bool is_known(const ig_recipe *recipe) {
    if (ig_is_float(recipe->dtype)) return false;
    if (recipe->op == IG_OP_CONSTANT || recipe->op == IG_OP_IOTA) return true;
    for (int k = 0; k < 3 && recipe->inputs[k]; k++)
        if (!recipe->inputs[k]->is_known) return false;
    return recipe->op == IG_OP_VIEW || ig_op_has(recipe->op, IG_ELEMENTWISE);
}

static void describe_numbers(ig_planner *planner, ig_value *value) {
    ig_layout numbers;
    value->range = range_of(&value->recipe);
    value->is_known = is_known(&value->recipe);
    if (value->is_known && ig_find_affine(&value->recipe, &numbers))
        value->affine = ig_intern(planner, &numbers, sizeof numbers);
}

static void describe(ig_planner *planner, ig_value *value) {
    ig_op op = value->recipe.op;
    bool pointwise = ig_op_has(op, IG_ELEMENTWISE) || op == IG_OP_CHECK;
    bool looks_up = op == IG_OP_GATHER || op == IG_OP_PROBE;
    bool recomputable = pointwise || op == IG_OP_VIEW || op == IG_OP_PAD || looks_up;
    int cost = recomputable ? own_cost(&value->recipe) : 0;
    for (int k = 0; k < 3 && value->recipe.inputs[k]; k++) {
        ig_value *input = value->recipe.inputs[k];
        value->origins |= input->origins;
        /* What is broadcast widely is stored, or computed once a row. */
        bool is_spread =
            op == IG_OP_VIEW && input->recipe.count * IG_LONG_AXIS <= value->recipe.count;
        if (recomputable && !input->stored && !is_spread) cost += input->cost;
        if (pointwise || (looks_up && k == 1)) inherit_digits(planner, value, input);
        if (pointwise && !input->stored && input->reduction) value->reduction = input->reduction;
    }
    for (int part = 0; part < value->recipe.part_count; part++)
        value->origins |= value->recipe.parts[part].value->origins;
    value->follows = latest_beneath(value);
    describe_numbers(planner, value);
    value->repeat = ig_find_repeat(&value->recipe);
    value->cost = cost < HIGHEST_COST ? cost : HIGHEST_COST;
    if (ig_is_reduction(op)) value->reduction = value;
    value->stored = always_stored(op);
    if (value->stored) value->origins |= (uint64_t)1 << value->number % 64;
    if (op == IG_OP_CHECK) value->flag = planner->plan->check_count++;
}

ig_value *ig_value_of(ig_planner *planner, const ig_recipe *recipe, const ig_space *digits) {
    bool added;
    ig_value *value = find_or_add(planner, recipe, sizeof *recipe, sizeof *value, &added);
    if (!added) return value;
    value->previous = planner->last_value;
    value->number = value->previous ? value->previous->number + 1 : 0;
    value->entry = planner->entry;
    value->buffer = IG_NONE;
    value->digits =
        digits && digits->rank > 1 ? ig_intern(planner, digits, sizeof *digits) : &no_digits;
    planner->last_value = value;
    describe(planner, value);
    /* Nothing is scheduled yet, so this estimates that one in 8 of the values that could be fused
     * will be stored. */
    if (recipe->op != IG_OP_SOURCE && recipe->op != IG_OP_VIEW && recipe->op != IG_OP_CONSTANT)
        planner->made_bytes += ig_value_bytes(value) / (value->stored ? 1 : 8);
    value->made_bytes = planner->made_bytes;
    return value;
}

ig_value *ig_value_constant(ig_planner *planner, ig_dtype dtype, int64_t count, ig_bits bits) {
    ig_recipe recipe = {
        .op = IG_OP_CONSTANT, .dtype = dtype, .count = count, .bits = ig_wrap_bits(dtype, bits)};
    return ig_value_of(planner, &recipe, NULL);
}

static bool is_one_integer(const ig_value *x) {
    return x->is_known && x->range.low == x->range.high;
}

ig_value *ig_value_cast(ig_planner *planner, ig_value *x, ig_dtype dtype) {
    if (x->recipe.dtype == dtype) return x;
    if (dtype == IG_BOOL) return ig_value_apply_scalar(planner, IG_OP_NOT_EQUAL, x, 0);
    if (is_one_integer(x) && ig_is_integer(dtype))
        return ig_value_constant(planner, dtype, x->recipe.count, (ig_bits)x->range.low);
    ig_recipe recipe = {.op = IG_OP_CAST, .dtype = dtype, .count = x->recipe.count, .inputs = {x}};
    return ig_value_of(planner, &recipe, NULL);
}

ig_value *ig_value_apply(ig_planner *planner, ig_op op, ig_value *a, ig_value *b) {
    ig_dtype dtype = ig_op_has(op, IG_GIVES_BOOL) ? IG_BOOL : a->recipe.dtype;
    ig_recipe recipe = {.op = op, .dtype = dtype, .count = a->recipe.count, .inputs = {a, b}};
    if (op == IG_OP_NOT && dtype == IG_BOOL) {
        recipe.op = IG_OP_XOR;
        recipe.inputs[1] = ig_value_constant(planner, IG_BOOL, a->recipe.count, 1);
    }
    return ig_value_of(planner, &recipe, NULL);
}

ig_value *ig_value_apply_scalar(ig_planner *planner, ig_op op, ig_value *a, ig_bits b) {
    return ig_value_apply(planner, op, a,
                          ig_value_constant(planner, a->recipe.dtype, a->recipe.count, b));
}

ig_value *ig_value_where(ig_planner *planner, ig_value *mask, ig_value *a, ig_value *b) {
    ig_recipe recipe = {.op = IG_OP_WHERE,
                        .dtype = a->recipe.dtype,
                        .count = a->recipe.count,
                        .inputs = {mask, a, b}};
    return ig_value_of(planner, &recipe, NULL);
}

bool ig_is_large_temporary(const ig_planner *planner, const ig_value *value) {
    return ig_value_bytes(value) >= (double)IG_LARGE_BYTES && !value->is_result &&
           (value->recipe.op != IG_OP_SOURCE ||
            ig_is_donated(&planner->plan->trace.entries[value->entry]));
}

bool ig_shrinks_a_temporary(const ig_planner *planner, const ig_value *value) {
    const ig_value *input = value->recipe.inputs[0];
    return input && ig_is_small_part(value->recipe.count, input->recipe.count) &&
           ig_is_large_temporary(planner, input);
}

bool ig_may_look_through(const ig_planner *planner, ig_value *x) {
    if (x->recipe.op != IG_OP_VIEW || x->stored) return false;
    if (ig_shrinks_a_temporary(planner, x) &&
        planner->made_bytes - x->made_bytes >= ig_value_bytes(x->recipe.inputs[0]))
        x->stored = IG_BECAUSE_EARLY;
    return !x->stored;
}

const ig_cat_part *ig_part_at(const ig_recipe *cat, int64_t coordinate) {
    if (cat->length == cat->part_count) return &cat->parts[coordinate];
    const ig_cat_part *part = cat->parts;
    while (ig_end_of_part(cat, part) <= coordinate) part++;
    return part;
}

ig_value *ig_part_under(ig_value *x, ig_layout *layout) {
    const ig_recipe *cat = &x->recipe;
    if (cat->op != IG_OP_CAT || !cat->length) return x;
    ig_layout rows = {{3, {cat->count / cat->length / cat->inner, cat->length, cat->inner}},
                      {0, {0, 1, 0}}};
    ig_layout along = *layout;
    if (!ig_layout_pass_through(&along, &rows)) return x;
    ig_span span = ig_layout_span(&along);
    const ig_cat_part *part = ig_part_at(cat, span.first);
    int64_t length = ig_end_of_part(cat, part) - part->first;
    if (span.end > part->first + length) return x;
    rows.map = (ig_map){-part->first * cat->inner, {length * cat->inner, cat->inner, 1}};
    ig_layout_pass_through(layout, &rows);
    *layout = ig_layout_merged(layout);
    return part->value;
}

/* Whether views go straight to the cat's parts: whole planes, or a few ranges. */
static bool shows_parts(const ig_recipe *cat) {
    if (cat->op != IG_OP_CAT || cat->length != cat->part_count) return false;
    bool are_affine = cat->part_count <= IG_TINY_AXIS;
    for (int k = 0; are_affine && k < cat->part_count; k++)
        are_affine = cat->parts[k].value->affine;
    return are_affine || cat->length * cat->inner == cat->count;
}

ig_value *ig_value_view(ig_planner *planner, ig_value *x, ig_layout layout) {
    int64_t count = ig_space_points(&layout.space, ~0U);
    for (;;) {
        if (shows_parts(&x->recipe)) x = ig_part_under(x, &layout);
        if (is_one_integer(x))
            return ig_value_constant(planner, x->recipe.dtype, count, (ig_bits)x->range.low);
        if (x->recipe.op == IG_OP_CONSTANT)
            return ig_value_constant(planner, x->recipe.dtype, count, x->recipe.bits);
        if (count == x->recipe.count && layout.space.rank <= 1 &&
            ig_map_covers(&layout.space, &layout.map, count))
            return x;
        if (!ig_layout_fit(&layout, ig_visible_digits(x))) x->stored = IG_BECAUSE_RESHAPED;
        if (!ig_may_look_through(planner, x)) {
            ig_recipe recipe = {.op = IG_OP_VIEW,
                                .dtype = x->recipe.dtype,
                                .count = count,
                                .inputs = {x},
                                .layout = ig_intern(planner, &layout, sizeof layout)};
            return ig_value_of(planner, &recipe, &layout.space);
        }
        ig_map map;
        ig_map_compose(&layout.space, &layout.map, x->recipe.layout, &map);
        layout = ig_layout_of((int)layout.space.rank, layout.space.sizes, map.offset, map.strides);
        x = x->recipe.inputs[0];
    }
}

ig_value *ig_value_broadcast(ig_planner *planner, ig_value *x, const ig_entry *from,
                             const ig_entry *to) {
    if (from->count == to->count) return x;
    int64_t strides[IG_MAX_RANK];
    ig_broadcast_strides(from, to->rank, strides);
    return ig_value_view(planner, x, ig_layout_of(to->rank, to->shape, 0, strides));
}

ig_value *ig_value_checked(ig_planner *planner, ig_value *x, unsigned trait, int64_t limit) {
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
