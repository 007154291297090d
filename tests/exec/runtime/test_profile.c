/* Profiles, timelines and dumps, on the device that INGOT_DEVICE names. Nothing here depends on how
 * long something takes: only on how the time that it took is accounted for. */
#include <glob.h>
#include <math.h>
#include <signal.h>
#include <sys/wait.h>

#include "exec/io/json.h"
#include "exec/runtime/profile/dump.h"
#include "graph/core/utf8.h"
#include "tests/support/folder.h"
#include "tests/support/runtime.h"

static char text[1 << 20];

static int occurrences(const char *whole, const char *part) {
    int count = 0;
    for (; (whole = strstr(whole, part)); whole++) count++;
    return count;
}

#define assert_shows(whole, part)                                                                  \
    do {                                                                                           \
        if (!strstr(whole, part)) fail_msg("\"%s\" is not in:\n%.4000s", part, whole);             \
    } while (0)

static ig_device *device(void) { return ig_device_get(context, NULL); }

static const char *written(ig_profile *profile, ig_profile_view view) {
    FILE *stream = fmemopen(text, sizeof text, "w");
    assert_int_equal(ig_profile_write(profile, view, stream), IG_OK);
    fclose(stream);
    return text;
}

static const char *written_by(ig_status (*write)(ig_tensor *const *, size_t, FILE *),
                              ig_tensor *x) {
    FILE *stream = fmemopen(text, sizeof text, "w");
    assert_int_equal(write(&x, 1, stream), IG_OK);
    fclose(stream);
    return text;
}

static ig_tensor *scrambled(int64_t count) {
    ig_tensor *x =
        ig_remainder_scalar(ig_mul_scalar(ig_arange(device(), IG_I32, 0, count, 1), 7919), 100003);
    assert_int_equal(evaluate(x), IG_OK);
    return x;
}

/* The time at the start of a line, as "12.5 us", in nanoseconds; or NaN. */
static double time_at(const char *line) {
    char *unit;
    double number = strtod(line + strspn(line, " -"), &unit);
    const char *scale = unit[0] == ' ' && unit[1] ? strchr("nums", unit[1]) : NULL;
    if (!scale || !strchr(unit, '%') || strchr(unit, '%') - unit > 10) return NAN;
    return (line[strspn(line, " ")] == '-' ? -number : number) *
           pow(1000, (double)(strlen("nums") - strlen(scale)));
}

/* Of the lines under a heading that start with a time at `column`, but for indented labels. */
static double sum_of_table(const char *heading, int column) {
    enum { LABEL_COLUMN = 30 };
    double sum = 0;
    const char *line = strstr(text, heading);
    assert_non_null(line);
    while (*(line = strchr(line, '\n') + 1) > '\n' && strncmp(line, " total", 6) != 0)
        if (!isnan(time_at(line + column)) && (column || line[LABEL_COLUMN] != ' '))
            sum += time_at(line + column);
    return sum;
}

static void assert_tables_add_up(const ig_profile *profile) {
    double wall = (double)(profile->end - profile->start - profile->profiling_nanoseconds);
    assert_true(fabs(time_at(strstr(text, " total ") + 6) / wall - 1) < 0.01);
    assert_true(fabs(sum_of_table("tier", 6) / wall - 1) < 0.02);
    assert_true(fabs(sum_of_table("by kind", 0) / wall - 1) < 0.02);
    if (strstr(text, "by label")) assert_true(fabs(sum_of_table("by label", 0) / wall - 1) < 0.02);
}

static double nanoseconds_for(const ig_profile *profile, const char *label) {
    double sum = 0;
    for (const ig_share *share = profile->shares; share; share = share->hh.next)
        if (strcmp(share->key.path->text, label) == 0) sum += share->nanoseconds;
    return sum;
}

static void assert_is_json(const char *json_text) {
    ig_json json;
    assert_true(ig_is_utf8(json_text));
    assert_int_equal(ig_json_parse(&json, json_text, strlen(json_text)), IG_JSON_OK);
    assert_non_null(ig_json_member(&json, json.tokens, "traceEvents", JSMN_ARRAY));
    free(json.tokens);
}

