/* Ten steps of real programs, as a user of a tensor library would first write them. */
#include "tests/bench/application_sizes.h"
#include "tests/bench/workloads.h"
#include "tests/support/tool.h"

/* What is left of a dimension without `before` elements at its start and `after` at its end. */
static ig_tensor *trim(ig_tensor *x, int dim, int64_t before, int64_t after) {
    return ig_slice_dim(x, dim, before, after ? -after : IG_END, 1);
}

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

/* Histogram equalisation of a dim image. */
static ig_tensor *equalize(ig_tensor *const *in) {
    ig_tensor *below = ig_cumsum(ig_bincount(in[0], 256), 0, IG_I64);
    ig_tensor *levels = ig_div_scalar(ig_mul_scalar(below, 255), ig_byte_count(in[0]));
    ig_tensor *mapped = ig_select(ig_cast(levels, IG_U8), 0, ig_reshape(in[0], IG_DIMS(-1)));
    return ig_reshape(mapped, ig_shape(in[0]));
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

/* Discounted revenue by the nation of each order's customer: a join, a filter and a grouping. */
static ig_tensor *star_join(ig_tensor *const *in) {
    ig_tensor *customer = in[0], *price = in[1], *discount = in[2], *nation = in[3];
    ig_tensor *share = ig_cast(ig_scalar_sub(100, discount), IG_I64);
    ig_tensor *revenue = ig_mul(ig_cast(price, IG_I64), share);
    ig_tensor *totals = ig_zeros(ig_device_of(price), IG_I64, IG_DIMS(NATIONS));
    return ig_select_add(totals, 0, ig_select(nation, 0, customer),
                         ig_mask_fill(revenue, ig_lower_scalar(discount, 3), 0));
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

/* The exceptions of a patched integer codec: the zigzagged deltas that 10 bits cannot hold. */
static ig_tensor *delta_outliers(ig_tensor *const *in) {
    ig_tensor *delta = ig_sub(trim(in[0], 0, 1, 0), trim(in[0], 0, 0, 1));
    ig_tensor *zigzag = ig_bitwise_xor(ig_bitwise_left_shift_scalar(delta, 1),
                                       ig_bitwise_right_shift_scalar(delta, 31));
    return ig_mask_select(zigzag, ig_greater_scalar(zigzag, 1023));
}

/* One fixed-point step of PageRank over a list of links. */
static ig_tensor *pagerank(ig_tensor *const *in) {
    ig_tensor *source = in[0], *target = in[1], *share = ig_div(in[2], ig_add_scalar(in[3], 1));
    ig_tensor *none = ig_zeros(ig_device_of(share), IG_I32, IG_DIMS(PAGES));
    ig_tensor *received = ig_select_add(none, 0, target, ig_select(share, 0, source));
    return ig_add_scalar(ig_div_scalar(ig_mul_scalar(received, 17), 20), 150);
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

static int64_t length(int size) { return length_of(1 << size); }
static int64_t height(int size) { return height_of(1 << size / 2); }
static int64_t width(int size) { return width_of(1 << size / 2); }
static int64_t groups(int size) { return groups_of(1 << size / 2); }

static ig_dims column(int size) { return IG_DIMS(length(size)); }
static ig_dims records(int size) { return IG_DIMS(length(size) / 5, 5); }
static ig_dims gray(int size) { return IG_DIMS(height(size), width(size)); }
static ig_dims rgb(int size) { return IG_DIMS(height(size), width(size), 3); }
static ig_dims features(int size) { return IG_DIMS(height(size) / 4, width(size) / 6, CHANNELS); }
static ig_dims box(int size) { return IG_DIMS(LAYERS, height(size) / 4, width(size) / 4); }
static ig_dims packed(int size) { return IG_DIMS(height(size), groups(size), GROUP_BYTES); }
static ig_dims activations(int size) { return IG_DIMS(groups(size), GROUP_BYTES); }
static ig_dims scales(int size) { return IG_DIMS(height(size), groups(size)); }
static ig_dims taps(int size __attribute__((unused))) { return IG_DIMS(9, CHANNELS); }
static ig_dims channels(int size __attribute__((unused))) { return IG_DIMS(CHANNELS); }
static ig_dims customers(int size __attribute__((unused))) { return IG_DIMS(CUSTOMERS); }
static ig_dims pages(int size __attribute__((unused))) { return IG_DIMS(PAGES); }

const workload applications[] = {
    {"blur_rgb", blur_rgb, {{IG_U8, rgb, 0}}},
    {"equalize", equalize, {{IG_U8, gray, 90}}},
    {"depthwise", depthwise, {{IG_I8, features, 0}, {IG_I8, taps, 0}, {IG_I32, channels, 5000}}},
    {"int4_matvec",
     int4_matvec,
     {{IG_U8, packed, 0}, {IG_I8, activations, 0}, {IG_I8, activations, 0}, {IG_U8, scales, 64}}},
    {"star_join",
     star_join,
     {{IG_I32, column, CUSTOMERS},
      {IG_I32, column, 10000000},
      {IG_I8, column, 11},
      {IG_U8, customers, NATIONS}}},
    {"heat_3d", heat_3d, {{IG_I32, box, 1 << 20}}},
    {"murmur_rows", murmur_rows, {{IG_U32, records, 0}}},
    {"delta_outliers", delta_outliers, {{IG_I32, column, 700}}},
    {"pagerank",
     pagerank,
     {{IG_I32, column, PAGES},
      {IG_I32, column, PAGES},
      {IG_I32, pages, 2000},
      {IG_I32, pages, 40}}},
    {"minimizers", minimizers, {{IG_U8, column, 4}}},
};
const size_t application_count = COUNT_OF(applications);
