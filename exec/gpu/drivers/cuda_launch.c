/* Starts kernels and waits for them, with as little delay as CUDA allows. */
#include <stdlib.h>
#include <string.h>

#include "exec/gpu/drivers/cuda.h"
#include "exec/system/thread.h"

enum {
    SIGNALLING_BLOCKS_PER_UNIT =
        16,                 /* in a larger grid, counting blocks costs more than it saves */
    POLL_TIMEOUT = 1000000, /* nanoseconds; a kernel that failed never signals */
    MOST_NODES = 4096,
    DYNAMIC_LIMIT = 8, /* an attribute of a function */
};

/* A batch as a graph. On an H100 that saves 2.5 us for each call, the first included, and moving a
 * node's buffers costs 0.4 us. Without `executable`, CUDA refused it. */
typedef struct replay {
    void *graph, *executable;
    void *nodes[];
} replay;

static ig_cuda_node node_of(const ig_gpu_call *call, void *arguments[IG_MOST_BUFFERS + 1]) {
    for (int i = 0; i < call->buffer_count; i++) arguments[i] = &call->buffers[i];
    arguments[call->buffer_count] = call->numbers;
    return (ig_cuda_node){.function = ((const ig_cuda_kernel *)call->kernel)->function,
                          .blocks = {call->blocks, 1, 1},
                          .threads = {call->threads, 1, 1},
                          .shared_bytes = call->dynamic_bytes,
                          .arguments = arguments};
}

static int launch_each(const ig_cuda_device *device, const ig_gpu_batch *batch) {
    void *arguments[IG_MOST_BUFFERS + 1];
    int code = 0;
    for (const ig_gpu_call *call = batch->first; call != batch->end && !code; call = call->next) {
        ig_cuda_node node = node_of(call, arguments);
        code = ig_cuda.cuLaunchKernel(node.function, call->blocks, 1, 1, call->threads, 1, 1,
                                      node.shared_bytes, device->stream, arguments, NULL);
    }
    return code;
}

/* The nodes are added one by one, as capturing a stream would disturb the process's other
 * threads. */
static replay *record(const ig_gpu_batch *batch, size_t count) {
    void *arguments[IG_MOST_BUFFERS + 1];
    replay *made = calloc(1, sizeof *made + count * sizeof *made->nodes);
    if (!made) return NULL;
    int code = ig_cuda.cuGraphCreate(&made->graph, 0);
    ig_gpu_call *call = batch->first;
    for (size_t i = 0; i < count && !code; i++, call = call->next) {
        ig_cuda_node node = node_of(call, arguments);
        code = ig_cuda.cuGraphAddKernelNode(&made->nodes[i], made->graph,
                                            i ? &made->nodes[i - 1] : NULL, i > 0, &node);
        call->moved = false;
    }
    if (code || ig_cuda.cuGraphInstantiateWithFlags(&made->executable, made->graph, 0))
        made->executable = NULL;
    return made;
}

static int play(const ig_cuda_device *device, const ig_gpu_batch *batch, const replay *kept) {
    void *arguments[IG_MOST_BUFFERS + 1];
    void *const *place = kept->nodes;
    for (ig_gpu_call *call = batch->first; call != batch->end; call = call->next, place++) {
        if (!call->moved) continue;
        ig_cuda_node node = node_of(call, arguments);
        if (ig_cuda.cuGraphExecKernelNodeSetParams(kept->executable, *place, &node))
            return launch_each(device, batch);
        call->moved = false;
    }
    return ig_cuda.cuGraphLaunch(kept->executable, device->stream);
}

static int allow_shared_memory(const ig_gpu_batch *batch) {
    for (const ig_gpu_call *call = batch->first; call != batch->end; call = call->next) {
        ig_cuda_kernel *kernel = call->kernel;
        if (call->dynamic_bytes <= kernel->dynamic_limit) continue;
        int code =
            ig_cuda.cuFuncSetAttribute(kernel->function, DYNAMIC_LIMIT, (int)call->dynamic_bytes);
        if (code) return code;
        kernel->dynamic_limit = call->dynamic_bytes;
    }
    return 0;
}

/* Gives the completion flag to the last call alone, and counts the calls. */
static size_t assign_done_flag(ig_cuda_device *device, const ig_gpu_batch *batch) {
    size_t count = 0;
    for (ig_gpu_call *call = batch->first; call != batch->end; call = call->next, count++) {
        device->will_signal = call->next == batch->end && !batch->is_followed &&
                              call->blocks <= (unsigned)device->units * SIGNALLING_BLOCKS_PER_UNIT;
        call->numbers[call->number_count - 1] =
            device->will_signal ? (int64_t)(uintptr_t)device->mapped_done_flag + batch->checks : 0;
    }
    atomic_store(device->done_flag, 0);
    return count;
}

int ig_cuda_launch(void *state, const ig_gpu_batch *batch) {
    ig_cuda_device *device = state;
    device->will_signal = false;
    int code = ig_cuda_enter(device);
    if (code) return code;
    code = allow_shared_memory(batch);
    if (code) return ig_cuda_leave(code);
    size_t count = assign_done_flag(device, batch);
    if (batch->replay && !*batch->replay && count <= MOST_NODES)
        *batch->replay = record(batch, count);
    const replay *kept = batch->replay ? *batch->replay : NULL;
    code = kept && kept->executable ? play(device, batch, kept) : launch_each(device, batch);
    device->will_signal &= code == 0;
    return ig_cuda_leave(code);
}

void ig_cuda_forget(void *state, void *kept) {
    replay *old = kept;
    if (ig_cuda_enter(state) == 0) {
        if (old->executable) ig_cuda.cuGraphExecDestroy(old->executable);
        if (old->graph) ig_cuda.cuGraphDestroy(old->graph);
        ig_cuda_leave(0);
    }
    free(old);
}

static bool poll_done_flag(const ig_cuda_device *device) {
    for (int64_t end = ig_nanoseconds() + POLL_TIMEOUT; ig_nanoseconds() < end;)
        if (atomic_load(device->done_flag)) return true;
    return false;
}

int ig_cuda_finish(void *state, uint8_t *faults, size_t count) {
    const ig_cuda_device *device = state;
    int code = 0;
    if (!device->will_signal || !poll_done_flag(device)) {
        code = ig_cuda_enter(device);
        if (code == 0) code = ig_cuda_leave(ig_cuda.cuStreamSynchronize(device->stream));
    }
    if (count) {
        memcpy(faults, device->flags + IG_MARGIN, count);
        memset(device->flags + IG_MARGIN, 0, count);
    }
    return code;
}
