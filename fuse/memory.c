/* Gives each buffer a slot. A slot is free again after its buffer's last use, and a kernel writes
 * over an input that dies in it where each point reads and writes the same place. */
#include <string.h>

#include "fuse/planner.h"

enum { RECENT_SLOTS = 32 }; /* how many free slots are weighed, so that planning stays linear */

typedef struct life {
    int last_step;
    bool is_result;
    bool pinned; /* a result, or a source that the plan may not overwrite */
} life;

typedef struct allocator {
    ig_plan *plan;
    life *lives;
    int *owners; /* each slot's buffer, or IG_NONE */
    int *free_slots;
    int free_count;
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
    bool sorts = step->kind == IG_STEP_SORT;
    buffers[0] = sorts ? step->sort.input : step->matmul.left.buffer;
    buffers[1] = sorts ? step->sort.values : step->matmul.right.buffer;
    buffers[2] = sorts ? step->sort.indices : step->matmul.result;
    return 3;
}

/* A temporary takes the smallest free slot that holds it. Failing that, and for a result, which
 * must not keep spare bytes alive, the largest that is no larger grows. */
static int take_slot(allocator *state, size_t bytes, bool is_result) {
    size_t *sizes = state->plan->slot_bytes;
    int larger = IG_NONE, smaller = IG_NONE, *slots = state->free_slots;
    for (int k = state->free_count - 1; k >= 0 && k >= state->free_count - RECENT_SLOTS; k--) {
        size_t size = sizes[slots[k]];
        if (size >= bytes && (larger == IG_NONE || size < sizes[slots[larger]])) larger = k;
        if (size <= bytes && (smaller == IG_NONE || size > sizes[slots[smaller]])) smaller = k;
    }
    int chosen = larger != IG_NONE && !is_result ? larger : smaller;
    int slot = chosen == IG_NONE ? state->plan->slot_count++ : slots[chosen];
    if (chosen != IG_NONE) slots[chosen] = slots[--state->free_count];
    if (sizes[slot] < bytes) sizes[slot] = bytes;
    return slot;
}

static bool only_loads_at(const ig_kernel *kernel, int buffer, const ig_map *map) {
    for (int number = 0; number < kernel->instruction_count; number++) {
        const ig_instruction *instruction = &kernel->instructions[number];
        if (instruction->access == IG_NONE ||
            kernel->accesses[instruction->access].buffer != buffer)
            continue;
        if (instruction->op != IG_OP_LOAD ||
            memcmp(&kernel->accesses[instruction->access].map, map, sizeof *map) != 0)
            return false;
    }
    return true;
}

/* The slot of an input that the access, the first write to its buffer, may overwrite. */
static int slot_to_overwrite(const allocator *state, int step, int access) {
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
        if (state->lives[buffer].pinned || state->lives[buffer].last_step != step ||
            state->owners[input->slot] != buffer || input->count != target->count ||
            bytes_of(input) != bytes_of(target) || !only_loads_at(kernel, buffer, &store->map))
            continue;
        if (!state->lives[store->buffer].is_result ||
            plan->slot_bytes[input->slot] == bytes_of(target))
            return input->slot;
    }
    return IG_NONE;
}

static void place(allocator *state, int buffer, int slot) {
    ig_buffer *placed = &state->plan->buffers[buffer];
    if (slot == IG_NONE) slot = take_slot(state, bytes_of(placed), state->lives[buffer].is_result);
    placed->slot = slot;
    state->owners[slot] = buffer;
}

static void place_step(allocator *state, int step) {
    ig_plan *plan = state->plan;
    int buffers[IG_MAX_ACCESSES], count = ig_step_buffers(&plan->steps[step], buffers);
    for (int k = 0; k < count; k++)
        if (buffers[k] != IG_NONE && plan->buffers[buffers[k]].slot == IG_NONE)
            place(state, buffers[k], slot_to_overwrite(state, step, k));
    for (int k = 0; k < count; k++) {
        if (buffers[k] == IG_NONE) continue;
        const life *lived = &state->lives[buffers[k]];
        int slot = plan->buffers[buffers[k]].slot;
        if (lived->pinned || lived->last_step != step || state->owners[slot] != buffers[k])
            continue;
        state->owners[slot] = IG_NONE;
        if (slot >= plan->source_count) state->free_slots[state->free_count++] = slot;
    }
}

static bool copies_onto_itself(const ig_plan *plan, const ig_step *step) {
    const ig_kernel *kernel = &step->kernel;
    return step->kind == IG_STEP_KERNEL && kernel->instruction_count == 2 &&
           kernel->instructions[0].op == IG_OP_LOAD && kernel->instructions[1].op == IG_OP_STORE &&
           plan->buffers[kernel->accesses[0].buffer].slot ==
               plan->buffers[kernel->accesses[1].buffer].slot;
}

static void find_lives(const ig_planner *planner, allocator *state) {
    const ig_plan *plan = planner->plan;
    for (int step = 0; step < plan->step_count; step++) {
        int buffers[IG_MAX_ACCESSES], count = ig_step_buffers(&plan->steps[step], buffers);
        for (int k = 0; k < count; k++)
            if (buffers[k] != IG_NONE) state->lives[buffers[k]].last_step = step;
    }
    for (int result = 0; result < plan->trace.result_count; result++) {
        life *lived = &state->lives[planner->entry_values[plan->trace.results[result]]->buffer];
        lived->is_result = lived->pinned = true;
    }
    for (const ig_value *value = planner->last_value; value; value = value->previous) {
        if (value->recipe.op != IG_OP_SOURCE || value->buffer == IG_NONE) continue;
        place(state, value->buffer, (int)value->recipe.bits);
        state->lives[value->buffer].pinned |= !plan->trace.entries[value->entry].parameters[0];
    }
}

void ig_assign_slots(ig_planner *planner) {
    ig_plan *plan = planner->plan;
    int most_slots = plan->source_count + plan->buffer_count;
    allocator state = {.plan = plan,
                       .lives = IG_SCRATCH(planner, life, plan->buffer_count),
                       .owners = IG_SCRATCH(planner, int, most_slots),
                       .free_slots = IG_SCRATCH(planner, int, most_slots)};
    find_lives(planner, &state);
    int kept = 0;
    for (int step = 0; step < plan->step_count; step++) place_step(&state, step);
    for (const ig_step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        if (copies_onto_itself(plan, step))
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
