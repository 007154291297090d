/* The demo's files. A function that fails says why on stderr, and leaves no part of a file. */
#ifndef INGOT_EXAMPLES_DEMO_FILES_H
#define INGOT_EXAMPLES_DEMO_FILES_H

#include <ingot.h>

/* Prints the message, and returns false. */
bool complain(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* A PNG or JPEG as u8 [rows, columns, 3], the right way up, or NULL. A transparent one is
 * put on a background, and 16-bit channels keep their high byte. */
ig_tensor *load_image(ig_device *device, const char *path);

/* Whether the path, such as /dev/stdout, leads to where standard output goes. */
bool is_stdout(const char *path);

/* Reads u8 [rows, columns] or [rows, columns, 3], and writes it. */
bool save_png(ig_tensor *image, const char *path);

/* Writes the kernels that reading the tensor would run. */
bool save_dot(ig_tensor *tensor, const char *path);

/* Runs Graphviz. */
bool render_svg(const char *dot_path, const char *svg_path);

#endif
