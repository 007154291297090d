/* The table of executors, and opening their devices. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "exec/runtime/context.h"

static const ig_executor *const executors[] = {&ig_cpu_executor, &ig_cuda_executor,
                                               &ig_opencl_executor, &ig_reference_executor};

enum { EXECUTOR_COUNT = sizeof executors / sizeof *executors, MOST_INDEX_DIGITS = 4 };

/* A name is an executor's, then perhaps a colon and an index. */
static const ig_executor *parse_name(const char *name, int *index) {
    size_t length = strcspn(name, ":");
    *index = 0;
    if (name[length]) {
        const char *digits = name + length + 1;
        size_t count = strspn(digits, "0123456789");
        if (count == 0 || count > MOST_INDEX_DIGITS || digits[count]) return NULL;
        *index = (int)strtol(digits, NULL, 10);
    }
    for (int row = 0; row < EXECUTOR_COUNT; row++)
        if (strncmp(executors[row]->name, name, length) == 0 && !executors[row]->name[length])
            return executors[row];
    return NULL;
}

static void write_name(char name[IG_DEVICE_NAME_SIZE], const ig_executor *executor, int index) {
    if (index)
        (void)snprintf(name, IG_DEVICE_NAME_SIZE, "%s:%d", executor->name, index);
    else
        (void)snprintf(name, IG_DEVICE_NAME_SIZE, "%s", executor->name);
}

static ig_status refuse_name(const char *op, const char *name) {
    char known[EXECUTOR_COUNT * IG_DEVICE_NAME_SIZE] = "";
    for (int row = 0, length = 0; row < EXECUTOR_COUNT; row++)
        length += snprintf(known + length, sizeof known - (size_t)length, "%s%s", row ? ", " : "",
                           executors[row]->name);
    return ig_fail(
        IG_NO_DEVICE,
        "%s: no device is named \"%.40s\"; use one of %s, with \":1\" for a second device", op,
        name, known);
}

ig_status ig_check_device_name(const char *op, const char *name) {
    int index = 0;
    return parse_name(name, &index) ? IG_OK : refuse_name(op, name);
}

ig_device *ig_device_open(ig_context *context, const ig_executor *executor, int index) {
    ig_backend *backend = calloc(1, sizeof *backend);
    if (!backend) {
        ig_fail_memory("device_get");
        return NULL;
    }
    if (executor->open(&context->host, index, &backend->state) != IG_OK) {
        free(backend);
        return NULL;
    }
    write_name(backend->name, executor, index);
    backend->device = (ig_device){
        .graph = &context->graph, .name = backend->name, .traits = &executor->target.traits};
    backend->index = index;
    backend->executor = backend->plans.executor = backend->memory.executor = executor;
    backend->plans.state = backend->memory.state = backend->state;
    backend->plans.settings = &context->host.settings;
    backend->memory.total = &context->usage;
    backend->memory.limit = UINT64_MAX;
    ig_queue_init(&backend->queue, &context->dispatcher, executor->host_memory);
    backend->next = context->backends;
    context->backends = backend;
    return &backend->device;
}

ig_device *ig_device_get(ig_context *context, const char *name) {
    if (!context) {
        ig_fail_null("device_get");
        return NULL;
    }
    if (!name) name = context->default_device;
    int index = 0;
    const ig_executor *executor = parse_name(name, &index);
    if (!executor || (executor->host_memory && index)) {
        refuse_name("device_get", name);
        return NULL;
    }
    for (ig_backend *backend = context->backends; backend; backend = backend->next)
        if (backend->executor == executor && backend->index == index) return &backend->device;
    return ig_device_open(context, executor, index);
}

const char *ig_device_name(const ig_device *device) { return device ? device->name : ""; }

size_t ig_device_list(ig_device_info *devices, size_t capacity) {
    size_t count = 0;
    for (int row = 0; row < EXECUTOR_COUNT; row++) {
        for (int index = 0;; index++, count++) {
            ig_device_info info = {0};
            if (!executors[row]->describe(index, &info)) break;
            write_name(info.name, executors[row], index);
            if (devices && count < capacity) devices[count] = info;
        }
    }
    return count;
}

ig_status ig_device_trim(ig_device *device) {
    if (!device) return ig_fail_null("device_trim");
    ig_dispatcher_retire(&ig_context_of(device)->dispatcher);
    ig_memory_trim(&ig_backend_of(device)->memory);
    return IG_OK;
}

ig_status ig_set_memory_limit(ig_device *device, uint64_t bytes) {
    if (!device) return ig_fail_null("set_memory_limit");
    ig_memory *memory = &ig_backend_of(device)->memory;
    memory->limit = bytes ? bytes : UINT64_MAX;
    return memory->held > memory->limit ? ig_device_trim(device) : IG_OK;
}

void ig_backend_fail_allocation(const ig_backend *backend, size_t bytes, const char *name) {
    char limit[64] = "";
    if (backend->memory.limit != UINT64_MAX)
        (void)snprintf(limit, sizeof limit, " and the memory limit is %" PRIu64,
                       backend->memory.limit);
    ig_fail(IG_NO_MEMORY,
            "%s: cannot allocate %zu bytes on %s, where %" PRIu64
            " are in use%s; release tensors, or work in smaller pieces",
            name, bytes, backend->name, backend->memory.held, limit);
}
