/* A step each of images, inference, analytics, simulation, hashing, compression, graphs and
 * genomes. */
#include "tests/bench/applications/application.h"

enum {
    CHANNELS = 24,
    GROUP_BYTES = 16, /* of 4-bit weights that share a scale */
    CUSTOMERS = 20011,
    NATIONS = 25,
    LAYERS = 13,
    HEAT_STEPS = 4,
    PAGES = 50021,
    KMER = 11,
    WINDOW = 10,
};

static ig_tensor *binomial(ig_tensor *x, int dim) {
    ig_tensor *ends = ig_add(trim(x, dim, 0, 4), trim(x, dim, 4, 0));
    ig_tensor *near = ig_mul_scalar(ig_add(trim(x, dim, 1, 3), trim(x, dim, 3, 1)), 4);
    return ig_add(ig_add(ends, near), ig_mul_scalar(trim(x, dim, 2, 2), 6));
}

/* A separable 5x5 Gaussian over interleaved RGB, with the edges repeated. */
static ig_tensor *blur_rgb(ig_tensor *const *in) {
    ig_tensor *padded = ig_cast(ig_pad_edge(in[0], IG_DIMS(2, 2, 0), IG_DIMS(2, 2, 0)), IG_I32);
    ig_tensor *sums = binomial(binomial(padded, 0), 1);
    return ig_cast(ig_bitwise_right_shift_scalar(ig_add_scalar(sums, 128), 8), IG_U8);
}

static size_t blur_rgb_loop(const loop_operands *on) {
    i64 height = EXTENT(0, 0), row = 3 * EXTENT(0, 1);
    SHARE()
    for (i64 r = 0; r < height; r++) {
        const u8 *p[5];
        for (int k = 0; k < 5; k++)
            p[k] = (u8 *)on->in[0] + CLAMPED(r + k - 2, 0, height - 1) * row;
        u16 padded[3 * MOST_WIDTH + 12], *v = padded + 6;
        SIMD()
        for (i64 i = 0; i < row; i++)
            v[i] = p[0][i] + p[4][i] + 4 * (p[1][i] + p[3][i]) + 6 * p[2][i];
        for (int i = 0; i < 6; i++) v[i - 6] = v[i % 3], v[row + i] = v[row - 3 + i % 3];
        u8 *o = (u8 *)on->out + r * row;
        SIMD()
        for (i64 i = 0; i < row; i++)
            o[i] = (u16)(v[i - 6] + v[i + 6] + 4 * (v[i - 3] + v[i + 3]) + 6 * v[i] + 128) >> 8;
    }
    return height * row;
}

/* Histogram equalisation of a dim image. */
static ig_tensor *equalize(ig_tensor *const *in) {
    ig_tensor *below = ig_cumsum(ig_bincount(in[0], 256), 0, IG_I64);
    ig_tensor *levels = ig_div_scalar(ig_mul_scalar(below, 255), ig_byte_count(in[0]));
    ig_tensor *mapped = ig_select(ig_cast(levels, IG_U8), 0, ig_reshape(in[0], IG_DIMS(-1)));
    return ig_reshape(mapped, ig_shape(in[0]));
}

static size_t equalize_loop(const loop_operands *on) {
    const u8 *image = on->in[0];
    i64 pixels = EXTENT(0, 0) * EXTENT(0, 1), below = 0;
    u32 counts[256] = {0};
    u8 levels[256], *o = on->out;
    SHARE(reduction(+ : counts))
    for (i64 i = 0; i < pixels; i++) counts[image[i]]++;
    for (int level = 0; level < 256; level++)
        levels[level] = (below += counts[level]) * 255 / pixels;
    SHARE()
    for (i64 i = 0; i < pixels; i++) o[i] = levels[image[i]];
    return pixels;
}

/* MobileNet's 3x3 depthwise convolution in i8, channels last, with its bias and ReLU. */
static ig_tensor *depthwise(ig_tensor *const *in) {
    ig_tensor *image = ig_cast(in[0], IG_I32), *weights = ig_cast(in[1], IG_I32), *sum = in[2];
    for (int tap = 0; tap < 9; tap++) {
        ig_tensor *moved = trim(trim(image, 0, tap / 3, 2 - tap / 3), 1, tap % 3, 2 - tap % 3);
        sum = ig_add(sum, ig_mul(moved, trim(weights, 0, tap, 8 - tap)));
    }
    return ig_cast(ig_clamp(ig_bitwise_right_shift_scalar(sum, 8), 0, 127), IG_I8);
}

