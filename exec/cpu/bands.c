#include "exec/cpu/bands.h"

#include <stdlib.h>

#include "exec/cpu/launch.h"
#include "exec/cpu/scale.h"
#include "exec/thread.h"

enum {
    SMALLEST_HANDOVER =
        IG_SCALED(2 << 20),            /* bytes; a smaller buffer stays in the cores' L2 anyway */
    BAND_BYTES = IG_SCALED(256 << 10), /* of the largest buffer; two or three of them fit in L2 */
    MOST_HANDOVERS = 2 * IG_LONGEST_CHAIN,
    SLACK = 1024, /* loads in place read to the end of a lane group */
};

/* The most that a chain's bands may compute, over what its kernels would alone. */
static const double MOST_OVERLAP = 1.3;

typedef struct span {
    int64_t first, end;
} span;

/* A buffer that one kernel of the chain writes, and only later ones read. */
typedef struct handover {
    int buffer, writer;
    int64_t unit; /* the elements for each step along the writer's first axis */
    span needed;  /* elements */
} handover;

typedef struct walk {
    const ig_plan *plan;
    int length, handover_count;
    const ig_step *steps;
    int64_t tile_widths[IG_LONGEST_CHAIN]; /* where tiles run along the first axis; otherwise 0 */
    handover handovers[MOST_HANDOVERS];
    span ranges[IG_LONGEST_CHAIN];
} walk;

static handover *find_handover(walk *self, int buffer) {
    for (int k = 0; k < self->handover_count; k++)
        if (self->handovers[k].buffer == buffer) return &self->handovers[k];
    return NULL;
}

static span extent_of(const ig_kernel *kernel, const ig_map *map, span range) {
    span extent = {map->offset, map->offset + 1};
    for (int axis = 0; axis < kernel->rank; axis++) {
        span along = axis ? (span){0, kernel->sizes[axis]} : range;
        int64_t from = along.first * map->strides[axis], to = (along.end - 1) * map->strides[axis];
        extent.first += ig_lesser(from, to);
        extent.end += ig_larger(from, to);
    }
    return extent;
}

/* Whether each step along the first axis writes the next `unit` elements of the whole buffer. */
static bool writes_in_order(const ig_plan *plan, const ig_kernel *kernel,
                            const ig_instruction *store) {
    const ig_access *access = &kernel->accesses[store->access];
    span first = extent_of(kernel, &access->map, (span){0, 1});
    int64_t unit = access->map.strides[0], count = plan->buffers[access->buffer].count;
    return first.first == 0 && first.end == unit && unit * kernel->sizes[0] == count &&
           ig_kernel_points(kernel, store->varies) == count;
}

/* False if the steps cannot be a chain. */
static bool begin_walk(walk *self, const ig_plan *plan, const ig_step *steps, int length) {
    self->plan = plan;
    self->steps = steps;
    self->length = length;
    self->handover_count = 0;
    for (int k = 0; k < length; k++) {
        const ig_kernel *kernel = &steps[k].kernel;
        if (steps[k].kind != IG_STEP_KERNEL || kernel->kind == IG_KERNEL_SCATTER ||
            ig_is_row_axis(kernel, 0))
            return false;
        self->tile_widths[k] = 0;
        for (int number = 0; number < kernel->instruction_count; number++) {
            const ig_instruction *is = &kernel->instructions[number];
            if (is->access == IG_NONE) continue;
            const ig_access *access = &kernel->accesses[is->access];
            if (is->op != IG_OP_LOAD && find_handover(self, access->buffer)) return false;
            if (is->op != IG_OP_STORE || k == length - 1) continue;
            if (self->handover_count == MOST_HANDOVERS || !writes_in_order(plan, kernel, is))
                return false;
            self->handovers[self->handover_count++] =
                (handover){access->buffer, k, access->map.strides[0], {0, 0}};
        }
    }
    return true;
}

static span joined(span a, span b) {
    if (a.first == a.end) return b;
    return b.first == b.end ? a : (span){ig_lesser(a.first, b.first), ig_larger(a.end, b.end)};
}

/* No tile of the range is narrower than a lane group, unless the kernel's own last tile is. */
static span in_whole_groups(span range, int64_t size, int64_t tile_width) {
    range.first -= range.first % IG_LANE_GROUP;
    range.end = ig_round_up(range.end, IG_LANE_GROUP);
    return range.end + IG_LANE_GROUP <= size ? range
                                             : (span){range.first - range.first % tile_width, size};
}

