/* The right operand of each matrix is panels of the whole depth. A thread takes a strip of places
 * whose rows stay in the second-level cache, and runs a block of panels at a time past it. */
#include "exec/cpu/library/matmul/packed.h"

#include "exec/cpu/library/matmul/drivers.h"
#include "exec/system/caches.h"
#include "fuse/schedule/cost.h"

enum {
    LEAST_STRIP_ROWS = 8 * TILE_ROWS, /* the panels may then come from memory, and not be late */
    PACKED_TOGETHER = 4,              /* panels, so that rows are read in runs of cache lines */
    STAGED_LEVELS = 64,
    MOST_FILLED_COLUMNS = 128,
    LONGEST_FLOAT_CHAIN = 2560,
};

static ig_matrix transposed_matrix(ig_matrix matrix) {
    return (ig_matrix){matrix.buffer,        matrix.dtype,      matrix.offset,
                       matrix.column_stride, matrix.row_stride, {0}};
}

static void orient(packed_product *self, const ig_matmul_step *step) {
    int width = ig_width(step->dtype);
    self->step = *step;
    self->result =
        (output_view){NULL, step->columns * width, width, width, ig_is_float(step->dtype)};
    if (!step->by_columns) return;
    self->step.left = transposed_matrix(step->right);
    self->step.right = transposed_matrix(step->left);
    self->step.rows = step->columns;
    self->step.columns = step->rows;
    self->result.row_step = width;
    self->result.column_step = step->columns * width;
}

/* Runs cost more than a copy where many columns share it, if they must multiply the padding too.
 * Floats are summed in one chain over the runs, so those must be few. */
static supply choose_supply(const packed_product *self) {
    const patches *left = &self->left;
    if (!has_dense_rows(&left->first, element_bytes(self->product)) ||
        left->depth % group_size(self->product))
        return GATHERED;
    if (left->tap_count == 1 && !left->border_count && left->places.axis_count == 1)
        return IN_PLACE;
    if (left->fill && self->step.columns > MOST_FILLED_COLUMNS) return GATHERED;
    return rounds(self->product) && self->terms > LONGEST_FLOAT_CHAIN ? GATHERED : IN_RUNS;
}

static bool sums_in_place(const packed_product *self) {
    return self->result.width == lane_bytes(self->product) &&
           self->result.column_step == self->result.width;
}

static void size_blocks(packed_product *self) {
    ig_caches caches = ig_system_caches();
    int width = element_bytes(self->product), lane = lane_bytes(self->product);
    int64_t panels = ig_lesser(caches.l1 / 2 / self->panel_bytes, self->panel_count);
    self->block_columns = ig_larger(panels, 1) * panel_columns(self->product);
    self->pitch = ig_align_up(self->terms * width, VECTOR_BYTES);
    /* Neighbouring patches overlap where they lie. */
    int64_t row_bytes = self->supply == IN_RUNS ? 2 * self->left.depth * width : self->pitch;
    int64_t sums_bytes = sums_in_place(self) ? 0 : self->block_columns * lane;
    int64_t rows = ig_l2_bytes(caches) / (row_bytes + sums_bytes);
    if (panels == self->panel_count && !self->left.border_count)
        rows = ig_lesser(rows, caches.l1 / 2 / (row_bytes + sums_bytes));
    rows = ig_larger(rows, LEAST_STRIP_ROWS) / TILE_ROWS * TILE_ROWS;
    self->strip_rows = rows = ig_lesser(rows, self->left.places.slice_count);
    self->excess_at = ig_align_up(2 * self->left.tap_count * (int64_t)sizeof(run), 64);
    self->rows_at = self->excess_at + ig_align_up(self->flips ? 4 * rows : 0, 64);
    int64_t copied =
        self->supply == GATHERED ? rows : self->supply == IN_RUNS && self->left.border_count;
    self->sums_at = self->rows_at + ig_align_up(copied * self->pitch, 64);
    self->end = self->sums_at + ig_align_up(rows * sums_bytes, 64);
}

void ig_plan_packed(packed_product *self, const ig_matmul_step *step) {
    orient(self, step);
    step = &self->step;
    self->product = ig_choose_product(step->left.dtype, step->right.dtype, &self->result);
    self->flips =
        ig_needs_flipping(self->product, step->left.dtype, step->right.dtype, self->result.width);
    self->matrix_rank = ig_describe_patches(&self->left, step);
    self->matrices = 1;
    for (int axis = 0; axis < self->matrix_rank; axis++) self->matrices *= step->batch_sizes[axis];
    self->terms = ig_matmul_terms(step);
    self->panel_bytes = packed_panel_bytes(self->product, self->terms);
    self->panel_count = ig_divide_up(step->columns, panel_columns(self->product));
    self->supply = choose_supply(self);
    size_blocks(self);
}

/* After the panels, a byte for each says whether it has a float that is not finite. Zeros times
 * that are not zero, so its padding cannot be skipped. Only a product that might skip sets them. */
