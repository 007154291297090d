#include "exec/cpu/library/matmul/patches.h"

_Static_assert((int)IG_MAX_PLACE_AXES <= (int)IG_MAX_SLICED_AXES, "places are taken as slices");

static int64_t place_size(const ig_matmul_step *step, int axis) {
    return axis < step->batch_rank ? step->batch_sizes[axis] : step->rows;
}

static int64_t place_stride(const ig_matmul_step *step, int axis) {
    return axis < step->batch_rank ? step->left.batch_strides[axis] : step->left.row_stride;
}

/* Without borders, neighbouring axes merge where they can. */
static int describe_places(patches *self, const ig_matmul_step *step) {
    int64_t sizes[IG_MAX_PLACE_AXES], strides[IG_MAX_PLACE_AXES];
    int count = 0, axis = step->batch_rank;
    for (; axis >= 0; axis--) {
        int64_t size = place_size(step, axis), stride = place_stride(step, axis);
        if (count && size > 1 && step->right.batch_strides[axis]) break;
        if (count && !step->taps &&
            (size == 1 || stride == sizes[count - 1] * strides[count - 1])) {
            sizes[count - 1] *= size;
            continue;
        }
        if (count == IG_MAX_PLACE_AXES) break;
        sizes[count] = size;
        strides[count++] = stride;
    }
    self->places = (ig_member){.axis_count = count, .slice_count = 1};
    for (int k = 0; k < count; k++) {
        self->places.slice_count *= self->places.sizes[k] = sizes[count - 1 - k];
        self->place_steps[k] = strides[count - 1 - k] * ig_width(step->left.dtype);
    }
    return axis + 1;
}

static patch_border border_of(const ig_matmul_step *step, const ig_border *border,
                              int first_place) {
    const int64_t *strides = border->coordinate.strides;
    patch_border own = {.offset = border->coordinate.offset, .tap_stride = 1, .size = border->size};
    while (!strides[first_place + own.place_axis]) own.place_axis++;
    own.place_stride = strides[first_place + own.place_axis];
    for (int axis = 0; axis < step->taps->rank; axis++) {
        int64_t stride = strides[step->batch_rank + IG_FIRST_TAP_AXIS + axis];
        if (stride) own.tap_axis = 1 + axis, own.tap_stride = stride;
    }
    return own;
}

int ig_describe_patches(patches *self, const ig_matmul_step *step) {
    const ig_taps *taps = step->taps;
    int width = ig_width(step->left.dtype), first_place = describe_places(self, step);
    self->first = (input_view){NULL, step->left.row_stride * width,
                               step->left.column_stride * width, step->left.dtype};
    self->depth = step->depth;
    self->tap_count = self->tap_sizes[0] = self->tap_rank = 1;
    self->tap_steps[0] = self->border_count = 0;
    self->fill = taps ? taps->fill : 0;
    for (int axis = 0; taps && axis < taps->rank; axis++) {
        self->tap_count *= self->tap_sizes[self->tap_rank] = taps->sizes[axis];
        self->tap_steps[self->tap_rank++] = taps->strides[IG_MATMUL_LEFT][axis] * width;
    }
    for (int k = 0; taps && k < taps->border_count; k++)
        self->borders[self->border_count++] = border_of(step, &taps->borders[k], first_place);
    if (self->depth == 1) self->first.column_step = taps ? self->tap_steps[taps->rank] : width;
    return first_place;
}

typedef struct tap_box {
    ig_span spans[1 + IG_MAX_TAP_AXES];
} tap_box;

typedef struct walk {
    const patches *patches;
    const ig_slice_box *box;
    ig_span places[IG_MAX_PLACE_AXES]; /* of the class in hand */
    run *runs;
    line_visitor *visit;
    void *argument;
} walk;

/* Narrows `inside` to the taps of a place. Returns the next place that may have others. */
static int64_t narrow_taps(const patches *self, const patch_border *border, int64_t place,
                           tap_box *inside) {
    int64_t start = border->offset + place * border->place_stride, stride = border->tap_stride;
    int64_t room = border->size - 1 - start - (self->tap_sizes[border->tap_axis] - 1) * stride;
    if (start >= 0 && room >= 0) return place + 1 + room / border->place_stride;
    ig_span *span = &inside->spans[border->tap_axis];
    span->first = ig_larger(span->first, ig_divide_up(ig_larger(-start, 0), stride));
    span->end = ig_lesser(span->end, ig_divide_up(ig_larger(border->size - start, 0), stride));
    return place + 1;
}

/* Lists the runs of one sweep of the last tap axis, of which `span` is inside. */
static void list_sweep(const patches *self, run sweep, ig_span span, run *runs, run *fills,
                       line *own) {
    int64_t size = self->tap_sizes[self->tap_rank - 1], step = self->tap_steps[self->tap_rank - 1];
    int64_t depth = self->depth, level = sweep.level;
    if (ig_span_is_empty(span)) span = (ig_span){size, size};
    int64_t together = step == depth * self->first.column_step ? ig_span_length(span) : 1;
    if (span.first) fills[own->fill_count++] = (run){0, level, span.first * depth};
    for (int64_t tap = span.first; tap < span.end; tap += together)
        runs[own->run_count++] =
            (run){sweep.offset + tap * step, level + tap * depth, together * depth};
    if (span.end < size)
        fills[own->fill_count++] = (run){0, level + span.end * depth, (size - span.end) * depth};
}

