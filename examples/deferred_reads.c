/* A deferred read returns at once, so the device works on one batch while the next is recorded. */
#include <inttypes.h>
#include <stdio.h>

#include <ingot.h>

enum { BATCHES = 4, BATCH_SIZE = 250000 };

/* How many numbers of the batch have as many bits set as their triple has. */
static ig_tensor *count_matches(ig_device *device, int batch) {
    ig_tensor *n = ig_arange(device, IG_U32, batch * BATCH_SIZE, (batch + 1) * BATCH_SIZE, 1);
    return ig_sum(ig_equal(ig_popcount(n), ig_popcount(ig_mul_scalar(n, 3))), IG_I64);
}

static int64_t plain_count(int batch) {
    int64_t count = 0;
    for (int n = batch * BATCH_SIZE; n < (batch + 1) * BATCH_SIZE; n++)
        count += __builtin_popcount(n) == __builtin_popcount(n * 3);
    return count;
}

int main(void) {
    ig_context *context = ig_context_new();
    ig_device *device = ig_device_get(context, NULL);

    int64_t counts[BATCHES]; /* each is left alone until its future has been waited for */
    ig_future *futures[BATCHES];
    for (int batch = 0; batch < BATCHES; batch++) {
        ig_scope scope = ig_scope_begin(context);
        ig_tensor *count = count_matches(device, batch);
        futures[batch] = ig_read_async(count, IG_I64, &counts[batch], sizeof counts[batch]);
        ig_scope_end(scope); /* a read in flight keeps what it needs */
    }

    bool failed = false;
    for (int batch = 0; batch < BATCHES; batch++) {
        if (ig_future_wait(futures[batch]) == IG_OK) {
            printf("batch %d: %" PRId64 "\n", batch, counts[batch]);
            failed = failed || counts[batch] != plain_count(batch);
        } else {
            fprintf(stderr, "%s\n", ig_error_message());
            failed = true;
        }
    }
    ig_context_free(context);
    return failed;
}
