#include "graph/core/check.h"

#include <fenv.h>
#include <inttypes.h>
#include <stdio.h>

static ig_shown show_list(const char *prefix, int rank, const int64_t *sizes) {
    ig_shown shown;
    char *end = shown.text + sizeof shown.text;
    char *next =
        shown.text + snprintf(shown.text, sizeof shown.text, "%s%s[", prefix, *prefix ? " " : "");
    for (int dim = 0; dim < rank; dim++)
        next += snprintf(next, (size_t)(end - next), "%s%" PRId64, dim ? ", " : "", sizes[dim]);
    snprintf(next, (size_t)(end - next), "]");
    return shown;
}

ig_shown ig_show_sizes(int rank, const int64_t *sizes) { return show_list("", rank, sizes); }

ig_shown ig_show_dims(const ig_dims *dims) { return ig_show_sizes(dims->rank, dims->values); }

ig_shown ig_show(const ig_tensor *x) {
    return show_list(ig_dtype_name(x->header.dtype), x->header.rank, x->shape);
}

/* Quick calls come here in the host's float mode, and musl's printf computes with floats. */
static void show_float(ig_shown *shown, double number) {
    fenv_t hosts;
    fegetenv(&hosts);
    fesetenv(FE_DFL_ENV);
    snprintf(shown->text, sizeof shown->text, "%.17g", number);
    fesetenv(&hosts);
}

ig_shown ig_show_scalar(ig_scalar number) {
    ig_shown shown;
    if (number.kind == IG_SCALAR_SIGNED)
        snprintf(shown.text, sizeof shown.text, "%" PRId64, number.as.i64);
    else if (number.kind == IG_SCALAR_UNSIGNED)
        snprintf(shown.text, sizeof shown.text, "%" PRIu64, number.as.u64);
    else
        show_float(&shown, number.as.f64);
    return shown;
}

bool ig_check_dtype(const char *name, ig_dtype dtype) {
    if (ig_is_dtype(dtype)) return true;
    ig_refuse("%s: %d is not a dtype; pass one such as IG_I32, and check the arguments' order",
              name, (int)dtype);
    return false;
}

bool ig_check_number_dtype(const char *name, ig_dtype dtype) {
    if (ig_is_integer(dtype) || ig_is_float(dtype)) return true;
    if (ig_check_dtype(name, dtype))
        ig_refuse(
            "%s: the result cannot be %s; ask for an integer dtype, f32 or f64, and cast that",
            name, ig_dtype_name(dtype));
    return false;
}

bool ig_check_rank(const char *name, int rank) {
    if (rank >= 0 && rank <= IG_MAX_RANK) return true;
    ig_refuse("%s: rank %d is out of range; use 0 to %d dimensions", name, rank, IG_MAX_RANK);
    return false;
}

int64_t ig_check_shape(const char *name, const ig_dims *shape) {
    if (!ig_check_rank(name, shape->rank)) return -1;
    int64_t product = 1;
    bool empty = false;
    for (int dim = 0; dim < shape->rank; dim++) {
        int64_t size = shape->values[dim];
        if (size < 0) {
            ig_refuse("%s: shape %s has a negative size; use sizes of 0 or more", name,
                      ig_show_dims(shape).text);
            return -1;
        }
        if (size == 0) {
            empty = true;
        } else if (__builtin_mul_overflow(product, size, &product) || product > IG_MAX_ELEMENTS) {
            ig_refuse("%s: the sizes of shape %s multiply past 2^40; work in smaller pieces", name,
                      ig_show_dims(shape).text);
            return -1;
        }
    }
    return empty ? 0 : product;
}

bool ig_check_creation(const char *name, const ig_device *device, ig_dtype dtype,
                       const ig_dims *shape) {
    if (!device) ig_fail_null(name);
    return device && ig_check_dtype(name, dtype) && ig_check_shape(name, shape) >= 0;
}

static bool check_kind(const char *name, ig_scalar number) {
    if ((unsigned)number.kind <= IG_SCALAR_REAL) return true;
    ig_refuse("%s: %d is not a kind of scalar; make one with IG_SCALAR", name, (int)number.kind);
    return false;
}

bool ig_check_whole(const char *name, ig_scalar number, ig_wide *value) {
    if (!check_kind(name, number)) return false;
    if (ig_whole_scalar(number, value)) return true;
    ig_refuse("%s: %s is not a whole number, as is needed here; round it", name,
              ig_show_scalar(number).text);
    return false;
}

bool ig_check_real(const char *name, ig_scalar number, double *value) {
    ig_bits bits;
    ig_round_scalar(IG_F64, number, &bits);
    *value = ig_float_value(IG_F64, bits);
    return check_kind(name, number);
}

void *ig_refuse_scalar(const char *name, ig_dtype dtype, ig_scalar number) {
    return ig_refuse("%s: %s cannot hold %s; use a dtype that can, casting the tensor if need be",
                     name, ig_dtype_name(dtype), ig_show_scalar(number).text);
}

bool ig_check_scalar(const char *name, ig_dtype dtype, ig_scalar number, ig_bits *bits) {
    if (ig_is_float(dtype) || ig_is_half(dtype)) {
        if (!check_kind(name, number)) return false;
        if (ig_round_scalar(dtype, number, bits)) return true;
    } else {
        ig_wide value;
        if (!ig_check_whole(name, number, &value)) return false;
        *bits = (ig_bits)value;
        if (ig_holds(dtype, value)) return true;
    }
    ig_refuse_scalar(name, dtype, number);
    return false;
}

