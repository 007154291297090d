/* Prints a kernel's NATIVE codes as C. */
#ifndef INGOT_EXEC_CPU_NATIVE_SOURCE_H
#define INGOT_EXEC_CPU_NATIVE_SOURCE_H

#include "exec/codegen/template.h"
#include "exec/cpu/bytecode.h"

/* The symbol of the array that has a function for each of `natives`, in their order. */
#define IG_NATIVE_ENTRY "ig_functions"

/* What follows semantics.h and the prelude. */
void ig_print_native(const ig_bytecode *bytecode, ig_template *source);

#endif
