/* The rules of shared_region.h. Bounds are not inferred again. Accesses are followed to their
 * elements, at the corners of the members' boxes in the outermost tiles. */
#include "fuse/shared_region.h"

#include "fuse/schedule/grid.h"
#include "fuse/verify/verifier.h"

typedef struct box_state {
    int producer, last_consumer;   /* members */
    ig_span written[IG_TILE_RANK]; /* from the box's start */
} box_state;

typedef struct checker {
    ig_verifier *verifier;
    const ig_shared_region *region;
    const ig_step *steps;
    box_state *boxes;
} checker;

typedef struct point {
    int64_t tile[IG_TILE_RANK];
    int64_t at[IG_MAX_AXES], in_tile[IG_MAX_AXES]; /* the second is less t * step */
} point;

static int64_t map_at(const ig_map *map, const int64_t *coordinates) {
    int64_t position = map->offset;
    for (int axis = 0; axis < IG_MAX_AXES; axis++)
        position += map->strides[axis] * coordinates[axis];
    return position;
}

/* Adds what the borders do at `coordinates` to a position. False if one of them fills. */
static bool follow_borders(const ig_access *access, const int64_t *coordinates, int64_t *position) {
    for (int k = 0; k < access->border_count; k++) {
        int64_t coordinate = map_at(&access->borders[k].coordinate, coordinates);
        ig_border_run run = ig_border_run_at(&access->borders[k], coordinate);
        if (run.is_filled) return false;
        *position += run.shift + run.slope * coordinate;
    }
    return true;
}

/* `corner` has a bit for each axis and then one for each level, set for its far end. False if the
 * box lies outside the kernel there. */
static bool find_corner(const checker *self, int number, unsigned corner, bool clips,
                        point *found) {
    const ig_shared_member *member = &self->region->members[number];
    int rank = member->kernel.rank;
    *found = (point){0};
    for (int level = 0; level < self->region->rank; level++) {
        found->tile[level] =
            corner >> (rank + level) & 1 ? self->region->tile_counts[level] - 1 : 0;
        found->at[member->axes[level]] = found->tile[level] * member->ranges[level].step;
    }
    for (int axis = 0; axis < rank; axis++) {
        ig_tile_range range = ig_range_along(self->region, member, axis);
        int64_t origin = found->at[axis];
        ig_span span = {origin + range.first, origin + range.first + range.extent};
        if (clips)
            span = (ig_span){ig_larger(span.first, 0),
                             ig_lesser(span.end, member->kernel.sizes[axis])};
        if (ig_span_is_empty(span)) return false;
        found->at[axis] = corner >> axis & 1 ? span.end - 1 : span.first;
        found->in_tile[axis] = found->at[axis] - origin;
    }
    return true;
}

static void note_written(const checker *self, int number, const ig_access *store, int box) {
    const ig_shared_box *own = &self->region->boxes[box];
    for (unsigned corner = 0; corner < 1U << self->region->members[number].kernel.rank; corner++) {
        point at;
        find_corner(self, number, corner, false, &at);
        int64_t position = map_at(&store->map, at.in_tile);
        ig_require(self->verifier,
                   ig_is_below(position, self->verifier->plan->buffers[own->buffer].window),
                   "a store leaves its box");
        for (int level = 0; level < self->region->rank; position %= own->strides[level++]) {
            int64_t coordinate = position / own->strides[level];
            ig_span *written = &self->boxes[box].written[level];
            *written = ig_span_join(*written, (ig_span){coordinate, coordinate + 1});
        }
    }
}

static void verify_element(const checker *self, const point *at, const ig_access *whole,
                           const ig_access *boxed, int box) {
    const ig_shared_box *own = &self->region->boxes[box];
    int64_t position = map_at(&whole->map, at->at), in_box = map_at(&boxed->map, at->in_tile);
    if (!follow_borders(whole, at->at, &position)) return;
    follow_borders(boxed, at->at, &in_box);
    for (int level = 0; level < self->region->rank; position %= own->pitches[level++]) {
        ig_tile_range range = own->ranges[level];
        ig_span written = self->boxes[box].written[level];
        int64_t coordinate =
            position / own->pitches[level] - range.first - at->tile[level] * range.step;
        ig_require(self->verifier,
                   coordinate >= written.first && coordinate < ig_lesser(written.end, range.extent),
                   "it uses an element that its block has not computed");
        in_box -= coordinate * own->strides[level];
    }
    ig_require(self->verifier, in_box == 0, "its map into a box reaches another element");
}

