/* The functions that find one idiom return IG_NONE where it does not apply. */
#include "fuse/lower/idioms.h"

enum {
    Q15_BITS = 15,
    MOST_SUMMED_PRODUCTS = 8,
};

static int width_at(const ig_builder *builder, int value) {
    return ig_width(ig_dtype_at(builder, value));
}

/* Whether `dtype` holds the value, which is made in lanes that are no wider. */
static bool comes_as(const ig_builder *builder, int value, ig_dtype dtype) {
    return ig_interval_fits(ig_range_at(builder, value), dtype) &&
           (ig_is_constant(builder, value) ||
            width_at(builder, ig_origin(builder, value)) <= ig_width(dtype));
}

/* The narrowest dtype, of at least `width` bytes and narrower than the instruction's, that both of
 * its operands come as and that holds `range`; or IG_NO_DTYPE. */
static ig_dtype common_lane(const ig_builder *builder, const ig_instruction *instruction, int width,
                            ig_interval range) {
    for (; width < ig_width(instruction->dtype); width *= 2)
        for (int is_signed = 0; is_signed < 2; is_signed++) {
            ig_dtype lane = ig_integer_dtype(width, is_signed);
            if (ig_interval_fits(range, lane) &&
                comes_as(builder, instruction->operands[0], lane) &&
                comes_as(builder, instruction->operands[1], lane))
                return lane;
        }
    return IG_NO_DTYPE;
}

static int narrowest(const ig_builder *builder) { return builder->planner->target->narrowest_lane; }

static int apply_in(ig_builder *builder, ig_op op, ig_dtype lane, int a, int b) {
    a = ig_emit_cast(builder, a, lane);
    return ig_emit_op(builder, op, a, ig_emit_cast(builder, b, lane));
}

/* The instruction that the value comes from, if that is an `op` which never wraps and which nothing
 * else needs. Otherwise its op is IG_OP_COUNT. */
static ig_instruction exact(const ig_builder *builder, int value, ig_op op) {
    const ig_built *origin = &builder->built[ig_origin(builder, value)];
    bool suits = origin->instruction.op == op && origin->instruction.is_exact &&
                 !origin->is_shared && !builder->built[value].is_shared;
    return suits ? origin->instruction : (ig_instruction){.op = IG_OP_COUNT};
}

static ig_wide constant_at(const ig_builder *builder, int value) {
    return ig_range_at(builder, value).low;
}

/* (a + b + bias) >> 1. Without the bias, an odd sum has been rounded up by one too many. */
static int average(ig_builder *builder, const ig_instruction *sum, ig_wide bias) {
    ig_dtype lane = common_lane(builder, sum, narrowest(builder), (ig_interval){0, 0});
    if (!lane || bias < 0 || bias > 1) return IG_NONE;
    int value = apply_in(builder, IG_OP_AVERAGE, lane, sum->operands[0], sum->operands[1]);
    if (bias) return value;
    int odd = apply_in(builder, IG_OP_XOR, lane, sum->operands[0], sum->operands[1]);
    return ig_emit_op(builder, IG_OP_SUB, value, ig_emit_op_scalar(builder, IG_OP_AND, odd, 1));
}

/* (a + b + c + d + 2) >> 2, from three averages. They round up by one too many where a pair was
 * odd, and the pairs' averages add up to an odd number too. */
static int average_of_four(ig_builder *builder, int sum) {
    int terms[4] = {sum}, count = 1;
    for (int k = 0; k < count;) {
        const ig_instruction *own = ig_instruction_at(builder, ig_origin(builder, terms[k]));
        if (comes_as(builder, terms[k], IG_U8)) {
            k++;
            continue;
        }
        if (own->op != IG_OP_ADD || !own->is_exact || count == 4) return IG_NONE;
        terms[k] = own->operands[0];
        terms[count++] = own->operands[1];
    }
    if (count < 4 || narrowest(builder) > 1) return IG_NONE;
    int pairs[2], odd[2];
    for (int k = 0; k < 2; k++) {
        pairs[k] = apply_in(builder, IG_OP_AVERAGE, IG_U8, terms[k], terms[k + 2]);
        odd[k] = apply_in(builder, IG_OP_XOR, IG_U8, terms[k], terms[k + 2]);
    }
    int excess = ig_emit_op(builder, IG_OP_AND, ig_emit_op(builder, IG_OP_OR, odd[0], odd[1]),
                            ig_emit_op(builder, IG_OP_XOR, pairs[0], pairs[1]));
    return ig_emit_op(builder, IG_OP_SUB, ig_emit_op(builder, IG_OP_AVERAGE, pairs[0], pairs[1]),
                      ig_emit_op_scalar(builder, IG_OP_AND, excess, 1));
}

