/* Adds lane ops to a vector form: as the instruction in the set's table, or else as simpler ops. */
#ifndef INGOT_EXEC_CPU_EMITTER_LEGALISE_H
#define INGOT_EXEC_CPU_EMITTER_LEGALISE_H

#include "exec/cpu/emitter/form.h"

/* Whether `ig_lanes` can make a row of the op table on operands of `dtype`. */
bool ig_is_legalisable(const ig_instruction_set *set, ig_op op, ig_dtype dtype);

/* `b` is IG_NONE for an op of one operand. */
int ig_lanes(ig_vector_form *form, ig_lane_op op, ig_dtype dtype, int a, int b);
/* A shift or rotation by a count below the width. */
int ig_lanes_by(ig_vector_form *form, ig_lane_op op, ig_dtype dtype, int a, int count);
/* The set must have the instruction. */
int ig_lanes_of_three(ig_vector_form *form, ig_lane_op op, ig_dtype dtype, int a, int b, int c);
int ig_lanes_where(ig_vector_form *form, int mask, int a, int b);
/* One of the ops that add dot products. Where the set lacks ADD_DOT_QUADS, no two neighbouring
 * products may add up to more than an i16 holds. */
int ig_add_dot(ig_vector_form *form, ig_lane_op op, int total, int a, int b);

/* In each lane of the unsigned `word`, the `width` bytes from byte `first` on. */
int ig_lanes_field(ig_vector_form *form, ig_dtype word, int width, int a, int first);

#endif
