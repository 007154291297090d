/* SmolLM2-135M with the same Q8_0 or Q4_0 weights as llm.c, tuned through the public API: weights
 * repacked into transposed panels, q/k/v and gate/up joined, one token's activations in i8 blocks,
 * and the position as data, with the cache's length rounded up so that plans repeat. */
#include "tests/bench/programs/harness.h"

enum { LAYERS = 30, WIDTH = 576, CONTEXT = 256, PROMPT = 128, GENERATED = 64, BUCKET = 64 };

typedef struct {
    T q; /* [panels, blocks, 32, columns] i8, or [panels, blocks, 16, columns] u8 */
    T s; /* [panels, blocks, 1, columns] f16 */
} matrix;

typedef struct {
    matrix qkv, o, gate_up, down;
    T n1, n2;
} layer;

static layer layers[LAYERS];
static T caches[2 * LAYERS]; /* each layer's keys and values: [CONTEXT, 3, 64] */
static matrix embed, head;   /* the same weights; embed lies as in llm.c */
static T last_norm, cosines, sines;
static const int32_t *prompt, *continuation;
static int bits;

static T f32(T t) { return ig_cast(t, IG_F32); }
static T i32(T t) { return ig_cast(t, IG_I32); }
static T sum(T t, int dim) { return ig_sum_dim(t, dim, ig_dtype_of(t)); }
static T part(T t, int dim, int from, int to) { return ig_slice_dim(t, dim, from, to, 1); }
static T low(T q) { return ig_sub_scalar(i32(ig_bitwise_and_scalar(q, 15)), 8); }
static T high(T q) { return ig_sub_scalar(i32(ig_bitwise_right_shift_scalar(q, 4)), 8); }
static T dequantise(matrix m) {
    if (ig_dtype_of(m.q) == IG_I8) return ig_mul(f32(m.q), f32(m.s));
    return ig_cat(2, (T[]){ig_mul(f32(low(m.q)), f32(m.s)), ig_mul(f32(high(m.q)), f32(m.s))}, 2);
}
static matrix quantise(T x) {
    T s = ig_mul_scalar(ig_clamp_min(ig_max_dim(ig_abs(x), -1), 1e-30), 1 / 127.);
    return (matrix){ig_cast(ig_round(ig_div(x, s)), IG_I8), s};
}

static T panels(T t, int64_t columns) {
    T split = ig_reshape(t, IG_DIMS(size(t, 0) / columns, columns, size(t, 1), -1));
    return ig_retain(stored(ig_permute(split, IG_DIMS(0, 2, 3, 1))));
}

/* Up to three matrices, one above the other. Only the vocabulary is cut into several panels. */
static matrix load_joined(const char *prefix, const char *const *names, size_t count) {
    ig_scope scope = ig_scope_begin(context);
    T q[3], s[3];
    for (size_t i = 0; i < count; i++) {
        q[i] = load("q%d/%s%s_q", bits, prefix, names[i]);
        s[i] = load("q%d/%s%s_s", bits, prefix, names[i]);
    }
    matrix m = {ig_cat(0, q, count), ig_cat(0, s, count)};
    int64_t columns = size(m.q, 0) > 4096 ? 1536 : size(m.q, 0);
    m = (matrix){panels(m.q, columns), panels(m.s, columns)};
    ig_scope_end(scope);
    return m;
}
#define JOINED(prefix, ...)                                                                        \
    load_joined(prefix, (const char *[]){__VA_ARGS__}, IG_COUNT(const char *, __VA_ARGS__))