static void a_profile_covers_the_work_of_every_call_in_it(void **state) {
    (void)state;
    static int32_t out[4096];
    ig_tensor *x = scrambled(4096), *input = ig_placeholder(device(), IG_I32, IG_DIMS(4096));
    ig_function *function = ig_capture(&input, 1, (ig_tensor *[]){ig_popcount(input)}, 1);
    uint64_t before = stats().kernels_run;
    ig_profile *profile = ig_profile_begin(context);
    ig_tensor *values = ig_name(ig_unique(x), "values");
    assert_int_equal(evaluate(ig_searchsorted(values, x, IG_LEFT)), IG_OK);
    ig_scope scope = ig_name_scope(ig_scope_begin(context), "captured");
    for (int turn = 0; turn < 3; turn++) assert_non_null(ig_call(function, &x, 1));
    ig_scope_end(scope);
    ig_future *future = ig_read_async(ig_cumsum(x, 0, IG_I32), IG_I32, out, sizeof out);
    const char *parts[] = {"sort of i32 [4096]",
                           "listing a mask",
                           "calls popcount\n",
                           "calls cumsum",
                           "planning",
                           "recording",
                           "% "};
    written(profile, IG_PROFILE_KERNELS);
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) assert_shows(text, parts[i]);
    assert_int_equal(occurrences(text, "searchsorted x") + occurrences(text, "unique x") +
                         occurrences(text, "calls sort"),
                     0);
    assert_int_equal(profile->kernels, stats().kernels_run - before);
    assert_tables_add_up(profile);
    for (const ig_row *row = profile->rows; row; row = row->hh.next) {
        if (strcmp(row->kind, "popcount") == 0) assert_int_equal(row->runs, 3);
        if (!strstr(row->title, "sort of") && !strstr(row->title, "listing")) continue;
        assert_string_equal(row->kind, "unique");
        assert_string_equal(row->shares->key.path->text, "values");
    }
    assert_true(nanoseconds_for(profile, "captured") > 0);
    assert_int_equal(ig_future_wait(future), IG_OK);
}

static void a_profile_of_one_eval_says_what_it_missed(void **state) {
    (void)state;
    ig_tensor *x = scrambled(100);
    assert_shows(written_by(ig_write_profile, ig_unique(x)), "unique did some of its work");
    assert_null(strstr(written_by(ig_write_profile, ig_neg(x)), "unique"));
}

static void a_matmul_shows_its_shapes_dtypes_and_inputs(void **state) {
    (void)state;
    ig_tensor *x = ig_ones(device(), IG_U8, IG_DIMS(32, 64)),
              *w = ig_ones(device(), IG_I8, IG_DIMS(64, 48));
    assert_int_equal(ig_eval((ig_tensor *[]){x, ig_name(w, "weights")}, 2), IG_OK);
    assert_shows(written_by(ig_write_profile, ig_matmul(x, w, IG_I32)),
                 "matmul u8 [32, 64] x i8 [64, 48] to i32");
    assert_shows(text, "reads weights");
    assert_shows(text, "for reading weights");
    assert_true(strstr(text, "% memory") || strstr(text, "% compute"));
}

static void a_label_takes_the_work_since_the_labels_before_it(void **state) {
    (void)state;
    ig_tensor *x = scrambled(1000);
    ig_profile *profile = ig_profile_begin(context);
    ig_tensor *cheap = ig_name(ig_add_scalar(x, 1), "cheap"), *costly = cheap;
    for (int turn = 0; turn < 8; turn++) costly = ig_div(ig_mul(costly, x), cheap);
    assert_int_equal(evaluate(ig_neg(ig_name(costly, "costly"))), IG_OK);
    assert_shows(written(profile, IG_PROFILE_KERNELS), "for costly ~9");
    assert_true(nanoseconds_for(profile, "costly") > 20 * nanoseconds_for(profile, "cheap"));
    assert_true(nanoseconds_for(profile, "cheap") > 0 && nanoseconds_for(profile, "") > 0);
    assert_tables_add_up(profile);
}

static bool is_estimate(const char *ending) {
    const char *line = strstr(strstr(text, "by label"), ending);
    assert_non_null(line);
    for (; *line != '\n'; line--)
        if (*line == '~') return true;
    return false;
}

static void labels_that_share_a_kernel_are_marked_as_estimates(void **state) {
    (void)state;
    ig_tensor *x = ig_add_scalar(counting(cpu, 1000), 1), *wide = ig_cast(x, IG_I64);
    assert_int_equal(ig_eval((ig_tensor *[]){x, wide}, 2), IG_OK);
    ig_profile *profile = ig_profile_begin(context);
    ig_tensor *narrow = ig_name(ig_cast(ig_div(x, ig_neg(x)), IG_I64), "fused/narrow");
    assert_int_equal(evaluate(ig_name(ig_div(wide, narrow), "fused/wide")), IG_OK);
    assert_int_equal(evaluate(ig_name(ig_abs(x), "alone")), IG_OK);
    written(profile, IG_PROFILE_KERNELS);
    assert_true(is_estimate(" fused/narrow\n") && is_estimate(" fused/wide\n"));
    assert_false(is_estimate(" fused\n") || is_estimate(" alone\n"));
    assert_true(nanoseconds_for(profile, "fused/wide") >
                4 * nanoseconds_for(profile, "fused/narrow"));
}

