/* Ciphers, digests and the sketches that are built on hashes. */
#include "tests/bench/applications/application.h"

/* A loop over messages vectorises only if what it calls is inlined. */
#define INLINED static inline __attribute__((always_inline))

static ig_tensor *rotate_left(ig_tensor *x, int by) {
    return ig_bitwise_or(ig_bitwise_left_shift_scalar(x, by),
                         ig_bitwise_right_shift_scalar(x, 32 - by));
}

static ig_tensor *rotate_right(ig_tensor *x, int by) { return rotate_left(x, 32 - by); }
INLINED u32 rotl(u32 x, int by) { return x << by | x >> (32 - by); }
INLINED u32 rotr(u32 x, int by) { return rotl(x, 32 - by); }

enum { STATE = 16, COUNTER = 12, QUARTER_ROUNDS = 80 };

/* The words of each quarter round: four columns, then four diagonals. */
static const int quarters[8][4] = {{0, 4, 8, 12},  {1, 5, 9, 13},  {2, 6, 10, 14}, {3, 7, 11, 15},
                                   {0, 5, 10, 15}, {1, 6, 11, 12}, {2, 7, 8, 13},  {3, 4, 9, 14}};

/* Encrypts blocks of 16 words. The state holds the constants, key, first counter and nonce. */
static ig_tensor *chacha20(ig_tensor *const *in) {
    i64 blocks = extent_of(in[0], 0);
    ig_tensor *start[STATE], *x[STATE];
    for (int k = 0; k < STATE; k++) start[k] = ig_expand(at(in[1], 0, k), IG_DIMS(blocks));
    start[COUNTER] = ig_add(start[COUNTER], ig_arange(ig_device_of(in[0]), IG_U32, 0, blocks, 1));
    for (int k = 0; k < STATE; k++) x[k] = start[k];
    for (int turn = 0; turn < QUARTER_ROUNDS; turn++) {
        const int *q = quarters[turn % 8];
        int a = q[0], b = q[1], c = q[2], d = q[3];
        x[a] = ig_add(x[a], x[b]), x[d] = rotate_left(ig_bitwise_xor(x[d], x[a]), 16);
        x[c] = ig_add(x[c], x[d]), x[b] = rotate_left(ig_bitwise_xor(x[b], x[c]), 12);
        x[a] = ig_add(x[a], x[b]), x[d] = rotate_left(ig_bitwise_xor(x[d], x[a]), 8);
        x[c] = ig_add(x[c], x[d]), x[b] = rotate_left(ig_bitwise_xor(x[b], x[c]), 7);
    }
    for (int k = 0; k < STATE; k++) x[k] = ig_add(x[k], start[k]);
    return ig_bitwise_xor(in[0], ig_stack(1, x, STATE));
}

INLINED void chacha20_block(u32 *o, const u32 *p, const u32 *state, u32 block) {
    u32 start[STATE], x[STATE];
    UNROLL
    for (int k = 0; k < STATE; k++) x[k] = start[k] = state[k] + (k == COUNTER ? block : 0);
    PRAGMA(GCC unroll 80)
    for (int turn = 0; turn < QUARTER_ROUNDS; turn++) {
        const int *q = quarters[turn % 8];
        int a = q[0], b = q[1], c = q[2], d = q[3];
        x[a] += x[b], x[d] = rotl(x[d] ^ x[a], 16);
        x[c] += x[d], x[b] = rotl(x[b] ^ x[c], 12);
        x[a] += x[b], x[d] = rotl(x[d] ^ x[a], 8);
        x[c] += x[d], x[b] = rotl(x[b] ^ x[c], 7);
    }
    UNROLL
    for (int k = 0; k < STATE; k++) x[k] = (x[k] + start[k]) ^ p[k];
    UNROLL
    for (int k = 0; k < STATE; k++) o[k] = x[k];
}

