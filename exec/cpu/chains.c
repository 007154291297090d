/* Finds the runs of kernels that are safe to run in bands, and gain by it. */
#include <math.h>

#include "exec/cpu/bands.h"
#include "fuse/layout.h"
#include "fuse/schedule/scale.h"

enum {
    THREAD_CYCLES = IG_SCALED(12000),  /* the least work that is worth a thread */
    BAND_BYTES = IG_SCALED(256 << 10), /* of the largest buffer; two or three fit in L2 */
    STEPS_PER_THREAD = 4,              /* fewer would leave some idle */
    MOST_PHASES = 16,
    MOST_BANDS = 1 << 16, /* each is surveyed, even in a plan too large to be given memory */
    MOST_REACHES = 4 * IG_LONGEST_CHAIN,
    DENSE_STRIDE = 16, /* an axis this dense and this long is cut at whole lane groups */
    LONG_AXIS = 1024,
};

/* The most that a chain's bands may compute, over what its kernels would alone. */
static const double MOST_OVERLAP = 1.3;

typedef struct search {
    const ig_plan *plan;
    int threads;
    ig_span *lives;   /* by buffer: the steps that use it */
    int64_t *written; /* by buffer: the elements that the phase being measured stores */
    const ig_step *steps;
    ig_chain chain; /* the candidate, which starts at `steps` */
    double cycles;  /* of its kernels */
    ig_link links[IG_LONGEST_CHAIN];
    ig_reach reaches[MOST_REACHES];
    int reach_count;
} search;

static const ig_access *stored_by(const ig_kernel *kernel, int number) {
    const ig_instruction *instruction = &kernel->instructions[number];
    return instruction->op == IG_OP_STORE ? &kernel->accesses[instruction->access] : NULL;
}

/* A phase is the kernels that write each element of some buffers once, and are the first to use
 * them. Counting the elements shows that: only an assignment's two writes can meet, and they make
 * too many or, if its copy was dropped, too few. Returns the step after the phase that starts at
 * `first`, or `first` if there is none. */
static int end_of_phase(const search *self, int first) {
    const ig_plan *plan = self->plan;
    int unfinished = 0;
    for (int step = first; step < plan->step_count && step - first < IG_LONGEST_CHAIN; step++) {
        const ig_kernel *kernel = &plan->steps[step].kernel;
        if (plan->steps[step].kind != IG_STEP_KERNEL || kernel->kind == IG_KERNEL_SCATTER ||
            kernel->row_axes == (1U << kernel->rank) - 1)
            return first;
        for (int access = 0; access < kernel->access_count; access++) {
            int buffer = kernel->accesses[access].buffer;
            if (buffer != IG_NONE && self->lives[buffer].first == step) self->written[buffer] = 0;
        }
        for (int number = 0; number < kernel->instruction_count; number++) {
            const ig_access *store = stored_by(kernel, number);
            if (!store) continue;
            int64_t *written = &self->written[store->buffer],
                    count = plan->buffers[store->buffer].count;
            if (self->lives[store->buffer].first < first) return first;
            unfinished += *written == 0;
            *written += ig_kernel_points(kernel, ig_map_axes(&store->map));
            if (*written > count) return first;
            unfinished -= *written == count;
        }
        if (!unfinished) return step + 1;
    }
    return first;
}

static int find_handover(const ig_chain *chain, int buffer) {
    for (int k = 0; k < chain->handover_count; k++)
        if (chain->handovers[k] == buffer) return k;
    return IG_NONE;
}

static ig_reach reach_of(const ig_kernel *kernel, const ig_map *map, int band_axis) {
    ig_reach reach = {.elements = {map->offset, map->offset + 1},
                      .stride = kernel->sizes[band_axis] > 1 ? map->strides[band_axis] : 1};
    for (int axis = 0; axis < kernel->rank; axis++) {
        int64_t distance = axis == band_axis ? 0 : (kernel->sizes[axis] - 1) * map->strides[axis];
        *(distance < 0 ? &reach.elements.first : &reach.elements.end) += distance;
    }
    return reach;
}

static bool add_reach(search *self, ig_link *link, ig_reach reach) {
    ig_reach *same = self->reaches + self->reach_count - link->reach_count;
    for (; same < self->reaches + self->reach_count; same++) {
        if (same->handover != reach.handover || same->stride != reach.stride ||
            same->writes != reach.writes)
            continue;
        same->elements = ig_span_join(same->elements, reach.elements);
        return true;
    }
    if (self->reach_count == MOST_REACHES) return false;
    self->reaches[self->reach_count++] = reach;
    link->reach_count++;
    return true;
}

/* Bands are dealt by the place in the result, so that pieces keep pace with each other. */
static void set_pace(const search *self, const ig_kernel *kernel, ig_link *link) {
    const ig_access *store = stored_by(kernel, kernel->instruction_count - 1);
    ig_reach reach = reach_of(kernel, &store->map, link->axis);
    bool in_order = link->size == 1 || reach.stride >= reach.elements.end - reach.elements.first;
    link->start = in_order ? reach.elements.first : 0;
    link->stride = in_order ? reach.stride : 1;
    link->whole = in_order ? self->plan->buffers[store->buffer].count : link->size;
    link->unit = link->stride <= DENSE_STRIDE && link->size >= LONG_AXIS ? IG_LANE_GROUP : 1;
}

