#include "fuse/simplify/repeats.h"

#include "fuse/schedule/short_axes.h"
#include "fuse/simplify/broadcasts.h"
#include "fuse/simplify/value.h"

ig_value *ig_element_of_rows(ig_planner *planner, ig_value *x, ig_rows along, int64_t index) {
    const ig_value *whole = x->recipe.op == IG_OP_CAST && !x->stored ? x->recipe.inputs[0] : x;
    if (ig_is_stack(whole, along.length, along.inner))
        return ig_value_cast(planner, whole->recipe.parts[index].value, x->recipe.dtype);
    ig_layout layout = ig_layout_of(2, (int64_t[]){along.outer, along.inner}, index * along.inner,
                                    (int64_t[]){along.length * along.inner, 1});
    return ig_value_view(planner, x, layout);
}

/* Drops the repeat within the coordinate that has this unit and size, and returns it in that
 * unit. */
static ig_repeat drop(ig_planner *planner, ig_value **x, int64_t unit, int64_t *size,
                      int64_t least_saved) {
    int64_t count = (*x)->recipe.count;
    ig_repeat repeat = ig_common_repeat((*x)->repeat, (ig_repeat){unit, *size});
    if (repeat.times == 1 || count - count / repeat.times < least_saved) return (ig_repeat){1, 1};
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

bool ig_has_uniform_rows(const ig_value *x, ig_rows rows) {
    return ig_common_repeat(x->repeat, (ig_repeat){rows.inner, rows.length}).times == rows.length;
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
