/* Gives a sum with constant weights one form, however it was bracketed. Terms of equal weight are
 * added before they are multiplied, narrow terms before they are widened, and those that change
 * least often first. The constant joins those, or else comes last. */
#include "fuse/lower/sums.h"

#include <string.h>

bool ig_is_linear(const ig_builder *builder, const ig_instruction *instruction) {
    if (ig_is_float(instruction->dtype)) return false;
    switch (instruction->op) {
    case IG_OP_ADD:
    case IG_OP_SUB:
    case IG_OP_NEG: return true;
    case IG_OP_MUL:
    case IG_OP_MUL_ADD:
    case IG_OP_LEFT_SHIFT: return ig_is_constant(builder, instruction->operands[1]);
    case IG_OP_CAST:
        return !ig_is_float(ig_dtype_at(builder, instruction->operands[0])) &&
               ig_width(ig_dtype_at(builder, instruction->operands[0])) <=
                   ig_width(instruction->dtype);
    default: return false;
    }
}

static int width_of(const ig_weighted_sum *sum, int value) {
    return ig_width(ig_dtype_at(sum->builder, value));
}

static unsigned axes_of(const ig_weighted_sum *sum, int value) {
    return ig_instruction_at(sum->builder, value)->varies;
}

static int64_t wrapped(const ig_weighted_sum *sum, uint64_t weight) {
    return (int64_t)ig_wrap_bits(ig_integer_dtype(ig_width(sum->dtype), true), weight);
}

static uint64_t size_of(ig_weighted term) {
    return term.weight < 0 ? 0 - (uint64_t)term.weight : (uint64_t)term.weight;
}

static void remove_term(ig_weighted_sum *sum, int k) {
    memmove(&sum->terms[k], &sum->terms[k + 1], sizeof *sum->terms * (size_t)(--sum->count - k));
}

static bool is_shift(ig_weighted term) { return __builtin_popcountll(size_of(term)) <= 1; }

/* Two shifts and an addition are quicker than a product, but for lanes of 16 bits or a dot. */
static bool should_merge(const ig_weighted_sum *sum, ig_weighted a, ig_weighted b) {
    if (a.value != b.value) return false;
    return ig_width(sum->dtype) == 2 || sum->builder->planner->target->dots_bytes || !is_shift(a) ||
           !is_shift(b) ||
           is_shift((ig_weighted){a.value, wrapped(sum, (uint64_t)a.weight + (uint64_t)b.weight)});
}

static void add_term(ig_weighted_sum *sum, ig_weighted term) {
    if (ig_is_constant(sum->builder, term.value)) {
        sum->constant +=
            (uint64_t)term.weight * ig_instruction_at(sum->builder, term.value)->immediate;
        return;
    }
    int k = 0;
    while (k < sum->count && !should_merge(sum, sum->terms[k], term)) k++;
    if (k == sum->count) sum->terms[sum->count++] = (ig_weighted){term.value, 0};
    sum->terms[k].weight = wrapped(sum, (uint64_t)sum->terms[k].weight + (uint64_t)term.weight);
    if (!sum->terms[k].weight) remove_term(sum, k);
}

/* A part stays whole where taking it apart would repeat it, widen it or move it into a loop. Dot
 * products of bytes are so much cheaper than their terms that they are worth repeating. */
static bool should_open(const ig_weighted_sum *sum, ig_weighted part, int root) {
    const ig_built *built = &sum->builder->built[part.value];
    const ig_instruction *own = &built->instruction;
    bool is_narrower = ig_width(own->dtype) < ig_width(sum->dtype);
    if (!ig_is_linear(sum->builder, own) || (is_narrower && !own->is_exact)) return false;
    if (part.value == root || sum->builder->planner->target->dots_bytes) return true;
    if (own->op == IG_OP_CAST)
        return !built->is_shared ||
               !ig_is_linear(sum->builder, ig_instruction_at(sum->builder, own->operands[0]));
    bool adds = own->op == IG_OP_ADD || own->op == IG_OP_SUB;
    return !built->is_shared && own->op != IG_OP_MUL_ADD && own->varies == axes_of(sum, root) &&
           !(adds && is_narrower && size_of(part) != 1);
}

