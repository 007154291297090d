/* Lowers stores. Those that interleave at a port are shuffled together, and no byte is written that
 * is not one of theirs. */
#include "exec/cpu/emitter/lowering.h"
#include "graph/core/sizes.h"

static bool is_store_at(const ig_lowering *state, const ig_nest_op *op, int port) {
    return op->op == IG_OP_STORE && op->stage == state->stage && op->port == port;
}

/* Where a kernel overwrites its input, its stores wait for all its loads. */
static void turn_to_store(const ig_lowering *state) {
    state->form->chunk = state->nest->overwrites ? IG_MOST_CHUNKS - 1 : 0;
}

/* A cache line that gets both plain and non-temporal stores is written to memory twice. */
static void store_dense(const ig_lowering *state, const ig_nest_op *op) {
    ig_vector_form *form = state->form;
    const ig_nest_port *port = &ig_nest_ports(state->nest)[op->port];
    const int *vectors = ig_operand_vectors(state, op, 0);
    turn_to_store(state);
    for (int done = 0, all = ig_point_count(state) * port->width, bytes; done < all;
         done += bytes) {
        bytes = ig_power_below((int)ig_lesser(all - done, form->vector_bytes));
        int value = vectors[done / form->vector_bytes];
        ig_location address =
            ig_at_port(op, ig_element_at(state, op, done / port->width) * port->width);
        if (port->streams && all % form->vector_bytes == 0)
            ig_access_memory(form, IG_VECTOR_STREAM, 0, address, value, 0);
        else
            form->set->sequences->store(form, address, value, done % form->vector_bytes, bytes);
    }
}

/* What a step writes at a port: the first byte of each element from `first` on. */
typedef struct image {
    const ig_nest_op *op; /* any of the port's stores */
    int width, first, count;
    ig_pick *elements; /* IG_ANY_BYTE where nothing is, or no longer is, to be written */
} image;

/* The FIELD that a store's value is narrowed from, or NULL. Its bytes can be taken from the words.
 */
static const ig_nest_op *field_stored(const ig_nest *nest, const ig_nest_op *store) {
    int width = ig_width((ig_dtype)store->dtype);
    const ig_nest_op *op = &nest->ops[store->operands[0]];
    while ((op->op == IG_OP_CAST || op->op == IG_OP_SATURATE) &&
           op->dtype == ig_unsigned_lane((ig_dtype)op->dtype) &&
           ig_width((ig_dtype)op->dtype) >= width && !ig_is_float((ig_dtype)op->from))
        op = &nest->ops[op->operands[0]];
    return op->op == IG_NEST_FIELD && ig_width((ig_dtype)op->from) == width &&
                   op->stage == store->stage
               ? op
               : NULL;
}

static image draw_image(const ig_lowering *state, const ig_nest_op *leader) {
    const ig_nest_op *end = state->nest->ops + state->nest->op_count;
    image drawn = {leader, ig_width((ig_dtype)leader->dtype), INT32_MAX, 0, NULL};
    int last = INT32_MIN, points = ig_point_count(state), bytes = state->form->vector_bytes;
    for (const ig_nest_op *op = leader; op < end; op++)
        for (int point = 0; point < points && is_store_at(state, op, leader->port); point++) {
            if (ig_is_idle(state, point)) continue;
            drawn.first = (int)ig_lesser(drawn.first, ig_element_at(state, op, point));
            last = (int)ig_larger(last, ig_element_at(state, op, point));
        }
    drawn.count = last - drawn.first + 1;
    drawn.elements =
        ig_workspace_reserve(state->form->space, sizeof(ig_pick) * (size_t)drawn.count);
    for (int k = 0; k < drawn.count; k++) drawn.elements[k].value = IG_ANY_BYTE;
    for (const ig_nest_op *op = leader; op < end; op++) {
        if (!is_store_at(state, op, leader->port)) continue;
        const ig_nest_op *field = field_stored(state->nest, op);
        const int *vectors = ig_operand_vectors(state, field ? field : op, 0);
        int lane = field ? ig_width((ig_dtype)field->dtype) : drawn.width;
        for (int point = 0, byte = field ? field->immediate : 0; point < points;
             point++, byte += lane)
            if (!ig_is_idle(state, point))
                drawn.elements[ig_element_at(state, op, point) - drawn.first] =
                    (ig_pick){vectors[byte / bytes], byte & (bytes - 1)};
    }
    return drawn;
}

/* The bytes, a power of two up to `most`, that are to be written from element `start` on. */
static int run_at(const image *drawn, int start, int most) {
    int count = 0;
    while (start >= 0 && start + count < drawn->count && count * drawn->width < most &&
           drawn->elements[start + count].value >= 0)
        count++;
    return count ? ig_power_below(count * drawn->width) : 0;
}

