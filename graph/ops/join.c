/* Ops that put tensors, or pieces of one, side by side; and split, which takes them apart. */
#include <inttypes.h>
#include <stdlib.h>

#include "graph/core/record.h"
#include "ingot/shape.h"

/* Sizes that are not negative saturate, for ig_check_shape to refuse. */
static int64_t add_sizes(int64_t a, int64_t b) { return a > INT64_MAX - b ? INT64_MAX : a + b; }

/* That there are tensors, all alike, with the same sizes in all dimensions but `free_axis`. */
static bool check_parts(const char *name, ig_tensor *const *tensors, size_t count, int free_axis) {
    const ig_tensor *first = tensors[0];
    for (size_t i = 1; i < count; i++) {
        const ig_tensor *part = tensors[i];
        if (!ig_check_alike(name, first, part)) return false;
        bool fits = part->header.rank == first->header.rank;
        for (int dim = 0; fits && dim < first->header.rank; dim++)
            fits = dim == free_axis || part->shape[dim] == first->shape[dim];
        if (!fits) {
            ig_refuse("%s: tensor %zu is %s but tensor 0 is %s; their shapes must be the same%s",
                      name, i, ig_show(part).text, ig_show(first).text,
                      free_axis < 0 ? "" : ", apart from the dim that is joined");
            return false;
        }
    }
    return true;
}

static bool check_list(const char *name, ig_tensor *const *tensors, size_t count) {
    if (count == 0 || count > INT32_MAX) {
        ig_refuse("%s: cannot join %zu tensors; give from 1 to 2^31 - 1", name, count);
        return false;
    }
    bool present = tensors;
    for (size_t i = 0; present && i < count; i++) present = tensors[i];
    if (!present) ig_fail_null(name);
    return present;
}

ig_tensor *ig_cat(int dim, ig_tensor *const *tensors, size_t count) {
    const char *name = "cat";
    if (!check_list(name, tensors, count)) return NULL;
    ig_tensor *first = tensors[0];
    int axis = ig_check_axis(name, first, dim);
    if (axis < 0 || !check_parts(name, tensors, count, axis)) return NULL;
    ig_dims shape = ig_shape(first);
    for (size_t i = 1; i < count; i++)
        shape.values[axis] = add_sizes(shape.values[axis], tensors[i]->shape[axis]);
    if (ig_check_shape(name, &shape) < 0) return NULL;
    return ig_record(&(ig_node_recipe){.name = name,
                                       .device = first->device,
                                       .op = IG_OP_CAT,
                                       .dtype = first->header.dtype,
                                       .rank = shape.rank,
                                       .shape = shape.values,
                                       .parameter_count = 1,
                                       .parameters = (int64_t[]){axis},
                                       .input_count = (uint32_t)count,
                                       .inputs = tensors});
}

ig_tensor *ig_stack(int dim, ig_tensor *const *tensors, size_t count) {
    const char *name = "stack";
    if (!check_list(name, tensors, count) || !check_parts(name, tensors, count, -1)) return NULL;
    ig_tensor **layers = calloc(count, sizeof *layers);
    if (!layers) {
        ig_fail_memory(name);
        return NULL;
    }
    ig_composite composite = ig_composite_begin(name, tensors[0]->device);
    for (size_t i = 0; i < count; i++) {
        layers[i] = ig_unsqueeze(tensors[i], dim);
        if (!layers[i]) break;
    }
    ig_tensor *stacked = ig_cat(dim, layers, count);
    free(layers);
    return ig_composite_end(composite, stacked);
}

static bool check_split(const ig_tensor *x, int axis, const int64_t *sizes, size_t count) {
    int64_t total = 0;
    for (size_t i = 0; i < count; i++) {
        if (sizes[i] < 0) {
            ig_refuse("split: part %zu of %s has size %" PRId64 "; use sizes of 0 or more", i,
                      ig_show(x).text, sizes[i]);
            return false;
        }
        total = add_sizes(total, sizes[i]);
    }
    if (total != x->shape[axis])
        ig_refuse("split: the sizes add up to %" PRId64
                  "; for dim %d of %s they must make %" PRId64,
                  total, axis, ig_show(x).text, x->shape[axis]);
    return total == x->shape[axis];
}