static size_t chacha20_loop(const loop_operands *on) {
    const u32 *p = on->in[0];
    u32 state[STATE], *o = on->out;
    i64 blocks = EXTENT(0, 0);
    memcpy(state, on->in[1], sizeof state);
    SHARE_SIMD(firstprivate(state))
    for (i64 i = 0; i < blocks; i++) chacha20_block(o + i * STATE, p + i * STATE, state, i);
    return blocks * sizeof state;
}

enum { DIGEST = 8, SHA_ROUNDS = 64 };

static const u32 sha_start[DIGEST] = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
                                      0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19};
static const u32 sha_padding[DIGEST] = {0x80000000, 0, 0, 0, 0, 0, 0, 256};
static const u32 sha_constants[SHA_ROUNDS] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2};

static ig_tensor *xor3(ig_tensor *a, ig_tensor *b, ig_tensor *c) {
    return ig_bitwise_xor(ig_bitwise_xor(a, b), c);
}

static ig_tensor *small_sigma(ig_tensor *x, int a, int b, int c) {
    return xor3(rotate_right(x, a), rotate_right(x, b), ig_bitwise_right_shift_scalar(x, c));
}

static ig_tensor *big_sigma(ig_tensor *x, int a, int b, int c) {
    return xor3(rotate_right(x, a), rotate_right(x, b), rotate_right(x, c));
}

/* The SHA-256 of each row of eight words: one link of many hash chains. */
static ig_tensor *sha256(ig_tensor *const *in) {
    ig_device *device = ig_device_of(in[0]);
    ig_dims shape = IG_DIMS(extent_of(in[0], 0), 1);
    ig_tensor *w[SHA_ROUNDS], *s[DIGEST];
    for (int k = 0; k < DIGEST; k++) {
        w[k] = at(in[0], 1, k);
        w[DIGEST + k] = ig_full(device, IG_U32, shape, sha_padding[k]);
        s[k] = ig_full(device, IG_U32, shape, sha_start[k]);
    }
    for (int t = 16; t < SHA_ROUNDS; t++)
        w[t] = ig_add(ig_add(w[t - 16], small_sigma(w[t - 15], 7, 18, 3)),
                      ig_add(w[t - 7], small_sigma(w[t - 2], 17, 19, 10)));
    for (int t = 0; t < SHA_ROUNDS; t++) {
        ig_tensor *choice =
            ig_bitwise_xor(ig_bitwise_and(s[4], s[5]), ig_bitwise_and(ig_bitwise_not(s[4]), s[6]));
        ig_tensor *majority = xor3(ig_bitwise_and(s[0], s[1]), ig_bitwise_and(s[0], s[2]),
                                   ig_bitwise_and(s[1], s[2]));
        ig_tensor *sum = ig_add(ig_add(s[7], big_sigma(s[4], 6, 11, 25)), choice);
        sum = ig_add(ig_add_scalar(sum, sha_constants[t]), w[t]);
        for (int k = DIGEST - 1; k > 0; k--) s[k] = s[k - 1];
        s[4] = ig_add(s[4], sum);
        s[0] = ig_add(sum, ig_add(big_sigma(s[1], 2, 13, 22), majority));
    }
    for (int k = 0; k < DIGEST; k++) s[k] = ig_add_scalar(s[k], sha_start[k]);
    return ig_cat(1, s, DIGEST);
}

INLINED void sha256_row(u32 *o, const u32 *p) {
    u32 w[16], s[DIGEST];
    UNROLL
    for (int k = 0; k < DIGEST; k++)
        w[k] = p[k], w[DIGEST + k] = sha_padding[k], s[k] = sha_start[k];
    UNROLL
    for (int t = 0; t < SHA_ROUNDS; t++) {
        u32 x = w[(t + 1) % 16], y = w[(t + 14) % 16], a = s[0], e = s[4];
        if (t >= 16)
            w[t % 16] += (rotr(x, 7) ^ rotr(x, 18) ^ x >> 3) + w[(t + 9) % 16] +
                         (rotr(y, 17) ^ rotr(y, 19) ^ y >> 10);
        u32 choice = s[6] ^ (e & (s[5] ^ s[6])), majority = s[1] ^ ((a ^ s[1]) & (s[1] ^ s[2]));
        u32 sum =
            s[7] + (rotr(e, 6) ^ rotr(e, 11) ^ rotr(e, 25)) + choice + sha_constants[t] + w[t % 16];
        s[7] = s[6], s[6] = s[5], s[5] = e, s[4] = s[3] + sum;
        s[3] = s[2], s[2] = s[1], s[1] = a;
        s[0] = sum + (rotr(a, 2) ^ rotr(a, 13) ^ rotr(a, 22)) + majority;
    }
    UNROLL
    for (int k = 0; k < DIGEST; k++) o[k] = s[k] + sha_start[k];
}

