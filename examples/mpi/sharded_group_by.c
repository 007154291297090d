/* A group-by on sparse keys, over rows that are spread across ranks. Each rank sums its own rows,
 * sends each group to the rank that its key hashes to, and sums what it receives. Integer sums are
 * exact, so the number of ranks cannot change them. */
#include <stdlib.h>

#include "shard.h"

enum { ROWS = 1000003, CUSTOMERS = 50000 };

typedef struct table {
    ig_tensor *keys, *amounts; /* both i64 */
} table;

/* A real job would shard columns from ig_map_npy, which reads only the pages in use. */
static table sales_of_shard(ig_device *device, int rank, int ranks) {
    ig_tensor *customer = ig_random_uniform(device, IG_I64, IG_DIMS(ROWS), 0, CUSTOMERS, 1);
    ig_tensor *amount = ig_random_uniform(device, IG_I64, IG_DIMS(ROWS), -5000, 100000, 2);
    ig_tensor *account = shard(ig_mul_scalar(customer, 1000000007), rank, ranks);
    amount = shard(amount, rank, ranks);
    ig_tensor *is_sale = ig_greater_scalar(amount, 0);
    return (table){ig_mask_select(account, is_sale), ig_mask_select(amount, is_sale)};
}

static table totals_by_key(table rows) {
    ig_tensor *group, *keys = ig_unique_with_inverse(rows.keys, &group);
    ig_tensor *zeros = ig_zeros(ig_device_of(keys), IG_I64, ig_shape(keys));
    return (table){keys, ig_scatter_add(zeros, 0, group, rows.amounts)};
}

static void *allocate(int count, size_t size) {
    void *memory = calloc((size_t)count + 1, size);
    if (!memory) MPI_Abort(MPI_COMM_WORLD, 1);
    return memory;
}

/* Where each rank's elements start, and then their total. */
static int *starts_of(const int *counts, int ranks) {
    int *starts = allocate(ranks, sizeof *starts);
    for (int rank = 0; rank < ranks; rank++) starts[rank + 1] = starts[rank] + counts[rank];
    return starts;
}

/* Sends the first sent[0] elements to rank 0, the next sent[1] to rank 1, and so on. */
static ig_tensor *exchange(ig_tensor *column, const int *sent, int ranks) {
    int *received = allocate(ranks, sizeof *received);
    MPI_Alltoall(sent, 1, MPI_INT, received, 1, MPI_INT, MPI_COMM_WORLD);
    int *from = starts_of(sent, ranks), *to = starts_of(received, ranks);
    int64_t *elements = allocate(to[ranks], sizeof *elements);
    MPI_Alltoallv(bytes_of(column), sent, from, MPI_INT64_T, elements, received, to, MPI_INT64_T,
                  MPI_COMM_WORLD);
    ig_tensor *mine = ig_wrap(ig_device_of(column), IG_I64, IG_DIMS(to[ranks]), IG_NO_DIMS,
                              elements, free, elements);
    free(received);
    free(from);
    free(to);
    return mine;
}

/* Moves each row to the rank that `owner` names. */
static table shuffle(table rows, ig_tensor *owner, int ranks) {
    ig_tensor *order = ig_argsort(owner, 0, IG_ASCENDING);
    const int *sent = bytes_of(ig_cast(ig_bincount(owner, ranks), IG_I32));
    ig_tensor *keys = exchange(ig_select(rows.keys, 0, order), sent, ranks);
    return (table){keys, exchange(ig_select(rows.amounts, 0, order), sent, ranks)};
}

/* A rank for each key. The high half of the hash times `ranks` is below `ranks`. */
static ig_tensor *owner_of(ig_tensor *keys, int ranks) {
    ig_tensor *hash = ig_mul_scalar(ig_cast(keys, IG_U64), 0x9E3779B97F4A7C15U);
    return ig_cast(ig_mul_high_scalar(hash, ranks), IG_I32);
}

/* On rank 0, which has been sent every rank's groups. */
static bool is_right(table all, int ranks) {
    table whole = totals_by_key(sales_of_shard(ig_device_of(all.keys), 0, 1));
    ig_tensor *places = ig_find(all.keys, whole.keys); /* a key that is missing faults below */
    return ig_byte_count(all.keys) == ig_byte_count(whole.keys) &&
           matches_one_process(bytes_of(ig_select(all.amounts, 0, places)), whole.amounts, ranks);
}

int main(int argc, char **argv) {
    int provided, rank, ranks;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided); /* Ingot has threads */
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    ig_context *context = ig_context_new();
    ig_device *device = ig_device_get(context, NULL);

    table partial = totals_by_key(sales_of_shard(device, rank, ranks));
    table mine = totals_by_key(shuffle(partial, owner_of(partial.keys, ranks), ranks));

    table all = shuffle(mine, ig_zeros(device, IG_I32, ig_shape(mine.keys)), ranks);
    bool failed = rank == 0 && !is_right(all, ranks);
    ig_context_free(context);
    MPI_Finalize();
    return failed;
}
