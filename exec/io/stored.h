/* Dense arrays that lie in files, as tensors. */
#ifndef INGOT_EXEC_IO_STORED_H
#define INGOT_EXEC_IO_STORED_H

#include "exec/system/file.h"

typedef struct ig_stored_array {
    ig_dtype dtype;
    ig_dims shape;
    size_t offset, bytes;
    bool swapped;   /* its byte order is not this machine's */
    bool is_stream; /* it comes next from a pipe, and not from its offset */
} ig_stored_array;

/* Both give a tensor on a host, or NULL with the error set. The first reads straight into its
 * buffer. The second maps the file, and loads what cannot be used where it lies. */
typedef ig_tensor *ig_read_method(const ig_file *file, const ig_stored_array *array,
                                  ig_device *host);
ig_read_method ig_load_stored, ig_map_stored;

/* The array on any device, by one of those methods. */
ig_tensor *ig_read_stored(const ig_file *file, const ig_stored_array *array, ig_device *device,
                          ig_read_method *method);

#endif
