#include "fuse/simplify/terms.h"

#include <stdlib.h>

#include "fuse/schedule/tuning.h"
#include "fuse/simplify/value.h"
#include "graph/core/sizes.h"

/* Where the points of the product read a value. Its space is a refinement of their rows. */
typedef struct reading {
    ig_value *value;
    ig_layout layout;
} reading;

/* The product's points, split as finely as its operands need, and what lies under it. */
typedef struct search {
    ig_space space;
    ig_rows along;
    int64_t largest;  /* the count of the largest stored value that they read */
    bool runs_across; /* that is dense along no axis of a row */
    int cat_count;
    ig_layout parts[IG_SEARCHED_VALUES]; /* each gives the part of a cat that a point reads */
} search;

static bool has_equal_parts(const ig_recipe *cat) {
    if (!cat->length || cat->part_count > IG_TINY_AXIS || cat->length % cat->part_count)
        return false;
    for (int part = 0; part < cat->part_count; part++)
        if (cat->parts[part].first != part * (cat->length / cat->part_count)) return false;
    return true;
}

/* Notes a cat whose parts the rows run through, if one axis can be made to choose among them. */
static void add_cat(search *self, reading at) {
    const ig_recipe *cat = &at.value->recipe;
    if (at.value->wanted || !has_equal_parts(cat)) return;
    int64_t run = cat->length / cat->part_count * cat->inner;
    ig_layout part = {{3, {cat->count / cat->part_count / run, cat->part_count, run}},
                      {0, {0, 1, 0}}};
    if (!ig_layout_pass_through(&at.layout, &part)) return;
    const ig_space *space = &at.layout.space;
    unsigned axes = ig_map_axes(&at.layout.map);
    if (!(axes & ~ig_space_row_axes(space, self->along.length, self->along.inner)) &&
        ig_space_refine(&self->space, space))
        self->parts[self->cat_count++] = at.layout;
}

static void add_stored(search *self, reading at) {
    if (at.value->recipe.count <= self->largest) return;
    self->largest = at.value->recipe.count;
    self->runs_across = true;
    unsigned rows = ig_space_row_axes(&at.layout.space, self->along.length, self->along.inner);
    for (int axis = 0; axis < at.layout.space.rank; axis++)
        if (rows >> axis & 1 && at.layout.map.strides[axis] &&
            llabs(at.layout.map.strides[axis]) <= IG_TINY_AXIS)
            self->runs_across = false;
}

/* Searches the few elementwise ops and views that lie nearest under x. */
static void find_operands(search *self, ig_value *x) {
    reading queue[IG_SEARCHED_VALUES];
    queue[0] = (reading){x, {self->space, ig_dense_map(&self->space, ~0U, 1)}};
    for (int next = 0, count = 1; next < count; next++) {
        reading at = queue[next];
        const ig_recipe *recipe = &at.value->recipe;
        if (recipe->op == IG_OP_CAT) add_cat(self, at);
        if (at.value->stored) add_stored(self, at);
        if (at.value->stored ||
            !(recipe->op == IG_OP_VIEW ? ig_layout_pass_through(&at.layout, recipe->layout)
                                       : ig_op_has(recipe->op, IG_ELEMENTWISE)))
            continue;
        /* What is broadcast will be stored. */
        for (int k = 0; k < 3 && recipe->inputs[k] && count < IG_SEARCHED_VALUES; k++)
            if (recipe->inputs[k]->repeat.times < IG_SHORT_AXIS)
                queue[count++] = (reading){recipe->inputs[k], at.layout};
    }
}

/* Those that choose a cat's part, and then those that lie between a row's first axis and its
 * last, since emitted code sums along only two. */
static unsigned choose_unrolled(search *self) {
    unsigned axes = 0;
    for (ig_layout *part = self->parts; part < self->parts + self->cat_count; part++) {
        ig_layout_refine(part, &self->space);
        if (ig_space_points(&self->space, axes | ig_map_axes(&part->map)) <= IG_MOST_TERMS)
            axes |= ig_map_axes(&part->map);
    }
    unsigned rest = ig_space_row_axes(&self->space, self->along.length, self->along.inner) & ~axes;
    unsigned between = rest & (rest - 1) & ~(unsigned)ig_power_below(rest);
    return ig_space_points(&self->space, axes | between) <= IG_MOST_TERMS ? axes | between : axes;
}

/* Unrolls the most neighbours along an axis that divide it, leave a loop and keep the terms within
 * `most`. */
static unsigned split_off(ig_space *space, unsigned axes, int axis, int64_t most) {
    int64_t count = ig_lesser(most / ig_space_points(space, axes), space->sizes[axis] - 1);
    while (count > 1 && space->sizes[axis] % count) count--;
    if (count <= 1 || space->rank == IG_MAX_DIGITS) return axes;
    memmove(&space->sizes[axis + 1], &space->sizes[axis],
            sizeof *space->sizes * (size_t)(space->rank++ - axis));
    space->sizes[axis] /= count;
    space->sizes[axis + 1] = count;
    unsigned later = ~0U << axis;
    return (axes & ~later) | (axes & later) << 1 | 2U << axis;
}

