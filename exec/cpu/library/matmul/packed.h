/* The driver for a right operand that is packed whole, ahead of the product: for convolutions, for
 * the parts of a region, and for weights whose packed form is kept. */
#ifndef INGOT_EXEC_CPU_LIBRARY_MATMUL_PACKED_H
#define INGOT_EXEC_CPU_LIBRARY_MATMUL_PACKED_H

#include "exec/cpu/library/library.h"
#include "exec/cpu/library/matmul/patches.h"

#define ig_plan_packed IG_PER_ISA(ig_plan_packed)
#define ig_describe_packing IG_PER_ISA(ig_describe_packing)
#define ig_pack_whole IG_PER_ISA(ig_pack_whole)
#define ig_multiply_packed_box IG_PER_ISA(ig_multiply_packed_box)
#define ig_multiply_packed IG_PER_ISA(ig_multiply_packed)

/* How the rows of the left operand reach the kernel. */
typedef enum supply {
    IN_PLACE, /* they are dense and equally far apart */
    IN_RUNS,  /* they are read where they lie, line by line, and a padding of zeros is skipped */
    GATHERED  /* a strip of them is copied first */
} supply;

/* A product that goes by columns is held as its transpose. */
typedef struct packed_product {
    ig_matmul_step step;
    product_kind product;
    bool flips;
    supply supply;
    patches left;
    output_view result;
    int matrix_rank; /* the batch axes that are not places */
    int64_t matrices, terms, panel_bytes, panel_count;
    int64_t strip_rows, block_columns; /* the most that are multiplied at a time */
    int64_t pitch, sums_pitch;         /* of gathered rows, and of sums that are copied out */
    int64_t excess_at, rows_at, sums_at, end; /* offsets in scratch memory; the runs come first */
    const char *left_start, *packed;
} packed_product;

/* After the panels, a byte for each says whether it has a float that is not finite. Zeros times
 * that are not zero, so its padding cannot be skipped. Only a product that might skip sets them. */
static inline int64_t flags_at(const packed_product *self) {
    return self->matrices * self->panel_count * self->panel_bytes;
}

static inline bool checks_floats(const packed_product *self) {
    return rounds(self->product) && self->supply == IN_RUNS && self->left.border_count;
}

/* The position of element `index` of a space of `rank` axes. */
static inline int64_t position_of(int64_t index, int rank, const int64_t *sizes,
                                  const int64_t *strides) {
    int64_t position = 0;
    for (int axis = rank - 1; axis >= 0; index /= sizes[axis--])
        position += index % sizes[axis] * strides[axis];
    return position;
}

/* In bytes, from the start of its buffer. */
static inline int64_t matrix_offset(const packed_product *self, const ig_matrix *operand,
                                    int64_t matrix) {
    return (operand->offset + position_of(matrix, self->matrix_rank, self->step.batch_sizes,
                                          operand->batch_strides)) *
           ig_width(operand->dtype);
}

/* Fills in all but the addresses. */
void ig_plan_packed(packed_product *self, const ig_matmul_step *step);

void ig_describe_packing(const packed_product *self, ig_packed_form *packing);

/* `right` is the start of the buffer that `self->step` has on the right. */
void ig_pack_whole(const packed_product *self, const char *right, char *to, ig_pool *pool);

/* `rows` count through the batch, and `columns` start at a panel. */
void ig_multiply_packed_box(const packed_product *self, ig_span rows, ig_span columns,
                            char *scratch);

/* `workspace` has the scratch memory of each of the pool's threads. */
void ig_multiply_packed(const packed_product *self, char *workspace, ig_pool *pool);

#endif
