/* Emits the parts of a stage that lie between the loops that only the interpreter has. Each
 * instruction gets a level, as low as its operands allow: odd levels are emitted, even ones are
 * interpreted, and they meet in the tile's registers. */
#include "exec/cpu/interpreter/fragments.h"
#include "fuse/schedule/short_axes.h"

enum { LEAF = -1 }; /* the level of what is loaded where it is used */

typedef struct partition {
    ig_assembler *assembler;
    const ig_kernel *kernel;
    const ig_stage *stage;
    int *levels; /* by instruction */
    int *chosen; /* the instructions of one level */
} partition;

static bool is_emitted(int level) { return level > 0 && level % 2; }

static bool is_direct(const ig_tiling *tiling, const int64_t *strides) {
    return ig_shuffles_reach(tiling->rows, tiling->width, ig_stride_on(strides, tiling->outer),
                             strides[tiling->inner]);
}

static bool has_direct_access(const partition *state, const ig_instruction *instruction) {
    return instruction->access == IG_NONE ||
           (!ig_has_borders(state->kernel, instruction) &&
            is_direct(state->assembler->tiling,
                      state->kernel->accesses[instruction->access].map.strides));
}

/* A reduction or a store is worth emitting only beside what makes its operand. */
static bool should_emit(const partition *state, const ig_instruction *instruction) {
    const ig_assembler *assembler = state->assembler;
    if (!ig_can_emit(assembler->bytecode->set, state->kernel, instruction) ||
        !has_direct_access(state, instruction))
        return false;
    switch (instruction->op) {
    case IG_OP_ARG_REDUCE:
    case IG_OP_SCAN: return false;
    case IG_OP_REDUCE:
    case IG_OP_STORE:
        return is_emitted(state->levels[instruction->operands[0]]) &&
               ig_arg_reduce_for(state->kernel, instruction) == IG_NONE;
    case IG_OP_GATHER:
        if (ig_has_better_gather(assembler, instruction)) return false;
        /* fallthrough */
    default: return instruction->varies >> assembler->tiling->inner & 1;
    }
}

static int ready_level(const partition *state, const ig_instruction *instruction) {
    int level = 0;
    for (int k = 0; k < 3 && instruction->operands[k] != IG_NONE; k++)
        if (state->levels[instruction->operands[k]] > level)
            level = state->levels[instruction->operands[k]];
    return level;
}

/* The interpreter's stores come last. A store may spoil an input, so all are emitted together after
 * everything else, or none is. Returns the last level. */
static int find_levels(const partition *state) {
    const ig_stage *stage = state->stage;
    int highest = 0, lowest_store = INT32_MAX;
    for (int number = 0; number < state->kernel->instruction_count; number++)
        state->levels[number] = LEAF;
    for (int k = 0; k < stage->count; k++) {
        int number = stage->instructions[k];
        const ig_instruction *instruction = &state->kernel->instructions[number];
        if (!state->assembler->needed[number] ||
            ig_is_saved_before(state->assembler, number, stage) || instruction->op == IG_OP_LOAD ||
            instruction->op == IG_OP_CONSTANT)
            continue;
        bool emits = should_emit(state, instruction);
        int level = ready_level(state, instruction);
        state->levels[number] = level += level % 2 != emits;
        if (instruction->op == IG_OP_STORE)
            lowest_store = (int)ig_lesser(lowest_store, emits ? level : 0);
        if (level > highest) highest = level;
    }
    int last = (highest | 1) + 1;
    bool are_safe = lowest_store == highest || !ig_works_in_place(state->kernel);
    for (int k = 0; k < stage->count; k++) {
        int *level = &state->levels[stage->instructions[k]];
        if (state->kernel->instructions[stage->instructions[k]].op == IG_OP_STORE &&
            *level != LEAF && !(is_emitted(*level) && are_safe))
            *level = last;
    }
    return last;
}

