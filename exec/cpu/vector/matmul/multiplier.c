/* Integer matmul on the CPU: simplifies the batch and shares the work between threads.
 *
 * The batch, rows, columns and depth are cut into parts. A part packs what it needs into its own
 * thread's scratch memory, so threads share nothing and never wait. Where the depth is cut, each
 * cut sums into a copy of the result, and the copies are added at the end: wrapped sums do not
 * depend on their order.
 *
 *   blocking.c  chooses the product, the route and the block sizes
 *   blocked.c   loops over blocks: pack.c and tile.c, or dots.c, do the work
 *   small.c     takes batches of tiny matrices instead
 *   view.c      converts and transposes
 *   product.h   the ways to multiply, over simd.h, which alone knows the instruction set */
#include "exec/cpu/library.h"
#include "exec/cpu/vector/matmul/drivers.h"

enum { BATCH, ROWS, COLUMNS, DEPTH, AXIS_COUNT };

enum {
    THREAD_CYCLES = 16000,    /* the least work that repays waking a thread */
    PART_CYCLES = 4000000,    /* the least that repays packing again for a spare part */
    SHARED_LINE_BYTES = 4096, /* packed in the time that a cache line takes between cores */
};

typedef struct job {
    problem whole; /* the first of the batch */
    int batch_rank;
    batch_axis batch[IG_MAX_RANK - 2]; /* the longest first */
    bool is_small;
    blocking blocking;

    int64_t sizes[AXIS_COUNT];
    int64_t units[AXIS_COUNT]; /* cuts fall on multiples of these */
    int64_t cuts[AXIS_COUNT];  /* the number of pieces */
    int64_t part_count;

    int threads;
    int64_t copy_bytes; /* for each copy of the result; they follow the threads' scratch */
    char *workspace;
} job;

static input_view view_of(const ig_matrix *matrix) {
    int width = ig_width(matrix->dtype);
    return (input_view){NULL, matrix->row_stride * width, matrix->column_stride * width,
                        matrix->dtype};
}

/* Adds the next batch dimension outwards, as more rows or a longer axis where it can. */
static void add_batch_axis(job *work, batch_axis axis) {
    problem *whole = &work->whole;
    if (work->batch_rank == 0 && axis.right_step == 0) {
        if (whole->rows == 1) whole->left.row_step = axis.left_step;
        if (axis.left_step == whole->rows * whole->left.row_step) {
            whole->rows *= axis.size;
            return;
        }
    }
    if (work->batch_rank > 0) {
        batch_axis *inner = &work->batch[work->batch_rank - 1];
        if (axis.left_step == inner->size * inner->left_step &&
            axis.right_step == inner->size * inner->right_step) {
            inner->size *= axis.size;
            return;
        }
    }
    work->batch[work->batch_rank++] = axis;
}

/* Returns the number of problems. */
static int64_t describe_batch(job *work, const ig_matmul_step *step) {
    int64_t result_step = step->rows * work->whole.result.row_step;
    work->batch_rank = 0;
    work->batch[0] = (batch_axis){.size = 1};
    for (int dim = step->batch_rank - 1; dim >= 0; dim--) {
        batch_axis axis = {
            step->batch_sizes[dim], step->left.batch_strides[dim] * ig_width(step->left.dtype),
            step->right.batch_strides[dim] * ig_width(step->right.dtype), result_step};
        if (axis.size > 1) add_batch_axis(work, axis);
        result_step *= axis.size;
    }
    int64_t count = 1;
    for (int dim = 0; dim < work->batch_rank; dim++) {
        batch_axis axis = work->batch[dim];
        count *= axis.size;
        if (axis.size <= work->batch[0].size) continue;
        work->batch[dim] = work->batch[0];
        work->batch[0] = axis;
    }
    return count;
}

/* Roughly, the cycles to read one element: dense lines go at half a vector in a cycle. */
static double element_cycles(const input_view *operand, int64_t rows, int64_t columns) {
    int width = ig_width(operand->dtype);
    bool has_lines = (operand->column_step == width && columns >= 8) ||
                     (operand->row_step == width && rows >= 8);
    return has_lines ? 2.0 * width / VECTOR_BYTES : 1;
}

