#include "exec/runtime/trace/tables.h"

#include <string.h>

#include "exec/runtime/device/memory.h"
#include "fuse/schedule/tuning.h"
#include "fuse/trace.h"
#include "graph/core/hash.h"

enum {
    /* Elements. A tensor of fewer is likely to be a loop's state, whose bounds keep changing. */
    SMALLEST_TABLE = 3,
    LARGEST_TABLE = 256,
    LEAST_WORK = IG_SCALED(1 << 20), /* pending elements, beside which another plan costs little */
    LONGEST_LIST = IG_LISTED_BITS / 4,
    /* Any new number in a list needs a plan, as a new scalar does. Planning an entry takes about as
     * long as this many elements do. */
    LISTED_WORK = IG_SCALED(1 << 15),
    MOST_LISTS = 3, /* that one table of a graph is seen with, before it counts as a variable */
};

static bool is_owned_by_host(const ig_tensor *node) {
    const ig_block *block = node->storage ? ig_contents_of(node)->block : NULL;
    return block && block->owner && block->owner->executor->host_memory;
}

/* Only what the host gave counts, since that never waits for a job: the plan must not depend on
 * whether one has ended. */
static bool is_small_table(const ig_tensor *node) {
    return node->header.op == IG_OP_SOURCE && node->count && node->count <= LARGEST_TABLE &&
           ig_is_integer(node->header.dtype) && is_owned_by_host(node) &&
           ig_contents_of(node)->fault.status == IG_OK;
}

static ig_wide element_of(const ig_tensor *table, int64_t index) {
    ig_dtype dtype = table->header.dtype;
    const char *memory = ig_contents_of(table)->block->memory;
    ig_bits bits = 0;
    memcpy(&bits, memory + index * ig_width(dtype), (size_t)ig_width(dtype));
    return ig_true_value(dtype, ig_wrap_bits(dtype, bits));
}

static int64_t bounds_of(const ig_tensor *table) {
    if (table->count < SMALLEST_TABLE || ig_width(table->header.dtype) == 1) return 0;
    ig_interval range = {0, 0};
    for (int64_t k = 0; k < table->count; k++) {
        ig_wide number = element_of(table, k);
        range = ig_interval_union(range, (ig_interval){number, number});
        if (!ig_interval_fits(range, IG_I16)) return 0;
    }
    return (range.low < 0 ? 0 : IG_NOT_NEGATIVE) |
           (ig_interval_fits(range, IG_I8) ? IG_FITS_I8 : IG_FITS_I16);
}

/* 0 unless each number fits its share of the bits. */
static int64_t list_of(const ig_tensor *table) {
    if (table->count > LONGEST_LIST) return 0;
    int64_t bits = IG_LISTED_BITS / table->count, half = (int64_t)1 << (bits - 1);
    uint64_t list = IG_LISTED;
    for (int64_t k = 0; k < table->count; k++) {
        ig_wide number = element_of(table, k);
        if (number < -half || number >= half) return 0;
        list |= (uint64_t)number << (64 - bits) >> bits * k;
    }
    return (int64_t)list;
}

static void add_flags(ig_walk *walk, const ig_tensor *source, int64_t flags) {
    walk->words[walk->visits[source->position - 1].end_word - 1] |= flags;
}

static ig_table_memo *memo_of(ig_walk *walk) {
    size_t words = walk->visits[walk->count - 1].end_word - IG_TRACE_HEADER;
    uint64_t hash = ig_hash(walk->words + IG_TRACE_HEADER, words * sizeof *walk->words, 0);
    for (ig_table_memo *memo = walk->table_memos; memo < walk->table_memos + IG_TABLE_MEMOS; memo++)
        if (memo->hash == hash) return memo;
    ig_table_memo *memo = &walk->table_memos[walk->table_memos_made++ % IG_TABLE_MEMOS];
    *memo = (ig_table_memo){.hash = hash};
    return memo;
}

/* A tensor is also how a program varies a number without planning, so one that keeps changing is
 * no longer listed. */
static void list_tables(ig_walk *walk) {
    ig_table_memo *memo = NULL;
    for (int entry = 0; entry < walk->count; entry++) {
        int64_t list = is_small_table(walk->nodes[entry]) ? list_of(walk->nodes[entry]) : 0;
        if (!list) continue;
        if (!memo) memo = memo_of(walk);
        memo->seen[entry] |= (uint16_t)(1 << ig_hash(&list, sizeof list, 0) % 16);
        if (__builtin_popcount(memo->seen[entry]) <= MOST_LISTS)
            add_flags(walk, walk->nodes[entry], list);
    }
}

void ig_describe_tables(ig_walk *walk) {
    bool lists = walk->count < IG_FEWEST_CUT_ENTRIES &&
                 walk->elements >= (uint64_t)walk->count * LISTED_WORK;
    if (lists) list_tables(walk);
    for (int entry = 0; (lists || walk->elements >= LEAST_WORK) && entry < walk->count; entry++) {
        ig_tensor *node = walk->nodes[entry];
        if (is_small_table(node)) add_flags(walk, node, bounds_of(node));
        if (node->storage || node->header.op != IG_OP_GATHER) continue;
        do node = ig_inputs(node)[0];
        while (ig_is_whole_view(node));
        if (is_owned_by_host(node)) add_flags(walk, node, IG_OWNED);
    }
}
