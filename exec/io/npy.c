/* Loads, maps and saves .npy files. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "exec/io/dtypes.h"
#include "exec/io/npy_header.h"
#include "exec/runtime/context.h"
#include "graph/core/check.h"
#include "ingot/exchange.h"
#include "ingot/shape.h"

enum {
    PIECE_BYTES = 256 << 10, /* is still in L2 when its bytes are normalised */
    PIPE_BYTES = 1 << 20,    /* the most that Linux grants anyone by default */
    RUN = 64,                /* a loop of known length is vectorised at any level of optimisation */
    ENDED_EARLY = -1,
};

typedef struct reader {
    ig_file file;
    ig_npy_header header; /* with the shape reversed, in Fortran order */
    bool is_regular;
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
    const ig_npy_header *header = &self->header;
    if (self->error) return;
    size_t first = (size_t)index * PIECE_BYTES, left = header->data_bytes - first;
    size_t bytes = left < PIECE_BYTES ? left : PIECE_BYTES;
    char *piece = self->data + first;
    ssize_t got =
        ig_file_read(&self->file, piece, bytes,
                     self->is_regular ? (off_t)(header->data_offset + first) : IG_FILE_NEXT);
    if (got != (ssize_t)bytes)
        self->error = got < 0 ? errno : ENDED_EARLY;
    else if (header->dtype == IG_BOOL)
        normalise_bools(piece, bytes);
    else if (header->swapped)
        swaps[ig_width(header->dtype)](piece, bytes);
}

static bool read_data(reader *self, const ig_backend *host) {
    int64_t pieces = (int64_t)((self->header.data_bytes - 1) / PIECE_BYTES + 1);
    if (!self->is_regular && pieces > 1) fcntl(self->file.descriptor, F_SETPIPE_SZ, PIPE_BYTES);
    if (self->is_regular && pieces > 1 && ig_may_run_parallel(host))
        host->executor->parallel_for(host->state, pieces, read_piece, self);
    else
        for (int64_t piece = 0; piece < pieces && !self->error; piece++) read_piece(self, piece, 0);
    if (self->error == ENDED_EARLY)
        return ig_file_fail(&self->file,
                            "is truncated: it ended before its %zu bytes of data; check the "
                            "program that writes it",
                            self->header.data_bytes);
    return !self->error || ig_file_fail_system(&self->file, "cannot be read", self->error);
}