static size_t sha256_loop(const loop_operands *on) {
    const u32 *p = on->in[0];
    u32 *o = on->out;
    i64 rows = EXTENT(0, 0);
    SHARE_SIMD()
    for (i64 i = 0; i < rows; i++) sha256_row(o + i * DIGEST, p + i * DIGEST);
    return rows * DIGEST * sizeof *o;
}

enum { SHINGLES = 120, PERMUTATIONS = 128, HALF = PERMUTATIONS / 2 };

static void make_multipliers(ig_tensor **in) { in[1] = ig_bitwise_or_scalar(in[1], 1); }

/* Signatures for finding near duplicates: each document's least shingle under each a * x + b. */
static ig_tensor *minhash(ig_tensor *const *in) {
    return ig_min_dim(ig_add(ig_mul(ig_unsqueeze(in[0], 2), in[1]), in[2]), 1);
}

/* Each lane keeps two minima, whose chains overlap. */
static size_t minhash_loop(const loop_operands *on) {
    const u32 *a = on->in[1], *b = on->in[2];
    i64 documents = EXTENT(0, 0);
    SHARE()
    for (i64 d = 0; d < documents; d++) {
        const u32 *p = (const u32 *)on->in[0] + d * SHINGLES;
        u32 *o = (u32 *)on->out + d * PERMUTATIONS;
        SIMD()
        for (i64 k = 0; k < HALF; k++) {
            u32 low = UINT32_MAX, high = UINT32_MAX;
            u32 a_low = a[k], b_low = b[k], a_high = a[HALF + k], b_high = b[HALF + k];
            for (i64 i = 0; i < SHINGLES; i++) {
                u32 x = p[i] * a_low + b_low, y = p[i] * a_high + b_high;
                low = LESSER(low, x), high = LESSER(high, y);
            }
            o[k] = low, o[HALF + k] = high;
        }
    }
    return documents * PERMUTATIONS * sizeof(u32);
}

static ig_tensor *xor_shift(ig_tensor *x, int by) {
    return ig_bitwise_xor(x, ig_bitwise_right_shift_scalar(x, by));
}

/* SplitMix64's finaliser. */
static ig_tensor *mix(ig_tensor *x) {
    x = ig_mul_scalar(xor_shift(x, 30), 0xbf58476d1ce4e5b9U);
    return xor_shift(ig_mul_scalar(xor_shift(x, 27), 0x94d049bb133111ebU), 31);
}

INLINED u64 mixed(u64 x) {
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9U;
    x = (x ^ x >> 27) * 0x94d049bb133111ebU;
    return x ^ x >> 31;
}

enum { PRECISION = 14, REGISTERS = 1 << PRECISION };

/* The registers of a sketch that counts distinct keys. */
static ig_tensor *hyperloglog(ig_tensor *const *in) {
    ig_tensor *hash = mix(in[0]);
    ig_tensor *place = ig_bitwise_right_shift_scalar(hash, 64 - PRECISION);
    ig_tensor *rest =
        ig_bitwise_or_scalar(ig_bitwise_left_shift_scalar(hash, PRECISION), REGISTERS / 2);
    ig_tensor *rank = ig_cast(ig_add_scalar(ig_leading_zeros(rest), 1), IG_U8);
    ig_tensor *empty = ig_zeros(ig_device_of(in[0]), IG_U8, IG_DIMS(REGISTERS));
    return ig_scatter(empty, 0, place, rank, IG_UPDATE_MAX);
}

