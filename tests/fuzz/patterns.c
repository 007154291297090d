#include "tests/fuzz/patterns.h"

#include <inttypes.h>
#include <stdlib.h>

#include "graph/core/dtype.h"
#include "tests/conformance/tokens.h"
#include "tests/fuzz/arguments.h"
#include "tests/fuzz/idioms.h"
#include "tests/fuzz/pipelines.h"
#include "tests/support/tool.h"

enum { LONGEST_CHAIN = 700 };

const char *any_combining_op(draft *self) {
    static const char *const names[] = {"add",     "add",     "sub",        "mul",
                                        "maximum", "minimum", "bitwise_xor"};
    return ONE_OF(self, names);
}

/* x combined with its own reduction or scan, as in a softmax. */
static void add_row_pattern(draft *self) {
    static const char *const reductions[] = {"max_dim", "min_dim", "sum_dim", "mean_dim",
                                             "argmax",  "max",     "sum",     "cumsum",
                                             "cummax",  "any_dim"};
    int x = any_tensor(self);
    for (int64_t passes = 1 + below(self, 3); passes && x != NONE; passes--) {
        int reduced = apply_named(self, ONE_OF(self, reductions), false, x);
        if (dtype_of(self, reduced) != dtype_of(self, x))
            reduced = emit(self, "cast t%d %s", reduced, ig_dtype_name(dtype_of(self, x)));
        x = emit(self, "%s t%d t%d", any_combining_op(self), x, reduced);
    }
}

/* Sums of halves of bytes, which no order rounds, beside other passes over the same rows. */
static void add_float_sums(draft *self) {
    static const char *const passes[] = {"argmax", "argmin", "max_dim", "cummax"};
    int bytes = cast_to(self, any_tensor(self), IG_U8);
    int x = emit(self, "mul t%d 0.5", cast_to(self, bytes, chance(self, 70) ? IG_F32 : IG_F64));
    ig_dims shape = shape_of(self, x);
    if (x == NONE || !shape.rank || shape.values[shape.rank - 1] > 1 << 16) return;
    const char *dtype = ig_dtype_name(dtype_of(self, x));
    int bits = noise(self, IG_U8, IG_DIMS(1 + below(self, 4), shape.values[shape.rank - 1]), 2);
    self->sums_are_exact = true;
    int sums = emit(self, "sum_dim t%d -1 %s", x, dtype);
    if (chance(self, 50))
        emit(self, "matmul t%d t%d %s", x, emit(self, "swap_dims t%d 0 1", bits), dtype);
    self->sums_are_exact = false;
    emit(self, "%s t%d -1", ONE_OF(self, passes), emit(self, "sub t%d t%d", x, sums));
}

static int shifted_window(draft *self, int x, ig_dims shape, int64_t margin) {
    text slices = {0};
    for (int dim = 0; dim < shape.rank; dim++) {
        int64_t cut = shape.values[dim] > margin ? margin : 0, start = below(self, cut + 1);
        append(&slices, "%s%" PRId64 ":%" PRId64 ":1", dim ? "," : "", start,
               shape.values[dim] - cut + start);
    }
    int window = slices.chars ? emit(self, "slice t%d [%s]", x, slices.chars) : NONE;
    free(slices.chars);
    return window;
}

/* Stencils, one on top of another. */
static void add_stencils(draft *self) {
    int x = any_tensor(self);
    for (int64_t layers = 1 + below(self, 3); layers && x != NONE; layers--) {
        ig_dims shape = shape_of(self, x);
        int64_t margin = 1 + below(self, 2);
        int total = shifted_window(self, x, shape, margin);
        for (int64_t taps = 1 + below(self, 5); taps && total != NONE; taps--) {
            int tap = shifted_window(self, x, shape, margin);
            if (chance(self, 30)) tap = emit(self, "mul t%d %" PRId64, tap, 2 + below(self, 4));
            total = emit(self, "%s t%d t%d", any_combining_op(self), total, tap);
        }
        x = total;
    }
}

/* Arithmetic in a wide dtype on values whose range is known, so that lanes can be narrowed. The
 * rare long chain passes the limits of one kernel. */
