/* Ratios are for the machine that tuning.h names. */
#include "fuse/schedule/short_axes.h"

#include <stdlib.h>

#include "fuse/schedule/cost.h"

/* Where the rows start, if x is a view whose last axes are its rows, as a filter's windows are.
 * Otherwise it has no axes. */
static ig_layout row_starts(const ig_value *x, int64_t length) {
    if (x->recipe.op != IG_OP_VIEW || x->stored) return (ig_layout){0};
    const ig_layout *view = x->recipe.layout;
    int64_t rank = view->space.rank, below = 1;
    while (rank > 0 && below < length) below *= view->space.sizes[--rank];
    return ig_layout_of(below == length ? (int)rank : 0, view->space.sizes, 0, view->map.strides);
}

/* Whether many rows start at most `apart` from the next. */
static bool has_close_starts(const ig_value *x, int64_t length, int64_t apart) {
    ig_layout starts = row_starts(x, length);
    int64_t last = starts.space.rank - 1;
    return last >= 0 && starts.space.sizes[last] >= IG_LONG_AXIS && starts.map.strides[last] >= 1 &&
           starts.map.strides[last] <= apart;
}

/* Floats are added one after another, so their error grows with the length. On a GPU, the taps must
 * fit one kernel. */
static int64_t most_taps(const ig_target *target, const ig_value *x) {
    if (target->gpu.compute_units) return ig_is_float(x->recipe.dtype) ? 0 : IG_MAX_ACCESSES / 3;
    return ig_is_float(x->recipe.dtype) ? IG_LONG_AXIS : 2 * IG_LONG_AXIS;
}

/* Whether x is many windows times one row of weights. Unrolled, the weights are loaded
 * once, and each dot product takes two taps. */
static bool is_filter(const ig_value *x, int64_t length) {
    if (x->recipe.op != IG_OP_MUL || x->stored ||
        x->recipe.count < IG_SCALED(IG_CALL_POINTS) * length)
        return false;
    for (int k = 0; k < 2; k++) {
        const ig_value *taps = x->recipe.inputs[k], *weights = x->recipe.inputs[!k];
        while (taps->recipe.op == IG_OP_CAST && !taps->stored) taps = taps->recipe.inputs[0];
        if (weights->repeat.unit == length && weights->repeat.times >= IG_LONG_AXIS &&
            has_close_starts(taps, length, length <= IG_SHORT_AXIS ? IG_TINY_AXIS - 1 : 1))
            return true;
    }
    return false;
}

/* Whether x is many windows of pixels times one table of weights, with one for each channel.
 * Unrolled, that is 1.4 to 1.7x quicker for integers, and 2.3x for floats. */
static bool is_depthwise(const ig_value *x, int64_t length, int64_t inner) {
    if (x->recipe.op != IG_OP_MUL || x->stored ||
        x->recipe.count < IG_SCALED(IG_CALL_POINTS) * length)
        return false;
    for (int k = 0; k < 2; k++) {
        ig_repeat weights = x->recipe.inputs[k]->repeat;
        if (weights.unit == length * inner && weights.times > IG_TINY_AXIS) return true;
    }
    return false;
}

/* The first input of an elementwise op that is no constant or broadcast, or else its first. */
static const ig_value *varying_input(const ig_value *x) {
    for (int k = 0; k < 3 && x->recipe.inputs[k]; k++)
        if (x->recipe.inputs[k]->repeat.times <= 1) return x->recipe.inputs[k];
    return x->recipe.inputs[0];
}

bool ig_is_stack(const ig_value *x, int64_t length, int64_t inner) {
    const ig_recipe *cat = &x->recipe;
    return cat->op == IG_OP_CAT && !x->wanted && cat->part_count == length &&
           cat->length == length && cat->inner == inner;
}

/* Whether the rows run through the parts of a stack, which unrolled need not be stored. */
static bool is_over_stack(const ig_value *x, int64_t length, int64_t inner) {
    if (ig_is_float(x->recipe.dtype) && length > IG_SHORT_AXIS) return false;
    if (x->cost * length > 2 * (int64_t)IG_MOST_REPEATED ||
        x->recipe.count < IG_SCALED(IG_CALL_POINTS) * length)
        return false;
    for (int ops = 0; ops < IG_FEW_LANES && !x->stored && ig_op_has(x->recipe.op, IG_ELEMENTWISE);
         ops++)
        x = varying_input(x);
    return ig_is_stack(x, length, inner) && !x->recipe.bits;
}

