/* Constants, casts and masks. A cast calls another only with a simpler pair of dtypes. */
// NOLINTBEGIN(misc-no-recursion)
#include "exec/cpu/emitter/instruction_set.h"
#include "exec/cpu/emitter/nest_builder.h"

int ig_nest_add(ig_nest_builder *builder, int op, ig_dtype dtype, ig_dtype from, int a, int b) {
    if (builder->count == INT16_MAX)
        longjmp(builder->space->out_of_memory, 1); /* operands are i16 */
    IG_MAKE_ROOM(builder->space, builder->values, builder->capacity, builder->count + 1);
    builder->values[builder->count] =
        (ig_nest_value){.range = ig_interval_of(dtype),
                        .op = {.op = (uint8_t)op,
                               .dtype = (uint8_t)dtype,
                               .from = (uint8_t)from,
                               .stage = (uint8_t)builder->stage,
                               .operands = {(int16_t)a, (int16_t)b, IG_NONE},
                               .port = IG_NONE}};
    return builder->count++;
}

static int with_range(ig_nest_builder *builder, int value, ig_interval range) {
    builder->values[value].range = range;
    return value;
}

/* 0 and 1 are built into the code, since encodings rest on them. */
int ig_nest_constant(ig_nest_builder *builder, ig_dtype dtype, ig_bits bits) {
    if (!ig_is_float(dtype)) bits = ig_wrap_bits(dtype, bits);
    int value = ig_nest_add(builder, bits <= 1 ? IG_NEST_LITERAL : IG_OP_CONSTANT, dtype, dtype,
                            IG_NONE, IG_NONE);
    builder->values[value].bits = bits;
    if (bits <= 1) builder->values[value].op.immediate = (int32_t)bits;
    if (ig_is_float(dtype)) return value;
    return with_range(builder, value,
                      (ig_interval){ig_true_value(dtype, bits), ig_true_value(dtype, bits)});
}

static int with_constant(ig_nest_builder *builder, int op, int a, ig_bits b) {
    ig_dtype dtype = ig_nest_dtype(builder, a);
    return ig_nest_add(builder, op, dtype, dtype, a, ig_nest_constant(builder, dtype, b));
}

static int convert(ig_nest_builder *builder, int op, int value, ig_dtype to) {
    return ig_nest_add(builder, op, to, ig_nest_dtype(builder, value), value, IG_NONE);
}

/* The operand of an integer cast that does not narrow, or IG_NONE. */
static int widened_operand(const ig_nest_builder *builder, int value) {
    const ig_nest_value *own = &builder->values[value];
    ig_dtype to = (ig_dtype)own->op.dtype, from = (ig_dtype)own->op.from;
    bool widens = own->op.op == IG_OP_CAST && !own->is_mask && !ig_is_float(to) &&
                  !ig_is_float(from) && ig_width(from) <= ig_width(to);
    return widens ? own->op.operands[0] : IG_NONE;
}

int ig_nest_mask(ig_nest_builder *builder, int value, int width) {
    ig_dtype to = ig_integer_dtype(width, true), from = ig_nest_dtype(builder, value);
    if (!builder->values[value].is_mask) {
        value = convert(builder, IG_OP_NEG, ig_nest_cast(builder, value, to), to);
    } else if (from != to) {
        if (from == IG_I64 && width < 4) value = convert(builder, IG_OP_CAST, value, from = IG_I32);
        bool packs =
            from != IG_I64 && width < ig_width(from) && !builder->space->set->truncates_cheaply;
        value = convert(builder, packs ? IG_OP_SATURATE : IG_OP_CAST, value, to);
    }
    builder->values[value].is_mask = true;
    return with_range(builder, value, ig_interval_of(IG_BOOL));
}