static void a_read_counts_towards_the_tensor_that_it_reads(void **state) {
    (void)state;
    static int32_t out[4096];
    ig_tensor *x = ig_name(scrambled(4096), "old");
    ig_profile *profile = ig_profile_begin(context);
    assert_int_equal(ig_read(x, IG_I32, out, sizeof out), IG_OK);
    x = ig_name(ig_from_data(cpu, IG_I32, IG_DIMS(4096), out, sizeof out), "new");
    assert_int_equal(ig_read_into(ig_name(ig_neg(x), "negated"), IG_I32, out, IG_DIMS(1)), IG_OK);
    assert_null(strstr(written(profile, IG_PROFILE_KERNELS), "(no label)"));
    assert_true(nanoseconds_for(profile, "old") > 0 && nanoseconds_for(profile, "new") > 0);
}

static void a_function_keeps_its_labels_and_the_rest_goes_to_the_call(void **state) {
    (void)state;
    static int32_t out[4096];
    ig_tensor *x = scrambled(4096), *input = ig_placeholder(device(), IG_I32, IG_DIMS(4096));
    ig_tensor *costly = input;
    for (int turn = 0; turn < 8; turn++) costly = ig_div(costly, ig_add_scalar(input, 1));
    ig_tensor *output = ig_abs(ig_name(ig_neg(costly), "costly"));
    ig_function *function = ig_capture(&input, 1, &output, 1);
    ig_name_scope(ig_scope_begin(context), "frame");
    for (int way = 0; way < 2; way++) {
        ig_profile *profile = ig_profile_begin(context);
        ig_status status =
            way ? ig_call_into(function, &x, 1, &(ig_destination){.dtype = IG_I32, .data = out}, 1)
                : ig_read(ig_name(ig_call(function, &x, 1), "rest"), IG_I32, out, sizeof out);
        assert_int_equal(status, IG_OK);
        assert_shows(written(profile, IG_PROFILE_KERNELS), "for costly ~9");
        assert_shows(text, way ? "%, frame ~" : "%, frame/rest ~");
    }
}

static void copies_alone_do_not_pile_up_reports(void **state) {
    (void)state;
    ig_profile *profile = ig_profile_begin(context);
    for (int turn = 0; turn < 5000; turn++) assert_non_null(VECTOR(cpu, turn));
    assert_in_range(context->backlog, 0, 1 << 16);
    assert_shows(written(profile, IG_PROFILE_SUMMARY), " 5000 ");
}

static void writing_a_profile_is_not_counted_in_another(void **state) {
    (void)state;
    ig_profile *outer = ig_profile_begin(context), *inner = ig_profile_begin(context);
    assert_reads(ig_neg(VECTOR(cpu, 1)), -1);
    assert_int_equal(ig_profile_end(inner), IG_OK);
    int64_t before = ig_nanoseconds();
    written(inner, IG_PROFILE_SUMMARY);
    assert_int_equal(ig_profile_end(outer), IG_OK);
    const ig_timeline_event *last = &outer->events[outer->event_count - 1];
    assert_true(last->kind == IG_PROFILING && last->start >= before);
}

static void work_that_is_reported_late_leaves_no_negative_remainder(void **state) {
    (void)state;
    ig_profile profile = {0};
    ig_activity activities[] = {{.kind = IG_READING, .start = 80, .end = 90},
                                {.kind = IG_COPYING, .start = 10, .end = 100}};
    for (int k = 0; k < 2; k++)
        ig_digest(&profile, &(ig_report){.backend = ig_backend_of(cpu),
                                         .log = {.activities = &activities[k], .count = 1}});
    assert_int_equal(profile.in_library.nanoseconds - profile.in_rows.nanoseconds, 10);
    ig_profile_clear(&profile);
}

