/* Heat spreading over a torus whose rows are spread across ranks. Before each step a rank gets the
 * row above its band and the row below, its halo, from the ranks that have them. */
#include "shard.h"

enum { ROWS = 203, COLUMNS = 256, STEPS = 50, MOST_RANKS = ROWS };

/* The next state of all but the first and last rows. */
static ig_tensor *diffuse(ig_tensor *padded) {
    ig_tensor *middle = ig_slice_dim(padded, 0, 1, -1, 1);
    ig_tensor *sum =
        ig_add(ig_slice_dim(padded, 0, 0, -2, 1), ig_slice_dim(padded, 0, 2, IG_END, 1));
    sum = ig_add(sum, ig_add(ig_roll(middle, 1, 1), ig_roll(middle, 1, -1)));
    return ig_div_scalar(ig_add(sum, ig_mul_scalar(middle, 4)), 8);
}

/* Sends a row of the band to one rank, and returns the row that another sent. */
static ig_tensor *exchange(ig_tensor *band, int64_t row, int to, int from) {
    int32_t halo[COLUMNS];
    MPI_Sendrecv(bytes_of(ig_slice_dim(band, 0, row, row + 1, 1)), COLUMNS, MPI_INT32_T, to, 0,
                 halo, COLUMNS, MPI_INT32_T, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return ig_from_data(ig_device_of(band), IG_I32, IG_DIMS(1, COLUMNS), halo, sizeof halo);
}

static ig_tensor *with_halo(ig_tensor *band, int rank, int ranks) {
    if (ranks == 1) return ig_pad_wrap(band, IG_DIMS(1, 0), IG_DIMS(1, 0));
    if (ig_eval(&band, 1) != IG_OK) band = NULL; /* once, for both edges and the next step */
    int previous = (rank + ranks - 1) % ranks, next = (rank + 1) % ranks;
    ig_tensor *above = exchange(band, ig_shape(band).values[0] - 1, next, previous);
    ig_tensor *below = exchange(band, 0, previous, next);
    return ig_cat(0, (ig_tensor *[]){above, band, below}, 3);
}

static ig_tensor *simulate(ig_context *context, int rank, int ranks) {
    ig_device *device = ig_device_get(context, NULL);
    ig_tensor *heat = ig_random_uniform(device, IG_I32, IG_DIMS(ROWS, COLUMNS), 0, 1 << 24, 1);
    ig_tensor *band = shard(heat, rank, ranks);
    for (int step = 0; step < STEPS; step++) {
        ig_scope scope = ig_scope_begin(context);
        ig_status status = ig_assign(&band, diffuse(with_halo(band, rank, ranks)));
        ig_scope_end(scope);
        if (status != IG_OK) return NULL;
    }
    return band;
}

int main(int argc, char **argv) {
    int provided, rank, ranks;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided); /* Ingot has threads */
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (ranks > MOST_RANKS) {
        fprintf(stderr, "each rank needs a row: use at most %d\n", MOST_RANKS);
        return MPI_Abort(MPI_COMM_WORLD, 2);
    }
    ig_context *context = ig_context_new();
    const void *band = bytes_of(simulate(context, rank, ranks));

    static int32_t grid[ROWS][COLUMNS];
    int starts[MOST_RANKS], counts[MOST_RANKS] = {0};
    for (int other = 0; other < ranks; other++) {
        starts[other] = (int)first_row(ROWS, other, ranks) * COLUMNS;
        counts[other] = (int)first_row(ROWS, other + 1, ranks) * COLUMNS - starts[other];
    }
    MPI_Gatherv(band, counts[rank], MPI_INT32_T, grid, counts, starts, MPI_INT32_T, 0,
                MPI_COMM_WORLD);

    bool failed = rank == 0 && !matches_one_process(grid, simulate(context, 0, 1), ranks);
    ig_context_free(context);
    MPI_Finalize();
    return failed;
}
