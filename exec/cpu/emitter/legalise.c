/* Every expansion uses simpler ops or wider lanes than its own op, so the calls nest only a few
 * deep. The results are those of graph/core/semantics.h. */
// NOLINTBEGIN(misc-no-recursion)
#include "exec/cpu/emitter/legalise.h"

#include <assert.h>
#include <math.h>

#include "exec/cpu/emitter/instruction_set.h"

static ig_bits sign_bit(ig_dtype dtype) { return (ig_bits)1 << (8 * ig_width(dtype) - 1); }
static ig_bits lane_bits(ig_dtype dtype) { return 2 * sign_bit(dtype) - 1; }

static int zero(ig_vector_form *form) { return ig_splat(form, IG_U8, 0); }
static int ones(ig_vector_form *form) { return ig_splat(form, IG_U8, 0xFF); }

static int with(ig_vector_form *form, ig_lane_op op, ig_dtype dtype, int a, ig_bits b) {
    return ig_lanes(form, op, dtype, a, ig_splat(form, dtype, b));
}

static int left(ig_vector_form *form, ig_dtype dtype, int a, int count) {
    return ig_lanes_by(form, IG_LANE_LEFT_SHIFT_BY, dtype, a, count);
}

static int right(ig_vector_form *form, ig_dtype dtype, int a, int count) {
    return ig_lanes_by(form, IG_LANE_RIGHT_SHIFT_BY, dtype, a, count);
}

static int bitwise(ig_vector_form *form, ig_lane_op op, int a, int b) {
    return ig_lanes(form, op, IG_U32, a, b);
}

/* What the value is the complement of, or IG_NONE. */
static int complemented(const ig_vector_form *form, int value) {
    const ig_vector_op *op = &form->ops[value];
    bool is_xor =
        op->kind == IG_VECTOR_COMPUTE &&
        op->instruction == form->set->table[IG_OP_XOR][IG_DTYPE_INDEX(IG_U32)].instruction;
    return is_xor && ig_is_splat(form, op->operands[1], IG_U8, 0xFF) ? op->operands[0] : IG_NONE;
}

int ig_lanes_of_three(ig_vector_form *form, ig_lane_op op, ig_dtype dtype, int a, int b, int c) {
    ig_selection row = form->set->table[op][IG_DTYPE_INDEX(dtype)];
    if (row.instruction == IG_BY_SEQUENCE)
        return form->set->sequences->expand(form, op, dtype, (int[]){a, b, c});
    return ig_compute(form, row.instruction, a, b, c, row.immediate);
}

int ig_lanes_where(ig_vector_form *form, int mask, int a, int b) {
    int opposite = complemented(form, mask);
    if (opposite != IG_NONE) return ig_lanes_where(form, opposite, b, a);
    if (ig_is_splat(form, b, IG_U8, 0)) return bitwise(form, IG_OP_AND, mask, a);
    if (ig_is_splat(form, a, IG_U8, 0)) return bitwise(form, IG_LANE_AND_NOT, mask, b);
    return ig_lanes_of_three(form, IG_OP_WHERE, IG_U32, mask, a, b);
}

/* An arithmetic shift from a logical one: `sign` is where that has moved the sign bit to. */
static int extend_sign(ig_vector_form *form, ig_dtype dtype, int shifted, int sign) {
    return ig_lanes(form, IG_OP_SUB, dtype, bitwise(form, IG_OP_XOR, shifted, sign), sign);
}

/* The places from which the value looks up its bytes, if those are constant; otherwise NULL. */
static const uint8_t *looked_up(const ig_vector_form *form, int value) {
    const ig_vector_op *op = &form->ops[value];
    if (op->kind != IG_VECTOR_COMPUTE ||
        op->instruction != form->set->table[IG_LANE_LOOK_UP][IG_DTYPE_INDEX(IG_U8)].instruction)
        return NULL;
    ig_location places = form->ops[op->operands[1]].address;
    return places.kind == IG_IN_LITERALS ? &form->literals[places.offset] : NULL;
}

/* A shuffle that is then shifted left by whole bytes is another shuffle. */
static int shift_shuffle(ig_vector_form *form, int width, int value, int bytes) {
    const uint8_t *before = looked_up(form, value);
    uint8_t places[IG_WIDEST_VECTOR];
    for (int byte = 0; byte < form->vector_bytes; byte++)
        places[byte] = byte % width < bytes ? 0xFF : before[byte - bytes];
    return ig_lanes(form, IG_LANE_LOOK_UP, IG_U8, form->ops[value].operands[0],
                    ig_vector_of(form, places));
}

