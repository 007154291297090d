/* Copies between the host and a device. The bus is several times faster than one core's memcpy, and
 * it reaches only pinned memory. So a large copy is cut into pieces for several threads, each with
 * a pinned staging buffer: while one piece crosses the bus, others are being staged. */
#include <string.h>

#include "exec/gpu/gpu.h"
#include "graph/core/sizes.h"

/* On an H100, two of the least pieces are already quicker than the driver's own staging. */
enum { STAGING_BYTES = 2 << 20, LEAST_PIECE = 256 << 10 };

typedef struct staged_copy {
    const ig_gpu *gpu;
    const ig_gpu_copy *whole;
    size_t piece_bytes;
    atomic_int code; /* of a piece that failed */
} staged_copy;

static void copy_piece(void *argument, int64_t index, int thread) {
    staged_copy *self = argument;
    const ig_gpu_copy *whole = self->whole;
    size_t first = (size_t)index * self->piece_bytes, left = whole->bytes - first;
    size_t bytes = left < self->piece_bytes ? left : self->piece_bytes;
    char *host = (char *)whole->host + first;
    void *buffer = self->gpu->staging[thread].host;
    ig_gpu_copy piece = {whole->memory, whole->offset + first, buffer, bytes, whole->to_device};
    if (whole->to_device) memcpy(buffer, host, bytes);
    int code = self->gpu->driver->copy(self->gpu->device, &piece);
    if (code)
        self->code = code;
    else if (!whole->to_device)
        memcpy(host, buffer, bytes);
}

/* Whether there is a pool of `count` threads, and a staging buffer for each of the first `busy`. */
static bool prepare_staging(ig_gpu *gpu, int count, int busy) {
    while (gpu->staging_count < busy &&
           gpu->driver->pin(gpu->device, STAGING_BYTES, &gpu->staging[gpu->staging_count]) == 0)
        gpu->staging_count++;
    if (ig_pool_threads(gpu->copy_threads) != count) {
        ig_pool_free(gpu->copy_threads);
        gpu->copy_threads = ig_pool_new(count);
    }
    return gpu->staging_count >= busy;
}

static int transfer(ig_gpu *gpu, const ig_gpu_copy *copy) {
    int count = (int)ig_lesser(gpu->host->settings.threads, IG_MOST_COPY_THREADS);
    int64_t bytes = (int64_t)copy->bytes;
    int64_t piece =
        ig_lesser(ig_divide_up(bytes, count * LEAST_PIECE) * LEAST_PIECE, STAGING_BYTES);
    int64_t pieces = ig_divide_up(bytes, piece);
    if (count == 1 || bytes < 2 * LEAST_PIECE || gpu->driver->is_pinned(gpu->device, copy->host) ||
        !prepare_staging(gpu, count, (int)ig_lesser(count, pieces)))
        return gpu->driver->copy(gpu->device, copy);
    staged_copy job = {gpu, copy, (size_t)piece, 0};
    ig_pool_run(gpu->copy_threads, pieces, copy_piece, &job);
    return job.code;
}

ig_status ig_gpu_upload(void *state, void *memory, const void *host, size_t bytes) {
    ig_gpu_copy copy = {memory, IG_MARGIN, (void *)host, bytes, true};
    return ig_gpu_check(state, transfer(state, &copy), "copying to the device");
}

ig_status ig_gpu_download(void *state, void *host, void *memory, size_t bytes) {
    ig_gpu_copy copy = {memory, IG_MARGIN, host, bytes, false};
    return ig_gpu_check(state, transfer(state, &copy), "copying from the device");
}
