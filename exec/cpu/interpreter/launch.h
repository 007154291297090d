/* Runs a kernel's bytecode over its whole space, on the pool's threads. */
#ifndef INGOT_EXEC_CPU_INTERPRETER_LAUNCH_H
#define INGOT_EXEC_CPU_INTERPRETER_LAUNCH_H

#include "exec/cpu/interpreter/bytecode.h"
#include "exec/cpu/pool.h"

/* The scratch memory that a launch needs, on a pool of `threads`. */
size_t ig_launch_bytes(const ig_bytecode *bytecode, int threads);

/* `buffers` has the memory of each of the plan's, and `workspace` is aligned to 64. */
void ig_launch(const ig_bytecode *bytecode, void *const *buffers, uint8_t *faults, void *workspace,
               ig_pool *pool);

/* Besides the boxes of its own schedule, bytecode can run those whose length on `axis` is a
 * multiple of this. */
int64_t ig_granule(const ig_bytecode *bytecode, int axis);

/* Runs [first, end) of the first kept axis on this thread. Rows must not be split. */
void ig_launch_range(const ig_bytecode *bytecode, void *const *buffers, uint8_t *faults,
                     void *workspace, int axis, int64_t first, int64_t end);

#endif
