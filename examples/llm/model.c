#include "model.h"

#include <math.h>
#include <stdio.h>

enum { SPARE_ROWS = 768 };

/* What every layer needs to know of the new tokens' places, which are [start, end). */
typedef struct places {
    int start, end;
    ig_tensor *cosines, *sines; /* [tokens, pairs, 1] */
    ig_tensor *future;          /* [tokens, end]: the keys that each token may not see */
} places;

static int64_t size_of(ig_tensor *x, int dim) { return ig_shape(x).values[dim]; }

static ig_tensor *dequantise(const matrix *m, ig_tensor *rows) {
    return ig_reshape(m->decode(rows), IG_DIMS(size_of(rows, 0), -1));
}

static ig_tensor *linear(ig_tensor *x, const matrix *m) {
    ig_tensor *y = ig_matmul(x, ig_swap_dims(dequantise(m, m->stored), 0, 1), IG_F32);
    return m->bias ? ig_add(y, m->bias) : y;
}

static ig_tensor *rms_norm(const model *self, ig_tensor *x, ig_tensor *weights) {
    ig_tensor *mean_square = ig_mean_dim(ig_mul(x, x), -1);
    return ig_mul(ig_mul(x, ig_rsqrt(ig_add_scalar(mean_square, self->epsilon))), weights);
}

/* From [tokens, heads * head size] to [heads, tokens, head size]. */
static ig_tensor *split_heads(const model *self, ig_tensor *x) {
    return ig_swap_dims(ig_reshape(x, IG_DIMS(size_of(x, 0), -1, self->head_size)), 0, 1);
}

/* Turns each pair of neighbours by an angle that grows with its token's place. */
static ig_tensor *rotate(ig_tensor *x, const places *at) {
    ig_tensor *pairs = ig_reshape(x, IG_DIMS(size_of(x, 0), size_of(x, 1), -1, 2));
    ig_tensor *a = ig_slice_dim(pairs, -1, 0, 1, 1), *b = ig_slice_dim(pairs, -1, 1, 2, 1);
    ig_tensor *turned[] = {ig_sub(ig_mul(a, at->cosines), ig_mul(b, at->sines)),
                           ig_add(ig_mul(b, at->cosines), ig_mul(a, at->sines))};
    return ig_reshape(ig_cat(-1, turned, 2), ig_shape(x));
}

/* A full cache more than doubles, so that copying it stays rare. The first is NULL. */
static ig_tensor *with_room(ig_tensor *cache, ig_tensor *rows, int end) {
    if (end <= size_of(cache, 1)) return cache;
    return ig_pad(cache ? cache : ig_slice_dim(rows, 1, 0, 0, 1), IG_DIMS(0, 0, 0),
                  IG_DIMS(0, end + SPARE_ROWS, 0), 0);
}

/* Writes the new rows in place, and gives all so far, as [key heads, 1, end, head size]. */
static ig_tensor *remember(ig_tensor **cache, ig_tensor *rows, const places *at) {
    ig_slices fresh = IG_SLICES({0, IG_END, 1}, {at->start, at->end, 1});
    if (ig_assign(cache, ig_slice_assign(with_room(*cache, rows, at->end), fresh, rows)) != IG_OK)
        return NULL;
    return ig_unsqueeze(ig_slice_dim(*cache, 1, 0, at->end, 1), 1);
}

/* A group of query heads shares each key head, by broadcasting. */
static ig_tensor *attend(const model *self, layer *l, ig_tensor *x, const places *at) {
    int count = at->end - at->start;
    ig_tensor *queries = ig_reshape(rotate(split_heads(self, linear(x, &l->query)), at),
                                    IG_DIMS(self->key_heads, -1, count, self->head_size));
    ig_tensor *keys = remember(&l->keys, rotate(split_heads(self, linear(x, &l->key)), at), at);
    ig_tensor *values = remember(&l->values, split_heads(self, linear(x, &l->value)), at);
    ig_tensor *scores = ig_mul_scalar(ig_matmul(queries, ig_swap_dims(keys, 2, 3), IG_F32),
                                      1 / sqrt(self->head_size));
    ig_tensor *shares = ig_softmax(ig_mask_fill(scores, at->future, -INFINITY), -1);
    ig_tensor *mixed = ig_permute(ig_matmul(shares, values, IG_F32), IG_DIMS(2, 0, 1, 3));
    return linear(ig_reshape(mixed, IG_DIMS(count, -1)), &l->output);
}

static ig_tensor *feed_forward(const layer *l, ig_tensor *x) {
    ig_tensor *gate = linear(x, &l->gate);
    return linear(ig_mul(ig_mul(gate, ig_sigmoid(gate)), linear(x, &l->up)), &l->down);
}

static places find_places(const model *self, int start, int end) {
    ig_tensor *own = ig_unsqueeze(ig_arange(self->device, IG_I32, start, end, 1), 1);
    ig_tensor *angles = ig_unsqueeze(ig_mul(ig_cast(own, IG_F32), self->frequencies), -1);
    return (places){start, end, ig_cos(angles), ig_sin(angles),
                    ig_greater(ig_arange(self->device, IG_I32, 0, end, 1), own)};
}

/* A profile totals its time under these labels. */
static void name_part(ig_scope scope, int number, const char *part) {
    char label[48];
    snprintf(label, sizeof label, "layer %d/%s", number, part);
    ig_name_scope(scope, label);
}

ig_tensor *forward(model *self, ig_scope scope, const int32_t *tokens, int count, int start) {
    ig_name_scope(scope, "embedding");
    places at = find_places(self, start, start + count);
    ig_tensor *ids =
        ig_from_data(self->device, IG_I32, IG_DIMS(count), tokens, count * sizeof *tokens);
    ig_tensor *x = dequantise(&self->embedding, ig_select(self->embedding.stored, 0, ids));
    for (int number = 0; number < self->layer_count; number++) {
        layer *l = &self->layers[number];
        name_part(scope, number, "attention");
        x = ig_add(x, attend(self, l, rms_norm(self, x, l->attention_norm), &at));
        name_part(scope, number, "feed forward");
        x = ig_add(x, feed_forward(l, rms_norm(self, x, l->feed_forward_norm)));
    }
    ig_name_scope(scope, "head");
    return linear(rms_norm(self, ig_slice_dim(x, 0, -1, IG_END, 1), self->final_norm), &self->head);
}
