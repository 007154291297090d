/* The matmul step, and its reading as accesses over a space. */
#ifndef INGOT_FUSE_MATMUL_H
#define INGOT_FUSE_MATMUL_H

#include "fuse/layout.h"
#include "fuse/target.h"

enum {
    IG_MAX_TAP_AXES = 4,
    IG_MAX_TAPS = 1024,
    IG_MAX_PLACE_AXES = 4,
    /* In each sum, if an operand is packed whole. That many products of bytes fit an i32. */
    IG_MAX_PACKED_TERMS = 32768,
    IG_MOST_RUN = 4, /* sums in neighbouring columns, which a GPU's thread stores together */
};

typedef struct ig_matrix {
    int buffer;
    ig_dtype dtype;                            /* any but bool */
    int64_t offset, row_stride, column_stride; /* in elements, of any sign or 0 */
    int64_t batch_strides[IG_MAX_RANK - 2];
} ig_matrix;

/* What makes a product a convolution: more axes to sum along, and borders for the left operand.
 * Its places are the rows, and the last batch axes, along which the right operand stays.
 *
 * A border fills, and its unit is 1. It moves forward along one axis of the places, and along at
 * most one tap axis. */
typedef struct ig_taps {
    int rank, border_count;
    int64_t sizes[IG_MAX_TAP_AXES], strides[2][IG_MAX_TAP_AXES]; /* left and right */
    ig_border borders[IG_MAX_BORDERS];                           /* over the step's space */
    ig_bits fill;
} ig_taps;

/* result[batch..., rows, columns] = left[rows, depth] x right[depth, columns], dense, with the
 * operands converted to `dtype` and the sums wrapped in it. Nothing is empty.
 *
 * If any of the three dtypes is a float, all three are that float. The order of each sum may then
 * depend on the sizes, the strides and the device, but not on the run or the number of threads.
 * On a GPU that `multiplies_halves`, an operand of f32 may also be f16 or bf16, in a buffer of u16.
 *
 * Only a CPU goes by columns. With that or with taps, the sums are short enough to be packed whole.
 */
typedef struct ig_matmul_step {
    ig_dtype dtype; /* any but bool */
    int batch_rank;
    int64_t batch_sizes[IG_MAX_RANK - 2];
    int64_t rows, depth, columns;
    ig_matrix left, right;
    int result;
    /* The right operand is made for this step, and is read once, a few dense columns at a time.
     * There is no batch, and no taps. */
    bool by_columns;
    const ig_taps *taps; /* or NULL */
} ig_matmul_step;

/* The axes of a step's space are the batch, and then these. */
enum { IG_ROWS_AXIS, IG_COLUMNS_AXIS, IG_DEPTH_AXIS, IG_FIRST_TAP_AXIS };

enum { IG_MATMUL_LEFT, IG_MATMUL_RIGHT, IG_MATMUL_RESULT, IG_MATMUL_ACCESSES };

/* Fills in the accesses, and returns their space, which keeps its sizes of 1. */
ig_space ig_matmul_accesses(const ig_matmul_step *step, ig_access accesses[IG_MATMUL_ACCESSES]);

/* Where a batch shares its right matrix, makes left ones that follow each other one tall matrix. */
void ig_fold_batches(ig_matmul_step *step);

/* Whether a GPU would leave most of each tile empty, or have too few tiles to hide the wait for
 * their loads. Such a product is quicker as a reduction. */
bool ig_is_thin(const ig_target *target, const ig_matmul_step *step);

/* The products in each sum. */
static inline int64_t ig_matmul_terms(const ig_matmul_step *step) {
    int64_t terms = step->depth;
    for (int axis = 0; step->taps && axis < step->taps->rank; axis++)
        terms *= step->taps->sizes[axis];
    return terms;
}

/* Whether the operands are bytes, and 32 bits hold as much of each sum as the result does. */
static inline bool ig_multiplies_bytes(const ig_matmul_step *step) {
    return ig_width(step->left.dtype) == 1 && ig_width(step->right.dtype) == 1 &&
           (ig_width(step->dtype) < 8 || ig_matmul_terms(step) <= IG_MAX_PACKED_TERMS);
}

/* The buffer that every part of the step reads all of. */
static inline int ig_shared_operand(const ig_matmul_step *step) {
    return step->by_columns ? step->left.buffer : step->right.buffer;
}

#endif
