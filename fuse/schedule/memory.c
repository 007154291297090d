#include "fuse/schedule/memory.h"

#include <string.h>

enum {
    SIZE_CLASSES = 64, /* powers of two */
    /* These keep planning linear. */
    RECENT_SLOTS = 16, /* how many free slots of a class are weighed */
    LOOKAHEAD = 32,    /* steps */
};

typedef struct allocator {
    ig_plan *plan;
    const ig_life *lives;
    int *owners;         /* each slot's buffer, or IG_NONE */
    size_t *largest_new; /* by step: the bytes of the largest buffer that it is the first to use */
    int first_free[SIZE_CLASSES];
    int *next_free;        /* by slot; the lists end with IG_NONE */
    uint64_t free_classes; /* a bit for each list that may have a slot */
} allocator;

static size_t bytes_of(const ig_buffer *buffer) {
    return (size_t)buffer->count * (size_t)ig_width(buffer->dtype);
}

int ig_step_buffers(const ig_step *step, int *buffers) {
    if (step->kind == IG_STEP_KERNEL) {
        for (int access = 0; access < step->kernel.access_count; access++)
            buffers[access] = step->kernel.accesses[access].buffer;
        return step->kernel.access_count;
    }
    if (step->kind == IG_STEP_BUILD) {
        buffers[0] = step->build.table;
        buffers[1] = step->build.index;
        return 2;
    }
    bool sorts = step->kind == IG_STEP_SORT;
    buffers[0] = sorts ? step->sort.input : step->matmul.left.buffer;
    buffers[1] = sorts ? step->sort.values : step->matmul.right.buffer;
    buffers[2] = sorts ? step->sort.indices : step->matmul.result;
    return 3;
}

static int class_of(size_t bytes) { return 63 - __builtin_clzll(bytes | 1); }

static void free_slot(allocator *state, int slot) {
    int size_class = class_of(state->plan->slot_bytes[slot]);
    state->next_free[slot] = state->first_free[size_class];
    state->first_free[size_class] = slot;
    state->free_classes |= (uint64_t)1 << size_class;
}

/* The largest slot that a buffer may take. A result must not keep spare bytes alive, and a small
 * temporary must not sit in a slot that a larger one will want meanwhile. */
static size_t largest_slot_for(const allocator *state, int buffer) {
    const ig_life *lived = &state->lives[buffer];
    size_t bytes = bytes_of(&state->plan->buffers[buffer]);
    if (lived->is_result) return bytes;
    if (lived->last_step - lived->first_step > LOOKAHEAD) return 2 * bytes;
    for (int step = lived->first_step; step <= lived->last_step; step++)
        if (state->largest_new[step] > 2 * bytes) return 2 * bytes;
    return SIZE_MAX;
}

/* The smallest free slot that holds the buffer. Failing that, the largest that is too small grows.
 */
static int take_slot(allocator *state, int buffer) {
    size_t *sizes = state->plan->slot_bytes, bytes = bytes_of(&state->plan->buffers[buffer]);
    size_t most = largest_slot_for(state, buffer);
    int *larger = NULL, *smaller = NULL;
    for (uint64_t classes = state->free_classes; classes && !larger; classes &= classes - 1) {
        int *link = &state->first_free[__builtin_ctzll(classes)];
        for (int seen = 0; *link != IG_NONE && seen < RECENT_SLOTS; seen++) {
            size_t size = sizes[*link];
            if (size >= bytes && size <= most && (!larger || size < sizes[*larger])) larger = link;
            if (size < bytes && (!smaller || size > sizes[*smaller])) smaller = link;
            link = &state->next_free[*link];
        }
    }
    int *chosen = larger ? larger : smaller;
    int slot = chosen ? *chosen : state->plan->slot_count++;
    if (chosen) *chosen = state->next_free[slot];
    if (sizes[slot] < bytes) sizes[slot] = bytes;
    return slot;
}

static bool only_loads_at(const ig_kernel *kernel, int buffer, const ig_map *map) {
    for (int number = 0; number < kernel->instruction_count; number++) {
        const ig_instruction *instruction = &kernel->instructions[number];
        if (instruction->access == IG_NONE ||
            kernel->accesses[instruction->access].buffer != buffer)
            continue;
        if (instruction->op != IG_OP_LOAD || kernel->accesses[instruction->access].border_count ||
            memcmp(&kernel->accesses[instruction->access].map, map, sizeof *map) != 0)
            return false;
    }
    return true;
}

/* The input that the access, the first write to its buffer, may overwrite; or IG_NONE. No other
 * step from `first` on may use it. */
