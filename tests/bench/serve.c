#include "tests/bench/serve.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "tests/bench/samples.h"
#include "tests/support/tool.h"

/* Ingot 0.1.0 compiles in a child process, and then times each form of a kernel: once in the next
 * few calls, and twice more in the next few hundred. A warm-up outlasts that, for any library. */
enum { LEAST_QUIET_CALLS = 16, ENOUGH_QUIET_CALLS = 320, LONGEST_WARM_UP_SECONDS = 120 };
static const double least_quiet_seconds = 0.2; /* for a small kernel to grow hot */

typedef struct server {
    ig_context *context;
    bool on_cpu;
    recorder *record;
    void *state;
    int64_t calls;
} server;

static void check(bool succeeded) {
    if (!succeeded) die(EXIT_FAILURE, "%s", ig_error_message());
}

static const void *bytes_of(ig_tensor *tensor, size_t *size) {
    const void *bytes = ig_data(tensor, ig_dtype_of(tensor), size);
    check(bytes);
    return bytes;
}

/* On the CPU the results' bytes are borrowed too, which copies nothing. A GPU keeps its results. */
static table compute(server *self) {
    table results = self->record(self->state);
    check(ig_eval(results.column, results.count) == IG_OK);
    for (size_t k = 0; k < results.count && self->on_cpu; k++) bytes_of(results.column[k], NULL);
    self->calls++;
    return results;
}

static double timed_call(server *self) {
    int64_t start = nanoseconds();
    ig_scope scope = ig_scope_begin(self->context);
    compute(self);
    ig_scope_end(scope);
    return seconds_since(start);
}

static void answer_calls(server *self, const char *argument) {
    int64_t count = option_number("calls", argument, 1, 1000000);
    double *seconds = resize(NULL, (size_t)count, sizeof *seconds);
    for (int64_t i = 0; i < count; i++) seconds[i] = timed_call(self);
    for (int64_t i = 0; i < count; i++)
        printf("%.3f%c", seconds[i] * 1e6, i + 1 < count ? ' ' : '\n');
    free(seconds);
}

static bool has_child(void) {
    siginfo_t child;
    return waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0;
}

static bool is_warm(int64_t quiet_calls, double quiet_seconds, double allowed_seconds) {
    return quiet_calls >= LEAST_QUIET_CALLS && quiet_seconds >= least_quiet_seconds &&
           (quiet_calls >= ENOUGH_QUIET_CALLS || quiet_seconds >= allowed_seconds);
}

static void answer_warm(server *self, const char *argument) {
    double seconds = option_seconds("warm", argument);
    uint64_t compiled = ig_context_stats(self->context).kernels_compiled;
    int64_t start = nanoseconds(), quiet_start = start, quiet_call = self->calls;
    while (!is_warm(self->calls - quiet_call, seconds_since(quiet_start), seconds) &&
           seconds_since(start) < LONGEST_WARM_UP_SECONDS + seconds) {
        timed_call(self);
        uint64_t now_compiled = ig_context_stats(self->context).kernels_compiled;
        if (now_compiled == compiled && !has_child()) continue;
        compiled = now_compiled;
        quiet_start = nanoseconds();
        quiet_call = self->calls;
    }
    printf("%" PRId64 "\n", self->calls);
}

/* Takes three samples, unless that needs over three times as long. */
static void answer_time(server *self, const char *argument) {
    double seconds = option_seconds("time", argument);
    samples times = {0};
    do add_sample(&times, timed_call(self));
    while (times.sum < seconds || (times.count < 3 && times.sum < 3 * seconds));
    printf("%.4f\n", take_median(&times) * 1e6);
}

/* The weights make the sum depend on where the elements lie. */
static double weighted_sum(ig_tensor *floats) {
    size_t size;
    const double *values = bytes_of(ig_cast(floats, IG_F64), &size);
    double sum = 0;
    for (size_t i = 0; i < size / sizeof *values; i++)
        sum += fabs(values[i]) * (double)(1 + i % 251);
    return sum;
}

static void answer_digest(server *self, const char *argument) {
    (void)argument;
    ig_scope scope = ig_scope_begin(self->context);
    table results = compute(self);
    uint64_t hash = 0;
    double sum = 0;
    for (size_t k = 0; k < results.count; k++) {
        ig_dtype dtype = ig_dtype_of(results.column[k]);
        size_t size;
        const void *bytes = bytes_of(results.column[k], &size);
        if (dtype == IG_F32 || dtype == IG_F64)
            sum += weighted_sum(results.column[k]);
        else
            hash = XXH64(bytes, size, hash);
    }
    ig_scope_end(scope);
    printf("%016" PRIx64 " %.17g\n", hash, sum);
}

static void answer_save(server *self, const char *folder) {
    ig_scope scope = ig_scope_begin(self->context);
    table results = compute(self);
    for (size_t k = 0; k < results.count; k++) {
        char path[PATH_MAX + 32];
        snprintf(path, sizeof path, "%s/%zu.npy", folder, k);
        check(ig_save_npy(results.column[k], path) == IG_OK);
    }
    ig_scope_end(scope);
    printf("%" PRId64 "\n", self->calls - 1);
}

static void answer_peak(server *self, const char *argument) {
    (void)argument;
    printf("%" PRIu64 "\n", ig_context_stats(self->context).bytes_peak);
}

/* Profiles one call, with its recording. */
static void answer_profile(server *self, const char *view) {
    ig_profile *profile = ig_profile_begin(self->context);
    timed_call(self);
    check(ig_profile_write(profile,
                           strcmp(view, "kernels") == 0    ? IG_PROFILE_KERNELS
                           : strcmp(view, "timeline") == 0 ? IG_PROFILE_TIMELINE
                                                           : IG_PROFILE_SUMMARY,
                           stdout) == IG_OK);
    ig_profile_free(profile);
}

static void answer_kernels(server *self, const char *argument) {
    (void)argument;
    ig_scope scope = ig_scope_begin(self->context);
    table results = self->record(self->state);
    check(ig_write_kernels(results.column, results.count, stdout) == IG_OK);
    ig_scope_end(scope);
    self->calls++;
}

static void answer(server *self, const char *command, const char *argument) {
    static const struct {
        const char *name;
        void (*answer)(server *self, const char *argument);
    } commands[] = {{"calls", answer_calls},     {"warm", answer_warm},      {"time", answer_time},
                    {"digest", answer_digest},   {"save", answer_save},      {"peak", answer_peak},
                    {"profile", answer_profile}, {"kernels", answer_kernels}};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (strcmp(command, commands[i].name) != 0) continue;
        commands[i].answer(self, argument);
        return;
    }
    die(EXIT_USAGE, "no command is named '%s': see tests/bench/serve.h", command);
}

void serve_commands(ig_context *context, ig_device *device, recorder *record, void *state) {
    server self = {context, strcmp(ig_device_name(device), "cpu") == 0, record, state, 0};
    char line[PATH_MAX];
    while (fgets(line, sizeof line, stdin)) {
        line[strcspn(line, "\n")] = '\0';
        char *argument = line;
        const char *command = strsep(&argument, " ");
        answer(&self, command, argument ? argument : "");
        fflush(stdout);
    }
}