/* Whether the rows are sliding windows, under few enough ops to repeat for each element. */
static bool is_over_windows(const ig_value *x, int64_t length) {
    for (int64_t ops = length; ops <= 2 * (int64_t)IG_MOST_REPEATED && !x->stored &&
                               ig_op_has(x->recipe.op, IG_ELEMENTWISE);
         ops += length)
        x = varying_input(x);
    return has_close_starts(x, length, 1);
}

/* Rows that are more than tiny are unrolled where each copy's loads are dense. That makes a sum of
 * floats 6x quicker, as only elementwise ones are emitted, and others up to 1.8x. */
bool ig_unrolls_reduction(const ig_target *target, const ig_value *x, int64_t length,
                          int64_t inner) {
    if (length <= IG_TINY_AXIS || is_over_stack(x, length, inner)) return true;
    if (length <= most_taps(target, x) &&
        (inner == 1 ? is_filter(x, length) : ig_is_cpu(target) && is_depthwise(x, length, inner)))
        return true;
    if (inner == 1)
        return length <= (ig_is_cpu(target) ? 2 : 1) * (int64_t)IG_SHORT_AXIS &&
               is_over_windows(x, length);
    return length <= IG_SHORT_AXIS &&
           inner >= (ig_is_float(x->recipe.dtype) ? IG_SHORT_AXIS : IG_LONG_AXIS) &&
           x->cost * length <= 2 * (int64_t)IG_MOST_REPEATED;
}

/* A product as thin as a colour matrix or a block transform is a few elementwise ops, which fuse,
 * and emitted are 3 to 8 times as fast as the library. A short one does not pay for planning them.
 */
bool ig_unrolls_matmul(const ig_entry *matmul, int64_t depth) {
    int64_t rows = matmul->shape[matmul->rank - 2], columns = matmul->shape[matmul->rank - 1];
    bool is_long = !ig_is_float(matmul->dtype) && matmul->count >= IG_SCALED(IG_CALL_POINTS);
    int64_t most = is_long ? IG_FEW_LANES : IG_TINY_AXIS;
    if (is_long && columns <= IG_FEW_LANES && depth <= 2 * (int64_t)IG_SHORT_AXIS) return true;
    return depth <= most && (rows <= most || columns <= IG_FEW_LANES);
}

/* A kernel for each part would leave gaps between its stores, which is 4x slower. */
bool ig_unrolls_cat(int64_t count, int64_t length, int64_t inner) {
    return inner == 1 && length <= IG_TINY_AXIS && count >= IG_SCALED(IG_CALL_POINTS);
}

/* The library needs its rows copied until they are dense, and a network reads them where they are.
 * On a CPU, the longest networks beat the library from about 500 rows. */
bool ig_unrolls_sort(const ig_target *target, const ig_value *x, int64_t length, bool is_pruned) {
    if (length > IG_ONE_KERNEL_NETWORK &&
        (!ig_is_cpu(target) || x->recipe.count < IG_SCALED(IG_CALL_POINTS / 2) * length ||
         (!is_pruned && length > IG_LONGEST_WHOLE_NETWORK)))
        return false;
    if (length > IG_LONGEST_NETWORK || x->recipe.count / length * IG_ROW_COST < target->step_cost)
        return false;
    /* What lies under a view is stored if it is costly, so its cost does not count. */
    if (x->recipe.op != IG_OP_VIEW && x->cost * length > IG_MOST_REPEATED) return false;
    if (length <= IG_SHORT_AXIS && length * ig_width(x->recipe.dtype) < IG_NETWORK_ROW_BYTES)
        return true;
    while (!x->stored && ig_op_has(x->recipe.op, IG_ELEMENTWISE)) x = x->recipe.inputs[0];
    if (x->recipe.op == IG_OP_CAT) return ig_is_stack(x, length, 1);
    ig_layout starts = row_starts(x, length);
    for (int axis = 0; axis < starts.space.rank; axis++)
        if (starts.space.sizes[axis] >= IG_SHORT_AXIS && llabs(starts.map.strides[axis]) < length)
            return true;
    return false;
}

/* A search cannot be folded, so each load under it must be transposed, and a minimum of keys need
 * not be. That is 1.6 to 10x quicker, emitted; on rows of 6 or 8 it gains nothing. Keys of 64 bits
 * need an instruction for their minimum, which comes with the widest vectors. */
int ig_search_key_bits(const ig_target *target, const ig_value *x, int64_t length, int64_t inner) {
    if (inner > 1 || length <= IG_FEW_LANES || length > 2 * (int64_t)IG_LONG_AXIS ||
        x->recipe.count < target->step_cost || ig_unrolls_reduction(target, x, length, inner))
        return 0;
    if (ig_is_cpu(target))
        return target->vector_bytes == IG_LANE_MULTIPLE && length >= 3 * IG_SHORT_AXIS / 4 ? 63
                                                                                           : 31;
    return length <= IG_LONG_AXIS && length % 2 == 0 && !x->stored && x->cost >= IG_STORE_COST ? 31
                                                                                               : 0;
}

