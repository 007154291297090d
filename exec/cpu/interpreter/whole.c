/* Emits a whole kernel, or a whole stage, as one function. That needs no tiles, so it suits short
 * axes and short rows, and a whole kernel keeps its row values in registers. */
#include <stdlib.h>

#include "exec/cpu/emitter/instruction_set.h"
#include "exec/cpu/interpreter/fragments.h"

enum {
    /* A step that goes down rows which lie far apart reads a little of each. Prefetchers follow
     * only so many such streams, so a call covers no more of them, unless they fit in L1. */
    MOST_STREAMS = 16,
    STREAMS_IN_A_CALL = 8,
    CACHED_POINTS = 4096,
    NEAR_STRIDE = 64,
    DECIDED_POINTS = 16384, /* between two looks at whether a reduction can stop */
    LONG_DECIDED_ROW = 256, /* the interpreter glances at the start of such rows */
    FEWEST_PARTIAL_TERMS =
        8192,             /* that pay for a call of their own, if 32 bits then hold their sum */
    TRANSPOSED_ROWS = 16, /* a mover transposes this many in vectors */

    /* In instructions. */
    DISPATCH_COST = 40,
    FOLDING_COST = 40, /* of a row */
    COPYING_COST = 8,  /* of a row */
};

static const double transposing_cost = 0.4; /* instructions for each point */

static const ig_instruction *listed(const ig_kernel *kernel, const ig_stage *stage, int k) {
    return &kernel->instructions[stage->instructions[k]];
}

static bool is_far(const ig_kernel *kernel, int axis) {
    for (int access = 0; access < kernel->access_count; access++)
        if (llabs(kernel->accesses[access].map.strides[axis]) > NEAR_STRIDE) return true;
    return false;
}

/* Shortens the `axes`, the outermost first, until they have `points`. False if they had no more. */
static bool shorten(const ig_kernel *kernel, int64_t *extents, unsigned axes, int64_t points) {
    bool shortened = false;
    for (int axis = kernel->rank - 1; axis >= 0; axis--) {
        if (!(axes >> axis & 1)) continue;
        shortened |= extents[axis] > points;
        extents[axis] = ig_lesser(extents[axis], points);
        points /= extents[axis];
    }
    return shortened;
}

/* The most terms of every 64-bit sum that 32 bits can add up, or INT64_MAX if that is too few. */
static int64_t partial_terms(const ig_kernel *kernel) {
    int64_t terms = INT64_MAX;
    for (int number = 0; number < kernel->instruction_count; number++) {
        const ig_instruction *sum = &kernel->instructions[number];
        if (sum->op != IG_OP_REDUCE || sum->combine != IG_OP_ADD || ig_width(sum->dtype) != 8)
            continue;
        ig_wide bound = ig_interval_magnitude(ig_operand_of(kernel, sum, 0)->range);
        if (bound && bound <= INT32_MAX / FEWEST_PARTIAL_TERMS)
            terms =
                ig_lesser(terms, ig_align_down(INT32_MAX / (int64_t)bound, FEWEST_PARTIAL_TERMS));
    }
    return terms;
}

/* Returns whether a call covers its rows whole. */
static bool choose_extents(const ig_bytecode *bytecode, bool may_decide, int64_t *extents) {
    const ig_kernel *kernel = bytecode->kernel;
    int last = kernel->rank - 1;
    memcpy(extents, bytecode->schedule->box, sizeof(int64_t) * IG_MAX_AXES);
    unsigned far = 0;
    int64_t streams = 1;
    for (int axis = 0; axis < last && !ig_is_row_axis(kernel, last); axis++) {
        if (!ig_is_row_axis(kernel, axis) || !is_far(kernel, axis)) continue;
        far |= 1U << axis;
        streams *= extents[axis];
    }
    bool is_whole =
        streams <= MOST_STREAMS || ig_kernel_has(kernel, IG_OP_ARG_REDUCE) ||
        !shorten(kernel, extents, far, ig_larger(STREAMS_IN_A_CALL, CACHED_POINTS / extents[last]));
    is_whole &= !shorten(kernel, extents, kernel->row_axes,
                         may_decide ? DECIDED_POINTS : partial_terms(kernel));
    return is_whole && bytecode->schedule->parts == 1;
}

