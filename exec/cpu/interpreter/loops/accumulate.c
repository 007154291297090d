/* Reductions, arg-reductions and scans of one tile. The loops are in accumulate/, and this makes
 * them for each op and dtype. */
#include "exec/cpu/interpreter/loops/accumulate/template.h"

/* The analyser loses track of which part of a local array a loop has filled. */
// NOLINTBEGIN(clang-analyzer-core.CallAndMessage)
#define BITS 8
#include "exec/cpu/interpreter/loops/accumulate/integers.h"
#define BITS 16
#include "exec/cpu/interpreter/loops/accumulate/integers.h"
#define BITS 32
#include "exec/cpu/interpreter/loops/accumulate/integers.h"
#define BITS 64
#include "exec/cpu/interpreter/loops/accumulate/integers.h"

#define ELEMENT f32
#include "exec/cpu/interpreter/loops/accumulate/floats.h"
#define ELEMENT f64
#include "exec/cpu/interpreter/loops/accumulate/floats.h"

#define ELEMENT_BITS 8
#define PARTIAL_BITS 16
#define TOTAL u16
#include "exec/cpu/interpreter/loops/accumulate/widening.h"

#define ELEMENT_BITS 8
#define PARTIAL_BITS 32
#define TOTAL u32
#include "exec/cpu/interpreter/loops/accumulate/widening.h"

#define ELEMENT_BITS 8
#define PARTIAL_BITS 32
#define TOTAL u64
#include "exec/cpu/interpreter/loops/accumulate/widening.h"

#define ELEMENT_BITS 16
#define PARTIAL_BITS 32
#define TOTAL u32
#include "exec/cpu/interpreter/loops/accumulate/widening.h"

#define ELEMENT_BITS 16
#define PARTIAL_BITS 32
#define TOTAL u64
#include "exec/cpu/interpreter/loops/accumulate/widening.h"

#define ELEMENT_BITS 32
#define PARTIAL_BITS 64
#define TOTAL u64
#include "exec/cpu/interpreter/loops/accumulate/widening.h"

#define OP add
#define ELEMENT f32
#define TOTAL f64
#include "exec/cpu/interpreter/loops/accumulate/scan.h"
// NOLINTEND(clang-analyzer-core.CallAndMessage)

static void start_long_sum(void *totals, int64_t count) {
    memset(totals, 0, (size_t)count * sizeof(f64));
}

#define BOTH_WAYS(name, op, element, total)                                                        \
    { NAME_FOR(name##_along, op, element, total), NAME_FOR(name##_across, op, element, total) }
#define LOOPS(op, type)                                                                            \
    .fold = BOTH_WAYS(fold, op, type, type), .scan = BOTH_WAYS(scan, op, type, type)
#define SEARCHES(op, type)                                                                         \
    .find = BOTH_WAYS(find, op, type, type), .merge_found = NAME_FOR(merge_found, op, type, type)

#define INTEGER_ENTRIES(DTYPE, type, bits)                                                         \
    .by_op[IG_OP_ADD][IG_DTYPE_INDEX(DTYPE)] = {LOOPS(add, u##bits)},                              \
    .by_op[IG_OP_MUL][IG_DTYPE_INDEX(DTYPE)] = {LOOPS(mul, u##bits)},                              \
    .by_op[IG_OP_MINIMUM][IG_DTYPE_INDEX(DTYPE)] = {LOOPS(minimum, type),                          \
                                                    SEARCHES(minimum, type)},                      \
    .by_op[IG_OP_MAXIMUM][IG_DTYPE_INDEX(DTYPE)] = {LOOPS(maximum, type),                          \
                                                    SEARCHES(maximum, type)},
#define WIDTH_ENTRIES(bits, size)                                                                  \
    INTEGER_ENTRIES(IG_U##bits, u##bits, bits) INTEGER_ENTRIES(IG_I##bits, i##bits, bits)
#define FLOAT_ENTRIES(DTYPE, type, ...)                                                            \
    .by_op[IG_OP_ADD][IG_DTYPE_INDEX(IG_##DTYPE)] = {LOOPS(add, type),                             \
                                                     .sum = BOTH_WAYS(sum, add, type, type)},      \
    .by_op[IG_OP_MINIMUM][IG_DTYPE_INDEX(IG_##DTYPE)] = {LOOPS(minimum, type)},                    \
    .by_op[IG_OP_MAXIMUM][IG_DTYPE_INDEX(IG_##DTYPE)] = {LOOPS(maximum, type)},
/* `size` is the total's size class. */
#define WIDENING_ENTRIES(bits, total, size)                                                        \
    .widening_sums[IG_DTYPE_INDEX(IG_U##bits)][size] = BOTH_WAYS(fold, add, u##bits, total),       \
    .widening_sums[IG_DTYPE_INDEX(IG_I##bits)][size] = BOTH_WAYS(fold, add, i##bits, total),

/* clang-format off */
const ig_accumulators IG_PER_ISA(ig_accumulators) = {
    IG_WIDTHS(WIDTH_ENTRIES)
    IG_FLOAT_DTYPES(FLOAT_ENTRIES, )
    WIDENING_ENTRIES(8, u16, 1) WIDENING_ENTRIES(8, u32, 2) WIDENING_ENTRIES(8, u64, 3)
    WIDENING_ENTRIES(16, u32, 2) WIDENING_ENTRIES(16, u64, 3) WIDENING_ENTRIES(32, u64, 3)
    .long_running_sum = {.scan = BOTH_WAYS(scan, add, f32, f64),
                         .wide = {.width = sizeof(f64), .start = start_long_sum}},
};
/* clang-format on */
