/* Decides what outlives an evaluation: which sources nothing can reach afterwards, so that they may
 * be overwritten, and which intermediates are kept although nobody asked for them.
 *
 * A scope holds every intermediate, so being held is no sign of being wanted. Being built upon
 * after an earlier evaluation is one: without those, a loop that reads beside its state would start
 * from the first step each time. Being gone through again and again is another. */
#include <stdlib.h>

#include "exec/memory.h"
#include "exec/walk.h"
#include "graph/track.h"

enum {
    /* Below this much work, fusing it again costs about as much as storing and loading it. */
    SUBSTANTIAL_WORK = 16,
    LONG_WORK = 4 * SUBSTANTIAL_WORK,
    /* A kept tensor may be this many times its largest source, and more for each unit of work. */
    MOST_GROWTH = 4,
    BYTES_PER_WORK = 256 << 10,
};

static ig_visit *visit_of(ig_walk *walk, const ig_tensor *node) {
    return &walk->visits[node->position - 1];
}

static bool is_sole_owner(const ig_contents *contents) {
    const ig_block *block = contents->block;
    return contents->storage.references == 1 && block && block->owner && block->references == 1;
}

/* Results let go of their inputs unless they have a path, and so do the nodes that only results
 * held. */
static void pass_on_ending(ig_walk *walk, int entry) {
    const ig_visit *visit = &walk->visits[entry];
    ig_tensor *node = walk->nodes[entry], **inputs = ig_inputs(node);
    bool ends = visit->is_result ? !ig_has_path(node) : visit->ending == node->references;
    for (uint32_t i = 0; ends && i < node->form.input_count; i++)
        if (inputs[i]) visit_of(walk, inputs[i])->ending++;
}

/* A source that the evaluation leaves unreachable may be offered for overwriting. */
static void follow_ending_references(ig_walk *walk, bool offer_sources) {
    for (int entry = walk->count - 1; entry >= 0; entry--) {
        const ig_visit *visit = &walk->visits[entry];
        if (!visit->ending && !visit->is_result) continue;
        ig_tensor *node = walk->nodes[entry];
        if (!node->storage)
            pass_on_ending(walk, entry);
        else
            walk->words[visit->end_word - 1] = offer_sources && visit->ending == node->references &&
                                               is_sole_owner(ig_contents_of(node));
    }
}

static void forget_ending_references(ig_walk *walk) {
    for (int entry = 0; entry < walk->count; entry++) {
        walk->visits[entry].ending = 0;
        if (walk->nodes[entry]->storage) walk->words[walk->visits[entry].end_word - 1] = 0;
    }
}

static uint32_t work_of(ig_op op) {
    if (ig_op_has(op, IG_SLOW) || op == IG_OP_GATHER) return SUBSTANTIAL_WORK / 4;
    if (ig_op_has(op, IG_ELEMENTWISE)) return 1;
    switch (op) {
    case IG_OP_CONSTANT:
    case IG_OP_IOTA:
    case IG_OP_VIEW: return 1;
    case IG_OP_CAT:
    case IG_OP_ASSIGN: return SUBSTANTIAL_WORK / 2;
    default: return SUBSTANTIAL_WORK;
    }
}

static void measure(ig_walk *walk, ig_tensor *node) {
    ig_visit *visit = visit_of(walk, node);
    uint32_t deepest = 0;
    ig_tensor **inputs = ig_inputs(node);
    for (uint32_t i = 0; i < node->form.input_count; i++) {
        if (!inputs[i]) continue;
        const ig_visit *input = visit_of(walk, inputs[i]);
        bool stored = inputs[i]->storage || input->is_result;
        size_t bytes = stored ? ig_node_bytes(inputs[i]) : input->source_bytes;
        if (bytes > visit->source_bytes) visit->source_bytes = bytes;
        if (!stored && input->work > deepest) deepest = input->work;
    }
    uint32_t work = work_of((ig_op)node->form.op);
    visit->work = deepest < UINT32_MAX - work ? deepest + work : UINT32_MAX;
}

static bool survives_unasked(const ig_tensor *node, const ig_visit *visit) {
    return !visit->is_result && visit->ending < node->references;
}

static void keep(ig_walk *walk, int entry) {
    walk->visits[entry].is_result = true;
    walk->words[walk->word_count++] = entry;
    walk->extras++;
}

static size_t bytes_allowed(const ig_visit *visit) {
    return MOST_GROWTH * visit->source_bytes + (size_t)BYTES_PER_WORK * visit->work;
}

static bool is_worth_keeping(const ig_tensor *node, const ig_visit *visit) {
    return node->passes && visit->feeds_new_work && survives_unasked(node, visit) &&
           visit->work >= SUBSTANTIAL_WORK && ig_node_bytes(node) <= bytes_allowed(visit);
}

static void keep_what_is_built_upon(ig_walk *walk) {
    for (int entry = 0; entry < walk->count; entry++) {
        ig_tensor *node = walk->nodes[entry];
        if (node->storage || node->passes) continue;
        ig_tensor **inputs = ig_inputs(node);
        for (uint32_t i = 0; i < node->form.input_count; i++)
            if (inputs[i]) visit_of(walk, inputs[i])->feeds_new_work = true;
    }
    for (int entry = 0; entry < walk->count; entry++) {
        ig_tensor *node = walk->nodes[entry];
        if (node->storage) continue;
        measure(walk, node);
        if (is_worth_keeping(node, &walk->visits[entry])) keep(walk, entry);
    }
}

