#include "tests/fuzz/images.h"

#include <inttypes.h>
#include <stdlib.h>

#include "tests/conformance/tokens.h"
#include "tests/fuzz/arguments.h"
#include "tests/fuzz/patterns.h"
#include "tests/support/tool.h"

typedef enum axis { ROWS, COLUMNS, CHANNELS } axis;

/* An image is a tensor of rank 3: [rows, columns, channels], or [channels, rows, columns]. A stage
 * takes one and returns another, or NONE if an op was left out. */
typedef struct pipeline {
    draft *draft;
    bool channels_first;
} pipeline;

static int dim_of(const pipeline *self, axis along) {
    return ((int)along + self->channels_first) % 3;
}

static int64_t size_of(const pipeline *self, int x, axis along) {
    return shape_of(self->draft, x).values[dim_of(self, along)];
}

static ig_dims image_shape(const pipeline *self, int64_t rows, int64_t columns, int64_t channels) {
    return self->channels_first ? IG_DIMS(channels, rows, columns)
                                : IG_DIMS(rows, columns, channels);
}

static axis any_direction(pipeline *self) { return chance(self->draft, 60) ? COLUMNS : ROWS; }

static int reshape(pipeline *self, int x, ig_dims shape) {
    return emit(self->draft, "reshape t%d %s", x, format_list(shape).text);
}

static int take(pipeline *self, int x, axis along, int64_t start, int64_t end, int64_t step) {
    return emit(self->draft, "slice_dim t%d %d %" PRId64 " %" PRId64 " %" PRId64, x,
                dim_of(self, along), start, end, step);
}

/* Sources and views. */

static ig_dtype pixel_dtype(draft *self) {
    static const ig_dtype usual[] = {IG_U8, IG_U8, IG_U8, IG_U8, IG_I8, IG_U16, IG_I16, IG_F32};
    return chance(self, 85) ? ONE_OF(self, usual) : any_dtype(self);
}

static int pixels(draft *self, ig_dtype dtype, ig_dims shape) {
    if (is_float(dtype) || chance(self, 25)) return new_tensor(self, dtype, shape);
    return noise(self, dtype, shape, chance(self, 80) ? 0 : 4);
}

/* Small numbers in a wide dtype, of which only the data tell the range. */
static int weights_of(draft *self, ig_dims shape) {
    static const int64_t bounds[] = {4, 128, 129, 256, 32768, 32769};
    ig_dtype dtype = ig_dtype_size(self->favourite) > 1 ? self->favourite : IG_I32;
    int64_t bound = ONE_OF(self, bounds), count = element_count(shape);
    if (count > 256 || !is_signed(dtype) || chance(self, 40))
        return noise(self, dtype, shape, bound);
    text op = {0};
    append(&op, "data %s %s", ig_dtype_name(dtype), format_list(shape).text);
    for (; count; count--)
        append(&op, " %" PRId64,
               chance(self, 80)   ? below(self, 2 * bound) - bound
               : chance(self, 50) ? bound - 1
                                  : -bound);
    int table = record_op(self, 1, op.chars);
    free(op.chars);
    return table;
}

static int64_t any_channel_count(draft *self) {
    static const int64_t usual[] = {1, 1, 2, 3, 3, 3, 4, 4, 4, 4}, more[] = {5, 6, 8, 12, 16, 32};
    return chance(self, 85) ? ONE_OF(self, usual) : ONE_OF(self, more);
}

static int new_image(pipeline *self) {
    draft *out = self->draft;
    int64_t channels = any_channel_count(out), area = out->budget / channels + 1;
    int64_t columns = chance(out, 85) ? 64 + any_size(out, area / 8 < 700 ? area / 8 : 700)
                                      : 1 + any_size(out, 64);
    /* Where steps and windows divide a row, the planner merges the rows into one. */
    if (chance(out, 60)) columns += 23 - (columns + 23) % 24;
    if (columns > area) columns = area;
    return pixels(out, pixel_dtype(out), image_shape(self, area / columns, columns, channels));
}

static int subsample(pipeline *self, int x) {
    static const int64_t steps[] = {2, 2, 2, 2, 3, 4, -2};
    int64_t step = ONE_OF(self->draft, steps);
    if (chance(self->draft, 40)) x = take(self, x, ROWS, below(self->draft, 2), INT32_MAX, step);
    return take(self, x, COLUMNS, chance(self->draft, 30), INT32_MAX, step);
}