/* The weights are repeated for 8 pixels, which fill whole vectors where 24 channels do not. */
static size_t depthwise_loop(const loop_operands *on) {
    enum { RUN = 8 * CHANNELS };
    i64 height = EXTENT(0, 0) - 2, row = EXTENT(0, 1) * CHANNELS;
    i64 kept = row - 2 * CHANNELS;
    i16 weights[9][RUN];
    i32 bias[RUN];
    for (int i = 0; i < RUN; i++) {
        bias[i] = ((i32 *)on->in[2])[i % CHANNELS];
        for (int tap = 0; tap < 9; tap++)
            weights[tap][i] = (i16)((i8 *)on->in[1])[tap * CHANNELS + i % CHANNELS];
    }
    SHARE()
    for (i64 r = 0; r < height; r++)
        for (i64 start = 0; start < kept; start += RUN) {
            const i8 *p = (i8 *)on->in[0] + r * row + start;
            i8 *o = (i8 *)on->out + r * kept + start;
            i64 count = kept - start < RUN ? kept - start : RUN;
            SIMD()
            for (i64 i = 0; i < count; i++) {
                i32 sum = bias[i];
                UNROLL
                for (int tap = 0; tap < 9; tap++)
                    sum += (i16)(p[tap / 3 * row + tap % 3 * CHANNELS + i] * weights[tap][i]);
                sum >>= 8;
                o[i] = sum < 0 ? 0 : sum > 127 ? 127 : sum;
            }
        }
    return height * kept;
}

static ig_tensor *nibble_products(ig_tensor *nibbles, ig_tensor *activations) {
    return ig_mul(ig_sub_scalar(ig_cast(nibbles, IG_I32), 8), ig_cast(activations, IG_I32));
}

/* A language model's matrix-vector product: 4-bit weights, two to a byte, scaled by group. */
static ig_tensor *int4_matvec(ig_tensor *const *in) {
    ig_tensor *low = nibble_products(ig_bitwise_and_scalar(in[0], 15), in[1]);
    ig_tensor *high = nibble_products(ig_bitwise_right_shift_scalar(in[0], 4), in[2]);
    ig_tensor *groups = ig_squeeze(ig_sum_dim(ig_add(low, high), 2, IG_I32), 2);
    return ig_sum_dim(ig_mul(groups, ig_cast(in[3], IG_I32)), 1, IG_I32);
}

/* Whole rows at a time, with the scales spread out, since one group does not fill a vector. */
static size_t int4_matvec_loop(const loop_operands *on) {
    i64 height = EXTENT(0, 0), groups = EXTENT(0, 1);
    const i8 *low = on->in[1], *high = on->in[2];
    SHARE()
    for (i64 r = 0; r < height; r++) {
        const u8 *w = (u8 *)on->in[0] + r * groups * GROUP_BYTES,
                 *scales = (u8 *)on->in[3] + r * groups;
        i16 products[MOST_WIDTH], spread[MOST_WIDTH];
        for (i64 g = 0; g < groups; g++)
            for (int k = 0; k < GROUP_BYTES; k++) spread[g * GROUP_BYTES + k] = scales[g];
        SIMD()
        for (i64 i = 0; i < groups * GROUP_BYTES; i++)
            products[i] = ((w[i] & 15) - 8) * low[i] + ((w[i] >> 4) - 8) * high[i];
        i32 sum = 0;
        // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): both were filled
        for (i64 i = 0; i < groups * GROUP_BYTES; i++) sum += products[i] * spread[i];
        ((i32 *)on->out)[r] = sum;
    }
    return height * 4;
}

/* Discounted revenue by the nation of each order's customer: a join, a filter and a grouping. */
static ig_tensor *star_join(ig_tensor *const *in) {
    ig_tensor *customer = in[0], *price = in[1], *discount = in[2], *nation = in[3];
    ig_tensor *share = ig_cast(ig_scalar_sub(100, discount), IG_I64);
    ig_tensor *revenue = ig_mul(ig_cast(price, IG_I64), share);
    ig_tensor *totals = ig_zeros(ig_device_of(price), IG_I64, IG_DIMS(NATIONS));
    return ig_select_add(totals, 0, ig_select(nation, 0, customer),
                         ig_mask_fill(revenue, ig_lower_scalar(discount, 3), 0));
}

