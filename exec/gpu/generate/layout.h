/* The coordinates and positions of a thread's points, given the plan's grid.
 *
 * In the source, c0, c1, ... are the coordinates of a vector's first lane, and `ix` is the type of
 * coordinates and positions. In a region, an intermediate is the array t0, t1, ... in shared
 * memory, and is indexed by u0, u1, ...: the coordinates less those of the block's tile. */
#ifndef INGOT_EXEC_GPU_GENERATE_LAYOUT_H
#define INGOT_EXEC_GPU_GENERATE_LAYOUT_H

#include <string.h>

#include "exec/gpu/builder.h"
#include "fuse/schedule/axes.h"

typedef struct ig_gpu_layout {
    ig_gpu_builder *builder;
    const ig_kernel *kernel;
    const ig_grid *grid;
    int last;                              /* the last axis */
    int lanes;                             /* the grid's */
    bool wide;                             /* `ix` has 64 bits */
    const struct ig_shared_region *region; /* that the kernel is a member of, or NULL */
} ig_gpu_layout;

ig_gpu_layout ig_gpu_layout_of(ig_gpu_builder *builder, const ig_kernel *kernel,
                               const ig_grid *grid);

static inline unsigned ig_all_axes(const ig_kernel *kernel) { return (1U << kernel->rank) - 1; }

static inline bool ig_have_same_strides(const ig_kernel *kernel, const ig_map *a, const ig_map *b) {
    return !memcmp(a->strides, b->strides, (size_t)kernel->rank * sizeof(int64_t));
}

/* The unsigned type that an element of `dtype` is moved as. */
static inline const char *ig_bits_type(ig_dtype dtype) {
    return ig_dtype_name(ig_integer_dtype(ig_width(dtype), false));
}

static inline bool ig_is_shared(const ig_gpu_layout *layout, const ig_access *access) {
    return layout->region && access->buffer != IG_NONE &&
           layout->builder->plan->buffers[access->buffer].window;
}

/* The address space of an access's buffer, and a pointer to its start. */
static inline const char *ig_space_of_access(const ig_gpu_layout *layout, const ig_access *access) {
    return ig_is_shared(layout, access) ? "IG_LOCAL" : "IG_GLOBAL";
}
ig_phrase ig_pointer_of(const ig_gpu_layout *layout, const ig_instruction *instruction);

/* Defines `ix`. Like ig_index_number and ig_divmod, it needs no kernel or grid. */
void ig_define_index(const ig_gpu_layout *layout);
/* Starts a kernel's source. */
void ig_begin_kernel(const ig_gpu_layout *layout);
/* A new number as an `ix`. */
ig_phrase ig_index_number(const ig_gpu_layout *layout, int64_t value);
/* An expression that divides the `ix` variable `rest` by `size`, and gives the remainder. */
ig_phrase ig_divmod(const ig_gpu_layout *layout, const char *rest, int64_t size);
/* Declares the coordinates on the axes in a mask, for the vector whose number is `vector`. */
void ig_write_coordinates(const ig_gpu_layout *layout, unsigned axes, const char *vector);
/* Moves the last coordinate back by `early`, to where the grid's aligned store has a boundary. */
void ig_write_store_alignment(const ig_gpu_layout *layout);
/* Declares `name` as the position, plus `shift`, of a vector's first lane. */
void ig_write_position(const ig_gpu_layout *layout, const char *name, const char *type,
                       const ig_map *map, int64_t shift);
/* The same for an access, which may be to shared memory. */
void ig_write_access_position(const ig_gpu_layout *layout, const char *name, const char *type,
                              const ig_access *access, int64_t shift);
/* The position in this lane, given that of the first. */
ig_phrase ig_lane_position(const ig_gpu_layout *layout, const char *first, const char *type,
                           const ig_map *map);

#endif
