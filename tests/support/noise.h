/* The `noise` rule of tests/cases/README.md: input data that any language can make again. */
#ifndef INGOT_TESTS_SUPPORT_NOISE_H
#define INGOT_TESTS_SUPPORT_NOISE_H

#include <ingot.h>

/* Element `index` of the stream, before the modulus and the cut to a width. */
static inline uint64_t noise_at(uint64_t seed, uint64_t index) {
    uint64_t z = seed + (index + 1) * 0x9E3779B97F4A7C15U;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9U;
    z = (z ^ z >> 27) * 0x94D049BB133111EBU;
    return z ^ z >> 31;
}

/* Makes the data on the host and passes it to ig_from_data. A modulus of 0 means none. */
ig_tensor *noise_tensor(ig_device *device, ig_dtype dtype, ig_dims shape, uint64_t seed,
                        uint64_t modulus);

/* Wraps read-only memory, which holds the stream from the lowest element that the strides reach to
 * the highest. It ends at a page that cannot be read; with an odd seed it starts after one. */
ig_tensor *strided_noise(ig_device *device, ig_dtype dtype, ig_dims shape, ig_dims strides,
                         uint64_t seed, uint64_t modulus);

#endif