static size_t star_join_loop(const loop_operands *on) {
    const i32 *customer = on->in[0], *price = on->in[1];
    const i8 *discount = on->in[2];
    const u8 *nation = on->in[3];
    i64 count = EXTENT(0, 0), totals[NATIONS] = {0};
    SHARE(reduction(+ : totals))
    for (i64 i = 0; i < count; i++)
        totals[nation[customer[i]]] +=
            (i64)price[i] * (100 - discount[i]) & -(i64)(discount[i] >= 3);
    memcpy(on->out, totals, sizeof totals);
    return sizeof totals;
}

/* Fixed-point diffusion in a periodic box. */
static ig_tensor *heat_3d(ig_tensor *const *in) {
    ig_tensor *heat = in[0];
    for (int step = 0; step < HEAT_STEPS; step++) {
        ig_tensor *sum = ig_mul_scalar(heat, 2);
        for (int dim = 0; dim < 3; dim++)
            sum = ig_add(sum, ig_add(ig_roll(heat, dim, 1), ig_roll(heat, dim, -1)));
        heat = ig_bitwise_right_shift_scalar(sum, 3);
    }
    return heat;
}

/* How far the next place and the one before lie, in a dimension that wraps round. */
static inline i64 forward(i64 place, i64 size) { return place + 1 < size ? 1 : 1 - size; }
static inline i64 back(i64 place, i64 size) { return place ? -1 : size - 1; }

static size_t heat_3d_loop(const loop_operands *on) {
    i64 height = EXTENT(0, 1), width = EXTENT(0, 2), plane = height * width;
    const i32 *from = on->in[0];
    for (int step = 0; step < HEAT_STEPS; step++) {
        i32 *to = step & 1 ? on->out : on->spare;
        SHARE(collapse(2))
        for (i64 z = 0; z < LAYERS; z++)
            for (i64 y = 0; y < height; y++) {
                const i32 *p = from + z * plane + y * width;
                const i32 *a = p + back(y, height) * width, *b = p + forward(y, height) * width;
                const i32 *c = p + back(z, LAYERS) * plane, *d = p + forward(z, LAYERS) * plane;
                i32 *o = to + (p - from);
                i64 last = width - 1;
                SIMD()
                for (i64 x = 1; x < last; x++)
                    o[x] = (2 * p[x] + p[x - 1] + p[x + 1] + a[x] + b[x] + c[x] + d[x]) >> 3;
                o[0] = (2 * p[0] + p[last] + p[1] + a[0] + b[0] + c[0] + d[0]) >> 3;
                o[last] =
                    (2 * p[last] + p[last - 1] + p[0] + a[last] + b[last] + c[last] + d[last]) >> 3;
            }
        from = to;
    }
    return LAYERS * plane * 4;
}

static ig_tensor *rotate(ig_tensor *x, int bits) {
    return ig_bitwise_or(ig_bitwise_left_shift_scalar(x, bits),
                         ig_bitwise_right_shift_scalar(x, 32 - bits));
}

/* MurmurHash3's 32-bit hash of each 20-byte record. */
static ig_tensor *murmur_rows(ig_tensor *const *in) {
    ig_tensor *h = ig_zeros(ig_device_of(in[0]), IG_U32, IG_NO_DIMS);
    for (int word = 0; word < 5; word++) {
        ig_tensor *k = rotate(ig_mul_scalar(trim(in[0], 1, word, 4 - word), 0xCC9E2D51), 15);
        h = rotate(ig_bitwise_xor(h, ig_mul_scalar(k, 0x1B873593)), 13);
        h = ig_add_scalar(ig_mul_scalar(h, 5), 0xE6546B64);
    }
    h = ig_bitwise_xor_scalar(h, 20);
    h = ig_mul_scalar(ig_bitwise_xor(h, ig_bitwise_right_shift_scalar(h, 16)), 0x85EBCA6B);
    h = ig_mul_scalar(ig_bitwise_xor(h, ig_bitwise_right_shift_scalar(h, 13)), 0xC2B2AE35);
    return ig_bitwise_xor(h, ig_bitwise_right_shift_scalar(h, 16));
}