/* No shuffle brings together pixels that lie rows apart, as those of a rotated image do. The kernel
 * needs room for two more accesses, the coordinates in either direction. */
bool ig_gathers_pixels(const ig_target *target, const ig_use *load, int width) {
    const ig_group *group = load->group;
    const int64_t *sizes = group->space.sizes, *strides = load->position->map.strides;
    int64_t last = group->space.rank - 1;
    if (!target->threads || group->kind != IG_KERNEL_MAP || last < 1 ||
        load->position->border_count || group->access_count + 2 > IG_MAX_ACCESSES)
        return false;
    return strides[last] == 1 && sizes[last] > 1 && sizes[last] * width <= 8 &&
           sizes[last - 1] >= IG_LONG_AXIS &&
           llabs(strides[last - 1]) * width > IG_LONGEST_STRIDE &&
           llabs(group->sinks->map.strides[last - 1]) <= IG_FEW_LANES;
}

/* The most bytes in a row for which the interpreter accumulates quicker across many rows, though
 * it must then transpose the operand. The more a row costs to finish, the more that is. Integer
 * rows of an even length are folded instead, and a wide scan gains nothing. */
static int longest_crossed_row(const ig_instruction *instruction, int width, int64_t length) {
    if (instruction->op == IG_OP_SCAN &&
        !ig_multiplies_floats(instruction->combine, instruction->dtype))
        return width <= 2 ? 2 * IG_CROSSED_ROW_BYTES : 0;
    if (instruction->op == IG_OP_ARG_REDUCE || ig_is_float(instruction->dtype))
        return 4 * IG_CROSSED_ROW_BYTES;
    return length % 2 ? IG_CROSSED_ROW_BYTES : 0;
}

/* Whether a sum of floats takes a value that changes along `before` and not along `last`, as a
 * weighted sum of points does. Each lane of such a value would have to be repeated. */
static bool shares_work(const ig_kernel *kernel, int before, int last) {
    for (int number = 0; number < kernel->instruction_count; number++)
        if ((kernel->instructions[number].varies & (1U << before | 1U << last)) == 1U << before)
            return ig_depends_on_order(kernel);
    return false;
}

bool ig_tiles_across(const ig_kernel *kernel, int before, int last) {
    int64_t length = kernel->sizes[last];
    int64_t longest = kernel->kind == IG_KERNEL_SCAN && !ig_depends_on_order(kernel)
                          ? IG_LONG_AXIS
                          : 2 * IG_SHORT_AXIS;
    if (kernel->sizes[before] < IG_LONG_AXIS || length > longest) return false;
    if (kernel->kind == IG_KERNEL_SCATTER)
        return length < IG_FEW_LANES && !ig_is_row_axis(kernel, last);
    if (!ig_is_row_axis(kernel, last))
        return kernel->kind == IG_KERNEL_REDUCE && length <= IG_TINY_AXIS &&
               ig_is_row_axis(kernel, before) && shares_work(kernel, before, last);
    if (ig_is_row_axis(kernel, before)) return false;
    for (int number = 0; number < kernel->instruction_count; number++) {
        const ig_instruction *instruction = &kernel->instructions[number];
        if (!ig_accumulates(instruction->op)) continue;
        int width = ig_width(ig_operand_of(kernel, instruction, 0)->dtype);
        if (length * width <= longest_crossed_row(instruction, width, length)) return true;
    }
    return false;
}

/* Each row of the tile would otherwise be a few bytes long, which is up to 2.9x slower. */
bool ig_transposes_across(const ig_kernel *kernel, int before, int last) {
    return kernel->kind == IG_KERNEL_MAP && kernel->sizes[last] < IG_FEW_LANES &&
           kernel->sizes[before] >= IG_LONG_AXIS;
}

/* A longer axis must fill its vectors. */
bool ig_fits_in_step(int64_t size) {
    return size <= IG_LONG_AXIS || (size <= 4 * (int64_t)IG_LONG_AXIS && size % IG_SHORT_AXIS == 0);
}

/* Narrow rows are folded into longer vectors, so they must lie close together. */
bool ig_shuffles_reach(int64_t rows, int64_t width, int64_t row_stride, int64_t column_stride) {
    return llabs(column_stride) <= IG_FEW_LANES &&
           (width >= IG_SHORT_AXIS || rows == 1 || llabs(row_stride) <= 2 * (int64_t)IG_SHORT_AXIS);
}