/* The product's `op`, with its second factor doubled `raised` times, which needs a constant. */
static int raised_product(ig_builder *builder, ig_op op, ig_dtype lane,
                          const ig_instruction *product, int raised) {
    int a = product->operands[0], b = product->operands[1];
    if (!comes_as(builder, a, lane) || !comes_as(builder, b, lane)) return IG_NONE;
    if (raised) {
        ig_wide factor = constant_at(builder, b) * ((ig_wide)1 << raised);
        if (!ig_is_constant(builder, b) || !ig_interval_fits((ig_interval){factor, factor}, lane))
            return IG_NONE;
        b = ig_emit_constant(builder, lane, (ig_bits)factor);
    }
    return apply_in(builder, op, lane, a, b);
}

/* (a * b + 2^(count - 1)) >> count, from factors of 32 bits and a count of 32 or more. The bit that
 * rounds is the highest that is shifted out. A GPU has one instruction for the whole product. */
static int rounded_high_product(ig_builder *builder, const ig_instruction *product, int count) {
    if (builder->planner->target->gpu.compute_units) return IG_NONE;
    int high = raised_product(builder, IG_OP_MUL_HIGH, IG_I32, product, 0);
    if (high == IG_NONE) return IG_NONE;
    if (count > 32) {
        high = ig_emit_op_scalar(builder, IG_OP_RIGHT_SHIFT, high, (ig_bits)(count - 33));
        return ig_emit_op_scalar(builder, IG_OP_RIGHT_SHIFT,
                                 ig_emit_op_scalar(builder, IG_OP_ADD, high, 1), 1);
    }
    int low = apply_in(builder, IG_OP_MUL, IG_I32, product->operands[0], product->operands[1]);
    return ig_emit_op(builder, IG_OP_SUB, high,
                      ig_emit_op_scalar(builder, IG_OP_RIGHT_SHIFT, low, 31));
}

/* (a * b + bias) >> count, whose range is `range`. No machine has a high product of bytes. */
static int high_product(ig_builder *builder, const ig_instruction *product, ig_wide bias, int count,
                        ig_interval range) {
    int width = ig_width(product->dtype) / 2, bits = 8 * width;
    if (width < 2 || width < narrowest(builder)) return IG_NONE;
    if (width == 4 && count >= bits && count < 2 * bits && 2 * bias == (ig_wide)1 << count)
        return rounded_high_product(builder, product, count);
    if (bias)
        return width == 2 && count <= Q15_BITS && 2 * bias == 1 << count &&
                       ig_interval_fits(range, IG_I16)
                   ? raised_product(builder, IG_OP_MUL_HIGH_ROUNDED, IG_I16, product,
                                    Q15_BITS - count)
                   : IG_NONE;
    for (int is_signed = 0; is_signed < 2 && count < 2 * bits; is_signed++) {
        int value = raised_product(builder, IG_OP_MUL_HIGH, ig_integer_dtype(width, is_signed),
                                   product, count < bits ? bits - count : 0);
        if (value == IG_NONE) continue;
        return count <= bits
                   ? value
                   : ig_emit_op_scalar(builder, IG_OP_RIGHT_SHIFT, value, (ig_bits)(count - bits));
    }
    return IG_NONE;
}

static int from_right_shift(ig_builder *builder, ig_instruction shift) {
    int count = (int)constant_at(builder, shift.operands[1]), value = shift.operands[0];
    ig_wide bias = 0;
    ig_instruction sum = exact(builder, value, IG_OP_ADD);
    if (sum.op == IG_OP_ADD && ig_is_constant(builder, sum.operands[1])) {
        bias = constant_at(builder, sum.operands[1]);
        value = sum.operands[0];
    }
    /* An average is worth having even if something else needs the sum. */
    sum = *ig_instruction_at(builder, ig_origin(builder, value));
    if (sum.op == IG_OP_ADD && sum.is_exact) {
        if (count == 1) return average(builder, &sum, bias);
        return count == 2 && bias == 2 ? average_of_four(builder, value) : IG_NONE;
    }
    ig_instruction product = exact(builder, value, IG_OP_MUL);
    return product.op == IG_OP_MUL ? high_product(builder, &product, bias, count, shift.range)
                                   : IG_NONE;
}

/* The value before the casts that only changed its sign. */
static int same_bits(const ig_builder *builder, int value) {
    for (const ig_instruction *cast; (cast = ig_instruction_at(builder, value))->op == IG_OP_CAST &&
                                     !ig_is_float(ig_dtype_at(builder, cast->operands[0])) &&
                                     width_at(builder, cast->operands[0]) == ig_width(cast->dtype);)
        value = cast->operands[0];
    return value;
}