int ig_lanes_by(ig_vector_form *form, ig_lane_op op, ig_dtype dtype, int a, int count) {
    ig_selection row = form->set->table[op][IG_DTYPE_INDEX(dtype)];
    int bits = 8 * ig_width(dtype);
    ig_dtype word = ig_unsigned_lane(dtype);
    if (count == 0) return a;
    if (op == IG_LANE_LEFT_SHIFT_BY && count == 1) return ig_lanes(form, IG_OP_ADD, dtype, a, a);
    if (op == IG_LANE_LEFT_SHIFT_BY && count % 8 == 0 && looked_up(form, a))
        return shift_shuffle(form, ig_width(dtype), a, count / 8);
    if (row.instruction)
        return ig_compute(form, row.instruction, a, IG_NONE, IG_NONE, row.immediate | count);
    if (op == IG_LANE_ROTATE_BY)
        return bitwise(form, IG_OP_OR, left(form, word, a, count),
                       right(form, word, a, bits - count));
    if (op == IG_LANE_LEFT_SHIFT_BY)
        return with(form, IG_OP_AND, IG_U8, left(form, IG_U16, a, count), 0xFFU << count);
    if (dtype == IG_U8)
        return with(form, IG_OP_AND, IG_U8, right(form, IG_U16, a, count), 0xFFU >> count);
    if (count == bits - 1) return ig_lanes(form, IG_OP_GREATER, dtype, zero(form), a);
    return extend_sign(form, dtype, right(form, word, a, count),
                       ig_splat(form, dtype, sign_bit(dtype) >> count));
}

int ig_add_dot(ig_vector_form *form, ig_lane_op op, int total, int a, int b) {
    if (ig_has_instruction(form->set, op, IG_I32))
        return ig_lanes_of_three(form, op, IG_I32, total, a, b);
    if (op == IG_LANE_ADD_DOT_QUADS) {
        a = ig_lanes(form, IG_LANE_DOT_BYTES, IG_I16, a, b);
        b = ig_splat(form, IG_I16, 1);
    }
    return ig_lanes(form, IG_OP_ADD, IG_I32, ig_lanes(form, IG_LANE_DOT_PAIRS, IG_I32, a, b),
                    total);
}

/* The even or odd lanes, each extended to twice its width. */
static int alternate_lanes(ig_vector_form *form, ig_dtype dtype, int a, bool odd) {
    ig_dtype wide = ig_doubled_lane(dtype);
    int bits = 8 * ig_width(dtype);
    if (odd) return right(form, wide, a, bits);
    if (ig_is_signed(dtype)) return right(form, wide, left(form, wide, a, bits), bits);
    return with(form, IG_OP_AND, wide, a, lane_bits(dtype));
}

/* Joins the lower halves of the lanes of `even` and the upper halves of those of `odd`. */
static int join_halves(ig_vector_form *form, ig_dtype wide, int even, int odd) {
    return ig_lanes_where(form, ig_splat(form, wide, lane_bits(wide) >> 4 * ig_width(wide)), even,
                          odd);
}

static int shift_by_lanes(ig_vector_form *form, ig_lane_op op, ig_dtype dtype, int a, int b) {
    if (dtype == IG_I64)
        return extend_sign(form, dtype, ig_lanes(form, op, IG_U64, a, b),
                           ig_lanes(form, op, IG_U64, ig_splat(form, dtype, sign_bit(dtype)), b));
    if (op == IG_OP_LEFT_SHIFT) dtype = ig_unsigned_lane(dtype);
    ig_dtype wide = ig_doubled_lane(dtype), word = ig_unsigned_lane(dtype);
    int low = op == IG_OP_LEFT_SHIFT ? a : alternate_lanes(form, dtype, a, false);
    int high = op == IG_OP_LEFT_SHIFT ? with(form, IG_OP_AND, wide, a, ~lane_bits(dtype)) : a;
    return join_halves(form, wide,
                       ig_lanes(form, op, wide, low, alternate_lanes(form, word, b, false)),
                       ig_lanes(form, op, wide, high, alternate_lanes(form, word, b, true)));
}

