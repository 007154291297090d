/* Runs a kernel's bytecode over its whole space, on the pool's threads. */
#ifndef INGOT_EXEC_CPU_INTERPRETER_LAUNCH_H
#define INGOT_EXEC_CPU_INTERPRETER_LAUNCH_H

#include "exec/cpu/interpreter/bytecode.h"
#include "exec/cpu/pool.h"
#include "exec/cpu/scratch.h"

/* The scratch memory that a launch needs, on a pool of `threads`. */
size_t ig_launch_bytes(const ig_bytecode *bytecode, int threads);

/* `buffers` has the memory of each of the plan's. */
void ig_launch(const ig_bytecode *bytecode, void *const *buffers, ig_flag *faults,
               ig_scratch scratch, ig_pool *pool);

/* Runs the coordinates from `first` to `end` on this thread. They may leave out a part of the
 * schedule's cut axes, and of no others. `workspace` has the bytes for one thread. */
void ig_launch_box(const ig_bytecode *bytecode, void *const *buffers, ig_flag *faults,
                   void *workspace, const int64_t *first, const int64_t *end);

#endif
