#include "exec/cpu/interpreter/fragments.h"

#include "exec/cpu/emitter/instruction_set.h"
#include "fuse/layout.h"
#include "fuse/schedule/cost.h"

/* An instruction adds at most three: the load, the combining and the store of a total. */
enum { MOST_ADDED = 3 };

static const int64_t no_strides[IG_MAX_AXES];
/* From the right start, these are 1 on any one axis and 0 on the others. */
static const int64_t unit_strides[2 * IG_MAX_AXES] = {[IG_MAX_AXES - 1] = 1};

static const ig_kernel *whole_kernel(const ig_cutting *cutting) {
    return cutting->assembler->bytecode->kernel;
}

bool ig_begin_cutting(ig_cutting *cutting, ig_assembler *assembler, const int64_t *extents) {
    const ig_bytecode *bytecode = assembler->bytecode;
    const ig_kernel *whole = bytecode->kernel;
    ig_arena *scratch = assembler->scratch_arena;
    size_t count = (size_t)whole->instruction_count, most = count * (1 + MOST_ADDED);
    *cutting = (ig_cutting){
        .assembler = assembler,
        .fragment = {.kernel = {.kind = whole->kind,
                                .rank = whole->rank,
                                .row_axes = whole->row_axes,
                                .instruction_count = whole->instruction_count,
                                .accesses =
                                    ig_arena_reserve(scratch, sizeof(ig_access) * 2 * count),
                                .instructions =
                                    ig_arena_reserve(scratch, sizeof(ig_instruction) * most)},
                     .overwrites = ig_works_in_place(whole)},
        .places = ig_arena_reserve(scratch, sizeof(ig_place) * 2 * count),
        .hints = IG_NEW(scratch, ig_hint, 2 * count),
        .is_listed = IG_NEW(scratch, bool, count),
        .listed =
            ig_arena_reserve(scratch, sizeof(int) * (most + count * (size_t)whole->stage_count)),
        .operands = IG_NEW(scratch, int, count)};
    ig_fragment *fragment = &cutting->fragment;
    fragment->hints = cutting->hints;
    fragment->cut_axes = bytecode->schedule->cut_axes;
    for (int axis = 0; axis < whole->rank; axis++) {
        int64_t box = bytecode->schedule->box[axis];
        int64_t size = fragment->kernel.sizes[axis] = ig_lesser(extents[axis], box);
        fragment->cut_axes |= (unsigned)(box % size || whole->sizes[axis] % size) << axis;
        fragment->moving_axes |= (unsigned)(size < whole->sizes[axis]) << axis;
    }
    if (!fragment->kernel.accesses || !fragment->kernel.instructions || !cutting->places ||
        !cutting->hints || !cutting->is_listed || !cutting->listed || !cutting->operands)
        return false;
    memcpy(fragment->kernel.instructions, whole->instructions, sizeof(ig_instruction) * count);
    for (size_t number = 0; number < count; number++)
        fragment->kernel.instructions[number].access = IG_NONE;
    return true;
}

void ig_begin_cut_stage(ig_cutting *cutting, bool per_point) {
    ig_kernel *kernel = &cutting->fragment.kernel;
    kernel->stages[kernel->stage_count++] = (ig_stage){per_point, 0, cutting->listed};
    memset(cutting->is_listed, 0, sizeof(bool) * (size_t)whole_kernel(cutting)->instruction_count);
}

static int list(ig_cutting *cutting, int number) {
    ig_kernel *kernel = &cutting->fragment.kernel;
    kernel->stages[kernel->stage_count - 1].count++;
    return *cutting->listed++ = number;
}

/* False if it was listed already. */
static bool list_once(ig_cutting *cutting, int number) {
    if (cutting->is_listed[number]) return false;
    cutting->is_listed[list(cutting, number)] = true;
    return true;
}

