/* Queries over TPC-H at scale 1. A plain name is the natural program, written straight from the
 * guide; "name.x" is another spelling of it. */
#include "tests/bench/programs/harness.h"

/* Keys, cents and days since 1970 are i32; quantities, per cents and codes are i8; l_sparse and
 * o_sparse are i64 hashes of the order key, with lineitem's in shuffled order. */
static T l_orderkey, l_partkey, l_suppkey, l_quantity, l_price, l_discount, l_tax, l_flag, l_status,
    l_shipdate, l_sparse;
static T o_orderkey, o_custkey, o_date, o_sparse;
static T c_custkey, c_building;
static T p_partkey, p_promo;

enum {
    D1994_01_01 = 8766,
    D1995_01_01 = 9131,
    D1995_03_15 = 9204,
    D1995_09_01 = 9374,
    D1995_10_01 = 9404,
    D1998_09_02 = 10471
};

/* ---- What the library lacks ---- */

static T i32(T x) { return ig_cast(x, IG_I32); }
static T i64(T x) { return ig_cast(x, IG_I64); }
static T both(T a, T b) { return ig_bitwise_and(a, b); }
static T within(T x, int low, int end) {
    return both(ig_greater_equal_scalar(x, low), ig_lower_scalar(x, end));
}
static T only(T x, T mask) { return ig_mask_fill(x, ig_bitwise_not(mask), 0); }
static T take(T x, T rows) { return ig_select(x, 0, rows); }
static T where(T mask) { return ig_squeeze(ig_nonzero(mask), 1); }
static int64_t length(T x) { return ig_shape(x).values[0]; }
static T head(T x) { return ig_slice_dim(x, 0, 0, -1, 1); }
static T rest(T x) { return ig_slice_dim(x, 0, 1, IG_END, 1); }
static T sum_by(T group, int64_t groups, T x) {
    return ig_scatter_add(ig_zeros(device, IG_I64, IG_DIMS(groups)), 0, group, i64(x));
}
static T revenue(T price, T discount) {
    return ig_mul(i64(price), ig_scalar_sub(100, i64(discount)));
}

/* The build side of a join on small keys: x at each key, and 0 elsewhere. */
static T by_key(T keys, T x) {
    int32_t most = 0;
    if (ig_read(ig_max(keys), IG_I32, &most, sizeof most) != IG_OK) return NULL;
    return ig_scatter(ig_zeros(device, ig_dtype_of(x), IG_DIMS(most + 1)), 0, keys, x,
                      IG_UPDATE_SET);
}

/* ---- Workloads ---- */

static table q1_terms(void) {
    T net = revenue(l_price, l_discount);
    return TABLE(l_quantity, l_price, net, ig_mul(net, ig_add_scalar(i64(l_tax), 100)), l_discount,
                 ig_ones(device, IG_I64, ig_shape(l_price)));
}
static T q1_group(void) { /* 6 is for the rows that fail the filter */
    return ig_mask_fill(ig_add(ig_mul_scalar(l_flag, 2), l_status),
                        ig_greater_scalar(l_shipdate, D1998_09_02), 6);
}
static table q1(void) {
    table t = q1_terms();
    T group = q1_group();
    for (size_t k = 0; k < t.count; k++) t.column[k] = head(sum_by(group, 7, t.column[k]));
    T present = ig_greater_scalar(t.column[5], 0);
    for (size_t k = 0; k < t.count; k++) t.column[k] = ig_mask_select(t.column[k], present);
    return t;
}
/* The six sums are evaluated together before mask_select evaluates one of them alone. */
static table q1_together(void) {
    table t = q1_terms();
    T group = q1_group();
    for (size_t k = 0; k < t.count; k++) t.column[k] = sum_by(group, 7, t.column[k]);
    ig_eval(t.column, t.count);
    T present = ig_greater_scalar(head(t.column[5]), 0);
    for (size_t k = 0; k < t.count; k++) t.column[k] = ig_mask_select(head(t.column[k]), present);
    return t;
}

