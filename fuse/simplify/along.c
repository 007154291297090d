#include "fuse/simplify/along.h"

#include <float.h>

#include "fuse/schedule/lanes.h"
#include "fuse/schedule/short_axes.h"
#include "fuse/schedule/tuning.h"
#include "fuse/simplify/contraction.h"
#include "fuse/simplify/terms.h"
#include "fuse/simplify/value.h"
#include "fuse/simplify/windows.h"
#include "graph/core/sizes.h"

/* The total of one element. A float sum starts from +0, which -0 then does not change. */
static ig_value *begun(ig_planner *planner, ig_op combine, ig_value *x) {
    return ig_sums_floats(combine, x->recipe.dtype)
               ? ig_value_apply_scalar(planner, IG_OP_ADD, x, 0)
               : x;
}

/* Each product is a value of its own, so a full kernel stores a partial total and not them all. */
static ig_value *term_of_rows(ig_planner *planner, ig_value *x, ig_rows along, int64_t index) {
    if (x->recipe.op != IG_OP_MUL || x->stored || along.length <= IG_TINY_AXIS)
        return ig_element_of_rows(planner, x, along, index);
    ig_value *first = ig_element_of_rows(planner, x->recipe.inputs[0], along, index);
    return ig_value_apply(planner, IG_OP_MUL, first,
                          ig_element_of_rows(planner, x->recipe.inputs[1], along, index));
}

static ig_value *unroll(ig_planner *planner, ig_op op, ig_op combine, ig_value *x, ig_rows along) {
    ig_value *best = begun(planner, combine, term_of_rows(planner, x, along, 0));
    ig_value *place = NULL;
    /* The first index is 0, written so that it depends on x and on x's faults. */
    if (op == IG_OP_ARG_REDUCE)
        place = ig_value_cast(planner, ig_value_apply(planner, IG_OP_LOWER, best, best), IG_I64);
    for (int64_t index = 1; index < along.length; index++) {
        ig_value *next = term_of_rows(planner, x, along, index);
        if (place) {
            ig_op beats = combine == IG_OP_MINIMUM ? IG_OP_LOWER : IG_OP_GREATER;
            ig_value *here = ig_value_constant(planner, IG_I64, best->recipe.count, (ig_bits)index);
            place =
                ig_value_where(planner, ig_value_apply(planner, beats, next, best), here, place);
        }
        best = ig_value_apply(planner, combine, best, next);
    }
    return place ? place : best;
}

static ig_value *reduce(ig_planner *planner, ig_op op, ig_op combine, ig_value *x, ig_rows along) {
    ig_dtype dtype = op == IG_OP_ARG_REDUCE ? IG_I64 : x->recipe.dtype;
    int64_t count = along.outer * along.inner;
    if (along.length == 0)
        return ig_value_constant(planner, dtype, count, ig_identity(combine, dtype));
    bool may_overflow = ig_multiplies_floats(combine, dtype) && along.length > 2;
    if (!may_overflow && ig_unrolls_reduction(planner->target, x, along.length, along.inner))
        return unroll(planner, op, combine, x, along);

    ig_space space = ig_space_of(3, (int64_t[]){along.outer, along.length, along.inner});
    ig_adopt_digits(&space, x, along.length, along.inner, op == IG_OP_REDUCE ? IG_MAX_DIGITS : 1);
    unsigned row_axes = ig_space_row_axes(&space, along.length, along.inner);
    ig_space kept = ig_space_select(&space, ~row_axes), row = ig_space_select(&space, row_axes);
    ig_recipe recipe = {.op = op,
                        .combine = combine,
                        .dtype = dtype,
                        .count = count,
                        .length = along.length,
                        .inner = along.inner,
                        .inputs = {x}};
    ig_value *value = ig_value_of(planner, &recipe, &kept);
    if (!value->row) value->row = ig_intern(planner, &row, sizeof row);
    return value;
}

/* The bits of an index in a row, if it is to be searched by keys. Otherwise 0. */
static int index_bits(const ig_planner *planner, const ig_value *x, ig_rows along) {
    int bits = 64 - __builtin_clzll((uint64_t)(along.length - 1) | 1);
    int most = ig_search_key_bits(planner->target, x, along.length, along.inner);
    return most && !((x->range.high - x->range.low) << bits >> most) ? bits : 0;
}

