/* Decides, from the results back, whether each value is computed where it is used or stored, and
 * which group stores it. When a value's turn comes all of its uses are known. A group reads only
 * what groups of higher numbers write, so no choice here can make a cycle. */
#include <math.h>

#include "fuse/group/group.h"
#include "fuse/group/pieces.h"
#include "fuse/schedule/cost.h"
#include "fuse/schedule/epilogues.h"
#include "fuse/schedule/grid.h"
#include "fuse/simplify/position.h"
#include "fuse/simplify/value.h"

/* How many times the value would be computed at its uses. Emitted code unrolls a tiny axis, and its
 * copies share what does not change along it. The interpreter's slow loops are not unrolled. One
 * element of a known value folds to a constant. */
static double evaluations_of(const ig_value *value) {
    bool is_shared = !ig_op_has(value->recipe.op, IG_SLOW);
    double evaluations = 0;
    for (const ig_use *use = value->uses; use; use = use->next)
        if (!value->is_known || !ig_use_is_fixed(use))
            evaluations +=
                (double)ig_use_points(use) / (double)(is_shared ? ig_use_copies(use) : 1);
    return evaluations;
}

/* A short table that is spread over a large kernel, as a row's coordinates are, is a launch of its
 * own on a GPU. Each use would also be a load, which costs as much as a few of its ops. */
static bool is_cheap_table(const ig_planner *planner, const ig_value *value, double evaluations,
                           int cost) {
    const ig_gpu_target *gpu = &planner->target->gpu;
    return gpu->compute_units &&
           (double)value->recipe.count * (double)IG_LONG_AXIS <= evaluations &&
           evaluations * (cost - IG_SEQUENCE_COST) <= (double)ig_launch_cost(gpu);
}

/* The store-or-recompute rule, for computing the value at that cost. Without it, stacked stencils
 * would grow exponentially. */
static bool is_worth_inlining(const ig_planner *planner, const ig_value *value, int cost) {
    double count = (double)value->recipe.count, excess = evaluations_of(value) - count;
    if (excess <= 0) return true;
    if (ig_could_end_epilogue(planner, value)) return false;
    double bytes = count * ig_width(ig_stored_dtype(value));
    return (value->use_count - 1) * cost <= IG_MOST_REPEATED &&
           (is_cheap_table(planner, value, excess + count, cost) ||
            excess * cost <=
                ig_store_cost(planner->caches, bytes) * count + (double)planner->target->step_cost);
}

/* Where a widened value should be stored, the narrow one is. So are the factors of a product that
 * is as wide as both together: other products may share them, and a sum of such is a dot product.
 */
static bool leaves_storing_to_operands(const ig_planner *planner, const ig_value *value) {
    const ig_recipe *recipe = &value->recipe;
    if (recipe->op == IG_OP_CAST)
        return ig_width(recipe->dtype) > ig_width(recipe->inputs[0]->recipe.dtype);
    if (recipe->op != IG_OP_MUL || ig_is_float(recipe->dtype)) return false;
    int width = 0;
    for (int k = 0; k < 2; k++) {
        if (recipe->inputs[k]->repeat.times > 1) return false;
        width += ig_interval_width(recipe->inputs[k]->range);
    }
    return width <= ig_interval_width(value->range) && is_worth_inlining(planner, value, 2);
}

/* Checking a border is at worst a copy of each load, so the store-or-recompute rule allows a few of
 * them, as in a 3 by 3 stencil. More are allowed if the margins are a small enough part of the pad.
 * On a CPU, margins across short runs are read an element at a time. */
static bool are_borders_cheap(const ig_planner *planner, const ig_value *pad) {
    const ig_recipe *recipe = &pad->recipe;
    double points = 0, count = (double)recipe->count, length = (double)recipe->length;
    double step_cost = (double)planner->target->step_cost;
    for (const ig_use *use = pad->uses; use; use = use->next) points += (double)ig_use_points(use);
    if (points - count <= (double)IG_STORE_COST * count + step_cost) return true;
    double margins =
        fmax(length - (double)recipe->padding->size, fabs((double)recipe->padding->before));
    bool is_scalar = !planner->target->gpu.compute_units && recipe->inner < IG_LONG_AXIS;
    double checking =
        is_scalar ? (double)IG_LONG_AXIS * (double)IG_SEQUENCE_COST / ig_width(recipe->dtype)
                  : (double)IG_SEQUENCE_COST;
    return points * margins / length * checking <= (double)IG_STORE_COST * count + step_cost;
}

