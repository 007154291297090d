/* Unrolls a short axis of a finished kernel: a map's last, or one of those that a kernel reduces in
 * a single visit. What does not vary along it is then computed once, and its loads are neighbours.
 */
#include "fuse/border.h"
#include "fuse/lower/builder.h"
#include "fuse/simplify/value.h"

static void fix_coordinate(ig_map *map, int axis, int64_t coordinate) {
    map->offset += coordinate * map->strides[axis];
    map->strides[axis] = 0;
}

static ig_access access_at(ig_planner *planner, ig_access access, int axis, int64_t coordinate) {
    ig_border borders[IG_MAX_BORDERS];
    size_t bytes = sizeof *borders * (size_t)access.border_count;
    fix_coordinate(&access.map, axis, coordinate);
    if (!bytes) return access;
    memcpy(borders, access.borders, bytes);
    for (int k = 0; k < access.border_count; k++)
        fix_coordinate(&borders[k].coordinate, axis, coordinate);
    access.borders = ig_intern(planner, borders, bytes);
    return access;
}

/* `copies` has the builder's number for each of the kernel's instructions, or IG_NONE for those
 * that wait for a reduction. */
static int emit_copy(ig_builder *builder, const ig_kernel *kernel, const ig_instruction *original,
                     const int *copies, int axis, int64_t coordinate) {
    ig_instruction copy = *original;
    copy.varies = 0;
    copy.row_value = false;
    for (int k = 0; k < 3 && copy.operands[k] != IG_NONE; k++)
        if ((copy.operands[k] = copies[copy.operands[k]]) == IG_NONE) return IG_NONE;
    if (copy.access == IG_NONE) return ig_emit(builder, copy, NULL, copy.range);
    ig_access access = access_at(builder->planner, kernel->accesses[copy.access], axis, coordinate);
    return ig_emit(builder, copy, &access, copy.range);
}

/* A reduction is emitted with its last term, and until then `total` has the terms so far. */
static int add_term(ig_builder *builder, const ig_instruction *reduction, int term, int *total,
                    bool is_last) {
    term = ig_emit_cast(builder, term, reduction->dtype);
    *total = *total == IG_NONE ? term : ig_emit_op(builder, reduction->combine, *total, term);
    if (!is_last) return IG_NONE;
    ig_instruction copy = *reduction;
    copy.operands[0] = *total;
    copy.row_value = false;
    return ig_emit(builder, copy, NULL, copy.range);
}

void ig_unroll_axis(ig_builder *builder, ig_kernel *kernel, int axis) {
    int count = kernel->instruction_count;
    int *copies = IG_SCRATCH(builder->planner, int, 2 * count), *totals = copies + count;
    for (int64_t coordinate = 0; coordinate < kernel->sizes[axis]; coordinate++)
        for (int number = 0; number < count; number++) {
            const ig_instruction *own = &kernel->instructions[number];
            if (!coordinate) totals[number] = IG_NONE;
            copies[number] = own->op == IG_OP_REDUCE
                                 ? add_term(builder, own, copies[own->operands[0]], &totals[number],
                                            coordinate == kernel->sizes[axis] - 1)
                                 : emit_copy(builder, kernel, own, copies, axis, coordinate);
        }
    ig_group rest = {
        .kind = kernel->kind, .row_axes = kernel->row_axes, .space.rank = kernel->rank};
    memcpy(rest.space.sizes, kernel->sizes, sizeof kernel->sizes);
    rest.space.sizes[axis] = 1;
    *kernel = (ig_kernel){0};
    ig_finish_kernel(builder, &rest, kernel);
}