static int flip(pipeline *self, int x) {
    return emit(self->draft, "flip t%d [%d]", x, (int)below(self->draft, 3));
}

static int crop(pipeline *self, int x) {
    axis along = (axis)below(self->draft, 3);
    int64_t size = size_of(self, x, along), start = below(self->draft, size / 4 + 2);
    return take(self, x, along, start, size - below(self->draft, size / 4 + 2), 1);
}

/* As from RGBA to RGB. */
static int drop_channels(pipeline *self, int x) {
    int64_t channels = size_of(self, x, CHANNELS),
            kept = 1 + channels / 2 + chance(self->draft, 20);
    int64_t first = below(self->draft, channels - kept + 1);
    return take(self, x, CHANNELS, first, first + kept, 1);
}

static int transpose(pipeline *self, int x) {
    return emit(self->draft, "swap_dims t%d %d %d", x, dim_of(self, ROWS), dim_of(self, COLUMNS));
}

static int rotate(pipeline *self, int x) {
    return emit(self->draft, "flip t%d [%d]", transpose(self, x),
                dim_of(self, any_direction(self)));
}

/* A tall strip of a wide image, turned so that neighbouring pixels lie far apart. */
static int rotated_strip(pipeline *self) {
    draft *out = self->draft;
    int64_t channels = 2 + below(out, 3), rows = 64 + below(out, 80);
    int64_t columns = out->budget / rows / channels + 1;
    self->channels_first = false;
    ig_dims strides = IG_DIMS(columns * channels + 512 + below(out, 9), channels, 1);
    int64_t seed = below(out, 1000);
    return rotate(self,
                  emit(out, "strided_noise %s %s %s %" PRId64 " 0", chance(out, 70) ? "u8" : "i16",
                       format_list(IG_DIMS(rows, columns, channels)).text,
                       format_list(strides).text, seed));
}

/* From interleaved to planar, or back. */
static int move_channels(pipeline *self, int x) {
    self->channels_first = !self->channels_first;
    return emit(self->draft, "permute t%d %s", x, self->channels_first ? "[2,0,1]" : "[1,2,0]");
}

static int upsample(pipeline *self, int x) {
    ig_dims shape = shape_of(self->draft, x);
    int dim = dim_of(self, any_direction(self));
    shape.values[dim] *= 2;
    int apart = emit(self->draft, "unsqueeze t%d %d", x, dim + 1);
    return reshape(self, emit(self->draft, "repeat_dim t%d %d 2", apart, dim + 1), shape);
}

static int any_view(pipeline *self, int x) {
    static int (*const views[])(pipeline *, int) = {
        subsample, subsample, subsample, subsample,     flip,          flip,          crop,
        crop,      transpose, rotate,    drop_channels, move_channels, move_channels, upsample};
    return ONE_OF(self->draft, views)(self, x);
}

/* Arithmetic. */

/* Casts to a dtype that arithmetic takes, most often a wider one. */
static int widen(pipeline *self, int x) {
    draft *out = self->draft;
    if (dtype_of(out, x) != IG_BOOL && chance(out, 25)) return x;
    return cast_to(out, x, chance(out, 15) ? IG_F32 : out->favourite);
}

static int convert(pipeline *self, int x) {
    return cast_to(self->draft, x, any_dtype(self->draft));
}

/* Scales down and saturates, to store in a narrow dtype. */
static int quantise(pipeline *self, int x) {
    draft *out = self->draft;
    if (dtype_of(out, x) == IG_BOOL) return cast_to(out, x, IG_U8);
    int amount = 1 + (int)below(out, 8);
    if (is_float(dtype_of(out, x)))
        x = emit(out, "round t%d", emit(out, "mul t%d 0.%d", x, amount));
    else if (chance(out, 60))
        x = emit(out, "bitwise_right_shift t%d %d", x, amount);
    else
        x = emit(out, "div t%d %d", x, amount * amount + 2);
    if (is_signed(dtype_of(out, x)) && chance(out, 25))
        return cast_to(out, emit(out, "clamp t%d -128 127", x), IG_I8);
    return cast_to(out, chance(out, 70) ? emit(out, "clamp t%d 0 255", x) : x, IG_U8);
}