/* Roughly: two multiplies of a vector, or half a vector of sums, in a cycle. */
static double estimate_cycles(const job *work) {
    const problem *whole = &work->whole;
    double rows = (double)whole->rows;
    double depth = (double)whole->depth;
    double columns = (double)whole->columns;
    double count = (double)work->sizes[BATCH];
    if (work->is_small) return count * (4 + rows * depth * (1 + columns / 4));
    product_kind product = work->blocking.product;
    double reading =
        depth * (rows * element_cycles(&whole->left, whole->rows, whole->depth) +
                 columns * element_cycles(&whole->right, whole->depth, whole->columns));
    double bytes = rows * columns * (depth * element_bytes(product) / 2 + 2 * lane_bytes(product));
    return count * (200 + reading + bytes / VECTOR_BYTES);
}

/* What one more cut across the rows, columns or depth costs, in bytes packed. */
static int64_t cut_cost(const job *work, int axis) {
    const problem *whole = &work->whole;
    const blocking *plan = &work->blocking;
    int64_t line_bytes = whole->depth * element_bytes(plan->product);
    if (axis == ROWS) return whole->columns * line_bytes; /* packs the right operand again */
    if (axis == DEPTH) /* writes, fetches and adds a copy of the result */
        return 8 * whole->rows * whole->columns * lane_bytes(plan->product) + SHARED_LINE_BYTES;
    /* Reads the left operand again, and may leave a cache line of each row between two threads. */
    int64_t visits = 1 + whole->depth / (plan->route == ROUTE_ROWS ? plan->slice : plan->depth);
    bool shares_lines = !plan->is_transposed && whole->result.row_step % 128 != 0;
    return whole->rows * (line_bytes / 4 + (shares_lines ? visits * SHARED_LINE_BYTES : 0));
}

/* The axis that is cheapest to cut into `factor` times as many pieces, or AXIS_COUNT if all are too
 * short. Cutting the batch costs nothing, if the pieces come out even. */
static int choose_axis(const job *work, int64_t factor) {
    int64_t batch = work->sizes[BATCH];
    int64_t pieces = work->cuts[BATCH] * factor;
    if (work->is_small || batch % pieces == 0 || batch >= 8 * pieces) return BATCH;
    int best = batch >= pieces ? BATCH : AXIS_COUNT;
    int64_t least = INT64_MAX;
    for (int axis = ROWS; axis < AXIS_COUNT; axis++) {
        int64_t cost = cut_cost(work, axis) * work->cuts[axis];
        if (work->sizes[axis] < work->cuts[axis] * factor * work->units[axis] || cost >= least)
            continue;
        best = axis;
        least = cost;
    }
    return best;
}

static void cut_into_parts(job *work, int threads) {
    work->part_count = 1;
    work->threads = 1;
    if (threads == 1) return;
    double cycles = estimate_cycles(work);
    if (cycles < 2.0 * THREAD_CYCLES) return;
    int64_t wanted = threads;
    if (cycles < (double)(wanted * THREAD_CYCLES)) wanted = (int64_t)(cycles / THREAD_CYCLES);
    /* Long jobs get spare parts, so that a thread that is held up can be helped. */
    while (wanted < 4L * threads && cycles >= (double)(2 * wanted * PART_CYCLES)) wanted *= 2;
    for (int64_t factor = 2; wanted > 1; factor++) {
        for (; wanted % factor == 0; wanted /= factor) {
            int axis = choose_axis(work, factor);
            if (axis == AXIS_COUNT) continue;
            work->cuts[axis] *= factor;
            work->part_count *= factor;
        }
    }
    work->threads = threads;
}

/* Fills in all but the addresses. */
static void plan_job(job *work, const ig_matmul_step *step, int threads) {
    int width = ig_width(step->dtype);
    problem *whole = &work->whole;
    *whole = (problem){.left = view_of(&step->left),
                       .right = view_of(&step->right),
                       .result = {NULL, step->columns * width, width, width},
                       .rows = step->rows,
                       .depth = step->depth,
                       .columns = step->columns};
    int64_t count = describe_batch(work, step);
    work->is_small = ig_is_small(whole);
    work->blocking = (blocking){.end = SMALL_SCRATCH_BYTES};
    if (!work->is_small) work->blocking = ig_choose_blocking(whole);
    for (int dim = 0; work->blocking.is_transposed && dim < work->batch_rank; dim++) {
        batch_axis old = work->batch[dim];
        work->batch[dim] = (batch_axis){old.size, old.right_step, old.left_step, old.result_step};
    }
    int64_t sizes[] = {count, whole->rows, whole->columns, whole->depth};
    int64_t units[] = {1, 2, panel_columns(work->blocking.product), 64};
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        work->sizes[axis] = sizes[axis];
        work->units[axis] = units[axis];
        work->cuts[axis] = 1;
    }
    cut_into_parts(work, threads);
    work->copy_bytes = round_up(count * whole->rows * whole->columns * width, 64);
}

