/* Data to and from other programs: NumPy's files, DLPack, and text. */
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

/* Writes the tensor and a newline as NumPy's print does. Past 1,000 elements, only the first and
 * last three along each dimension are read and shown. */
IG_API ig_status ig_print(ig_tensor *tensor, FILE *stream);

#endif
