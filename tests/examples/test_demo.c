/* Runs the demo as a user would, in a scratch folder, and checks its pixels with plain loops. */
#include <fcntl.h>
#include <glob.h>
#include <math.h>
#include <setjmp.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>
#include <stb_image.h>
#include <stb_image_write.h>

#include "tests/support/noise.h"

static char *demo;
static char folder[] = "demo-XXXXXX";
static uint8_t noise[70 * 45 * 4];
static char file[1 << 16];

/* The exit status. What the program prints goes to the file "log". */
static int run(char *const *words) {
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, 1, "log", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    posix_spawn_file_actions_adddup2(&files, 1, 2);
    pid_t child;
    int status;
    assert_int_equal(posix_spawn(&child, words[0], &files, NULL, words, environ), 0);
    posix_spawn_file_actions_destroy(&files);
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status));
    return WEXITSTATUS(status);
}

static int run_demo(char *input, char *output) {
    return run((char *[]){demo, input, output, NULL});
}

/* The command has the demo as $0. */
static int run_shell(char *command) {
    return run((char *[]){"/bin/sh", "-c", command, demo, NULL});
}

/* Reads the start of a file into `file`. */
static size_t load(const char *path) {
    FILE *stream = fopen(path, "rb");
    assert_non_null(stream);
    size_t size = fread(file, 1, sizeof file - 1, stream);
    file[size] = '\0';
    fclose(stream);
    return size;
}

static void put(const char *path, const char *mode, const void *bytes, size_t size) {
    FILE *stream = fopen(path, mode);
    assert_non_null(stream);
    assert_int_equal(fwrite(bytes, 1, size, stream), size);
    fclose(stream);
}

static void assert_contains(const char *path, const char *text) {
    load(path);
    if (!strstr(file, text)) fail_msg("%s lacks '%s':\n%s", path, text, file);
}

typedef struct image {
    uint8_t *rgba;
    int columns, rows, orientation;
} image;

/* The grey level at a place of the upright image, by the EXIF standard's table. Places past the
 * last row or column repeat it. */
static int gray_at(const image *in, int row, int column) {
    bool turned = in->orientation > 4;
    int last_row = in->rows - 1, last_column = in->columns - 1;
    int y = turned ? column : row, x = turned ? row : column;
    if (y > last_row) y = last_row;
    if (x > last_column) x = last_column;
    if (strchr("3467", '0' + in->orientation)) y = last_row - y;
    if (strchr("2378", '0' + in->orientation)) x = last_column - x;
    const uint8_t *pixel = &in->rgba[4 * (y * in->columns + x)];
    return (pixel[0] * 77 + pixel[1] * 150 + pixel[2] * 29 + 128) >> 8;
}

static int edge_at(const image *in, int row, int column) {
    int gx = 0, gy = 0;
    for (int i = 0; i < 3; i++) {
        int weight = i == 1 ? 2 : 1;
        gx += weight * (gray_at(in, row + i, column + 2) - gray_at(in, row + i, column));
        gy += weight * (gray_at(in, row + 2, column + i) - gray_at(in, row, column + i));
    }
    return abs(gx) + abs(gy) > 255 ? 255 : abs(gx) + abs(gy);
}

static int interior(int side) { return side > 2 ? side - 2 : 1; }

/* `background` is the grey level that should be behind what is transparent. */
static void assert_edge_map_on(const char *input, int orientation, int background,
                               const char *output) {
    image in = {.orientation = orientation};
    int columns, rows, channels;
    in.rgba = stbi_load(input, &in.columns, &in.rows, &channels, 4);
    uint8_t *edges = stbi_load(output, &columns, &rows, &channels, 1);
    assert_true(in.rgba && edges);
    for (int i = 0; i < 4 * in.rows * in.columns; i++) {
        double alpha = in.rgba[i | 3] / 255.0;
        if (i % 4 != 3) in.rgba[i] = (uint8_t)lround(in.rgba[i] * alpha + background * (1 - alpha));
    }
    assert_int_equal(columns, interior(orientation > 4 ? in.rows : in.columns));
    assert_int_equal(rows, interior(orientation > 4 ? in.columns : in.rows));
    for (int i = 0; i < rows * columns; i++)
        assert_int_equal(edges[i], edge_at(&in, i / columns, i % columns));
    stbi_image_free(in.rgba);
    stbi_image_free(edges);
}

