/* The best order is NP-hard to find, so three are tried against a model of what is in memory:
 *
 *   as listed    depth first, which finishes one branch before it starts the next
 *   as recorded  which goes through a loop step by step, however many variables it has
 *   by depth     shallow results and reductions first, and the deepest input of each node first,
 *                which suits gradients, and states that were recorded before all that reads them
 */
#include "exec/runtime/trace/order.h"

#include <stdlib.h>

#include "fuse/arena.h"
#include "graph/core/graph.h"
#include "graph/core/hash.h"

enum {
    FEW_VALUES = 3,       /* no order is expected to hold fewer of the largest value at once */
    FEW_BYTES = 64 << 10, /* a search would take longer than the kernels that fill these */
    MARGIN = 8,      /* an order must save one part in this many: neighbours fuse best as listed */
    SHRINKING = 4,   /* a value this many times smaller than an input is worth computing early */
    MOST_RANKED = 3, /* the inputs of a node that has more are taken as they come */
};

typedef struct value {
    ig_tensor *node;
    int64_t elements; /* its count, or less if it only spreads out smaller inputs */
    double bytes;     /* that it holds while it waits for its consumers */
    uint32_t depth, consumers, consumers_left;
    bool is_result, shrinks, is_placed;
} value;

typedef struct frame {
    value *at;
    uint32_t next_input;
} frame;

typedef struct root {
    uint32_t key;
    int entry;
} root;

typedef struct search {
    int count;
    value *values; /* by entry */
    value **order;
    int placed;
    root *roots;
    frame *frames;
} search;

/* A count, cut to its four leading bits. A search sees no more, so the order that it found still
 * holds while a cache grows by a few rows. */
static int64_t rough_count(const ig_tensor *node) {
    int dropped = 60 - __builtin_clzll((uint64_t)node->count | 8);
    return node->count >> dropped << dropped;
}

/* NULL for a scalar. */
static value *input_of(const search *self, const value *consumer, uint32_t input) {
    const ig_tensor *node = ig_inputs(consumer->node)[input];
    return node ? &self->values[node->position - 1] : NULL;
}

static uint32_t input_count(const value *each) {
    return each->node->storage ? 0 : each->node->header.input_count;
}

/* Sources are there in any order. A view holds no more than what it views, and a broadcast that has
 * one consumer is fused into it. */
static void measure(const search *self, value *each) {
    const ig_tensor *node = each->node;
    int64_t elements = 0, count = rough_count(node);
    double largest = 0;
    for (uint32_t i = 0; i < input_count(each); i++) {
        const value *input = input_of(self, each, i);
        if (!input) continue;
        if (elements < count) elements += input->elements;
        if (input->bytes > largest) largest = input->bytes;
        if (input->depth >= each->depth) each->depth = input->depth + 1;
    }
    bool is_view = node->header.op == IG_OP_VIEW && !each->is_result;
    bool fuses = is_view || (ig_op_has(node->header.op, IG_ELEMENTWISE) && each->consumers == 1);
    each->elements = fuses && !node->storage && elements < count ? elements : count;
    each->bytes = input_count(each) ? (double)each->elements * ig_width(node->header.dtype) : 0;
    if (is_view && each->bytes > largest) each->bytes = largest;
    each->shrinks = largest > 0 && each->bytes * (double)SHRINKING <= largest;
}

/* Returns the bytes of the largest value. */
static double describe(search *self, const ig_walk *walk) {
    for (int entry = 0; entry < self->count; entry++) {
        value *each = self->order[entry] = &self->values[entry];
        *each = (value){.node = walk->nodes[entry], .is_result = walk->visits[entry].is_result};
        for (uint32_t i = 0; i < input_count(each); i++)
            if (input_of(self, each, i)) input_of(self, each, i)->consumers++;
    }
    double largest = 0;
    for (value *each = self->values; each < self->values + self->count; each++) {
        measure(self, each);
        if (each->bytes > largest) largest = each->bytes;
    }
    return largest;
}

typedef struct cost {
    double peak;
    double copied; /* by updates whose target is read later, and so cannot be overwritten */
} cost;

static cost cost_of_order(const search *self) {
    cost total = {0};
    double live = 0;
    for (int place = 0; place < self->count; place++) {
        value *each = self->order[place];
        each->consumers_left = each->consumers + each->is_result;
        for (uint32_t i = 0; i < input_count(each); i++) {
            value *input = input_of(self, each, i);
            if (input && --input->consumers_left == 0) live -= input->bytes;
        }
        if (ig_is_update(each->node) && input_of(self, each, 0)->consumers_left)
            total.copied += each->bytes;
        live += each->bytes;
        if (live > total.peak) total.peak = live;
    }
    return total;
}

/* The input to place next, or NULL once they are all placed. */
static value *next_input(const search *self, frame *top) {
    value *deepest = NULL;
    uint32_t count = input_count(top->at);
    for (uint32_t i = top->next_input; i < count; i++) {
        value *input = input_of(self, top->at, i);
        if (!input || input->is_placed) continue;
        if (!deepest || input->depth > deepest->depth) deepest = input;
        if (count <= MOST_RANKED) continue;
        top->next_input = i + 1;
        break;
    }
    return deepest;
}

