#include "fuse/schedule/partitions.h"

#include <stdlib.h>
#include <string.h>

#include "fuse/border.h"
#include "fuse/schedule/cost.h"
#include "fuse/schedule/tiles.h"

/* On each axis, the coordinates at which no border is crossed, and how many loads cross one. */
typedef struct interior {
    ig_span spans[IG_MAX_AXES];
    int loads[IG_MAX_AXES];
} interior;

/* The longest kept axis that the border moves along, or IG_NONE. */
static int axis_of(const ig_kernel *kernel, const ig_border *border) {
    int found = IG_NONE;
    for (int axis = 0; axis < kernel->rank; axis++)
        if (border->coordinate.strides[axis] && !ig_is_row_axis(kernel, axis) &&
            (found == IG_NONE || kernel->sizes[axis] > kernel->sizes[found]))
            found = axis;
    return found;
}

/* The coordinates on `axis` at which the border is inside, whatever the others are. */
static ig_span inside_along(const ig_kernel *kernel, const ig_border *border, int axis) {
    ig_map others = border->coordinate;
    others.strides[axis] = 0;
    ig_span span = ig_map_span(&others, kernel->rank, kernel->sizes);
    int64_t stride = border->coordinate.strides[axis];
    /* The coordinate times the stride must lie from `low` to `high`. */
    int64_t low = -span.first, high = border->size * border->unit - span.end;
    if (stride < 0) {
        int64_t flipped = -low;
        low = -high;
        high = flipped;
    }
    return (ig_span){ig_divide_up(ig_larger(low, 0), llabs(stride)),
                     high < 0 ? 0 : high / llabs(stride) + 1};
}

static interior find_interior(const ig_kernel *kernel) {
    interior found = {0};
    for (int axis = 0; axis < kernel->rank; axis++) found.spans[axis].end = kernel->sizes[axis];
    for (const ig_access *access = kernel->accesses;
         access < kernel->accesses + kernel->access_count; access++)
        for (int k = 0; k < access->border_count; k++) {
            int axis = axis_of(kernel, &access->borders[k]);
            if (axis == IG_NONE) continue;
            ig_span inside = inside_along(kernel, &access->borders[k], axis);
            ig_span *span = &found.spans[axis];
            *span =
                (ig_span){ig_larger(span->first, inside.first), ig_lesser(span->end, inside.end)};
            found.loads[axis]++;
        }
    /* A checked load costs about one addition more. Partitions would change the order of sums. */
    double points = (double)ig_kernel_points(kernel, ~0U);
    for (int axis = 0; axis < kernel->rank; axis++) {
        ig_span *span = &found.spans[axis];
        double share = (double)(span->end - span->first) / (double)kernel->sizes[axis];
        if (!found.loads[axis] || share < 0.25 || ig_depends_on_order(kernel) ||
            points * share * found.loads[axis] < (double)IG_PARTITION_COST)
            *span = (ig_span){0, kernel->sizes[axis]};
    }
    return found;
}

typedef struct box_list {
    int count;
    ig_span boxes[1 + 2 * (IG_MAX_AXES + IG_TINY_AXIS)][IG_MAX_AXES];
} box_list;

static void add_box(box_list *list, const ig_span *box, int axis, ig_span span) {
    if (ig_span_is_empty(span)) return;
    memcpy(list->boxes[list->count], box, sizeof *list->boxes);
    list->boxes[list->count++][axis] = span;
}

/* The first coordinate in `span` at which a border that moves along `axis` alone changes its run;
 * or its end. */
static int64_t end_of_runs(const ig_kernel *kernel, int axis, ig_span span) {
    int64_t length = ig_span_length(span);
    for (const ig_access *access = kernel->accesses;
         access < kernel->accesses + kernel->access_count; access++)
        for (int k = 0; k < access->border_count; k++) {
            const ig_map *map = &access->borders[k].coordinate;
            if (ig_map_axes(map) != 1U << axis) continue;
            int64_t at = map->offset + span.first * map->strides[axis];
            length = ig_steps_within(ig_border_run_at(&access->borders[k], at).span, at,
                                     map->strides[axis], length);
        }
    return span.first + length;
}

/* A strip across the last axis has rows too short to copy. If it is a few pixels wide, each becomes
 * a box that needs no checks. */
