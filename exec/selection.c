/* The ops whose shapes depend on the data. Each reads one count from the device, and records the
 * rest as a scan and a scatter, so the elements themselves never leave it. */
#include "graph/record.h"
#include "ingot.h"

/* The elements of `values` where `mask` is true. Both have rank 1 and one size, and the mask is
 * best evaluated, as it is read twice.
 *
 * Every element is written at the number of chosen ones before it. The last writer of a place wins,
 * and that is the chosen one; those after the last choice land in a spare place. */
static ig_tensor *compact(ig_tensor *values, ig_tensor *mask) {
    int64_t found;
    if (!values || ig_read(ig_sum(mask, IG_I64), IG_I64, &found, sizeof found) != IG_OK)
        return NULL;
    ig_tensor *chosen = ig_cast(mask, found <= UINT32_MAX ? IG_U32 : IG_U64);
    ig_tensor *places = ig_sub(ig_cumsum(chosen, 0, ig_dtype_of(chosen)), chosen);
    ig_tensor *room = ig_zeros(values->device, values->form.dtype, IG_DIMS(found + 1));
    return ig_slice_dim(ig_scatter(room, 0, places, values, IG_UPDATE_SET), 0, 0, found, 1);
}

static ig_tensor *evaluated(ig_tensor *x) { return ig_eval(&x, 1) == IG_OK ? x : NULL; }

static ig_tensor *flat(ig_tensor *x) {
    return x && x->form.rank == 1 ? x : ig_reshape(x, IG_DIMS(-1));
}

/* Row-major places in x, as a row of coordinates each. */
static ig_tensor *coordinates(const ig_tensor *x, ig_tensor *places) {
    if (!places) return NULL;
    int rank = x->form.rank;
    if (rank == 0 || places->count == 0)
        return ig_zeros(x->device, IG_I64, IG_DIMS(places->count, rank));
    ig_tensor *columns[IG_MAX_RANK];
    for (int dim = rank - 1; dim > 0; dim--) {
        columns[dim] = ig_remainder_scalar(places, x->shape[dim]);
        places = ig_div_scalar(places, x->shape[dim]);
    }
    columns[0] = places;
    return ig_cast(ig_stack(1, columns, (size_t)rank), IG_I64);
}

ig_tensor *ig_nonzero(ig_tensor *x) {
    const char *name = "nonzero";
    if (!x) return ig_refuse_null(name);
    ig_composite composite = ig_composite_begin(name, x->device);
    ig_tensor *mask = flat(evaluated(x->form.dtype == IG_BOOL ? x : ig_cast(x, IG_BOOL)));
    ig_tensor *places =
        mask ? ig_arange(x->device, x->count <= UINT32_MAX ? IG_U32 : IG_U64, 0, x->count, 1)
             : NULL;
    return ig_composite_end(composite, coordinates(x, compact(places, mask)));
}

ig_tensor *ig_mask_select(ig_tensor *x, ig_tensor *mask) {
    const char *name = "mask_select";
    if (!x || !mask) return ig_refuse_null(name);
    ig_dims shape = ig_shape(x);
    if (!ig_check_mask(name, x, mask) || !ig_check_broadcast(name, &shape, mask)) return NULL;
    ig_composite composite = ig_composite_begin(name, x->device);
    ig_tensor *choices = flat(ig_expand(evaluated(mask), shape));
    return ig_composite_end(composite, compact(flat(ig_expand(x, shape)), choices));
}

/* Whether each element differs from the one before it, as the first does. */
static ig_tensor *run_starts(ig_tensor *x) {
    if (!x) return NULL;
    ig_tensor *first = ig_ones(x->device, IG_BOOL, IG_DIMS(x->count > 0));
    ig_tensor *rest = ig_not_equal(ig_slice_dim(x, 0, 1, IG_END, 1), ig_slice_dim(x, 0, 0, -1, 1));
    return ig_cat(0, (ig_tensor *[]){first, rest}, 2);
}

ig_tensor *ig_unique(ig_tensor *x) {
    const char *name = "unique";
    if (!x) return ig_refuse_null(name);
    if (!ig_check_integer(name, x, true)) return NULL;
    ig_composite composite = ig_composite_begin(name, x->device);
    ig_tensor *sorted = evaluated(ig_sort(flat(x), 0, IG_ASCENDING));
    return ig_composite_end(composite, compact(sorted, evaluated(run_starts(sorted))));
}
