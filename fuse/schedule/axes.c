#include "fuse/schedule/axes.h"

#include <stdlib.h>
#include <string.h>

#include "fuse/border.h"
#include "fuse/schedule/lanes.h"
#include "graph/core/sizes.h"

/* The axis among `axes` with the least stride that is not 0, or IG_NONE. */
static int densest_axis(const ig_map *map, unsigned axes) {
    int found = IG_NONE;
    for (int axis = 0; axis < IG_MAX_AXES; axis++)
        if (axes >> axis & 1 && map->strides[axis] &&
            (found == IG_NONE || llabs(map->strides[axis]) < llabs(map->strides[found])))
            found = axis;
    return found;
}

int ig_transposed_axis(const ig_kernel *kernel, const ig_instruction *instruction, unsigned axes,
                       int inner) {
    const ig_map *map = &kernel->accesses[instruction->access].map;
    if (instruction->op == IG_OP_GATHER)
        axes &= ~kernel->instructions[instruction->operands[0]].varies;
    int axis = densest_axis(map, axes);
    if (axis == IG_NONE || !ig_is_near(map->strides[axis])) return IG_NONE;
    return llabs(map->strides[axis]) < llabs(map->strides[inner]) ? axis : IG_NONE;
}

/* Above 0 if memory moves faster along axis `a` than along `b`; 0 if nothing moves along both. */
static int vote(const ig_kernel *kernel, const ig_space *space, int a, int b) {
    int balance = 0; /* in a reduction, an access for each point outweighs one for each row */
    int row_points = (int)ig_lesser(ig_space_points(space, kernel->row_axes), IG_LONG_AXIS);
    for (int number = 0; number < kernel->instruction_count; number++) {
        const ig_instruction *instruction = &kernel->instructions[number];
        if (instruction->access == IG_NONE || instruction->op == IG_OP_IOTA) continue;
        const int64_t *strides = kernel->accesses[instruction->access].map.strides;
        int64_t along_a = llabs(strides[a]), along_b = llabs(strides[b]);
        if (instruction->op == IG_OP_GATHER) {
            /* An index that changes along only one of the two makes the access jump along it. */
            unsigned varies = kernel->instructions[instruction->operands[0]].varies;
            if ((varies >> a & 1) != (varies >> b & 1))
                *(varies >> a & 1 ? &along_a : &along_b) +=
                    llabs(kernel->accesses[instruction->access].step);
        }
        if (!along_a || !along_b) continue;
        /* Windows move alike along both, and the longer axis fills vectors better. */
        if (along_a == along_b) along_a = space->sizes[b], along_b = space->sizes[a];
        /* A scattered store costs more than a scattered load. */
        int weight = ig_width(instruction->dtype) * (ig_is_sink(instruction->op) ? 3 : 2);
        if (kernel->kind == IG_KERNEL_REDUCE && instruction->varies & kernel->row_axes)
            weight *= row_points;
        balance += along_a < along_b ? weight : -weight;
    }
    return balance;
}

static int sort_axes(const ig_kernel *kernel, const ig_space *space, int *order) {
    int count = 0;
    for (int axis = 0; axis < space->rank; axis++) {
        if (space->sizes[axis] == 1) continue;
        int place = count;
        for (int before = count - 1; before >= 0; before--) {
            int balance = vote(kernel, space, order[before], axis);
            if (balance < 0) break;
            if (balance > 0) place = before;
        }
        memmove(&order[place + 1], &order[place], sizeof *order * (size_t)(count++ - place));
        order[place] = axis;
    }
    return count;
}

/* Whether a border moves by one unit along `outer`, and not along `inner`. Its coordinate can then
 * count the elements of both, with a unit that is as much larger. */
static bool can_absorb(const ig_border *border, int outer, int inner) {
    return border->coordinate.strides[outer] == 1 && border->coordinate.strides[inner] == 0;
}

static bool can_merge(const ig_kernel *kernel, int outer, int inner, int64_t inner_size) {
    if (ig_is_row_axis(kernel, outer) != ig_is_row_axis(kernel, inner)) return false;
    for (const ig_access *access = kernel->accesses;
         access < kernel->accesses + kernel->access_count; access++) {
        if (access->map.strides[outer] != access->map.strides[inner] * inner_size) return false;
        for (int k = 0; k < access->border_count; k++) {
            const int64_t *strides = access->borders[k].coordinate.strides;
            if (strides[outer] != strides[inner] * inner_size &&
                !can_absorb(&access->borders[k], outer, inner))
                return false;
        }
    }
    return true;
}

/* Makes `inner` stand for both axes. */
static void merge(ig_kernel *kernel, ig_border_list list, int outer, int inner,
                  int64_t inner_size) {
    for (int number = 0; number < kernel->instruction_count && list.count; number++)
        kernel->instructions[number].varies |= (kernel->instructions[number].varies >> outer & 1)
                                               << inner;
    for (int k = 0; k < list.count; k++) {
        ig_border *border = &list.borders[k];
        if (!can_absorb(border, outer, inner)) continue;
        ig_map_add(&border->coordinate, &border->coordinate, inner_size - 1);
        border->coordinate.strides[inner] = 1;
        border->unit *= inner_size;
    }
}