static void scopes_label_what_is_recorded_in_them(void **state) {
    (void)state;
    ig_tensor *x = VECTOR(cpu, 1);
    ig_scope outer = ig_name_scope(ig_scope_begin(context), "net");
    ig_scope plain = ig_scope_begin(context);
    ig_scope inner = ig_name_scope(ig_scope_begin(context), "first");
    ig_tensor *y = ig_name(ig_neg(x), "y");
    assert_string_equal(ig_node_of(y)->label->text, "net/first/y");
    assert_string_equal(ig_node_of(ig_name(y, NULL))->label->text, "net/first");
    ig_name_scope(inner, "second");
    assert_string_equal(ig_node_of(ig_neg(x))->label->text, "net/second");
    ig_scope_end(plain);
    ig_name_scope(inner, "ended");
    assert_string_equal(ig_node_of(ig_neg(x))->label->text, "net");
    ig_name_scope(outer, "");
    assert_null(ig_node_of(ig_neg(x))->label);
    for (int depth = 0; depth < 5000; depth++) ig_name_scope(ig_scope_begin(context), "deep");
    assert_in_range(strlen(ig_node_of(ig_neg(x))->label->text), 256, 1024);
    assert_int_equal(ig_error_status(), IG_OK);
}

static void a_long_program_fits_one_screen(void **state) {
    (void)state;
    char label[64];
    ig_tensor *x = ig_reshape(counting(cpu, 64), IG_DIMS(8, 8));
    ig_profile *profile = ig_profile_begin(context), *inner = NULL;
    for (int token = 0; token < 200; token++) {
        ig_scope scope = ig_scope_begin(context);
        ig_tensor *y = x;
        for (int step = 0; step < 90; step++) {
            snprintf(label, sizeof label, "model/layer %d/part %d/op %d", step / 18, step / 3 % 6,
                     step % 3);
            ig_name_scope(scope, label);
            y = ig_sort(ig_pad(ig_slice_dim(y, 1, 0, 8, 1), IG_DIMS(0, 0), IG_DIMS(0, step), 0), 1,
                        IG_DESCENDING);
        }
        if (token == 7) inner = ig_profile_begin(context);
        assert_int_equal(evaluate(y), IG_OK);
        if (token == 7) assert_int_equal(ig_profile_end(inner), IG_OK);
        ig_scope_end(scope);
        assert_in_range(context->backlog, 0, 1 << 16);
    }
    assert_in_range(occurrences(written(profile, IG_PROFILE_SUMMARY), "\n"), 20, 48);
    for (const char *line = text; *line; line = strchr(line, '\n') + 1)
        assert_in_range(strcspn(line, "\n"), 0, 120);
    assert_shows(text, "model/layer");
    assert_tables_add_up(profile);
    assert_int_equal(profile->kernels, 200 * inner->kernels);
    assert_int_equal(
        occurrences(written(profile, IG_PROFILE_KERNELS), "        model/layer 4/part 5/op"), 3);
    assert_tables_add_up(profile);
}

static void the_members_of_a_region_are_timed_apart(void **state) {
    (void)state;
    ig_tensor *x = ig_reshape(counting(cpu, 1 << 21), IG_DIMS(-1, 512));
    assert_int_equal(ig_set_threads(context, 2), IG_OK);
    ig_profile *profile = ig_profile_begin(context);
    assert_int_equal(evaluate(ig_name(ig_topk(ig_name(ig_mul(x, x), "squares"), 1, 4), "best")),
                     IG_OK);
    assert_int_equal(occurrences(written(profile, IG_PROFILE_KERNELS), ", in a region"), 2);
    assert_true(nanoseconds_for(profile, "squares") > 0 && nanoseconds_for(profile, "best") > 0);
    assert_tables_add_up(profile);
    assert_shows(written(profile, IG_PROFILE_TIMELINE), "\"name\": \"region\"");
}

static void a_timeline_has_each_activity_on_its_track(void **state) {
    (void)state;
    assert_int_equal(ig_set_jit(context, IG_JIT_EAGER), IG_OK);
    assert_int_equal(ig_set_cache_dir(context, NULL), IG_OK);
    ig_tensor *x = ig_abs(ig_to_device(ig_neg(VECTOR(cpu, 1, 2)), open_remote(0)));
    ig_tensor *y = ig_name(ig_popcount(ig_to_device(x, device())), "a\"\\\n\x01\xFF %s \xC3\xA9");
    assert_is_json(written_by(ig_write_timeline, y));
    const char *parts[] = {
        "{\"name\": \"caller\"}", "{\"name\": \"remote\"}",
        "\"planning\"",           "transfer to the device",
        "transfer to the host",   "\"label\": \"a\\\"\\\\\\\\x0A\\\\x01\\\\xFF %s \xC3\xA9\""};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) assert_shows(text, parts[i]);
    if (!ig_is_host(device())) assert_shows(text, " compiler 1\"");
    if (stats().kernels_compiled)
        assert_shows(text, ig_is_host(device()) ? "\"emitting\"" : "\"compiling\"");

    int32_t out[2];
    ig_profile *profile = ig_profile_begin(context);
    ig_future *future = ig_read_async(ig_neg(x), IG_I32, out, sizeof out);
    while (!ig_future_ready(future)) sched_yield();
    assert_is_json(written(profile, IG_PROFILE_TIMELINE));
    assert_int_equal(ig_future_wait(future), IG_OK);
    assert_shows(text, "elementwise over [2]");
}

