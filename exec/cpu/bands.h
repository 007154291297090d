/* Runs a chain of kernels band by band, so that what they hand each other stays in the cache.
 *
 * A band is a range of the last kernel's first axis. Working back through the loads gives the range
 * that each earlier kernel must compute for it, into memory of the thread's own. Neighbouring bands
 * compute their overlap twice. */
#ifndef INGOT_EXEC_CPU_BANDS_H
#define INGOT_EXEC_CPU_BANDS_H

#include "exec/cpu/bytecode.h"
#include "exec/cpu/pool.h"

enum { IG_LONGEST_CHAIN = 16 };

typedef struct ig_chain {
    int length; /* in steps; 1 for a step that runs alone */
    int64_t band;
} ig_chain;

/* Fills in `chains` at the first step of each. False if memory runs out. */
bool ig_find_chains(const ig_plan *plan, ig_chain *chains);

/* The scratch memory that the chain needs with these bytecodes, or 0 if they cannot be banded. */
size_t ig_chain_bytes(ig_chain chain, const ig_bytecode *const *bytecodes, int threads);

void ig_launch_chain(ig_chain chain, const ig_bytecode *const *bytecodes, void *const *buffers,
                     uint8_t *faults, void *workspace, ig_pool *pool);

#endif
