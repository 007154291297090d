/* The calls that bring data to a device. */
#include "exec/runtime/calls/input.h"

#include <inttypes.h>

#include "exec/runtime/run/job.h"
#include "graph/core/check.h"
#include "ingot/elementwise.h"
#include "ingot/shape.h"

/* A move between two devices that are not hosts goes through the CPU. */
static ig_tensor *record_move(const char *name, ig_tensor *tensor, ig_device *device) {
    if (!tensor || tensor->device == device) return tensor;
    if (!ig_is_host(tensor->device) && !ig_is_host(device)) {
        ig_device *host = ig_host_for(device);
        tensor = host ? ig_record_transfer(name, tensor, host) : NULL;
    }
    return ig_record_transfer(name, tensor, device);
}

ig_tensor *ig_to_device(ig_tensor *tensor, ig_device *device) {
    if (!tensor || !device) {
        ig_fail_null("to_device");
        return NULL;
    }
    if (tensor->device->graph != device->graph)
        return ig_refuse("to_device: %s and the device %s are of different contexts; read the "
                         "tensor, and pass its bytes to ig_from_data",
                         ig_show(tensor).text, device->name);
    /* Like every op, this gives a tensor of the innermost scope, even if nothing moves. */
    if (tensor->device == device) return ig_reshape(tensor, ig_shape(tensor));
    ig_composite composite = ig_composite_begin("to_device", device);
    return ig_composite_end(composite, record_move("to_device", tensor, device));
}

/* The number of elements, or -1 if the arguments are refused. */
static int64_t check_input(const char *name, const ig_device *device, ig_dtype dtype,
                           const ig_dims *shape, const void *data) {
    if (!device) {
        ig_fail_null(name);
        return -1;
    }
    int64_t count = ig_check_dtype(name, dtype) ? ig_check_shape(name, shape) : -1;
    if (count <= 0 || data) return count;
    ig_refuse("%s: the data for %s %s is NULL; pass its address", name, ig_dtype_name(dtype),
              ig_show_dims(shape).text);
    return -1;
}

ig_tensor *ig_record_block(const char *name, ig_device *device, ig_dtype dtype,
                           const ig_dims *shape, ig_block *block) {
    ig_contents *contents = ig_contents_new(&ig_backend_of(device)->memory);
    if (!contents) {
        ig_block_release(block);
        ig_fail_memory(name);
        return NULL;
    }
    contents->block = block;
    ig_tensor *tensor = ig_record_source(name, device, dtype, shape, &contents->storage);
    if (!tensor) {
        ig_contents_release(contents);
        return NULL;
    }
    ig_node_finish(tensor);
    ig_count_data(tensor);
    return tensor;
}

static ig_tensor *record_copy(ig_device *device, ig_dtype dtype, const ig_dims *shape,
                              const void *data, size_t size) {
    if (!device) return NULL;
    ig_backend *backend = ig_backend_of(device);
    ig_block *block = NULL;
    if (size) {
        block = ig_backend_allocate(backend, size, "from_data");
        if (!block) return NULL;
        if (dtype == IG_BOOL) {
            ig_upload_bools(backend, block, data, size);
        } else if (ig_upload(backend, block, data, size) != IG_OK) {
            ig_block_release(block);
            return NULL;
        }
    }
    return ig_record_block("from_data", device, dtype, shape, block);
}

ig_tensor *ig_from_data(ig_device *device, ig_dtype dtype, ig_dims shape, const void *data,
                        size_t size) {
    int64_t count = check_input("from_data", device, dtype, &shape, data);
    if (count < 0) return NULL;
    if (size != (size_t)(count * ig_width(dtype)))
        return ig_refuse("from_data: %s %s takes %" PRId64 " bytes, but the size is %zu; give the "
                         "size in bytes of exactly those elements",
                         ig_dtype_name(dtype), ig_show_dims(&shape).text, count * ig_width(dtype),
                         size);
    /* A busy device gets its data later, so as not to wait. An idle one casts its own bools. */
    bool is_idle = ig_queue_is_idle(&ig_backend_of(device)->queue);
    if (ig_is_host(device) || (dtype != IG_BOOL && is_idle))
        return record_copy(device, dtype, &shape, data, size);
    ig_composite composite = ig_composite_begin("from_data", device);
    if (is_idle)
        return ig_composite_end(composite,
                                ig_cast(record_copy(device, IG_U8, &shape, data, size), IG_BOOL));
    ig_tensor *staged = record_copy(ig_host_for(device), dtype, &shape, data, size);
    return ig_composite_end(composite, record_move("from_data", staged, device));
}

