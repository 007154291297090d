#include "tests/support/noise.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/support/tool.h"

enum { BLOCK = 1 << 20, MAX_HELPERS = 15 };

typedef struct filling {
    ig_dtype dtype;
    uint64_t seed, modulus;
    char *data;
    size_t count;
    atomic_size_t next;
} filling;

/* Inlined for each width, so that an element costs one store. */
static inline void fill_block(const filling *job, size_t first, size_t width) {
    size_t end = job->count - first < BLOCK ? job->count : first + BLOCK;
    uint64_t seed = job->seed, modulus = job->modulus;
    uint64_t mask = job->dtype == IG_BOOL ? 1 : UINT64_MAX;
    char *data = job->data;
    for (size_t i = first; i < end; i++) {
        uint64_t value = noise_at(seed, i);
        value = (modulus ? value % modulus : value) & mask;
        memcpy(data + i * width, &value, width);
    }
}

static void *fill(void *argument) {
    filling *job = argument;
    for (size_t first; (first = atomic_fetch_add(&job->next, BLOCK)) < job->count;) {
        switch (ig_dtype_size(job->dtype)) {
        case 1: fill_block(job, first, 1); break;
        case 2: fill_block(job, first, 2); break;
        case 4: fill_block(job, first, 4); break;
        default: fill_block(job, first, 8);
        }
    }
    return NULL;
}

ig_tensor *noise_tensor(ig_device *device, ig_dtype dtype, ig_dims shape, uint64_t seed,
                        uint64_t modulus) {
    /* Recording zeros checks the shape and gives its size, without allocating. */
    ig_tensor *checked = ig_zeros(device, dtype, shape);
    if (!checked) return NULL;
    size_t size = ig_byte_count(checked);
    filling job = {dtype, seed, modulus, resize(NULL, size, 1), size / ig_dtype_size(dtype), 0};

    pthread_t helpers[MAX_HELPERS];
    size_t started = 0;
    while (started < MAX_HELPERS && (started + 1) * BLOCK < job.count &&
           pthread_create(&helpers[started], NULL, fill, &job) == 0)
        started++;
    fill(&job);
    while (started) pthread_join(helpers[--started], NULL);

    ig_tensor *tensor = ig_from_data(device, dtype, shape, job.data, size);
    free(job.data);
    return tensor;
}

typedef struct mapping {
    char *start;
    size_t size;
} mapping;

static void unmap(void *user) {
    mapping *pages = user;
    munmap(pages->start, pages->size);
    free(pages);
}

ig_tensor *strided_noise(ig_device *device, ig_dtype dtype, ig_dims shape, ig_dims strides,
                         uint64_t seed, uint64_t modulus) {
    ig_tensor *like = ig_zeros(device, dtype, shape);
    if (!like) return NULL;
    size_t width = ig_dtype_size(dtype), count = 1, first = 0, page = (size_t)getpagesize();
    for (int dim = 0; dim < shape.rank; dim++) {
        int64_t span = ig_byte_count(like) ? (shape.values[dim] - 1) * strides.values[dim] : 0;
        count += (size_t)llabs(span);
        if (span < 0) first -= (size_t)span;
    }
    size_t readable = (count * width + page - 1) / page * page;
    mapping *pages = resize(NULL, 1, sizeof *pages);
    pages->size = readable + 2 * page;
    pages->start = mmap(NULL, pages->size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages->start == MAP_FAILED ||
        mprotect(pages->start + page, readable, PROT_READ | PROT_WRITE))
        die(EXIT_FAILURE, "cannot map %zu bytes", pages->size);
    char *data = pages->start + page + (seed % 2 ? 0 : readable - count * width);
    fill(&(filling){dtype, seed, modulus, data, count, 0});
    mprotect(pages->start + page, readable, PROT_READ);

    ig_tensor *tensor = ig_wrap(device, dtype, shape, strides, data + first * width, unmap, pages);
    if (!tensor) unmap(pages);
    return tensor;
}
