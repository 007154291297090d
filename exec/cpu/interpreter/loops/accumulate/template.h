/* What the templates in this folder share. C has no generics, so each is included once for each
 * accumulator, with these defined:
 *
 *   OP        add, mul, minimum or maximum
 *   IDENTITY  the value that OP leaves unchanged
 *   ELEMENT   the type of a tile's elements
 *   PARTIAL   that of a row's total within a tile, which no tile overflows unless TOTAL does
 *   TOTAL     that of the running totals
 *
 * A debugger knows NAMED(fold_along) as fold_along_<OP>_<ELEMENT>_<TOTAL>. */
#ifndef INGOT_EXEC_CPU_INTERPRETER_LOOPS_ACCUMULATE_TEMPLATE_H
#define INGOT_EXEC_CPU_INTERPRETER_LOOPS_ACCUMULATE_TEMPLATE_H

#include "exec/cpu/interpreter/loops.h"
#include "exec/cpu/simd.h"

#define NAME_FOR(name, op, element, total) IG_JOIN(IG_JOIN(name, op), IG_JOIN(element, total))
#define NAMED(name) NAME_FOR(name, OP, ELEMENT, TOTAL)

/* An op of semantics.h, on operands of a type. */
#define APPLY(op, type, ...) IG_JOIN(IG_JOIN(ig, op), type)(__VA_ARGS__)
#define COMBINE(type, a, b) APPLY(OP, type, (type)(a), (type)(b))

enum {
    /* Rows narrower than NARROW are folded STACK at a time, as one wide row. */
    NARROW = 2 * IG_SHORT_AXIS,
    STACK = 32,
    /* Short rows are halved together, by joining neighbours, BATCH elements at a time. */
    BATCH = 2048,
    /* Compilers leave up to half a vector of a row to a scalar loop. */
    TAIL_BYTES = 32,
    LONGEST_SCALAR_TAIL = 8,
};

/* The tile as one long row, for where its rows have no gaps between them. */
IG_INLINE ig_tile_block as_one_row(ig_tile_block block) {
    return (ig_tile_block){1, block.rows * block.width, 0, 0};
}

/* Rounded up to multiples of IG_LANE_MULTIPLE, so that the loops have no tail. A batch starts on
 * one. */
IG_INLINE int64_t pairs_in(int64_t elements) {
    return ((elements + IG_LANE_MULTIPLE - 1) & -IG_LANE_MULTIPLE) / 2;
}

#define ALL_ONES(lane, unused) 0xFF
static const u8 zeros_then_ones[2 * TAIL_BYTES] = {[TAIL_BYTES] = IG_EACH_LANE(32, ALL_ONES, 0)};

/* For IG_SHUFFLE. */
#ifdef __aarch64__ /* one ext, since the lanes of the fill are all the same */
#define SHIFTED_LANE(lane, by) (LANES + (lane) - (by))
#else
#define SHIFTED_LANE(lane, by) ((lane) < (by) ? 0 : LANES + (lane) - (by))
#endif
#define LAST_LANE(lane, unused) (LANES - 1)
#define SHIFTED(fill, vector, by) IG_SHUFFLE(fill, vector, LANES, SHIFTED_LANE, (by) % LANES)

#endif
