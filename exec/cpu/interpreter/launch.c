#include "exec/cpu/interpreter/launch.h"

#include <stdatomic.h>
#include <string.h>

#include "exec/cpu/interpreter/assembler.h"
#include "exec/cpu/interpreter/interpret.h"
#include "exec/system/thread.h"

enum { PROBED_POINTS = 128, MOST_PROBED_ROWS = 64 };

typedef struct launch {
    const ig_bytecode *bytecode;
    void *const *buffers;
    ig_flag *faults;
    char *frames;
    int64_t frame_bytes;
    char *shared; /* the parts' totals or bins, or the total that a chained scan has reached */
    atomic_int_fast64_t next_part, parts_totalled;
} launch;

static int64_t header_bytes(const ig_bytecode *bytecode) {
    size_t tables = (sizeof(void *) + sizeof(ig_memo)) * (size_t)bytecode->operand_count;
    return ig_round_up((int64_t)(sizeof(ig_thread_frame) + tables), IG_CACHE_LINE);
}

static int64_t hits_bytes(const ig_bytecode *bytecode) {
    return bytecode->hits.places ? ig_round_up(ig_hits_bytes(bytecode->hits), IG_CACHE_LINE) : 0;
}

static int64_t filtered_bytes(const ig_schedule *schedule) {
    return schedule->shares > 1 ? 2 * ig_filtered_bytes(schedule->tilings[true].width) : 0;
}

static int64_t replicas_bytes(const ig_bytecode *bytecode) {
    return bytecode->bin_bytes * bytecode->schedule->replicas;
}

/* A chained scan keeps a second set of row values for its upsweep. */
static int64_t frame_bytes(const ig_bytecode *bytecode) {
    const ig_schedule *schedule = bytecode->schedule;
    return header_bytes(bytecode) + bytecode->argument_bytes + bytecode->register_bytes +
           bytecode->row_bytes * (schedule->split == IG_SPLIT_CHAINED ? 2 : 1) +
           (schedule->split == IG_SPLIT_BINS ? replicas_bytes(bytecode) : 0) +
           hits_bytes(bytecode) + filtered_bytes(schedule);
}

static int frame_count(const ig_bytecode *bytecode, int threads) {
    return bytecode->schedule->threads > 1 ? threads : 1;
}

size_t ig_launch_bytes(const ig_bytecode *bytecode, int threads) {
    const ig_schedule *schedule = bytecode->schedule;
    int64_t shared = schedule->split == IG_SPLIT_PARTIALS ? schedule->kept_boxes * schedule->parts
                                                          : schedule->split == IG_SPLIT_CHAINED;
    int64_t bins = schedule->split == IG_SPLIT_ORDERED_BINS ? schedule->parts : 0;
    return (size_t)(frame_bytes(bytecode) * frame_count(bytecode, threads) +
                    shared * bytecode->row_bytes + bins * replicas_bytes(bytecode));
}

/* Emitted code may have the length of a box on `axis` built in. */
static int64_t granularity(const ig_bytecode *bytecode, int axis) {
    return bytecode->fixed_axes >> axis & 1 ? bytecode->schedule->box[axis] : 1;
}

static void fill(const ig_bytecode *bytecode, void *to, int64_t count, int width, ig_bits bits) {
    bytecode->loops->copy_loops->copy[__builtin_ctz((unsigned)width)](
        &(ig_strided){to, 0, 1}, &(ig_strided){&bits, 0, 0}, 1, count);
}

static ig_thread_frame *frame_at(const launch *run, int thread) {
    return (ig_thread_frame *)(run->frames + thread * run->frame_bytes);
}

static int target_of(const ig_bytecode *bytecode, const ig_instruction *scatter) {
    return bytecode->kernel->accesses[scatter->access].buffer;
}

/* Adding +0 would change a -0 in the target. */
static ig_bits empty_bin(const ig_instruction *scatter) {
    return ig_sums_floats(scatter->combine, scatter->dtype)
               ? ig_float_bits(scatter->dtype, -0.0)
               : ig_identity(scatter->combine, scatter->dtype);
}

static void enter_bins(ig_thread_frame *frame, char *bins) {
    const ig_bytecode *bytecode = frame->bytecode;
    frame->bins = bins;
    for (int number = 0; number < bytecode->kernel->instruction_count; number++) {
        const ig_instruction *instruction = &bytecode->kernel->instructions[number];
        for (int replica = 0;
             instruction->op == IG_OP_SCATTER && replica < bytecode->schedule->replicas; replica++)
            fill(bytecode,
                 frame->bins + replica * bytecode->bin_bytes +
                     bytecode->bin_offsets[instruction->access],
                 bytecode->plan->buffers[target_of(bytecode, instruction)].count,
                 ig_width(instruction->dtype), empty_bin(instruction));
    }
}

