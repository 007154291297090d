/* Saves tensors as safetensors. The header is padded to 8 bytes and the widest dtypes come first,
 * so every tensor is aligned and can be mapped. */
#include <inttypes.h>
#include <stdlib.h>

#include "exec/io/archive/directory.h"
#include "exec/io/dtypes.h"
#include "exec/runtime/profile/recorder.h"
#include "graph/core/check.h"
#include "graph/core/utf8.h"
#include "ingot/shape.h"

#define OP "save_safetensors"

enum { WIDEST = 8 };

typedef struct writer {
    const char *const *names, *const *metadata;
    size_t count, key_count;
    ig_tensor **tensors; /* on the host */
    struct iovec *parts; /* the header's length, the header, and the tensors in the file's order */
    size_t *offsets;     /* of each tensor */
    const void **sorted; /* room for an index of the names, or of the keys */
} writer;

static bool check_text(const char *text, const char *what, size_t index) {
    if (text && ig_is_utf8(text)) return true;
    ig_refuse(OP ": %s %zu is %s; JSON holds only text, so give UTF-8", what, index,
              text ? "not UTF-8" : "NULL");
    return false;
}

static bool check_distinct(const writer *self, const char *const *names, size_t count,
                           size_t step) {
    const char *repeated =
        ig_index_names(&(ig_name_index){self->sorted, count}, names, step * sizeof *names);
    if (repeated) ig_refuse(OP ": " IG_NAMED " comes twice; rename one", repeated);
    return !repeated;
}

static bool check_texts(const writer *self) {
    for (size_t i = 0; i < self->count; i++) {
        if (!check_text(self->names[i], "name", i)) return false;
        if (!strcmp(self->names[i], IG_METADATA_KEY))
            return ig_refuse(OP ": the format keeps the name %s; choose another", IG_METADATA_KEY);
    }
    for (size_t i = 0; i < self->key_count; i++)
        if (!check_text(self->metadata[2 * i], "key", i) ||
            !check_text(self->metadata[2 * i + 1], "the text of key", i))
            return false;
    return check_distinct(self, self->names, self->count, 1) &&
           check_distinct(self, self->metadata, self->key_count, 2);
}

static bool lay_out(const writer *self) {
    struct iovec *part = self->parts + 2;
    size_t offset = 0;
    for (int width = WIDEST; width > 0; width /= 2) {
        for (size_t i = 0; i < self->count; i++) {
            ig_dtype dtype = ig_dtype_of(self->tensors[i]);
            if (ig_width(dtype) != width) continue;
            part->iov_base = (void *)ig_data(self->tensors[i], dtype, &part->iov_len);
            if (!part->iov_base) return false;
            self->offsets[i] = offset;
            offset += part++->iov_len;
        }
    }
    return true;
}

static void write_metadata(const writer *self, FILE *stream) {
    fputs("\"" IG_METADATA_KEY "\":{", stream);
    for (size_t i = 0; i < 2 * self->key_count; i++) {
        if (i) putc(i % 2 ? ':' : ',', stream);
        ig_write_json_string(stream, self->metadata[i]);
    }
    putc('}', stream);
}

static void write_entry(const writer *self, size_t index, FILE *stream) {
    const ig_tensor *tensor = self->tensors[index];
    ig_write_json_string(stream, self->names[index]);
    fprintf(stream, ":{\"dtype\":\"%s\",\"shape\":[",
            ig_foreign_dtypes[IG_DTYPE_INDEX(tensor->header.dtype)].safetensors_name);
    for (int dim = 0; dim < tensor->header.rank; dim++)
        fprintf(stream, "%s%" PRId64, dim ? "," : "", tensor->shape[dim]);
    fprintf(stream, "],\"data_offsets\":[%zu,%zu]}", self->offsets[index],
            self->offsets[index] + ig_byte_count(tensor));
}

