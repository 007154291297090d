/* Turns a program into a case, with the reference's results, and runs that on the device. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/conformance/script.h"
#include "tests/conformance/tokens.h"
#include "tests/fuzz/program.h"
#include "tests/support/tool.h"

/* A fault in an element that a result does not use may go unseen. A device must report the
 * reference's fault only where no op on the way could have left that element out. */
typedef enum exposure { CANNOT_FAULT, MUST_SHOW_FAULT, MAY_HIDE_FAULT } exposure;

static const char *const faulting_ops[] = {"div",    "remainder", "powi",     "gather",
                                           "select", "scatter",   "bincount", NULL};
static const char *const discarding_ops[] = {"slice",   "unfold", "gather", "select",
                                             "scatter", "search", NULL};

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

static bool resolve(const program *source, script *reference, program *resolved) {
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
            if (passed && tensor_number(tokens.items[0]) >= 0)
                track_exposure(reference, tokens, exposures);
        }
        add_line(resolved, &line);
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

bool agrees(const program *source, ig_context *context, ig_device *device,
            const char *report_name) {
    script reference = {.context = context, .device = ig_device_get(context, "reference")};
    script tested = {.context = context, .device = device};
    program resolved = {0};
    bool passed = resolve(source, &reference, &resolved);
    if (report_name) {
        printf("case %s\n", report_name);
        for (size_t i = 0; i < resolved.count; i++) puts(resolved.lines[i]);
        if (!passed) printf("# the reference failed: %s\n", reference.failure);
        fflush(stdout);
    }
    /* The second run finds its plans in the cache. */
    passed = passed && run_case(&resolved, &tested, "first", report_name) &&
             run_case(&resolved, &tested, "second", report_name);
    uint64_t leaked = ig_context_stats(context).bytes_live;
    if (leaked && report_name) printf("# %" PRIu64 " bytes are still live\n", leaked);
    free_program(&resolved);
    return passed && !leaked;
}
