#include "fuse/group/group.h"

#include <string.h>

#include "fuse/schedule/cost.h"
#include "fuse/schedule/lanes.h"
#include "fuse/simplify/position.h"
#include "fuse/simplify/value.h"

enum { MOST_PASSES = (IG_MAX_STAGES - 2) / 2 };

ig_group *ig_group_new(ig_planner *planner, const ig_space *space) {
    ig_group *group = IG_SCRATCH(planner, ig_group, 1);
    group->previous = planner->last_group;
    group->number = group->previous ? group->previous->number + 1 : 0;
    group->stored_later = planner->stored_bytes;
    group->space = *space;
    group->point_map = ig_dense_map(space, ~0U, 1);
    group->pieces = IG_SCRATCH(planner, int, 1);
    *group->pieces = 1;
    group->is_for_cpu = ig_is_cpu(planner->target);
    planner->last_group = group;
    planner->group_count++;
    return group;
}

static int most_ops(const ig_group *group) {
    return group->is_for_cpu && group->access_count > IG_MANY_LIVE_VALUES ? IG_MOST_WIDE_OPS
                                                                          : IG_MOST_OPS;
}

/* Every use that is not inlined is an access, and inlining one and storing it adds at most 3. */
bool ig_group_has_room(const ig_group *group, int ops) {
    return group->op_count + ops <= most_ops(group) &&
           group->access_count + 3 * ops <= IG_MAX_ACCESSES;
}

/* A probe reads its index, and the check of a divisor needs its own position. */
static bool keeps_access(const ig_recipe *recipe) {
    return recipe->op == IG_OP_PROBE || (recipe->op == IG_OP_CHECK && recipe->bits == IG_DIVIDES);
}

/* Inlining a use replaces its access by those of its inputs, and by a mask if it has a fill. */
bool ig_group_reserve(const ig_use *use) {
    ig_group *group = use->group;
    int growth = ig_position_fills(use->position) - !keeps_access(&use->value->recipe);
    for (int k = 0; k < 3 && use->value->recipe.inputs[k]; k++)
        growth += use->value->recipe.inputs[k]->recipe.op != IG_OP_CONSTANT;
    group->pending_accesses += growth > 0 ? growth : 0;
    return group->op_count + ++group->pending_uses <= most_ops(group) &&
           group->access_count + group->pending_accesses <= IG_MAX_ACCESSES;
}

static ig_use *find_use(const ig_value *value, const ig_group *group, const ig_position *position) {
    ig_use *use = value->uses;
    for (int seen = 0; use && seen < IG_RECENT_USES; use = use->next, seen++)
        if (use->group == group &&
            (use->position == position || !memcmp(use->position, position, sizeof *position)))
            return use;
    return NULL;
}

static void list_use(ig_use *use) {
    use->next = use->value->uses;
    use->value->uses = use;
    use->value->use_count++;
}

static ig_use *use_at(ig_planner *planner, ig_group *group, ig_value *value,
                      const ig_position *position) {
    bool constant = value->recipe.op == IG_OP_CONSTANT;
    ig_use *use = constant ? NULL : find_use(value, group, position);
    if (use) return use;
    use = IG_SCRATCH(planner, ig_use, 1);
    use->value = value;
    use->position = position;
    use->group = group;
    use->next_in_group = group->uses;
    use->inlined = constant;
    use->instruction = IG_NONE;
    group->uses = use;
    if (constant) return use;
    group->access_count++;
    list_use(use);
    return use;
}

static const ig_position *position_at(ig_planner *planner, const ig_map *map) {
    ig_position *position = IG_SCRATCH(planner, ig_position, 1);
    position->map = *map;
    return position;
}

ig_use *ig_group_root(ig_planner *planner, ig_group *group, ig_value *value, const ig_map *map) {
    ig_use *use = use_at(planner, group, value, position_at(planner, map));
    use->pointwise |= (ig_map_axes(map) & group->row_axes) != 0;
    group->origins |= value->origins;
    return use;
}

ig_sink *ig_group_store(ig_planner *planner, ig_use *use, ig_value *target, const ig_map *map) {
    ig_sink *sink = IG_SCRATCH(planner, ig_sink, 1);
    *sink = (ig_sink){.next = use->group->sinks, .target = target, .use = use, .map = *map};
    use->group->sinks = sink;
    use->group->access_count++;
    return sink;
}

