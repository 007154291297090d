/* SmolLM2-135M with the Q8_0 or Q4_0 weights of llm.c, tuned through the public API. A token is one
 * captured function: its position is data, and the length that it attends to is rounded up. A
 * prompt is multiplied in integers, with each row of activations and of weights rounded to 11 bits.
 */
#include "tests/bench/programs/harness.h"

enum { LAYERS = 30, WIDTH = 576, CONTEXT = 256, PROMPT = 128, GENERATED = 64 };
enum { BUCKET = 16, CACHES = 2 * LAYERS };

typedef struct {
    T q; /* [rows, blocks, 32] i8, or [rows, blocks, 16] u8 */
    T s; /* [rows, blocks, 1] f16 */
} matrix;

typedef struct {
    matrix blocks;
    matrix columns; /* the same, as [depth, rows] i16 and [1, rows] f32 */
} weights;

typedef struct {
    weights qkv, o, gate, up, down;
    T n1, n2;
} layer;

static layer layers[LAYERS];
/* Each layer's keys and values, as [3, CONTEXT, 64]; and then the logits and the likeliest token.
 */
static T state[CACHES + 2];
static matrix embed;
static T last_norm, cosines, sines;
static const int32_t *prompt, *continuation;
static int bits;

static T f32(T t) { return ig_cast(t, IG_F32); }
static T part(T t, int dim, int from, int to) { return ig_slice_dim(t, dim, from, to, 1); }

static T dequantise(matrix m) {
    if (ig_dtype_of(m.q) == IG_U8) {
        T halves[] = {ig_bitwise_and_scalar(m.q, 15), ig_bitwise_right_shift_scalar(m.q, 4)};
        m.q = ig_sub_scalar(ig_cast(ig_cat(2, halves, 2), IG_I8), 8);
    }
    return ig_reshape(ig_mul(f32(m.q), f32(m.s)), IG_DIMS(size(m.q, 0), -1));
}

/* With a scale for each row. No sum of 2048 products of these overflows an i32. */
static matrix quantise(T x) {
    T s = ig_mul_scalar(ig_clamp_min(ig_max_dim(ig_abs(x), -1), 1e-30), 1 / 1023.);
    return (matrix){ig_cast(ig_round(ig_div(x, s)), IG_I16), s};
}

static T transposed(T t) { return ig_retain(stored(ig_swap_dims(t, 0, 1))); }

/* Up to three matrices, one above the other. */
static weights load_joined(int number, const char *const *names, size_t count) {
    ig_scope scope = ig_scope_begin(context);
    T q[3], s[3];
    for (size_t i = 0; i < count; i++) {
        q[i] = load("q%d/%d_%s_q", bits, number, names[i]);
        s[i] = load("q%d/%d_%s_s", bits, number, names[i]);
    }
    matrix m = {ig_retain(stored(ig_cat(0, q, count))), ig_retain(stored(ig_cat(0, s, count)))};
    matrix rounded = quantise(dequantise(m));
    weights both = {m, {transposed(rounded.q), transposed(rounded.s)}};
    ig_scope_end(scope);
    return both;
}
#define JOINED(number, ...)                                                                        \
    load_joined(number, (const char *[]){__VA_ARGS__}, IG_COUNT(const char *, __VA_ARGS__))

static T one_row(T x, matrix m) { return ig_matmul(x, ig_swap_dims(dequantise(m), 0, 1), IG_F32); }

static T linear(T x, const weights *w) {
    if (size(x, 0) == 1) return one_row(x, w->blocks);
    matrix a = quantise(x);
    return ig_mul(f32(ig_matmul(a.q, w->columns.q, IG_I32)), ig_mul(w->columns.s, a.s));
}

static T norm(T x, T w) {
    return ig_mul(
        ig_mul(x, ig_scalar_div(1, ig_sqrt(ig_add_scalar(ig_mean_dim(ig_mul(x, x), -1), 1e-5)))),
        w);
}

/* The sines come with their signs, so the rotation is one expression and no ig_cat. */
static T rope(T x, T c, T s) {
    T pairs = ig_reshape(x, IG_DIMS(size(x, 0), -1, 2, 32));
    return ig_reshape(ig_add(ig_mul(pairs, c), ig_mul(ig_flip(pairs, IG_DIMS(2)), s)),
                      IG_DIMS(size(x, 0), -1, 64));
}

static T attend(T q, T keys, T values, T future) {
    int64_t n = size(q, 0), seen = size(future, 1);
    q = ig_reshape(ig_swap_dims(ig_mul_scalar(q, 0.125), 0, 1), IG_DIMS(3, 3 * n, 64));
    T a = ig_matmul(q, ig_swap_dims(part(keys, 1, 0, (int)seen), 1, 2), IG_F32);
    a = ig_softmax(ig_mask_fill(ig_reshape(a, IG_DIMS(9, n, seen)), future, -INFINITY), -1);
    T y = ig_matmul(ig_reshape(a, IG_DIMS(3, 3 * n, seen)), part(values, 1, 0, (int)seen), IG_F32);
    return ig_reshape(ig_swap_dims(ig_reshape(y, IG_DIMS(9, n, 64)), 0, 1), IG_DIMS(n, WIDTH));
}