/* Joins x with another image, or with a number for each channel, column or pixel. */
static int combine(pipeline *self, int x) {
    draft *out = self->draft;
    ig_dims shape = shape_of(out, x);
    for (int dim = chance(out, 50) ? 0 : 3; dim < 3; dim++)
        if (chance(out, 60)) shape.values[dim] = 1;
    x = widen(self, x);
    int other = operand(out, pixel_dtype(out), shape, true);
    return emit(out, "%s t%d t%d", any_combining_op(out), x, cast_to(out, other, dtype_of(out, x)));
}

static int apply_elementwise(pipeline *self, int x) {
    static const char *const unary[] = {"abs",   "neg",      "sign",        "sqrt",
                                        "floor", "popcount", "bitwise_not", "leading_zeros"};
    static const char *const binary[] = {"add",
                                         "mul",
                                         "div",
                                         "floor_div",
                                         "remainder",
                                         "minimum",
                                         "bitwise_and",
                                         "bitwise_left_shift",
                                         "bitwise_right_shift"};
    draft *out = self->draft;
    x = widen(self, x);
    if (chance(out, 30)) return apply_named(out, ONE_OF(out, unary), false, x);
    return apply_named(out, ONE_OF(out, binary), chance(out, 75), x);
}

static int threshold(pipeline *self, int x) {
    static const char *const names[] = {"equal", "equal", "not_equal", "greater", "lower_equal"};
    static const int levels[] = {0, 1, 3, 100, 127, 200, 255};
    const char *name = ONE_OF(self->draft, names);
    return emit(self->draft, "%s t%d %d", name, x, ONE_OF(self->draft, levels));
}

/* Keys another image in where one channel passes a threshold. */
static int composite(pipeline *self, int x) {
    draft *out = self->draft;
    int64_t channel = below(out, size_of(self, x, CHANNELS));
    int mask = threshold(self, take(self, x, CHANNELS, channel, channel + 1, 1));
    return emit(out, "mask_where t%d t%d t%d", x, mask,
                operand(out, dtype_of(out, x), shape_of(out, x), false));
}

static int weigh(pipeline *self, int x) {
    if (chance(self->draft, 50)) return x;
    return emit(self->draft, "mul t%d %d", x,
                2 + (int)below(self->draft, chance(self->draft, 70) ? 5 : 120));
}

/* Weighted sums of the channels, as in a change of colour space. */
static int mix_channels(pipeline *self, int x) {
    draft *out = self->draft;
    int64_t channels = size_of(self, x, CHANNELS);
    int mixed = NONE;
    x = widen(self, x);
    for (int64_t planes = 1 + below(out, 4); planes; planes--) {
        int plane = NONE;
        for (int64_t terms = 1 + below(out, 3); terms; terms--) {
            int64_t channel = below(out, channels);
            int term = weigh(self, take(self, x, CHANNELS, channel, channel + 1, 1));
            plane = plane == NONE ? term : emit(out, "add t%d t%d", plane, term);
        }
        mixed = mixed == NONE ? plane
                              : emit(out, "cat %d t%d t%d", dim_of(self, CHANNELS), mixed, plane);
    }
    return mixed;
}

/* Stencils. */

static int pad(pipeline *self, int x, int64_t rows, int64_t columns) {
    static const char *const pads[] = {"pad", "pad_edge", "pad_edge", "pad_wrap", "pad_reflect"};
    token_text widths = format_list(image_shape(self, rows, columns, 0));
    const char *name = ONE_OF(self->draft, pads);
    return emit(self->draft, "%s t%d %s %s%s", name, x, widths.text, widths.text,
                name == pads[0] ? " 0" : "");
}

/* A tap of a stencil that reaches this many rows and columns beyond its first. */
static int any_tap(pipeline *self, int x, int64_t rows, int64_t columns) {
    int64_t row = below(self->draft, rows + 1), column = below(self->draft, columns + 1);
    return emit(self->draft, "slice t%d [%s%" PRId64 ":%" PRId64 ":1,%" PRId64 ":%" PRId64 ":1]", x,
                self->channels_first ? "0:end:1," : "", row, size_of(self, x, ROWS) - rows + row,
                column, size_of(self, x, COLUMNS) - columns + column);
}

