/* Steps of text, image and video codecs. */
#include "tests/bench/applications/application.h"

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/* Each three bytes become four letters. */
static ig_tensor *base64(ig_tensor *const *in) {
    ig_tensor *bytes = ig_cast(ig_reshape(in[0], IG_DIMS(-1, 3)), IG_U32), *digits[4];
    ig_tensor *word = ig_bitwise_or(ig_bitwise_left_shift_scalar(at(bytes, 1, 0), 16),
                                    ig_bitwise_left_shift_scalar(at(bytes, 1, 1), 8));
    word = ig_bitwise_or(word, at(bytes, 1, 2));
    for (int k = 0; k < 4; k++)
        digits[k] = ig_bitwise_and_scalar(ig_bitwise_right_shift_scalar(word, 18 - 6 * k), 63);
    ig_tensor *letters = ig_from_data(ig_device_of(word), IG_U8, IG_DIMS(64), alphabet, 64);
    return ig_select(letters, 0, ig_reshape(ig_cat(1, digits, 4), IG_DIMS(-1)));
}

/* By comparisons, which the compiler vectorises, where it would not a table. */
static inline u8 letter_of(u8 digit) {
    u8 offset = digit < 26 ? 'A' : 'a' - 26;
    offset = digit < 52 ? offset : (u8)('0' - 52);
    offset = digit == 62 ? (u8)('+' - 62) : offset;
    return digit + (digit == 63 ? (u8)('/' - 63) : offset);
}

static size_t base64_loop(const loop_operands *on) {
    const u8 *p = on->in[0];
    u8 *o = on->out;
    i64 count = EXTENT(0, 0) / 3;
    SHARE_SIMD()
    for (i64 i = 0; i < count; i++) {
        u8 a = p[3 * i], b = p[3 * i + 1], c = p[3 * i + 2];
        o[4 * i] = letter_of(a >> 2);
        o[4 * i + 1] = letter_of((a << 4 | b >> 4) & 63);
        o[4 * i + 2] = letter_of((b << 2 | c >> 6) & 63);
        o[4 * i + 3] = letter_of(c & 63);
    }
    return 4 * count;
}

/* PNG's filter of an RGB image: each byte less the neighbour that predicts it best. */
static ig_tensor *paeth(ig_tensor *const *in) {
    ig_tensor *padded = ig_cast(ig_pad(in[0], IG_DIMS(1, 1, 0), IG_DIMS(0, 0, 0), 0), IG_I16);
    ig_tensor *left = trim(trim(padded, 0, 1, 0), 1, 0, 1);
    ig_tensor *above = trim(trim(padded, 0, 0, 1), 1, 1, 0);
    ig_tensor *corner = trim(trim(padded, 0, 0, 1), 1, 0, 1);
    ig_tensor *guess = ig_sub(ig_add(left, above), corner);
    ig_tensor *a = ig_abs(ig_sub(guess, left)), *b = ig_abs(ig_sub(guess, above));
    ig_tensor *c = ig_abs(ig_sub(guess, corner));
    ig_tensor *best = ig_mask_where(corner, ig_lower_equal(b, c), above);
    best = ig_mask_where(best, ig_bitwise_and(ig_lower_equal(a, b), ig_lower_equal(a, c)), left);
    return ig_sub(in[0], ig_cast(best, IG_U8));
}

static inline i16 magnitude(i16 x) { return x < 0 ? -x : x; }

static size_t paeth_loop(const loop_operands *on) {
    static const u8 zeros[3 * MOST_WIDTH];
    i64 rows = EXTENT(0, 0), row = 3 * EXTENT(0, 1);
    SHARE()
    for (i64 r = 0; r < rows; r++) {
        const u8 *p = (const u8 *)on->in[0] + r * row, *up = r ? p - row : zeros;
        u8 *o = (u8 *)on->out + r * row;
        for (int i = 0; i < 3; i++) o[i] = p[i] - up[i];
        SIMD()
        for (i64 i = 3; i < row; i++) {
            u8 left = p[i - 3], above = up[i], corner = up[i - 3];
            i16 a = magnitude(above - corner), b = magnitude(left - corner);
            i16 c = magnitude(left + above - 2 * corner);
            u8 best = b <= c ? above : corner;
            o[i] = p[i] - (((a <= b) & (a <= c)) ? left : best);
        }
    }
    return rows * row;
}

enum { MACROBLOCK = 16, REACH = 2, OFFSETS = 2 * REACH + 1 };

/* For each macroblock, the offset into the last frame with the least sum of absolute differences.
 * That frame has a border already, as an encoder's has. */
