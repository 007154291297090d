#include "tests/fuzz/loops.h"

#include <inttypes.h>
#include <stdlib.h>

#include "tests/conformance/tokens.h"
#include "tests/fuzz/patterns.h"
#include "tests/support/tool.h"

enum {
    MOST_VARIABLES = 40,
    MOST_CACHES = 3,
    MOST_STEPS = 1200,
    MOST_TERMS = 120,
    USUAL_OPS = 600,   /* over all steps */
    USUAL_PASSES = 16, /* over the budget's elements, in all steps, by one costly part of a step */
};

/* A step passes a row, of shape [1, width], through some parts, each of which may update state. */
typedef struct stateful_loop {
    draft *draft;
    int64_t steps, width;
    ig_dtype dtype;
    bool retains; /* with ig_retain and a read in each step, in place of ig_assign */
    int variables[MOST_VARIABLES], variable_count; /* rows */
    int caches[MOST_CACHES], cache_count;          /* a row for each step */
    int grid;                                      /* rows that all change in each step, or NONE */
} stateful_loop;

static void update(stateful_loop *self, int variable, int value) {
    emit_statement(self->draft, "%s t%d t%d", self->retains ? "retain" : "assign", variable, value);
}

/* Sums keep all that they are given, so that an error in any step reaches the end. */
static int add(stateful_loop *self, int x, int y) {
    int sum = emit(self->draft, "%s t%d t%d", chance(self->draft, 70) ? "add" : "sub", x, y);
    return sum == NONE ? x : sum;
}

static int mix(stateful_loop *self, int x, int y) {
    int mixed = emit(self->draft, "%s t%d t%d", any_combining_op(self->draft), x, y);
    return mixed == NONE ? add(self, x, y) : mixed;
}

static int any_variable(stateful_loop *self) {
    return self->variables[below(self->draft, self->variable_count)];
}

/* How many times a part of `ops` ops may be repeated in a step, from 1 to `most`. */
static int64_t any_count(stateful_loop *self, int64_t ops, int64_t most) {
    int64_t room = USUAL_OPS / (self->steps * ops) + 1;
    return 1 + below(self->draft, room < most ? room : most);
}

/* How many rows a part of a step may go through. */
static int64_t affordable_rows(const stateful_loop *self) {
    return USUAL_PASSES * self->draft->budget / (self->steps * self->width);
}

static int reduce_rows(stateful_loop *self, int x, int dim) {
    if (is_float(self->dtype) || chance(self->draft, 30))
        return emit(self->draft, "max_dim t%d %d", x, dim);
    return emit(self->draft, "sum_dim t%d %d %s", x, dim, ig_dtype_name(self->dtype));
}

/* Data from the host, random numbers, or the step's number. */
static int new_input(stateful_loop *self) {
    int64_t which = below(self->draft, 3);
    int input = which == 0   ? emit(self->draft, "noise u8 [1,%" PRId64 "] $ 0", self->width)
                : which == 1 ? emit(self->draft, "random i16 [1,%" PRId64 "] $", self->width)
                             : emit(self->draft, "full i32 [1,%" PRId64 "] $+1", self->width);
    return cast_to(self->draft, input, self->dtype);
}

static int first_row(stateful_loop *self) {
    if (chance(self->draft, 30)) return any_variable(self);
    int input = new_input(self);
    return chance(self->draft, 50) ? input : add(self, input, any_variable(self));
}

static int add_layer(stateful_loop *self, int row) {
    for (int64_t depth = any_count(self, 2, 30); depth; depth--) {
        int other = chance(self->draft, 25) ? emit(self->draft, "roll t%d 1 1", row)
                                            : emit(self->draft, "%s t%d 3",
                                                   chance(self->draft, 70) ? "mul" : "div", row);
        row = add(self, other, chance(self->draft, 70) ? any_variable(self) : row);
    }
    return row;
}

static int64_t any_term_count(stateful_loop *self) {
    int64_t rows = affordable_rows(self);
    return any_count(self, 2, rows < MOST_TERMS ? rows + 1 : MOST_TERMS);
}

/* Many terms side by side, so that a step has far more ops than its longest path. */
static int add_wide_sum(stateful_loop *self, int row, int64_t terms) {
    text stack = {0};
    append(&stack, "cat 0 t%d", row);
    for (; terms; terms--) {
        int vote = emit(self->draft, "greater t%d %" PRId64, row, terms);
        append(&stack, " t%d", cast_to(self->draft, vote, self->dtype));
    }
    int stacked = record_op(self->draft, 1, stack.chars);
    free(stack.chars);
    return add(self, row, reduce_rows(self, stacked, 0));
}

/* A small result that comes through a large temporary, which a scan makes the device store. */
static int add_large_temporary(stateful_loop *self, int row) {
    int64_t rows = affordable_rows(self) / 4 + 1;
    int column =
        cast_to(self->draft, emit(self->draft, "random u8 [%" PRId64 ",1] $", rows), self->dtype);
    int scanned = emit(self->draft, "cummax t%d 1", mix(self, column, row));
    return add(self, row, reduce_rows(self, scanned, 0));
}

static int write_row(stateful_loop *self, int cache, int row) {
    if (chance(self->draft, 80))
        return emit(self->draft, "slice_assign t%d [$:$+1:1] t%d", cache, row);
    int place = emit(self->draft, "full i32 [1,1] $");
    return emit(self->draft, "scatter_nd t%d t%d t%d set", cache, place, row);
}

/* The newest row, the first, the one to be written next, or a total of all that are written. */
static int read_cache(stateful_loop *self, int cache) {
    static const char *const rows[] = {"$ $+1", "$ $+1", "0 1", "$+1 $+2"};
    if (affordable_rows(self) >= self->steps && chance(self->draft, 50))
        return reduce_rows(self, emit(self->draft, "slice_dim t%d 0 0 $+1 1", cache), 0);
    return emit(self->draft, "slice_dim t%d 0 %s 1", cache, ONE_OF(self->draft, rows));
}

