/* Writes a picture of what a read would run:  reading_dot [graph] | dot -Tsvg > picture.svg
 *
 * Each frame is a kernel: one pass over the data. What lies between frames is stored in memory, and
 * what lies inside them never is. Here every pixel needs the least and the greatest of all, so
 * those two come first, in one pass. With `graph`, it shows the ops as they were recorded. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include <ingot.h>

static ig_tensor *stretch_contrast(ig_tensor *image) {
    ig_tensor *low = ig_name(ig_min(image), "low"), *high = ig_name(ig_max(image), "high");
    ig_tensor *gain = ig_name(ig_scalar_div(0xFFFF, ig_cast(ig_sub(high, low), IG_U16)), "gain");
    ig_tensor *scaled = ig_mul(ig_cast(ig_sub(image, low), IG_U16), gain);
    return ig_cast(ig_bitwise_right_shift_scalar(scaled, 8), IG_U8);
}

int main(int argc, char **argv) {
    ig_context *context = ig_context_new();
    ig_device *device = ig_device_get(context, NULL);

    static uint8_t pixels[480 * 640];
    for (size_t i = 0; i < sizeof pixels; i++) pixels[i] = (uint8_t)(90 + i % 70);
    ig_tensor *image = ig_from_data(device, IG_U8, IG_DIMS(480, 640), pixels, sizeof pixels);
    ig_tensor *result = ig_name(stretch_contrast(ig_name(image, "image")), "stretched");

    /* Draw before the read: an evaluated tensor has no graph beneath it. */
    ig_dot_view view = argc > 1 && strcmp(argv[1], "graph") == 0 ? IG_DOT_GRAPH : IG_DOT_FUSED;
    bool failed = ig_write_dot(&result, 1, view, stdout) != IG_OK || ig_eval(&result, 1) != IG_OK;
    if (failed)
        fprintf(stderr, "%s\n", ig_error_message());
    else
        fprintf(stderr, "%" PRIu64 " kernels ran\n", ig_context_stats(context).kernels_run);
    ig_context_free(context);
    return failed;
}
