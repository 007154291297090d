/* Finds the floats that are functions of a few bits, and of values that all lanes share, as an
 * unpacked and scaled weight is. Such a function is computed once, on the lanes' own numbers, and
 * each point then takes one permute of that table. The bits are the same either way. */
#ifndef INGOT_EXEC_CPU_EMITTER_LOOKUPS_H
#define INGOT_EXEC_CPU_EMITTER_LOOKUPS_H

#include "exec/cpu/emitter/fragment.h"

/* For each instruction, the small integer that decides it, or IG_NONE. That may be itself. */
const int *ig_find_lookup_keys(ig_workspace *space, const ig_kernel *kernel,
                               const ig_vector_schedule *schedule);

#endif