int ig_check_dim(const char *name, const ig_tensor *x, int rank, int64_t dim) {
    if (dim >= -rank && dim < rank) return (int)(dim < 0 ? dim + rank : dim);
    if (rank == 0)
        ig_refuse("%s: %s has no dim %" PRId64 ", nor any other; unsqueeze it first", name,
                  ig_show(x).text, dim);
    else
        ig_refuse("%s: dim %" PRId64 " is out of range for %s; use %d to %d", name, dim,
                  ig_show(x).text, -rank, rank - 1);
    return -1;
}

int ig_check_axis(const char *name, const ig_tensor *x, int64_t dim) {
    if (x) return ig_check_dim(name, x, x->header.rank, dim);
    ig_fail_null(name);
    return -1;
}

int ig_check_axes(const char *name, const ig_tensor *x, ig_dims *dims) {
    if (!x) ig_fail_null(name);
    if (!x || !ig_check_rank(name, dims->rank)) return -1;
    int seen = 0;
    for (int i = 0; i < dims->rank; i++) {
        int axis = ig_check_axis(name, x, dims->values[i]);
        if (axis < 0) return -1;
        if (seen >> axis & 1) {
            ig_refuse("%s: dim %d of %s is named twice; name each once", name, axis,
                      ig_show(x).text);
            return -1;
        }
        seen |= 1 << axis;
        dims->values[i] = axis;
    }
    return seen;
}

bool ig_check_integer(const char *name, const ig_tensor *x, bool bool_allowed) {
    if (ig_is_integer(x->header.dtype) || (bool_allowed && x->header.dtype == IG_BOOL)) return true;
    ig_refuse("%s: takes %s, not %s; cast it to an integer dtype", name,
              bool_allowed ? "bool or integers" : "integers", ig_show(x).text);
    return false;
}

bool ig_check_number(const char *name, const ig_tensor *x, bool bool_allowed) {
    ig_dtype dtype = x->header.dtype;
    if (dtype == IG_BOOL ? bool_allowed : !ig_is_half(dtype)) return true;
    ig_refuse("%s: takes %sintegers, f32 or f64, not %s; cast it to %s", name,
              bool_allowed ? "bool, " : "", ig_show(x).text,
              dtype == IG_BOOL ? "an integer dtype" : "f32");
    return false;
}

bool ig_check_float(const char *name, const ig_tensor *x) {
    if (ig_is_float(x->header.dtype)) return true;
    ig_refuse("%s: takes f32 or f64, not %s; cast it to one of them", name, ig_show(x).text);
    return false;
}

bool ig_check_same_device(const char *name, const ig_tensor *x, const ig_tensor *y) {
    if (x->device == y->device) return true;
    if (x->device->graph != y->device->graph)
        ig_refuse("%s: %s and %s belong to two contexts; read one and pass its data to the other",
                  name, ig_show(x).text, ig_show(y).text);
    else
        ig_refuse("%s: %s is on %s but %s is on %s; move one with ig_to_device", name,
                  ig_show(x).text, x->device->name, ig_show(y).text, y->device->name);
    return false;
}

bool ig_check_alike(const char *name, const ig_tensor *x, const ig_tensor *y) {
    if (!ig_check_same_device(name, x, y)) return false;
    if (x->header.dtype == y->header.dtype) return true;
    ig_refuse("%s: %s and %s have different dtypes; cast one to the other's", name, ig_show(x).text,
              ig_show(y).text);
    return false;
}

bool ig_check_mask(const char *name, const ig_tensor *x, const ig_tensor *mask) {
    if (mask->header.dtype == IG_BOOL) return ig_check_same_device(name, x, mask);
    ig_refuse("%s: the mask is %s, not bool; make it with a comparison or a cast", name,
              ig_show(mask).text);
    return false;
}

bool ig_broadcast(ig_dims *shape, int rank, const int64_t *sizes) {
    int most = rank > shape->rank ? rank : shape->rank;
    for (int back = 1; back <= rank && back <= shape->rank; back++) {
        int64_t first = shape->values[shape->rank - back], second = sizes[rank - back];
        if (first != second && first != 1 && second != 1) return false;
    }
    for (int back = 1; back <= most; back++) {
        int64_t first = back <= shape->rank ? shape->values[shape->rank - back] : 1;
        shape->values[most - back] = first == 1 && back <= rank ? sizes[rank - back] : first;
    }
    shape->rank = most;
    return true;
}

bool ig_check_broadcast(const char *name, ig_dims *shape, const ig_tensor *x) {
    if (ig_broadcast(shape, x->header.rank, x->shape)) return ig_check_shape(name, shape) >= 0;
    ig_refuse("%s: shapes %s and %s do not broadcast; from the last dimension back, sizes must be "
              "equal or 1",
              name, ig_show_dims(shape).text, ig_show_sizes(x->header.rank, x->shape).text);
    return false;
}

bool ig_check_expands(const char *name, const ig_tensor *x, const ig_dims *shape) {
    int added = shape->rank - x->header.rank;
    bool fits = added >= 0;
    for (int dim = 0; fits && dim < x->header.rank; dim++)
        fits = x->shape[dim] == 1 || x->shape[dim] == shape->values[added + dim];
    if (!fits)
        ig_refuse("%s: %s does not broadcast to %s; from the last dimension back, each of its "
                  "sizes must be that shape's or 1",
                  name, ig_show(x).text, ig_show_dims(shape).text);
    return fits;
}