static void add_narrow_chain(draft *self) {
    static const ig_dtype narrow[] = {IG_U8, IG_U8, IG_I8, IG_U16, IG_I16, IG_BOOL};
    static const ig_dtype wide[] = {IG_I16, IG_U16, IG_I32, IG_I32, IG_U32, IG_I64, IG_U64};
    static const char *const names[] = {"add",
                                        "sub",
                                        "mul",
                                        "div",
                                        "remainder",
                                        "minimum",
                                        "maximum",
                                        "bitwise_and",
                                        "bitwise_or",
                                        "bitwise_xor",
                                        "bitwise_left_shift",
                                        "bitwise_right_shift"};
    ig_dims shape = shape_of(self, any_tensor(self));
    const char *dtype = ig_dtype_name(ONE_OF(self, wide));
    int chain[LONGEST_CHAIN], length = 0;
    for (int wanted =
             3 +
             (int)below(self, self->budget <= 10000 && chance(self, 3) ? LONGEST_CHAIN - 3 : 10);
         wanted; wanted--) {
        int last = length ? chain[length - 1] : NONE, next;
        if (last == NONE || chance(self, 12)) {
            int source = operand(self, ONE_OF(self, narrow), shape, last == NONE);
            next = emit(self, "cast t%d %s", source, dtype);
        } else if (chance(self, 40)) {
            int other = chain[below(self, length)];
            next = emit(self, "%s t%d t%d", any_combining_op(self), last, other);
        } else if (chance(self, 15)) {
            next = emit(self, chance(self, 70) ? "abs t%d" : "neg t%d", last);
        } else {
            next = apply_named(self, ONE_OF(self, names), true, last);
        }
        if (next != NONE) chain[length++] = next;
    }
}

/* Costly values that are read at several offsets are stored, which makes a chain of kernels. */
static void add_pipeline(draft *self) {
    int x = any_tensor(self);
    for (int64_t stages = 2 + below(self, 4); stages && x != NONE; stages--) {
        ig_dims shape = shape_of(self, x);
        x = emit(self, "cast t%d %s", x, ig_dtype_name(self->favourite));
        if (shape.rank && chance(self, 20))
            x = emit(self, "%s t%d -1", chance(self, 50) ? "cummax" : "cummin", x);
        int divisor = emit(self, "bitwise_or t%d 1", operand(self, self->favourite, shape, false));
        int costly = emit(self, "bitwise_xor t%d t%d", x, emit(self, "div t%d t%d", x, divisor));
        int64_t margin = 1 + below(self, 2);
        x = shifted_window(self, costly, shape, margin);
        for (int64_t taps = 1 + below(self, 4); taps; taps--)
            x = emit(self, "add t%d t%d", x, shifted_window(self, costly, shape, margin));
    }
}

/* An op that takes more accesses than x alone: a mask for its fill, an index, or a choice. */
static int crowd_further(draft *self, int x) {
    ig_dims shape = shape_of(self, x), widths = {shape.rank, {1}};
    int64_t rows = shape.values[0];
    switch (below(self, 4)) {
    case 0:
        x = emit(self, "pad t%d %s %s 1", emit(self, "bitwise_not t%d", x),
                 format_list(widths).text, format_list(widths).text);
        return emit(self, "slice_dim t%d 0 0 %" PRId64 " 1", x, rows);
    case 1: return emit(self, "select t%d 0 t%d", x, noise(self, IG_U32, IG_DIMS(rows), rows));
    case 2:
        return emit(self, "mask_where t%d t%d t%d", x, noise(self, IG_BOOL, shape, 0),
                    new_tensor(self, dtype_of(self, x), shape));
    default: return x;
    }
}

void add_crowd(draft *self) {
    int total = any_tensor(self);
    ig_dims shape = shape_of(self, total);
    ig_dtype dtype = dtype_of(self, total);
    bool reduces = shape.rank && chance(self, 35), varies = !reduces && chance(self, 60);
    for (int64_t more = reduces ? 8 + below(self, 20) : 60 + below(self, 70); more; more--) {
        int term = new_tensor(self, dtype, shape);
        if (varies && shape.rank) term = crowd_further(self, term);
        if (reduces) term = emit(self, "max_dim t%d -1", chance(self, 50) ? term : total);
        int next = emit(self, "%s t%d t%d", any_combining_op(self), total, term);
        if (next != NONE) total = next;
    }
}

/* Many values that meet in few places, so that threads keep bins of their own. */
static void add_histogram(draft *self) {
    static const char *const updates[] = {"add", "add", "min", "max", "set"};
    ig_dims shape = shape_of(self, any_tensor(self)), target = shape;
    if (shape.rank == 0) return;
    int dim = (int)below(self, shape.rank);
    target.values[dim] = any_size(self, shape.values[dim] / (chance(self, 50) ? 16 : 128));
    int places = indices(self, shape, target.values[dim]);
    for (int64_t aggregates = chance(self, 60) ? 1 : 2 + below(self, 3); aggregates; aggregates--) {
        ig_dtype dtype = chance(self, 70) ? self->favourite : any_dtype(self);
        int bins = operand(self, dtype, target, true), values = operand(self, dtype, shape, false);
        emit(self, "scatter t%d %d t%d t%d %s", bins, dim, places, values, ONE_OF(self, updates));
    }
}

