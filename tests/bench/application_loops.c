// The workloads of applications.c as a C programmer would fuse them by hand.
#include <omp.h>
#include <string.h>

#include "application_sizes.h"
#include "loops.h"

typedef uint16_t u16;
typedef uint32_t u32;

enum { MOST_WIDTH = 5120 }; // at the largest size that loops_main.c runs

static inline i64 within(i64 place, i64 size) {
    return place < 0 ? 0 : place < size ? place : size - 1;
}

static size_t blur_rgb(i64 n, i64 side) {
    i64 height = height_of(side), row = 3 * width_of(side);
    SHARE()
    for (i64 r = 0; r < height; r++) {
        const u8 *p[5];
        for (int k = 0; k < 5; k++) p[k] = (u8 *)in[0] + within(r + k - 2, height) * row;
        u16 padded[3 * MOST_WIDTH + 12], *v = padded + 6;
        PRAGMA(omp simd)
        for (i64 i = 0; i < row; i++)
            v[i] = p[0][i] + p[4][i] + 4 * (p[1][i] + p[3][i]) + 6 * p[2][i];
        for (int i = 0; i < 6; i++) v[i - 6] = v[i % 3], v[row + i] = v[row - 3 + i % 3];
        u8 *o = (u8 *)out + r * row;
        PRAGMA(omp simd)
        for (i64 i = 0; i < row; i++)
            o[i] = (u16)(v[i - 6] + v[i + 6] + 4 * (v[i - 3] + v[i + 3]) + 6 * v[i] + 128) >> 8;
    }
    return height * row;
}

static size_t equalize(i64 n, i64 side) {
    const u8 *image = in[0];
    i64 pixels = height_of(side) * width_of(side), below = 0;
    u32 counts[256] = {0};
    u8 levels[256], *o = out;
    SHARE(reduction(+ : counts))
    for (i64 i = 0; i < pixels; i++) counts[image[i]]++;
    for (int level = 0; level < 256; level++)
        levels[level] = (below += counts[level]) * 255 / pixels;
    SHARE()
    for (i64 i = 0; i < pixels; i++) o[i] = levels[image[i]];
    return pixels;
}

// The weights are repeated for 8 pixels, which fill whole vectors where 24 channels do not.
static size_t depthwise(i64 n, i64 side) {
    enum { RUN = 8 * CHANNELS };
    i64 height = height_of(side) / 4 - 2, row = width_of(side) / 6 * CHANNELS;
    i64 kept = row - 2 * CHANNELS;
    i16 weights[9][RUN];
    i32 bias[RUN];
    for (int i = 0; i < RUN; i++) {
        bias[i] = ((i32 *)in[2])[i % CHANNELS];
        for (int tap = 0; tap < 9; tap++)
            weights[tap][i] = (i16)((i8 *)in[1])[tap * CHANNELS + i % CHANNELS];
    }
    SHARE()
    for (i64 r = 0; r < height; r++)
        for (i64 start = 0; start < kept; start += RUN) {
            const i8 *p = (i8 *)in[0] + r * row + start;
            i8 *o = (i8 *)out + r * kept + start;
            i64 count = kept - start < RUN ? kept - start : RUN;
            PRAGMA(omp simd)
            for (i64 i = 0; i < count; i++) {
                i32 sum = bias[i];
                PRAGMA(GCC unroll 9)
                for (int tap = 0; tap < 9; tap++)
                    sum += (i16)(p[tap / 3 * row + tap % 3 * CHANNELS + i] * weights[tap][i]);
                sum >>= 8;
                o[i] = sum < 0 ? 0 : sum > 127 ? 127 : sum;
            }
        }
    return height * kept;
}

// Whole rows at a time, with the scales spread out, since one group does not fill a vector.
static size_t int4_matvec(i64 n, i64 side) {
    i64 height = height_of(side), groups = groups_of(side);
    const i8 *low = in[1], *high = in[2];
    SHARE()
    for (i64 r = 0; r < height; r++) {
        const u8 *w = (u8 *)in[0] + r * groups * GROUP_BYTES, *scales = (u8 *)in[3] + r * groups;
        i16 products[MOST_WIDTH], spread[MOST_WIDTH];
        for (i64 g = 0; g < groups; g++)
            for (int k = 0; k < GROUP_BYTES; k++) spread[g * GROUP_BYTES + k] = scales[g];
        PRAGMA(omp simd)
        for (i64 i = 0; i < groups * GROUP_BYTES; i++)
            products[i] = ((w[i] & 15) - 8) * low[i] + ((w[i] >> 4) - 8) * high[i];
        i32 sum = 0;
        for (i64 i = 0; i < groups * GROUP_BYTES; i++) sum += products[i] * spread[i];
        ((i32 *)out)[r] = sum;
    }
    return height * 4;
}

static size_t star_join(i64 n, i64 side UNUSED) {
    const i32 *customer = in[0], *price = in[1];
    const i8 *discount = in[2];
    const u8 *nation = in[3];
    i64 totals[NATIONS] = {0};
    SHARE(reduction(+ : totals))
    for (i64 i = 0; i < length_of(n); i++)
        totals[nation[customer[i]]] +=
            (i64)price[i] * (100 - discount[i]) & -(i64)(discount[i] >= 3);
    memcpy(out, totals, sizeof totals);
    return sizeof totals;
}

