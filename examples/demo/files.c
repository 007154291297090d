#include "files.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <stb_image.h>
#include <stb_image_write.h>

#include "background.h"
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

/* From grey, grey and alpha, or RGBA. It is evaluated, to keep this out of the graphs that follow.
 */
static ig_tensor *to_rgb(ig_tensor *image, int channels) {
    ig_tensor *rgb =
        ig_expand(ig_slice_dim(image, 2, 0, channels < 3 ? 1 : 3, 1), IG_DIMS(-1, -1, 3));
    if (channels != 1) rgb = on_background(rgb, ig_slice_dim(image, 2, -1, IG_END, 1));
    return ig_eval(&rgb, 1) == IG_OK ? rgb : NULL;
}

static ig_tensor *decode(ig_device *device, const char *path, const uint8_t *file, size_t size) {
    int columns, rows, channels;
    uint8_t *pixels = stbi_load_from_memory(file, (int)size, &columns, &rows, &channels, 0);
    if (!pixels) {
        complain("%s is not a whole PNG or JPEG image (%s)", path, stbi_failure_reason());
        return NULL;
    }
    /* The tensor borrows the pixels, and frees them when nothing needs them any more. */
    ig_tensor *image = ig_wrap(device, IG_U8, IG_DIMS(rows, columns, channels), IG_NO_DIMS, pixels,
                               stbi_image_free, pixels);
    if (!image) stbi_image_free(pixels);
    if (channels != 3) image = to_rgb(image, channels);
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

bool is_stdout(const char *path) {
    struct stat a, b;
    return stat(path, &a) == 0 && fstat(STDOUT_FILENO, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

/* Opening /dev/stdout by its name would empty a file that the shell appends to. */
static FILE *create(const char *path) {
    FILE *stream = is_stdout(path) ? fdopen(dup(STDOUT_FILENO), "wb") : fopen(path, "wb");
    if (!stream) cannot_write(path);
    return stream;
}

/* Removes a file that was written only in part, but no link, pipe or device. Returns false. */
static bool discard(const char *path) {
    struct stat status;
    if (lstat(path, &status) == 0 && S_ISREG(status.st_mode)) unlink(path);
    return false;
}

static bool finish(FILE *stream, const char *path, bool complete) {
    complete &= !ferror(stream);
    return (fclose(stream) == 0 && complete) || cannot_write(path) || discard(path);
}

static void write_bytes(void *stream, void *bytes, int size) {
    fwrite(bytes, 1, (size_t)size, stream);
}

bool save_png(ig_tensor *image, const char *path) {
    const void *pixels = ig_data(image, IG_U8, NULL);
    if (!pixels) return complain("%s", ig_error_message());
    FILE *stream = create(path);
    ig_dims shape = ig_shape(image);
    return stream &&
           finish(stream, path,
                  stbi_write_png_to_func(write_bytes, stream, (int)shape.values[1],
                                         (int)shape.values[0], shape.rank == 3 ? 3 : 1, pixels, 0));
}

bool save_dot(ig_tensor *tensor, const char *path) {
    FILE *stream = create(path);
    if (!stream) return false;
    if (ig_write_dot(&tensor, 1, IG_DOT_FUSED, stream) == IG_OK) return finish(stream, path, true);
    fclose(stream);
    return complain("%s", ig_error_message()) || discard(path);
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
        return complain("cannot run Graphviz's dot to write %s: %s", svg_path, strerror(error)) ||
               discard(svg_path);
    int status;
    return (waitpid(child, &status, 0) == child && status == 0) ||
           complain("Graphviz's dot could not write %s", svg_path) || discard(svg_path);
}
