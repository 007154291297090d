/* AVX-512 with VBMI, whose permutes take any bytes of one or two vectors. Masks are kept in vectors
 * as on other sets, so the encoder follows each comparison by a move from its mask register. */
#include "exec/cpu/emitter/legalise.h"
#include "exec/cpu/emitter/x86/x86.h"

enum { BYTES = 64, A_CHOOSES_B_OR_C = 0xCA };

#define COMPARISON(op, predicate)                                                                  \
    X86_ROW(op, I8, VPCMPB, predicate), X86_ROW(op, I16, VPCMPW, predicate),                       \
        X86_ROW(op, I32, VPCMPD, predicate), X86_ROW(op, I64, VPCMPQ, predicate),                  \
        X86_ROW(op, U8, VPCMPUB, predicate), X86_ROW(op, U16, VPCMPUW, predicate),                 \
        X86_ROW(op, U32, VPCMPUD, predicate), X86_ROW(op, U64, VPCMPUQ, predicate)

static const ig_selection table[IG_LANE_OP_COUNT][IG_DTYPE_COUNT] = {
    X86_SHARED_ROWS,
    X86_BITS(IG_OP_AND, VPANDD),
    X86_BITS(IG_LANE_AND_NOT, VPANDND),
    X86_BITS(IG_OP_OR, VPORD),
    X86_BITS(IG_OP_XOR, VPXORD),
    X86_ROW(IG_OP_WHERE, U32, VPTERNLOGD, A_CHOOSES_B_OR_C),
    X86_ROW(IG_LANE_SELECT_BITS, U32, VPTERNLOGD, A_CHOOSES_B_OR_C),
    X86_ROW(IG_LANE_PERMUTE, U8, VPERMB, 0),
    X86_ROW(IG_LANE_PERMUTE, U16, VPERMW, 0),
    X86_ROW(IG_LANE_PERMUTE, U64, VPERMQ, 0),
    X86_ROW(IG_LANE_PERMUTE_PAIR, U8, VPERMI2B, 0),
    X86_ROW(IG_LANE_PERMUTE_PAIR, U16, VPERMI2W, 0),
    X86_ROW(IG_LANE_PERMUTE_PAIR, U32, VPERMI2D, 0),
    X86_ROW(IG_LANE_PERMUTE_PAIR, U64, VPERMI2Q, 0),
    COMPARISON(IG_OP_EQUAL, X86_EQ),
    COMPARISON(IG_OP_NOT_EQUAL, X86_NE),
    COMPARISON(IG_OP_LOWER, X86_LT),
    COMPARISON(IG_OP_LOWER_EQUAL, X86_LE),
    COMPARISON(IG_OP_GREATER, X86_GT),
    COMPARISON(IG_OP_GREATER_EQUAL, X86_GE),
    X86_FLOAT_COMPARISONS(_MASK),
    X86_ROUNDINGS(VRNDSCALE),
    X86_WIDTH(IG_OP_MUL, 64, VPMULLQ),
    X86_ROW(IG_OP_MINIMUM, I64, VPMINSQ, 0),
    X86_ROW(IG_OP_MINIMUM, U64, VPMINUQ, 0),
    X86_ROW(IG_OP_MAXIMUM, I64, VPMAXSQ, 0),
    X86_ROW(IG_OP_MAXIMUM, U64, VPMAXUQ, 0),
    X86_ROW(IG_OP_ABS, I64, VPABSQ, 0),
    X86_INTEGERS(IG_OP_POPCOUNT, VPOPCNT),
    X86_WIDTH(IG_OP_LEADING_ZEROS, 32, VPLZCNTD),
    X86_WIDTH(IG_OP_LEADING_ZEROS, 64, VPLZCNTQ),
    X86_ROW(IG_LANE_RIGHT_SHIFT_BY, I64, VPSRAQ, 0),
    X86_WIDTH(IG_LANE_ROTATE_BY, 32, VPROLD),
    X86_WIDTH(IG_LANE_ROTATE_BY, 64, VPROLQ),
    X86_WIDTH(IG_OP_LEFT_SHIFT, 16, VPSLLVW),
    X86_ROW(IG_OP_RIGHT_SHIFT, U16, VPSRLVW, 0),
    X86_ROW(IG_OP_RIGHT_SHIFT, I16, VPSRAVW, 0),
    X86_ROW(IG_OP_RIGHT_SHIFT, I64, VPSRAVQ, 0),
    X86_ROW(IG_LANE_ADD_DOT_PAIRS, I32, VPDPWSSD, 0),
    X86_ROW(IG_LANE_ADD_DOT_QUADS, I32, VPDPBUSD, 0),
    X86_ROW(IG_OP_CAST, I64, VCVTQQ2PD, 0),
    X86_ROW(IG_OP_CAST, F64, VCVTTPD2QQ, 0),
};

/* Byte k of the result is byte places[k] of a and then b, or any if that is negative. Whole words
 * move by the permute of words, which Intel's cores run at twice the rate. */
