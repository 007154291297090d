/* Decides when a kernel goes from the interpreter to emitted code. Only the cost model's count of
 * the work decides, so the same calls always run the same code. No call here fails: a kernel that
 * cannot be emitted stays interpreted. */
#ifndef INGOT_EXEC_CPU_TIER_H
#define INGOT_EXEC_CPU_TIER_H

#include "exec/cpu/emitter/cache.h"
#include "exec/cpu/interpreter/bytecode.h"
#include "exec/executor.h"

enum { IG_FAMILIES = 512 };

/* Zeroed, with `host` set, it is ready. A family is the kernels that have the same ops. */
typedef struct ig_tier {
    ig_host *host;
    ig_emitted_cache cache;
    bool is_busy; /* so that the child of a fork can tell that the cache was being changed */
    float budget; /* the cycles that this run may still spend on what earlier runs paid for */
    float interpreted_cycles[IG_FAMILIES]; /* the cycles interpreted since the family's last
                                              emission */
    bool has_code[IG_FAMILIES];
} ig_tier;

typedef struct ig_promotion {
    const ig_bytecode *interpreted;
    const ig_bytecode *fastest; /* that can run now */
    ig_bytecode *native;        /* once it has been assembled */
    bool is_settled;
    bool is_significant; /* its family is enough of its plan for emitting to show */
    unsigned family;
    float cycles, spent; /* of one interpreted run, and of all so far */
    ig_arena arena;
} ig_promotion;

/* Every promotion has been ended. */
void ig_tier_free(ig_tier *tier);

/* These three may be called beside the two that follow. A plan's promotions
 * are weighed once they have begun; that returns their cycles. */
void ig_promotion_begin(ig_promotion *promotion, const ig_bytecode *interpreted);
float ig_weigh_promotions(ig_promotion *promotions, int count);
void ig_promotion_end(ig_promotion *promotion);

/* Starts a run of a plan whose kernels take `cycles` to interpret. */
void ig_tier_begin_run(ig_tier *tier, float cycles);
/* Counts a run of the kernel that is about to start, and sets `fastest` for it. Returns whether
 * it spent time on machine code. */
bool ig_promote(ig_tier *tier, ig_promotion *promotion);

/* Writes what the kernel runs as once it is hot, if that differs. False if memory runs out. */
bool ig_print_promoted(const ig_bytecode *interpreted, const ig_settings *settings, FILE *stream);

#endif
