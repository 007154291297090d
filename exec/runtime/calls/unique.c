/* The distinct elements of a tensor: by marking a table if their range is short, through a hash
 * table if a few of them make up most of it, and otherwise by sorting. A sample tells which. */
#include "exec/runtime/calls/selection.h"
#include "exec/runtime/run/companions.h"
#include "fuse/schedule/scale.h"
#include "graph/core/record.h"
#include "graph/core/sizes.h"
#include "ingot.h"

enum {
    /* Fewer elements are sorted in the time that choosing another way would take. */
    FEWEST_ON_CPU = IG_SCALED(1 << 16),
    FEWEST_ELSEWHERE = 1 << 22, /* on an H100, sorting wins at a million and marking at twenty */
    MOST_HASHED = IG_SCALED(1 << 18),
    /* Marks pay up to one for each element, or this many while they stay in L2. */
    CACHED_MARKS_PER_ELEMENT = 4,
    MOST_CACHED_MARKS = 1 << 18,
    ELEMENTS_PER_SAMPLE = 64,
    MOST_SAMPLES_ON_CPU = 1 << 16,
    MOST_SAMPLES_ELSEWHERE = 1 << 12, /* which one block sorts */
    /* With one sample in this many seen only once, about as many elements are of unseen values. */
    SAMPLES_PER_SINGLETON = 4,
};

/* Whether each element differs from the one before it, as the first does. */
static ig_tensor *run_starts(ig_tensor *x) {
    if (!x) return NULL;
    ig_tensor *first = ig_ones(x->device, IG_BOOL, IG_DIMS(x->count > 0));
    ig_tensor *rest = ig_not_equal(ig_slice_dim(x, 0, 1, IG_END, 1), ig_slice_dim(x, 0, 0, -1, 1));
    return ig_cat(0, (ig_tensor *[]){first, rest}, 2);
}

static ig_tensor *by_sorting(const char *name, ig_tensor *x) {
    ig_tensor *sorted = ig_sort(ig_flat(x), 0, IG_ASCENDING);
    if (ig_eval_for_op(name, sorted) != IG_OK) return NULL;
    return ig_select(sorted, 0, ig_true_indices(name, run_starts(ig_record_keys(sorted, true))));
}

/* Each element marks its value in a table of those from `lowest` to `range` above. */
static ig_tensor *by_marking(const char *name, ig_tensor *x, int64_t lowest, uint64_t range) {
    ig_tensor *ranks = ig_sub_scalar(ig_cast(ig_flat(x), IG_I64), lowest);
    ig_tensor *marks = ig_select_add(ig_zeros(x->device, IG_BOOL, IG_DIMS((int64_t)range + 1)), 0,
                                     ranks, ig_ones(x->device, IG_BOOL, IG_NO_DIMS));
    return ig_cast(ig_add_scalar(ig_cast(ig_true_indices(name, marks), IG_I64), lowest),
                   ig_dtype_of(x));
}

/* Only the elements that are not among the `common` values need sorting. */
static ig_tensor *by_hashing(const char *name, ig_tensor *x, ig_tensor *common) {
    ig_tensor *others = ig_mask_select(x, ig_lower_scalar(ig_find(common, x), 0));
    return by_sorting(name, ig_cat(0, (ig_tensor *[]){common, others}, 2));
}

static ig_tensor *lowest_of(ig_tensor *x) { return ig_cast(ig_min(x), IG_I64); }
static ig_tensor *highest_of(ig_tensor *x) { return ig_cast(ig_max(x), IG_I64); }
static uint64_t range_of(const int64_t *bounds) {
    return (uint64_t)bounds[1] - (uint64_t)bounds[0];
}

static bool is_on_cpu(const ig_tensor *x) {
    return x->device->traits->builds_indexes && ig_backend_of(x->device)->executor->host_memory;
}

