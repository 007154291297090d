#include "ingot/reduce.h"

#include "graph/core/record.h"
#include "ingot/elementwise.h"
#include "ingot/index.h"
#include "ingot/shape.h"

/* One public reduction or scan. */
typedef struct reduction {
    const char *name;
    ig_op op, accumulator;
    enum { OWN_DTYPE, GIVEN_DTYPE, TRUTH } works_in;
    ig_dtype dtype; /* unless it is the operand's own */
} reduction;

#define ARITHMETIC(name, op, accumulator, dtype)                                                   \
    &(reduction) { name, op, accumulator, GIVEN_DTYPE, dtype }
#define PLAIN(name, op, accumulator)                                                               \
    &(reduction) { name, op, accumulator, OWN_DTYPE, IG_NO_DTYPE }
#define LOGICAL(name, accumulator)                                                                 \
    &(reduction) { name, IG_OP_REDUCE, accumulator, TRUTH, IG_BOOL }

static bool check_reduction(const reduction *how, const ig_tensor *x, unsigned axes) {
    if (!ig_check_number(how->name, x, how->op != IG_OP_MEAN)) return false;
    if (how->works_in == GIVEN_DTYPE) return ig_check_number_dtype(how->name, how->dtype);
    if (how->works_in == TRUTH || how->op == IG_OP_SCAN) return true;
    for (int axis = 0; axis < x->header.rank; axis++) {
        if (axes >> axis & 1 && x->shape[axis] == 0) {
            ig_refuse(
                "%s: dim %d of %s has no elements, so there is no answer; check the shape first",
                how->name, axis, ig_show(x).text);
            return false;
        }
    }
    return true;
}

/* Sees x as [outer, length, inner], with the `axes` making up the length. If a kept axis lies
 * between two of them, that takes a view which has them last. */
static ig_tensor *line_up(const char *name, ig_tensor *x, unsigned axes, int64_t *along) {
    if (!x) return NULL;
    int rank = x->header.rank, kept = 0;
    int64_t order[IG_MAX_RANK] = {0}, outer = 1, length = 1, inner = 1;
    bool apart = false;
    for (int axis = 0; axis < rank; axis++) {
        int64_t size = x->shape[axis];
        if (axes >> axis & 1) {
            apart = apart || (size != 1 && inner != 1);
            length *= size;
        } else {
            *(length == 1 && axes >> axis ? &outer : &inner) *= size;
            order[kept++] = axis;
        }
    }
    along[IG_ALONG_OUTER] = apart ? outer * inner : outer;
    along[IG_ALONG_LENGTH] = length;
    along[IG_ALONG_INNER] = apart ? 1 : inner;
    if (!apart) return x;
    for (int axis = 0; axis < rank; axis++)
        if (axes >> axis & 1) order[kept++] = axis;
    return ig_record_permute(name, x, order);
}

static ig_tensor *reduce(const reduction *how, ig_tensor *x, unsigned axes, const ig_dims *shape) {
    if (!check_reduction(how, x, axes)) return NULL;
    ig_composite composite = ig_composite_begin(how->name, x->device);
    ig_dtype dtype = how->works_in == OWN_DTYPE ? x->header.dtype : how->dtype;
    int64_t along[IG_ALONG_COUNT] = {[IG_ALONG_OP] = how->accumulator};
    ig_tensor *input = line_up(how->name, ig_record_as(x, dtype), axes, along);
    if (how->op == IG_OP_ARG_REDUCE)
        input = ig_record_keys(input, how->accumulator == IG_OP_MAXIMUM);
    bool divides = how->op == IG_OP_MEAN && ig_is_float(dtype);
    ig_node_recipe recipe = {.name = how->name,
                             .device = x->device,
                             .op = divides ? IG_OP_REDUCE : how->op,
                             .dtype = how->op == IG_OP_ARG_REDUCE ? IG_I64 : dtype,
                             .rank = shape->rank,
                             .shape = shape->values,
                             .parameter_count = IG_ALONG_COUNT,
                             .parameters = along,
                             .input_count = 1,
                             .inputs = &input};
    ig_tensor *result = input ? ig_record(&recipe) : NULL;
    return ig_composite_end(composite,
                            divides ? ig_div_scalar(result, along[IG_ALONG_LENGTH]) : result);
}

