/* The ops whose shapes depend on the data. Each evaluates a mask, lists the indices where it is
 * true, and records the rest. */
#include <string.h>

#include "exec/runtime/context.h"
#include "graph/core/record.h"
#include "ingot.h"

/* One true in this many. Below the first, bits are quicker than a table, which takes 0.2 ns a byte.
 * Below the second, memchr is quicker still, at 6 ns a find. */
enum { THIN = 8, SPARSE = 128 };
/* Elements of two bytes. On an H100, sorting wins at a million and marking at twenty. */
enum { LEAST_MARKING_WIDE = 1 << 22 };

/* Writes the indices of the trues among 64 bytes, and up to 8 more that mean nothing. Taking eight
 * at a time leaves few branches to mispredict. Returns the number of trues. */
static size_t list_by_bits(const uint8_t *mask, uint32_t first, uint32_t *indices) {
    uint64_t bits = 0, counts = 0;
#pragma GCC unroll 8
    for (size_t word = 0; word < 8; word++) {
        uint64_t bytes;
        memcpy(&bytes, mask + first + 8 * word, sizeof bytes);
        bits |= bytes * 0x0102040810204080U >> 56 << 8 * word;
        counts += bytes;
    }
    do {
#pragma GCC unroll 8
        for (int k = 0; k < 8; k++, bits &= bits - 1)
            *indices++ = first + (uint32_t)__builtin_ctzll(bits | UINT64_C(1) << 63);
    } while (bits);
    return counts * 0x0101010101010101U >> 56;
}

/* The same for 4 bytes, with up to 4 more. */
static size_t list_by_table(const uint8_t *mask, uint32_t first, uint32_t *indices) {
    static const uint32_t set_bits[16][4] = {
        {0}, {0},    {1},    {0, 1},    {2},    {0, 2},    {1, 2},    {0, 1, 2},
        {3}, {0, 3}, {1, 3}, {0, 1, 3}, {2, 3}, {0, 2, 3}, {1, 2, 3}, {0, 1, 2, 3}};
    uint32_t bytes;
    memcpy(&bytes, mask + first, sizeof bytes);
    const uint32_t *offsets = set_bits[bytes * 0x01020408U >> 24]; /* a bit for each byte */
    for (size_t i = 0; i < 4; i++) indices[i] = first + offsets[i];
    return bytes * 0x01010101U >> 24;
}

/* Writes the indices of the mask's `found` true bytes. While some trues are left, at least as many
 * bytes are. */
static void list_nonzero(const uint8_t *mask, size_t count, uint32_t *indices, size_t found) {
    size_t next = 0, listed = 0;
    if (found > count / THIN)
        for (; listed + 4 <= found; next += 4)
            listed += list_by_table(mask, (uint32_t)next, indices + listed);
    else if (found > count / SPARSE)
        for (; listed + 64 <= found; next += 64)
            listed += list_by_bits(mask, (uint32_t)next, indices + listed);
    for (; listed < found; next++) {
        next = (size_t)((const uint8_t *)memchr(mask + next, 1, count - next) - mask);
        indices[listed++] = (uint32_t)next;
    }
}

static ig_tensor *nonzero_on_cpu(const char *name, ig_tensor *mask, int64_t found) {
    const uint8_t *bytes = ig_data(mask, IG_BOOL, NULL);
    if (!bytes) return NULL;
    ig_block *block =
        ig_backend_allocate(ig_backend_of(mask->device), (size_t)found * sizeof(uint32_t), name);
    if (!block) return NULL;
    list_nonzero(bytes, (size_t)mask->count, block->memory, (size_t)found);
    return ig_record_block(name, mask->device, IG_U32, &IG_DIMS(found), block);
}

/* Every index is written at the number of true ones before it. The last writer wins, and that is
 * the true one; those after the last of them land in a spare element. */
static ig_tensor *nonzero_by_scatter(ig_tensor *mask, int64_t found, ig_dtype dtype) {
    ig_tensor *chosen = ig_cast(ig_reshape(mask, IG_DIMS(-1)), dtype);
    ig_tensor *before = ig_sub(ig_cumsum(chosen, 0, dtype), chosen);
    ig_tensor *room = ig_zeros(mask->device, dtype, IG_DIMS(found + 1));
    ig_tensor *all = ig_arange(mask->device, dtype, 0, mask->count, 1);
    return ig_slice_dim(ig_scatter(room, 0, before, all, IG_UPDATE_SET), 0, 0, found, 1);
}

static ig_tensor *no_indices(ig_tensor *mask) { return ig_zeros(mask->device, IG_U32, IG_DIMS(0)); }