static int product_of_halves(ig_vector_form *form, int a, bool upper_of_a, int b, bool upper_of_b) {
    return ig_lanes(form, IG_LANE_MUL_HALVES, IG_U64, right(form, IG_U64, a, 32 * upper_of_a),
                    right(form, IG_U64, b, 32 * upper_of_b));
}

static int sum(ig_vector_form *form, int a, int b) {
    return ig_lanes(form, IG_OP_ADD, IG_U64, a, b);
}

static int multiply(ig_vector_form *form, ig_dtype dtype, int a, int b) {
    if (ig_width(dtype) == 1)
        return join_halves(form, IG_U16, ig_lanes(form, IG_OP_MUL, IG_U16, a, b),
                           ig_lanes(form, IG_OP_MUL, IG_U16, right(form, IG_U16, a, 8),
                                    with(form, IG_OP_AND, IG_U16, b, 0xFF00)));
    int middle = sum(form, product_of_halves(form, a, true, b, false),
                     product_of_halves(form, a, false, b, true));
    return sum(form, product_of_halves(form, a, false, b, false), left(form, IG_U64, middle, 32));
}

static int high_product_of_64(ig_vector_form *form, ig_dtype dtype, int a, int b) {
    int middle = sum(form, product_of_halves(form, a, true, b, false),
                     right(form, IG_U64, product_of_halves(form, a, false, b, false), 32));
    int other = sum(form, product_of_halves(form, a, false, b, true),
                    with(form, IG_OP_AND, IG_U64, middle, UINT32_MAX));
    int high = sum(form, product_of_halves(form, a, true, b, true),
                   sum(form, right(form, IG_U64, middle, 32), right(form, IG_U64, other, 32)));
    if (dtype == IG_U64) return high;
    int excess = sum(form, bitwise(form, IG_OP_AND, right(form, dtype, a, 63), b),
                     bitwise(form, IG_OP_AND, right(form, dtype, b, 63), a));
    return ig_lanes(form, IG_OP_SUB, dtype, high, excess);
}

static int high_product(ig_vector_form *form, ig_dtype dtype, int a, int b) {
    int bits = 8 * ig_width(dtype), products[2];
    if (bits == 64) return high_product_of_64(form, dtype, a, b);
    ig_dtype wide = ig_doubled_lane(dtype);
    for (int odd = 0; odd < 2; odd++)
        products[odd] =
            bits == 32 ? ig_lanes(form, IG_LANE_MUL_HALVES, wide, right(form, IG_U64, a, 32 * odd),
                                  right(form, IG_U64, b, 32 * odd))
                       : ig_lanes(form, IG_OP_MUL, wide, alternate_lanes(form, dtype, a, odd),
                                  alternate_lanes(form, dtype, b, odd));
    return join_halves(form, wide, right(form, ig_unsigned_lane(wide), products[0], bits),
                       products[1]);
}

/* Looks up each half of each byte, and then adds neighbours. */
static int count_ones(ig_vector_form *form, ig_dtype dtype, int a) {
    uint8_t counts[IG_WIDEST_VECTOR];
    for (unsigned k = 0; k < IG_WIDEST_VECTOR; k++) counts[k] = (uint8_t)__builtin_popcount(k % 16);
    int table = ig_vector_of(form, counts);
    int low = ig_lanes(form, IG_LANE_LOOK_UP, IG_U8, table, with(form, IG_OP_AND, IG_U8, a, 15));
    int high = ig_lanes(form, IG_LANE_LOOK_UP, IG_U8, table, right(form, IG_U8, a, 4));
    int bytes = ig_lanes(form, IG_OP_ADD, IG_U8, low, high);
    if (ig_width(dtype) == 1) return bytes;
    if (ig_width(dtype) == 8) return with(form, IG_LANE_SUM_DISTANCES, IG_U64, bytes, 0);
    int pairs = ig_lanes(form, IG_LANE_DOT_BYTES, IG_I16, bytes, ig_splat(form, IG_I8, 1));
    if (ig_width(dtype) == 2) return pairs;
    return ig_lanes(form, IG_LANE_DOT_PAIRS, IG_I32, pairs, ig_splat(form, IG_I16, 1));
}

/* Copies the highest set bit into all below it, and counts the rest. */
static int count_leading_zeros(ig_vector_form *form, ig_dtype dtype, int a) {
    for (int count = 1; count < 8 * ig_width(dtype); count *= 2)
        a = bitwise(form, IG_OP_OR, a, right(form, ig_unsigned_lane(dtype), a, count));
    return ig_lanes(form, IG_OP_POPCOUNT, dtype, bitwise(form, IG_OP_NOT, a, IG_NONE), IG_NONE);
}

