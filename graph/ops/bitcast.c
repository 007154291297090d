#include "graph/ops/bitcast.h"

#include "graph/core/record.h"
#include "ingot/elementwise.h"
#include "ingot/shape.h"

bool ig_check_bitcast(const char *name, const ig_tensor *x, ig_dtype dtype, ig_dims *shape) {
    if (!x) ig_fail_null(name);
    if (!x || !ig_check_dtype(name, dtype)) return false;
    *shape = ig_shape(x);
    int from = ig_width(x->header.dtype), to = ig_width(dtype);
    if (from == to) return true;
    if (shape->rank == 0) {
        ig_refuse("%s: %s has no dimension to rescale for %s; unsqueeze it first", name,
                  ig_show(x).text, ig_dtype_name(dtype));
        return false;
    }
    int64_t *last = &shape->values[shape->rank - 1];
    if (*last * from % to) {
        ig_refuse("%s: the last dimension of %s does not make whole elements of %s; slice or pad "
                  "it to a multiple of %d",
                  name, ig_show(x).text, ig_dtype_name(dtype), to / from);
        return false;
    }
    *last = *last * from / to;
    return ig_check_shape(name, shape) >= 0;
}

static ig_dtype word_for(ig_dtype dtype) { return ig_integer_dtype(ig_width(dtype), false); }

/* Goes between a dtype and its word, in either direction. */
static ig_tensor *same_width(ig_tensor *x, ig_dtype dtype) {
    if (!x) return NULL;
    ig_dtype other = dtype == word_for(dtype) ? x->header.dtype : dtype;
    return ig_is_float(other) || ig_is_half(other) ? ig_record_reinterpret(x, dtype)
                                                   : ig_record_as(x, dtype);
}

/* Each run of narrow words as one wide word, the first lowest. */
static ig_tensor *packed(const char *name, ig_tensor *x, ig_dtype word) {
    int width = ig_width(x->header.dtype);
    int64_t parts = ig_width(word) / width;
    ig_tensor *whole = NULL;
    for (int64_t k = 0; k < parts; k++) {
        ig_tensor *part = ig_cast(
            ig_record_view(name, x, &IG_DIMS(x->count / parts), x->count ? k : 0, &parts), word);
        whole = k ? ig_bitwise_or(whole, ig_bitwise_left_shift_scalar(part, 8 * k * width)) : part;
    }
    return whole;
}

/* Each wide word as a row of narrow words, the lowest first. */
static ig_tensor *unpacked(const char *name, ig_tensor *x, ig_dtype word) {
    int width = ig_width(word), count = ig_width(x->header.dtype) / width;
    ig_tensor *column = ig_record_reshape(name, x, &IG_DIMS(x->count, 1)), *parts[sizeof(ig_bits)];
    for (int k = 0; k < count; k++)
        parts[k] = ig_cast(ig_bitwise_right_shift_scalar(column, 8 * k * width), word);
    return ig_cat(1, parts, (size_t)count);
}

ig_tensor *ig_record_bitcast(const char *name, ig_tensor *x, ig_dtype dtype, const ig_dims *shape) {
    int from = ig_width(x->header.dtype), to = ig_width(dtype);
    ig_tensor *bits = same_width(x, word_for(x->header.dtype));
    if (bits && from != to) bits = (from < to ? packed : unpacked)(name, bits, word_for(dtype));
    return same_width(ig_record_reshape(name, bits, shape), dtype);
}
