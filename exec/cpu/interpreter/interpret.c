#include "exec/cpu/interpreter/interpret.h"

#include <string.h>

#include "exec/cpu/interpreter/borders.h"
#include "graph/core/bytes.h"

static int64_t position_of(const ig_thread_frame *frame, const ig_place *place) {
    int64_t position = place->offset;
    for (int axis = frame->rank - 1; axis >= 0; axis--)
        position += frame->at[axis] * place->strides[axis];
    return position;
}

static int64_t position_in_box(const ig_thread_frame *frame, const ig_place *place) {
    int64_t position = 0;
    for (int axis = frame->rank - 1; axis >= 0; axis--)
        position += (frame->at[axis] - frame->start[axis]) * place->strides[axis];
    return position;
}

static inline char *address_of(const ig_thread_frame *frame, const ig_place *place) {
    if (place->slot == IG_SLOT_ROWS)
        return frame->rows + place->offset + position_in_box(frame, place) * place->width;
    return (char *)frame->buffers[place->buffer] + position_of(frame, place) * place->width;
}

static void *register_of(const ig_thread_frame *frame, int operand) {
    return frame->registers + frame->bytecode->operands[operand].offset;
}

static bool fills_lanes(const ig_tile_block *block) {
    return block->rows * block->width == block->lanes;
}

/* A narrower last tile has a smaller pitch, which the place's rows no longer match. */
static bool is_aligned_with(const ig_place *place, const ig_tile_block *block) {
    return block->rows == 1 || place->row == block->pitch;
}

/* Whether the register holds this tile already. If not, the caller is about to copy it there. */
static bool is_memoised(ig_memo *memo, const void *start, const ig_tile_block *block) {
    if (memo->start == start && memo->rows >= block->rows && memo->width == block->width)
        return true;
    *memo = (ig_memo){start, block->rows, block->width};
    return false;
}

static void load(ig_thread_frame *frame, const ig_tile_code *code, const ig_tile_block *block) {
    const ig_place *place = &code->place;
    char *start = place->slot == IG_SLOT_LITERAL ? (char *)&code->instruction->immediate
                                                 : address_of(frame, place);
    if (code->forwards) {
        frame->operands[code->out] = start;
        return;
    }
    if (code->in_place && is_aligned_with(place, block) &&
        (place->slot == IG_SLOT_ROWS || fills_lanes(block) ||
         start - (char *)frame->buffers[place->buffer] <=
             (place->readable - block->lanes) * place->width)) {
        frame->operands[code->out] = start;
        return;
    }
    if (code->in_place) frame->operands[code->out] = register_of(frame, code->out);
    if (code->is_cached && is_memoised(&frame->memos[code->out], start, block)) return;
    code->move(&(ig_strided){frame->operands[code->out], block->pitch, 1},
               &(ig_strided){start, place->row, place->column}, block->rows, block->width);
}

static void load_bordered(ig_thread_frame *frame, const ig_tile_code *code,
                          const ig_tile_block *block) {
    if (code->is_cached && is_memoised(&frame->memos[code->out], code, block)) return;
    const ig_place *place = &code->place;
    const ig_access *access = &frame->bytecode->kernel->accesses[code->instruction->access];
    ig_bordered_tile tile = {
        .access = access,
        .copy_loops = frame->bytecode->loops->copy_loops,
        .buffer = access->buffer == IG_NONE ? NULL : frame->buffers[access->buffer],
        .size_class = IG_SIZE_CLASS(code->instruction->dtype),
        .rank = frame->rank,
        .outer = place->outer,
        .inner = place->inner,
        .at = frame->at,
        .rows = block->rows,
        .width = block->width,
        .position = position_of(
            frame, &(ig_place){.offset = access->map.offset, .strides = access->map.strides}),
        .last_in_place = INT64_MIN};
    if (code->opcode == IG_CODE_COPY) {
        tile.to = (ig_strided){address_of(frame, place), place->row, place->column};
        ig_load_bordered(&tile);
        return;
    }
    void **out = &frame->operands[code->out];
    if (code->in_place) tile.last_in_place = place->readable - block->lanes;
    tile.to = (ig_strided){code->in_place ? register_of(frame, code->out) : *out, block->pitch, 1};
    *out = ig_load_bordered(&tile);
}

