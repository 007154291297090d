#include "fuse/simplify/windows.h"

#include <math.h>

#include "fuse/schedule/lanes.h"
#include "fuse/schedule/tuning.h"
#include "fuse/simplify/parts.h"
#include "fuse/simplify/value.h"
#include "graph/core/sizes.h"

enum { MOST_VALUES = 12 }; /* of an expression of windows */

/* The elements that the windows cover, each once. Along each of their axes, a window takes
 * `lengths` of them, and the next starts `steps` further on. */
typedef struct windows {
    ig_layout covered;
    int64_t lengths[IG_MAX_AXES], steps[IG_MAX_AXES];
} windows;

static void insert_axis(windows *found, int axis, int64_t size, int64_t stride) {
    ig_layout *covered = &found->covered;
    for (int64_t moved = covered->space.rank++; moved > axis; moved--) {
        covered->space.sizes[moved] = covered->space.sizes[moved - 1];
        covered->map.strides[moved] = covered->map.strides[moved - 1];
        found->lengths[moved] = found->lengths[moved - 1];
        found->steps[moved] = found->steps[moved - 1];
    }
    covered->space.sizes[axis] = size;
    covered->map.strides[axis] = stride;
    found->lengths[axis] = found->steps[axis] = 1;
}

/* Extends the axis along which a row axis of this length and stride slides. Axes that were merged,
 * such as a row's pixels and their channels, are split again. */
static bool add_row_axis(windows *found, int64_t length, int64_t stride) {
    int64_t *sizes = found->covered.space.sizes, *strides = found->covered.map.strides;
    for (int axis = 0; stride && axis < found->covered.space.rank; axis++) {
        if (found->lengths[axis] > 1 || !strides[axis]) continue;
        int64_t inner = stride % strides[axis] ? 0 : stride / strides[axis];
        if (inner > 1 && inner < sizes[axis] && sizes[axis] % inner == 0) {
            insert_axis(found, axis + 1, inner, strides[axis]);
            sizes[axis] /= inner;
            strides[axis] = stride;
        }
        int64_t step = strides[axis] % stride ? 0 : strides[axis] / stride;
        if (step < 1 || step >= length) continue;
        sizes[axis] = (sizes[axis] - 1) * step + length;
        strides[axis] = stride;
        found->lengths[axis] = length;
        found->steps[axis] = step;
        return true;
    }
    return false;
}

static bool find_windows(const ig_value *view, ig_rows along, windows *found) {
    ig_layout layout = *view->recipe.layout;
    ig_space rows = ig_space_of(3, (int64_t[]){along.outer, along.length, along.inner});
    if (!ig_layout_refine(&layout, &rows)) return false;
    unsigned row_axes = ig_space_row_axes(&layout.space, along.length, along.inner);
    *found = (windows){.covered.map.offset = layout.map.offset};
    for (int axis = 0; axis < layout.space.rank; axis++)
        if (!(row_axes >> axis & 1))
            insert_axis(found, (int)found->covered.space.rank, layout.space.sizes[axis],
                        layout.map.strides[axis]);
    for (int axis = 0; axis < layout.space.rank; axis++) {
        int64_t length = layout.space.sizes[axis], stride = layout.map.strides[axis];
        if (!(row_axes >> axis & 1) || add_row_axis(found, length, stride)) continue;
        /* A window that runs against its sliding has the same elements from its other end. */
        if (!add_row_axis(found, length, -stride)) return false;
        found->covered.map.offset += (length - 1) * stride;
    }
    return true;
}

/* One pass: `combine` over the windows that lie along the rows of x. */
typedef struct pass {
    ig_planner *planner;
    ig_op combine;
    ig_value *x;
    ig_rows rows;
    int64_t length, step;
} pass;

static int64_t window_count(const pass *self) {
    return (self->rows.length - self->length) / self->step + 1;
}

/* `count` elements of each row, from `first` on and `step` apart. */
static ig_value *slice(const pass *self, int64_t first, int64_t count, int64_t step) {
    ig_rows rows = self->rows;
    return ig_value_view(self->planner, self->x,
                         ig_layout_of(3, (int64_t[]){rows.outer, count, rows.inner},
                                      first * rows.inner,
                                      (int64_t[]){rows.length * rows.inner, step * rows.inner, 1}));
}