/* Only the plan's buffers and positions are shared between accesses. */
static int add_access(ig_cutting *cutting, ig_place place) {
    ig_kernel *kernel = &cutting->fragment.kernel;
    int number = kernel->access_count++;
    ig_access *access = &kernel->accesses[number];
    *access = (ig_access){.buffer = place.slot == IG_SLOT_BUFFER ? place.buffer
                                    : place.slot == IG_NONE      ? IG_NONE
                                                                 : IG_NONE - 1 - number,
                          .map.offset = place.slot >= IG_NONE ? place.offset : 0};
    memcpy(access->map.strides, place.strides, sizeof(int64_t) * (size_t)kernel->rank);
    cutting->places[number] = place;
    return number;
}

static ig_instruction moving(const ig_cutting *cutting, ig_op op, ig_dtype dtype, int value,
                             int access) {
    return (ig_instruction){.op = op,
                            .dtype = dtype,
                            .operands = {value, IG_NONE, IG_NONE},
                            .access = access,
                            .range = ig_interval_of(dtype),
                            .varies = ig_map_axes(&cutting->fragment.kernel.accesses[access].map)};
}

static int append(ig_cutting *cutting, ig_instruction instruction) {
    ig_kernel *kernel = &cutting->fragment.kernel;
    kernel->instructions[kernel->instruction_count] = instruction;
    return list(cutting, kernel->instruction_count++);
}

/* A sum of floats is slow enough, and reads enough else, to lose the hardware's prefetcher. Its
 * matrix may be far away even if it is small, as one of a network's many is. */
static bool streams_into_float_sum(const ig_assembler *assembler, const ig_instruction *load) {
    const ig_kernel *kernel = assembler->bytecode->kernel;
    return kernel->stage_count == 2 && ig_is_row_axis(kernel, assembler->tiling->inner) &&
           ig_depends_on_order(kernel) && load->varies & ~kernel->row_axes;
}

/* Memory would lie idle while a kernel passes over its rows again, or while one of the
 * interpreter's loops runs. So loads ask for the rows of the next box, or for the next tile. */
static ig_hint hint_for(const ig_cutting *cutting, const ig_instruction *instruction) {
    const ig_assembler *assembler = cutting->assembler;
    const ig_bytecode *bytecode = assembler->bytecode;
    const ig_tiling *tiling = assembler->tiling;
    if (instruction->op == IG_OP_STORE)
        return (ig_hint){.streams = ig_should_emit_streams(assembler, instruction,
                                                           cutting->fragment.kernel.sizes)};
    ig_place place = ig_place_in_memory(assembler, instruction, false);
    if (instruction->op == IG_OP_GATHER)
        return (ig_hint){.has_slack = bytecode->plan->buffers[place.buffer].has_slack};
    if (instruction->op != IG_OP_LOAD || place.column != 1 ||
        bytecode->plan->buffers[place.buffer].window ||
        ig_kernel_points(bytecode->kernel, instruction->varies) * place.width <=
            IG_SCALED(ig_l1_bytes(bytecode->plan->target.caches)))
        return (ig_hint){0};
    if (!cutting->is_part && streams_into_float_sum(assembler, instruction))
        return (ig_hint){.ahead = IG_PREFETCHED_BYTES / 4 / place.width};
    if (!bytecode->schedule->outgrows_cache) return (ig_hint){0};
    if (bytecode->kernel->stage_count > 2 && ig_is_row_axis(bytecode->kernel, tiling->inner))
        return (ig_hint){.ahead = bytecode->schedule->box[tiling->outer] * place.row};
    return (ig_hint){.ahead = cutting->is_part && tiling->rows == 1 ? tiling->width : 0};
}