/* The two shifts have no bit in common, so OR, XOR and ADD join them alike. */
static int rotation(ig_builder *builder, ig_dtype dtype, int a, int b) {
    const ig_instruction *left = ig_instruction_at(builder, same_bits(builder, a));
    const ig_instruction *right = ig_instruction_at(builder, same_bits(builder, b));
    if (left->op == IG_OP_RIGHT_SHIFT) {
        const ig_instruction *first = left;
        left = right, right = first;
    }
    if (left->op != IG_OP_LEFT_SHIFT || right->op != IG_OP_RIGHT_SHIFT ||
        !ig_is_constant(builder, left->operands[1]) || !ig_is_constant(builder, right->operands[1]))
        return IG_NONE;
    ig_wide count = constant_at(builder, left->operands[1]);
    int width = ig_width(dtype), x = same_bits(builder, left->operands[0]);
    if (width < narrowest(builder) || x != same_bits(builder, right->operands[0]) ||
        ig_range_at(builder, right->operands[0]).low < 0 ||
        count + constant_at(builder, right->operands[1]) != 8 * width)
        return IG_NONE;
    return ig_emit_op_scalar(builder, IG_OP_ROTATE, ig_emit_cast(builder, x, dtype),
                             (ig_bits)count);
}

/* What is left of the value without its minima and maxima with constants. Clamping that to the
 * value's range gives the value again. */
static int unclamped(const ig_builder *builder, int value) {
    for (const ig_instruction *own;
         ((own = ig_instruction_at(builder, ig_origin(builder, value)))->op == IG_OP_MINIMUM ||
          own->op == IG_OP_MAXIMUM) &&
         ig_is_constant(builder, own->operands[1]);)
        value = own->operands[0];
    return value;
}

static int clamp(ig_builder *builder, int value, ig_interval range) {
    value = ig_emit_op_scalar(builder, IG_OP_MAXIMUM, value, (ig_bits)range.low);
    return ig_emit_op_scalar(builder, IG_OP_MINIMUM, value, (ig_bits)range.high);
}

static int saturating_sum(ig_builder *builder, int value) {
    int x = unclamped(builder, value);
    ig_instruction sum = exact(builder, x, IG_OP_ADD);
    if (sum.op != IG_OP_ADD) sum = exact(builder, x, IG_OP_SUB);
    if (sum.op == IG_OP_COUNT) return IG_NONE;
    /* A constant is subtracted by adding its negative, which no unsigned lane holds. */
    int b = sum.operands[1];
    if (sum.op == IG_OP_ADD && ig_is_constant(builder, b) && constant_at(builder, b) < 0 &&
        ig_range_at(builder, sum.operands[0]).low >= 0) {
        sum.op = IG_OP_SUB;
        sum.operands[1] = ig_emit_constant(builder, IG_U64, (ig_bits)-constant_at(builder, b));
    }
    ig_interval range = ig_range_at(builder, value);
    ig_dtype lane = common_lane(builder, &sum, narrowest(builder), range);
    if (!lane) return IG_NONE;
    return clamp(builder,
                 apply_in(builder,
                          sum.op == IG_OP_ADD ? IG_OP_ADD_SATURATING : IG_OP_SUB_SATURATING, lane,
                          sum.operands[0], sum.operands[1]),
                 range);
}

/* The distance of two signed numbers is right in their own lanes, if it is read as unsigned. */
static int narrow_distance(ig_builder *builder, ig_instruction distance, int width) {
    ig_dtype lane = common_lane(builder, &distance, width, (ig_interval){0, 0});
    if (!lane || !distance.is_exact) return IG_NONE;
    int value = apply_in(builder, IG_OP_DISTANCE, lane, distance.operands[0], distance.operands[1]);
    return ig_emit_cast(builder, value, ig_integer_dtype(ig_width(lane), false));
}

static int replace(ig_builder *builder, int value, int found) {
    return found == IG_NONE ? value : ig_assume(builder, found, ig_range_at(builder, value));
}

/* An idiom gets a copy of its instruction, since emitting may move the builder's. */
int ig_find_idiom(ig_builder *builder, int value) {
    const ig_instruction *own = ig_instruction_at(builder, value);
    if (ig_is_float(own->dtype) || own->operands[1] == IG_NONE) return value;
    int found = IG_NONE;
    if (ig_is_constant(builder, own->operands[1])) {
        if (own->op == IG_OP_RIGHT_SHIFT)
            found = from_right_shift(builder, *own);
        else if (own->op == IG_OP_MINIMUM || own->op == IG_OP_MAXIMUM)
            found = saturating_sum(builder, value);
    } else if (own->op == IG_OP_OR || own->op == IG_OP_XOR || own->op == IG_OP_ADD) {
        found = rotation(builder, own->dtype, own->operands[0], own->operands[1]);
    } else if (own->op == IG_OP_DISTANCE) {
        found = narrow_distance(builder, *own, narrowest(builder));
    }
    return replace(builder, value, found);
}