static ig_map moved_by(ig_map map, int axis, int64_t distance) {
    map.offset += distance * map.strides[axis];
    return map;
}

static ig_use *clone_of(const ig_use *use) { return use ? use->clone : NULL; }

/* The position for the piece that starts at `at` on `axis`. */
static const ig_position *moved_position(ig_planner *planner, const ig_position *position, int axis,
                                         int64_t at) {
    ig_draft_position moved;
    ig_draft_from(position, &moved);
    moved.position.map = moved_by(position->map, axis, at);
    moved.position.index = clone_of(position->index);
    for (int k = 0; k < position->border_count; k++)
        moved.borders[k].coordinate = moved_by(position->borders[k].coordinate, axis, at);
    return ig_keep_position(planner, &moved);
}

/* Whether the use, or an index that it is gathered by, moves along the axis. */
static bool moves_along(const ig_use *use, int axis) {
    for (; use; use = use->position->index)
        if (ig_position_axes(use->position) >> axis & 1) return true;
    return false;
}

/* Gives `to` what `from` computes and stores, `at` further along an axis. If `from` is an earlier
 * state of `to`, the uses that do not move are shared. */
static void copy_moved(ig_planner *planner, const ig_group *from, ig_group *to, int axis,
                       int64_t at) {
    for (ig_use *use = from->uses; use; use = use->next_in_group)
        use->clone =
            use->group == to && !moves_along(use, axis) ? use : IG_SCRATCH(planner, ig_use, 1);
    for (const ig_use *use = from->uses; use; use = use->next_in_group) {
        ig_use *clone = use->clone;
        if (clone == use) continue;
        *clone = *use;
        clone->group = to;
        clone->position = moved_position(planner, use->position, axis, at);
        for (int input = 0; input < 3; input++) clone->inputs[input] = clone_of(use->inputs[input]);
        clone->next_in_group = to->uses;
        to->uses = clone;
        if (!clone->inlined) list_use(clone);
    }
    for (const ig_sink *sink = from->sinks; sink; sink = sink->next) {
        ig_sink *copy = IG_SCRATCH(planner, ig_sink, 1);
        *copy = (ig_sink){to->sinks, sink->target, sink->use->clone, clone_of(sink->index),
                          moved_by(sink->map, axis, at)};
        to->sinks = copy;
    }
}

void ig_group_cut(ig_planner *planner, ig_group *group, int axis, int64_t at) {
    ig_group *piece = IG_SCRATCH(planner, ig_group, 1);
    group->open = false;
    *piece = *group;
    piece->uses = NULL;
    piece->sinks = NULL;
    piece->space.sizes[axis] -= at;
    group->space.sizes[axis] = at;
    group->previous = piece;
    ++*group->pieces;
    planner->group_count++;
    copy_moved(planner, group, piece, axis, at);
}

void ig_group_unroll(ig_planner *planner, ig_group *group, int axis) {
    const ig_group first = *group;
    int copies = (int)group->space.sizes[axis];
    if (2 * first.op_count * copies > IG_MOST_OPS ||
        2 * first.access_count * copies > IG_MAX_ACCESSES)
        return;
    group->open = false;
    group->op_count *= copies;
    group->access_count *= copies;
    group->space.sizes[axis] = 1;
    for (int at = 1; at < copies; at++) copy_moved(planner, &first, group, axis, at);
}

void ig_group_claim_rows(ig_group *group, unsigned axes) {
    group->kind = IG_KERNEL_REDUCE;
    group->row_axes = axes;
    for (ig_use *use = group->uses; use; use = use->next_in_group) use->pointwise = true;
}

static bool can_revisit(const ig_planner *planner, const ig_value *reduction) {
    int64_t together = reduction->recipe.inner > 1 ? IG_COLUMN_BLOCK : 1;
    return reduction->recipe.length * together <= ig_longest_row(planner->target, planner->caches);
}

bool ig_use_is_affine(const ig_use *use) {
    return !use->position->index && !use->position->border_count;
}

bool ig_use_is_fixed(const ig_use *use) {
    return ig_use_is_affine(use) &&
           ig_space_points(&use->group->space, ig_map_axes(&use->position->map)) == 1;
}

