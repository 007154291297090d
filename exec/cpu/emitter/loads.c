/* Lowers loads, positions and gathers.
 *
 * A vector whose elements are not side by side is shuffled together from windows of memory. No
 * window passes the first or the last element that the step loads at its port, so nothing outside a
 * buffer is ever read. */
#include "exec/cpu/emitter/legalise.h"
#include "exec/cpu/emitter/lowering.h"
#include "exec/system/thread.h"
#include "graph/core/sizes.h"

typedef struct span {
    int first, end; /* bytes from a port */
} span;

/* A kernel that overwrites its input must have read it before its first store. */
static int load_whole(const ig_lowering *state, ig_location address) {
    ig_vector_form *form = state->form;
    if (state->nest->overwrites)
        return form->set->sequences->load_repeated(form, address, form->vector_bytes);
    return ig_access_memory(form, IG_VECTOR_MEMORY, 0, address, IG_NONE, 0);
}

static span readable_span(const ig_lowering *state, const ig_nest_op *op) {
    const ig_nest_port *port = &ig_nest_ports(state->nest)[op->port];
    int along = (state->lanes - 1) * port->lane_stride,
        across = (state->fold - state->idle - 1) * port->fold_stride;
    int first = port->first + (along < 0 ? along : 0) + (across < 0 ? across : 0);
    int last = port->last + (along > 0 ? along : 0) + (across > 0 ? across : 0);
    return (span){first * port->width, (last + 1) * port->width};
}

/* The windows of one segment of a vector. Where it needs several, they lie on a grid, so that other
 * channels of the same memory share them. */
typedef struct windows {
    int bytes, origin, last_start;
} windows;

static int start_of(windows grid, int offset) {
    int start = grid.origin + ((offset - grid.origin) & -grid.bytes);
    return start < grid.last_start ? start : grid.last_start;
}

static bool covers(windows grid, span needed) {
    return start_of(grid, needed.first) + grid.bytes >= needed.end;
}

/* A whole segment on the grid is the likeliest to be shared with other loads. */
static windows choose_windows(span readable, const int *offsets, int count, int width, int most) {
    span needed = {offsets[0], offsets[0] + width};
    for (int k = 1; k < count; k++)
        needed = (span){(int)ig_lesser(needed.first, offsets[k]),
                        (int)ig_larger(needed.end, offsets[k] + width)};
    windows shared = {most, readable.first, readable.end - most};
    if (readable.end - readable.first >= most && covers(shared, needed)) return shared;
    int bytes = width;
    while (bytes < needed.end - needed.first && bytes < most &&
           2 * bytes <= readable.end - readable.first)
        bytes *= 2;
    return (windows){bytes, needed.end - needed.first <= bytes ? needed.first : readable.first,
                     readable.end - bytes};
}

/* Whether each segment's elements lie in its own part of the vector that starts at `start`. */
static bool lie_in_place(const ig_lowering *state, span readable, const int *offsets, int count,
                         int in_segment, int start) {
    int segment = state->form->set->segment_bytes;
    for (int k = 0; k < count; k++)
        if (offsets[k] < start || (offsets[k] - start) / segment != k / in_segment) return false;
    return count > in_segment && start + state->form->vector_bytes <= readable.end;
}

/* Sets a pick for the first byte of each element. A window fills its vector with copies, and each
 * element is picked from the copy that is nearest to its lane. */
static void pick_elements(const ig_lowering *state, const ig_nest_op *op, const int *offsets,
                          int count, ig_pick *firsts) {
    ig_vector_form *form = state->form;
    span readable = readable_span(state, op);
    int width = ig_width((ig_dtype)op->from), lane_width = ig_width((ig_dtype)op->dtype);
    int in_segment = form->set->segment_bytes / lane_width, start = offsets[0], value = IG_NONE;
    int on_grid = readable.first + ((start - readable.first) & -form->vector_bytes);
    if (lie_in_place(state, readable, offsets, count, in_segment, on_grid)) start = on_grid;
    bool is_whole = lie_in_place(state, readable, offsets, count, in_segment, start);
    windows grid = {form->vector_bytes, start, start};
    for (int k = 0; k < count; k++) {
        if (k % in_segment == 0 && !is_whole) {
            grid = choose_windows(readable, offsets + k, (int)ig_lesser(in_segment, count - k),
                                  width, form->set->segment_bytes);
            value = IG_NONE;
        }
        if (value == IG_NONE || start != start_of(grid, offsets[k])) {
            ig_location address = ig_at_port(op, start = start_of(grid, offsets[k]));
            value = grid.bytes == form->vector_bytes
                        ? load_whole(state, address)
                        : form->set->sequences->load_repeated(form, address, grid.bytes);
        }
        firsts[k] = (ig_pick){value, (k * lane_width & -grid.bytes) + offsets[k] - start};
    }
}

