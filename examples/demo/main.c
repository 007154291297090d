/* Writes the edge map of a photograph, and a picture of the fused graph that computed it. */
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "edges.h"
#include "files.h"
#include "picture.h"

static const char usage[] =
    "usage: demo [IN [OUT]]\n"
    "Writes the edge map of IN, a PNG or JPEG, to OUT as a PNG, and its fused graph beside OUT as\n"
    "dot and SVG. OUT is NAME-edges.png in this folder by default. With no IN it draws a picture.\n"
    "If OUT is a pipe or a device, such as /dev/stdout, only the map is written.\n";

static const char drawn_path[] = "ingot-demo.png";

enum { REPEATS = 5 };

typedef struct outputs {
    char png[PATH_MAX], dot[PATH_MAX], svg[PATH_MAX]; /* the last two may be empty */
} outputs;

/* Where the extension of a path starts, or else its end. */
static const char *extension(const char *path) {
    const char *dot = strrchr(basename(path), '.');
    return dot ? dot : strchr(path, '\0');
}

static bool same_file(const char *first, const char *second) {
    struct stat a, b;
    return stat(first, &a) == 0 && stat(second, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

/* Writes the first `length` characters of `stem` and then `ending` to `path`. */
static bool name_output(char *path, const char *stem, ptrdiff_t length, const char *ending,
                        const char *input) {
    if (snprintf(path, PATH_MAX, "%.*s%s", (int)length, stem, ending) >= PATH_MAX)
        return complain("the output's path is too long");
    return !same_file(path, input) ||
           complain("writing %s would overwrite the input: name another output", path);
}

/* A pipe, a device, or a link such as /dev/stdout or /dev/fd/3, which may lead to a file. */
static bool is_stream(const char *path) {
    struct stat link, target;
    if (lstat(path, &link) != 0 || stat(path, &target) != 0) return false;
    return !S_ISREG(target.st_mode) || (S_ISLNK(link.st_mode) && !*extension(path));
}

static bool name_outputs(outputs *paths, const char *input, const char *output) {
    const char *stem = output ? output : basename(input), *ending = extension(stem);
    if (!name_output(paths->png, stem, ending - stem, output ? ending : "-edges.png", input))
        return false;
    if (is_stream(paths->png)) return true;
    ending = extension(paths->png);
    if (*ending && strcasecmp(ending, ".png") != 0)
        return complain("the output is a PNG, so its name should end in .png, unlike %s",
                        paths->png);
    return name_output(paths->dot, paths->png, ending - paths->png, ".dot", input) &&
           name_output(paths->svg, paths->png, ending - paths->png, ".svg", input);
}

/* The map is a pixel smaller on each side, so a side of fewer than 3 is first stretched to 3. */
static ig_tensor *edge_map(ig_tensor *image) {
    ig_tensor *gray = ig_name(rgb_to_gray(image), "gray");
    ig_dims missing = ig_shape(gray);
    for (int dim = 0; dim < missing.rank; dim++)
        missing.values[dim] = missing.values[dim] < 3 ? 3 - missing.values[dim] : 0;
    if (missing.values[0] || missing.values[1]) gray = ig_pad_edge(gray, IG_DIMS(0, 0), missing);
    return ig_name(sobel(gray), "edges");
}

static double milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec * 1e-6;
}

/* Records, fuses and runs the graph several times. The first also plans it and takes memory. */
static bool report_time(ig_context *context, ig_tensor *image, FILE *log) {
    uint64_t kernels = ig_context_stats(context).kernels_run;
    double first = 0, best = 0;
    for (int run = 0; run <= REPEATS; run++) {
        double start = milliseconds();
        ig_scope scope = ig_scope_begin(context);
        ig_tensor *edges = edge_map(image);
        ig_status status = ig_eval(&edges, 1);
        ig_scope_end(scope);
        if (status != IG_OK) return complain("%s", ig_error_message());
        double taken = milliseconds() - start;
        if (run == 0) first = taken;
        if (run <= 1 || taken < best) best = taken;
    }
    kernels = (ig_context_stats(context).kernels_run - kernels) / (REPEATS + 1);
    ig_dims shape = ig_shape(image);
    fprintf(log,
            "%" PRId64 " x %" PRId64 " pixels on %s: %" PRIu64
            " kernel%s, %.2f ms at first, then %.2f ms\n",
            shape.values[1], shape.values[0], ig_device_name(ig_device_of(image)), kernels,
            kernels == 1 ? "" : "s", first, best);
    return true;
}

/* The graph is recorded anew: once a tensor has been read, nothing is left to run. */
static bool save_graph(ig_tensor *image, const outputs *paths, FILE *log) {
    if (!save_dot(edge_map(image), paths->dot)) return false;
    fprintf(log, "fused graph  %s\n", paths->dot);
    if (!render_svg(paths->dot, paths->svg)) return false;
    fprintf(log, "             %s\n", paths->svg);
    return true;
}

static ig_tensor *draw_image(ig_device *device) {
    ig_tensor *image = ig_name(draw_picture(device), "picture");
    if (ig_eval(&image, 1) == IG_OK) return image;
    complain("%s", ig_error_message());
    return NULL;
}

static bool run(ig_context *context, const char *input, const char *output) {
    ig_device *device = ig_device_get(context, NULL);
    if (!device) return complain("%s", ig_error_message());
    outputs paths = {0};
    if (!name_outputs(&paths, input ? input : drawn_path, output)) return false;
    FILE *log = is_stdout(paths.png) ? stderr : stdout;
    ig_tensor *image = input ? load_image(device, input) : draw_image(device);
    if (!image || !report_time(context, image, log)) return false;

    /* The map comes first, so that nothing is written if it cannot be. */
    if (!save_png(edge_map(image), paths.png)) return false;
    fprintf(log, "edge map     %s\n", paths.png);
    if (!input) {
        if (!save_png(image, drawn_path)) return false;
        fprintf(log, "drew         %s\n", drawn_path);
    }
    return !*paths.dot || save_graph(image, &paths, log);
}

int main(int argc, char **argv) {
    bool asks = argc == 2 && (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0);
    if (asks || argc > 3) {
        fputs(usage, asks ? stdout : stderr);
        return asks ? EXIT_SUCCESS : 2;
    }
    ig_context *context = ig_context_new();
    bool done = run(context, argc > 1 ? argv[1] : NULL, argc > 2 ? argv[2] : NULL);
    ig_context_free(context);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
