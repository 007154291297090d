/* Turns a kernel into bytecode. */
#include <string.h>

#include "exec/cpu/assembler.h"
#include "exec/thread.h"

/* What compiled code loads and stores passes through L1 beside its registers. But its calls cost
 * more than the interpreter's, so tiles stay large even where that spills into L2. */
enum { NATIVE_CROWDING = 2, MOST_NATIVE_LIVE = 8 };

enum { MOST_SAVED = 4, MOST_SAVED_POINTS = 64 << 10 }; /* they stay in L2 */

/* The most bytes that one lane has live at a time. */
static int live_bytes(const ig_kernel *kernel, int *last_uses) {
    for (int number = 0; number < kernel->instruction_count; number++) {
        const int *operands = kernel->instructions[number].operands;
        for (int k = 0; k < 3 && operands[k] != IG_NONE; k++) last_uses[operands[k]] = number;
    }
    int live = 0, most = 1;
    for (int number = 0; number < kernel->instruction_count; number++) {
        const ig_instruction *instruction = &kernel->instructions[number];
        if (!instruction->varies && instruction->op != IG_OP_REDUCE) continue;
        live += ig_width(instruction->dtype);
        if (live > most) most = live;
        for (int k = 0; k < 3 && instruction->operands[k] != IG_NONE; k++) {
            const ig_instruction *operand = &kernel->instructions[instruction->operands[k]];
            if (last_uses[instruction->operands[k]] != number || !operand->varies) continue;
            last_uses[instruction->operands[k]] = IG_NONE;
            live -= ig_width(operand->dtype);
        }
    }
    return most;
}

/* Each array is padded, so that a load may point at it and read whole lane groups. */
static int64_t add_values(ig_bytecode *bytecode, int64_t count, int width) {
    int64_t offset = bytecode->row_bytes;
    bytecode->row_bytes += (ig_round_up(count, IG_LANE_GROUP) + IG_LANE_GROUP) * width;
    return offset;
}

static int64_t add_row_values(ig_bytecode *bytecode, int width) {
    return add_values(bytecode, bytecode->geometry.kept_points, width);
}

/* Marks what the stage must compute or load, going back from its effects to the values that an
 * earlier stage saved. A survey's one effect is its scan. */
static void find_needed(ig_assembler *assembler, const ig_stage *stage, bool survey) {
    const ig_kernel *kernel = assembler->bytecode->kernel;
    memset(assembler->needed, 0, sizeof(bool) * (size_t)kernel->instruction_count);
    for (int k = stage->count - 1; k >= 0; k--) {
        int number = stage->instructions[k];
        const ig_instruction *instruction = &kernel->instructions[number];
        bool has_effect = instruction->row_value || ig_is_sink(instruction->op);
        assembler->needed[number] |= survey ? instruction->op == IG_OP_SCAN : has_effect;
        if (!assembler->needed[number] || ig_is_saved_before(assembler, number, stage)) continue;
        for (int n = 0; n < 3 && instruction->operands[n] != IG_NONE; n++)
            assembler->needed[instruction->operands[n]] = true;
    }
}

