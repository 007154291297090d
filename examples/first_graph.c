/* Ops record a graph and run nothing. A read fuses the graph and runs it. */
#include <inttypes.h>
#include <stdio.h>

#include <ingot.h>

int main(void) {
    ig_context *context = ig_context_new();
    ig_device *device = ig_device_get(context, NULL); /* $INGOT_DEVICE, else the CPU */

    const uint8_t pixels[2][3] = {{10, 200, 30}, {250, 5, 60}};
    ig_tensor *x = ig_from_data(device, IG_U8, IG_DIMS(2, 3), pixels, sizeof pixels);
    ig_tensor *y = ig_add_scalar(ig_mul_scalar(ig_cast(x, IG_I32), 3), 1);
    ig_tensor *totals = ig_sum_dim(y, 1, IG_I64);
    printf("kernels run before the read: %" PRIu64 "\n", ig_context_stats(context).kernels_run);

    /* A call that fails passes NULL on to the next, so this one check covers all of them. */
    int64_t rows[2];
    ig_status status = ig_read(totals, IG_I64, rows, sizeof rows);
    if (status == IG_OK) {
        printf("kernels run after the read: %" PRIu64 "\n", ig_context_stats(context).kernels_run);
        printf("row totals: %" PRId64 " %" PRId64 "\n", rows[0], rows[1]);
    } else {
        fprintf(stderr, "%s\n", ig_error_message());
    }

    ig_context_free(context); /* and every tensor with it */
    return status != IG_OK;
}