static int stencil(pipeline *self, int x, int64_t rows, int64_t columns) {
    static const char *const joins[] = {"add", "add", "add", "sub", "maximum", "minimum"};
    draft *out = self->draft;
    const char *join = ONE_OF(out, joins);
    if (chance(out, 35)) x = pad(self, x, rows / 2, columns / 2);
    int total = any_tap(self, x, rows, columns);
    for (int64_t taps = 1 + below(out, rows + columns); taps; taps--)
        total = emit(out, "%s t%d t%d", join, total, weigh(self, any_tap(self, x, rows, columns)));
    return total;
}

/* One square stencil, or a separable pair. */
static int filter(pipeline *self, int x) {
    int64_t reach = chance(self->draft, 70) ? 2 : 1 + below(self->draft, 4);
    x = widen(self, x);
    if (chance(self->draft, 50)) return stencil(self, x, reach, reach);
    return stencil(self, stencil(self, x, 0, reach), reach, 0);
}

/* Enough stencils in a row that some are stored, and so make a region on any device. */
static int stack_filters(pipeline *self, int x) {
    for (int64_t count = 2 + below(self->draft, 4); count && x != NONE; count--) {
        x = filter(self, x);
        if (x != NONE && chance(self->draft, 50)) x = quantise(self, x);
        if (x != NONE && chance(self->draft, 10)) x = subsample(self, x);
    }
    return x;
}

/* Reductions. Each keeps its dims, with size 1. */

static int reduce(pipeline *self, int x, ig_dims dims) {
    static const char *const of_masks[] = {"any_dims", "any_dims", "all_dims"};
    static const char *const of_numbers[] = {"max_dims", "max_dims", "min_dims", "mean_dims"};
    draft *out = self->draft;
    if (chance(out, 33))
        return emit(out, "%s t%d %s", ONE_OF(out, of_masks),
                    chance(out, 85) ? threshold(self, x) : x, format_list(dims).text);
    if (chance(out, 45))
        return emit(out, "%s t%d %s", ONE_OF(out, of_numbers), x, format_list(dims).text);
    if (chance(out, 15)) x = threshold(self, x);
    return emit(out, "%s t%d %s %s", chance(out, 92) ? "sum_dims" : "prod_dims", x,
                format_list(dims).text,
                ig_dtype_name(chance(out, 70) ? out->favourite : any_dtype(out)));
}

/* The sum over `dims` of x times y, or of their absolute or squared differences. */
static int correlate(pipeline *self, int x, int y, ig_dims dims) {
    draft *out = self->draft;
    ig_dims shape = shape_of(out, x);
    int64_t length = 1;
    for (int i = 0; i < dims.rank; i++) length *= shape.values[dims.values[i]];
    /* A term from bytes is below 2^18, so 64 of them add up exactly in f32, in any order. */
    bool exact = ig_dtype_size(dtype_of(out, x)) == 1 && ig_dtype_size(dtype_of(out, y)) == 1 &&
                 length <= 64;
    ig_dtype dtype = exact && chance(out, 25) ? IG_F32 : out->favourite;
    x = cast_to(out, x, dtype);
    y = cast_to(out, y, dtype);
    bool multiplies = chance(out, 50);
    int terms = emit(out, "%s t%d t%d", multiplies ? "mul" : "sub", x, y);
    if (!multiplies)
        terms =
            chance(out, 70) ? emit(out, "abs t%d", terms) : emit(out, "mul t%d t%d", terms, terms);
    out->sums_are_exact = exact;
    int sums = emit(out, "sum_dims t%d %s %s", terms, format_list(dims).text,
                    ig_dtype_name(dtype == IG_F32 || chance(out, 60) ? dtype : IG_I64));
    out->sums_are_exact = false;
    return sums;
}