/* Also unrolls a few neighbours, so that most products are fused with their additions: blocks,
 * where vectors lie along a row. Where they lie across the rows, the interpreter keeps the totals,
 * so this leaves it only a few terms. Rows that share weights each have a copy of every term. */
static unsigned add_neighbours(search *self, unsigned axes, const ig_recipe *product) {
    ig_space *space = &self->space;
    unsigned rest = ig_space_row_axes(space, self->along.length, self->along.inner) & ~axes;
    int64_t most = IG_MOST_TERMS / 2;
    if (!self->runs_across) {
        bool is_shared =
            product->inputs[0]->repeat.times > 1 && product->inputs[1]->repeat.times > 1;
        if (__builtin_popcount(rest) != 2) return axes;
        return split_off(space, axes, __builtin_ctz(rest), is_shared ? most / 2 : most);
    }
    /* A sum that is only scaled may share its pass over memory with others, as it is. */
    for (int k = 0; k < 2; k++)
        if (product->inputs[k]->repeat.times == product->count) return axes;
    for (unsigned last; (last = (unsigned)ig_power_below(rest)) < rest &&
                        ig_space_points(space, axes | last) <= most;
         rest -= last)
        axes |= last;
    return rest ? split_off(space, axes, 31 - __builtin_clz(rest), most) : axes;
}

/* Unfused, the products are added pairwise, as a sum must be. */
static ig_value *add_products(ig_planner *planner, ig_value *(*factors)[2], int64_t count,
                              bool fuses) {
    ig_value *sums[IG_MOST_TERMS] = {0};
    for (int64_t k = 0; k < (fuses ? 1 : count); k++)
        sums[k] = ig_value_apply(planner, IG_OP_MUL, factors[k][0], factors[k][1]);
    for (int64_t k = 1; fuses && k < count; k++) {
        ig_recipe recipe = {.op = IG_OP_FMA,
                            .dtype = factors[k][0]->recipe.dtype,
                            .count = factors[k][0]->recipe.count,
                            .inputs = {sums[0], factors[k][0], factors[k][1]}};
        sums[0] = ig_value_of(planner, &recipe, NULL);
    }
    for (int64_t apart = 1; !fuses && apart < count; apart *= 2)
        for (int64_t k = 0; k + apart < count; k += 2 * apart)
            sums[k] = ig_value_apply(planner, IG_OP_ADD, sums[k], sums[k + apart]);
    return sums[0];
}

/* Only the outermost digit of a row is cut, so each segment has whole blocks. */
static int64_t count_segments(const ig_value *x, ig_rows along) {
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

/* Or a product of two broadcasts, as the scales of a row and of a column are. */
static bool is_broadcast(const ig_value *x) {
    return x->repeat.times > 1 ||
           (x->recipe.op == IG_OP_MUL && x->recipe.inputs[0]->repeat.times > 1 &&
            x->recipe.inputs[1]->repeat.times > 1);
}

bool ig_is_contraction(const ig_value *x) {
    const ig_recipe *product = &x->recipe;
    return product->op == IG_OP_MUL && !x->stored && product->count >= IG_SCALED(IG_CALL_POINTS) &&
           (is_broadcast(product->inputs[0]) || is_broadcast(product->inputs[1]));
}

static ig_value *unroll(ig_planner *planner, const ig_space *space, unsigned axes, ig_value *x,
                        bool fuses) {
    int64_t count = ig_space_points(space, axes), sizes[IG_MAX_AXES];
    ig_map dense = ig_dense_map(space, ~0U, 1);
    ig_value *factors[IG_MOST_TERMS][2];
    for (int64_t term = 0; term < count; term++) {
        int64_t offset = 0, rest = term;
        for (int axis = (int)space->rank - 1; axis >= 0; axis--) {
            sizes[axis] = axes >> axis & 1 ? 1 : space->sizes[axis];
            if (!(axes >> axis & 1)) continue;
            offset += rest % space->sizes[axis] * dense.strides[axis];
            rest /= space->sizes[axis];
        }
        ig_layout layout = ig_layout_of((int)space->rank, sizes, offset, dense.strides);
        for (int k = 0; k < 2; k++)
            factors[term][k] = ig_value_view(planner, x->recipe.inputs[k], layout);
    }
    return add_products(planner, factors, count, fuses);
}

ig_terms ig_arrange_terms(ig_planner *planner, ig_value *x, ig_rows along, bool may_fuse) {
    search self = {.space = ig_space_of(3, (int64_t[]){along.outer, along.length, along.inner}),
                   .along = along};
    bool is_float = ig_is_float(x->recipe.dtype);
    find_operands(&self, x);
    ig_space_refine(&self.space, ig_visible_digits(x));
    unsigned axes = choose_unrolled(&self);
    if ((may_fuse || self.runs_across) && is_float && ig_is_cpu(planner->target))
        axes = add_neighbours(&self, axes, &x->recipe);
    if (axes) x = unroll(planner, &self.space, axes, x, may_fuse && is_float);
    along.length /= ig_space_points(&self.space, axes);
    bool has_segments = ig_is_cpu(planner->target) && !self.runs_across;
    return (ig_terms){x, along, has_segments ? count_segments(x, along) : 1};
}
