/* How a GPU walks a kernel's space. A thread takes vectors: `lanes` neighbouring points along the
 * last axis. Threads come in blocks of IG_BLOCK, which share memory. */
#ifndef INGOT_FUSE_SCHEDULE_GRID_H
#define INGOT_FUSE_SCHEDULE_GRID_H

#include "fuse/plan.h"
#include "graph/core/sizes.h"

enum {
    IG_BLOCK = 256,          /* the threads that a block can have on every device */
    IG_WARP = 32,            /* threads whose accesses coalesce, and banks of shared memory */
    IG_VECTOR_BYTES = 16,    /* of the widest access */
    IG_BIN_BYTES = 32 << 10, /* of shared memory, for a scatter's bins */
};

/* The points that one block of a map takes, where loads are transposed through shared memory. */
typedef struct ig_shared_tile {
    int axis;                     /* the other axis than the last; IG_NONE for no tile */
    int height, width;            /* the points along that, and along the last */
    int pitches[IG_MAX_ACCESSES]; /* a load's padded height, or 0 if it is read directly */
} ig_shared_tile;

/* A subgroup is the threads of one block that reduce or scan a row together.
 *
 * Where the last axis runs along the rows, its members are neighbouring threads. Where it runs
 * across them, neighbouring threads are in different subgroups, and each subgroup has a row for
 * each lane. Either way a warp's accesses coalesce. */
typedef struct ig_subgroups {
    int64_t rows;    /* vectors of rows, where lanes are rows */
    int64_t length;  /* the vectors in a row */
    int size;        /* a power of two, up to IG_BLOCK */
    int64_t parts;   /* that a row is cut into, each for another block */
    bool looks_back; /* a part waits for those before it, so they must start in order */
} ig_subgroups;

typedef enum ig_scatter_method {
    IG_SCATTER_ATOMIC,
    IG_SCATTER_BINNED,      /* each block accumulates into its own copy of a small target */
    IG_SCATTER_SERIAL,      /* a thread takes a row's updates in order */
    IG_SCATTER_PRIORITY,    /* the last update wins, and an atomic maximum finds which that is */
    IG_SCATTER_FIXED_POINT, /* floats are added as integers, so that their order does not matter */
} ig_scatter_method;

typedef struct ig_scatter_grid {
    ig_scatter_method method;
    int targets; /* one for each SCATTER; they are of one size and dtype, and combine alike */
    /* The rest is for bins. */
    int64_t blocks;
    int replica_bits; /* an element has 2 to this power of them, to keep threads apart */
    bool small_sums;  /* 32 bits hold every sum, however wide the target */
} ig_scatter_grid;

typedef struct ig_grid {
    int lanes;
    int depth; /* the vectors that a thread has in flight */
    /* The access of a store whose rows do not start on a vector's boundary, or IG_NONE. Vectors
     * follow its boundaries, so a row's first vector may begin before the row does. */
    int aligned_store;
    int phase; /* otherwise, every vector's first coordinate modulo `lanes`; 0 outside regions */
    ig_shared_tile tile;
    ig_subgroups subgroups;
    ig_subgroups merging; /* of the launch that merges the parts of a reduction */
    int64_t part_length;  /* the vectors in a part of a scan */
    ig_scatter_grid scatter;
} ig_grid;

/* Fills in `grid`, and returns it. The plan's buffers must have their counts. */
const ig_grid *ig_choose_grid(const ig_plan *plan, const ig_kernel *kernel, ig_grid *grid);

/* The same for a member of a region, whose stores go to shared memory unless it is the output. */
void ig_choose_member_grid(const ig_target *target, const ig_kernel *kernel, bool is_output,
                           ig_grid *grid);

/* What one more launch costs, in additions: 2 us on an H100. */
static inline int64_t ig_launch_cost(const ig_gpu_target *target) {
    return (int64_t)target->compute_units << 18;
}

/* Whether that many scatters into `count` elements each are quicker as one kernel. */
bool ig_gpu_joins_scatters(const ig_gpu_target *target, int scatters, int64_t count, int width);

/* The passes that a scatter makes over its updates, each for one range of indices, given the bytes
 * that a row's updates reach. */
int64_t ig_scatter_passes(const ig_gpu_target *target, const ig_kernel *kernel, int64_t reach);

/* The number of vectors in the space of the axes in a mask. */
int64_t ig_count_vectors(const ig_kernel *kernel, const ig_grid *grid, unsigned axes);

/* The blocks that one part of every row takes. */
static inline int64_t ig_row_blocks(const ig_subgroups *subgroups) {
    return ig_divide_up(subgroups->rows, IG_BLOCK / subgroups->size);
}

/* The least n for which 2^n >= a. */
static inline int ig_log2_up(int64_t a) {
    return a <= 1 ? 0 : 64 - __builtin_clzll((uint64_t)a - 1);
}

/* How the accesses of vectors lie in memory (coalescing.c). */

/* What is known of some addresses: each is `excess` bytes past a multiple of `unit`, which is a
 * power of two up to IG_VECTOR_BYTES. */
typedef struct ig_alignment {
    int unit, excess;
} ig_alignment;

/* Of the element `shift` after each vector's first. Borders are not taken into account. */
ig_alignment ig_vector_alignment(const ig_kernel *kernel, const ig_grid *grid, const ig_map *map,
                                 int64_t shift, int width);

/* The greatest power of two that divides them all. */
static inline int ig_aligned_bytes(ig_alignment alignment) {
    return 1 << __builtin_ctz((unsigned)(alignment.unit | alignment.excess));
}

/* An access of the same buffer and strides as `own` that lies `distance` further on, or IG_NONE. */
int ig_neighbour_at(const ig_kernel *kernel, const ig_access *own, int64_t distance);

/* Whether the lanes of a LOAD or STORE lie close enough to be moved together. The gaps between
 * them may be wider where other accesses use those. */
bool ig_moves_as_vector(const ig_kernel *kernel, const ig_instruction *instruction);

/* Stores whose elements take turns in memory, as a pixel's channels do, and are written as one. */
typedef struct ig_interleaving {
    int count; /* 1 for a store that stands alone */
    int first; /* the access that has the lowest offset */
} ig_interleaving;

ig_interleaving ig_interleaving_of(const ig_kernel *kernel, int store_access);

/* The bytes of each access by which a store, and any interleaved with it, write a vector. 0 if the
 * lanes must be stored one by one. */
int ig_stored_piece(const ig_kernel *kernel, const ig_grid *grid, const ig_instruction *store);

/* The bytes over which a GATHER's elements may spread as the last coordinate changes. */
int64_t ig_gathered_spread(const ig_kernel *kernel, const ig_instruction *gather);

#endif