static void place_beneath(search *self, value *start) {
    if (start->is_placed) return;
    self->frames[0] = (frame){start, 0};
    for (int depth = 1; depth > 0;) {
        frame *top = &self->frames[depth - 1];
        value *input = next_input(self, top);
        if (input) {
            self->frames[depth++] = (frame){input, 0};
            continue;
        }
        top->at->is_placed = true;
        self->order[self->placed++] = top->at;
        depth--;
    }
}

static int lowest_key_first(const void *left, const void *right) {
    const root *a = left, *b = right;
    if (a->key != b->key) return a->key < b->key ? -1 : 1;
    return a->entry - b->entry;
}

static void place_from_roots(search *self, size_t root_count) {
    qsort(self->roots, root_count, sizeof(root), lowest_key_first);
    self->placed = 0;
    for (int entry = 0; entry < self->count; entry++) self->values[entry].is_placed = false;
    for (size_t i = 0; i < root_count; i++)
        place_beneath(self, &self->values[self->roots[i].entry]);
    for (int entry = 0; entry < self->count; entry++) place_beneath(self, &self->values[entry]);
}

/* A node with no inputs comes with its first consumer, however long ago it was recorded. */
static void order_as_recorded(search *self) {
    size_t count = 0;
    for (int entry = 0; entry < self->count; entry++) {
        const ig_tensor *node = self->values[entry].node;
        if (input_count(&self->values[entry]))
            self->roots[count++] = (root){node->serial - node->device->graph->recorded, entry};
    }
    place_from_roots(self, count);
}

static void order_by_depth(search *self) {
    size_t count = 0;
    for (int entry = 0; entry < self->count; entry++) {
        const value *each = &self->values[entry];
        if (each->is_result || each->shrinks) self->roots[count++] = (root){each->depth, entry};
    }
    place_from_roots(self, count);
}

static bool find_order(search *self, const ig_walk *walk, int *entries) {
    static void (*const orders[])(search *) = {order_as_recorded, order_by_depth};
    double largest = describe(self, walk);
    cost best = cost_of_order(self);
    bool found = false;
    for (size_t i = 0; i < sizeof orders / sizeof *orders; i++) {
        if (best.copied == 0 && best.peak <= (double)FEW_VALUES * largest + (double)FEW_BYTES)
            break;
        orders[i](self);
        cost other = cost_of_order(self);
        if ((other.peak + other.copied) * (double)MARGIN > (best.peak + best.copied) * (MARGIN - 1))
            continue;
        best = other;
        found = true;
        for (int place = 0; place < self->count; place++)
            entries[place] = (int)(self->order[place] - self->values);
    }
    return found;
}

/* Sets the memo's entries, unless the walk's own order is the best. False if memory runs out. */
static bool search_for(const ig_walk *walk, ig_order_memo *memo) {
    ig_arena arena = {0};
    search self = {.count = walk->count,
                   .values = IG_NEW(&arena, value, walk->count),
                   .order = IG_NEW(&arena, value *, walk->count),
                   .roots = IG_NEW(&arena, root, walk->count),
                   .frames = IG_NEW(&arena, frame, walk->count)};
    int *entries = calloc((size_t)walk->count, sizeof *entries);
    bool searches = entries && self.values && self.order && self.roots && self.frames;
    if (searches && find_order(&self, walk, entries))
        memo->entries = entries;
    else
        free(entries);
    ig_arena_free(&arena);
    return searches;
}

/* Of all that a search reads. */
static ig_wide_hash hash_of(const ig_walk *walk) {
    uint32_t last = walk->nodes[walk->count - 1]->serial;
    for (int entry = 0; entry < walk->count; entry++) {
        ig_tensor *node = walk->nodes[entry];
        uint32_t inputs = node->storage ? 0 : node->header.input_count;
        uint64_t links = inputs ? last - node->serial : 0;
        for (uint32_t i = 0; i < inputs; i++)
            links = links * 0x9E3779B97F4A7C15U +
                    (ig_inputs(node)[i] ? ig_inputs(node)[i]->position : 0);
        walk->frames[entry].summary[0] = links;
        walk->frames[entry].summary[1] =
            (uint64_t)rough_count(node) << 17 | (uint64_t)walk->visits[entry].is_result << 16 |
            (uint64_t)node->header.dtype << 8 | (inputs ? node->header.op : IG_OP_SOURCE);
    }
    return ig_wide_hash_of(walk->frames, (size_t)walk->count * sizeof *walk->frames, 0);
}

bool ig_order_for_memory(ig_walk *walk) {
    ig_wide_hash hash = hash_of(walk);
    ig_order_memo *memo = walk->memos;
    while (memo < walk->memos + IG_ORDER_MEMOS && memcmp(memo->hash, &hash, sizeof hash) != 0)
        memo++;
    if (memo == walk->memos + IG_ORDER_MEMOS) {
        memo = &walk->memos[walk->memos_made++ % IG_ORDER_MEMOS];
        free(memo->entries);
        *memo = (ig_order_memo){0};
        if (search_for(walk, memo)) memcpy(memo->hash, &hash, sizeof hash);
    }
    if (!memo->entries) return false;
    for (int place = 0; place < walk->count; place++)
        walk->frames[place].node = walk->nodes[memo->entries[place]];
    for (int place = 0; place < walk->count; place++) walk->nodes[place] = walk->frames[place].node;
    return true;
}
