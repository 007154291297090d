/* The operands of stages.c. One whose lines are dense and aligned is read in place. Any other is
 * first packed into scratch memory, by one launch for both. */
#ifndef INGOT_EXEC_GPU_LIBRARY_MATMUL_OPERANDS_H
#define INGOT_EXEC_GPU_LIBRARY_MATMUL_OPERANDS_H

#include "exec/gpu/library/matmul/product.h"

enum { IG_LINE = 128 }; /* the bytes of a stage for each row or column */

typedef struct ig_operand {
    ig_factor factor; /* in staged elements */
    bool is_packed;
    size_t scratch; /* where it then is */
    int64_t bytes;  /* of the memory that it lies in */
} ig_operand;

/* Of the elements in a stage: integers are split into bytes. */
static inline int ig_staged_width(const ig_product *product) {
    return ig_is_float(product->dtype) ? ig_width(product->left.dtype) : 1;
}

/* Describes the left and the right, after writing the launch that packs either. */
void ig_prepare_operands(const ig_product *product, ig_operand operands[2]);

ig_phrase ig_operand_pointer(ig_gpu_builder *builder, const ig_operand *from);

#endif
