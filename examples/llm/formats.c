/* Each format is ordinary ops on u8 [rows, blocks, bytes]. They fuse into the product that uses the
 * weights, so generating a token unpacks them in registers and never stores them. */
#include "formats.h"

#include <string.h>

static ig_tensor *bytes(ig_tensor *blocks, int start, int count) {
    return ig_slice_dim(blocks, -1, start, start + count, 1);
}

static ig_tensor *real(ig_tensor *x) { return ig_cast(x, IG_F32); }

static ig_tensor *half_at(ig_tensor *blocks, int byte) {
    return real(ig_slice_dim(ig_bitcast(blocks, IG_F16), -1, byte / 2, byte / 2 + 1, 1));
}

/* Each row again, in runs of this length. */
static ig_tensor *runs(ig_tensor *x, int length) {
    return ig_reshape(x, IG_DIMS(ig_shape(x).values[0], -1, length));
}

/* The lowest `bits` of each byte in a run, then the next `bits` of each, and so on. */
static ig_tensor *fields(ig_tensor *x, int bits) {
    ig_tensor *parts[8];
    for (int i = 0; i < 8 / bits; i++)
        parts[i] =
            ig_bitwise_and_scalar(ig_bitwise_right_shift_scalar(x, i * bits), (1 << bits) - 1);
    return ig_cat(-1, parts, 8 / bits);
}

static ig_tensor *above_nibbles(ig_tensor *high, ig_tensor *nibbles) {
    return ig_bitwise_or(nibbles,
                         ig_reshape(ig_bitwise_left_shift_scalar(high, 4), ig_shape(nibbles)));
}

static ig_tensor *centred(ig_tensor *x, int zero) {
    return real(ig_sub_scalar(ig_cast(x, IG_I8), zero));
}

/* Blocks of 32 weights, with a scale; and in the _1 formats, an offset. */

static ig_tensor *q8_0(ig_tensor *b) { return ig_mul(centred(bytes(b, 2, 32), 0), half_at(b, 0)); }

static ig_tensor *q4_0(ig_tensor *b) {
    return ig_mul(centred(fields(bytes(b, 2, 16), 4), 8), half_at(b, 0));
}

static ig_tensor *q4_1(ig_tensor *b) {
    return ig_add(ig_mul(real(fields(bytes(b, 4, 16), 4)), half_at(b, 0)), half_at(b, 2));
}

/* The fifth bits lie in two 16-bit words before the nibbles. */
static ig_tensor *five_bits(ig_tensor *b, int start) {
    ig_tensor *words = ig_slice_dim(ig_bitcast(b, IG_U16), -1, start / 2, start / 2 + 2, 1);
    ig_tensor *shifted = ig_bitwise_right_shift(ig_unsqueeze(words, -1),
                                                ig_arange(ig_device_of(b), IG_U16, 0, 16, 1));
    return above_nibbles(ig_cast(ig_bitwise_and_scalar(shifted, 1), IG_U8),
                         fields(bytes(b, start + 4, 16), 4));
}

static ig_tensor *q5_0(ig_tensor *b) { return ig_mul(centred(five_bits(b, 2), 16), half_at(b, 0)); }

static ig_tensor *q5_1(ig_tensor *b) {
    return ig_add(ig_mul(real(five_bits(b, 4)), half_at(b, 0)), half_at(b, 2));
}

/* Blocks of 256 weights, whose runs have small integer scales of their own. */

/* A block's eight 6-bit scales (0) or offsets (1), times their f16. */
static ig_tensor *six_bits(ig_tensor *b, int which) {
    ig_tensor *first = bytes(b, 4 + 4 * which, 4),
              *nibbles = bytes(fields(bytes(b, 12, 4), 4), 4 * which, 4);
    ig_tensor *halves[] = {ig_bitwise_and_scalar(first, 63),
                           above_nibbles(ig_bitwise_right_shift_scalar(first, 6), nibbles)};
    return runs(ig_mul(real(ig_cat(-1, halves, 2)), half_at(b, 2 * which)), 1);
}

static ig_tensor *scaled_runs(ig_tensor *b, ig_tensor *q) {
    return ig_sub(ig_mul(real(runs(q, 32)), six_bits(b, 0)), six_bits(b, 1));
}

static ig_tensor *q4_k(ig_tensor *b) {
    return scaled_runs(b, fields(runs(bytes(b, 16, 128), 32), 4));
}

static ig_tensor *q5_k(ig_tensor *b) {
    return scaled_runs(
        b, above_nibbles(fields(bytes(b, 16, 32), 1), fields(runs(bytes(b, 48, 128), 32), 4)));
}

static ig_tensor *q6_k(ig_tensor *b) {
    ig_tensor *q = above_nibbles(fields(runs(bytes(b, 128, 64), 32), 2),
                                 fields(runs(bytes(b, 0, 128), 64), 4));
    ig_tensor *scales = ig_mul(centred(bytes(b, 192, 16), 0), half_at(b, 208));
    return ig_mul(centred(runs(q, 16), 32), runs(scales, 1));
}

decoder *find_decoder(const char *format) {
    static const struct {
        const char *name;
        decoder *decode;
    } formats[] = {{"F32", real},  {"F16", real},  {"BF16", real}, {"Q8_0", q8_0},
                   {"Q4_0", q4_0}, {"Q4_1", q4_1}, {"Q5_0", q5_0}, {"Q5_1", q5_1},
                   {"Q4_K", q4_k}, {"Q5_K", q5_k}, {"Q6_K", q6_k}};
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++)
        if (!strcmp(format, formats[i].name)) return formats[i].decode;
    return NULL;
}
