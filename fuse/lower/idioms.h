/* Finds idioms, for every executor. These run as narrowing emits each instruction, since an idiom
 * pays only where its operands already lie in narrow lanes. Each returns a value that is the same
 * number as the one that it is given, perhaps in a narrower dtype, or that value itself. */
#ifndef INGOT_FUSE_LOWER_IDIOMS_H
#define INGOT_FUSE_LOWER_IDIOMS_H

#include "fuse/lower/builder.h"

/* Averages, saturating sums, high products, distances and rotations (idioms.c). */
int ig_find_idiom(ig_builder *builder, int value);

/* The integer `value` in `dtype`, as by CAST. A clamp before a narrowing becomes SATURATE. */
int ig_emit_conversion(ig_builder *builder, int value, ig_dtype dtype);

/* For the operand of a REDUCE by ADD: dot products, and sums of absolute differences. */
int ig_find_summand(ig_builder *builder, int value);

/* Whether the value is a product whose factors fit i16, and either come in lanes that narrow or are
 * used for several points. It may have wrapped only if it has at least `width` bytes. */
bool ig_is_short_product(const ig_builder *builder, int value, int width);

/* A link of a chain, from such factors. `c` may be IG_NONE, and `joined` is the `immediate`. */
int ig_emit_mul_add(ig_builder *builder, ig_dtype dtype, int a, int b, int c, int joined);

/* Whether sums look through the instruction: it adds, or multiplies by a constant (sums.c). */
bool ig_is_linear(const ig_builder *builder, const ig_instruction *instruction);

/* The canonical form of the whole weighted sum that ends at `value`, in the same dtype (sums.c). */
int ig_reassociate(ig_builder *builder, int value);

/* The same for an OR of shifted values (fields.c). */
int ig_regroup_fields(ig_builder *builder, int value);

#endif