static int buffer_to_overwrite(const allocator *state, int first, int step, int access) {
    const ig_plan *plan = state->plan;
    if (plan->steps[step].kind != IG_STEP_KERNEL) return IG_NONE;
    const ig_kernel *kernel = &plan->steps[step].kernel;
    const ig_access *store = &kernel->accesses[access];
    const ig_buffer *target = &plan->buffers[store->buffer];
    if (kernel->stage_count != 1 || ig_kernel_points(kernel, ~0U) != target->count) return IG_NONE;
    for (int load = 0; load < access; load++) {
        int buffer = kernel->accesses[load].buffer;
        if (buffer == IG_NONE) continue;
        const ig_buffer *input = &plan->buffers[buffer];
        const ig_life *lived = &state->lives[buffer];
        if (lived->is_pinned || lived->last_step != step || lived->earlier_step >= first ||
            state->owners[input->slot] != buffer || input->count != target->count ||
            bytes_of(input) != bytes_of(target) || !only_loads_at(kernel, buffer, &store->map))
            continue;
        if (!state->lives[store->buffer].is_result ||
            plan->slot_bytes[input->slot] == bytes_of(target))
            return buffer;
    }
    return IG_NONE;
}

static void place(allocator *state, int buffer, int slot) {
    state->plan->buffers[buffer].slot = slot;
    state->owners[slot] = buffer;
}

static void place_step(allocator *state, int first, int step) {
    ig_plan *plan = state->plan;
    int buffers[IG_MAX_ACCESSES], count = ig_step_buffers(&plan->steps[step], buffers);
    for (int k = 0; k < count; k++) {
        if (buffers[k] == IG_NONE || plan->buffers[buffers[k]].slot != IG_NONE ||
            plan->buffers[buffers[k]].window)
            continue;
        int input = buffer_to_overwrite(state, first, step, k);
        place(state, buffers[k],
              input == IG_NONE ? take_slot(state, buffers[k]) : plan->buffers[input].slot);
        for (int n = 0; n < count && input != IG_NONE; n++)
            plan->steps[step].kernel.accesses[n].is_in_place |= n == k || buffers[n] == input;
    }
}

/* Frees the slots of the step's buffers that no step from `end` on uses. */
static void free_step(allocator *state, int step, int end) {
    const ig_plan *plan = state->plan;
    int buffers[IG_MAX_ACCESSES], count = ig_step_buffers(&plan->steps[step], buffers);
    for (int k = 0; k < count; k++) {
        if (buffers[k] == IG_NONE || plan->buffers[buffers[k]].window) continue;
        const ig_life *lived = &state->lives[buffers[k]];
        int slot = plan->buffers[buffers[k]].slot;
        if (lived->is_pinned || lived->last_step >= end || state->owners[slot] != buffers[k])
            continue;
        state->owners[slot] = IG_NONE;
        if (slot >= plan->source_count) free_slot(state, slot);
    }
}

static bool copies_onto_itself(const ig_step *step) {
    const ig_kernel *kernel = &step->kernel;
    return step->kind == IG_STEP_KERNEL && kernel->instruction_count == 2 &&
           ig_works_in_place(kernel);
}

static void place_sources(const ig_planner *planner, allocator *state) {
    for (const ig_value *value = planner->last_value; value; value = value->previous) {
        if (value->buffer == IG_NONE) continue;
        const ig_buffer *buffer = &planner->plan->buffers[value->buffer];
        int step = state->lives[value->buffer].first_step;
        if (value->recipe.op == IG_OP_SOURCE)
            place(state, value->buffer, (int)value->recipe.bits);
        else if (value->destination)
            place(state, value->buffer, (int)value->destination->recipe.bits);
        else if (step != IG_NONE && !buffer->window && bytes_of(buffer) > state->largest_new[step])
            state->largest_new[step] = bytes_of(buffer);
    }
}

void ig_assign_slots(ig_planner *planner, const ig_life *lives) {
    ig_plan *plan = planner->plan;
    int most_slots = plan->source_count + plan->buffer_count;
    allocator state = {.plan = plan,
                       .lives = lives,
                       .owners = IG_SCRATCH(planner, int, most_slots),
                       .largest_new = IG_SCRATCH(planner, size_t, plan->step_count),
                       .next_free = IG_SCRATCH(planner, int, most_slots)};
    for (int size_class = 0; size_class < SIZE_CLASSES; size_class++)
        state.first_free[size_class] = IG_NONE;
    place_sources(planner, &state);
    for (int first = 0, end; first < plan->step_count; first = end) {
        end = first + ig_steps_overlapping(&plan->steps[first]);
        for (int step = first; step < end; step++) place_step(&state, first, step);
        for (int step = first; step < end; step++) free_step(&state, step, end);
    }
    int kept = 0;
    for (const ig_step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        if (copies_onto_itself(step))
            plan->buffers[step->kernel.accesses[0].buffer].outlives_uses = true;
        else
            plan->steps[kept++] = *step;
    }
    plan->step_count = kept;
    for (int result = 0; result < plan->trace.result_count; result++) {
        int buffer = planner->entry_values[plan->trace.results[result]]->buffer;
        if (plan->buffers[buffer].slot == IG_NONE) plan->buffers[buffer].slot = plan->slot_count++;
        plan->buffers[buffer].outlives_uses = true;
        plan->result_slots[result] = plan->buffers[buffer].slot;
    }
}
