/* Turns a group's uses into instructions, depth first, so that few values are live at once. */
#include <stdlib.h>

#include "fuse/border.h"
#include "fuse/group/group.h"
#include "fuse/lower/builder.h"
#include "fuse/schedule/short_axes.h"
#include "fuse/simplify/position.h"
#include "graph/core/sizes.h"

/* Kept from kernel to kernel. */
struct ig_builders {
    ig_builder wide, narrow;
};

static ig_access access_at(int buffer, const ig_map *map) {
    ig_access access = {.buffer = buffer, .map = *map};
    access.map.strides[IG_INDEX_AXIS] = 0;
    return access;
}

static ig_access access_of(int buffer, const ig_position *position) {
    ig_access access = access_at(buffer, &position->map);
    access.border_count = (int)position->border_count;
    access.borders = position->borders;
    access.fill = position->fill;
    for (int k = 0; k < access.border_count; k++)
        ig_map_add(&access.map, &access.borders[k].coordinate, access.borders[k].step);
    return access;
}

static ig_dtype buffer_dtype(const ig_builder *builder, const ig_value *value) {
    return ig_lane_dtype(builder->planner->plan->buffers[value->buffer].dtype);
}

/* Makes an axis of the access its index, and returns the coordinate that goes with a positive step.
 */
static int index_along(ig_builder *builder, ig_access *access, int axis, int64_t size) {
    int64_t stride = access->map.strides[axis], start = stride < 0 ? size - 1 : 0;
    ig_access coordinate = {.buffer = IG_NONE, .map.offset = start};
    coordinate.map.strides[axis] = stride < 0 ? -1 : 1;
    access->map.offset += start * stride;
    access->map.strides[axis] = 0;
    access->step = llabs(stride);
    access->limit = size;
    return ig_emit(builder, ig_instruction_of(IG_OP_IOTA, IG_U64, IG_NONE, IG_NONE, IG_NONE),
                   &coordinate, (ig_interval){0, size - 1});
}

static int lower_load(ig_builder *builder, const ig_use *use) {
    const ig_position *position = use->position;
    const ig_value *value = use->value;
    if (value->recipe.op == IG_OP_SOURCE && value->is_known && ig_use_is_fixed(use)) {
        const ig_entry *table = &builder->planner->plan->trace.entries[value->entry];
        return ig_emit_constant(builder, value->recipe.dtype,
                                (ig_bits)ig_listed_element(table, position->map.offset));
    }
    ig_access access = access_of(value->buffer, position);
    ig_instruction load =
        ig_instruction_of(IG_OP_LOAD, buffer_dtype(builder, value), IG_NONE, IG_NONE, IG_NONE);
    if (position->index) {
        load.op = IG_OP_GATHER;
        load.operands[0] = position->index->instruction;
        access.step = position->map.strides[IG_INDEX_AXIS];
        access.limit = position->limit;
    } else if (ig_gathers_pixels(builder->planner->target, use, ig_width(load.dtype))) {
        int axis = (int)use->group->space.rank - 2;
        load.op = IG_OP_GATHER;
        load.operands[0] = index_along(builder, &access, axis, use->group->space.sizes[axis]);
    }
    return ig_emit_cast(builder, ig_emit(builder, load, &access, value->range),
                        ig_lane_dtype(value->recipe.dtype));
}

static ig_interval range_of_iota(const ig_space *space, const ig_position *position) {
    ig_span span = ig_map_span(&position->map, space->rank, space->sizes);
    ig_interval range = {span.first, span.end - 1};
    for (int k = 0; k < position->border_count; k++) {
        int64_t distance = position->borders[k].step * (position->borders[k].size - 1);
        *(distance < 0 ? &range.low : &range.high) += distance;
    }
    ig_interval fill = {(int64_t)position->fill, (int64_t)position->fill};
    return ig_position_fills(position) ? ig_interval_union(range, fill) : range;
}

static int lower_iota(ig_builder *builder, const ig_space *space, const ig_position *position) {
    ig_access access = access_of(IG_NONE, position);
    ig_interval range = range_of_iota(space, position);
    ig_instruction iota = ig_instruction_of(IG_OP_IOTA, IG_I64, IG_NONE, IG_NONE, IG_NONE);
    int value = range.low == range.high ? ig_emit_constant(builder, IG_I64, (ig_bits)range.low)
                                        : ig_emit(builder, iota, &access, range);
    if (!position->index) return value;
    int index = ig_emit_cast(builder, position->index->instruction, IG_I64);
    ig_bits step = (ig_bits)position->map.strides[IG_INDEX_AXIS];
    return ig_emit_op(builder, IG_OP_ADD, value,
                      ig_emit_op_scalar(builder, IG_OP_MUL, index, step));
}

