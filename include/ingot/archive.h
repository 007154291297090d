/* Archives: files of named tensors and metadata, in the formats safetensors and GGUF.
 *
 *     ig_archive *archive = ig_archive_open(context, "model.safetensors");
 *     ig_tensor *weights = ig_archive_tensor(archive, "fc.weight", device);
 *
 * The entries, metadata and texts that an archive lends are valid until it is closed. A NULL
 * archive has none. docs/archives.md states the limits. */
#ifndef INGOT_ARCHIVE_H
#define INGOT_ARCHIVE_H

#include "types.h"

typedef struct ig_archive ig_archive;

/* Reads and checks the header of a file in either format, whatever its name. One that cannot be
 * read, is damaged or is past a limit fails with IG_IO_ERROR. The context owns the archive, which
 * keeps the file open: removing it, or ig_save_safetensors over it, changes nothing. */
IG_API ig_archive *ig_archive_open(ig_context *context, const char *path);

/* Closes an archive before its context does. Its tensors stay valid. NULL is ignored. */
IG_API void ig_archive_close(ig_archive *archive);

/* Reads a tensor at once, into the innermost scope. A block-quantised one of shape [..., columns]
 * comes as u8 [..., columns / the elements in a block, the bytes in a block]. A name that is not
 * there fails with IG_BAD_ARGUMENT, and a tensor that Ingot cannot hold with IG_IO_ERROR. */
IG_API ig_tensor *ig_archive_tensor(ig_archive *archive, const char *name, ig_device *device);

/* The same, but mapped, as by ig_map_npy: only the pages in use are read, and nothing may write to
 * the file or shorten it while a tensor needs it. Unaligned data is loaded instead. */
IG_API ig_tensor *ig_archive_map(ig_archive *archive, const char *name, ig_device *device);

/* What an archive says of one tensor. */
typedef struct ig_archive_entry {
    const char *name;
    const char *format; /* as the file's format calls it: "BF16", "F8_E4M3", "Q4_K" */
    ig_dtype dtype;     /* that it comes as; IG_NO_DTYPE if Ingot cannot hold it */
    ig_dims shape;      /* in elements, not blocks, and row-major in GGUF too */
} ig_archive_entry;

/* All the entries, in the file's order. Their number goes to `count`. */
IG_API const ig_archive_entry *ig_archive_entries(const ig_archive *archive, size_t *count);
/* The entry of that name; or NULL, which is no error. */
IG_API const ig_archive_entry *ig_archive_find(const ig_archive *archive, const char *name);

/* A key and its value, which is one element or an array of them. The elements are numbers, texts or
 * arrays, and the other pointers are NULL. safetensors has only single texts. */
typedef struct ig_metadata {
    const char *key; /* NULL inside an array */
    bool is_array;
    size_t count; /* 1 unless it is an array */
    ig_dtype dtype;
    const void *numbers;      /* of that dtype, which may be bool */
    const char *const *texts; /* each ends in a NUL */
    const size_t *lengths;    /* of the texts, in bytes, since they may also hold NULs */
    const struct ig_metadata *arrays;
} ig_metadata;

/* All the metadata, in the file's order. The number of keys goes to `count`. */
IG_API const ig_metadata *ig_archive_metadata(const ig_archive *archive, size_t *count);
/* The value of that key; or NULL, which is no error. */
IG_API const ig_metadata *ig_archive_value(const ig_archive *archive, const char *key);
/* The key's value if it is a single number, of any dtype, or a single text; or else `otherwise`. */
IG_API double ig_archive_number(const ig_archive *archive, const char *key, double otherwise);
IG_API const char *ig_archive_text(const ig_archive *archive, const char *key,
                                   const char *otherwise);

/* Evaluates tensors of one context and writes them as safetensors, whole or not at all, as
 * ig_save_npy does. `metadata` is NULL, or lists a key, its text, the next key and so on, and then
 * NULL. Names and keys are distinct, and all the texts are UTF-8. */
IG_API IG_MUST_CHECK ig_status ig_save_safetensors(ig_tensor *const *tensors,
                                                   const char *const *names, size_t count,
                                                   const char *const *metadata, const char *path);

#endif
