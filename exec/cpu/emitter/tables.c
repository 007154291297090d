/* Lowers a gather from a table that a few vectors hold. Each piece of the table is shuffled by the
 * indices, and replaces what was found for those from its own first element on. */
#include "exec/cpu/emitter/legalise.h"
#include "exec/cpu/emitter/lowering.h"
#include "graph/core/sizes.h"

typedef struct table {
    ig_vector_form *form;
    ig_location start;
    int bytes;
} table;

/* A vector with copies of the `length` bytes from `first` on. Nothing outside the table is read. */
static int piece_of(const table *from, int first, int length) {
    ig_vector_form *form = from->form;
    int window = ig_power_below(ig_lesser(from->bytes, length)), loaded = IG_NONE, value = IG_NONE;
    ig_pick picks[IG_WIDEST_VECTOR];
    for (int byte = 0; byte < form->vector_bytes; byte++) {
        int offset = first + byte % length;
        int start = (int)ig_lesser(offset & -window, from->bytes - window);
        if (start != loaded) {
            ig_location address = from->start;
            address.offset += loaded = start;
            value = form->set->sequences->load_repeated(form, address, window);
        }
        picks[byte] = offset < from->bytes ? (ig_pick){value, (byte & -window) + offset - start}
                                           : (ig_pick){IG_ANY_BYTE, 0};
    }
    return form->set->sequences->shuffle(form, picks);
}

/* Each index becomes the places of its element's bytes. */
static int byte_places(ig_vector_form *form, ig_dtype lane, int indices) {
    int width = ig_width(lane);
    if (width == 1) return indices;
    uint8_t lowest[IG_WIDEST_VECTOR], within[IG_WIDEST_VECTOR];
    for (int byte = 0; byte < IG_WIDEST_VECTOR; byte++) {
        lowest[byte] = (uint8_t)(byte % IG_PIECE & -width);
        within[byte] = (uint8_t)(byte % width);
    }
    int starts =
        ig_lanes_by(form, IG_LANE_LEFT_SHIFT_BY, lane, indices, __builtin_ctz((unsigned)width));
    starts = ig_lanes(form, IG_LANE_LOOK_UP, IG_U8, starts, ig_vector_of(form, lowest));
    return ig_lanes(form, IG_OP_ADD, IG_U8, starts, ig_vector_of(form, within));
}

static int look_in_piece(const table *from, ig_dtype lane, int indices, int first, int length) {
    ig_vector_form *form = from->form;
    int vector = form->vector_bytes;
    if (!ig_has_instruction(form->set, IG_LANE_PERMUTE, lane)) {
        if (from->bytes > length)
            indices = ig_lanes(form, IG_OP_AND, lane, indices, ig_splat(form, lane, IG_PIECE - 1));
        return ig_lanes(form, IG_LANE_LOOK_UP, lane, piece_of(from, first, length), indices);
    }
    int lower = piece_of(from, first, vector);
    if (length == vector || first + vector >= from->bytes)
        return ig_lanes(form, IG_LANE_PERMUTE, lane, indices, lower);
    return ig_lanes_of_three(form, IG_LANE_PERMUTE_PAIR, lane, indices, lower,
                             piece_of(from, first + vector, vector));
}

int ig_lower_table(const ig_lowering *state, const ig_nest_op *op, int indices) {
    ig_vector_form *form = state->form;
    ig_dtype lane = ig_unsigned_lane((ig_dtype)op->dtype);
    table from = {form, ig_at_port(op, op->immediate * ig_width(lane)),
                  state->nest->ops[op->operands[1]].immediate * ig_width(lane)};
    int length = form->vector_bytes * (ig_has_instruction(form->set, IG_LANE_PERMUTE, lane) +
                                       ig_has_instruction(form->set, IG_LANE_PERMUTE_PAIR, lane));
    if (!length) {
        indices = byte_places(form, lane, indices);
        lane = IG_U8;
        length = IG_PIECE;
    }
    ig_dtype compared = from.bytes <= INT8_MAX ? ig_signed_lane(lane) : lane;
    int found = look_in_piece(&from, lane, indices, 0, length);
    for (int first = length; first < from.bytes; first += length) {
        int before = ig_splat(form, lane, (ig_bits)(first / ig_width(lane) - 1));
        found = ig_lanes_where(form, ig_lanes(form, IG_OP_GREATER, compared, indices, before),
                               look_in_piece(&from, lane, indices, first, length), found);
    }
    return found;
}
