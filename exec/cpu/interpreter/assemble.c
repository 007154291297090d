/* Turns a kernel into bytecode. */
#include <string.h>

#include "exec/cpu/interpreter/assembler.h"
#include "exec/system/thread.h"

/* Each array is padded, so that a load may point at it and read multiples of IG_LANE_MULTIPLE. */
static int64_t add_values(ig_bytecode *bytecode, int64_t count, int width) {
    int64_t offset = bytecode->row_bytes;
    bytecode->row_bytes += (ig_round_up(count, IG_LANE_MULTIPLE) + IG_LANE_MULTIPLE) * width;
    return offset;
}

static int64_t add_row_values(ig_bytecode *bytecode, int width) {
    return add_values(bytecode, bytecode->schedule->kept_points, width);
}

/* Marks what the stage must compute or load, going back from its effects to the values that an
 * earlier stage saved. An upsweep's one effect is its scan. */
static void find_needed(ig_assembler *assembler, const ig_stage *stage, bool upsweep) {
    const ig_kernel *kernel = assembler->bytecode->kernel;
    memset(assembler->needed, 0, sizeof(bool) * (size_t)kernel->instruction_count);
    for (int k = stage->count - 1; k >= 0; k--) {
        int number = stage->instructions[k];
        const ig_instruction *instruction = &kernel->instructions[number];
        bool has_effect = instruction->row_value || ig_is_sink(instruction->op);
        assembler->needed[number] |= upsweep ? instruction->op == IG_OP_SCAN : has_effect;
        if (!assembler->needed[number] || ig_is_saved_before(assembler, number, stage)) continue;
        for (int n = 0; n < 3 && instruction->operands[n] != IG_NONE; n++)
            assembler->needed[instruction->operands[n]] = true;
    }
}

/* A slow value that a later pass over the row needs again is saved for each point of the box,
 * while those stay in L2. */
static void choose_saved(ig_assembler *assembler) {
    ig_bytecode *bytecode = assembler->bytecode;
    const ig_kernel *kernel = bytecode->kernel;
    const ig_schedule *schedule = bytecode->schedule;
    int64_t points = 1;
    for (int axis = kernel->rank - 1; axis >= 0; points *= schedule->box[axis--])
        bytecode->box_strides[axis] = points;
    for (int pass = 0, saved = 0; pass < kernel->stage_count && kernel->stage_count > 1; pass++) {
        const ig_stage *stage = &kernel->stages[pass];
        for (int k = stage->count - 1; k >= 0 && stage->per_point; k--) {
            int number = stage->instructions[k];
            const ig_instruction *instruction = &kernel->instructions[number];
            if (!ig_op_has(instruction->op, IG_SLOW) ||
                !(instruction->varies >> schedule->tilings[true].inner & 1))
                continue;
            if (!assembler->first_stages[number]) {
                assembler->first_stages[number] = stage;
            } else if (!assembler->is_saved[number] &&
                       points * (saved + ig_width(instruction->dtype)) <=
                           bytecode->plan->target.caches.l2) {
                assembler->is_saved[number] = true;
                assembler->row_offsets[number] =
                    add_values(bytecode, points, ig_width(instruction->dtype));
                saved += ig_width(instruction->dtype);
            }
        }
    }
}

/* `values` is where the instruction's own value lies. An arg-reduction's best elements lie apart
 * from that, and so do wide totals. */
static void add_total(ig_bytecode *bytecode, const ig_instruction *instruction, int64_t values) {
    bool finds = instruction->op == IG_OP_ARG_REDUCE;
    ig_dtype dtype =
        finds ? bytecode->kernel->instructions[instruction->operands[0]].dtype : instruction->dtype;
    const ig_accumulator *loops = ig_accumulator_for(bytecode, instruction, dtype);
    int width = loops->wide.width ? loops->wide.width : ig_width(dtype);
    bool compensates = instruction->op == IG_OP_REDUCE && loops->sum[IG_ALONG_ROWS];
    ig_total *total = &bytecode->totals[bytecode->total_count++];
    *total = (ig_total){.loops = loops,
                        .identity = ig_identity(instruction->combine, dtype),
                        .absorbing = ig_absorbing_element(bytecode->kernel, instruction),
                        .width = width,
                        .values = values,
                        .places = finds ? values : IG_NONE};
    total->offset = finds || loops->wide.width ? add_row_values(bytecode, width) : values;
    total->errors = compensates ? add_row_values(bytecode, width) : IG_NONE;
}

