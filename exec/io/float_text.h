/* Floats as NumPy writes them, in any locale. */
#ifndef INGOT_EXEC_IO_FLOAT_TEXT_H
#define INGOT_EXEC_IO_FLOAT_TEXT_H

#include "ingot/types.h"

enum { IG_NUMBER_SIZE = 48 };

/* What lines up the elements of one array. */
typedef struct ig_float_style {
    ig_dtype dtype;
    bool scientific;
    int left, right; /* the columns before the point, and the digits after it */
    int exponent_digits;
} ig_float_style;

ig_float_style ig_float_style_for(ig_dtype dtype, const void *data, int64_t count);
void ig_write_float(char text[IG_NUMBER_SIZE], const ig_float_style *style, const void *data,
                    int64_t index);
/* A tensor of rank 0 has a form of its own, with every digit. */
void ig_write_lone_float(char text[IG_NUMBER_SIZE], ig_dtype dtype, const void *data);

#endif