/* Either may be NULL, for nothing. */
static ig_value *joined(const pass *self, ig_value *a, ig_value *b) {
    return a && b ? ig_value_apply(self->planner, self->combine, a, b) : a ? a : b;
}

/* The radix that leaves the fewest terms, of its own and of the window's remaining spans. */
static int64_t choose_radix(int64_t spans) {
    int64_t best = 3, fewest = INT64_MAX;
    for (int64_t radix = 3; radix <= IG_MOST_TAPS / 2; radix++) {
        int64_t terms = radix + spans % radix + ig_lesser(spans / radix, IG_MOST_TAPS);
        if (terms < fewest) best = radix, fewest = terms;
    }
    return best;
}

/* Doubling, in a mixed radix: each level combines a few spans of the one before into a longer one.
 * A window takes from each level what its length has in that digit. Gives those from `first` on. */
static ig_value *by_doubling(pass self, int64_t first) {
    int64_t count = window_count(&self) - first, at = first * self.step;
    ig_value *total = NULL;
    for (int64_t span = 1, spans = self.length;;) {
        int64_t radix = spans > IG_MOST_TAPS ? choose_radix(spans) : spans + 1;
        for (int64_t k = 0; k < spans % radix; k++, at += span)
            total = joined(&self, total, slice(&self, at, count, self.step));
        if (!(spans /= radix)) return total;
        int64_t starts = (count - 1) * self.step + (spans - 1) * radix * span + 1;
        ig_value *level = NULL;
        for (int64_t k = 0; k < radix; k++)
            level = joined(&self, level, slice(&self, at + k * span, starts, 1));
        self.x = level;
        self.rows.length = starts;
        span *= radix;
        at = 0;
    }
}

/* On a GPU the windows that are left over would be another launch, and no region could hold both.
 * Its tiles are powers of two. */
static int64_t block_size(const pass *self) {
    int64_t most = ig_lesser(self->length, IG_WINDOW_BLOCK);
    for (int64_t size = ig_power_below(most); self->planner->target->gpu.compute_units && size >= 4;
         size /= 2)
        if (window_count(self) % size == 0) return size;
    return most;
}

/* Vectors must have another axis to follow, and one kernel must hold all of a block's loads. */
static bool suits_blocks(const pass *self) {
    return self->step == 1 && self->rows.inner >= IG_SCALED(IG_FEWEST_LANES) &&
           self->length >= IG_WINDOW_BLOCK - 1 && self->length <= IG_MAX_ACCESSES / 3 &&
           window_count(self) >= block_size(self);
}

/* Van Herk's method, unrolled: the windows of a block are a suffix of its first window, and a
 * prefix of what follows that. Window k of every block is `planes[k]`. */
static void combine_blocks(const pass *self, int64_t blocks, ig_value **planes) {
    int64_t size = block_size(self);
    ig_value *suffix = NULL, *prefix = NULL;
    for (int64_t k = self->length - 1; k >= 0; k--) {
        suffix = joined(self, suffix, slice(self, k, blocks, size));
        if (k < size) planes[k] = suffix;
    }
    for (int64_t k = 1; k < size; k++) {
        prefix = joined(self, prefix, slice(self, self->length + k - 1, blocks, size));
        planes[k] = joined(self, planes[k], prefix);
    }
}

/* The planes' ranges differ where the rows of x are the parts of a cat. */
static ig_dtype dtype_for_planes(ig_value *const *planes, int count) {
    ig_interval range = planes[0]->range;
    for (int k = 1; k < count; k++) range = ig_interval_union(range, planes[k]->range);
    ig_dtype dtype = planes[0]->recipe.dtype;
    int width = ig_is_integer(dtype) ? ig_interval_width(range) : ig_width(dtype);
    return width < ig_width(dtype) ? ig_integer_dtype(width, range.low < 0) : dtype;
}