static ig_thread_frame *enter_frame(const launch *run, int thread) {
    const ig_bytecode *bytecode = run->bytecode;
    ig_thread_frame *frame = frame_at(run, thread);
    if (frame->bytecode) return frame;
    frame->bytecode = bytecode;
    frame->rank = bytecode->kernel->rank;
    frame->buffers = run->buffers;
    frame->faults = run->faults;
    frame->operands = (void **)(frame + 1);
    frame->memos = (ig_memo *)(frame->operands + bytecode->operand_count);
    frame->arguments = (int64_t *)((char *)frame + header_bytes(bytecode));
    frame->registers = (char *)frame->arguments + bytecode->argument_bytes;
    frame->rows = frame->registers + bytecode->register_bytes;
    frame->bins = NULL;
    frame->hits = bytecode->hits.places ? (ig_hits *)(frame->rows + bytecode->row_bytes) : NULL;
    frame->filtered = bytecode->schedule->shares > 1
                          ? frame->rows + bytecode->row_bytes + hits_bytes(bytecode)
                          : NULL;
    frame->start[IG_NO_AXIS] = 0;
    frame->end[IG_NO_AXIS] = 1;
    for (int number = 0; number < bytecode->operand_count; number++) {
        const ig_operand *operand = &bytecode->operands[number];
        frame->operands[number] =
            operand->literal ? (void *)operand->literal : frame->registers + operand->offset;
        frame->memos[number].start = NULL;
    }
    if (bytecode->schedule->split == IG_SPLIT_BINS)
        enter_bins(frame, frame->rows + bytecode->row_bytes);
    return frame;
}

static void enter_box(ig_thread_frame *frame, int64_t kept_box, int64_t part) {
    const ig_kernel *kernel = frame->bytecode->kernel;
    const int64_t *box = frame->bytecode->schedule->box;
    for (int axis = kernel->rank - 1; axis >= 0; axis--) {
        int64_t *number = ig_is_row_axis(kernel, axis) ? &part : &kept_box;
        frame->start[axis] = 0;
        if (*number) {
            int64_t count = ig_divide_up(kernel->sizes[axis], box[axis]);
            frame->start[axis] = *number % count * box[axis];
            *number /= count;
        }
        frame->end[axis] = ig_lesser(frame->start[axis] + box[axis], kernel->sizes[axis]);
    }
}

static void clear_totals(const ig_bytecode *bytecode, char *rows) {
    int64_t count = bytecode->schedule->kept_points;
    for (int number = 0; number < bytecode->total_count; number++) {
        const ig_total *total = &bytecode->totals[number];
        if (total->loops->wide.width)
            total->loops->wide.start(rows + total->offset, count);
        else
            fill(bytecode, rows + total->offset, count, total->width, total->identity);
        if (total->errors != IG_NONE) fill(bytecode, rows + total->errors, count, total->width, 0);
        if (total->places != IG_NONE) fill(bytecode, rows + total->places, count, 8, 0);
    }
}

static void merge_totals(const ig_bytecode *bytecode, char *rows, const char *later) {
    int64_t count = bytecode->schedule->kept_points;
    for (int number = 0; number < bytecode->total_count; number++) {
        const ig_total *total = &bytecode->totals[number];
        ig_tile_block row = {1, count, count, 0};
        if (total->loops->wide.width)
            total->loops->wide.merge(rows + total->offset, later + total->offset, count);
        else if (total->errors != IG_NONE)
            total->loops->sum[IG_ACROSS_ROWS](rows + total->offset, rows + total->errors, 0,
                                              later + total->offset, &row);
        else if (total->places == IG_NONE)
            total->loops->fold[IG_ACROSS_ROWS](rows + total->offset, 0, later + total->offset,
                                               &row);
        else
            total->loops->merge_found(rows + total->offset, (int64_t *)(rows + total->places),
                                      later + total->offset,
                                      (const int64_t *)(later + total->places), count);
    }
}

static void round_wide_totals(const ig_bytecode *bytecode, char *rows) {
    for (int number = 0; number < bytecode->total_count; number++) {
        const ig_total *total = &bytecode->totals[number];
        if (total->loops->wide.width)
            total->loops->wide.round(rows + total->values, rows + total->offset,
                                     bytecode->schedule->kept_points);
    }
}

