/* Checks of callers' arguments. Each refuses on behalf of the public call `name`. */
#ifndef INGOT_GRAPH_CORE_CHECK_H
#define INGOT_GRAPH_CORE_CHECK_H

#include "graph/core/error.h"
#include "graph/core/node.h"
#include "graph/core/scalar.h"

/* Text for a message. It lasts to the end of the statement: ig_refuse("%s", ig_show(x).text). */
typedef struct ig_shown {
    char text[192];
} ig_shown;

/* "[2, 3]", for a rank of 0 to IG_MAX_RANK. */
__attribute__((cold)) ig_shown ig_show_sizes(int rank, const int64_t *sizes);
__attribute__((cold)) ig_shown ig_show_dims(const ig_dims *dims);
/* "i32 [2, 3]". */
__attribute__((cold)) ig_shown ig_show(const ig_tensor *x);
__attribute__((cold)) ig_shown ig_show_scalar(ig_scalar number);

bool ig_check_dtype(const char *name, ig_dtype dtype);
/* That it is an integer dtype, f32 or f64. */
bool ig_check_number_dtype(const char *name, ig_dtype dtype);
/* That the list has 0 to IG_MAX_RANK values. */
bool ig_check_rank(const char *name, int rank);
/* The number of elements, or -1 if the shape is refused. */
int64_t ig_check_shape(const char *name, const ig_dims *shape);
/* The first three arguments of an op that makes a tensor. */
bool ig_check_creation(const char *name, const ig_device *device, ig_dtype dtype,
                       const ig_dims *shape);

/* Whether bool or an integer dtype has this value. */
static inline bool ig_holds(ig_dtype dtype, ig_wide value) {
    return dtype == IG_BOOL ? value == 0 || value == 1
                            : value == ig_true_value(dtype, ig_wrap_bits(dtype, (ig_bits)value));
}

/* Refuses a number that the dtype cannot hold, and returns NULL. */
__attribute__((cold)) void *ig_refuse_scalar(const char *name, ig_dtype dtype, ig_scalar number);
/* The element of `dtype` that is `number`. A float dtype rounds; the others must hold it. */
bool ig_check_scalar(const char *name, ig_dtype dtype, ig_scalar number, ig_bits *bits);
/* The double that is nearest to any number. */
bool ig_check_real(const char *name, ig_scalar number, double *value);
/* The value of a number that is not a fraction, as ig_whole_scalar gives it. */
bool ig_check_whole(const char *name, ig_scalar number, ig_wide *value);

/* `dim` as an axis from 0 to rank - 1, or -1 if it is refused. `rank` is x's, or one more. */
int ig_check_dim(const char *name, const ig_tensor *x, int rank, int64_t dim);
/* The same for one of x's own dimensions. x may be NULL, which fails. */
int ig_check_axis(const char *name, const ig_tensor *x, int64_t dim);
/* Turns distinct dims of x into axes, in place. Returns a bit for each, or -1. x may be NULL. */
int ig_check_axes(const char *name, const ig_tensor *x, ig_dims *dims);

/* That x is an integer tensor, or bool if that is allowed. */
bool ig_check_integer(const char *name, const ig_tensor *x, bool bool_allowed);
/* That x is an integer, f32 or f64 tensor, or bool if that is allowed. */
bool ig_check_number(const char *name, const ig_tensor *x, bool bool_allowed);
bool ig_check_float(const char *name, const ig_tensor *x);
bool ig_check_same_device(const char *name, const ig_tensor *x, const ig_tensor *y);
/* That they have one device and one dtype. */
bool ig_check_alike(const char *name, const ig_tensor *x, const ig_tensor *y);
bool ig_check_order(const char *name, int order);
/* That the mask is bool, and on x's device. */
bool ig_check_mask(const char *name, const ig_tensor *x, const ig_tensor *mask);

/* Widens `shape` to what it and `sizes` broadcast to. Returns false, with no error, if they
 * clash. */
bool ig_broadcast(ig_dims *shape, int rank, const int64_t *sizes);
/* Widens `shape`, which is that of the other operands, to take in x. */
bool ig_check_broadcast(const char *name, ig_dims *shape, const ig_tensor *x);
/* That x broadcasts to exactly this shape. */
bool ig_check_expands(const char *name, const ig_tensor *x, const ig_dims *shape);

#endif
