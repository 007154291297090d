/* Liveness after an evaluation: which sources nothing can reach afterwards, so that they can be
 * donated to the plan to overwrite, and which tensors are stored although nobody asked for them.
 *
 * An evaluation stores each tensor on its way that is known to be needed again, unless computing it
 * again is cheaper. A scope holds every intermediate, so being held is no sign of that. */
#include <stdlib.h>

#include "exec/runtime/device/memory.h"
#include "exec/runtime/trace/tables.h"
#include "exec/runtime/trace/walk.h"
#include "fuse/schedule/cost.h"
#include "graph/core/handle.h"
#include "graph/gradients/track.h"

enum {
    /* Below this much work, fusing it again costs about as much as storing and loading it. */
    SUBSTANTIAL_WORK = 2 * IG_STORE_COST,
    LONG_WORK = 4 * SUBSTANTIAL_WORK,
    /* A stored tensor may be this many times its largest source, and more for each unit of work. */
    MOST_GROWTH = 4,
    BYTES_PER_WORK = 256 << 10,
};

typedef struct liveness {
    ig_walk *walk;
    bool is_idle;
    size_t room; /* the bytes that checkpoints may still take */
} liveness;

static ig_visit *visit_of(const ig_walk *walk, const ig_tensor *node) {
    return &walk->visits[node->position - 1];
}

/* In additions. What cannot be fused is stored and loaded. */
static uint32_t work_of(ig_tensor *node) {
    ig_op op = node->header.op;
    if (ig_op_has(op, IG_ELEMENTWISE) || op == IG_OP_GATHER)
        return (uint32_t)ig_op_cost(op, node->header.dtype,
                                    node->header.input_count == 2 && !ig_inputs(node)[1]);
    switch (op) {
    case IG_OP_CONSTANT:
    case IG_OP_IOTA:
    case IG_OP_VIEW: return !ig_has_mark(node, IG_CUT);
    case IG_OP_CAT: return IG_STORE_COST;
    default: return SUBSTANTIAL_WORK;
    }
}

static void measure(const ig_walk *walk, ig_tensor *node) {
    ig_visit *visit = visit_of(walk, node);
    uint32_t deepest = 0;
    ig_tensor **inputs = ig_inputs(node);
    for (uint32_t i = 0; i < node->header.input_count; i++) {
        if (!inputs[i]) continue;
        ig_visit *input = visit_of(walk, inputs[i]);
        bool stored = inputs[i]->storage || input->is_result;
        bool released = ig_has_mark(inputs[i], IG_RELEASED);
        size_t bytes = stored || released ? ig_node_bytes(inputs[i]) : input->source_bytes;
        visit->follows_release |= released || input->follows_release;
        if (bytes > visit->source_bytes) visit->source_bytes = bytes;
        if (!stored && input->work > deepest) deepest = input->work;
        if (inputs[i]->evaluations && !node->evaluations) input->is_checkpoint = true;
    }
    uint32_t work = work_of(node);
    visit->work = deepest < UINT32_MAX - work ? deepest + work : UINT32_MAX;
}

/* Marks what lies halfway along work that is being done for the third time. Each such evaluation
 * halves the distance, so n states of a chain are read in any order for n log n steps. */
static void mark_halfway(const ig_walk *walk) {
    uint32_t longest = 0;
    for (int entry = 0; entry < walk->count; entry++)
        if (walk->nodes[entry]->evaluations >= 2 && walk->visits[entry].work > longest)
            longest = walk->visits[entry].work;
    for (int entry = 0; longest >= LONG_WORK && entry < walk->count; entry++) {
        ig_tensor *node = walk->nodes[entry], **inputs = ig_inputs(node);
        if (walk->visits[entry].work <= longest / 2) continue;
        for (uint32_t i = 0; i < node->header.input_count; i++) {
            if (!inputs[i] || inputs[i]->evaluations < 2) continue;
            ig_visit *input = visit_of(walk, inputs[i]);
            if (input->work <= longest / 2 && input->work >= longest / 4)
                input->is_checkpoint = true;
        }
    }
}

