/* Loops take the memory of a few states and the time of their work, with no ig_eval to help. */
#include "tests/support/runtime.h"

enum { KIB = 1 << 10, SIDE = 128, AREA = SIDE * SIDE, STATE_BYTES = AREA * sizeof(int32_t) };
enum { STEPS = SANITIZED ? 60 : 300, MOST_VARIABLES = 200 };

/* How a program carries its state and when it reads. */
typedef enum style {
    STEPPED, /* evaluates all variables at every step: the measure for the others */
    NEVER_READS,
    READS_IN_THE_SCOPE,
    READS_AFTER_THE_SCOPE,
    READS_LATER, /* with ig_read_async */
    RETAINS,     /* ig_retain and ig_release in place of ig_assign, and reads every variable */
    STYLES
} style;

typedef struct loop {
    const char *name;
    int64_t variable_count;
    void (*step)(int number);
    int64_t rows[3];      /* of the first variables; the rest are like the third */
    int64_t spare_states; /* the peak may pass the stepped loop's by this many of the largest */
} loop;

static style current;
static ig_tensor *variables[MOST_VARIABLES], *history[STEPS];

static void set(int variable, ig_tensor *value) {
    if (current == RETAINS) {
        ig_release(variables[variable]);
        variables[variable] = ig_retain(value);
    } else {
        assert_int_equal(ig_assign(&variables[variable], value), IG_OK);
    }
}

static ig_tensor *row_of(ig_tensor *x, int row) { return ig_slice_dim(x, 0, row, row + 1, 1); }

static ig_tensor *with_row(ig_tensor *x, int row, ig_tensor *value) {
    return ig_slice_assign(x, IG_SLICES({row, row + 1, 1}), value);
}

static ig_tensor *noise(int64_t rows, int seed) {
    ig_tensor *ramp = ig_reshape(ig_arange(cpu, IG_I32, 0, rows * SIDE, 1), IG_DIMS(rows, SIDE));
    return ig_bitwise_xor_scalar(ig_mul_scalar(ramp, 40503), seed);
}

static ig_tensor *from_host(int seed) {
    static int32_t data[AREA];
    for (int i = 0; i < AREA; i++) data[i] = i ^ seed;
    return ig_from_data(cpu, IG_I32, IG_DIMS(SIDE, SIDE), data, sizeof data);
}

static ig_tensor *blurred(ig_tensor *x) {
    ig_tensor *across = ig_add(ig_roll(x, 1, 1), ig_roll(x, 1, -1));
    return ig_add(ig_mul_scalar(x, 3), ig_bitwise_xor(across, ig_roll(x, 0, 1)));
}

static ig_tensor *columns(ig_tensor *x) { return ig_sum_dim(x, 0, IG_I32); }

static void cache_with_a_total(int step) {
    set(1, with_row(variables[1], step % SIDE, noise(1, step)));
    set(0, ig_add(variables[0], row_of(variables[1], step % SIDE)));
}

static void ring_buffer(int step) {
    ig_tensor *leaving = row_of(variables[1], step % SIDE), *entering = noise(1, step);
    set(1, with_row(variables[1], step % SIDE, entering));
    set(0, ig_sub(ig_add(variables[0], entering), leaving));
}

/* The row reaches the total through a broadcast, and is the next step's update too. */
static void cache_with_a_spread_total(int step) {
    set(1, with_row(variables[1], step % SIDE, variables[0]));
    ig_tensor *row = row_of(variables[1], (step + 1) % SIDE);
    set(2, ig_sub(variables[2], row));
    set(0, row);
}

static void caches_that_feed_each_other(int step) {
    ig_tensor *x = variables[0];
    for (int i = 1; i < 5; i++) {
        set(i, with_row(variables[i], step % SIDE, ig_add_scalar(x, i)));
        x = ig_bitwise_xor(x, columns(ig_slice_dim(variables[i], 0, 0, step % SIDE + 1, 1)));
    }
    set(0, x);
}

static void cache_with_an_archive(int step) {
    ig_tensor *leaving = row_of(variables[1], step % SIDE);
    set(1, with_row(variables[1], step % SIDE, noise(1, step)));
    set(2, with_row(variables[2], step % SIDE, leaving));
    set(0, ig_add(variables[0], leaving));
}