void ig_use_claim_broadcast(const ig_planner *planner, ig_use *use, const ig_value *reduction) {
    ig_group *group = use->group;
    if (group->kind != IG_KERNEL_MAP || !ig_use_is_affine(use)) return;
    unsigned spread = ((1U << group->space.rank) - 1) & ~ig_map_axes(&use->position->map);
    if (ig_space_points(&group->space, spread) == reduction->recipe.length &&
        can_revisit(planner, reduction))
        ig_group_claim_rows(group, spread);
}

static bool is_same_along_rows(const ig_use *use) {
    return !use->position->index && !(ig_position_axes(use->position) & use->group->row_axes);
}

int64_t ig_use_points(const ig_use *use) {
    const ig_group *group = use->group;
    bool per_row = group->kind == IG_KERNEL_REDUCE && is_same_along_rows(use);
    return ig_space_points(&group->space, per_row ? ~group->row_axes : ~0U);
}

int64_t ig_use_copies(const ig_use *use) {
    const ig_group *group = use->group;
    if (use->position->index) return 1;
    unsigned others = ig_position_axes(use->position) | group->row_axes;
    int64_t copies = 1;
    for (int axis = 0; axis < group->space.rank; axis++)
        if (!(others >> axis & 1) && group->space.sizes[axis] <= IG_TINY_AXIS)
            copies *= group->space.sizes[axis];
    return copies <= IG_SHORT_AXIS ? copies : 1;
}

/* A group's space and row axes with a reduction in it, and where that reads its input. */
typedef struct reduction_fit {
    ig_space space;
    unsigned row_axes;
    ig_map input;
} reduction_fit;

/* A map kernel takes on the reduced axes, and all that it held becomes the epilogue. */
static bool fit_reduction(const ig_planner *planner, const ig_use *use, reduction_fit *fit) {
    const ig_value *value = use->value;
    const ig_group *group = use->group;
    int64_t length = value->recipe.length, inner = value->recipe.inner;
    *fit = (reduction_fit){.space = group->space, .row_axes = group->row_axes};
    if (group->kind == IG_KERNEL_MAP) {
        if (fit->space.rank + value->row->rank > IG_MAX_DIGITS) return false;
        for (int digit = 0; digit < value->row->rank; digit++) {
            fit->row_axes |= 1U << fit->space.rank;
            fit->space.sizes[fit->space.rank++] = value->row->sizes[digit];
        }
    } else if (group->kind != IG_KERNEL_REDUCE) {
        return false;
    }
    if (!ig_use_is_affine(use) || !is_same_along_rows(use) ||
        ig_use_points(use) > value->recipe.count ||
        ig_space_points(&fit->space, fit->row_axes) != length ||
        (value->recipe.op == IG_OP_ARG_REDUCE && __builtin_popcount(fit->row_axes) != 1) ||
        (use->pointwise && !can_revisit(planner, value)) || use->depth >= MOST_PASSES ||
        group->reduction_count >= IG_MOST_REDUCTIONS)
        return false;

    ig_layout starts = ig_layout_of(2, (int64_t[]){value->recipe.count / inner, inner}, 0,
                                    (int64_t[]){length * inner, 1});
    if (!ig_map_compose(&fit->space, &use->position->map, &starts, &fit->input)) return false;
    ig_map row = ig_dense_map(&fit->space, fit->row_axes, inner);
    for (int axis = 0; axis < fit->space.rank; axis++)
        fit->input.strides[axis] += row.strides[axis];
    return ig_map_fits(&fit->space, &fit->input, ig_visible_digits(value->recipe.inputs[0]));
}

/* The axis that runs forward through the whole of the scanned rows, as a mask; or 0. */
static unsigned scanned_axes(const ig_use *use) {
    const ig_group *group = use->group;
    const ig_recipe *scan = &use->value->recipe;
    if (group->kind != IG_KERNEL_MAP || !ig_use_is_affine(use) || ig_use_points(use) > scan->count)
        return 0;
    for (int axis = 0; axis < group->space.rank; axis++)
        if (group->space.sizes[axis] == scan->length &&
            use->position->map.strides[axis] == scan->inner)
            return 1U << axis;
    return 0;
}

