#include "fuse/simplify/contraction.h"

#include <stdlib.h>

#include "fuse/border.h"
#include "fuse/schedule/lanes.h"
#include "fuse/schedule/tuning.h"
#include "fuse/simplify/position.h"
#include "fuse/simplify/value.h"

/* Where the points of the sum read a value. The map includes the borders' coordinates. */
typedef struct factor {
    ig_value *value;
    ig_map map;
    int border_count;
    ig_border borders[IG_MAX_BORDERS];
    ig_bits fill;
    ig_dtype half; /* if this is f16 or bf16, the value has their bits */
} factor;

typedef struct contraction {
    ig_planner *planner;
    ig_dtype dtype;
    ig_space space; /* an axis that was merged into another has size 1 */
    unsigned summed;
    factor factors[2];
    int order[IG_MAX_AXES]; /* for each axis of the step: that of `space`, or IG_NONE */
} contraction;

bool ig_is_lossless_cast(const ig_value *x) {
    if (x->recipe.op != IG_OP_CAST || ig_is_float(x->recipe.dtype) ||
        ig_is_float(x->recipe.inputs[0]->recipe.dtype))
        return false;
    return ig_interval_fits(ig_interval_of(x->recipe.inputs[0]->recipe.dtype), x->recipe.dtype);
}

ig_value *ig_widened_half(const ig_value *x, ig_dtype *half) {
    if (x->recipe.op != IG_OP_REINTERPRET || x->recipe.dtype != IG_F32) return NULL;
    const ig_recipe *bits = &x->recipe.inputs[0]->recipe;
    bool shifts = bits->op == IG_OP_LEFT_SHIFT && bits->inputs[1]->recipe.op == IG_OP_CONSTANT &&
                  bits->inputs[1]->recipe.bits == 16;
    if (!shifts && bits->op != IG_OP_FROM_HALF) return NULL;
    const ig_recipe *cast = &bits->inputs[0]->recipe;
    if (cast->op != IG_OP_CAST || cast->inputs[0]->recipe.dtype != IG_U16) return NULL;
    *half = shifts ? IG_BF16 : IG_F16;
    return cast->inputs[0];
}

/* Whether the right operand would be stored only for this step, and outweighs the left. The batch
 * must then be more rows of the left, which it becomes. */
static bool take_by_columns(ig_matmul_step *step, const ig_value *right) {
    if (step->taps || right->stored || right->wanted || step->right.row_stride != 1 ||
        step->right.column_stride < step->depth || step->depth < IG_SCALED(IG_LONG_AXIS) ||
        step->depth > IG_MAX_PACKED_TERMS)
        return false;
    int64_t rows = step->rows;
    for (int dim = step->batch_rank - 1; dim >= 0; rows *= step->batch_sizes[dim--])
        if (step->batch_sizes[dim] > 1 &&
            (step->right.batch_strides[dim] ||
             step->left.batch_strides[dim] != rows * step->left.row_stride))
            return false;
    if (rows >= step->columns) return false;
    step->rows = rows;
    step->batch_rank = 0;
    return true;
}

ig_value *ig_value_matmul(ig_planner *planner, ig_matmul_step *step, ig_value *left,
                          ig_value *right) {
    if (!ig_is_half(step->left.dtype)) step->left.dtype = ig_lane_dtype(left->recipe.dtype);
    if (!ig_is_half(step->right.dtype)) step->right.dtype = ig_lane_dtype(right->recipe.dtype);
    step->by_columns = ig_is_cpu(planner->target) && take_by_columns(step, right);
    if (planner->target->gpu.compute_units && !step->taps) ig_fold_batches(step);
    ig_recipe recipe = {.op = IG_OP_MATMUL,
                        .dtype = step->dtype,
                        .count = step->rows * step->columns,
                        .inputs = {left, right},
                        .matmul = ig_intern(planner, step, sizeof *step)};
    for (int dim = 0; dim < step->batch_rank; dim++) recipe.count *= step->batch_sizes[dim];
    return ig_value_of(planner, &recipe, NULL);
}

