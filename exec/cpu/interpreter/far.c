#include "exec/cpu/interpreter/far.h"

#include "exec/cpu/interpreter/jumps.h"

static bool scrambles(ig_op op) {
    return op == IG_OP_PROBE || op == IG_OP_PHILOX || op == IG_OP_PHILOX_UPPER;
}

/* What the indices come from, by way of first operands. */
static const ig_instruction *origin_of(const ig_kernel *kernel, const ig_instruction *instruction) {
    while (instruction->operands[0] != IG_NONE && !scrambles(instruction->op))
        instruction = ig_operand_of(kernel, instruction, 0);
    return instruction;
}

bool ig_always_gathers_far(const ig_bytecode *bytecode, const ig_instruction *gather) {
    return ig_has_far_table(bytecode->plan, bytecode->kernel, gather) &&
           scrambles(origin_of(bytecode->kernel, gather)->op);
}

bool ig_gathers_far(const ig_bytecode *bytecode, void *const *buffers) {
    const ig_kernel *kernel = bytecode->kernel;
    for (int k = 0; bytecode->schedule->outgrows_cache && k < kernel->instruction_count; k++) {
        const ig_instruction *gather = &kernel->instructions[k];
        if (gather->op != IG_OP_GATHER ||
            !ig_has_far_table(bytecode->plan, bytecode->kernel, gather))
            continue;
        const ig_instruction *load = origin_of(kernel, gather);
        if (load->op != IG_OP_LOAD || ig_is_float(load->dtype)) continue;
        const ig_access *access = &kernel->accesses[load->access];
        int width = ig_width(load->dtype);
        if (access->map.strides[0] == 1 && !access->border_count &&
            ig_indices_jump((const char *)buffers[access->buffer] + access->map.offset * width,
                            kernel->sizes[0], width))
            return true;
    }
    return false;
}
