/* Prints a kernel's NATIVE codes as C. */
#ifndef INGOT_EXEC_CPU_NATIVE_SOURCE_H
#define INGOT_EXEC_CPU_NATIVE_SOURCE_H

#include "exec/codegen/template.h"
#include "exec/cpu/bytecode.h"

/* The symbol of the array that has a function for each of `natives`, in their order. */
#define IG_NATIVE_ENTRY "ig_functions"

/* A sum is kept unsigned, since a conversion on its way hides a dot product from the compiler. */
static inline ig_dtype ig_total_dtype(const ig_instruction *is) {
    bool wraps = is->combine == IG_OP_ADD && !ig_is_float(is->dtype);
    return wraps ? ig_integer_dtype(ig_width(is->dtype), false) : is->dtype;
}

/* What follows semantics.h and the prelude. */
void ig_print_native(const ig_bytecode *bytecode, ig_template *source);

#endif
