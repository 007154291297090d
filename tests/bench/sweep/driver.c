#include "tests/bench/sweep/driver.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "tests/bench/sweep/services.h"
#include "tests/conformance/script.h"
#include "tests/conformance/tokens.h"
#include "tests/support/tool.h"

enum { MAX_STEPS = 8, MAX_LINKS = MAX_STEPS * MAX_ARGUMENTS };

typedef struct step {
    const op_row *row;
    op_call call;
    ig_tensor *result;
    ig_tensor **readers[MAX_LINKS]; /* the arguments of later steps that take the result */
    size_t reader_count;
} step;

static struct {
    script names;
    step steps[MAX_STEPS];
    size_t step_count;
    const service *service;
    service_call subject;
    char error[1024];
} point;

static bool check(bool passed, const char *message) {
    if (!passed && !*point.error) snprintf(point.error, sizeof point.error, "%s", message);
    return !*point.error;
}

static bool check_library(bool passed) { return check(passed, passed ? "" : ig_error_message()); }

void sweep_open(const char *device) {
    memset(&point, 0, sizeof point);
    point.subject.context = point.names.context = ig_context_new();
    point.names.device = ig_device_get(point.names.context, device);
    check_library(point.names.device);
}

void sweep_close(void) {
    for (size_t i = 0; i < point.step_count; i++) free(point.steps[i].call.rest);
    end_service(&point.subject);
    script_clear(&point.names);
    ig_context_free(point.names.context);
}

const char *sweep_error(void) { return point.error; }

void sweep_input(const char *name, const char *dtype, const char *shape, const void *data,
                 size_t size) {
    ig_dtype kind = IG_NO_DTYPE;
    ig_dims sizes = IG_NO_DIMS;
    if (!check(parse_dtype(dtype, &kind) && parse_list(shape, &sizes), "malformed input")) return;
    ig_tensor *input = ig_from_data(point.names.device, kind, sizes, data, size);
    if (!check_library(ig_eval(&input, 1) == IG_OK)) return;
    script_bind(&point.names, name, input);
    point.subject.tensor = input;
    point.subject.source = data;
}

static void link_to_earlier_step(ig_tensor **argument) {
    for (step *earlier = point.steps; earlier < point.steps + point.step_count; earlier++)
        if (earlier->result == *argument) earlier->readers[earlier->reader_count++] = argument;
}

static void link_arguments(step *next) {
    const char *signature = next->row->signature;
    for (size_t i = 0; signature[i]; i++)
        if (strchr("tmx", signature[i])) link_to_earlier_step(&next->call.arguments[i].tensor);
    for (size_t i = 0; strchr(signature, 'T') && i < next->call.rest_count; i++)
        link_to_earlier_step((ig_tensor **)next->call.rest + i);
}

void sweep_step(const char *name, const char *statement) {
    if (!check(point.step_count < MAX_STEPS, "too many steps")) return;
    point.service = find_service(statement);
    if (point.service) {
        link_to_earlier_step(&point.subject.tensor);
        begin_service(&point.subject);
        return;
    }
    step *next = &point.steps[point.step_count];
    next->row = script_parse(&point.names, statement, &next->call);
    if (!check(next->row, point.names.failure)) return;
    link_arguments(next);
    point.step_count++;
    /* This recording only gives later steps a name to refer to: each call makes its own. */
    point.subject.tensor = next->result = next->row->record(&next->call);
    if (check_library(next->result)) script_bind(&point.names, name, next->result);
}

/* Records the steps and runs the service, if any. Returns how many results are to be evaluated. */
static size_t record(ig_tensor *results[2]) {
    results[0] = results[1] = NULL;
    for (step *next = point.steps; next < point.steps + point.step_count; next++) {
        results[0] = next->row->record(&next->call);
        results[1] = next->call.second;
        for (size_t i = 0; i < next->reader_count; i++) *next->readers[i] = results[0];
    }
    if (!point.service) return results[1] ? 2 : 1;
    point.subject.result = NULL;
    check_library(point.service->run(&point.subject));
    results[0] = point.subject.result;
    return results[0] ? 1 : 0;
}

double sweep_run(int calls) {
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (int call = 0; call < calls && !*point.error; call++) {
        ig_scope scope = ig_scope_begin(point.names.context);
        ig_tensor *results[2];
        size_t count = record(results);
        if (count) check_library(ig_eval(results, count) == IG_OK);
        ig_scope_end(scope);
        point.subject.serial++;
    }
    clock_gettime(CLOCK_MONOTONIC, &end);
    return (double)(end.tv_sec - start.tv_sec) + (double)(end.tv_nsec - start.tv_nsec) * 1e-9;
}

uint64_t sweep_compiled(void) { return ig_context_stats(point.names.context).kernels_compiled; }

void sweep_write_kernels(void) {
    ig_scope scope = ig_scope_begin(point.names.context);
    ig_tensor *results[2];
    size_t count = record(results);
    if (count) check_library(ig_write_kernels(results, count, stdout) == IG_OK);
    fflush(stdout);
    ig_scope_end(scope);
}

uint64_t sweep_digest(const void *data, size_t size, uint64_t earlier) {
    return XXH3_64bits_withSeed(data, size, earlier);
}

uint64_t sweep_result_digest(void) {
    ig_scope scope = ig_scope_begin(point.names.context);
    ig_tensor *results[2];
    point.subject.serial = 0;
    size_t count = record(results), size;
    uint64_t digest = count ? 0 : sweep_digest(point.subject.output, point.subject.size, 0);
    for (size_t i = 0; i < count; i++) {
        const void *bytes = ig_data(results[i], ig_dtype_of(results[i]), &size);
        if (check_library(bytes)) digest = sweep_digest(bytes, size, digest);
    }
    ig_scope_end(scope);
    return digest;
}
