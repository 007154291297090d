/* Matmul on the CPU: simplifies the batch and shares the work between threads.
 *
 * The batch, rows, columns and depth are cut into parts. A part packs what it needs into its own
 * thread's scratch memory, so threads share nothing and never wait. Where the depth is cut, each
 * cut sums into a copy of the result, and the copies are added at the end.
 *
 * Wrapped sums do not depend on their order, but float sums do. Theirs is fixed by the sizes, the
 * strides and the instruction set: chains of 64 products, a few chains to a block, 32 blocks to a
 * segment, and a power of two of segments added in pairs. Threads cut the depth only where that
 * tree forks. A product is thus rounded at most 128 + log2(depth) times on its way to the result.
 * A product with taps, or by columns, has longer chains and no tree.
 *
 *   blocking.c  chooses the product, the route and the block sizes
 *   blocked.c   loops over blocks: pack.c and tile.c, or dots.c, do the work
 *   packed.c    takes over where the right operand is packed whole, by packed_form.c
 *   patches.c   gives it the rows of a convolution
 *   small.c     takes batches of tiny matrices instead
 *   view.c      converts and transposes
 *   product.h   the ways to multiply, over kinds.h and the instructions of simd.h and neon.h */
#include "exec/cpu/library/library.h"
#include "exec/cpu/library/matmul/drivers.h"
#include "exec/cpu/library/matmul/packed.h"
#include "fuse/schedule/cost.h"

enum { BATCH, ROWS, COLUMNS, DEPTH, AXIS_COUNT };

enum {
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
    int64_t segments; /* of the depth, in each part: a power of two */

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

static bool can_cut(const job *work, int axis, int64_t factor) {
    if (axis == DEPTH && work->whole.result.is_float) return work->segments % factor == 0;
    return work->sizes[axis] >= work->cuts[axis] * factor * work->units[axis];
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
        if (!can_cut(work, axis, factor) || cost >= least) continue;
        best = axis;
        least = cost;
    }
    return best;
}

static void cut_into_parts(job *work, const ig_matmul_step *step, int threads) {
    work->part_count = 1;
    work->threads = 1;
    if (threads == 1) return;
    double cycles = ig_matmul_cycles(step, element_bytes(work->blocking.product), VECTOR_BYTES);
    /* Each part packs an operand again, so it needs twice the work of a kernel's task. */
    int64_t wanted = ig_affordable_tasks(cycles / 2, threads);
    if (wanted == 1) return;
    /* Long jobs get spare parts, so that a thread that is held up can be helped. */
    while (wanted < (int64_t)IG_PARTS_PER_THREAD * threads &&
           cycles >= (double)(2 * wanted * PART_CYCLES))
        wanted *= 2;
    for (int64_t factor = 2; wanted > 1; factor++) {
        for (; wanted % factor == 0; wanted /= factor) {
            int axis = choose_axis(work, factor);
            if (axis == AXIS_COUNT) continue;
            work->cuts[axis] *= factor;
            work->part_count *= factor;
            if (axis == DEPTH && work->whole.result.is_float) work->segments /= factor;
        }
    }
    work->threads = threads;
}

/* Fills in all but the addresses. A part of a larger job, `outer`, is blocked as that is. */
static void plan_job(job *work, const ig_matmul_step *step, int threads, const job *outer) {
    int width = ig_width(step->dtype);
    problem *whole = &work->whole;
    *whole =
        (problem){.left = view_of(&step->left),
                  .right = view_of(&step->right),
                  .result = {NULL, step->columns * width, width, width, ig_is_float(step->dtype)},
                  .rows = step->rows,
                  .depth = step->depth,
                  .columns = step->columns};
    int64_t count = describe_batch(work, step);
    work->is_small = outer ? outer->is_small : !step->by_columns && ig_is_small(whole);
    if (work->is_small)
        work->blocking = (blocking){.segment = INT64_MAX, .end = SMALL_SCRATCH_BYTES};
    else
        work->blocking = outer ? outer->blocking : ig_choose_blocking(whole);
    if (outer && !work->is_small) ig_orient(&work->blocking, whole);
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
    work->segments = 1;
    if (step->by_columns) work->blocking.segment = INT64_MAX; /* a part has no room for copies */
    while (whole->depth / work->segments > work->blocking.segment) work->segments *= 2;
    cut_into_parts(work, step, threads);
    work->copy_bytes = ig_align_up(count * whole->rows * whole->columns * width, 64);
}

/* Each cut of the depth has a copy of the result for each level of its tree of segments. */
static int64_t copies_per_cut(const job *work) {
    return 1 + __builtin_ctzll((uint64_t)work->segments);
}

/* Copy 0 is the result itself. */
static char *result_copy(const job *work, int64_t copy) {
    if (copy == 0) return work->whole.result.start;
    return work->workspace + work->threads * work->blocking.end + (copy - 1) * work->copy_bytes;
}