static ig_tensor *motion_search(ig_tensor *const *in) {
    i64 rows = extent_of(in[0], 0), columns = extent_of(in[0], 1);
    ig_dims blocks = IG_DIMS(rows / MACROBLOCK, MACROBLOCK, columns / MACROBLOCK, MACROBLOCK);
    ig_tensor *frame = ig_cast(in[0], IG_I32), *last = ig_cast(in[1], IG_I32);
    ig_tensor *costs[OFFSETS * OFFSETS];
    for (int y = 0; y < OFFSETS; y++)
        for (int x = 0; x < OFFSETS; x++) {
            ig_tensor *moved = ig_slice(last, IG_SLICES({y, y + rows, 1}, {x, x + columns, 1}));
            ig_tensor *error = ig_reshape(ig_abs(ig_sub(frame, moved)), blocks);
            costs[y * OFFSETS + x] = ig_sum_dims(error, IG_DIMS(1, 3), IG_I32);
        }
    return ig_cast(ig_argmin(ig_stack(0, costs, COUNT_OF(costs)), 0), IG_U8);
}

static inline i32 block_error(const u8 *a, i64 a_pitch, const u8 *b, i64 b_pitch) {
    i32 sum = 0;
    for (int y = 0; y < MACROBLOCK; y++, a += a_pitch, b += b_pitch) {
        PRAGMA(GCC unroll 1) /* left whole, it becomes one instruction */
        for (int x = 0; x < MACROBLOCK; x++) sum += __builtin_abs(a[x] - b[x]);
    }
    return sum;
}

static size_t motion_search_loop(const loop_operands *on) {
    i64 pitch = EXTENT(0, 1), last_pitch = EXTENT(1, 1);
    i64 rows = EXTENT(0, 0) / MACROBLOCK, columns = pitch / MACROBLOCK;
    SHARE()
    for (i64 r = 0; r < rows; r++)
        for (i64 c = 0; c < columns; c++) {
            const u8 *block = (const u8 *)on->in[0] + (r * pitch + c) * MACROBLOCK;
            const u8 *last = (const u8 *)on->in[1] + (r * last_pitch + c) * MACROBLOCK;
            i32 best = INT32_MAX;
            for (int k = 0; k < OFFSETS * OFFSETS; k++) {
                const u8 *moved = last + k / OFFSETS * last_pitch + k % OFFSETS;
                i32 cost = block_error(block, pitch, moved, last_pitch) << 8 | k;
                best = LESSER(best, cost);
            }
            ((u8 *)on->out)[r * columns + c] = best;
        }
    return rows * columns;
}

static const i32 core[4][4] = {{1, 1, 1, 1}, {2, 1, -1, -2}, {1, -1, -1, 1}, {1, -2, 2, -1}};
static const i32 factors[4][4] = {{8192, 5243, 8192, 5243},
                                  {5243, 3355, 5243, 3355},
                                  {8192, 5243, 8192, 5243},
                                  {5243, 3355, 5243, 3355}};
enum { QUANTUM_BITS = 19, DEAD_ZONE = (1 << QUANTUM_BITS) / 3 };

/* H.264's 4x4 transform of a frame's residual, quantised, with a block's levels side by side. */
static ig_tensor *transform_4x4(ig_tensor *const *in) {
    ig_device *device = ig_device_of(in[0]);
    ig_tensor *basis = ig_from_data(device, IG_I32, IG_DIMS(4, 4), core, sizeof core);
    ig_tensor *scale = ig_from_data(device, IG_I32, IG_DIMS(4, 4), factors, sizeof factors);
    ig_tensor *residual = ig_sub(ig_cast(in[0], IG_I32), ig_cast(in[1], IG_I32));
    ig_tensor *blocks = ig_reshape(residual, IG_DIMS(extent_of(in[0], 0) / 4, 4, -1, 4));
    ig_tensor *down = ig_matmul(basis, ig_swap_dims(blocks, 1, 2), IG_I32);
    ig_tensor *terms = ig_matmul(down, ig_swap_dims(basis, 0, 1), IG_I32);
    ig_tensor *scaled = ig_add_scalar(ig_mul(ig_abs(terms), scale), DEAD_ZONE);
    ig_tensor *levels = ig_bitwise_right_shift_scalar(scaled, QUANTUM_BITS);
    return ig_cast(ig_mul(ig_sign(terms), levels), IG_I16);
}

static inline void butterfly(i16 a, i16 b, i16 c, i16 d, i16 *to, i64 step) {
    i16 outer = a + d, inner = b + c, far = a - d, near = b - c;
    to[0] = outer + inner, to[step] = 2 * far + near;
    to[2 * step] = outer - inner, to[3 * step] = far - 2 * near;
}

static inline i16 quantised(i16 term, i16 factor) {
    i16 level = (magnitude(term) * factor + DEAD_ZONE) >> QUANTUM_BITS;
    return term < 0 ? -level : level;
}

