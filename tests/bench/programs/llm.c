/* SmolLM2-135M with Q8_0 or Q4_0 weights, written straight from the guide: dequantise, matmul, and
 * a cache that is sliced to its length. */
#include "tests/bench/programs/harness.h"

enum { LAYERS = 30, WIDTH = 576, CONTEXT = 256, PROMPT = 128, GENERATED = 64 };

typedef struct {
    T q; /* [rows, blocks, 32] i8, or [rows, blocks, 16] u8 */
    T s; /* [rows, blocks, 1] f16 */
} matrix;

typedef struct {
    matrix q, k, v, o, gate, up, down;
    T n1, n2, keys, values;
} layer;

static layer layers[LAYERS];
static matrix embed;
static T last_norm, cosines, sines;
static const int32_t *prompt, *continuation;
static int bits;

static matrix load_matrix(int l, const char *name) {
    return (matrix){load("q%d/%d_%s_q", bits, l, name), load("q%d/%d_%s_s", bits, l, name)};
}

static T dequantise(matrix m) {
    T q = m.q;
    if (ig_dtype_of(q) == IG_U8) {
        T halves[] = {ig_bitwise_and_scalar(q, 15), ig_bitwise_right_shift_scalar(q, 4)};
        q = ig_sub_scalar(ig_cast(ig_cat(2, halves, 2), IG_I8), 8);
    }
    return ig_reshape(ig_mul(ig_cast(q, IG_F32), ig_cast(m.s, IG_F32)), IG_DIMS(size(q, 0), -1));
}

static T linear(T x, matrix m) { return ig_matmul(x, ig_swap_dims(dequantise(m), 0, 1), IG_F32); }
static T norm(T x, T w) {
    return ig_mul(ig_div(x, ig_sqrt(ig_add_scalar(ig_mean_dim(ig_mul(x, x), -1), 1e-5))), w);
}
static T heads(T x) { return ig_swap_dims(ig_reshape(x, IG_DIMS(size(x, 0), -1, 64)), 0, 1); }

static T rope(T x, T c, T s) {
    T a = ig_slice_dim(x, -1, 0, 32, 1), b = ig_slice_dim(x, -1, 32, 64, 1);
    return ig_cat(-1, (T[]){ig_sub(ig_mul(a, c), ig_mul(b, s)), ig_add(ig_mul(b, c), ig_mul(a, s))},
                  2);
}

static T forward(const int32_t *tokens, int n, int at) {
    T ids = ig_from_data(device, IG_I32, IG_DIMS(n), tokens, n * sizeof *tokens);
    T x = dequantise((matrix){ig_select(embed.q, 0, ids), ig_select(embed.s, 0, ids)});
    T c = ig_slice_dim(cosines, 0, at, at + n, 1), s = ig_slice_dim(sines, 0, at, at + n, 1);
    T future = ig_greater(ig_arange(device, IG_I32, 0, at + n, 1),
                          ig_unsqueeze(ig_arange(device, IG_I32, at, at + n, 1), 1));
    ig_slices fresh = IG_SLICES({0, 3, 1}, {at, at + n, 1});
    for (int i = 0; i < LAYERS; i++) {
        layer *l = &layers[i];
        T h = norm(x, l->n1);
        T q = ig_reshape(rope(heads(linear(h, l->q)), c, s), IG_DIMS(3, 3, n, 64));
        ig_assign(&l->keys, ig_slice_assign(l->keys, fresh, rope(heads(linear(h, l->k)), c, s)));
        ig_assign(&l->values, ig_slice_assign(l->values, fresh, heads(linear(h, l->v))));
        T k = ig_unsqueeze(ig_slice_dim(l->keys, 1, 0, at + n, 1), 1);
        T v = ig_unsqueeze(ig_slice_dim(l->values, 1, 0, at + n, 1), 1);
        T a = ig_mask_fill(ig_mul_scalar(ig_matmul(q, ig_swap_dims(k, 2, 3), IG_F32), 0.125),
                           future, -INFINITY);
        a = ig_exp(ig_sub(a, ig_max_dim(a, -1)));
        T y = ig_matmul(ig_div(a, ig_sum_dim(a, -1, IG_F32)), v, IG_F32);
        x = ig_add(x,
                   linear(ig_reshape(ig_permute(y, IG_DIMS(2, 0, 1, 3)), IG_DIMS(n, WIDTH)), l->o));
        h = norm(x, l->n2);
        T g = linear(h, l->gate);
        x = ig_add(x,
                   linear(ig_mul(ig_div(g, ig_add_scalar(ig_exp(ig_neg(g)), 1)), linear(h, l->up)),
                          l->down));
    }
    return linear(norm(ig_slice_dim(x, 0, n - 1, n, 1), last_norm), embed);
}

/* The last token's logits, and the likeliest token to follow. */
static table step(const int32_t *tokens, int n, int at) {
    T logits = stored(forward(tokens, n, at));
    return TABLE(logits, ig_argmax(logits, -1));
}

static void load_model(void) {
    embed = (matrix){load("q%d/embed_q", bits), load("q%d/embed_s", bits)};
    last_norm = load("q%d/norm", bits);
    for (int i = 0; i < LAYERS; i++) {
        layers[i] = (layer){
            .q = load_matrix(i, "q"),
            .k = load_matrix(i, "k"),
            .v = load_matrix(i, "v"),
            .o = load_matrix(i, "o"),
            .gate = load_matrix(i, "gate"),
            .up = load_matrix(i, "up"),
            .down = load_matrix(i, "down"),
            .n1 = load("q%d/%d_n1", bits, i),
            .n2 = load("q%d/%d_n2", bits, i),
            .keys = ig_zeros(device, IG_F32, IG_DIMS(3, CONTEXT, 64)),
            .values = ig_zeros(device, IG_F32, IG_DIMS(3, CONTEXT, 64)),
        };
    }
}

static void make_rotations(void) {
    static float c[CONTEXT][32], s[CONTEXT][32];
    for (int p = 0; p < CONTEXT; p++) {
        for (int j = 0; j < 32; j++) {
            double angle = p * pow(1e5, -j / 32.);
            c[p][j] = (float)cos(angle);
            s[p][j] = (float)sin(angle);
        }
    }
    cosines = ig_from_data(device, IG_F32, IG_DIMS(CONTEXT, 32), c, sizeof c);
    sines = ig_from_data(device, IG_F32, IG_DIMS(CONTEXT, 32), s, sizeof s);
}

static table read_prompt(void) { return step(prompt, PROMPT, 0); }

/* The tokens fed are the reference's, so a near tie cannot change the work. After the last of them
 * the text starts again from the end of the prompt. */
static table generate(void) {
    static int count;
    int i = count++ % GENERATED;
    return step(&continuation[i], 1, PROMPT + i);
}

int main(int argc, char **argv) {
    const char *name = start(argc, argv);
    if (!strncmp(name, "q8_", 3))
        bits = 8;
    else if (!strncmp(name, "q4_", 3))
        bits = 4;
    else
        unknown_workload(name);
    load_model();
    make_rotations();
    prompt = ig_data(load("prompt"), IG_I32, NULL);
    continuation = ig_data(load("q%d/tokens", bits), IG_I32, NULL);
    check(prompt && continuation);

    if (!strcmp(name + 3, "prompt")) return serve(read_prompt);
    if (strcmp(name + 3, "generate") != 0) unknown_workload(name);
    call_once(read_prompt);
    return serve(generate);
}