/* Every set compares integers for equality, and signed ones by GREATER. Floats have GREATER_EQUAL
 * too. */
static int compare(ig_vector_form *form, ig_lane_op op, ig_dtype dtype, int a, int b) {
    switch (op) {
    case IG_OP_LOWER: return ig_lanes(form, IG_OP_GREATER, dtype, b, a);
    case IG_OP_LOWER_EQUAL: return ig_lanes(form, IG_OP_GREATER_EQUAL, dtype, b, a);
    case IG_OP_NOT_EQUAL:
        return bitwise(form, IG_OP_NOT, ig_lanes(form, IG_OP_EQUAL, dtype, a, b), IG_NONE);
    case IG_OP_GREATER_EQUAL:
        if (!ig_is_signed(dtype) && ig_has_instruction(form->set, IG_OP_MAXIMUM, dtype))
            return ig_lanes(form, IG_OP_EQUAL, dtype, ig_lanes(form, IG_OP_MAXIMUM, dtype, a, b),
                            a);
        return bitwise(form, IG_OP_NOT, ig_lanes(form, IG_OP_GREATER, dtype, b, a), IG_NONE);
    default:
        return ig_lanes(form, IG_OP_GREATER, ig_signed_lane(dtype),
                        with(form, IG_OP_XOR, dtype, a, sign_bit(dtype)),
                        with(form, IG_OP_XOR, dtype, b, sign_bit(dtype)));
    }
}

static int sign_of(ig_vector_form *form, ig_dtype dtype, int a) {
    if (!ig_is_signed(dtype)) return with(form, IG_OP_MINIMUM, dtype, a, 1);
    return ig_lanes(form, IG_OP_SUB, dtype, ig_lanes(form, IG_OP_GREATER, dtype, zero(form), a),
                    with(form, IG_OP_GREATER, dtype, a, 0));
}

/* As in graph/core/semantics.h, b is first clamped to what a has room for. */
static int saturating_sum(ig_vector_form *form, ig_lane_op op, ig_dtype dtype, int a, int b) {
    bool adds = op == IG_OP_ADD_SATURATING;
    if (!ig_is_signed(dtype)) {
        b = ig_lanes(form, IG_OP_MINIMUM, dtype, b,
                     adds ? bitwise(form, IG_OP_NOT, a, IG_NONE) : a);
    } else {
        int lowest = ig_splat(form, dtype, sign_bit(dtype));
        int highest = ig_splat(form, dtype, sign_bit(dtype) - 1);
        int below = with(form, IG_OP_MINIMUM, dtype, a, adds ? 0 : lane_bits(dtype));
        int above = with(form, IG_OP_MAXIMUM, dtype, a, adds ? 0 : lane_bits(dtype));
        b = ig_lanes(
            form, IG_OP_MAXIMUM, dtype, b,
            ig_lanes(form, IG_OP_SUB, dtype, adds ? lowest : above, adds ? below : highest));
        b = ig_lanes(
            form, IG_OP_MINIMUM, dtype, b,
            ig_lanes(form, IG_OP_SUB, dtype, adds ? highest : below, adds ? above : lowest));
    }
    return ig_lanes(form, adds ? IG_OP_ADD : IG_OP_SUB, dtype, a, b);
}