ig_status ig_split(ig_tensor *x, int dim, const int64_t *sizes, size_t count, ig_tensor **parts) {
    const char *name = "split";
    for (size_t i = 0; parts && i < count; i++) parts[i] = NULL;
    int axis = ig_check_axis(name, x, dim);
    if (axis < 0) return ig_error_status();
    if (count && (!sizes || !parts))
        return ig_fail(IG_BAD_ARGUMENT,
                       "split: an array is NULL; give %zu sizes and room for as many parts", count);
    if (!check_split(x, axis, sizes, count)) return IG_BAD_ARGUMENT;
    ig_composite composite = ig_composite_begin(name, x->device);
    int64_t start = 0;
    for (size_t i = 0; i < count; start += sizes[i++])
        parts[i] = ig_slice_dim(x, axis, start, start + sizes[i], 1);
    return ig_composite_end_all(composite, parts, count) ? IG_OK : ig_error_status();
}

ig_tensor *ig_repeat_dim(ig_tensor *x, int dim, int64_t times) {
    const char *name = "repeat_dim";
    int axis = ig_check_axis(name, x, dim);
    if (axis < 0) return NULL;
    ig_dims shape = ig_shape(x);
    if (times < 0 || __builtin_mul_overflow(x->shape[axis], times, &shape.values[axis]))
        return ig_refuse("repeat_dim: cannot repeat %s %" PRId64
                         " times; use a count from 0 to 2^40",
                         ig_show(x).text, times);
    int64_t count = ig_check_shape(name, &shape);
    if (count < 0) return NULL;
    if (count == 0) return ig_record_reshape(name, x, &shape);

    ig_composite composite = ig_composite_begin(name, x->device);
    int64_t outer = ig_product(x->shape, 0, axis), tile = x->count / outer;
    ig_tensor *tiles =
        ig_record_view(name, x, &IG_DIMS(outer, times, tile), 0, (int64_t[]){tile, 0, 1});
    return ig_composite_end(composite, ig_record_reshape(name, tiles, &shape));
}

ig_tensor *ig_roll(ig_tensor *x, int dim, int64_t shift) {
    const char *name = "roll";
    int axis = ig_check_axis(name, x, dim);
    if (axis < 0) return NULL;
    int64_t size = x->shape[axis];
    int64_t cut = size ? (size - shift % size) % size : 0;
    ig_composite composite = ig_composite_begin(name, x->device);
    ig_tensor *tail = ig_slice_dim(x, axis, cut, size, 1);
    if (cut == 0) return ig_composite_end(composite, tail);
    return ig_composite_end(
        composite, ig_cat(axis, (ig_tensor *[]){tail, ig_slice_dim(x, axis, 0, cut, 1)}, 2));
}

typedef enum pad_mode { PAD_CONSTANT, PAD_EDGE, PAD_WRAP, PAD_REFLECT } pad_mode;

typedef struct padding {
    const char *name;
    pad_mode mode;
    ig_bits value;
} padding;

/* The last or the first `width` elements of x, repeated along an axis as often as that takes. */
static ig_tensor *repeated(ig_tensor *x, int axis, int64_t width, bool last) {
    if (!x) return NULL;
    int64_t size = x->shape[axis];
    ig_tensor *tiles = width > size ? ig_repeat_dim(x, axis, (width - 1) / size + 1) : x;
    return last ? ig_slice_dim(tiles, axis, -width, IG_END, 1)
                : ig_slice_dim(tiles, axis, 0, width, 1);
}

/* A margin of mirror images, for a size of 2 or more. One within the size is a single reversed
 * slice, which the planner takes for a border. A wider one repeats the way there and back. */
static ig_tensor *mirrored(ig_tensor *x, int axis, int64_t width, bool before) {
    int64_t last = x->shape[axis] - 1;
    if (width <= last)
        return before ? ig_slice_dim(x, axis, 1, width + 1, -1)
                      : ig_slice_dim(x, axis, last - width, last, -1);
    ig_tensor *there = ig_slice_dim(x, axis, 0, last, before ? 1 : -1);
    ig_tensor *back = ig_slice_dim(x, axis, 1, IG_END, before ? -1 : 1);
    return repeated(ig_cat(axis, (ig_tensor *[]){there, back}, 2), axis, width, before);
}

