/* What the emitter's passes share: the instruction set, and memory that lasts for one fragment. */
#ifndef INGOT_EXEC_CPU_EMITTER_WORKSPACE_H
#define INGOT_EXEC_CPU_EMITTER_WORKSPACE_H

#include <setjmp.h>
#include <string.h>

#include "fuse/arena.h"

typedef struct ig_instruction_set ig_instruction_set;

typedef struct ig_workspace {
    const ig_instruction_set *set;
    ig_arena arena;
    jmp_buf out_of_memory; /* where an allocation that fails jumps to */
} ig_workspace;

/* Memory that is not zeroed. */
static inline void *ig_workspace_reserve(ig_workspace *space, size_t bytes) {
    void *memory = ig_arena_reserve(&space->arena, bytes);
    if (!memory) longjmp(space->out_of_memory, 1);
    return memory;
}

static inline void *ig_workspace_allocate(ig_workspace *space, size_t bytes) {
    return memset(ig_workspace_reserve(space, bytes), 0, bytes);
}

#define IG_WORKSPACE_NEW(space, type, count)                                                       \
    ((type *)ig_workspace_allocate(space, sizeof(type) * (size_t)(count)))

/* Returns `array`, or a larger copy of it, with room for `needed` elements. */
static inline void *ig_workspace_grow(ig_workspace *space, void *array, size_t element_bytes,
                                      int *capacity, int needed) {
    if (needed <= *capacity) return array;
    void *larger = ig_workspace_reserve(space, 2 * element_bytes * (size_t)needed);
    if (array) memcpy(larger, array, element_bytes * (size_t)*capacity);
    *capacity = 2 * needed;
    return larger;
}

#define IG_MAKE_ROOM(space, array, capacity, needed)                                               \
    ((array) = ig_workspace_grow(space, array, sizeof *(array), &(capacity), needed))

#endif