/* A slow value that a later pass over the row needs again is saved for each point of the box. */
static void choose_saved(ig_assembler *assembler) {
    ig_bytecode *bytecode = assembler->bytecode;
    const ig_kernel *kernel = bytecode->kernel;
    const ig_geometry *geometry = &bytecode->geometry;
    int64_t points = 1;
    for (int axis = kernel->rank - 1; axis >= 0; points *= geometry->box[axis--])
        bytecode->box_strides[axis] = points;
    for (int pass = 0, saved = 0; pass < kernel->stage_count && kernel->stage_count > 1; pass++) {
        const ig_stage *stage = &kernel->stages[pass];
        for (int k = stage->count - 1; k >= 0 && stage->per_point; k--) {
            int number = stage->instructions[k];
            const ig_instruction *instruction = &kernel->instructions[number];
            if (!ig_op_has(instruction->op, IG_SLOW) ||
                !(instruction->varies >> geometry->tilings[true].inner & 1))
                continue;
            if (!assembler->first_stages[number]) {
                assembler->first_stages[number] = stage;
            } else if (!assembler->is_saved[number] && saved < MOST_SAVED &&
                       points <= MOST_SAVED_POINTS) {
                assembler->is_saved[number] = true;
                assembler->row_offsets[number] =
                    add_values(bytecode, points, ig_width(instruction->dtype));
                saved++;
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
            ig_finder_of(kernel, instruction) != IG_NONE)
            continue;
        assembler->row_offsets[number] = add_row_values(bytecode, ig_width(instruction->dtype));
        if (ig_accumulates(instruction->op))
            add_total(bytecode, instruction, assembler->row_offsets[number]);
    }
    for (int number = 0; number < kernel->instruction_count; number++) {
        int finder = ig_finder_of(kernel, &kernel->instructions[number]);
        if (finder != IG_NONE)
            assembler->row_offsets[number] =
                ig_total_found(bytecode, assembler->row_offsets[finder])->offset;
    }
}

/* A routine that checks or stores anything must see every point. */
static ig_tile_code find_decider(const ig_assembler *assembler) {
    const ig_tile_code *last = &assembler->codes[assembler->code_count - 1];
    bool finds = last->opcode == IG_CODE_FIND;
    bool decides =
        (finds || (last->opcode == IG_CODE_REDUCE && last->instruction->op == IG_OP_REDUCE)) &&
        !ig_op_has(last->instruction->combine, IG_MODULAR) &&
        !ig_is_float(last->instruction->dtype);
    for (const ig_tile_code *code = assembler->codes; code < last; code++)
        decides &= code->out != IG_NONE;
    ig_tile_code decider = decides ? *last : (ig_tile_code){0};
    if (decides && finds) {
        const ig_total *total = ig_total_found(assembler->bytecode, last->place.offset);
        decider.place.offset = total->offset;
        decider.place.width = total->width;
    }
    return decider;
}

static bool add_routine(ig_assembler *assembler, const ig_stage *stage, ig_routine *routine) {
    ig_bytecode *bytecode = assembler->bytecode;
    assembler->tiling = &bytecode->geometry.tilings[stage->per_point];
    assembler->code_count = 0;
    assembler->first_operand = bytecode->operand_count;
    find_needed(assembler, stage, routine == &bytecode->survey);
    ig_select_codes(assembler, stage, routine == &bytecode->survey);
    ig_tile_code decider = find_decider(assembler);
    ig_guard_overwritten_loads(assembler);
    if (assembler->for_native && stage->per_point && !ig_merge_codes(assembler)) return false;
    ig_bind_stores(assembler);
    int live = (int)(ig_allocate_registers(assembler) / ig_tile_lanes(assembler->tiling));
    if (stage->per_point && live > bytecode->live_bytes) bytecode->live_bytes = live;
    size_t bytes = sizeof(ig_tile_code) * (size_t)assembler->code_count;
    *routine = (ig_routine){stage->per_point, assembler->code_count,
                            ig_arena_copy(assembler->arena, assembler->codes, bytes), NULL};
    if (routine->codes && decider.instruction)
        routine->decider = ig_arena_copy(assembler->arena, &decider, sizeof decider);
    return routine->codes;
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

static bool assemble(ig_assembler *assembler, ig_arena *scratch, int threads, int live) {
    ig_bytecode *bytecode = assembler->bytecode;
    const ig_kernel *kernel = bytecode->kernel;
    int count = kernel->instruction_count, most = IG_CODES_PER_INSTRUCTION * count, totals = 0;
    for (int number = 0; number < count; number++)
        totals += ig_accumulates(kernel->instructions[number].op);
    assembler->row_offsets = IG_NEW(scratch, int64_t, count);
    assembler->first_stages = IG_NEW(scratch, const ig_stage *, count);
    assembler->is_saved = IG_NEW(scratch, bool, count);
    assembler->needed = IG_NEW(scratch, bool, count);
    assembler->forms = IG_NEW(scratch, ig_forms, count);
    assembler->codes = ig_arena_reserve(scratch, sizeof(ig_tile_code) * (size_t)most);
    assembler->scratch = IG_NEW(scratch, int, 3 * most);
    bytecode->operands =
        ig_arena_reserve(scratch, sizeof(ig_operand) * (size_t)(most * (kernel->stage_count + 1)));
    bytecode->totals = IG_NEW(assembler->arena, ig_total, totals);
    if (!assembler->row_offsets || !assembler->first_stages || !assembler->is_saved ||
        !assembler->needed || !assembler->forms || !assembler->codes || !assembler->scratch ||
        !bytecode->operands || !bytecode->totals)
        return false;

    ig_geometry *geometry = &bytecode->geometry;
    if (!assembler->for_native) live = live_bytes(kernel, assembler->scratch);
    ig_choose_geometry(bytecode->plan, kernel, live, threads, geometry);
    lay_out_row_values(assembler);
    choose_saved(assembler);
    for (; bytecode->routine_count < kernel->stage_count; bytecode->routine_count++)
        if (!add_routine(assembler, &kernel->stages[bytecode->routine_count],
                         &bytecode->routines[bytecode->routine_count]))
            return false;
    if (geometry->split == IG_SPLIT_CHAINED &&
        !add_routine(assembler, &kernel->stages[0], &bytecode->survey))
        return false;
    if (geometry->split == IG_SPLIT_BINS && !lay_out_bins(assembler)) return false;
    bytecode->register_bytes += assembler->owned_bytes;
    for (int operand = 0; operand < bytecode->operand_count; operand++)
        bytecode->operands[operand].offset += assembler->owned_bytes;
    bytecode->operands = ig_arena_copy(assembler->arena, bytecode->operands,
                                       sizeof(ig_operand) * (size_t)bytecode->operand_count);
    return bytecode->operands;
}

/* `live` is the bytes that a lane is taken to have in registers beside compiled code. */
static ig_bytecode *assemble_once(ig_arena *arena, const ig_bytecode *empty, int threads,
                                  bool for_native, int live) {
    ig_bytecode *bytecode = ig_arena_copy(arena, empty, sizeof *empty);
    ig_arena scratch = {0};
    ig_assembler assembler = {.arena = arena, .bytecode = bytecode, .for_native = for_native};
    bool assembled = bytecode && assemble(&assembler, &scratch, threads, live);
    ig_arena_free(&scratch);
    return assembled ? bytecode : NULL;
}

/* Compiled code needs few registers or none, and a first attempt shows how many. */
ig_bytecode *ig_assemble(ig_arena *arena, const ig_bytecode *request, int threads,
                         bool for_native) {
    ig_bytecode empty = {.plan = request->plan,
                         .step = request->step,
                         .loops = request->loops,
                         .hands_over = request->hands_over,
                         .kernel = &request->plan->steps[request->step].kernel};
    ig_bytecode *bytecode = assemble_once(arena, &empty, threads, for_native, 0);
    if (!for_native || !bytecode || !bytecode->live_bytes) return bytecode;
    return assemble_once(arena, &empty, threads, true,
                         (int)ig_lesser(NATIVE_CROWDING * bytecode->live_bytes, MOST_NATIVE_LIVE));
}
