/* Prints a kernel's NATIVE codes as C. */
#ifndef INGOT_EXEC_CPU_NATIVE_SOURCE_H
#define INGOT_EXEC_CPU_NATIVE_SOURCE_H

#include "exec/codegen/template.h"
#include "exec/cpu/bytecode.h"

/* The symbol of the array that has a function for each of `natives`, in their order. */
#define IG_NATIVE_ENTRY "ig_functions"

/* The dtype to accumulate up to `terms` elements in. A sum is unsigned, since a conversion on its
 * way hides a dot product from the compiler. It has 32 bits if it fits them and is widened anyway,
 * since the instructions that widen sums give those. */
ig_dtype ig_partial_dtype(const ig_kernel *kernel, const ig_instruction *instruction,
                          int64_t terms);

/* What follows semantics.h and the prelude. */
void ig_print_native(const ig_bytecode *bytecode, ig_template *source);

#endif
