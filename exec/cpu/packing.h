/* Finds a matmul's packed operand: the one that the runtime keeps, or else a new one. */
#ifndef INGOT_EXEC_CPU_PACKING_H
#define INGOT_EXEC_CPU_PACKING_H

#include "exec/cpu/program.h"

/* Lists the packed forms of sources that the program could use: none if memory runs out. */
void ig_list_packings(ig_cpu_program *program);

/* The room in which a step packs an operand whole, if none is kept for it. May be 0. */
int64_t ig_packing_room(const ig_cpu_program *program, int step, bool in_region);

/* The step's packed operand, or NULL if none is kept and there is no `room`. */
const void *ig_packed_operand(const ig_cpu_program *program, int step, void *room, ig_pool *pool);

#endif
