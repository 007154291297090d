/* Index arithmetic.
 *
 * The planner sees every value as a flat array. A space reads a flat index as digits in a mixed
 * radix. A value's digits are the coarsest space over which all of its loads are affine, so it can
 * be computed at any map along which no digit carries into the next. */
#ifndef INGOT_FUSE_LAYOUT_H
#define INGOT_FUSE_LAYOUT_H

#include "fuse/kernel.h"

/* The planner's spaces leave the last axis free: under a gather it stands for the index. */
enum { IG_INDEX_AXIS = IG_MAX_AXES - 1, IG_MAX_DIGITS = IG_MAX_AXES - 1 };

/* What lies past `rank` is zero, so equal spaces and layouts have equal bytes. */
typedef struct ig_space {
    int64_t rank;
    int64_t sizes[IG_MAX_AXES];
} ig_space;

typedef struct ig_layout {
    ig_space space;
    ig_map map;
} ig_layout;

/* The greatest that divides both, and is not negative. */
int64_t ig_common_divisor(int64_t a, int64_t b);

/* The space of a shape, without its sizes of 1. */
ig_space ig_space_of(int rank, const int64_t *sizes);

/* The product of the sizes of the axes in the mask `axes`. */
int64_t ig_space_points(const ig_space *space, unsigned axes);

/* The axes of `space` that are in the mask `axes`. */
ig_space ig_space_select(const ig_space *space, unsigned axes);

/* The axes that make up `length` when the space is read as [outer, length, inner]. */
unsigned ig_space_row_axes(const ig_space *space, int64_t length, int64_t inner);

/* Splits `space` wherever `other`, of as many points, is split. False, with `space` unchanged, if
 * no space of IG_MAX_DIGITS axes is as fine as both. */
bool ig_space_refine(ig_space *space, const ig_space *other);

/* The row-major map over the axes in the mask `axes`, times `unit`. */
ig_map ig_dense_map(const ig_space *space, unsigned axes, int64_t unit);

/* The layout without sizes of 1, and with neighbours merged where they can be. */
ig_layout ig_layout_of(int rank, const int64_t *sizes, int64_t offset, const int64_t *strides);

/* The same for a layout whose axes have been split or resized. */
static inline ig_layout ig_layout_merged(const ig_layout *layout) {
    return ig_layout_of((int)layout->space.rank, layout->space.sizes, layout->map.offset,
                        layout->map.strides);
}

/* ig_space_refine, for the space of a layout. */
bool ig_layout_refine(ig_layout *layout, const ig_space *other);

/* Splits axes of `layout` so that none carries in `digits`. False if that cannot be done. */
bool ig_layout_fit(ig_layout *layout, const ig_space *digits);

/* Whether no digit carries as `map` runs over `space`. */
bool ig_map_fits(const ig_space *space, const ig_map *map, const ig_space *digits);

/* Where `map` indexes the points of `view`, gives the map that indexes what `view` does. False if
 * it does not fit the view's space. */
bool ig_map_compose(const ig_space *space, const ig_map *map, const ig_layout *view,
                    ig_map *composed);

/* ig_layout_fit and then ig_map_compose, for a layout that indexes the points of `view`. */
bool ig_layout_pass_through(ig_layout *layout, const ig_layout *view);

/* A bit for each axis that the map moves along. */
unsigned ig_map_axes(const ig_map *map);

/* Whether `map` gives each of 0 to `count` - 1, and tells apart points on the axes it moves on. */
bool ig_map_covers(const ig_space *space, const ig_map *map, int64_t count);

#endif