int any_image(draft *self) {
    static const int64_t channels[] = {2, 3, 3, 4, 6, 8, 12, 16, 24, 32, 48};
    if (chance(self, 40)) return any_tensor(self);
    int64_t depth = chance(self, 40) ? 1 : ONE_OF(self, channels);
    int64_t pixels = self->budget / depth + 1,
            width = 1 + any_size(self, pixels < 400 ? pixels : 400);
    return new_tensor(self, any_dtype(self), IG_DIMS(pixels / width + 1, width, depth));
}

static int neighbour(draft *self, int x, ig_dims shape) {
    static const char *const pads[] = {"pad", "pad_edge", "pad_wrap", "pad_reflect"};
    if (chance(self, 40))
        return emit(self, "roll t%d %" PRId64 " %" PRId64, x, below(self, shape.rank),
                    below(self, 5) - 2);
    ig_dims widths = {shape.rank, {0}};
    text slices = {0};
    for (int dim = 0; dim < shape.rank; dim++) {
        widths.values[dim] = shape.values[dim] > 4;
        int64_t start = below(self, 2 * widths.values[dim] + 1);
        append(&slices, "%s%" PRId64 ":%" PRId64 ":1", dim ? "," : "", start,
               start + shape.values[dim]);
    }
    const char *pad = pads[self->seed % COUNT_OF(pads)];
    int padded = emit(self, "%s t%d %s %s%s", pad, x, format_list(widths).text,
                      format_list(widths).text, pad == pads[0] ? " 1" : "");
    int window = emit(self, "slice t%d [%s]", padded, slices.chars);
    free(slices.chars);
    return window;
}

/* x with all but its border replaced by a stencil of it. */
static int relax(draft *self, int x, ig_dims shape) {
    text slices = {0};
    for (int dim = 0; dim < shape.rank; dim++)
        append(&slices, "%s%s", dim ? "," : "", shape.values[dim] > 2 ? "1:-1:1" : "0:2:1");
    int inner = emit(self, "%s t%d t%d", any_combining_op(self), shifted_window(self, x, shape, 2),
                     shifted_window(self, x, shape, 2));
    int next = emit(self, "slice_assign t%d [%s] t%d", x, slices.chars, inner);
    free(slices.chars);
    return next;
}

int advance_grid(draft *self, int x) {
    ig_dims shape = shape_of(self, x);
    int total = chance(self, 30) ? relax(self, x, shape) : x;
    for (int64_t taps = total == x ? 1 + below(self, 3) : 0; taps; taps--)
        total = emit(self, "%s t%d t%d", any_combining_op(self), total, neighbour(self, x, shape));
    return chance(self, 50) ? emit(self, "div t%d 3", total) : total;
}

/* Steps that keep a grid's shape, so that their kernels have borders and run as a region. */
static void add_simulation(draft *self) {
    int x = emit(self, "cast t%d %s", any_image(self), ig_dtype_name(self->favourite));
    for (int64_t steps = 1 + below(self, 4); steps && shape_of(self, x).rank; steps--)
        x = advance_grid(self, x);
}

/* Pooling, small convolutions and sums over channels: short rows, and short kept axes. */
static void add_windows(draft *self) {
    static const char *const reductions[] = {"max_dims", "min_dims", "sum_dims", "sum_dims"};
    static const char *const leading[] = {"[0,1]", "[0,1]", "[1]", "[0,1,2]"};
    static const char *const along_last[] = {"argmin", "argmax", "cummax", "min_dim"};
    int x = any_image(self);
    if (chance(self, 60)) x = emit(self, "cast t%d %s", x, ig_dtype_name(self->favourite));
    int64_t unfolded = below(self, 3);
    for (int64_t dim = 0; dim < unfolded; dim++) {
        int64_t size = 2 + below(self, 5);
        x = emit(self, "unfold t%d %" PRId64 " %" PRId64 " %" PRId64, x, dim, size,
                 size > 3 || chance(self, 50) ? size - below(self, 2) : 1);
    }
    ig_dims shape = shape_of(self, x), weights = shape;
    for (int dim = 0; dim < shape.rank && dim < 2; dim++) weights.values[dim] = 1;
    if (x != NONE && chance(self, 60))
        x = emit(self, "%s t%d t%d", any_combining_op(self), x,
                 new_tensor(self, dtype_of(self, x), weights));
    const char *name = ONE_OF(self, reductions);
    if (chance(self, 25))
        emit(self, "%s t%d -1", ONE_OF(self, along_last), x);
    else if (chance(self, 80))
        emit(self, "%s t%d %s %s", name, x,
             chance(self, 30) ? ONE_OF(self, leading)
             : unfolded == 2  ? "[-2,-1]"
                              : "[-1]",
             name[0] == 's' ? ig_dtype_name(any_dtype(self)) : "");
}