static inline u32 rotated(u32 x, int bits) { return x << bits | x >> (32 - bits); }

static size_t murmur_rows_loop(const loop_operands *on) {
    const u32 *words = on->in[0];
    u32 *o = on->out;
    i64 rows = EXTENT(0, 0);
    SHARE_SIMD()
    for (i64 i = 0; i < rows; i++) {
        u32 h = 0;
        UNROLL
        for (int word = 0; word < 5; word++) {
            u32 k = rotated(words[5 * i + word] * 0xCC9E2D51, 15) * 0x1B873593;
            h = rotated(h ^ k, 13) * 5 + 0xE6546B64;
        }
        h ^= 20;
        h = (h ^ h >> 16) * 0x85EBCA6B;
        h = (h ^ h >> 13) * 0xC2B2AE35;
        o[i] = h ^ h >> 16;
    }
    return rows * 4;
}

/* The exceptions of a patched integer codec: the zigzagged deltas that 10 bits cannot hold. */
static ig_tensor *delta_outliers(ig_tensor *const *in) {
    ig_tensor *delta = ig_sub(trim(in[0], 0, 1, 0), trim(in[0], 0, 0, 1));
    ig_tensor *zigzag = ig_bitwise_xor(ig_bitwise_left_shift_scalar(delta, 1),
                                       ig_bitwise_right_shift_scalar(delta, 31));
    return ig_mask_select(zigzag, ig_greater_scalar(zigzag, 1023));
}

/* Each thread packs its share without branches, and then the shares are joined. */
static size_t delta_outliers_loop(const loop_operands *on) {
    const i32 *values = on->in[0];
    i64 count = EXTENT(0, 0) - 1, total = 0;
    int shares = THREADS;
    SHARE(ordered schedule(static, 1))
    for (int share = 0; share < shares; share++) {
        i64 start = count * share / shares, end = count * (share + 1) / shares, found = 0;
        i32 *packed = share ? (i32 *)on->spare + start : on->out;
        for (i64 i = start; i < end; i++) {
            i32 delta = values[i + 1] - values[i], zigzag = delta * 2 ^ delta >> 31;
            packed[found] = zigzag;
            found += zigzag > 1023;
        }
        OMP(ordered) {
            if (share) memcpy((i32 *)on->out + total, packed, found * 4);
            total += found;
        }
    }
    return total * 4;
}

/* One fixed-point step of PageRank over a list of links. */
static ig_tensor *pagerank(ig_tensor *const *in) {
    ig_tensor *source = in[0], *target = in[1], *share = ig_div(in[2], ig_add_scalar(in[3], 1));
    ig_tensor *none = ig_zeros(ig_device_of(share), IG_I32, IG_DIMS(PAGES));
    ig_tensor *received = ig_select_add(none, 0, target, ig_select(share, 0, source));
    return ig_add_scalar(ig_div_scalar(ig_mul_scalar(received, 17), 20), 150);
}

static size_t pagerank_loop(const loop_operands *on) {
    const i32 *source = on->in[0], *target = on->in[1], *rank = on->in[2], *degree = on->in[3];
    i64 count = EXTENT(0, 0);
    i32 *share = on->spare, *o = memset(on->out, 0, PAGES * sizeof *o);
    SHARE()
    for (i64 page = 0; page < PAGES; page++) share[page] = rank[page] / (degree[page] + 1);
    SHARE(reduction(+ : o[:PAGES]))
    for (i64 i = 0; i < count; i++) o[target[i]] += share[source[i]];
    for (i64 page = 0; page < PAGES; page++) o[page] = o[page] * 17 / 20 + 150;
    return PAGES * sizeof *o;
}

