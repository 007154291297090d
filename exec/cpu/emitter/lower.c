/* Lowers a nest's loops and its elementwise ops to a vector form. */
#include "exec/cpu/emitter/legalise.h"
#include "exec/cpu/emitter/lowering.h"
#include "exec/system/thread.h"
#include "fuse/schedule/lanes.h"
#include "graph/core/sizes.h"

enum { MOST_ROUNDING_OPS = 3 };

static bool is_per_point(const ig_nest *nest, int stage) { return nest->per_point >> stage & 1; }

/* A row's value in each of the row's lanes. */
static const int *spread(const ig_lowering *state, int value) {
    ig_dtype dtype = (ig_dtype)state->nest->ops[value].dtype;
    int count = ig_vector_count(state, dtype), width = ig_width(dtype);
    int bytes = state->form->vector_bytes, last_row = state->lanes - 1;
    int *vectors = IG_WORKSPACE_NEW(state->form->space, int, count);
    for (int k = 0; k < count; k++) {
        ig_pick picks[IG_WIDEST_VECTOR];
        int first = ig_turn_to_vector(state, dtype, k);
        for (int byte = 0; byte < bytes; byte++) {
            int row = state->nest->lanes_in_row ? 0 : (first + byte / width) / state->fold;
            int from = (row < last_row ? row : last_row) * width + byte % width;
            picks[byte] = (ig_pick){state->vectors[value][from / bytes], from % bytes};
        }
        vectors[k] = state->form->set->sequences->shuffle(state->form, picks);
    }
    return vectors;
}

const int *ig_operand_vectors(const ig_lowering *state, const ig_nest_op *op, int k) {
    const ig_nest *nest = state->nest;
    int value = op->operands[k];
    if (value == IG_NONE) return NULL;
    if (nest->ops[value].stage < state->stage && is_per_point(nest, state->stage) &&
        (nest->lanes_in_row || nest->fold_in_row))
        return spread(state, value);
    return state->vectors[value];
}

int ig_without_garbage(const ig_lowering *state, ig_dtype dtype, int vector, int k,
                       ig_bits filler) {
    ig_vector_form *form = state->form;
    int lanes = ig_lanes_of(state, dtype), used = 0;
    uint8_t mask[IG_WIDEST_VECTOR] = {0};
    for (int lane = 0, point = k * lanes; lane < lanes && point < ig_point_count(state);
         lane++, point++) {
        if (ig_is_idle(state, point)) continue;
        memset(&mask[lane * ig_width(dtype)], 0xFF, (size_t)ig_width(dtype));
        used++;
    }
    if (used == lanes) return vector;
    if (!used) return ig_splat(form, dtype, filler);
    return ig_lanes_where(form, ig_vector_of(form, mask), vector, ig_splat(form, dtype, filler));
}

static bool is_constant(const ig_nest_op *op) {
    return op->op == IG_OP_CONSTANT || op->op == IG_NEST_LITERAL;
}

/* Vector `k` of an i32 value as saturated i16, if the value is an UNZIP that has then only been
 * rounded. Packing puts the lanes in order by itself. Otherwise IG_NONE. */
static int pack_zipped(const ig_lowering *state, int value, int k) {
    const ig_nest_op *ops = state->nest->ops, *op = &ops[value], *steps[MOST_ROUNDING_OPS];
    int count = 0, halves[2];
    for (; op->op != IG_NEST_UNZIP; op = &ops[op->operands[0]]) {
        bool rounds = op->op == IG_LANE_RIGHT_SHIFT_BY ||
                      (op->op == IG_OP_ADD && is_constant(&ops[op->operands[1]]));
        if (!rounds || count == MOST_ROUNDING_OPS) return IG_NONE;
        steps[count++] = op;
    }
    if (op->stage != state->stage) return IG_NONE;
    for (int half = 0; half < 2; half++) {
        halves[half] = state->vectors[op->operands[half]][k];
        for (const ig_nest_op **step = steps + count; step-- > steps;)
            halves[half] = (*step)->op == IG_OP_ADD
                               ? ig_lanes(state->form, IG_OP_ADD, IG_I32, halves[half],
                                          *state->vectors[(*step)->operands[1]])
                               : ig_lanes_by(state->form, (*step)->op, (ig_dtype)(*step)->from,
                                             halves[half], (*step)->immediate);
    }
    return ig_lanes(state->form, IG_LANE_PACK, IG_I16, halves[0], halves[1]);
}