/* Finds each kernel's range, and what each handover must hold, for a band of the last kernel. */
static void walk_back(walk *self, span band) {
    for (int k = 0; k < self->handover_count; k++) self->handovers[k].needed = (span){0, 0};
    for (int k = self->length - 1; k >= 0; k--) {
        const ig_kernel *kernel = &self->steps[k].kernel;
        span range = k == self->length - 1 ? band : (span){0, 0};
        handover *end = self->handovers + self->handover_count;
        for (const handover *own = self->handovers; own < end; own++)
            if (own->writer == k)
                range = joined(range, (span){own->needed.first / own->unit,
                                             ig_divide_up(own->needed.end, own->unit)});
        if (range.first < range.end && k < self->length - 1 && self->tile_widths[k])
            range = in_whole_groups(range, kernel->sizes[0], self->tile_widths[k]);
        self->ranges[k] = range;
        for (int access = 0; access < kernel->access_count && range.first < range.end; access++) {
            handover *used = find_handover(self, kernel->accesses[access].buffer);
            if (used)
                used->needed =
                    joined(used->needed, extent_of(kernel, &kernel->accesses[access].map, range));
        }
    }
}

static int64_t bytes_of(const walk *self, const handover *held, int64_t elements) {
    return elements * ig_width(self->plan->buffers[held->buffer].dtype);
}

/* Bands run in any order, so the last kernel must not write over what an earlier one reads. */
static bool spoils_input(walk *self) {
    const ig_kernel *last = &self->steps[self->length - 1].kernel;
    const ig_buffer *buffers = self->plan->buffers;
    for (int number = 0; number < last->instruction_count; number++) {
        if (last->instructions[number].op != IG_OP_STORE) continue;
        int slot = buffers[last->accesses[last->instructions[number].access].buffer].slot;
        for (int k = 0; k < self->length - 1; k++)
            for (int access = 0; access < self->steps[k].kernel.access_count; access++) {
                int buffer = self->steps[k].kernel.accesses[access].buffer;
                if (buffer != IG_NONE && buffers[buffer].slot == slot &&
                    !find_handover(self, buffer))
                    return true;
            }
    }
    return false;
}

/* The band for the steps as a chain, or 0 if that is unsafe or would not pay. */
static int64_t choose_band(const ig_plan *plan, int first, int length, const span *lives) {
    walk self;
    if (!begin_walk(&self, plan, &plan->steps[first], length) || spoils_input(&self)) return 0;
    int64_t size = self.steps[length - 1].kernel.sizes[0], largest = 0;
    for (const handover *held = self.handovers; held < self.handovers + self.handover_count;
         held++) {
        span life = lives[held->buffer];
        if (life.first != first + held->writer || life.end > first + length) return 0;
        largest = ig_larger(largest, bytes_of(&self, held, plan->buffers[held->buffer].count));
    }
    if (largest < SMALLEST_HANDOVER) return 0;
    int64_t band = ig_divide_up(size, ig_divide_up(largest, BAND_BYTES));
    walk_back(&self, (span){(size - band) / 2, (size + band) / 2});
    for (int k = 0; k < length; k++) {
        double share = (double)(self.ranges[k].end - self.ranges[k].first) /
                       (double)self.steps[k].kernel.sizes[0];
        if (share == 0 || share > MOST_OVERLAP * (double)band / (double)size) return 0;
    }
    return band;
}

static void note_use(span *lives, int buffer, int step) {
    if (buffer != IG_NONE) lives[buffer] = joined(lives[buffer], (span){step, step + 1});
}

/* The steps that each buffer is used in. */
static void find_lives(const ig_plan *plan, span *lives) {
    for (int step = 0; step < plan->step_count; step++) {
        int buffers[IG_MAX_ACCESSES], count = ig_step_buffers(&plan->steps[step], buffers);
        for (int k = 0; k < count; k++) note_use(lives, buffers[k], step);
    }
    for (int buffer = 0; buffer < plan->buffer_count; buffer++)
        if (plan->buffers[buffer].outlives_uses) note_use(lives, buffer, plan->step_count);
}

bool ig_find_chains(const ig_plan *plan, ig_chain *chains) {
    bool is_large = false;
    for (int step = 0; step < plan->step_count; step++) chains[step].length = 1;
    for (int slot = plan->source_count; slot < plan->slot_count; slot++)
        is_large |= plan->slot_bytes[slot] >= SMALLEST_HANDOVER;
    if (!is_large || plan->step_count < 2) return true;
    span *lives = calloc((size_t)plan->buffer_count, sizeof *lives);
    if (!lives) return false;
    find_lives(plan, lives);
    for (int step = 0; step < plan->step_count; step += chains[step].length)
        for (int length = (int)ig_lesser(IG_LONGEST_CHAIN, plan->step_count - step); length > 1;
             length--) {
            int64_t band = choose_band(plan, step, length, lives);
            if (!band) continue;
            chains[step] = (ig_chain){length, band};
            break;
        }
    free(lives);
    return true;
}

typedef struct banding {
    walk chain;
    const ig_bytecode *const *bytecodes;
    void *const *buffers;
    uint8_t *faults;
    char *workspace;
    int64_t band, band_count;
    int64_t table_bytes, launch_bytes, thread_bytes;
} banding;

static span band_at(const banding *run, int64_t index) {
    return (span){index * run->band,
                  ig_lesser((index + 1) * run->band,
                            run->chain.steps[run->chain.length - 1].kernel.sizes[0])};
}

/* Handovers that share a slot of the plan share memory here too, at the same offsets, since one may
 * be written over another in place. Returns the bytes that they take from `scratch`. */
