/* Unrolls an axis of a finished kernel: a map's last, or one of a kernel that reduces its rows in a
 * single visit. What does not vary along it is then computed once, and its loads are neighbours. */
#include "fuse/border.h"
#include "fuse/lower/builder.h"
#include "fuse/simplify/value.h"

/* One of the copies of a kernel's body. */
typedef struct body_copy {
    int axis;
    int64_t number;
    int64_t step; /* along the axis, between this copy's points; 0 if it has only one */
} body_copy;

static void move_to(ig_map *map, body_copy at) {
    map->offset += at.number * map->strides[at.axis];
    map->strides[at.axis] *= at.step;
}

static ig_access access_at(ig_planner *planner, ig_access access, body_copy at) {
    ig_border borders[IG_MAX_BORDERS];
    size_t bytes = sizeof *borders * (size_t)access.border_count;
    move_to(&access.map, at);
    if (!bytes) return access;
    memcpy(borders, access.borders, bytes);
    for (int k = 0; k < access.border_count; k++) move_to(&borders[k].coordinate, at);
    access.borders = ig_intern(planner, borders, bytes);
    return access;
}

/* `copies` has the builder's number for each of the kernel's instructions, or IG_NONE for those
 * that wait for a reduction. */
static int emit_copy(ig_builder *builder, const ig_kernel *kernel, const ig_instruction *original,
                     const int *copies, body_copy at) {
    ig_instruction copy = *original;
    if (!ig_is_reduction(copy.op)) copy.varies = 0;
    copy.row_value = false;
    for (int k = 0; k < 3 && copy.operands[k] != IG_NONE; k++)
        if ((copy.operands[k] = copies[copy.operands[k]]) == IG_NONE) return IG_NONE;
    if (copy.access == IG_NONE) return ig_emit(builder, copy, NULL, copy.range);
    ig_access access = access_at(builder->planner, kernel->accesses[copy.access], at);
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

void ig_unroll_axis(ig_builder *builder, ig_kernel *kernel, ig_unrolling unrolling) {
    int count = kernel->instruction_count, axis = unrolling.axis;
    int *copies = IG_SCRATCH(builder->planner, int, 2 * count), *totals = copies + count;
    body_copy at = {axis, 0, unrolling.copies == kernel->sizes[axis] ? 0 : unrolling.copies};
    for (; at.number < unrolling.copies; at.number++)
        for (int number = 0; number < count; number++) {
            const ig_instruction *own = &kernel->instructions[number];
            if (!at.number) totals[number] = IG_NONE;
            copies[number] = own->op == IG_OP_REDUCE && ig_is_row_axis(kernel, axis)
                                 ? add_term(builder, own, copies[own->operands[0]], &totals[number],
                                            at.number == unrolling.copies - 1)
                                 : emit_copy(builder, kernel, own, copies, at);
        }
    ig_group rest = {
        .kind = kernel->kind, .row_axes = kernel->row_axes, .space.rank = kernel->rank};
    memcpy(rest.space.sizes, kernel->sizes, sizeof kernel->sizes);
    rest.space.sizes[axis] /= unrolling.copies;
    *kernel = (ig_kernel){0};
    ig_finish_kernel(builder, &rest, kernel);
}
