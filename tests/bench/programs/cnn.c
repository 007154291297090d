/* ResNet-18 in int8, written straight from the guide: pad, unfold, matmul, requantise. */
#include "tests/bench/programs/harness.h"

/* Weights, bias, and the multipliers of the sum and of the skipped input, in units of 2^-32. */
typedef struct {
    T w, b, m, r;
} layer;
static layer stem, first[8], second[8], down[8];
static T fc_w, fc_b, image;

static layer load_layer(const char *name, bool skip) {
    return (layer){load("%s_w", name), load("%s_b", name), load("%s_m", name),
                   skip ? load("%s_r", name) : NULL};
}

/* [H, W, C] to [H', W', C, k, k] */
static T windows(T x, int k, int stride, int fill) {
    x = ig_pad(x, IG_DIMS(k / 2, k / 2, 0), IG_DIMS(k / 2, k / 2, 0), fill);
    return ig_unfold(ig_unfold(x, 0, k, stride), 1, k, stride);
}

static T conv(layer l, T x, int stride, int zero, T skip, ig_dtype out) {
    T cols = ig_permute(windows(x, size(l.w, 0), stride, zero), IG_DIMS(0, 1, 3, 4, 2));
    int64_t h = size(cols, 0), w = size(cols, 1), n = size(l.w, 3);
    T acc =
        ig_matmul(ig_reshape(cols, IG_DIMS(h * w, -1)), ig_reshape(l.w, IG_DIMS(-1, n)), IG_I32);
    T v = ig_mul(ig_cast(ig_add(ig_reshape(acc, IG_DIMS(h, w, n)), l.b), IG_I64),
                 ig_cast(l.m, IG_I64));
    if (skip) v = ig_add(v, ig_mul(ig_cast(skip, IG_I64), l.r));
    v = ig_bitwise_right_shift_scalar(ig_add_scalar(v, 1ll << 31), 32);
    return ig_cast(out == IG_U8 ? ig_clamp(v, 0, 255) : ig_clamp(v, -127, 127), out);
}

static T network(T x) {
    x = conv(stem, x, 2, 114, NULL, IG_U8);
    x = ig_reshape(ig_max_dims(windows(x, 3, 2, 0), IG_DIMS(3, 4)), IG_DIMS(56, 56, 64));
    for (int b = 0; b < 8; b++) {
        T y = conv(first[b], x, down[b].w ? 2 : 1, 0, NULL, IG_U8);
        if (down[b].w) x = conv(down[b], x, 2, 0, NULL, IG_I8);
        x = conv(second[b], y, 1, 0, x, IG_U8);
    }
    x = ig_cast(ig_div_scalar(ig_add_scalar(ig_sum_dims(x, IG_DIMS(0, 1), IG_I32), 24), 49), IG_U8);
    return ig_add(ig_matmul(ig_reshape(x, IG_DIMS(1, 512)), fc_w, IG_I32), fc_b);
}

static table classify(void) { return TABLE(network(image)); }

int main(int argc, char **argv) {
    const char *name = start(argc, argv);
    if (strcmp(name, "resnet18") != 0) unknown_workload(name);
    stem = load_layer("stem", false);
    for (int b = 0; b < 8; b++) {
        char label[16];
        snprintf(label, sizeof label, "b%da", b);
        first[b] = load_layer(label, false);
        snprintf(label, sizeof label, "b%db", b);
        second[b] = load_layer(label, true);
        snprintf(label, sizeof label, "b%dd", b);
        if (b && b % 2 == 0) down[b] = load_layer(label, false);
    }
    fc_w = load("fc_w");
    fc_b = load("fc_b");
    image = load("input");
    return serve(classify);
}