static void histogram_with_a_probe(int step) {
    ig_tensor *rows = ig_full(cpu, IG_I32, IG_DIMS(1), step * 7 % SIDE);
    set(1, ig_select_add(variables[1], 0, rows, noise(1, step)));
    set(0, ig_add(variables[0], ig_select(variables[1], 0, rows)));
}

static void sliding_window(int step) {
    ig_tensor *parts[] = {ig_slice_dim(variables[1], 0, 1, IG_END, 1), noise(1, step)};
    set(1, ig_cat(0, parts, 2));
    set(0, ig_add(columns(variables[1]), variables[0]));
}

static void grid_with_two_moments(int step) {
    (void)step;
    set(0, blurred(variables[0]));
    set(1, ig_add(variables[1], variables[0]));
    set(2, ig_add(ig_mul(variables[0], variables[0]), ig_mul_scalar(variables[2], 3)));
}

static void grid_with_a_residual(int step) {
    (void)step;
    ig_tensor *next = blurred(variables[1]);
    set(0, ig_add(variables[0], columns(ig_abs(ig_sub(next, variables[1])))));
    set(1, next);
}

static void leapfrog(int step) {
    (void)step;
    ig_tensor *next = ig_sub(blurred(variables[0]), variables[1]);
    set(1, variables[0]);
    set(0, next);
}

static void grid_with_a_history(int step) {
    set(0, blurred(variables[0]));
    history[step] = ig_retain(ig_sum(ig_cumsum(variables[0], 0, IG_I32), IG_I32));
}

static void powers_with_a_probe(int step) {
    (void)step;
    set(1, ig_add_scalar(ig_matmul(variables[1], variables[2], IG_I32), 1));
    set(0, ig_add(variables[0], row_of(variables[1], 0)));
}

static void history_in_a_tensor(int step) {
    set(1, blurred(variables[1]));
    set(0, with_row(variables[0], step % 4, columns(variables[1])));
}

static void batches_from_the_host(int step) {
    ig_tensor *batch = from_host(step);
    set(0, ig_add(variables[0], columns(batch)));
    set(1, ig_maximum(batch, variables[1]));
}

static void large_temporaries(int step) {
    ig_tensor *sorted = ig_sort(ig_add(noise(SIDE, step), variables[1]), 1, IG_ASCENDING);
    set(0, ig_add(row_of(sorted, 3), variables[0]));
}

static void coupled_variables(int step) {
    (void)step;
    ig_tensor *next[MOST_VARIABLES];
    for (int i = 0; i < MOST_VARIABLES; i++)
        next[i] = ig_add(variables[i], ig_bitwise_xor(variables[(i + 1) % MOST_VARIABLES],
                                                      variables[(i + 77) % MOST_VARIABLES]));
    for (int i = 0; i < MOST_VARIABLES; i++) set(i, next[i]);
}

static void wide_step(int step) {
    ig_tensor *votes[100], *x = noise(1, step % 2);
    for (int i = 0; i < 100; i++) votes[i] = ig_cast(ig_greater_scalar(x, i << 14), IG_I32);
    set(0, ig_add(variables[0], columns(ig_cat(0, votes, 100))));
}

static const loop loops[] = {
    {"cache with a total", 2, cache_with_a_total, {1, SIDE}, 2},
    {"cache with a spread total", 3, cache_with_a_spread_total, {1, SIDE, 2}, 3},
    {"ring buffer", 2, ring_buffer, {1, SIDE}, 2},
    {"caches that feed each other", 5, caches_that_feed_each_other, {1, SIDE, SIDE}, 4},
    {"cache with an archive", 3, cache_with_an_archive, {1, SIDE, SIDE}, 3},
    {"histogram with a probe", 2, histogram_with_a_probe, {1, SIDE}, 2},
    {"sliding window", 2, sliding_window, {1, SIDE}, 3},
    {"grid with two moments", 3, grid_with_two_moments, {SIDE, SIDE, SIDE}, 10},
    {"grid with a residual", 2, grid_with_a_residual, {1, SIDE}, 4},
    {"leapfrog", 2, leapfrog, {SIDE, SIDE}, 6},
    {"grid with a history", 1, grid_with_a_history, {SIDE}, 4},
    {"powers with a probe", 3, powers_with_a_probe, {1, SIDE, SIDE}, 4},
    {"history in a tensor", 2, history_in_a_tensor, {4, SIDE}, 4},
    {"batches from the host", 2, batches_from_the_host, {1, SIDE}, 5},
    {"large temporaries", 2, large_temporaries, {1, SIDE}, 3},
    {"coupled variables", MOST_VARIABLES, coupled_variables, {1, 1, 1}, 4},
    {"wide step", 1, wide_step, {1}, 4},
};