/* Lists the terms of a linear instruction, the one that was made first last. */
static int open_part(const ig_weighted_sum *sum, ig_weighted part, ig_weighted *terms) {
    const ig_instruction *own = ig_instruction_at(sum->builder, part.value);
    uint64_t weight = (uint64_t)part.weight;
    int a = own->operands[0], b = own->operands[1], count = 0;
    if (own->op == IG_OP_ADD || own->op == IG_OP_SUB) {
        terms[a < b] = (ig_weighted){a, part.weight};
        terms[a >= b] = (ig_weighted){b, wrapped(sum, own->op == IG_OP_SUB ? 0 - weight : weight)};
        return 2;
    }
    if (b != IG_NONE) {
        ig_bits bits = ig_instruction_at(sum->builder, b)->immediate;
        weight *= own->op == IG_OP_LEFT_SHIFT ? (uint64_t)1 << bits : bits;
    }
    terms[count++] = (ig_weighted){a, wrapped(sum, own->op == IG_OP_NEG ? 0 - weight : weight)};
    if (own->operands[2] != IG_NONE) terms[count++] = (ig_weighted){own->operands[2], part.weight};
    return count;
}

/* Returns how many terms and constants were met. */
static int take_apart(ig_weighted_sum *sum, int root) {
    ig_weighted stack[IG_MOST_TERMS];
    int depth = 1, met = 0;
    stack[0] = (ig_weighted){root, 1};
    while (depth) {
        ig_weighted part = stack[--depth];
        if (met + depth + 2 <= IG_MOST_TERMS && should_open(sum, part, root)) {
            depth += open_part(sum, part, &stack[depth]);
        } else {
            add_term(sum, part);
            met++;
        }
    }
    return met;
}

/* The lanes in which a result in `range` is made from operands of `width` bytes. */
static ig_dtype lane_for(const ig_weighted_sum *sum, ig_interval range, int width) {
    if (ig_interval_width(range) > width) width = ig_interval_width(range);
    return width >= ig_width(sum->dtype) ? sum->dtype : ig_integer_dtype(width, range.low < 0);
}

/* An op of two terms whose weights are equal but for their signs, and the weight of its result. */
typedef struct pair {
    ig_op op;
    int a, b;
    int64_t weight;
    ig_interval range;
    ig_dtype lane;
} pair;

static pair pair_of(const ig_weighted_sum *sum, ig_weighted first, ig_weighted second) {
    bool swaps = first.weight < second.weight;
    pair own = {.op = first.weight == second.weight ? IG_OP_ADD : IG_OP_SUB,
                .a = swaps ? second.value : first.value,
                .b = swaps ? first.value : second.value,
                .weight = swaps ? second.weight : first.weight};
    own.range = ig_interval_unwrapped(own.op, sum->dtype, ig_range_at(sum->builder, own.a),
                                      ig_range_at(sum->builder, own.b));
    int of_a = width_of(sum, own.a), of_b = width_of(sum, own.b);
    own.lane = lane_for(sum, own.range, of_a > of_b ? of_a : of_b);
    return own;
}

/* Adds term `k` to the earlier term `into`. */
static void join(ig_weighted_sum *sum, int into, int k, const pair *both) {
    ig_builder *builder = sum->builder;
    int a = ig_emit_cast(builder, both->a, both->lane);
    int b = ig_emit_cast(builder, both->b, both->lane), fresh = builder->count;
    int value = ig_emit_op(builder, both->op, a, b);
    if (value >= fresh)
        builder->built[value].accumulator = both->a == sum->terms[into].value ? a : b;
    ig_assume(builder, value, ig_interval_wrap(both->range, both->lane));
    sum->terms[into] = (ig_weighted){value, both->weight};
    remove_term(sum, k);
}

static bool fits_a_dot(const ig_weighted_sum *sum, int64_t weight, ig_interval range) {
    return ig_width(sum->dtype) == 4 && weight >= INT16_MIN && weight <= INT16_MAX &&
           ig_interval_fits(range, IG_I16);
}

/* Joins the terms of equal weight and axes, as far as lanes of `width` bytes hold their sums. Those
 * that a dot product could take stay so. */
static void join_alike(ig_weighted_sum *sum, int width, bool only_scaled) {
    for (int k = 1; k < sum->count; k++)
        for (int into = 0; into < k; into++) {
            ig_weighted first = sum->terms[into], second = sum->terms[k];
            if (size_of(first) != size_of(second) || (only_scaled && size_of(first) == 1) ||
                axes_of(sum, first.value) != axes_of(sum, second.value) ||
                width_of(sum, first.value) > width || width_of(sum, second.value) > width)
                continue;
            pair both = pair_of(sum, first, second);
            bool spoils = width == 2 && size_of(first) != 1 &&
                          fits_a_dot(sum, first.weight, ig_range_at(sum->builder, first.value)) &&
                          !fits_a_dot(sum, first.weight, both.range);
            if (ig_width(both.lane) > width || spoils) continue;
            join(sum, into, k--, &both);
            break;
        }
}

