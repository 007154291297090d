/* Finds the matmul or the convolution in a sum of products, however its axes were arranged. */
#ifndef INGOT_FUSE_SIMPLIFY_CONTRACTION_H
#define INGOT_FUSE_SIMPLIFY_CONTRACTION_H

#include "fuse/simplify/repeats.h"

/* Whether x is a cast that matmul does itself. */
bool ig_is_lossless_cast(const ig_value *x);

/* If x is a cast of f16 or bf16 to f32, as graph/ops/half.c records one, gives the u16 that it
 * widens and sets `half`. Otherwise NULL. */
ig_value *ig_widened_half(const ig_value *x, ig_dtype *half);

/* The MATMUL of two values that `step` reads, which lacks only its buffers. */
ig_value *ig_value_matmul(ig_planner *planner, ig_matmul_step *step, ig_value *left,
                          ig_value *right);

/* The sum in `dtype` of each row of the products of a and b. NULL unless the elements of both are
 * used often enough for the library to pay, in a way that it can follow. */
ig_value *ig_contract(ig_planner *planner, ig_value *a, ig_value *b, ig_dtype dtype, ig_rows along);

/* The same for the rows of x, if that is a product. */
ig_value *ig_contract_rows(ig_planner *planner, ig_value *x, ig_rows along);

#endif