/* Goes beneath views and lossless casts, and on a GPU beneath a cast of f16 or bf16. */
static factor beneath(const contraction *self, ig_value *x, ig_map map) {
    bool takes_halves = self->planner->target->traits.multiplies_halves;
    factor own = {.value = x, .map = map};
    for (; !x->stored; own.value = x) {
        bool has_bits = ig_is_half(own.half);
        ig_value *bits = takes_halves ? ig_widened_half(x, &own.half) : NULL;
        if (!bits && !(ig_is_lossless_cast(x) && !has_bits) &&
            !(ig_may_look_through(self->planner, x) &&
              ig_map_compose(&self->space, &own.map, x->recipe.layout, &own.map)))
            break;
        x = bits ? bits : x->recipe.inputs[0];
    }
    return own;
}

static bool is_filled_pad(const ig_value *x) {
    return x->recipe.op == IG_OP_PAD && !x->stored && x->recipe.padding->mode == IG_FILL;
}

static bool holds(ig_dtype dtype, const ig_value *x, ig_bits bits) {
    ig_wide number = ig_true_value(x->recipe.dtype, bits);
    return ig_interval_fits((ig_interval){number, number}, dtype);
}

/* Takes the position beneath a pad with the same fill as any above it, or beneath a cast. */
static bool pass_pad(const ig_space *space, const ig_value *x, ig_draft_position *at) {
    const ig_recipe *recipe = &x->recipe;
    if (!x->stored && ig_is_lossless_cast(x))
        return holds(recipe->inputs[0]->recipe.dtype, x, at->position.fill);
    ig_draft_position under;
    at->position.borders = at->borders;
    if (!is_filled_pad(x) || (at->position.border_count && at->position.fill != recipe->bits) ||
        !ig_position_under_pad(space, &at->position, recipe, &under))
        return false;
    *at = under;
    return true;
}

static factor beneath_pads(const ig_space *space, factor own) {
    ig_draft_position at = {.position.map = own.map};
    if (!is_filled_pad(own.value) || !ig_map_fits(space, &own.map, own.value->digits)) return own;
    while ((is_filled_pad(own.value) || !ig_is_half(own.half)) && pass_pad(space, own.value, &at))
        own.value = own.value->recipe.inputs[0];
    own.map = at.position.map;
    own.fill = at.position.fill;
    for (; own.border_count < at.position.border_count; own.border_count++) {
        const ig_border *border = &at.borders[own.border_count];
        own.borders[own.border_count] = *border;
        ig_map_add(&own.map, &border->coordinate, border->step);
    }
    return own;
}

static int64_t points_read(const contraction *self, const factor *own) {
    return ig_space_points(&self->space, ig_map_axes(&own->map));
}

static bool reads_windows(const contraction *self, const factor *own) {
    return is_filled_pad(own->value) || points_read(self, own) > own->value->recipe.count;
}

/* Windows go on the left. Otherwise the sums keep their order if they can. */
static void choose_sides(contraction *self) {
    factor *first = &self->factors[0], *second = &self->factors[1];
    unsigned kept = ((1U << self->space.rank) - 1) & ~self->summed;
    bool swaps = reads_windows(self, first) != reads_windows(self, second)
                     ? reads_windows(self, second)
                     : kept && first->map.strides[31 - __builtin_clz(kept)];
    if (!swaps) return;
    factor old = *first;
    *first = *second;
    *second = old;
}

/* The maps of both factors, and then the coordinates of the left one's borders. */
static int list_maps(contraction *self, ig_map **maps) {
    factor *left = &self->factors[IG_MATMUL_LEFT];
    maps[0] = &left->map;
    maps[1] = &self->factors[IG_MATMUL_RIGHT].map;
    for (int k = 0; k < left->border_count; k++) maps[2 + k] = &left->borders[k].coordinate;
    return 2 + left->border_count;
}

static bool may_merge(const contraction *self, ig_map *const *maps, int count, int outer,
                      int inner) {
    const int64_t *sizes = self->space.sizes;
    unsigned both = 1U << outer | 1U << inner;
    if (outer == inner || sizes[outer] == 1 || sizes[inner] == 1 ||
        ((self->summed & both) != both && (self->summed & both || inner != outer + 1)))
        return false;
    for (int k = 0; k < count; k++)
        if (maps[k]->strides[outer] != maps[k]->strides[inner] * sizes[inner]) return false;
    return true;
}