/* Sets the factors, if the term is a product that a dot product of i16 can take. */
static bool is_dot_term(const ig_weighted_sum *sum, ig_weighted term, int *factors) {
    const ig_built *built = &sum->builder->built[term.value];
    if (term.weight == 1) {
        memcpy(factors, built->instruction.operands, 2 * sizeof *factors);
        return !built->is_shared && ig_is_short_product(sum->builder, term.value, 4);
    }
    factors[0] = term.value;
    factors[1] = IG_NONE;
    return term.weight != -1 && width_of(sum, term.value) <= 2 &&
           fits_a_dot(sum, term.weight, built->instruction.range);
}

/* Sets the factors, if the term is x * (a * b), where all three fit i16 but a * b does not. */
static bool is_triple_product(const ig_weighted_sum *sum, ig_weighted term, int *factors) {
    const ig_builder *builder = sum->builder;
    const ig_instruction *outer = ig_instruction_at(builder, term.value);
    if (term.weight != 1 || outer->op != IG_OP_MUL || ig_width(outer->dtype) != 4 ||
        ig_width(sum->dtype) != 4 || builder->built[term.value].is_shared)
        return false;
    for (int k = 0; k < 2; k++) {
        const ig_instruction *inner =
            ig_instruction_at(builder, ig_origin(builder, outer->operands[k]));
        if (inner->op != IG_OP_MUL || !inner->is_exact || ig_interval_fits(inner->range, IG_I16))
            continue;
        int own[] = {outer->operands[!k], inner->operands[0], inner->operands[1]};
        bool fit = true;
        for (int n = 0; n < 3; n++) {
            factors[n] = ig_origin(builder, own[n]);
            fit &= ig_interval_fits(ig_range_at(builder, factors[n]), IG_I16);
        }
        if (fit) return true;
    }
    return false;
}

/* Makes x * (a * b) + y * (a * c), as in a bilinear interpolation, a * (x * b + y * c). */
static bool take_out_factor(ig_weighted_sum *sum, int into, int k) {
    ig_builder *builder = sum->builder;
    int first[3], second[3];
    if (!is_triple_product(sum, sum->terms[into], first) ||
        !is_triple_product(sum, sum->terms[k], second))
        return false;
    for (int choice = 0; choice < 4; choice++) {
        int a = 1 + choice / 2, b = 1 + choice % 2;
        if (first[a] != second[b]) continue;
        int dot = ig_emit_mul_add(builder, sum->dtype, first[0], first[3 - a], IG_NONE, 0);
        dot = ig_emit_mul_add(builder, sum->dtype, second[0], second[3 - b], dot, 2);
        sum->terms[into].value =
            ig_emit_op(builder, IG_OP_MUL, dot, ig_emit_cast(builder, first[a], sum->dtype));
        remove_term(sum, k);
        return true;
    }
    return false;
}

/* Makes one term of the products of i16 that change along `axes`, two at a time. */
static void chain_products(ig_weighted_sum *sum, unsigned axes) {
    ig_builder *builder = sum->builder;
    int factors[2], chosen[IG_MOST_TERMS], count = 0, chain = IG_NONE;
    for (int k = 0; k < sum->count; k++)
        if (axes_of(sum, sum->terms[k].value) == axes && is_dot_term(sum, sum->terms[k], factors))
            chosen[count++] = k;
    if (count < 2) return;
    for (int link = 0; link < count; link++) {
        ig_weighted term = sum->terms[chosen[link]];
        is_dot_term(sum, term, factors);
        if (factors[1] == IG_NONE)
            factors[1] = ig_emit_constant(builder, IG_I16, (ig_bits)term.weight);
        chain = ig_emit_mul_add(builder, sum->dtype, factors[0], factors[1], chain,
                                link % 2 ? 2 : link == count - 1);
    }
    while (--count) remove_term(sum, chosen[count]);
    sum->terms[chosen[0]] = (ig_weighted){chain, 1};
}

