/* Gathers a routine's elementwise codes into as few NATIVE codes as its other codes allow. Where
 * rows are wide, those also take over the loads, stores and reductions at their ends. */
#include <string.h>

#include "exec/cpu/assembler.h"

enum { MOST_CHANNELS = 4 };

typedef struct merger {
    ig_assembler *assembler;
    const ig_tile_code *codes;
    int count;
    int *levels;    /* by code: odd for those that are compiled */
    int *producers; /* by operand, counted from the routine's first */
    int *marks;     /* by code: the last level that it was listed for */
    bool is_wide;
} merger;

/* The code that gives input `n` of `code`, or IG_NONE for a literal or no input. */
static int producer_of(const merger *state, const ig_tile_code *code, int n) {
    const ig_assembler *assembler = state->assembler;
    if (code->in[n] == IG_NONE || assembler->bytecode->operands[code->in[n]].literal)
        return IG_NONE;
    return state->producers[code->in[n] - assembler->first_operand];
}

/* Where every channel of interleaved memory is moved, the offset of the first, and else IG_NONE.
 * With a gap between them, or backwards, the compiler would not vectorise. */
static int64_t first_channel(const merger *state, const ig_tile_code *code) {
    const ig_place *place = &code->place;
    if (place->column == 1 || place->column == 0) return place->offset;
    if (place->column < 0 || place->column > MOST_CHANNELS || place->slot < 0) return IG_NONE;
    int64_t first = place->offset, last = first, channels = 0;
    for (const ig_tile_code *other = state->codes; other < state->codes + state->count; other++) {
        int64_t offset = other->place.offset;
        if (other->opcode != code->opcode || other->per_row || other->place.slot != place->slot ||
            offset <= place->offset - place->column || offset >= place->offset + place->column ||
            memcmp(other->place.strides, place->strides, sizeof(int64_t) * IG_MAX_AXES) != 0)
            continue;
        channels++;
        first = ig_lesser(first, offset);
        last = ig_larger(last, offset);
    }
    return channels == place->column && last - first < channels ? first : IG_NONE;
}

/* Whether compiled code does without the copy that this code makes. */
static bool is_bypassed(const merger *state, const ig_tile_code *code) {
    if (code->opcode == IG_CODE_LOAD && code->place.slot == IG_SLOT_LITERAL) return !code->per_row;
    if (!state->is_wide || code->per_row) return false;
    return code->opcode == IG_CODE_SPREAD ||
           (code->opcode == IG_CODE_LOAD && first_channel(state, code) != IG_NONE);
}

/* Whether the code reduces memory that another reads too, so that one loop can serve both. */
static bool shares_a_load(const merger *state, const ig_tile_code *code) {
    if (!is_bypassed(state, &state->codes[producer_of(state, code, 0)])) return false;
    for (const ig_tile_code *other = state->codes; other < state->codes + state->count; other++)
        if (other != code && other->in[0] == code->in[0]) return true;
    return false;
}

static int ready_level(const merger *state, const ig_tile_code *code) {
    int level = 0;
    for (int n = 0; n < 3; n++) {
        int producer = producer_of(state, code, n);
        if (producer != IG_NONE && state->levels[producer] > level) level = state->levels[producer];
    }
    return level;
}

/* Each code runs as early as its inputs allow, but a store that could spoil an input comes after
 * every load. Returns the highest level. */
static int find_levels(const merger *state) {
    const ig_assembler *assembler = state->assembler;
    int highest = 0;
    for (int k = 0; k < state->count; k++) {
        const ig_tile_code *code = &state->codes[k];
        int level = ready_level(state, code);
        if (code->out != IG_NONE) state->producers[code->out - assembler->first_operand] = k;
        bool compiled = code->opcode == IG_CODE_APPLY && !code->per_row;
        if (code->opcode == IG_CODE_REDUCE)
            compiled = state->is_wide && !ig_is_float(code->instruction->dtype) &&
                       (level % 2 || shares_a_load(state, code));
        state->levels[k] = level + (level % 2 != compiled);
        if (code->opcode != IG_CODE_STORE && state->levels[k] > highest) highest = state->levels[k];
    }
    for (int k = 0; k < state->count; k++) {
        const ig_tile_code *code = &state->codes[k];
        if (code->opcode != IG_CODE_STORE) continue;
        int level = ready_level(state, code);
        bool compiled = state->is_wide && level % 2 && first_channel(state, code) != IG_NONE &&
                        (!assembler->overwrites || level == highest);
        state->levels[k] = compiled ? level : (highest | 1) + 1;
    }
    return (highest | 1) + 1;
}

static void add_operand_port(ig_native_code *native, int operand) {
    for (int number = 0; number < native->port_count; number++)
        if (native->ports[number].operand == operand) return;
    native->ports[native->port_count++] = (ig_port){.operand = operand};
    native->operands[native->input_count + native->output_count] = operand;
}

static void add_place_port(const merger *state, ig_native_code *native, const ig_tile_code *code) {
    ig_port port = {IG_NONE, code->place};
    if (code->opcode != IG_CODE_REDUCE) port.place.offset = first_channel(state, code);
    if (!ig_find_port(native, &code->place)) native->ports[native->port_count++] = port;
}