/* Kept axes merge only with their neighbours, so that the sums keep their order. */
static void merge_axes(contraction *self) {
    ig_map *maps[2 + IG_MAX_BORDERS];
    int count = list_maps(self, maps), rank = (int)self->space.rank;
    for (int outer = 0; outer < rank; outer++)
        for (int inner = 0; inner < rank; inner++) {
            if (!may_merge(self, maps, count, outer, inner)) continue;
            self->space.sizes[inner] *= self->space.sizes[outer];
            self->space.sizes[outer] = 1;
            for (int k = 0; k < count; k++) maps[k]->strides[outer] = 0;
        }
}

static unsigned long_axes(const contraction *self) {
    unsigned axes = 0;
    for (int axis = 0; axis < self->space.rank; axis++)
        axes |= (unsigned)(self->space.sizes[axis] > 1) << axis;
    return axes;
}

static unsigned bordered_axes(const factor *own) {
    unsigned axes = 0;
    for (int k = 0; k < own->border_count; k++) axes |= ig_map_axes(&own->borders[k].coordinate);
    return axes;
}

/* The summed axis that is read in the longest runs, of those that cross no border; or IG_NONE. */
static int choose_depth(const contraction *self, unsigned summed) {
    const factor *left = &self->factors[IG_MATMUL_LEFT];
    int best = IG_NONE;
    int64_t longest = 0;
    for (unsigned axes = summed & ~bordered_axes(left); axes; axes &= axes - 1) {
        int axis = __builtin_ctz(axes);
        int64_t size = self->space.sizes[axis], length = size;
        for (int next = 0; next < self->space.rank; next++)
            if (summed >> next & 1 && left->map.strides[next] == size)
                length = size * self->space.sizes[next];
        if (left->map.strides[axis] == 1 && length >= IG_FEW_LANES) return axis;
        if (size > longest) best = axis, longest = size;
    }
    return best;
}

static int append_axes(contraction *self, int count, unsigned axes) {
    for (; axes; axes &= axes - 1) self->order[count++] = __builtin_ctz(axes);
    return count;
}

/* The taps go in the order of the left operand's memory. */
static void append_taps(contraction *self, int count, unsigned taps) {
    const int64_t *strides = self->factors[IG_MATMUL_LEFT].map.strides;
    for (int first = count; taps; taps &= taps - 1) {
        int axis = __builtin_ctz(taps), at = count++;
        for (; at > first && llabs(strides[self->order[at - 1]]) < llabs(strides[axis]); at--)
            self->order[at] = self->order[at - 1];
        self->order[at] = axis;
    }
}

static bool suits_taps(const ig_border *border, unsigned places, unsigned taps) {
    unsigned axes = ig_map_axes(&border->coordinate);
    for (int axis = 0; axis < IG_MAX_AXES; axis++)
        if (border->coordinate.strides[axis] < 0) return false;
    return !(axes & ~(places | taps)) && __builtin_popcount(axes & places) == 1 &&
           __builtin_popcount(axes & taps) <= 1;
}

/* Gives each axis its part in the step. Returns the rank of the batch, or IG_NONE if the library
 * cannot follow the factors or would gain nothing. */
static int order_axes(contraction *self, ig_taps *taps) {
    const factor *left = &self->factors[IG_MATMUL_LEFT];
    unsigned summed = long_axes(self) & self->summed, kept = long_axes(self) & ~self->summed;
    unsigned on_left = ig_map_axes(&left->map) | bordered_axes(left);
    unsigned places = kept & on_left & ~ig_map_axes(&self->factors[IG_MATMUL_RIGHT].map);
    if (!places || !(kept & ~on_left)) return IG_NONE;
    int columns = 31 - __builtin_clz(kept & ~on_left), depth = choose_depth(self, summed);
    unsigned tap_axes = depth == IG_NONE ? summed : summed & ~(1U << depth);
    int batch_rank = __builtin_popcount(kept) - 2;
    /* A kernel would read each pixel's channels in runs too short for its vectors. */
    bool has_channels = tap_axes && depth != IG_NONE && self->space.sizes[depth] >= IG_TINY_AXIS;
    if (ig_space_points(&self->space, places) < IG_LEAST_REUSE ||
        (self->space.sizes[columns] < IG_LEAST_REUSE && !has_channels) ||
        batch_rank > IG_MAX_RANK - 2 || __builtin_popcount(places) > IG_MAX_PLACE_AXES ||
        __builtin_popcount(tap_axes) > IG_MAX_TAP_AXES ||
        ig_space_points(&self->space, tap_axes) > IG_MAX_TAPS)
        return IG_NONE;
    for (int k = 0; k < left->border_count; k++)
        if (!suits_taps(&left->borders[k], places, tap_axes)) return IG_NONE;
    int count = append_axes(self, append_axes(self, 0, kept & ~places & ~(1U << columns)), places);
    self->order[count++] = columns;
    self->order[count++] = depth;
    append_taps(self, count, tap_axes);
    taps->rank = __builtin_popcount(tap_axes);
    return batch_rank;
}

