/* Starts kernels and waits for them, with as little delay as CUDA allows. */
#include <string.h>

#include "exec/gpu/drivers/cuda.h"
#include "exec/system/thread.h"

enum {
    /* In a larger grid, counting blocks costs more than it saves. */
    SIGNALLING_BLOCKS_PER_UNIT = 16,
    POLL_TIMEOUT = 2000000, /* nanoseconds; a kernel that failed never signals */
    DYNAMIC_LIMIT = 8,      /* an attribute of a function */
};

/* The low bits of a call's last number. The prelude's IG_BEGIN and IG_END have their meaning. */
enum { SHOWS_FLAGS = 1, IS_INDEPENDENT = 2, WAITS = 4, MAY_READ_EARLY = 8 };

static int launch_each(ig_cuda_device *device) {
    void *arguments[IG_MOST_BUFFERS + 1];
    ig_cuda_call *call = (ig_cuda_call *)device->held.words;
    int code = 0;
    for (int i = 0; i < device->held.count && !code; i++, call = ig_next_cuda_call(call)) {
        ig_cuda_node node = ig_cuda_node_of(device->held.key.kernels[i], call, arguments);
        code = ig_cuda.cuLaunchKernel(node.function, call->blocks, 1, 1, call->threads, 1, 1,
                                      node.shared_bytes, device->stream, arguments, NULL);
    }
    return code;
}

static int launch_held(ig_cuda_device *device) {
    ig_cuda_calls *held = &device->held;
    int code = ig_cuda_enter(device);
    if (code == 0) {
        void *graph = ig_cuda_graph_for(&device->graphs, held);
        code = ig_cuda_leave(graph ? ig_cuda.cuGraphLaunch(graph, device->stream)
                                   : launch_each(device));
    }
    held->count = 0;
    held->word_count = 0;
    held->key.turn++;
    device->last_held = NULL;
    return code;
}

static int allow_shared_memory(const ig_cuda_device *device, const ig_gpu_call *call) {
    ig_cuda_kernel *kernel = call->kernel;
    if (call->dynamic_bytes <= kernel->dynamic_limit) return 0;
    int code = ig_cuda_enter(device);
    if (code == 0)
        code = ig_cuda_leave(
            ig_cuda.cuFuncSetAttribute(kernel->function, DYNAMIC_LIMIT, (int)call->dynamic_bytes));
    if (code == 0) kernel->dynamic_limit = call->dynamic_bytes;
    return code;
}

static bool is_being_written(const ig_cuda_running *running, const void *buffer) {
    for (int k = 0; k < running->count; k++)
        if (running->buffers[k] == buffer && running->written[k]) return true;
    return false;
}

/* Whether the call may run beside all since the last that waited. It then joins them, or else
 * takes their place. */
static bool joins_running(ig_cuda_running *running, const ig_gpu_call *call) {
    bool joins = running->count && running->count + call->buffer_count <= IG_MOST_BUFFERS;
    for (int i = 0; i < call->buffer_count && joins; i++)
        for (int k = 0; k < running->count; k++)
            joins &= running->buffers[k] != call->buffers[i] ||
                     !(running->written[k] | call->written[i]);
    if (!joins) running->count = 0;
    for (int i = 0; i < call->buffer_count; i++, running->count++) {
        running->buffers[running->count] = call->buffers[i];
        running->written[running->count] = call->written[i];
    }
    return joins;
}

static int64_t *last_word(ig_cuda_call *call) { return &call->words[call->word_count - 1]; }

static void hold(ig_cuda_device *device, const ig_gpu_call *call) {
    ig_cuda_calls *held = &device->held;
    ig_cuda_call *copy = (ig_cuda_call *)(held->words + held->word_count);
    *copy = (ig_cuda_call){call->blocks, call->threads, call->dynamic_bytes,
                           (uint16_t)call->buffer_count,
                           (uint16_t)(call->buffer_count + call->number_count)};
    memcpy(copy->words, call->buffers, (size_t)call->buffer_count * sizeof(void *));
    memcpy(copy->words + call->buffer_count, call->numbers,
           (size_t)call->number_count * sizeof(int64_t));
    if (!held->count) device->running.count = 0;
    bool is_early = call->reads_early && !is_being_written(&device->running, call->buffers[0]);
    bool is_independent = joins_running(&device->running, call);
    *last_word(copy) = is_independent ? IS_INDEPENDENT : held->count ? WAITS : 0;
    if (is_early) *last_word(copy) |= MAY_READ_EARLY;
    held->key.kernels[held->count++] = call->kernel;
    held->word_count += ig_cuda_call_words(copy->word_count);
    device->last_held = copy;
}

static bool has_room(const ig_cuda_calls *held, const ig_gpu_call *call) {
    return held->count < IG_MOST_HELD_CALLS &&
           held->word_count + ig_cuda_call_words(call->buffer_count + call->number_count) <=
               IG_MOST_HELD_WORDS;
}

int ig_cuda_launch(void *state, const ig_gpu_batch *batch) {
    ig_cuda_device *device = state;
    int code = 0;
    device->checks = batch->checks;
    for (const ig_gpu_call *call = batch->first; call != batch->end && !code; call = call->next) {
        code = allow_shared_memory(device, call);
        if (code == 0 && !has_room(&device->held, call)) code = launch_held(device);
        if (code == 0) hold(device, call);
    }
    return code;
}

/* The load acquires, so the fault flags are read after it. */
static bool poll_done_flag(const ig_cuda_device *device) {
    for (int64_t end = ig_nanoseconds() + POLL_TIMEOUT; ig_nanoseconds() < end;)
        if (atomic_load(device->done_flag)) return true;
    return false;
}

/* Gives the completion flag to the last call, if that is short. */
static bool assign_done_flag(const ig_cuda_device *device) {
    ig_cuda_call *last = device->last_held;
    if (!last || last->blocks > (unsigned)device->units * SIGNALLING_BLOCKS_PER_UNIT) return false;
    *last_word(last) |= (int64_t)(uintptr_t)device->mapped_done_flag | device->checks * SHOWS_FLAGS;
    atomic_store(device->done_flag, 0);
    return true;
}

int ig_cuda_finish(void *state, ig_flag *faults, size_t count) {
    ig_cuda_device *device = state;
    bool will_signal = assign_done_flag(device);
    int code = device->held.count ? launch_held(device) : 0;
    device->held.key.turn = 0;
    if (code || !will_signal || !poll_done_flag(device)) {
        int waited = ig_cuda_enter(device);
        if (waited == 0) waited = ig_cuda_leave(ig_cuda.cuStreamSynchronize(device->stream));
        if (code == 0) code = waited;
    }
    return code || !count ? code : ig_cuda_take_flags(device, faults, count);
}
