/* AVX2. Its byte shuffle works within each half of a vector. */
#include "exec/cpu/emitter/legalise.h"
#include "exec/cpu/emitter/x86/x86.h"

enum { BYTES = 32, HALF = 16, ZEROING = 0x80, UPPER_HALF = 0xF0 };

static const ig_selection table[IG_LANE_OP_COUNT][IG_DTYPE_COUNT] = {
    X86_SHARED_ROWS,
    X86_BITS(IG_OP_AND, VPAND),
    X86_BITS(IG_LANE_AND_NOT, VPANDN),
    X86_BITS(IG_OP_OR, VPOR),
    X86_BITS(IG_OP_XOR, VPXOR),
    X86_ROW(IG_OP_WHERE, U32, VPBLENDVB, 0),
    X86_INTEGERS(IG_OP_EQUAL, VPCMPEQ),
    X86_UP_TO_32(IG_OP_GREATER, I, VPCMPGT),
    X86_ROW(IG_OP_GREATER, I64, VPCMPGTQ, 0),
    X86_ROW(IG_LANE_COPY_SIGN, I8, VPSIGNB, 0),
    X86_FLOAT_COMPARISONS(),
    X86_ROUNDINGS(VROUND),
};

static int widen(ig_vector_form *form, ig_dtype to, ig_dtype from, int value, int first) {
    int byte = first * ig_width(from);
    value = ig_x86_extract_piece(form, value, byte / HALF);
    if (byte % HALF) value = ig_compute(form, X86_VPSRLDQ, value, IG_NONE, IG_NONE, byte % HALF);
    return ig_x86_widen(form, to, from, value);
}

/* After an op that takes half of each half of two vectors. */
static int order_quarters(ig_vector_form *form, int value) {
    return ig_compute(form, X86_VPERMQ_IMMEDIATE, value, IG_NONE, IG_NONE, X86_MIDDLE_SWAPPED);
}

/* The packs saturate, so a lane is first cut to the bits that it keeps. */
static int narrow(ig_vector_form *form, ig_dtype to, ig_dtype from, const int *values,
                  bool saturates) {
    if (from == IG_F64) return ig_x86_narrow_doubles(form, to, values);
    if (saturates) return ig_x86_pack(form, to, from, values);
    int cut[4] = {0};
    bool halves = ig_width(from) == 8;
    if (halves) from = IG_I32;
    to = ig_unsigned_lane(to);
    for (int k = 0; k < ig_width(from) / ig_width(to); k++) {
        cut[k] = !halves ? values[k]
                         : order_quarters(form, ig_compute(form, X86_VSHUFPS, values[2 * k],
                                                           values[2 * k + 1], IG_NONE, X86_EVENS));
        if (to == IG_U32) return cut[k];
        cut[k] =
            ig_lanes(form, IG_OP_AND, from, cut[k], ig_splat(form, from, (ig_bits)ig_highest(to)));
    }
    return ig_x86_pack(form, to, from, cut);
}

static int fold_pairs(ig_vector_form *form, ig_op combine, ig_dtype dtype, int a, int b) {
    int width = ig_width(dtype);
    if (width >= 4) {
        int evens = width == 8 ? ig_compute(form, X86_VPUNPCKLQDQ, a, b, IG_NONE, 0)
                               : ig_compute(form, X86_VSHUFPS, a, b, IG_NONE, X86_EVENS);
        int odds = width == 8 ? ig_compute(form, X86_VPUNPCKHQDQ, a, b, IG_NONE, 0)
                              : ig_compute(form, X86_VSHUFPS, a, b, IG_NONE, X86_ODDS);
        return order_quarters(form, ig_lanes(form, (ig_lane_op)combine, dtype, evens, odds));
    }
    ig_dtype pair = ig_integer_dtype(2 * width, false);
    int values[8] = {a, b}; /* as many as `narrow` may take */
    for (int k = 0; k < 2; k++)
        values[k] = ig_lanes(form, (ig_lane_op)combine, dtype, values[k],
                             ig_lanes_by(form, IG_LANE_RIGHT_SHIFT_BY, pair, values[k], 8 * width));
    return narrow(form, dtype, pair, values, false);
}