static ig_tensor *over_all(const reduction *how, ig_tensor *x) {
    if (!x) return ig_refuse_null(how->name);
    return reduce(how, x, (1U << x->header.rank) - 1, &IG_DIMS(1));
}

static ig_tensor *over_dims(const reduction *how, ig_tensor *x, ig_dims *dims) {
    int axes = ig_check_axes(how->name, x, dims);
    if (axes < 0) return NULL;
    ig_dims shape;
    ig_load_shape(&shape, x);
    for (int i = 0; i < dims->rank && how->op != IG_OP_SCAN; i++) shape.values[dims->values[i]] = 1;
    return reduce(how, x, (unsigned)axes, &shape);
}

/* The three forms of a reduction. `maker` turns a name and the last arguments into a
 * `reduction`. */
#define DEFINE_REDUCTION(name, maker, dtype_parameter, ...)                                        \
    ig_tensor *ig_##name(ig_tensor *x dtype_parameter()) {                                         \
        return over_all(maker(#name, __VA_ARGS__), x);                                             \
    }                                                                                              \
    ig_tensor *ig_##name##_dim(ig_tensor *x, int dim dtype_parameter()) {                          \
        return over_dims(maker(#name "_dim", __VA_ARGS__), x, &IG_DIMS(dim));                      \
    }                                                                                              \
    ig_tensor *ig_##name##_dims(ig_tensor *x, ig_dims dims dtype_parameter()) {                    \
        return over_dims(maker(#name "_dims", __VA_ARGS__), x, &dims);                             \
    }
#define WITH_DTYPE() , ig_dtype dtype
#define NO_DTYPE()

DEFINE_REDUCTION(sum, ARITHMETIC, WITH_DTYPE, IG_OP_REDUCE, IG_OP_ADD, dtype)
DEFINE_REDUCTION(prod, ARITHMETIC, WITH_DTYPE, IG_OP_REDUCE, IG_OP_MUL, dtype)
DEFINE_REDUCTION(mean, PLAIN, NO_DTYPE, IG_OP_MEAN, IG_OP_ADD)
DEFINE_REDUCTION(max, PLAIN, NO_DTYPE, IG_OP_REDUCE, IG_OP_MAXIMUM)
DEFINE_REDUCTION(min, PLAIN, NO_DTYPE, IG_OP_REDUCE, IG_OP_MINIMUM)
DEFINE_REDUCTION(any, LOGICAL, NO_DTYPE, IG_OP_MAXIMUM)
DEFINE_REDUCTION(all, LOGICAL, NO_DTYPE, IG_OP_MINIMUM)

ig_tensor *ig_argmax(ig_tensor *x, int dim) {
    return over_dims(PLAIN("argmax", IG_OP_ARG_REDUCE, IG_OP_MAXIMUM), x, &IG_DIMS(dim));
}

ig_tensor *ig_argmin(ig_tensor *x, int dim) {
    return over_dims(PLAIN("argmin", IG_OP_ARG_REDUCE, IG_OP_MINIMUM), x, &IG_DIMS(dim));
}

static ig_tensor *with_indices(const char *name, ig_op accumulator, ig_tensor *x, int dim,
                               ig_tensor **indices) {
    if (indices) *indices = NULL;
    if (!x) return ig_refuse_null(name);
    ig_composite composite = ig_composite_begin(name, x->device);
    ig_tensor *places = over_dims(PLAIN(name, IG_OP_ARG_REDUCE, accumulator), x, &IG_DIMS(dim));
    /* A float is fetched from its place, so that the gradient goes there alone. */
    ig_tensor *values = ig_is_float(x->header.dtype)
                            ? ig_gather(x, dim, places)
                            : over_dims(PLAIN(name, IG_OP_REDUCE, accumulator), x, &IG_DIMS(dim));
    return ig_composite_end_pair(composite, values, places, indices);
}

ig_tensor *ig_max_dim_with_indices(ig_tensor *x, int dim, ig_tensor **indices) {
    return with_indices("max_dim_with_indices", IG_OP_MAXIMUM, x, dim, indices);
}

ig_tensor *ig_min_dim_with_indices(ig_tensor *x, int dim, ig_tensor **indices) {
    return with_indices("min_dim_with_indices", IG_OP_MINIMUM, x, dim, indices);
}

ig_tensor *ig_cumsum(ig_tensor *x, int dim, ig_dtype dtype) {
    return over_dims(ARITHMETIC("cumsum", IG_OP_SCAN, IG_OP_ADD, dtype), x, &IG_DIMS(dim));
}

ig_tensor *ig_cumprod(ig_tensor *x, int dim, ig_dtype dtype) {
    return over_dims(ARITHMETIC("cumprod", IG_OP_SCAN, IG_OP_MUL, dtype), x, &IG_DIMS(dim));
}

ig_tensor *ig_cummin(ig_tensor *x, int dim) {
    return over_dims(PLAIN("cummin", IG_OP_SCAN, IG_OP_MINIMUM), x, &IG_DIMS(dim));
}

ig_tensor *ig_cummax(ig_tensor *x, int dim) {
    return over_dims(PLAIN("cummax", IG_OP_SCAN, IG_OP_MAXIMUM), x, &IG_DIMS(dim));
}

static bool matmul_shape(const ig_tensor *x, const ig_tensor *y, ig_dims *shape) {
    int x_batch = x->header.rank - 2, y_batch = y->header.rank - 2;
    const char *mend = NULL;
    *shape = ig_shape(x);
    shape->rank = x_batch;
    if (x_batch < 0 || y_batch < 0)
        mend = "both need rank 2 or more, so unsqueeze a vector";
    else if (x->shape[x_batch + 1] != y->shape[y_batch])
        mend = "the first needs as many columns as the second has rows";
    else if (!ig_broadcast(shape, y_batch, y->shape))
        mend = "their leading sizes must be equal or 1";
    if (mend) {
        ig_refuse("matmul: cannot multiply %s by %s; %s", ig_show(x).text, ig_show(y).text, mend);
        return false;
    }
    shape->values[shape->rank++] = x->shape[x_batch];
    shape->values[shape->rank++] = y->shape[y_batch + 1];
    return ig_check_shape("matmul", shape) >= 0;
}

/* A MATMUL converts only between integers. */
static ig_tensor *factor(ig_tensor *x, ig_dtype dtype) {
    bool is_real = ig_is_float(x->header.dtype) || ig_is_half(x->header.dtype);
    return is_real || ig_is_float(dtype) ? ig_record_as(x, dtype) : x;
}

ig_tensor *ig_matmul(ig_tensor *x, ig_tensor *y, ig_dtype dtype) {
    const char *name = "matmul";
    if (!x || !y) return ig_refuse_null(name);
    ig_dims shape;
    if (!ig_check_number_dtype(name, dtype) || !ig_check_same_device(name, x, y) ||
        !matmul_shape(x, y, &shape))
        return NULL;
    ig_composite composite = ig_composite_begin(name, x->device);
    ig_tensor *operands[] = {factor(x, dtype), factor(y, dtype)};
    ig_node_recipe recipe = {.name = name,
                             .device = x->device,
                             .op = IG_OP_MATMUL,
                             .dtype = dtype,
                             .rank = shape.rank,
                             .shape = shape.values,
                             .input_count = 2,
                             .inputs = operands};
    return ig_composite_end(composite, operands[0] && operands[1] ? ig_record(&recipe) : NULL);
}
