/* The nearest neighbours of 256-bit codes. Broadcasting pairs every query with every code, and the
 * pairs fuse into the sum, so only their distances are stored. */
#include <inttypes.h>
#include <stdio.h>

#include <ingot.h>

enum { CODES = 50000, QUERIES = 4, WORDS = 4, NEAREST = 3 };

/* [QUERIES, NEAREST] rows of `codes`, nearest first. A tie goes to the earlier row. */
static ig_tensor *nearest(ig_tensor *queries, ig_tensor *codes) {
    ig_tensor *differing = ig_popcount(ig_bitwise_xor(ig_unsqueeze(queries, 1), codes));
    ig_tensor *distances = ig_squeeze(ig_sum_dim(differing, 2, IG_U16), 2);
    return ig_argbottomk(distances, 1, NEAREST);
}

static int plain_distance(const uint64_t *a, const uint64_t *b) {
    int bits = 0;
    for (int word = 0; word < WORDS; word++) bits += __builtin_popcountll(a[word] ^ b[word]);
    return bits;
}

/* How many codes come before that row. */
static int plain_rank(const uint64_t *query, const uint64_t *codes, int64_t row) {
    int rank = 0, distance = plain_distance(query, codes + row * WORDS);
    for (int64_t other = 0; other < CODES; other++)
        rank += plain_distance(query, codes + other * WORDS) < distance + (other < row);
    return rank;
}

int main(void) {
    ig_context *context = ig_context_new();
    ig_device *device = ig_device_get(context, NULL);

    ig_tensor *codes = ig_random(device, IG_U64, IG_DIMS(CODES, WORDS), 1);
    ig_tensor *queries = ig_random(device, IG_U64, IG_DIMS(QUERIES, WORDS), 2);
    const uint64_t *c = ig_data(codes, IG_U64, NULL), *q = ig_data(queries, IG_U64, NULL);
    const int64_t *rows = ig_data(nearest(queries, codes), IG_I64, NULL);

    int equal = 0;
    if (c && q && rows) {
        for (int i = 0; i < QUERIES * NEAREST; i++) {
            const uint64_t *query = q + i / NEAREST * WORDS;
            printf("query %d: row %5" PRId64 " differs in %d bits\n", i / NEAREST, rows[i],
                   plain_distance(query, c + rows[i] * WORDS));
            equal += plain_rank(query, c, rows[i]) == i % NEAREST;
        }
        printf("%d of %d neighbours equal to the plain loop\n", equal, QUERIES * NEAREST);
    } else {
        fprintf(stderr, "%s\n", ig_error_message());
    }
    ig_context_free(context);
    return equal != QUERIES * NEAREST;
}