static void multiply_out(ig_weighted_sum *sum) {
    for (ig_weighted *term = sum->terms; term < sum->terms + sum->count; term++) {
        ig_wide size = size_of(*term);
        if (size == 1) continue;
        ig_interval range =
            ig_interval_unwrapped(IG_OP_MUL, sum->dtype, ig_range_at(sum->builder, term->value),
                                  (ig_interval){size, size});
        ig_dtype lane = lane_for(sum, range, width_of(sum, term->value));
        int value = ig_emit_op_scalar(sum->builder, IG_OP_MUL,
                                      ig_emit_cast(sum->builder, term->value, lane), (ig_bits)size);
        *term = (ig_weighted){ig_assume(sum->builder, value, ig_interval_wrap(range, lane)),
                              term->weight < 0 ? -1 : 1};
    }
}

/* Whether the constant is better added to this term, which changes less often than the sum. In
 * narrower lanes it stays last, where idioms that round look for it. */
static bool takes_constant(const ig_weighted_sum *sum, ig_weighted term, unsigned axes) {
    return ig_width(sum->dtype) >= 4 && width_of(sum, term.value) == ig_width(sum->dtype) &&
           axes_of(sum, term.value) != axes;
}

/* Among as many axes, the later ones change more often. */
static bool changes_less(unsigned axes, unsigned others) {
    int more = __builtin_popcount(others) - __builtin_popcount(axes);
    return more ? more > 0 : axes < others;
}

/* Each term has axes of its own by now. */
static int add_up(ig_weighted_sum *sum, unsigned axes) {
    for (int k = 1; k < sum->count; k++)
        for (ig_weighted *term = &sum->terms[k];
             term > sum->terms &&
             changes_less(axes_of(sum, term->value), axes_of(sum, term[-1].value));
             term--) {
            ig_weighted before = term[-1];
            term[-1] = *term;
            *term = before;
        }
    ig_builder *builder = sum->builder;
    if (sum->count > 1 && sum->constant && takes_constant(sum, sum->terms[0], axes)) {
        ig_weighted *first = sum->terms;
        first->value = ig_emit_op_scalar(builder, IG_OP_ADD, first->value,
                                         (uint64_t)first->weight * sum->constant);
        sum->constant = 0;
    }
    while (sum->count > 1) {
        pair both = pair_of(sum, sum->terms[0], sum->terms[1]);
        join(sum, 0, 1, &both);
    }
    int constant = ig_emit_constant(builder, sum->dtype, sum->constant);
    if (!sum->count) return constant;
    int value = ig_emit_cast(builder, sum->terms[0].value, sum->dtype);
    return sum->terms[0].weight < 0 ? ig_emit_op(builder, IG_OP_SUB, constant, value)
                                    : ig_emit_op(builder, IG_OP_ADD, value, constant);
}

/* Whether any other order of the terms would cost as much. */
static bool is_plain(const ig_weighted_sum *sum, int root, int met) {
    int weighted = 0, others = 0, factors[3];
    for (const ig_weighted *term = sum->terms; term < sum->terms + sum->count; term++) {
        if (sum->constant && takes_constant(sum, *term, axes_of(sum, root))) return false;
        weighted += size_of(*term) != 1 || is_dot_term(sum, *term, factors) ||
                    is_triple_product(sum, *term, factors);
        others += width_of(sum, term->value) < ig_width(sum->dtype) ||
                  axes_of(sum, term->value) != axes_of(sum, root);
    }
    return met <= sum->count + (sum->constant != 0) && weighted < 2 && (others < 2 || met < 3);
}

static int emit_sum(ig_weighted_sum *sum, unsigned axes) {
    int width = ig_width(sum->dtype);
    for (int lane = 1; lane < width; lane *= 2) join_alike(sum, lane, false);
    for (int k = 1; k < sum->count; k++) k -= take_out_factor(sum, k - 1, k);
    if (width == 4) chain_products(sum, axes);
    join_alike(sum, width, true);
    multiply_out(sum);
    for (int lane = 1; lane <= width; lane *= 2) join_alike(sum, lane, false);
    return add_up(sum, axes);
}

int ig_reassociate(ig_builder *builder, int value) {
    if (!ig_is_linear(builder, ig_instruction_at(builder, value))) return value;
    ig_weighted_sum sum;
    sum.builder = builder;
    sum.dtype = ig_dtype_at(builder, value);
    sum.constant = 0;
    sum.count = 0;
    int met = take_apart(&sum, value), found = IG_NONE;
    if (builder->planner->target->dots_bytes)
        found = ig_emit_taps(&sum);
    else if (!is_plain(&sum, value, met))
        found = emit_sum(&sum, axes_of(&sum, value));
    return found == IG_NONE ? value : ig_assume(builder, found, ig_range_at(builder, value));
}
