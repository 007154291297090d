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

/* Only what the host gave counts, since that never waits for a job: the plan must not depend on
 * whether one has ended. Borrowed memory is left alone. */
static bool is_table(const ig_tensor *node) {
    ig_dtype dtype = node->header.dtype;
    if (node->header.op != IG_OP_SOURCE || node->count < SMALLEST_TABLE ||
        node->count > LARGEST_TABLE || !ig_is_integer(dtype) || ig_width(dtype) == 1)
        return false;
    const ig_contents *contents = ig_contents_of(node);
    return contents->block && contents->block->owner &&
           contents->block->owner->executor->host_memory && contents->fault.status == IG_OK;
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
    }
    if (!ig_interval_fits(range, IG_I16)) return 0;
    return (range.low < 0 ? 0 : IG_NOT_NEGATIVE) |
           (ig_interval_fits(range, IG_I8) ? IG_FITS_I8 : IG_FITS_I16);
}

void ig_bound_tables(ig_walk *walk) {
    for (int entry = 0; walk->elements >= LEAST_WORK && entry < walk->count; entry++)
        if (is_table(walk->nodes[entry]))
            walk->words[walk->visits[entry].end_word - 1] |= flags_of(walk->nodes[entry]);
}
