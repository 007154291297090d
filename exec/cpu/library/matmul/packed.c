/* The right operand of each matrix is panels of the whole depth. A thread takes a strip of places
 * whose rows stay in the second-level cache, and runs a block of panels at a time past it. */
#include "exec/cpu/library/matmul/packed.h"

#include "exec/cpu/library/matmul/drivers.h"
#include "exec/system/caches.h"
#include "fuse/schedule/cost.h"

enum {
    LEAST_STRIP_ROWS = 8 * TILE_ROWS, /* the panels may then come from memory, and not be late */
    MOST_FILLED_COLUMNS = 128,        /* runs are 6% quicker at 64, and 15% slower at 512 */
    LONGEST_FLOAT_CHAIN = 2560, /* products; a panel of that many stays in the second-level cache */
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
 * Floats are summed in one chain over the runs, so those must be few, and the product not plain. */
static supply choose_supply(const packed_product *self) {
    const patches *left = &self->left;
    if (!has_dense_rows(&left->first, element_bytes(self->product)) ||
        left->depth % group_size(self->product))
        return GATHERED;
    if (left->tap_count == 1 && !left->border_count && left->places.axis_count == 1)
        return IN_PLACE;
    if (left->fill && self->step.columns > MOST_FILLED_COLUMNS) return GATHERED;
    bool suits_one_chain = self->step.taps && self->terms <= LONGEST_FLOAT_CHAIN;
    return !rounds(self->product) || suits_one_chain ? IN_RUNS : GATHERED;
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
    self->sums_pitch =
        ig_align_up(ig_lesser(self->block_columns, self->step.columns) * lane, VECTOR_BYTES);
    int64_t sums_bytes = sums_in_place(self) ? 0 : self->sums_pitch;
    int64_t rows = ig_l2_bytes(caches) / (row_bytes + sums_bytes);
    /* With one block of columns a row is used once, so a copy of it should stay in the first cache.
     */
    if (panels == self->panel_count && (self->supply == GATHERED || !self->left.border_count))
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
    self->product = ig_product_for_panels(self->product, step->depth);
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
    work->sums_pitch = is_direct ? own->result.row_step : self->sums_pitch;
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
