/* MobileNetV2 in int8, written the obvious way: convolve, requantise. The scales make the clamp to
 * a byte its ReLU6. */
#include "tests/bench/programs/harness.h"

enum { BLOCKS = 17 };

/* Weights, bias, and the multipliers of the sum and of the skipped input, in units of 2^-32. */
typedef struct {
    T w, b, m, r;
} layer;
static layer stem, head, expand[BLOCKS], depthwise[BLOCKS], project[BLOCKS];
static T fc_w, fc_b, image;

static const int strides[BLOCKS] = {1, 2, 1, 2, 1, 1, 2, 1, 1, 1, 1, 1, 1, 2, 1, 1, 1};
static const bool skips[BLOCKS] = {0, 0, 1, 0, 1, 1, 0, 1, 1, 1, 0, 1, 1, 0, 1, 1, 0};

static layer load_layer(const char *name, bool skip) {
    return (layer){load("%s_w", name), load("%s_b", name), load("%s_m", name),
                   skip ? load("%s_r", name) : NULL};
}

static T conv(layer l, T x, int stride, int pad, T skip, ig_dtype out) {
    ig_windows windows = {.strides = IG_DIMS(stride, stride),
                          .before = IG_DIMS(pad, pad),
                          .after = IG_DIMS(pad, pad)};
    T acc = ig_conv(x, l.w, windows, size(x, 2) / size(l.w, 2), IG_I32);
    T v = ig_mul(ig_cast(ig_add(acc, l.b), IG_I64), ig_cast(l.m, IG_I64));
    if (skip) v = ig_add(v, ig_mul(ig_cast(skip, IG_I64), l.r));
    v = ig_bitwise_right_shift_scalar(ig_add_scalar(v, 1ll << 31), 32);
    return ig_cast(out == IG_U8 ? ig_clamp(v, 0, 255) : ig_clamp(v, -127, 127), out);
}

static T network(T x) {
    x = conv(stem, ig_pad(x, IG_DIMS(1, 1, 0), IG_DIMS(1, 1, 0), 114), 2, 0, NULL, IG_U8);
    for (int b = 0; b < BLOCKS; b++) {
        T y = b ? conv(expand[b], x, 1, 0, NULL, IG_U8) : x;
        y = conv(depthwise[b], y, strides[b], 1, NULL, IG_U8);
        x = conv(project[b], y, 1, 0, skips[b] ? x : NULL, IG_I8);
    }
    x = conv(head, x, 1, 0, NULL, IG_U8);
    x = ig_cast(ig_div_scalar(ig_add_scalar(ig_sum_dims(x, IG_DIMS(0, 1), IG_I32), 24), 49), IG_U8);
    return ig_add(ig_matmul(ig_reshape(x, IG_DIMS(1, -1)), fc_w, IG_I32), fc_b);
}

static table classify(void) { return TABLE(network(image)); }

int main(int argc, char **argv) {
    const char *name = start(argc, argv);
    if (strcmp(name, "mobilenet_v2") != 0) unknown_workload(name);
    stem = load_layer("stem", false);
    for (int b = 0; b < BLOCKS; b++) {
        char label[16];
        snprintf(label, sizeof label, "b%de", b);
        if (b) expand[b] = load_layer(label, false);
        snprintf(label, sizeof label, "b%dd", b);
        depthwise[b] = load_layer(label, false);
        snprintf(label, sizeof label, "b%dp", b);
        project[b] = load_layer(label, skips[b]);
    }
    head = load_layer("head", false);
    fc_w = load("fc_w");
    fc_b = load("fc_b");
    image = load("input");
    return serve(classify);
}
