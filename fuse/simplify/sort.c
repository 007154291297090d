#include "fuse/simplify/sort.h"

#include "fuse/schedule/short_axes.h"
#include "fuse/simplify/along.h"
#include "fuse/simplify/value.h"

/* Batcher's merge exchange. What leads to no rank that is used is never scheduled. */
static void run_network(ig_planner *planner, ig_value **wires, int count, bool descends) {
    int top = 1;
    while (2 * top < count) top *= 2;
    for (int bit = top; bit > 0; bit /= 2)
        for (int reach = 2 * top; reach > bit; reach /= 2) {
            bool is_first = reach == 2 * top;
            int distance = is_first ? bit : reach - bit;
            for (int low = 0; low + distance < count; low++) {
                if (!(low & bit) != is_first) continue;
                ig_value *a = wires[low], *b = wires[low + distance];
                wires[descends ? low + distance : low] =
                    ig_value_apply(planner, IG_OP_MINIMUM, a, b);
                wires[descends ? low : low + distance] =
                    ig_value_apply(planner, IG_OP_MAXIMUM, a, b);
            }
        }
}

/* Each rank is stored whole, since a sort along an outer axis moves that axis back next. */
static ig_value *sort_by_network(ig_planner *planner, ig_value *x, ig_rows rows, int64_t kept,
                                 bool descends) {
    ig_value *wires[IG_LONGEST_NETWORK] = {0};
    for (int64_t k = 0; k < rows.length; k++) wires[k] = ig_element_of_rows(planner, x, rows, k);
    run_network(planner, wires, (int)rows.length, descends);
    ig_cat_part *parts = IG_SCRATCH(planner, ig_cat_part, kept);
    for (int64_t k = 0; k < kept; k++) {
        ig_layout place = {.space = ig_space_of(1, &rows.outer)};
        ig_adopt_digits(&place.space, wires[k], 1, 1, 0);
        place.map = ig_dense_map(&place.space, ~0U, 1);
        place.map.offset = k * rows.outer;
        parts[k] = (ig_cat_part){wires[k], ig_intern(planner, &place, sizeof place), k};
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
    bool by_network = !has_indices && kept > 1 && ig_unrolls_sort(planner->target, x, length);
    ig_value *sorted = by_network ? sort_by_network(planner, x, rows, kept, descends)
                                  : sort_by_library(planner, entry->op, x, rows, kept, descends);
    return ig_restore_repeated_rows(planner, sorted, rows, dropped);
}
