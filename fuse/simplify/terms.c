#include "fuse/simplify/terms.h"

#include "fuse/schedule/tuning.h"
#include "fuse/simplify/value.h"
#include "graph/core/sizes.h"

/* Where the points of the product read a value. Its space is a refinement of their rows. */
typedef struct reading {
    ig_value *value;
    ig_layout layout;
} reading;

typedef struct crossing {
    ig_space space;
    int axis, parts; /* that axis runs through a cat of this many equal parts; 0 if none does */
} crossing;

static bool has_equal_parts(const ig_recipe *cat) {
    if (!cat->length || cat->part_count > IG_TINY_AXIS || cat->length % cat->part_count)
        return false;
    for (int part = 0; part < cat->part_count; part++)
        if (cat->parts[part].first != part * (cat->length / cat->part_count)) return false;
    return true;
}

static bool pass_through(ig_layout *layout, const ig_layout *view) {
    return ig_layout_fit(layout, &view->space) &&
           ig_map_compose(&layout->space, &layout->map, view, &layout->map);
}

static crossing crossing_of(reading at, ig_rows along) {
    const ig_recipe *cat = &at.value->recipe;
    if (at.value->wanted || !has_equal_parts(cat)) return (crossing){0};
    ig_layout coordinate = {{3, {cat->count / cat->length / cat->inner, cat->length, cat->inner}},
                            {0, {0, 1, 0}}};
    if (!pass_through(&at.layout, &coordinate)) return (crossing){0};
    unsigned axes = ig_map_axes(&at.layout.map);
    if (__builtin_popcount(axes) != 1 ||
        !(axes & ig_space_row_axes(&at.layout.space, along.length, along.inner)) ||
        ig_space_points(&at.layout.space, axes) != cat->length)
        return (crossing){0};
    return (crossing){at.layout.space, __builtin_ctz(axes), cat->part_count};
}

/* Searches the few elementwise ops and views that lie nearest under x. */
static crossing find_crossing(ig_value *x, ig_rows along) {
    reading queue[IG_SEARCHED_VALUES];
    ig_space rows = ig_space_of(3, (int64_t[]){along.outer, along.length, along.inner});
    queue[0] = (reading){x, {rows, ig_dense_map(&rows, ~0U, 1)}};
    for (int next = 0, count = 1; next < count; next++) {
        reading at = queue[next];
        const ig_recipe *recipe = &at.value->recipe;
        crossing found = recipe->op == IG_OP_CAT ? crossing_of(at, along) : (crossing){0};
        if (found.parts) return found;
        if (at.value->stored ||
            !(recipe->op == IG_OP_VIEW ? pass_through(&at.layout, recipe->layout)
                                       : ig_op_has(recipe->op, IG_ELEMENTWISE)))
            continue;
        /* What is broadcast will be stored. */
        for (int k = 0; k < 3 && recipe->inputs[k] && count < IG_SEARCHED_VALUES; k++)
            if (recipe->inputs[k]->repeat.times < IG_SHORT_AXIS)
                queue[count++] = (reading){recipe->inputs[k], at.layout};
    }
    return (crossing){0};
}

bool ig_is_contraction(const ig_value *x) {
    const ig_recipe *product = &x->recipe;
    return product->op == IG_OP_MUL && !x->stored && product->count >= IG_SCALED(IG_CALL_POINTS) &&
           (product->inputs[0]->repeat.times > 1 || product->inputs[1]->repeat.times > 1);
}

ig_value *ig_add_across_parts(ig_planner *planner, ig_value *x, ig_rows *along) {
    const ig_recipe *product = &x->recipe;
    crossing found = find_crossing(x, *along);
    if (!found.parts) return x;
    ig_map dense = ig_dense_map(&found.space, ~0U, 1);
    int64_t step = (found.space.sizes[found.axis] /= found.parts) * dense.strides[found.axis];
    ig_value *sum = NULL;
    for (int part = 0; part < found.parts; part++) {
        ig_layout layout =
            ig_layout_of((int)found.space.rank, found.space.sizes, part * step, dense.strides);
        ig_value *first = ig_value_view(planner, product->inputs[0], layout);
        ig_value *term = ig_value_apply(planner, IG_OP_MUL, first,
                                        ig_value_view(planner, product->inputs[1], layout));
        sum = sum ? ig_value_apply(planner, IG_OP_ADD, sum, term) : term;
    }
    along->length /= found.parts;
    return sum;
}

/* Only the outermost digit of a row is cut, so each segment has whole blocks. */
int64_t ig_count_segments(const ig_value *x, ig_rows along) {
    ig_space space = ig_space_of(3, (int64_t[]){along.outer, along.length, along.inner});
    if (!ig_is_float(x->recipe.dtype) || along.length <= IG_FEWEST_LANES ||
        !ig_space_refine(&space, ig_visible_digits(x)))
        return 1;
    ig_space row = ig_space_select(&space, ig_space_row_axes(&space, along.length, along.inner));
    int64_t block = along.length / row.sizes[0], unit = block > 1 ? block : IG_SHORT_AXIS;
    for (int64_t length = ig_lesser(along.length, IG_FLOAT_SUM_LANES) / unit * unit;
         length >= IG_FEWEST_LANES && row.rank <= 2; length -= unit) {
        int64_t width = block > 1 ? block : length;
        if (along.length % length == 0 &&
            ig_summed_lanes(length / width, width, ig_width(x->recipe.dtype)))
            return along.length / length;
    }
    return 1;
}