typedef struct outcome {
    uint64_t checksum, peak, kernels, heap;
} outcome;

static int32_t total_of(ig_tensor *x) {
    int32_t total;
    ig_tensor *sum = ig_sum(x, IG_I32);
    ig_status status = current == READS_LATER
                           ? ig_future_wait(ig_read_async(sum, IG_I32, &total, sizeof total))
                           : ig_read(sum, IG_I32, &total, sizeof total);
    assert_int_equal(status, IG_OK);
    return total;
}

static void take_a_step(const loop *each, int step) {
    ig_scope scope = ig_scope_begin(context);
    each->step(step);
    if (current == READS_IN_THE_SCOPE || current == READS_LATER) total_of(variables[0]);
    for (int i = 0; current == RETAINS && i < each->variable_count; i++) total_of(variables[i]);
    ig_scope_end(scope);
    scope = ig_scope_begin(context);
    if (current == READS_AFTER_THE_SCOPE) total_of(variables[0]);
    if (current == STEPPED) {
        assert_int_equal(ig_eval(variables, (size_t)each->variable_count), IG_OK);
        if (history[step]) assert_int_equal(evaluate(history[step]), IG_OK);
    }
    ig_scope_end(scope);
}

static outcome run(const loop *each, style how) {
    close_context(NULL);
    open_context(NULL);
    current = how;
    memset(history, 0, sizeof history);
    uint64_t heap = heap_bytes();
    ig_scope scope = ig_scope_begin(context);
    for (int i = 0; i < each->variable_count; i++)
        variables[i] = ig_retain(noise(each->rows[i < 3 ? i : 2], i));
    ig_scope_end(scope);
    for (int step = 0; step < STEPS; step++) take_a_step(each, step);
    outcome result = {.heap = heap_bytes() - heap};
    for (int i = 0; i < each->variable_count; i++)
        result.checksum = result.checksum * 31 + (uint32_t)total_of(variables[i]);
    for (int step = STEPS - 1; step >= 0 && history[step]; step--) total_of(history[step]);
    result.kernels = stats().kernels_run;
    result.peak = stats().bytes_peak;
    return result;
}

static void every_style_costs_about_what_stepping_does(void **state) {
    (void)state;
    for (const loop *each = loops; each < loops + sizeof loops / sizeof *loops; each++) {
        outcome stepped = run(each, STEPPED);
        for (style how = NEVER_READS; how < STYLES; how++) {
            outcome got = run(each, how);
            uint64_t reads = how == RETAINS ? (uint64_t)each->variable_count : 1;
            uint64_t spare = (uint64_t)each->spare_states * STATE_BYTES;
            /* A deferred read overwrites nothing, so it copies each cache. */
            uint64_t copies = how == READS_LATER ? 2 : 1;
            if (got.checksum != stepped.checksum || got.peak > copies * stepped.peak + spare ||
                got.kernels > copies * stepped.kernels * 3 / 2 + 2 * reads * STEPS ||
                got.heap > 32 * KIB * KIB)
                fail_msg(
                    "%s, in style %d: a peak of %zu bytes and %zu kernels, against %zu and %zu",
                    each->name, how, (size_t)got.peak, (size_t)got.kernels, (size_t)stepped.peak,
                    (size_t)stepped.kernels);
        }
    }
}

static void steady_backlogs_share_a_plan(void **state) {
    (void)state;
    current = NEVER_READS;
    for (int i = 0; i < MOST_VARIABLES; i++) variables[i] = ig_retain(noise(1, i));
    for (int step = 0; step < 200; step++) take_a_step(&(loop){.step = coupled_variables}, step);
    assert_in_range(stats().plans_built, 1, 3);
}

