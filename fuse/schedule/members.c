#include "fuse/schedule/members.h"

#include <stdlib.h>

#include "fuse/schedule/cost.h"
#include "fuse/schedule/partitions.h"
#include "fuse/schedule/tiles.h"

/* Being a member must not change the order of float sums. A tile that is summed down its columns
 * has an order that follows its width, so no slice may cut that. False if it cannot be sliced. */
static bool keep_order(ig_planner *planner, const ig_kernel *kernel, ig_step_shape *shape) {
    const ig_schedule *schedule = ig_schedule_kernel(planner, kernel, 1, 0);
    const ig_tiling *tiling = &schedule->tilings[true];
    if (kernel->kind == IG_KERNEL_REDUCE && tiling->rows > 1 &&
        ig_is_row_axis(kernel, tiling->outer))
        shape->kept_axes &= ~(1U << tiling->inner);
    return shape->kept_axes && !schedule->split;
}

static bool shape_kernel(ig_planner *planner, const ig_kernel *kernel, ig_step_shape *shape) {
    const ig_target *target = planner->target;
    shape->rank = kernel->rank;
    for (int axis = 0; axis < kernel->rank; axis++) shape->sizes[axis] = kernel->sizes[axis];
    shape->kept_axes = ((1U << kernel->rank) - 1) & ~kernel->row_axes;
    if (kernel->kind == IG_KERNEL_SCATTER || !shape->kept_axes) return false;
    shape->access_count = kernel->access_count;
    shape->accesses = kernel->accesses;
    for (int number = 0; number < kernel->instruction_count; number++)
        if (kernel->instructions[number].access != IG_NONE)
            shape->writes[kernel->instructions[number].access] =
                kernel->instructions[number].op == IG_OP_STORE;
    shape->cycles = ig_kernel_cycles(kernel, target->vector_bytes);
    int strips = (int)ig_larger(ig_count_partitions(kernel) - 3, 0); /* but the top and bottom */
    shape->cycles_in_a_tile = (double)IG_LAUNCH_CYCLES +
                              strips * ((double)IG_LAUNCH_CYCLES +
                                        (double)IG_DISPATCH_COST / 3 * kernel->instruction_count);
    shape->may_wrap = !ig_depends_on_order(kernel);
    return shape->may_wrap || keep_order(planner, kernel, shape);
}

static void add_access(ig_step_shape *shape, int buffer, bool writes, const ig_map *map) {
    shape->writes[shape->access_count] = writes;
    if (buffer != IG_NONE)
        shape->own_accesses[shape->access_count++] = (ig_access){.buffer = buffer, .map = *map};
}

/* Its axes are the rows, the elements of a row, and those that are kept. */
static bool shape_sort(const ig_target *target, const ig_sort_step *sort, ig_step_shape *shape) {
    shape->rank = 3;
    shape->sizes[0] = sort->rows;
    shape->sizes[1] = sort->length;
    shape->sizes[2] = sort->kept;
    shape->kept_axes = 1;
    add_access(shape, sort->input, false, &(ig_map){0, {sort->length, 1, 0}});
    add_access(shape, sort->values, true, &(ig_map){0, {sort->kept, 0, 1}});
    add_access(shape, sort->indices, true, &(ig_map){0, {sort->kept, 0, 1}});
    shape->cycles = (double)sort->rows * (double)sort->length * ig_width(sort->dtype) *
                    ig_op_cost(IG_OP_SORT, sort->dtype, false) / target->vector_bytes;
    shape->cycles_in_a_tile = IG_LAUNCH_CYCLES;
    return true;
}

/* The operand that all parts share is packed whole, so it must not outweigh the rest. The order of
 * float sums may follow the rows that a call has, unless that operand is always packed. */
