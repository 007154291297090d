#include "fuse/simplify/sort.h"

#include "fuse/border.h"
#include "fuse/schedule/lanes.h"
#include "fuse/schedule/short_axes.h"
#include "fuse/simplify/networks.h"
#include "fuse/simplify/parts.h"
#include "fuse/simplify/value.h"
#include "graph/core/sizes.h"

/* Each rank is stored whole, since a sort along an outer axis moves that axis back next. */
static ig_value *sort_by_network(ig_planner *planner, ig_value *x, ig_rows rows, int64_t kept,
                                 bool descends) {
    ig_value *wires[IG_LONGEST_NETWORK] = {0};
    ig_rank_rows(planner, x, rows, wires);
    ig_cat_part *parts = IG_SCRATCH(planner, ig_cat_part, kept);
    for (int64_t k = 0; k < kept; k++) {
        parts[k] = ig_place_part(planner, wires[descends ? rows.length - 1 - k : k], 1, &rows.outer,
                                 k * rows.outer, (int64_t[]){1});
        parts[k].first = k;
    }
    ig_recipe ranks = {.op = IG_OP_CAT,
                       .dtype = x->recipe.dtype,
                       .part_count = (int)kept,
                       .count = kept * rows.outer,
                       .length = kept,
                       .inner = rows.outer,
                       .bits = true,
                       .parts = parts};
    return ig_value_view(
        planner, ig_value_of(planner, &ranks, NULL),
        ig_layout_of(2, (int64_t[]){rows.outer, kept}, 0, (int64_t[]){1, rows.outer}));
}

/* The values and the indices are always made together, so that one step can give both. */
static ig_value *sort_by_library(ig_planner *planner, ig_op op, ig_value *x, ig_rows rows,
                                 int64_t kept, bool descends) {
    ig_recipe recipe = {.op = IG_OP_SORT,
                        .dtype = x->recipe.dtype,
                        .count = rows.outer * kept,
                        .length = rows.length,
                        .inner = kept,
                        .bits = descends,
                        .inputs = {x}};
    ig_value *values = ig_value_of(planner, &recipe, NULL);
    recipe.op = IG_OP_ARGSORT;
    recipe.dtype = IG_I64;
    ig_value *indices = ig_value_of(planner, &recipe, NULL);
    return op == IG_OP_SORT ? values : indices;
}

ig_value *ig_simplify_sort(ig_planner *planner, const ig_entry *entry, ig_value *x,
                           bool has_indices) {
    const ig_entry *from = &planner->plan->trace.entries[entry->inputs[0]];
    int64_t length = from->shape[from->rank - 1], kept = entry->shape[entry->rank - 1];
    bool descends = entry->parameters[0];
    ig_rows rows = {entry->count / kept, length, 1};
    ig_repeated_rows dropped = ig_drop_repeated_rows(planner, &x, &rows);
    bool by_network = !has_indices && kept > 1 &&
                      ig_unrolls_sort(planner->target, x, length, kept <= IG_TINY_AXIS);
    ig_value *sorted = by_network ? sort_by_network(planner, x, rows, kept, descends)
                                  : sort_by_library(planner, entry->op, x, rows, kept, descends);
    return ig_restore_repeated_rows(planner, sorted, rows, dropped);
}

/* The ranks that a view of a sort's rows reads; all of them, if its axes mix ranks with rows. */
static ig_span ranks_read(const ig_recipe *sort, ig_layout view) {
    ig_layout ranks = {{2, {sort->count / sort->inner, sort->inner}}, {0, {0, 1}}};
    if (!ig_layout_pass_through(&view, &ranks)) return (ig_span){0, sort->inner};
    return ig_layout_span(&view);
}

ig_value *ig_sort_what_is_read(ig_planner *planner, ig_value *view, bool is_sole_reader) {
    const ig_value *sorted = view->recipe.op == IG_OP_VIEW ? view->recipe.inputs[0] : view;
    const ig_recipe *sort = &sorted->recipe;
    if (sorted == view || (sort->op != IG_OP_SORT && sort->op != IG_OP_ARGSORT) || sorted->wanted)
        return view;
    ig_span read = ranks_read(sort, *view->recipe.layout);
    ig_rows rows = {sort->count / sort->inner, sort->length, 1};
    ig_value *x = sort->inputs[0], *fewer;
    /* Equal values are alike, so the last of them are the first in the other order. */
    bool reverses = sort->op == IG_OP_SORT && rows.length - read.first < read.end;
    int64_t kept = ig_larger(reverses ? rows.length - read.first : read.end, 2);
    if (sort->op == IG_OP_SORT && read.end - read.first <= 2 &&
        ig_unrolls_sort(planner->target, x, rows.length, true))
        fewer = sort_by_network(planner, x, rows, kept, sort->bits != reverses);
    else if (is_sole_reader && ig_is_small_part(kept, sort->inner))
        fewer = sort_by_library(planner, sort->op, x, rows, kept, sort->bits != reverses);
    else
        return view;
    ig_layout layout = *view->recipe.layout;
    ig_layout places = {{2, {rows.outer, sort->inner}},
                        {reverses ? rows.length - 1 : 0, {kept, reverses ? -1 : 1}}};
    if (!ig_layout_pass_through(&layout, &places)) return view;
    return ig_value_view(planner, fewer, ig_layout_merged(&layout));
}
