/* A cut is made wherever it costs next to nothing, and not at a period, so layers need not be all
 * alike. That is just after a small value from which much work follows, such as the input of a
 * matmul, which would be stored in any case; or just before it is written to a large one, since
 * that place tends to move. */
#include "fuse/segments.h"

#include <string.h>

#include "fuse/schedule/tuning.h"
#include "graph/core/bytes.h"
#include "graph/core/hash.h"
#include "graph/core/sizes.h"

typedef struct entry_state {
    int64_t work;  /* the most that one consumer does, with views looked through */
    int first_use; /* its first consumer, or 0 */
    int last_use;
    int last_bound; /* of a source: its last consumer that must share a segment with the others */
    bool is_result, is_dead, ends_segment;
    int segment, local; /* the last segment that listed it, counting from 1, and its entry there */
} entry_state;

typedef struct cutter {
    ig_planner *planner;
    const ig_trace *trace;
    entry_state *states;
    /* The segment in hand: */
    int number, first, end, count;
    int *entries;
    int64_t *words, *next_word;
} cutter;

/* Such an entry is listed again by each segment that uses it. */
static bool is_leaf(const ig_entry *entry) { return entry->input_count == 0; }

static bool is_large(const ig_entry *entry) { return ig_entry_bytes(entry) > IG_MOST_CUT_BYTES; }

/* Large consumers of one source may have work in common, and a large source is overwritten only by
 * a plan that sees all its uses. */
static bool binds(const ig_entry *input, const ig_entry *consumer) {
    return input->op == IG_OP_SOURCE && is_large(input) &&
           (ig_is_donated(input) || is_large(consumer));
}

/* The work in which a consumer spreads an input out, or 0. A value for each row is not counted,
 * since one kernel can both make and use it. */
static int64_t work_on(const cutter *self, int consumer, const ig_entry *input) {
    const ig_entry *entry = &self->trace->entries[consumer];
    if (entry->op == IG_OP_VIEW) return self->states[consumer].work;
    if (entry->op == IG_OP_ASSIGN) return entry->count;
    if (entry->op != IG_OP_MATMUL)
        return entry->op == IG_OP_MUL && input->rank && input->shape[input->rank - 1] > 1
                   ? entry->count
                   : 0;
    const ig_entry *left = &self->trace->entries[entry->inputs[0]];
    return ig_lesser(entry->count, INT32_MAX) * ig_lesser(left->shape[left->rank - 1], INT32_MAX);
}

/* False if the trace writes to the caller's memory, which a fault must leave alone. */
static bool find_uses(const cutter *self) {
    for (int result = 0; result < self->trace->result_count; result++)
        self->states[self->trace->results[result]].is_result = true;
    for (int number = self->trace->entry_count - 1; number >= 0; number--) {
        const ig_entry *entry = &self->trace->entries[number];
        if (entry->op == IG_OP_STORE) return false;
        for (int k = 0; k < entry->input_count; k++) {
            if (entry->inputs[k] == IG_SCALAR_INPUT) continue;
            const ig_entry *input = &self->trace->entries[entry->inputs[k]];
            entry_state *state = &self->states[entry->inputs[k]];
            state->work = ig_larger(state->work, work_on(self, number, input));
            state->first_use = number;
            if (!state->last_use) state->last_use = number;
            if (!state->last_bound && binds(input, entry)) state->last_bound = number;
        }
    }
    return true;
}

/* What a cut would add by storing an entry, in bytes. */
static int64_t price_of(const cutter *self, int number) {
    const ig_entry *entry = &self->trace->entries[number];
    if (is_leaf(entry) || self->states[number].is_result) return 0;
    return ig_lesser((int64_t)ig_entry_bytes(entry), IG_MOST_CUT_BYTES) + IG_CUT_VALUE_BYTES;
}

/* Marks the entries that end a segment, and returns the number of segments. */
static int choose_cuts(const cutter *self) {
    int count = 1, first = 0, bound_until = 0;
    int64_t price = 0; /* of the segment's values that are still needed */
    for (int number = 0; number < self->trace->entry_count - 1; number++) {
        const ig_entry *entry = &self->trace->entries[number];
        for (int k = 0; k < entry->input_count; k++) {
            int input = (int)entry->inputs[k];
            if (input == IG_SCALAR_INPUT) continue;
            entry_state *state = &self->states[input];
            if (binds(&self->trace->entries[input], entry) && state->last_bound > bound_until)
                bound_until = state->last_bound;
            if (input < first || state->last_use != number || state->is_dead) continue;
            state->is_dead = true; /* it may be several of the entry's inputs */
            price -= price_of(self, input);
        }
        price += price_of(self, number);
        if (is_leaf(entry) || entry->op == IG_OP_VIEW || is_large(entry) || bound_until > number ||
            price > IG_MOST_CUT_BYTES ||
            self->states[number].work <=
                ig_larger(price, (int64_t)ig_entry_bytes(entry)) * IG_WORK_PER_CUT_BYTE)
            continue;
        self->states[number].ends_segment = true;
        count++;
        first = number + 1;
        price = 0;
    }
    return count;
}

static void add_words(cutter *self, const int64_t *words, ptrdiff_t count) {
    while (count--) *self->next_word++ = *words++;
}

