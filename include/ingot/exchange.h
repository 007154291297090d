/* Data to and from other programs: NumPy's files, DLPack, Arrow, and text. */
#ifndef INGOT_EXCHANGE_H
#define INGOT_EXCHANGE_H

#include <stdio.h>

#include "types.h"

/* Reads the first array of a .npy file or pipe, at once, so a later change to the file cannot reach
 * the tensor. A file that cannot be read, is damaged or has a dtype that Ingot lacks fails with
 * IG_IO_ERROR. */
IG_API ig_tensor *ig_load_npy(ig_device *device, const char *path);

/* Like ig_load_npy, but maps the file, so only the pages in use are read. Nothing may write to it
 * or shorten it while a tensor needs it; removing it, and ig_save_npy over it, are safe. What
 * cannot be used where it lies (a pipe, swapped bytes, unaligned data) is loaded instead. */
IG_API ig_tensor *ig_map_npy(ig_device *device, const char *path);

/* Evaluates the tensor and writes the bytes that np.save would for a C-ordered array, to exactly
 * this path. A file is replaced whole or not at all, and keeps its permissions. Symbolic links are
 * followed. Pipes, devices and names such as /dev/stdout are written to directly. */
IG_API IG_MUST_CHECK ig_status ig_save_npy(ig_tensor *tensor, const char *path);

/* DLPack's own header defines these. It may be included before this one, after it, or never. */
struct DLManagedTensorVersioned;
struct DLManagedTensor;

/* A tensor over the memory of a DLPack 1.x tensor, on the "cpu" or "cuda" device that has it. The
 * memory is never written, and must not change until the deleter is called: once, inside a later
 * call on this context. If this fails, `managed` stays the caller's to delete.
 *
 * For CUDA, it first waits for the work on all of the GPU's streams. */
IG_API ig_tensor *ig_from_dlpack(ig_context *context, struct DLManagedTensorVersioned *managed);
/* The same for DLPack 0.x. */
IG_API ig_tensor *ig_from_dlpack_unversioned(ig_context *context, struct DLManagedTensor *managed);

/* Evaluates a CPU or CUDA tensor and lends its memory, marked read-only and ready for any stream.
 * A view of an evaluated tensor is lent with its strides, unless one is negative.
 *
 * The memory stays valid and unchanged until the result's deleter is called: once, on any thread,
 * even after ig_context_free. If the memory was itself borrowed, by ig_wrap or ig_from_dlpack, its
 * release waits for that too, and may run inside the deleter. */
IG_API IG_MUST_CHECK struct DLManagedTensorVersioned *ig_to_dlpack(ig_tensor *tensor);
/* The same for DLPack 0.x, which JAX asks for. Such consumers may refuse strides, so a view that is
 * not dense is evaluated first. Nothing marks the memory read-only, but it must not be written. */
IG_API IG_MUST_CHECK struct DLManagedTensor *ig_to_dlpack_unversioned(ig_tensor *tensor);

/* Arrow's C data interface defines these, and its header too may be included anywhere or never. */
struct ArrowSchema;
struct ArrowArray;

/* A rank-1 "cpu" tensor over the memory of an Arrow array of bools, integers or floats. Other types
 * are refused. Bools, which Arrow keeps as bits, are unpacked where they are used.
 *
 * `*valid` is set to a bool tensor that is false at the nulls, where the values mean nothing. With
 * NULL for `valid`, an array that has nulls is refused.
 *
 * The array is moved: its `release` becomes NULL, and the producer's is called once: inside this
 * call or a later one on the context, or the release of an export that lends the memory. If this
 * fails, the array stays the caller's. The schema always does. */
IG_API ig_tensor *ig_from_arrow(ig_context *context, const struct ArrowSchema *schema,
                                struct ArrowArray *array, ig_tensor **valid);

/* Evaluates a rank-1 tensor other than bf16, and fills in an Arrow schema and array that lend its
 * memory as ig_to_dlpack does; a GPU's is first copied to the CPU. It is null where the bools
 * `valid`, of x's shape, are false; NULL means nowhere. The caller releases both. If this fails,
 * neither is written. */
IG_API IG_MUST_CHECK ig_status ig_to_arrow(ig_tensor *x, ig_tensor *valid,
                                           struct ArrowSchema *schema, struct ArrowArray *array);

/* Writes the tensor and a newline as NumPy's print does. Past 1,000 elements, only the first and
 * last three along each dimension are read and shown. */
IG_API ig_status ig_print(ig_tensor *tensor, FILE *stream);

#endif
