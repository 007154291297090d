/* Runs a chain of kernels band by band, so that what they hand each other stays in the cache, and
 * the pieces of a kernel that was cut meet each row while it is there.
 *
 * A band is a share of what the chain's last kernels write. Working back through the loads gives
 * the range of its first kept axis that each earlier kernel must compute for it, into memory of the
 * thread's own. Neighbouring bands compute their overlap twice. */
#ifndef INGOT_EXEC_CPU_BANDS_H
#define INGOT_EXEC_CPU_BANDS_H

#include "exec/cpu/interpreter/bytecode.h"
#include "exec/cpu/pool.h"

enum { IG_LONGEST_CHAIN = 96, IG_MOST_HANDOVERS = 32 };

typedef struct ig_span {
    int64_t first, end;
} ig_span;

/* The elements of a buffer that a kernel touches at the first step along its axis. */
typedef struct ig_reach {
    ig_span elements;
    int64_t stride; /* by which they move at each step */
    int handover;
    bool writes;
} ig_reach;

typedef struct ig_link {
    int axis, reach_count;
    int64_t size, unit; /* ranges start and end on multiples of `unit` */
    const ig_reach *reaches;
    double cycles;
    /* Of a last kernel: step s starts at `start + s * stride`, of the `whole` that bands share. */
    int64_t start, stride, whole;
} ig_link;

/* The kernels before `first_last` write only handovers: buffers that nothing outside reads. */
typedef struct ig_chain {
    const ig_plan *plan;
    int length, first_last, handover_count;
    int handovers[IG_MOST_HANDOVERS];
    const ig_link *links; /* one for each kernel */
    int64_t band_count;
    int64_t held_bytes; /* the most that a band's handovers take */
} ig_chain;

typedef struct ig_band {
    ig_span ranges[IG_LONGEST_CHAIN];
    ig_span held[IG_MOST_HANDOVERS]; /* in bytes */
} ig_band;

static inline ig_span ig_span_join(ig_span a, ig_span b) {
    if (a.first >= a.end) return b;
    return b.first >= b.end ? a : (ig_span){ig_lesser(a.first, b.first), ig_larger(a.end, b.end)};
}

/* Sets `chains` at the first step of each chain. False if memory runs out (chains.c). */
bool ig_find_chains(ig_arena *arena, const ig_plan *plan, int threads, const ig_chain **chains);

/* Works out one band, and returns the bytes that its handovers take. */
int64_t ig_lay_out_band(const ig_chain *chain, int64_t index, ig_band *band);

/* Each array has an element for each kernel. */
typedef struct ig_chain_forms {
    const ig_bytecode *interpreted[IG_LONGEST_CHAIN], *fastest[IG_LONGEST_CHAIN];
} ig_chain_forms;

/* The scratch memory that the chain needs, or 0 if these forms cannot run in bands. */
size_t ig_chain_bytes(const ig_chain *chain, const ig_chain_forms *forms, int threads);

void ig_launch_chain(const ig_chain *chain, const ig_chain_forms *forms, void *const *buffers,
                     uint8_t *faults, void *workspace, ig_pool *pool);

#endif