static void assert_edge_map(const char *input, int orientation, const char *output) {
    assert_edge_map_on(input, orientation, 255, output);
}

static void draws_its_own_picture(void **state) {
    (void)state;
    assert_int_equal(run_demo(NULL, NULL), 0);
    assert_contains("log", " ms");
    assert_edge_map("ingot-demo.png", 1, "ingot-demo-edges.png");
    assert_contains("ingot-demo-edges.dot", "cluster");
    assert_contains("ingot-demo-edges.svg", "<svg");
}

static void takes_any_channels_and_size(void **state) {
    (void)state;
    static const int sizes[][2] = {{70, 45}, {3, 3}, {1, 1}, {2, 9}, {9, 1}};
    for (int channels = 1; channels <= 4; channels++) {
        for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
            assert_true(stbi_write_png("-a b.png", sizes[i][0], sizes[i][1], channels, noise, 0));
            assert_int_equal(run_demo("-a b.png", NULL), 0);
            assert_edge_map("-a b.png", 1, "-a b-edges.png");
        }
    }
}

static void turns_photographs_upright(void **state) {
    (void)state;
    assert_true(stbi_write_jpg("plain.jpg", 70, 45, 3, noise, 90));
    for (int orientation = 1; orientation <= 8; orientation++) {
        char big[] = "\xFF\xD8\xFF\xE1\0\x22"
                     "Exif\0\0MM\0*\0\0\0\x08\0\1\x01\x12\0\3\0\0\0\1\0?\0\0\0\0\0\0";
        char little[] = "\xFF\xD8\xFF\xE1\0\x22"
                        "Exif\0\0II*\0\x08\0\0\0\1\0\x12\x01\3\0\1\0\0\0?\0\0\0\0\0\0\0";
        char *header = orientation % 2 ? big : little;
        *(char *)memchr(header, '?', sizeof big) = (char)orientation;
        put("phone.jpg", "wb", header, sizeof big - 1);
        size_t size = load("plain.jpg");
        put("phone.jpg", "ab", file + 2, size - 2);
        assert_int_equal(run_demo("phone.jpg", "upright.png"), 0);
        assert_edge_map("phone.jpg", orientation, "upright.png");
    }
}

/* A literal that may hold NULs, as two arguments. */
#define BYTES(text) text, sizeof(text) - 1
#define EXIF(entry)                                                                                \
    "\xFF\xE1\0\x22"                                                                               \
    "Exif\0\0" TIFF(entry)
#define TIFF(entry) "MM\0*\0\0\0\x08\0\1\x01\x12" entry "\0\0\0\0"
#define SHORT(value) "\0\3\0\0\0\1\0" value "\0\0"

/* Puts bytes into a picture at `place`, and expects that they give this orientation. */
static void assert_turned(const char *picture, size_t place, const char *bytes, size_t count,
                          int orientation) {
    size_t size = load(picture);
    put("tagged", "wb", file, place);
    put("tagged", "ab", bytes, count);
    put("tagged", "ab", file + place, size - place);
    assert_int_equal(run_demo("tagged", "/dev/fd/9"), 0);
    assert_edge_map(picture, orientation, "/dev/fd/9");
}