/* Where a gather reads its table, but for the index. False if a border would move that. */
static bool find_table(const ig_use *use, ig_draft_position *table) {
    ig_position_through(&use->group->space, use->position, use->value->recipe.layout, table);
    for (int k = 0; k < table->position.border_count; k++)
        if (table->borders[k].step) return false;
    table->position.border_count = 0;
    return true;
}

/* A gather of a small part of another picks that one's indices, and so skips the rest of its work.
 * A position has room for one index, so the outer must not move the table. */
static bool can_nest(const ig_use *use) {
    ig_draft_position table;
    return 2 * ig_use_points(use) <= use->value->recipe.count && find_table(use, &table) &&
           !table.position.map.strides[IG_INDEX_AXIS];
}

/* Where one gather picks rows of a stored table and another picks columns, their indices join into
 * one. A CPU does better to copy the rows first. */
static bool can_join_indices(const ig_planner *planner, const ig_use *use) {
    const ig_recipe *recipe = &use->value->recipe;
    ig_draft_position table;
    if (!planner->target->gpu.compute_units || !recipe->inputs[0]->stored || recipe->length < 2 ||
        !find_table(use, &table))
        return false;
    int64_t outer = table.position.map.strides[IG_INDEX_AXIS], inner = recipe->inner;
    return outer > 0 && inner > 0 && ig_larger(outer, inner) % ig_lesser(outer, inner) == 0;
}

bool ig_use_can_inline(const ig_planner *planner, const ig_use *use) {
    reduction_fit fit;
    ig_draft_position draft;
    switch (use->value->recipe.op) {
    case IG_OP_GATHER:
        if (use->position->index) return can_nest(use) || can_join_indices(planner, use);
        return !use->position->border_count || find_table(use, &draft);
    case IG_OP_PAD:
        return ig_position_under_pad(&use->group->space, use->position, &use->value->recipe,
                                     &draft);
    case IG_OP_REDUCE:
    case IG_OP_ARG_REDUCE: return fit_reduction(planner, use, &fit);
    case IG_OP_SCAN: return scanned_axes(use) != 0;
    default: return true;
    }
}

static ig_use *use_for(ig_planner *planner, const ig_use *consumer, ig_value *value,
                       const ig_position *position) {
    ig_use *used = use_at(planner, consumer->group, value, position);
    used->pointwise |= consumer->pointwise;
    if (used->depth < consumer->depth) used->depth = consumer->depth;
    return used;
}

static ig_use *use_input(ig_planner *planner, ig_use *use, int input, const ig_position *position) {
    return use->inputs[input] = use_for(planner, use, use->value->recipe.inputs[input], position);
}

void ig_use_redirect(ig_planner *planner, ig_use *use, ig_value *value, const ig_map *map) {
    use->inlined = true;
    use->group->access_count--;
    use->inputs[0] = use_for(planner, use, value, position_at(planner, map));
}

static void inline_reduction(ig_planner *planner, ig_use *use) {
    ig_group *group = use->group;
    ig_value *input = use->value->recipe.inputs[0];
    reduction_fit fit;
    fit_reduction(planner, use, &fit);
    if (group->kind == IG_KERNEL_MAP) {
        group->point_map = fit.input;
        group->open &= ig_map_covers(&fit.space, &fit.input, input->recipe.count);
    }
    group->kind = IG_KERNEL_REDUCE;
    group->space = fit.space;
    group->row_axes = fit.row_axes;
    group->reduction_count++;
    ig_use *used = use_input(planner, use, 0, position_at(planner, &fit.input));
    used->pointwise = true;
    if (used->depth <= use->depth) used->depth = use->depth + 1;
}

/* Whether the op gives the position's fill where its operand has that same number. */
static bool passes_fill(const ig_recipe *recipe, ig_bits fill) {
    if (recipe->op == IG_OP_PAD) return recipe->padding->mode != IG_FILL || recipe->bits == fill;
    if (recipe->op != IG_OP_CAST) return recipe->op == IG_OP_VIEW || recipe->op == IG_OP_IOTA;
    if (recipe->inputs[0]->recipe.op == IG_OP_CONSTANT) return false; /* it has no load to fill */
    ig_dtype from = recipe->inputs[0]->recipe.dtype;
    ig_wide number = ig_true_value(recipe->dtype, fill);
    return fill == 0 || (!ig_is_float(from) && !ig_is_float(recipe->dtype) &&
                         ig_interval_fits((ig_interval){number, number}, from));
}

