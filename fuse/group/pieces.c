#include "fuse/group/pieces.h"

#include <stdlib.h>

#include "fuse/group/group.h"
#include "fuse/schedule/tuning.h"
#include "fuse/simplify/value.h"
#include "graph/core/sizes.h"

enum {
    MOST_CUTS = 48,    /* for one cat */
    MOST_PIECES = 64,  /* of one kernel */
    SHORTEST_RUN = 64, /* pieces of shorter rows would touch every cache line several times */
};

typedef struct cut {
    ig_group *group;
    int axis;
    int64_t at;
} cut;

/* The use's map, with the cat's index read as [outer, length, inner] and given these strides. */
static bool remap(const ig_use *use, int64_t offset, const int64_t *strides, ig_map *map) {
    const ig_recipe *cat = &use->value->recipe;
    ig_layout layout = {{3, {cat->count / cat->length / cat->inner, cat->length, cat->inner}},
                        {offset, {strides[0], strides[1], strides[2]}}};
    return ig_use_is_affine(use) &&
           ig_map_compose(&use->group->space, &use->position->map, &layout, map);
}

/* Adds where the use passes from one part to the next. False if a kernel cannot be cut there. */
static bool add_cuts(const ig_use *use, cut *cuts, int *count) {
    const ig_recipe *cat = &use->value->recipe;
    ig_map along;
    if (!remap(use, 0, (int64_t[]){0, 1, 0}, &along)) return false;
    unsigned axes = ig_map_axes(&along);
    if (!axes) return true;
    if (axes & (axes - 1)) return false;
    cut next = {use->group, __builtin_ctz(axes), 0};
    for (int64_t step = along.strides[next.axis];;) {
        int64_t coordinate = along.offset + next.at * step;
        const ig_cat_part *part = ig_part_at(cat, coordinate);
        next.at +=
            1 + (step > 0 ? ig_end_of_part(cat, part) - 1 - coordinate : part->first - coordinate) /
                    step;
        if (next.at >= use->group->space.sizes[next.axis]) return true;
        if (axes & use->group->row_axes) return false;
        int k = 0;
        while (k < *count &&
               (cuts[k].group != next.group || cuts[k].axis != next.axis || cuts[k].at != next.at))
            k++;
        if (k == MOST_CUTS) return false;
        if (k == *count) cuts[(*count)++] = next;
    }
}

static bool cutting_pays(const ig_planner *planner, const ig_value *cat, const cut *cuts,
                         int count) {
    if (count && (cat->recipe.bits || cat->recipe.length * cat->recipe.inner < SHORTEST_RUN))
        return false;
    for (int k = 0; k < count; k++)
        if (*cuts[k].group->pieces + count > MOST_PIECES) return false;
    return count * planner->target->step_cost <= cat->recipe.count;
}

/* The last cut first, so that the earlier ones still lie in the group that was cut. */
static void make_cuts(ig_planner *planner, cut *cuts, int count) {
    for (; count > 0; count--) {
        cut *last = cuts;
        for (cut *other = cuts; other < cuts + count; other++)
            if (other->at > last->at) last = other;
        ig_group_cut(planner, last->group, last->axis, last->at);
        *last = cuts[count - 1];
    }
}

/* The part of the cat that the use reads, and its map into that. NULL if it reads several parts, or
 * if the part's loads would not be affine at that map. */
static ig_value *part_read(const ig_use *use, ig_map *map) {
    const ig_recipe *cat = &use->value->recipe;
    cut cuts[MOST_CUTS];
    int count = 0;
    if (!add_cuts(use, cuts, &count) || count || !remap(use, 0, (int64_t[]){0, 1, 0}, map))
        return NULL;
    const ig_cat_part *part = ig_part_at(cat, map->offset);
    int64_t strides[] = {(ig_end_of_part(cat, part) - part->first) * cat->inner, cat->inner, 1};
    remap(use, -part->first * cat->inner, strides, map);
    return ig_map_fits(&use->group->space, map, ig_visible_digits(part->value)) ? part->value
                                                                                : NULL;
}

/* Pieces along a short axis that is interleaved in memory would each leave gaps between their loads
 * or stores, so the kernel is unrolled there, unless each piece moves whole words. A cat that is
 * read more than once is better stored. */
static void unroll_channels(ig_planner *planner, const ig_value *cat) {
    const ig_use *use = cat->uses;
    ig_group *group = use->group;
    ig_map along;
    if (cat->use_count > 1 || cat->recipe.bits || group->kind != IG_KERNEL_MAP ||
        ig_use_points(use) > cat->recipe.count || ig_use_points(use) < IG_SCALED(IG_CALL_POINTS) ||
        !remap(use, 0, (int64_t[]){0, 1, 0}, &along) ||
        __builtin_popcount(ig_map_axes(&along)) != 1)
        return;
    int axis = __builtin_ctz(ig_map_axes(&along));
    int64_t size = group->space.sizes[axis];
    int64_t stride = ig_lesser(cat->recipe.inner, llabs(group->sinks->map.strides[axis]));
    bool has_short_parts = cat->recipe.length < IG_TINY_AXIS * (int64_t)cat->recipe.part_count;
    if (has_short_parts && size <= IG_FEW_LANES && size * stride < SHORTEST_RUN)
        ig_group_unroll(planner, group, axis);
}

bool ig_inline_cat(ig_planner *planner, ig_value *cat) {
    cut cuts[MOST_CUTS];
    int count = 0;
    if (cat->wanted || cat->first_group || !cat->recipe.length ||
        cat->recipe.part_count > MOST_CUTS)
        return false;
    unroll_channels(planner, cat);
    for (const ig_use *use = cat->uses; use; use = use->next)
        if (!add_cuts(use, cuts, &count)) return false;
    if (!cutting_pays(planner, cat, cuts, count)) return false;
    make_cuts(planner, cuts, count);
    ig_map map;
    for (const ig_use *use = cat->uses; use; use = use->next)
        if (!part_read(use, &map)) return false;
    for (ig_use *use = cat->uses; use; use = use->next)
        ig_use_redirect(planner, use, part_read(use, &map), &map);
    return true;
}