static int narrow_zipped(const ig_lowering *state, const ig_nest_op *op, int k) {
    if (op->op != IG_OP_SATURATE || op->from != IG_I32 || op->dtype == IG_U16) return IG_NONE;
    if (op->dtype == IG_I16) return pack_zipped(state, op->operands[0], k);
    int last = ig_vector_count(state, IG_I16) - 1;
    int shorts[] = {pack_zipped(state, op->operands[0], 2 * k),
                    pack_zipped(state, op->operands[0], 2 * k < last ? 2 * k + 1 : last)};
    if (shorts[0] == IG_NONE) return IG_NONE;
    return state->form->set->sequences->narrow(state->form, (ig_dtype)op->dtype, IG_I16, shorts,
                                               true);
}

static int convert(const ig_lowering *state, const ig_nest_op *op, const int *vectors, int k) {
    ig_vector_form *form = state->form;
    ig_dtype to = (ig_dtype)op->dtype, from = (ig_dtype)op->from;
    if (ig_width(to) == ig_width(from))
        return ig_is_float(to) == ig_is_float(from)
                   ? vectors[k]
                   : ig_lanes(form, IG_OP_CAST, from, vectors[k], IG_NONE);
    if (ig_width(to) > ig_width(from)) {
        int ratio = ig_width(to) / ig_width(from);
        return form->set->sequences->widen(form, to, from, vectors[k / ratio],
                                           k % ratio * ig_lanes_of(state, to));
    }
    int packed = narrow_zipped(state, op, k);
    if (packed != IG_NONE) return packed;
    int ratio = ig_width(from) / ig_width(to), count = ig_vector_count(state, from), sources[8];
    for (int n = 0; n < ratio; n++)
        sources[n] =
            k * ratio + n < count ? vectors[k * ratio + n] : sources[n - ig_power_below(n)];
    return form->set->sequences->narrow(form, to, from, sources, op->op == IG_OP_SATURATE);
}

/* Each piece of a result has come from half of a piece of the i16 that were zipped. */
static int unzip(ig_vector_form *form, int low, int high, int half) {
    ig_pick picks[IG_WIDEST_VECTOR];
    for (int byte = 0; byte < form->vector_bytes; byte++) {
        int piece = (half * form->vector_bytes + byte) / IG_PIECE;
        picks[byte] = (ig_pick){piece % 2 ? high : low, piece / 2 * IG_PIECE + byte % IG_PIECE};
    }
    return form->set->sequences->shuffle(form, picks);
}

static int lane_numbers(ig_vector_form *form, int width, int immediate) {
    int first = (immediate >> 8) * form->vector_bytes / 4;
    uint8_t bytes[IG_WIDEST_VECTOR] = {0};
    for (int byte = 0; byte < form->vector_bytes; byte += width)
        bytes[byte] = (uint8_t)((first + byte / width) & immediate);
    return ig_vector_of(form, bytes);
}

static int lower_vector(const ig_lowering *state, const ig_nest_op *op, const int *const *operands,
                        int k) {
    ig_vector_form *form = state->form;
    ig_dtype from = (ig_dtype)op->from;
    switch (op->op) {
    case IG_NEST_LITERAL: return ig_splat(form, from, (ig_bits)op->immediate);
    case IG_OP_CONSTANT:
        return form->set->sequences->load_repeated(
            form,
            (ig_location){IG_IN_SCALAR, (int16_t)ig_parameter_scalar(state->nest, op->immediate),
                          0},
            ig_width(from));
    case IG_NEST_LANE_NUMBERS: return lane_numbers(form, ig_width(from), op->immediate);
    case IG_LANE_PERMUTE: return ig_lanes(form, op->op, from, operands[0][k], operands[1][0]);
    case IG_OP_LOAD: return ig_lower_load(state, op, k);
    case IG_OP_IOTA: return ig_lower_iota(state, op, k);
    case IG_NEST_GATHER_FOLDS:
    case IG_NEST_GATHER_LANES:
    case IG_OP_GATHER: return ig_lower_gather(state, op, operands[0], k);
    case IG_NEST_TABLE: return ig_lower_table(state, op, operands[0][k]);
    case IG_OP_REINTERPRET: return operands[0][k];
    case IG_OP_CAST:
    case IG_OP_SATURATE: return convert(state, op, operands[0], k);
    case IG_NEST_MUL_WIDE:
        return ig_lanes(form, IG_LANE_MUL_LOWER + k % 2, from, operands[0][k / 2],
                        operands[1][k / 2]);
    case IG_NEST_UNZIP: return unzip(form, operands[0][k / 2], operands[1][k / 2], k % 2);
    case IG_NEST_FIELD:
        return ig_lanes_field(form, (ig_dtype)op->dtype, ig_width(from), operands[0][k],
                              op->immediate);
    case IG_LANE_ADD_DOT_PAIRS:
        return ig_add_dot(form, op->op, operands[0][k], operands[1][k], operands[2][k]);
    case IG_LANE_PERMUTE_PAIR:
        return ig_lanes_of_three(form, op->op, from, operands[0][k], operands[1][0],
                                 operands[2][0]);
    case IG_LANE_SELECT_BITS:
    case IG_OP_FMA:
        return ig_lanes_of_three(form, op->op, from, operands[0][k], operands[1][k],
                                 operands[2][k]);
    case IG_OP_WHERE: return ig_lanes_where(form, operands[0][k], operands[1][k], operands[2][k]);
    case IG_LANE_LEFT_SHIFT_BY:
    case IG_LANE_RIGHT_SHIFT_BY:
    case IG_LANE_ROUNDED_SHIFT_BY:
    case IG_LANE_ROTATE_BY: return ig_lanes_by(form, op->op, from, operands[0][k], op->immediate);
    default:
        return ig_lanes(form, op->op, from, operands[0][k], operands[1] ? operands[1][k] : IG_NONE);
    }
}

