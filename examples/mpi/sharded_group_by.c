/* A filter and group-by over rows that are spread across ranks. Each rank sums its own, and MPI
 * adds up the totals. Integer sums are exact, so the number of ranks cannot change them. */
#include "shard.h"

enum { ROWS = 1000003, STORES = 500 };

static ig_tensor *totals_of_shard(ig_device *device, int rank, int ranks) {
    /* A real job would shard columns from ig_map_npy, which reads only the pages in use. */
    ig_tensor *store = ig_random_uniform(device, IG_U16, IG_DIMS(ROWS), 0, STORES, 1);
    ig_tensor *amount = ig_random_uniform(device, IG_I64, IG_DIMS(ROWS), -5000, 100000, 2);
    store = shard(store, rank, ranks);
    amount = shard(amount, rank, ranks);

    ig_tensor *sales = ig_mask_fill(amount, ig_lower_scalar(amount, 0), 0);
    return ig_scatter_add(ig_zeros(device, IG_I64, IG_DIMS(STORES)), 0, store, sales);
}

int main(int argc, char **argv) {
    int provided, rank, ranks;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided); /* Ingot has threads */
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    ig_context *context = ig_context_new();
    ig_device *device = ig_device_get(context, NULL);

    int64_t totals[STORES];
    MPI_Reduce(bytes_of(totals_of_shard(device, rank, ranks)), totals, STORES, MPI_INT64_T, MPI_SUM,
               0, MPI_COMM_WORLD);

    bool failed = rank == 0 && !matches_one_process(totals, totals_of_shard(device, 0, 1), ranks);
    ig_context_free(context);
    MPI_Finalize();
    return failed;
}
