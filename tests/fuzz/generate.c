/* The course of a random program: single ops, patterns, and reads and drops between them. */
#include "tests/fuzz/arguments.h"
#include "tests/fuzz/images.h"
#include "tests/fuzz/loops.h"
#include "tests/fuzz/patterns.h"
#include "tests/support/tool.h"

enum { MAX_RESULTS = 8, LARGEST_USUAL = 400000 /* elements */ };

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
    static const char *const common[] = {"cast",   "slice",  "permute",    "reshape",
                                         "expand", "flip",   "add",        "sum_dim",
                                         "cat",    "select", "mask_where", "bitcast"};
    static const char *const heavy[] = {
        "matmul",      "matmul",     "sort",         "argsort", "topk",   "argtopk", "gather",
        "scatter_add", "select_add", "slice_assign", "unfold",  "cumsum", "argmin"};
    const op_row *palette[12];
    int64_t colours = 2 + below(self, COUNT_OF(palette) - 1);
    for (size_t i = 0; i < COUNT_OF(palette); i++)
        palette[i] = &op_rows[below(self, (int64_t)op_row_count)];
    bool large = self->budget > LARGEST_USUAL;
    if (self->budget <= 600 && chance(self, 2)) add_crowd(self);
    for (int64_t steps = 1 + below(self, large ? 4 : chance(self, 15) ? 40 : 12); steps; steps--) {
        int64_t kind = below(self, 100);
        if (kind < 18 || (large && chance(self, 30))) {
            add_pattern(self);
        } else if (kind < 24) {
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

/* Streaming stores start at tens of MiB, but such a program takes the reference seconds. */
static int64_t choose_budget(draft *self) {
    static const int64_t budgets[] = {12,  12,  40,  40,   40,   150,   150,   150,
                                      600, 600, 600, 2500, 2500, 10000, 10000, 70000};
    int64_t rarity = below(self, 10000);
    if (rarity < 300) return rarity < 2 ? 5000000 : rarity < 20 ? 1200000 : LARGEST_USUAL;
    return ONE_OF(self, budgets);
}

program generate(ig_context *context, uint64_t seed, element_bounds bounds) {
    draft self;
    start_draft(&self, context, seed);
    set_budget(&self, choose_budget(&self), bounds);
    self.favourite = (ig_dtype)(IG_I8 + below(&self, 8));
    add_steps(&self);
    return finish_draft(&self);
}

/* A pipeline that is recorded and read again and again, as for the frames of a video. */
static void add_frames(draft *self) {
    emit_statement(self, "loop %d", chance(self, 5) ? 40 : 2 + (int)below(self, 6));
    add_image_pipeline(self);
    add_reads(self, 0);
    emit_statement(self, "end");
}

/* The reference takes most of the time, so most budgets are no larger than threads need. */
program generate_structured(ig_context *context, uint64_t seed, element_bounds bounds) {
    static const int64_t budgets[] = {3000, 3000, 8000, 8000, 20000, 20000, 60000, 60000};
    static const ig_dtype usual[] = {IG_I16, IG_U16, IG_I32, IG_I32};
    draft self;
    start_draft(&self, context, seed);
    set_budget(&self, chance(&self, 3) ? LARGEST_USUAL : ONE_OF(&self, budgets), bounds);
    self.favourite = chance(&self, 60) ? ONE_OF(&self, usual) : (ig_dtype)(IG_I8 + below(&self, 8));
    if (chance(&self, 25))
        add_stateful_loop(&self);
    else
        add_frames(&self);
    return finish_draft(&self);
}
