/* What the libFuzzer targets for files share. */
#ifndef INGOT_TESTS_EXCHANGE_FUZZING_H
#define INGOT_TESTS_EXCHANGE_FUZZING_H

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "ingot.h"

static inline void require(bool holds, const char *claim) {
    if (holds) return;
    fprintf(stderr, "untrue: %s (%s)\n", claim, ig_error_message());
    abort();
}

static inline int make_file(const uint8_t *data, size_t size, char path[32]) {
    int file = memfd_create("fuzzed", 0);
    require(file >= 0 && write(file, data, size) == (ssize_t)size, "the file is made");
    snprintf(path, 32, "/proc/self/fd/%d", file);
    return file;
}

static inline bool are_equal(ig_tensor *a, ig_tensor *b) {
    ig_dims shape = ig_shape(a), other = ig_shape(b);
    size_t bytes = 0;
    const void *first = ig_data(a, ig_dtype_of(a), &bytes);
    const void *second = ig_data(b, ig_dtype_of(a), NULL);
    return first && second && shape.rank == other.rank &&
           !memcmp(shape.values, other.values, (size_t)shape.rank * sizeof(int64_t)) &&
           !memcmp(first, second, bytes);
}

#endif
