/* Strided matrices, and the copies between them and dense scratch memory. Steps and pitches are in
 * bytes. */
#ifndef INGOT_EXEC_CPU_LIBRARY_MATMUL_VIEW_H
#define INGOT_EXEC_CPU_LIBRARY_MATMUL_VIEW_H

#include <stdlib.h>

#include "exec/system/isa.h"
#include "graph/core/dtype.h"
#include "graph/core/sizes.h"

#define ig_copy_in IG_PER_WIDTH(ig_copy_in)
#define ig_copy_out IG_PER_WIDTH(ig_copy_out)

typedef struct input_view {
    const char *start;
    int64_t row_step, column_step;
    ig_dtype dtype;
} input_view;

typedef struct output_view {
    char *start;
    int64_t row_step, column_step;
    int width;
    bool is_float;
} output_view;

static inline input_view input_from(const input_view *view, int64_t row, int64_t column) {
    return (input_view){view->start + row * view->row_step + column * view->column_step,
                        view->row_step, view->column_step, view->dtype};
}

static inline output_view output_from(const output_view *view, int64_t row, int64_t column) {
    return (output_view){view->start + row * view->row_step + column * view->column_step,
                         view->row_step, view->column_step, view->width, view->is_float};
}

static inline input_view transposed(const input_view *view) {
    return (input_view){view->start, view->column_step, view->row_step, view->dtype};
}

static inline bool is_column_major(const input_view *view) {
    return view->row_step != 0 && llabs(view->row_step) < llabs(view->column_step);
}

/* Whether each row is already a dense array of `width`-byte elements. */
static inline bool has_dense_rows(const input_view *view, int width) {
    return view->column_step == width && ig_width(view->dtype) == width;
}

/* Copies a matrix to dense rows of `width`-byte elements, cut or extended by their own sign. */
void ig_copy_in(char *to, int64_t pitch, int width, const input_view *from, int64_t rows,
                int64_t columns);

/* Stores dense rows of sums, or adds them to what is there. They are i32, or like the elements of
 * `to`. */
void ig_copy_out(const output_view *to, const char *from, int64_t pitch, int width, int64_t rows,
                 int64_t columns, bool adds);

#endif
