/* Turns a program into a case, with the reference's results, and runs that on the device. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "tests/conformance/script.h"
#include "tests/conformance/tokens.h"
#include "tests/fuzz/program.h"
#include "tests/support/tool.h"

enum {
    MOST_COPIES = 3,         /* of a program's unfused tensors, at a device's peak */
    SPARE_BYTES = 256 << 10, /* beside those, for rounding and the workspaces of kernels */
    SMALL_BYTES = 16 << 10,  /* the planner spends no kernel on being rid of a smaller variable */
    GRAPH_BYTES =
        192 << 20, /* for the pending ops and a full cache of plans, which takes 130 MiB */
};

/* A fault in an element that a result does not use may go unseen. A device must report the
 * reference's fault only where no op on the way could have left that element out. */
typedef enum exposure { CANNOT_FAULT, MUST_SHOW_FAULT, MAY_HIDE_FAULT } exposure;

static const char *const faulting_ops[] = {"div",    "remainder", "powi",     "gather",
                                           "select", "scatter",   "bincount", NULL};
static const char *const discarding_ops[] = {"slice",  "unfold", "gather", "select", "scatter",
                                             "search", "conv",   "pool",   NULL};

static bool named_like(const char *op, const char *const *parts) {
    while (*parts && !strstr(op, *parts)) parts++;
    return *parts;
}

static void track_exposure(const script *reference, token_list tokens, exposure *exposures) {
    size_t results = strcmp(tokens.items[1], "=") == 0 ? 1 : 2;
    const char *op = tokens.items[results + 1];
    exposure worst = CANNOT_FAULT;
    for (size_t i = results + 2; i < tokens.count; i++) {
        int input = tensor_number(tokens.items[i]);
        if (input >= 0 && exposures[input] > worst) worst = exposures[input];
    }
    if (worst == MUST_SHOW_FAULT && named_like(op, discarding_ops)) worst = MAY_HIDE_FAULT;
    if (worst == CANNOT_FAULT && named_like(op, faulting_ops)) worst = MUST_SHOW_FAULT;
    if (worst == MUST_SHOW_FAULT && ig_byte_count(script_find(reference, tokens.items[0])) == 0)
        worst = MAY_HIDE_FAULT;
    for (size_t i = 0; i < results; i++) exposures[tensor_number(tokens.items[i])] = worst;
}

/* Writes the statement that checks a tensor. Returns false if the reference itself fails. */
static bool state_result(text *line, const char *name, ig_tensor *tensor, exposure exposed) {
    ig_dtype dtype = ig_dtype_of(tensor);
    size_t size, width = ig_dtype_size(dtype);
    const char *bytes = ig_data(tensor, dtype, &size);
    if (!bytes) {
        append(line, "%s %s", exposed == MAY_HIDE_FAULT ? "eval" : "fault", name);
        return ig_error_status() == IG_DATA_FAULT;
    }
    bool listed = size <= 64 * width;
    append(line, "%s %s %s %s", listed ? "expect" : "digest", name, ig_dtype_name(dtype),
           format_list(ig_shape(tensor)).text);
    if (!listed) append(line, " %016" PRIx64, digest_of(dtype, bytes, size));
    for (size_t at = 0; listed && at < size; at += width)
        append(line, " %s", format_element(dtype, bytes + at).text);
    return true;
}

/* A program with the reference's results in it. */
typedef struct resolution {
    program stated;
    /* What its tensors would take if none were fused or freed. A loop's step counts once, but for
     * the data that it takes from the host, which must be kept until it is used. */
    uint64_t unfused_bytes;
    uint64_t small_bytes; /* of a loop's small variables, over all its steps */
    int64_t steps;        /* of the last loop */
} resolution;

/* A convolution is a product with its windows, which no statement names. */
static uint64_t window_bytes(const ig_tensor *result, const ig_tensor *weights) {
    ig_dims shape = ig_shape(weights);
    uint64_t outputs = (uint64_t)shape.values[shape.rank - 1];
    uint64_t count = ig_byte_count(weights) / ig_dtype_size(ig_dtype_of(weights));
    return outputs ? ig_byte_count(result) / outputs * (count / outputs) : 0;
}

static void count_bytes(resolution *self, const script *reference, token_list tokens) {
    bool is_input = named_like(tokens.items[2], (const char *[]){"noise", "data", NULL});
    uint64_t copies = is_input && reference->loop && reference->stepping != FIRST_STEP_ONLY
                          ? (uint64_t)self->steps
                          : 1;
    for (size_t i = 0; strcmp(tokens.items[i], "=") != 0; i++)
        self->unfused_bytes += copies * ig_byte_count(script_find(reference, tokens.items[i]));
    if (strcmp(tokens.items[2], "conv") == 0)
        self->unfused_bytes += window_bytes(script_find(reference, tokens.items[0]),
                                            script_find(reference, tokens.items[4]));
}

static void count_update(resolution *self, const ig_tensor *variable) {
    size_t bytes = ig_byte_count(variable);
    if (bytes < SMALL_BYTES) self->small_bytes += (uint64_t)self->steps * bytes;
}