static int64_t flags_at(const packed_product *self) {
    return self->matrices * self->panel_count * self->panel_bytes;
}

static bool checks_floats(const packed_product *self) {
    return rounds(self->product) && self->supply == IN_RUNS && self->left.border_count;
}

void ig_describe_packing(const packed_product *self, ig_packed_form *packing) {
    const ig_matmul_step *step = &self->step;
    const ig_matrix *right = &step->right;
    *packing =
        (ig_packed_form){.bytes = (size_t)(flags_at(self) + self->matrices * self->panel_count),
                         .key = {VECTOR_BYTES, self->product, self->flips || checks_floats(self),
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

/* The position of element `index` of a space of `rank` axes. */
static int64_t position_of(int64_t index, int rank, const int64_t *sizes, const int64_t *strides) {
    int64_t position = 0;
    for (int axis = rank - 1; axis >= 0; index /= sizes[axis--])
        position += index % sizes[axis] * strides[axis];
    return position;
}

/* In bytes, from the start of its buffer. */
static int64_t matrix_offset(const packed_product *self, const ig_matrix *operand, int64_t matrix) {
    return (operand->offset + position_of(matrix, self->matrix_rank, self->step.batch_sizes,
                                          operand->batch_strides)) *
           ig_width(operand->dtype);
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

static bool is_finite(const packed_product *self, const char *panel) {
    vector sums = {0};
    for (int64_t at = 0; at < self->panel_bytes; at += VECTOR_BYTES)
        sums |= add_products(self->product, (vector){0}, (vector){0}, load(panel + at));
    return !memcmp(&sums, &(vector){0}, sizeof sums);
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

/* A box of the places of one matrix. */
typedef struct strip {
    patches left;
    ig_slice_box box;
    const char *panels;
    output_view result;
    block work;          /* of all its rows, and the block of columns in hand */
    const char *padding; /* a row of the fill, unless that is skipped */
    uint32_t *excess;
} strip;

static void multiply_runs(const strip *self, block *work, const run *runs, int count) {
    work->runs = runs;
    work->run_count = count;
    if (work->flips) ig_supply_excess(work, self->excess);
    ig_multiply_panels(work);
}

static void multiply_line(void *argument, const line *own) {
    strip *self = argument;
    block work = self->work;
    work.rows = own->count;
    work.left = self->left.first.start + own->offset;
    work.left_pitch = own->step;
    work.sums += own->place * work.sums_pitch;
    work.sums_pitch *= own->place_step;
    multiply_runs(self, &work, own->runs, own->run_count);
    self->work.tile += ig_divide_up(own->count, TILE_ROWS);
    if (!self->padding || !own->fill_count) return;
    work.left = self->padding;
    work.left_pitch = 0;
    work.adds = true;
    multiply_runs(self, &work, own->fills, own->fill_count);
}

/* A plain product adds floats in the blocks and chains of the blocked driver, so both give the same
 * bits. Any other has longer chains, which are 10% quicker. */
static void multiply_levels(const packed_product *self, block work) {
    int width = element_bytes(work.product);
    bool is_plain = !self->step.taps && !self->step.by_columns;
    int64_t terms = work.depth, most = terms;
    if (rounds(work.product))
        most = is_plain ? elements_in(PANEL_DEPTH_BYTES, width) : LONGEST_FLOAT_CHAIN / 2;
    const char *left = work.left, *right = work.right;
    run chain = {0};
    if (!is_plain) work.runs = &chain, work.run_count = 1;
    for (int64_t level = 0; level < terms; level += most) {
        chain.length = work.depth = ig_lesser(most, terms - level);
        work.left = left + level * width;
        work.right = right + packed_panel_bytes(work.product, level);
        work.adds = level > 0;
        ig_multiply_panels(&work);
    }
}

static void supply_rows(const packed_product *self, strip *own, char *scratch) {
    block *work = &own->work;
    if (self->supply == IN_PLACE) {
        work->left = input_from(&own->left.first, own->box.first[0], 0).start;
        work->left_pitch = own->left.first.row_step;
    } else if (self->supply == GATHERED) {
        ig_gather_patches(&own->left, &own->box, (run *)scratch, scratch + self->rows_at,
                          self->pitch, element_bytes(self->product));
        work->left = scratch + self->rows_at;
        work->left_pitch = self->pitch;
    }
    if (self->flips && self->supply != IN_RUNS) ig_supply_excess(work, own->excess);
}

static void multiply_strip(const packed_product *self, strip *own, ig_span columns, char *scratch) {
    block *work = &own->work;
    int lane = lane_bytes(self->product);
    bool is_direct = sums_in_place(self);
    work->columns = ig_span_length(columns);
    supply_rows(self, own, scratch);
    work->sums_pitch = is_direct ? own->result.row_step : self->block_columns * lane;
    for (int64_t column = columns.first; column < columns.end; column += self->block_columns) {
        output_view result = output_from(&own->result, 0, column);
        work->columns = ig_lesser(self->block_columns, columns.end - column);
        work->right = own->panels + column * lane / PANEL_BYTES * self->panel_bytes;
        work->sums = is_direct ? result.start : scratch + self->sums_at;
        if (self->supply == IN_RUNS)
            ig_visit_lines(&own->left, &own->box, (run *)scratch, multiply_line, own);
        else
            multiply_levels(self, *work);
        if (!is_direct)
            ig_copy_out(&result, work->sums, work->sums_pitch, lane, work->rows, work->columns,
                        false);
    }
}

static bool skips_padding(const packed_product *self) {
    return !self->left.fill &&
           !(checks_floats(self) && memchr(self->packed + flags_at(self), true,
                                           (size_t)(self->matrices * self->panel_count)));
}

void ig_multiply_packed_box(const packed_product *self, ig_span rows, ig_span columns,
                            char *scratch) {
    strip own = {.left = self->left, .excess = (uint32_t *)(scratch + self->excess_at)};
    if (self->supply == IN_RUNS && !skips_padding(self)) {
        own.padding = scratch + self->rows_at;
        ig_write_padding(&self->left, scratch + self->rows_at, element_bytes(self->product));
    }
    for (int64_t row = rows.first; row < rows.end; row += own.work.rows) {
        int64_t rest = rows.end - row;
        int64_t even =
            ig_round_up(ig_divide_up(rest, ig_divide_up(rest, self->strip_rows)), TILE_ROWS);
        ig_span slices = {row, row + ig_lesser(ig_lesser(even, rest), self->strip_rows)};
        ig_take_box(&self->left.places, &slices, &own.box);
        int64_t matrix = own.box.period;
        own.left.first.start = self->left_start + matrix_offset(self, &self->step.left, matrix);
        own.panels = self->packed + matrix * self->panel_count * self->panel_bytes;
        own.result = output_from(&self->result, row, 0);
        own.work = (block){.product = self->product,
                           .flips = self->flips,
                           .rows = slices.first - row,
                           .depth = self->terms,
                           .right_pitch = self->panel_bytes,
                           .ahead = self->block_columns * lane_bytes(self->product) / PANEL_BYTES *
                                    self->panel_bytes};
        multiply_strip(self, &own, columns, scratch);
    }
}

typedef struct sharing {
    const packed_product *product;
    char *workspace;
    int64_t rows, row_unit, row_parts, column_parts;
} sharing;

static ig_span share_of(int64_t size, int64_t unit, int64_t part, int64_t parts) {
    int64_t units = ig_divide_up(size, unit);
    return (ig_span){units * part / parts * unit,
                     ig_lesser(units * (part + 1) / parts * unit, size)};
}

static void multiply_share(void *argument, int64_t index, int thread) {
    const sharing *job = argument;
    const packed_product *self = job->product;
    ig_multiply_packed_box(
        self, share_of(job->rows, job->row_unit, index / job->column_parts, job->row_parts),
        share_of(self->step.columns, panel_columns(self->product), index % job->column_parts,
                 job->column_parts),
        job->workspace + thread * self->end);
}

/* Threads take rows while there are enough, as the kernels before and after do, so that each finds
 * its rows in its own cache. Spare parts let a thread that is held up be helped. */
void ig_multiply_packed(const packed_product *self, char *workspace, ig_pool *pool) {
    const ig_member *places = &self->left.places;
    sharing job = {self, .rows = self->matrices * places->slice_count};
    job.workspace = workspace;
    double cycles = ig_matmul_cycles(&self->step, element_bytes(self->product), VECTOR_BYTES);
    int64_t threads = ig_affordable_tasks(cycles / 2, ig_pool_threads(pool));
    /* The places of a convolution come in short lines, which leave shorter tiles. */
    int64_t least = LEAST_STRIP_ROWS / (places->axis_count == 1 ? 2 : 1);
    job.row_parts = threads;
    for (int64_t parts = threads; parts * self->panel_count >= threads; parts--)
        if (job.rows < job.row_parts * least && threads % parts == 0) job.row_parts = parts;
    job.column_parts = threads / job.row_parts;
    int64_t wanted =
        threads > 1 ? ig_affordable_tasks(cycles / 8, threads * IG_PARTS_PER_THREAD) : 1;
    while (2 * job.row_parts * job.column_parts <= wanted) {
        if (job.rows >= 2 * job.row_parts * ig_lesser(self->strip_rows, 4 * LEAST_STRIP_ROWS))
            job.row_parts *= 2;
        else if (self->supply != GATHERED && self->panel_count >= 2 * job.column_parts)
            job.column_parts *= 2;
        else
            break;
    }
    int64_t width = places->sizes[places->axis_count - 1], lines = job.rows / width;
    bool by_lines = lines % job.row_parts == 0 || lines >= 8 * job.row_parts;
    job.row_unit = by_lines ? width : self->step.by_columns ? IG_COLUMN_UNIT : 2;
    ig_pool_run(pool, job.row_parts * job.column_parts, multiply_share, &job);
}