/* What else the clamp does is left for the narrow lanes, which are the fewer vectors. */
static int saturation(ig_builder *builder, int value, ig_dtype dtype) {
    ig_interval range = ig_range_at(builder, value);
    if (!ig_interval_fits(range, dtype))
        dtype = ig_integer_dtype(ig_width(dtype), !ig_is_signed(dtype));
    int x = unclamped(builder, value);
    ig_dtype from = width_at(builder, x) == 2 ? IG_I16 : IG_I32;
    ig_interval of_x = ig_range_at(builder, x), saturated = ig_interval_clamp(of_x, dtype);
    bool is_enough = saturated.low == range.low && saturated.high == range.high;
    if (!ig_interval_fits(range, dtype) || ig_interval_fits(of_x, dtype) ||
        !ig_interval_fits(of_x, from) || ig_width(dtype) >= ig_width(from) ||
        (!is_enough && ig_width(dtype) < narrowest(builder)))
        return IG_NONE;
    ig_instruction saturate =
        ig_instruction_of(IG_OP_SATURATE, dtype, ig_emit_cast(builder, x, from), IG_NONE, IG_NONE);
    return clamp(builder, ig_emit(builder, saturate, NULL, saturated), range);
}

int ig_emit_conversion(ig_builder *builder, int value, ig_dtype dtype) {
    if (ig_width(dtype) < width_at(builder, value))
        value = replace(builder, value, saturation(builder, value, dtype));
    return ig_emit_cast(builder, value, dtype);
}

bool ig_is_short_product(const ig_builder *builder, int value, int width) {
    const ig_instruction *product = ig_instruction_at(builder, value);
    if (product->op != IG_OP_MUL || (!product->is_exact && ig_width(product->dtype) < width))
        return false;
    for (int k = 0; k < 2; k++) {
        const ig_instruction *own = ig_instruction_at(builder, product->operands[k]);
        bool is_reused = own->varies != product->varies && ig_interval_fits(own->range, IG_I16);
        if (!is_reused && !comes_as(builder, product->operands[k], IG_I16)) return false;
        if (ig_interval_fits(own->range, IG_BOOL)) return false; /* a mere mask */
    }
    return true;
}

static int factor(ig_builder *builder, int value, ig_dtype dtype) {
    int origin = ig_origin(builder, value), width = ig_width(dtype) == 1 ? 1 : 2;
    if (!ig_is_constant(builder, value) && width_at(builder, origin) <= width) return origin;
    return ig_emit_cast(builder, value,
                        ig_integer_dtype(width, ig_range_at(builder, value).low < 0));
}

int ig_emit_mul_add(ig_builder *builder, ig_dtype dtype, int a, int b, int c, int joined) {
    ig_interval range =
        ig_interval_unwrapped(IG_OP_MUL, dtype, ig_range_at(builder, a), ig_range_at(builder, b));
    if (c != IG_NONE)
        range = ig_interval_unwrapped(IG_OP_ADD, dtype, range, ig_range_at(builder, c));
    a = factor(builder, a, dtype);
    ig_instruction link = ig_instruction_of(IG_OP_MUL_ADD, dtype, a, factor(builder, b, dtype), c);
    link.immediate = (uint64_t)joined;
    int value = ig_emit(builder, link, NULL, ig_interval_wrap(range, dtype));
    builder->built[value].accumulator = c;
    return value;
}

/* The value as one chain, if it is a short product or a sum of nothing else. */
static int products(ig_builder *builder, int value) {
    int terms[MOST_SUMMED_PRODUCTS] = {value}, count = 1, chain = IG_NONE;
    ig_dtype dtype = ig_dtype_at(builder, value);
    if (ig_width(dtype) > 4) return IG_NONE;
    for (int k = 0; k < count;) {
        ig_instruction sum = exact(builder, terms[k], IG_OP_ADD);
        if (sum.op == IG_OP_ADD && count < MOST_SUMMED_PRODUCTS) {
            terms[k] = sum.operands[0];
            terms[count++] = sum.operands[1];
            continue;
        }
        terms[k] = ig_origin(builder, terms[k]);
        if (builder->built[terms[k]].is_shared || !ig_is_short_product(builder, terms[k], 8) ||
            width_at(builder, terms[k++]) > ig_width(dtype))
            return IG_NONE;
    }
    for (int k = 0; k < count; k++) {
        const int *factors = ig_instruction_at(builder, terms[k])->operands;
        chain = ig_emit_mul_add(builder, dtype, factors[0], factors[1], chain, 0);
    }
    return chain;
}

int ig_find_summand(ig_builder *builder, int value) {
    if (ig_is_float(ig_dtype_at(builder, value)) || builder->built[value].is_shared) return value;
    ig_instruction own = *ig_instruction_at(builder, value);
    return replace(builder, value,
                   own.op == IG_OP_DISTANCE ? narrow_distance(builder, own, 1)
                                            : products(builder, value));
}
