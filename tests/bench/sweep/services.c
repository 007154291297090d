#include "tests/bench/sweep/services.h"

#include <stdlib.h>
#include <string.h>

#include "tests/support/tool.h"

enum { CHAIN_STEPS = 12 /* as in services.py */ };

/* Each value of `variant` below 4^12 gives a graph of its own. */
static ig_tensor *record_chain(ig_tensor *x, uint64_t variant) {
    static ig_tensor *(*const joins[])(ig_tensor *, ig_tensor *) = {ig_bitwise_xor, ig_bitwise_or,
                                                                    ig_bitwise_and, ig_minimum};
    ig_tensor *result = x;
    for (int step = 0; step < CHAIN_STEPS; step++, variant /= COUNT_OF(joins))
        result = joins[variant % COUNT_OF(joins)](ig_add_scalar(result, step + 1), x);
    return result;
}

static bool open_context(service_call *call) {
    ig_context *context = ig_context_new();
    bool opened = ig_device_get(context, ig_device_name(ig_device_of(call->tensor)));
    ig_context_free(context);
    return opened;
}

static bool record(service_call *call) { return record_chain(call->tensor, 0); }

static bool chain(service_call *call) {
    call->result = record_chain(call->tensor, 0);
    return call->result;
}

/* Every call misses the plan cache. */
static bool plan(service_call *call) {
    call->result = record_chain(call->tensor, call->serial);
    return call->result;
}

static bool call_captured(service_call *call) {
    if (!call->function) {
        const ig_tensor *x = call->tensor;
        ig_tensor *input = ig_placeholder(ig_device_of(x), ig_dtype_of(x), ig_shape(x));
        ig_tensor *output = record_chain(input, 0);
        call->function = ig_capture(&input, 1, &output, 1);
    }
    call->result = ig_call(call->function, &call->tensor, 1);
    return call->result;
}

static bool write_dot(service_call *call) {
    ig_tensor *result = record_chain(call->tensor, 0);
    return ig_write_dot(&result, 1, IG_DOT_FUSED, call->sink) == IG_OK;
}

static bool from_data(service_call *call) {
    const ig_tensor *x = call->tensor;
    call->result =
        ig_from_data(ig_device_of(x), ig_dtype_of(x), ig_shape(x), call->source, call->size);
    return call->result;
}

static bool wrap(service_call *call) {
    const ig_tensor *x = call->tensor;
    call->result =
        ig_wrap(ig_device_of(x), ig_dtype_of(x), ig_shape(x), IG_NO_DIMS, call->source, NULL, NULL);
    return call->result;
}

static bool read_now(service_call *call) {
    return ig_read(call->tensor, ig_dtype_of(call->tensor), call->output, call->size) == IG_OK;
}

static bool read_async(service_call *call) {
    ig_tensor *x = call->tensor;
    return ig_future_wait(ig_read_async(x, ig_dtype_of(x), call->output, call->size)) == IG_OK;
}

static bool save_npy(service_call *call) { return ig_save_npy(call->tensor, call->path) == IG_OK; }

static bool load_npy(service_call *call) {
    if (call->serial == 0 && !save_npy(call)) return false;
    call->result = ig_load_npy(ig_device_of(call->tensor), call->path);
    return call->result;
}

/* Out and back in, since the peers do both in one call. */
static bool dlpack(service_call *call) {
    call->result = ig_from_dlpack(call->context, ig_to_dlpack(call->tensor));
    return call->result;
}

static const service services[] = {
    {"context", open_context},
    {"record", record},
    {"chain", chain},
    {"plan", plan},
    {"write_dot", write_dot},
    {"from_data", from_data},
    {"wrap", wrap},
    {"read", read_now},
    {"read_async", read_async},
    {"call", call_captured},
    {"save_npy", save_npy},
    {"load_npy", load_npy},
    {"dlpack", dlpack},
};

const service *find_service(const char *name) {
    for (size_t i = 0; i < COUNT_OF(services); i++)
        if (strcmp(name, services[i].name) == 0) return &services[i];
    return NULL;
}

void begin_service(service_call *call) {
    call->size = ig_byte_count(call->tensor);
    call->output = memset(resize(NULL, call->size, 1), 0, call->size);
    call->files = make_folder();
    snprintf(call->path, sizeof call->path, "%s/x.npy", call->files.path);
    call->sink = fopen("/dev/null", "w");
    if (!call->sink) die(EXIT_FAILURE, "cannot open /dev/null");
}

void end_service(service_call *call) {
    free(call->output);
    if (call->sink) fclose(call->sink);
    if (*call->path) remove_folder(&call->files);
}