static void bind(ig_thread_frame *frame, const ig_tile_code *code, const ig_tile_block *block) {
    bool fits = (code->is_exact || fills_lanes(block)) && is_aligned_with(&code->place, block);
    frame->operands[code->out] =
        fits ? address_of(frame, &code->place) : register_of(frame, code->out);
}

static void store(const ig_thread_frame *frame, const ig_tile_code *code,
                  const ig_tile_block *block) {
    const ig_operand *operand = &frame->bytecode->operands[code->in[0]];
    ig_strided to = {address_of(frame, &code->place), code->place.row, code->place.column};
    ig_strided from = {frame->operands[code->in[0]], code->forwards ? operand->row : block->pitch,
                       code->forwards ? operand->column : 1};
    if (from.start != to.start) code->move(&to, &from, block->rows, block->width);
}

static ig_indexed table_of(const ig_thread_frame *frame, const ig_tile_code *code) {
    const ig_bytecode *bytecode = frame->bytecode;
    const ig_access *access = &bytecode->kernel->accesses[code->instruction->access];
    const ig_place *place = &code->place;
    ig_indexed table = {{address_of(frame, place), place->row, place->column},
                        access->step,
                        access->limit,
                        0,
                        frame->hits,
                        code->is_far,
                        code->prefetches ? IG_PREFETCHED_BYTES : 0};
    if (frame->bins && code->instruction->op == IG_OP_SCATTER) {
        table.memory.start = frame->bins + bytecode->bin_offsets[code->instruction->access] +
                             position_of(frame, place) * place->width;
        if (bytecode->schedule->replicas > 1) table.replica = bytecode->bin_bytes / place->width;
    }
    return table;
}

static uint64_t extreme_of(const ig_thread_frame *frame, ig_op combine, ig_dtype dtype,
                           const void *row, int64_t width) {
    uint64_t found = ig_identity(combine, dtype);
    frame->bytecode->loops->accumulators->by_op[combine][IG_DTYPE_INDEX(dtype)].fold[IG_ALONG_ROWS](
        &found, 0, row, &(ig_tile_block){.rows = 1, .width = width});
    return found;
}

/* Makes the updates of one row that lie in the thread's share. Of sorted ones, that is nearly
 * always all or none. */
static void scatter_share(const ig_thread_frame *frame, const ig_tile_code *code,
                          const ig_indexed *table, ig_updates row, int64_t count) {
    const ig_bytecode *bytecode = frame->bytecode;
    ig_dtype dtype = ig_operand_of(bytecode->kernel, code->instruction, 0)->dtype;
    uint64_t first = (uint64_t)frame->share.first, end = (uint64_t)frame->share.end;
    uint64_t least = extreme_of(frame, IG_OP_MINIMUM, dtype, row.indices, count);
    uint64_t greatest = extreme_of(frame, IG_OP_MAXIMUM, dtype, row.indices, count);
    if (least >= end || greatest < first) return;
    if (least < first || greatest >= end) {
        ig_updates kept = {frame->filtered, frame->filtered + ig_filtered_bytes(count)};
        if (code->has_one_update) kept.values = row.values, row.values = NULL;
        count = bytecode->loops->indexers
                    ->filter[IG_SIZE_CLASS(code->instruction->dtype)][IG_SIZE_CLASS(dtype)](
                        kept, row, count, first, end);
        row = kept;
    }
    code->index(row.values, row.indices, table, &(ig_tile_block){1, count, count, 0});
}

static void scatter_shares(const ig_thread_frame *frame, const ig_tile_code *code,
                           const ig_tile_block *block) {
    ig_indexed table = table_of(frame, code);
    int64_t index_width = ig_width(frame->bytecode->operands[code->in[0]].dtype);
    int64_t width = code->place.width;
    char *indices = frame->operands[code->in[0]], *values = frame->operands[code->in[1]];
    for (int64_t r = 0; r < block->rows; r++, indices += block->pitch * index_width) {
        scatter_share(frame, code, &table, (ig_updates){indices, values}, block->width);
        table.memory.start = (char *)table.memory.start + table.memory.row * width;
        if (!code->has_one_update) values += block->pitch * width;
    }
}

