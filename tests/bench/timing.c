#include "tests/bench/timing.h"

#include <errno.h>
#include <ftw.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "tests/bench/samples.h"
#include "tests/support/noise.h"
#include "tests/support/tool.h"

/* The rule of peers.py: fill the time, and take 5 samples unless that needs over 2 seconds. */
static bool wants_more(const samples *all, double seconds) {
    return all->sum < seconds || (all->count < 5 && all->sum < 2);
}

/* A context with empty caches, on disk too. */
typedef struct trial {
    ig_context *context;
    ig_device *device;
    char cache[PATH_MAX];
    task *work; /* or else: */
    const workload *load;
    ig_tensor *inputs[MAX_INPUTS];
    size_t input_count;
    bool captured;
    ig_function *function; /* made by the first call */
    const char *error;
} trial;

static void check(trial *self, ig_status status) {
    if (status != IG_OK && !self->error) self->error = ig_error_message();
}

static void open_trial(trial *self, const char *device) {
    const char *temporary = getenv("TMPDIR");
    self->device = open_device(device, &self->context);
    snprintf(self->cache, sizeof self->cache, "%s/ingot-bench-XXXXXX",
             temporary && *temporary ? temporary : P_tmpdir);
    if (!mkdtemp(self->cache))
        die(EXIT_FAILURE, "cannot make %s: %s", self->cache, strerror(errno));
    check(self, ig_set_cache_dir(self->context, self->cache));
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static void close_trial(trial *self) {
    ig_context_free(self->context);
    nftw(self->cache, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

/* The peers name a device without its number. */
static void begin_line(const trial *self) {
    const char *name = ig_device_name(self->device);
    printf("{\"peer\": \"%s\", \"device\": \"%.*s\"", self->captured ? "ingot-captured" : "ingot",
           (int)strcspn(name, ":"), name);
}

static bool end_line(const trial *self) {
    if (self->error) {
        printf(", \"error\": \"");
        for (const char *c = self->error; *c && *c != '\n'; c++)
            printf(*c == '"' || *c == '\\' || (unsigned char)*c < ' ' ? "\\u%04x" : "%c", *c);
        putchar('"');
    }
    puts("}");
    fflush(stdout);
    return !self->error;
}

static ig_function *capture_workload(trial *self) {
    ig_tensor *placeholders[MAX_INPUTS] = {0};
    for (size_t i = 0; i < MAX_INPUTS && self->inputs[i]; i++, self->input_count = i)
        placeholders[i] =
            ig_placeholder(self->device, ig_dtype_of(self->inputs[i]), ig_shape(self->inputs[i]));
    ig_tensor *result = self->load->record(placeholders);
    return ig_capture(placeholders, self->input_count, &result, 1);
}

static table record_trial(void *state) {
    trial *self = state;
    if (self->work) return self->work->record(self->work, self->context);
    if (!self->captured) return TABLE(self->load->record(self->inputs));
    if (!self->function) self->function = capture_workload(self);
    return TABLE(ig_call(self->function, self->inputs, self->input_count));
}

static table compute(trial *self) {
    table results = record_trial(self);
    if (!self->captured || !results.column[0]) check(self, ig_eval(results.column, results.count));
    return results;
}

/* Computes and frees the results, and returns the seconds that took. */
static double timed_call(trial *self) {
    int64_t start = nanoseconds();
    ig_scope scope = ig_scope_begin(self->context);
    compute(self);
    ig_scope_end(scope);
    return seconds_since(start);
}

/* The sum of the roots of the results' mean squares, by which the peer's are compared. */
static double norm_call(trial *self) {
    ig_scope scope = ig_scope_begin(self->context);
    table results = compute(self);
    double norm = 0;
    for (size_t k = 0; k < results.count; k++) {
        ig_tensor *x = ig_cast(results.column[k], IG_F32);
        float part = 0;
        check(self, ig_read(ig_sqrt(ig_mean(ig_mul(x, x))), IG_F32, &part, sizeof part));
        norm += (double)part;
    }
    ig_scope_end(scope);
    return norm;
}

static uint64_t digest_call(trial *self) {
    ig_scope scope = ig_scope_begin(self->context);
    ig_tensor *result = compute(self).column[0];
    size_t size;
    const void *bytes = ig_data(result, ig_dtype_of(result), &size);
    uint64_t digest = bytes ? XXH64(bytes, size, 0) : 0;
    check(self, bytes ? IG_OK : ig_error_status());
    ig_scope_end(scope);
    return digest;
}

/* Kernels grow hot one after another, so the wait starts again after each. */
static void warm_up(trial *self, double quiet_seconds) {
    uint64_t compiled = ig_context_stats(self->context).kernels_compiled;
    int64_t start = nanoseconds(), last_compile = start;
    while (!self->error && seconds_since(last_compile) < quiet_seconds &&
           seconds_since(start) < 10 * quiet_seconds) {
        timed_call(self);
        uint64_t now_compiled = ig_context_stats(self->context).kernels_compiled;
        if (now_compiled != compiled) last_compile = nanoseconds();
        compiled = now_compiled;
    }
}

static double warm_median(trial *self, const timing_options *options) {
    warm_up(self, options->warm_up);
    samples times = {0};
    while (!self->error && wants_more(&times, options->seconds))
        add_sample(&times, timed_call(self));
    return take_median(&times);
}

bool time_task(task *work, const timing_options *options) {
    trial self = {.work = work};
    open_trial(&self, options->device);
    work->prepare(work, self.device);
    double norm = norm_call(&self);
    double median = warm_median(&self, options);

    begin_line(&self);
    printf(", \"workload\": \"%s\"", work->name);
    if (!self.error) printf(", \"us\": %.3f, \"norm\": %.9g", median * 1e6, norm);
    bool passed = end_line(&self);
    close_trial(&self);
    return passed;
}

bool time_workload(const workload *load, int size, const timing_options *options) {
    trial self = {.load = load, .captured = options->captured};
    open_trial(&self, options->device);
    check(&self, make_inputs(load, size, self.device, self.inputs));

    double first = timed_call(&self);
    uint64_t digest = digest_call(&self);
    double median = warm_median(&self, options);
    if (digest_call(&self) != digest && !self.error)
        self.error = "the result changed between calls";

    begin_line(&self);
    printf(", \"workload\": \"%s\", \"size\": %d", load->name, size);
    if (!self.error)
        printf(", \"first_us\": %.0f, \"us\": %.3f, \"digest\": \"%016" PRIx64 "\"", first * 1e6,
               median * 1e6, digest);
    bool passed = end_line(&self);
    close_trial(&self);
    return passed;
}

/* Unlike a timing, this leaves the disk cache to the environment. */
static bool serve_trial(trial *self) {
    serve_commands(self->context, self->device, record_trial, self);
    ig_context_free(self->context);
    return true;
}

bool serve_task(task *work, const timing_options *options) {
    trial self = {.work = work};
    self.device = open_device(options->device, &self.context);
    work->prepare(work, self.device);
    return serve_trial(&self);
}

bool serve_workload(const workload *load, int size, const timing_options *options) {
    trial self = {.load = load, .captured = options->captured};
    self.device = open_device(options->device, &self.context);
    if (make_inputs(load, size, self.device, self.inputs) != IG_OK)
        die(EXIT_FAILURE, "%s", ig_error_message());
    return serve_trial(&self);
}

/* No two of its ops are equal, and none folds into its neighbour. */
static ig_tensor *record_chain(ig_tensor *input, int ops) {
    ig_tensor *x = input;
    for (int op = 0; op < ops; op += 2) x = ig_bitwise_xor(ig_add_scalar(x, op + 1), input);
    return x;
}

static bool time_chain(int ops, const timing_options *options) {
    trial self = {0};
    open_trial(&self, options->device);
    ig_tensor *input = noise_tensor(self.device, IG_I32, IG_DIMS(64), 1, 0);
    samples recording = {0}, freeing = {0};
    while (wants_more(&recording, options->seconds)) {
        ig_scope scope = ig_scope_begin(self.context);
        int64_t start = nanoseconds();
        check(&self, record_chain(input, ops) ? IG_OK : ig_error_status());
        add_sample(&recording, seconds_since(start));
        start = nanoseconds();
        ig_scope_end(scope);
        add_sample(&freeing, seconds_since(start));
    }

    int64_t start = nanoseconds();
    ig_scope scope = ig_scope_begin(self.context);
    ig_tensor *result = record_chain(input, ops);
    check(&self, ig_eval(&result, 1));
    ig_scope_end(scope);
    double first = seconds_since(start);

    begin_line(&self);
    printf(
        ", \"chain\": %d, \"record_ns_per_op\": %.1f, \"free_ns_per_op\": %.1f, \"first_us\": %.0f",
        ops, take_median(&recording) * 1e9 / ops, take_median(&freeing) * 1e9 / ops, first * 1e6);
    bool passed = end_line(&self);
    close_trial(&self);
    return passed;
}

bool time_chains(const timing_options *options) {
    static const int lengths[] = {100, 100000, 1000000};
    bool passed = true;
    for (size_t i = 0; i < COUNT_OF(lengths); i++) passed &= time_chain(lengths[i], options);
    return passed;
}