/* Takes the caches, the tokens and their places to the next state. */
static ig_function *capture(int n, int seen) {
    T in[CACHES + 2], out[CACHES + 2];
    for (int i = 0; i < CACHES; i++)
        in[i] = ig_placeholder(device, IG_F32, IG_DIMS(3, CONTEXT, 64));
    T ids = in[CACHES] = ig_placeholder(device, IG_I32, IG_DIMS(n));
    T places = in[CACHES + 1] = ig_placeholder(device, IG_I32, IG_DIMS(n));
    T x = dequantise((matrix){ig_select(embed.q, 0, ids), ig_select(embed.s, 0, ids)});
    T c = ig_select(cosines, 0, places), s = ig_select(sines, 0, places);
    T future = ig_greater(ig_arange(device, IG_I32, 0, seen, 1), ig_unsqueeze(places, 1));
    T rows = ig_expand(ig_unsqueeze(places, 1), IG_DIMS(3, n, 64));
    for (int i = 0; i < LAYERS; i++) {
        const layer *l = &layers[i];
        T qkv = linear(norm(x, l->n1), &l->qkv);
        T fresh[] = {rope(part(qkv, 1, 576, 768), c, s),
                     ig_reshape(part(qkv, 1, 768, 960), IG_DIMS(n, 3, 64))};
        for (int j = 0; j < 2; j++)
            out[2 * i + j] =
                ig_scatter(in[2 * i + j], 1, rows, ig_swap_dims(fresh[j], 0, 1), IG_UPDATE_SET);
        T y = attend(rope(part(qkv, 1, 0, 576), c, s), out[2 * i], out[2 * i + 1], future);
        x = ig_add(x, linear(y, &l->o));
        T h = norm(x, l->n2), g = linear(h, &l->gate);
        x = ig_add(x, linear(ig_mul(ig_mul(g, ig_sigmoid(g)), linear(h, &l->up)), &l->down));
    }
    out[CACHES] = one_row(norm(part(x, 0, n - 1, n), last_norm), embed);
    out[CACHES + 1] = ig_argmax(out[CACHES], -1);
    return ig_capture(in, CACHES + 2, out, CACHES + 2);
}

/* The last token's logits, and the likeliest token to follow. */
static table step(const int32_t *tokens, int n, int at) {
    static ig_function *functions[2][CONTEXT / BUCKET + 1];
    int buckets = (at + n + BUCKET - 1) / BUCKET;
    ig_function **function = &functions[n > 1][buckets];
    if (!*function) *function = capture(n, buckets * BUCKET);
    T arguments[CACHES + 2];
    memcpy(arguments, state, sizeof arguments);
    arguments[CACHES] = ig_from_data(device, IG_I32, IG_DIMS(n), tokens, n * sizeof *tokens);
    arguments[CACHES + 1] = ig_arange(device, IG_I32, at, at + n, 1);
    check(ig_call_assign(*function, arguments, CACHES + 2, state, CACHES + 2) == IG_OK);
    return TABLE(state[CACHES], state[CACHES + 1]);
}

static void load_model(void) {
    embed = (matrix){load("q%d/embed_q", bits), load("q%d/embed_s", bits)};
    last_norm = load("q%d/norm", bits);
    for (int i = 0; i < LAYERS; i++)
        layers[i] = (layer){
            .qkv = JOINED(i, "q", "k", "v"),
            .o = JOINED(i, "o"),
            .gate = JOINED(i, "gate"),
            .up = JOINED(i, "up"),
            .down = JOINED(i, "down"),
            .n1 = load("q%d/%d_n1", bits, i),
            .n2 = load("q%d/%d_n2", bits, i),
        };
    for (int i = 0; i < CACHES; i++) state[i] = ig_zeros(device, IG_F32, IG_DIMS(3, CONTEXT, 64));
}

static void make_rotations(void) {
    static float c[CONTEXT][32], s[CONTEXT][2][32];
    for (int p = 0; p < CONTEXT; p++) {
        for (int j = 0; j < 32; j++) {
            double angle = p * pow(1e5, -j / 32.);
            c[p][j] = (float)cos(angle);
            s[p][0][j] = (float)-sin(angle);
            s[p][1][j] = (float)sin(angle);
        }
    }
    cosines = ig_from_data(device, IG_F32, IG_DIMS(CONTEXT, 1, 1, 32), c, sizeof c);
    sines = ig_from_data(device, IG_F32, IG_DIMS(CONTEXT, 1, 2, 32), s, sizeof s);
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

    if (!strcmp(name + 3, "prompt.tuned")) return serve(read_prompt);
    if (strcmp(name + 3, "generate.tuned") != 0) unknown_workload(name);
    call_once(read_prompt);
    return serve(generate);
}
