/* How a kernel's points are dealt to threads, and the coordinates and positions that follow.
 *
 * A thread works on a vector: `lanes` neighbours along the last axis. In the source, c0, c1, ...
 * are the coordinates of the vector's first lane, and `ix` is the type of coordinates and
 * positions. */
#ifndef INGOT_EXEC_GPU_GENERATE_LAYOUT_H
#define INGOT_EXEC_GPU_GENERATE_LAYOUT_H

#include <string.h>

#include "exec/gpu/builder.h"

enum {
    IG_NEAR_STRIDE = 4,   /* lanes no further apart than this are loaded together */
    IG_LIGHT_KERNEL = 32, /* instructions; with one lane it mostly waits for its loads */
};

typedef struct ig_gpu_layout {
    ig_gpu_builder *builder;
    const ig_kernel *kernel;
    int last;  /* the last axis */
    bool wide; /* `ix` has 64 bits */
    int lanes;
    /* A store whose rows do not start on a vector's boundary, or NULL. Vectors follow its
     * boundaries, so a row's first vector may begin before the row does. */
    const ig_access *aligned_to;
} ig_gpu_layout;

/* Chooses the index type and the lanes. Fewer than `least_points` points get one lane, which
 * compiles soonest and spreads them over the most threads. */
ig_gpu_layout ig_choose_layout(ig_gpu_builder *builder, const ig_kernel *kernel,
                               int64_t least_points);
/* Leaves no more lanes than every store of a point can write as one vector. Lanes that are stored
 * one by one do not coalesce, which costs several times what fewer lanes do. */
void ig_fit_lanes_to_stores(ig_gpu_layout *layout);
/* The points at which vectors of one lane would keep the device busy. */
int64_t ig_saturating_threads(const ig_gpu_builder *builder);

static inline unsigned ig_all_axes(const ig_kernel *kernel) { return (1U << kernel->rank) - 1; }

static inline bool ig_is_near(int64_t stride) {
    return stride != 0 && stride >= -IG_NEAR_STRIDE && stride <= IG_NEAR_STRIDE;
}

static inline bool ig_have_same_strides(const ig_kernel *kernel, const ig_access *a,
                                        const ig_access *b) {
    return !memcmp(a->map.strides, b->map.strides, (size_t)kernel->rank * sizeof(int64_t));
}

/* The unsigned type that an element of `dtype` is moved as. */
static inline const char *ig_bits_type(ig_dtype dtype) {
    return ig_dtype_name(ig_integer_dtype(ig_width(dtype), false));
}

/* The first instruction of this kind, which the kernel has. */
const ig_instruction *ig_find_instruction(const ig_kernel *kernel, ig_op op);

/* The number of vectors in the space of the axes in a mask. */
int64_t ig_vector_count(const ig_gpu_layout *layout, unsigned axes);
/* The power of two, up to a vector's bytes, that always divides the address `shift` elements after
 * a vector's first. */
int ig_alignment(const ig_gpu_layout *layout, const ig_access *access, int64_t shift, int width);

/* Starts a kernel's source. */
void ig_begin_kernel(const ig_gpu_layout *layout);
/* A new number as an `ix`. */
ig_phrase ig_index_number(const ig_gpu_layout *layout, int64_t value);
/* An expression that divides the `ix` variable `rest` by `size`, and gives the remainder. */
ig_phrase ig_divmod(const ig_gpu_layout *layout, const char *rest, int64_t size);
/* Declares the coordinates on the axes in a mask, for the vector whose number is `vector`. */
void ig_write_coordinates(const ig_gpu_layout *layout, unsigned axes, const char *vector);
/* Declares `name` as the position, plus `shift`, of a vector's first lane. */
void ig_write_position(const ig_gpu_layout *layout, const char *name, const char *type,
                       const ig_map *map, int64_t shift);

#endif