static char *result_copy(const job *work, int64_t cut) {
    return work->workspace + work->threads * work->blocking.end + (cut - 1) * work->copy_bytes;
}

/* Moves `part` from the first problem of the batch to another. */
static void seek(const job *work, problem *part, int64_t index) {
    for (int dim = 0; index > 0; dim++) {
        const batch_axis *axis = &work->batch[dim];
        advance(part, axis, index % axis->size);
        index /= axis->size;
    }
}

/* Runs problems `first` to `end` - 1 of the batch, each cut as `part` is. */
static void run_batch(const job *work, const problem *part, int64_t first, int64_t end,
                      char *scratch) {
    batch_axis run = work->batch[0];
    for (int64_t index = first; index < end; index += run.size) {
        problem current = *part;
        seek(work, &current, index);
        run.size = smaller(end - index, work->batch[0].size - index % work->batch[0].size);
        if (work->is_small)
            ig_multiply_small(&current, &run, scratch);
        else
            ig_multiply_blocked(&work->blocking, &current, &run, scratch);
    }
}

static int64_t cut_at(const job *work, int axis, int64_t piece) {
    int64_t size = work->sizes[axis];
    int64_t unit = work->units[axis];
    return piece == work->cuts[axis] ? size
                                     : round_down(size * piece / work->cuts[axis] + unit / 2, unit);
}

static void run_part(void *argument, int64_t index, int thread) {
    const job *work = argument;
    int64_t pieces[AXIS_COUNT];
    int64_t starts[AXIS_COUNT];
    int64_t ends[AXIS_COUNT];
    for (int axis = AXIS_COUNT - 1; axis >= 0; axis--) {
        pieces[axis] = index % work->cuts[axis];
        index /= work->cuts[axis];
        starts[axis] = cut_at(work, axis, pieces[axis]);
        ends[axis] = cut_at(work, axis, pieces[axis] + 1);
    }
    output_view result = work->whole.result;
    if (pieces[DEPTH] > 0) result.start = result_copy(work, pieces[DEPTH]);
    problem part = {.left = input_from(&work->whole.left, starts[ROWS], starts[DEPTH]),
                    .right = input_from(&work->whole.right, starts[DEPTH], starts[COLUMNS]),
                    .result = output_from(&result, starts[ROWS], starts[COLUMNS]),
                    .rows = ends[ROWS] - starts[ROWS],
                    .depth = ends[DEPTH] - starts[DEPTH],
                    .columns = ends[COLUMNS] - starts[COLUMNS]};
    run_batch(work, &part, starts[BATCH], ends[BATCH],
              work->workspace + thread * work->blocking.end);
}

static void add_result_copies(const job *work) {
    int width = work->whole.result.width;
    output_view flat = {work->whole.result.start, 0, width, width};
    int64_t count = work->sizes[BATCH] * work->sizes[ROWS] * work->sizes[COLUMNS];
    for (int64_t cut = 1; cut < work->cuts[DEPTH]; cut++)
        ig_copy_out(&flat, result_copy(work, cut), 0, width, 1, count, true);
}

static size_t workspace_bytes(const ig_matmul_step *step, int threads) {
    job work;
    plan_job(&work, step, threads);
    return (size_t)(work.threads * work.blocking.end + (work.cuts[DEPTH] - 1) * work.copy_bytes);
}

static void run(const ig_matmul_step *step, const void *left, const void *right, void *result,
                void *workspace, ig_pool *pool) {
    job work;
    plan_job(&work, step, pool ? ig_pool_threads(pool) : 1);
    const char *left_start = (const char *)left + step->left.offset * ig_width(step->left.dtype);
    const char *right_start =
        (const char *)right + step->right.offset * ig_width(step->right.dtype);
    work.whole.left.start = work.blocking.is_transposed ? right_start : left_start;
    work.whole.right.start = work.blocking.is_transposed ? left_start : right_start;
    work.whole.result.start = result;
    work.workspace = workspace;
    if (work.part_count == 1) {
        run_batch(&work, &work.whole, 0, work.sizes[BATCH], workspace);
        return;
    }
    ig_pool_run(pool, work.part_count, run_part, &work);
    add_result_copies(&work);
}

const ig_multiplier IG_PER_ISA(ig_multiplier) = {workspace_bytes, run};
