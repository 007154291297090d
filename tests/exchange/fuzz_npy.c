/* A libFuzzer target. Loading and mapping any bytes must agree, and so must loading what was saved
 * from them. A refusal must name the file. */
#include "tests/exchange/fuzzing.h"

static void save_and_load(ig_tensor *tensor) {
    char path[32];
    int file = make_file(NULL, 0, path);
    require(ig_save_npy(tensor, path) == IG_OK, "it can be saved");
    require(are_equal(tensor, ig_load_npy(ig_device_of(tensor), path)), "saving changes nothing");
    close(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static ig_context *context;
    if (!context) context = ig_context_new();
    char path[32];
    int file = make_file(data, size, path);
    ig_device *cpu = ig_device_get(context, "cpu");
    ig_scope scope = ig_scope_begin(context);
    ig_tensor *loaded = ig_load_npy(cpu, path), *mapped = ig_map_npy(cpu, path);
    if (loaded) {
        require(are_equal(loaded, mapped), "mapping agrees with loading");
        save_and_load(loaded);
    } else {
        require(!mapped && ig_error_status() == IG_IO_ERROR && strstr(ig_error_message(), path),
                "both refuse, and name the file");
    }
    ig_scope_end(scope);
    require(ig_context_stats(context).bytes_live == 0, "nothing is left");
    close(file);
    return 0;
}