/* The mask is an IOTA that stays at 1, and has 0 for its fill. */
static int lower_masked(ig_builder *builder, const ig_use *use, int inside) {
    ig_draft_position mask;
    ig_draft_from(use->position, &mask);
    mask.position.map = (ig_map){.offset = 1};
    mask.position.fill = 0;
    for (int k = 0; k < mask.position.border_count; k++) mask.borders[k].step = 0;
    ig_access access = access_of(IG_NONE, ig_keep_position(builder->planner, &mask));
    ig_instruction iota = ig_instruction_of(IG_OP_IOTA, IG_U8, IG_NONE, IG_NONE, IG_NONE);
    int is_inside = ig_emit(builder, iota, &access, (ig_interval){0, 1});
    int fill = ig_emit_constant(builder, ig_dtype_at(builder, inside), use->position->fill);
    return ig_emit_where(builder, is_inside, inside, fill);
}

/* The elements from the use's own to the end of its value. Along an axis that does not change x it
 * stays at the most, so that a check of a broadcast is not made at every point. */
static int lower_countdown(ig_builder *builder, const ig_use *use, int x) {
    const ig_space *space = &use->group->space;
    int64_t count = use->value->recipe.count;
    ig_draft_position draft;
    ig_draft_from(use->position, &draft);
    ig_map *map = &draft.position.map;
    *map = (ig_map){.offset = count};
    ig_map_add(map, &use->position->map, -1);
    for (int k = 0; k < draft.position.border_count; k++) draft.borders[k].step *= -1;
    for (int axis = 0; axis < space->rank && !draft.position.border_count; axis++) {
        if (ig_instruction_at(builder, x)->varies >> axis & 1) continue;
        map->offset += ig_larger(map->strides[axis], 0) * (space->sizes[axis] - 1);
        map->strides[axis] = 0;
    }
    int left = lower_iota(builder, space, ig_keep_position(builder->planner, &draft));
    return ig_emit_cast(builder, left, count <= UINT32_MAX ? IG_U32 : IG_U64);
}

static void emit_check(ig_builder *builder, const ig_value *check, int number, int bound) {
    if (ig_range_at(builder, number).high <= ig_range_at(builder, bound).low) return;
    ig_instruction instruction =
        ig_instruction_of(IG_OP_CHECK, ig_dtype_at(builder, number), number, bound, IG_NONE);
    instruction.immediate = (uint64_t)check->flag;
    ig_emit(builder, instruction, NULL, ig_range_at(builder, number));
}

/* Every check asks whether an unsigned number is above a bound. ig_flag says which number. */
static int lower_check(ig_builder *builder, const ig_use *use, int x) {
    const ig_recipe *recipe = &use->value->recipe;
    ig_dtype dtype = ig_dtype_at(builder, x), plain = ig_integer_dtype(ig_width(dtype), false);
    if (recipe->bits == IG_DIVIDES) {
        int is_zero = ig_emit_op_scalar(builder, IG_OP_EQUAL, x, 0);
        int left = lower_countdown(builder, use, x);
        int zero = ig_emit_constant(builder, ig_dtype_at(builder, left), 0);
        emit_check(builder, use->value, ig_emit_where(builder, is_zero, left, zero), zero);
        return x;
    }
    ig_wide highest = ig_highest(dtype);
    if (recipe->bits == IG_INDEXES && recipe->length <= highest) highest = recipe->length - 1;
    int number = ig_emit_cast(builder, x, plain);
    int bound = ig_emit_constant(builder, plain, (ig_bits)highest);
    emit_check(builder, use->value, number, bound);
    return recipe->bits == IG_INDEXES ? ig_emit_op(builder, IG_OP_MINIMUM, number, bound) : x;
}

static int lower_along(ig_builder *builder, const ig_use *use, int x) {
    const ig_recipe *recipe = &use->value->recipe;
    unsigned row_axes = use->group->row_axes, varies = builder->built[x].instruction.varies;
    ig_dtype dtype = ig_lane_dtype(recipe->dtype);
    ig_interval range = {0, recipe->length - 1};
    if (recipe->op != IG_OP_ARG_REDUCE)
        range =
            ig_interval_accumulate(recipe->combine, dtype, ig_range_at(builder, x),
                                   recipe->op == IG_OP_SCAN ? 1 : recipe->length, recipe->length);
    if (range.low == range.high) return ig_emit_constant(builder, dtype, (ig_bits)range.low);
    ig_instruction instruction = ig_instruction_of(recipe->op, dtype, x, IG_NONE, IG_NONE);
    instruction.combine = recipe->combine;
    instruction.varies =
        recipe->op == IG_OP_SCAN ? (1U << use->group->space.rank) - 1 : varies & ~row_axes;
    return ig_emit(builder, instruction, NULL, range);
}

static int lower_probe(ig_builder *builder, const ig_value *probe, int key) {
    const ig_value *index = probe->recipe.inputs[0];
    ig_access whole = {.buffer = index->buffer, .step = 1, .limit = index->recipe.count};
    ig_instruction instruction = ig_instruction_of(IG_OP_PROBE, IG_I64, key, IG_NONE, IG_NONE);
    instruction.immediate = probe->recipe.bits;
    return ig_emit(builder, instruction, &whole, probe->range);
}