/* A signed element goes to the top of a wider lane, and is shifted down from there. */
static int load_by_shuffle(const ig_lowering *state, const ig_nest_op *op, int first, int count) {
    ig_vector_form *form = state->form;
    int width = ig_width((ig_dtype)op->from), lane_width = ig_width((ig_dtype)op->dtype);
    int raised = ig_is_signed((ig_dtype)op->from) ? lane_width - width : 0;
    int offsets[IG_WIDEST_VECTOR] = {0};
    ig_pick firsts[IG_WIDEST_VECTOR], picks[IG_WIDEST_VECTOR];
    for (int k = 0; k < count; k++) {
        int point = first + k;
        while (ig_is_idle(state, point)) point--;
        offsets[k] = ig_element_at(state, op, point) * width;
    }
    pick_elements(state, op, offsets, count, firsts);
    for (int byte = 0; byte < form->vector_bytes; byte++)
        picks[byte] = (ig_pick){byte < count * lane_width && !raised &&
                                        !ig_is_idle(state, first + byte / lane_width)
                                    ? IG_ZERO_BYTE
                                    : IG_ANY_BYTE,
                                0};
    for (int k = 0; k < count; k++)
        for (int byte = 0; byte < width && !(k && ig_is_idle(state, first + k)); byte++)
            picks[k * lane_width + raised + byte] =
                (ig_pick){firsts[k].value, firsts[k].byte + byte};
    return ig_lanes_by(form, IG_LANE_RIGHT_SHIFT_BY, ig_signed_lane((ig_dtype)op->dtype),
                       form->set->sequences->shuffle(form, picks), 8 * raised);
}

/* A full vector as one channel of a structure load, or IG_NONE. The structures start with the
 * port's first element, so that the other channels share the load, unless they would then end too
 * late. */
static int load_channel(const ig_lowering *state, const ig_nest_op *op, ig_location address) {
    ig_vector_form *form = state->form;
    const ig_nest_port *port = &ig_nest_ports(state->nest)[op->port];
    int channels = port->lane_stride, offset = address.offset;
    if (!form->set->sequences->load_channel || state->fold > 1 || channels < 2 ||
        channels > IG_MOST_CHANNELS || ig_width((ig_dtype)op->dtype) != port->width)
        return IG_NONE;
    span readable = readable_span(state, op);
    address.offset =
        (int32_t)ig_lesser(offset - (op->immediate - port->first) % channels * port->width,
                           readable.end - channels * form->vector_bytes);
    if (address.offset < readable.first) return IG_NONE;
    return form->set->sequences->load_channel(form, address, port->width, channels,
                                              (offset - address.offset) / port->width);
}

int ig_lower_load(const ig_lowering *state, const ig_nest_op *op, int k) {
    ig_vector_form *form = state->form;
    const ig_sequences *sequences = form->set->sequences;
    const ig_nest_port *port = &ig_nest_ports(state->nest)[op->port];
    ig_dtype to = (ig_dtype)op->dtype, from = (ig_dtype)op->from;
    int lanes = ig_lanes_of(state, to), first = k * lanes;
    int count = (int)ig_lesser(lanes, ig_point_count(state) - first), bytes = count * port->width;
    ig_location address = ig_at_port(op, ig_element_at(state, op, first) * port->width);
    bool widens = ig_width(to) > ig_width(from), is_dense = ig_is_dense(state, op, first, count);
    if (is_dense && count == lanes)
        return widens ? sequences->load_widened(form, to, from, address)
                      : load_whole(state, address);
    bool is_uniform = !port->lane_stride && (state->fold == 1 || !port->fold_stride);
    int value = count == lanes ? load_channel(state, op, address) : IG_NONE;
    if (value != IG_NONE) return value;
    if (is_uniform || (is_dense && !(bytes & (bytes - 1)))) {
        value = sequences->load_repeated(form, address, is_uniform ? ig_width(from) : bytes);
    } else if (from == IG_F16) { /* a shuffle can widen only integers */
        ig_nest_op halves = *op;
        halves.dtype = IG_F16;
        value = load_by_shuffle(state, &halves, first, count);
    } else {
        return load_by_shuffle(state, op, first, count);
    }
    return widens ? sequences->widen(form, to, from, value, 0) : value;
}