/* The caller frees `*header`, even after a failure. */
static bool write_header(const writer *self, char **header, size_t *length) {
    FILE *stream = open_memstream(header, length);
    if (!stream) return false;
    putc('{', stream);
    if (self->key_count) write_metadata(self, stream);
    for (size_t i = 0; i < self->count; i++) {
        if (i || self->key_count) putc(',', stream);
        write_entry(self, i, stream);
    }
    putc('}', stream);
    fprintf(stream, "%*s", (int)(-ftell(stream) & (WIDEST - 1)), "");
    bool is_whole = !ferror(stream);
    return fclose(stream) == 0 && is_whole && *header;
}

static ig_status write_file(const writer *self, const char *path) {
    if (!lay_out(self)) return ig_error_status();
    char *header = NULL;
    size_t length = 0;
    ig_status status = write_header(self, &header, &length) ? IG_OK : ig_fail_memory(OP);
    if (status == IG_OK && length > IG_ARCHIVE_MOST_HEADER)
        status = ig_fail(IG_BAD_ARGUMENT,
                         OP ": the header takes %zu bytes, and the limit is %d; save several files",
                         length, IG_ARCHIVE_MOST_HEADER);
    self->parts[0] = (struct iovec){&length, sizeof length};
    self->parts[1] = (struct iovec){header, length};
    if (status == IG_OK) status = ig_file_save(OP, path, self->parts, (int)self->count + 2);
    free(header);
    return status;
}

static bool check_tensors(ig_tensor *const *tensors, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (!tensors[i]) return ig_refuse_null(OP);
        if (tensors[i]->device->graph != tensors[0]->device->graph)
            return ig_refuse(OP ": tensors 0 and %zu are of different contexts; save them apart",
                             i);
    }
    return true;
}

/* The host's copies go with the composite, where ig_data would keep them. */
static ig_status save(const writer *self, ig_tensor *const *tensors, const char *path) {
    if (self->count == 0) return write_file(self, path);
    ig_composite composite = ig_composite_begin(OP, tensors[0]->device);
    for (size_t i = 0; i < self->count; i++) {
        ig_device *host = ig_host_for(tensors[i]->device);
        self->tensors[i] = host == tensors[i]->device ? tensors[i] : ig_to_device(tensors[i], host);
    }
    ig_status status = ig_eval(self->tensors, self->count);
    ig_backend *backend = ig_backend_of(tensors[0]->device);
    int64_t start = status == IG_OK ? ig_profile_clock(backend) : 0;
    if (status == IG_OK) status = write_file(self, path);
    ig_report_since(backend, IG_SAVING, start, 0, NULL);
    ig_composite_end_all(composite, NULL, 0);
    return status;
}

static size_t count_keys(const char *const *metadata) {
    size_t count = 0;
    while (metadata && metadata[2 * count])
        if (!metadata[2 * count++ + 1]) break;
    return count;
}

ig_status ig_save_safetensors(ig_tensor *const *tensors, const char *const *names, size_t count,
                              const char *const *metadata, const char *path) {
    writer self = {
        .names = names, .metadata = metadata, .count = count, .key_count = count_keys(metadata)};
    size_t most = count > self.key_count ? count : self.key_count;
    if (count && (!tensors || !names))
        return ig_fail(IG_BAD_ARGUMENT, OP ": a list is NULL; pass the tensors and their names");
    if (most > IG_ARCHIVE_MOST_NAMES)
        return ig_fail(IG_BAD_ARGUMENT,
                       OP ": %zu names or keys are past the limit of %d; save several files", most,
                       IG_ARCHIVE_MOST_NAMES);
    if (!check_tensors(tensors, count) || !ig_check_path(OP, path)) return ig_error_status();
    ig_arena arena = {0};
    self.tensors = IG_NEW(&arena, ig_tensor *, count);
    self.parts = IG_NEW(&arena, struct iovec, count + 2);
    self.offsets = IG_NEW(&arena, size_t, count);
    self.sorted = IG_NEW(&arena, const void *, most);
    ig_status status;
    if (!self.tensors || !self.parts || !self.offsets || !self.sorted)
        status = ig_fail_memory(OP);
    else
        status = check_texts(&self) ? save(&self, tensors, path) : ig_error_status();
    ig_arena_free(&arena);
    return status;
}