static int choose_level(const partition *state, int level) {
    int count = 0;
    for (int k = 0; k < state->stage->count; k++)
        if (state->levels[state->stage->instructions[k]] == level)
            state->chosen[count++] = state->stage->instructions[k];
    return count;
}

static void cut_operand(const partition *state, ig_cutting *cutting, int number) {
    ig_assembler *assembler = state->assembler;
    const ig_instruction *instruction = &state->kernel->instructions[number];
    if (cutting->is_listed[number]) return;
    if (instruction->op == IG_OP_CONSTANT ||
        (state->levels[number] == LEAF &&
         (instruction->op == IG_OP_LOAD
              ? has_direct_access(state, instruction)
              : is_direct(assembler->tiling,
                          ig_place_among_rows(assembler, number, false).strides))))
        ig_cut_leaf(cutting, number);
    else
        ig_cut_input(
            cutting, number,
            ig_tile_of(assembler, number, !(instruction->varies >> assembler->tiling->inner & 1)));
}

static bool is_used_later(const partition *state, int number) {
    for (int k = 0; k < state->stage->count; k++) {
        int user = state->stage->instructions[k];
        const int *operands = state->kernel->instructions[user].operands;
        if (state->levels[user] > state->levels[number] &&
            (operands[0] == number || operands[1] == number || operands[2] == number))
            return true;
    }
    return false;
}

static void cut_outputs(const partition *state, ig_cutting *cutting, int count) {
    ig_assembler *assembler = state->assembler;
    for (int k = 0; k < count; k++) {
        int number = state->chosen[k];
        if (!assembler->is_saved[number] && !is_used_later(state, number)) continue;
        assembler->locations[number].full =
            ig_new_operand(assembler, state->kernel->instructions[number].dtype, false);
        ig_cut_output(cutting, number, assembler->locations[number].full);
    }
}

/* The tile's inner axis always has a schedule, since every access that is cut is direct. */
static bool emit_level(const partition *state, int count) {
    ig_assembler *assembler = state->assembler;
    const ig_tiling *tiling = assembler->tiling;
    int64_t extents[IG_AXIS_SLOTS];
    ig_tile_extents(tiling, extents);
    ig_cutting cutting;
    if (!ig_begin_cutting(&cutting, assembler, extents)) return false;
    cutting.is_part = true;
    ig_begin_cut_stage(&cutting, true);
    for (int k = 0; k < count; k++) {
        const int *operands = state->kernel->instructions[state->chosen[k]].operands;
        for (int n = 0; n < 3 && operands[n] != IG_NONE; n++)
            cut_operand(state, &cutting, operands[n]);
        ig_cut_instruction(&cutting, state->chosen[k]);
    }
    cut_outputs(state, &cutting, count);
    ig_cut_merging_stage(&cutting);
    if (cutting.has_pitch && cutting.fragment.cut_axes >> tiling->inner & 1)
        cutting.fragment.loose_axes = 1U << tiling->outer;
    ig_vector_schedule schedule;
    if (!ig_schedule_cutting(&cutting, &schedule) || !ig_finish_cutting(&cutting, &schedule))
        return false;
    for (int k = 0; k < count; k++)
        if (assembler->is_saved[state->chosen[k]]) ig_select_saving(assembler, state->chosen[k]);
    return true;
}

ig_attempt ig_emit_parts(ig_assembler *assembler, const ig_stage *stage, bool upsweep) {
    const ig_kernel *kernel = assembler->bytecode->kernel;
    if (assembler->tiling->width == 1) return IG_DECLINED;
    partition state = {assembler, kernel, stage, assembler->scratch,
                       assembler->scratch + kernel->instruction_count};
    int last = find_levels(&state);
    for (int level = 0; level <= last; level++) {
        int count = choose_level(&state, level);
        if (!is_emitted(level))
            ig_select_codes(assembler, &(ig_stage){true, count, state.chosen}, stage, upsweep);
        else if (count && !emit_level(&state, count))
            return IG_NO_ROOM;
    }
    return IG_ASSEMBLED;
}