static table q6(void) {
    T keep = both(both(within(l_shipdate, D1994_01_01, D1995_01_01), within(l_discount, 5, 8)),
                  ig_lower_scalar(l_quantity, 24));
    return TABLE(ig_sum(only(ig_mul(i64(l_price), i64(l_discount)), keep), IG_I64));
}

static table q14(void) {
    T net = only(revenue(l_price, l_discount), within(l_shipdate, D1995_09_01, D1995_10_01));
    return TABLE(ig_sum(ig_mul(net, i64(take(by_key(p_partkey, p_promo), l_partkey))), IG_I64),
                 ig_sum(net, IG_I64));
}

/* The ten orders of most revenue. Ties, which this data has not, would need a second key. */
static table q3_of(bool gather_late) {
    T open = both(ig_lower_scalar(o_date, D1995_03_15),
                  ig_cast(take(by_key(c_custkey, c_building), o_custkey), IG_BOOL));
    T number = ig_arange(device, IG_I32, 1, length(o_date) + 1, 1);
    T orders = by_key(o_orderkey, only(number, open)), order = take(orders, l_orderkey);
    T keep = both(ig_greater_scalar(order, 0), ig_greater_scalar(l_shipdate, D1995_03_15));
    T group =
        gather_late ? take(orders, ig_mask_select(l_orderkey, keep)) : ig_mask_select(order, keep);
    T sums = sum_by(ig_sub_scalar(group, 1), length(o_date),
                    ig_mask_select(revenue(l_price, l_discount), keep));
    T best, top = ig_topk_with_indices(sums, 0, 10, &best);
    return TABLE(take(o_orderkey, best), top, take(o_date, best));
}
static table q3(void) { return q3_of(false); }
static table q3_late(void) { return q3_of(true); }

/* A join on sparse keys: the sum of o_custkey over the lines whose order is before 1995. */
static table join(void) {
    T early = where(ig_lower_scalar(o_date, D1995_01_01)), from;
    T keys = ig_sort_with_indices(take(o_sparse, early), 0, IG_ASCENDING, &from);
    T at = ig_clamp_max(ig_searchsorted(keys, l_sparse, IG_LEFT), length(keys) - 1);
    return TABLE(ig_sum(
        only(take(take(take(o_custkey, early), from), at), ig_equal(take(keys, at), l_sparse)),
        IG_I64));
}
static table join_find(void) {
    T early = ig_lower_scalar(o_date, D1995_01_01);
    T at = ig_find(ig_mask_select(o_sparse, early), l_sparse);
    T customer = take(ig_mask_select(o_custkey, early), ig_clamp_min(at, 0));
    return TABLE(ig_sum(only(customer, ig_greater_equal_scalar(at, 0)), IG_I64));
}

/* 1.5 million groups, with a sum and a count. */
static table groupby(void) {
    T keys = ig_unique(l_sparse), group = ig_searchsorted(keys, l_sparse, IG_LEFT);
    return TABLE(keys, sum_by(group, length(keys), l_price), ig_bincount(group, length(keys)));
}
static table groupby_inverse(void) {
    T group, keys = ig_unique_with_inverse(l_sparse, &group);
    return TABLE(keys, sum_by(group, length(keys), l_price), ig_bincount(group, length(keys)));
}
static T differences(T x) { return ig_sub(x, head(ig_pad(x, IG_DIMS(1), IG_DIMS(0), 0))); }
static table groupby_runs(void) {
    T from, keys = ig_sort_with_indices(l_sparse, 0, IG_ASCENDING, &from);
    ig_eval((T[]){keys, from}, 2);
    T last = where(ig_pad(ig_not_equal(head(keys), rest(keys)), IG_DIMS(0), IG_DIMS(1), 1));
    return TABLE(take(keys, last),
                 differences(take(ig_cumsum(take(l_price, from), 0, IG_I64), last)),
                 differences(ig_add_scalar(last, 1)));
}

