// Times the loops that it is linked with, and prints the JSON lines of peers.py.
#define XXH_INLINE_ALL
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <xxhash.h>

#include "loops.h"

void *in[4], *out, *spare;

static void fill_with_noise(char *data, Input input, i64 n, uint64_t seed) {
    for (i64 i = 0; i < n * input.times; i++) {
        uint64_t z = seed + (i + 1) * 0x9E3779B97F4A7C15u;
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9u;
        z = (z ^ z >> 27) * 0x94D049BB133111EBu;
        z ^= z >> 31;
        if (input.modulus) z %= input.modulus;
        memcpy(data + i * input.bytes, &z, 8);
    }
}

static void *huge_buffer(void) {
    size_t bytes = 66 << 20;
    void *data = aligned_alloc(2 << 20, bytes);
    madvise(data, bytes, MADV_HUGEPAGE);
    return data;
}

static int ascending(const void *a, const void *b) { return *(double *)a < *(double *)b ? -1 : 1; }

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

int main(void) {
    for (int k = 0; k < 4; k++) in[k] = huge_buffer();
    out = huge_buffer(), spare = huge_buffer();
    for (int size = 12; size <= 24; size += 6)
        for (size_t w = 0; w < loop_count; w++) {
            i64 n = 1 << size;
            for (int k = 0; k < 4; k++) fill_with_noise(in[k], loops[w].inputs[k], n, k + 1);
            int runs = size == 24 ? 15 : 301;
            double us[301];
            size_t bytes = 0;
            for (int i = 0; i < runs; i++) {
                double start = seconds();
                bytes = loops[w].run(n, 1 << size / 2);
                us[i] = (seconds() - start) * 1e6;
            }
            qsort(us, runs, sizeof *us, ascending);
            printf("{\"peer\": \"loops\", \"device\": \"cpu\", \"workload\": \"%s\", \"size\": %d, "
                   "\"first_us\": 0, "
                   "\"us\": %.3f, \"digest\": \"%016llx\"}\n",
                   loops[w].name, size, us[runs / 2], (unsigned long long)XXH64(out, bytes, 0));
        }
}