static void number_entry(cutter *self, int number) {
    self->states[number].segment = self->number;
    self->states[number].local = self->count;
    self->entries[self->count++] = number;
}

/* Lists a leaf as it is, or an earlier segment's value as a source. */
static void list_input(cutter *self, int number) {
    const ig_entry *entry = &self->trace->entries[number];
    const entry_state *state = &self->states[number];
    number_entry(self, number);
    if (is_leaf(entry)) {
        add_words(self, entry->shape - 1, entry->inputs - entry->shape + 1);
        if (entry->op == IG_OP_SOURCE &&
            (state->first_use < self->first || state->last_use >= self->end))
            self->next_word[-1] &= ~(int64_t)IG_DONATED;
        return;
    }
    ig_node_header header = {IG_OP_SOURCE, (uint8_t)entry->dtype, (uint8_t)entry->rank, 1, 0};
    memcpy(self->next_word++, &header, sizeof header);
    add_words(self, entry->shape, entry->rank);
    *self->next_word++ = 0;
}

static void list_entry(cutter *self, int number) {
    const ig_entry *entry = &self->trace->entries[number];
    const int64_t *inputs = entry->inputs, *end = inputs + entry->input_count;
    for (const int64_t *input = inputs; input < end; input++)
        if (*input != IG_SCALAR_INPUT && self->states[*input].segment != self->number)
            list_input(self, (int)*input);
    number_entry(self, number);
    add_words(self, entry->shape - 1, inputs - entry->shape + 1);
    for (const int64_t *input = inputs; input < end; input++)
        *self->next_word++ = *input == IG_SCALAR_INPUT ? *input : self->states[*input].local;
}

/* Writes the trace of the segment in hand. */
static void list_segment(cutter *self) {
    const ig_entry *entries = self->trace->entries;
    self->count = 0;
    self->next_word = self->words + IG_TRACE_HEADER;
    for (int number = self->first; number < self->end; number++)
        if (!is_leaf(&entries[number]) || self->states[number].is_result) list_entry(self, number);
    const int64_t *results = self->next_word;
    for (int number = self->first; number < self->end; number++) {
        const entry_state *state = &self->states[number];
        if (state->is_result || (!is_leaf(&entries[number]) && state->last_use >= self->end))
            *self->next_word++ = state->local;
    }
    self->words[0] = self->count;
    self->words[1] = self->next_word - results;
    *self->next_word++ = 0;
}

/* The place in an open hash table, of `size` segments, of the one with the words in hand. */
static const ig_segment **find_equal(const cutter *self, const ig_segment **table, size_t size) {
    size_t count = (size_t)(self->next_word - self->words);
    size_t place = ig_hash(self->words, count * sizeof(int64_t), 0) % size;
    while (table[place] &&
           (table[place]->word_count != count ||
            !ig_same_bytes(table[place]->words, self->words, count * sizeof(int64_t))))
        place = (place + 1) % size;
    return &table[place];
}

/* Returns how many of the trace's entries lie in segments that equal an earlier one. */
static int list_segments(cutter *self, ig_segment *segments, int count) {
    ig_planner *planner = self->planner;
    const ig_segment **table = IG_SCRATCH(planner, const ig_segment *, 2 * count);
    int repeated = 0;
    for (ig_segment *segment = segments; segment < segments + count; segment++) {
        self->number++;
        for (self->first = self->end++; self->end < self->trace->entry_count; self->end++)
            if (self->states[self->end - 1].ends_segment) break;
        list_segment(self);
        const ig_segment **equal = find_equal(self, table, 2 * (size_t)count);
        if (*equal) {
            *segment = **equal;
            repeated += self->end - self->first;
        } else {
            segment->first_equal = (int)(segment - segments);
            segment->word_count = (size_t)(self->next_word - self->words);
            segment->words =
                ig_planner_copy(planner, self->words, segment->word_count * sizeof(int64_t));
            *equal = segment;
        }
        segment->entries =
            ig_planner_copy(planner, self->entries, (size_t)self->count * sizeof(int));
    }
    return repeated;
}

bool ig_cut_into_segments(ig_planner *planner) {
    ig_plan *plan = planner->plan;
    const ig_trace *trace = &plan->trace;
    if (trace->is_kept_whole || trace->entry_count < IG_FEWEST_CUT_ENTRIES) return false;
    cutter self = {planner, trace, .states = IG_SCRATCH(planner, entry_state, trace->entry_count)};
    int count = find_uses(&self) ? choose_cuts(&self) : 1;
    if (count == 1) return false;
    /* A source takes no more words than the entry that it stands for. */
    self.words = ig_planner_reserve(planner, &planner->scratch,
                                    (plan->word_count + (size_t)trace->entry_count + 1) *
                                        sizeof *self.words);
    self.entries =
        ig_planner_reserve(planner, &planner->scratch, (size_t)trace->entry_count * sizeof(int));
    ig_segment *segments = IG_KEPT(planner, ig_segment, count);
    if (2 * list_segments(&self, segments, count) < trace->entry_count) return false;
    plan->segment_count = count;
    plan->segments = segments;
    for (int number = 0; number < trace->entry_count; number++)
        plan->source_count += trace->entries[number].op == IG_OP_SOURCE;
    return true;
}
