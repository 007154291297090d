#include "fuse/schedule/shared/coordinates.h"

#include <stdlib.h>

#include "fuse/schedule/lanes.h"
#include "fuse/schedule/tuning.h"

static void *copy_of(ig_planner *planner, ig_arena *arena, const void *from, size_t bytes) {
    return memcpy(ig_planner_reserve(planner, arena, bytes), from, bytes);
}

ig_kernel ig_copy_kernel(ig_planner *planner, ig_arena *arena, const ig_kernel *kernel) {
    ig_kernel copy = *kernel;
    copy.instructions = copy_of(planner, arena, copy.instructions,
                                sizeof(ig_instruction) * (size_t)copy.instruction_count);
    copy.accesses =
        copy_of(planner, arena, copy.accesses, sizeof(ig_access) * (size_t)copy.access_count);
    for (ig_access *own = copy.accesses; own < copy.accesses + copy.access_count; own++)
        if (own->border_count)
            own->borders = copy_of(planner, arena, own->borders,
                                   sizeof(ig_border) * (size_t)own->border_count);
    return copy;
}

static void split_map(ig_map *map, int axis, int64_t inner) {
    memmove(&map->strides[axis + 1], &map->strides[axis],
            sizeof *map->strides * (size_t)(IG_MAX_AXES - 1 - axis));
    map->strides[axis] *= inner;
}

/* A border that counted the elements of whole rows goes back to counting the rows. */
static void split_border(ig_border *border, int axis, int64_t inner) {
    ig_map *map = &border->coordinate;
    split_map(map, axis, inner);
    if (map->strides[axis + 1] != 1 || border->unit % inner || map->offset % inner) return;
    ig_map rows = {.offset = map->offset / inner};
    for (int other = 0; other < IG_MAX_AXES; other++) {
        if (other == axis + 1) continue;
        if (map->strides[other] % inner) return;
        rows.strides[other] = map->strides[other] / inner;
    }
    *map = rows;
    border->unit /= inner;
}

/* Splits an axis of a copy in two, the second of size `inner`. */
static bool split_axis(ig_kernel *kernel, int axis, int64_t inner) {
    if (kernel->rank == IG_MAX_AXES || kernel->sizes[axis] % inner) return false;
    for (int moved = kernel->rank++; moved > axis; moved--)
        kernel->sizes[moved] = kernel->sizes[moved - 1];
    kernel->sizes[axis] /= inner;
    kernel->sizes[axis + 1] = inner;
    for (int number = 0; number < kernel->instruction_count; number++) {
        unsigned *varies = &kernel->instructions[number].varies;
        *varies = (*varies & ((2U << axis) - 1)) | *varies >> axis << (axis + 1);
    }
    for (ig_access *own = kernel->accesses; own < kernel->accesses + kernel->access_count; own++) {
        split_map(&own->map, axis, inner);
        for (int k = 0; k < own->border_count; k++)
            split_border((ig_border *)&own->borders[k], axis, inner);
    }
    return true;
}

/* A filter down dense rows has merged them into the last axis, but its taps lie whole rows apart.
 * Gives the greatest length that those could have, or 0. */
static int64_t merged_row(const ig_kernel *kernel) {
    int64_t length = 0;
    for (const ig_access *own = kernel->accesses; own < kernel->accesses + kernel->access_count;
         own++)
        for (const ig_access *other = kernel->accesses; other < own; other++)
            if (other->buffer == own->buffer && own->map.strides[kernel->rank - 1] == 1)
                length = ig_common_divisor(length, own->map.offset - other->map.offset);
    return length;
}

bool ig_tile_output(ig_planner *planner, const ig_kernel *kernel, int64_t planes,
                    ig_tiled_kernel *tiled) {
    *tiled = (ig_tiled_kernel){ig_copy_kernel(planner, &planner->scratch, kernel), 0, {0, 1, 2}};
    int64_t row = merged_row(kernel);
    if (row >= IG_LONG_AXIS && row < kernel->sizes[kernel->rank - 1])
        split_axis(&tiled->kernel, kernel->rank - 1, row);
    int64_t rows = tiled->kernel.sizes[0];
    if (planes > 1 &&
        (rows % planes || rows == planes || !split_axis(&tiled->kernel, 0, rows / planes)))
        return false;
    tiled->rank = tiled->kernel.rank;
    while (tiled->rank && tiled->kernel.sizes[tiled->rank - 1] <= IG_SHORT_AXIS) tiled->rank--;
    return tiled->rank && tiled->rank <= IG_TILE_RANK;
}

/* The level that a distance moves along. */
static int level_of(const int64_t *pitches, int64_t distance) {
    int level = 0;
    while (pitches[level] > llabs(distance)) level++;
    return level;
}

