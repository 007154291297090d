/* Loads, maps and saves .npy files. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "exec/io/dtypes.h"
#include "exec/io/npy_header.h"
#include "exec/runtime/profile/recorder.h"
#include "graph/core/check.h"
#include "ingot/exchange.h"
#include "ingot/scope.h"
#include "ingot/shape.h"

static bool read_header(const ig_file *file, ig_npy_header *header) {
    ig_stored_array *array = &header->array;
    struct stat status;
    if (fstat(file->descriptor, &status) != 0)
        return ig_file_fail_system(file, "cannot be read", errno);
    if (!ig_npy_read_header(file, header)) return false;
    array->is_stream = !S_ISREG(status.st_mode);
    size_t needed = array->offset + array->bytes;
    return array->is_stream || (size_t)status.st_size >= needed ||
           ig_file_fail(file,
                        "is truncated: it has %zu bytes, but %s %s needs %zu with the header; copy "
                        "or write it again",
                        (size_t)status.st_size, ig_dtype_name(array->dtype),
                        ig_show_dims(&array->shape).text, needed);
}

/* An array in Fortran order is the transpose of the one in C order that has the reverse shape. */
static ig_tensor *record(const ig_file *file, const ig_npy_header *header, ig_device *device,
                         ig_read_method *method) {
    ig_stored_array array = header->array;
    ig_dims axes = {.rank = array.shape.rank};
    bool transposed = header->fortran_order && axes.rank > 1;
    for (int dim = 0; transposed && dim < axes.rank; dim++) {
        axes.values[dim] = axes.rank - 1 - dim;
        array.shape.values[dim] = header->array.shape.values[axes.values[dim]];
    }
    ig_composite composite = ig_composite_begin(file->op, device);
    ig_tensor *tensor = ig_read_stored(file, &array, device, method);
    return ig_composite_end(composite, transposed ? ig_permute(tensor, axes) : tensor);
}

static ig_tensor *open_npy(const char *op, ig_device *device, const char *path,
                           ig_read_method *method) {
    if (!device) return ig_refuse_null(op);
    if (!ig_check_path(op, path)) return NULL;
    ig_file file = {op, path, open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC)};
    if (file.descriptor < 0) {
        ig_file_fail_system(&file, "cannot be opened", errno);
        return NULL;
    }
    ig_npy_header header = {0};
    ig_tensor *tensor = read_header(&file, &header) ? record(&file, &header, device, method) : NULL;
    close(file.descriptor);
    const char *slash = strrchr(path, '/');
    return ig_name(tensor, slash ? slash + 1 : path);
}

ig_tensor *ig_load_npy(ig_device *device, const char *path) {
    return open_npy("load_npy", device, path, ig_load_stored);
}

ig_tensor *ig_map_npy(ig_device *device, const char *path) {
    return open_npy("map_npy", device, path, ig_map_stored);
}

static ig_status save_from_host(ig_tensor *tensor, const char *path) {
    char header[IG_NPY_MOST_WRITTEN];
    ig_dims shape = ig_shape(tensor);
    size_t bytes = 0;
    const void *data = ig_data(tensor, ig_dtype_of(tensor), &bytes);
    if (!data) return ig_error_status();
    struct iovec parts[] = {{header, ig_npy_write_header(header, ig_dtype_of(tensor), &shape)},
                            {(void *)data, bytes}};
    int64_t start = ig_profile_clock(ig_backend_of(tensor->device));
    ig_status status = ig_file_save("save_npy", path, parts, 2);
    ig_report_since(ig_backend_of(tensor->device), IG_SAVING, start, bytes, NULL);
    return status;
}

ig_status ig_save_npy(ig_tensor *tensor, const char *path) {
    if (!tensor) return ig_fail_null("save_npy");
    if (!ig_check_path("save_npy", path)) return IG_BAD_ARGUMENT;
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