/* Each layer updates its cache, and a token has more ops than ig_assign leaves pending. */
static uint64_t kernels_for_tokens(style how) {
    enum { LAYERS = 30, TOKENS = 6 };
    current = how;
    ig_tensor *weights = from_host(1), *x = counting(cpu, SIDE);
    for (int i = 0; i < LAYERS; i++) variables[i] = ig_retain(from_host(i));
    uint64_t before = stats().kernels_run;
    for (int token = 0; token < TOKENS; token++) {
        ig_scope scope = ig_scope_begin(context);
        ig_tensor *h = ig_reshape(x, IG_DIMS(1, SIDE));
        for (int i = 0; i < LAYERS; i++) {
            set(i, with_row(variables[i], token, ig_matmul(h, weights, IG_I32)));
            h = ig_matmul(ig_add(h, columns(variables[i])), weights, IG_I32);
            for (int op = 0; op < 30; op++) h = ig_bitwise_xor_scalar(ig_mul_scalar(h, 3), op);
        }
        variables[LAYERS] = h;
        if (how == STEPPED) assert_int_equal(ig_eval(variables, LAYERS + 1), IG_OK);
        if (how != NEVER_READS) assert_int_equal(evaluate(h), IG_OK);
        ig_scope_end(scope);
    }
    assert_int_equal(ig_eval(variables, LAYERS), IG_OK);
    return stats().kernels_run - before;
}

static void layers_run_once(void **state) {
    (void)state;
    uint64_t least = kernels_for_tokens(STEPPED);
    const style styles[] = {NEVER_READS, READS_IN_THE_SCOPE, RETAINS};
    for (int i = 0; i < 3; i++)
        assert_in_range(kernels_for_tokens(styles[i]), 1, least + least / 20);
}

static void a_returned_history_holds_no_states(void **state) {
    (void)state;
    ig_tensor *x = from_host(0);
    for (int step = 0; step < STEPS; step++) {
        ig_scope scope = ig_scope_begin(context);
        ig_assign(&x, ig_add(blurred(x), from_host(step)));
        if (step > STEPS / 2) assert_int_equal(evaluate(x), IG_OK);
        history[step] = ig_scope_return(scope, ig_max(x));
    }
    assert_int_equal(evaluate(ig_stack(0, history, STEPS)), IG_OK);
    assert_in_range(stats().bytes_peak, 0, 16 * STATE_BYTES);
}

static void deferred_reads_do_not_copy_a_log_beside_them(void **state) {
    (void)state;
    ig_scope scope = ig_scope_begin(context);
    ig_tensor *x = ig_retain(from_host(0)), *log = ig_retain(noise(16 * SIDE, 0));
    assert_int_equal(evaluate(log), IG_OK);
    ig_scope_end(scope);
    current = READS_LATER;
    for (int step = 0; step < 8; step++) {
        scope = ig_scope_begin(context);
        ig_assign(&x, ig_neg(x));
        ig_assign(&log, with_row(log, step, columns(x)));
        total_of(x);
        ig_scope_end(scope);
    }
    assert_int_equal(evaluate(log), IG_OK);
    assert_in_range(stats().bytes_peak, 0, 2 * ig_byte_count(log) - 1);
}

static void a_second_pass_over_a_chain_stores_few_of_its_states(void **state) {
    (void)state;
    ig_tensor *x = from_host(0);
    for (int step = 0; step < STEPS; step++) history[step] = ig_max(x = blurred(x));
    assert_int_equal(evaluate(x), IG_OK);
    assert_int_equal(ig_eval(history, STEPS), IG_OK);
    assert_in_range(stats().bytes_peak, 0, 16 * STATE_BYTES);
}

static void what_is_vast_or_free_is_not_stored_unasked(void **state) {
    (void)state;
    ig_tensor *x = counting(cpu, 4096), *spread_out = x;
    ig_assign(&x, ig_neg(x));
    ig_assign(&spread_out, ig_expand(x, IG_DIMS(4096, 4096)));
    ig_tensor *products = ig_retain(ig_mul(ig_unsqueeze(x, 1), spread_out));
    assert_reads(ig_max(products), 4095 * 4095);
    assert_in_range(stats().bytes_peak, 0, STATE_BYTES * 2);
}

static void a_read_through_an_update_overwrites_what_nothing_else_holds(void **state) {
    (void)state;
    ig_scope scope = ig_scope_begin(context);
    ig_tensor *x = ig_scope_return(scope, with_row(from_host(0), 0, noise(1, 0)));
    assert_int_equal(evaluate(ig_max(x)), IG_OK);
    assert_in_range(stats().bytes_peak, 0, 2 * STATE_BYTES - 1);
}

