/* Contexts and devices, as the runtime sees them. */
#ifndef INGOT_EXEC_RUNTIME_CONTEXT_H
#define INGOT_EXEC_RUNTIME_CONTEXT_H

#include "exec/runtime/device/cache.h"
#include "exec/runtime/device/memory.h"
#include "exec/runtime/device/queue.h"
#include "exec/runtime/trace/walk.h"
#include "graph/core/graph.h"
#include "ingot/read.h"

enum { IG_DEVICE_NAME_SIZE = sizeof((ig_device_info){0}.name) };

extern const ig_executor ig_cpu_executor, ig_cuda_executor, ig_opencl_executor,
    ig_reference_executor;

/* An opened device. */
typedef struct ig_backend {
    ig_device device;
    const ig_executor *executor;
    void *state;
    int index;
    char name[IG_DEVICE_NAME_SIZE];
    struct ig_backend *next;
    ig_plan_cache plans;
    ig_queue queue;
    ig_memory memory;
} ig_backend;

/* What has happened since the first assignment that is not evaluated yet. None of it depends on
 * timing or settings, so neither does the place where a loop is cut into plans. It starts zeroed.
 */
typedef struct ig_pending_steps {
    bool is_open; /* there is such an assignment */
    uint32_t
        first_variable; /* the serial of the tensor that is now in that assignment's variable */
    uint32_t serial;    /* of the first node recorded since */
    uint64_t bytes;     /* of the tensors that have been given data since */
    ig_tensor **list;   /* room for the list that ig_with_variables returns */
    size_t capacity;
} ig_pending_steps;

struct ig_future {
    ig_backend *backend;
    ig_event event;
    ig_fault fault;
    struct ig_future *prev, *next;
};

/* What a context owns for a later layer, such as an archive. Closing it takes it off the list. */
typedef struct ig_resource {
    void (*close)(struct ig_resource *resource);
    struct ig_resource *prev, *next;
} ig_resource;

struct ig_context {
    ig_graph graph;
    ig_host host;
    char default_device[IG_DEVICE_NAME_SIZE];
    ig_backend *backends;
    ig_dispatcher dispatcher;
    ig_future *futures;
    struct ig_function *functions;
    ig_resource *resources;
    struct ig_profile *running_profiles;
    struct ig_report *reports; /* that they have yet to digest */
    size_t backlog;            /* a measure of those */
    struct ig_dump *dump;      /* or NULL */
    const char *eager_name;    /* of the latest call that evaluated as it recorded, or NULL */
    uint32_t eager_call;
    ig_walk walk;
    ig_pending_steps pending_steps;
    ig_usage usage;
    uint64_t kernels_run;
};

static inline ig_backend *ig_backend_of(ig_device *device) { return (ig_backend *)device; }
static inline ig_context *ig_context_of(const ig_device *device) {
    return (ig_context *)device->graph;
}

/* Notes that the tensor has been given data, which a variable's pending work may come to hold. */
static inline void ig_count_data(const ig_tensor *tensor) {
    ig_context_of(tensor->device)->pending_steps.bytes += ig_node_bytes(tensor);
}

static inline bool ig_is_host(ig_device *device) {
    return ig_backend_of(device)->executor->host_memory;
}

/* Whether the device's plans may have a STORE. */
static inline bool ig_can_store(ig_device *device) {
    return ig_backend_of(device)->executor == &ig_cpu_executor;
}

/* The device itself if it is a host, or else the CPU. NULL, with the error set. */
static inline ig_device *ig_host_for(ig_device *device) {
    return ig_is_host(device) ? device : ig_device_get(ig_context_of(device), "cpu");
}

/* Whether the context's thread may call the executor's `parallel_for` now. */
static inline bool ig_may_run_parallel(const ig_backend *backend) {
    return backend->executor->parallel_for && ig_queue_is_idle(&backend->queue);
}

/* Opens a device of an executor that need not be in the table. NULL, with the error set. */
ig_device *ig_device_open(ig_context *context, const ig_executor *executor, int index);

/* Refuses, on behalf of `op`, a name that no executor has. */
ig_status ig_check_device_name(const char *op, const char *name);

/* Says that the public op `name` could not have its memory. */
__attribute__((cold)) void ig_backend_fail_allocation(const ig_backend *backend, size_t bytes,
                                                      const char *name);

/* A block for the result of the public op `name`. NULL, with the error set. */
static inline ig_block *ig_backend_allocate(ig_backend *backend, size_t bytes, const char *name) {
    ig_block *block = ig_block_new(&backend->memory, bytes, IG_LASTING);
    if (!block) ig_backend_fail_allocation(backend, bytes, name);
    return block;
}

/* An evaluated tensor around the block, which may be NULL, and is taken over even if this fails. */
ig_tensor *ig_record_block(const char *name, ig_device *device, ig_dtype dtype,
                           const ig_dims *shape, ig_block *block);

#endif
