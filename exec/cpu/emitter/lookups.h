/* Finds the floats that are functions of a few bits, and of values that all lanes share, as an
 * unpacked and scaled weight is. Such a function is computed once, on the lanes' own numbers, and
 * each point then takes one permute of that table. The bits are the same either way. */
#ifndef INGOT_EXEC_CPU_EMITTER_LOOKUPS_H
#define INGOT_EXEC_CPU_EMITTER_LOOKUPS_H

#include "exec/cpu/emitter/nest_builder.h"
#include "graph/core/sizes.h"

/* For each instruction, the small integer that decides it, or IG_NONE. That may be itself. */
const int *ig_find_lookup_keys(ig_workspace *space, const ig_kernel *kernel,
                               const ig_vector_schedule *schedule);

/* The least mask of low bits that holds every value of a key. Its table repeats beyond that. */
static inline int ig_key_mask(const ig_instruction *key) {
    return 2 * ig_power_below((int64_t)key->range.high) - 1;
}

/* A nest that is being built, and the value that it has for each instruction so far. */
typedef struct ig_key_source {
    ig_nest_builder *builder;
    const ig_kernel *kernel;
    int (*value_of)(void *user, int number);
    void *user;
} ig_key_source;

/* A u32 whose bits under the key's mask are the key. */
int ig_nest_index(const ig_key_source *from, int key);

#endif