static T linear(T x, matrix m) {
    int64_t b = size(m.q, 1);
    if (size(x, 0) > 1) {
        T w = ig_permute(dequantise(m), IG_DIMS(1, 2, 0, 3));
        return ig_matmul(x, ig_reshape(w, IG_DIMS(b * 32, -1)), IG_F32);
    }
    matrix a = quantise(ig_reshape(x, IG_DIMS(b, 1, 32)));
    T column = i32(ig_reshape(a.q, IG_DIMS(b, 32, 1))), products;
    if (ig_dtype_of(m.q) == IG_U8) {
        products = ig_add(ig_mul(low(m.q), part(column, 1, 0, 16)),
                          ig_mul(high(m.q), part(column, 1, 16, 32)));
    } else {
        products = ig_mul(i32(m.q), column);
    }
    return ig_reshape(sum(ig_mul(f32(sum(products, 2)), ig_mul(f32(m.s), a.s)), 1), IG_DIMS(1, -1));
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

/* Attends to the first `seen` places of the caches. These are replaced without ig_assign, which
 * would start to evaluate in the middle of the network. */
static T forward(T ids, T places, int seen) {
    int64_t n = size(ids, 0);
    T x = ig_reshape(dequantise((matrix){ig_select(embed.q, 0, ids), ig_select(embed.s, 0, ids)}),
                     IG_DIMS(n, WIDTH));
    T c = ig_select(cosines, 0, places), s = ig_select(sines, 0, places),
      rows = ig_unsqueeze(places, 1);
    T future = ig_greater(ig_arange(device, IG_I32, 0, seen, 1), rows);
    for (int i = 0; i < LAYERS; i++) {
        layer *l = &layers[i];
        T *cache = &caches[2 * i];
        T qkv = linear(norm(x, l->n1), l->qkv);
        T fresh[] = {rope(part(qkv, 1, 576, 768), c, s),
                     ig_reshape(part(qkv, 1, 768, 960), IG_DIMS(n, 3, 64))};
        for (int j = 0; j < 2; j++) {
            T next = ig_scatter_nd(cache[j], rows, fresh[j], IG_UPDATE_SET);
            ig_release(cache[j]);
            cache[j] = ig_retain(next);
        }
        T q = ig_reshape(ig_swap_dims(ig_mul_scalar(rope(part(qkv, 1, 0, 576), c, s), 0.125), 0, 1),
                         IG_DIMS(3, 3 * n, 64));
        T a = ig_matmul(q, ig_permute(part(cache[0], 0, 0, seen), IG_DIMS(1, 2, 0)), IG_F32);
        a = ig_mask_fill(ig_reshape(a, IG_DIMS(9, n, seen)), future, -INFINITY);
        a = ig_exp(ig_sub(a, ig_max_dim(a, -1)));
        T y = ig_matmul(ig_reshape(ig_div(a, sum(a, -1)), IG_DIMS(3, 3 * n, seen)),
                        ig_swap_dims(part(cache[1], 0, 0, seen), 0, 1), IG_F32);
        x = ig_add(x, linear(ig_reshape(ig_swap_dims(ig_reshape(y, IG_DIMS(9, n, 64)), 0, 1),
                                        IG_DIMS(n, WIDTH)),
                             l->o));
        T both = linear(norm(x, l->n2), l->gate_up), g = part(both, 1, 0, 1536);
        x = ig_add(x, linear(ig_mul(ig_div(g, ig_add_scalar(ig_exp(ig_neg(g)), 1)),
                                    part(both, 1, 1536, 3072)),
                             l->down));
    }
    return linear(norm(part(x, 0, n - 1, n), last_norm), head);
}

/* The last token's logits, and the likeliest token to follow. */
static table step(const int32_t *tokens, int n, int at) {
    int32_t where[PROMPT];
    for (int i = 0; i < n; i++) where[i] = at + i;
    T ids = ig_from_data(device, IG_I32, IG_DIMS(n), tokens, n * sizeof *tokens);
    T places = ig_from_data(device, IG_I32, IG_DIMS(n), where, n * sizeof *where);
    int seen = (at + n + BUCKET - 1) / BUCKET * BUCKET;
    ig_scope scope = ig_scope_begin(context);
    T logits = ig_scope_return(scope, forward(ids, places, seen));
    T all[1 + 2 * LAYERS] = {logits};
    memcpy(all + 1, caches, sizeof caches);
    check(ig_eval(all, COUNT_OF(all)) == IG_OK);
    return TABLE(logits, ig_argmax(logits, -1));
}

static void load_model(void) {
    embed = (matrix){load("q%d/embed_q", bits), load("q%d/embed_s", bits)};
    head = JOINED("", "embed");
    last_norm = load("q%d/norm", bits);
    for (int i = 0; i < LAYERS; i++) {
        char prefix[16];
        snprintf(prefix, sizeof prefix, "%d_", i);
        layers[i] = (layer){
            .qkv = JOINED(prefix, "q", "k", "v"),
            .o = JOINED(prefix, "o"),
            .gate_up = JOINED(prefix, "gate", "up"),
            .down = JOINED(prefix, "down"),
            .n1 = load("q%d/%d_n1", bits, i),
            .n2 = load("q%d/%d_n2", bits, i),
        };
    }
    ig_scope scope = ig_scope_begin(context);
    for (size_t i = 0; i < COUNT_OF(caches); i++)
        ig_assign(&caches[i], stored(ig_zeros(device, IG_F32, IG_DIMS(CONTEXT, 3, 64))));
    ig_scope_end(scope);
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
