#include "network.h"

#include <float.h>

enum { STAGES = 4, NAME_SIZE = 80 };

/* Integers, and what one step of them is worth. */
typedef struct quantised {
    ig_tensor *levels, *scale;
} quantised;

/* The step that makes the largest size along the first three dimensions the highest level. */
static ig_tensor *scale_of(ig_tensor *x, int highest) {
    return ig_div_scalar(ig_clamp_min(ig_max_dims(ig_abs(x), IG_DIMS(0, 1, 2)), FLT_EPSILON),
                         highest);
}

/* Activations take their scale from this photograph, so there is nothing to calibrate. */
static quantised quantise(ig_tensor *x, ig_dtype dtype, int highest) {
    ig_tensor *scale = scale_of(x, highest);
    return (quantised){ig_cast(ig_round(ig_div(x, scale)), dtype), scale};
}

/* What a ReLU has given. */
static quantised activate(ig_tensor *x) { return quantise(x, IG_U8, UINT8_MAX); }

/* For [rows, columns, channels, outputs], with a scale for each output. Each tap's rounding error
 * is carried to the next, so a window's errors cancel on neighbours that are alike, as most are.
 * That leaves a third of the logits' error. */
static quantised quantise_weights(ig_tensor *w) {
    ig_dims shape = ig_shape(w);
    ig_tensor *scale = scale_of(w, INT8_MAX);
    ig_tensor *taps = ig_reshape(ig_div(w, scale), IG_DIMS(shape.values[0] * shape.values[1], -1));
    ig_tensor *totals = ig_round(ig_cumsum(taps, 0, IG_F32));
    ig_tensor *before = ig_slice_dim(ig_pad(totals, IG_DIMS(1, 0), IG_DIMS(0, 0), 0), 0, 0, -1, 1);
    return (quantised){ig_reshape(ig_cast(ig_sub(totals, before), IG_I8), shape),
                       ig_squeeze(scale, 0)};
}

static ig_tensor *relu(ig_tensor *x) { return ig_clamp_min(x, 0); }

/* The tensor that is called <block><layer>.<kind>, such as layer1.0.conv1.weight. */
static ig_tensor *load(ig_archive *file, ig_device *device, const char *block, const char *layer,
                       const char *kind) {
    char name[NAME_SIZE];
    snprintf(name, sizeof name, "%s%s.%s", block, layer, kind);
    return ig_cast(ig_archive_map(file, name, device), IG_F32);
}

static bool has(const ig_archive *file, const char *block, const char *layer) {
    char name[NAME_SIZE];
    snprintf(name, sizeof name, "%s%s.weight", block, layer);
    return ig_archive_find(file, name);
}

/* The weights are [outputs, channels, rows, columns]. */
static ig_tensor *convolve(quantised x, ig_tensor *weights, int stride) {
    int64_t margin = ig_shape(weights).values[2] / 2;
    quantised w = quantise_weights(ig_permute(weights, IG_DIMS(2, 3, 1, 0)));
    ig_windows windows = {.strides = IG_DIMS(stride, stride),
                          .before = IG_DIMS(margin, margin),
                          .after = IG_DIMS(margin, margin)};
    ig_tensor *sums = ig_conv(x.levels, w.levels, windows, 1, IG_I32);
    return ig_mul(ig_cast(sums, IG_F32), ig_mul(x.scale, w.scale));
}

/* A convolution and its batch normalisation. */
static ig_tensor *layer(ig_archive *file, const char *block, const char *conv, const char *norm,
                        quantised x, int stride) {
    ig_device *device = ig_device_of(x.levels);
    ig_tensor *y = convolve(x, load(file, device, block, conv, "weight"), stride);
    device = ig_device_of(y); /* NULL after a failure, whose message then stays */
    ig_tensor *gain =
        ig_mul(load(file, device, block, norm, "weight"),
               ig_rsqrt(ig_add_scalar(load(file, device, block, norm, "running_var"), 1e-5)));
    ig_tensor *centred = ig_sub(y, load(file, device, block, norm, "running_mean"));
    return ig_add(ig_mul(centred, gain), load(file, device, block, norm, "bias"));
}

/* From ResNet-50 on, a block has three convolutions, and the second has the stride. */
static ig_tensor *residual_block(ig_archive *file, const char *block, ig_tensor *x, int stride) {
    bool has_three = has(file, block, "conv3");
    quantised input = activate(x);
    ig_tensor *y = layer(file, block, "conv1", "bn1", input, has_three ? 1 : stride);
    y = layer(file, block, "conv2", "bn2", activate(relu(y)), has_three ? stride : 1);
    if (has_three) y = layer(file, block, "conv3", "bn3", activate(relu(y)), 1);
    if (has(file, block, "downsample.0"))
        x = layer(file, block, "downsample.0", "downsample.1", input, stride);
    return relu(ig_add(x, y));
}

static ig_tensor *stage(ig_archive *file, int number, ig_tensor *x) {
    for (int index = 0;; index++) {
        char block[NAME_SIZE / 2];
        snprintf(block, sizeof block, "layer%d.%d.", number, index);
        if (index > 0 && !has(file, block, "conv1")) return x;
        x = residual_block(file, block, x, number > 1 && index == 0 ? 2 : 1);
    }
}

/* The normalised pixels are not whole steps of any one 8-bit scale, so they get 16 bits. */
ig_tensor *classify(ig_archive *file, ig_tensor *image) {
    ig_tensor *x = relu(layer(file, "", "conv1", "bn1", quantise(image, IG_I16, INT16_MAX), 2));
    x = ig_max_pool(
        x, IG_DIMS(3, 3),
        (ig_windows){.strides = IG_DIMS(2, 2), .before = IG_DIMS(1, 1), .after = IG_DIMS(1, 1)});
    for (int number = 1; number <= STAGES; number++) x = stage(file, number, x);
    ig_tensor *weights =
        ig_unsqueeze(ig_unsqueeze(load(file, ig_device_of(x), "", "fc", "weight"), 2), 3);
    ig_tensor *logits =
        ig_reshape(convolve(activate(ig_mean_dims(x, IG_DIMS(0, 1))), weights, 1), IG_DIMS(-1));
    return ig_add(logits, load(file, ig_device_of(logits), "", "fc", "bias"));
}