static void add_strip(const ig_kernel *kernel, box_list *list, const ig_span *box, int axis,
                      ig_span span) {
    int before = list->count;
    ig_span rest = span;
    while (axis == kernel->rank - 1 && !ig_span_is_empty(rest) &&
           list->count < before + IG_TINY_AXIS) {
        int64_t end = end_of_runs(kernel, axis, rest);
        add_box(list, box, axis, (ig_span){rest.first, end});
        rest.first = end;
    }
    if (ig_span_is_empty(rest)) return;
    list->count = before;
    add_box(list, box, axis, span);
}

static bool has_borders(const ig_kernel *kernel) {
    for (int access = 0; access < kernel->access_count; access++)
        if (kernel->accesses[access].border_count) return true;
    return false;
}

/* The outer axes go first, so that the strips on the last one, which every tile of a region meets,
 * cross no other border. The interior is listed first: it brings the strips into the cache. */
static void list_boxes(const ig_kernel *kernel, box_list *list) {
    list->count = 1;
    if (!has_borders(kernel)) return;
    interior inside = find_interior(kernel);
    memcpy(list->boxes, inside.spans, sizeof inside.spans);
    ig_span box[IG_MAX_AXES] = {{0}};
    for (int axis = 0; axis < kernel->rank; axis++) box[axis].end = kernel->sizes[axis];
    for (int axis = 0; axis < kernel->rank; axis++) {
        add_strip(kernel, list, box, axis, (ig_span){0, inside.spans[axis].first});
        add_strip(kernel, list, box, axis, (ig_span){inside.spans[axis].end, kernel->sizes[axis]});
        box[axis] = inside.spans[axis];
    }
}

int ig_count_partitions(const ig_kernel *kernel) {
    box_list list;
    list_boxes(kernel, &list);
    return list.count;
}

static void move_origin(ig_map *map, int rank, const int64_t *first) {
    for (int axis = 0; axis < rank; axis++) map->offset += first[axis] * map->strides[axis];
}

static void restrict_access(ig_planner *planner, const ig_kernel *part, const int64_t *first,
                            ig_access *access) {
    ig_border crossed[IG_MAX_BORDERS];
    int count = 0;
    move_origin(&access->map, part->rank, first);
    for (int k = 0; k < access->border_count; k++) {
        crossed[count] = access->borders[k];
        move_origin(&crossed[count].coordinate, part->rank, first);
        count += !ig_fold_border(&crossed[count], part->rank, part->sizes, &access->map);
    }
    access->border_count = count;
    access->borders =
        count ? ig_planner_copy(planner, crossed, sizeof *crossed * (size_t)count) : NULL;
}

static void add_partition(ig_planner *planner, ig_step *step, const ig_span *box) {
    const ig_kernel *whole = &step->kernel;
    ig_partition *partition = &step->partitions[step->partition_count++];
    ig_kernel *part = IG_KEPT(planner, ig_kernel, 1);
    *part = *whole;
    for (int axis = 0; axis < whole->rank; axis++) {
        partition->first[axis] = box[axis].first;
        part->sizes[axis] = box[axis].end - box[axis].first;
    }
    part->accesses =
        ig_planner_copy(planner, whole->accesses, sizeof(ig_access) * (size_t)whole->access_count);
    for (int access = 0; access < whole->access_count; access++)
        restrict_access(planner, part, partition->first, &part->accesses[access]);
    partition->kernel = part;
}

static void partition_step(ig_planner *planner, ig_step *step, int threads, unsigned cut_axes) {
    box_list list;
    list_boxes(&step->kernel, &list);
    step->partitions = IG_KEPT(planner, ig_partition, list.count);
    if (list.count == 1) step->partitions[step->partition_count++].kernel = &step->kernel;
    while (step->partition_count < list.count)
        add_partition(planner, step, list.boxes[step->partition_count]);
    for (int k = 0; k < list.count; k++)
        step->partitions[k].schedule =
            ig_schedule_kernel(planner, step->partitions[k].kernel, threads, cut_axes);
}

/* A region's threads share out its tiles, so each member is scheduled for one. */
void ig_partition_steps(ig_planner *planner) {
    const ig_plan *plan = planner->plan;
    for (ig_step *first = plan->steps; first < plan->steps + plan->step_count;
         first += ig_steps_joined(first))
        for (int k = 0; k < ig_steps_joined(first); k++) {
            if (first[k].kind != IG_STEP_KERNEL) continue;
            unsigned sliced = 0;
            for (int n = 0; first->region && n < first->region->members[k].axis_count; n++)
                sliced |= 1U << first->region->members[k].axes[n];
            partition_step(planner, &first[k], sliced ? 1 : plan->target.threads, sliced);
        }
}
