/* Data going in and out. Reading a tensor is what runs the ops recorded beneath it.
 *
 * Host data is dense and row-major unless a call says otherwise. A read that fails with
 * IG_DATA_FAULT fails the same way each time, as does a read of anything computed from that tensor.
 * After any other failure the tensor is still pending, and the same read may succeed later. */
#ifndef INGOT_READ_H
#define INGOT_READ_H

#include "types.h"

/* A tensor with a copy of `data`, made at once. `size` is in bytes, and must be exactly what the
 * dtype and shape need. For bool, any byte but 0 is true. */
IG_API ig_tensor *ig_from_data(ig_device *device, ig_dtype dtype, ig_dims shape, const void *data,
                               size_t size);

/* A tensor that borrows host memory, and never writes it. Element `i` is at `data` plus
 * i . strides; strides count elements and may be negative or 0, and IG_NO_DIMS means dense. `data`
 * must be aligned to its elements.
 *
 * The memory must not change until `on_release(user)` runs; wrap it again for new contents.
 * `on_release` may be NULL. It runs once, inside a later call on this context, and must not call
 * into the context itself. If ig_wrap fails it never runs, and the memory stays the caller's. */
IG_API ig_tensor *ig_wrap(ig_device *device, ig_dtype dtype, ig_dims shape, ig_dims strides,
                          const void *data, void (*on_release)(void *user), void *user);

/* Records a move to another device of the same context. */
IG_API ig_tensor *ig_to_device(ig_tensor *tensor, ig_device *device);

/* Evaluates the tensor and copies it out. `dtype` and `size`, in bytes, must be exactly the
 * tensor's. If the read fails, `data` is left as it was. */
IG_API IG_MUST_CHECK ig_status ig_read(ig_tensor *tensor, ig_dtype dtype, void *data, size_t size);

/* Computes x straight into host memory, laid out as for ig_wrap, and writes nothing between its
 * elements. `dtype` must be x's. Strides that give two elements one place are refused. The result
 * is not stored, so reading x again computes it again. After a data fault the elements in `data`
 * are unspecified; after any other failure they are as they were.
 *
 * The memory may also be wrapped as an input of x. It is then written only once x is complete, and
 * the tensors that wrap it must not be used afterwards. */
IG_API IG_MUST_CHECK ig_status ig_read_into(ig_tensor *x, ig_dtype dtype, void *data,
                                            ig_dims strides);

/* Evaluates the tensor and lends its bytes, which are valid for as long as the tensor is. A CPU
 * tensor is not copied. `size` may be NULL. Returns NULL only on failure, and then the size is
 * 0. */
IG_API const void *ig_data(ig_tensor *tensor, ig_dtype dtype, size_t *size);

/* Plans tensors of one context together, so that they share work, and waits for them. If some of
 * them fault it returns the first fault, and the others can still be read. */
IG_API ig_status ig_eval(ig_tensor *const *tensors, size_t count);

/* A read in flight. */
typedef struct ig_future ig_future;

/* Starts an ig_read and returns at once. `data` must be left alone until the future is ready.
 * Meanwhile the caller may record, read other tensors, or release this one. */
IG_API IG_MUST_CHECK ig_future *ig_read_async(ig_tensor *tensor, ig_dtype dtype, void *data,
                                              size_t size);

/* Whether ig_future_wait would return without waiting; true for NULL. */
IG_API bool ig_future_ready(ig_future *future);

/* Waits for the read, frees the future, and returns what ig_read would have. Futures may be waited
 * for in any order. */
IG_API ig_status ig_future_wait(ig_future *future);

#endif