static int permute(ig_vector_form *form, int a, int b, const int *places) {
    uint8_t bytes[BYTES], words[BYTES] = {0};
    bool moves_words = true, moves = false;
    for (int k = 0; k < BYTES; k++) {
        int first = places[k & -4];
        moves_words &=
            places[k] < 0 || (first >= 0 && first % 4 == 0 && places[k] == first + k % 4);
        moves |= places[k] >= 0 && places[k] != k;
        bytes[k] = (uint8_t)(places[k] < 0 ? 0 : places[k]);
        if (k % 4 == 0) words[k] = bytes[k] / 4;
    }
    if (!moves) return a;
    int control = ig_vector_of(form, moves_words ? words : bytes);
    if (b == IG_NONE)
        return ig_compute(form, moves_words ? X86_VPERMD : X86_VPERMB, control, a, IG_NONE, 0);
    return ig_compute(form, moves_words ? X86_VPERMT2D : X86_VPERMT2B, a, control, b, 0);
}

static int find_sources(const ig_pick *picks, int *sources) {
    int count = 0;
    for (int byte = 0; byte < BYTES; byte++) {
        int k = 0;
        while (k < count && sources[k] != picks[byte].value) k++;
        if (k == count && picks[byte].value >= 0) sources[count++] = picks[byte].value;
    }
    return count;
}

static int clear_bytes(ig_vector_form *form, int value, const ig_pick *picks) {
    uint8_t kept[BYTES];
    for (int byte = 0; byte < BYTES; byte++)
        kept[byte] = picks[byte].value == IG_ZERO_BYTE ? 0 : 0xFF;
    if (!memchr(kept, 0, BYTES)) return value;
    return ig_lanes(form, IG_OP_AND, IG_U8, value, ig_vector_of(form, kept));
}

/* The first permute takes from two sources, and each later one from one more. */
static int shuffle(ig_vector_form *form, const ig_pick *picks) {
    int sources[BYTES] = {0}, places[BYTES];
    int count = find_sources(picks, sources), result = sources[0];
    for (int byte = 0; byte < BYTES; byte++)
        places[byte] = picks[byte].value == result ? picks[byte].byte : IG_NONE;
    if (count == 1) result = permute(form, result, IG_NONE, places);
    for (int k = 1; k < count; k++) {
        for (int byte = 0; byte < BYTES; byte++)
            if (picks[byte].value == sources[k]) places[byte] = BYTES + picks[byte].byte;
        result = permute(form, result, sources[k], places);
        for (int byte = 0; byte < BYTES; byte++)
            if (places[byte] >= 0) places[byte] = byte;
    }
    return clear_bytes(form, result, picks);
}

static int widen(ig_vector_form *form, ig_dtype to, ig_dtype from, int value, int first) {
    if (first)
        value = ig_compute(form, X86_VALIGND, value, value, IG_NONE, first * ig_width(from) / 4);
    return ig_x86_widen(form, to, from, value);
}

/* The even or odd lanes of a and then b. */
static int unzip(ig_vector_form *form, int width, int a, int b, bool odd) {
    int places[BYTES];
    for (int byte = 0; byte < BYTES; byte++)
        places[byte] = 2 * (byte & -width) + odd * width + byte % width;
    return permute(form, a, b, places);
}

static int narrow(ig_vector_form *form, ig_dtype to, ig_dtype from, const int *values,
                  bool saturates) {
    if (from == IG_F64) return ig_x86_narrow_doubles(form, to, values);
    if (saturates) return ig_x86_pack(form, to, from, values);
    int halved[4] = {0};
    for (int width = ig_width(from) / 2; width >= ig_width(to); width /= 2, values = halved)
        for (int k = 0; k < width / ig_width(to); k++)
            halved[k] = unzip(form, width, values[2 * k], values[2 * k + 1], false);
    return halved[0];
}

static int fold_pairs(ig_vector_form *form, ig_op combine, ig_dtype dtype, int a, int b) {
    return ig_lanes(form, (ig_lane_op)combine, dtype, unzip(form, ig_width(dtype), a, b, false),
                    unzip(form, ig_width(dtype), a, b, true));
}

static const ig_sequences sequences = {.widen = widen,
                                       .narrow = narrow,
                                       .load_widened = ig_x86_load_widened,
                                       .load_repeated = ig_x86_load_repeated,
                                       .store = ig_x86_store,
                                       .shuffle = shuffle,
                                       .insert_piece = ig_x86_insert_piece,
                                       .fold_pairs = fold_pairs,
                                       .combine = ig_x86_combine_bitwise};

const ig_instruction_set ig_avx512 = {.name = "avx512",
                                      .isa = IG_ISA_AVX512,
                                      .vector_bytes = BYTES,
                                      .segment_bytes = BYTES,
                                      .table_bytes = 8 * BYTES,
                                      .vector_registers = 32,
                                      .scalar_registers = IG_X86_SCALAR_REGISTERS,
                                      .instructions = ig_x86_instructions,
                                      .table = table,
                                      .sequences = &sequences,
                                      .encoder = &ig_x86_encoder};
