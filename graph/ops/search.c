/* Looks keys up in tables: through a search index where the device builds them, and otherwise by
 * binary search. */
#include "graph/core/search.h"
#include "graph/core/record.h"
#include "ingot/elementwise.h"
#include "ingot/index.h"
#include "ingot/order.h"
#include "ingot/reduce.h"
#include "ingot/shape.h"

enum {
    /* The binary search of a smaller table stays in registers. */
    LEAST_TREE_BYTES = 1024,
    /* Copying this many elements into a tree costs what the tree saves on one search. */
    ELEMENTS_PER_SEARCH = 2,
    /* Comparing a vector of keys with each of this many entries is quicker than any search. */
    MOST_COMPARED = 16,
    BYTE_VALUES = 256,
    MANY_KEYS = 16 * BYTE_VALUES,
};

/* i64 that are ordered as x is. */
static ig_tensor *wide_keys(ig_tensor *x) {
    ig_tensor *keys = ig_record_as(ig_record_keys(x, true), IG_I64);
    return x->header.dtype == IG_U64 ? ig_bitwise_xor_scalar(keys, INT64_MIN) : keys;
}

static bool can_index(const ig_tensor *table) {
    return table->device->traits->builds_indexes && table->header.rank == 1 &&
           table->count <= IG_LONGEST_INDEXED;
}

static ig_tensor *search_index(const char *name, ig_tensor *table, ig_tensor *keys,
                               ig_search search) {
    if (!(table = wide_keys(table)) || !(keys = wide_keys(keys))) return NULL;
    ig_tensor *index =
        ig_record(&(ig_node_recipe){.name = name,
                                    .device = table->device,
                                    .op = IG_OP_BUILD,
                                    .dtype = IG_I64,
                                    .rank = 1,
                                    .shape = (int64_t[]){ig_index_words(search, table->count)},
                                    .parameter_count = 1,
                                    .parameters = (int64_t[]){search},
                                    .input_count = 1,
                                    .inputs = &table});
    if (!index) return NULL;
    return ig_record(&(ig_node_recipe){.name = name,
                                       .device = table->device,
                                       .op = IG_OP_PROBE,
                                       .dtype = IG_I64,
                                       .rank = keys->header.rank,
                                       .shape = keys->shape,
                                       .parameter_count = 2,
                                       .parameters = (int64_t[]){search, table->count},
                                       .input_count = 2,
                                       .inputs = (ig_tensor *[]){index, keys}});
}

/* What is lower than a key or equal to it is lower than the next key, if there is one. So both
 * sides use one index. */
static ig_tensor *count_lower_or_equal(const char *name, ig_tensor *table, ig_tensor *keys) {
    if (!(table = wide_keys(table)) || !(keys = wide_keys(keys))) return NULL;
    ig_tensor *next = ig_add_scalar(keys, 1);
    return ig_mask_fill(next ? search_index(name, table, next, IG_COUNT_LOWER) : NULL,
                        ig_equal_scalar(keys, INT64_MAX), table->count);
}

/* It has no branches: every value takes the same steps, each of them a gather, so the whole search
 * fuses, and a vector of values waits for its loads together. */
static ig_tensor *binary_search(const char *name, ig_tensor *sorted, ig_tensor *values,
                                ig_side side) {
    if (!sorted || !values) return NULL;
    ig_dims shape = ig_shape(values);
    int last = sorted->header.rank - 1;
    int64_t length = sorted->shape[last], strides[IG_MAX_RANK] = {0};
    ig_dense_strides(last + 1, sorted->shape, strides);
    strides[last] = 0;

    ig_tensor *sought = ig_record_keys(values, true);
    ig_tensor *passed = ig_record_constant(name, sorted->device, IG_I64, &shape, (ig_bits)-1);
    for (int64_t choices = length + 1; choices > 1; choices -= choices / 2) {
        ig_tensor *probe = ig_add_scalar(passed, choices / 2);
        ig_tensor *found =
            ig_record_keys(ig_record_gather(name, sorted, probe, &shape, length, 1, strides), true);
        ig_tensor *passes =
            side == IG_LEFT ? ig_lower(found, sought) : ig_lower_equal(found, sought);
        passed = ig_mask_where(passed, passes, probe);
    }
    return ig_add_scalar(passed, 1);
}

/* Whether each of the table's entries is best compared with every key. */
static bool is_tiny(const ig_tensor *table, const ig_tensor *keys) {
    return can_index(table) && table->count && table->count <= MOST_COMPARED &&
           keys->count >= MANY_KEYS;
}

/* A row of comparisons for each entry, with a column for each key. */
static ig_tensor *compare_all(ig_tensor *(*compare)(ig_tensor *, ig_tensor *), ig_tensor *table,
                              ig_tensor *keys) {
    return compare(ig_unsqueeze(ig_record_keys(table, true), 1),
                   ig_reshape(ig_record_keys(keys, true), IG_DIMS(-1)));
}

/* Bytes have so few values that each can be searched for once, and the answers looked up. Gives all
 * of those values, in the order of their bits, or NULL if that does not pay. */
static ig_tensor *every_byte(const char *name, const ig_tensor *table, const ig_tensor *keys) {
    ig_dtype dtype = keys->header.dtype;
    if (!can_index(table) || (dtype != IG_U8 && dtype != IG_I8) || keys->count < MANY_KEYS)
        return NULL;
    return ig_record_iota(name, keys->device, dtype, &IG_DIMS(BYTE_VALUES), 0, 1);
}