/* Makes the use a choice between its fill and a new use that clamps, which it returns. */
static ig_use *mask(ig_planner *planner, ig_use *use) {
    ig_group *group = use->group;
    ig_draft_position clamped;
    ig_draft_from(use->position, &clamped);
    for (int k = 0; k < use->position->border_count; k++)
        if (clamped.borders[k].mode == IG_FILL) clamped.borders[k].mode = IG_CLAMP;
    ig_use *inside = IG_SCRATCH(planner, ig_use, 1);
    *inside = *use;
    inside->position = ig_keep_position(planner, &clamped);
    inside->next_in_group = group->uses;
    group->uses = use->inputs[0] = inside;
    use->inlined = use->is_masked = true;
    group->access_count++;
    group->op_count++;
    return inside;
}

/* Adds the index of the gather that `use` computes to the one that its table already has. */
static void join_indices(ig_planner *planner, ig_use *use, ig_use *index, ig_position *table) {
    const ig_recipe *recipe = &use->value->recipe;
    int64_t steps[] = {recipe->inner, table->map.strides[IG_INDEX_AXIS]};
    int64_t limits[] = {recipe->length, table->limit};
    ig_use *indices[] = {index, table->index}, *joined = IG_SCRATCH(planner, ig_use, 1);
    int high = steps[1] > steps[0];
    *joined = *use;
    joined->inputs[0] = indices[high];
    joined->inputs[1] = indices[!high];
    joined->radix = steps[high] / steps[!high];
    joined->next_in_group = use->group->uses;
    use->group->uses = table->index = joined;
    use->group->op_count += 2;
    table->limit = (limits[high] - 1) * joined->radix + limits[!high];
    table->map.strides[IG_INDEX_AXIS] = steps[!high];
}

static void inline_gather(ig_planner *planner, ig_use *use) {
    const ig_recipe *recipe = &use->value->recipe;
    ig_draft_position table;
    find_table(use, &table);
    ig_use *index = use_input(planner, use, 1, use->position);
    if (table.position.map.strides[IG_INDEX_AXIS]) {
        join_indices(planner, use, index, &table.position);
    } else {
        table.position.index = index;
        table.position.limit = recipe->length;
        table.position.map.strides[IG_INDEX_AXIS] = recipe->length > 1 ? recipe->inner : 0;
    }
    use_input(planner, use, 0, ig_keep_position(planner, &table));
}

void ig_use_inline(ig_planner *planner, ig_use *use) {
    const ig_recipe *recipe = &use->value->recipe;
    ig_group *group = use->group;
    if (ig_position_fills(use->position) && !passes_fill(recipe, use->position->fill))
        use = mask(planner, use);
    use->inlined = true;
    if (recipe->op == IG_OP_IOTA || recipe->op == IG_OP_CONSTANT) return;
    group->access_count -= !keeps_access(recipe);
    group->op_count += recipe->op != IG_OP_VIEW && recipe->op != IG_OP_PAD;
    ig_draft_position draft;
    if (recipe->op == IG_OP_VIEW) {
        ig_position_through(&group->space, use->position, recipe->layout, &draft);
        use_input(planner, use, 0, ig_keep_position(planner, &draft));
    } else if (recipe->op == IG_OP_PAD) {
        ig_position_under_pad(&group->space, use->position, recipe, &draft);
        use_input(planner, use, 0, ig_keep_position(planner, &draft));
    } else if (recipe->op == IG_OP_GATHER) {
        inline_gather(planner, use);
    } else if (recipe->op == IG_OP_PROBE) {
        use_input(planner, use, 0, position_at(planner, &(ig_map){0}));
        use_input(planner, use, 1, use->position);
    } else if (ig_is_reduction(recipe->op)) {
        inline_reduction(planner, use);
    } else {
        if (recipe->op == IG_OP_SCAN) {
            group->row_axes = scanned_axes(use);
            group->kind = IG_KERNEL_SCAN;
        }
        for (int input = 0; input < 3 && recipe->inputs[input]; input++)
            use_input(planner, use, input, use->position);
    }
}