static void finds_the_orientation_however_it_is_stored(void **state) {
    (void)state;
    enum { AFTER_JFIF = 20, AFTER_IHDR = 33, IEND_SIZE = 12 };
    assert_true(stbi_write_jpg("a.jpg", 70, 45, 3, noise, 90));
    assert_turned("a.jpg", 2, BYTES(EXIF("\0\4\0\0\0\1\0\0\0\6")), 6); /* a LONG */
    assert_turned("a.jpg", AFTER_JFIF, BYTES("\xFF\xFF\xFF" EXIF(SHORT("\x08"))), 8);
    assert_turned("a.jpg", AFTER_JFIF, BYTES("\0\0\0" EXIF(SHORT("\x08"))), 8);
    assert_turned("a.jpg", 2, BYTES("\xFF\xE1\0\x06http" EXIF(SHORT("\5"))), 5);
    assert_turned("a.jpg", 2, BYTES("\xFF\xFE\0\x26" EXIF(SHORT("\3")) EXIF(SHORT("\7"))), 7);
    assert_turned("a.jpg", 2, BYTES(EXIF(SHORT("\x09"))), 1);
    assert_turned("a.jpg", 2, BYTES(EXIF("\0\3\0\0\0\0\0\6\0\0")), 1); /* no value */
    assert_turned("a.jpg", 2,
                  BYTES("\xFF\xE1\0\x0A"
                        "Exif\0\0MM"),
                  1);

    /* stb checks no checksum. */
    assert_true(stbi_write_png("a.png", 70, 45, 3, noise, 0));
    assert_turned("a.png", AFTER_IHDR,
                  BYTES("\0\0\0\x1A"
                        "eXIf" TIFF(SHORT("\6")) "sum."),
                  6);
    assert_turned("a.png", load("a.png") - IEND_SIZE,
                  BYTES("\0\0\0\x20"
                        "eXIfExif\0\0" TIFF(SHORT("\4")) "sum."),
                  4);
    assert_turned("a.png", AFTER_IHDR, BYTES("\0\0\0\0eXIfsum."), 1);
}

/* Two squares, drawn in alpha alone over the colours of the picture's two halves. */
static void assert_logo_shows(uint8_t left, uint8_t right, int background) {
    uint8_t pixels[10][20][2];
    for (int y = 0; y < 10; y++) {
        for (int x = 0; x < 20; x++) {
            pixels[y][x][0] = x < 10 ? left : right;
            pixels[y][x][1] = y >= 3 && y < 7 && x % 10 >= 3 && x % 10 < 7 ? 255 : 0;
        }
    }
    assert_true(stbi_write_png("logo.png", 20, 10, 2, pixels, 0));
    assert_int_equal(run_demo("logo.png", "/dev/fd/9"), 0);
    assert_edge_map_on("logo.png", 1, background, "/dev/fd/9");
}

static void puts_a_logo_on_a_background_that_shows_it(void **state) {
    (void)state;
    assert_logo_shows(0, 0, 255);
    assert_logo_shows(128, 128, 255);
    assert_logo_shows(255, 255, 0);
    assert_logo_shows(0, 255, 128);
}

/* The data is one stored block of three rows, each after its filter's byte. */
#define PNG_3_BY_3(depth_and_type, chunks, idat_size, block_sizes, row)                            \
    "\x89PNG\r\n\x1A\n\0\0\0\x0DIHDR\0\0\0\3\0\0\0\3" depth_and_type "\0\0\0sum." chunks           \
    "\0\0\0" idat_size "IDAT\x78\1\1" block_sizes "\0" row "\0" row "\0" row                       \
    "sum.sum.\0\0\0\0IENDsum."

static void assert_one_strong_edge(const char *png, size_t size) {
    put("tiny.png", "wb", png, size);
    assert_int_equal(run_demo("tiny.png", "/dev/fd/9"), 0);
    int columns, rows, channels;
    uint8_t *edge = stbi_load("/dev/fd/9", &columns, &rows, &channels, 1);
    assert_true(edge && *edge == 255);
    stbi_image_free(edge);
}

/* Without its transparency each of these is black all over. */
static void takes_transparency_from_palettes_keys_and_16_bits(void **state) {
    (void)state;
    assert_one_strong_edge(
        BYTES(PNG_3_BY_3("\x08\3", "\0\0\0\6PLTE\0\0\0\0\0\0sum.\0\0\0\1tRNS\0sum.", "\x17",
                         "\x0C\0\xF3\xFF", "\0\1\1")));
    assert_one_strong_edge(BYTES(
        PNG_3_BY_3("\x10\0", "\0\0\0\2tRNS\0\1sum.", "\x20", "\x15\0\xEA\xFF", "\0\1\0\0\0\0")));
    assert_one_strong_edge(BYTES(
        PNG_3_BY_3("\x10\4", "", "\x32", "\x27\0\xD8\xFF", "\0\0\0\0\0\0\xFF\xFF\0\0\xFF\xFF")));
}

static void assert_only(const char *pattern, size_t count) {
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    assert_int_equal(found.gl_pathc, count);
    globfree(&found);
}

