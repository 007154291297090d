/* What an archive's header says, in terms that both formats share. The functions that return a bool
 * set the error when they fail. */
#ifndef INGOT_EXEC_IO_ARCHIVE_DIRECTORY_H
#define INGOT_EXEC_IO_ARCHIVE_DIRECTORY_H

#include "exec/io/stored.h"
#include "fuse/arena.h"
#include "ingot/archive.h"

enum {
    IG_ARCHIVE_MOST_HEADER = 100000000, /* bytes, as in the safetensors package */
    IG_ARCHIVE_MOST_NAMES = 1 << 20,    /* of tensors, and of keys */
};

/* How a message shows a name, and ends if the file is damaged. */
#define IG_NAMED "\"%.160s\""
#define IG_FETCH_AGAIN "; download or write it again"

/* The member of a safetensors header that is not a tensor. */
#define IG_METADATA_KEY "__metadata__"

/* Where an entry's data lies. */
typedef struct ig_placement {
    ig_stored_array array;
    const char *obstacle; /* why Ingot cannot hold the tensor; NULL if it can */
} ig_placement;

/* The items of a list, sorted by the name that each begins with. */
typedef struct ig_name_index {
    const void **items;
    size_t count;
} ig_name_index;

typedef struct ig_directory {
    ig_file file;
    size_t file_bytes;
    ig_arena arena; /* holds all that is below */
    ig_archive_entry *entries;
    ig_placement *placements; /* one for each entry */
    ig_metadata *metadata;
    ig_name_index names, keys;
} ig_directory;

/* Zeroed memory from the directory's arena. NULL, with the error set. */
void *ig_directory_allocate(ig_directory *self, size_t count, size_t size);

/* Each makes room for its list, unless the count is past the limit. */
bool ig_directory_reserve_entries(ig_directory *self, uint64_t count);
bool ig_directory_reserve_metadata(ig_directory *self, uint64_t count);

/* Refuses a name or a key that holds a NUL, by which no C string could ask for it. */
bool ig_directory_check_name(const ig_directory *self, const char *name, size_t length);

/* Has an entry come as this dtype and shape, and finds the bytes that they take; SIZE_MAX if that
 * is past any file. */
size_t ig_directory_describe(ig_directory *self, size_t entry, ig_dtype dtype,
                             const ig_dims *shape);

/* Indexes the lists once they are full. Refuses repeated names, and data that overlaps or passes
 * the end. The placements' offsets count from `data_start` until then. */
bool ig_directory_finish(ig_directory *self, size_t data_start);

/* Sorts `count` items of `size` bytes into an index that has room for them. Returns a name that
 * comes twice, or NULL. */
const char *ig_index_names(ig_name_index *index, const void *items, size_t size);
/* The item of that name, or NULL. */
const void *ig_find_name(const ig_name_index *index, const char *name);

/* The readers of the two formats, which fill a directory that has only its file and size. */
bool ig_read_safetensors(ig_directory *self);
bool ig_read_gguf(ig_directory *self);

#endif