void ig_cut_instruction(ig_cutting *cutting, int number) {
    const ig_kernel *whole = whole_kernel(cutting);
    const ig_instruction *instruction = &whole->instructions[number];
    ig_kernel *kernel = &cutting->fragment.kernel;
    int *access = &kernel->instructions[number].access;
    if (!list_once(cutting, number) || *access != IG_NONE) return;
    if (instruction->op == IG_OP_CHECK)
        *access = add_access(
            cutting, (ig_place){.slot = IG_SLOT_CHECK, .buffer = number, .strides = no_strides});
    if (instruction->op == IG_OP_ARG_REDUCE)
        *access = add_access(
            cutting,
            (ig_place){.slot = IG_NONE,
                       .strides = &unit_strides[IG_MAX_AXES - 1 - __builtin_ctz(whole->row_axes)]});
    if (instruction->access == IG_NONE) return;
    *access = add_access(cutting, ig_place_in_memory(cutting->assembler, instruction, false));
    kernel->accesses[*access].step = whole->accesses[instruction->access].step;
    kernel->accesses[*access].limit = whole->accesses[instruction->access].limit;
    cutting->hints[*access] = hint_for(cutting, instruction);
}

static void load_from(ig_cutting *cutting, int number, ig_place place) {
    ig_instruction *instruction = &cutting->fragment.kernel.instructions[number];
    *instruction =
        moving(cutting, IG_OP_LOAD, instruction->dtype, IG_NONE, add_access(cutting, place));
    instruction->varies |= whole_kernel(cutting)->instructions[number].varies;
    instruction->range = whole_kernel(cutting)->instructions[number].range;
}

void ig_cut_leaf(ig_cutting *cutting, int number) {
    ig_op op = whole_kernel(cutting)->instructions[number].op;
    if (op == IG_OP_LOAD || op == IG_OP_CONSTANT)
        ig_cut_instruction(cutting, number);
    else if (list_once(cutting, number))
        load_from(cutting, number, ig_place_among_rows(cutting->assembler, number, false));
}

/* `strides` is filled in for the place to point at. */
static ig_place place_of_operand(ig_cutting *cutting, int operand, int64_t *strides) {
    const ig_tiling *tiling = cutting->assembler->tiling;
    const ig_operand *own = &cutting->assembler->bytecode->operands[operand];
    bool has_pitch = !own->per_row && tiling->rows > 1;
    cutting->has_pitch |= has_pitch;
    cutting->operands[cutting->input_count + cutting->output_count] = operand;
    strides[tiling->inner] = !own->per_row;
    strides[tiling->outer] = own->per_row ? 1 : has_pitch * tiling->pitch;
    return (ig_place){.slot = IG_SLOT_REGISTER,
                      .buffer = operand,
                      .width = ig_width(own->dtype),
                      .strides = strides,
                      .row = has_pitch};
}

void ig_cut_input(ig_cutting *cutting, int number, int operand) {
    if (!list_once(cutting, number)) return;
    load_from(cutting, number, place_of_operand(cutting, operand, (int64_t[IG_AXIS_SLOTS]){0}));
    cutting->input_count++;
}

static void store_at(ig_cutting *cutting, int number, ig_place place) {
    const ig_instruction *value = &cutting->fragment.kernel.instructions[number];
    ig_instruction store =
        moving(cutting, IG_OP_STORE, value->dtype, number, add_access(cutting, place));
    store.varies |= value->varies;
    append(cutting, store);
}

void ig_cut_saved(ig_cutting *cutting, int number) {
    store_at(cutting, number, ig_place_among_rows(cutting->assembler, number, false));
}

void ig_cut_output(ig_cutting *cutting, int number, int operand) {
    store_at(cutting, number, place_of_operand(cutting, operand, (int64_t[IG_AXIS_SLOTS]){0}));
    cutting->output_count++;
}

void ig_cut_merging_stage(ig_cutting *cutting) {
    ig_fragment *fragment = &cutting->fragment;
    const ig_stage *stage = fragment->kernel.stages;
    for (int k = 0; k < stage->count; k++) {
        int number = stage->instructions[k];
        ig_instruction reduce = fragment->kernel.instructions[number];
        if (reduce.op != IG_OP_REDUCE) continue;
        if (!fragment->merges) ig_begin_cut_stage(cutting, false);
        fragment->merges = true;
        fragment->kernel.instructions[number].range = ig_interval_of(reduce.dtype);
        int access = add_access(cutting, ig_place_among_rows(cutting->assembler, number, false));
        ig_instruction load = moving(cutting, IG_OP_LOAD, reduce.dtype, IG_NONE, access);
        int merged =
            append(cutting, (ig_instruction){.op = reduce.combine,
                                             .dtype = reduce.dtype,
                                             .operands = {number, append(cutting, load), IG_NONE},
                                             .access = IG_NONE,
                                             .varies = load.varies | reduce.varies,
                                             .range = load.range});
        append(cutting, moving(cutting, IG_OP_STORE, reduce.dtype, merged, access));
    }
}