static int lower_joined_index(ig_builder *builder, int high, int low, int64_t radix) {
    high =
        ig_emit_op_scalar(builder, IG_OP_MUL, ig_emit_cast(builder, high, IG_U64), (ig_bits)radix);
    return ig_emit_op(builder, IG_OP_ADD, high, ig_emit_cast(builder, low, IG_U64));
}

static int lower_use(ig_builder *builder, const ig_use *use) {
    if (!use->inlined) return lower_load(builder, use);
    const ig_recipe *recipe = &use->value->recipe;
    int operands[3];
    for (int k = 0; k < 3; k++)
        operands[k] = use->inputs[k] ? use->inputs[k]->instruction : IG_NONE;
    if (use->is_masked) return lower_masked(builder, use, operands[0]);
    if (use->radix) return lower_joined_index(builder, operands[0], operands[1], use->radix);
    switch (recipe->op) {
    case IG_OP_CONSTANT:
        return ig_emit_constant(builder, ig_lane_dtype(recipe->dtype), recipe->bits);
    case IG_OP_IOTA: return lower_iota(builder, &use->group->space, use->position);
    case IG_OP_VIEW:
    case IG_OP_PAD:
    case IG_OP_CAT:
    case IG_OP_GATHER: return operands[0];
    case IG_OP_PROBE: return lower_probe(builder, use->value, operands[1]);
    case IG_OP_CHECK: return lower_check(builder, use, operands[0]);
    case IG_OP_CAST: return ig_emit_cast(builder, operands[0], recipe->dtype);
    case IG_OP_REINTERPRET: return ig_emit_reinterpret(builder, operands[0], recipe->dtype);
    case IG_OP_WHERE: return ig_emit_where(builder, operands[0], operands[1], operands[2]);
    case IG_OP_FMA:
        return ig_emit_derived(builder, ig_instruction_of(IG_OP_FMA, recipe->dtype, operands[0],
                                                          operands[1], operands[2]));
    case IG_OP_REDUCE:
    case IG_OP_ARG_REDUCE:
    case IG_OP_SCAN: return lower_along(builder, use, operands[0]);
    default: return ig_emit_op(builder, recipe->op, operands[0], operands[1]);
    }
}

/* The deepest input that has no instruction yet, or NULL. */
static ig_use *next_input(const ig_use *use) {
    ig_use *index = use->position->index, *next = NULL;
    if (index && index->instruction == IG_NONE) return index;
    for (int k = 0; k < 3; k++) {
        ig_use *input = use->inputs[k];
        if (!input || input->instruction != IG_NONE) continue;
        if (!next || input->value->cost > next->value->cost) next = input;
    }
    return next;
}

/* The uses' links to their values' other uses are done with, and hold the path from the root. */
static void lower_tree(ig_builder *builder, ig_use *root) {
    root->next = NULL;
    for (ig_use *use = root; use && root->instruction == IG_NONE;) {
        ig_use *input = next_input(use);
        if (input) {
            input->next = use;
            use = input;
        } else {
            use->instruction = lower_use(builder, use);
            use = use->next;
        }
    }
}

static void lower_sink(ig_builder *builder, const ig_sink *sink) {
    const ig_value *target = sink->target;
    int value = ig_emit_plain_nan(builder, sink->use->instruction);
    value = ig_emit_cast(builder, value, buffer_dtype(builder, target));
    ig_access access = access_at(target->buffer, &sink->map);
    ig_instruction instruction =
        ig_instruction_of(IG_OP_STORE, ig_dtype_at(builder, value), value, IG_NONE, IG_NONE);
    if (sink->index) {
        instruction.op = IG_OP_SCATTER;
        instruction.combine = target->recipe.combine;
        instruction.operands[0] = sink->index->instruction;
        instruction.operands[1] = value;
        instruction.varies = sink->use->group->row_axes;
        access.step = target->recipe.inner;
        access.limit = target->recipe.length;
    }
    ig_emit(builder, instruction, &access, target->range);
}

void ig_lower_group(ig_planner *planner, ig_group *group, ig_kernel *kernel) {
    ig_access wide_accesses[IG_MAX_ACCESSES], narrow_accesses[IG_MAX_ACCESSES];
    if (!planner->lowering) planner->lowering = IG_SCRATCH(planner, struct ig_builders, 1);
    ig_builder *wide = &planner->lowering->wide, *narrow = &planner->lowering->narrow;
    ig_builder_reset(wide, planner);
    ig_builder_reset(narrow, planner);
    wide->accesses = wide_accesses;
    narrow->accesses = narrow_accesses;

    for (const ig_sink *sink = group->sinks; sink; sink = sink->next) {
        if (sink->index) lower_tree(wide, sink->index);
        lower_tree(wide, sink->use);
    }
    for (const ig_sink *sink = group->sinks; sink; sink = sink->next) lower_sink(wide, sink);
    ig_narrow(wide, narrow);
    ig_finish_kernel(narrow, group, kernel);
    ig_unrolling unrolling = ig_choose_unrolling(planner->target, kernel);
    if (unrolling.copies) {
        ig_builder_reset(wide, planner);
        ig_unroll_axis(wide, kernel, unrolling);
    }
    wide->accesses = narrow->accesses = NULL;
}
