#include "exec/io/stored.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "exec/runtime/profile/recorder.h"

enum {
    PIECE_BYTES = 256 << 10, /* is still in L2 when its bytes are normalised */
    PIPE_BYTES = 1 << 20,    /* the most that Linux grants anyone by default */
    RUN = 64,                /* a loop of known length is vectorised at any level of optimisation */
    ENDED_EARLY = -1,
};

typedef struct reader {
    const ig_file *file;
    const ig_stored_array *array;
    char *data;
    atomic_int error; /* an errno, or ENDED_EARLY */
} reader;

#define DEFINE_NORMALISER(name, type, normalised)                                                  \
    static void name(void *data, size_t bytes) {                                                   \
        type *x = data, *end = x + bytes / sizeof *x;                                              \
        for (; end - x >= RUN; x += RUN)                                                           \
            for (int i = 0; i < RUN; i++) x[i] = normalised(x[i]);                                 \
        for (; x < end; x++) *x = normalised(*x);                                                  \
    }

DEFINE_NORMALISER(normalise_bools, uint8_t, (bool))
DEFINE_NORMALISER(swap_16, uint16_t, __builtin_bswap16)
DEFINE_NORMALISER(swap_32, uint32_t, __builtin_bswap32)
DEFINE_NORMALISER(swap_64, uint64_t, __builtin_bswap64)

static void read_piece(void *job, int64_t index, int thread) {
    static void (*const swaps[])(void *, size_t) = {[2] = swap_16, [4] = swap_32, [8] = swap_64};
    (void)thread;
    reader *self = job;
    const ig_stored_array *array = self->array;
    if (self->error) return;
    size_t first = (size_t)index * PIECE_BYTES, left = array->bytes - first;
    size_t bytes = left < PIECE_BYTES ? left : PIECE_BYTES;
    char *piece = self->data + first;
    ssize_t got = ig_file_read(self->file, piece, bytes,
                               array->is_stream ? IG_FILE_NEXT : (off_t)(array->offset + first));
    if (got != (ssize_t)bytes)
        self->error = got < 0 ? errno : ENDED_EARLY;
    else if (array->dtype == IG_BOOL)
        normalise_bools(piece, bytes);
    else if (array->swapped)
        swaps[ig_width(array->dtype)](piece, bytes);
}

static bool read_data(reader *self, const ig_backend *host) {
    int64_t pieces = (int64_t)((self->array->bytes - 1) / PIECE_BYTES + 1);
    if (self->array->is_stream && pieces > 1)
        fcntl(self->file->descriptor, F_SETPIPE_SZ, PIPE_BYTES);
    if (!self->array->is_stream && pieces > 1 && ig_may_run_parallel(host))
        host->executor->parallel_for(host->state, pieces, read_piece, self);
    else
        for (int64_t piece = 0; piece < pieces && !self->error; piece++) read_piece(self, piece, 0);
    if (self->error == ENDED_EARLY)
        return ig_file_fail(self->file,
                            "is truncated: it ended before its %zu bytes of data; check the "
                            "program that writes it",
                            self->array->bytes);
    return !self->error || ig_file_fail_system(self->file, "cannot be read", self->error);
}

ig_tensor *ig_load_stored(const ig_file *file, const ig_stored_array *array, ig_device *host) {
    ig_block *block = NULL;
    if (array->bytes) {
        block = ig_backend_allocate(ig_backend_of(host), array->bytes, file->op);
        if (!block) return NULL;
        int64_t start = ig_profile_clock(ig_backend_of(host));
        if (!read_data(&(reader){file, array, block->memory, 0}, ig_backend_of(host))) {
            ig_block_release(block);
            return NULL;
        }
        ig_report_since(ig_backend_of(host), IG_LOADING, start, array->bytes, NULL);
    }
    return ig_record_block(file->op, host, array->dtype, &array->shape, block);
}

typedef struct mapping {
    char *start;
    size_t bytes;
} mapping;

static void unmap(void *user) {
    mapping *mapped = user;
    munmap(mapped->start, mapped->bytes);
    free(mapped);
}

/* A file that has shrunk since its header was read would raise SIGBUS, where loading says why. */
static bool can_map(const ig_file *file, const ig_stored_array *array) {
    struct stat status;
    return !array->is_stream && !array->swapped && array->bytes &&
           array->offset % ig_dtype_size(array->dtype) == 0 &&
           fstat(file->descriptor, &status) == 0 &&
           (size_t)status.st_size >= array->offset + array->bytes;
}

ig_tensor *ig_map_stored(const ig_file *file, const ig_stored_array *array, ig_device *host) {
    if (!can_map(file, array)) return ig_load_stored(file, array, host);
    mapping *mapped = malloc(sizeof *mapped);
    if (!mapped) {
        ig_fail_memory(file->op);
        return NULL;
    }
    size_t lead = array->offset % (size_t)sysconf(_SC_PAGESIZE);
    mapped->bytes = lead + array->bytes;
    mapped->start = mmap(NULL, mapped->bytes, PROT_READ, MAP_SHARED, file->descriptor,
                         (off_t)(array->offset - lead));
    if (mapped->start == MAP_FAILED) {
        free(mapped);
        return ig_load_stored(file, array, host);
    }
    ig_tensor *tensor =
        ig_wrap(host, array->dtype, array->shape, IG_NO_DIMS, mapped->start + lead, unmap, mapped);
    if (!tensor) unmap(mapped);
    if (tensor && tensor->storage) ig_contents_of(tensor)->block->is_mapped = true;
    return tensor;
}

ig_tensor *ig_read_stored(const ig_file *file, const ig_stored_array *array, ig_device *device,
                          ig_read_method *method) {
    ig_device *host = ig_host_for(device);
    ig_composite composite = ig_composite_begin(file->op, device);
    ig_tensor *tensor = host ? method(file, array, host) : NULL;
    return ig_composite_end(composite, host == device ? tensor : ig_to_device(tensor, device));
}