static int64_t place_handovers(const walk *self, char *scratch, void **buffers) {
    const handover *end = self->handovers + self->handover_count;
    int64_t used = 0;
    for (const handover *held = self->handovers; held < end; held++) {
        int slot = self->plan->buffers[held->buffer].slot;
        const handover *first = NULL;
        span bytes = {0, 0};
        for (const handover *other = self->handovers; other < end; other++) {
            if (self->plan->buffers[other->buffer].slot != slot) continue;
            if (!first) first = other;
            bytes = joined(bytes, (span){bytes_of(self, other, other->needed.first),
                                         bytes_of(self, other, other->needed.end)});
        }
        bytes.first -= bytes.first % IG_CACHE_LINE;
        if (buffers)
            buffers[held->buffer] =
                first == held ? scratch + used - bytes.first : buffers[first->buffer];
        if (first == held) used += ig_round_up(bytes.end - bytes.first + SLACK, IG_CACHE_LINE);
    }
    return used;
}

static bool has_check(const ig_kernel *kernel) {
    for (int number = 0; number < kernel->instruction_count; number++)
        if (kernel->instructions[number].op == IG_OP_CHECK) return true;
    return false;
}

/* Finds the most that a band's handovers take. False if the bands skip a part of a kernel that
 * checks: a load that `x * 0` folded away needs no elements, but their faults still count. */
static bool survey_bands(banding *run) {
    walk *chain = &run->chain;
    span covered[IG_LONGEST_CHAIN] = {0};
    for (int64_t index = 0; index < run->band_count; index++) {
        walk_back(chain, band_at(run, index));
        run->thread_bytes = ig_larger(run->thread_bytes, place_handovers(chain, NULL, NULL));
        for (int k = 0; k < chain->length; k++) {
            span range = chain->ranges[k];
            if (index == 0 || (range.first <= covered[k].end && range.end >= covered[k].first))
                covered[k] = joined(covered[k], range);
        }
    }
    for (int k = 0; k < chain->length; k++) {
        const ig_kernel *kernel = &chain->steps[k].kernel;
        if (covered[k].end - covered[k].first < kernel->sizes[0] && has_check(kernel)) return false;
    }
    return true;
}

static bool begin_banding(banding *run, ig_chain chain, const ig_bytecode *const *bytecodes) {
    const ig_plan *plan = bytecodes[0]->plan;
    run->bytecodes = bytecodes;
    run->launch_bytes = run->thread_bytes = 0;
    if (!begin_walk(&run->chain, plan, &plan->steps[bytecodes[0]->step], chain.length))
        return false;
    for (int k = 0; k < chain.length; k++) {
        const ig_geometry *geometry = &bytecodes[k]->geometry;
        if (geometry->split != IG_SPLIT_NONE) return false;
        if (geometry->tilings[true].inner == 0)
            run->chain.tile_widths[k] = geometry->tilings[true].width;
        run->launch_bytes = ig_larger(run->launch_bytes, (int64_t)ig_launch_bytes(bytecodes[k], 1));
    }
    run->band = ig_round_up(chain.band, ig_larger(run->chain.tile_widths[chain.length - 1], 1));
    run->band_count = ig_divide_up(bytecodes[chain.length - 1]->kernel->sizes[0], run->band);
    run->table_bytes = ig_round_up(plan->buffer_count * (int64_t)sizeof(void *), IG_CACHE_LINE);
    if (!survey_bands(run)) return false;
    run->thread_bytes += run->table_bytes + run->launch_bytes;
    return true;
}

size_t ig_chain_bytes(ig_chain chain, const ig_bytecode *const *bytecodes, int threads) {
    banding run;
    return begin_banding(&run, chain, bytecodes) ? (size_t)(run.thread_bytes * threads) : 0;
}

static void run_band(void *argument, int64_t index, int thread) {
    const banding *run = argument;
    walk chain = run->chain;
    char *own = run->workspace + thread * run->thread_bytes, *frame = own + run->table_bytes;
    void **buffers = (void **)own;
    for (int k = 0; k < chain.length; k++)
        for (int access = 0; access < chain.steps[k].kernel.access_count; access++) {
            int buffer = chain.steps[k].kernel.accesses[access].buffer;
            if (buffer != IG_NONE) buffers[buffer] = run->buffers[buffer];
        }
    walk_back(&chain, band_at(run, index));
    place_handovers(&chain, frame + run->launch_bytes, buffers);
    for (int k = 0; k < chain.length; k++)
        ig_launch_range(run->bytecodes[k], buffers, run->faults, frame, chain.ranges[k].first,
                        chain.ranges[k].end);
}

void ig_launch_chain(ig_chain chain, const ig_bytecode *const *bytecodes, void *const *buffers,
                     uint8_t *faults, void *workspace, ig_pool *pool) {
    banding run = {.buffers = buffers, .workspace = workspace};
    run.faults = faults;
    if (begin_banding(&run, chain, bytecodes)) ig_pool_run(pool, run.band_count, run_band, &run);
}
