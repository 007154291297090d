/* Builds a kernel's instructions, numbering equal ones alike. */
#ifndef INGOT_FUSE_LOWER_BUILDER_H
#define INGOT_FUSE_LOWER_BUILDER_H

#include "fuse/planner.h"
#include "fuse/schedule/unrolling.h"

typedef struct ig_built {
    ig_instruction instruction;
    bool has_any_nan; /* which NaN it holds is up to the compiler and the instruction set */
    bool is_shared;   /* several instructions use it; narrowing says so before they are emitted */
    int accumulator;  /* the operand that is the running sum of a chain; otherwise IG_NONE */
    int dividend;     /* where this is a quotient by the constant `divisor`; otherwise IG_NONE */
    ig_wide divisor;
    int last_user, previous_user; /* lists the instructions whose newest operand this is */
    int mark;                     /* a pass's own */
} ig_built;

/* Growing moves `built`, so hold numbers and not pointers across an emit. */
typedef struct ig_builder {
    ig_planner *planner;
    ig_built *built;
    int count, capacity;
    int last_leaf;
    ig_access *accesses; /* IG_MAX_ACCESSES of them */
    int access_count;
} ig_builder;

/* Empties the builder, and keeps its memory. */
void ig_builder_reset(ig_builder *builder, ig_planner *planner);

/* An instruction with no access and no operands but these. */
static inline ig_instruction ig_instruction_of(ig_op op, ig_dtype dtype, int a, int b, int c) {
    return (ig_instruction){.op = op, .dtype = dtype, .operands = {a, b, c}, .access = IG_NONE};
}

/* Adds the instruction as it is, unless it is there already. `access` may be NULL. Adds the axes of
 * the operands and the access to `varies`, except for a reduction. */
int ig_emit(ig_builder *builder, ig_instruction instruction, const ig_access *access,
            ig_interval range);

/* The same for a table op, a CAST or a WHERE, whose range and exactness follow from its operands.
 */
int ig_emit_derived(ig_builder *builder, ig_instruction instruction);

int ig_emit_constant(ig_builder *builder, ig_dtype dtype, ig_bits bits);

static inline const ig_instruction *ig_instruction_at(const ig_builder *builder, int value) {
    return &builder->built[value].instruction;
}
static inline ig_dtype ig_dtype_at(const ig_builder *builder, int value) {
    return builder->built[value].instruction.dtype;
}
static inline ig_interval ig_range_at(const ig_builder *builder, int value) {
    return builder->built[value].instruction.range;
}
static inline bool ig_is_constant(const ig_builder *builder, int value) {
    return value != IG_NONE && builder->built[value].instruction.op == IG_OP_CONSTANT;
}

/* The value before the casts that widened it or changed its sign, and kept its number. */
int ig_origin(const ig_builder *builder, int value);

/* These simplify as they emit (algebra.c, where.c). A check is a sink of its own, so dropping a
 * value never hides a fault. */
int ig_emit_op(ig_builder *builder, ig_op op, int a, int b);
int ig_emit_op_scalar(ig_builder *builder, ig_op op, int a, ig_bits b);
int ig_emit_cast(ig_builder *builder, int a, ig_dtype dtype);
int ig_emit_reinterpret(ig_builder *builder, int a, ig_dtype dtype);
/* Gives the NaNs that arithmetic made the same bits, before those bits can be seen. */
int ig_emit_plain_nan(ig_builder *builder, int a);
int ig_emit_where(ig_builder *builder, int mask, int a, int b);

/* Tells the builder of bounds on `value` that it could not work out, and returns `value`. */
static inline int ig_assume(ig_builder *builder, int value, ig_interval range) {
    ig_interval *known = &builder->built[value].instruction.range;
    *known = ig_interval_intersection(*known, range);
    return value;
}

/* The AND of a and b, if b and either a or an operand of its AND compare one integer with
 * constants. Otherwise IG_NONE (bounds.c). */
int ig_join_bounds(ig_builder *builder, int a, int b);

/* DIV, FLOOR_DIV or REMAINDER by a constant that is not 0, with no division (divide.c). */
int ig_emit_division(ig_builder *builder, ig_op op, int a, ig_wide divisor);

/* Emits into `narrow` what the sinks of `wide` need, in the narrowest lanes that pay (narrow.c). */
void ig_narrow(ig_builder *wide, ig_builder *narrow);

/* Sets `order` to the live instructions as they should run, and each one's mark to its place there.
 * Returns their number. Stores come last, so that a kernel may overwrite what it loads (order.c).
 */
int ig_order_instructions(ig_builder *builder, int **order);

/* Makes the kernel from the instructions over a group's space (finish.c). */
void ig_finish_kernel(ig_builder *builder, const ig_group *group, ig_kernel *kernel);

/* Makes the kernel again, in an empty builder, with a copy of its instructions for each of some
 * neighbouring coordinates on an axis (unroll.c). */
void ig_unroll_axis(ig_builder *builder, ig_kernel *kernel, ig_unrolling unrolling);

#endif