static ig_tensor *sorted_sample(ig_tensor *x) {
    int64_t most = is_on_cpu(x) ? MOST_SAMPLES_ON_CPU : MOST_SAMPLES_ELSEWHERE;
    int64_t step = ig_larger(x->count / most, ELEMENTS_PER_SAMPLE) | 1;
    return ig_sort(ig_slice_dim(ig_flat(x), 0, 0, IG_END, step), 0, IG_ASCENDING);
}

static ig_tensor *by_sample(const char *name, ig_tensor *x, uint64_t most_marks) {
    if (!x->storage && !ig_is_free_to_compute(x) && ig_eval_for_op(name, x) != IG_OK) return NULL;
    ig_tensor *sample = sorted_sample(x), *starts = run_starts(sample);
    ig_tensor *singletons = ig_sum(ig_bitwise_and(starts, ig_roll(starts, 0, -1)), IG_I64);
    int64_t seen[3], bounds[2];
    if (ig_read_for_op(name, (ig_tensor *[]){lowest_of(sample), highest_of(sample), singletons}, 3,
                       seen) != IG_OK)
        return NULL;
    if (range_of(seen) < most_marks) {
        if (ig_read_for_op(name, (ig_tensor *[]){lowest_of(x), highest_of(x)}, 2, bounds) != IG_OK)
            return NULL;
        if (range_of(bounds) < most_marks) return by_marking(name, x, bounds[0], range_of(bounds));
    }
    /* Narrower elements are sorted quicker than they are hashed. */
    if (x->device->traits->builds_indexes && ig_width(x->header.dtype) == 8 &&
        seen[2] * SAMPLES_PER_SINGLETON <= sample->count)
        return by_hashing(name, x, ig_mask_select(sample, starts));
    return by_sorting(name, x);
}

/* Floats are always sorted, since of those that tie the first must keep its bits. */
static ig_tensor *distinct(const char *name, ig_tensor *x) {
    ig_dtype dtype = ig_dtype_of(x);
    if (ig_is_float(dtype)) return by_sorting(name, x);
    bool is_cpu = is_on_cpu(x);
    bool is_few = x->count < (is_cpu ? FEWEST_ON_CPU : FEWEST_ELSEWHERE);
    uint64_t range = (uint64_t)(ig_highest(dtype) - ig_lowest(dtype));
    uint64_t most_marks = (uint64_t)ig_larger(
        x->count, ig_lesser(CACHED_MARKS_PER_ELEMENT * x->count, MOST_CACHED_MARKS));
    if (range <= UINT8_MAX || (range < most_marks && (is_cpu || !is_few)))
        return by_marking(name, x, (int64_t)ig_lowest(dtype), range);
    return is_few ? by_sorting(name, x) : by_sample(name, x, most_marks);
}

ig_tensor *ig_unique(ig_tensor *x) {
    const char *name = "unique";
    if (!x) return ig_refuse_null(name);
    if (!ig_check_number(name, x, true)) return NULL;
    ig_composite composite = ig_composite_begin(name, x->device);
    return ig_composite_end(composite, distinct(name, x));
}

/* The values are in order already, so a tree of them is quicker to build than a hash table, and a
 * third of its size. A hash table is the quicker only while it stays in the cache. */
static ig_tensor *places_among(ig_tensor *values, ig_tensor *x) {
    if (!values) return NULL;
    return x->device->traits->builds_indexes && values->count <= MOST_HASHED
               ? ig_find(values, x)
               : ig_searchsorted(values, x, IG_LEFT);
}

ig_tensor *ig_unique_with_inverse(ig_tensor *x, ig_tensor **inverse) {
    const char *name = "unique_with_inverse";
    if (inverse) *inverse = NULL;
    if (!x) return ig_refuse_null(name);
    if (!ig_check_number(name, x, true)) return NULL;
    if (!inverse)
        return ig_refuse("%s: the place for the inverse is NULL; pass the address of a handle",
                         name);
    ig_composite composite = ig_composite_begin(name, x->device);
    ig_tensor *values = distinct(name, x);
    return ig_composite_end_pair(composite, values, places_among(values, x), inverse);
}