static bool shape_matmul(const ig_target *target, const ig_matmul_step *matmul,
                         ig_step_shape *shape) {
    ig_space space = ig_matmul_accesses(matmul, shape->own_accesses);
    shape->rank = (int)space.rank;
    for (int axis = 0; axis < shape->rank; axis++) shape->sizes[axis] = space.sizes[axis];
    for (; shape->access_count < IG_MATMUL_ACCESSES; shape->access_count++)
        shape->writes[shape->access_count] = shape->access_count == IG_MATMUL_RESULT;
    shape->kept_axes = matmul->by_columns ? 1U << IG_COLUMNS_AXIS
                                          : (2U << (matmul->batch_rank + IG_ROWS_AXIS)) - 1;
    shape->whole_buffer = ig_shared_operand(matmul);
    int factor_bytes = (int)ig_larger(ig_width(matmul->left.dtype), ig_width(matmul->right.dtype));
    double across = (double)(matmul->by_columns ? matmul->rows : matmul->columns);
    double line = (double)ig_matmul_terms(matmul) * factor_bytes;
    double packed = across * line * (factor_bytes == 1 && target->vector_bytes < 64 ? 2 : 1);
    double others = (double)ig_space_points(&space, shape->kept_axes) *
                    (across * ig_width(matmul->dtype) + line);
    shape->packed_bytes = (int64_t)packed;
    shape->cycles = ig_matmul_cycles(matmul, factor_bytes, target->vector_bytes);
    shape->cycles_in_a_tile = 2 * IG_LAUNCH_CYCLES + packed / target->vector_bytes;
    if (matmul->by_columns) return matmul->left.buffer != matmul->right.buffer;
    return (matmul->taps || !ig_is_float(matmul->dtype)) && packed <= others;
}

bool ig_shape_step(ig_planner *planner, const ig_step *step, ig_step_shape *shape) {
    shape->access_count = 0;
    shape->accesses = shape->own_accesses;
    shape->whole_buffer = IG_NONE;
    shape->packed_bytes = 0;
    shape->may_wrap = false;
    if (step->kind == IG_STEP_BUILD || step->has_epilogue || ig_is_epilogue(planner->plan, step))
        return false;
    if (step->kind == IG_STEP_SORT) return shape_sort(planner->target, &step->sort, shape);
    if (step->kind == IG_STEP_MATMUL) return shape_matmul(planner->target, &step->matmul, shape);
    return shape_kernel(planner, &step->kernel, shape);
}

/* The bytes of a kernel's largest store, or of a library step's largest sliced operand. */
static double bytes_of_step(const ig_plan *plan, const ig_step *step, const ig_step_shape *shape) {
    double most = 1;
    for (int access = 0; access < shape->access_count; access++) {
        const ig_access *own = &shape->accesses[access];
        if (own->buffer == IG_NONE || own->buffer == shape->whole_buffer ||
            (step->kind == IG_STEP_KERNEL && !shape->writes[access]))
            continue;
        double bytes = ig_width(plan->buffers[own->buffer].dtype);
        for (int axis = 0; axis < shape->rank; axis++)
            if (own->map.strides[axis]) bytes *= (double)shape->sizes[axis];
        if (bytes > most) most = bytes;
    }
    return most;
}

/* A kernel's slices are rounded only where they are less than a vector, since a halo is rounded
 * too. The library's kernels take several rows at once: up to 16 in a sort, and 6 in a matmul,
 * unless a slice is a whole line of a convolution's places. */
static int64_t unit_of(const ig_step *step, const ig_member *member, double slice_bytes,
                       int64_t most) {
    if (step->kind == IG_STEP_KERNEL)
        return slice_bytes < (double)IG_LANE_MULTIPLE
                   ? ig_power_below(ig_lesser(most, IG_LANE_MULTIPLE))
                   : 1;
    if (step->kind == IG_STEP_MATMUL && step->matmul.by_columns) return IG_COLUMN_UNIT;
    if (step->kind == IG_STEP_MATMUL && step->matmul.taps &&
        member->axis_count <= step->matmul.batch_rank)
        return 1;
    int64_t wanted = step->kind == IG_STEP_SORT ? 16 : 6;
    return most >= wanted ? wanted : 1;
}

void ig_slice_member(const ig_plan *plan, const ig_step *step, const ig_step_shape *shape,
                     int64_t bytes, ig_member *member) {
    int64_t fewest = IG_PARTS_PER_THREAD * (int64_t)plan->target.threads;
    double slice_bytes = bytes_of_step(plan, step, shape);
    member->axis_count = 0;
    member->slice_count = 1;
    for (int axis = 0; axis < shape->rank && member->axis_count < IG_MAX_SLICED_AXES; axis++) {
        if (!(shape->kept_axes >> axis & 1)) continue;
        member->axes[member->axis_count] = axis;
        member->sizes[member->axis_count++] = shape->sizes[axis];
        member->slice_count *= shape->sizes[axis];
        slice_bytes /= (double)shape->sizes[axis];
        if (slice_bytes * (double)IG_PARTS_PER_THREAD <= (double)bytes &&
            member->slice_count >= fewest)
            break;
    }
    int64_t most = ig_lesser((int64_t)((double)bytes / slice_bytes), member->slice_count / fewest);
    member->unit = unit_of(step, member, slice_bytes, most);
}

