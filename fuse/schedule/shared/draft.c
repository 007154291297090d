#include "fuse/schedule/shared/draft.h"

enum { WORD_LANES = 4 }; /* a box starts on a multiple, so that lanes can share words */

bool ig_begin_draft(ig_planner *planner, const ig_kernel *output, int64_t planes,
                    ig_draft_region *draft) {
    ig_draft_member *member = draft->members;
    if (!ig_tile_output(planner, output, planes, &member->tiled)) return false;
    ig_choose_member_grid(planner->target, &member->tiled.kernel, true, &member->grid);
    draft->rank = member->tiled.rank;
    draft->member_count = 1;
    draft->box_count = 0;
    return member->grid.aligned_store == IG_NONE || draft->rank == member->tiled.kernel.rank;
}

void ig_copy_draft(ig_draft_region *to, const ig_draft_region *from) {
    memcpy(to, from, offsetof(ig_draft_region, members));
    memcpy(to->members, from->members, sizeof *to->members * (size_t)from->member_count);
    memcpy(to->boxes, from->boxes, sizeof *to->boxes * (size_t)from->box_count);
}

/* Widens a span by as far as the border moves any point. */
static ig_span with_border(ig_span span, const ig_kernel *kernel, const ig_border *border,
                           int64_t pitch) {
    if (!border || border->mode == IG_FILL) return span;
    ig_span reached = ig_map_span(&border->coordinate, kernel->rank, kernel->sizes);
    int64_t step = border->step / pitch * (border->mode == IG_REFLECT ? 2 : 1);
    span.end += step * ig_larger(0, -ig_divide_down(reached.first, border->unit));
    span.first -= step * ig_larger(0, ig_divide_up(reached.end, border->unit) - border->size);
    return span;
}

/* No coordinate may carry into the level above, or producer and consumer would disagree on it. */
static bool add_access(const ig_tiled_kernel *tiled, const ig_access *access,
                       const int64_t *pitches, ig_reach *reach) {
    ig_coordinates place;
    if (!ig_locate(tiled, access, pitches, &place)) return false;
    for (int level = 0; level < tiled->rank; level++) {
        const ig_border *border = place.borders[level];
        int64_t scale = place.maps[level].strides[tiled->axes[level]];
        ig_span all = ig_bordered_span(tiled, &place, pitches, level);
        if ((border && border->mode == IG_WRAP) || all.first < 0 ||
            (level && all.end * pitches[level] > pitches[level - 1]) ||
            (reach->scales[level] && reach->scales[level] != scale))
            return false;
        ig_span span = ig_span_at_origin(tiled, &place.maps[level]);
        reach->scales[level] = scale;
        reach->spans[level] = ig_span_join(
            reach->spans[level], with_border(span, &tiled->kernel, border, pitches[level]));
    }
    return true;
}

static bool uses(const ig_kernel *kernel, int buffer) {
    for (int access = 0; access < kernel->access_count; access++)
        if (kernel->accesses[access].buffer == buffer) return true;
    return false;
}

/* Adds a box for what a store writes, unless it has one. Its last consumer decides its pitches. */
static bool add_box(ig_draft_region *draft, int buffer, ig_dtype dtype) {
    for (int k = 0; k < draft->box_count; k++)
        if (draft->boxes[k].box.buffer == buffer)
            return draft->boxes[k].producer == draft->member_count;
    int consumer = 0;
    while (consumer < draft->member_count && !uses(&draft->members[consumer].tiled.kernel, buffer))
        consumer++;
    if (consumer == draft->member_count || draft->box_count == IG_MOST_BOXES) return false;
    ig_draft_box *own = &draft->boxes[draft->box_count++];
    *own = (ig_draft_box){.box.buffer = buffer,
                          .width = ig_width(dtype),
                          .producer = draft->member_count,
                          .last_consumer = consumer};
    return ig_choose_pitches(&draft->members[consumer].tiled, buffer, own->box.pitches);
}

/* The producer's points must write parts that lie side by side, so that a lane beyond one edge of
 * the kernel overwrites nothing. */
static bool find_reaches(const ig_draft_region *draft, ig_draft_box *own) {
    for (int number = 0; number <= own->producer; number++) {
        const ig_tiled_kernel *tiled = &draft->members[number].tiled;
        for (int k = 0; k < tiled->kernel.instruction_count; k++) {
            const ig_instruction *instruction = &tiled->kernel.instructions[k];
            if (instruction->access == IG_NONE) continue;
            const ig_access *access = &tiled->kernel.accesses[instruction->access];
            if (access->buffer == own->box.buffer &&
                (instruction->op != (number == own->producer ? IG_OP_STORE : IG_OP_LOAD) ||
                 !add_access(tiled, access, own->box.pitches, &own->reaches[number])))
                return false;
        }
    }
    const ig_reach *written = &own->reaches[own->producer];
    for (int level = 0; level < draft->rank; level++)
        if (ig_span_length(written->spans[level]) > written->scales[level]) return false;
    return true;
}

/* Whether a member's lanes follow its axis on that level. */
static bool has_lanes(const ig_draft_member *member, int level) {
    return member->tiled.axes[level] == member->tiled.kernel.rank - 1;
}

