/* Tensors around strided memory that the library did not lay out. */
#ifndef INGOT_EXEC_RUNTIME_CALLS_INPUT_H
#define INGOT_EXEC_RUNTIME_CALLS_INPUT_H

#include "exec/runtime/context.h"

/* Where strided elements lie within the run of memory from the lowest of them to the highest. */
typedef struct ig_host_range {
    bool dense;
    int64_t extent, offset;
    int64_t strides[IG_MAX_RANK];
} ig_host_range;

/* Finds the span of `count` elements, unless it would be longer than any tensor. */
bool ig_find_span(const ig_dims *shape, const ig_dims *strides, int64_t count,
                  ig_host_range *found);

/* The same for the elements at `data`, which it may refuse on behalf of the call `name`. */
bool ig_check_span(const char *name, ig_dtype dtype, const ig_dims *shape, const ig_dims *strides,
                   int64_t count, const void *data, ig_host_range *found);

/* Records those elements, in a block that starts with the span and is taken over even if this
 * fails. It may make several nodes, so it belongs in a composite. */
ig_tensor *ig_record_span(ig_device *device, ig_dtype dtype, const ig_dims *shape,
                          const ig_host_range *found, ig_block *block);

#endif