/* The rows of the result are padded, by a quarter at most, so that the stores of all planes can be
 * aligned at once. */
static ig_value *by_blocks(const pass *self) {
    ig_planner *planner = self->planner;
    ig_rows rows = self->rows;
    int64_t size = block_size(self), count = window_count(self), blocks = count / size;
    int64_t unit = ig_power_below(ig_lesser(rows.inner / 4 + 1, IG_LANE_MULTIPLE));
    int64_t pitch = ig_align_up(rows.inner, unit), rest = count % size;
    ig_value *planes[IG_WINDOW_BLOCK + 1] = {0};
    combine_blocks(self, blocks, planes);
    if (rest) planes[size] = by_doubling(*self, count - rest);

    int part_count = (int)size + (rest > 0);
    ig_dtype dtype = dtype_for_planes(planes, part_count);
    ig_cat_part *parts = IG_SCRATCH(planner, ig_cat_part, part_count);
    for (int k = 0; k < part_count; k++) {
        bool is_plane = k < size;
        parts[k] = ig_place_part(planner, ig_value_cast(planner, planes[k], dtype), 3,
                                 (int64_t[]){rows.outer, is_plane ? blocks : rest, rows.inner},
                                 (is_plane ? k : count - rest) * pitch,
                                 (int64_t[]){count * pitch, is_plane ? size * pitch : pitch, 1});
    }
    ig_value *padded = ig_value_of_parts(planner, parts, part_count, rows.outer * count * pitch);
    ig_layout dense =
        ig_layout_of(2, (int64_t[]){rows.outer * count, rows.inner}, 0, (int64_t[]){pitch, 1});
    return ig_value_cast(planner, ig_value_view(planner, padded, dense), self->x->recipe.dtype);
}

/* In additions, about. Storing within a region is half as dear as elsewhere. */
static double cost_of(const pass *self) {
    double windows_in_all = (double)(self->rows.outer * window_count(self) * self->rows.inner);
    if (suits_blocks(self))
        return windows_in_all *
               (1 + (double)self->length / (double)block_size(self) + (double)IG_STORE_COST / 2);
    if (self->length <= IG_MOST_TAPS) return windows_in_all * (double)self->length;
    /* Each level of doubling is about as long as the rows, however few the windows are. */
    double elements = (double)(self->rows.outer * self->rows.length * self->rows.inner);
    return elements * 3 * log2((double)self->length);
}

/* Elementwise ops on constants and on views that all have one layout. */
typedef struct expression {
    int count;
    ig_value *values[MOST_VALUES]; /* inputs before consumers */
    const ig_value *view;
} expression;

/* The analyser loses count of the values that are set. */
// NOLINTBEGIN(clang-analyzer-core.NullDereference)
static int place_in(const expression *self, const ig_value *value) {
    int place = 0;
    while (place < self->count && self->values[place]->number < value->number) place++;
    return place;
}

static bool include(expression *self, ig_value *value) {
    int place = place_in(self, value);
    if (place < self->count && self->values[place] == value) return true;
    if (self->count == MOST_VALUES) return false;
    memmove(&self->values[place + 1], &self->values[place],
            sizeof(ig_value *) * (size_t)(self->count++ - place));
    self->values[place] = value;
    return true;
}

/* False unless x is such an expression, and its rows are windows. */
static bool find_expression(ig_value *x, ig_rows along, expression *self, windows *found) {
    *self = (expression){1, {x}, NULL};
    if (along.length <= IG_TINY_AXIS) return false;
    for (int seen = 1; seen <= self->count; seen++) {
        const ig_value *own = self->values[self->count - seen];
        const ig_recipe *recipe = &own->recipe;
        if (recipe->op == IG_OP_CONSTANT) continue;
        if (own->stored) return false;
        if (recipe->op == IG_OP_VIEW) {
            if (self->view && self->view->recipe.layout != recipe->layout) return false;
            self->view = own;
            continue;
        }
        if (!ig_op_has(recipe->op, IG_ELEMENTWISE)) return false;
        for (int k = 0; k < 3 && recipe->inputs[k]; k++)
            if (!include(self, recipe->inputs[k])) return false;
    }
    return self->view && find_windows(self->view, along, found);
}