void ig_lower_prefetch(const ig_lowering *state, const ig_nest_op *op) {
    int width = ig_width((ig_dtype)op->dtype), in_line = IG_CACHE_LINE / width;
    for (int point = 0; !point || point + in_line <= ig_point_count(state); point += in_line)
        ig_access_memory(state->form, IG_VECTOR_PREFETCH, 0,
                         ig_at_port(op, ig_element_at(state, op, point) * width), IG_NONE, 0);
}

int ig_lower_iota(const ig_lowering *state, const ig_nest_op *op, int k) {
    ig_vector_form *form = state->form;
    ig_dtype dtype = (ig_dtype)op->dtype;
    int lanes = ig_lanes_of(state, dtype), width = ig_width(dtype);
    uint8_t offsets[IG_WIDEST_VECTOR];
    for (int lane = 0; lane < lanes; lane++) {
        int64_t offset = ig_element_at(state, op, k * lanes + lane);
        memcpy(&offsets[lane * width], &offset, (size_t)width);
    }
    ig_location position = {IG_IN_SCALAR, (int16_t)ig_port_scalar(op->port), 0};
    return ig_lanes(form, IG_OP_ADD, dtype,
                    form->set->sequences->load_repeated(form, position, width),
                    ig_vector_of(form, offsets));
}

/* The points from `first` to `end`, whose indices may lie in several vectors. Each load takes `run`
 * points. */
static int gather_piece(const ig_lowering *state, const ig_nest_op *op, const int *indices,
                        int first, int end) {
    ig_dtype index_dtype = (ig_dtype)state->nest->ops[op->operands[0]].dtype;
    int width = ig_width((ig_dtype)op->dtype), in_vector = ig_lanes_of(state, index_dtype),
        piece = IG_NONE;
    int run = op->op == IG_NEST_GATHER_FOLDS ? ig_fold_run(state->fold, width) : 1;
    for (int point = first, count; point < end; point += count * run) {
        count = (int)ig_divide_up(ig_lesser(end - point, in_vector - point % in_vector), run);
        ig_gather_piece *gather = IG_WORKSPACE_NEW(state->form->space, ig_gather_piece, 1);
        *gather = (ig_gather_piece){.width = width * run,
                                    .index_width = ig_width(index_dtype),
                                    .index_stride = run,
                                    .scale = ig_width((ig_dtype)op->from),
                                    .first_lane = (point - first) / run,
                                    .first_index = point % in_vector,
                                    .count = count};
        for (int k = 0; k < count; k++)
            gather->offsets[k] = ig_element_at(state, op, point + k * run) * gather->scale;
        piece = ig_add_op(state->form,
                          (ig_vector_op){.kind = IG_VECTOR_GATHER,
                                         .operands = {indices[point / in_vector], piece, IG_NONE},
                                         .address = ig_at_port(op, 0),
                                         .gather = gather});
    }
    return piece;
}

/* Every vector takes the step's first index. */
static int gather_whole(const ig_lowering *state, const ig_nest_op *op, int indices, int first) {
    ig_gather_piece *gather = IG_WORKSPACE_NEW(state->form->space, ig_gather_piece, 1);
    int width = ig_width((ig_dtype)op->from);
    *gather = (ig_gather_piece){.width = state->form->vector_bytes,
                                .index_width =
                                    ig_width((ig_dtype)state->nest->ops[op->operands[0]].dtype),
                                .scale = width,
                                .count = 1,
                                .offsets = {ig_element_at(state, op, first) * width}};
    return ig_add_op(state->form, (ig_vector_op){.kind = IG_VECTOR_GATHER,
                                                 .operands = {indices, IG_NONE, IG_NONE},
                                                 .address = ig_at_port(op, 0),
                                                 .gather = gather});
}

int ig_lower_gather(const ig_lowering *state, const ig_nest_op *op, const int *indices, int k) {
    int lanes = ig_lanes_of(state, (ig_dtype)op->dtype),
        in_piece = IG_PIECE / ig_width((ig_dtype)op->dtype);
    int end = (int)ig_lesser((k + 1) * lanes, ig_point_count(state)), vector = IG_NONE;
    if (op->op == IG_NEST_GATHER_LANES && end == (k + 1) * lanes)
        return gather_whole(state, op, *indices, k * lanes);
    for (int first = k * lanes, place = 0; first < end; first += in_piece, place++) {
        int piece = gather_piece(state, op, indices, first, (int)ig_lesser(first + in_piece, end));
        vector = place
                     ? state->form->set->sequences->insert_piece(state->form, vector, piece, place)
                     : piece;
    }
    return vector;
}