/* The `width` elements that go before or after x along an axis. */
static ig_tensor *margin(const padding *pad, ig_tensor *x, int axis, int64_t width, bool before) {
    ig_dims shape = ig_shape(x);
    int64_t size = shape.values[axis];
    shape.values[axis] = width;
    if (pad->mode == PAD_CONSTANT)
        return ig_record_constant(pad->name, x->device, x->header.dtype, &shape, pad->value);
    if (pad->mode == PAD_EDGE || (pad->mode == PAD_REFLECT && size == 1)) {
        int64_t edge = before ? 0 : size - 1;
        return ig_expand(ig_slice_dim(x, axis, edge, edge + 1, 1), shape);
    }
    return (pad->mode == PAD_WRAP ? repeated : mirrored)(x, axis, width, before);
}

static bool check_widths(const padding *pad, const ig_tensor *x, const ig_dims *before,
                         const ig_dims *after) {
    ig_dims shape = ig_shape(x);
    if (before->rank != shape.rank || after->rank != shape.rank) {
        ig_refuse("%s: %d widths before and %d after do not suit %s; give one of each for every "
                  "dimension",
                  pad->name, before->rank, after->rank, ig_show(x).text);
        return false;
    }
    for (int dim = 0; dim < shape.rank; dim++) {
        if (before->values[dim] < 0 || after->values[dim] < 0) {
            ig_refuse("%s: a width in %s or %s is negative; use a slice to crop %s", pad->name,
                      ig_show_dims(before).text, ig_show_dims(after).text, ig_show(x).text);
            return false;
        }
        int64_t added = add_sizes(before->values[dim], after->values[dim]);
        if (added && x->shape[dim] == 0 && pad->mode != PAD_CONSTANT) {
            ig_refuse("%s: dim %d of %s has no elements to copy; pad it with a constant", pad->name,
                      dim, ig_show(x).text);
            return false;
        }
        shape.values[dim] = add_sizes(shape.values[dim], added);
    }
    return ig_check_shape(pad->name, &shape) >= 0;
}

static ig_tensor *padded(const padding *pad, ig_tensor *x, const ig_dims *before,
                         const ig_dims *after) {
    if (!x) return ig_refuse_null(pad->name);
    if (!check_widths(pad, x, before, after)) return NULL;
    ig_composite composite = ig_composite_begin(pad->name, x->device);
    ig_tensor *result = x;
    for (int axis = x->header.rank - 1; result && axis >= 0; axis--) {
        ig_tensor *parts[3];
        size_t count = 0;
        if (before->values[axis])
            parts[count++] = margin(pad, result, axis, before->values[axis], true);
        parts[count++] = result;
        if (after->values[axis])
            parts[count++] = margin(pad, result, axis, after->values[axis], false);
        if (count > 1) result = ig_cat(axis, parts, count);
    }
    return ig_composite_end(composite, result == x ? ig_reshape(x, ig_shape(x)) : result);
}

ig_tensor *(ig_pad)(ig_tensor *x, ig_dims before, ig_dims after, ig_scalar value) {
    padding pad = {"pad", PAD_CONSTANT, 0};
    if (x && !ig_check_scalar(pad.name, x->header.dtype, value, &pad.value)) return NULL;
    return padded(&pad, x, &before, &after);
}

ig_tensor *ig_pad_edge(ig_tensor *x, ig_dims before, ig_dims after) {
    return padded(&(padding){"pad_edge", PAD_EDGE, 0}, x, &before, &after);
}

ig_tensor *ig_pad_wrap(ig_tensor *x, ig_dims before, ig_dims after) {
    return padded(&(padding){"pad_wrap", PAD_WRAP, 0}, x, &before, &after);
}

ig_tensor *ig_pad_reflect(ig_tensor *x, ig_dims before, ig_dims after) {
    return padded(&(padding){"pad_reflect", PAD_REFLECT, 0}, x, &before, &after);
}