static size_t hyperloglog_loop(const loop_operands *on) {
    const u64 *keys = on->in[0];
    u8 ranks[REGISTERS] = {0};
    i64 count = EXTENT(0, 0);
    SHARE(reduction(max : ranks))
    for (i64 i = 0; i < count; i++) {
        u64 hash = mixed(keys[i]), place = hash >> (64 - PRECISION);
        u8 rank = __builtin_clzll(hash << PRECISION | REGISTERS / 2) + 1;
        ranks[place] = GREATER(ranks[place], rank);
    }
    memcpy(on->out, ranks, sizeof ranks);
    return sizeof ranks;
}

enum { PROBES = 5 };

/* Whether each key may be in a Bloom filter of 2^n bits, by double hashing. */
static ig_tensor *bloom_probe(ig_tensor *const *in) {
    ig_tensor *hash = ig_unsqueeze(mix(in[0]), 1);
    ig_tensor *step = ig_cast(ig_bitwise_right_shift_scalar(hash, 32), IG_U32);
    ig_tensor *probes = ig_arange(ig_device_of(in[0]), IG_U32, 0, PROBES, 1);
    ig_tensor *bit = ig_add(ig_cast(hash, IG_U32), ig_mul(step, probes));
    bit = ig_bitwise_and_scalar(bit, extent_of(in[1], 0) * 32 - 1);
    ig_tensor *word = ig_select(in[1], 0, ig_bitwise_right_shift_scalar(bit, 5));
    return ig_all_dim(ig_bitwise_and_scalar(ig_bitwise_right_shift(word, bit), 1), 1);
}

/* Half of the bits are set, so leaving early would be mispredicted. */
static size_t bloom_probe_loop(const loop_operands *on) {
    const u64 *keys = on->in[0];
    const u32 *words = on->in[1];
    u8 *o = on->out;
    i64 count = EXTENT(0, 0);
    u32 mask = EXTENT(1, 0) * 32 - 1;
    SHARE_SIMD()
    for (i64 i = 0; i < count; i++) {
        u64 hash = mixed(keys[i]);
        u32 bit = hash, step = hash >> 32, found = 1;
        UNROLL
        for (int k = 0; k < PROBES; k++, bit += step)
            found &= words[(i32)((bit & mask) >> 5)] >> (bit & 31);
        o[i] = found;
    }
    return count;
}

static ig_dims blocks(int size) { return IG_DIMS(length(size) / 64, STATE); }
static ig_dims state(int size UNUSED) { return IG_DIMS(STATE); }
static ig_dims digests(int size) { return IG_DIMS(length(size) / 128, DIGEST); }
static ig_dims documents(int size) { return IG_DIMS(length(size) / 16 / SHINGLES, SHINGLES); }
static ig_dims permutations(int size UNUSED) { return IG_DIMS(PERMUTATIONS); }
static ig_dims keys(int size) { return IG_DIMS(length(size) / 4); }
static ig_dims filter(int size) { return IG_DIMS((i64)1 << (size - 5)); }

const workload hashing[] = {
    {"chacha20", chacha20, {{IG_U32, blocks, 0}, {IG_U32, state, 0}}, .loop = chacha20_loop},
    {"sha256", sha256, {{IG_U32, digests, 0}}, .loop = sha256_loop},
    {"minhash",
     minhash,
     {{IG_U32, documents, 0}, {IG_U32, permutations, 0}, {IG_U32, permutations, 0}},
     make_multipliers,
     minhash_loop},
    {"hyperloglog", hyperloglog, {{IG_U64, keys, 5000000}}, .loop = hyperloglog_loop},
    {"bloom_probe",
     bloom_probe,
     {{IG_U64, keys, 0}, {IG_U32, filter, 0}},
     .loop = bloom_probe_loop},
    {0},
};