static void other_variables_never_fail_a_read(void **state) {
    (void)state;
    ig_device *device = open_remote(0);
    ig_tensor *small = VECTOR(device, 1), *large = ig_zeros(device, IG_I32, IG_DIMS(AREA));
    ig_assign(&small, ig_neg(small));
    ig_assign(&large, ig_add(large, small));
    remote.limit = STATE_BYTES / 2;
    assert_reads(small, -1);
    remote.limit = 0;
    assert_reads(ig_sum(large, IG_I32), -AREA);
}

/* Programs with no variables: many small results, each through a large temporary. */

enum { RESULTS = SANITIZED ? 24 : 120 };

static ig_tensor *sorted(ig_tensor *x, int i) {
    return ig_sort(ig_bitwise_xor_scalar(x, i), 1, IG_ASCENDING);
}

static ig_tensor *scanned(ig_tensor *x, int i) { return ig_cumsum(ig_add_scalar(x, i), 0, IG_I32); }

static ig_tensor *multiplied(ig_tensor *x, int i) {
    return ig_matmul(ig_add_scalar(x, i), x, IG_I32);
}

static ig_tensor *chained(ig_tensor *x, int i) {
    static ig_tensor *last;
    return last = blurred(i ? last : x);
}

static ig_tensor *first_row(ig_tensor *x) { return row_of(x, 0); }

static ig_tensor *spread(ig_tensor *x) { return ig_sub(ig_max_dim(x, 0), ig_min_dim(x, 0)); }

static ig_tensor *centred(ig_tensor *x) { return columns(ig_abs(ig_sub(x, ig_max(x)))); }

typedef enum ending { TOGETHER, REVERSED, STACKED, SUMMED, SUMMED_FROM_THE_LEFT, ENDINGS } ending;

static void finish(ig_tensor **results, ending how) {
    ig_tensor *total = results[0], *reversed[RESULTS];
    for (int i = 0; i < RESULTS; i++) reversed[i] = results[RESULTS - 1 - i];
    for (int i = 1; i < RESULTS && how >= SUMMED; i++)
        total = how == SUMMED ? ig_add(total, results[i]) : ig_add(results[i], total);
    if (how == STACKED) total = ig_cat(0, reversed, RESULTS);
    assert_int_equal(how <= REVERSED ? ig_eval(how == TOGETHER ? results : reversed, RESULTS)
                                     : evaluate(total),
                     IG_OK);
}

static void large_temporaries_die_one_by_one(void **state) {
    (void)state;
    ig_tensor *(*const makers[])(ig_tensor *, int) = {sorted, scanned, multiplied, chained};
    ig_tensor *(*const reducers[])(ig_tensor *) = {first_row, columns, spread, centred};
    for (int kind = 0; kind < 4 * 4 * 2 * ENDINGS; kind++) {
        close_context(NULL);
        open_context(NULL);
        bool makes_all_first = kind / 16 % 2;
        ig_tensor *x = from_host(1), *results[RESULTS];
        for (int i = 0; i < RESULTS; i++) {
            results[i] = makers[kind % 4](x, i);
            if (!makes_all_first) results[i] = reducers[kind / 4 % 4](results[i]);
        }
        for (int i = 0; makes_all_first && i < RESULTS; i++)
            results[i] = reducers[kind / 4 % 4](results[i]);
        finish(results, kind / 32);
        if (stats().bytes_peak > 12 * STATE_BYTES)
            fail_msg("kind %d: a peak of %zu states", kind,
                     (size_t)stats().bytes_peak / STATE_BYTES);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RUNTIME_TEST(every_style_costs_about_what_stepping_does),
        RUNTIME_TEST(steady_backlogs_share_a_plan),
        RUNTIME_TEST(layers_run_once),
        RUNTIME_TEST(a_returned_history_holds_no_states),
        RUNTIME_TEST(deferred_reads_do_not_copy_a_log_beside_them),
        RUNTIME_TEST(a_second_pass_over_a_chain_stores_few_of_its_states),
        RUNTIME_TEST(what_is_vast_or_free_is_not_stored_unasked),
        RUNTIME_TEST(a_read_through_an_update_overwrites_what_nothing_else_holds),
        RUNTIME_TEST(other_variables_never_fail_a_read),
        RUNTIME_TEST(large_temporaries_die_one_by_one),
    };
    setenv("INGOT_THREADS", "2", 1); /* each thread's workspace counts towards the peak */
    return cmocka_run_group_tests(tests, NULL, NULL);
}
