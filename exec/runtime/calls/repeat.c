/* Repeats each slice of a tensor by its own count. */
#include <inttypes.h>

#include "exec/runtime/run/companions.h"
#include "graph/core/record.h"
#include "ingot.h"

static const char NAME[] = "repeat_each";

static bool check_counts(const ig_tensor *x, int axis, const ig_tensor *counts) {
    if (!ig_check_integer(NAME, counts, false) || !ig_check_same_device(NAME, x, counts))
        return false;
    if (counts->header.rank <= 1 && (counts->count == 1 || counts->count == x->shape[axis]))
        return true;
    ig_refuse("%s: counts %s do not suit dim %d of %s; give one for each slice, or one for all",
              NAME, ig_show(counts).text, axis, ig_show(x).text);
    return false;
}

/* The sum of the counts, or -1 if they are refused. It may wrap around, unless the sum of their
 * high parts is small. */
static int64_t read_total(ig_tensor *counts) {
    enum { LOW_BITS = 20, NEGATIVES = 0, HIGH_PARTS, TOTAL, NUMBERS };
    ig_tensor *clamped = ig_clamp_max(ig_cast(counts, IG_U64), 2 * IG_MAX_ELEMENTS);
    ig_tensor *sums[] = {ig_sum(ig_lower_scalar(counts, 0), IG_I64),
                         ig_sum(ig_bitwise_right_shift_scalar(clamped, LOW_BITS), IG_I64),
                         ig_sum(clamped, IG_I64)};
    int64_t numbers[NUMBERS];
    if (ig_read_for_op(NAME, sums, NUMBERS, numbers) != IG_OK) return -1;
    if (numbers[NEGATIVES])
        ig_refuse("%s: %" PRId64
                  " of the counts are negative; raise them to 0 first, with clamp_min",
                  NAME, numbers[NEGATIVES]);
    else if (numbers[HIGH_PARTS] > IG_MAX_ELEMENTS >> LOW_BITS || numbers[TOTAL] > IG_MAX_ELEMENTS)
        ig_refuse("%s: the counts add up to over 2^40; repeat a part at a time", NAME);
    else
        return numbers[TOTAL];
    return -1;
}

/* A place belongs to the slice whose number is that of the runs that have ended by then. */
static ig_tensor *slice_of_each_place(ig_tensor *counts, int64_t total) {
    ig_dtype dtype = total <= UINT32_MAX && counts->count <= UINT32_MAX ? IG_U32 : IG_U64;
    ig_tensor *ended =
        ig_scatter_add(ig_zeros(counts->device, dtype, IG_DIMS(total + 1)), 0,
                       ig_cumsum(counts, 0, dtype), ig_ones(counts->device, dtype, IG_NO_DIMS));
    return ig_cumsum(ig_slice_dim(ended, 0, 0, total, 1), 0, dtype);
}

ig_tensor *ig_repeat_each(ig_tensor *x, int dim, ig_tensor *counts) {
    if (!x || !counts) return ig_refuse_null(NAME);
    int axis = ig_check_axis(NAME, x, dim);
    if (axis < 0 || !check_counts(x, axis, counts)) return NULL;
    ig_composite composite = ig_composite_begin(NAME, x->device);
    counts = ig_expand(counts, IG_DIMS(x->shape[axis]));
    int64_t total = counts ? read_total(counts) : -1;
    return ig_composite_end(
        composite, total < 0 ? NULL : ig_select(x, axis, slice_of_each_place(counts, total)));
}
