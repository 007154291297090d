#include "exec/cpu/emitter/lookups.h"

#include "exec/cpu/emitter/instruction_set.h"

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
                              (1 + ig_has_instruction(space->set, IG_LANE_PERMUTE_PAIR, IG_F32)),
                   .lane_axes = 1U << schedule->lane_axis |
                                (schedule->fold_axis == IG_NONE ? 0 : 1U << schedule->fold_axis),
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