/* Lists what the level needs: its own codes, and the bypassed ones that feed them. */
static void list_codes(const merger *state, int level, ig_native_code *native) {
    for (int k = state->count - 1; k >= 0; k--) {
        if (state->levels[k] == level) state->marks[k] = level;
        for (int n = 0; n < 3 && state->levels[k] == level; n++) {
            int producer = producer_of(state, &state->codes[k], n);
            if (producer != IG_NONE && is_bypassed(state, &state->codes[producer]))
                state->marks[producer] = level;
        }
    }
    for (int k = 0; k < state->count; k++) native->code_count += state->marks[k] == level;
}

/* Whether the code takes its input `n` from that operand's register. */
static bool reads_register(const merger *state, int k, int n) {
    int producer = producer_of(state, &state->codes[k], n);
    if (producer == IG_NONE) return false;
    if (state->levels[k] % 2 == 0) return true;
    return state->levels[producer] != state->levels[k] &&
           !is_bypassed(state, &state->codes[producer]);
}

static void add_ports(const merger *state, int level, ig_native_code *native) {
    for (int k = 0; k < state->count; k++)
        for (int n = 0; n < 3 && state->marks[k] == level; n++) {
            if (reads_register(state, k, n)) add_operand_port(native, state->codes[k].in[n]);
            native->input_count = native->port_count;
        }
    for (int k = 0; k < state->count; k++)
        for (int n = 0; n < 3; n++) {
            if (reads_register(state, k, n) &&
                state->levels[producer_of(state, &state->codes[k], n)] == level)
                add_operand_port(native, state->codes[k].in[n]);
            native->output_count = native->port_count - native->input_count;
        }
    for (int k = 0, listed = 0; k < state->count; k++) {
        const ig_tile_code *code = &state->codes[k];
        if (state->marks[k] != level) continue;
        native->codes[listed++] = *code;
        if (code->place.strides && code->place.slot != IG_SLOT_LITERAL)
            add_place_port(state, native, code);
    }
}

static ig_native_code *merge_level(const merger *state, int level) {
    ig_assembler *assembler = state->assembler;
    ig_native_code *native = IG_NEW(assembler->arena, ig_native_code, 1);
    if (!native) return NULL;
    list_codes(state, level, native);
    native->codes = IG_NEW(assembler->arena, ig_tile_code, native->code_count);
    native->ports = IG_NEW(assembler->arena, ig_port, 4 * native->code_count);
    native->operands = IG_NEW(assembler->arena, int, 4 * native->code_count);
    if (!native->codes || !native->ports || !native->operands) return NULL;
    add_ports(state, level, native);
    native->is_wide = state->is_wide;
    native->overwrites = assembler->overwrites;
    native->next = assembler->bytecode->natives;
    assembler->bytecode->natives = native;
    return native->port_count <= IG_MAX_PORTS ? native : NULL;
}

static bool is_still_needed(const merger *state, int producer) {
    if (!is_bypassed(state, &state->codes[producer])) return true;
    for (int k = producer + 1; k < state->count; k++)
        for (int n = 0; n < 3 && state->levels[k] % 2 == 0; n++)
            if (producer_of(state, &state->codes[k], n) == producer) return true;
    return false;
}

bool ig_merge_codes(ig_assembler *assembler) {
    int count = assembler->code_count, merged_count = 0;
    merger state = {.assembler = assembler,
                    .codes = assembler->codes,
                    .count = count,
                    .levels = assembler->scratch,
                    .marks = assembler->scratch + count,
                    .producers = assembler->scratch + count + count,
                    .is_wide = assembler->tiling->width >= IG_LANE_GROUP};
    ig_tile_code *merged = IG_NEW(assembler->arena, ig_tile_code, count);
    if (!merged) return false;
    memset(state.marks, 0, sizeof(int) * (size_t)count);
    int highest = find_levels(&state);
    for (int level = 0; level <= highest; level++) {
        for (int k = 0; k < count; k++) {
            if (state.levels[k] != level || !is_still_needed(&state, k)) continue;
            ig_tile_code *code = &merged[merged_count++];
            *code = state.codes[k];
            if (level % 2 == 0) continue;
            *code = (ig_tile_code){.opcode = IG_CODE_NATIVE,
                                   .out = IG_NONE,
                                   .in = {IG_NONE, IG_NONE, IG_NONE},
                                   .native = merge_level(&state, level)};
            if (!code->native) return false;
            break;
        }
    }
    memcpy(assembler->codes, merged, sizeof *merged * (size_t)merged_count);
    assembler->code_count = merged_count;
    return true;
}

/* In a band, a handover lies apart from the plan's other buffers of its slot. */
const ig_port *ig_find_port(const ig_native_code *native, const ig_place *place) {
    for (const ig_port *port = native->ports; port < native->ports + native->port_count; port++) {
        int64_t channel = place->offset - port->place.offset;
        if (port->operand == IG_NONE && port->place.slot == place->slot &&
            port->place.buffer == place->buffer && port->place.width == place->width &&
            (channel == 0 || (channel > 0 && channel < place->column && place->slot >= 0)) &&
            !memcmp(port->place.strides, place->strides, sizeof(int64_t) * IG_MAX_AXES))
            return port;
    }
    return NULL;
}