/* The sketch of a read mapper: the least hash among each window of a genome's k-mers. */
static ig_tensor *minimizers(ig_tensor *const *in) {
    ig_tensor *bases = ig_cast(in[0], IG_U32), *kmer = trim(bases, 0, 0, KMER - 1);
    for (int k = 1; k < KMER; k++)
        kmer =
            ig_bitwise_or(ig_bitwise_left_shift_scalar(kmer, 2), trim(bases, 0, k, KMER - 1 - k));
    ig_tensor *hash = ig_mul_scalar(kmer, 0x9E3779B1);
    hash = ig_bitwise_xor(hash, ig_bitwise_right_shift_scalar(hash, 15));
    return ig_min_dim(ig_unfold(hash, 0, WINDOW, 1), 1);
}

static size_t minimizers_loop(const loop_operands *on) {
    enum { BLOCK = 2048 };
    i64 windows = EXTENT(0, 0) - (KMER - 1) - (WINDOW - 1);
    SHARE()
    for (i64 start = 0; start < windows; start += BLOCK) {
        const u8 *bases = (u8 *)on->in[0] + start;
        i64 count = windows - start < BLOCK ? windows - start : BLOCK;
        u32 hashes[BLOCK + WINDOW], *o = (u32 *)on->out + start;
        SIMD()
        for (i64 i = 0; i < count + WINDOW - 1; i++) {
            u32 kmer = 0;
            UNROLL
            for (int k = 0; k < KMER; k++) kmer = kmer << 2 | bases[i + k];
            kmer *= 0x9E3779B1;
            hashes[i] = kmer ^ kmer >> 15;
        }
        SIMD()
        for (i64 i = 0; i < count; i++) {
            u32 least = hashes[i];
            UNROLL
            for (int k = 1; k < WINDOW; k++) least = hashes[i + k] < least ? hashes[i + k] : least;
            o[i] = least;
        }
    }
    return windows * 4;
}

static int64_t groups(int size) { return width(size) / GROUP_BYTES; }

static ig_dims records(int size) { return IG_DIMS(length(size) / 5, 5); }
static ig_dims features(int size) { return IG_DIMS(height(size) / 4, width(size) / 6, CHANNELS); }
static ig_dims box(int size) { return IG_DIMS(LAYERS, height(size) / 4, width(size) / 4); }
static ig_dims packed(int size) { return IG_DIMS(height(size), groups(size), GROUP_BYTES); }
static ig_dims activations(int size) { return IG_DIMS(groups(size), GROUP_BYTES); }
static ig_dims scales(int size) { return IG_DIMS(height(size), groups(size)); }
static ig_dims taps(int size UNUSED) { return IG_DIMS(9, CHANNELS); }
static ig_dims channels(int size UNUSED) { return IG_DIMS(CHANNELS); }
static ig_dims customers(int size UNUSED) { return IG_DIMS(CUSTOMERS); }
static ig_dims pages(int size UNUSED) { return IG_DIMS(PAGES); }

const workload assorted[] = {
    {"blur_rgb", blur_rgb, {{IG_U8, rgb, 0}}, .loop = blur_rgb_loop},
    {"equalize", equalize, {{IG_U8, gray, 90}}, .loop = equalize_loop},
    {"depthwise",
     depthwise,
     {{IG_I8, features, 0}, {IG_I8, taps, 0}, {IG_I32, channels, 5000}},
     .loop = depthwise_loop},
    {"int4_matvec",
     int4_matvec,
     {{IG_U8, packed, 0}, {IG_I8, activations, 0}, {IG_I8, activations, 0}, {IG_U8, scales, 64}},
     .loop = int4_matvec_loop},
    {"star_join",
     star_join,
     {{IG_I32, column, CUSTOMERS},
      {IG_I32, column, 10000000},
      {IG_I8, column, 11},
      {IG_U8, customers, NATIONS}},
     .loop = star_join_loop},
    {"heat_3d", heat_3d, {{IG_I32, box, 1 << 20}}, .loop = heat_3d_loop},
    {"murmur_rows", murmur_rows, {{IG_U32, records, 0}}, .loop = murmur_rows_loop},
    {"delta_outliers", delta_outliers, {{IG_I32, column, 700}}, .loop = delta_outliers_loop},
    {"pagerank",
     pagerank,
     {{IG_I32, column, PAGES}, {IG_I32, column, PAGES}, {IG_I32, pages, 2000}, {IG_I32, pages, 40}},
     .loop = pagerank_loop},
    {"minimizers", minimizers, {{IG_U8, column, 4}}, .loop = minimizers_loop},
    {0},
};
