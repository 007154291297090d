/* A libFuzzer target. Loading and mapping any bytes must agree, and so must loading what was saved
 * from them. A refusal must name the file. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "ingot.h"

static void require(bool holds, const char *claim) {
    if (holds) return;
    fprintf(stderr, "untrue: %s (%s)\n", claim, ig_error_message());
    abort();
}

static int make_file(const uint8_t *data, size_t size, char path[32]) {
    int file = memfd_create("npy", 0);
    require(file >= 0 && write(file, data, size) == (ssize_t)size, "the file is made");
    snprintf(path, 32, "/proc/self/fd/%d", file);
    return file;
}

static bool are_equal(ig_tensor *a, ig_tensor *b) {
    ig_dims shape = ig_shape(a), other = ig_shape(b);
    size_t bytes = 0;
    const void *first = ig_data(a, ig_dtype_of(a), &bytes);
    const void *second = ig_data(b, ig_dtype_of(a), NULL);
    return first && second && shape.rank == other.rank &&
           !memcmp(shape.values, other.values, (size_t)shape.rank * sizeof(int64_t)) &&
           !memcmp(first, second, bytes);
}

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