static void lower_value(const ig_lowering *state, int number) {
    const ig_nest_op *op = &state->nest->ops[number];
    const int *operands[3];
    for (int k = 0; k < 3; k++) operands[k] = ig_operand_vectors(state, op, k);
    int count = ig_vector_count(state, (ig_dtype)op->dtype);
    int *vectors = ig_workspace_reserve(state->form->space, sizeof(int) * (size_t)count);
    for (int k = 0; k < count; k++) {
        ig_turn_to_vector(state, (ig_dtype)op->dtype, k);
        vectors[k] = k && is_constant(op) ? vectors[0] : lower_vector(state, op, operands, k);
    }
    state->vectors[number] = vectors;
}

static void lower_step(const ig_lowering *state) {
    for (int number = 0; number < state->nest->op_count; number++) {
        const ig_nest_op *op = &state->nest->ops[number];
        if (op->stage != state->stage || op->op == IG_OP_STORE || op->op == IG_NEST_TOTAL) continue;
        if (op->op == IG_OP_CHECK)
            ig_lower_check(state, op);
        else if (op->op == IG_NEST_ACCUMULATE)
            ig_lower_term(state, number);
        else if (op->op == IG_NEST_PREFETCH)
            ig_lower_prefetch(state, op);
        else
            lower_value(state, number);
    }
    ig_carry_totals(state);
    ig_carry_checks(state);
    ig_lower_stores(state);
    state->form->chunk = 0;
}

/* Overlapping steps can be moved to whole cache lines of one store. */
static void align_stores(const ig_nest *nest, ig_loop *loop) {
    for (const ig_nest_op *op = nest->ops; op < nest->ops + nest->op_count && nest->fold == 1;
         op++) {
        const ig_nest_port *port = op->op == IG_OP_STORE ? &ig_nest_ports(nest)[op->port] : NULL;
        if (!port || !(port->streams || nest->has_long_rows) || port->lane_stride != 1 ||
            loop->step * port->width < IG_CACHE_LINE)
            continue;
        loop->aligned_port = ig_port_scalar(op->port);
        loop->aligned_width = port->width;
        loop->spare = ig_spare_scalar(nest);
        if (port->streams) return;
    }
}

static ig_loop *new_loop(const ig_lowering *state, int level, int step) {
    const ig_nest *nest = state->nest;
    bool has_lanes = level == nest->lane_loop;
    ig_loop *loop = IG_WORKSPACE_NEW(state->form->space, ig_loop, 1);
    *loop =
        (ig_loop){.count = ig_count_scalar(nest, level),
                  .counter = ig_counter_scalar(nest, level),
                  .step = step,
                  .is_first = !has_lanes || step == nest->lanes,
                  .is_last = !has_lanes || step == 1,
                  .rewinds = level > 0 || !nest->kept_loops,
                  .aligned_port = IG_NONE,
                  .advances = IG_WORKSPACE_NEW(state->form->space, ig_advance, nest->port_count)};
    loop->overlaps = nest->overlaps && !loop->is_last;
    if (loop->overlaps) align_stores(nest, loop);
    for (int number = 0; number < nest->port_count; number++) {
        const ig_nest_port *port = &ig_nest_ports(nest)[number];
        if (!(port->loops >> level & 1)) continue;
        ig_amount stride = {IG_NONE,
                            (has_lanes ? port->lane_stride : port->fold_stride) * port->width};
        if (!has_lanes && level != nest->fold_loop)
            stride.scalar = ig_stride_scalar(nest, number, level);
        loop->advances[loop->advance_count++] = (ig_advance){ig_port_scalar(number), stride};
    }
    return loop;
}