static bool moves_with_slices(const ig_member *member, const ig_border *border) {
    for (int k = 0; k < member->axis_count; k++)
        if (border->coordinate.strides[member->axes[k]]) return true;
    return false;
}

static bool is_periodic(const ig_member *member, const ig_border *border, int64_t count) {
    return border->mode == IG_WRAP && border->size * llabs(border->step) == count &&
           moves_with_slices(member, border);
}

static void extend(ig_span *span, int64_t distance) {
    *(distance < 0 ? &span->first : &span->end) += distance;
}

/* Makes `map` and `slack` bound what the border does. Within a slice, that is the whole extent of
 * its coordinate. Across slices, it is the most by which the border moves any position. */
static void bound_border(const ig_step_shape *shape, const ig_member *member,
                         const ig_border *border, ig_map *map, ig_span *slack) {
    int64_t end = border->size * border->unit;
    if (!moves_with_slices(member, border) && border->step % border->unit == 0) {
        ig_map_add(map, &border->coordinate, -border->step / border->unit);
        extend(slack, border->step / border->unit * (end - 1));
        return;
    }
    ig_span span = ig_map_span(&border->coordinate, shape->rank, shape->sizes);
    for (int side = 0; side < 2; side++) {
        int64_t coordinate = side ? span.end - 1 : span.first;
        ig_border_run run = ig_border_run_at(border, coordinate);
        extend(slack, run.shift + run.slope * coordinate);
    }
}

/* Whether each slice starts after the one before. */
static bool moves_forward(const ig_member *member, ig_footprint *footprint) {
    int64_t inner = 0;
    for (int k = member->axis_count - 1; k >= 0; k--) {
        if (member->sizes[k] == 1) footprint->strides[k] = inner + 1;
        if (footprint->strides[k] <= inner) return false;
        inner += footprint->strides[k] * (member->sizes[k] - 1);
    }
    return true;
}

bool ig_find_footprint(const ig_plan *plan, const ig_step_shape *shape, const ig_member *member,
                       int access, ig_footprint *footprint) {
    const ig_access *own = &shape->accesses[access];
    ig_map map = own->map;
    ig_span slack = {0, 0};
    *footprint = (ig_footprint){.writes = shape->writes[access]};
    if (own->limit) extend(&slack, (own->limit - 1) * own->step);
    for (int k = 0; k < own->border_count; k++) {
        if (shape->may_wrap &&
            is_periodic(member, &own->borders[k], plan->buffers[own->buffer].count))
            footprint->wraps = true;
        else
            bound_border(shape, member, &own->borders[k], &map, &slack);
    }
    for (int k = 0; k < member->axis_count; k++) {
        footprint->strides[k] = map.strides[member->axes[k]];
        map.strides[member->axes[k]] = 0;
    }
    ig_span span = ig_map_span(&map, shape->rank, shape->sizes);
    footprint->span = (ig_span){span.first + slack.first, span.end + slack.end};
    return !footprint->writes || moves_forward(member, footprint);
}

void ig_drop_periodic_borders(ig_planner *planner, const ig_member *member, ig_kernel *kernel) {
    for (ig_access *access = kernel->accesses; access < kernel->accesses + kernel->access_count;
         access++) {
        if (!access->border_count || access->buffer == IG_NONE) continue;
        const ig_buffer *buffer = &planner->plan->buffers[access->buffer];
        if (!buffer->window) continue;
        ig_border *left = IG_KEPT(planner, ig_border, access->border_count);
        int count = 0;
        for (int k = 0; k < access->border_count; k++)
            if (!is_periodic(member, &access->borders[k], buffer->count))
                left[count++] = access->borders[k];
        access->borders = left;
        access->border_count = count;
    }
}