static void index_tile(const ig_thread_frame *frame, const ig_tile_code *code,
                       const ig_tile_block *block) {
    ig_indexed table = table_of(frame, code);
    ig_tile_block one_row = {1, block->rows * block->width, block->rows * block->width,
                             block->lanes};
    bool joins =
        block->pitch == block->width && table.memory.row == block->width * table.memory.column;
    code->index(frame->operands[code->opcode == IG_CODE_GATHER ? code->out : code->in[1]],
                frame->operands[code->in[0]], &table, joins ? &one_row : block);
}

static int64_t index_at(const void *indices, ig_dtype dtype, int64_t row) {
    switch (ig_width(dtype)) {
    case 1: return ((const uint8_t *)indices)[row];
    case 2: return ((const uint16_t *)indices)[row];
    case 4: return ((const uint32_t *)indices)[row];
    default: return ((const int64_t *)indices)[row];
    }
}

static bool is_in_share(const ig_thread_frame *frame, int64_t index) {
    return !frame->filtered || (index >= frame->share.first && index < frame->share.end);
}

/* Gathers or scatters whole rows. Their places are far apart, so each is asked for a little
 * early. */
static void index_rows(const ig_thread_frame *frame, const ig_tile_code *code,
                       const ig_tile_block *block) {
    enum { AHEAD = 8 };
    ig_indexed table = table_of(frame, code);
    const void *indices = frame->operands[code->in[0]];
    ig_dtype dtype = frame->bytecode->operands[code->in[0]].dtype;
    bool gathers = code->opcode == IG_CODE_GATHER_ROWS;
    int64_t width = code->place.width;
    char *tile = frame->operands[gathers ? code->out : code->in[1]], *start = table.memory.start;
    int64_t pitch = code->forwards ? frame->bytecode->operands[code->in[1]].row : block->pitch;
    ig_tile_block one_row = {1, block->width, block->width, 0};
    for (int64_t r = -AHEAD; r < block->rows; r++) {
        int64_t next = r + AHEAD;
        if (next < block->rows && (gathers || is_in_share(frame, index_at(indices, dtype, next))))
            __builtin_prefetch(
                start +
                (next * table.memory.row + index_at(indices, dtype, next) * table.step) * width);
        if (r < 0 || !(gathers || is_in_share(frame, index_at(indices, dtype, r)))) continue;
        char *row =
            start + (r * table.memory.row + index_at(indices, dtype, r) * table.step) * width;
        char *own = tile + r * pitch * width;
        if (table.memory.column != 1)
            code->move(&(ig_strided){own, 0, 1}, &(ig_strided){row, 0, table.memory.column}, 1,
                       block->width);
        else if (!gathers && table.hits)
            frame->bytecode->loops->indexers->counted_add(table.hits, (float *)row, (float *)own,
                                                          block->width);
        else if (gathers || !code->fold)
            memcpy(gathers ? own : row, gathers ? row : own, (size_t)(block->width * width));
        else
            code->fold(row, 0, own, &one_row);
    }
}

