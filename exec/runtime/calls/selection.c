/* The ops that select by a mask. Each evaluates a mask, lists the indices where it is
 * true, and records the rest. */
#include "exec/runtime/calls/selection.h"

#include "exec/runtime/profile/recorder.h"
#include "exec/runtime/run/companions.h"
#include "graph/core/record.h"
#include "ingot.h"

/* Every index is written at the number of true ones before it. The last writer wins, and that is
 * the true one; those after the last of them land in a spare element. */
static ig_tensor *nonzero_by_scatter(ig_tensor *mask, int64_t found, ig_dtype dtype) {
    ig_tensor *chosen = ig_cast(ig_flat(mask), dtype);
    ig_tensor *before = ig_sub(ig_cumsum(chosen, 0, dtype), chosen);
    ig_tensor *room = ig_zeros(mask->device, dtype, IG_DIMS(found + 1));
    ig_tensor *all = ig_arange(mask->device, dtype, 0, mask->count, 1);
    return ig_slice_dim(ig_scatter(room, 0, before, all, IG_UPDATE_SET), 0, 0, found, 1);
}

static ig_tensor *no_indices(ig_tensor *mask) { return ig_zeros(mask->device, IG_U32, IG_DIMS(0)); }

/* The list stays with the mask's contents, so that all the columns of a table share one count. */
static bool list_by_executor(const char *name, ig_tensor *mask) {
    ig_backend *backend = ig_backend_of(mask->device);
    ig_contents *contents = ig_contents_of(mask);
    void *bools = contents->block->memory;
    if (backend->executor->count_true(backend->state, bools, mask->count, &contents->true_count) !=
        IG_OK)
        return false;
    if (contents->true_count == 0) return true;
    ig_block *block =
        ig_backend_allocate(backend, (size_t)contents->true_count * sizeof(uint32_t), name);
    if (block &&
        backend->executor->list_true(backend->state, bools, mask->count, block->memory) == IG_OK)
        contents->true_places = block;
    else
        ig_block_release(block);
    return contents->true_places;
}

/* Columns that are selected through one tensor can share a kernel. */
static ig_tensor *nonzero_by_executor(const char *name, ig_tensor *mask) {
    ig_contents *contents = ig_contents_of(mask);
    ig_tensor *indices = ig_living_node_of(contents->true_handle);
    if (indices) return indices;
    if (!contents->true_places) {
        ig_backend *backend = ig_backend_of(mask->device);
        ig_queue_drain(&backend->queue);
        int64_t start = ig_profile_clock(backend);
        if (!list_by_executor(name, mask)) return NULL;
        ig_report_since(backend, IG_LISTING, start,
                        (size_t)mask->count + (size_t)contents->true_count * sizeof(uint32_t),
                        &(ig_subject){NULL, mask});
    }
    indices = ig_record_block(name, mask->device, IG_U32, &IG_DIMS(contents->true_count),
                              ig_block_hold(contents->true_places));
    contents->true_handle = ig_handle_of(indices);
    return indices;
}

ig_tensor *ig_true_indices(const char *name, ig_tensor *mask) {
    if (ig_eval_for_op(name, mask) != IG_OK) return NULL;
    if (mask->count == 0) return no_indices(mask);
    ig_dtype dtype = mask->count <= UINT32_MAX ? IG_U32 : IG_U64;
    if (dtype == IG_U32 && ig_backend_of(mask->device)->executor->count_true)
        return nonzero_by_executor(name, mask);
    int64_t found;
    if (ig_read(ig_sum(mask, IG_I64), IG_I64, &found, sizeof found) != IG_OK) return NULL;
    return found ? nonzero_by_scatter(mask, found, dtype) : no_indices(mask);
}

/* Row-major indices in x, as a row of coordinates each. */
static ig_tensor *coordinates(const ig_tensor *x, ig_tensor *indices) {
    if (!indices) return NULL;
    int rank = x->header.rank;
    if (rank == 0 || indices->count == 0)
        return ig_zeros(x->device, IG_I64, IG_DIMS(indices->count, rank));
    ig_tensor *columns[IG_MAX_RANK];
    for (int dim = rank - 1; dim > 0; dim--) {
        columns[dim] = ig_cast(ig_remainder_scalar(indices, x->shape[dim]), IG_I64);
        indices = ig_div_scalar(indices, x->shape[dim]);
    }
    columns[0] = ig_cast(indices, IG_I64);
    return ig_stack(1, columns, (size_t)rank);
}

ig_tensor *ig_nonzero(ig_tensor *x) {
    const char *name = "nonzero";
    if (!x) return ig_refuse_null(name);
    ig_composite composite = ig_composite_begin(name, x->device);
    ig_tensor *mask = x->header.dtype == IG_BOOL ? x : ig_cast(x, IG_BOOL);
    return ig_composite_end(composite, coordinates(x, ig_true_indices(name, mask)));
}

ig_tensor *ig_mask_select(ig_tensor *x, ig_tensor *mask) {
    const char *name = "mask_select";
    if (!x || !mask) return ig_refuse_null(name);
    ig_dims shape = ig_shape(x);
    if (!ig_check_mask(name, x, mask) || !ig_check_broadcast(name, &shape, mask)) return NULL;
    ig_composite composite = ig_composite_begin(name, x->device);
    bool whole = mask->count == ig_product(shape.values, 0, shape.rank);
    ig_tensor *indices = ig_true_indices(name, whole ? mask : ig_expand(mask, shape));
    return ig_composite_end(composite, ig_select(ig_flat(ig_expand(x, shape)), 0, indices));
}
