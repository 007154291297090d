/* Gathers and scatters that jump about a table which outgrows the caches. The interpreter's loops
 * prefetch for them. Indices that sweep through the table, as a filter's do, need none of that and
 * are 2.5 times as quick in emitted code; only the data can tell the two apart. */
#ifndef INGOT_EXEC_CPU_INTERPRETER_FAR_H
#define INGOT_EXEC_CPU_INTERPRETER_FAR_H

#include "exec/cpu/interpreter/bytecode.h"

/* Whether a gather has such a table, and indices that are known to jump: hashed or random ones. */
bool ig_always_gathers_far(const ig_bytecode *bytecode, const ig_instruction *gather);

/* Whether some gather has, and indices that come from one of these buffers and jump there. */
bool ig_gathers_far(const ig_bytecode *bytecode, void *const *buffers);

#endif
