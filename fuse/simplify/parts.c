#include "fuse/simplify/parts.h"

#include "fuse/simplify/value.h"

const ig_layout *ig_respaced(ig_planner *planner, const ig_layout *layout, const ig_space *space) {
    ig_layout finer = *layout;
    ig_layout_refine(&finer, space);
    return ig_intern(planner, &finer, sizeof finer);
}

ig_cat_part ig_place_part(ig_planner *planner, ig_value *value, int rank, const int64_t *sizes,
                          int64_t offset, const int64_t *strides) {
    ig_layout layout = ig_layout_of(rank, sizes, offset, strides);
    ig_space space = ig_space_of(rank, sizes);
    ig_adopt_digits(&space, value, 1, 1, 0);
    return (ig_cat_part){.value = value, .layout = ig_respaced(planner, &layout, &space)};
}

ig_value *ig_value_of_parts(ig_planner *planner, const ig_cat_part *parts, int part_count,
                            int64_t count) {
    ig_recipe recipe = {.op = IG_OP_CAT,
                        .dtype = parts->value->recipe.dtype,
                        .part_count = part_count,
                        .count = count,
                        .bits = true,
                        .parts = parts};
    return ig_value_of(planner, &recipe, NULL);
}

/* The parts of `cat`, each where `layout` puts it. NULL if some part's place is not affine. */
static ig_cat_part *moved_parts(ig_planner *planner, const ig_recipe *cat,
                                const ig_layout *layout) {
    ig_cat_part *parts = IG_SCRATCH(planner, ig_cat_part, cat->part_count);
    for (int k = 0; k < cat->part_count; k++) {
        ig_layout moved = *cat->parts[k].layout;
        if (!ig_layout_fit(&moved, &layout->space) ||
            !ig_map_compose(&moved.space, &moved.map, layout, &moved.map))
            return NULL;
        parts[k] = (ig_cat_part){cat->parts[k].value, ig_intern(planner, &moved, sizeof moved), 0};
    }
    return parts;
}

/* Dense memory is simply the value's own buffer, so that a sort or a matmul can write it too. */
ig_value *ig_simplify_store(ig_planner *planner, const ig_entry *store) {
    const ig_entry *shape = &planner->plan->trace.entries[store->inputs[1]];
    int64_t offset = store->parameters[IG_VIEW_OFFSET];
    const int64_t *strides = &store->parameters[IG_VIEW_STRIDES];
    ig_layout layout = ig_layout_of(shape->rank, shape->shape, offset, strides);
    ig_value *x = planner->entry_values[store->inputs[1]];
    bool is_free = !x->is_result && x->recipe.op != IG_OP_SOURCE;
    if (!is_free || layout.space.rank > 1 ||
        !ig_map_covers(&layout.space, &layout.map, store->count)) {
        ig_recipe recipe = {.op = IG_OP_CAT, .dtype = store->dtype, .count = store->count};
        if (is_free && x->recipe.op == IG_OP_CAT) {
            recipe.parts = moved_parts(planner, &x->recipe, &layout);
            recipe.part_count = x->recipe.part_count;
            recipe.bits = x->recipe.bits;
        }
        if (!recipe.parts) {
            ig_cat_part *whole = IG_SCRATCH(planner, ig_cat_part, 1);
            *whole = ig_place_part(planner, x, shape->rank, shape->shape, offset, strides);
            recipe.parts = whole;
            recipe.part_count = 1;
        }
        x = ig_value_of(planner, &recipe, NULL);
    }
    x->destination = planner->entry_values[store->inputs[0]];
    return x;
}