/* Adds the elements of `part` in one copy to those in another. */
static void add_copy(const job *work, const problem *part, int64_t to, int64_t from) {
    int64_t offset = part->result.start - work->whole.result.start;
    bool is_column_major = part->result.column_step != part->result.width;
    output_view target = part->result;
    target.start = result_copy(work, to) + offset;
    target.row_step = is_column_major ? target.column_step : target.row_step;
    target.column_step = target.width;
    ig_copy_out(&target, result_copy(work, from) + offset, target.row_step, target.width,
                is_column_major ? part->columns : part->rows,
                is_column_major ? part->rows : part->columns, true);
}

/* Where piece `piece` of `pieces` starts. */
static int64_t cut_at(const job *work, int axis, int64_t piece, int64_t pieces) {
    int64_t size = work->sizes[axis];
    int64_t unit = work->units[axis];
    if (piece == 0 || piece == pieces) return piece ? size : 0;
    return ig_align_down((int64_t)((ig_wide)size * piece / pieces) + unit / 2, unit);
}

/* Runs one cut of the depth of `part` and the problems after it. The copies are a stack, where two
 * sums of equally many segments are added as soon as both are there. */
static void run_segments(const job *work, const problem *part, const batch_axis *axis, int64_t cut,
                         char *scratch) {
    int64_t top = cut * copies_per_cut(work);
    int64_t total = work->cuts[DEPTH] * work->segments;
    for (int64_t index = 0; index < work->segments; index++, top++) {
        int64_t start = cut_at(work, DEPTH, cut * work->segments + index, total);
        problem segment = *part;
        segment.depth = cut_at(work, DEPTH, cut * work->segments + index + 1, total) - start;
        segment.left = input_from(&part->left, 0, start);
        segment.right = input_from(&part->right, start, 0);
        segment.result.start =
            result_copy(work, top) + (part->result.start - work->whole.result.start);
        ig_multiply_blocked(&work->blocking, &segment, axis, scratch);
        for (int64_t pairs = index; pairs & 1; pairs /= 2, top--)
            add_copy(work, part, top - 1, top);
    }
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
                      int64_t depth_cut, char *scratch) {
    batch_axis series = work->batch[0];
    for (int64_t index = first; index < end; index += series.size) {
        problem current = *part;
        seek(work, &current, index);
        series.size = ig_lesser(end - index, work->batch[0].size - index % work->batch[0].size);
        if (work->segments > 1) series.size = 1;
        if (work->is_small)
            ig_multiply_small(&current, &series, scratch);
        else
            run_segments(work, &current, &series, depth_cut, scratch);
    }
}

static void run_share(void *argument, int64_t index, int thread) {
    const job *work = argument;
    int64_t depth_cut = index % work->cuts[DEPTH];
    int64_t starts[DEPTH];
    int64_t ends[DEPTH];
    for (int axis = COLUMNS; axis >= 0; axis--) {
        index /= work->cuts[axis + 1];
        int64_t piece = index % work->cuts[axis];
        starts[axis] = cut_at(work, axis, piece, work->cuts[axis]);
        ends[axis] = cut_at(work, axis, piece + 1, work->cuts[axis]);
    }
    problem part = {.left = input_from(&work->whole.left, starts[ROWS], 0),
                    .right = input_from(&work->whole.right, 0, starts[COLUMNS]),
                    .result = output_from(&work->whole.result, starts[ROWS], starts[COLUMNS]),
                    .rows = ends[ROWS] - starts[ROWS],
                    .depth = work->whole.depth,
                    .columns = ends[COLUMNS] - starts[COLUMNS]};
    run_batch(work, &part, starts[BATCH], ends[BATCH], depth_cut,
              work->workspace + thread * work->blocking.end);
}

/* Finishes the tree of segments. */
static void add_depth_cuts(const job *work) {
    problem flat = {.result = work->whole.result,
                    .rows = 1,
                    .columns = work->sizes[BATCH] * work->sizes[ROWS] * work->sizes[COLUMNS]};
    flat.result.column_step = flat.result.width;
    int64_t copies = copies_per_cut(work);
    for (int64_t gap = 1; gap < work->cuts[DEPTH]; gap *= 2)
        for (int64_t cut = 0; cut + gap < work->cuts[DEPTH]; cut += 2 * gap)
            add_copy(work, &flat, cut * copies, (cut + gap) * copies);
}

/* A product by columns is packed if its rows, which become columns, fill over half a panel. A plain
 * one is if the blocked driver would pack the same operand for the whole batch, and sum in one
 * segment. */
static bool plan_packed(packed_product *packed, const ig_matmul_step *step) {
    if (step->by_columns && step->rows * 4 <= PANEL_BYTES / 2) return false;
    if (!step->taps && !step->by_columns) {
        job work;
        plan_job(&work, step, 1, NULL);
        if (work.is_small || work.blocking.is_transposed || work.blocking.route != ROUTE_PANELS ||
            work.segments > 1 || step->depth > IG_MAX_PACKED_TERMS)
            return false;
    }
    ig_plan_packed(packed, step);
    return step->taps || packed->matrices == 1;
}

static bool describe_packing(const ig_matmul_step *step, ig_packed_form *packing) {
    packed_product packed;
    if (!plan_packed(&packed, step)) return false;
    ig_describe_packing(&packed, packing);
    return true;
}

