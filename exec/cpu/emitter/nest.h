/* A loop nest: a fragment with its schedule applied and its encodings chosen, and with no size,
 * offset, long stride or scalar left in it. It is the code cache's key and the only input of
 * lowering, so code cannot depend on anything that its key leaves out.
 *
 *   for the loops over kept axes
 *     for each stage
 *       for the loops over row axes, if the stage is per point
 *         one step: the stage's ops, on `lanes` x `fold` points
 *
 * op          operands      value or effect
 * ----------  ------------  ----------------------------------------------------------------------
 * lane ops    a [, b, c]    as in lane_ops.h, on `from`; a count is the immediate
 * CAST        a             a, which is `from`, as `dtype`. Between integers and floats, only i32
 *                           and i64 are cast. The f64 2^31 gives the lowest i32, and so does any
 *                           float that no integer holds, unless the set's `casts_saturate`
 * REINTERPRET a             the same bits
 * SATURATE    a             the i16 or i32 a, clamped to the narrower `dtype`
 * MUL_WIDE    a, b          the whole product of two `from`
 * UNZIP       low, high     the 32-bit lanes made from the ZIP_LOW and ZIP_HIGH of i16, in order.
 *                           Those two count as i16, since they have as many vectors
 * FIELD       a             the unsigned `from` that starts at the immediate's byte of each lane
 * CONSTANT                  the parameter that the immediate numbers
 * LITERAL                   the immediate
 * LANE_NUMBERS              in each lane of a vector, its number, masked by the immediate's low
 *                           byte. The next byte is 1 for the second vector of a table
 * PERMUTE     index, table  as in lane_ops.h, from a table's first vector; as is PERMUTE_PAIR
 * IOTA                      the port's position plus the immediate
 * LOAD                      the `from` at the port and the immediate, widened to `dtype`
 * GATHER      index         the `dtype` that starts `index` elements of `from` further on
 * GATHER_FOLDS  index       the same, where each fold has one index and lies side by side
 * GATHER_LANES  index       the same, where all lanes have one index and lie side by side
 * TABLE       index, count  the same by shuffles. The index is as wide as `dtype`, and below the
 *                           LITERAL count; the port moves with neither lanes nor folds
 * PREFETCH                  asks for the memory that such a LOAD would read
 * STORE       a
 * CHECK       a             leaves the call's greatest a in the low bytes of the port's scalar
 * TOTAL                     what the op in the immediate has made of its terms so far
 * ACCUMULATE  total, a [, b]  adds a term: a itself, or the dot product or sum of bytes that the
 *                           immediate names, which joins neighbouring lanes of `from`. Where each
 *                           row has one lane, its value is the total so far */
#ifndef INGOT_EXEC_CPU_EMITTER_NEST_H
#define INGOT_EXEC_CPU_EMITTER_NEST_H

#include "exec/cpu/emitter/fragment.h"
#include "exec/cpu/emitter/lane_ops.h"

enum {
    IG_NEST_LITERAL = IG_LANE_OP_COUNT,
    IG_NEST_LANE_NUMBERS,
    IG_NEST_MUL_WIDE,
    IG_NEST_UNZIP,
    IG_NEST_FIELD,
    IG_NEST_TOTAL,
    IG_NEST_ACCUMULATE,
    IG_NEST_PREFETCH,
    IG_NEST_GATHER_FOLDS,
    IG_NEST_GATHER_LANES,
    IG_NEST_TABLE
};

typedef struct ig_nest_op {
    uint8_t op, dtype, from, stage;
    int16_t operands[3]; /* then IG_NONE */
    int16_t port;
    int32_t immediate;
} ig_nest_op;

/* An address that loops move, and that the accesses near it share. Strides are in elements. */
typedef struct ig_nest_port {
    int32_t lane_stride, fold_stride;
    int32_t first, last; /* the least and the greatest immediate of its loads */
    uint16_t loops;      /* a bit for each that moves it */
    uint8_t width;       /* of an element; 1 for a position */
    bool streams;
} ig_nest_port;

/* Its ports follow its ops, and it has no padding. */
typedef struct ig_nest {
    int32_t isa, lanes, fold, idle;
    int32_t op_count, port_count, parameter_count;
    int32_t stage_count, per_point; /* a bit for each stage */
    int8_t loop_count, kept_loops;
    int8_t lane_loop, fold_loop; /* or IG_NONE */
    bool lanes_in_row, fold_in_row;
    bool overlaps, overwrites;
    int32_t has_long_rows; /* aligning plain stores pays for the one more step that it takes */
    ig_nest_op ops[];
} ig_nest;

static inline const ig_nest_port *ig_nest_ports(const ig_nest *nest) {
    return (const ig_nest_port *)(nest->ops + nest->op_count);
}

static inline size_t ig_nest_bytes(const ig_nest *nest) {
    return sizeof *nest + sizeof(ig_nest_op) * (size_t)nest->op_count +
           sizeof(ig_nest_port) * (size_t)nest->port_count;
}

/* The scalars of a nest's code. The caller sets the ports, the counts, the strides, which are in
 * bytes, and the parameters. The first is the innermost loop's counter. */
static inline int ig_port_scalar(int port) { return 1 + port; }
static inline int ig_count_scalar(const ig_nest *nest, int loop) {
    enum { MOST_HELD = 32 }; /* no instruction set keeps more in registers */
    return (nest->port_count < MOST_HELD ? MOST_HELD : 1 + nest->port_count) + loop;
}
static inline int ig_counter_scalar(const ig_nest *nest, int loop) {
    return loop == nest->loop_count - 1 ? 0 : ig_count_scalar(nest, nest->loop_count + loop);
}
static inline int ig_spare_scalar(const ig_nest *nest) {
    return ig_count_scalar(nest, 2 * nest->loop_count);
}
static inline int ig_stride_scalar(const ig_nest *nest, int port, int loop) {
    return ig_spare_scalar(nest) + 1 + port * nest->loop_count + loop;
}
static inline int ig_parameter_scalar(const ig_nest *nest, int parameter) {
    return ig_stride_scalar(nest, nest->port_count, 0) + parameter;
}
static inline int ig_scalar_count(const ig_nest *nest) {
    return ig_parameter_scalar(nest, nest->parameter_count);
}

/* A port points `offset` elements past the fragment's access. */
typedef struct ig_binding {
    int access;
    int64_t offset;
} ig_binding;

/* A nest, and what it leaves out of its fragment. */
typedef struct ig_bound_nest {
    ig_nest *nest;
    int loop_axes[IG_MAX_AXES];
    ig_binding *bindings; /* by port */
    int64_t *scalars;     /* with the strides and the parameters set */
} ig_bound_nest;

/* The result lies in the workspace (translate.c). */
ig_bound_nest ig_translate(ig_workspace *space, const ig_fragment *fragment,
                           const ig_vector_schedule *schedule);

#endif
