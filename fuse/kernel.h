/* The kernel form: typed SSA over an iteration space. Every executor runs or prints this.
 *
 * Axes are in memory order, the last moving fastest, and no two neighbours could be merged,
 * unless a GPU's region tiles them. The axes in `row_axes` are reduced, scanned or scattered along;
 * the others are kept. A row is all the points that share their kept coordinates.
 *
 * instruction  operands      value or effect
 * -----------  ------------  ---------------------------------------------------------------------
 * table ops    a [, b]       ig_<op>_<dtype of a>(a, b); b has a's dtype, and comparisons give u8
 * CAST         a             a in `dtype`; from a float to an integer it saturates (semantics.h)
 * REINTERPRET  a             a's bits, between a float and an integer dtype of its width
 * SATURATE     a             the i16 or i32 a, clamped to the narrower `dtype`
 * MUL_ADD      a, b [, c]    a * b + c. The factors fit i16, and each has a dtype of its own, of 8
 *                            or 16 bits and no wider than `dtype`, which is that of c
 * FMA          c, a, b       of floats: c + a * b, rounded once if the instruction set can. It
 *                            comes only from a matmul
 * WHERE        mask, a, b    mask ? a : b, where mask is a u8 that is 0 or 1
 * CONSTANT                   `immediate`, as ig_bits
 * IOTA                       the access's position itself, wrapped to `dtype`
 * LOAD                       the element at the access's position
 * GATHER       index         the element at position + index * step; index is unsigned, below limit
 * PROBE        key           the answer of the search index that the access spans; both are i64,
 * and `immediate` is its ig_search REDUCE       a             `combine` over the row. For ADD of
 * integers, a may have any dtype that is no wider, and is converted as by CAST; otherwise it has
 * `dtype` ARG_REDUCE   a             the first coordinate, as i64, of the row's MINIMUM or MAXIMUM
 * SCAN         a             the inclusive running `combine` along the row, in a's dtype
 * STORE        a             writes a at the access's position
 * SCATTER      index, a      accumulates a by `combine` at position + index * step, with index as
 *                            for GATHER. With STORE the last of a row wins. Rows never meet
 * CHECK        a, highest    if a > highest, which is a constant, raises flag `immediate` to a
 *                            unless that holds more. Both are unsigned
 *
 * MUL_ADDs that are linked by c form a chain, whose true sum its `dtype` holds unless that has 32
 * bits. A REDUCE by ADD of a chain is a dot product, and of a DISTANCE a sum of absolute
 * differences. A MUL_ADD's `immediate`, unless it is 0, says that the target multiplies and adds
 * that many links at once, of which this is the last: see `dots_bytes` in target.h. The count of a
 * ROTATE is a constant.
 *
 * Every value lies in its instruction's `range`, even where a check has failed. That of a reduction
 * is for a whole row, so a partial total may lie outside it.
 *
 * A float ADD or MUL that accumulates must do so in an order that the kernel alone decides, and a
 * REDUCE by ADD at least as accurately as pairwise summation. A SCAN or SCATTER by ADD of f32
 * rounds a total to f32 at most IG_PLAIN_TERMS times on its way. No partial product of a float MUL
 * overflows or underflows: see graph/core/scaled.h.
 *
 * There is no bool here: it is u8. A kernel with an ARG_REDUCE, a SCAN or a SCATTER by STORE has
 * exactly one row axis. A kernel may store to the slot of a load only where both have the same map
 * and width; every such load comes before the store, in the same stage.
 */
#ifndef INGOT_FUSE_KERNEL_H
#define INGOT_FUSE_KERNEL_H

#include "fuse/range.h"

enum {
    IG_MAX_AXES = 10,
    IG_MAX_ACCESSES = 96,
    IG_MAX_STAGES = 12,
    IG_MAX_BORDERS = 4,
    IG_PLAIN_TERMS = 256,
    IG_NONE = -1,
};

/* A position, in elements: offset + coordinates . strides. */
typedef struct ig_map {
    int64_t offset;
    int64_t strides[IG_MAX_AXES];
} ig_map;

/* What a coordinate q outside [0, size) reads. */
typedef enum ig_border_mode {
    IG_CLAMP,   /* the nearer of 0 and size - 1 */
    IG_WRAP,    /* q + size or q - size, one of which is inside */
    IG_REFLECT, /* -q or 2 * (size - 1) - q, one of which is inside */
    IG_FILL,    /* nothing: the value is the access's `fill` */
} ig_border_mode;

/* A coordinate of an access that may leave its tensor: q = floor(`coordinate` / `unit`). Where the
 * mode takes q to r, the position moves by (r - q) * `step`. So the access's own map is right
 * wherever every q is inside, and elsewhere may point outside the buffer. */
typedef struct ig_border {
    ig_border_mode mode;
    ig_map coordinate;
    int64_t unit, size, step;
} ig_border;