/* Reduces x by itself, against weights that lie along `dims`, or against a second image. */
static int summarise(pipeline *self, int x, ig_dims dims) {
    draft *out = self->draft;
    if (x == NONE || chance(out, 60)) return reduce(self, x, dims);
    ig_dims shape = shape_of(out, x), weights = shape;
    for (int dim = 0; dim < shape.rank; dim++) weights.values[dim] = 1;
    for (int i = 0; i < dims.rank; i++)
        weights.values[dims.values[i]] = shape.values[dims.values[i]];
    if (chance(out, 35)) return correlate(self, x, weights_of(out, weights), dims);
    ig_dtype dtype = chance(out, 60) ? dtype_of(out, x) : IG_I8;
    return correlate(self, x, pixels(out, dtype, chance(out, 60) ? weights : shape), dims);
}

static int reduce_channels(pipeline *self, int x) {
    return summarise(self, x, IG_DIMS(dim_of(self, CHANNELS)));
}

/* Pooling, convolution and block matching, over windows that may overlap. */
static int reduce_windows(pipeline *self, int x) {
    static const int64_t sizes[] = {2, 2, 2, 3, 3, 4, 5, 8, 16};
    draft *out = self->draft;
    int64_t size = ONE_OF(out, sizes),
            step = size > 3 || chance(out, 60) ? size : 1 + below(out, 2);
    ig_dims dims = IG_NO_DIMS;
    if (chance(out, 15)) x = pad(self, x, 1, 1);
    for (axis along = chance(out, 70) ? ROWS : COLUMNS; along <= COLUMNS; along++, dims.rank++) {
        x = emit(out, "unfold t%d %d %" PRId64 " %" PRId64, x, dim_of(self, along), size, step);
        dims.values[dims.rank] = 3 + dims.rank;
    }
    if (chance(out, 25)) dims.values[dims.rank++] = dim_of(self, CHANNELS);
    x = summarise(self, x, dims);
    ig_dims shape = shape_of(out, x);
    shape.rank = 3;
    return reshape(self, x, shape);
}

/* Box filters, erosion and filters with a table of taps: windows that overlap by most of their
 * length. They may be dilated or reversed, and be reduced in either order. */
static int slide_windows(pipeline *self, int x) {
    draft *out = self->draft;
    ig_dims dims = IG_NO_DIMS;
    for (axis along = ROWS; along <= CHANNELS; along++) {
        int64_t size = size_of(self, x, along), dilation = chance(out, 85) ? 1 : 2 + below(out, 2);
        int64_t length = 2 + below(out, chance(out, 70) ? 11 : chance(out, 70) ? 34 : size);
        if (!chance(out, along == CHANNELS ? 10 : 65) || length * dilation > size) continue;
        x = emit(out, "unfold t%d %d %" PRId64 " %" PRId64, x, dim_of(self, along),
                 length * dilation, chance(out, 80) ? 1 : 1 + below(out, 4));
        if (dilation > 1) x = emit(out, "slice_dim t%d -1 0 %d %" PRId64, x, INT32_MAX, dilation);
        if (chance(out, 10)) x = emit(out, "flip t%d [-1]", x);
        dims.values[dims.rank] = 3 + dims.rank;
        dims.rank++;
    }
    if (!dims.rank) return NONE;
    if (dims.rank > 1 && chance(out, 20)) x = emit(out, "swap_dims t%d -1 -2", x);
    if (chance(out, 15)) x = emit(out, "flip t%d [%d]", x, (int)below(out, 3));
    x = summarise(self, x, dims);
    ig_dims shape = shape_of(out, x);
    shape.rank = 3;
    return reshape(self, x, shape);
}

/* Windows have many times the elements of their image, and are never stored. */
static int filter_by_windows(pipeline *self, int x) {
    int64_t budget = self->draft->budget;
    if (chance(self->draft, 20)) x = pad(self, x, below(self->draft, 5), below(self->draft, 5));
    self->draft->budget = budget * 8;
    x = x == NONE ? NONE : slide_windows(self, x);
    self->draft->budget = budget;
    return x;
}