/* A value that `to` holds, in either sign, is narrowed by saturating, where that saves masking. */
static int narrow(ig_nest_builder *builder, int value, ig_dtype to) {
    ig_dtype from = ig_nest_dtype(builder, value), exact = to;
    if (!ig_nest_fits(builder, value, exact))
        exact = ig_integer_dtype(ig_width(to), !ig_is_signed(to));
    if (!ig_nest_fits(builder, value, exact) || ig_width(to) == 4 ||
        builder->space->set->truncates_cheaply)
        return convert(builder, IG_OP_CAST, value, to);
    if (ig_width(from) == 8) return ig_nest_cast(builder, ig_nest_cast(builder, value, IG_I32), to);
    value = ig_nest_add(builder, IG_OP_SATURATE, exact, ig_signed_lane(from), value, IG_NONE);
    return exact == to ? value : convert(builder, IG_OP_CAST, value, to);
}

static bool loads_widen(const ig_nest_builder *builder) {
    return builder->space->set->sequences->load_widened;
}

/* Whether the value is a load that could give `to` by itself. */
static bool loads_as(const ig_nest_builder *builder, int value, ig_dtype to) {
    const ig_nest_op *op = &builder->values[value].op;
    ig_dtype own = (ig_dtype)op->dtype;
    return op->op == IG_OP_LOAD && op->stage == builder->stage &&
           (ig_width(to) <= ig_width((ig_dtype)op->from) || loads_widen(builder)) &&
           (ig_width(to) >= ig_width((ig_dtype)op->from) || builder->values[value].is_uniform) &&
           (ig_width(to) <= ig_width(own) || ig_nest_fits(builder, value, (ig_dtype)op->from));
}

static int reload(ig_nest_builder *builder, int value, ig_dtype to) {
    ig_nest_op load = builder->values[value].op;
    if (ig_width(to) <= ig_width((ig_dtype)load.from)) load.from = (uint8_t)to;
    load.dtype = (uint8_t)to;
    value = ig_nest_add(builder, IG_OP_LOAD, to, to, IG_NONE, IG_NONE);
    builder->values[value].op = load;
    return value;
}

/* What a value was narrowed from, if that lost nothing and is as wide as `to`; otherwise itself. */
static int before_narrowing(const ig_nest_builder *builder, int value, ig_dtype to) {
    const ig_nest_op *op = &builder->values[value].op;
    bool is_exact = (op->op == IG_OP_CAST || op->op == IG_OP_SATURATE) &&
                    !ig_is_float((ig_dtype)op->from) &&
                    ig_nest_fits(builder, op->operands[0], (ig_dtype)op->dtype);
    return is_exact && ig_width((ig_dtype)op->dtype) < ig_width(to) &&
                   ig_width((ig_dtype)op->from) <= ig_width(to)
               ? op->operands[0]
               : value;
}

static int cast_integer(ig_nest_builder *builder, int value, ig_dtype to) {
    ig_interval range = ig_interval_wrap(builder->values[value].range, to);
    if (builder->values[value].is_mask) {
        value = convert(builder, IG_OP_REINTERPRET, ig_nest_mask(builder, value, ig_width(to)), to);
        return with_range(builder, with_constant(builder, IG_OP_AND, value, 1), range);
    }
    if (ig_nest_is_constant(builder, value))
        return ig_nest_constant(builder, to, builder->values[value].bits);
    for (int before; (before = widened_operand(builder, value)) != IG_NONE &&
                     (ig_width(to) <= ig_width(ig_nest_dtype(builder, value)) ||
                      ig_nest_fits(builder, before, ig_nest_dtype(builder, value)));)
        value = before;
    value = before_narrowing(builder, value, to);
    if (ig_nest_dtype(builder, value) == to) return value;
    if (loads_as(builder, value, to)) return with_range(builder, reload(builder, value, to), range);
    bool narrows = ig_width(to) < ig_width(ig_nest_dtype(builder, value));
    return with_range(
        builder, narrows ? narrow(builder, value, to) : convert(builder, IG_OP_CAST, value, to),
        range);
}

