#include "tests/fuzz/pipelines.h"

#include <inttypes.h>

#include "tests/conformance/tokens.h"
#include "tests/fuzz/arguments.h"
#include "tests/fuzz/patterns.h"
#include "tests/support/tool.h"

static int slice(draft *self, int x, int dim, int64_t start, int64_t length) {
    return emit(self, "slice_dim t%d %d %" PRId64 " %" PRId64 " 1", x, dim, start, start + length);
}

/* The ops that pad along one axis, and a reflection spelt as a cat. */
static int pad(draft *self, int x, int dim, int64_t before, int64_t after) {
    ig_dims shape = shape_of(self, x), first = {shape.rank, {0}}, last = first;
    int64_t size = shape.values[dim], kind = below(self, 5);
    first.values[dim] = before;
    last.values[dim] = after;
    if (kind == 4 && before < size && after < size && chance(self, 50))
        return emit(self, "cat %d t%d t%d t%d", dim,
                    emit(self, "flip t%d [%d]", slice(self, x, dim, 1, before), dim), x,
                    emit(self, "flip t%d [%d]", slice(self, x, dim, size - 1 - after, after), dim));
    static const char *const names[] = {"pad", "pad", "pad_edge", "pad_wrap", "pad_reflect"};
    static const char *const fills[] = {" 0", " 0", " 1", " 100", " -1", " 300"};
    return emit(self, "%s t%d %s %s%s", names[kind], x, format_list(first).text,
                format_list(last).text, kind < 2 ? ONE_OF(self, fills) : "");
}

static int64_t any_margin(draft *self, int64_t size) {
    return chance(self, 85) ? below(self, 4) : below(self, size + 2);
}

static int change(draft *self, int x) {
    static const char *const views[] = {"permute", "flip", "slice", "reshape", "cast", "cast"};
    static const char *const along[] = {"max_dim", "sum_dim", "cumsum", "argmin", "select"};
    ig_dims shape = shape_of(self, x);
    int dim = (int)below(self, shape.rank);
    int64_t size = shape.values[dim];
    switch (below(self, 10)) {
    case 0: return apply_named(self, ONE_OF(self, along), false, x);
    case 1:
    case 2: return apply_named(self, ONE_OF(self, views), false, x);
    case 3:
        return emit(self, "%s t%d t%d", any_combining_op(self), x,
                    operand(self, dtype_of(self, x), shape, false));
    case 4: return emit(self, "roll t%d %d %" PRId64, x, dim, any_margin(self, size) - 2);
    case 5: {
        int windows = emit(self, "unfold t%d %d %" PRId64 " %" PRId64, x, dim, 2 + below(self, 20),
                           1 + below(self, 2));
        return emit(self, "max_dim t%d -1", windows);
    }
    default: return pad(self, x, dim, any_margin(self, size), any_margin(self, size));
    }
}

void add_borders(draft *self) {
    int x = chance(self, 50) ? any_tensor(self) : any_image(self);
    if (chance(self, 10))
        x = emit(self, "arange i32 0 %" PRId64 " 1", any_size(self, self->budget));
    for (int64_t steps = 2 + below(self, 5); steps && shape_of(self, x).rank; steps--) {
        int next = change(self, x);
        if (next != NONE) x = next;
    }
}

/* A value that is too costly to compute at several offsets. */
static int costly(draft *self, int x) {
    int divisor = emit(self, "bitwise_or t%d 1", x);
    return emit(self, "add t%d t%d", x,
                emit(self, "div t%d t%d", emit(self, "neg t%d", x), divisor));
}

static int stencil(draft *self, int x, int dim) {
    int64_t size = shape_of(self, x).values[dim], radius = 1 + below(self, 2);
    x = costly(self, x);
    if (chance(self, 65))
        x = pad(self, x, dim, radius, radius);
    else
        size -= 2 * radius;
    int total = slice(self, x, dim, 0, size);
    for (int64_t tap = 1; tap <= 2 * radius; tap++)
        total = emit(self, "add t%d t%d", total, slice(self, x, dim, tap, size));
    return chance(self, 10) ? emit(self, "slice_dim t%d %d 0 %" PRId64 " 2", total, dim, size)
                            : total;
}

