/* Memory that is handed out in pieces and freed all at once. A zeroed arena is empty. */
#ifndef INGOT_FUSE_ARENA_H
#define INGOT_FUSE_ARENA_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

typedef struct ig_arena {
    struct ig_arena_block *blocks;
    char *next;
    size_t left;
    size_t bytes; /* of all its memory */
} ig_arena;

/* Memory on the stack for an arena to begin with, which most small jobs never outgrow. */
typedef struct ig_arena_start {
    max_align_t memory[(16 << 10) / sizeof(max_align_t)];
} ig_arena_start;

ig_arena ig_arena_on(ig_arena_start *start);

/* Starts a block that has room for `bytes`. False if there is no memory. */
bool ig_arena_grow(ig_arena *arena, size_t bytes);

/* Memory that is aligned for any type, or NULL if there is none. Sets no error. */
static inline void *ig_arena_reserve(ig_arena *arena, size_t bytes) {
    bytes = (bytes + _Alignof(max_align_t) - 1) & ~(_Alignof(max_align_t) - 1);
    if (bytes >= arena->left && !ig_arena_grow(arena, bytes)) return NULL;
    arena->next += bytes;
    arena->left -= bytes;
    return arena->next - bytes;
}

/* The same, zeroed. */
static inline void *ig_arena_allocate(ig_arena *arena, size_t bytes) {
    void *memory = ig_arena_reserve(arena, bytes);
    return memory ? memset(memory, 0, bytes) : NULL;
}

/* A copy of `bytes` bytes, or NULL. */
static inline void *ig_arena_copy(ig_arena *arena, const void *from, size_t bytes) {
    void *copy = ig_arena_reserve(arena, bytes);
    return copy && bytes ? memcpy(copy, from, bytes) : copy;
}

/* The arena itself may lie in its own memory. */
void ig_arena_free(ig_arena *arena);

#define IG_NEW(arena, type, count)                                                                 \
    ((type *)ig_arena_allocate(arena, sizeof(type) * (size_t)(count)))

#endif