static ig_tensor *load(reader *self, ig_device *host) {
    const ig_npy_header *header = &self->header;
    ig_block *block = NULL;
    if (header->data_bytes) {
        block = ig_backend_allocate(ig_backend_of(host), header->data_bytes, self->file.op);
        if (!block) return NULL;
        self->data = block->memory;
        if (!read_data(self, ig_backend_of(host))) {
            ig_block_release(block);
            return NULL;
        }
    }
    return ig_record_block(self->file.op, host, header->dtype, &header->shape, block);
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

static ig_tensor *map(reader *self, ig_device *host) {
    const ig_npy_header *header = &self->header;
    if (!self->is_regular || header->swapped || header->data_bytes == 0 ||
        header->data_offset % ig_dtype_size(header->dtype))
        return load(self, host);
    mapping *mapped = malloc(sizeof *mapped);
    if (!mapped) {
        ig_fail_memory(self->file.op);
        return NULL;
    }
    mapped->bytes = header->data_offset + header->data_bytes;
    mapped->start = mmap(NULL, mapped->bytes, PROT_READ, MAP_SHARED, self->file.descriptor, 0);
    if (mapped->start == MAP_FAILED) {
        free(mapped);
        return load(self, host);
    }
    ig_tensor *tensor = ig_wrap(host, header->dtype, header->shape, IG_NO_DIMS,
                                mapped->start + header->data_offset, unmap, mapped);
    if (!tensor) unmap(mapped);
    return tensor;
}

static bool read_header(reader *self) {
    const ig_npy_header *header = &self->header;
    struct stat status;
    if (fstat(self->file.descriptor, &status) != 0)
        return ig_file_fail_system(&self->file, "cannot be read", errno);
    if (!ig_npy_read_header(&self->file, &self->header)) return false;
    self->is_regular = S_ISREG(status.st_mode);
    size_t needed = header->data_offset + header->data_bytes;
    return !self->is_regular || (size_t)status.st_size >= needed ||
           ig_file_fail(&self->file,
                        "is truncated: it has %zu bytes, but %s %s needs %zu with the header; copy "
                        "or write it again",
                        (size_t)status.st_size, ig_dtype_name(header->dtype),
                        ig_show_dims(&header->shape).text, needed);
}

typedef ig_tensor *read_method(reader *self, ig_device *host);

/* An array in Fortran order is the transpose of the one in C order that has the reverse shape. */
static ig_tensor *record(reader *self, ig_device *device, read_method *method) {
    ig_dims shape = self->header.shape, axes = {.rank = shape.rank};
    bool transposed = self->header.fortran_order && shape.rank > 1;
    for (int dim = 0; transposed && dim < shape.rank; dim++) {
        axes.values[dim] = shape.rank - 1 - dim;
        self->header.shape.values[dim] = shape.values[axes.values[dim]];
    }
    ig_device *host = ig_host_for(device);
    ig_composite composite = ig_composite_begin(self->file.op, device);
    ig_tensor *tensor = host ? method(self, host) : NULL;
    if (host != device) tensor = ig_to_device(tensor, device);
    return ig_composite_end(composite, transposed ? ig_permute(tensor, axes) : tensor);
}

static ig_tensor *open_npy(const char *op, ig_device *device, const char *path,
                           read_method *method) {
    if (!device) return ig_refuse_null(op);
    if (!path) return ig_refuse("%s: the path is NULL; pass a file's name", op);
    reader self = {.file = {op, path, open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC)}};
    if (self.file.descriptor < 0) {
        ig_file_fail_system(&self.file, "cannot be opened", errno);
        return NULL;
    }
    ig_tensor *tensor = read_header(&self) ? record(&self, device, method) : NULL;
    close(self.file.descriptor);
    return tensor;
}

ig_tensor *ig_load_npy(ig_device *device, const char *path) {
    return open_npy("load_npy", device, path, load);
}

ig_tensor *ig_map_npy(ig_device *device, const char *path) {
    return open_npy("map_npy", device, path, map);
}

static ig_status save_from_host(ig_tensor *tensor, const char *path) {
    char header[IG_NPY_MOST_WRITTEN];
    ig_dims shape = ig_shape(tensor);
    size_t bytes = 0;
    const void *data = ig_data(tensor, ig_dtype_of(tensor), &bytes);
    if (!data) return ig_error_status();
    struct iovec parts[] = {{header, ig_npy_write_header(header, ig_dtype_of(tensor), &shape)},
                            {(void *)data, bytes}};
    return ig_file_save("save_npy", path, parts, 2);
}

ig_status ig_save_npy(ig_tensor *tensor, const char *path) {
    if (!tensor) return ig_fail_null("save_npy");
    if (!path) return ig_fail(IG_BAD_ARGUMENT, "save_npy: the path is NULL; pass a file's name");
    if (!ig_foreign_dtypes[IG_DTYPE_INDEX(tensor->header.dtype)].npy_code)
        return ig_fail(IG_BAD_ARGUMENT, "save_npy: NumPy has no dtype for %s; cast it first",
                       ig_show(tensor).text);
    if (ig_is_host(tensor->device)) return save_from_host(tensor, path);
    /* ig_data would keep its host copy for as long as the tensor lives. */
    ig_composite composite = ig_composite_begin("save_npy", tensor->device);
    ig_tensor *copy = ig_to_device(tensor, ig_host_for(tensor->device));
    ig_status status = save_from_host(copy, path);
    ig_composite_end_all(composite, NULL, 0);
    return status;
}
