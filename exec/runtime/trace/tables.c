#include "exec/runtime/trace/tables.h"

#include <string.h>

#include "exec/runtime/device/memory.h"
#include "fuse/schedule/scale.h"
#include "fuse/trace.h"

enum {
    /* Elements. A tensor of fewer is likely to be a loop's state, whose bounds keep changing. */
    SMALLEST_TABLE = 3,
    LARGEST_TABLE = 256,
    LEAST_WORK = IG_SCALED(1 << 20), /* pending elements, beside which another plan costs little */
};

static bool is_owned_by_host(const ig_tensor *node) {
    const ig_block *block = node->storage ? ig_contents_of(node)->block : NULL;
    return block && block->owner && block->owner->executor->host_memory;
}

/* Only what the host gave counts, since that never waits for a job: the plan must not depend on
 * whether one has ended. */
static bool is_small_table(const ig_tensor *node) {
    ig_dtype dtype = node->header.dtype;
    return node->header.op == IG_OP_SOURCE && node->count >= SMALLEST_TABLE &&
           node->count <= LARGEST_TABLE && ig_is_integer(dtype) && ig_width(dtype) > 1 &&
           is_owned_by_host(node) && ig_contents_of(node)->fault.status == IG_OK;
}

static int64_t flags_of(const ig_tensor *table) {
    ig_dtype dtype = table->header.dtype;
    const char *element = ig_contents_of(table)->block->memory;
    ig_interval range = {0, 0};
    for (int64_t k = 0; k < table->count; k++, element += ig_width(dtype)) {
        ig_bits bits = 0;
        memcpy(&bits, element, (size_t)ig_width(dtype));
        ig_wide number = ig_true_value(dtype, ig_wrap_bits(dtype, bits));
        range = ig_interval_union(range, (ig_interval){number, number});
        if (!ig_interval_fits(range, IG_I16)) return 0;
    }
    return (range.low < 0 ? 0 : IG_NOT_NEGATIVE) |
           (ig_interval_fits(range, IG_I8) ? IG_FITS_I8 : IG_FITS_I16);
}

static void add_flags(ig_walk *walk, const ig_tensor *source, int64_t flags) {
    walk->words[walk->visits[source->position - 1].end_word - 1] |= flags;
}

void ig_describe_tables(ig_walk *walk) {
    for (int entry = 0; walk->elements >= LEAST_WORK && entry < walk->count; entry++) {
        ig_tensor *node = walk->nodes[entry];
        if (is_small_table(node)) add_flags(walk, node, flags_of(node));
        if (node->storage || node->header.op != IG_OP_GATHER) continue;
        do node = ig_inputs(node)[0];
        while (ig_is_whole_view(node));
        if (is_owned_by_host(node)) add_flags(walk, node, IG_OWNED);
    }
}