typedef struct ig_access {
    ig_map map;
    int64_t step, limit; /* of a GATHER, SCATTER or PROBE; otherwise 0 */
    int buffer;          /* in the plan; IG_NONE for an IOTA */
    int border_count;    /* only a LOAD or an IOTA has any; `varies` has their coordinates' axes */
    const ig_border *borders;
    ig_bits fill;
    bool is_in_place; /* of a LOAD and a STORE: the second overwrites what the first reads */
} ig_access;

typedef struct ig_instruction {
    ig_op op;
    ig_dtype dtype; /* of the value; for STORE, SCATTER and CHECK, of `a` */
    ig_op combine;
    int operands[3]; /* earlier instructions, then IG_NONE */
    int access;      /* or IG_NONE */
    unsigned varies; /* a bit for each axis that the value may change along */
    bool row_value;  /* later stages use it, so it is kept for each row */
    bool is_exact;   /* of integer arithmetic or a CAST: it never wraps around */
    uint64_t immediate;
    ig_interval range;
} ig_instruction;

/* A stage runs its instructions in order, once for each point of a row or once for the row. An
 * operand that it does not list is a row value from an earlier stage. A REDUCE or ARG_REDUCE is
 * listed by the stage that feeds it, and has its value when that stage has seen the whole row. */
typedef struct ig_stage {
    bool per_point;
    int count;
    const int *instructions;
} ig_stage;

typedef enum ig_kernel_kind {
    IG_KERNEL_MAP,     /* no row axes; one stage */
    IG_KERNEL_REDUCE,  /* usually a per-point stage and a per-row one; more if it revisits rows */
    IG_KERNEL_SCAN,    /* one stage with one SCAN */
    IG_KERNEL_SCATTER, /* one stage with no STORE, and SCATTERs at the same places of equal targets
                        */
} ig_kernel_kind;

typedef struct ig_kernel {
    ig_kernel_kind kind;
    int rank;                   /* at least 1 */
    int64_t sizes[IG_MAX_AXES]; /* none is 0 */
    unsigned row_axes;
    int access_count, instruction_count, stage_count;
    ig_access *accesses; /* one for each instruction that has one */
    ig_instruction *instructions;
    ig_stage stages[IG_MAX_STAGES];
} ig_kernel;

static inline bool ig_is_row_axis(const ig_kernel *kernel, int axis) {
    return kernel->row_axes >> axis & 1;
}

static inline bool ig_is_sink(ig_op op) {
    return op == IG_OP_STORE || op == IG_OP_SCATTER || op == IG_OP_CHECK;
}

static inline bool ig_is_reduction(ig_op op) {
    return op == IG_OP_REDUCE || op == IG_OP_ARG_REDUCE;
}

static inline bool ig_accumulates(ig_op op) { return ig_is_reduction(op) || op == IG_OP_SCAN; }

static inline const ig_instruction *ig_operand_of(const ig_kernel *kernel,
                                                  const ig_instruction *instruction, int k) {
    return &kernel->instructions[instruction->operands[k]];
}

/* For a reduction of integers by MINIMUM or MAXIMUM: what no element can beat. */
static inline ig_bits ig_absorbing_element(const ig_kernel *kernel,
                                           const ig_instruction *reduction) {
    const ig_interval *range = &ig_operand_of(kernel, reduction, 0)->range;
    return (ig_bits)(reduction->combine == IG_OP_MINIMUM ? range->low : range->high);
}

/* Whether an accumulation of `length` terms needs totals that are wider than its dtype. */
static inline bool ig_may_drift(ig_op combine, ig_dtype dtype, int64_t length) {
    return combine == IG_OP_ADD && dtype == IG_F32 && length > IG_PLAIN_TERMS;
}

static inline bool ig_multiplies_floats(ig_op combine, ig_dtype dtype) {
    return combine == IG_OP_MUL && ig_is_float(dtype);
}

static inline bool ig_sums_floats(ig_op combine, ig_dtype dtype) {
    return combine == IG_OP_ADD && ig_is_float(dtype);
}

static inline bool ig_has_borders(const ig_kernel *kernel, const ig_instruction *instruction) {
    return instruction->access != IG_NONE && kernel->accesses[instruction->access].border_count;
}

static inline bool ig_works_in_place(const ig_kernel *kernel) {
    for (int access = 0; access < kernel->access_count; access++)
        if (kernel->accesses[access].is_in_place) return true;
    return false;
}

static inline bool ig_kernel_has(const ig_kernel *kernel, ig_op op) {
    for (int number = 0; number < kernel->instruction_count; number++)
        if (kernel->instructions[number].op == op) return true;
    return false;
}

/* The first instruction of this kind, which the kernel has. */
static inline const ig_instruction *ig_find_instruction(const ig_kernel *kernel, ig_op op) {
    const ig_instruction *instruction = kernel->instructions;
    while (instruction->op != op) instruction++;
    return instruction;
}

/* The product of the sizes of the axes in the mask `axes`. */
static inline int64_t ig_kernel_points(const ig_kernel *kernel, unsigned axes) {
    int64_t points = 1;
    for (int axis = 0; axis < kernel->rank; axis++)
        if (axes >> axis & 1) points *= kernel->sizes[axis];
    return points;
}

#endif
