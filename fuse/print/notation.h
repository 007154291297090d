/* The pieces of text that all forms share. */
#ifndef INGOT_FUSE_PRINT_NOTATION_H
#define INGOT_FUSE_PRINT_NOTATION_H

#include <inttypes.h>
#include <stdio.h>

#include "fuse/plan.h"

static inline char ig_axis_name(int axis) { return "ijklmnpqrs"[axis]; }

/* Such as `500*i + j - 1`, over the first `rank` axes. */
void ig_print_map(const ig_map *map, int rank, FILE *stream);

/* Such as `i < 300, row j < 500`. */
void ig_print_axes(int rank, const int64_t *sizes, unsigned row_axes, FILE *stream);

/* One element, with as many digits as tell it from its neighbours. */
void ig_print_element(ig_dtype dtype, ig_bits bits, FILE *stream);

const char *ig_kind_name(ig_kernel_kind kind);

const char *ig_border_name(ig_border_mode mode);
void ig_print_border(const ig_border *border, int rank, FILE *stream);

/* All those of an access of that dtype, and its fill. */
void ig_print_borders(const ig_access *access, int rank, ig_dtype dtype, FILE *stream);

#endif