static int pass_through_cache(stateful_loop *self, int cache, int row) {
    /* What is read from the old value must survive an update in place. */
    int old = chance(self->draft, 15) ? read_cache(self, cache) : NONE;
    update(self, cache, write_row(self, cache, row));
    if (old != NONE) return add(self, row, old);
    if (chance(self->draft, 20)) return row;
    int fetched = read_cache(self, cache);
    return chance(self->draft, 50) && fetched != NONE ? fetched : add(self, row, fetched);
}

static int pass_through_grid(stateful_loop *self, int row) {
    int next = advance_grid(self->draft, self->grid);
    update(self, self->grid, add(self, next == NONE ? self->grid : next, row));
    return chance(self->draft, 50) ? row : add(self, row, reduce_rows(self, self->grid, 0));
}

/* Each variable takes in the row or its neighbour: the neighbour's old value, or else its new one.
 * Some only take over that value, as in a delay line. */
static void update_variables(stateful_loop *self, int row) {
    int count = self->variable_count, next[MOST_VARIABLES];
    bool at_once = chance(self->draft, 60);
    for (int i = 0; i < count; i++) {
        int own = self->variables[i], neighbour = self->variables[(i + 1) % count];
        int other = i == 0                    ? row
                    : chance(self->draft, 50) ? neighbour
                                              : mix(self, neighbour, self->variables[i - 1]);
        next[i] = i && chance(self->draft, 10) ? other : add(self, own, other);
        if (!at_once) update(self, own, next[i]);
    }
    for (int i = 0; at_once && i < count; i++) update(self, self->variables[i], next[i]);
}

/* A loop may look at each step's row, at one variable, or at a number computed from either. */
static void add_step_read(stateful_loop *self, int row) {
    int watched = chance(self->draft, 50) ? row : any_variable(self);
    if (chance(self->draft, 50)) watched = reduce_rows(self, watched, 1);
    emit_statement(self->draft, "eval t%d", watched);
}

static void add_step(stateful_loop *self) {
    int row = first_row(self);
    if (chance(self->draft, 40)) row = add_layer(self, row);
    if (chance(self->draft, 20)) row = add_wide_sum(self, row, any_term_count(self));
    if (chance(self->draft, 15)) row = add_large_temporary(self, row);
    for (int i = 0; i < self->cache_count; i++)
        row = pass_through_cache(self, self->caches[i], row);
    if (self->grid != NONE) row = pass_through_grid(self, row);
    update_variables(self, row);
    if (self->retains || chance(self->draft, 15)) add_step_read(self, row);
}

/* Only one op of each step waits for the step before, so hundreds of thousands may pile up. */
static void add_widest_step(stateful_loop *self) {
    update_variables(self, add_wide_sum(self, new_input(self), MOST_TERMS));
}

static int new_state(stateful_loop *self, int64_t rows) {
    ig_dims shape = IG_DIMS(rows, self->width);
    if (chance(self->draft, 60)) return new_tensor(self->draft, self->dtype, shape);
    return emit(self->draft, "zeros %s %s", ig_dtype_name(self->dtype), format_list(shape).text);
}

/* Makes the variables, and drops what they were made from, so that they can be overwritten. */
static int add_state(stateful_loop *self, int *state) {
    draft *out = self->draft;
    int count = 0;
    self->variable_count = (int)any_count(self, 3, chance(out, 30) ? MOST_VARIABLES : 3);
    self->cache_count = chance(out, 50) ? (int)any_count(self, 4, MOST_CACHES) : 0;
    for (int i = 0; i < self->variable_count; i++)
        state[count++] = self->variables[i] = new_state(self, 1);
    for (int i = 0; i < self->cache_count; i++)
        state[count++] = self->caches[i] = new_state(self, self->steps + 1);
    self->grid = self->steps <= 60 && chance(out, 30)
                     ? new_state(self, affordable_rows(self) / 8 + 1)
                     : NONE;
    if (self->grid != NONE) state[count++] = self->grid;
    for (int tensor = 0; tensor < out->count; tensor++)
        if (out->used[tensor]) emit_statement(out, "drop t%d", tensor);
    return count;
}

/* Reads all of the state, in any order, perhaps after evaluating it together. */
static void read_state(draft *out, int *state, int count) {
    if (chance(out, 50)) add_statement(out, "eval", state, count);
    for (; count; count--) {
        int *chosen = &state[below(out, count)];
        add_statement(out, "read", chosen, 1);
        *chosen = state[count - 1];
    }
}

void add_stateful_loop(draft *out) {
    static const int64_t lengths[] = {3, 6, 12, 24, 24, 60, 60, 60, 150, 400};
    bool is_widest = below(out, 300) == 0; /* it takes a second */
    stateful_loop self = {.draft = out, .retains = !is_widest && chance(out, 15)};
    self.steps = is_widest || chance(out, 2) ? MOST_STEPS : ONE_OF(out, lengths);
    if (self.steps > out->budget) self.steps = out->budget;
    self.width = is_widest ? 8 : out->budget / self.steps;
    self.width -= below(out, chance(out, 75) ? self.width / 2 : self.width);
    self.dtype = chance(out, 10) ? IG_F32 : out->favourite;
    int state[MOST_VARIABLES + MOST_CACHES + 1], count = add_state(&self, state);
    emit_statement(out, "loop %" PRId64, self.steps);
    (is_widest ? add_widest_step : add_step)(&self);
    emit_statement(out, "end");
    read_state(out, state, count);
}