/* A matrix on one side of each block of pixels or on both, as in a DCT. */
static int transform_blocks(pipeline *self, int x) {
    draft *out = self->draft;
    int64_t side = chance(out, 60) ? 8 : 5 + below(out, 4);
    ig_dims shape = shape_of(out, x);
    for (axis along = ROWS; along <= COLUMNS; along++) {
        shape.values[dim_of(self, along)] /= side;
        x = emit(out, "unfold t%d %d %" PRId64 " %" PRId64, x, dim_of(self, along), side, side);
    }
    const char *dtype = ig_dtype_name(out->favourite);
    int matrix = weights_of(out, IG_DIMS(side, side));
    if (chance(out, 70)) x = emit(out, "matmul t%d t%d %s", matrix, x, dtype);
    if (chance(out, 50)) x = emit(out, "bitwise_right_shift t%d %d", x, (int)below(out, 12));
    if (chance(out, 70)) x = emit(out, "matmul t%d t%d %s", x, matrix, dtype);
    shape.values[dim_of(self, ROWS)] *= side;
    shape.values[dim_of(self, COLUMNS)] *= side;
    return reshape(
        self, emit(out, "permute t%d %s", x, self->channels_first ? "[0,1,3,2,4]" : "[0,3,1,4,2]"),
        shape);
}

static int multiply_channels(pipeline *self, int x) {
    draft *out = self->draft;
    if (self->channels_first) x = move_channels(self, x);
    ig_dims shape = IG_DIMS(size_of(self, x, CHANNELS), 1 + below(out, 4));
    int matrix = chance(out, 50) ? pixels(out, IG_I8, shape) : weights_of(out, shape);
    return emit(out, "matmul t%d t%d %s", x, matrix, ig_dtype_name(out->favourite));
}

/* A layer of a network, after a pad with any fill. The stages that follow are its epilogue. */
static int convolve(pipeline *self, int x) {
    draft *out = self->draft;
    if (self->channels_first) x = move_channels(self, x);
    if (x == NONE) return NONE;
    ig_dims shape = IG_DIMS(1 + below(out, 5), 1 + below(out, 5), size_of(self, x, CHANNELS),
                            chance(out, 60) ? 8 + 8 * below(out, 3) : 2 + below(out, 20));
    if (element_count(shape) > out->budget) return NONE;
    ig_dtype dtype = is_float(dtype_of(out, x)) ? dtype_of(out, x) : out->favourite;
    int weights = is_float(dtype) || chance(out, 60)
                      ? pixels(out, is_float(dtype) ? dtype : IG_I8, shape)
                      : weights_of(out, shape);
    token_text widths = format_list(IG_DIMS(below(out, 3), below(out, 3), 0));
    token_text strides = format_list(IG_DIMS(1 + chance(out, 25), 1 + chance(out, 25)));
    int64_t budget = out->budget;
    out->budget *= 8;
    x = emit(out, "pad t%d %s %s %d", x, widths.text, widths.text, (int)below(out, 3));
    x = emit(out, "conv t%d t%d %s [1,%d] [] [] 1 %s", x, weights, strides.text,
             1 + chance(out, 20), ig_dtype_name(dtype));
    out->budget = budget;
    return x;
}

static int scan_or_search(pipeline *self, int x) {
    static const char *const names[] = {"argmax", "argmin", "cummax"};
    draft *out = self->draft;
    int dim = dim_of(self, chance(out, 50) ? CHANNELS : any_direction(self));
    if (chance(out, 40))
        return emit(out, "cumsum t%d %d %s", x, dim, ig_dtype_name(out->favourite));
    return emit(out, "%s t%d %d", ONE_OF(out, names), x, dim);
}

/* Lookups. */

/* Indices below `limit` that are computed from x. */
static int as_indices(pipeline *self, int x, int64_t limit) {
    draft *out = self->draft;
    if (limit == 256 && chance(out, 70)) return cast_to(out, x, IG_U8);
    if (limit > 127 || dtype_of(out, x) == IG_BOOL || is_float(dtype_of(out, x)))
        x = cast_to(out, x, IG_I32);
    if (chance(out, 50)) return emit(out, "bitwise_and t%d %" PRId64, x, limit - 1);
    return chance(out, 50) ? emit(out, "clamp t%d 0 %" PRId64, x, limit - 1)
                           : emit(out, "remainder t%d %" PRId64, x, limit);
}

static int64_t any_table_size(draft *self) {
    static const int64_t sizes[] = {4, 16, 16, 32, 64, 100, 128, 256, 256, 256, 256, 1024};
    return ONE_OF(self, sizes);
}