static void gives_a_stream_the_map_alone(void **state) {
    (void)state;
    assert_true(stbi_write_png("in.png", 70, 45, 3, noise, 0));
    assert_int_equal(run_shell("\"$0\" in.png /dev/stdout | cat >piped"), 0);
    assert_contains("log", " ms");
    assert_edge_map("in.png", 1, "piped");
    assert_int_equal(run_shell("ln -s /dev/fd/1 stream && cp piped twice && \"$0\" in.png stream "
                               ">>twice && cat piped piped | cmp - twice"),
                     0);
    assert_only("stream*", 1);
    assert_only("/dev/stdout.*", 0);
}

static void writes_nothing_if_the_map_cannot_be_written(void **state) {
    (void)state;
    assert_int_equal(run_shell("mkdir -p no/ingot-demo-edges.png && cd no && \"$0\""), 1);
    assert_contains("log", "Is a directory");
    assert_true(stbi_write_png("in.png", 70, 45, 3, noise, 0));
    assert_int_equal(run_shell("trap '' XFSZ; ulimit -f 1; \"$0\" in.png no/large.png"), 1);
    assert_contains("log", "File too large");
    assert_only("no/*", 1);
}

static void assert_refused(char *input, char *output, const char *reason) {
    assert_int_equal(run_demo(input, output), 1);
    assert_contains("log", reason);
}

static void names_what_is_wrong_with_a_file(void **state) {
    (void)state;
    assert_refused("absent.png", NULL, "cannot read absent.png: No such file");
    assert_refused(".", NULL, "Is a directory");
    put("empty.png", "wb", "", 0);
    assert_refused("empty.png", NULL, "empty.png is not a whole PNG or JPEG");
    assert_true(stbi_write_png("whole.png", 70, 45, 3, noise, 0));
    put("half.png", "wb", file, load("whole.png") / 2);
    assert_refused("half.png", NULL, "half.png is not a whole PNG or JPEG");
    assert_true(stbi_write_jpg("whole.jpg", 70, 45, 3, noise, 90));
    put("half.jpg", "wb", file, load("whole.jpg") / 2);
    assert_refused("half.jpg", NULL, "half.jpg is not a whole PNG or JPEG");
    assert_refused("whole.png", "absent/out.png", "cannot write absent/out");
    assert_refused("whole.png", "whole.jpg", "should end in .png");
}

static void never_overwrites_its_input(void **state) {
    (void)state;
    assert_true(stbi_write_png("kept.png", 70, 45, 3, noise, 0));
    size_t size = load("kept.png");
    assert_int_equal(symlink("kept.png", "link.png") | link("kept.png", "other.svg"), 0);
    assert_refused("kept.png", "./kept.png", "would overwrite the input");
    assert_refused("kept.png", "link.png", "would overwrite the input");
    assert_refused("kept.png", "other.png", "would overwrite the input");
    assert_int_equal(load("kept.png"), size);
}

int main(int argc, char **argv) {
    if (argc != 2 || !mkdtemp(folder) || chdir(folder) != 0) return EXIT_FAILURE;
    demo = argv[1];
    /* A map that is sent here is spared the time that Graphviz takes. */
    if (dup2(open("map", O_RDWR | O_CREAT, 0600), 9) != 9) return EXIT_FAILURE;
    /* Faint, so that few edges reach 255. */
    for (size_t i = 0; i < sizeof noise; i++) noise[i] = (uint8_t)(100 + noise_at(1, i) % 50);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(draws_its_own_picture),
        cmocka_unit_test(takes_any_channels_and_size),
        cmocka_unit_test(turns_photographs_upright),
        cmocka_unit_test(finds_the_orientation_however_it_is_stored),
        cmocka_unit_test(puts_a_logo_on_a_background_that_shows_it),
        cmocka_unit_test(takes_transparency_from_palettes_keys_and_16_bits),
        cmocka_unit_test(gives_a_stream_the_map_alone),
        cmocka_unit_test(writes_nothing_if_the_map_cannot_be_written),
        cmocka_unit_test(names_what_is_wrong_with_a_file),
        cmocka_unit_test(never_overwrites_its_input)};
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    /* The folder of a failed run is kept, to be looked at. */
    if (failures == 0 && chdir("..") == 0) execlp("rm", "rm", "-r", folder, NULL);
    return EXIT_FAILURE;
}
