#include "ingot/create.h"

#include <math.h>

#include "graph/core/record.h"
#include "ingot/elementwise.h"

static ig_tensor *filled(const char *name, ig_device *device, ig_dtype dtype, const ig_dims *shape,
                         ig_scalar value) {
    ig_bits bits;
    if (!ig_check_creation(name, device, dtype, shape) ||
        !ig_check_scalar(name, dtype, value, &bits))
        return NULL;
    return ig_record_constant(name, device, dtype, shape, bits);
}

ig_tensor *ig_empty(ig_device *device, ig_dtype dtype, ig_dims shape) {
    return filled("empty", device, dtype, &shape, IG_SCALAR(0));
}

ig_tensor *ig_zeros(ig_device *device, ig_dtype dtype, ig_dims shape) {
    return filled("zeros", device, dtype, &shape, IG_SCALAR(0));
}

ig_tensor *ig_ones(ig_device *device, ig_dtype dtype, ig_dims shape) {
    return filled("ones", device, dtype, &shape, IG_SCALAR(1));
}

ig_tensor *(ig_full)(ig_device *device, ig_dtype dtype, ig_dims shape, ig_scalar value) {
    return filled("full", device, dtype, &shape, value);
}

static ig_tensor *float_range(const char *name, ig_device *device, ig_dtype dtype, ig_scalar start,
                              ig_scalar end, ig_scalar step) {
    double first, beyond, stride;
    if (!ig_check_real(name, start, &first) || !ig_check_real(name, end, &beyond) ||
        !ig_check_real(name, step, &stride))
        return NULL;
    double count = ceil((beyond - first) / stride);
    if (!(isfinite(count) && isfinite(stride) && count <= (double)IG_MAX_ELEMENTS))
        return ig_refuse(
            "arange: cannot go from %s to %s by %s; use finite numbers, a step that is "
            "not 0, and 2^40 elements at most",
            ig_show_scalar(start).text, ig_show_scalar(end).text, ig_show_scalar(step).text);
    ig_composite composite = ig_composite_begin(name, device);
    ig_tensor *places =
        ig_record_iota(name, device, IG_I64, &IG_DIMS((int64_t)fmax(count, 0)), 0, 1);
    return ig_composite_end(composite,
                            ig_add_scalar(ig_mul_scalar(ig_cast(places, dtype), step), start));
}

static bool is_saturated(ig_wide whole) { return (whole < 0 ? -whole : whole) >> IG_WHOLE_BITS; }

ig_tensor *(ig_arange)(ig_device *device, ig_dtype dtype, ig_scalar start, ig_scalar end,
                       ig_scalar step) {
    const char *name = "arange";
    if (!device) return ig_refuse_null(name);
    if (ig_is_float(dtype)) return float_range(name, device, dtype, start, end, step);
    ig_wide first, beyond, stride;
    if (!ig_check_number_dtype(name, dtype) || !ig_check_whole(name, start, &first) ||
        !ig_check_whole(name, end, &beyond) || !ig_check_whole(name, step, &stride))
        return NULL;
    if (stride == 0) return ig_refuse("arange: the step is 0; use a positive or negative one");

    ig_wide span = stride > 0 ? beyond - first : first - beyond;
    ig_wide count = span > 0 ? (span - 1) / (stride > 0 ? stride : -stride) + 1 : 0;
    ig_wide last = first + (count - 1) * stride;
    /* Two numbers that have saturated cannot be compared, so the count would mean nothing. */
    bool is_huge = is_saturated(beyond) && (is_saturated(first) || is_saturated(stride));
    if (is_huge || (count > 0 && !(ig_holds(dtype, first) && ig_holds(dtype, last))))
        return ig_refuse("arange: %s cannot hold every value from %s to %s; use a dtype that can",
                         ig_dtype_name(dtype), ig_show_scalar(start).text,
                         ig_show_scalar(end).text);
    if (count > IG_MAX_ELEMENTS)
        return ig_refuse(
            "arange: from %s to %s by %s is more than 2^40 elements; work in smaller pieces",
            ig_show_scalar(start).text, ig_show_scalar(end).text, ig_show_scalar(step).text);
    return ig_record_iota(name, device, dtype, &IG_DIMS((int64_t)count),
                          count > 0 ? (ig_bits)first : 0, count > 1 ? (ig_bits)stride : 0);
}