static void move_map(ig_map *map, const int *sources, int rank) {
    ig_map moved = {.offset = map->offset};
    for (int axis = 0; axis < rank; axis++) moved.strides[axis] = map->strides[sources[axis]];
    *map = moved;
}

static unsigned moved_axes(unsigned axes, const int *sources, int rank) {
    unsigned moved = 0;
    for (int axis = 0; axis < rank; axis++) moved |= (axes >> sources[axis] & 1) << axis;
    return moved;
}

/* Gives the kernel the `count` axes of `space` in `order`, merged where they can be. */
static void rearrange(ig_kernel *kernel, const ig_space *space, const int *order, int count,
                      ig_border_list list) {
    int sources[IG_MAX_AXES], rank = 0;
    for (int place = 0; place < count; place++) {
        int axis = order[place];
        if (rank && can_merge(kernel, sources[rank - 1], axis, space->sizes[axis])) {
            merge(kernel, list, sources[rank - 1], axis, space->sizes[axis]);
            kernel->sizes[rank - 1] *= space->sizes[axis];
        } else {
            kernel->sizes[rank++] = space->sizes[axis];
        }
        sources[rank - 1] = axis;
    }
    kernel->row_axes = moved_axes(kernel->row_axes, sources, rank);
    for (int number = 0; number < kernel->instruction_count; number++) {
        ig_instruction *instruction = &kernel->instructions[number];
        instruction->varies = moved_axes(instruction->varies, sources, rank);
    }
    for (int access = 0; access < kernel->access_count; access++)
        move_map(&kernel->accesses[access].map, sources, rank);
    for (int k = 0; k < list.count; k++) move_map(&list.borders[k].coordinate, sources, rank);
    /* A scatter of one update a row still has a row axis, and a single point still has an axis. */
    bool lacks_row = kernel->kind != IG_KERNEL_MAP && !kernel->row_axes;
    if (lacks_row || rank == 0) kernel->sizes[rank++] = 1;
    if (lacks_row) kernel->row_axes = 1U << (rank - 1);
    kernel->rank = rank;
}

/* A GPU's neighbouring threads go along the last axis, so in a map that must be the densest of the
 * stores: they cost far more than loads to scatter, and only loads have tiles. IG_NONE if any will
 * do. */
static int coalescing_axis(const ig_target *target, const ig_kernel *kernel) {
    if (!target->gpu.compute_units || kernel->kind != IG_KERNEL_MAP ||
        !ig_kernel_has(kernel, IG_OP_STORE))
        return IG_NONE;
    return densest_axis(&kernel->accesses[ig_find_instruction(kernel, IG_OP_STORE)->access].map,
                        ~0U);
}

/* The axes along which the load that reaches the most memory moves. */
static unsigned axes_of_largest_load(const ig_kernel *kernel) {
    unsigned found = 0;
    int64_t most = 0;
    for (int number = 0; number < kernel->instruction_count; number++) {
        const ig_instruction *load = &kernel->instructions[number];
        if (load->op != IG_OP_LOAD) continue;
        unsigned axes = ig_map_axes(&kernel->accesses[load->access].map);
        int64_t bytes = ig_kernel_points(kernel, axes) * ig_width(load->dtype);
        if (bytes > most) most = bytes, found = axes;
    }
    return found;
}

/* A GPU takes long rows in order, so those that read the same part of a large operand should be
 * neighbours, which share it through the cache. Gives the axis that tells them apart, or IG_NONE,
 * and sets `place` to the last of the kept axes. */
static int sharing_axis(const ig_target *target, const ig_kernel *kernel, int *place) {
    int kept = __builtin_ctz(kernel->row_axes | 1U << kernel->rank);
    if (!target->gpu.compute_units || kernel->kind != IG_KERNEL_REDUCE ||
        kernel->row_axes >> kept != (1U << (kernel->rank - kept)) - 1 ||
        ig_kernel_points(kernel, kernel->row_axes) < IG_LONG_AXIS)
        return IG_NONE;
    unsigned still = ~axes_of_largest_load(kernel) & ((1U << kept) - 1);
    *place = kept - 1;
    return still ? 31 - __builtin_clz(still) : IG_NONE;
}

void ig_order_axes(const ig_target *target, ig_kernel *kernel, const ig_space *space,
                   ig_border_list list) {
    int order[IG_MAX_AXES], count = sort_axes(kernel, space, order);
    rearrange(kernel, space, order, count, list);
    int to = kernel->rank - 1, moved = coalescing_axis(target, kernel);
    if (moved == IG_NONE) moved = sharing_axis(target, kernel, &to);
    if (moved == IG_NONE || moved == to) return;
    ig_space merged = {.rank = kernel->rank};
    memcpy(merged.sizes, kernel->sizes, sizeof merged.sizes);
    for (int place = 0; place < kernel->rank; place++)
        order[place] = place == to ? moved : place + (place >= moved && place < to);
    rearrange(kernel, &merged, order, kernel->rank, list);
}
