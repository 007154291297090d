/* SELECT store, SUM(quantity * price) WHERE quantity >= 10 GROUP BY store, over .npy columns of any
 * integer dtypes. Stores are numbered from 0. */
#include <stdio.h>

#include <ingot.h>

static ig_tensor *revenue_by_store(ig_tensor *store, ig_tensor *quantity, ig_tensor *price) {
    int64_t last; /* a shape must be known to record an op, so this is read first */
    if (ig_read(ig_cast(ig_max(store), IG_I64), IG_I64, &last, sizeof last) != IG_OK) return NULL;
    int64_t stores = last < INT64_MAX ? last + 1 : last;

    /* Rows that fail the filter add 0. That fuses, where ig_mask_select would copy each column. */
    ig_tensor *revenue = ig_mul(ig_cast(quantity, IG_I64), ig_cast(price, IG_I64));
    revenue = ig_mask_fill(revenue, ig_lower_scalar(quantity, 10), 0);
    ig_tensor *zeros = ig_zeros(ig_device_of(store), IG_I64, IG_DIMS(stores));
    return ig_scatter_add(zeros, 0, store, revenue);
}

int main(int argc, char **argv) {
    if (argc != 5) {
        fprintf(stderr, "usage: %s STORE.npy QUANTITY.npy PRICE.npy OUT.npy\n", argv[0]);
        return 2;
    }
    ig_context *context = ig_context_new();
    ig_device *device = ig_device_get(context, NULL);

    ig_tensor *totals = revenue_by_store(ig_map_npy(device, argv[1]), ig_map_npy(device, argv[2]),
                                         ig_map_npy(device, argv[3]));
    bool failed = ig_save_npy(totals, argv[4]) != IG_OK || ig_print(totals, stdout) != IG_OK;
    if (failed) fprintf(stderr, "%s\n", ig_error_message());
    ig_context_free(context);
    return failed;
}