bool ig_tile_producer(ig_planner *planner, const ig_kernel *kernel, int rank,
                      const int64_t *pitches, ig_tiled_kernel *tiled) {
    *tiled = (ig_tiled_kernel){
        ig_copy_kernel(planner, &planner->scratch, kernel), rank, {IG_NONE, IG_NONE, IG_NONE}};
    ig_kernel *own = &tiled->kernel;
    const int64_t *strides =
        own->accesses[ig_find_instruction(own, IG_OP_STORE)->access].map.strides;
    for (int axis = 0; axis < own->rank; axis++) {
        if (strides[axis] <= 0) return false;
        for (int level = 0; level < rank; level++)
            if (strides[axis] < pitches[level] &&
                strides[axis] * own->sizes[axis] > pitches[level] &&
                (pitches[level] % strides[axis] ||
                 !split_axis(own, axis, pitches[level] / strides[axis])))
                return false;
        int *chosen = &tiled->axes[level_of(pitches, strides[axis])];
        if (*chosen == IG_NONE || strides[axis] > strides[*chosen]) *chosen = axis;
    }
    for (int level = 0; level < rank; level++)
        if (tiled->axes[level] == IG_NONE) return false;
    return true;
}

/* The offset is taken apart where every border is inside, since a digit cannot be negative. */
static bool locate_offset(const ig_access *access, int rank, const int64_t *pitches,
                          ig_coordinates *place) {
    int64_t offset = access->map.offset;
    for (int k = 0; k < access->border_count; k++) {
        const ig_border *border = &access->borders[k];
        if (border->step <= 0) return false;
        int level = level_of(pitches, border->step);
        if (place->borders[level] || border->step % (pitches[level] * border->unit)) return false;
        int64_t distance = ig_divide_down(border->coordinate.offset, border->unit) * border->step;
        place->borders[level] = border;
        place->maps[level].offset = distance / pitches[level];
        offset -= distance;
    }
    for (int level = 0; level < rank; level++) {
        place->maps[level].offset += offset / pitches[level];
        offset %= pitches[level];
    }
    return true;
}

bool ig_locate(const ig_tiled_kernel *tiled, const ig_access *access, const int64_t *pitches,
               ig_coordinates *place) {
    *place = (ig_coordinates){0};
    for (int axis = 0; axis < tiled->kernel.rank; axis++) {
        int64_t stride = access->map.strides[axis];
        if (!stride) continue;
        int level = level_of(pitches, stride);
        if (stride % pitches[level]) return false;
        place->maps[level].strides[axis] = stride / pitches[level];
    }
    for (int level = 0; level < tiled->rank; level++)
        if (place->maps[level].strides[tiled->axes[level]] <= 0) return false;
    return !access->limit && locate_offset(access, tiled->rank, pitches, place);
}

ig_span ig_span_at_origin(const ig_tiled_kernel *tiled, const ig_map *map) {
    ig_map rest = *map;
    for (int level = 0; level < tiled->rank; level++) rest.strides[tiled->axes[level]] = 0;
    return ig_map_span(&rest, tiled->kernel.rank, tiled->kernel.sizes);
}

ig_span ig_bordered_span(const ig_tiled_kernel *tiled, const ig_coordinates *place,
                         const int64_t *pitches, int level) {
    const ig_border *border = place->borders[level];
    ig_map rest = place->maps[level];
    int64_t scale = border ? border->step / pitches[level] / border->unit : 0;
    if (border) ig_map_add(&rest, &border->coordinate, -scale);
    ig_span span = ig_map_span(&rest, tiled->kernel.rank, tiled->kernel.sizes);
    if (border) span.end += scale * (border->size * border->unit - 1);
    return span;
}

static bool lie_close(const ig_tiled_kernel *tiled, int buffer, const int64_t *pitches) {
    const ig_kernel *kernel = &tiled->kernel;
    int last = tiled->rank - 1;
    ig_span columns = {0};
    for (const ig_access *own = kernel->accesses; own < kernel->accesses + kernel->access_count;
         own++) {
        ig_coordinates place;
        if (own->buffer != buffer) continue;
        if (!ig_locate(tiled, own, pitches, &place)) return false;
        columns = ig_span_join(columns, ig_span_at_origin(tiled, &place.maps[last]));
    }
    return !last || 4 * ig_span_length(columns) <= pitches[last - 1];
}

/* One step along the kernel's rows may pass several of the buffer's, as where it halves an image.
 */
bool ig_choose_pitches(const ig_tiled_kernel *tiled, int buffer, int64_t *pitches) {
    const ig_access *first = tiled->kernel.accesses;
    while (first->buffer != buffer) first++;
    int last = tiled->rank - 1;
    pitches[last] = 1;
    for (int level = last - 1; level >= 0; level--) {
        pitches[level] = first->map.strides[tiled->axes[level]];
        if (pitches[level] <= pitches[level + 1]) return false;
    }
    if (!last) return lie_close(tiled, buffer, pitches);
    for (int64_t rows = 1, stride = pitches[last - 1]; rows <= IG_WINDOW_BLOCK; rows++) {
        if (stride % rows) continue;
        pitches[last - 1] = stride / rows;
        if (lie_close(tiled, buffer, pitches)) return true;
    }
    return false;
}

void ig_relocate(ig_access *access, const ig_coordinates *place, int rank, const int64_t *firsts,
                 const int64_t *strides) {
    access->map = (ig_map){0};
    for (int level = 0; level < rank; level++) {
        ig_map_add(&access->map, &place->maps[level], strides[level]);
        access->map.offset -= firsts[level] * strides[level];
    }
}
