/* Checks of callers' arguments. Each refuses on behalf of the public call `name`. */
#ifndef INGOT_GRAPH_CHECK_H
#define INGOT_GRAPH_CHECK_H

#include "graph/error.h"
#include "graph/node.h"

/* Text for a message. It lasts to the end of the statement: ig_refuse("%s", ig_show(x).text). */
typedef struct ig_text {
    char text[192];
} ig_text;

/* "[2, 3]", for a rank of 0 to IG_MAX_RANK. */
__attribute__((cold)) ig_text ig_show_sizes(int rank, const int64_t *sizes);
__attribute__((cold)) ig_text ig_show_dims(const ig_dims *dims);
/* "i32 [2, 3]". */
__attribute__((cold)) ig_text ig_show(const ig_tensor *x);
__attribute__((cold)) ig_text ig_show_scalar(ig_scalar number);

bool ig_check_dtype(const char *name, ig_dtype dtype);
/* That the list has 0 to IG_MAX_RANK values. */
bool ig_check_rank(const char *name, int rank);
/* The number of elements, or -1 if the shape is refused. */
int64_t ig_check_shape(const char *name, const ig_dims *shape);
/* The element of `dtype` that is `number`. A float dtype rounds; the others must hold it. */
bool ig_check_scalar(const char *name, ig_dtype dtype, ig_scalar number, ig_bits *bits);

#endif
