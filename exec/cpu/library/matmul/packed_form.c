/* Makes the packed form of a whole right operand, and the key that it is kept under. */
#include "exec/cpu/library/matmul/packed.h"
#include "fuse/schedule/cost.h"

enum {
    PACKED_TOGETHER = 4, /* panels, so that rows are read in runs of cache lines */
    STAGED_LEVELS = 64,
};

void ig_describe_packing(const packed_product *self, ig_packed_form *packing) {
    const ig_matmul_step *step = &self->step;
    const ig_matrix *right = &step->right;
    *packing =
        (ig_packed_form){.bytes = (size_t)(flags_at(self) + self->matrices * self->panel_count),
                         .key = {PANEL_BYTES, self->product, self->flips || checks_floats(self),
                                 right->dtype, right->offset, right->row_stride,
                                 right->column_stride, step->depth, step->columns}};
    enum { FIXED_WORDS = 10, MOST_AXES = IG_MAX_AXES - IG_FIRST_TAP_AXIS };
    _Static_assert(FIXED_WORDS + 2 * MOST_AXES <= IG_PACKING_WORDS, "the key holds every axis");
    int64_t *word = packing->key + FIXED_WORDS;
    word[-1] = self->matrix_rank;
    for (int axis = 0; axis < self->matrix_rank; axis++) {
        *word++ = step->batch_sizes[axis];
        *word++ = right->batch_strides[axis];
    }
    for (int axis = 0; step->taps && axis < step->taps->rank; axis++) {
        *word++ = step->taps->sizes[axis];
        *word++ = step->taps->strides[IG_MATMUL_RIGHT][axis];
    }
}

typedef struct packing_job {
    const packed_product *product;
    const char *right;
    char *to;
    int64_t row_stride; /* from each term to the next, unless `is_staged` */
    bool is_staged;
} packing_job;

/* Packs one panel of an operand whose taps do not follow each other in memory. */
static void pack_staged(const packed_product *self, const input_view *from, int64_t columns,
                        char *to) {
    const ig_taps *taps = self->step.taps;
    int width = element_bytes(self->product);
    int64_t depth = self->step.depth;
    _Alignas(VECTOR_BYTES) char staged[STAGED_LEVELS][PANEL_BYTES];
    input_view dense = {staged[0], PANEL_BYTES, width, ig_integer_dtype(width, true)};
    for (int64_t top = 0; top < self->terms; top += STAGED_LEVELS) {
        int64_t end = ig_lesser(top + STAGED_LEVELS, self->terms);
        for (int64_t level = top, length; level < end; level += length) {
            input_view part = input_from(from, level % depth, 0);
            part.start += position_of(level / depth, taps->rank, taps->sizes,
                                      taps->strides[IG_MATMUL_RIGHT]) *
                          ig_width(from->dtype);
            length = ig_lesser(end - level, depth - level % depth);
            ig_copy_in(staged[level - top], PANEL_BYTES, width, &part, length, columns);
        }
        ig_pack_panels(to + packed_panel_bytes(self->product, top), self->product, self->flips,
                       &dense, end - top, columns);
    }
}

/* Zero, plus zero times a finite float, has no bit set. */
static bool is_finite(const packed_product *self, const char *panel) {
    vector sums = {0};
    for (int64_t at = 0; at < self->panel_bytes; at += VECTOR_BYTES)
        sums |= add_products(self->product, (vector){0}, (vector){0}, load(panel + at));
    uint32_t bits = 0;
    for (int lane = 0; lane < VECTOR_BYTES / 4; lane++) bits |= sums[lane];
    return !bits;
}

static int64_t panels_together(const packing_job *job) {
    bool has_short_runs = !job->is_staged && job->product->step.right.column_stride == 1;
    return has_short_runs && job->product->panel_count >= 2 * PACKED_TOGETHER ? PACKED_TOGETHER : 1;
}

static void pack_task(void *argument, int64_t index, int thread) {
    (void)thread;
    const packing_job *job = argument;
    const packed_product *self = job->product;
    const ig_matrix *right = &self->step.right;
    int width = ig_width(right->dtype);
    int64_t together = panels_together(job), each = ig_divide_up(self->panel_count, together);
    int64_t matrix = index / each, panel = index % each * together;
    int64_t column = panel * panel_columns(self->product);
    int64_t columns =
        ig_lesser(together * panel_columns(self->product), self->step.columns - column);
    input_view from = {job->right + matrix_offset(self, right, matrix), job->row_stride * width,
                       right->column_stride * width, right->dtype};
    from = input_from(&from, 0, column);
    char *to = job->to + (matrix * self->panel_count + panel) * self->panel_bytes;
    if (job->is_staged)
        pack_staged(self, &from, columns, to);
    else
        ig_pack_panels(to, self->product, self->flips, &from, self->terms, columns);
    char *flag = job->to + flags_at(self) + matrix * self->panel_count + panel;
    for (; checks_floats(self) && columns > 0; columns -= panel_columns(self->product)) {
        *flag++ = (char)!is_finite(self, to);
        to += self->panel_bytes;
    }
}

void ig_pack_whole(const packed_product *self, const char *right, char *to, ig_pool *pool) {
    const ig_taps *taps = self->step.taps;
    packing_job job = {self, right, .row_stride = self->step.right.row_stride};
    job.to = to;
    int64_t terms = self->step.depth;
    for (int axis = taps ? taps->rank - 1 : -1; axis >= 0; terms *= taps->sizes[axis--]) {
        if (terms == 1) job.row_stride = taps->strides[IG_MATMUL_RIGHT][axis];
        job.is_staged |= taps->strides[IG_MATMUL_RIGHT][axis] != terms * job.row_stride;
    }
    ig_pool_run(
        ig_affordable_tasks(4.0 * (double)flags_at(self) / VECTOR_BYTES, 2) > 1 ? pool : NULL,
        self->matrices * ig_divide_up(self->panel_count, panels_together(&job)), pack_task, &job);
}