static bool resolve(const program *source, script *reference, resolution *resolved) {
    exposure exposures[MAX_TENSORS] = {CANNOT_FAULT};
    bool passed = true;
    for (size_t i = 0; passed && i < source->count; i++) {
        token_list tokens = split_line(source->lines[i]);
        text line = {0};
        if (strcmp(tokens.items[0], "read") == 0) {
            const char *name = tokens.items[1];
            passed = state_result(&line, name, script_find(reference, name),
                                  exposures[tensor_number(name)]);
            snprintf(reference->failure, sizeof reference->failure, "%s", ig_error_message());
        } else {
            append(&line, "%s", source->lines[i]);
            passed = script_run(reference, line.chars);
        }
        if (passed && tensor_number(tokens.items[0]) >= 0) {
            track_exposure(reference, tokens, exposures);
            count_bytes(resolved, reference, tokens);
        }
        if (passed && is_update(line.chars)) {
            exposures[tensor_number(tokens.items[1])] = MAY_HIDE_FAULT;
            count_update(resolved, script_find(reference, tokens.items[1]));
        }
        if (strcmp(tokens.items[0], "loop") == 0) parse_integer(tokens.items[1], &resolved->steps);
        add_line(&resolved->stated, &line);
        free(tokens.items);
    }
    script_clear(reference);
    return passed;
}

static bool run_case(const program *resolved, script *tested, const char *which, bool report) {
    size_t done = 0;
    while (done < resolved->count && script_run(tested, resolved->lines[done])) done++;
    script_clear(tested);
    if (done < resolved->count && report)
        printf("# %s run, at `%.60s`: %s\n", which, resolved->lines[done], tested->failure);
    return done == resolved->count;
}

/* The reference shares the graph layer, so it is kept from that layer's handling of long loops by
 * evaluating each step. A loop that carries nothing over gives the same results in every step. */
static stepping stepping_for(const program *source) {
    for (size_t i = 0; i < source->count; i++)
        if (is_update(source->lines[i])) return EVALUATING_EACH_STEP;
    return FIRST_STEP_ONLY;
}

/* The most that the process has had resident, or 0 where that is not the library's doing. */
static uint64_t resident_peak(const ig_device *device) {
    struct rusage usage;
    if (SANITIZED || strcmp(ig_device_name(device), "cpu") != 0) return 0;
    return getrusage(RUSAGE_SELF, &usage) == 0 ? (uint64_t)usage.ru_maxrss << 10 : 0;
}

typedef struct footprint {
    uint64_t bound;           /* on the device's peak */
    uint64_t resident_growth; /* of the process's peak, while the device ran */
} footprint;

/* `context` is the reference's, and may be the tested script's too. */
static bool compare(const program *source, ig_context *context, script *tested,
                    const char *report_name, footprint *memory) {
    script reference = {.context = context,
                        .device = ig_device_get(context, "reference"),
                        .stepping = stepping_for(source)};
    resolution resolved = {0};
    bool passed = resolve(source, &reference, &resolved);
    if (report_name) {
        printf("case %s\n", report_name);
        for (size_t i = 0; i < resolved.stated.count; i++) puts(resolved.stated.lines[i]);
        if (!passed) printf("# the reference failed: %s\n", reference.failure);
        fflush(stdout);
    }
    uint64_t resident = resident_peak(tested->device);
    /* The second run finds its plans in the cache. */
    passed = passed && run_case(&resolved.stated, tested, "first", report_name) &&
             run_case(&resolved.stated, tested, "second", report_name);
    uint64_t leaked = ig_context_stats(tested->context).bytes_live;
    if (leaked && report_name) printf("# %" PRIu64 " bytes are still live\n", leaked);
    *memory = (footprint){MOST_COPIES * resolved.unfused_bytes + resolved.small_bytes + SPARE_BYTES,
                          resident_peak(tested->device) - resident};
    free_program(&resolved.stated);
    return passed && !leaked;
}

bool agrees(const program *source, ig_context *context, ig_device *device,
            const char *report_name) {
    return compare(source, context, &(script){.context = context, .device = device}, report_name,
                   &(footprint){0});
}

static bool is_within(uint64_t bytes, uint64_t bound, const char *what, bool report) {
    if (bytes > bound && report)
        printf("# %s took %" PRIu64 " bytes, where %" PRIu64 " are allowed\n", what, bytes, bound);
    return bytes <= bound;
}

bool agrees_in_bounded_memory(const program *source, ig_context *context, ig_device *device,
                              const char *report_name) {
    script tested = {0};
    tested.device = open_device(ig_device_name(device), &tested.context);
    footprint memory;
    bool passed = compare(source, context, &tested, report_name, &memory);
    uint64_t peak = ig_context_stats(tested.context).bytes_peak;
    ig_context_free(tested.context);
    return passed && is_within(peak, memory.bound, "tensors", report_name) &&
           is_within(memory.resident_growth, 2 * memory.bound + GRAPH_BYTES, "the process",
                     report_name);
}
