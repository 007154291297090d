#include "exec/runtime/trace/walk.h"

#include <stdlib.h>
#include <string.h>

#include "exec/runtime/trace/order.h"
#include "graph/core/slab.h"

enum {
    FIRST_CAPACITY = 64,
    /* Pending elements. Fewer take little memory in any order, and a small read must stay quick. */
    FEWEST_REORDERED = 1 << 17,
    FEWEST_REORDERED_IN_STEPS = 1 << 13, /* where several steps of a loop are pending */
};

__attribute__((cold)) static bool grow_lists(ig_walk *walk) {
    size_t capacity = walk->capacity ? 2 * walk->capacity : FIRST_CAPACITY;
    if (capacity > INT32_MAX) return false;
    ig_tensor **nodes = reallocarray(walk->nodes, capacity, sizeof(ig_tensor *));
    if (nodes) walk->nodes = nodes;
    ig_visit *visits = reallocarray(walk->visits, capacity, sizeof *visits);
    if (visits) walk->visits = visits;
    ig_walk_frame *frames = reallocarray(walk->frames, capacity, sizeof *frames);
    if (frames) walk->frames = frames;
    if (!nodes || !visits || !frames) return false;
    walk->capacity = capacity;
    return true;
}

__attribute__((cold)) static bool grow_words(ig_walk *walk, size_t needed) {
    size_t capacity = 2 * needed + FIRST_CAPACITY;
    int64_t *words = reallocarray(walk->words, capacity, sizeof *words);
    if (!words) return false;
    walk->words = words;
    walk->word_capacity = capacity;
    return true;
}

static inline bool reserve_words(ig_walk *walk, size_t more) {
    return walk->word_count + more <= walk->word_capacity ||
           grow_words(walk, walk->word_count + more);
}

/* Appends the entry of an evaluated node, or of a pending one whose inputs are all listed. */
__attribute__((always_inline)) static inline void list(ig_walk *walk, ig_tensor *node) {
    ig_node_header header = node->header;
    int64_t *word = walk->words + walk->word_count;
    if (node->storage) {
        header = (ig_node_header){IG_OP_SOURCE, header.dtype, header.rank, 1, 0};
        memcpy(word++, &header, sizeof header);
        for (int dim = 0; dim < header.rank; dim++) *word++ = node->shape[dim];
        *word++ = 0;
    } else {
        memcpy(word++, &node->header, sizeof header);
        for (int i = 0; i < header.rank + header.parameter_count; i++) *word++ = node->shape[i];
        ig_tensor **inputs = ig_inputs(node);
        for (uint32_t i = 0; i < header.input_count; i++)
            *word++ = inputs[i] ? (int64_t)inputs[i]->position - 1 : IG_SCALAR_INPUT;
        if (header.op == IG_OP_TRANSFER) walk->has_transfer = true;
        if (ig_is_update(node)) walk->has_update = true;
        if (node->evaluations || (node->retains && !ig_has_mark(node, IG_VARIABLE)))
            walk->has_candidate = true;
        walk->marks |= node->marks;
        walk->elements += (uint64_t)node->count;
    }
    walk->word_count = (size_t)(word - walk->words);
    walk->visits[walk->count] = (ig_visit){.end_word = walk->word_count};
    walk->nodes[walk->count] = node;
    node->position = (uint32_t)++walk->count;
}

/* The first input from `input` on that is not listed yet, or NULL. */
static inline ig_tensor **next_unlisted(ig_tensor *node, ig_tensor **input) {
    if (node->storage) return NULL;
    for (ig_tensor **end = ig_inputs(node) + node->header.input_count; input < end; input++)
        if (*input && !(*input)->position) return input;
    return NULL;
}

/* Depth first. Every node on the stack has its place in the lists reserved. */
static bool list_beneath(ig_walk *walk, ig_tensor *node) {
    size_t depth = 0;
    for (ig_tensor **input = ig_inputs(node);;) {
        if ((size_t)walk->count + depth >= walk->capacity && !grow_lists(walk)) return false;
        input = next_unlisted(node, input);
        if (input) {
            walk->frames[depth++] = (ig_walk_frame){.node = node, .next_input = input + 1};
            node = *input;
            input = ig_inputs(node);
            continue;
        }
        if (!reserve_words(walk, 2 + ig_node_words(node->header))) return false;
        list(walk, node);
        if (depth == 0) return true;
        node = walk->frames[--depth].node;
        input = walk->frames[depth].next_input;
    }
}

static inline bool is_wanted(const ig_tensor *tensor, const ig_device *device) {
    return !tensor->storage && (!device || tensor->device == device);
}

static void start_afresh(ig_walk *walk) {
    walk->count = walk->requested = walk->extras = 0;
    walk->word_count = IG_TRACE_HEADER;
    walk->evicts = walk->has_transfer = walk->has_update = walk->has_candidate = false;
    walk->marks = 0;
    walk->elements = 0;
}

static bool list_all(ig_walk *walk, ig_tensor *const *tensors, size_t count,
                     const ig_device *device, bool list_evaluated) {
    for (size_t i = 0; i < count; i++) {
        ig_tensor *tensor = tensors[i];
        if (!tensor->position && (list_evaluated || is_wanted(tensor, device)) &&
            !list_beneath(walk, tensor))
            return false;
    }
    return reserve_words(walk, (size_t)walk->count); /* any entry may become a result */
}

static void list_results(ig_walk *walk, ig_tensor *const *tensors, size_t count,
                         const ig_device *device) {
    for (size_t i = 0; i < count; i++) {
        if (!is_wanted(tensors[i], device)) continue;
        uint32_t entry = tensors[i]->position - 1;
        if (walk->visits[entry].is_result) continue;
        walk->visits[entry].is_result = true;
        walk->words[walk->word_count++] = entry;
        walk->requested++;
    }
}

/* The same nodes take the same words, so this needs no memory. */
static void list_again(ig_walk *walk) {
    int count = walk->count;
    start_afresh(walk);
    for (int entry = 0; entry < count; entry++) list(walk, walk->nodes[entry]);
}

bool ig_walk_from(ig_walk *walk, ig_tensor *const *tensors, size_t count, const ig_device *device,
                  bool list_evaluated) {
    start_afresh(walk);
    walk->is_round = device != NULL;
    if (!list_all(walk, tensors, count, device, list_evaluated)) {
        ig_walk_unmark(walk, false);
        return false;
    }
    list_results(walk, tensors, count, device);
    uint64_t fewest = walk->marks & IG_RELEASED ? FEWEST_REORDERED_IN_STEPS : FEWEST_REORDERED;
    if (walk->elements >= fewest && ig_order_for_memory(walk)) {
        list_again(walk);
        list_results(walk, tensors, count, device);
    }
    return true;
}

void ig_walk_unmark(ig_walk *walk, bool computed) {
    ig_tensor **nodes = walk->nodes;
    for (int entry = 0, count = walk->count; entry < count; entry++) {
        nodes[entry]->position = 0;
        if (computed && nodes[entry]->evaluations < UINT8_MAX) nodes[entry]->evaluations++;
    }
    for (int entry = 0; computed && walk->has_candidate && entry < walk->count; entry++)
        if (ig_is_implicit_variable(nodes[entry], &walk->visits[entry]))
            nodes[entry]->marks |= IG_IN_LOOP;
}

void ig_walk_free(ig_walk *walk) {
    free(walk->nodes);
    free(walk->visits);
    free(walk->frames);
    free(walk->words);
    for (int k = 0; k < IG_ORDER_MEMOS; k++) free(walk->memos[k].entries);
    *walk = (ig_walk){0};
}