/* The least of keys that hold each element's rank above its index. */
static ig_value *search_by_keys(ig_planner *planner, ig_op combine, ig_value *x, ig_rows along,
                                int bits) {
    ig_recipe iota = {.op = IG_OP_IOTA, .dtype = IG_I64, .count = along.length};
    ig_value *places = ig_value_view(
        planner, ig_value_of(planner, &iota, NULL),
        ig_layout_of(2, (int64_t[]){along.outer, along.length}, 0, (int64_t[]){0, 1}));
    ig_value *wide = ig_value_cast(planner, x, IG_I64), *rank;
    if (combine == IG_OP_MINIMUM)
        rank = ig_value_apply_scalar(planner, IG_OP_SUB, wide, (ig_bits)x->range.low);
    else
        rank = ig_value_apply(
            planner, IG_OP_SUB,
            ig_value_constant(planner, IG_I64, x->recipe.count, (ig_bits)x->range.high), wide);
    ig_value *keys = ig_value_apply(
        planner, IG_OP_OR, ig_value_apply_scalar(planner, IG_OP_LEFT_SHIFT, rank, (ig_bits)bits),
        places);
    ig_value *least = reduce(planner, IG_OP_REDUCE, IG_OP_MINIMUM, keys, along);
    return ig_value_apply_scalar(planner, IG_OP_AND, least, ((ig_bits)1 << bits) - 1);
}

/* The rows that must be side by side for the columns of a tall and narrow x to fill whole vectors;
 * or 1, if they do so already or that does not pay. */
static int64_t rows_side_by_side(const ig_planner *planner, const ig_value *x, ig_op combine,
                                 ig_rows along) {
    int64_t rows = IG_LONG_AXIS / ig_lesser(along.inner & -along.inner, IG_LONG_AXIS);
    if (along.inner > IG_SHORT_AXIS) rows = ig_lesser(rows, IG_SHORT_AXIS);
    bool pays = ig_is_cpu(planner->target) && along.inner > IG_TINY_AXIS &&
                along.inner < 2 * (int64_t)IG_LONG_AXIS && along.inner % IG_SHORT_AXIS &&
                along.length >= rows * IG_SHORT_AXIS &&
                x->recipe.count >= IG_SCALED(IG_SHORT_AXIS * IG_CALL_POINTS);
    bool is_exact = !ig_is_float(x->recipe.dtype) || combine != IG_OP_MUL;
    return pays && is_exact && !x->reduction && ig_visible_digits(x)->rank <= 1 ? rows : 1;
}

/* Reduces wide rows, each of `rows` narrow ones, and then those and the rows that are left over. */
static ig_value *reduce_columns(ig_planner *planner, ig_op combine, ig_value *x, ig_rows along,
                                int64_t rows) {
    int64_t rest = along.length % rows, whole = along.length - rest;
    int64_t strides[] = {along.length * along.inner, 1};
    ig_value *total = ig_value_view(
        planner, x, ig_layout_of(2, (int64_t[]){along.outer, whole * along.inner}, 0, strides));
    total = reduce(planner, IG_OP_REDUCE, combine, total,
                   (ig_rows){along.outer, whole / rows, rows * along.inner});
    total =
        reduce(planner, IG_OP_REDUCE, combine, total, (ig_rows){along.outer, rows, along.inner});
    if (!rest) return total;
    ig_value *left = ig_value_view(planner, x,
                                   ig_layout_of(2, (int64_t[]){along.outer, rest * along.inner},
                                                whole * along.inner, strides));
    left = reduce(planner, IG_OP_REDUCE, combine, left, (ig_rows){along.outer, rest, along.inner});
    return ig_value_apply(planner, combine, total, left);
}

/* A row of copies has the extremes of one, and its integer sum is a multiple. */
static ig_value *reduce_once(ig_planner *planner, ig_op op, ig_op combine, ig_value *x,
                             ig_rows along) {
    int bits = op == IG_OP_ARG_REDUCE ? index_bits(planner, x, along) : 0;
    if (bits) return search_by_keys(planner, combine, x, along, bits);
    ig_value *shared = op == IG_OP_REDUCE ? ig_reduce_windows(planner, combine, x, along) : NULL;
    if (shared) return begun(planner, combine, shared);
    int64_t rows = op == IG_OP_REDUCE ? rows_side_by_side(planner, x, combine, along) : 1;
    if (rows > 1) return reduce_columns(planner, combine, x, along, rows);
    if (ig_is_float(x->recipe.dtype) || combine == IG_OP_MUL ||
        (op == IG_OP_ARG_REDUCE && !ig_has_uniform_rows(x, along)))
        return reduce(planner, op, combine, x, along);
    int64_t copies = ig_drop_repeated_elements(planner, &x, &along);
    ig_value *total = reduce(planner, op, combine, x, along);
    return combine == IG_OP_ADD && copies > 1
               ? ig_value_apply_scalar(planner, IG_OP_MUL, total, (ig_bits)copies)
               : total;
}