/* These two call each other once for each of a nest's few loops. */
// NOLINTBEGIN(misc-no-recursion)
static void lower_loops(ig_lowering *state, int level, bool over_rows);

static void lower_stages(ig_lowering *state) {
    const ig_nest *nest = state->nest;
    int lanes = state->lanes;
    for (state->stage = 0; state->stage < nest->stage_count; state->stage++) {
        bool per_point = is_per_point(nest, state->stage);
        state->lanes = per_point || !nest->lanes_in_row ? lanes : 1;
        state->fold = per_point || !nest->fold_in_row ? nest->fold : 1;
        state->idle = state->fold > 1 ? nest->idle : 0;
        if (!per_point) {
            lower_step(state);
            continue;
        }
        ig_begin_totals(state);
        lower_loops(state, nest->kept_loops, true);
        ig_finish_totals(state);
    }
}

/* The loop over lanes is followed by its tail. Where its last step can overlap, the tail runs only
 * if there are fewer lanes than one step has. */
static void lower_loops(ig_lowering *state, int level, bool over_rows) {
    const ig_nest *nest = state->nest;
    if (level == (over_rows ? nest->loop_count : nest->kept_loops)) {
        over_rows ? lower_step(state) : lower_stages(state);
        return;
    }
    int step = level == nest->lane_loop ? nest->lanes : level == nest->fold_loop ? nest->fold : 1;
    for (int lanes = state->lanes;;
         step = nest->overlaps ? 1 : (int)ig_divide_up(step, IG_TAIL_RATIO)) {
        const ig_loop *loop = new_loop(state, level, step);
        state->lanes = level == nest->lane_loop ? step : lanes;
        ig_open_loop(state->form, loop);
        lower_loops(state, level + 1, over_rows);
        ig_close_loop(state->form);
        if (loop->is_last) return;
    }
}
// NOLINTEND(misc-no-recursion)

/* The most bytes that one point has live at a time. */
static int most_live_bytes(ig_workspace *space, const ig_nest *nest) {
    bool *is_live = IG_WORKSPACE_NEW(space, bool, nest->op_count);
    int live = 0, most = 1;
    for (int number = nest->op_count - 1; number >= 0; number--) {
        const ig_nest_op *op = &nest->ops[number];
        if (is_live[number]) live -= ig_width((ig_dtype)op->dtype);
        for (int k = 0; k < 3 && op->operands[k] != IG_NONE; k++) {
            const ig_nest_op *operand = &nest->ops[op->operands[k]];
            if (is_live[op->operands[k]] || is_constant(operand) || operand->op == IG_NEST_TOTAL)
                continue;
            is_live[op->operands[k]] = true;
            live += ig_width((ig_dtype)operand->dtype);
        }
        if (live > most) most = live;
    }
    return most;
}

/* Vectors that are worked on together hide each other's latency, which is worth a few spills: half
 * as many again as there are registers made mandelbrot 1.3 times as fast. Not so where each spill
 * takes loads of its own. Long runs of scalar loads leave the vector units idle, so gathers go in
 * shorter turns. */
static int choose_chunk(const ig_vector_form *form, const ig_nest *nest) {
    int all = form->set->vector_registers * form->vector_bytes;
    int room = form->set->is_load_store ? all * 3 / 4 : all * 3 / 2, points = 1;
    int live = most_live_bytes(form->space, nest);
    for (const ig_nest_op *op = nest->ops; op < nest->ops + nest->op_count; op++)
        if (op->op == IG_OP_GATHER) room = all * 3 / 4;
    while (2 * points * live <= room || points * IG_MOST_CHUNKS < nest->lanes * nest->fold)
        points *= 2;
    return points;
}

void ig_lower_nest(ig_vector_form *form, ig_workspace *space, const ig_nest *nest) {
    ig_begin_form(form, space, space->set->vector_bytes, 4 * nest->op_count);
    form->scalar_count = ig_scalar_count(nest);
    form->held_scalars = ig_port_scalar(nest->port_count);
    ig_lowering state = {.form = form,
                         .nest = nest,
                         .vectors = IG_WORKSPACE_NEW(space, int *, nest->op_count),
                         .variables = IG_WORKSPACE_NEW(space, int *, nest->op_count),
                         .total_counts = IG_WORKSPACE_NEW(space, int, nest->op_count),
                         .lanes = nest->lanes,
                         .chunk_points = choose_chunk(form, nest)};
    ig_begin_checks(&state);
    lower_loops(&state, 0, false);
    ig_finish_checks(&state);
    if (form->set->sequences->combine) form->set->sequences->combine(form);
}