static void verify_access(const checker *self, int number, const ig_instruction *instruction) {
    const ig_kernel *kernel = &self->steps[number].kernel;
    const ig_access *whole = &kernel->accesses[instruction->access];
    const ig_access *boxed = &self->region->members[number].kernel.accesses[instruction->access];
    int box = ig_find_shared_box(self->region, whole->buffer);
    if (box == IG_NONE) return;
    box_state *state = &self->boxes[box];
    if (instruction->op == IG_OP_STORE) {
        if (state->producer == IG_NONE) state->producer = number;
        ig_require(self->verifier, state->producer == number, "an intermediate has two producers");
        note_written(self, number, boxed, box);
    } else {
        ig_require(self->verifier, instruction->op == IG_OP_LOAD, "an intermediate is only loaded");
        state->last_consumer = number;
    }
    for (unsigned corner = 0; corner < 1U << (kernel->rank + self->region->rank); corner++) {
        point at;
        if (find_corner(self, number, corner, true, &at))
            verify_element(self, &at, whole, boxed, box);
    }
}

static void verify_member(const checker *self, int number, bool is_output) {
    const ig_step *step = &self->steps[number];
    const ig_kernel *kernel = &step->kernel;
    const ig_shared_member *member = &self->region->members[number];
    ig_require(self->verifier, step->kind == IG_STEP_KERNEL && kernel->kind == IG_KERNEL_MAP,
               "a GPU's region has only maps");
    ig_require(self->verifier,
               is_output ||
                   !(ig_kernel_has(kernel, IG_OP_GATHER) || ig_kernel_has(kernel, IG_OP_CHECK)),
               "a producer neither gathers nor checks");
    ig_tile_range along = ig_range_along(self->region, member, kernel->rank - 1);
    ig_require(self->verifier,
               along.step % step->grid->lanes == 0 &&
                   (along.first - step->grid->phase) % step->grid->lanes == 0,
               "its vectors do not start where its grid says");
    for (int level = 0; level < self->region->rank && is_output; level++) {
        ig_tile_range range = member->ranges[level];
        ig_require(self->verifier,
                   range.first == 0 && range.extent == range.step &&
                       range.step * self->region->tile_counts[level] >=
                           kernel->sizes[member->axes[level]],
                   "its tiles do not cover the output once");
    }
    for (int k = 0; k < kernel->instruction_count; k++)
        if (kernel->instructions[k].access != IG_NONE)
            verify_access(self, number, &kernel->instructions[k]);
}

static ig_span bytes_of(const checker *self, int box) {
    const ig_shared_box *own = &self->region->boxes[box];
    const ig_buffer *buffer = &self->verifier->plan->buffers[own->buffer];
    return (ig_span){own->offset, own->offset + buffer->window * ig_width(buffer->dtype)};
}

static void verify_place(const checker *self, int box) {
    ig_span own = bytes_of(self, box);
    ig_require(self->verifier,
               own.first >= 0 && own.first % IG_VECTOR_BYTES == 0 &&
                   own.end <= self->region->bytes && self->region->bytes <= IG_REGION_BYTES,
               "a box does not fit shared memory");
    for (int other = 0; other < box; other++) {
        ig_span taken = bytes_of(self, other);
        ig_require(self->verifier,
                   own.end <= taken.first || taken.end <= own.first ||
                       self->boxes[box].last_consumer < self->boxes[other].producer ||
                       self->boxes[other].last_consumer < self->boxes[box].producer,
                   "two boxes share memory while both are needed");
    }
}

void ig_verify_shared_region(ig_verifier *verifier, const ig_step *first, int *owners) {
    const ig_shared_region *region = first->region->shared;
    int count = first->region->member_count, first_number = verifier->outer.number;
    checker self = {verifier, region, first,
                    ig_verifier_allocate(verifier, region->box_count, sizeof *self.boxes)};
    for (int box = 0; box < region->box_count; box++) {
        const ig_buffer *buffer = &verifier->plan->buffers[region->boxes[box].buffer];
        ig_require(verifier, buffer->window && buffer->slot == IG_NONE,
                   "an intermediate does not match its buffer");
        owners[region->boxes[box].buffer] = first_number;
        self.boxes[box].producer = IG_NONE;
    }
    for (int number = 0; number < count; number++) {
        verifier->outer.number = first_number + number;
        verify_member(&self, number, number == count - 1);
    }
    verifier->outer.number = first_number;
    for (int box = 0; box < region->box_count; box++) verify_place(&self, box);
}