/* A vector that a shuffle takes bytes from, each for the half of the result that it lies in. */
typedef struct source {
    ig_pick halves[2]; /* where each half comes from; `byte` is 0 or 16 */
    int value;
    uint32_t taken;         /* a bit for each of its bytes */
    uint8_t control[BYTES]; /* for VPSHUFB */
} source;

static int join(ig_vector_form *form, ig_pick low, ig_pick high) {
    if (low.value < 0) low = (ig_pick){high.value, 0};
    if (high.value < 0) high = (ig_pick){low.value, HALF};
    if (low.byte != 0 || high.byte != HALF)
        return ig_compute(form, X86_VPERM2I128, low.value, high.value, IG_NONE,
                          low.byte / HALF | (2 + high.byte / HALF) << 4);
    if (low.value == high.value) return low.value;
    return ig_compute(form, X86_VPBLENDD, low.value, high.value, IG_NONE, UPPER_HALF);
}

/* Pairs the halves that the result's lower half needs with those that its upper half needs, in the
 * order in which they are met. Returns their number. */
static int find_sources(const ig_pick *picks, source *sources) {
    int count = 0;
    for (int byte = 0; byte < BYTES; byte++) {
        if (picks[byte].value < 0) continue;
        ig_pick from = {picks[byte].value, picks[byte].byte & HALF};
        int half = byte / HALF, k = 0;
        while (k < count && sources[k].halves[half].value >= 0 &&
               memcmp(&sources[k].halves[half], &from, sizeof from) != 0)
            k++;
        if (k == count) {
            sources[count++] = (source){.halves = {{IG_ANY_BYTE, 0}, {IG_ANY_BYTE, 0}}};
            memset(sources[k].control, ZEROING, BYTES);
        }
        sources[k].halves[half] = from;
        sources[k].control[byte] = (uint8_t)(picks[byte].byte % HALF);
        sources[k].taken |= 1U << (half * HALF + picks[byte].byte % HALF);
    }
    return count;
}

/* Makes one source of two whose bytes lie at different places, which saves a shuffle. */
static void blend(ig_vector_form *form, source *into, const source *other) {
    uint8_t mask[BYTES];
    int words = 0;
    bool shares_a_word = false;
    for (int byte = 0; byte < BYTES; byte++) {
        bool is_taken = other->taken >> byte & 1;
        mask[byte] = is_taken ? 0xFF : 0;
        words |= is_taken << byte / 4;
        shares_a_word |= is_taken && into->taken >> (byte & -4) & 15;
        if (other->control[byte] != ZEROING) into->control[byte] = other->control[byte];
    }
    into->value = shares_a_word
                      ? ig_lanes_where(form, ig_vector_of(form, mask), other->value, into->value)
                      : ig_compute(form, X86_VPBLENDD, into->value, other->value, IG_NONE, words);
    into->taken |= other->taken;
}

/* The two 4-byte words of each half that hold all that is taken from the source, as VSHUFPS names
 * them; or IG_NONE. An aligned pair is the likeliest to serve other shuffles too. */
static int two_words(const source *own) {
    unsigned words = 0;
    for (int byte = 0; byte < BYTES; byte++) words |= (own->taken >> byte & 1) << byte % HALF / 4;
    if (!(words & 0xC) || !(words & 0x3)) words = words & 0xC ? 0xC : 0x3;
    if (__builtin_popcount(words) > 2) return IG_NONE;
    return __builtin_ctz(words) | (31 - __builtin_clz(words)) << 2;
}