static void lay_out_row_values(ig_assembler *assembler) {
    ig_bytecode *bytecode = assembler->bytecode;
    const ig_kernel *kernel = bytecode->kernel;
    for (int number = 0; number < kernel->instruction_count; number++) {
        const ig_instruction *instruction = &kernel->instructions[number];
        if ((!ig_accumulates(instruction->op) && !instruction->row_value) ||
            ig_arg_reduce_for(kernel, instruction) != IG_NONE)
            continue;
        assembler->row_offsets[number] = add_row_values(bytecode, ig_width(instruction->dtype));
        if (ig_accumulates(instruction->op))
            add_total(bytecode, instruction, assembler->row_offsets[number]);
    }
    for (int number = 0; number < kernel->instruction_count; number++) {
        int arg_reduce = ig_arg_reduce_for(kernel, &kernel->instructions[number]);
        if (arg_reduce != IG_NONE)
            assembler->row_offsets[number] =
                ig_total_found(bytecode, assembler->row_offsets[arg_reduce])->offset;
    }
}

/* Sets the routine's early exit. A routine that saves anything must see every point. */
static void find_early_exit(const ig_assembler *assembler, const ig_stage *stage,
                            ig_routine *routine) {
    const ig_bytecode *bytecode = assembler->bytecode;
    int number = ig_early_exit_of(bytecode->kernel, stage);
    for (int k = 0; k < stage->count && number != IG_NONE; k++)
        if (assembler->first_stages[stage->instructions[k]] == stage &&
            assembler->is_saved[stage->instructions[k]])
            return;
    if (number != IG_NONE)
        routine->early_exit = ig_total_found(bytecode, assembler->row_offsets[number]);
}

static bool keep_codes(const ig_assembler *assembler, ig_routine *routine) {
    routine->count = assembler->code_count;
    return (routine->codes = ig_arena_copy(assembler->arena, assembler->codes,
                                           sizeof(ig_tile_code) * (size_t)assembler->code_count));
}

static bool add_routine(ig_assembler *assembler, const ig_stage *stage, ig_routine *routine) {
    ig_bytecode *bytecode = assembler->bytecode;
    bool upsweep = routine == &bytecode->upsweep, emits = bytecode->set && stage->per_point;
    assembler->tiling = &bytecode->schedule->tilings[stage->per_point];
    assembler->code_count = 0;
    assembler->first_operand = bytecode->operand_count;
    for (int number = 0; number < bytecode->kernel->instruction_count; number++)
        assembler->locations[number] = (ig_locations){IG_NONE, IG_NONE, IG_NONE, IG_NONE};
    find_needed(assembler, stage, upsweep);
    ig_attempt attempt = emits && bytecode->kernel->kind == IG_KERNEL_REDUCE
                             ? ig_emit_whole_stage(assembler, stage)
                             : IG_DECLINED;
    *routine = (ig_routine){.per_point = stage->per_point, .is_whole = attempt == IG_ASSEMBLED};
    if (emits && attempt == IG_DECLINED) attempt = ig_emit_parts(assembler, stage, upsweep);
    if (attempt == IG_NO_ROOM) return false;
    if (attempt == IG_DECLINED) ig_select_codes(assembler, stage, stage, upsweep);
    find_early_exit(assembler, stage, routine);
    ig_guard_overwritten_loads(assembler);
    ig_bind_stores(assembler);
    ig_allocate_registers(assembler);
    return keep_codes(assembler, routine);
}

static bool lay_out_bins(ig_assembler *assembler) {
    ig_bytecode *bytecode = assembler->bytecode;
    const ig_kernel *kernel = bytecode->kernel;
    bytecode->bin_offsets = IG_NEW(assembler->arena, int64_t, kernel->access_count);
    if (!bytecode->bin_offsets) return false;
    for (int number = 0; number < kernel->instruction_count; number++) {
        const ig_instruction *instruction = &kernel->instructions[number];
        if (instruction->op != IG_OP_SCATTER) continue;
        int64_t bins = bytecode->plan->buffers[kernel->accesses[instruction->access].buffer].count;
        bytecode->bin_offsets[instruction->access] = bytecode->bin_bytes;
        /* One line more, so that equal bins lie in different sets of the cache. */
        bytecode->bin_bytes +=
            ig_round_up(bins * ig_width(instruction->dtype), IG_CACHE_LINE) + IG_CACHE_LINE;
    }
    return true;
}

