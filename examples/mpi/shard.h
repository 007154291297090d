/* What the MPI examples share. */
#ifndef INGOT_EXAMPLES_MPI_SHARD_H
#define INGOT_EXAMPLES_MPI_SHARD_H

#include <stdio.h>

#include <ingot.h>
#include <mpi.h>

/* The first of a rank's rows. It has those up to the next rank's first. */
static inline int64_t first_row(int64_t rows, int rank, int ranks) { return rows * rank / ranks; }

/* A rank's part of x. The slice fuses, so no rank computes another's rows. */
static inline ig_tensor *shard(ig_tensor *x, int rank, int ranks) {
    int64_t rows = ig_shape(x).values[0];
    return ig_slice_dim(x, 0, first_row(rows, rank, ranks), first_row(rows, rank + 1, ranks), 1);
}

/* The tensor's bytes. A failure ends every rank, since the others would wait for this one. */
static inline const void *bytes_of(ig_tensor *x) {
    const void *bytes = ig_data(x, ig_dtype_of(x), NULL);
    if (!bytes) {
        fprintf(stderr, "%s\n", ig_error_message());
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    return bytes;
}

/* On rank 0: says whether the gathered bytes are those of the job done whole, in one process. */
static inline bool matches_one_process(const void *gathered, ig_tensor *whole, int ranks) {
    ig_tensor *found = ig_from_data(ig_device_of(whole), ig_dtype_of(whole), ig_shape(whole),
                                    gathered, ig_byte_count(whole));
    const bool *equal = bytes_of(ig_all(ig_equal(found, whole)));
    bool same = equal && *equal;
    printf("%d ranks: %s one process\n", ranks, same ? "equal to" : "differs from");
    return same;
}

#endif