/* The halves of a u32 convert exactly, so their sum is rounded once. */
static int cast_to_float(ig_nest_builder *builder, int value, ig_dtype to) {
    if (ig_nest_fits(builder, value, IG_I32)) value = ig_nest_cast(builder, value, IG_I32);
    if (ig_nest_dtype(builder, value) != IG_U32) return convert(builder, IG_OP_CAST, value, to);
    int high = ig_nest_with(builder, IG_OP_RIGHT_SHIFT, IG_U32, value, 16);
    int low = ig_nest_with(builder, IG_OP_AND, IG_U32, value, UINT16_MAX);
    ig_nest_assume(builder, high, ig_interval_of(IG_U16));
    ig_nest_assume(builder, low, ig_interval_of(IG_U16));
    high = with_constant(builder, IG_OP_MUL, cast_to_float(builder, high, to),
                         ig_float_bits(to, 1 << 16));
    return ig_nest_add(builder, IG_OP_ADD, to, to, high, cast_to_float(builder, low, to));
}

/* Unless it saturates, the machine's cast gives the lowest integer for all that it cannot hold, and
 * the complement of that is the highest. A narrower integer's bounds are exact as floats, and clamp
 * beforehand. A NaN becomes 0, by a mask or as the lower bound. */
static int cast_from_float(ig_nest_builder *builder, int value, ig_dtype to) {
    if (to == IG_I64) value = ig_nest_cast(builder, value, IG_F64);
    ig_dtype from = ig_nest_dtype(builder, value);
    if (builder->space->set->casts_saturate && (from == IG_F32 || to == IG_I64)) {
        value = convert(builder, IG_OP_CAST, value, ig_signed_lane(from));
        return to == ig_signed_lane(from) ? value : convert(builder, IG_OP_SATURATE, value, to);
    }
    if (ig_is_signed(to))
        value = ig_nest_add(builder, IG_OP_AND, from, from, value,
                            ig_nest_add(builder, IG_OP_EQUAL, from, from, value, value));
    ig_bits lowest = ig_float_bits(from, (double)ig_lowest(to));
    ig_bits highest = ig_float_bits(from, (double)ig_highest(to));
    if (ig_width(to) == ig_width(from))
        return ig_nest_add(builder, IG_OP_XOR, to, to, convert(builder, IG_OP_CAST, value, to),
                           with_constant(builder, IG_OP_GREATER_EQUAL, value, highest));
    value = with_constant(builder, IG_LANE_IF_GREATER, value, lowest);
    value = with_constant(builder, IG_LANE_IF_LOWER, value, highest);
    value = with_range(builder, convert(builder, IG_OP_CAST, value, IG_I32), ig_interval_of(to));
    return ig_nest_cast(builder, value, to);
}

int ig_nest_cast(ig_nest_builder *builder, int value, ig_dtype dtype) {
    ig_dtype from = ig_nest_dtype(builder, value);
    if (from == dtype && !builder->values[value].is_mask) return value;
    if (ig_is_float(from) && ig_is_float(dtype)) return convert(builder, IG_OP_CAST, value, dtype);
    if (ig_is_float(from)) return cast_from_float(builder, value, dtype);
    return (ig_is_float(dtype) ? cast_to_float : cast_integer)(builder, value, dtype);
}

/* The result is an f32 until it is reinterpreted, so that no integer cast looks through it. */
int ig_nest_from_half(ig_nest_builder *builder, int value) {
    value = ig_nest_cast(builder, value, IG_U16);
    const ig_nest_op *op = &builder->values[value].op;
    if (op->op == IG_OP_LOAD && op->stage == builder->stage && ig_width((ig_dtype)op->from) == 2 &&
        loads_widen(builder))
        value = reload(builder, value, IG_F32);
    else
        value = convert(builder, IG_OP_CAST, value, IG_F32);
    builder->values[value].op.from = IG_F16;
    return convert(builder, IG_OP_REINTERPRET, value, IG_U32);
}

bool ig_can_cast(const ig_instruction_set *set, ig_dtype to, ig_dtype from) {
    if (ig_is_float(to) == ig_is_float(from)) return true;
    if (to == IG_I64 || (from == IG_I64 && to == IG_F64))
        return ig_has_instruction(set, IG_OP_CAST, IG_I64);
    return ig_is_float(to) ? ig_width(from) <= 4 : to != IG_U32 && to != IG_U64;
}
// NOLINTEND(misc-no-recursion)
