/* Reads the header of a safetensors file: its length in 8 bytes, and a JSON object that gives each
 * tensor's dtype, shape and range in the bytes that follow. */
#include <inttypes.h>
#include <stdlib.h>

#include "exec/io/archive/directory.h"
#include "exec/io/dtypes.h"
#include "exec/io/json.h"
#include "graph/core/check.h"

typedef struct reader {
    ig_directory *directory;
    ig_json json;
} reader;

static const char *text_of(reader *self, const jsmntok_t *token, size_t *length) {
    const char *text = ig_json_text(&self->json, token, &self->directory->arena, length);
    if (!text) ig_fail_memory(self->directory->file.op);
    return text;
}

static const char *name_of(reader *self, const jsmntok_t *token) {
    size_t length;
    const char *name = text_of(self, token, &length);
    return name && ig_directory_check_name(self->directory, name, length) ? name : NULL;
}

static bool fail_lacking(const reader *self, const char *name, const char *wanted) {
    return ig_file_fail(&self->directory->file,
                        "has a damaged header: " IG_NAMED " lacks %s" IG_FETCH_AGAIN, name, wanted);
}

/* A list of counts. Of a longer one than `counts` holds, it keeps the first few. */
static bool read_counts(const reader *self, const jsmntok_t *list, ig_dims *counts) {
    counts->rank = 0;
    for (int i = 0; list && i < list->size; i++) {
        int64_t count;
        if (!ig_json_count(&self->json, list + 1 + i, &count)) return false;
        if (i < IG_MAX_RANK) counts->values[counts->rank++] = count;
    }
    return list;
}

static bool check_size(const reader *self, size_t index) {
    const ig_archive_entry *entry = &self->directory->entries[index];
    ig_placement *placement = &self->directory->placements[index];
    ig_dtype dtype = ig_dtype_from_safetensors(entry->format);
    if (!dtype) placement->obstacle = "has a dtype that Ingot lacks";
    if (placement->obstacle) return true;
    return ig_directory_describe(self->directory, index, dtype, &entry->shape) ==
               placement->array.bytes ||
           ig_file_fail(
               &self->directory->file,
               "has a damaged header: " IG_NAMED
               " has offsets %zu bytes apart, which is not the size of %s %s" IG_FETCH_AGAIN,
               entry->name, placement->array.bytes, entry->format,
               ig_show_dims(&entry->shape).text);
}

static bool read_entry(reader *self, const jsmntok_t *key, size_t index) {
    ig_archive_entry *entry = &self->directory->entries[index];
    ig_placement *placement = &self->directory->placements[index];
    const jsmntok_t *dtype = ig_json_member(&self->json, key + 1, "dtype", JSMN_STRING);
    const jsmntok_t *shape = ig_json_member(&self->json, key + 1, "shape", JSMN_ARRAY);
    const jsmntok_t *offsets = ig_json_member(&self->json, key + 1, "data_offsets", JSMN_ARRAY);
    ig_dims range;
    entry->name = name_of(self, key);
    if (!entry->name) return false;
    if (!dtype) return fail_lacking(self, entry->name, "a dtype");
    if (!read_counts(self, shape, &entry->shape))
        return fail_lacking(self, entry->name, "a shape of sizes from 0 to 2^63 - 1");
    if (!read_counts(self, offsets, &range) || range.rank != 2 || range.values[0] > range.values[1])
        return fail_lacking(self, entry->name, "two offsets from 0 to 2^63 - 1, the lesser first");
    if (shape->size > IG_MAX_RANK) placement->obstacle = "has over 8 dimensions";
    placement->array.offset = (size_t)range.values[0];
    placement->array.bytes = (size_t)(range.values[1] - range.values[0]);
    entry->format = name_of(self, dtype);
    return entry->format && check_size(self, index);
}