/* The expression on what its windows cover, each element once. */
static ig_value *covered_by(ig_planner *planner, const expression *self, const ig_layout *covered) {
    ig_layout layout = ig_layout_merged(covered);
    ig_value *made[MOST_VALUES] = {0}, *last = NULL;
    for (int place = 0; place < self->count; made[place++] = last) {
        ig_recipe recipe = self->values[place]->recipe;
        if (recipe.op == IG_OP_VIEW) {
            last = ig_value_view(planner, recipe.inputs[0], layout);
            continue;
        }
        recipe.count = ig_space_points(&layout.space, ~0U);
        for (int k = 0; k < 3 && recipe.inputs[k]; k++)
            recipe.inputs[k] = made[place_in(self, recipe.inputs[k])];
        last = ig_value_of(planner, &recipe, NULL);
    }
    return last;
}
// NOLINTEND(clang-analyzer-core.NullDereference)

/* Begins the pass along the first axis from `*axis` on that has windows, and leaves `found` as it
 * will be afterwards. False if there is none. */
static bool next_pass(windows *found, int *axis, pass *next) {
    ig_space *space = &found->covered.space;
    while (*axis < space->rank && found->lengths[*axis] == 1) ++*axis;
    if (*axis == space->rank) return false;
    next->rows = (ig_rows){ig_space_points(space, (1U << *axis) - 1), space->sizes[*axis],
                           ig_space_points(space, ~1U << *axis)};
    next->length = found->lengths[*axis];
    next->step = found->steps[*axis];
    space->sizes[(*axis)++] = window_count(next);
    return true;
}

static bool saves_work(ig_planner *planner, windows found, double direct_cost) {
    int64_t pass_cost = IG_SCALED(ig_larger(IG_WINDOW_PASS_COST, planner->target->step_cost));
    double cost = 0;
    pass own = {.planner = planner};
    for (int axis = 0; next_pass(&found, &axis, &own);) {
        if (cost > 0)
            cost += (double)(own.rows.outer * own.rows.length * own.rows.inner) *
                    (double)IG_STORE_COST / 2;
        cost += cost_of(&own) + (double)pass_cost;
    }
    return cost < direct_cost;
}

ig_value *ig_reduce_windows(ig_planner *planner, ig_op combine, ig_value *x, ig_rows along) {
    if (ig_multiplies_floats(combine, x->recipe.dtype)) return NULL;
    windows found;
    expression terms;
    if (!find_expression(x, along, &terms, &found) ||
        !saves_work(planner, found, (double)x->recipe.count))
        return NULL;
    pass own = {.planner = planner, .combine = combine};
    own.x = covered_by(planner, &terms, &found.covered);
    for (int axis = 0; next_pass(&found, &axis, &own);)
        own.x = suits_blocks(&own) ? by_blocks(&own) : by_doubling(own, 0);
    return own.x;
}

bool ig_find_patches(ig_planner *planner, ig_value *x, ig_rows along, ig_patches *patches) {
    windows found;
    expression terms;
    if (!find_expression(x, along, &terms, &found)) return false;
    ig_layout covered = found.covered;
    pass down = {.planner = planner}, across;
    int axis = 0;
    if (!next_pass(&found, &axis, &down) || !next_pass(&found, &axis, &across) ||
        down.length * across.length != along.length || across.step > 1)
        return false;
    down.x = covered_by(planner, &terms, &covered);
    *patches = (ig_patches){(int)down.length, (int)across.length, across.rows,
                            IG_SCRATCH(planner, ig_value *, down.length)};
    for (int line = 0; line < down.length; line++)
        patches->lines[line] = slice(&down, line, window_count(&down), down.step);
    return true;
}

ig_value *ig_patch_column(ig_planner *planner, const ig_patches *patches, ig_value *line,
                          int column) {
    pass across = {planner, .x = line, .rows = patches->rows, .length = patches->width, .step = 1};
    return slice(&across, column, window_count(&across), 1);
}