/* The windows along one axis, with the last axis as channels: a matmul, or a sum of products. */
static int convolve(draft *self, int x, int dim) {
    ig_dims shape = shape_of(self, x);
    int64_t taps = 2 + below(self, 4), terms = taps * shape.values[shape.rank - 1];
    int64_t columns = 2 + below(self, 18), budget = self->budget;
    if (dim == shape.rank - 1 || terms > 400) return NONE;
    self->budget *= 24; /* neither windows nor products are stored */
    const char *dtype = ig_dtype_name(dtype_of(self, x));
    int weights = new_tensor(self, dtype_of(self, x), IG_DIMS(terms, columns));
    if (chance(self, 80)) x = pad(self, x, dim, below(self, 3), below(self, 3));
    x = emit(self, "unfold t%d %d %" PRId64 " %" PRId64, x, dim, taps, 1 + below(self, 2));
    if (chance(self, 70)) x = emit(self, "swap_dims t%d -1 -2", x);
    x = emit(self, "reshape t%d [-1,%" PRId64 "]", x, terms);
    if (chance(self, 70))
        x = emit(self, "matmul t%d t%d %s", x, weights, dtype);
    else
        x = emit(self, "sum_dim t%d 1 %s",
                 emit(self, "mul t%d t%d", emit(self, "unsqueeze t%d 2", x), weights), dtype);
    self->budget = budget;
    return x;
}

static int stage(draft *self, int x) {
    ig_dims shape = shape_of(self, x);
    int dim = (int)below(self, shape.rank), last = shape.rank - 1;
    int64_t length = shape.values[last];
    switch (below(self, 20)) {
    case 0:
    case 1: {
        int64_t columns = 1 + below(self, length < 40 ? 40 : length);
        if (length * columns > 4 * self->budget) return NONE;
        return emit(self, "matmul t%d t%d %s", x,
                    new_tensor(self, dtype_of(self, x), IG_DIMS(length, columns)),
                    ig_dtype_name(dtype_of(self, x)));
    }
    case 2:
        return emit(self, "topk t%d -1 %" PRId64, costly(self, x),
                    chance(self, 30) ? length : 1 + below(self, length));
    case 3:
        return emit(self, "select t%d %d t%d", costly(self, x), dim,
                    indices(self, IG_DIMS(shape.values[dim]), shape.values[dim]));
    case 4: return emit(self, "cummax t%d %d", x, dim);
    case 5: return emit(self, "cat %d t%d t%d", dim, costly(self, x), emit(self, "neg t%d", x));
    case 6: return emit(self, "flip t%d [%d]", x, dim);
    case 7: return emit(self, "sub t%d t%d", x, emit(self, "max_dim t%d %d", x, dim));
    case 8: return emit(self, "add t%d t%d", x, emit(self, "mul t%d 0", stencil(self, x, dim)));
    case 9: {
        int whole = costly(self, x);
        return emit(self, "cat %d t%d t%d", dim, slice(self, whole, dim, 0, shape.values[dim] / 2),
                    whole);
    }
    case 10:
        if (shape.rank < 3 || length > 64) return NONE;
        shape.values[last - 1] = length;
        return emit(self, "matmul t%d t%d %s", x, new_tensor(self, dtype_of(self, x), shape),
                    ig_dtype_name(dtype_of(self, x)));
    case 11: { /* a small table, which is computed between two large steps */
        int table = emit(self, "cummax t%d 0", noise(self, dtype_of(self, x), IG_DIMS(16), 0));
        return emit(self, "select t%d 0 t%d", table,
                    emit(self, "bitwise_and t%d 15", stencil(self, x, dim)));
    }
    case 12: {
        int64_t budget = self->budget;
        self->budget *= 4; /* windows are never stored */
        int windows = emit(self, "unfold t%d %d %" PRId64 " 1", x, dim, 7 + below(self, 9));
        self->budget = budget;
        return emit(self, "squeeze t%d -1", emit(self, "min_dim t%d -1", windows));
    }
    case 13: return convolve(self, x, dim);
    default: return stencil(self, x, dim);
    }
}

void add_stages(draft *self) {
    int x = any_image(self), skipped = NONE;
    if (chance(self, 30)) x = emit(self, "permute t%d [2,0,1]", x);
    if (chance(self, 40))
        x = emit(self, "reshape t%d [%" PRId64 ",-1]", x, shape_of(self, x).values[0]);
    x = emit(self, "cast t%d %s", x, ig_dtype_name(self->favourite));
    for (int64_t stages = 2 + below(self, 5); stages && shape_of(self, x).rank; stages--) {
        int next = stage(self, x);
        if (next != NONE) x = next;
        if (chance(self, 20)) skipped = x;
    }
    if (skipped != NONE) emit(self, "add t%d t%d", x, skipped);
}

void add_convolution(draft *self) {
    int x = any_image(self);
    if (shape_of(self, x).rank < 2) return;
    if (chance(self, 40)) x = change(self, x);
    if (x != NONE && shape_of(self, x).rank > 1)
        x = convolve(self, x, (int)below(self, shape_of(self, x).rank - 1));
    if (x != NONE && chance(self, 50)) stage(self, x);
}