/* The format allows only strings. Any other value is kept as its JSON. */
static bool read_metadata(reader *self, const jsmntok_t *object) {
    ig_directory *directory = self->directory;
    if (ig_json_is(&self->json, object, "null")) return true;
    if (object->type != JSMN_OBJECT) return fail_lacking(self, IG_METADATA_KEY, "an object");
    if (!ig_directory_reserve_metadata(directory, (size_t)object->size)) return false;
    const char **texts = ig_directory_allocate(directory, directory->keys.count, sizeof *texts);
    size_t *lengths = ig_directory_allocate(directory, directory->keys.count, sizeof *lengths);
    if (!texts || !lengths) return false;
    const jsmntok_t *key = object + 1;
    for (int i = 0; i < object->size; i++, key = ig_json_skip(&self->json, key + 1)) {
        texts[i] = text_of(self, key + 1, &lengths[i]);
        directory->metadata[i] = (ig_metadata){
            .key = name_of(self, key), .count = 1, .texts = &texts[i], .lengths = &lengths[i]};
        if (!texts[i] || !directory->metadata[i].key) return false;
    }
    return true;
}

static bool read_members(reader *self) {
    const jsmntok_t *root = self->json.tokens, *metadata = NULL, *key = root + 1;
    for (int i = 0; i < root->size; i++, key = ig_json_skip(&self->json, key + 1))
        if (ig_json_is(&self->json, key, IG_METADATA_KEY)) metadata = key;
    if (!ig_directory_reserve_entries(self->directory, (size_t)root->size - (metadata != NULL)))
        return false;
    size_t index = 0;
    key = root + 1;
    for (int i = 0; i < root->size; i++, key = ig_json_skip(&self->json, key + 1))
        if (key != metadata && !read_entry(self, key, index++)) return false;
    return !metadata || read_metadata(self, metadata + 1);
}

static bool parse(reader *self, const char *text, size_t length) {
    const ig_file *file = &self->directory->file;
    switch (ig_json_parse(&self->json, text, length)) {
    case IG_JSON_NO_MEMORY: ig_fail_memory(file->op); return false;
    case IG_JSON_TOO_DEEP:
        return ig_file_fail(file, "has a header that nests over %d deep" IG_FETCH_AGAIN,
                            IG_JSON_MOST_DEPTH);
    case IG_JSON_TOO_LONG:
        return ig_file_fail(file, "has a header of over %d JSON values; save it in several parts",
                            IG_JSON_MOST_TOKENS);
    case IG_JSON_MALFORMED:
        return ig_file_fail(
            file, "has a damaged header: its JSON is malformed at byte %zu" IG_FETCH_AGAIN,
            sizeof(uint64_t) + self->json.position);
    default:
        return self->json.tokens->type == JSMN_OBJECT ||
               ig_file_fail(file, "has a damaged header: it is not a JSON object" IG_FETCH_AGAIN);
    }
}

static bool read_length(const ig_directory *directory, uint64_t *length) {
    const ig_file *file = &directory->file;
    if (!ig_file_read_all(file, length, sizeof *length, 0)) return false;
    if (*length > IG_ARCHIVE_MOST_HEADER)
        return ig_file_fail(
            file, "claims a header of %" PRIu64 " bytes, and the limit is %d" IG_FETCH_AGAIN,
            *length, IG_ARCHIVE_MOST_HEADER);
    return sizeof *length + *length <= directory->file_bytes ||
           ig_file_fail(
               file,
               "is truncated: it has %zu bytes, but its header alone needs %" PRIu64 IG_FETCH_AGAIN,
               directory->file_bytes, sizeof *length + *length);
}

bool ig_read_safetensors(ig_directory *directory) {
    uint64_t length;
    if (!read_length(directory, &length)) return false;
    reader self = {.directory = directory};
    char *text = calloc(length + 1, 1);
    if (!text) ig_fail_memory(directory->file.op);
    bool is_read = text && ig_file_read_all(&directory->file, text, length, sizeof length) &&
                   parse(&self, text, length) && read_members(&self);
    free(self.json.tokens);
    free(text);
    return is_read && ig_directory_finish(directory, sizeof length + length);
}