ig_value *ig_unroll_sums(ig_planner *planner, ig_value *x, ig_rows along) {
    return unroll(planner, IG_OP_REDUCE, IG_OP_ADD, x, along);
}

/* The integers that x was cast from, as i64, if its float holds them all; otherwise NULL. */
static ig_value *cast_integers(ig_planner *planner, const ig_value *x, ig_wide exact) {
    ig_value *from = x->recipe.inputs[0];
    if (x->recipe.op != IG_OP_CAST || x->stored || ig_is_float(from->recipe.dtype) ||
        ig_interval_magnitude(from->range) > exact)
        return NULL;
    return ig_value_cast(planner, from, IG_I64);
}

/* A float sum of whole numbers, or of their products, that no order could round. As a sum of
 * integers it has the same bits, in far narrower lanes. Otherwise NULL. */
static ig_value *sum_whole_numbers(ig_planner *planner, ig_value *x, ig_rows along) {
    ig_dtype dtype = x->recipe.dtype;
    ig_wide exact = (ig_wide)1 << (dtype == IG_F32 ? FLT_MANT_DIG : DBL_MANT_DIG);
    ig_value *terms = cast_integers(planner, x, exact);
    if (x->recipe.op == IG_OP_MUL && !x->stored) {
        ig_value *a = cast_integers(planner, x->recipe.inputs[0], INT16_MAX);
        ig_value *b = cast_integers(planner, x->recipe.inputs[1], INT16_MAX);
        if (a && b) terms = ig_value_apply(planner, IG_OP_MUL, a, b);
    }
    if (!terms || ig_interval_magnitude(terms->range) * along.length > exact) return NULL;
    return ig_value_cast(planner, reduce_once(planner, IG_OP_REDUCE, IG_OP_ADD, terms, along),
                         dtype);
}

/* Takes a constant factor out of integer terms and returns it, or else 1. */
static ig_bits take_out_constant(ig_value **x) {
    const ig_recipe *product = &(*x)->recipe;
    if (product->op != IG_OP_MUL || (*x)->stored || ig_is_float(product->dtype)) return 1;
    for (int k = 0; k < 2; k++) {
        if (product->inputs[k]->recipe.op != IG_OP_CONSTANT) continue;
        *x = product->inputs[!k];
        return product->inputs[k]->recipe.bits;
    }
    return 1;
}

static ig_value *sum_terms(ig_planner *planner, ig_value *x, ig_rows along, bool may_fuse) {
    ig_value *exact = ig_is_float(x->recipe.dtype) ? sum_whole_numbers(planner, x, along) : NULL;
    if (exact) return exact;
    if (ig_is_contraction(x)) {
        ig_terms terms = ig_arrange_terms(planner, x, along, may_fuse);
        x = terms.value;
        along = terms.along;
        if (terms.segments > 1) {
            x = reduce(planner, IG_OP_REDUCE, IG_OP_ADD, x,
                       (ig_rows){along.outer * terms.segments, along.length / terms.segments,
                                 along.inner});
            along.length = terms.segments;
        }
    }
    return reduce_once(planner, IG_OP_REDUCE, IG_OP_ADD, x, along);
}

ig_value *ig_sum_rows(ig_planner *planner, ig_value *x, ig_rows along, bool may_fuse) {
    ig_bits factor = take_out_constant(&x);
    ig_value *sum = sum_terms(planner, x, along, may_fuse);
    return factor == 1 ? sum : ig_value_apply_scalar(planner, IG_OP_MUL, sum, factor);
}

static ig_value *sum_as_i64(ig_planner *planner, ig_value *x, ig_rows along) {
    return reduce_once(planner, IG_OP_REDUCE, IG_OP_ADD, ig_value_cast(planner, x, IG_I64), along);
}

/* Where the sum might not fit 64 bits, each limb of the elements is summed apart, and long division
 * by the count brings the limbs together. */
