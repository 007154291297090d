/* Memory that is handed out in pieces and freed all at once. A zeroed arena is empty. */
#ifndef INGOT_FUSE_ARENA_H
#define INGOT_FUSE_ARENA_H

#include <stddef.h>

typedef struct ig_arena {
    struct ig_arena_block *blocks;
    char *next;
    size_t left;
    size_t bytes; /* taken from the system */
} ig_arena;

/* Zeroed memory that is aligned for any type, or NULL if there is none. Sets no error. */
void *ig_arena_allocate(ig_arena *arena, size_t bytes);
/* The same, but not zeroed. */
void *ig_arena_reserve(ig_arena *arena, size_t bytes);
/* A copy of `bytes` bytes, or NULL. */
void *ig_arena_copy(ig_arena *arena, const void *from, size_t bytes);
/* The arena itself may lie in its own memory. */
void ig_arena_free(ig_arena *arena);

#define IG_NEW(arena, type, count)                                                                 \
    ((type *)ig_arena_allocate(arena, sizeof(type) * (size_t)(count)))

#endif