/* Marks the nodes worth storing so that repeated work can start from them: those where work that an
 * earlier evaluation did meets new work, and those halfway there. Returns the bytes that they may
 * take: a few times the largest, plus those of the sources. */
static size_t mark_checkpoints(const ig_walk *walk) {
    for (int entry = 0; entry < walk->count; entry++)
        if (!walk->nodes[entry]->storage) measure(walk, walk->nodes[entry]);
    mark_halfway(walk);
    size_t sources = 0, largest = 0;
    for (int entry = 0; entry < walk->count; entry++) {
        size_t bytes = ig_node_bytes(walk->nodes[entry]);
        if (walk->nodes[entry]->storage)
            sources += bytes;
        else if (walk->visits[entry].is_checkpoint && bytes > largest)
            largest = bytes;
    }
    return BYTES_PER_WORK + sources + MOST_GROWTH * largest;
}

/* Whether a tracked tensor is being read, and no later gradient with it. With its gradients in the
 * same plan, the planner holds each forward value just as long as they need it. */
static bool is_forward_pass(const ig_walk *walk) {
    const int64_t *requested = walk->words + walk->word_count - walk->requested;
    const ig_tensor *latest = NULL;
    for (int result = 0; result < walk->requested; result++) {
        const ig_tensor *node = walk->nodes[requested[result]];
        if ((ig_has_path(node) || ig_has_mark(node, IG_BACKWARD)) &&
            (!latest || ig_is_newer(node, latest)))
            latest = node;
    }
    return latest && !ig_has_mark(latest, IG_BACKWARD);
}

/* Marks the forward values that the backward pass will read. If memory runs out none is marked, and
 * the backward pass computes them again. */
static void mark_saved(const ig_walk *walk) {
    ig_saved_value *saved_values = calloc((size_t)walk->count, sizeof *saved_values);
    if (!saved_values) return;
    ig_choose_saved_values(walk->nodes, (size_t)walk->count, saved_values);
    for (int entry = 0; entry < walk->count; entry++)
        walk->visits[entry].is_saved = saved_values[entry].needed &&
                                       !saved_values[entry].recomputed &&
                                       !ig_is_whole_view(walk->nodes[entry]);
    free(saved_values);
}

/* A gradient's path holds every version of a tensor that a loop updates. A version that the host
 * has released, and that no gradient rule is known to read, is evicted: the next version takes its
 * memory, and it is computed again if it is needed after all. */
static void mark_evicted(ig_walk *walk) {
    for (int entry = 0; entry < walk->count; entry++) {
        if (!ig_is_update(walk->nodes[entry])) continue;
        ig_tensor *target = ig_inputs(walk->nodes[entry])[0];
        while (ig_is_whole_view(target)) target = ig_inputs(target)[0];
        ig_visit *visit = visit_of(walk, target);
        if (target->storage && ig_has_path(target) && !ig_is_valid(target->handle) &&
            !visit->is_saved && !ig_has_mark(target, IG_PINNED) &&
            ig_is_sole_owner(ig_contents_of(target)))
            visit->is_evicted = walk->evicts = true;
    }
}

/* Whether the node is the last of a chain of updates to a source that nothing else holds. */
static bool can_reuse_source(const ig_walk *walk, ig_tensor *update) {
    if (visit_of(walk, update)->superseded) return false;
    ig_tensor *base = ig_inputs(update)[0];
    for (; ig_is_update(base) && base->references == 1; base = ig_inputs(base)[0])
        visit_of(walk, base)->superseded = true;
    return base->storage && base->references == 1 && ig_is_sole_owner(ig_contents_of(base));
}

/* Whether the node, left pending, would cost far more than its own size. A gradient cut keeps the
 * whole path beneath it alive. An update makes each read copy its target. A small slice of a
 * replaced variable keeps all of that alive. */
static bool would_pin_its_inputs(const liveness *self, ig_tensor *node) {
    ig_tensor *input = ig_inputs(node)[0];
    if (!input) return false;
    if (ig_has_mark(node, IG_CUT)) return ig_has_mark(input, IG_TRACKED | IG_CUT);
    if (ig_is_update(node)) return self->is_idle && can_reuse_source(self->walk, node);
    return ig_has_mark(input, IG_RELEASED) && ig_node_bytes(input) >= IG_LARGE_BYTES &&
           ig_is_small_part(node->count, input->count);
}