static ig_tensor *nonzero_by_executor(const char *name, ig_tensor *mask) {
    ig_backend *backend = ig_backend_of(mask->device);
    void *bools = ig_contents_of(mask)->block->memory;
    int64_t found;
    ig_queue_drain(&backend->queue);
    if (backend->executor->count_true(backend->state, bools, mask->count, &found) != IG_OK)
        return NULL;
    if (found == 0) return no_indices(mask);
    ig_block *block = ig_backend_allocate(backend, (size_t)found * sizeof(uint32_t), name);
    if (block &&
        backend->executor->list_true(backend->state, bools, mask->count, block->memory) == IG_OK)
        return ig_record_block(name, mask->device, IG_U32, &IG_DIMS(found), block);
    ig_block_release(block);
    return NULL;
}

/* The row-major indices where the mask is true, in an unsigned dtype that holds its count. */
static ig_tensor *nonzero_indices(const char *name, ig_tensor *mask) {
    if (ig_eval(&mask, 1) != IG_OK) return NULL;
    if (mask->count == 0) return no_indices(mask);
    const ig_executor *executor = ig_backend_of(mask->device)->executor;
    ig_dtype dtype = mask->count <= UINT32_MAX ? IG_U32 : IG_U64;
    if (dtype == IG_U32 && executor->count_true) return nonzero_by_executor(name, mask);
    int64_t found;
    if (ig_read(ig_sum(mask, IG_I64), IG_I64, &found, sizeof found) != IG_OK) return NULL;
    if (found == 0) return no_indices(mask);
    if (dtype == IG_U32 && executor == &ig_cpu_executor) return nonzero_on_cpu(name, mask, found);
    return nonzero_by_scatter(mask, found, dtype);
}

static ig_tensor *flat(ig_tensor *x) { return ig_reshape(x, IG_DIMS(-1)); }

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
    return ig_composite_end(composite, coordinates(x, nonzero_indices(name, mask)));
}

ig_tensor *ig_mask_select(ig_tensor *x, ig_tensor *mask) {
    const char *name = "mask_select";
    if (!x || !mask) return ig_refuse_null(name);
    ig_dims shape = ig_shape(x);
    if (!ig_check_mask(name, x, mask) || !ig_check_broadcast(name, &shape, mask)) return NULL;
    ig_composite composite = ig_composite_begin(name, x->device);
    bool whole = mask->count == ig_product(shape.values, 0, shape.rank);
    ig_tensor *indices = nonzero_indices(name, whole ? mask : ig_expand(mask, shape));
    return ig_composite_end(composite, ig_select(flat(ig_expand(x, shape)), 0, indices));
}

/* Whether each element differs from the one before it, as the first does. */
static ig_tensor *run_starts(ig_tensor *x) {
    if (!x) return NULL;
    ig_tensor *first = ig_ones(x->device, IG_BOOL, IG_DIMS(x->count > 0));
    ig_tensor *rest = ig_not_equal(ig_slice_dim(x, 0, 1, IG_END, 1), ig_slice_dim(x, 0, 0, -1, 1));
    return ig_cat(0, (ig_tensor *[]){first, rest}, 2);
}

static ig_tensor *unique_by_sorting(const char *name, ig_tensor *x) {
    ig_tensor *sorted = ig_sort(flat(x), 0, IG_ASCENDING);
    if (ig_eval(&sorted, 1) != IG_OK) return NULL;
    return ig_select(sorted, 0, nonzero_indices(name, run_starts(ig_record_keys(sorted, true))));
}

/* Each element marks its value in a table of them all. */
static ig_tensor *unique_by_marking(const char *name, ig_tensor *x) {
    ig_dtype dtype = ig_dtype_of(x);
    int64_t lowest = (int64_t)ig_lowest(dtype), values = (int64_t)ig_highest(dtype) - lowest + 1;
    ig_tensor *ranks = ig_sub_scalar(ig_cast(flat(x), IG_I32), lowest);
    ig_tensor *marks = ig_select_add(ig_zeros(x->device, IG_BOOL, IG_DIMS(values)), 0, ranks,
                                     ig_ones(x->device, IG_BOOL, IG_NO_DIMS));
    return ig_cast(ig_add_scalar(ig_cast(nonzero_indices(name, marks), IG_I32), lowest), dtype);
}

ig_tensor *ig_unique(ig_tensor *x) {
    const char *name = "unique";
    if (!x) return ig_refuse_null(name);
    if (!ig_check_number(name, x, true)) return NULL;
    ig_composite composite = ig_composite_begin(name, x->device);
    int width = ig_width(ig_dtype_of(x));
    bool marks = width == 1 || (width == 2 && x->count >= LEAST_MARKING_WIDE);
    return ig_composite_end(composite, (marks ? unique_by_marking : unique_by_sorting)(name, x));
}
