#include "fuse/schedule/shared/staging.h"

enum {
    LEAST_ROWS = 4,   /* three are as quick to load directly */
    MOST_MARGIN = 32, /* points on one side; beyond that a vector fills or wraps them sooner */
};

/* What all the loads have in common on one level. */
typedef struct shared_level {
    ig_span span;     /* of their coordinates, before borders */
    ig_span plain;    /* the same for those with no border */
    ig_span bordered; /* for the others, after it */
    const ig_border *border;
} shared_level;

typedef struct input {
    const ig_tiled_kernel *stencil;
    int buffer;
    int64_t pitches[IG_TILE_RANK];
    shared_level levels[IG_TILE_RANK];
    ig_instruction load; /* with the range of them all */
    const ig_access *filled;
    int row_count;
    int64_t rows[IG_MAX_ACCESSES];
} input;

static bool add_level(input *self, const ig_coordinates *place, int level) {
    const ig_kernel *kernel = &self->stencil->kernel;
    const ig_border *border = place->borders[level];
    shared_level *own = &self->levels[level];
    own->span =
        ig_span_join(own->span, ig_map_span(&place->maps[level], kernel->rank, kernel->sizes));
    ig_span *reached = border ? &own->bordered : &own->plain;
    *reached = ig_span_join(*reached, ig_bordered_span(self->stencil, place, self->pitches, level));
    if (!border) return true;
    if (!own->border) own->border = border;
    return border->mode == own->border->mode && border->size == own->border->size &&
           border->step == own->border->step;
}

static void add_row(input *self, int64_t row) {
    int k = 0;
    while (k < self->row_count && self->rows[k] != row) k++;
    if (k == self->row_count) self->rows[self->row_count++] = row;
}

static bool add_load(input *self, const ig_instruction *load) {
    const ig_access *access = &self->stencil->kernel.accesses[load->access];
    ig_coordinates place;
    ig_locate(self->stencil, access, self->pitches, &place);
    for (int level = 0; level < self->stencil->rank; level++) {
        if (!add_level(self, &place, level)) return false;
        if (!place.borders[level] || place.borders[level]->mode != IG_FILL) continue;
        if (self->filled && self->filled->fill != access->fill) return false;
        self->filled = access;
    }
    if (!self->row_count) self->load = *load;
    self->load.range = ig_interval_union(self->load.range, load->range);
    add_row(self, access->map.offset - place.maps[self->stencil->rank - 1].offset);
    return true;
}

/* Whether one border on each level gives every load its elements, and the copy stays in its buffer.
 * The bordered loads then all lie in a row of the border's own length. */
static bool has_one_pad(const input *self, int64_t count) {
    ig_span positions = {0, 1};
    for (int level = 0; level < self->stencil->rank; level++) {
        const shared_level *own = &self->levels[level];
        ig_span reached = ig_span_join(own->plain, own->bordered);
        if (own->border) {
            int64_t length = own->border->size * own->border->step / self->pitches[level];
            if (reached.first != own->bordered.first || ig_span_length(reached) > length)
                return false;
            reached.end = reached.first + length;
        }
        positions.first += reached.first * self->pitches[level];
        positions.end += (reached.end - 1) * self->pitches[level];
    }
    return positions.first >= 0 && positions.end <= count;
}

static bool pays(const input *self) {
    int last = self->stencil->rank - 1;
    return self->row_count >= LEAST_ROWS &&
           (self->levels[last].border || self->levels[last - 1].border ||
            self->pitches[last - 1] * ig_width(self->load.dtype) % IG_VECTOR_BYTES);
}

static ig_access padded_access(ig_planner *planner, const input *self) {
    ig_border *borders = IG_SCRATCH(planner, ig_border, IG_TILE_RANK);
    ig_access access = {
        .buffer = self->buffer, .borders = borders, .fill = self->filled ? self->filled->fill : 0};
    for (int level = 0; level < self->stencil->rank; level++) {
        const shared_level *own = &self->levels[level];
        access.map.offset += own->span.first * self->pitches[level];
        access.map.strides[level] = self->pitches[level];
        if (!own->border) continue;
        ig_border *border = &borders[access.border_count++];
        *border = *own->border;
        border->unit = border->step / self->pitches[level];
        border->coordinate = (ig_map){.offset = own->span.first - own->bordered.first};
        border->coordinate.strides[level] = 1;
    }
    return access;
}

