#include "fuse/layout.h"

#include <stdlib.h>

int64_t ig_common_divisor(int64_t a, int64_t b) {
    for (int64_t rest; b; a = b, b = rest) rest = a % b;
    return llabs(a);
}

ig_space ig_space_of(int rank, const int64_t *sizes) {
    ig_space space = {0};
    for (int dim = 0; dim < rank; dim++)
        if (sizes[dim] != 1) space.sizes[space.rank++] = sizes[dim];
    return space;
}

int64_t ig_space_points(const ig_space *space, unsigned axes) {
    int64_t points = 1;
    for (int axis = 0; axis < space->rank; axis++)
        if (axes >> axis & 1) points *= space->sizes[axis];
    return points;
}

ig_space ig_space_select(const ig_space *space, unsigned axes) {
    ig_space selected = {0};
    for (int axis = 0; axis < space->rank; axis++)
        if (axes >> axis & 1) selected.sizes[selected.rank++] = space->sizes[axis];
    return selected;
}

unsigned ig_space_row_axes(const ig_space *space, int64_t length, int64_t inner) {
    unsigned axes = 0;
    int64_t below = 1;
    for (int axis = (int)space->rank - 1; axis >= 0; below *= space->sizes[axis--])
        if (below >= inner && below < inner * length) axes |= 1U << axis;
    return axes;
}

bool ig_space_refine(ig_space *space, const ig_space *other) {
    if (other->rank <= 1) return true;
    int64_t reversed[IG_MAX_DIGITS];
    int rank = 0;
    int64_t mine = space->rank, theirs = other->rank, my_rest = 1, their_rest = 1;
    while (mine > 0 || my_rest > 1) {
        if (my_rest == 1) my_rest = space->sizes[--mine];
        if (their_rest == 1) their_rest = other->sizes[--theirs];
        int64_t size = my_rest < their_rest ? my_rest : their_rest;
        if (rank == IG_MAX_DIGITS || my_rest % size || their_rest % size) return false;
        reversed[rank++] = size;
        my_rest /= size;
        their_rest /= size;
    }
    space->rank = rank;
    for (int axis = 0; axis < rank; axis++) space->sizes[axis] = reversed[rank - 1 - axis];
    return true;
}

ig_map ig_dense_map(const ig_space *space, unsigned axes, int64_t unit) {
    ig_map map = {0};
    for (int axis = (int)space->rank - 1; axis >= 0; axis--) {
        if (!(axes >> axis & 1)) continue;
        map.strides[axis] = unit;
        unit *= space->sizes[axis];
    }
    return map;
}

ig_layout ig_layout_of(int rank, const int64_t *sizes, int64_t offset, const int64_t *strides) {
    ig_layout layout = {.map.offset = offset};
    int64_t last = -1;
    for (int dim = 0; dim < rank; dim++) {
        if (sizes[dim] == 1) continue;
        if (last >= 0 && layout.map.strides[last] == strides[dim] * sizes[dim])
            layout.space.sizes[last] *= sizes[dim];
        else
            layout.space.sizes[++last] = sizes[dim];
        layout.map.strides[last] = strides[dim];
    }
    layout.space.rank = last + 1;
    return layout;
}

bool ig_layout_refine(ig_layout *layout, const ig_space *other) {
    ig_layout finer = *layout;
    if (!ig_space_refine(&finer.space, other)) return false;
    finer.map = ig_dense_map(&finer.space, ~0U, 1);
    ig_map_compose(&finer.space, &finer.map, layout, &finer.map);
    *layout = finer;
    return true;
}

static void split_axis(ig_layout *layout, int axis, int64_t inner_size) {
    int64_t *sizes = layout->space.sizes, *strides = layout->map.strides;
    for (int64_t moved = layout->space.rank++; moved > axis; moved--) {
        sizes[moved] = sizes[moved - 1];
        strides[moved] = strides[moved - 1];
    }
    sizes[axis] /= inner_size;
    strides[axis] *= inner_size;
    sizes[axis + 1] = inner_size;
}

bool ig_layout_fit(ig_layout *layout, const ig_space *digits) {
    ig_layout split = *layout;
    int64_t modulus = 1;
    for (int64_t digit = digits->rank - 1; digit > 0; digit--) {
        modulus *= digits->sizes[digit];
        for (int axis = 0; axis < split.space.rank; axis++) {
            int64_t stride = llabs(split.map.strides[axis]), size = split.space.sizes[axis];
            if (stride == 0 || stride >= modulus || modulus % stride) continue;
            int64_t period = modulus / stride;
            if (size <= period) continue;
            if (size % period || split.space.rank == IG_MAX_DIGITS) return false;
            split_axis(&split, axis, period);
        }
    }
    if (!ig_map_fits(&split.space, &split.map, digits)) return false;
    *layout = split;
    return true;
}

static void digits_of(int64_t index, const ig_space *digits, int64_t *values) {
    for (int64_t digit = digits->rank - 1; digit > 0; digit--) {
        values[digit] = index % digits->sizes[digit];
        index /= digits->sizes[digit];
    }
    values[0] = index;
}

/* One step along an axis shows how it moves each digit. If the digits then stay in range over the
 * whole space, nothing ever carries, and each is an affine function of the coordinates. */
bool ig_map_compose(const ig_space *space, const ig_map *map, const ig_layout *view,
                    ig_map *composed) {
    const ig_space *digits = &view->space;
    int64_t first[IG_MAX_AXES], next[IG_MAX_AXES], lowest[IG_MAX_AXES], highest[IG_MAX_AXES];
    ig_map result = {.offset = view->map.offset};
    digits_of(map->offset, digits, first);
    for (int digit = 0; digit < digits->rank; digit++) {
        lowest[digit] = highest[digit] = first[digit];
        result.offset += first[digit] * view->map.strides[digit];
    }
    for (int axis = 0; axis < space->rank; axis++) {
        if (space->sizes[axis] <= 1 || map->strides[axis] == 0) continue;
        digits_of(map->offset + map->strides[axis], digits, next);
        for (int digit = 0; digit < digits->rank; digit++) {
            int64_t step = next[digit] - first[digit], span;
            if (__builtin_mul_overflow(step, space->sizes[axis] - 1, &span) ||
                span >= digits->sizes[digit] - highest[digit] || span < -lowest[digit])
                return false;
            (step < 0 ? lowest : highest)[digit] += span;
            result.strides[axis] += step * view->map.strides[digit];
        }
    }
    *composed = result;
    return true;
}

bool ig_layout_pass_through(ig_layout *layout, const ig_layout *view) {
    return ig_layout_fit(layout, &view->space) &&
           ig_map_compose(&layout->space, &layout->map, view, &layout->map);
}

bool ig_map_fits(const ig_space *space, const ig_map *map, const ig_space *digits) {
    ig_map unused;
    return digits->rank <= 1 || ig_map_compose(space, map, &(ig_layout){.space = *digits}, &unused);
}

unsigned ig_map_axes(const ig_map *map) {
    unsigned axes = 0;
    for (int axis = 0; axis < IG_MAX_AXES; axis++)
        if (map->strides[axis]) axes |= 1U << axis;
    return axes;
}

bool ig_map_covers(const ig_space *space, const ig_map *map, int64_t count) {
    int64_t covered = 1;
    for (unsigned left = ig_map_axes(map); left;) {
        int axis = 0;
        while (axis < space->rank && !(left >> axis & 1 && map->strides[axis] == covered)) axis++;
        if (axis == space->rank) return false;
        covered *= space->sizes[axis];
        left &= ~(1U << axis);
    }
    return map->offset == 0 && covered == count;
}
