#include "exec/io/archive/directory.h"

#include <inttypes.h>
#include <stdlib.h>

#include "graph/core/check.h"

void *ig_directory_allocate(ig_directory *self, size_t count, size_t size) {
    void *memory = ig_arena_allocate(&self->arena, count * size);
    if (!memory) ig_fail_memory(self->file.op);
    return memory;
}

static void *reserve(ig_directory *self, ig_name_index *index, uint64_t count, size_t size,
                     const char *what) {
    if (count > IG_ARCHIVE_MOST_NAMES) {
        ig_file_fail(&self->file, "claims %" PRIu64 " %s, and the limit is %d" IG_FETCH_AGAIN,
                     count, what, IG_ARCHIVE_MOST_NAMES);
        return NULL;
    }
    *index = (ig_name_index){ig_directory_allocate(self, count, sizeof *index->items), count};
    return index->items ? ig_directory_allocate(self, count, size) : NULL;
}

bool ig_directory_reserve_entries(ig_directory *self, uint64_t count) {
    self->entries = reserve(self, &self->names, count, sizeof *self->entries, "tensors");
    if (self->entries) self->placements = ig_directory_allocate(self, count, sizeof(ig_placement));
    return self->placements;
}

bool ig_directory_reserve_metadata(ig_directory *self, uint64_t count) {
    self->metadata = reserve(self, &self->keys, count, sizeof *self->metadata, "keys");
    return self->metadata;
}

bool ig_directory_check_name(const ig_directory *self, const char *name, size_t length) {
    return strlen(name) == length ||
           ig_file_fail(&self->file,
                        "has a damaged header: a name has a NUL after " IG_NAMED IG_FETCH_AGAIN,
                        name);
}

size_t ig_directory_describe(ig_directory *self, size_t entry, ig_dtype dtype,
                             const ig_dims *shape) {
    ig_placement *placement = &self->placements[entry];
    int64_t count = 1; /* of the sizes that are not 0 */
    bool is_empty = false, is_huge = false;
    for (int dim = 0; dim < shape->rank; dim++) {
        if (shape->values[dim] == 0)
            is_empty = true;
        else if (__builtin_mul_overflow(count, shape->values[dim], &count) ||
                 count > IG_MAX_ELEMENTS)
            is_huge = true;
    }
    if (is_huge) placement->obstacle = "has over 2^40 elements";
    self->entries[entry].dtype = placement->array.dtype = is_huge ? IG_NO_DTYPE : dtype;
    placement->array.shape = *shape;
    return is_empty ? 0 : is_huge ? SIZE_MAX : (size_t)count * ig_dtype_size(dtype);
}

static const char *name_at(const void *slot) { return **(const char *const *const *)slot; }

static int compare_names(const void *a, const void *b) { return strcmp(name_at(a), name_at(b)); }

const char *ig_index_names(ig_name_index *index, const void *items, size_t size) {
    if (index->count == 0) return NULL;
    for (size_t i = 0; i < index->count; i++) index->items[i] = (const char *)items + i * size;
    qsort(index->items, index->count, sizeof *index->items, compare_names);
    for (size_t i = 1; i < index->count; i++)
        if (compare_names(&index->items[i - 1], &index->items[i]) == 0)
            return name_at(&index->items[i]);
    return NULL;
}

const void *ig_find_name(const ig_name_index *index, const char *name) {
    if (!name || index->count == 0) return NULL;
    const void *wanted = &name;
    const void **found = bsearch(&wanted, index->items, index->count, sizeof *found, compare_names);
    return found ? *found : NULL;
}

static const char *name_of(const ig_directory *self, const ig_placement *placement) {
    return self->entries[placement - self->placements].name;
}

static bool place(const ig_directory *self, ig_placement *placement, size_t data_start) {
    ig_stored_array *array = &placement->array;
    size_t end;
    if (__builtin_add_overflow(array->offset, data_start, &array->offset) ||
        __builtin_add_overflow(array->offset, array->bytes, &end) || end > INT64_MAX)
        return ig_file_fail(&self->file,
                            "has a damaged header: " IG_NAMED
                            " passes the end of any file" IG_FETCH_AGAIN,
                            name_of(self, placement));
    return end <= self->file_bytes || ig_file_fail(&self->file,
                                                   "is truncated: it has %zu bytes, but " IG_NAMED
                                                   " passes the end, to byte %zu" IG_FETCH_AGAIN,
                                                   self->file_bytes, name_of(self, placement), end);
}

/* Ties keep the file's order, which qsort does not promise. */
static int compare_offsets(const void *a, const void *b) {
    const ig_placement *first = *(const ig_placement *const *)a;
    const ig_placement *second = *(const ig_placement *const *)b;
    if (first->array.offset == second->array.offset) return (first > second) - (first < second);
    return first->array.offset < second->array.offset ? -1 : 1;
}

/* It sorts in the room of the index of names, which is filled afterwards. */
static bool check_apart(const ig_directory *self) {
    const void **sorted = self->names.items;
    size_t count = 0;
    for (size_t i = 0; i < self->names.count; i++)
        if (self->placements[i].array.bytes) sorted[count++] = &self->placements[i];
    qsort(sorted, count, sizeof *sorted, compare_offsets);
    for (size_t i = 1; i < count; i++) {
        const ig_placement *first = sorted[i - 1], *second = sorted[i];
        if (first->array.offset + first->array.bytes > second->array.offset)
            return ig_file_fail(&self->file,
                                "has a damaged header: the data of " IG_NAMED " and " IG_NAMED
                                " overlap" IG_FETCH_AGAIN,
                                name_of(self, first), name_of(self, second));
    }
    return true;
}

bool ig_directory_finish(ig_directory *self, size_t data_start) {
    for (size_t i = 0; i < self->names.count; i++)
        if (!place(self, &self->placements[i], data_start)) return false;
    if (!check_apart(self)) return false;
    const char *repeated = ig_index_names(&self->names, self->entries, sizeof *self->entries);
    if (!repeated) repeated = ig_index_names(&self->keys, self->metadata, sizeof *self->metadata);
    return !repeated ||
           ig_file_fail(&self->file,
                        "has a damaged header: " IG_NAMED " comes twice" IG_FETCH_AGAIN, repeated);
}
