/* A template is source with its numbers left out, and the one printer of instructions writes to it.
 *
 * A generator writes the name of a number (n0, n1, ...) for each constant, size, stride and offset,
 * and digits only for what shapes the code. Kernels that differ only in their numbers then have the
 * same text. That text is the key of the code cache, which decides which numbers are literals. */
#ifndef INGOT_EXEC_GPU_CODEGEN_TEMPLATE_H
#define INGOT_EXEC_GPU_CODEGEN_TEMPLATE_H

#include "exec/gpu/codegen/text.h"
#include "fuse/kernel.h"

typedef struct ig_number {
    int64_t value;
    bool unstable; /* a parameter from the start */
} ig_number;

/* A zeroed one is empty. Running out of memory sets `text.failed`. */
typedef struct ig_template {
    ig_text text;
    ig_number *numbers;
    int number_count, number_capacity;
} ig_template;

void ig_template_free(ig_template *source);

/* The name of a new number, an i64 that is a literal until it is seen to vary. The text must use
 * it, so that templates with the same text have the same numbers. */
ig_phrase ig_template_number(ig_template *source, int64_t value);
/* The same for a number that no compiler gains from knowing, such as that of a fault flag. */
ig_phrase ig_template_parameter(ig_template *source, int64_t value);

/* Whether the instruction is elementwise or a CONSTANT. The rest touch memory, the
 * coordinates or other points, so each target writes them in its own way. */
bool ig_is_expression(const ig_instruction *instruction);

/* Whether the value is computed and held as an i32. Registers have 32 bits, so arithmetic on 8 or
 * 16 pays for cutting its results to size, which an exact instruction does not need. */
bool ig_is_promoted(const ig_kernel *kernel, const ig_instruction *instruction);

/* Writes such an instruction's value as an expression over semantics.h, for CUDA and OpenCL
 * alike. `operands` has a name for each operand. A constant becomes a new number. For a float one
 * the target's prelude defines `ig_f32_from_bits(u32)` and `ig_f64_from_bits(u64)`. */
void ig_print_expression(ig_template *source, const ig_kernel *kernel,
                         const ig_instruction *instruction, const ig_phrase operands[3]);

/* An element of `dtype` as a literal, for what never varies, such as an accumulator's identity. */
ig_phrase ig_literal(ig_dtype dtype, ig_bits bits);

#endif
