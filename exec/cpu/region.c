#include "exec/cpu/region.h"

#include <string.h>

#include "exec/cpu/interpreter/launch.h"
#include "exec/cpu/packing.h"
#include "exec/system/thread.h"

/* A thread's state. It is followed by its table of the plan's buffers. */
typedef struct worker {
    bool has_started;
    ig_span valid[IG_MAX_INTERMEDIATES];
    int64_t origins[IG_MAX_INTERMEDIATES]; /* the position at which each window starts */
    int64_t period;                        /* that the table points into */
    char *windows, *frame, *emitted_frame;
    int64_t spent[IG_MAX_MEMBERS]; /* nanoseconds, in a timed run */
    void *buffers[];
} worker;

typedef struct job {
    const ig_cpu_program *program;
    int first;
    const ig_region *region;
    const ig_region_memory *memory;
    ig_flag *faults;
    bool is_timed;
    char *workspace, *emitted;
    int64_t spacing, emitted_spacing;   /* of the threads' parts */
    const void *packed[IG_MAX_MEMBERS]; /* of each matmul */
} job;

static int64_t whole_lines(size_t bytes) { return ig_align_up((int64_t)bytes, IG_CACHE_LINE); }

/* The largest frame of any of the region's kernels, in their interpreted or emitted forms. */
static int64_t frame_bytes(const ig_cpu_program *program, int first, bool emitted) {
    int end = program->first_kernels[first + ig_steps_joined(&program->plan->steps[first])];
    int64_t most = 0;
    for (int k = program->first_kernels[first]; k < end; k++) {
        const ig_promotion *kernel = &program->kernels[k];
        if (!emitted || kernel->fastest != kernel->interpreted)
            most = ig_larger(most, whole_lines(ig_launch_bytes(
                                       emitted ? kernel->fastest : kernel->interpreted, 1)));
    }
    return most;
}

ig_region_memory ig_lay_out_region(const ig_cpu_program *program, int first) {
    const ig_plan *plan = program->plan;
    const ig_step *steps = &plan->steps[first];
    const ig_region *region = steps->region;
    ig_region_memory memory = {.threads = (int)ig_lesser(plan->target.threads, region->tile_count)};
    int64_t frame = frame_bytes(program, first, false);
    for (int k = 0; k < region->member_count; k++) {
        memory.packed[k + 1] = memory.packed[k];
        if (steps[k].kind == IG_STEP_SORT)
            frame = ig_larger(frame, whole_lines(program->sorter->part_bytes(&steps[k].sort)));
        if (steps[k].kind != IG_STEP_MATMUL) continue;
        frame = ig_larger(frame, whole_lines(program->multiplier->part_bytes(&steps[k].matmul)));
        memory.packed[k + 1] += ig_packing_room(program, first + k, true);
    }
    memory.windows = whole_lines(sizeof(worker) + sizeof(void *) * (size_t)plan->buffer_count);
    memory.frame = memory.windows + region->thread_bytes;
    memory.thread_bytes = memory.frame + frame;
    memory.bytes = (size_t)(memory.threads * memory.thread_bytes);
    return memory;
}

size_t ig_region_scratch_bytes(const ig_cpu_program *program, int first) {
    return (size_t)(frame_bytes(program, first, true) * program->regions[first]->threads);
}

static worker *worker_at(const job *run, int thread) {
    return (worker *)(run->workspace + thread * run->spacing);
}

static const ig_step *step_of(const job *run, int member) {
    return &run->program->plan->steps[run->first + member];
}

static worker *enter_worker(const job *run, int thread) {
    worker *self = worker_at(run, thread);
    if (self->has_started) return self;
    *self = (worker){.has_started = true,
                     .windows = (char *)self + run->memory->windows,
                     .frame = (char *)self + run->memory->frame};
    if (run->emitted) self->emitted_frame = run->emitted + thread * run->emitted_spacing;
    for (int member = 0; member < run->region->member_count; member++) {
        int buffers[IG_MAX_ACCESSES], count = ig_step_buffers(step_of(run, member), buffers);
        for (int k = 0; k < count; k++)
            if (buffers[k] != IG_NONE)
                self->buffers[buffers[k]] = run->program->buffers[buffers[k]];
    }
    return self;
}