/* Whether as much as `bytes` is stored between the value whose turn it is and the group. */
static bool is_far(const ig_planner *planner, const ig_group *group, double bytes) {
    return planner->stored_bytes - group->stored_later >= bytes;
}

/* A slice or a reduction that waited for a far group would keep its large input in memory, beside
 * the next one. In a loop, that is one for each step. */
static bool would_delay(const ig_planner *planner, const ig_group *group, const ig_value *value) {
    return ig_shrinks_a_temporary(planner, value) &&
           is_far(planner, group, ig_value_bytes(value->recipe.inputs[0]));
}

/* All that a kernel loads is in memory at once, so a long sum of stored terms is taken in parts. */
static bool has_memory_pressure(const ig_group *group, const ig_value *value) {
    return group->live_inputs >= IG_MOST_LIVE_INPUTS && value->cost >= IG_MOST_LIVE_INPUTS;
}

/* Counts a large temporary among the live inputs of the last group that reads it. A shared,
 * long-lived one may be a loop's state, so it counts for more. */
static void count_live_input(const ig_planner *planner, const ig_value *value) {
    const ig_use *last = value->uses;
    if (!last || value->recipe.op == IG_OP_SOURCE || !ig_is_large_temporary(planner, value)) return;
    for (const ig_use *use = last; use; use = use->next)
        if (use->group->number < last->group->number) last = use;
    bool is_shared = value->use_count > 1 || value->wanted;
    bool is_long_lived = is_shared && is_far(planner, last->group, ig_value_bytes(value));
    if (value->recipe.count >= ig_use_points(last))
        last->group->live_inputs += is_long_lived ? IG_LONG_LIVED_WEIGHT : 1;
}

/* Why some kernel that uses the value cannot compute it. */
static ig_reason obstacle_at_uses(const ig_planner *planner, const ig_value *value) {
    ig_op op = value->recipe.op;
    for (const ig_use *use = value->uses; use; use = use->next)
        use->group->pending_uses = use->group->pending_accesses = 0;
    for (const ig_use *use = value->uses; use; use = use->next) {
        if (!ig_group_reserve(use) || has_memory_pressure(use->group, value))
            return IG_BECAUSE_KERNEL_FULL;
        if (ig_use_can_inline(planner, use)) continue;
        if (op == IG_OP_PAD || use->position->border_count) return IG_BECAUSE_BORDER;
        return op == IG_OP_GATHER ? IG_BECAUSE_NESTED_GATHER : IG_BECAUSE_OTHER_ROWS;
    }
    return IG_BECAUSE_NONE;
}

/* Where a scatter's target is too large for private bins, each thread goes through all the updates.
 * Costly work that feeds it is done ahead, once. */
static bool would_lose_threads(const ig_planner *planner, const ig_value *value) {
    if (!ig_is_cpu(planner->target) || value->cost < IG_SHARED_AHEAD_COST) return false;
    for (const ig_use *use = value->uses; use; use = use->next)
        if (use->group->kind == IG_KERNEL_SCATTER && use->group->space.rank == 1 &&
            ig_use_points(use) >= value->recipe.count &&
            ig_value_bytes(use->group->sinks->target) > (double)ig_most_bin_bytes(planner->caches))
            return true;
    return false;
}

/* Whether a gather or scatter goes all over a table that needs much of the last cache. Two of them
 * in one kernel would evict each other's. */
static bool needs_the_cache(const ig_planner *planner, const ig_value *value) {
    const ig_recipe *recipe = &value->recipe;
    if (recipe->op != IG_OP_GATHER && recipe->op != IG_OP_SCATTER) return false;
    int64_t bytes = recipe->length * ig_width(recipe->dtype),
            cache = planner->target->gpu.cache_bytes;
    bool is_large =
        cache ? bytes > cache / 4 && bytes <= cache
              : ig_is_cpu(planner->target) && bytes > ig_far_table_bytes(planner->caches) / 2;
    return is_large && recipe->inner == 1 && recipe->layout->space.rank == 1 &&
           2 * recipe->inputs[1]->recipe.count >= recipe->length;
}

/* On a GPU such a gather is worth a launch and a buffer of its own. */
static bool would_evict(const ig_planner *planner, const ig_group *group, const ig_value *value) {
    return group->cached_table && needs_the_cache(planner, value) &&
           group->cached_table != value->recipe.inputs[0];
}

static void note_cached_table(const ig_planner *planner, const ig_value *value) {
    if (!planner->target->gpu.cache_bytes || !needs_the_cache(planner, value)) return;
    for (const ig_use *use = value->uses; use; use = use->next)
        if (use->inlined) use->group->cached_table = value->recipe.inputs[0];
}