/* Keeps about a quarter of the rows of five columns. */
static T wanted_rows(void) {
    return both(ig_greater_scalar(l_shipdate, D1995_03_15), ig_lower_scalar(l_quantity, 24));
}
static table filter(void) {
    T keep = wanted_rows();
    table t = TABLE(l_orderkey, l_partkey, l_price, l_discount, l_sparse);
    for (size_t k = 0; k < t.count; k++) t.column[k] = ig_mask_select(t.column[k], keep);
    return t;
}
static table filter_rows(void) {
    T rows = where(wanted_rows());
    table t = TABLE(l_orderkey, l_partkey, l_price, l_discount, l_sparse);
    for (size_t k = 0; k < t.count; k++) t.column[k] = take(t.column[k], rows);
    return t;
}

/* By ship date, then price downwards, then supplier; the order key is carried along. */
static table sort(void) {
    T rows = ig_argsort(l_suppkey, 0, IG_ASCENDING);
    rows = take(rows, ig_argsort(take(l_price, rows), 0, IG_DESCENDING));
    rows = take(rows, ig_argsort(take(l_shipdate, rows), 0, IG_ASCENDING));
    return TABLE(take(l_shipdate, rows), take(l_price, rows), take(l_suppkey, rows),
                 take(l_orderkey, rows));
}
static table sort_lexsort(void) {
    T rows = ig_lexsort((T[]){l_shipdate, l_price, l_suppkey},
                        (ig_order[]){IG_ASCENDING, IG_DESCENDING, IG_ASCENDING}, 3);
    return TABLE(take(l_shipdate, rows), take(l_price, rows), take(l_suppkey, rows),
                 take(l_orderkey, rows));
}
/* The three keys packed in one, which needs their ranges: 14, 24 and 14 bits. */
static table sort_packed(void) {
    T key = ig_add(ig_mul_scalar(i64(l_shipdate), 1 << 24), ig_scalar_sub(0xFFFFFF, i64(l_price))),
      rows;
    key = ig_sort_with_indices(ig_add(ig_mul_scalar(key, 1 << 14), i64(l_suppkey)), 0, IG_ASCENDING,
                               &rows);
    T price = ig_scalar_sub(
        0xFFFFFF, ig_bitwise_and_scalar(ig_bitwise_right_shift_scalar(key, 14), 0xFFFFFF));
    return TABLE(i32(ig_bitwise_right_shift_scalar(key, 38)), i32(price),
                 i32(ig_bitwise_and_scalar(key, 0x3FFF)), take(l_orderkey, rows));
}

static table count_of(T x) { return TABLE(ig_full(device, IG_I64, IG_DIMS(1), length(x))); }
static table distinct(void) { return count_of(ig_unique(l_sparse)); }

static const struct {
    const char *name;
    workload *record;
} workloads[] = {
    {"q1", q1},
    {"q1.together", q1_together},
    {"q6", q6},
    {"q14", q14},
    {"q3", q3},
    {"q3.late", q3_late},
    {"join", join},
    {"join.find", join_find},
    {"groupby", groupby},
    {"groupby.inverse", groupby_inverse},
    {"groupby.runs", groupby_runs},
    {"filter", filter},
    {"filter.rows", filter_rows},
    {"sort", sort},
    {"sort.lexsort", sort_lexsort},
    {"sort.packed", sort_packed},
    {"distinct", distinct},
};

int main(int argc, char **argv) {
    const char *name = start(argc, argv);
    l_orderkey = load("l_orderkey");
    l_partkey = load("l_partkey");
    l_suppkey = load("l_suppkey");
    l_quantity = load("l_quantity");
    l_price = load("l_price");
    l_discount = load("l_discount");
    l_tax = load("l_tax");
    l_flag = load("l_flag");
    l_status = load("l_status");
    l_shipdate = load("l_shipdate");
    l_sparse = load("l_sparse");
    o_orderkey = load("o_orderkey");
    o_custkey = load("o_custkey");
    o_date = load("o_date");
    o_sparse = load("o_sparse");
    c_custkey = load("c_custkey");
    c_building = load("c_building");
    p_partkey = load("p_partkey");
    p_promo = load("p_promo");
    for (size_t w = 0; w < COUNT_OF(workloads); w++)
        if (!strcmp(name, workloads[w].name)) return serve(workloads[w].record);
    unknown_workload(name);
}