/* Reductions over windows that slide along any dims of any tensor. */
static void add_sliding_windows(draft *self) {
    static const char *const reductions[] = {"max_dims", "min_dims", "mean_dims", "any_dims",
                                             "all_dims", "sum_dims", "sum_dims",  "prod_dims"};
    int x = any_tensor(self);
    ig_dims shape = shape_of(self, x), order = any_order(self, shape.rank), dims = IG_NO_DIMS;
    int64_t budget = self->budget;
    self->budget *= budget > 100000 ? 1 : 8;
    for (int k = 0; k < shape.rank && (!k || chance(self, 60)); k++) {
        int64_t size = shape.values[order.values[k]];
        int64_t length = 1 + below(self, size < 36 || chance(self, 20) ? size : 36);
        int windows = emit(self, "unfold t%d %" PRId64 " %" PRId64 " %" PRId64, x, order.values[k],
                           length, chance(self, 70) ? 1 : 1 + below(self, length));
        if (windows == NONE) continue;
        x = windows;
        dims.values[dims.rank] = shape.rank + dims.rank;
        dims.rank++;
    }
    if (chance(self, 20)) x = cast_to(self, x, any_dtype(self));
    if (chance(self, 20))
        x = emit(self, "%s t%d t%d", any_combining_op(self), x, emit(self, "add t%d 1", x));
    const char *name = ONE_OF(self, reductions);
    bool has_dtype = name[0] == 's' || name[0] == 'p';
    emit(self, "%s t%d %s %s", name, x, format_list(dims).text,
         has_dtype ? ig_dtype_name(any_dtype(self)) : "");
    self->budget = budget;
}

/* A few small integers from the host, which a plan may take for constants. */
static int tiny_table(draft *self, ig_dtype dtype, int64_t count, int64_t limit) {
    if (chance(self, 50)) return noise(self, dtype, IG_DIMS(count), limit);
    return emit(self, "arange %s 0 %" PRId64 " 1", ig_dtype_name(dtype), count);
}

/* Selects by indices that are computed from ranges, and are mostly within the size. */
static void add_computed_indices(draft *self) {
    static const char *const steps[] = {
        "add", "sub", "mul", "div", "bitwise_right_shift", "bitwise_and", "bitwise_xor"};
    static const ig_dtype dtypes[] = {IG_I64, IG_I32, IG_I32, IG_U32, IG_I16, IG_U8};
    int x = any_image(self);
    ig_dims shape = shape_of(self, x);
    if (!shape.rank || !element_count(shape)) return;
    ig_dtype dtype = ONE_OF(self, dtypes);
    int64_t dim = below(self, shape.rank), size = shape.values[dim], width = 1 + below(self, 5);
    int64_t count = chance(self, 50) ? size : 1 + below(self, size);
    int places = chance(self, 25)
                     ? noise(self, dtype, IG_DIMS(count), size - width + 1 + chance(self, 5))
                     : tiny_table(self, dtype, count, size);
    for (int64_t more = below(self, 3); more; more--)
        places = emit(self, "%s t%d %" PRId64, ONE_OF(self, steps), places, 1 + below(self, 4));
    if (chance(self, 30))
        places = emit(self, "add t%d t%d", emit(self, "unsqueeze t%d 1", places),
                      tiny_table(self, dtype, width, width));
    if (chance(self, 20)) places = emit(self, "sub %" PRId64 " t%d", size - 1, places);
    if (chance(self, 50))
        places = emit(self, chance(self, 50) ? "remainder t%d %" PRId64 : "clamp t%d 0 %" PRId64,
                      places, size - below(self, 3));
    int selected = emit(self, "select t%d %" PRId64 " t%d", x, dim, places);
    if (selected != NONE && ig_is_integer(dtype_of(self, x)) && chance(self, 40))
        emit(self, "select_add t%d %" PRId64 " t%d t%d", x, dim, places,
             operand(self, dtype_of(self, x), shape_of(self, selected), false));
}