static ig_reason reason_to_store(const ig_planner *planner, const ig_value *value) {
    ig_op op = value->recipe.op;
    if (value->stored) return value->stored;
    if (value->wanted) return value->first_group ? IG_BECAUSE_LIBRARY_INPUT : IG_BECAUSE_RESULT;
    for (const ig_use *use = value->uses; use; use = use->next) {
        if (would_delay(planner, use->group, value)) return IG_BECAUSE_EARLY;
        if (would_evict(planner, use->group, value)) return IG_BECAUSE_CACHE;
    }
    if (op == IG_OP_VIEW || op == IG_OP_IOTA) return IG_BECAUSE_NONE;
    if ((value->reduction == value || op == IG_OP_SCAN) && value->use_count > 1)
        return IG_BECAUSE_SHARED;
    if (would_lose_threads(planner, value)) return IG_BECAUSE_SERIAL;
    if (op == IG_OP_PAD && !are_borders_cheap(planner, value)) return IG_BECAUSE_BORDER;
    if (op != IG_OP_PAD && !is_worth_inlining(planner, value, value->cost) &&
        !leaves_storing_to_operands(planner, value))
        return IG_BECAUSE_SHARED;
    return obstacle_at_uses(planner, value);
}

/* A use that computes each element once and runs before all the others can store it in passing. */
static ig_use *hosting_use(const ig_planner *planner, const ig_value *value) {
    ig_use *first = value->uses;
    bool alone = true;
    for (ig_use *use = first ? first->next : NULL; use; use = use->next) {
        if (use->group->number < first->group->number) continue;
        alone = use->group->number != first->group->number;
        first = use;
    }
    if (!first || !alone) return NULL;
    const ig_group *group = first->group;
    const ig_map *map = &first->position->map;
    bool hosts =
        !first->position->border_count && group->number >= value->first_group &&
        group->kind != IG_KERNEL_SCATTER && ig_group_has_room(group, 1) &&
        !has_memory_pressure(group, value) && !would_delay(planner, group, value) &&
        !would_evict(planner, group, value) && ig_use_points(first) == value->recipe.count &&
        ig_map_covers(&group->space, map, value->recipe.count) &&
        ig_map_fits(&group->space, map, value->digits) && ig_use_can_inline(planner, first);
    return hosts ? first : NULL;
}

static bool may_join(const ig_group *group, const ig_value *value) {
    return group->open && (group->kind == IG_KERNEL_MAP || group->kind == IG_KERNEL_REDUCE) &&
           (group->origins & value->origins) && ig_group_has_room(group, IG_JOINING_ROOM);
}

/* Where a map kernel runs over the input of `reduction`, makes the reduced axes its rows. */
static void claim_input(ig_group *group, const ig_value *reduction) {
    const ig_recipe *recipe = &reduction->recipe;
    if (group->kind != IG_KERNEL_MAP ||
        ig_space_points(&group->space, ~0U) != recipe->count * recipe->length)
        return;
    unsigned axes = ig_space_row_axes(&group->space, recipe->length, recipe->inner);
    unsigned below = (axes & -axes) * 2 - 1;
    if (ig_space_points(&group->space, axes) == recipe->length &&
        ig_space_points(&group->space, ~(axes | below)) == recipe->inner)
        ig_group_claim_rows(group, axes);
}

/* A root for `value` in a group that shares its inputs and its space, or NULL. */
static ig_use *join(ig_planner *planner, ig_group *group, ig_value *value) {
    if (!may_join(group, value) || has_memory_pressure(group, value) ||
        would_delay(planner, group, value) || would_evict(planner, group, value) ||
        (needs_the_cache(planner, value) && needs_the_cache(planner, group->sinks->target)))
        return NULL;
    if (value->reduction) claim_input(group, value->reduction);
    ig_position position = {.map = group->point_map};
    if (ig_space_points(&group->space, ~group->row_axes) == value->recipe.count)
        position.map = ig_dense_map(&group->space, ~group->row_axes, 1);
    else if (ig_space_points(&group->space, ~0U) != value->recipe.count)
        return NULL;
    ig_use trial = {.value = value, .position = &position, .group = group};
    if (!ig_map_fits(&group->space, &position.map, value->digits) ||
        !ig_use_can_inline(planner, &trial))
        return NULL;
    return ig_group_root(planner, group, value, &position.map);
}