/* Where a window has a position, or would have it if it reached that far. */
static char *address_in_window(const job *run, const worker *self, int k, int64_t position) {
    const ig_intermediate *own = &run->region->intermediates[k];
    return self->windows + own->offset +
           (position - self->origins[k]) * ig_width(run->program->plan->buffers[own->buffer].dtype);
}

static void enter_period(const job *run, worker *self, int64_t period) {
    self->period = period;
    for (int k = 0; k < run->region->intermediate_count; k++) {
        const ig_intermediate *own = &run->region->intermediates[k];
        self->buffers[own->buffer] = address_in_window(run, self, k, period * own->count);
    }
}

static bool fits_windows(const ig_region *region, const ig_tile *tile) {
    for (int k = 0; k < region->intermediate_count; k++)
        if (ig_span_length(tile->touched[k]) + IG_WINDOW_ALIGNMENT >
            region->intermediates[k].capacity)
            return false;
    return true;
}

/* A window moves only when the tile would run out of it, and takes along what is used again. */
static void slide_windows(const job *run, worker *self, const ig_tile *tile) {
    for (int k = 0; k < run->region->intermediate_count; k++) {
        ig_span touched = tile->touched[k], reused = tile->reused[k];
        if (touched.first >= self->origins[k] &&
            touched.end <= self->origins[k] + run->region->intermediates[k].capacity)
            continue;
        const char *start = address_in_window(run, self, k, reused.first);
        const char *end = address_in_window(run, self, k, reused.end);
        self->origins[k] = ig_align_down(touched.first, IG_WINDOW_ALIGNMENT);
        if (start != end)
            memmove(address_in_window(run, self, k, reused.first), start, (size_t)(end - start));
    }
}

/* False if the box misses the partition. */
static bool intersect(const ig_partition *partition, const ig_member *member,
                      const ig_slice_box *box, int64_t *first, int64_t *end) {
    for (int axis = 0; axis < partition->kernel->rank; axis++) {
        first[axis] = 0;
        end[axis] = partition->kernel->sizes[axis];
    }
    for (int k = 0; k < member->axis_count; k++) {
        int axis = member->axes[k];
        int64_t start = box->first[k] - partition->first[axis];
        first[axis] = ig_larger(start, 0);
        end[axis] = ig_lesser(start + box->sizes[k], end[axis]);
        if (first[axis] >= end[axis]) return false;
    }
    return true;
}

static void run_kernel(const job *run, worker *self, int member, const ig_slice_box *box) {
    const ig_step *step = step_of(run, member);
    const ig_promotion *kernels =
        &run->program->kernels[run->program->first_kernels[run->first + member]];
    for (int k = 0; k < step->partition_count; k++) {
        int64_t first[IG_MAX_AXES], end[IG_MAX_AXES];
        if (!intersect(&step->partitions[k], &run->region->members[member], box, first, end))
            continue;
        bool is_emitted = self->emitted_frame && kernels[k].fastest != kernels[k].interpreted;
        ig_launch_box(is_emitted ? kernels[k].fastest : kernels[k].interpreted, self->buffers,
                      run->faults, is_emitted ? self->emitted_frame : self->frame, first, end);
    }
}

static void *element_of(const job *run, const worker *self, int buffer, int64_t position) {
    if (buffer == IG_NONE) return NULL;
    return (char *)self->buffers[buffer] +
           position * ig_width(run->program->plan->buffers[buffer].dtype);
}