/* `greatest` is of some of the CHECK's operands. */
static void check(const ig_thread_frame *frame, const ig_instruction *own, ig_flag greatest) {
    if (greatest <= ig_operand_of(frame->bytecode->kernel, own, 1)->immediate) return;
    ig_flag *flag = &frame->faults[own->immediate], old = __atomic_load_n(flag, __ATOMIC_RELAXED);
    while (old < greatest && !__atomic_compare_exchange_n(flag, &old, greatest, true,
                                                          __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        continue;
}

static void check_tile(const ig_thread_frame *frame, const ig_tile_code *code,
                       const ig_tile_block *block) {
    ig_flag greatest = 0;
    code->fold(&greatest, 0, frame->operands[code->in[0]], block);
    check(frame, code->instruction, greatest);
}

static void reduce(const ig_thread_frame *frame, const ig_tile_code *code,
                   const ig_tile_block *block) {
    char *total = address_of(frame, &code->place);
    const char *row = frame->operands[code->in[0]];
    if (!code->probes || block->width <= IG_LANE_MULTIPLE) {
        code->fold(total, code->place.row, row, block);
        return;
    }
    char absorbing = (char)ig_absorbing_element(frame->bytecode->kernel, code->instruction);
    for (int64_t r = 0; r < block->rows; r++, total += code->place.row, row += block->pitch) {
        if (*total != absorbing)
            code->fold(total, 0, row, &(ig_tile_block){.rows = 1, .width = IG_LANE_MULTIPLE});
        if (*total != absorbing)
            code->fold(total, 0, row, &(ig_tile_block){.rows = 1, .width = block->width});
    }
}

static void find(const ig_thread_frame *frame, const ig_tile_code *code,
                 const ig_tile_block *block) {
    const ig_total *total = ig_total_found(frame->bytecode, code->place.offset);
    int64_t position = position_in_box(frame, &code->place);
    code->find(frame->rows + total->offset + position * total->width,
               (int64_t *)(frame->rows + total->places) + position, code->place.row,
               frame->operands[code->in[0]], block,
               frame->at[__builtin_ctz(frame->bytecode->kernel->row_axes)], total->absorbing);
}

static void sum(const ig_thread_frame *frame, const ig_tile_code *code,
                const ig_tile_block *block) {
    const ig_total *total = frame->bytecode->totals;
    while (total->offset != code->place.offset) total++;
    char *at = frame->rows + position_in_box(frame, &code->place) * total->width;
    code->sum(at + total->offset, at + total->errors, code->place.row, frame->operands[code->in[0]],
              block);
}

static int64_t port_at(const ig_thread_frame *frame, const ig_place *place) {
    switch (place->slot) {
    case IG_NONE: return position_of(frame, place);
    case IG_SLOT_REGISTER: return (intptr_t)frame->operands[place->buffer] + place->offset;
    case IG_SLOT_CHECK: return 0;
    default: return (intptr_t)address_of(frame, place);
    }
}

static void run_native(const ig_thread_frame *frame, const ig_native_code *native) {
    const ig_nest *nest = native->bound.nest;
    int64_t *scalars = frame->arguments;
#ifndef NDEBUG /* so that code which reads what only an earlier call wrote fails its tests */
    memset(scalars, 0x55, (size_t)native->emitted->argument_bytes);
#endif
    int first = ig_stride_scalar(nest, 0, 0);
    memcpy(scalars + first, native->bound.scalars + first,
           sizeof *scalars * (size_t)(ig_scalar_count(nest) - first));
    for (int loop = 0; loop < nest->loop_count; loop++) {
        int axis = native->bound.loop_axes[loop];
        scalars[ig_count_scalar(nest, loop)] =
            ig_lesser(native->extents[axis], frame->end[axis] - frame->at[axis]);
    }
    for (int port = 0; port < nest->port_count; port++) {
        const ig_place *place = &native->ports[port];
        scalars[ig_port_scalar(port)] = port_at(frame, place);
        if (place->slot == IG_SLOT_REGISTER && place->row && native->pitch_loop != IG_NONE)
            scalars[ig_stride_scalar(nest, port, native->pitch_loop)] =
                frame->blocks[false].pitch * place->width;
    }
    native->emitted->call(scalars);
    for (int port = 0; native->checks && port < nest->port_count; port++) {
        if (native->ports[port].slot != IG_SLOT_CHECK) continue;
        const ig_instruction *own =
            &frame->bytecode->kernel->instructions[native->ports[port].buffer];
        check(frame, own, ig_wrap_bits(own->dtype, (ig_bits)scalars[ig_port_scalar(port)]));
    }
}

static void run_code(ig_thread_frame *frame, const ig_tile_code *code, const ig_tile_block *block) {
    void **operands = frame->operands;
    const ig_place *place = &code->place;
    switch (code->opcode) {
    case IG_CODE_APPLY: break;
    case IG_CODE_NATIVE: run_native(frame, code->native); break;
    case IG_CODE_LOAD: load(frame, code, block); break;
    case IG_CODE_BORDERED:
    case IG_CODE_COPY: load_bordered(frame, code, block); break;
    case IG_CODE_BIND: bind(frame, code, block); break;
    case IG_CODE_STORE: store(frame, code, block); break;
    case IG_CODE_SPREAD:
        code->move(&(ig_strided){operands[code->out], block->pitch, 1},
                   &(ig_strided){operands[code->in[0]], 1, 0}, block->rows, block->width);
        break;
    case IG_CODE_IOTA:
        frame->bytecode->loops->copy_loops->iota[IG_SIZE_CLASS(code->instruction->dtype)](
            operands[code->out], position_of(frame, place), place->row, place->column, block);
        break;
    case IG_CODE_GATHER: index_tile(frame, code, block); break;
    case IG_CODE_SCATTER:
        (frame->filtered ? scatter_shares : index_tile)(frame, code, block);
        break;
    case IG_CODE_GATHER_ROWS:
    case IG_CODE_SCATTER_ROWS: index_rows(frame, code, block); break;
    case IG_CODE_CHECK: check_tile(frame, code, block); break;
    case IG_CODE_REDUCE: reduce(frame, code, block); break;
    case IG_CODE_SUM: sum(frame, code, block); break;
    case IG_CODE_FIND: find(frame, code, block); break;
    case IG_CODE_SCAN:
        code->scan(operands[code->out], address_of(frame, place), place->row, operands[code->in[0]],
                   block);
        break;
    }
}

static void run_tile(ig_thread_frame *frame, const ig_routine *routine) {
    void **operands = frame->operands;
    for (const ig_tile_code *code = routine->codes, *end = code + routine->count; code < end;
         code++) {
        const ig_tile_block *block = &frame->blocks[code->per_row];
        if (code->opcode == IG_CODE_APPLY)
            code->apply(operands[code->out], operands[code->in[0]], operands[code->in[1]],
                        operands[code->in[2]], block->lanes);
        else
            run_code(frame, code, block);
    }
}

/* Moves to the box's next block in memory order, on the axes in `axes`. */
static bool advance(ig_thread_frame *frame, const int64_t *extents, unsigned axes) {
    for (int axis = frame->rank - 1; axis >= 0; axis--) {
        if (!(axes >> axis & 1)) continue;
        frame->at[axis] += extents[axis];
        if (frame->at[axis] < frame->end[axis]) return true;
        frame->at[axis] = frame->start[axis];
    }
    return false;
}

bool ig_can_exit_early(const ig_thread_frame *frame, const ig_routine *routine) {
    const ig_total *early_exit = routine->early_exit;
    if (!early_exit) return false;
    const char *totals = frame->rows + early_exit->offset;
    size_t width = (size_t)early_exit->width,
           others = (size_t)frame->bytecode->schedule->kept_points - 1;
    return !memcmp(totals, &early_exit->absorbing, width) &&
           ig_same_bytes(totals, totals + width, others * width);
}

static void run_tiles(ig_thread_frame *frame, const ig_routine *routine) {
    const ig_tiling *tiling = &frame->bytecode->schedule->tilings[routine->per_point];
    unsigned axes = routine->per_point ? ~0U : ~frame->bytecode->kernel->row_axes;
    int64_t extents[IG_AXIS_SLOTS];
    ig_tile_extents(tiling, extents);
    do {
        int64_t width =
            ig_lesser(tiling->width, frame->end[tiling->inner] - frame->at[tiling->inner]);
        int64_t rows =
            ig_lesser(tiling->rows, frame->end[tiling->outer] - frame->at[tiling->outer]);
        int64_t pitch = width == tiling->width ? tiling->pitch : width;
        frame->blocks[false] = (ig_tile_block){
            rows, width, pitch, ig_align_up((rows - 1) * pitch + width, IG_LANE_MULTIPLE)};
        frame->blocks[true] = (ig_tile_block){1, rows, rows, ig_align_up(rows, IG_LANE_MULTIPLE)};
        run_tile(frame, routine);
    } while (!ig_can_exit_early(frame, routine) && advance(frame, extents, axes));
}

void ig_interpret(ig_thread_frame *frame, const ig_routine *routine) {
    memcpy(frame->at, frame->start, sizeof frame->at);
    if (!routine->is_whole) {
        run_tiles(frame, routine);
        return;
    }
    const ig_native_code *native = routine->codes->native;
    do run_native(frame, native);
    while (!ig_can_exit_early(frame, routine) && advance(frame, native->extents, ~0U));
}