static size_t transform_4x4_loop(const loop_operands *on) {
    enum { RUN = 512 };
    i64 rows = EXTENT(0, 0), pitch = EXTENT(0, 1);
    SHARE()
    for (i64 r = 0; r < rows; r += 4)
        for (i64 start = 0; start < pitch; start += RUN) {
            const u8 *p = (const u8 *)on->in[0] + r * pitch + start;
            const u8 *q = (const u8 *)on->in[1] + r * pitch + start;
            i16 down[4 * RUN], *o = (i16 *)on->out + r * pitch + 4 * start;
            i64 count = LESSER(RUN, pitch - start);
            SIMD()
            for (i64 x = 0; x < count; x++)
                butterfly(p[x] - q[x], p[x + pitch] - q[x + pitch],
                          p[x + 2 * pitch] - q[x + 2 * pitch], p[x + 3 * pitch] - q[x + 3 * pitch],
                          down + x, RUN);
            SIMD()
            for (i64 block = 0; block < count / 4; block++) {
                UNROLL
                for (int y = 0; y < 4; y++) {
                    const i16 *d = down + y * RUN + 4 * block;
                    butterfly(d[0], d[1], d[2], d[3], o + 16 * block + 4 * y, 1);
                }
            }
            for (i64 block = 0; block < count / 4; block++) {
                SIMD()
                for (int k = 0; k < 16; k++)
                    o[16 * block + k] = quantised(o[16 * block + k], ((const i32 *)factors)[k]);
            }
        }
    return rows * pitch * sizeof(i16);
}

/* Labels that change at one place in twelve. */
static void make_runs(ig_tensor **in) {
    in[0] = ig_cumsum(ig_mask_fill(in[0], ig_greater_scalar(in[0], 20), 0), 0, IG_U8);
}

/* Run-length coding: a word for each run, with its length above its byte. */
static ig_tensor *run_lengths(ig_tensor *const *in) {
    ig_tensor *changes = ig_not_equal(trim(in[0], 0, 0, 1), trim(in[0], 0, 1, 0));
    ig_tensor *ends = ig_squeeze(ig_nonzero(ig_pad(changes, IG_DIMS(0), IG_DIMS(1), 1)), 1);
    ig_tensor *before = ig_pad(trim(ends, 0, 0, 1), IG_DIMS(1), IG_DIMS(0), -1);
    ig_tensor *lengths = ig_cast(ig_sub(ends, before), IG_U32);
    return ig_bitwise_or(ig_bitwise_left_shift_scalar(lengths, 8),
                         ig_cast(ig_select(in[0], 0, ends), IG_U32));
}

/* Each thread codes the runs that end in its share, without branches. The shares are then joined.
 */
static size_t run_lengths_loop(const loop_operands *on) {
    const u8 *p = on->in[0];
    i64 count = EXTENT(0, 0) - 1, total = 0, last = -1;
    int shares = THREADS;
    SHARE(ordered schedule(static, 1))
    for (int share = 0; share < shares; share++) {
        i64 start = count * share / shares, end = count * (share + 1) / shares, found = 0;
        u32 *ends = (u32 *)on->spare + start + share;
        for (i64 i = start; i < end; i++) {
            ends[found] = i;
            found += p[i] != p[i + 1];
        }
        if (end == count) ends[found++] = count;
        u32 *o, before;
        OMP(ordered) {
            o = (u32 *)on->out + total, before = last;
            total += found, last = found ? ends[found - 1] : last;
        }
        for (i64 k = 0; k < found; before = ends[k++]) o[k] = (ends[k] - before) << 8 | p[ends[k]];
    }
    return total * sizeof(u32);
}

static i64 whole_blocks(i64 pixels) { return pixels / MACROBLOCK * MACROBLOCK; }

static ig_dims triples(int size) { return IG_DIMS(length(size) / 3 * 3); }
static ig_dims frame(int size) {
    return IG_DIMS(whole_blocks(height(size)), whole_blocks(width(size)));
}
static ig_dims bordered(int size) {
    return IG_DIMS(frame(size).values[0] + 2 * REACH, frame(size).values[1] + 2 * REACH);
}

const workload codecs[] = {
    {"base64", base64, {{IG_U8, triples, 0}}, .loop = base64_loop},
    {"paeth", paeth, {{IG_U8, rgb, 0}}, .loop = paeth_loop},
    {"motion_search",
     motion_search,
     {{IG_U8, frame, 0}, {IG_U8, bordered, 0}},
     .loop = motion_search_loop},
    {"transform_4x4",
     transform_4x4,
     {{IG_U8, frame, 0}, {IG_U8, frame, 0}},
     .loop = transform_4x4_loop},
    {"run_lengths", run_lengths, {{IG_U8, column, 240}}, make_runs, run_lengths_loop},
    {0},
};
