#include "exec/cpu/emitter/lookups.h"

#include "exec/cpu/emitter/instruction_set.h"

enum { MOST_FIELD_OPS = 6 }; /* that are computed again, in wide lanes, for an index */

typedef struct search {
    const ig_kernel *kernel;
    int entries;        /* of a table */
    unsigned lane_axes; /* those along which a vector lies */
    int *keys;
    bool *is_uniform; /* every lane of its vectors holds it, even in a tail */
} search;

static bool is_arithmetic(const ig_instruction *instruction) {
    return ig_width(instruction->dtype) <= 4 && !ig_op_has(instruction->op, IG_GIVES_BOOL) &&
           ((int)instruction->op < IG_TABLE_OP_COUNT || instruction->op == IG_OP_CAST ||
            instruction->op == IG_OP_REINTERPRET);
}

static bool is_uniform(const search *self, const ig_instruction *instruction) {
    if (instruction->op == IG_OP_CONSTANT || instruction->op == IG_OP_LOAD)
        return ig_width(instruction->dtype) <= 4 && !(instruction->varies & self->lane_axes);
    for (int k = 0; k < 3 && instruction->operands[k] != IG_NONE; k++)
        if (!self->is_uniform[instruction->operands[k]]) return false;
    return is_arithmetic(instruction);
}

/* Truths are left out, since they are held as masks. */
static bool is_small(const search *self, const ig_instruction *instruction) {
    return !ig_is_float(instruction->dtype) && ig_width(instruction->dtype) <= 4 &&
           instruction->range.low >= 0 && instruction->range.high > 1 &&
           instruction->range.high < self->entries;
}

static int inherited_key(const search *self, const ig_instruction *instruction) {
    int key = IG_NONE;
    for (int k = 0; k < 3 && instruction->operands[k] != IG_NONE; k++) {
        int operand = instruction->operands[k];
        if (self->is_uniform[operand]) continue;
        if (self->keys[operand] == IG_NONE || (key != IG_NONE && key != self->keys[operand]))
            return IG_NONE;
        key = self->keys[operand];
    }
    return key;
}

static int key_of(const search *self, int number) {
    const ig_instruction *instruction = &self->kernel->instructions[number];
    if (ig_is_sink(instruction->op) || ig_accumulates(instruction->op) || self->is_uniform[number])
        return IG_NONE;
    int key = is_arithmetic(instruction) ? inherited_key(self, instruction) : IG_NONE;
    return key == IG_NONE && is_small(self, instruction) ? number : key;
}

const int *ig_find_lookup_keys(ig_workspace *space, const ig_kernel *kernel,
                               const ig_vector_schedule *schedule) {
    search self = {.kernel = kernel,
                   .entries = space->set->vector_bytes / (int)sizeof(float) *
                              (ig_has_instruction(space->set, IG_LANE_PERMUTE, IG_U32) +
                               ig_has_instruction(space->set, IG_LANE_PERMUTE_PAIR, IG_U32)),
                   .lane_axes = ig_lane_axes(schedule),
                   .keys = IG_WORKSPACE_NEW(space, int, kernel->instruction_count),
                   .is_uniform = IG_WORKSPACE_NEW(space, bool, kernel->instruction_count)};
    for (int number = 0; number < kernel->instruction_count; number++) self.keys[number] = IG_NONE;
    const ig_stage *stage = kernel->stages;
    for (int k = 0; k < stage->count; k++) {
        int number = stage->instructions[k];
        self.is_uniform[number] = is_uniform(&self, &kernel->instructions[number]);
        self.keys[number] = key_of(&self, number);
    }
    return self.keys;
}

/* The constant that is an instruction's second operand, or -1. */
static int64_t constant_in(const ig_kernel *kernel, const ig_instruction *instruction) {
    const ig_instruction *second = ig_operand_of(kernel, instruction, 1);
    return second->op == IG_OP_CONSTANT ? (int64_t)(uint32_t)second->immediate : -1;
}

