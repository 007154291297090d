/* Sorts rows by several keys. Each key takes only the bits that its range needs, so that most often
 * all fit one word, and one sort does. More words are sorted in turn, the least significant first.
 */
#include <stdlib.h>

#include "exec/runtime/run/companions.h"
#include "graph/core/record.h"
#include "ingot.h"

static const char NAME[] = "lexsort";

enum { WORD_BITS = 64, FEWEST_MEASURED_BITS = 33 };

typedef struct columns {
    size_t count;
    const ig_order *orders;
    ig_tensor **keys; /* integers or bools; then room for each one's least and greatest */
    int64_t *bounds;  /* those, as numbers */
} columns;

static bool check_key(ig_tensor *const *keys, const ig_order *orders, size_t k) {
    if (!ig_check_number(NAME, keys[k], true) || !ig_check_same_device(NAME, keys[0], keys[k]) ||
        (orders && !ig_check_order(NAME, (int)orders[k])))
        return false;
    if (keys[k]->header.rank == 1 && keys[k]->count == keys[0]->count) return true;
    ig_refuse("%s: key %zu is %s, and key 0 is %s; all need rank 1 and one length", NAME, k,
              ig_show(keys[k]).text, ig_show(keys[0]).text);
    return false;
}

/* Otherwise the dtypes give the bounds. */
static bool is_worth_measuring(const columns *self) {
    size_t bits = 0;
    for (size_t k = 0; k < self->count; k++) {
        if (ig_has_mark(self->keys[k], IG_SYMBOLIC)) return false;
        bits += 8 * (size_t)ig_width(self->keys[k]->header.dtype);
    }
    return self->count > 1 && self->keys[0]->count > 0 && bits >= FEWEST_MEASURED_BITS;
}

static bool find_bounds(const columns *self) {
    bool measures = is_worth_measuring(self);
    ig_tensor **extremes = self->keys + self->count;
    for (size_t k = 0; k < self->count; k++) {
        ig_tensor *key = self->keys[k];
        self->bounds[2 * k] = (int64_t)ig_lowest(key->header.dtype);
        self->bounds[2 * k + 1] = (int64_t)ig_highest(key->header.dtype);
        if (!measures) continue;
        extremes[2 * k] = ig_cast(ig_min(key), IG_I64);
        extremes[2 * k + 1] = ig_cast(ig_max(key), IG_I64);
    }
    return !measures || ig_read_for_op(NAME, extremes, 2 * self->count, self->bounds) == IG_OK;
}

static int bits_of(const columns *self, size_t k) {
    uint64_t range = (uint64_t)self->bounds[2 * k + 1] - (uint64_t)self->bounds[2 * k];
    return range ? WORD_BITS - __builtin_clzll(range) : 0;
}

/* Each element's distance from the bound that its order starts at. */
static ig_tensor *ranks_of(const columns *self, size_t k) {
    ig_tensor *key = ig_cast(self->keys[k], IG_U64);
    if (self->orders && self->orders[k] == IG_DESCENDING)
        return ig_scalar_sub((uint64_t)self->bounds[2 * k + 1], key);
    return ig_sub_scalar(key, (uint64_t)self->bounds[2 * k]);
}

/* Packs as many of the first `*left` keys as fit, from the last back, and counts them off. */
static ig_tensor *pack_word(const columns *self, size_t *left) {
    ig_tensor *word = ranks_of(self, --*left);
    int bits = bits_of(self, *left), width = 1;
    while (*left && bits + bits_of(self, *left - 1) <= WORD_BITS) {
        if (!bits_of(self, --*left)) continue;
        word = ig_bitwise_or(word, ig_bitwise_left_shift_scalar(ranks_of(self, *left), bits));
        bits += bits_of(self, *left);
    }
    while (8 * width < bits) width *= 2;
    return ig_cast(word, ig_integer_dtype(width, false));
}

static ig_tensor *sort_columns(const columns *self, ig_tensor *const *keys) {
    for (size_t k = 0; k < self->count; k++)
        if (!(self->keys[k] = ig_record_keys(keys[k], true))) return NULL;
    if (!find_bounds(self)) return NULL;
    size_t left = self->count;
    ig_tensor *rows = ig_argsort(pack_word(self, &left), 0, IG_ASCENDING);
    while (left && rows) {
        ig_tensor *word = ig_select(pack_word(self, &left), 0, rows);
        rows = ig_select(rows, 0, ig_argsort(word, 0, IG_ASCENDING));
    }
    return rows;
}

ig_tensor *ig_lexsort(ig_tensor *const *keys, const ig_order *orders, size_t count) {
    if (!keys || !count) return ig_refuse("%s: there are no keys; give one or more", NAME);
    for (size_t k = 0; k < count; k++)
        if (!keys[k]) return ig_refuse_null(NAME);
    for (size_t k = 0; k < count; k++)
        if (!check_key(keys, orders, k)) return NULL;
    columns self = {count, orders, calloc(3 * count, sizeof(ig_tensor *)),
                    calloc(2 * count, sizeof(int64_t))};
    ig_tensor *rows = NULL;
    if (self.keys && self.bounds) {
        ig_composite composite = ig_composite_begin(NAME, keys[0]->device);
        rows = ig_composite_end(composite, sort_columns(&self, keys));
    } else {
        ig_fail_memory(NAME);
    }
    free(self.keys);
    free(self.bounds);
    return rows;
}