static void a_pool_logs_the_workers_that_took_part(void **state) {
    (void)state;
    assert_int_equal(ig_set_threads(context, 2), IG_OK);
    ig_tensor *x = counting(cpu, 1 << 20);
    for (int turn = 0; turn < 10000; turn++) {
        ig_scope scope = ig_scope_begin(context);
        written_by(ig_write_timeline, ig_popcount(x));
        ig_scope_end(scope);
        if (strstr(text, "cpu worker 1")) break;
    }
    assert_int_equal(occurrences(text, "\"name\": \"elementwise over [1048576]\""), 2);
}

static const char *contents_of(const folder *dumps, const char *pattern, size_t count,
                               size_t number) {
    char path[sizeof dumps->path + 32];
    glob_t files;
    snprintf(path, sizeof path, "%s/%s", dumps->path, pattern);
    assert_int_equal(glob(path, 0, NULL, &files), 0);
    assert_int_equal(files.gl_pathc, count);
    FILE *file = fopen(files.gl_pathv[number], "r");
    text[fread(text, 1, sizeof text - 1, file)] = 0;
    fclose(file);
    globfree(&files);
    return text;
}

/* A child's dump is over at once. It comes before the test that uses up the process's plans. */
static void a_child_dumps_the_plan_in_flight_but_leaves_the_timeline(void **state) {
    folder dumps = make_folder();
    assert_int_equal(ig_set_dump_dir(context, dumps.path), IG_OK);
    ig_tensor *x = VECTOR(open_remote(0), 3);
    pid_t child = fork();
    if (child == 0) {
        signal(SIGSEGV, SIG_DFL);
        int32_t out = 0;
        bool has_begun = ig_read_async(ig_neg(x), IG_I32, &out, sizeof out);
        _exit(!has_begun || close_context(state) || out != -3);
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_int_equal(ig_set_dump_dir(context, NULL), IG_OK);
    assert_shows(contents_of(&dumps, "plan-*.txt", 1, 0), "calls neg");
    assert_is_json(contents_of(&dumps, "timeline-*.json", 1, 0));
    assert_null(strstr(text, "neg"));
    remove_folder(&dumps);
}

static void the_environment_dumps_plans_a_summary_and_a_timeline(void **state) {
    folder dumps = make_folder();
    assert_fails(ig_set_dump_dir(context, "/dev/null"), IG_IO_ERROR, "Not a directory");
    close_context(state);
    setenv("INGOT_DUMP_DIR", dumps.path, 1);
    open_context(state);
    ig_tensor *x = VECTOR(cpu, 3), *input = ig_placeholder(cpu, IG_I32, IG_DIMS(1));
    ig_function *function = ig_capture(&input, 1, (ig_tensor *[]){ig_popcount(input)}, 1);
    for (int i = 0; i < 10; i++) assert_reads(ig_call(function, &x, 1), 2);
    unsetenv("INGOT_DUMP_DIR");
    int32_t out = 0;
    assert_int_equal(ig_future_wait(ig_read_async(ig_neg(x), IG_I32, &out, sizeof out)), IG_OK);
    assert_is_json(contents_of(&dumps, "timeline-*.json", 1, 0));
    assert_int_equal(occurrences(text, "\"calls\": \"popcount\""), 10);
    assert_shows(text, "\"calls\": \"neg");
    for (int i = 0; i < IG_MOST_DUMPS; i++) assert_reads(ig_add_scalar(x, i), 3 + i);

    assert_shows(contents_of(&dumps, "plan-*.dot", IG_MOST_DUMPS, 0), "GB/s, interpreter");
    assert_shows(contents_of(&dumps, "plan-*.txt", IG_MOST_DUMPS, 0), "run 8 of this plan, on cpu");
    assert_shows(text, "popcount");
    assert_shows(contents_of(&dumps, "plan-*.txt", IG_MOST_DUMPS, 1), "neg");
    assert_int_equal(ig_set_dump_dir(context, NULL), IG_OK);
    assert_shows(contents_of(&dumps, "summary-*.txt", 1, 0), "267 kernels");
    assert_int_equal(ig_set_dump_dir(context, dumps.path), IG_OK);
    remove_folder(&dumps);
    assert_reads(ig_abs(x), 3);
    assert_int_equal(ig_error_status(), IG_OK);
}

static void a_dump_stops_timing_once_its_timeline_is_full(void **state) {
    (void)state;
    folder dumps = make_folder();
    assert_int_equal(ig_set_dump_dir(context, dumps.path), IG_OK);
    ig_tensor *x = VECTOR(cpu, 3);
    assert_reads(ig_neg(x), -3);
    context->dump->events_written = IG_MOST_DUMPED_EVENTS;
    assert_reads(ig_abs(x), 3);
    assert_null(context->running_profiles);
    assert_reads(ig_popcount(x), 2);
    assert_is_json(contents_of(&dumps, "timeline-*.json", 1, 0));
    assert_shows(text, "later events are left out");
    assert_null(strstr(text, "popcount"));
    remove_folder(&dumps);
}

static void bad_arguments_and_streams_are_errors(void **state) {
    (void)state;
    FILE *full = fopen("/dev/full", "w");
    assert_refused(ig_profile_begin(NULL), "profile_begin");
    assert_fails(ig_profile_end(NULL), IG_BAD_ARGUMENT, "profile_end");
    assert_fails(ig_profile_write(NULL, IG_PROFILE_SUMMARY, full), IG_BAD_ARGUMENT,
                 "profile_write");
    ig_profile *profile = ig_profile_begin(context);
    assert_fails(ig_profile_write(profile, (ig_profile_view)3, full), IG_BAD_ARGUMENT,
                 "IG_PROFILE_KERNELS");
    assert_fails(ig_profile_write(profile, IG_PROFILE_SUMMARY, NULL), IG_BAD_ARGUMENT, "stream");
    assert_fails(ig_write_timeline((ig_tensor *[]){ig_neg(VECTOR(cpu, 1))}, 1, full), IG_IO_ERROR,
                 "write_timeline");
    assert_int_equal(ig_set_threads(context, 1), IG_OK);
    assert_fails(ig_profile_write(profile, IG_PROFILE_KERNELS, full), IG_IO_ERROR, "profile_write");
    assert_shows(written(profile, IG_PROFILE_SUMMARY), "1 kernel\n");
    ig_profile_free(NULL);
    fclose(full);
    assert_non_null(ig_profile_begin(context)); /* which the context frees */
    assert_reads(ig_neg(VECTOR(cpu, 1)), -1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RUNTIME_TEST(a_profile_covers_the_work_of_every_call_in_it),
        RUNTIME_TEST(a_profile_of_one_eval_says_what_it_missed),
        RUNTIME_TEST(a_matmul_shows_its_shapes_dtypes_and_inputs),
        RUNTIME_TEST(a_label_takes_the_work_since_the_labels_before_it),
        RUNTIME_TEST(labels_that_share_a_kernel_are_marked_as_estimates),
        RUNTIME_TEST(a_read_counts_towards_the_tensor_that_it_reads),
        RUNTIME_TEST(a_function_keeps_its_labels_and_the_rest_goes_to_the_call),
        RUNTIME_TEST(copies_alone_do_not_pile_up_reports),
        RUNTIME_TEST(writing_a_profile_is_not_counted_in_another),
        RUNTIME_TEST(work_that_is_reported_late_leaves_no_negative_remainder),
        RUNTIME_TEST(scopes_label_what_is_recorded_in_them),
        RUNTIME_TEST(a_long_program_fits_one_screen),
        RUNTIME_TEST(the_members_of_a_region_are_timed_apart),
        RUNTIME_TEST(a_timeline_has_each_activity_on_its_track),
        RUNTIME_TEST(a_pool_logs_the_workers_that_took_part),
        RUNTIME_TEST(a_child_dumps_the_plan_in_flight_but_leaves_the_timeline),
        RUNTIME_TEST(the_environment_dumps_plans_a_summary_and_a_timeline),
        RUNTIME_TEST(a_dump_stops_timing_once_its_timeline_is_full),
        RUNTIME_TEST(bad_arguments_and_streams_are_errors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
