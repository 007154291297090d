/* Opens a device, and runs programs on it. */
#include "exec/gpu/gpu.h"

#include <stdlib.h>

#include "exec/thread.h"
#include "graph/error.h"

enum { WORKER_STACK = 32 << 20 };

ig_status ig_gpu_open(const ig_gpu_driver *driver, ig_host *host, int index, void **state) {
    ig_gpu *gpu = malloc(sizeof *gpu);
    if (!gpu) return ig_fail_memory(driver->name);
    *gpu = (ig_gpu){.driver = driver, .host = host};
    ig_status status = driver->open(index, &gpu->device, &gpu->traits);
    if (status != IG_OK) {
        free(gpu);
        return status;
    }
    gpu->codes = (ig_code_cache){.unload = driver->unload, .owner = gpu->device};
    *state = gpu;
    return IG_OK;
}

void ig_gpu_close(void *state) {
    ig_gpu *gpu = state;
    ig_code_cache_free(&gpu->codes);
    for (int i = 0; i < gpu->stage_count; i++) gpu->driver->unpin(gpu->device, gpu->stages[i]);
    gpu->driver->close(gpu->device);
    free(gpu);
}

void *ig_gpu_allocate(void *state, size_t bytes) {
    const ig_gpu *gpu = state;
    void *memory = NULL;
    return gpu->driver->allocate(gpu->device, bytes + 2 * IG_MARGIN, &memory) == 0 ? memory : NULL;
}

void ig_gpu_release(void *state, void *memory, size_t bytes) {
    const ig_gpu *gpu = state;
    (void)bytes;
    gpu->driver->release(gpu->device, memory);
}

ig_status ig_gpu_check(const ig_gpu *gpu, int code, const char *doing) {
    if (code == 0) return IG_OK;
    ig_phrase meaning;
    ig_status status = gpu->driver->explain(code, &meaning);
    return ig_fail(status, "%s: %s failed: %s; %s", gpu->driver->name, doing, meaning.text,
                   status == IG_NO_MEMORY ? "release some tensors and read again"
                                          : "check the device, and start the process again");
}

static int start(const ig_gpu *gpu, const ig_launch *launch, void *const *slots, int flag_slot,
                 void *flags) {
    void *buffers[IG_MOST_BUFFERS];
    for (int i = 0; i < launch->slot_count; i++)
        buffers[i] = launch->slots[i] == flag_slot ? flags : slots[launch->slots[i]];
    ig_gpu_call call = {
        .kernel = launch->code->compiled,
        .blocks = launch->blocks,
        .threads = launch->threads,
        .dynamic_bytes = launch->dynamic_bytes,
        .buffer_count = launch->slot_count,
        .buffers = buffers,
        .numbers = launch->numbers,
        .number_bytes = ((size_t)launch->code->parameter_count + 1) * sizeof(int64_t),
    };
    return gpu->driver->launch(gpu->device, &call);
}

/* Waits for a step's last launch, and moves the clock on. */
static int time_step(const ig_gpu *gpu, ig_step_time *time, int64_t *clock) {
    int code = gpu->driver->finish(gpu->device, NULL, 0);
    int64_t now = ig_nanoseconds();
    *time = (ig_step_time){.tier = gpu->driver->name, .nanoseconds = now - *clock};
    *clock = now;
    return code;
}

ig_status ig_gpu_run(void *state, void *prepared, void *const *slots, uint8_t *faults) {
    return ig_gpu_run_timed(state, prepared, slots, faults, NULL);
}

ig_status ig_gpu_run_timed(void *state, void *prepared, void *const *slots, uint8_t *faults,
                           ig_step_time *times) {
    ig_gpu *gpu = state;
    ig_gpu_program *program = prepared;
    if (!program->launches) return IG_OK;
    ig_status status = program->compiled ? IG_OK : ig_gpu_compile(gpu, program);
    if (status != IG_OK) return status;
    program->compiled = true;

    size_t flag_count = (size_t)program->plan->check_count;
    void *flags = NULL;
    int code = gpu->driver->reserve_flags(gpu->device, flag_count, &flags);
    if (code) return ig_gpu_check(gpu, code, "allocating fault flags");

    int64_t clock = times ? ig_nanoseconds() : 0;
    for (const ig_launch *launch = program->launches; launch && !code; launch = launch->next) {
        code = start(gpu, launch, slots, program->plan->slot_count + 1, flags);
        if (times && !code && (!launch->next || launch->next->step != launch->step))
            code = time_step(gpu, &times[launch->step], &clock);
    }
    int finish_code = gpu->driver->finish(gpu->device, faults, flag_count);
    if (code == 0 && finish_code == 0) return IG_OK;

    /* A source may be half overwritten by now, so this is never a failure to try again after. */
    ig_phrase meaning;
    gpu->driver->explain(code ? code : finish_code, &meaning);
    return ig_fail(IG_DEVICE_LOST,
                   "%s: running a kernel failed: %s; check the device, and start the process again",
                   gpu->driver->name, meaning.text);
}

void ig_gpu_side_by_side(void *(*work)(void *job), void *jobs, size_t job_bytes, int count) {
    pthread_t threads[IG_MOST_WORKERS];
    int started = 0;
    for (int i = 0; i < count; i++) {
        void *job = (char *)jobs + (size_t)i * job_bytes;
        if (ig_thread_start(&threads[started], WORKER_STACK, work, job))
            started++;
        else
            work(job);
    }
    while (started) pthread_join(threads[--started], NULL);
}