static int expand_integers(ig_vector_form *form, ig_lane_op op, ig_dtype dtype, int a, int b) {
    switch (op) {
    case IG_OP_NEG: return ig_lanes(form, IG_OP_SUB, dtype, zero(form), a);
    case IG_OP_NOT: return bitwise(form, IG_OP_XOR, a, ones(form));
    case IG_OP_ABS:
        if (!ig_is_signed(dtype)) return a;
        return extend_sign(form, dtype, a, right(form, dtype, a, 8 * ig_width(dtype) - 1));
    case IG_OP_SIGN: return sign_of(form, dtype, a);
    case IG_OP_MINIMUM:
        return ig_lanes_where(form, ig_lanes(form, IG_OP_GREATER, dtype, a, b), b, a);
    case IG_OP_MAXIMUM:
        return ig_lanes_where(form, ig_lanes(form, IG_OP_GREATER, dtype, a, b), a, b);
    case IG_OP_DISTANCE:
        return ig_lanes(form, IG_OP_SUB, dtype, ig_lanes(form, IG_OP_MAXIMUM, dtype, a, b),
                        ig_lanes(form, IG_OP_MINIMUM, dtype, a, b));
    case IG_OP_ADD_SATURATING:
    case IG_OP_SUB_SATURATING: return saturating_sum(form, op, dtype, a, b);
    case IG_OP_AVERAGE:
        return ig_lanes(form, IG_OP_SUB, dtype, bitwise(form, IG_OP_OR, a, b),
                        right(form, dtype, bitwise(form, IG_OP_XOR, a, b), 1));
    case IG_OP_LEFT_SHIFT:
    case IG_OP_RIGHT_SHIFT: return shift_by_lanes(form, op, dtype, a, b);
    case IG_OP_MUL: return multiply(form, dtype, a, b);
    case IG_LANE_MUL_SHORT: return ig_lanes(form, IG_OP_MUL, dtype, a, b);
    case IG_OP_MUL_HIGH: return high_product(form, dtype, a, b);
    case IG_OP_POPCOUNT: return count_ones(form, dtype, a);
    case IG_OP_LEADING_ZEROS: return count_leading_zeros(form, dtype, a);
    default: assert(ig_op_has((ig_op)op, IG_GIVES_BOOL)); return compare(form, op, dtype, a, b);
    }
}

static int plain_nan(ig_vector_form *form, ig_dtype dtype, int a) {
    return ig_lanes_where(form, ig_lanes(form, IG_LANE_UNORDERED, dtype, a, a),
                          ig_splat(form, dtype, ig_float_bits(dtype, (double)NAN)), a);
}

/* Taken in both orders, the operands differ only if they are zeros of two signs, or if one is a
 * NaN. Their OR is then -0, or some NaN; a maximum takes the AND of the signs. */
static int float_extreme(ig_vector_form *form, ig_lane_op op, ig_dtype dtype, int a, int b) {
    ig_lane_op choose = op == IG_OP_MINIMUM ? IG_LANE_IF_LOWER : IG_LANE_IF_GREATER;
    int one = ig_lanes(form, choose, dtype, a, b), other = ig_lanes(form, choose, dtype, b, a);
    int either = bitwise(form, IG_OP_OR, one, other);
    if (op == IG_OP_MINIMUM) return either;
    int signs = with(form, IG_OP_AND, dtype, bitwise(form, IG_OP_XOR, one, other), sign_bit(dtype));
    return bitwise(form, IG_OP_XOR, either, signs);
}

static int float_sign(ig_vector_form *form, ig_dtype dtype, int a) {
    int magnitude = ig_lanes(form, IG_OP_ABS, dtype, a, IG_NONE);
    int unit = with(form, IG_OP_OR, dtype, with(form, IG_OP_AND, dtype, a, sign_bit(dtype)),
                    ig_float_bits(dtype, 1));
    return ig_lanes_where(form, with(form, IG_OP_GREATER, dtype, magnitude, 0), unit, magnitude);
}

static int unordered(ig_vector_form *form, ig_dtype dtype, int a, int b) {
    int ordered = ig_lanes(form, IG_OP_EQUAL, dtype, a, a);
    if (a != b)
        ordered = bitwise(form, IG_OP_AND, ordered, ig_lanes(form, IG_OP_EQUAL, dtype, b, b));
    return bitwise(form, IG_OP_NOT, ordered, IG_NONE);
}

static int expand_floats(ig_vector_form *form, ig_lane_op op, ig_dtype dtype, int a, int b) {
    switch (op) {
    case IG_OP_NEG: return with(form, IG_OP_XOR, dtype, a, sign_bit(dtype));
    case IG_OP_ABS: return with(form, IG_OP_AND, dtype, a, sign_bit(dtype) - 1);
    case IG_OP_SIGN: return float_sign(form, dtype, a);
    case IG_OP_PLAIN_NAN: return plain_nan(form, dtype, a);
    case IG_OP_MINIMUM:
    case IG_OP_MAXIMUM: return float_extreme(form, op, dtype, a, b);
    case IG_LANE_UNORDERED: return unordered(form, dtype, a, b);
    case IG_LANE_IF_LOWER:
        return ig_lanes_where(form, ig_lanes(form, IG_OP_GREATER, dtype, b, a), a, b);
    case IG_LANE_IF_GREATER:
        return ig_lanes_where(form, ig_lanes(form, IG_OP_GREATER, dtype, a, b), a, b);
    default: assert(ig_op_has((ig_op)op, IG_GIVES_BOOL)); return compare(form, op, dtype, a, b);
    }
}