/* The lowest number of a group that runs before every use of the value. */
static int first_group_for(const ig_value *value) {
    int first_group = value->first_group;
    for (const ig_use *use = value->uses; use; use = use->next)
        if (use->group->number >= first_group) first_group = use->group->number + 1;
    return first_group;
}

static ig_use *new_root(ig_planner *planner, ig_value *value) {
    int first_group = first_group_for(value);
    ig_group *group = planner->last_group;
    for (int seen = 0; group && group->number >= first_group && seen < IG_RECENT_GROUPS; seen++) {
        ig_use *root = join(planner, group, value);
        if (root) return root;
        group = group->previous;
    }
    int64_t most_axes = IG_MAX_DIGITS - (value->reduction ? value->reduction->row->rank : 0);
    ig_space space = ig_natural_space(planner, value, most_axes);
    group = ig_group_new(planner, &space);
    group->open = true;
    return ig_group_root(planner, group, value, &group->point_map);
}

/* Adds the value's bytes to what is stored before the groups that run after `host`, which stores
 * it. If `host` is far back they are left out, so that planning stays linear. */
static void note_stored(ig_planner *planner, const ig_group *host, const ig_value *value) {
    ig_group *group = planner->last_group;
    if (group->number - host->number > IG_RECENT_GROUPS) return;
    planner->stored_bytes += ig_value_bytes(value);
    for (; group && group->number >= host->number; group = group->previous)
        group->stored_later += ig_value_bytes(value);
}

static void store_computed(ig_planner *planner, ig_value *value) {
    ig_use *use = hosting_use(planner, value);
    if (!use) use = new_root(planner, value);
    ig_use_inline(planner, use);
    ig_group_store(planner, use, value, &use->position->map);
    note_stored(planner, use->group, value);
}

static void store_part(ig_planner *planner, ig_group *group, ig_value *target, ig_cat_part part) {
    ig_map dense = ig_dense_map(&group->space, ~0U, 1);
    ig_group_store(planner, ig_group_root(planner, group, part.value, &dense), target,
                   &part.layout->map);
}

static bool same_space(const ig_space *a, const ig_space *b) {
    for (int axis = 0; axis < IG_MAX_AXES; axis++)
        if (a->sizes[axis] != b->sizes[axis]) return false;
    return true;
}

/* Neighbouring parts of one shape share a kernel, so interleaved channels are written together. */
static void store_cat(ig_planner *planner, ig_value *value) {
    ig_group *group = NULL;
    for (int number = value->recipe.part_count - 1; number >= 0; number--) {
        ig_cat_part part = value->recipe.parts[number];
        if (!group || !same_space(&group->space, &part.layout->space) ||
            !ig_group_has_room(group, value->recipe.bits
                                          ? 1
                                          : (value->recipe.inner == 1 ? 1 : 3) * IG_JOINING_ROOM))
            group = ig_group_new(planner, &part.layout->space);
        store_part(planner, group, value, part);
    }
}

/* Fills the buffer of an assignment or scatter with x. That copy costs nothing if it is the last
 * reader of x, so a small update that may read x is computed ahead of it. */
static void store_initial(ig_planner *planner, ig_value *value) {
    ig_value *x = value->recipe.inputs[0];
    ig_space space =
        x->stored ? ig_space_of(1, &x->recipe.count) : ig_natural_space(planner, x, IG_MAX_DIGITS);
    ig_group *group = ig_group_new(planner, &space);
    ig_layout whole = {space, group->point_map};
    store_part(planner, group, value, (ig_cat_part){x, &whole, 0});
    for (int input = 1; input < 3 && value->recipe.inputs[input]; input++) {
        ig_value *update = value->recipe.inputs[input];
        if (x->stored && update->number > x->number && (x->origins & ~update->origins) == 0 &&
            ig_is_small_part(update->recipe.count, x->recipe.count)) {
            if (!update->stored) update->stored = IG_BECAUSE_UPDATE;
            update->first_group = group->number + 1;
        }
    }
}

static void store_assignment(ig_planner *planner, ig_value *value) {
    ig_cat_part part = {value->recipe.inputs[1], value->recipe.layout, 0};
    store_part(planner, ig_group_new(planner, &part.layout->space), value, part);
    if (part.value->recipe.count < value->recipe.count) store_initial(planner, value);
}

static bool is_unordered(const ig_recipe *scatter) {
    return scatter->combine != IG_OP_STORE && !ig_is_float(scatter->dtype);
}