static void run_sort(const job *run, worker *self, int member, const ig_slice_box *box) {
    ig_sort_step part = step_of(run, member)->sort;
    int64_t row = box->first[0];
    part.rows = box->sizes[0];
    run->program->sorter->run(&part, element_of(run, self, part.input, row * part.length),
                              element_of(run, self, part.values, row * part.kept),
                              element_of(run, self, part.indices, row * part.kept), self->frame,
                              NULL);
}

static void run_matmul(const job *run, worker *self, int member, const ig_slice_box *box) {
    const ig_matmul_step *step = &step_of(run, member)->matmul;
    ig_matmul_memory memory = {self->buffers[step->left.buffer],
                               self->buffers[step->right.buffer],
                               run->packed[member],
                               self->buffers[step->result],
                               {.start = self->frame}};
    run->program->multiplier->run_part(step, run->region->members[member].axis_count, box, &memory);
}

static void run_member(const job *run, worker *self, int member, ig_span slices) {
    for (ig_slice_box box; ig_take_box(&run->region->members[member], &slices, &box);) {
        if (box.period != self->period) enter_period(run, self, box.period);
        switch (step_of(run, member)->kind) {
        case IG_STEP_KERNEL: run_kernel(run, self, member, &box); break;
        case IG_STEP_SORT: run_sort(run, self, member, &box); break;
        case IG_STEP_BUILD: break; /* it is never a member */
        case IG_STEP_MATMUL: run_matmul(run, self, member, &box); break;
        }
    }
}

/* Adds `weight` times the time since `*since` to `*spent`. */
static void count_time(int64_t *spent, int64_t *since, int weight) {
    int64_t now = ig_nanoseconds();
    *spent += weight * (now - *since);
    *since = now;
}

static void run_tile(void *argument, int64_t index, int thread) {
    const job *run = argument;
    const ig_region *region = run->region;
    worker *self = enter_worker(run, thread);
    ig_tile tile;
    ig_infer_bounds(region, index, self->valid, &tile);
    if (!fits_windows(region, &tile)) {
        memset(self->valid, 0, sizeof self->valid);
        ig_infer_bounds(region, index, self->valid, &tile);
    }
    slide_windows(run, self, &tile);
    enter_period(run, self, 0);
    int64_t since = run->is_timed ? ig_nanoseconds() : 0;
    for (int member = 0; member < region->member_count; member++) {
        run_member(run, self, member, tile.slices[member]);
        if (run->is_timed) count_time(&self->spent[member], &since, 1);
    }
}

void ig_run_region(const ig_cpu_program *program, int first, ig_flag *faults, ig_scratch workspace,
                   ig_scratch emitted, ig_pool *pool, int64_t *spent) {
    job run = {.program = program,
               .first = first,
               .region = program->plan->steps[first].region,
               .memory = program->regions[first],
               .is_timed = spent,
               .workspace = workspace.start,
               .emitted = emitted.start};
    run.spacing = ig_align_down((int64_t)workspace.bytes / run.memory->threads, IG_CACHE_LINE);
    run.emitted_spacing =
        ig_align_down((int64_t)emitted.bytes / run.memory->threads, IG_CACHE_LINE);
    run.faults = faults;
    int64_t since = spent ? ig_nanoseconds() : 0;
    for (int member = 0; member < run.region->member_count; member++) {
        const int64_t *room = &run.memory->packed[member];
        if (room[1] == room[0]) continue;
        run.packed[member] = ig_packed_operand(program, first + member,
                                               run.workspace + workspace.bytes + room[0], pool);
        if (spent) count_time(&spent[member], &since, run.memory->threads);
    }
    for (int thread = 0; thread < run.memory->threads; thread++)
        worker_at(&run, thread)->has_started = false;
    ig_pool_run(pool, run.region->tile_count, run_tile, &run);
    for (int thread = 0; spent && thread < run.memory->threads; thread++) {
        const worker *each = worker_at(&run, thread);
        for (int member = 0; each->has_started && member < run.region->member_count; member++)
            spent[member] += each->spent[member];
    }
}