static bool add_link(search *self, int k) {
    ig_chain *chain = &self->chain;
    const ig_kernel *kernel = &self->steps[k].kernel;
    int axis = __builtin_ctz(~kernel->row_axes);
    ig_link *link = &self->links[k];
    *link = (ig_link){.axis = axis,
                      .size = kernel->sizes[axis],
                      .cycles = ig_kernel_cycles(kernel, 64),
                      .reaches = self->reaches + self->reach_count};
    if (!stored_by(kernel, kernel->instruction_count - 1)) return false;
    self->cycles += link->cycles;
    set_pace(self, kernel, link);
    for (int number = 0; number < kernel->instruction_count; number++) {
        const ig_instruction *instruction = &kernel->instructions[number];
        if (instruction->access == IG_NONE) continue;
        const ig_access *access = &kernel->accesses[instruction->access];
        ig_reach reach = reach_of(kernel, &access->map, axis);
        reach.writes = instruction->op == IG_OP_STORE;
        if (reach.writes && k < chain->first_last &&
            find_handover(chain, access->buffer) == IG_NONE) {
            if (chain->handover_count == IG_MOST_HANDOVERS) return false;
            chain->handovers[chain->handover_count++] = access->buffer;
        }
        reach.handover = find_handover(chain, access->buffer);
        if (reach.handover == IG_NONE) continue;
        if (instruction->op == IG_OP_GATHER || (reach.writes && reach.stride <= 0) ||
            !add_reach(self, link, reach))
            return false;
    }
    return true;
}

static bool link_kernels(search *self, int first_last, int length) {
    self->chain = (ig_chain){
        .plan = self->plan, .length = length, .first_last = first_last, .links = self->links};
    self->reach_count = 0;
    self->cycles = 0;
    for (int k = 0; k < length; k++)
        if (!add_link(self, k)) return false;
    return true;
}

/* Whether a kernel other than `writer` reads the plan's memory that `stored` lies in, or has
 * another buffer there. One that nothing reads, as after `x * 0`, gives up its slot at once. */
static bool is_contested(const search *self, int stored, int writer) {
    const ig_buffer *buffers = self->plan->buffers;
    for (int k = 0; k < self->chain.length; k++) {
        const ig_kernel *kernel = &self->steps[k].kernel;
        for (int number = 0; number < kernel->instruction_count && k != writer; number++) {
            const ig_instruction *instruction = &kernel->instructions[number];
            int buffer = instruction->access == IG_NONE
                             ? IG_NONE
                             : kernel->accesses[instruction->access].buffer;
            if (buffer == IG_NONE || (buffer == stored && instruction->op == IG_OP_STORE)) continue;
            if (buffers[buffer].slot == buffers[stored].slot &&
                find_handover(&self->chain, buffer) == IG_NONE)
                return true;
        }
    }
    return false;
}

/* Handovers must die within the chain. Bands run in any order, so the last kernels must not write
 * where another reads or writes. */
static bool is_safe(const search *self) {
    const ig_chain *chain = &self->chain;
    int64_t end = self->steps - self->plan->steps + chain->length;
    for (int k = 0; k < chain->handover_count; k++)
        if (self->lives[chain->handovers[k]].end > end) return false;
    for (int k = chain->first_last; k < chain->length; k++) {
        const ig_kernel *kernel = &self->steps[k].kernel;
        for (int number = 0; number < kernel->instruction_count; number++) {
            const ig_access *store = stored_by(kernel, number);
            if (store && is_contested(self, store->buffer, k)) return false;
        }
    }
    return true;
}

static int64_t bytes_of(const ig_plan *plan, int buffer) {
    return plan->buffers[buffer].count * ig_width(plan->buffers[buffer].dtype);
}

static int64_t largest_buffer(const search *self) {
    const ig_chain *chain = &self->chain;
    const ig_kernel *last = &self->steps[chain->length - 1].kernel;
    if (!chain->handover_count)
        return bytes_of(self->plan, stored_by(last, last->instruction_count - 1)->buffer);
    int64_t largest = 0;
    for (int k = 0; k < chain->handover_count; k++)
        largest = ig_larger(largest, bytes_of(self->plan, chain->handovers[k]));
    return largest;
}

/* 0 if bands would not pay, or the heaviest of the last kernels cannot be shared out in them. */
static int64_t count_bands(const search *self) {
    const ig_link *heaviest = &self->links[self->chain.first_last];
    for (const ig_link *link = heaviest; link < self->links + self->chain.length; link++)
        if (link->cycles > heaviest->cycles) heaviest = link;
    int64_t steps = heaviest->size / ig_larger(heaviest->unit, 1);
    int64_t threads = (int64_t)fmin(self->cycles / THREAD_CYCLES, self->threads);
    if (self->cycles < 2 * THREAD_CYCLES || steps < STEPS_PER_THREAD * threads) return 0;
    int64_t bands = ig_lesser(ig_divide_up(largest_buffer(self), BAND_BYTES), MOST_BANDS);
    return ig_lesser(ig_round_up(bands, threads), steps);
}