bool ig_is_legalisable(const ig_instruction_set *set, ig_op op, ig_dtype dtype) {
    static const bool expands[IG_TABLE_OP_COUNT] = {
        [IG_OP_NEG] = true,           [IG_OP_NOT] = true,        [IG_OP_ABS] = true,
        [IG_OP_SIGN] = true,          [IG_OP_MINIMUM] = true,    [IG_OP_MAXIMUM] = true,
        [IG_OP_DISTANCE] = true,      [IG_OP_LEFT_SHIFT] = true, [IG_OP_RIGHT_SHIFT] = true,
        [IG_OP_MUL] = true,           [IG_OP_MUL_HIGH] = true,   [IG_OP_POPCOUNT] = true,
        [IG_OP_LEADING_ZEROS] = true, [IG_OP_NOT_EQUAL] = true,  [IG_OP_GREATER] = true,
        [IG_OP_GREATER_EQUAL] = true, [IG_OP_LOWER] = true,      [IG_OP_LOWER_EQUAL] = true,
        [IG_OP_PLAIN_NAN] = true,     [IG_OP_AVERAGE] = true,    [IG_OP_ADD_SATURATING] = true,
        [IG_OP_SUB_SATURATING] = true};
    return expands[op] || ig_has_instruction(set, (ig_lane_op)op, dtype);
}

/* Two shuffles of one vector, zipped, are one shuffle of it. */
static int zip_shuffles(ig_vector_form *form, bool high, int a, int b) {
    const uint8_t *sides[] = {looked_up(form, a), looked_up(form, b)};
    int source = form->ops[a].operands[0];
    if (!sides[0] || !sides[1] || source != form->ops[b].operands[0]) return IG_NONE;
    uint8_t places[IG_WIDEST_VECTOR];
    for (int byte = 0; byte < form->vector_bytes; byte++)
        places[byte] = sides[byte / 2 % 2][(byte & -IG_PIECE) + high * IG_PIECE / 2 +
                                           byte % IG_PIECE / 4 * 2 + byte % 2];
    return ig_lanes(form, IG_LANE_LOOK_UP, IG_U8, source, ig_vector_of(form, places));
}

int ig_lanes_field(ig_vector_form *form, ig_dtype word, int width, int a, int first) {
    uint8_t places[IG_WIDEST_VECTOR];
    for (int byte = 0; byte < form->vector_bytes; byte++)
        places[byte] = byte % ig_width(word) < width ? (uint8_t)(byte % IG_PIECE + first) : 0xFF;
    return ig_lanes(form, IG_LANE_LOOK_UP, IG_U8, a, ig_vector_of(form, places));
}

/* Drops the complements that comparisons leave, additions of 0 and needless shuffles. Otherwise
 * IG_NONE. */
static int simplify(ig_vector_form *form, ig_lane_op op, ig_dtype dtype, int a, int b) {
    if (op == IG_OP_NOT) return complemented(form, a);
    if (op == IG_LANE_ZIP_LOW || op == IG_LANE_ZIP_HIGH)
        return zip_shuffles(form, op == IG_LANE_ZIP_HIGH, a, b);
    if (op == IG_OP_ADD && !ig_is_float(dtype) && ig_is_splat(form, b, IG_U8, 0)) return a;
    if (op != IG_OP_AND) return IG_NONE;
    int not_a = complemented(form, a), not_b = complemented(form, b);
    if (not_a != IG_NONE) return bitwise(form, IG_LANE_AND_NOT, not_a, b);
    return not_b == IG_NONE ? IG_NONE : bitwise(form, IG_LANE_AND_NOT, not_b, a);
}

int ig_lanes(ig_vector_form *form, ig_lane_op op, ig_dtype dtype, int a, int b) {
    int simpler = simplify(form, op, dtype, a, b);
    if (simpler != IG_NONE) return simpler;
    if (ig_has_instruction(form->set, op, dtype))
        return ig_lanes_of_three(form, op, dtype, a, b, IG_NONE);
    return (ig_is_float(dtype) ? expand_floats : expand_integers)(form, op, dtype, a, b);
}
// NOLINTEND(misc-no-recursion)