static int wide_bits(const ig_key_source *from, int number, uint64_t needed, int depth);

// NOLINTBEGIN(misc-no-recursion): at most MOST_FIELD_OPS deep
/* The fields of one byte share its widening. */
static int shifted_bits(const ig_key_source *from, const ig_instruction *own, uint64_t needed,
                        int depth) {
    const ig_instruction *by = ig_operand_of(from->kernel, own, 1);
    int bits = 8 * ig_width(own->dtype);
    if (by->range.low < 0 || by->range.high >= bits || ig_is_signed(own->dtype) ||
        (own->op == IG_OP_LEFT_SHIFT && needed >> bits))
        return IG_NONE;
    int a = wide_bits(from, own->operands[0],
                      own->op == IG_OP_LEFT_SHIFT && by->range.low == by->range.high
                          ? needed >> by->range.low
                          : UINT32_MAX,
                      depth);
    return ig_nest_apply(from->builder, own->op, IG_U32, a,
                         from->value_of(from->user, own->operands[1]));
}

/* Where one field lies above another, each gives its own bits. */
static int joined_bits(const ig_key_source *from, const ig_instruction *own, uint64_t needed,
                       int depth) {
    for (int k = 0; k < 2; k++) {
        const ig_instruction *high = ig_operand_of(from->kernel, own, k),
                             *low = ig_operand_of(from->kernel, own, 1 - k);
        int64_t count = high->op == IG_OP_LEFT_SHIFT ? constant_in(from->kernel, high) : -1;
        if (count < 0 || count >= 8 || low->range.low < 0 || low->range.high >> count) continue;
        uint64_t below = (1U << count) - 1;
        int mask = ig_nest_constant(from->builder, IG_U32, below);
        int a = wide_bits(from, own->operands[1 - k], needed & below, depth);
        int b = wide_bits(from, own->operands[k], needed & ~below, depth);
        int value = ig_nest_add(from->builder, IG_LANE_SELECT_BITS, IG_U32, IG_U32, mask, a);
        from->builder->values[value].op.operands[2] = (int16_t)b;
        return value;
    }
    return IG_NONE;
}

/* A u32 that has the `needed` bits of an integer, and any others. A permute ignores those, so most
 * masks can go. */
static int wide_bits(const ig_key_source *from, int number, uint64_t needed, int depth) {
    const ig_instruction *own = &from->kernel->instructions[number];
    int value = IG_NONE;
    bool opens = depth++ < MOST_FIELD_OPS && ig_op_has(own->op, IG_ELEMENTWISE) &&
                 ig_is_integer(ig_operand_of(from->kernel, own, 0)->dtype) &&
                 ig_width(ig_operand_of(from->kernel, own, 0)->dtype) <= 4;
    if (opens && own->op == IG_OP_CAST && needed <= UINT8_MAX)
        return wide_bits(from, own->operands[0], needed, depth);
    if (opens && own->op == IG_OP_AND && constant_in(from->kernel, own) >= 0 &&
        needed <= UINT8_MAX && !(needed & ~(uint64_t)constant_in(from->kernel, own)))
        return wide_bits(from, own->operands[0], needed, depth);
    if (opens && (own->op == IG_OP_LEFT_SHIFT || own->op == IG_OP_RIGHT_SHIFT))
        value = shifted_bits(from, own, needed, depth);
    if (opens && own->op == IG_OP_OR && needed <= UINT8_MAX &&
        ig_has_instruction(from->builder->space->set, IG_LANE_SELECT_BITS, IG_U32))
        value = joined_bits(from, own, needed, depth);
    if (value != IG_NONE) return value;
    return ig_nest_cast(from->builder, from->value_of(from->user, number), IG_U32);
}
// NOLINTEND(misc-no-recursion)

int ig_nest_index(const ig_key_source *from, int key) {
    return wide_bits(from, key, (uint64_t)ig_key_mask(&from->kernel->instructions[key]), 0);
}