static ig_map reordered(const contraction *self, const ig_map *map, int rank) {
    ig_map result = {.offset = map->offset};
    for (int axis = 0; axis < rank; axis++)
        if (self->order[axis] != IG_NONE) result.strides[axis] = map->strides[self->order[axis]];
    return result;
}

static int64_t size_at(const contraction *self, int axis) {
    return self->order[axis] == IG_NONE ? 1 : self->space.sizes[self->order[axis]];
}

static void describe_operand(const contraction *self, int side, ig_matmul_step *step,
                             ig_taps *taps) {
    int batch = step->batch_rank, rank = batch + IG_FIRST_TAP_AXIS + taps->rank;
    const factor *own = &self->factors[side];
    ig_map map = reordered(self, &own->map, rank);
    ig_matrix *matrix = side == IG_MATMUL_LEFT ? &step->left : &step->right;
    matrix->dtype = own->half;
    matrix->offset = map.offset;
    matrix->row_stride =
        map.strides[batch + (side == IG_MATMUL_LEFT ? IG_ROWS_AXIS : IG_DEPTH_AXIS)];
    matrix->column_stride =
        map.strides[batch + (side == IG_MATMUL_LEFT ? IG_DEPTH_AXIS : IG_COLUMNS_AXIS)];
    for (int axis = 0; axis < batch; axis++) matrix->batch_strides[axis] = map.strides[axis];
    for (int axis = 0; axis < taps->rank; axis++)
        taps->strides[side][axis] = map.strides[batch + IG_FIRST_TAP_AXIS + axis];
    for (int k = 0; k < own->border_count; k++) {
        ig_border *border = &taps->borders[taps->border_count++];
        border->mode = IG_FILL;
        border->coordinate = reordered(self, &own->borders[k].coordinate, rank);
        border->unit = 1;
        border->size = own->borders[k].size;
        border->step = own->borders[k].step;
        taps->fill = own->fill;
    }
}

/* A factor that is yet to be stored takes the narrowest dtype that holds it and its fill. */
static ig_value *narrowed(ig_planner *planner, const factor *own) {
    ig_value *x = own->value;
    if (x->stored || x->wanted || !ig_is_integer(x->recipe.dtype) || ig_is_half(own->half))
        return x;
    ig_dtype dtype = ig_integer_dtype(ig_interval_width(x->range), x->range.low < 0);
    return ig_width(dtype) < ig_width(x->recipe.dtype) && holds(dtype, x, own->fill)
               ? ig_value_cast(planner, x, dtype)
               : x;
}

/* The step's result, in the order of the kept axes. */
static ig_value *in_order(const contraction *self, ig_value *result, int rank) {
    int64_t strides[IG_MAX_AXES] = {0}, sizes[IG_MAX_AXES], stride = 1;
    for (int axis = 0; axis < self->space.rank; axis++) sizes[axis] = 1;
    for (int axis = rank - 1; axis >= 0; stride *= size_at(self, axis--)) {
        sizes[self->order[axis]] = size_at(self, axis);
        strides[self->order[axis]] = stride;
    }
    return ig_value_view(self->planner, result,
                         ig_layout_of((int)self->space.rank, sizes, 0, strides));
}

