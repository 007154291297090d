/* The libFuzzer targets for safetensors and, with FUZZES_GGUF, for GGUF. All that is listed must be
 * found, loading and mapping must agree, and so must loading what was saved from them. A refusal
 * must name the file. */
#include "tests/exchange/fuzzing.h"

static void save_and_load(ig_context *context, ig_tensor *tensor, const char *name) {
    char path[32];
    int file = make_file(NULL, 0, path);
    if (ig_save_safetensors(&tensor, &name, 1, (const char *[]){name, name, NULL}, path) == IG_OK) {
        ig_archive *saved = ig_archive_open(context, path);
        require(are_equal(tensor, ig_archive_tensor(saved, name, ig_device_of(tensor))) &&
                    !strcmp(ig_archive_text(saved, name, "\xFF"), name),
                "saving changes nothing");
        ig_archive_close(saved);
    } else {
        require(strstr(ig_error_message(), "not UTF-8") || !strcmp(name, "__metadata__"),
                "it can be saved");
    }
    close(file);
}

static void check_entries(ig_context *context, ig_archive *archive) {
    ig_device *cpu = ig_device_get(context, "cpu");
    size_t count;
    const ig_archive_entry *entry = ig_archive_entries(archive, &count);
    for (; count > 0; count--, entry++) {
        require(ig_archive_find(archive, entry->name) == entry && entry->format, "it is found");
        ig_tensor *loaded = ig_archive_tensor(archive, entry->name, cpu);
        require(ig_dtype_of(loaded) == entry->dtype, "it loads as it is listed");
        if (!loaded) continue;
        require(are_equal(loaded, ig_archive_map(archive, entry->name, cpu)), "mapping agrees");
        save_and_load(context, loaded, entry->name);
    }
}

static void check_metadata(const ig_archive *archive) {
    size_t count;
    const ig_metadata *value = ig_archive_metadata(archive, &count);
    for (; count > 0; count--, value++) {
        require(ig_archive_value(archive, value->key) == value, "it is found");
        require(!!value->numbers + !!value->texts + !!value->arrays == 1, "it is of one kind");
        for (size_t i = 0; value->texts && i < value->count; i++)
            require(value->texts[i][value->lengths[i]] == '\0', "a text ends");
        ig_archive_number(archive, value->key, 0);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static ig_context *context;
    if (!context) context = ig_context_new();
    bool is_gguf = size >= 4 && !memcmp(data, "GGUF", 4);
    if (is_gguf != FUZZES_GGUF) return 0;
    char path[32];
    int file = make_file(data, size, path);
    ig_scope scope = ig_scope_begin(context);
    ig_archive *archive = ig_archive_open(context, path);
    require(archive || (ig_error_status() == IG_IO_ERROR && strstr(ig_error_message(), path)),
            "a refusal names the file");
    check_entries(context, archive);
    check_metadata(archive);
    ig_archive_close(archive);
    ig_scope_end(scope);
    require(ig_context_stats(context).bytes_live == 0, "nothing is left");
    close(file);
    return 0;
}
