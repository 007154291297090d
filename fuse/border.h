/* The arithmetic of borders (fuse/kernel.h). A border's coordinate falls into runs, over each of
 * which the access is affine. */
#ifndef INGOT_FUSE_BORDER_H
#define INGOT_FUSE_BORDER_H

#include "fuse/kernel.h"
#include "fuse/layout.h"

/* The numbers from `first` to just below `end`. */
typedef struct ig_span {
    int64_t first, end;
} ig_span;

typedef struct ig_border_run {
    ig_span span;         /* of the coordinate, before it is divided by the unit */
    int64_t shift, slope; /* the position moves by shift + slope * coordinate */
    bool is_filled;
} ig_border_run;

/* The run that holds `coordinate`. */
static inline ig_border_run ig_border_run_at(const ig_border *border, int64_t coordinate) {
    int64_t unit = border->unit, step = border->step, end = border->size * unit;
    if (coordinate >= 0 && coordinate < end) return (ig_border_run){.span = {0, end}};
    bool is_before = coordinate < 0;
    ig_span margin = is_before ? (ig_span){INT64_MIN / 2, 0} : (ig_span){end, INT64_MAX / 2};
    if (border->mode == IG_FILL) return (ig_border_run){.span = margin, .is_filled = true};
    if (border->mode == IG_WRAP)
        return (ig_border_run){.span = margin, .shift = (is_before ? step : -step) * border->size};
    int64_t edge = is_before ? 0 : border->size - 1;
    if (border->mode == IG_REFLECT) step *= 2;
    if (unit == 1) return (ig_border_run){.span = margin, .shift = edge * step, .slope = -step};
    int64_t q = is_before ? (coordinate + 1) / unit - 1 : coordinate / unit;
    return (ig_border_run){.span = {q * unit, (q + 1) * unit}, .shift = (edge - q) * step};
}

/* How many steps from `at` stay within `span`, up to `most`. */
static inline int64_t ig_steps_within(ig_span span, int64_t at, int64_t stride, int64_t most) {
    int64_t room = stride > 0 ? span.end - 1 - at : at - span.first;
    if (stride < 0) stride = -stride;
    if (!stride || room >= stride * (most - 1)) return most;
    return 1 + (stride == 1 ? room : room / stride);
}

/* The positions that a map takes over `rank` axes of these sizes, none of which is 0. */
static inline ig_span ig_map_span(const ig_map *map, int64_t rank, const int64_t *sizes) {
    ig_span span = {map->offset, map->offset + 1};
    for (int axis = 0; axis < rank; axis++) {
        int64_t distance = map->strides[axis] * (sizes[axis] - 1);
        *(distance < 0 ? &span.first : &span.end) += distance;
    }
    return span;
}

static inline ig_span ig_layout_span(const ig_layout *layout) {
    return ig_map_span(&layout->map, layout->space.rank, layout->space.sizes);
}

static inline void ig_map_add(ig_map *map, const ig_map *other, int64_t times) {
    map->offset += other->offset * times;
    for (int axis = 0; axis < IG_MAX_AXES; axis++)
        map->strides[axis] += other->strides[axis] * times;
}

/* If the border stays in one run that is not filled, all over those axes, adds what it does there
 * to `map`, and returns true. */
static inline bool ig_fold_border(const ig_border *border, int64_t rank, const int64_t *sizes,
                                  ig_map *map) {
    ig_span span = ig_map_span(&border->coordinate, rank, sizes);
    ig_border_run run = ig_border_run_at(border, span.first);
    if (run.is_filled || span.end > run.span.end) return false;
    map->offset += run.shift;
    ig_map_add(map, &border->coordinate, run.slope);
    return true;
}

#endif