bool ig_add_producer(ig_planner *planner, const ig_kernel *kernel, ig_draft_region *draft) {
    int first_box = draft->box_count;
    if (draft->member_count == IG_MOST_SHARING || !ig_kernel_has(kernel, IG_OP_STORE) ||
        ig_kernel_has(kernel, IG_OP_GATHER) || ig_kernel_has(kernel, IG_OP_CHECK))
        return false;
    for (const ig_instruction *own = kernel->instructions;
         own < kernel->instructions + kernel->instruction_count; own++)
        if (own->op == IG_OP_STORE &&
            !add_box(draft, kernel->accesses[own->access].buffer, own->dtype))
            return false;
    ig_draft_member *member = &draft->members[draft->member_count++];
    if (!ig_tile_producer(planner, kernel, draft->rank, draft->boxes[first_box].box.pitches,
                          &member->tiled))
        return false;
    for (int k = first_box; k < draft->box_count; k++)
        if (!find_reaches(draft, &draft->boxes[k])) return false;
    ig_choose_member_grid(planner->target, &member->tiled.kernel, false, &member->grid);
    for (int level = 0; level < draft->rank - 1; level++)
        if (has_lanes(member, level)) return false;
    int64_t last_size = member->tiled.kernel.sizes[member->tiled.kernel.rank - 1];
    while (!has_lanes(member, draft->rank - 1) && last_size % member->grid.lanes)
        member->grid.lanes /= 2;
    return true;
}

/* Adds to a producer's points those that write what one consumer reads of a box. */
static bool add_need(const ig_draft_region *draft, const ig_draft_box *own, int consumer, int level,
                     ig_span *points, int64_t *step) {
    const ig_draft_member *member = &draft->members[consumer];
    const ig_reach *read = &own->reaches[consumer], *written = &own->reaches[own->producer];
    ig_tile_range range = member->ranges[level];
    int64_t scale = read->scales[level], unit = written->scales[level];
    if (!scale) return true;
    bool starts_early = member->grid.aligned_store != IG_NONE && has_lanes(member, level);
    int64_t early = starts_early ? member->grid.lanes - 1 : 0;
    int64_t lowest = scale * (range.first - early) + read->spans[level].first;
    int64_t highest = scale * (range.first + range.extent - 1) + read->spans[level].end - 1;
    int64_t origin = written->spans[level].first;
    *points = ig_span_join(*points, (ig_span){ig_divide_down(lowest - origin, unit),
                                              ig_divide_down(highest - origin, unit) + 1});
    if (!*step) *step = scale * range.step / unit;
    return *step * unit == scale * range.step;
}

static bool infer_range(ig_draft_region *draft, int number, int level) {
    ig_draft_member *member = &draft->members[number];
    ig_span points = {0};
    int64_t step = 0, lanes = has_lanes(member, level) ? member->grid.lanes : 1;
    ig_draft_box *own, *end = draft->boxes + draft->box_count;
    for (own = draft->boxes; own < end; own++)
        for (int consumer = 0; own->producer == number && consumer < number; consumer++)
            if (!add_need(draft, own, consumer, level, &points, &step)) return false;
    points.first = ig_align_down(points.first, ig_lesser(lanes, WORD_LANES));
    member->ranges[level] = (ig_tile_range){points.first, ig_span_length(points), step};
    if (has_lanes(member, level)) member->grid.phase = (int)(points.first & (lanes - 1));
    for (own = draft->boxes; own < end; own++) {
        if (own->producer != number) continue;
        int64_t scale = own->reaches[number].scales[level];
        own->box.ranges[level] =
            (ig_tile_range){scale * points.first + own->reaches[number].spans[level].first,
                            scale * ig_align_up(ig_span_length(points), lanes), scale * step};
    }
    return step % lanes == 0;
}

static void choose_strides(const ig_draft_region *draft, ig_draft_box *own) {
    int64_t vector = IG_VECTOR_BYTES / own->width, stride = 1, overrun = 0;
    for (int level = draft->rank - 1; level >= 0; level--) {
        own->box.strides[level] = stride;
        stride = ig_align_up(stride * own->box.ranges[level].extent, vector);
    }
    for (int consumer = 0; consumer < own->producer; consumer++) {
        const ig_draft_member *member = &draft->members[consumer];
        overrun =
            ig_larger(overrun, member->grid.lanes * own->reaches[consumer].scales[draft->rank - 1]);
    }
    own->capacity = stride + ig_align_up(overrun, vector) + vector;
}

static int64_t end_of(const ig_draft_box *own) {
    return own->box.offset + own->capacity * own->width;
}

/* Takes the lowest place that is free of the boxes which are written no later and are still needed.
 * Those tend to be larger, so it often fits where one of them was. */
static void place_box(const ig_draft_region *draft, ig_draft_box *own) {
    const ig_draft_box *other = own + 1;
    own->box.offset = 0;
    while (other < draft->boxes + draft->box_count) {
        bool collides = other->last_consumer <= own->producer && other->box.offset < end_of(own) &&
                        own->box.offset < end_of(other);
        if (collides) own->box.offset = end_of(other);
        other = collides ? own + 1 : other + 1;
    }
}

bool ig_infer_boxes(ig_draft_region *draft, const int64_t *sides) {
    ig_draft_member *output = draft->members;
    for (int level = 0; level < draft->rank; level++) {
        int64_t lanes = has_lanes(output, level) ? output->grid.lanes : 1;
        int64_t length =
            lanes * ig_count_vectors(&output->tiled.kernel, &output->grid, 1U << level);
        if (sides[level] % lanes) return false;
        output->ranges[level] = (ig_tile_range){0, sides[level], sides[level]};
        draft->tile_counts[level] = ig_divide_up(length, sides[level]);
        for (int number = 1; number < draft->member_count; number++)
            if (!infer_range(draft, number, level)) return false;
    }
    draft->bytes = 0;
    for (int k = draft->box_count - 1; k >= 0; k--) {
        ig_draft_box *own = &draft->boxes[k];
        for (int level = 0; level < draft->rank; level++)
            if (own->box.ranges[level].extent > IG_REGION_BYTES) return false;
        choose_strides(draft, own);
        place_box(draft, own);
        draft->bytes = ig_larger(draft->bytes, end_of(own));
    }
    return draft->bytes <= IG_REGION_BYTES;
}