/* Goes through the bands. False if they overlap too much, or skip a part of a kernel that checks: a
 * load that `x * 0` folded away needs no elements, but their faults still count. */
static bool survey_bands(search *self) {
    ig_chain *chain = &self->chain;
    ig_span covered[IG_LONGEST_CHAIN] = {0};
    double budget = MOST_OVERLAP * self->cycles;
    for (int64_t index = 0; index < chain->band_count && budget >= 0; index++) {
        ig_band band;
        chain->held_bytes = ig_larger(chain->held_bytes, ig_lay_out_band(chain, index, &band));
        for (int k = 0; k < chain->length; k++) {
            ig_span range = band.ranges[k];
            budget -= self->links[k].cycles * (double)(range.end - range.first) /
                      (double)self->links[k].size;
            if (!covered[k].end || (range.first <= covered[k].end && range.end >= covered[k].first))
                covered[k] = ig_span_join(covered[k], range);
        }
    }
    for (int k = 0; k < chain->length; k++)
        if (covered[k].end - covered[k].first < self->links[k].size &&
            ig_kernel_has(&self->steps[k].kernel, IG_OP_CHECK))
            return false;
    return budget >= 0;
}

static bool keep(ig_arena *arena, const search *self, const ig_chain **kept) {
    ig_chain chain = self->chain;
    ig_link *links = ig_arena_copy(arena, self->links, sizeof *links * (size_t)chain.length);
    ig_reach *reaches =
        ig_arena_copy(arena, self->reaches, sizeof *reaches * (size_t)self->reach_count);
    if (!links || !reaches) return false;
    for (int k = 0; k < chain.length; k++)
        links[k].reaches = reaches + (links[k].reaches - self->reaches);
    chain.links = links;
    return (*kept = ig_arena_copy(arena, &chain, sizeof chain));
}

typedef enum verdict { GOOD, MAY_GROW_GOOD, HOPELESS } verdict;

static verdict try_chain(search *self, int first_last, int length) {
    if (!link_kernels(self, first_last, length)) return HOPELESS;
    if (length == 1 || !is_safe(self)) return MAY_GROW_GOOD;
    self->chain.band_count = count_bands(self);
    if (!self->chain.band_count) return MAY_GROW_GOOD;
    return survey_bands(self) ? GOOD : HOPELESS;
}

/* Adds phase after phase, and leaves the longest good chain as the candidate, if there is one. */
static bool grow_chain(search *self, int first) {
    int best_last = 0, best_length = 0;
    self->steps = &self->plan->steps[first];
    for (int phases = 0, last = 0; phases < MOST_PHASES; phases++) {
        int length = end_of_phase(self, first + last) - first;
        if (length == last || length > IG_LONGEST_CHAIN) break;
        verdict found = try_chain(self, last, length);
        if (found == HOPELESS) break;
        if (found == GOOD) best_last = last, best_length = length;
        last = length;
    }
    return best_length && try_chain(self, best_last, best_length) == GOOD;
}

static void note_use(ig_span *lives, int buffer, int step) {
    if (buffer != IG_NONE) lives[buffer] = ig_span_join(lives[buffer], (ig_span){step, step + 1});
}

static void find_lives(const ig_plan *plan, ig_span *lives) {
    for (int step = 0; step < plan->step_count; step++) {
        int buffers[IG_MAX_ACCESSES], count = ig_step_buffers(&plan->steps[step], buffers);
        for (int k = 0; k < count; k++) note_use(lives, buffers[k], step);
    }
    for (int buffer = 0; buffer < plan->buffer_count; buffer++)
        if (plan->buffers[buffer].outlives_uses) note_use(lives, buffer, plan->step_count);
}

bool ig_find_chains(ig_arena *arena, const ig_plan *plan, int threads, const ig_chain **chains) {
    double cycles = 0;
    for (int step = 0; step < plan->step_count && plan->step_count > 1; step++)
        if (plan->steps[step].kind == IG_STEP_KERNEL)
            cycles += ig_kernel_cycles(&plan->steps[step].kernel, 64);
    if (cycles < 2 * THREAD_CYCLES) return true;
    ig_arena scratch = {0};
    search *self = IG_NEW(&scratch, search, 1);
    bool has_memory = self && (self->lives = IG_NEW(&scratch, ig_span, plan->buffer_count)) &&
                      (self->written = IG_NEW(&scratch, int64_t, plan->buffer_count));
    if (has_memory) {
        self->plan = plan;
        self->threads = threads;
        find_lives(plan, self->lives);
    }
    for (int step = 0; has_memory && step < plan->step_count; step++) {
        if (!grow_chain(self, step)) continue;
        has_memory = keep(arena, self, &chains[step]);
        step += self->chain.length - 1;
    }
    ig_arena_free(&scratch);
    return has_memory;
}
