#include "fuse/arena.h"

#include <stdlib.h>

/* Blocks double, but not far, since a cached plan counts for all that its arena holds. */
enum { SMALLEST_BLOCK = 4096, LARGEST_BLOCK = 64 << 10 };

struct ig_arena_block {
    struct ig_arena_block *previous;
    max_align_t memory[];
};

ig_arena ig_arena_on(ig_arena_start *start) {
    return (ig_arena){NULL, (char *)start->memory, sizeof *start, sizeof *start};
}

bool ig_arena_grow(ig_arena *arena, size_t bytes) {
    size_t size = arena->bytes < LARGEST_BLOCK ? arena->bytes + SMALLEST_BLOCK : LARGEST_BLOCK;
    if (size < bytes) size = bytes;
    struct ig_arena_block *block = malloc(sizeof *block + size);
    if (!block) return false;
    block->previous = arena->blocks;
    *arena = (ig_arena){block, (char *)block->memory, size, arena->bytes + size};
    return true;
}

void ig_arena_free(ig_arena *arena) {
    struct ig_arena_block *block = arena->blocks;
    *arena = (ig_arena){0};
    while (block) {
        struct ig_arena_block *previous = block->previous;
        free(block);
        block = previous;
    }
}