static void run_routines(ig_thread_frame *frame, int first, int end) {
    const ig_bytecode *bytecode = frame->bytecode;
    if (frame->hits) ig_clear_hits(frame->hits, bytecode->hits);
    for (int number = first; number < end; number++) {
        if (number > 0) round_wide_totals(bytecode, frame->rows);
        ig_interpret(frame, &bytecode->routines[number]);
    }
    if (bytecode->streams) bytecode->loops->copy_loops->fence();
}

static ig_span share_of(const ig_bytecode *bytecode, int64_t share) {
    const ig_kernel *kernel = bytecode->kernel;
    int64_t limit = kernel->accesses[ig_find_instruction(kernel, IG_OP_SCATTER)->access].limit;
    int64_t length = ig_divide_up(limit, bytecode->schedule->shares);
    return (ig_span){share * length, (share + 1) * length};
}

static void run_box(void *argument, int64_t task, int thread) {
    const launch *run = argument;
    const ig_bytecode *bytecode = run->bytecode;
    const ig_schedule *schedule = bytecode->schedule;
    bool partial = schedule->split == IG_SPLIT_PARTIALS;
    ig_thread_frame *frame = enter_frame(run, thread);
    if (schedule->shares > 1) {
        frame->share = share_of(bytecode, task % schedule->shares);
        task /= schedule->shares;
    }
    enter_box(frame, task / schedule->parts, task % schedule->parts);
    if (schedule->split == IG_SPLIT_ORDERED_BINS)
        enter_bins(frame, run->shared + task * replicas_bytes(bytecode));
    if (partial) frame->rows = run->shared + task * bytecode->row_bytes;
    clear_totals(bytecode, frame->rows);
    run_routines(frame, 0, partial ? 1 : bytecode->routine_count);
}

static void finish_partials(void *argument, int64_t kept_box, int thread) {
    const launch *run = argument;
    const ig_bytecode *bytecode = run->bytecode;
    ig_thread_frame *frame = enter_frame(run, thread);
    enter_box(frame, kept_box, 0);
    frame->rows = run->shared + kept_box * bytecode->schedule->parts * bytecode->row_bytes;
    for (int64_t part = 1; part < bytecode->schedule->parts; part++)
        merge_totals(bytecode, frame->rows, frame->rows + part * bytecode->row_bytes);
    run_routines(frame, 1, bytecode->routine_count);
}

/* Parts are taken in order, so the one that this waits for is always running. The upsweep brings a
 * part into the cache, so memory is read only once. */
static void run_chained(void *argument, int64_t unused, int thread) {
    (void)unused;
    launch *run = argument;
    const ig_bytecode *bytecode = run->bytecode;
    int64_t parts = bytecode->schedule->parts, task = atomic_fetch_add(&run->next_part, 1);
    ig_thread_frame *frame = enter_frame(run, thread);
    char *carried = frame->rows, *upswept = carried + bytecode->row_bytes;
    enter_box(frame, task / parts, task % parts);
    frame->rows = upswept;
    clear_totals(bytecode, upswept);
    ig_interpret(frame, &bytecode->upsweep);
    frame->rows = carried;

    /* The turn passes the shared totals on, from each release to the next acquire. */
    ig_spin spin = {0};
    while (atomic_load_explicit(&run->parts_totalled, memory_order_acquire) != task)
        ig_spin_within(&spin, INT64_MAX);
    if (task % parts == 0) clear_totals(bytecode, run->shared);
    memcpy(carried, run->shared,
           (size_t)(bytecode->schedule->kept_points * bytecode->totals->width));
    merge_totals(bytecode, run->shared, upswept);
    atomic_store_explicit(&run->parts_totalled, task + 1, memory_order_release);
    run_routines(frame, 0, 1);
}

static void merge_bins(const launch *run, const char *bins) {
    const ig_bytecode *bytecode = run->bytecode;
    for (int number = 0; number < bytecode->kernel->instruction_count; number++) {
        const ig_instruction *scatter = &bytecode->kernel->instructions[number];
        if (scatter->op != IG_OP_SCATTER) continue;
        int target = target_of(bytecode, scatter);
        int64_t count = bytecode->plan->buffers[target].count;
        const ig_accumulator *loops = ig_accumulator_for(bytecode, scatter, scatter->dtype);
        for (int replica = 0; replica < bytecode->schedule->replicas; replica++)
            loops->fold[IG_ACROSS_ROWS](run->buffers[target], 0,
                                        bins + replica * bytecode->bin_bytes +
                                            bytecode->bin_offsets[scatter->access],
                                        &(ig_tile_block){1, count, count, 0});
    }
}

/* Finishes a reduction of a few rows if their first points decide it, as they often do for truths.
 * That takes a fraction of what waking the threads would. */
