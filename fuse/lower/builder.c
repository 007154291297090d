#include "fuse/lower/builder.h"

#include <string.h>

enum { FIRST_CAPACITY = 32 };

void ig_builder_reset(ig_builder *builder, ig_planner *planner) {
    builder->planner = planner;
    builder->count = builder->access_count = 0;
    builder->last_leaf = IG_NONE;
}

static bool is_same(const ig_builder *builder, const ig_instruction *old,
                    const ig_instruction *instruction, const ig_access *access) {
    if (old->op != instruction->op || old->immediate != instruction->immediate ||
        old->dtype != instruction->dtype || old->combine != instruction->combine ||
        memcmp(old->operands, instruction->operands, sizeof old->operands) != 0)
        return false;
    if (!access) return true;
    const ig_access *other = &builder->accesses[old->access];
    return other->buffer == access->buffer && other->step == access->step &&
           other->limit == access->limit && other->borders == access->borders &&
           other->fill == access->fill && !memcmp(&other->map, &access->map, sizeof access->map);
}

static bool has_any_nan(const ig_builder *builder, const ig_instruction *instruction) {
    if (!ig_is_float(instruction->dtype) || instruction->operands[0] == IG_NONE) return false;
    const ig_built *first = &builder->built[instruction->operands[0]];
    switch (instruction->op) {
    case IG_OP_SCAN: return ig_op_has(instruction->combine, IG_MODULAR);
    case IG_OP_PLAIN_NAN:
    case IG_OP_GATHER:
    case IG_OP_REINTERPRET: return false;
    case IG_OP_NEG:
    case IG_OP_ABS:
    case IG_OP_CAST: return first->has_any_nan;
    case IG_OP_WHERE:
        return builder->built[instruction->operands[1]].has_any_nan ||
               builder->built[instruction->operands[2]].has_any_nan;
    default: return true;
    }
}

static void grow(ig_builder *builder) {
    builder->capacity = builder->capacity ? 4 * builder->capacity : FIRST_CAPACITY;
    ig_built *built = ig_planner_reserve(builder->planner, &builder->planner->scratch,
                                         sizeof *built * (size_t)builder->capacity);
    if (builder->count) memcpy(built, builder->built, sizeof *built * (size_t)builder->count);
    builder->built = built;
}

int ig_emit(ig_builder *builder, ig_instruction instruction, const ig_access *access,
            ig_interval range) {
    if (builder->count == builder->capacity) grow(builder);
    int newest = IG_NONE;
    for (int k = 0; k < 3 && instruction.operands[k] != IG_NONE; k++) {
        int operand = instruction.operands[k];
        if (operand > newest) newest = operand;
        if (!ig_is_reduction(instruction.op))
            instruction.varies |= builder->built[operand].instruction.varies;
    }
    int *last = newest == IG_NONE ? &builder->last_leaf : &builder->built[newest].last_user;
    for (int old = *last; old != IG_NONE; old = builder->built[old].previous_user)
        if (is_same(builder, &builder->built[old].instruction, &instruction, access)) return old;

    if (access) {
        instruction.access = builder->access_count;
        instruction.varies |= ig_map_axes(&access->map);
        for (int k = 0; k < access->border_count; k++)
            instruction.varies |= ig_map_axes(&access->borders[k].coordinate);
        builder->accesses[builder->access_count++] = *access;
    }
    ig_built *built = &builder->built[builder->count];
    built->instruction = instruction;
    built->instruction.range = range;
    built->has_any_nan = has_any_nan(builder, &instruction);
    built->is_shared = false;
    built->accumulator = built->dividend = built->last_user = IG_NONE;
    built->previous_user = *last;
    built->divisor = built->mark = 0;
    return *last = builder->count++;
}

int ig_emit_derived(ig_builder *builder, ig_instruction instruction) {
    const int *operands = instruction.operands;
    ig_dtype from = ig_dtype_at(builder, operands[0]), to = instruction.dtype;
    if (ig_is_float(from) || ig_is_float(to))
        return ig_emit(builder, instruction, NULL,
                       ig_interval_of(ig_op_has(instruction.op, IG_GIVES_BOOL) ? IG_BOOL : to));
    ig_interval range = ig_range_at(builder, operands[0]);
    if (instruction.op == IG_OP_WHERE)
        range =
            ig_interval_union(ig_range_at(builder, operands[1]), ig_range_at(builder, operands[2]));
    else if (instruction.op == IG_OP_MUL && operands[0] == operands[1])
        range = ig_interval_square(range);
    else if (instruction.op != IG_OP_CAST)
        range = ig_interval_unwrapped(instruction.op, from, range,
                                      ig_range_at(builder, operands[operands[1] != IG_NONE]));
    instruction.is_exact = ig_interval_fits(range, to);
    if (!instruction.is_exact) range = ig_interval_wrap(range, to);
    if (range.low == range.high) return ig_emit_constant(builder, to, (ig_bits)range.low);
    return ig_emit(builder, instruction, NULL, range);
}

int ig_emit_constant(ig_builder *builder, ig_dtype dtype, ig_bits bits) {
    ig_instruction constant = ig_instruction_of(IG_OP_CONSTANT, dtype, IG_NONE, IG_NONE, IG_NONE);
    constant.immediate = ig_wrap_bits(dtype, bits);
    ig_wide number = ig_true_value(dtype, constant.immediate);
    return ig_emit(builder, constant, NULL,
                   ig_is_float(dtype) ? ig_interval_of(dtype) : (ig_interval){number, number});
}

int ig_origin(const ig_builder *builder, int value) {
    for (const ig_instruction *cast;
         (cast = ig_instruction_at(builder, value))->op == IG_OP_CAST && cast->is_exact &&
         ig_width(ig_dtype_at(builder, cast->operands[0])) <= ig_width(cast->dtype);)
        value = cast->operands[0];
    return value;
}