/* A GPU's kernel has one kind of atomic. */
static bool suits_gpu(const ig_planner *planner, const ig_group *group, const ig_recipe *recipe) {
    const ig_recipe *other = &group->sinks->target->recipe;
    int scatters = 1;
    for (const ig_sink *sink = group->sinks; sink; sink = sink->next) scatters++;
    return other->dtype == recipe->dtype && other->combine == recipe->combine &&
           ig_gpu_joins_scatters(&planner->target->gpu, scatters, recipe->count,
                                 ig_width(recipe->dtype));
}

/* Aggregates by one key share a kernel, which reads their columns once. */
static ig_group *group_by_same_key(const ig_planner *planner, const ig_value *value) {
    const ig_recipe *recipe = &value->recipe;
    if (!is_unordered(recipe) || needs_the_cache(planner, value)) return NULL;
    ig_group *group = planner->last_group;
    for (int seen = 0, first = first_group_for(value);
         group && group->number >= first && seen < IG_RECENT_GROUPS;
         group = group->previous, seen++) {
        if (group->kind != IG_KERNEL_SCATTER || *group->pieces > 1) continue;
        const ig_recipe *other = &group->sinks->target->recipe;
        if (is_unordered(other) && other->inputs[1] == recipe->inputs[1] &&
            other->count == recipe->count && other->layout == recipe->layout &&
            other->bits == recipe->bits && other->inner == recipe->inner &&
            ig_group_has_room(group, IG_JOINING_ROOM) &&
            (!planner->target->gpu.compute_units || suits_gpu(planner, group, recipe)))
            return group;
    }
    return NULL;
}

static void store_scatter(ig_planner *planner, ig_value *value) {
    ig_group *group = group_by_same_key(planner, value);
    if (!group) group = ig_group_new(planner, &value->recipe.layout->space);
    group->kind = IG_KERNEL_SCATTER;
    group->row_axes = (unsigned)value->recipe.bits;
    store_part(planner, group, value,
               (ig_cat_part){value->recipe.inputs[2], value->recipe.layout, 0});
    group->sinks->index = ig_group_root(planner, group, value->recipe.inputs[1], &group->point_map);
    store_initial(planner, value);
}

static void store_library(ig_planner *planner, ig_value *value) {
    const ig_group *last = planner->last_group;
    if (value->recipe.op == IG_OP_SORT && last && last->library && last->library->previous == value)
        return; /* the step for the indices gives the values too */
    ig_group *group = ig_group_new(planner, &(ig_space){0});
    group->library = value;
    for (int input = 0; input < 2 && value->recipe.inputs[input]; input++) {
        value->recipe.inputs[input]->wanted = true;
        value->recipe.inputs[input]->first_group = group->number + 1;
    }
}

/* A load gives its fill in the buffer's dtype, which is chosen by the range. */
static void include_fills(ig_value *value) {
    for (const ig_use *use = value->uses; use; use = use->next) {
        ig_wide fill = ig_true_value(value->recipe.dtype, use->position->fill);
        if (ig_position_fills(use->position))
            value->range = ig_interval_union(value->range, (ig_interval){fill, fill});
    }
}

static void store(ig_planner *planner, ig_value *value) {
    include_fills(value);
    value->buffer = planner->plan->buffer_count++;
    if (value->recipe.count == 0) return;
    count_live_input(planner, value);
    if (value->stored == IG_BECAUSE_PIECES || value->stored == IG_BECAUSE_LIBRARY_OUTPUT)
        planner->stored_bytes += ig_value_bytes(value);
    switch (value->recipe.op) {
    case IG_OP_SOURCE: break;
    case IG_OP_CAT: store_cat(planner, value); break;
    case IG_OP_ASSIGN: store_assignment(planner, value); break;
    case IG_OP_SCATTER: store_scatter(planner, value); break;
    case IG_OP_SORT:
    case IG_OP_ARGSORT:
    case IG_OP_BUILD:
    case IG_OP_MATMUL: store_library(planner, value); break;
    default: store_computed(planner, value); break;
    }
}

void ig_form_groups(ig_planner *planner) {
    for (ig_value *value = planner->last_value; value; value = value->previous) {
        if (!value->uses && !value->wanted) continue;
        if (value->recipe.op == IG_OP_CAT && ig_inline_cat(planner, value)) continue;
        if (value->reduction && value->use_count == 1)
            ig_use_claim_broadcast(planner, value->uses, value->reduction);
        value->stored = reason_to_store(planner, value);
        if (value->stored)
            store(planner, value);
        else
            for (ig_use *use = value->uses; use; use = use->next) ig_use_inline(planner, use);
        note_cached_table(planner, value);
    }
}
