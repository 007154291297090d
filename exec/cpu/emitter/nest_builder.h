/* Builds the ops of a nest, choosing each one's encoding by the ranges that the planner found.
 *
 * A comparison's 0 or 1 is held as a mask until something needs the number. So a value's dtype
 * here may differ from the kernel's, and each function is told which one is meant. */
#ifndef INGOT_EXEC_CPU_EMITTER_NEST_BUILDER_H
#define INGOT_EXEC_CPU_EMITTER_NEST_BUILDER_H

#include "exec/cpu/emitter/nest.h"
#include "fuse/range.h"

typedef struct ig_nest_value {
    ig_interval range; /* of the number that it stands for */
    ig_nest_op op;
    ig_bits bits; /* of a constant */
    bool is_mask;
    bool is_uniform; /* a load of one element for all lanes */
    bool stays;      /* a load that is the same for each step along the lanes */
    int number;      /* in the finished nest */
} ig_nest_value;

typedef struct ig_nest_builder {
    ig_workspace *space;
    ig_nest_value *values;
    int count, capacity, stage;
} ig_nest_builder;

/* These add an op as it is, with the range of its dtype (conversions.c). */
int ig_nest_add(ig_nest_builder *builder, int op, ig_dtype dtype, ig_dtype from, int a, int b);
int ig_nest_constant(ig_nest_builder *builder, ig_dtype dtype, ig_bits bits);

/* Tells of bounds on a value, and returns it. */
static inline int ig_nest_assume(ig_nest_builder *builder, int value, ig_interval range) {
    builder->values[value].range = ig_interval_intersection(builder->values[value].range, range);
    return value;
}

static inline ig_dtype ig_nest_dtype(const ig_nest_builder *builder, int value) {
    return (ig_dtype)builder->values[value].op.dtype;
}

static inline bool ig_nest_is_constant(const ig_nest_builder *builder, int value) {
    int op = builder->values[value].op.op;
    return op == IG_OP_CONSTANT || op == IG_NEST_LITERAL;
}

static inline bool ig_nest_fits(const ig_nest_builder *builder, int value, ig_dtype dtype) {
    return ig_interval_fits(builder->values[value].range, dtype);
}

/* The number in `dtype`, as by the kernel's CAST (conversions.c). */
int ig_nest_cast(ig_nest_builder *builder, int value, ig_dtype dtype);
/* A 0 or 1 as a mask of that width. */
int ig_nest_mask(ig_nest_builder *builder, int value, int width);
int ig_nest_from_half(ig_nest_builder *builder, int value);
bool ig_can_cast(const ig_instruction_set *set, ig_dtype to, ig_dtype from);

/* PHILOX or PHILOX_UPPER (philox.c). */
int ig_nest_philox(ig_nest_builder *builder, int counter, int key, bool upper);

/* A row of the op table on operands of `dtype`, with the range of that dtype (arithmetic.c). */
int ig_nest_apply(ig_nest_builder *builder, ig_op op, ig_dtype dtype, int a, int b);
int ig_nest_where(ig_nest_builder *builder, ig_dtype dtype, int mask, int a, int b);

/* The same with a constant `b`. */
int ig_nest_with(ig_nest_builder *builder, ig_op op, ig_dtype dtype, int a, ig_bits b);

/* How a reduction takes a term. */
typedef struct ig_term {
    ig_lane_op op;
    ig_dtype total;
    int a, b;
} ig_term;

static inline ig_term ig_plain_term(ig_nest_builder *builder, ig_op combine, ig_dtype total,
                                    int value) {
    return (ig_term){(ig_lane_op)combine, total, ig_nest_cast(builder, value, total), IG_NONE};
}

/* How a REDUCE takes its terms: by `op`, from lanes of `from`, into a total of `total`. */
typedef struct ig_summation {
    ig_lane_op op;
    ig_dtype total, from;
    bool takes_operands; /* of its DISTANCE, or of each link of its chain, and not their value */
} ig_summation;

/* `in_row` neighbouring lanes share a total (dots.c). */
ig_summation ig_choose_summation(const ig_instruction_set *set, const ig_kernel *kernel,
                                 const ig_instruction *reduce, int in_row);
/* One term of it. `b` is IG_NONE unless it takes operands. */
ig_term ig_nest_term(ig_nest_builder *builder, const ig_summation *how, int a, int b);

/* a[0] * b[0] + a[1] * b[1], usually as an UNZIP, added to `chain`, which is an UNZIP or IG_NONE.
 * The second factors may be IG_NONE too (dots.c). */
int ig_nest_dot_pairs(ig_nest_builder *builder, ig_dtype dtype, const int a[2], const int b[2],
                      int chain);

#endif