/* A tone curve, or a palette that gives one channel several. */
static int look_up(pipeline *self, int x) {
    draft *out = self->draft;
    int64_t entries = any_table_size(out), colours = 1;
    ig_dims shape = shape_of(out, x);
    if (!self->channels_first && size_of(self, x, CHANNELS) == 1)
        shape.values[2] = colours = 1 + below(out, 4);
    int table = pixels(out, pixel_dtype(out), IG_DIMS(entries, colours));
    int places = reshape(self, as_indices(self, x, entries), IG_DIMS(-1));
    return reshape(self, emit(out, "select t%d 0 t%d", table, places), shape);
}

/* Takes whole rows, columns or channels in any order, or moves each pixel by itself. */
static int resample(pipeline *self, int x) {
    draft *out = self->draft;
    int dim = (int)below(out, 3);
    int64_t size = shape_of(out, x).values[dim];
    if (chance(out, 50))
        return emit(out, "select t%d %d t%d", x, dim,
                    indices(out, IG_DIMS(size / 2 + 1 + below(out, size)), size));
    return emit(out, "gather t%d %d t%d", x, dim, as_indices(self, x, size));
}

/* Takes each pixel from any other place. */
static int warp(pipeline *self, int x) {
    draft *out = self->draft;
    if (self->channels_first) x = move_channels(self, x);
    int64_t rows = size_of(self, x, ROWS), columns = size_of(self, x, COLUMNS);
    return emit(out, "select t%d 0 t%d", reshape(self, x, IG_DIMS(rows * columns, -1)),
                indices(out, IG_DIMS(rows, columns), rows * columns));
}

/* What a pipeline measures: totals of the image, of its rows or columns, or a histogram. */
static void add_statistic(pipeline *self, int x) {
    draft *out = self->draft;
    if (chance(out, 25)) {
        int64_t bins = any_table_size(out);
        emit(out, "bincount t%d %" PRId64, reshape(self, as_indices(self, x, bins), IG_DIMS(-1)),
             bins);
        return;
    }
    ig_dims dims = any_order(out, 3);
    dims.rank = 1 + (int)below(out, 3);
    summarise(self, x, dims);
}

/* Applies the stage, unless it leaves no image. Ops that it leaves behind are read as results. */
static int try_stage(pipeline *self, int x, int (*stage)(pipeline *, int)) {
    bool channels_first = self->channels_first;
    int next = stage(self, x);
    if (next != NONE && element_count(shape_of(self->draft, next))) return next;
    self->channels_first = channels_first;
    return x;
}

void add_image_pipeline(draft *out) {
    static int (*const stages[])(pipeline *, int) = {any_view,
                                                     convert,
                                                     quantise,
                                                     quantise,
                                                     combine,
                                                     combine,
                                                     apply_elementwise,
                                                     apply_elementwise,
                                                     composite,
                                                     mix_channels,
                                                     filter,
                                                     filter,
                                                     filter,
                                                     stack_filters,
                                                     stack_filters,
                                                     reduce_channels,
                                                     reduce_channels,
                                                     reduce_channels,
                                                     reduce_channels,
                                                     reduce_windows,
                                                     reduce_windows,
                                                     reduce_windows,
                                                     filter_by_windows,
                                                     filter_by_windows,
                                                     filter_by_windows,
                                                     transform_blocks,
                                                     multiply_channels,
                                                     convolve,
                                                     convolve,
                                                     convolve,
                                                     scan_or_search,
                                                     look_up,
                                                     look_up,
                                                     warp,
                                                     resample};
    pipeline self = {out, chance(out, 25)};
    int x = chance(out, 6) ? rotated_strip(&self) : new_image(&self);
    if (x == NONE) return;
    /* A short reduction at a stride is where vectorised loads and shuffles are most intricate. */
    bool reduces_first = chance(out, 20);
    if (reduces_first && chance(out, 60)) x = try_stage(&self, x, subsample);
    while (chance(out, reduces_first ? 20 : 45)) x = try_stage(&self, x, any_view);
    if (reduces_first) x = try_stage(&self, x, reduce_channels);
    for (int64_t count = !reduces_first + below(out, chance(out, 70) ? 3 : 7); count; count--) {
        x = try_stage(&self, x, ONE_OF(out, stages));
        if (chance(out, 5)) add_statistic(&self, x);
    }
    if (chance(out, 30)) add_statistic(&self, x);
}