static line list_runs(const patches *self, const tap_box *inside, run *runs) {
    int last = self->tap_rank - 1;
    run *fills = runs + self->tap_count;
    line own = {.runs = runs, .fills = fills};
    int64_t taps[1 + IG_MAX_TAP_AXES] = {0}, length = self->tap_sizes[last] * self->depth;
    for (int64_t level = 0; level < self->tap_count * self->depth; level += length) {
        run sweep = {.level = level};
        ig_span span = inside->spans[last];
        for (int axis = 0; axis < last; axis++) {
            sweep.offset += taps[axis] * self->tap_steps[axis];
            if (taps[axis] < inside->spans[axis].first || taps[axis] >= inside->spans[axis].end)
                span.end = 0;
        }
        list_sweep(self, sweep, span, runs, fills, &own);
        for (int axis = last - 1; axis >= 0 && ++taps[axis] == self->tap_sizes[axis]; axis--)
            taps[axis] = 0;
    }
    return own;
}

/* Lines follow the last axis, unless that is too short for a tile and another is longer. */
static int choose_line_axis(const walk *state) {
    int best = state->patches->places.axis_count - 1;
    for (int axis = best - 1; axis >= 0; axis--) {
        int64_t length = ig_span_length(state->places[best]);
        if (length < TILE_ROWS && ig_span_length(state->places[axis]) > length) best = axis;
    }
    return best;
}

static void visit_class(const walk *state, const tap_box *inside) {
    const patches *self = state->patches;
    int rank = self->places.axis_count, along = choose_line_axis(state), axis;
    line own = list_runs(self, inside, state->runs);
    own.count = ig_span_length(state->places[along]);
    own.step = self->place_steps[along];
    own.place_step = 1;
    int64_t at[IG_MAX_PLACE_AXES];
    for (axis = 0; axis < rank; axis++) at[axis] = state->places[axis].first;
    for (axis = along + 1; axis < rank; axis++) own.place_step *= state->box->sizes[axis];
    do {
        own.place = own.offset = 0;
        for (axis = 0; axis < rank; axis++) {
            own.place = own.place * state->box->sizes[axis] + at[axis] - state->box->first[axis];
            own.offset += at[axis] * self->place_steps[axis];
        }
        state->visit(state->argument, &own);
        for (axis = rank - 1; axis >= 0; axis--) {
            if (axis != along && ++at[axis] < state->places[axis].end) break;
            at[axis] = state->places[axis].first;
        }
    } while (axis >= 0);
}

// NOLINTNEXTLINE(misc-no-recursion): once for each axis of the places
static void visit_axis(walk *state, int axis, const tap_box *inside) {
    const patches *self = state->patches;
    if (axis >= IG_MAX_PLACE_AXES || axis == self->places.axis_count) {
        visit_class(state, inside);
        return;
    }
    int64_t end = state->box->first[axis] + state->box->sizes[axis];
    for (int64_t place = state->box->first[axis], next; place < end; place = next) {
        tap_box narrowed = *inside;
        next = end;
        for (int k = 0; k < self->border_count; k++)
            if (self->borders[k].place_axis == axis)
                next = ig_lesser(next, narrow_taps(self, &self->borders[k], place, &narrowed));
        state->places[axis] = (ig_span){place, next};
        visit_axis(state, axis + 1, &narrowed);
    }
}

void ig_visit_lines(const patches *self, const ig_slice_box *box, run *runs, line_visitor *visit,
                    void *argument) {
    tap_box all = {0};
    for (int axis = 0; axis < self->tap_rank; axis++) all.spans[axis].end = self->tap_sizes[axis];
    visit_axis(&(walk){self, box, .runs = runs, .visit = visit, .argument = argument}, 0, &all);
}

typedef struct gathering {
    const patches *patches;
    char *to;
    int64_t pitch;
    int width;
    vector fill; /* in every element */
} gathering;

static void fill_rows(char *to, int64_t pitch, int64_t rows, int64_t bytes, vector fill) {
    for (int64_t row = 0; row < rows; row++)
        for (int64_t at = 0; at < bytes; at += VECTOR_BYTES)
            store_part(to + row * pitch + at, fill, ig_lesser(VECTOR_BYTES, bytes - at));
}

static void gather_line(void *argument, const line *own) {
    const gathering *job = argument;
    const patches *self = job->patches;
    int width = job->width;
    char *to = job->to + own->place * job->pitch;
    int64_t pitch = own->place_step * job->pitch, bytes = self->tap_count * self->depth * width;
    input_view from = self->first;
    from.row_step = own->step;
    enum { GROUP = 4 * MOST_GROUP_VECTORS }; /* bytes */
    for (int64_t row = 0; bytes % GROUP && row < own->count; row++)
        memset(to + row * pitch + ig_align_down(bytes, GROUP), 0, GROUP);
    for (const run *part = own->runs; part < own->runs + own->run_count; part++) {
        from.start = self->first.start + (own->offset + part->offset);
        ig_copy_in(to + part->level * width, pitch, width, &from, own->count, part->length);
    }
    for (const run *part = own->fills; part < own->fills + own->fill_count; part++)
        fill_rows(to + part->level * width, pitch, own->count, part->length * width, job->fill);
}

static vector fill_of(const patches *self, int width) {
    vector fill = {0};
    input_view one = {(const char *)&self->fill, 0, 0, self->first.dtype};
    if (self->fill) ig_copy_in((char *)&fill, 0, width, &one, 1, VECTOR_BYTES / width);
    return fill;
}

void ig_gather_patches(const patches *self, const ig_slice_box *box, run *runs, char *to,
                       int64_t pitch, int width) {
    gathering job = {self, .pitch = pitch, .width = width, .fill = fill_of(self, width)};
    job.to = to;
    ig_visit_lines(self, box, runs, gather_line, &job);
}

void ig_write_padding(const patches *self, char *to, int width) {
    fill_rows(to, 0, 1, self->tap_count * self->depth * width, fill_of(self, width));
}
