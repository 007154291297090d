/* The rules of plan.h on memory. It follows what each slot holds from step to step. */
#include <string.h>

#include "fuse/verify/verifier.h"

typedef struct buffer_state {
    int last_step;    /* that uses it, counting from 1 */
    int earlier_step; /* the one before that, or 0 */
    int64_t written;  /* elements so far, some of them perhaps twice */
    bool was_placed;  /* it has been in its slot */
    bool is_pinned;   /* a result, or a source that the plan may not overwrite */
} buffer_state;

typedef struct memory {
    ig_verifier *verifier;
    buffer_state *buffers;
    int *occupants; /* each slot's buffer, or IG_NONE */
    int step;       /* counting from 1 */
    int first_step; /* of its region, or the step itself */
} memory;

static size_t bytes_of(const ig_buffer *buffer) {
    return (size_t)buffer->count * (size_t)ig_width(buffer->dtype);
}

/* Puts a buffer in its slot, unless it is there. If the one before it outlives its uses, this one
 * is a copy of it that needed no step. */
static void place(memory *self, int number) {
    const ig_buffer *buffers = self->verifier->plan->buffers;
    if (buffers[number].window) return;
    int *occupant = &self->occupants[buffers[number].slot];
    if (*occupant == number) return;
    buffer_state *state = &self->buffers[number];
    ig_require(self->verifier, !state->was_placed, "the buffer has been overwritten");
    if (*occupant != IG_NONE) {
        const buffer_state *before = &self->buffers[*occupant];
        ig_require(self->verifier,
                   !before->is_pinned &&
                       (before->last_step < self->first_step || before->last_step == self->step) &&
                       before->earlier_step < self->first_step,
                   "its slot holds a buffer that is still needed");
        if (buffers[*occupant].outlives_uses) state->written = before->written;
    }
    state->was_placed = true;
    *occupant = number;
}

static void note_read(memory *self, int number) {
    const ig_buffer *buffer = &self->verifier->plan->buffers[number];
    self->verifier->inner = (ig_subject){"b", number};
    place(self, number);
    ig_require(self->verifier, self->buffers[number].written + buffer->gaps >= buffer->count,
               "it is read before all of it is written");
}

static void note_write(memory *self, int number, int64_t count) {
    self->verifier->inner = (ig_subject){"b", number};
    ig_require(self->verifier, self->verifier->plan->buffers[number].reason != IG_BECAUSE_SOURCE,
               "a source is written");
    place(self, number);
    self->buffers[number].written += count;
}

/* Whether each point reads its own element of the slot before it writes that. */
static bool may_share_slot(const ig_kernel *kernel, const ig_instruction *load,
                           const ig_instruction *store) {
    const ig_access *from = &kernel->accesses[load->access], *to = &kernel->accesses[store->access];
    return load->op == IG_OP_LOAD && store->op == IG_OP_STORE && load < store &&
           kernel->stage_count == 1 && ig_width(load->dtype) == ig_width(store->dtype) &&
           !from->border_count && !memcmp(&from->map, &to->map, sizeof to->map);
}

static bool has_buffer(const ig_instruction *instruction) {
    return instruction->access != IG_NONE && instruction->op != IG_OP_IOTA;
}

static void verify_aliases(ig_verifier *verifier, const ig_kernel *kernel,
                           const ig_instruction *store) {
    const ig_buffer *buffers = verifier->plan->buffers;
    int target = kernel->accesses[store->access].buffer;
    for (int number = 0; number < kernel->instruction_count; number++) {
        const ig_instruction *other = &kernel->instructions[number];
        if (!has_buffer(other)) continue;
        int buffer = kernel->accesses[other->access].buffer;
        if (buffers[buffer].window || buffers[buffer].slot != buffers[target].slot) continue;
        ig_require(verifier,
                   ig_is_sink(other->op) ? buffer == target : may_share_slot(kernel, other, store),
                   "it overwrites what another point of the kernel uses");
        ig_require(verifier,
                   buffer == target || (kernel->accesses[other->access].is_in_place &&
                                        kernel->accesses[store->access].is_in_place),
                   "it works in place, and does not say so");
    }
}

static void follow_kernel(memory *self, const ig_kernel *kernel) {
    for (int number = 0; number < kernel->instruction_count; number++) {
        const ig_instruction *instruction = &kernel->instructions[number];
        if (has_buffer(instruction) && instruction->op != IG_OP_STORE)
            note_read(self, kernel->accesses[instruction->access].buffer);
    }
    for (int number = 0; number < kernel->instruction_count; number++) {
        const ig_instruction *instruction = &kernel->instructions[number];
        if (!has_buffer(instruction) || !ig_is_sink(instruction->op)) continue;
        const ig_access *access = &kernel->accesses[instruction->access];
        note_write(self, access->buffer, ig_kernel_points(kernel, ig_map_axes(&access->map)));
        verify_aliases(self->verifier, kernel, instruction);
    }
}