bool ig_schedule_cutting(const ig_cutting *cutting, ig_vector_schedule *schedule) {
    const ig_instruction_set *set = cutting->assembler->bytecode->set;
    ig_vector_sizes sizes = {set->vector_bytes, set->vector_registers, set->segment_bytes,
                             set->table_bytes};
    return ig_schedule_vectors(&cutting->fragment, sizes, schedule);
}

static void bind_ports(const ig_cutting *cutting, ig_native_code *native) {
    for (int port = 0; port < native->bound.nest->port_count; port++) {
        ig_binding binding = native->bound.bindings[port];
        ig_place *place = &native->ports[port];
        *place = cutting->places[binding.access];
        place->offset += binding.offset * (place->slot >= IG_NONE ? 1 : place->width);
        if (place->slot == IG_SLOT_REGISTER) place->strides = no_strides;
        native->checks |= place->slot == IG_SLOT_CHECK;
        cutting->assembler->bytecode->streams |= cutting->hints[binding.access].streams;
    }
}

/* A register's pitch follows the width of the tile, so where the code has it built in, the width
 * must not change either. */
static unsigned fixed_axes(const ig_cutting *cutting, const ig_vector_schedule *schedule) {
    const ig_kernel *kernel = &cutting->fragment.kernel;
    const ig_tiling *tiling = cutting->assembler->tiling;
    unsigned axes = 0;
    for (int axis = 0; axis < kernel->rank; axis++)
        if (kernel->sizes[axis] > 1 &&
            (!(schedule->loop_axes >> axis & 1) || axis == schedule->fold_axis))
            axes |= 1U << axis;
    if (cutting->has_pitch && (axes >> tiling->outer & 1 || tiling->outer == schedule->lane_axis))
        axes |= 1U << tiling->inner;
    return axes;
}

bool ig_finish_cutting(ig_cutting *cutting, const ig_vector_schedule *schedule) {
    ig_assembler *assembler = cutting->assembler;
    ig_bytecode *bytecode = assembler->bytecode;
    ig_native_code *native = IG_NEW(assembler->arena, ig_native_code, 1);
    if (!native || !ig_bind_nest(assembler->arena, bytecode->set, &cutting->fragment, schedule,
                                 &native->bound))
        return false;
    memcpy(native->extents, cutting->fragment.kernel.sizes, sizeof native->extents);
    native->pitch_loop = IG_NONE;
    for (int loop = 0; loop < native->bound.nest->loop_count && cutting->has_pitch; loop++)
        if (native->bound.loop_axes[loop] == assembler->tiling->outer) native->pitch_loop = loop;
    native->input_count = cutting->input_count;
    native->output_count = cutting->output_count;
    native->operands =
        ig_arena_copy(assembler->arena, cutting->operands,
                      sizeof(int) * (size_t)(cutting->input_count + cutting->output_count));
    native->ports = IG_NEW(assembler->arena, ig_place, native->bound.nest->port_count);
    if (!native->operands || !native->ports) return false;
    bind_ports(cutting, native);
    native->next = bytecode->natives;
    bytecode->natives = native;
    bytecode->fixed_axes |= fixed_axes(cutting, schedule);
    assembler->codes[assembler->code_count++] = (ig_tile_code){.opcode = IG_CODE_NATIVE,
                                                               .is_exact = true,
                                                               .out = IG_NONE,
                                                               .in = {IG_NONE, IG_NONE, IG_NONE},
                                                               .native = native};
    return true;
}
