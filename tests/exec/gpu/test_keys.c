/* Search indexes, and aggregates by one key, on a GPU. trials.h has the usage. */
#include <string.h>

#include "tests/exec/gpu/trials.h"
#include "tests/support/queries.h"

enum { INDEXED = 70001 }; /* searches, which is enough for a sorted table to get an index */

static T search_ramp(T x, T y) {
    T ramp = ig_arange(ig_device_of(x), IG_I64, 0, ig_shape(x).values[0], 1);
    return ig_searchsorted(ig_div_scalar(ramp, 3), y, IG_RIGHT);
}
static T search_sorted(T x, T y) {
    return ig_searchsorted(
        ig_to_device(ig_sort(ig_to_device(x, ig_device_get(context, "cpu")), 0, IG_ASCENDING),
                     ig_device_of(x)),
        y, IG_LEFT);
}
static T search_as_it_is(T x, T y) { return ig_searchsorted(x, y, IG_LEFT); }

static query *const queries[] = {find,        search_sorted, search_as_it_is,
                                 search_ramp, find_narrow,   group};

/* The shape is the rows of the two columns, `dim` the query, and `choice` the spread. */
static T queried(const trial *given) {
    spread kind = (spread)given->choice;
    return queries[given->dim](keys_of(given->device, kind, 1, given->shape.values[0]),
                               keys_of(given->device, kind, 2, given->shape.values[1]));
}

static void every_spread_of_keys_is_found(void **state) {
    (void)state;
    for (spread kind = 0; kind < SPREADS; kind++) {
        check(queried, IG_DIMS(INDEXED, INDEXED), 0, kind);
        check(queried, IG_DIMS(INDEXED, INDEXED), 1, kind);
    }
    check(queried, IG_DIMS(1, 7), 0, EXTREMES);
    check(queried, IG_DIMS(255, 7), 0, EXTREMES);
    for (int other = 2; other < (int)COUNT_OF(queries); other++)
        check(queried, IG_DIMS(INDEXED, INDEXED), other, (DENSE + turn) % SPREADS);
    check(queried, IG_DIMS(129, INDEXED), 3, DENSE);
}

/* Three sums, a count and a maximum, into `choice` groups. */
static T aggregated(const trial *given) {
    ig_dims groups = IG_DIMS(given->choice);
    T key = noise_tensor(given->device, IG_I32, given->shape, 3, (uint64_t)given->choice);
    T x = input(given, 1, 0), zeros = ig_zeros(given->device, given->dtype, groups);
    T columns[] = {
        ig_scatter_add(zeros, 0, key, x), ig_scatter_add(zeros, 0, key, ig_mul(x, x)),
        ig_scatter(zeros, 0, key, x, IG_UPDATE_MAX),
        ig_scatter_add(ig_zeros(given->device, IG_I64, groups), 0, key, ig_cast(x, IG_I64)),
        ig_bincount(key, given->choice)};
    for (size_t k = 0; k < COUNT_OF(columns); k++) columns[k] = ig_cast(columns[k], IG_I64);
    return ig_cat(0, columns, COUNT_OF(columns));
}

static void aggregates_by_one_key(void **state) {
    (void)state;
    check(aggregated, IG_DIMS(100003), 0, 7);
    check(aggregated, IG_DIMS(100003), 0, 2048);
    check(aggregated, IG_DIMS(100003), 0, 20011);
    check(aggregated, IG_DIMS(20), 0, 3);
}

static int count_in_plan(program *record, trial given, const char *words) {
    char *text = kernels_of(record(&given));
    int count = 0;
    for (const char *at = text; (at = strstr(at, words)); at++) count++;
    free(text);
    return count;
}

static void scatters_share_a_kernel_while_their_bins_fit(void **state) {
    (void)state;
    if (!has_wide_atomics()) skip();
    trial given = {gpu, IG_I64, IG_DIMS(1 << 20), 0, 1024};
    assert_int_equal(count_in_plan(aggregated, given, ", by bins"), 2);
    given.choice = 4096;
    assert_int_equal(count_in_plan(aggregated, given, ", by bins"), 4);
}

static void find_sorts_nothing(void **state) {
    (void)state;
    assert_int_equal(count_in_plan(queried, (trial){gpu, IG_I64, IG_DIMS(999, 9), 0, 0}, ": sort"),
                     0);
}

int main(int count, char **words) {
    begin_trials(count, words);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spread_of_keys_is_found),
        cmocka_unit_test(aggregates_by_one_key),
        cmocka_unit_test(scatters_share_a_kernel_while_their_bins_fit),
        cmocka_unit_test(find_sorts_nothing),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    ig_context_free(context);
    return failures;
}