static int assign_box(draft *self, int x, ig_dims shape, int64_t turn) {
    text slices = {0};
    for (int dim = 0; dim < shape.rank; dim++) {
        int64_t size = shape.values[dim], start = 0, end = size, step = 1;
        switch (size <= 16 && chance(self, 70) ? 0 : below(self, 6)) {
        case 0: start = turn % size, end = start + 1 + chance(self, 20); break;
        case 1: step = 2 + chance(self, 20), start = turn % step; break;
        case 2: start = below(self, size / 2), end = size - below(self, size / 3); break;
        default: break;
        }
        append(&slices, "%s%" PRId64 ":%" PRId64 ":%" PRId64, dim ? "," : "", start, end, step);
    }
    int old = emit(self, "slice t%d [%s]", x, slices.chars), next = NONE;
    if (old != NONE) {
        int y = operand(self, dtype_of(self, x), shape_of(self, old), false);
        if (chance(self, 30)) y = emit(self, "maximum t%d t%d", old, y);
        next = emit(self, "slice_assign t%d [%s] t%d", x, slices.chars, y);
    }
    free(slices.chars);
    return next == NONE ? x : next;
}

/* Fills a tensor by channels, strides or boxes, and goes on with it. */
static void add_assignments(draft *self) {
    int x = any_image(self);
    ig_dims shape = shape_of(self, x);
    if (!shape.rank || !element_count(shape)) return;
    if (chance(self, 60))
        x = emit(self, "ones %s %s", ig_dtype_name(dtype_of(self, x)), format_list(shape).text);
    for (int64_t turn = below(self, 5); turn >= 0; turn--) x = assign_box(self, x, shape, turn);
    if (chance(self, 50))
        emit(self, "%s t%d t%d", any_combining_op(self), x,
             operand(self, dtype_of(self, x), shape, false));
}

/* Stacks planes, perhaps weighs them, and reduces, sorts or selects among them. */
static void add_stack(draft *self) {
    static const char *const ops[] = {"max_dim", "argmin", "mean_dim", "cummax"};
    int first = any_tensor(self);
    ig_dims shape = shape_of(self, first);
    ig_dtype dtype = dtype_of(self, first);
    int64_t count = 2 + below(self, chance(self, 70) ? 7 : 40), dim = chance(self, 50) ? 0 : -1;
    int64_t budget = self->budget;
    self->budget *= budget > 100000 ? 1 : count;
    int64_t rank = below(self, count);
    text parts = {0};
    for (int64_t k = 0; k < count; k++) append(&parts, " t%d", operand(self, dtype, shape, true));
    int x = emit(self, "stack %" PRId64 "%s", dim, parts.chars);
    free(parts.chars);
    if (dim && ig_is_integer(dtype) && chance(self, 50))
        x = emit(self, "%s t%d t%d", chance(self, 70) ? any_combining_op(self) : "div", x,
                 tiny_table(self, dtype, chance(self, 70) ? count : 1, 9));
    if (chance(self, 30)) x = cast_to(self, x, any_dtype(self));
    if (chance(self, 20))
        emit(self, "slice_dim t%d %" PRId64 " %" PRId64 " %" PRId64 " 1",
             emit(self, "%s t%d %" PRId64 " asc", chance(self, 70) ? "sort" : "argsort", x, dim),
             dim, rank, rank + 1 + below(self, 3));
    else if (chance(self, 20))
        emit(self, "gather t%d %" PRId64 " t%d", x, dim, indices(self, shape_of(self, x), count));
    else if (chance(self, 70))
        emit(self, "%s t%d %" PRId64, ONE_OF(self, ops), x, dim);
    self->budget = budget;
}

void add_pattern(draft *self) {
    static void (*const patterns[])(draft *) = {add_row_pattern,
                                                add_row_pattern,
                                                add_row_pattern,
                                                add_stencils,
                                                add_stencils,
                                                add_narrow_chain,
                                                add_narrow_chain,
                                                add_narrow_chain,
                                                add_pipeline,
                                                add_histogram,
                                                add_simulation,
                                                add_simulation,
                                                add_windows,
                                                add_windows,
                                                add_borders,
                                                add_borders,
                                                add_borders,
                                                add_stages,
                                                add_stages,
                                                add_stages,
                                                add_idiom,
                                                add_idiom,
                                                add_idiom,
                                                add_idiom,
                                                add_idiom,
                                                add_sliding_windows,
                                                add_sliding_windows,
                                                add_sliding_windows,
                                                add_float_sums,
                                                add_float_sums,
                                                add_convolution,
                                                add_convolution,
                                                add_computed_indices,
                                                add_computed_indices,
                                                add_assignments,
                                                add_assignments,
                                                add_stack,
                                                add_stack};
    ONE_OF(self, patterns)(self);
}
