/* Copies between the host and a device. The bus is several times faster than one core's memcpy, and
 * it reaches only pinned memory. So a large copy is cut into pieces for several threads, each with
 * a pinned stage: while one piece crosses the bus, others are being staged. */
#include <string.h>

#include "exec/gpu/gpu.h"

enum { STAGE_BYTES = 2 << 20, LEAST_STAGED = 4 * STAGE_BYTES };

typedef struct courier {
    const ig_gpu *gpu;
    const ig_gpu_copy *whole;
    atomic_size_t *next; /* the first byte that nobody has taken */
    void *stage;
    int code;
} courier;

static void *carry_pieces(void *job) {
    courier *self = job;
    const ig_gpu_copy *whole = self->whole;
    while (self->code == 0) {
        size_t first = atomic_fetch_add(self->next, STAGE_BYTES);
        if (first >= whole->bytes) break;
        size_t bytes = whole->bytes - first < STAGE_BYTES ? whole->bytes - first : STAGE_BYTES;
        char *host = (char *)whole->host + first;
        ig_gpu_copy piece = {whole->memory, whole->offset + first, self->stage, bytes,
                             whole->to_device};
        if (whole->to_device) memcpy(self->stage, host, bytes);
        self->code = self->gpu->driver->copy(self->gpu->device, &piece);
        if (!whole->to_device && self->code == 0) memcpy(host, self->stage, bytes);
    }
    return NULL;
}

/* How many couriers a copy gets, once they have their stages. */
static int hire(ig_gpu *gpu, const ig_gpu_copy *copy) {
    if (copy->bytes < LEAST_STAGED || gpu->driver->is_pinned(gpu->device, copy->host)) return 0;
    int wanted = gpu->host->settings.threads;
    if (wanted > IG_MOST_WORKERS) wanted = IG_MOST_WORKERS;
    if ((size_t)wanted > copy->bytes / STAGE_BYTES / 2)
        wanted = (int)(copy->bytes / STAGE_BYTES / 2);
    while (gpu->stage_count < wanted &&
           gpu->driver->pin(gpu->device, STAGE_BYTES, &gpu->stages[gpu->stage_count]) == 0)
        gpu->stage_count++;
    return wanted < gpu->stage_count ? wanted : gpu->stage_count;
}

static int transfer(ig_gpu *gpu, const ig_gpu_copy *copy) {
    int count = hire(gpu, copy);
    if (count < 2) return gpu->driver->copy(gpu->device, copy);
    atomic_size_t next = 0;
    courier couriers[IG_MOST_WORKERS];
    for (int i = 0; i < count; i++)
        couriers[i] = (courier){gpu, copy, &next, gpu->stages[i].host, 0};
    ig_gpu_side_by_side(carry_pieces, couriers, sizeof *couriers, count);
    for (int i = 0; i < count; i++)
        if (couriers[i].code) return couriers[i].code;
    return 0;
}

ig_status ig_gpu_upload(void *state, void *memory, const void *host, size_t bytes) {
    ig_gpu_copy copy = {memory, IG_MARGIN, (void *)host, bytes, true};
    return ig_gpu_check(state, transfer(state, &copy), "copying to the device");
}

ig_status ig_gpu_download(void *state, void *host, void *memory, size_t bytes) {
    ig_gpu_copy copy = {memory, IG_MARGIN, host, bytes, false};
    return ig_gpu_check(state, transfer(state, &copy), "copying from the device");
}