static void follow_library_step(memory *self, const ig_step *step) {
    const ig_buffer *buffers = self->verifier->plan->buffers;
    int used[IG_MAX_ACCESSES], count = ig_step_buffers(step, used);
    int input_count = step->kind == IG_STEP_MATMUL ? 2 : 1;
    for (int k = 0; k < input_count; k++) note_read(self, used[k]);
    for (int k = input_count; k < count; k++) {
        if (used[k] == IG_NONE) continue;
        note_write(self, used[k], buffers[used[k]].count);
        for (int other = 0; other < k; other++)
            ig_require(self->verifier,
                       used[other] == IG_NONE || buffers[used[k]].window ||
                           buffers[used[other]].slot != buffers[used[k]].slot,
                       "a sort or matmul cannot work in place");
    }
}

static void find_last_steps(memory *self) {
    const ig_plan *plan = self->verifier->plan;
    for (int step = 0; step < plan->step_count; step++) {
        int used[IG_MAX_ACCESSES], count = ig_step_buffers(&plan->steps[step], used);
        for (int k = 0; k < count; k++) {
            buffer_state *state = used[k] == IG_NONE ? NULL : &self->buffers[used[k]];
            if (!state || state->last_step == step + 1) continue;
            state->earlier_step = state->last_step;
            state->last_step = step + 1;
        }
    }
}

static void place_sources(memory *self, const bool *is_result) {
    ig_verifier *verifier = self->verifier;
    const ig_plan *plan = verifier->plan;
    for (int number = 0; number < plan->buffer_count; number++) {
        const ig_buffer *buffer = &plan->buffers[number];
        buffer_state *state = &self->buffers[number];
        verifier->outer = (ig_subject){"b", number};
        ig_require(verifier, ig_is_below(buffer->entry, plan->trace.entry_count), "no such entry");
        if (buffer->window || (buffer->slot == IG_NONE && !state->last_step)) continue;
        ig_require(verifier, ig_is_below(buffer->slot, plan->slot_count), "no such slot");
        ig_require(verifier, bytes_of(buffer) <= plan->slot_bytes[buffer->slot],
                   "its slot is too small");
        state->is_pinned = buffer->outlives_uses && is_result[buffer->entry];
        if (buffer->reason != IG_BECAUSE_SOURCE) continue;
        ig_require(verifier, buffer->slot < plan->source_count, "a source is not in its own slot");
        place(self, number);
        state->written = buffer->count;
        state->is_pinned |= !ig_is_donated(&plan->trace.entries[buffer->entry]);
    }
}

static void verify_result(const memory *self, int result) {
    ig_verifier *verifier = self->verifier;
    const ig_plan *plan = verifier->plan;
    const ig_entry *entry = &plan->trace.entries[plan->trace.results[result]];
    int slot = plan->result_slots[result];
    verifier->outer = (ig_subject){"result ", result};
    ig_require(verifier, ig_is_below(slot, plan->slot_count), "no such slot");
    size_t bytes = (size_t)entry->count * (size_t)ig_width(entry->dtype);
    ig_require(verifier, plan->slot_bytes[slot] == bytes, "it does not fill its slot");
    if (!bytes || plan->target.unfused) return;
    int last = self->occupants[slot];
    ig_require(verifier,
               last != IG_NONE && plan->buffers[last].outlives_uses &&
                   self->buffers[last].written + plan->buffers[last].gaps >= entry->count,
               "its slot does not hold it at the end");
}

void ig_verify_slots(ig_verifier *verifier) {
    const ig_plan *plan = verifier->plan;
    memory self = {verifier,
                   ig_verifier_allocate(verifier, plan->buffer_count, sizeof *self.buffers),
                   ig_verifier_allocate(verifier, plan->slot_count, sizeof *self.occupants), 0, 0};
    for (int slot = 0; slot < plan->slot_count; slot++) self.occupants[slot] = IG_NONE;
    bool *is_result = ig_verifier_allocate(verifier, plan->trace.entry_count, sizeof *is_result);
    for (int result = 0; result < plan->trace.result_count; result++)
        is_result[plan->trace.results[result]] = true;
    find_last_steps(&self);
    place_sources(&self, is_result);
    int end = 1;
    for (self.step = 1; self.step <= plan->step_count; self.step++) {
        const ig_step *step = &plan->steps[self.step - 1];
        if (self.step == end) end = (self.first_step = self.step) + ig_steps_overlapping(step);
        verifier->outer = (ig_subject){"step ", self.step};
        if (step->kind == IG_STEP_KERNEL)
            follow_kernel(&self, &step->kernel);
        else
            follow_library_step(&self, step);
    }
    verifier->inner.prefix = NULL;
    for (int result = 0; result < plan->trace.result_count; result++) verify_result(&self, result);
}