static size_t heat_3d(i64 n, i64 side) {
    i64 height = height_of(side) / 4, width = width_of(side) / 4, plane = height * width;
    const i32 *from = in[0];
    for (int step = 0; step < HEAT_STEPS; step++) {
        i32 *to = step & 1 ? out : spare;
        SHARE(collapse(2))
        for (i64 z = 0; z < LAYERS; z++)
            for (i64 y = 0; y < height; y++) {
                const i32 *p = from + z * plane + y * width;
                const i32 *a = p + (y ? -width : plane - width);
                const i32 *b = p + (y + 1 < height ? width : width - plane);
                const i32 *c = p + (z ? -1 : LAYERS - 1) * plane;
                const i32 *d = p + (z + 1 < LAYERS ? 1 : 1 - LAYERS) * plane;
                i32 *o = to + (p - from);
                i64 last = width - 1;
                PRAGMA(omp simd)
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

static inline u32 rotate(u32 x, int bits) { return x << bits | x >> (32 - bits); }

static size_t murmur_rows(i64 n, i64 side UNUSED) {
    const u32 *words = in[0];
    u32 *o = out;
    i64 rows = length_of(n) / 5;
    SHARE_SIMD()
    for (i64 i = 0; i < rows; i++) {
        u32 h = 0;
        PRAGMA(GCC unroll 5)
        for (int word = 0; word < 5; word++) {
            u32 k = rotate(words[5 * i + word] * 0xCC9E2D51, 15) * 0x1B873593;
            h = rotate(h ^ k, 13) * 5 + 0xE6546B64;
        }
        h ^= 20;
        h = (h ^ h >> 16) * 0x85EBCA6B;
        h = (h ^ h >> 13) * 0xC2B2AE35;
        o[i] = h ^ h >> 16;
    }
    return rows * 4;
}

// Each thread packs its share without branches, and then the shares are joined.
static size_t delta_outliers(i64 n, i64 side UNUSED) {
    const i32 *values = in[0];
    i64 count = length_of(n) - 1, total = 0;
    int shares = n > 4096 ? omp_get_max_threads() : 1;
    SHARE(ordered schedule(static, 1))
    for (int share = 0; share < shares; share++) {
        i64 start = count * share / shares, end = count * (share + 1) / shares, found = 0;
        i32 *packed = share ? (i32 *)spare + start : out;
        for (i64 i = start; i < end; i++) {
            i32 delta = values[i + 1] - values[i], zigzag = delta * 2 ^ delta >> 31;
            packed[found] = zigzag;
            found += zigzag > 1023;
        }
        PRAGMA(omp ordered) {
            if (share) memcpy((i32 *)out + total, packed, found * 4);
            total += found;
        }
    }
    return total * 4;
}

static size_t pagerank(i64 n, i64 side UNUSED) {
    const i32 *source = in[0], *target = in[1], *rank = in[2], *degree = in[3];
    i32 *share = spare, *o = memset(out, 0, PAGES * sizeof *o);
    SHARE()
    for (i64 page = 0; page < PAGES; page++) share[page] = rank[page] / (degree[page] + 1);
    SHARE(reduction(+ : o[:PAGES]))
    for (i64 i = 0; i < length_of(n); i++) o[target[i]] += share[source[i]];
    for (i64 page = 0; page < PAGES; page++) o[page] = o[page] * 17 / 20 + 150;
    return PAGES * sizeof *o;
}

static size_t minimizers(i64 n, i64 side UNUSED) {
    enum { BLOCK = 2048 };
    i64 windows = length_of(n) - (KMER - 1) - (WINDOW - 1);
    SHARE()
    for (i64 start = 0; start < windows; start += BLOCK) {
        const u8 *bases = (u8 *)in[0] + start;
        i64 count = windows - start < BLOCK ? windows - start : BLOCK;
        u32 hashes[BLOCK + WINDOW], *o = (u32 *)out + start;
        PRAGMA(omp simd)
        for (i64 i = 0; i < count + WINDOW - 1; i++) {
            u32 kmer = 0;
            PRAGMA(GCC unroll 16)
            for (int k = 0; k < KMER; k++) kmer = kmer << 2 | bases[i + k];
            kmer *= 0x9E3779B1;
            hashes[i] = kmer ^ kmer >> 15;
        }
        PRAGMA(omp simd)
        for (i64 i = 0; i < count; i++) {
            u32 least = hashes[i];
            PRAGMA(GCC unroll 16)
            for (int k = 1; k < WINDOW; k++) least = hashes[i + k] < least ? hashes[i + k] : least;
            o[i] = least;
        }
    }
    return windows * 4;
}

const Loop loops[] = {
    WORKLOAD(blur_rgb, {1, 0, 3}),
    WORKLOAD(equalize, {1, 90, 1}),
    WORKLOAD(depthwise, {1, 0, 1}, {1, 0, 1}, {4, 5000, 1}),
    WORKLOAD(int4_matvec, {1, 0, 1}, {1, 0, 1}, {1, 0, 1}, {1, 64, 1}),
    WORKLOAD(star_join, {4, CUSTOMERS, 1}, {4, 10000000, 1}, {1, 11, 1}, {1, NATIONS, 1}),
    WORKLOAD(heat_3d, {4, 1 << 20, 1}),
    WORKLOAD(murmur_rows, {4, 0, 1}),
    WORKLOAD(delta_outliers, {4, 700, 1}),
    WORKLOAD(pagerank, {4, PAGES, 1}, {4, PAGES, 1}, {4, 2000, 1}, {4, 40, 1}),
    WORKLOAD(minimizers, {1, 4, 1}),
};
const size_t loop_count = sizeof loops / sizeof *loops;
