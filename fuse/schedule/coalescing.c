/* How the accesses of a GPU's vectors lie in memory, given the grid. */
#include <stdlib.h>
#include <string.h>

#include "fuse/schedule/axes.h"
#include "fuse/schedule/grid.h"

enum { MOST_INTERLEAVED = 8 }; /* elements of a point, as in a pair of pixels */

ig_alignment ig_vector_alignment(const ig_kernel *kernel, const ig_grid *grid, const ig_map *map,
                                 int64_t shift, int width) {
    static const ig_map origin;
    const ig_map *store =
        grid->aligned_store == IG_NONE ? &origin : &kernel->accesses[grid->aligned_store].map;
    int64_t stride = map->strides[kernel->rank - 1], terms = stride * grid->lanes;
    for (int axis = 0; axis < kernel->rank - 1; axis++)
        terms |= map->strides[axis] - stride * store->strides[axis];
    int unit = 1 << __builtin_ctzll((uint64_t)terms * (uint64_t)width | IG_VECTOR_BYTES);
    int64_t first = map->offset + shift + stride * (grid->phase - store->offset);
    return (ig_alignment){unit, (int)((uint64_t)first * (uint64_t)width % (uint64_t)unit)};
}

int ig_neighbour_at(const ig_kernel *kernel, const ig_access *own, int64_t distance) {
    for (int number = 0; number < kernel->access_count; number++) {
        const ig_access *other = &kernel->accesses[number];
        if (other->buffer == own->buffer && other->map.offset == own->map.offset + distance &&
            !memcmp(other->map.strides, own->map.strides, sizeof own->map.strides))
            return number;
    }
    return IG_NONE;
}

bool ig_moves_as_vector(const ig_kernel *kernel, const ig_instruction *instruction) {
    const ig_access *access = &kernel->accesses[instruction->access];
    int64_t stride = llabs(access->map.strides[kernel->rank - 1]);
    if (ig_is_near(stride)) return true;
    if (stride > MOST_INTERLEAVED || stride * ig_width(instruction->dtype) > IG_VECTOR_BYTES)
        return false;
    for (int64_t distance = 1 - stride; distance < stride; distance++)
        if (distance && ig_neighbour_at(kernel, access, distance) != IG_NONE) return true;
    return false;
}

ig_interleaving ig_interleaving_of(const ig_kernel *kernel, int store_access) {
    const ig_access *own = &kernel->accesses[store_access];
    int64_t stride = own->map.strides[kernel->rank - 1], lowest = 0;
    ig_interleaving alone = {1, store_access};
    if (kernel->kind != IG_KERNEL_MAP || stride < 2 || stride > MOST_INTERLEAVED) return alone;
    while (lowest > 1 - stride && ig_neighbour_at(kernel, own, lowest - 1) != IG_NONE) lowest--;
    for (int64_t distance = 1; distance < lowest + stride; distance++)
        if (ig_neighbour_at(kernel, own, distance) == IG_NONE) return alone;
    return (ig_interleaving){(int)stride, ig_neighbour_at(kernel, own, lowest)};
}

int ig_stored_piece(const ig_kernel *kernel, const ig_grid *grid, const ig_instruction *store) {
    ig_interleaving all = ig_interleaving_of(kernel, store->access);
    const ig_map *map = &kernel->accesses[all.first].map;
    if (map->strides[kernel->rank - 1] != all.count) return 0;
    int width = ig_width(store->dtype);
    int piece = ig_aligned_bytes(ig_vector_alignment(kernel, grid, map, 0, width));
    return piece >= ig_lesser(width * grid->lanes, IG_VECTOR_BYTES) ? piece : 0;
}

static bool varies_along_lanes(const ig_kernel *kernel, const ig_instruction *instruction) {
    return instruction->varies >> (kernel->rank - 1) & 1;
}

/* Terms of the index that are the same for all lanes move them together. */
int64_t ig_gathered_spread(const ig_kernel *kernel, const ig_instruction *gather) {
    const ig_access *access = &kernel->accesses[gather->access];
    const ig_instruction *part = ig_operand_of(kernel, gather, 0);
    if (!varies_along_lanes(kernel, part)) return 0;
    while (part->is_exact && (part->op == IG_OP_CAST || part->op == IG_OP_ADD)) {
        const ig_instruction *first = ig_operand_of(kernel, part, 0);
        const ig_instruction *second =
            part->op == IG_OP_ADD ? ig_operand_of(kernel, part, 1) : NULL;
        if (second && varies_along_lanes(kernel, first) == varies_along_lanes(kernel, second))
            break;
        part = second && varies_along_lanes(kernel, second) ? second : first;
    }
    ig_wide count = part->range.high - part->range.low + 1;
    return (count < access->limit ? (int64_t)count : access->limit) * llabs(access->step) *
           ig_width(gather->dtype);
}