static bool is_cheaper_stored(const ig_tensor *node, const ig_visit *visit) {
    return visit->work >= SUBSTANTIAL_WORK &&
           ig_node_bytes(node) <=
               MOST_GROWTH * visit->source_bytes + (size_t)BYTES_PER_WORK * visit->work;
}

static bool should_store(liveness *self, ig_tensor *node, const ig_visit *visit) {
    if (ig_is_free_to_compute(node)) return false;
    if (ig_has_mark(node, IG_VARIABLE) || ig_is_implicit_variable(node, visit) || visit->is_saved ||
        would_pin_its_inputs(self, node))
        return true;
    if (visit->is_written_out || !is_cheaper_stored(node, visit)) return false;
    if (node->retains) return true;
    if (!visit->is_checkpoint || ig_node_bytes(node) > self->room) return false;
    self->room -= ig_node_bytes(node);
    return true;
}

/* A job in flight holds the nodes that it goes through. Whether it has ended must not change the
 * plan, so unless the device is sure to be idle, such nodes are taken to be held. */
static bool is_live_after(const liveness *self, const ig_tensor *node, const ig_visit *visit) {
    return visit->ending < node->references || (node->evaluations && !self->is_idle);
}

static void keep(ig_walk *walk, int entry) {
    walk->visits[entry].is_result = true;
    walk->words[walk->word_count++] = entry;
    walk->extras++;
}

/* Counts, from the results back, the references that this evaluation ends. A result releases its
 * inputs unless a gradient needs them, and so does a node that dies. A source that dies is
 * donated. */
static void follow_references(liveness *self, bool may_keep_extras) {
    ig_walk *walk = self->walk;
    for (int entry = walk->count - 1; entry >= 0; entry--) {
        const ig_visit *visit = &walk->visits[entry];
        if (!visit->ending && !visit->is_result && !may_keep_extras) continue;
        ig_tensor *node = walk->nodes[entry], **inputs = ig_inputs(node);
        bool ends = !is_live_after(self, node, visit);
        if (node->storage) {
            walk->words[visit->end_word - 1] =
                visit->is_evicted ||
                (ends && self->is_idle && ig_is_sole_owner(ig_contents_of(node)));
            continue;
        }
        if (may_keep_extras && !ends && !visit->is_result && should_store(self, node, visit))
            keep(walk, entry);
        if (node->header.op == IG_OP_STORE) visit_of(walk, inputs[1])->is_written_out = true;
        if (visit->is_result) ends = !ig_has_path(node);
        for (uint32_t i = 0; ends && i < node->header.input_count; i++)
            if (inputs[i]) visit_of(walk, inputs[i])->ending++;
    }
}

static void drop_extras(ig_walk *walk) {
    for (; walk->extras; walk->extras--)
        walk->visits[walk->words[--walk->word_count]].is_result = false;
    for (int entry = 0; entry < walk->count; entry++) {
        walk->visits[entry].ending = 0;
        if (walk->nodes[entry]->storage) walk->words[walk->visits[entry].end_word - 1] = 0;
    }
}

void ig_walk_finish(ig_walk *walk, bool is_idle, bool may_keep_extras) {
    if (walk->extras) drop_extras(walk);
    liveness self = {walk, is_idle, 0};
    may_keep_extras &=
        walk->has_candidate || walk->has_update || (walk->marks & (IG_TRACKED | IG_VARIABLE));
    if (may_keep_extras && walk->has_candidate) self.room = mark_checkpoints(walk);
    if (may_keep_extras && (walk->marks & IG_TRACKED) && is_forward_pass(walk)) {
        mark_saved(walk);
        if (is_idle && !walk->is_round) mark_evicted(walk);
    }
    if (is_idle || may_keep_extras) follow_references(&self, may_keep_extras);
    ig_describe_tables(walk);
    walk->words[0] = walk->count;
    walk->words[1] = walk->requested + walk->extras;
}