static bool finish_by_probing(const launch *run) {
    const ig_bytecode *bytecode = run->bytecode;
    const ig_kernel *kernel = bytecode->kernel;
    const ig_schedule *schedule = bytecode->schedule;
    if (!bytecode->routines->early_exit ||
        schedule->kept_boxes * schedule->kept_points > MOST_PROBED_ROWS)
        return false;
    ig_thread_frame *frame = enter_frame(run, 0);
    for (int64_t box = 0; box < schedule->kept_boxes; box++) {
        enter_box(frame, box, 0);
        int64_t room = PROBED_POINTS;
        for (int axis = kernel->rank - 1; axis >= 0; axis--) {
            if (!ig_is_row_axis(kernel, axis)) continue;
            frame->end[axis] =
                ig_lesser(frame->end[axis], ig_round_up(room, granularity(bytecode, axis)));
            room = ig_larger(room / frame->end[axis], 1);
        }
        frame->rows = run->shared + box * bytecode->row_bytes;
        clear_totals(bytecode, frame->rows);
        ig_interpret(frame, bytecode->routines);
        if (!ig_can_exit_early(frame, bytecode->routines)) return false;
    }
    for (int64_t box = 0; box < schedule->kept_boxes; box++) {
        enter_box(frame, box, 0);
        frame->rows = run->shared + box * bytecode->row_bytes;
        run_routines(frame, 1, bytecode->routine_count);
    }
    return true;
}

static void run_tasks(ig_pool *pool, int64_t count, ig_task *task, launch *run) {
    if (count == 1)
        task(run, 0, 0);
    else
        ig_pool_run(pool, count, task, run);
}

void ig_launch(const ig_bytecode *bytecode, void *const *buffers, ig_flag *faults,
               ig_scratch scratch, ig_pool *pool) {
    const ig_schedule *schedule = bytecode->schedule;
    if (schedule->threads == 1) pool = NULL;
    int frames = pool ? ig_pool_threads(pool) : 1;
    launch run = {.bytecode = bytecode,
                  .buffers = buffers,
                  .frames = scratch.start,
                  .frame_bytes = frame_bytes(bytecode)};
    if (pool) run.frame_bytes += ig_spare_bytes(scratch, ig_launch_bytes(bytecode, frames), frames);
    run.faults = faults;
    run.shared = run.frames + frames * run.frame_bytes;
    for (int thread = 0; thread < frames; thread++) frame_at(&run, thread)->bytecode = NULL;
    if (schedule->split == IG_SPLIT_PARTIALS && finish_by_probing(&run)) return;
    run_tasks(pool, ig_task_count(schedule),
              schedule->split == IG_SPLIT_CHAINED ? run_chained : run_box, &run);
    if (schedule->split == IG_SPLIT_PARTIALS)
        run_tasks(pool, schedule->kept_boxes, finish_partials, &run);
    for (int thread = 0; thread < frames && schedule->split == IG_SPLIT_BINS; thread++)
        if (frame_at(&run, thread)->bytecode) merge_bins(&run, frame_at(&run, thread)->bins);
    for (int64_t part = 0; part < schedule->parts && schedule->split == IG_SPLIT_ORDERED_BINS;
         part++)
        merge_bins(&run, run.shared + part * replicas_bytes(bytecode));
}

/* Moves to the schedule's next box within `first` to `end`. */
static bool next_box(ig_thread_frame *frame, const int64_t *first, const int64_t *end) {
    const int64_t *box = frame->bytecode->schedule->box;
    for (int axis = frame->rank - 1; axis >= 0; axis--) {
        bool has_more = frame->end[axis] < end[axis];
        frame->start[axis] = has_more ? frame->end[axis] : first[axis];
        frame->end[axis] = ig_lesser(frame->start[axis] + box[axis], end[axis]);
        if (has_more) return true;
    }
    return false;
}

void ig_launch_box(const ig_bytecode *bytecode, void *const *buffers, ig_flag *faults,
                   void *workspace, const int64_t *first, const int64_t *end) {
    launch run = {.bytecode = bytecode, .buffers = buffers, .frames = workspace};
    run.faults = faults;
    frame_at(&run, 0)->bytecode = NULL;
    ig_thread_frame *frame = enter_frame(&run, 0);
    for (int axis = 0; axis < frame->rank; axis++) {
        frame->start[axis] = first[axis];
        frame->end[axis] = ig_lesser(first[axis] + bytecode->schedule->box[axis], end[axis]);
    }
    do {
        clear_totals(bytecode, frame->rows);
        run_routines(frame, 0, bytecode->routine_count);
    } while (next_box(frame, first, end));
}
