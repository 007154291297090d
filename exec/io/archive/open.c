/* Opens archives, and hands out what is in them. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utlist.h>

#include "exec/io/archive/directory.h"
#include "exec/runtime/context.h"
#include "graph/core/check.h"
#include "ingot/scope.h"

struct ig_archive {
    ig_resource resource;
    ig_context *context;
    ig_directory directory;
    char path[];
};

/* What people have in hand when they think that they have a model. */
static const struct {
    const char *start, *complaint;
} impostors[] = {
    {"version https://git-lfs", "is a Git LFS pointer, not the file itself; run git lfs pull"},
    {"PK\3\4", "is a zip archive, such as PyTorch's or an .npz; convert it to safetensors"},
    {"\x80\2", "is a pickle, such as PyTorch's; convert it to safetensors"},
    {"\x93NUMPY", "is a .npy file; read it with ig_load_npy"},
    {"<", "is a web page, not a model; download the raw file"},
    {"{", "is JSON, such as the index of a model in several parts; open the parts"},
    {"lmgg", "is in the format GGML, which GGUF replaced; convert it"},
    {"tjgg", "is in the format GGJT, which GGUF replaced; convert it"},
};

static bool starts_with(const char *text, const char *start) {
    return !strncmp(text, start, strlen(start));
}

/* safetensors has no magic, but its JSON follows a length whose upper half is 0. */
static bool read_header(ig_directory *directory) {
    const ig_file *file = &directory->file;
    char start[32] = "";
    if (directory->file_bytes == 0) return ig_file_fail(file, "is empty" IG_FETCH_AGAIN);
    if (ig_file_read(file, start, sizeof start - 1, 0) < 0)
        return ig_file_fail_system(file, "cannot be read", errno);
    if (starts_with(start, "GGUF")) return ig_read_gguf(directory);
    if (!memcmp(start + 4, "\0\0\0\0", 4)) return ig_read_safetensors(directory);
    for (size_t i = 0; i < sizeof impostors / sizeof *impostors; i++)
        if (starts_with(start, impostors[i].start))
            return ig_file_fail(file, "%s", impostors[i].complaint);
    if (start[8] == '{') return ig_read_safetensors(directory);
    return ig_file_fail(file, "is neither safetensors nor GGUF; check the path");
}

/* Without O_NONBLOCK, a named pipe would wait for a writer before it could be refused. */
static bool open_file(ig_directory *directory) {
    ig_file *file = &directory->file;
    struct stat status;
    file->descriptor = open(file->path, O_RDONLY | O_NOCTTY | O_CLOEXEC | O_NONBLOCK);
    if (file->descriptor < 0 || fstat(file->descriptor, &status) != 0)
        return ig_file_fail_system(file, "cannot be opened", errno);
    directory->file_bytes = (size_t)status.st_size;
    if (S_ISDIR(status.st_mode))
        return ig_file_fail(file, "is a folder; name the .safetensors or .gguf file in it");
    return S_ISREG(status.st_mode) ||
           ig_file_fail(file, "is a pipe or a device, and an archive is read out of order; save it "
                              "to a file first");
}

static void close_resource(ig_resource *resource) { ig_archive_close((ig_archive *)resource); }

ig_archive *ig_archive_open(ig_context *context, const char *path) {
    const char *op = "archive_open";
    if (!context) return ig_refuse_null(op);
    if (!ig_check_path(op, path)) return NULL;
    ig_archive *self = calloc(1, sizeof *self + strlen(path) + 1);
    if (!self) {
        ig_fail_memory(op);
        return NULL;
    }
    memcpy(self->path, path, strlen(path) + 1);
    self->resource.close = close_resource;
    self->context = context;
    self->directory.file = (ig_file){op, self->path, -1};
    DL_APPEND(context->resources, &self->resource);
    if (open_file(&self->directory) && read_header(&self->directory)) return self;
    ig_archive_close(self);
    return NULL;
}

void ig_archive_close(ig_archive *archive) {
    if (!archive) return;
    DL_DELETE(archive->context->resources, &archive->resource);
    if (archive->directory.file.descriptor >= 0) close(archive->directory.file.descriptor);
    ig_arena_free(&archive->directory.arena);
    free(archive);
}

static ig_tensor *read_tensor(const char *op, ig_archive *archive, const char *name,
                              ig_device *device, ig_read_method *method) {
    if (!archive || !device) return ig_refuse_null(op);
    if (!name) return ig_refuse("%s: the name is NULL; pass a tensor's name", op);
    const ig_archive_entry *entry = ig_archive_find(archive, name);
    if (!entry)
        return ig_refuse("%s: \"%.400s\" has no tensor " IG_NAMED
                         "; ig_archive_entries lists its %zu",
                         op, archive->path, name, archive->directory.names.count);
    const ig_directory *directory = &archive->directory;
    const ig_placement *placement = &directory->placements[entry - directory->entries];
    ig_file file = {op, archive->path, directory->file.descriptor};
    if (!placement->obstacle)
        return ig_name(ig_read_stored(&file, &placement->array, device, method), name);
    ig_file_fail(&file, "holds " IG_NAMED " as %.40s, and it %s; convert that tensor first", name,
                 entry->format, placement->obstacle);
    return NULL;
}

ig_tensor *ig_archive_tensor(ig_archive *archive, const char *name, ig_device *device) {
    return read_tensor("archive_tensor", archive, name, device, ig_load_stored);
}

ig_tensor *ig_archive_map(ig_archive *archive, const char *name, ig_device *device) {
    return read_tensor("archive_map", archive, name, device, ig_map_stored);
}

const ig_archive_entry *ig_archive_entries(const ig_archive *archive, size_t *count) {
    if (count) *count = archive ? archive->directory.names.count : 0;
    return archive ? archive->directory.entries : NULL;
}

const ig_archive_entry *ig_archive_find(const ig_archive *archive, const char *name) {
    return archive ? ig_find_name(&archive->directory.names, name) : NULL;
}

const ig_metadata *ig_archive_metadata(const ig_archive *archive, size_t *count) {
    if (count) *count = archive ? archive->directory.keys.count : 0;
    return archive ? archive->directory.metadata : NULL;
}

const ig_metadata *ig_archive_value(const ig_archive *archive, const char *key) {
    return archive ? ig_find_name(&archive->directory.keys, key) : NULL;
}

double ig_archive_number(const ig_archive *archive, const char *key, double otherwise) {
    const ig_metadata *value = ig_archive_value(archive, key);
    if (!value || value->is_array || !value->numbers) return otherwise;
    ig_bits bits = 0;
    memcpy(&bits, value->numbers, ig_dtype_size(value->dtype));
    return ig_is_float(value->dtype)
               ? ig_float_value(value->dtype, bits)
               : (double)ig_true_value(value->dtype, ig_wrap_bits(value->dtype, bits));
}

const char *ig_archive_text(const ig_archive *archive, const char *key, const char *otherwise) {
    const ig_metadata *value = ig_archive_value(archive, key);
    return value && !value->is_array && value->texts ? value->texts[0] : otherwise;
}