static ig_value *mean(ig_planner *planner, ig_value *x, ig_rows along) {
    ig_dtype dtype = x->recipe.dtype;
    ig_bits count = (ig_bits)along.length;
    int width = 8 * ig_width(dtype), limb = __builtin_clzll(count) - 2;
    if (width <= limb) {
        ig_value *sum = sum_as_i64(planner, x, along);
        return ig_value_cast(planner, ig_value_apply_scalar(planner, IG_OP_DIV, sum, count), dtype);
    }
    ig_value *quotient = NULL, *rest = NULL;
    for (int shift = (width - 1) / limb * limb; shift >= 0; shift -= limb) {
        ig_value *part = ig_value_apply_scalar(planner, IG_OP_RIGHT_SHIFT, x, (ig_bits)shift);
        if (rest) part = ig_value_apply_scalar(planner, IG_OP_AND, part, ((ig_bits)1 << limb) - 1);
        ig_value *sum = sum_as_i64(planner, part, along);
        if (rest) {
            rest = ig_value_apply_scalar(planner, IG_OP_LEFT_SHIFT, rest, (ig_bits)limb);
            sum = ig_value_apply(planner, IG_OP_ADD, rest, sum);
            quotient = ig_value_apply_scalar(planner, IG_OP_LEFT_SHIFT, quotient, (ig_bits)limb);
        }
        ig_value *digit = ig_value_apply_scalar(planner, IG_OP_FLOOR_DIV, sum, count);
        quotient = quotient ? ig_value_apply(planner, IG_OP_ADD, quotient, digit) : digit;
        rest = ig_value_apply_scalar(planner, IG_OP_REMAINDER, sum, count);
    }
    if (ig_is_signed(dtype)) {
        ig_value *floored =
            ig_value_apply(planner, IG_OP_AND, ig_value_cast(planner, rest, IG_BOOL),
                           ig_value_apply_scalar(planner, IG_OP_LOWER, quotient, 0));
        quotient =
            ig_value_apply(planner, IG_OP_ADD, quotient, ig_value_cast(planner, floored, IG_I64));
    }
    return ig_value_cast(planner, quotient, dtype);
}

static ig_value *scan(ig_planner *planner, ig_op combine, ig_value *x, ig_rows along) {
    bool stays_level = !ig_op_has(combine, IG_MODULAR) && !ig_is_float(x->recipe.dtype) &&
                       ig_has_uniform_rows(x, along);
    if (along.length == 1 || stays_level) return begun(planner, combine, x);
    ig_space space = ig_space_of(3, (int64_t[]){along.outer, along.length, along.inner});
    ig_adopt_digits(&space, x, along.length, along.inner, 1);
    ig_recipe recipe = {.op = IG_OP_SCAN,
                        .combine = combine,
                        .dtype = x->recipe.dtype,
                        .count = x->recipe.count,
                        .length = along.length,
                        .inner = along.inner,
                        .inputs = {x}};
    return ig_value_of(planner, &recipe, &space);
}

static ig_value *add_up(ig_planner *planner, ig_value *x, ig_rows along) {
    ig_value *product = ig_contract_rows(planner, x, along);
    return product ? product : ig_sum_rows(planner, x, along, false);
}

ig_value *ig_reduce_rows(ig_planner *planner, ig_op combine, ig_value *x, ig_rows along) {
    return combine == IG_OP_ADD ? add_up(planner, x, along)
                                : reduce_once(planner, IG_OP_REDUCE, combine, x, along);
}

static ig_rows rows_of(const ig_entry *entry) {
    return (ig_rows){entry->parameters[IG_ALONG_OUTER], entry->parameters[IG_ALONG_LENGTH],
                     entry->parameters[IG_ALONG_INNER]};
}

/* A reduction of integers over the axis beside that of an equal one beneath it is one reduction,
 * which stores no totals between them. Sets `along` to its rows. */
static bool join_reductions(const ig_entry *entry, const ig_entry *first, ig_rows *along) {
    if (entry->op != IG_OP_REDUCE || first->op != IG_OP_REDUCE || ig_is_float(entry->dtype) ||
        entry->parameters[IG_ALONG_OP] != first->parameters[IG_ALONG_OP])
        return false;
    ig_rows before = rows_of(first);
    if (before.outer != along->outer && before.inner != along->inner) return false;
    along->length *= before.length;
    return true;
}

ig_value *ig_simplify_along(ig_planner *planner, const ig_entry *entry, bool is_sole_reader) {
    ig_op combine = (ig_op)entry->parameters[IG_ALONG_OP];
    ig_rows along = rows_of(entry);
    const ig_entry *first = ig_input_entry(planner, entry, 0);
    ig_value *x = ig_input_value(planner, entry, 0);
    if (is_sole_reader && x->recipe.op == IG_OP_REDUCE && join_reductions(entry, first, &along))
        x = ig_input_value(planner, first, 0);
    ig_repeated_rows dropped = ig_drop_repeated_rows(planner, &x, &along);
    ig_value *result = entry->op == IG_OP_MEAN   ? mean(planner, x, along)
                       : entry->op == IG_OP_SCAN ? scan(planner, combine, x, along)
                       : combine == IG_OP_ADD    ? add_up(planner, x, along)
                                              : reduce_once(planner, entry->op, combine, x, along);
    return ig_restore_repeated_rows(planner, result, along, dropped);
}
