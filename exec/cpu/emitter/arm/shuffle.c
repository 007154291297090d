/* NEON's shuffles: one of its fixed permutes if that fits, and else a table lookup for each source.
 */
#include "exec/cpu/emitter/arm/neon.h"
#include "exec/cpu/emitter/legalise.h"

enum { BYTES = IG_NEON_BYTES, OUT_OF_RANGE = 0xFF };

/* The lane, of a and then b, that a permute puts in `lane`. */
static int source_lane(int instruction, int number, int lanes, int lane) {
    switch (instruction) {
    case ARM_EXT: return lane + number;
    case ARM_DUP: return number;
    case ARM_ZIP1:
    case ARM_ZIP2: return lane % 2 * lanes + lane / 2 + (instruction == ARM_ZIP2) * lanes / 2;
    case ARM_UZP1:
    case ARM_UZP2: return 2 * lane + (instruction == ARM_UZP2);
    default: return lane % 2 * lanes + (lane & -2) + (instruction == ARM_TRN2);
    }
}

/* The permute's result, or IG_NONE if it does not give the picks. */
static int try_permute(ig_vector_form *form, const ig_pick *picks, int instruction, int width,
                       int number) {
    int sides[] = {IG_NONE, IG_NONE};
    for (int byte = 0; byte < BYTES; byte++) {
        if (picks[byte].value == IG_ANY_BYTE) continue;
        int from = source_lane(instruction, number, BYTES / width, byte / width) * width;
        int *side = &sides[from / BYTES];
        if (picks[byte].value == IG_ZERO_BYTE || picks[byte].byte != from % BYTES + byte % width ||
            (*side != IG_NONE && *side != picks[byte].value))
            return IG_NONE;
        *side = picks[byte].value;
    }
    if (instruction == ARM_EXT && number == 0) return sides[0];
    if (sides[0] == IG_NONE) sides[0] = sides[1];
    if (sides[1] == IG_NONE && instruction != ARM_DUP) sides[1] = sides[0];
    return ig_compute(form, instruction, sides[0], sides[1], IG_NONE, IG_ON_LANES(width, number));
}

/* `first` is the first byte that is picked, which settles the immediates. */
static int permute(ig_vector_form *form, const ig_pick *picks, int first) {
    int from = picks[first].byte;
    int value = try_permute(form, picks, ARM_EXT, 1, (from - first) & (BYTES - 1));
    for (int width = 8; width > 0 && value == IG_NONE; width /= 2) {
        value = try_permute(form, picks, ARM_DUP, width, from / width);
        for (int instruction = ARM_ZIP1; instruction <= ARM_TRN2 && value == IG_NONE; instruction++)
            value = try_permute(form, picks, instruction, width, 0);
    }
    return value;
}

int ig_neon_shuffle(ig_vector_form *form, const ig_pick *picks) {
    unsigned left = 0;
    for (int byte = 0; byte < BYTES; byte++) left |= (unsigned)(picks[byte].value >= 0) << byte;
    if (!left) return ig_splat(form, IG_U8, 0);
    int result = permute(form, picks, __builtin_ctz(left));
    if (result != IG_NONE) return result;
    while (left) {
        int source = picks[__builtin_ctz(left)].value;
        uint8_t places[BYTES];
        for (int byte = 0; byte < BYTES; byte++) {
            bool is_taken = picks[byte].value == source;
            places[byte] = is_taken ? (uint8_t)picks[byte].byte : OUT_OF_RANGE;
            left &= ~((unsigned)is_taken << byte);
        }
        int control = ig_vector_of(form, places);
        result = result == IG_NONE ? ig_lanes(form, IG_LANE_LOOK_UP, IG_U8, source, control)
                                   : ig_compute(form, ARM_TBX, result, source, control, 0);
    }
    return result;
}
