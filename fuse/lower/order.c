/* Lists the instructions that the sinks need, depth first, so that few values are live at once. */
#include "fuse/lower/builder.h"

typedef struct ordering {
    ig_built *built; /* a mark is IG_NONE until the instruction has its place */
    int *checks;     /* by instruction: a CHECK of it, or 0 */
    int *stack, *order;
    int count;
} ordering;

/* The operand to place next, or IG_NONE. They come in the order in which they were made, but a
 * running sum before its next term. */
static int next_operand(const ordering *state, const ig_built *built) {
    int next = IG_NONE;
    for (int k = 0; k < 3 && built->instruction.operands[k] != IG_NONE; k++) {
        int operand = built->instruction.operands[k];
        if (state->built[operand].mark != IG_NONE) continue;
        if (operand == built->accumulator) return operand;
        if (next == IG_NONE || operand < next) next = operand;
    }
    return next;
}

/* A check follows its value at once, so that it keeps nothing alive. */
static void place(ordering *state, int root) {
    int depth = 0;
    state->stack[depth++] = root;
    while (depth) {
        int number = state->stack[depth - 1];
        ig_built *built = &state->built[number];
        int operand = next_operand(state, built);
        if (operand != IG_NONE) {
            state->stack[depth++] = operand;
            continue;
        }
        depth--;
        if (built->mark != IG_NONE) continue;
        state->order[built->mark = state->count++] = number;
        if (state->checks[number]) state->stack[depth++] = state->checks[number];
    }
}

int ig_order_instructions(ig_builder *builder, int **order) {
    int count = builder->count, *memory = IG_SCRATCH(builder->planner, int, 3 * count + 1);
    ordering state = {builder->built, memory, memory + 2 * count, *order = memory + count, 0};
    for (int number = 0; number < count; number++) {
        const ig_instruction *own = ig_instruction_at(builder, number);
        state.built[number].mark = IG_NONE;
        if (own->op == IG_OP_CHECK) state.checks[own->operands[0]] = number;
    }
    for (int number = 0; number < count; number++) {
        const ig_instruction *own = ig_instruction_at(builder, number);
        if (own->op == IG_OP_STORE) place(&state, own->operands[0]);
        if (own->op == IG_OP_SCATTER) {
            place(&state, own->operands[0]);
            place(&state, own->operands[1]);
        }
    }
    for (int number = 0; number < count; number++)
        if (ig_instruction_at(builder, number)->op == IG_OP_CHECK) place(&state, number);
    for (int number = 0; number < count; number++)
        if (ig_is_sink(ig_instruction_at(builder, number)->op)) place(&state, number);
    return state.count;
}