static void pack(const ig_matmul_step *step, const void *shared, void *to, ig_pool *pool) {
    packed_product packed;
    ig_plan_packed(&packed, step);
    ig_pack_whole(&packed, shared, to, pool);
}

static void bind_packed(packed_product *packed, const ig_matmul_step *step,
                        const ig_matmul_memory *memory) {
    ig_plan_packed(packed, step);
    packed->left_start = step->by_columns ? memory->right : memory->left;
    packed->packed = memory->packed;
    packed->result.start = memory->result;
}

static size_t job_bytes(const job *work) {
    int64_t copies = work->cuts[DEPTH] * copies_per_cut(work) - 1;
    return (size_t)(work->threads * work->blocking.end + copies * work->copy_bytes);
}

static size_t workspace_bytes(const ig_matmul_step *step, int threads) {
    packed_product packed;
    int64_t bytes = plan_packed(&packed, step) ? threads * packed.end : 0;
    if (bytes && (step->taps || step->by_columns)) return (size_t)bytes;
    job work;
    plan_job(&work, step, threads, NULL);
    return (size_t)ig_larger(bytes, (int64_t)job_bytes(&work));
}

static const char *start_of(const ig_matrix *matrix, const void *buffer) {
    return (const char *)buffer + matrix->offset * ig_width(matrix->dtype);
}

static void run_job(job *work, const char *left, const char *right, void *result, void *workspace,
                    ig_pool *pool) {
    work->whole.left.start = work->blocking.is_transposed ? right : left;
    work->whole.right.start = work->blocking.is_transposed ? left : right;
    work->whole.result.start = result;
    work->workspace = workspace;
    if (work->part_count == 1) {
        run_batch(work, &work->whole, 0, work->sizes[BATCH], 0, workspace);
        return;
    }
    ig_pool_run(pool, work->part_count, run_share, work);
    add_depth_cuts(work);
}

static void run_whole(const ig_matmul_step *step, const ig_matmul_memory *memory, ig_pool *pool) {
    if (memory->packed) {
        packed_product packed;
        bind_packed(&packed, step, memory);
        int threads = ig_pool_threads(pool);
        packed.end += ig_spare_bytes(memory->workspace, (size_t)(threads * packed.end), threads);
        ig_multiply_packed(&packed, memory->workspace.start, pool);
        return;
    }
    job work;
    plan_job(&work, step, ig_pool_threads(pool), NULL);
    work.blocking.end += ig_spare_bytes(memory->workspace, job_bytes(&work), work.threads);
    run_job(&work, start_of(&step->left, memory->left), start_of(&step->right, memory->right),
            memory->result, memory->workspace.start, pool);
}

static size_t part_bytes(const ig_matmul_step *step) {
    packed_product packed;
    return plan_packed(&packed, step) ? (size_t)packed.end : workspace_bytes(step, 1);
}

/* Makes `part` the box, and returns the first of its rows, counting through the batch. */
static int64_t restrict_rows(ig_matmul_step *part, int axis_count, const ig_slice_box *box) {
    int64_t row = 0;
    for (int axis = 0; axis <= part->batch_rank; axis++) {
        bool is_batch = axis < part->batch_rank;
        int64_t *size = is_batch ? &part->batch_sizes[axis] : &part->rows;
        row *= *size;
        if (axis >= axis_count) continue;
        int64_t first = box->first[axis];
        row += first;
        *size = box->sizes[axis];
        part->left.offset +=
            first * (is_batch ? part->left.batch_strides[axis] : part->left.row_stride);
        part->right.offset += is_batch ? first * part->right.batch_strides[axis] : 0;
    }
    return row;
}

static void run_part(const ig_matmul_step *step, int axis_count, const ig_slice_box *box,
                     const ig_matmul_memory *memory) {
    ig_matmul_step part = *step;
    int64_t row = 0, column = 0;
    if (step->by_columns) {
        column = box->first[0];
        part.columns = box->sizes[0];
        part.right.offset += column * part.right.column_stride;
    } else {
        row = restrict_rows(&part, axis_count, box);
    }
    if (memory->packed) {
        packed_product packed;
        bind_packed(&packed, step, memory);
        int64_t count = step->by_columns ? part.columns : part.rows;
        for (int axis = 0; axis < part.batch_rank; axis++) count *= part.batch_sizes[axis];
        ig_multiply_packed_box(&packed, (ig_span){row + column, row + column + count},
                               (ig_span){0, packed.step.columns}, memory->workspace.start);
        return;
    }
    job outer, work;
    plan_job(&outer, step, 1, NULL);
    plan_job(&work, &part, 1, &outer);
    if (step->by_columns) work.whole.result.row_step = outer.whole.result.row_step;
    run_job(&work, start_of(&part.left, memory->left), start_of(&part.right, memory->right),
            (char *)memory->result + (row * step->columns + column) * ig_width(step->dtype),
            memory->workspace.start, NULL);
}

const ig_multiplier IG_PER_ISA(ig_multiplier) = {describe_packing, pack,       workspace_bytes,
                                                 run_whole,        part_bytes, run_part};