static bool allocate_tables(ig_assembler *assembler) {
    ig_arena *scratch = assembler->scratch_arena;
    ig_bytecode *bytecode = assembler->bytecode;
    const ig_kernel *kernel = bytecode->kernel;
    int count = kernel->instruction_count, most = IG_CODES_PER_INSTRUCTION * count, totals = 0;
    for (int number = 0; number < count; number++)
        totals += ig_accumulates(kernel->instructions[number].op);
    assembler->row_offsets = IG_NEW(scratch, int64_t, count);
    assembler->first_stages = IG_NEW(scratch, const ig_stage *, count);
    assembler->is_saved = IG_NEW(scratch, bool, count);
    assembler->needed = IG_NEW(scratch, bool, count);
    assembler->locations = IG_NEW(scratch, ig_locations, count);
    assembler->codes = ig_arena_reserve(scratch, sizeof(ig_tile_code) * (size_t)most);
    assembler->scratch = IG_NEW(scratch, int, 3 * most);
    bytecode->operands =
        ig_arena_reserve(scratch, sizeof(ig_operand) * (size_t)(most * (kernel->stage_count + 1)));
    bytecode->totals = IG_NEW(assembler->arena, ig_total, totals);
    return assembler->row_offsets && assembler->first_stages && assembler->is_saved &&
           assembler->needed && assembler->locations && assembler->codes && assembler->scratch &&
           bytecode->operands && bytecode->totals;
}

/* One routine, with no registers and no row values. */
static ig_attempt assemble_whole(ig_assembler *assembler) {
    ig_bytecode *bytecode = assembler->bytecode;
    assembler->tiling = &bytecode->schedule->tilings[true];
    ig_attempt attempt = ig_emit_whole_kernel(assembler);
    if (attempt != IG_ASSEMBLED) return attempt;
    bytecode->operands = NULL;
    bytecode->routines[bytecode->routine_count++] =
        (ig_routine){.per_point = true, .is_whole = true};
    return keep_codes(assembler, bytecode->routines) ? IG_ASSEMBLED : IG_NO_ROOM;
}

static bool assemble_stages(ig_assembler *assembler) {
    ig_bytecode *bytecode = assembler->bytecode;
    const ig_kernel *kernel = bytecode->kernel;
    const ig_schedule *schedule = bytecode->schedule;
    lay_out_row_values(assembler);
    choose_saved(assembler);
    for (; bytecode->routine_count < kernel->stage_count; bytecode->routine_count++)
        if (!add_routine(assembler, &kernel->stages[bytecode->routine_count],
                         &bytecode->routines[bytecode->routine_count]))
            return false;
    if (schedule->split == IG_SPLIT_CHAINED &&
        !add_routine(assembler, &kernel->stages[0], &bytecode->upsweep))
        return false;
    if (kernel->kind == IG_KERNEL_SCATTER && schedule->split && !lay_out_bins(assembler))
        return false;
    bytecode->register_bytes += assembler->owned_bytes;
    for (int operand = 0; operand < bytecode->operand_count; operand++)
        bytecode->operands[operand].offset += assembler->owned_bytes;
    bytecode->operands = ig_arena_copy(assembler->arena, bytecode->operands,
                                       sizeof(ig_operand) * (size_t)bytecode->operand_count);
    return bytecode->operands;
}

ig_bytecode *ig_assemble(ig_arena *arena, const ig_bytecode *request) {
    ig_bytecode *bytecode = IG_NEW(arena, ig_bytecode, 1);
    if (!bytecode) return NULL;
    bytecode->plan = request->plan;
    bytecode->kernel = request->kernel;
    bytecode->schedule = request->schedule;
    bytecode->loops = request->loops;
    bytecode->set = request->set;
    ig_arena_start start;
    ig_arena scratch = ig_arena_on(&start);
    ig_assembler assembler = {.arena = arena, .scratch_arena = &scratch, .bytecode = bytecode};
    ig_attempt attempt = !allocate_tables(&assembler) ? IG_NO_ROOM
                         : bytecode->set              ? assemble_whole(&assembler)
                                                      : IG_DECLINED;
    bool assembled = attempt == IG_DECLINED ? assemble_stages(&assembler) : attempt == IG_ASSEMBLED;
    ig_arena_free(&scratch);
    return assembled ? bytecode : NULL;
}