static ig_tensor *look_up_bytes(ig_tensor *answers, ig_tensor *keys) {
    return ig_select(answers, 0, ig_record_as(keys, IG_U8));
}

static ig_tensor *count_below(const char *name, ig_tensor *sorted, ig_tensor *values,
                              ig_side side) {
    if (is_tiny(sorted, values)) {
        ig_tensor *below = compare_all(side == IG_LEFT ? ig_lower : ig_lower_equal, sorted, values);
        return ig_reshape(ig_sum_dim(below, 0, IG_I64), ig_shape(values));
    }
    if (!can_index(sorted) || ig_node_bytes(sorted) <= LEAST_TREE_BYTES ||
        sorted->count > ELEMENTS_PER_SEARCH * values->count ||
        values->count < sorted->device->traits->least_indexed_searches)
        return binary_search(name, sorted, values, side);
    return side == IG_LEFT ? search_index(name, sorted, values, IG_COUNT_LOWER)
                           : count_lower_or_equal(name, sorted, values);
}

static bool check_search(const char *name, const ig_tensor *sorted, const ig_tensor *values,
                         ig_side side) {
    if (!ig_check_number(name, sorted, true) || !ig_check_alike(name, sorted, values)) return false;
    if (side != IG_LEFT && side != IG_RIGHT) {
        ig_refuse("%s: %d is not a side; pass IG_LEFT or IG_RIGHT", name, (int)side);
        return false;
    }
    int rank = sorted->header.rank;
    bool fits = rank == 1 || (rank > 1 && rank == values->header.rank);
    for (int dim = 0; fits && dim < rank - 1; dim++)
        fits = sorted->shape[dim] == values->shape[dim];
    if (!fits)
        ig_refuse(
            "%s: cannot search %s for %s; the first needs rank 1, or the second's sizes in all "
            "but the last dimension",
            name, ig_show(sorted).text, ig_show(values).text);
    return fits;
}

ig_tensor *ig_searchsorted(ig_tensor *sorted, ig_tensor *values, ig_side side) {
    const char *name = "searchsorted";
    if (!sorted || !values) return ig_refuse_null(name);
    if (!check_search(name, sorted, values, side)) return NULL;
    ig_composite composite = ig_composite_begin(name, sorted->device);
    ig_tensor *bytes = every_byte(name, sorted, values);
    ig_tensor *counts = count_below(name, sorted, bytes ? bytes : values, side);
    return ig_composite_end(composite, bytes ? look_up_bytes(counts, values) : counts);
}

/* The sort is stable, so the leftmost of equal keys came first. */
static ig_tensor *find_by_sorting(const char *name, ig_tensor *table, ig_tensor *keys) {
    ig_tensor *sought = ig_record_keys(keys, true), *from;
    ig_tensor *sorted = ig_sort_with_indices(ig_record_keys(table, true), 0, IG_ASCENDING, &from);
    ig_tensor *at = ig_clamp_max(binary_search(name, sorted, sought, IG_LEFT), table->count - 1);
    return ig_mask_fill(ig_select(from, 0, at), ig_not_equal(ig_select(sorted, 0, at), sought), -1);
}

/* All -1, but computed from both, so that it shares their faults. */
static ig_tensor *find_in_nothing(ig_tensor *table, ig_tensor *keys) {
    ig_tensor *zeros = ig_mul(wide_keys(keys), ig_sum(wide_keys(table), IG_I64));
    return ig_sub_scalar(ig_reshape(zeros, ig_shape(keys)), 1);
}

/* As a u8, -1 is above every place. */
static ig_tensor *find_by_comparing(const char *name, ig_tensor *table, ig_tensor *keys) {
    ig_tensor *places = ig_record_iota(name, table->device, IG_U8, &IG_DIMS(table->count, 1), 0, 1);
    places = ig_mask_fill(places, compare_all(ig_not_equal, table, keys), UINT8_MAX);
    return ig_reshape(ig_cast(ig_cast(ig_min_dim(places, 0), IG_I8), IG_I64), ig_shape(keys));
}

static ig_tensor *first_places(const char *name, ig_tensor *table, ig_tensor *keys) {
    if (table->count == 0) return find_in_nothing(table, keys);
    if (is_tiny(table, keys)) return find_by_comparing(name, table, keys);
    return can_index(table) ? search_index(name, table, keys, IG_FIRST_PLACE)
                            : find_by_sorting(name, table, keys);
}

ig_tensor *ig_find(ig_tensor *table, ig_tensor *keys) {
    const char *name = "find";
    if (!table || !keys) return ig_refuse_null(name);
    if (!ig_check_number(name, table, true) || !ig_check_alike(name, table, keys)) return NULL;
    if (table->header.rank != 1)
        return ig_refuse("%s: the table is %s; reshape it to rank 1", name, ig_show(table).text);
    ig_composite composite = ig_composite_begin(name, table->device);
    ig_tensor *bytes = every_byte(name, table, keys);
    ig_tensor *places = first_places(name, table, bytes ? bytes : keys);
    return ig_composite_end(composite, bytes ? look_up_bytes(places, keys) : places);
}
