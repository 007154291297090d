/* Emits a whole kernel, or a whole stage, as one function. That needs no tiles, so it suits short
 * axes and short rows, and a whole kernel keeps its row values in registers. */
#include <stdlib.h>

#include "exec/cpu/emitter/instruction_set.h"
#include "exec/cpu/interpreter/fragments.h"
#include "fuse/schedule/calls.h"

static const ig_instruction *listed(const ig_kernel *kernel, const ig_stage *stage, int k) {
    return &kernel->instructions[stage->instructions[k]];
}

static bool choose_extents(const ig_bytecode *bytecode, bool may_exit_early, int64_t *extents) {
    return ig_choose_call_extents(bytecode->kernel, bytecode->schedule,
                                  bytecode->plan->target.caches, may_exit_early, extents);
}

static bool sums_floats(const ig_instruction *instruction) {
    return instruction->op == IG_OP_REDUCE &&
           ig_sums_floats(instruction->combine, instruction->dtype);
}

/* The lanes in which the interpreter sums the kernel's floats, if they are the same for all its
 * sums and each lies along one tile. Only then can emitted code follow its order. Otherwise 0. */
static int summed_lanes(const ig_assembler *assembler) {
    const ig_kernel *kernel = assembler->bytecode->kernel;
    const ig_tiling *tiling = assembler->tiling;
    int64_t rows = ig_is_row_axis(kernel, tiling->outer) ? tiling->rows : 1;
    if (tiling->inner != kernel->rank - 1 || !ig_is_row_axis(kernel, tiling->inner) ||
        rows * tiling->width != ig_kernel_points(kernel, kernel->row_axes))
        return 0;
    int lanes = 0;
    for (int number = 0; number < kernel->instruction_count; number++) {
        const ig_instruction *sum = &kernel->instructions[number];
        if (!sums_floats(sum)) continue;
        int own = ig_summed_lanes(rows, tiling->width, ig_width(sum->dtype));
        if (!own || (lanes && own != lanes)) return 0;
        lanes = own;
    }
    return lanes;
}

/* Whether the emitter has all the stage's ops, and no loop of the interpreter's is better. */
static bool suits_stage(const ig_assembler *assembler, const ig_stage *stage, bool is_alone) {
    const ig_bytecode *bytecode = assembler->bytecode;
    for (int k = 0; k < stage->count; k++) {
        const ig_instruction *instruction = listed(bytecode->kernel, stage, k);
        if (is_alone && (!assembler->needed[stage->instructions[k]] ||
                         ig_is_saved_before(assembler, stage->instructions[k], stage)))
            continue;
        if (!(sums_floats(instruction)
                  ? summed_lanes(assembler)
                  : ig_can_emit(bytecode->set, bytecode->kernel, instruction)) ||
            ig_has_borders(bytecode->kernel, instruction) ||
            (is_alone && ig_accumulates(instruction->op) && instruction->op != IG_OP_REDUCE) ||
            (instruction->op == IG_OP_GATHER && stage->per_point &&
             ig_has_better_gather(assembler, instruction)))
            return false;
    }
    return true;
}

/* Whether the interpreter's copy loops, or its early exits, are all that a stage needs. */
static bool gains_nothing(const ig_assembler *assembler, const ig_stage *stage,
                          bool may_exit_early) {
    const ig_kernel *kernel = assembler->bytecode->kernel;
    const ig_tiling *tiling = assembler->tiling;
    bool probes =
        may_exit_early && ig_is_row_axis(kernel, tiling->inner) && tiling->width >= IG_FEWEST_LANES;
    for (int k = 0; k < stage->count; k++) {
        const ig_instruction *instruction = listed(kernel, stage, k);
        if (instruction->op == IG_OP_CONSTANT || (probes && instruction->op == IG_OP_REDUCE))
            continue;
        if (instruction->op != IG_OP_LOAD && instruction->op != IG_OP_STORE) return false;
        if (llabs(kernel->accesses[instruction->access].map.strides[tiling->inner]) > 1 &&
            (stage->count > 2 ||
             llabs(kernel->accesses[instruction->access].map.strides[tiling->inner]) <=
                 IG_TINY_AXIS))
            return false;
    }
    return tiling->width >= IG_LANE_MULTIPLE;
}

static ig_attempt finish_if_cheap(ig_cutting *cutting) {
    ig_vector_schedule schedule;
    const ig_assembler *assembler = cutting->assembler;
    cutting->fragment.summed_lanes = summed_lanes(assembler);
    if (!ig_schedule_cutting(cutting, &schedule) ||
        schedule.cost > ig_cost_in_tiles(&cutting->fragment, assembler->tiling,
                                         assembler->bytecode->set->vector_bytes))
        return IG_DECLINED;
    return ig_finish_cutting(cutting, &schedule) ? IG_ASSEMBLED : IG_NO_ROOM;
}

ig_attempt ig_emit_whole_kernel(ig_assembler *assembler) {
    const ig_kernel *kernel = assembler->bytecode->kernel;
    const ig_stage *end = kernel->stages + kernel->stage_count;
    bool may_exit_early = ig_early_exit_of(kernel, kernel->stages) != IG_NONE;
    int64_t extents[IG_MAX_AXES];
    for (const ig_stage *stage = kernel->stages; stage < end; stage++)
        if (!suits_stage(assembler, stage, false)) return IG_DECLINED;
    if (gains_nothing(assembler, kernel->stages, may_exit_early) ||
        !choose_extents(assembler->bytecode, may_exit_early, extents))
        return IG_DECLINED;
    ig_cutting cutting;
    if (!ig_begin_cutting(&cutting, assembler, extents)) return IG_NO_ROOM;
    for (const ig_stage *stage = kernel->stages; stage < end; stage++) {
        ig_begin_cut_stage(&cutting, stage->per_point);
        for (int k = 0; k < stage->count; k++) ig_cut_instruction(&cutting, stage->instructions[k]);
    }
    return finish_if_cheap(&cutting);
}

ig_attempt ig_emit_whole_stage(ig_assembler *assembler, const ig_stage *stage) {
    const ig_kernel *kernel = assembler->bytecode->kernel;
    bool may_exit_early = ig_early_exit_of(kernel, stage) != IG_NONE;
    if (!suits_stage(assembler, stage, true) || gains_nothing(assembler, stage, may_exit_early))
        return IG_DECLINED;
    int64_t extents[IG_MAX_AXES];
    choose_extents(assembler->bytecode, may_exit_early, extents);
    ig_cutting cutting;
    if (!ig_begin_cutting(&cutting, assembler, extents)) return IG_NO_ROOM;
    ig_begin_cut_stage(&cutting, true);
    for (int k = 0; k < stage->count; k++) {
        int number = stage->instructions[k];
        const int *operands = kernel->instructions[number].operands;
        if (!assembler->needed[number] || ig_is_saved_before(assembler, number, stage)) continue;
        for (int n = 0; n < 3 && operands[n] != IG_NONE; n++) ig_cut_leaf(&cutting, operands[n]);
        ig_cut_instruction(&cutting, number);
        if (assembler->is_saved[number]) ig_cut_saved(&cutting, number);
    }
    ig_cut_merging_stage(&cutting);
    return finish_if_cheap(&cutting);
}
