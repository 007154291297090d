/* Where an implicit GEMM reads its operands. Its rows, columns and terms are each one index over
 * several axes of the step, and a generated function takes an index to its part of a position:
 *
 *     ig_place ig_left_outer(ix index, IG_KERNEL_PARAMETERS)
 *
 * and likewise ig_right_outer, ig_left_term and ig_right_term. An outer index counts the rows or
 * columns of the whole batch. An element's place is the sum of its two parts, and ig_is_inside
 * takes those of the left to whether it lies within all borders. */
#ifndef INGOT_EXEC_GPU_LIBRARY_MATMUL_IMPLICIT_PLACES_H
#define INGOT_EXEC_GPU_LIBRARY_MATMUL_IMPLICIT_PLACES_H

#include "exec/gpu/generate/layout.h"

/* One axis of an index, or several that move as one. */
typedef struct ig_digit {
    int64_t size, stride, border_strides[IG_MAX_BORDERS];
} ig_digit;

typedef struct ig_index {
    int rank;
    ig_digit digits[IG_MAX_AXES]; /* the last moves fastest */
} ig_index;

typedef struct ig_places {
    ig_access accesses[IG_MATMUL_ACCESSES];
    ig_index outers[2], terms[2]; /* left and right */
    int batch_rank;               /* the step's other batch axes are more rows */
    bool wide;                    /* positions may need 64 bits */
} ig_places;

void ig_find_places(ig_gpu_builder *builder, const ig_matmul_step *step, ig_places *places);

/* The most elements, a power of two up to `most`, that are always neighbours in memory, aligned and
 * on one side of every border, as one of an operand's indices counts from a multiple of them. */
int ig_longest_run(const ig_places *places, int side, bool along_terms, int most);

/* Defines ig_place and the functions. */
void ig_define_places(const ig_gpu_layout *layout, const ig_places *places);

#endif