static ig_value *as_matmul(contraction self) {
    ig_planner *planner = self.planner;
    ig_taps *taps = IG_SCRATCH(planner, ig_taps, 1);
    merge_axes(&self);
    int batch = order_axes(&self, taps);
    if (batch == IG_NONE) return NULL;
    ig_matmul_step *step = IG_SCRATCH(planner, ig_matmul_step, 1);
    step->dtype = self.dtype;
    step->batch_rank = batch;
    for (int axis = 0; axis < batch; axis++) step->batch_sizes[axis] = size_at(&self, axis);
    step->rows = size_at(&self, batch + IG_ROWS_AXIS);
    step->columns = size_at(&self, batch + IG_COLUMNS_AXIS);
    step->depth = size_at(&self, batch + IG_DEPTH_AXIS);
    for (int axis = 0; axis < taps->rank; axis++)
        taps->sizes[axis] = size_at(&self, batch + IG_FIRST_TAP_AXIS + axis);
    for (int side = 0; side < 2; side++) describe_operand(&self, side, step, taps);
    if (taps->rank || taps->border_count || (batch && !step->right.batch_strides[batch - 1])) {
        step->taps = ig_intern(planner, taps, sizeof *taps);
        if (ig_matmul_terms(step) > IG_MAX_PACKED_TERMS) return NULL;
    }
    if (ig_is_thin(planner->target, step)) return NULL;
    ig_value *left = narrowed(planner, &self.factors[IG_MATMUL_LEFT]);
    ig_value *right = narrowed(planner, &self.factors[IG_MATMUL_RIGHT]);
    return in_order(&self, ig_value_matmul(planner, step, left, right), batch + 2);
}

/* Whether storing the factor would compute far more than is read of it. */
static bool is_sparsely_read(const contraction *self, const factor *own) {
    return !own->value->stored && own->value->recipe.count > IG_TINY_AXIS * points_read(self, own);
}

ig_value *ig_contract(ig_planner *planner, ig_value *a, ig_value *b, ig_dtype dtype,
                      ig_rows along) {
    contraction self = {.planner = planner,
                        .dtype = dtype,
                        .space =
                            ig_space_of(3, (int64_t[]){along.outer, along.length, along.inner})};
    if (!ig_space_refine(&self.space, ig_visible_digits(a)) ||
        !ig_space_refine(&self.space, ig_visible_digits(b)))
        return NULL;
    self.summed = ig_space_row_axes(&self.space, along.length, along.inner);
    for (int side = 0; side < 2; side++) {
        self.factors[side] = beneath(&self, side ? b : a, ig_dense_map(&self.space, ~0U, 1));
        if (is_sparsely_read(&self, &self.factors[side])) return NULL;
    }
    choose_sides(&self);
    contraction bordered = self;
    bordered.factors[IG_MATMUL_LEFT] = beneath_pads(&self.space, self.factors[IG_MATMUL_LEFT]);
    ig_value *result = bordered.factors[IG_MATMUL_LEFT].border_count ? as_matmul(bordered) : NULL;
    return result ? result : as_matmul(self);
}

/* Whether x is a product whose dtype holds its true value. */
static bool is_exact_product(const ig_value *x) {
    const ig_recipe *recipe = &x->recipe;
    return recipe->op == IG_OP_MUL && ig_width(recipe->dtype) < 8 &&
           ig_interval_fits(ig_interval_apply(IG_OP_MUL, IG_I64, recipe->inputs[0]->range,
                                              recipe->inputs[1]->range),
                            recipe->dtype);
}

/* The product may lie under a widening cast, and under the view that lines its rows up. */
ig_value *ig_contract_rows(ig_planner *planner, ig_value *x, ig_rows along) {
    ig_dtype dtype = x->recipe.dtype;
    if (along.length <= IG_FEW_LANES || x->recipe.count < IG_SCALED(IG_CALL_POINTS) ||
        dtype == IG_BOOL)
        return NULL;
    const ig_layout *view = NULL;
    if (!x->stored && !x->wanted && x->recipe.op == IG_OP_VIEW) {
        view = x->recipe.layout;
        x = x->recipe.inputs[0];
    }
    if (!x->stored && !x->wanted && ig_is_lossless_cast(x) && is_exact_product(x->recipe.inputs[0]))
        x = x->recipe.inputs[0];
    if (x->recipe.op != IG_OP_MUL || x->stored || x->wanted) return NULL;
    ig_value *factors[2];
    for (int side = 0; side < 2; side++) {
        factors[side] = x->recipe.inputs[side];
        if (factors[side]->repeat.times == 1) return NULL;
    }
    for (int side = 0; side < 2 && view; side++)
        factors[side] = ig_value_view(planner, factors[side], *view);
    return ig_contract(planner, factors[0], factors[1], dtype, along);
}
