#include "fuse/simplify/repeats.h"

#include "fuse/simplify/value.h"

static const ig_repeat no_repeat = {1, 1};

static ig_repeat overlap_of(ig_repeat a, ig_repeat b) {
    if (a.times == 1 || b.times == 1) return no_repeat;
    int64_t a_end = a.unit * a.times, b_end = b.unit * b.times;
    int64_t unit = a.unit > b.unit ? a.unit : b.unit, end = a_end < b_end ? a_end : b_end;
    if (end <= unit || unit % a.unit || unit % b.unit || a_end % end || b_end % end || end % unit)
        return no_repeat;
    return (ig_repeat){unit, end / unit};
}

static ig_repeat repeat_of_view(const ig_layout *layout) {
    ig_repeat longest = no_repeat;
    for (int64_t axis = layout->space.rank - 1, unit = 1; axis >= 0;
         unit *= layout->space.sizes[axis--])
        if (!layout->map.strides[axis] && layout->space.sizes[axis] > longest.times)
            longest = (ig_repeat){unit, layout->space.sizes[axis]};
    return longest;
}

ig_repeat ig_find_repeat(const ig_recipe *recipe) {
    if (recipe->op == IG_OP_VIEW) return repeat_of_view(recipe->layout);
    if (!recipe->count || (recipe->op != IG_OP_CONSTANT && !ig_op_has(recipe->op, IG_ELEMENTWISE)))
        return no_repeat;
    ig_repeat common =
        recipe->inputs[0] ? recipe->inputs[0]->repeat : (ig_repeat){1, recipe->count};
    for (int k = 1; k < 3 && recipe->inputs[k]; k++)
        common = overlap_of(common, recipe->inputs[k]->repeat);
    return common;
}

/* Drops the repeat within the coordinate that has this unit and size, and returns it in that
 * unit. */
static ig_repeat drop(ig_planner *planner, ig_value **x, int64_t unit, int64_t *size,
                      int64_t least_saved) {
    int64_t count = (*x)->recipe.count;
    ig_repeat repeat = overlap_of((*x)->repeat, (ig_repeat){unit, *size});
    if (repeat.times == 1 || count - count / repeat.times < least_saved) return no_repeat;
    int64_t period = repeat.unit * repeat.times;
    *x = ig_value_view(
        planner, *x,
        ig_layout_of(2, (int64_t[]){count / period, repeat.unit}, 0, (int64_t[]){period, 1}));
    *size /= repeat.times;
    return (ig_repeat){repeat.unit / unit, repeat.times};
}

static ig_value *restore(ig_planner *planner, ig_value *x, int64_t unit, ig_repeat repeat) {
    if (repeat.times == 1) return x;
    unit *= repeat.unit;
    return ig_value_view(planner, x,
                         ig_layout_of(3, (int64_t[]){x->recipe.count / unit, repeat.times, unit}, 0,
                                      (int64_t[]){unit, 0, 1}));
}

bool ig_has_level_rows(const ig_value *x, ig_rows rows) {
    return overlap_of(x->repeat, (ig_repeat){rows.inner, rows.length}).times == rows.length;
}

int64_t ig_drop_repeated_elements(ig_planner *planner, ig_value **x, ig_rows *rows) {
    return drop(planner, x, rows->inner, &rows->length, 0).times;
}

ig_repeated_rows ig_drop_repeated_rows(ig_planner *planner, ig_value **x, ig_rows *rows) {
    int64_t least_saved = planner->target->step_cost;
    ig_repeated_rows dropped;
    dropped.outer = drop(planner, x, rows->length * rows->inner, &rows->outer, least_saved);
    dropped.inner = drop(planner, x, 1, &rows->inner, least_saved);
    return dropped;
}

ig_value *ig_restore_repeated_rows(ig_planner *planner, ig_value *result, ig_rows left,
                                   ig_repeated_rows dropped) {
    result = restore(planner, result, 1, dropped.inner);
    return restore(planner, result, result->recipe.count / left.outer, dropped.outer);
}
