/* Registers hold 32 bits, so arithmetic on 8 or 16 pays for cutting its results to size. Where a
 * result cannot wrap, it is computed as an i32. */
#ifndef INGOT_EXEC_GPU_GENERATE_WIDEN_H
#define INGOT_EXEC_GPU_GENERATE_WIDEN_H

#include "exec/gpu/codegen/template.h"
#include "fuse/range.h"

typedef struct ig_small_value {
    ig_interval range;
    bool widened;
} ig_small_value;

/* Fills in one for each instruction. */
void ig_find_small_values(const ig_kernel *kernel, ig_small_value *values);

/* As ig_print_expression, for an instruction that is widened. */
void ig_print_widened(ig_template *source, const ig_instruction *instruction,
                      const ig_phrase operands[3]);

#endif
