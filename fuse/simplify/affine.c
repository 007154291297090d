#include "fuse/simplify/affine.h"

#include "fuse/border.h"

bool ig_add_layouts(ig_layout *sum, ig_layout other, int64_t times) {
    if (!ig_layout_refine(sum, &other.space) || !ig_layout_refine(&other, &sum->space))
        return false;
    ig_map_add(&sum->map, &other.map, times);
    *sum = ig_layout_merged(sum);
    return true;
}

/* Numbers stay within IG_MAX_ELEMENTS of 0, so that their sums cannot overflow. */
static bool is_small(ig_wide number) {
    return number >= -IG_MAX_ELEMENTS && number <= IG_MAX_ELEMENTS;
}

static ig_layout uniform(int64_t count, int64_t number) {
    return ig_layout_of(1, &count, number, (int64_t[]){0});
}

static bool is_number(const ig_value *x) {
    return x->recipe.op == IG_OP_CONSTANT && is_small(x->range.low);
}

static bool numbers_of(const ig_value *x, ig_layout *numbers) {
    if (!x->affine && !is_number(x)) return false;
    *numbers = x->affine ? *x->affine : uniform(x->recipe.count, (int64_t)x->range.low);
    return true;
}

static ig_interval bounds_of(const ig_layout *numbers) {
    ig_span span = ig_layout_span(numbers);
    return (ig_interval){span.first, span.end - 1};
}

bool ig_add_indices(ig_layout *places, const ig_value *indices, int64_t limit, int64_t step) {
    const ig_layout *numbers = indices->affine;
    return numbers && bounds_of(numbers).low >= 0 && bounds_of(numbers).high < limit &&
           ig_add_layouts(places, *numbers, step);
}

static bool scale(ig_layout *numbers, ig_wide factor) {
    ig_layout scaled = {.space = numbers->space};
    if (!is_small(factor) || !is_small(ig_interval_magnitude(bounds_of(numbers)) * factor))
        return false;
    ig_map_add(&scaled.map, &numbers->map, (int64_t)factor);
    *numbers = scaled;
    return true;
}

/* Reads each number as the digits [high, radix, unit], and gives those the strides of `map`. False
 * unless the space splits so that none carries. */
static bool map_digits(ig_layout *numbers, ig_wide radix, ig_wide unit, ig_map map) {
    ig_interval bounds = bounds_of(numbers);
    if (bounds.low < 0) return false;
    ig_layout digits = {
        {3, {(int64_t)(bounds.high / (radix * unit)) + 1, (int64_t)radix, (int64_t)unit}}, map};
    return ig_layout_pass_through(numbers, &digits);
}

static bool divide(ig_layout *numbers, ig_wide divisor, bool keeps_rest) {
    return divisor > 0 && is_small(divisor) &&
           map_digits(numbers, divisor, 1, (ig_map){0, {!keeps_rest, keeps_rest}});
}

/* A run of set bits is one digit, which AND keeps and XOR reverses. */
static bool apply_mask(ig_layout *numbers, ig_op op, int64_t mask) {
    int64_t unit = mask & -mask, end = mask + unit;
    if (mask <= 0 || end & (end - 1)) return false;
    return map_digits(numbers, end / unit, unit,
                      op == IG_OP_AND ? (ig_map){0, {0, unit, 0}}
                                      : (ig_map){mask, {end, -unit, 1}});
}

static bool apply_constant(const ig_recipe *recipe, ig_wide number, ig_layout *numbers) {
    int shift = (int)(number & (8 * ig_width(recipe->dtype) - 1));
    switch (recipe->op) {
    case IG_OP_MUL: return scale(numbers, number);
    case IG_OP_LEFT_SHIFT: return scale(numbers, (ig_wide)1 << shift);
    case IG_OP_DIV:
    case IG_OP_FLOOR_DIV: return divide(numbers, number, false);
    case IG_OP_RIGHT_SHIFT: return divide(numbers, (ig_wide)1 << shift, false);
    case IG_OP_REMAINDER: return divide(numbers, number, true);
    case IG_OP_AND:
    case IG_OP_XOR: return apply_mask(numbers, recipe->op, (int64_t)number);
    default: return false;
    }
}

static bool apply(const ig_recipe *recipe, ig_layout *numbers) {
    const ig_value *a = recipe->inputs[0], *b = recipe->inputs[1];
    if (b && !a->affine && ig_op_has(recipe->op, IG_COMMUTATIVE)) a = b, b = recipe->inputs[0];
    ig_layout other;
    if (!numbers_of(a, numbers)) return false;
    switch (recipe->op) {
    case IG_OP_CAST: return true;
    case IG_OP_NEG: return scale(numbers, -1);
    case IG_OP_VIEW:
        other = *numbers, *numbers = *recipe->layout;
        return ig_layout_pass_through(numbers, &other);
    case IG_OP_ADD:
    case IG_OP_SUB:
        return b && numbers_of(b, &other) &&
               ig_add_layouts(numbers, other, recipe->op == IG_OP_ADD ? 1 : -1);
    default: return b && is_number(b) && apply_constant(recipe, b->range.low, numbers);
    }
}

bool ig_find_affine(const ig_recipe *recipe, ig_layout *numbers) {
    const ig_value *a = recipe->inputs[0], *b = recipe->inputs[1];
    if (recipe->op == IG_OP_IOTA) {
        *numbers = ig_layout_of(1, &recipe->count, 0, (int64_t[]){1});
        return true;
    }
    if (!a || !(a->affine || (b && b->affine)) || !ig_is_integer(recipe->dtype) ||
        !apply(recipe, numbers))
        return false;
    ig_interval bounds = bounds_of(numbers);
    return is_small(ig_interval_magnitude(bounds)) && ig_interval_fits(bounds, recipe->dtype);
}
