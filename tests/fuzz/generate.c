/* The course of a random program: single ops, the patterns that the planner treats specially, and
 * reads and drops between them. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tests/fuzz/arguments.h"
#include "tests/support/noise.h"
#include "tests/support/tool.h"

enum { MAX_RESULTS = 8, LONGEST_CHAIN = 700, LARGEST_USUAL = 400000 /* elements */ };

static const char *const combining_ops[] = {"add",     "add",     "sub",        "mul",
                                            "maximum", "minimum", "bitwise_xor"};

/* The first row of that name, or the next if `scalar_form`. */
static int apply_named(draft *self, const char *name, bool scalar_form, int subject) {
    const op_row *row = op_rows;
    while (strcmp(row->name, name) != 0) row++;
    return apply_op(self, row + scalar_form, subject);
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
        x = emit(self, "%s t%d t%d", ONE_OF(self, combining_ops), x, reduced);
    }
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
            total = emit(self, "%s t%d t%d", ONE_OF(self, combining_ops), total, tap);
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
            next = emit(self, "%s t%d t%d", ONE_OF(self, combining_ops), last, other);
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

/* More inputs, or more reductions, than one kernel takes. */
static void add_crowd(draft *self) {
    int total = any_tensor(self);
    ig_dims shape = shape_of(self, total);
    ig_dtype dtype = dtype_of(self, total);
    bool reduces = shape.rank && chance(self, 50);
    for (int64_t more = reduces ? 8 + below(self, 20) : 60 + below(self, 70); more; more--) {
        int term = new_tensor(self, dtype, shape);
        if (reduces) term = emit(self, "max_dim t%d -1", chance(self, 50) ? term : total);
        int next = emit(self, "%s t%d t%d", ONE_OF(self, combining_ops), total, term);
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
    int bins = operand(self, self->favourite, target, true);
    int places = indices(self, shape, target.values[dim]);
    int values = operand(self, self->favourite, shape, false);
    emit(self, "scatter t%d %d t%d t%d %s", bins, dim, places, values, ONE_OF(self, updates));
}

static void add_statement(draft *self, const char *keyword, const int *tensors, int count) {
    if (count == 0) return;
    text line = {0};
    append(&line, "%s", keyword);
    for (int i = 0; i < count; i++) append(&line, " t%d", tensors[i]);
    add_line(&self->result, &line);
}

/* Prefers tensors that nothing has used, so that few ops go unchecked. */
static int choose_results(draft *self, int results[MAX_RESULTS]) {
    int count = 0, wanted = chance(self, 25) ? 1 : MAX_RESULTS - 2;
    for (int tensor = self->count - 1; tensor >= 0 && count < wanted; tensor--) {
        if (self->used[tensor] || !self->tensors[tensor]) continue;
        self->used[tensor] = true;
        results[count++] = tensor;
    }
    for (int64_t more = count && chance(self, 60) ? 0 : 1 + below(self, 2); more; more--) {
        int tensor = any_tensor(self);
        if (tensor != NONE) results[count++] = tensor;
    }
    return count;
}

/* Drops some tensors, so that their buffers can be reused, and reads others, alone or together. */
static void add_reads(draft *self, int drop_percent) {
    int results[MAX_RESULTS], dropped[MAX_TENSORS], dropped_count = 0;
    int result_count = choose_results(self, results);
    for (int tensor = 0; tensor < self->count; tensor++) {
        bool kept = !self->tensors[tensor] || !chance(self, drop_percent);
        for (int i = 0; i < result_count; i++) kept = kept || results[i] == tensor;
        if (kept) continue;
        dropped[dropped_count++] = tensor;
        self->tensors[tensor] = NULL;
    }
    add_statement(self, "drop", dropped, dropped_count);
    if (result_count > 1 && chance(self, 70)) add_statement(self, "eval", results, result_count);
    for (int i = 0; i < result_count; i++) add_statement(self, "read", &results[i], 1);
}

/* Each program draws from a few ops only, so that rare combinations of them are tried often. */
static void add_steps(draft *self) {
    static const char *const common[] = {"cast",   "slice",  "permute",   "reshape",
                                         "expand", "flip",   "add",       "sum_dim",
                                         "cat",    "select", "mask_where"};
    static const char *const heavy[] = {
        "matmul",      "matmul",     "sort",         "argsort", "topk",   "argtopk", "gather",
        "scatter_add", "select_add", "slice_assign", "unfold",  "cumsum", "argmin"};
    const op_row *palette[12];
    int64_t colours = 2 + below(self, COUNT_OF(palette) - 1);
    for (size_t i = 0; i < COUNT_OF(palette); i++)
        palette[i] = &op_rows[below(self, (int64_t)op_row_count)];
    static void (*const patterns[])(draft *) = {
        add_row_pattern,  add_row_pattern,  add_row_pattern,  add_stencils, add_stencils,
        add_narrow_chain, add_narrow_chain, add_narrow_chain, add_pipeline, add_histogram};
    bool large = self->budget > LARGEST_USUAL;
    if (self->budget <= 600 && chance(self, 2)) add_crowd(self);
    for (int64_t steps = 1 + below(self, large ? 4 : chance(self, 15) ? 40 : 12); steps; steps--) {
        int64_t kind = below(self, 100);
        if (kind < 15 || (large && chance(self, 30))) {
            ONE_OF(self, patterns)(self);
        } else if (kind < 21) {
            add_reads(self, chance(self, 50) ? 0 : 60);
        } else if (kind < 50) {
            const char *name = kind < 40 ? ONE_OF(self, common) : ONE_OF(self, heavy);
            apply_named(self, name, false, any_tensor(self));
        } else {
            const op_row *row = palette[below(self, colours)];
            apply_op(self, row, any_tensor(self));
        }
    }
    add_reads(self, chance(self, 30) ? 0 : 100);
}

/* Bands start at 2 MiB and streaming stores at 36, but such a program takes the reference seconds.
 */
static int64_t choose_budget(draft *self) {
    static const int64_t budgets[] = {12,  12,  40,  40,   40,   150,   150,   150,
                                      600, 600, 600, 2500, 2500, 10000, 10000, 70000};
    int64_t rarity = below(self, 10000);
    if (rarity < 300) return rarity < 2 ? 5000000 : rarity < 20 ? 1200000 : LARGEST_USUAL;
    return ONE_OF(self, budgets);
}

program generate(ig_context *context, uint64_t seed, element_bounds bounds) {
    draft self = {.recorder = {.context = context, .device = ig_device_get(context, "reference")},
                  .seed = noise_at(seed, 0)};
    self.budget = choose_budget(&self);
    if (self.budget < bounds.least) self.budget = bounds.least;
    if (self.budget > bounds.most) self.budget = bounds.most;
    self.favourite = (ig_dtype)(IG_I8 + below(&self, 8));
    ig_scope scope = ig_scope_begin(context);
    add_steps(&self);
    ig_scope_end(scope);
    script_clear(&self.recorder);
    return self.result;
}