/* Whether the emitter has all the stage's ops, and no loop of the interpreter's is better. */
static bool suits_stage(const ig_assembler *assembler, const ig_stage *stage, bool is_alone) {
    const ig_bytecode *bytecode = assembler->bytecode;
    for (int k = 0; k < stage->count; k++) {
        const ig_instruction *instruction = listed(bytecode->kernel, stage, k);
        if (is_alone && (!assembler->needed[stage->instructions[k]] ||
                         ig_is_saved_before(assembler, stage->instructions[k], stage)))
            continue;
        if (!ig_can_emit(bytecode->set, bytecode->kernel, instruction) ||
            ig_has_borders(bytecode->kernel, instruction) ||
            (is_alone && ig_accumulates(instruction->op) && instruction->op != IG_OP_REDUCE) ||
            (instruction->op == IG_OP_GATHER && stage->per_point &&
             ig_has_better_gather(assembler, instruction)))
            return false;
    }
    return true;
}

/* Whether the interpreter's movers, or its early exits, are all that a stage needs. */
static bool gains_nothing(const ig_assembler *assembler, const ig_stage *stage, bool may_decide) {
    const ig_kernel *kernel = assembler->bytecode->kernel;
    const ig_tiling *tiling = assembler->tiling;
    bool glances =
        may_decide && ig_is_row_axis(kernel, tiling->inner) && tiling->width >= LONG_DECIDED_ROW;
    for (int k = 0; k < stage->count; k++) {
        const ig_instruction *instruction = listed(kernel, stage, k);
        if (instruction->op == IG_OP_CONSTANT || (glances && instruction->op == IG_OP_REDUCE))
            continue;
        if (instruction->op != IG_OP_LOAD && instruction->op != IG_OP_STORE) return false;
        if (llabs(kernel->accesses[instruction->access].map.strides[tiling->inner]) > 1 &&
            stage->count > 2)
            return false;
    }
    return tiling->width >= IG_LANE_GROUP;
}

/* The interpreter dispatches each code for each tile, takes a tile's rows one by one in its movers
 * and reductions, and must copy every access but a wide and dense one. */
static double cost_in_tiles(const ig_cutting *cutting) {
    const ig_tiling *tiling = cutting->assembler->tiling;
    const ig_kernel *kernel = &cutting->fragment.kernel;
    double in_row = DISPATCH_COST * (kernel->instruction_count + 1.0) / (double)tiling->rows;
    double in_point =
        2 * ig_least_cost(&cutting->fragment, cutting->assembler->bytecode->set->vector_bytes);
    if (kernel->kind != IG_KERNEL_MAP) in_row += FOLDING_COST;
    if (ig_kernel_has(kernel, IG_OP_ARG_REDUCE) && !ig_is_row_axis(kernel, tiling->inner))
        in_point += 1;
    for (int access = 0; access < kernel->access_count; access++) {
        bool is_strided = llabs(kernel->accesses[access].map.strides[tiling->inner]) > 1;
        if (is_strided || tiling->width < IG_LANE_GROUP) in_row += COPYING_COST;
        if (is_strided) in_point += tiling->rows < TRANSPOSED_ROWS ? 1 : transposing_cost;
    }
    return in_point + in_row / (double)tiling->width;
}

static ig_attempt finish_if_cheap(ig_cutting *cutting) {
    ig_vector_schedule schedule;
    if (!ig_schedule_cutting(cutting, &schedule) || schedule.cost > cost_in_tiles(cutting))
        return IG_DECLINED;
    return ig_finish_cutting(cutting, &schedule) ? IG_ASSEMBLED : IG_NO_ROOM;
}

ig_attempt ig_emit_whole_kernel(ig_assembler *assembler) {
    const ig_kernel *kernel = assembler->bytecode->kernel;
    const ig_stage *end = kernel->stages + kernel->stage_count;
    bool may_decide = ig_decider_of(kernel, kernel->stages) != IG_NONE;
    int64_t extents[IG_MAX_AXES];
    for (const ig_stage *stage = kernel->stages; stage < end; stage++)
        if (!suits_stage(assembler, stage, false)) return IG_DECLINED;
    if (gains_nothing(assembler, kernel->stages, may_decide) ||
        !choose_extents(assembler->bytecode, may_decide, extents))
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
    bool may_decide = ig_decider_of(kernel, stage) != IG_NONE;
    if (!suits_stage(assembler, stage, true) || gains_nothing(assembler, stage, may_decide))
        return IG_DECLINED;
    int64_t extents[IG_MAX_AXES];
    choose_extents(assembler->bytecode, may_decide, extents);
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
