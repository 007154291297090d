#include "fuse/simplify/tabulate.h"

#include "fuse/schedule/cost.h"
#include "fuse/simplify/value.h"

enum {
    MOST_ENTRIES = 256,
    MOST_OPS = 48,
    LEAST_POINTS = 16 * MOST_ENTRIES,
    /* What a function must cost, in additions of one byte. A look-up of a byte takes as long as
     * one f32 division on AVX2, and a third of that on AVX-512. Of anything wider, two. */
    BYTE_LOOK_UP = 64,
    WIDE_LOOK_UP = 400,
};

/* The values from a result down to its argument, each after all of its consumers. */
typedef struct function {
    ig_value *values[MOST_OPS + 3];
    int count;
    int argument; /* the place of that; values beyond it are uniform, or no part of the function */
} function;

static bool is_uniform(const ig_value *value) {
    return value->recipe.op == IG_OP_CONSTANT ||
           (value->recipe.op == IG_OP_VIEW && value->recipe.inputs[0]->recipe.count == 1);
}

static bool is_narrow(const ig_value *value) {
    return ig_is_integer(value->recipe.dtype) &&
           value->range.high - value->range.low < MOST_ENTRIES;
}

/* Whether a gather is a function of its index alone. */
static bool is_look_up(const ig_value *value) {
    const ig_recipe *recipe = &value->recipe;
    return recipe->op == IG_OP_GATHER && recipe->inputs[0]->stored &&
           recipe->length == recipe->inputs[0]->recipe.count && recipe->inner == 1;
}

static int first_operand(const ig_value *value) { return is_look_up(value); }

/* Cheap integer ops count as if they had been narrowed to bytes. */
static int cost_of(const ig_value *value) {
    const ig_recipe *recipe = &value->recipe;
    if (is_look_up(value)) return ig_width(recipe->dtype) > 1 ? BYTE_LOOK_UP : 0;
    bool by_constant = recipe->inputs[1] && is_uniform(recipe->inputs[1]);
    int cost = ig_op_cost(recipe->op, recipe->dtype, by_constant);
    return ig_is_float(recipe->dtype) || cost >= IG_SLOW_COST ? cost * ig_width(recipe->dtype)
                                                              : cost;
}

static void add_operand(function *self, int visited, ig_value *operand) {
    int place = visited + 1;
    while (place < self->count && self->values[place]->number > operand->number) place++;
    if (is_uniform(operand) || (place < self->count && self->values[place] == operand)) return;
    for (int k = self->count++; k > place; k--) self->values[k] = self->values[k - 1];
    self->values[place] = operand;
}

/* Finds the earliest narrow value through which all else reaches the result. Returns the cost of
 * the ops after it, or 0 if there is none. */
static int find_argument(function *self, ig_value *result) {
    int cost = 0, found = 0;
    self->values[0] = result;
    self->count = 1;
    for (int k = 0; k < self->count; k++) {
        ig_value *value = self->values[k];
        if (k == self->count - 1 && is_narrow(value)) {
            self->argument = k;
            found = cost;
        }
        if (self->count > MOST_OPS || value->stored || value->is_result ||
            !(ig_op_has(value->recipe.op, IG_ELEMENTWISE) || is_look_up(value)))
            break;
        cost += cost_of(value);
        for (int n = first_operand(value); n < 3 && value->recipe.inputs[n]; n++)
            add_operand(self, k, value->recipe.inputs[n]);
    }
    return found;
}

static const ig_layout *one_place(ig_planner *planner, int64_t count) {
    ig_layout layout = ig_layout_of(1, &count, 0, (int64_t[]){0});
    return ig_intern(planner, &layout, sizeof layout);
}

static ig_value *look_up(ig_planner *planner, ig_value *table, ig_value *index) {
    ig_recipe recipe = {.op = IG_OP_GATHER,
                        .dtype = table->recipe.dtype,
                        .count = index->recipe.count,
                        .length = table->recipe.count,
                        .inner = 1,
                        .inputs = {table, index},
                        .layout = one_place(planner, index->recipe.count)};
    return ig_value_of(planner, &recipe, NULL);
}

static ig_value *resized(ig_planner *planner, ig_value *uniform, int64_t count) {
    if (uniform->recipe.op == IG_OP_CONSTANT)
        return ig_value_constant(planner, uniform->recipe.dtype, count, uniform->recipe.bits);
    return ig_value_view(planner, uniform->recipe.inputs[0], *one_place(planner, count));
}

/* The function of every value that its argument may have. */
static ig_value *make_table(ig_planner *planner, const function *self) {
    const ig_value *argument = self->values[self->argument];
    int64_t count = (int64_t)(argument->range.high - argument->range.low) + 1;
    ig_value *copies[MOST_OPS + 1];
    ig_value *places =
        ig_value_of(planner, &(ig_recipe){.op = IG_OP_IOTA, .dtype = IG_I64, .count = count}, NULL);
    copies[self->argument] = ig_value_cast(
        planner, ig_value_apply_scalar(planner, IG_OP_ADD, places, (ig_bits)argument->range.low),
        argument->recipe.dtype);
    for (int k = self->argument - 1; k >= 0; k--) {
        ig_recipe recipe = self->values[k]->recipe;
        for (int n = first_operand(self->values[k]); n < 3 && recipe.inputs[n]; n++) {
            int place = k + 1;
            while (place <= self->argument && self->values[place] != recipe.inputs[n]) place++;
            recipe.inputs[n] =
                place <= self->argument ? copies[place] : resized(planner, recipe.inputs[n], count);
        }
        recipe.count = count;
        if (recipe.op == IG_OP_GATHER) recipe.layout = one_place(planner, count);
        copies[k] = ig_value_of(planner, &recipe, NULL);
    }
    if (!copies[0]->stored) copies[0]->stored = IG_BECAUSE_SHARED;
    return copies[0];
}

/* To a reader of the plan, the place is the argument. */
static ig_value *place_of(ig_planner *planner, ig_value *argument, const ig_value *table) {
    int entry = planner->entry;
    planner->entry = argument->entry;
    ig_value *place = ig_value_apply_scalar(
        planner, IG_OP_SUB, ig_value_cast(planner, argument, IG_U8), (ig_bits)argument->range.low);
    place = ig_value_apply_scalar(planner, IG_OP_MINIMUM, place, (ig_bits)table->recipe.count - 1);
    planner->entry = entry;
    return place;
}

ig_value *ig_tabulate(ig_planner *planner, ig_value *value) {
    if (!ig_is_cpu(planner->target) ||
        value->recipe.count < ig_larger(IG_SCALED(LEAST_POINTS), IG_FEW_LANES) ||
        value->cost < IG_SEQUENCE_COST)
        return value;
    function found = {0};
    int least = ig_width(value->recipe.dtype) == 1 ? BYTE_LOOK_UP : WIDE_LOOK_UP;
    if (find_argument(&found, value) < least) return value;
    ig_value *table = make_table(planner, &found);
    return look_up(planner, table, place_of(planner, found.values[found.argument], table));
}
