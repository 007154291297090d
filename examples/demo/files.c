#include "files.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <stb_image.h>
#include <stb_image_write.h>

#include "exif.h"

bool complain(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vwarnx(format, arguments);
    va_end(arguments);
    return false;
}

/* The whole of a stream, which need not be seekable. NULL, with errno set, if that fails. */
static uint8_t *read_all(FILE *stream, size_t *size) {
    uint8_t *bytes = NULL;
    *size = 0;
    for (size_t capacity = 1 << 20; capacity <= INT_MAX /* stb's limit */; capacity *= 2) {
        uint8_t *grown = realloc(bytes, capacity);
        if (!grown) break;
        bytes = grown;
        *size += fread(bytes + *size, 1, capacity - *size, stream);
        if (ferror(stream)) break;
        if (*size < capacity) return bytes;
        errno = EFBIG;
    }
    free(bytes);
    return NULL;
}

static ig_tensor *decode(ig_device *device, const char *path, const uint8_t *file, size_t size) {
    int columns, rows, channels;
    uint8_t *pixels = stbi_load_from_memory(file, (int)size, &columns, &rows, &channels, 3);
    if (!pixels) {
        complain("%s is not a whole PNG or JPEG image (%s)", path, stbi_failure_reason());
        return NULL;
    }
    /* The tensor borrows the pixels, and frees them when nothing needs them any more. */
    ig_tensor *image = ig_wrap(device, IG_U8, IG_DIMS(rows, columns, 3), IG_NO_DIMS, pixels,
                               stbi_image_free, pixels);
    if (!image) stbi_image_free(pixels);
    image = upright(ig_name(image, "photograph"), exif_orientation(file, size));
    if (!image) complain("%s", ig_error_message());
    return image;
}

ig_tensor *load_image(ig_device *device, const char *path) {
    size_t size = 0;
    FILE *stream = fopen(path, "rb");
    uint8_t *file = stream ? read_all(stream, &size) : NULL;
    if (!file) complain("cannot read %s: %s", path, strerror(errno));
    if (stream) fclose(stream);
    ig_tensor *image = file ? decode(device, path, file, size) : NULL;
    free(file);
    return image;
}

static bool cannot_write(const char *path) {
    return complain("cannot write %s: %s", path, strerror(errno));
}

static void write_bytes(void *stream, void *bytes, int size) {
    fwrite(bytes, 1, (size_t)size, stream);
}

bool save_png(ig_tensor *image, const char *path) {
    const void *pixels = ig_data(image, IG_U8, NULL);
    if (!pixels) return complain("%s", ig_error_message());
    FILE *stream = fopen(path, "wb");
    if (!stream) return cannot_write(path);
    ig_dims shape = ig_shape(image);
    bool written =
        stbi_write_png_to_func(write_bytes, stream, (int)shape.values[1], (int)shape.values[0],
                               shape.rank == 3 ? 3 : 1, pixels, 0) &&
        !ferror(stream);
    return (fclose(stream) == 0 && written) || cannot_write(path);
}

bool save_dot(ig_tensor *tensor, const char *path) {
    FILE *stream = fopen(path, "w");
    if (!stream) return cannot_write(path);
    ig_status status = ig_write_dot(&tensor, 1, IG_DOT_FUSED, stream);
    if (fclose(stream) != 0) return cannot_write(path);
    return status == IG_OK || complain("%s", ig_error_message());
}

bool render_svg(const char *dot_path, const char *svg_path) {
    /* The paths are opened here, so that Graphviz cannot take one for an option. */
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, dot_path, O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, svg_path, O_WRONLY | O_CREAT | O_TRUNC,
                                     0666);
    pid_t child;
    int error =
        posix_spawnp(&child, "dot", &files, NULL, (char *[]){"dot", "-Tsvg", NULL}, environ);
    posix_spawn_file_actions_destroy(&files);
    if (error)
        return complain("cannot run Graphviz's dot to write %s: %s", svg_path, strerror(error));
    int status;
    return (waitpid(child, &status, 0) == child && status == 0) ||
           complain("Graphviz's dot could not write %s", svg_path);
}