/* Keeps what lies halfway along work that is being done for the third time. Each such evaluation
 * halves the stretch, so n states of a chain are read in any order for n log n steps. The nodes
 * must have been measured. */
static void keep_halfway(ig_walk *walk) {
    const ig_visit *deepest = NULL;
    for (int entry = 0; entry < walk->count; entry++)
        if (walk->nodes[entry]->passes >= 2 &&
            (!deepest || walk->visits[entry].work > deepest->work))
            deepest = &walk->visits[entry];
    if (!deepest || deepest->work < LONG_WORK) return;
    uint32_t half = deepest->work / 2;
    size_t room = bytes_allowed(deepest);
    for (int entry = 0; entry < walk->count; entry++) {
        ig_tensor *node = walk->nodes[entry], **inputs = ig_inputs(node);
        for (uint32_t i = 0; walk->visits[entry].work > half && i < node->form.input_count; i++) {
            if (!inputs[i] || inputs[i]->passes < 2) continue;
            const ig_visit *visit = visit_of(walk, inputs[i]);
            size_t bytes = ig_node_bytes(inputs[i]);
            if (visit->work > half || visit->work < half / 2 || bytes > room ||
                !survives_unasked(inputs[i], visit))
                continue;
            room -= bytes;
            keep(walk, (int)inputs[i]->position - 1);
        }
    }
}

/* Keeps the last of a run of updates to a source that nothing else holds. It then takes over the
 * source's memory, where leaving it pending would cost a copy of the whole at every read. */
static void keep_updates(ig_walk *walk) {
    for (int entry = walk->count - 1; entry >= 0; entry--) {
        ig_tensor *node = walk->nodes[entry];
        const ig_visit *visit = &walk->visits[entry];
        if (visit->superseded || !ig_is_sole_update(node)) continue;
        ig_tensor *base = ig_inputs(node)[0];
        for (; ig_is_sole_update(base); base = ig_inputs(base)[0])
            visit_of(walk, base)->superseded = true;
        if (survives_unasked(node, visit) && base->storage && is_sole_owner(ig_contents_of(base)))
            keep(walk, entry);
    }
}

/* Keeps each cut that outlives the evaluation and may have a path beneath it. Left pending, it
 * would hold that path, and so every earlier step of a training loop. */
static void keep_cuts(ig_walk *walk) {
    for (int entry = walk->count - 1; entry >= 0; entry--) {
        ig_tensor *node = walk->nodes[entry];
        if (node->storage) continue;
        if (ig_has_mark(node, IG_CUT) && ig_has_mark(ig_inputs(node)[0], IG_TRACKED | IG_CUT) &&
            survives_unasked(node, &walk->visits[entry]))
            keep(walk, entry);
        pass_on_ending(walk, entry);
    }
}

/* Whether a tracked tensor is being read, and no gradient with it. With gradients in the same plan,
 * the planner holds each forward value just as long as they need it. */
static bool is_forward_pass(const ig_walk *walk) {
    const int64_t *requested = walk->words + walk->word_count - walk->extras - walk->requested;
    bool has_path = false;
    for (int result = 0; result < walk->requested; result++) {
        const ig_tensor *node = walk->nodes[requested[result]];
        if (ig_has_mark(node, IG_BACKWARD)) return false;
        has_path |= ig_has_path(node);
    }
    return has_path;
}

/* Keeps what a later backward pass will read. With no memory to choose, that computes it again. */
static void keep_for_gradients(ig_walk *walk) {
    ig_saving *savings = calloc((size_t)walk->count, sizeof *savings);
    if (!savings) return;
    ig_choose_savings(walk->nodes, (size_t)walk->count, savings);
    for (int entry = 0; entry < walk->count; entry++) {
        ig_tensor *node = walk->nodes[entry];
        if (savings[entry].needed && !savings[entry].recomputed && !node->storage &&
            node->form.input_count && !ig_is_whole_view(node) &&
            survives_unasked(node, &walk->visits[entry]))
            keep(walk, entry);
    }
    free(savings);
}

static void drop_extras(ig_walk *walk) {
    for (; walk->extras; walk->extras--)
        walk->visits[walk->words[--walk->word_count]].is_result = false;
    forget_ending_references(walk);
}

void ig_walk_seal(ig_walk *walk, bool may_overwrite, bool may_keep_extras) {
    if (walk->extras) drop_extras(walk);
    bool has_updates = may_overwrite && walk->has_sole_update;
    if (may_keep_extras && walk->has_tracked) {
        keep_cuts(walk);
        if (is_forward_pass(walk)) keep_for_gradients(walk);
        forget_ending_references(walk);
    }
    if (may_keep_extras && (has_updates || walk->has_computed)) {
        follow_ending_references(walk, false);
        if (has_updates) keep_updates(walk);
        if (walk->has_computed) {
            keep_what_is_built_upon(walk);
            keep_halfway(walk);
        }
        forget_ending_references(walk);
    }
    if (may_overwrite) follow_ending_references(walk, true);
    walk->words[0] = walk->count;
    walk->words[1] = walk->requested + walk->extras;
}