static bool lies_as_stored(const image *drawn, int start, int bytes) {
    const ig_pick *elements = &drawn->elements[start];
    for (int k = 1; k < bytes / drawn->width; k++)
        if (elements[k].value != elements->value ||
            elements[k].byte != elements->byte + k * drawn->width)
            return false;
    return elements->byte % bytes == 0;
}

static void take_run(const image *drawn, int start, int bytes, ig_pick *picks) {
    for (ig_pick *element = &drawn->elements[start]; bytes > 0; element++, bytes -= drawn->width) {
        for (int byte = 0; byte < drawn->width; byte++)
            *picks++ = (ig_pick){element->value, element->byte + byte};
        element->value = IG_ANY_BYTE;
    }
}

/* A run of a whole segment shares its shuffle with those that the later segments of the same
 * vectors fill, so that no byte has to leave its segment. */
static void store_run(const ig_lowering *state, const image *drawn, int start, int bytes) {
    ig_vector_form *form = state->form;
    const ig_sequences *sequences = form->set->sequences;
    int segment = form->set->segment_bytes, offset = (drawn->first + start) * drawn->width;
    ig_pick picks[IG_WIDEST_VECTOR];
    for (int byte = 0; byte < IG_WIDEST_VECTOR; byte++) picks[byte] = (ig_pick){IG_ANY_BYTE, 0};
    bool is_direct = lies_as_stored(drawn, start, bytes);
    take_run(drawn, start, bytes, picks);
    if (is_direct) {
        sequences->store(form, ig_at_port(drawn->op, offset), picks->value, picks->byte, bytes);
        return;
    }
    int apart = ig_element_at(state, drawn->op, segment / drawn->width) - drawn->op->immediate;
    if (state->idle) apart = segment / drawn->width;
    int runs = 1;
    for (; bytes == segment && (runs + 1) * segment <= form->vector_bytes &&
           run_at(drawn, start + runs * apart, segment) == segment;
         runs++)
        take_run(drawn, start + runs * apart, segment, &picks[runs * segment]);
    int value = sequences->shuffle(form, picks);
    for (int run = 0; run < runs; run++)
        sequences->store(form, ig_at_port(drawn->op, offset + run * apart * drawn->width), value,
                         run * segment, bytes);
}

/* Whether the elements from `start` on are the lanes of that many whole vectors, by turns. */
static bool has_channels(const image *drawn, int start, int channels, int lanes) {
    const ig_pick *elements = &drawn->elements[start];
    if (start + channels * lanes > drawn->count) return false;
    for (int k = 0; k < channels * lanes; k++)
        if (elements[k].value < 0 || elements[k].value != elements[k % channels].value ||
            elements[k].byte != k / channels * drawn->width)
            return false;
    return true;
}

/* Writes the elements from `start` on by a structure store, if one fits them. */
static void store_channels(const ig_lowering *state, const image *drawn, int start) {
    ig_vector_form *form = state->form;
    int lanes = form->vector_bytes / drawn->width, values[IG_MOST_CHANNELS];
    for (int channels = 2; channels <= IG_MOST_CHANNELS; channels++) {
        if (!has_channels(drawn, start, channels, lanes)) continue;
        for (int k = 0; k < channels; k++) values[k] = drawn->elements[start + k].value;
        for (int k = 0; k < channels * lanes; k++) drawn->elements[start + k].value = IG_ANY_BYTE;
        form->set->sequences->store_channels(
            form, ig_at_port(drawn->op, (drawn->first + start) * drawn->width), drawn->width,
            channels, values);
    }
}

static void store_interleaved(const ig_lowering *state, const ig_nest_op *leader) {
    image drawn = draw_image(state, leader);
    turn_to_store(state);
    for (int start = 0; start < drawn.count; start++) {
        if (state->form->set->sequences->store_channels) store_channels(state, &drawn, start);
        int bytes = run_at(&drawn, start, state->form->set->segment_bytes);
        if (bytes) store_run(state, &drawn, start, bytes);
    }
}

static bool has_dense_vectors(const ig_lowering *state, const ig_nest_op *op) {
    int lanes = ig_lanes_of(state, (ig_dtype)op->dtype), points = ig_point_count(state);
    for (int first = 0; first < points; first += lanes)
        if (!ig_is_dense(state, op, first, (int)ig_lesser(lanes, points - first))) return false;
    return true;
}

void ig_lower_stores(const ig_lowering *state) {
    const ig_nest *nest = state->nest;
    bool *is_done = IG_WORKSPACE_NEW(state->form->space, bool, nest->port_count);
    for (const ig_nest_op *op = nest->ops; op < nest->ops + nest->op_count; op++) {
        if (!is_store_at(state, op, op->port) || is_done[op->port]) continue;
        is_done[op->port] = !has_dense_vectors(state, op);
        (is_done[op->port] ? store_interleaved : store_dense)(state, op);
    }
}