static ig_kernel copying_kernel(ig_planner *planner, const input *self, int staged) {
    static const int order[] = {0, 1};
    ig_kernel copy = {.kind = IG_KERNEL_MAP,
                      .rank = self->stencil->rank,
                      .access_count = 2,
                      .instruction_count = 2,
                      .stage_count = 1,
                      .accesses = IG_SCRATCH(planner, ig_access, 2),
                      .instructions = IG_SCRATCH(planner, ig_instruction, 2),
                      .stages = {{true, 2, order}}};
    copy.accesses[0] = padded_access(planner, self);
    copy.accesses[1].buffer = staged;
    for (int64_t level = copy.rank - 1, stride = 1; level >= 0; stride *= copy.sizes[level--]) {
        copy.sizes[level] = ig_span_length(self->levels[level].span);
        copy.accesses[1].map.strides[level] = stride;
    }
    for (int k = 0; k < 2; k++) {
        copy.instructions[k] = self->load;
        copy.instructions[k].access = k;
        copy.instructions[k].varies = (1U << copy.rank) - 1;
    }
    copy.instructions[1].op = IG_OP_STORE;
    copy.instructions[1].operands[0] = 0;
    return copy;
}

static void redirect_loads(const input *self, ig_kernel *kernel, const ig_access *store) {
    int64_t firsts[IG_TILE_RANK];
    for (int level = 0; level < self->stencil->rank; level++)
        firsts[level] = self->levels[level].span.first;
    for (ig_access *own = kernel->accesses; own < kernel->accesses + kernel->access_count; own++) {
        if (own->buffer != self->buffer) continue;
        ig_coordinates place;
        ig_locate(self->stencil, own, self->pitches, &place);
        *own = (ig_access){.buffer = store->buffer};
        ig_relocate(own, &place, self->stencil->rank, firsts, store->map.strides);
    }
}

bool ig_stage_input(ig_planner *planner, ig_tiled_kernel *stencil, int buffer, int staged,
                    ig_kernel *copy) {
    ig_kernel *kernel = &stencil->kernel;
    input self = {.stencil = stencil, .buffer = buffer};
    if (!ig_choose_pitches(stencil, buffer, self.pitches)) return false;
    for (const ig_instruction *own = kernel->instructions;
         own < kernel->instructions + kernel->instruction_count; own++)
        if (own->op == IG_OP_LOAD && kernel->accesses[own->access].buffer == buffer &&
            !add_load(&self, own))
            return false;
    if (!pays(&self) || !has_one_pad(&self, planner->plan->buffers[buffer].count)) return false;
    *copy = copying_kernel(planner, &self, staged);
    *kernel = ig_copy_kernel(planner, &planner->scratch, kernel);
    redirect_loads(&self, kernel, &copy->accesses[1]);
    return true;
}

/* A vector that crosses a border replaces its elements one after another, while its whole warp
 * waits. That took a sixth of a 5 by 5 blur of a 1080p frame on an H200. */
ig_span ig_staged_interior(const ig_kernel *copy, const ig_grid *grid) {
    const ig_access *load = &copy->accesses[0];
    int last = copy->rank - 1;
    const ig_border *border = load->border_count ? &load->borders[load->border_count - 1] : NULL;
    if (!border || !border->coordinate.strides[last] || grid->lanes == 1) return (ig_span){0};
    int64_t size = copy->sizes[last], first = ig_larger(-border->coordinate.offset, 0);
    int64_t end = ig_lesser(border->size * border->unit - border->coordinate.offset, size);
    if (first > MOST_MARGIN || size - end > MOST_MARGIN) return (ig_span){0};
    first = ig_align_down(first - grid->phase + grid->lanes - 1, grid->lanes) + grid->phase;
    end = ig_align_down(end - grid->phase, grid->lanes) + grid->phase;
    return first < end ? (ig_span){first, end} : (ig_span){0};
}