bool ig_find_span(const ig_dims *shape, const ig_dims *strides, int64_t count,
                  ig_host_range *found) {
    *found = (ig_host_range){.dense = true, .extent = count};
    if (strides->rank == 0 || count == 0) return true;
    ig_wide extent = 1;
    int64_t dense_stride = 1;
    for (int dim = shape->rank - 1; dim >= 0; dense_stride *= shape->values[dim--]) {
        if (shape->values[dim] == 1) continue;
        ig_wide span = (ig_wide)strides->values[dim] * (shape->values[dim] - 1);
        extent += span < 0 ? -span : span;
        if (extent > IG_MAX_ELEMENTS) return false;
        if (span < 0) found->offset -= (int64_t)span;
        found->strides[dim] = strides->values[dim];
        found->dense &= strides->values[dim] == dense_stride;
    }
    found->extent = (int64_t)extent;
    return true;
}

bool ig_check_span(const char *name, ig_dtype dtype, const ig_dims *shape, const ig_dims *strides,
                   int64_t count, const void *data, ig_host_range *found) {
    if (strides->rank != 0 && strides->rank != shape->rank) {
        ig_refuse(
            "%s: the shape %s has %d dimensions, but there are %d strides; give one for each, "
            "or IG_NO_DIMS for dense memory",
            name, ig_show_dims(shape).text, shape->rank, strides->rank);
        return false;
    }
    uintptr_t width = (uintptr_t)ig_width(dtype);
    if (count && (uintptr_t)data % width) {
        ig_refuse("%s: %p is not aligned to the %d bytes of %s; ig_from_data and ig_read take any "
                  "address",
                  name, data, ig_width(dtype), ig_dtype_name(dtype));
        return false;
    }
    if (ig_find_span(shape, strides, count, found) &&
        (uintptr_t)found->offset * width <= (uintptr_t)data &&
        (uintptr_t)(found->extent - found->offset) * width <= UINTPTR_MAX - (uintptr_t)data)
        return true;
    ig_refuse("%s: the shape %s with strides %s reaches over 2^40 elements, or out of the address "
              "space; give strides in elements",
              name, ig_show_dims(shape).text, ig_show_dims(strides).text);
    return false;
}

/* A bool may come as any byte, and borrowed memory cannot be normalised, so it is cast from u8. */
ig_tensor *ig_record_span(ig_device *device, ig_dtype dtype, const ig_dims *shape,
                          const ig_host_range *found, ig_block *block) {
    ig_tensor *tensor = ig_record_block("wrap", device, dtype == IG_BOOL ? IG_U8 : dtype,
                                        found->dense ? shape : &IG_DIMS(found->extent), block);
    if (!tensor) return NULL;
    ig_contents_of(tensor)->is_raw_bools = found->dense && dtype == IG_BOOL;
    if (!found->dense)
        tensor = ig_record_view("wrap", tensor, shape, found->offset, found->strides);
    return dtype == IG_BOOL ? ig_cast(tensor, IG_BOOL) : tensor;
}

ig_tensor *ig_wrap(ig_device *device, ig_dtype dtype, ig_dims shape, ig_dims strides,
                   const void *data, void (*on_release)(void *user), void *user) {
    int64_t count = check_input("wrap", device, dtype, &shape, data);
    ig_host_range found;
    if (count < 0 || !ig_check_span("wrap", dtype, &shape, &strides, count, data, &found))
        return NULL;
    ig_device *host = ig_host_for(device);
    if (!host) return NULL;
    ig_block *block =
        ig_block_borrow(count ? (const char *)data - found.offset * ig_width(dtype) : NULL);
    if (!block) {
        ig_fail_memory("wrap");
        return NULL;
    }
    block->bytes = (size_t)(found.extent * ig_width(dtype));
    ig_composite composite = ig_composite_begin("wrap", device);
    /* Bools go to another device as bytes, and are cast there. */
    ig_dtype moved = dtype == IG_BOOL && host != device ? IG_U8 : dtype;
    ig_tensor *tensor = ig_record_span(host, moved, &shape, &found, ig_block_hold(block));
    tensor = record_move("wrap", tensor, device);
    tensor = ig_composite_end(composite, moved == dtype ? tensor : ig_cast(tensor, dtype));
    if (tensor) {
        block->on_release = on_release;
        block->user = user;
    }
    ig_block_release(block);
    return tensor;
}