/* Makes one source of two that each give little, which saves a shuffle and an OR. */
static bool concatenate(ig_vector_form *form, source *into, const source *other) {
    const source *sides[] = {into, other};
    int words[] = {two_words(into), two_words(other)};
    if (words[0] == IG_NONE || words[1] == IG_NONE) return false;
    into->value =
        ig_compute(form, X86_VSHUFPS, into->value, other->value, IG_NONE, words[0] | words[1] << 4);
    into->taken = 0;
    for (int byte = 0; byte < BYTES; byte++) {
        int side = other->control[byte] != ZEROING, from = sides[side]->control[byte];
        if (from == ZEROING) continue;
        int to = 8 * side + 4 * (from / 4 != (words[side] & 3)) + from % 4;
        into->control[byte] = (uint8_t)to;
        into->taken |= 1U << ((byte & HALF) + to);
    }
    return true;
}

/* Merges neighbours, as in a tree, and returns how many sources are left. */
static int concatenate_all(ig_vector_form *form, source *sources, int count) {
    for (int before = 0; count != before;) {
        before = count;
        count = 0;
        for (int k = 0; k < before; k++) {
            source *own = &sources[count++];
            *own = sources[k];
            k += k + 1 < before && concatenate(form, own, &sources[k + 1]);
        }
    }
    return count;
}

static bool is_in_place(const ig_pick *picks, const source *only) {
    for (int byte = 0; byte < BYTES; byte++)
        if (picks[byte].value != IG_ANY_BYTE && only->control[byte] != byte % HALF) return false;
    return true;
}

static int shuffle(ig_vector_form *form, const ig_pick *picks) {
    source sources[HALF];
    int count = find_sources(picks, sources), kept = 0, result = IG_NONE;
    for (int k = 0; k < count; k++) {
        sources[k].value = join(form, sources[k].halves[0], sources[k].halves[1]);
        if (kept && !(sources[kept - 1].taken & sources[k].taken))
            blend(form, &sources[kept - 1], &sources[k]);
        else
            sources[kept++] = sources[k];
    }
    kept = concatenate_all(form, sources, kept);
    if (kept == 1 && is_in_place(picks, sources)) return sources->value;
    for (int k = 0; k < kept; k++) {
        int part = ig_lanes(form, IG_LANE_LOOK_UP, IG_U8, sources[k].value,
                            ig_vector_of(form, sources[k].control));
        result = k ? ig_lanes(form, IG_OP_OR, IG_U8, result, part) : part;
    }
    return result;
}

/* A broadcast and a shuffle within halves issue twice as fast as a load that extends with zeros. */
static int load_widened(ig_vector_form *form, ig_dtype to, ig_dtype from, ig_location address) {
    if (ig_is_signed(from) || from == IG_F16) return ig_x86_load_widened(form, to, from, address);
    int wide = ig_width(to), narrow = ig_width(from);
    uint8_t control[BYTES];
    for (int byte = 0; byte < BYTES; byte++)
        control[byte] =
            byte % wide < narrow ? (uint8_t)(byte / wide * narrow + byte % wide) : ZEROING;
    return ig_lanes(form, IG_LANE_LOOK_UP, IG_U8,
                    ig_x86_load_repeated(form, address, BYTES / wide * narrow),
                    ig_vector_of(form, control));
}

static const ig_sequences sequences = {.widen = widen,
                                       .narrow = narrow,
                                       .load_widened = load_widened,
                                       .load_repeated = ig_x86_load_repeated,
                                       .store = ig_x86_store,
                                       .shuffle = shuffle,
                                       .insert_piece = ig_x86_insert_piece,
                                       .fold_pairs = fold_pairs};

const ig_instruction_set ig_avx2 = {.name = "avx2",
                                    .isa = IG_ISA_AVX2,
                                    .vector_bytes = BYTES,
                                    .segment_bytes = HALF,
                                    .table_bytes = 4 * IG_PIECE,
                                    .vector_registers = 16,
                                    .scalar_registers = IG_X86_SCALAR_REGISTERS,
                                    .instructions = ig_x86_instructions,
                                    .table = table,
                                    .sequences = &sequences,
                                    .encoder = &ig_x86_encoder};
