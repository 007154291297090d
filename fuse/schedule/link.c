/* Gives the plans of a trace's segments their slots and fault flags in the whole plan. */
#include <limits.h>

#include "fuse/plan.h"

enum { SIZE_CLASSES = 64 }; /* powers of two */

typedef struct linker {
    ig_plan *plan;
    int *entry_slots;
    int *last_uses;  /* by entry: the last segment that reads it, or INT_MAX for a result */
    int *held_until; /* by slot: the last segment that needs what is in it; IG_NONE if it is free */
    int *next_free;
    int first_free[SIZE_CLASSES];
} linker;

static int class_of(size_t bytes) { return 63 - __builtin_clzll(bytes | 1); }

/* A result of the whole plan gets a new slot, so that it keeps no spare bytes alive. */
static int take_slot(linker *self, size_t bytes, bool is_result) {
    ig_plan *plan = self->plan;
    int *head = &self->first_free[class_of(bytes)];
    int slot = is_result || *head == IG_NONE ? plan->slot_count++ : *head;
    if (slot == *head) *head = self->next_free[slot];
    if (plan->slot_bytes[slot] < bytes) plan->slot_bytes[slot] = bytes;
    self->held_until[slot] = 0;
    return slot;
}

static void place_segment(linker *self, const ig_segment *segment) {
    const ig_plan *own = segment->plan;
    int *slots = segment->slots, sources = 0;
    for (int entry = 0; entry < own->trace.entry_count; entry++)
        if (own->trace.entries[entry].op == IG_OP_SOURCE)
            slots[sources++] = self->entry_slots[segment->entries[entry]];
    for (int slot = sources; slot < own->slot_count; slot++) slots[slot] = IG_NONE;
    for (int result = 0; result < own->trace.result_count; result++) {
        int slot = own->result_slots[result], entry = segment->entries[own->trace.results[result]];
        if (slots[slot] == IG_NONE && self->last_uses[entry] == INT_MAX)
            slots[slot] = take_slot(self, own->slot_bytes[slot], true);
    }
    for (int slot = sources; slot < own->slot_count; slot++)
        if (slots[slot] == IG_NONE) slots[slot] = take_slot(self, own->slot_bytes[slot], false);
    for (int result = 0; result < own->trace.result_count; result++) {
        int entry = segment->entries[own->trace.results[result]];
        int slot = self->entry_slots[entry] = slots[own->result_slots[result]];
        if (self->held_until[slot] < self->last_uses[entry])
            self->held_until[slot] = self->last_uses[entry];
    }
}

static void free_slots(linker *self, int number) {
    const ig_segment *segment = &self->plan->segments[number];
    for (int own = 0; own < segment->plan->slot_count; own++) {
        int slot = segment->slots[own];
        if (slot < self->plan->source_count || self->held_until[slot] > number ||
            self->held_until[slot] == IG_NONE)
            continue;
        int *head = &self->first_free[class_of(self->plan->slot_bytes[slot])];
        self->held_until[slot] = IG_NONE;
        self->next_free[slot] = *head;
        *head = slot;
    }
}

static void number_checks(ig_plan *plan, ig_segment *segment) {
    const ig_plan *own = segment->plan;
    segment->first_check = plan->check_count;
    plan->check_count += own->check_count;
    for (int entry = 0; own->check_count && entry < own->trace.entry_count; entry++)
        if (own->entry_checks[entry] != IG_NONE)
            plan->entry_checks[segment->entries[entry]] =
                segment->first_check + own->entry_checks[entry];
}

static void find_last_uses(const linker *self) {
    const ig_plan *plan = self->plan;
    for (int number = 0; number < plan->segment_count; number++)
        for (int entry = 0; entry < plan->segments[number].plan->trace.entry_count; entry++)
            self->last_uses[plan->segments[number].entries[entry]] = number;
    for (int result = 0; result < plan->trace.result_count; result++)
        self->last_uses[plan->trace.results[result]] = INT_MAX;
}

static void link(linker *self, int *slots) {
    ig_plan *plan = self->plan;
    for (int size_class = 0; size_class < SIZE_CLASSES; size_class++)
        self->first_free[size_class] = IG_NONE;
    for (int number = 0; number < plan->trace.entry_count; number++) {
        const ig_entry *entry = &plan->trace.entries[number];
        if (entry->op == IG_OP_SOURCE)
            self->entry_slots[number] = take_slot(self, ig_entry_bytes(entry), true);
    }
    find_last_uses(self);
    for (int number = 0; number < plan->segment_count; number++) {
        ig_segment *segment = &plan->segments[number];
        segment->slots = slots;
        slots += segment->plan->slot_count;
        place_segment(self, segment);
        free_slots(self, number);
        number_checks(plan, segment);
    }
    for (int result = 0; result < plan->trace.result_count; result++)
        plan->result_slots[result] = self->entry_slots[plan->trace.results[result]];
}

bool ig_link_segments(ig_plan *plan) {
    size_t count = (size_t)plan->source_count; /* a source may be in no segment */
    for (int number = 0; number < plan->segment_count; number++)
        count += (size_t)plan->segments[number].plan->slot_count;
    ig_arena scratch = {0};
    linker self = {.plan = plan,
                   .entry_slots = IG_NEW(&scratch, int, plan->trace.entry_count),
                   .last_uses = IG_NEW(&scratch, int, plan->trace.entry_count),
                   .held_until = IG_NEW(&scratch, int, count),
                   .next_free = IG_NEW(&scratch, int, count)};
    int *slots = IG_NEW(&plan->arena, int, count);
    plan->slot_bytes = IG_NEW(&plan->arena, size_t, count);
    bool has_memory = self.entry_slots && self.last_uses && self.held_until && self.next_free &&
                      slots && plan->slot_bytes;
    if (has_memory) link(&self, slots);
    ig_arena_free(&scratch);
    return has_memory;
}
