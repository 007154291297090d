/* The ops of the emitter: those of graph/core/ops.h, and those below.
 *
 * Here a comparison gives a mask, a lane of its operands' width with every bit set or clear, and
 * WHERE takes a mask of its values' width. A shift's count is less than the width. */
#ifndef INGOT_EXEC_CPU_EMITTER_LANE_OPS_H
#define INGOT_EXEC_CPU_EMITTER_LANE_OPS_H

#include "graph/core/ops.h"

typedef int ig_lane_op; /* an ig_op, or one of these */

enum {
    IG_LANE_AND_NOT = IG_OP_COUNT, /* ~a & b */
    IG_LANE_LEFT_SHIFT_BY,         /* these four take their count as an immediate */
    IG_LANE_RIGHT_SHIFT_BY,
    IG_LANE_ROUNDED_SHIFT_BY, /* to the right, after adding a half, which does not overflow */
    IG_LANE_ROTATE_BY,        /* to the left */
    IG_LANE_MUL_HALVES,       /* the product of the lower halves of 64-bit lanes, signed or not */
    IG_LANE_MUL_LOWER,        /* the whole products of the lanes in the lower half of the vectors */
    IG_LANE_MUL_UPPER,
    IG_LANE_MUL_SHORT,    /* of i32 lanes: a fits i16, and b fits i16 and is not negative */
    IG_LANE_IF_LOWER,     /* of floats: a < b ? a : b */
    IG_LANE_IF_GREATER,   /* of floats: a > b ? a : b */
    IG_LANE_UNORDERED,    /* whether a or b is NaN */
    IG_LANE_LOOK_UP,      /* byte b of the 16 in a's own 16-byte piece, or 0 if b is 255 */
    IG_LANE_PERMUTE,      /* the lane of b that the lowest bits of the unsigned a number */
    IG_LANE_PERMUTE_PAIR, /* the same, of b and then c */
    IG_LANE_SELECT_BITS,  /* of u32: the bits of b where a has them set, and else those of c */
    IG_LANE_ZIP_LOW,      /* of i16: a and b by turns, from the lower half of each 16-byte piece */
    IG_LANE_ZIP_HIGH,
    IG_LANE_PACK,          /* i16: the i32 of a and then b in each 16-byte piece, saturated */
    IG_LANE_COPY_SIGN,     /* of i8: a, negated where b is negative, and 0 where b is 0 */
    IG_LANE_DOT_BYTES,     /* i16: the products of two u8 of a and two i8 of b, added, saturating */
    IG_LANE_DOT_PAIRS,     /* i32: the products of two i16 of a and of b, added */
    IG_LANE_ADD_DOT_PAIRS, /* a + DOT_PAIRS(b, c) */
    IG_LANE_ADD_DOT_QUADS, /* i32: a plus the products of four u8 of b and four i8 of c */
    IG_LANE_ADD_SIGNED_QUADS,   /* the same, of two i8 */
    IG_LANE_ADD_UNSIGNED_QUADS, /* and of two u8 */
    IG_LANE_SUM_PAIRS,          /* u16: two u8 of a, added */
    IG_LANE_SUM_DISTANCES,      /* u64: the absolute differences of eight u8 of a and of b, added */
    IG_LANE_OP_COUNT,
};

static inline ig_dtype ig_signed_lane(ig_dtype dtype) {
    return ig_integer_dtype(ig_width(dtype), true);
}

static inline ig_dtype ig_unsigned_lane(ig_dtype dtype) {
    return ig_integer_dtype(ig_width(dtype), false);
}

/* The integer dtype of twice the width and the same sign. */
static inline ig_dtype ig_doubled_lane(ig_dtype dtype) {
    return ig_integer_dtype(2 * ig_width(dtype), ig_is_signed(dtype));
}

#endif
