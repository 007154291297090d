/* A BERT encoder (MiniLM-L6) with int8 linear layers, written the obvious way: round each row of
 * the activations to bytes, matmul, and scale the sums. The rest is f32. */
#include "tests/bench/programs/harness.h"

enum { LAYERS = 6, HEADS = 12 };

typedef struct {
    T w, scale, bias; /* i8 [inputs, outputs], and two of f32 [outputs] */
} dense;

typedef struct {
    T gain, bias;
} norm;

typedef struct {
    dense q, k, v, o, up, down;
    norm n1, n2;
} layer;

static layer layers[LAYERS];
static norm first_norm;
static T words, positions, tokens;

static T linear(T x, dense d) {
    T scale = ig_div_scalar(ig_max_dim(ig_abs(x), -1), 127);
    T sums = ig_matmul(ig_cast(ig_round(ig_div(x, scale)), IG_I8), d.w, IG_I32);
    return ig_add(ig_mul(ig_mul(ig_cast(sums, IG_F32), scale), d.scale), d.bias);
}

static T layer_norm(T x, norm n) {
    x = ig_sub(x, ig_mean_dim(x, -1));
    x = ig_mul(x, ig_rsqrt(ig_add_scalar(ig_mean_dim(ig_mul(x, x), -1), 1e-12)));
    return ig_add(ig_mul(x, n.gain), n.bias);
}

static T gelu(T x) {
    return ig_mul(ig_mul_scalar(x, 0.5), ig_add_scalar(ig_erf(ig_mul_scalar(x, M_SQRT1_2)), 1));
}

static T heads(T x) { return ig_swap_dims(ig_reshape(x, IG_DIMS(size(x, 0), HEADS, -1)), 0, 1); }

static T attend(T x, const layer *l) {
    T q = heads(linear(x, l->q)), k = heads(linear(x, l->k)), v = heads(linear(x, l->v));
    T scores = ig_matmul(q, ig_swap_dims(k, 1, 2), IG_F32);
    T y = ig_matmul(ig_softmax(ig_div_scalar(scores, sqrt((double)size(q, 2))), -1), v, IG_F32);
    return linear(ig_reshape(ig_swap_dims(y, 0, 1), ig_shape(x)), l->o);
}

static table encode(void) {
    T x = layer_norm(ig_add(ig_select(words, 0, tokens), positions), first_norm);
    for (const layer *l = layers; l < layers + LAYERS; l++) {
        x = layer_norm(ig_add(x, attend(x, l)), l->n1);
        x = layer_norm(ig_add(x, linear(gelu(linear(x, l->up)), l->down)), l->n2);
    }
    return TABLE(x);
}

static dense load_dense(int l, const char *name) {
    return (dense){load("%d_%s_w", l, name), load("%d_%s_scale", l, name),
                   load("%d_%s_bias", l, name)};
}

static norm load_norm(int l, const char *name) {
    return (norm){load("%d_%s_gain", l, name), load("%d_%s_bias", l, name)};
}

int main(int argc, char **argv) {
    const char *name = start(argc, argv);
    if (strcmp(name, "minilm") != 0) unknown_workload(name);
    for (int l = 0; l < LAYERS; l++)
        layers[l] = (layer){load_dense(l, "q"), load_dense(l, "k"),  load_dense(l, "v"),
                            load_dense(l, "o"), load_dense(l, "up"), load_dense(l, "down"),
                            load_norm(l, "n1"), load_norm(l, "n2")};
    first_norm = load_norm(0, "n0");
    words = load("words");
    positions = load("positions");
    tokens = load("tokens");
    return serve(encode);
}
