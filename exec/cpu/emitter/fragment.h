/* What a fragment may hold. */
#ifndef INGOT_EXEC_CPU_EMITTER_FRAGMENT_H
#define INGOT_EXEC_CPU_EMITTER_FRAGMENT_H

#include "exec/cpu/emitter/workspace.h"
#include "fuse/schedule/vectors.h"

/* Whether the instruction's op can be emitted for its dtypes, given a schedule that suits it. Sums
 * and products of floats cannot: their roundings must follow the interpreter's order. */
bool ig_can_emit(const ig_instruction_set *set, const ig_kernel *kernel,
                 const ig_instruction *instruction);

#endif
