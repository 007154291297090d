/* Opens a device, and runs programs on it. */
#include "exec/gpu/gpu.h"

#include <stdlib.h>

#include "exec/system/symbols.h"
#include "exec/system/thread.h"
#include "graph/core/error.h"

ig_status ig_gpu_open(const ig_gpu_driver *driver, ig_host *host, int index, void **state) {
    if (!ig_can_load_libraries())
        return ig_fail(IG_NO_DEVICE,
                       "%s: a statically linked program cannot load a driver; link it without "
                       "-static, or choose \"cpu\"",
                       driver->name);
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
    ig_gpu_free_lister(gpu);
    ig_code_cache_free(&gpu->codes);
    ig_pool_free(gpu->copy_threads);
    for (int i = 0; i < gpu->staging_count; i++) gpu->driver->unpin(gpu->device, gpu->staging[i]);
    gpu->driver->close(gpu->device);
    free(gpu);
}

void ig_gpu_fit_target(const ig_settings *settings, void *state, ig_target *target) {
    const ig_gpu_traits *traits = &((const ig_gpu *)state)->traits;
    (void)settings;
    target->gpu = (ig_gpu_target){.compute_units = traits->units,
                                  .cache_bytes = traits->cache_bytes,
                                  .forward_progress = traits->architecture != 0,
                                  .wide_atomics = traits->wide_atomics,
                                  .doubles = traits->doubles};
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

static ig_status compile_calls(ig_gpu *gpu, ig_gpu_program *program, ig_activity_log *log) {
    ig_status status = ig_gpu_compile(gpu, program, log);
    program->compiled = status == IG_OK;
    for (ig_gpu_launch *launch = program->launches; launch; launch = launch->next) {
        launch->call.kernel = launch->code->compiled;
        launch->call.next = launch->next ? &launch->next->call : NULL;
    }
    return status;
}

static ig_status make_ready(ig_gpu *gpu, ig_gpu_program *program, void **flags,
                            ig_activity_log *log) {
    ig_status status = program->compiled ? IG_OK : compile_calls(gpu, program, log);
    if (status != IG_OK) return status;
    int code = gpu->driver->reserve_flags(gpu->device, (size_t)program->plan->check_count, flags);
    return ig_gpu_check(gpu, code, "allocating fault flags");
}

ig_status ig_gpu_make_ready(void *state, void *prepared, ig_activity_log *log) {
    void *flags;
    return make_ready(state, prepared, &flags, log);
}

static void bind_buffers(const ig_gpu_program *program, void *const *slots, void *flags) {
    int flag_slot = program->plan->slot_count + 1;
    for (ig_gpu_launch *launch = program->launches; launch; launch = launch->next)
        for (int i = 0; i < launch->call.buffer_count; i++)
            launch->call.buffers[i] =
                launch->slots[i] == flag_slot ? flags : slots[launch->slots[i]];
}

static int launch_all(const ig_gpu *gpu, const ig_gpu_program *program) {
    ig_gpu_batch batch = {.first = &program->launches->call, .checks = program->plan->check_count};
    return gpu->driver->launch(gpu->device, &batch);
}

static int time_steps(const ig_gpu *gpu, const ig_gpu_program *program, ig_activity_log *log) {
    int code = 0;
    for (ig_gpu_launch *launch = program->launches; launch && !code;) {
        int step = launch->step;
        ig_gpu_batch batch = {.first = &launch->call, .checks = program->plan->check_count};
        for (; launch && launch->step == step; launch = launch->next) batch.end = launch->call.next;
        int64_t start = ig_nanoseconds();
        code = gpu->driver->launch(gpu->device, &batch);
        if (code == 0) code = gpu->driver->finish(gpu->device, NULL, 0);
        ig_log_steps(log, step, ig_steps_overlapping(&program->plan->steps[step]),
                     gpu->driver->name, start, ig_nanoseconds());
    }
    return code;
}

/* A source may be half overwritten by now, so this is never a failure to try again after. */
static ig_status fail_run(const ig_gpu *gpu, int code) {
    ig_phrase meaning;
    gpu->driver->explain(code, &meaning);
    return ig_fail(IG_DEVICE_LOST,
                   "%s: running a kernel failed: %s; check the device, and start the process again",
                   gpu->driver->name, meaning.text);
}

/* After a failure, nothing that was started is still to run. */
static ig_status launch_program(ig_gpu *gpu, ig_gpu_program *program, void *const *slots,
                                ig_activity_log *log) {
    if (!program->launches) return IG_OK;
    void *flags = NULL;
    ig_status status = make_ready(gpu, program, &flags, log);
    if (status == IG_OK) {
        bind_buffers(program, slots, flags);
        gpu->is_started = true;
        int code = log ? time_steps(gpu, program, log) : launch_all(gpu, program);
        if (code == 0) return IG_OK;
        status = fail_run(gpu, code);
    }
    if (gpu->is_started) gpu->driver->finish(gpu->device, NULL, 0);
    gpu->is_started = false;
    return status;
}

ig_status ig_gpu_run(void *state, void *prepared, void *const *slots, ig_flag *faults,
                     ig_activity_log *log) {
    ig_gpu *gpu = state;
    ig_gpu_program *program = prepared;
    ig_status status = launch_program(gpu, program, slots, log);
    if (!gpu->is_started) return status;
    gpu->is_started = false;
    size_t flag_count = program->launches ? (size_t)program->plan->check_count : 0;
    int code = gpu->driver->finish(gpu->device, faults, flag_count);
    return code ? fail_run(gpu, code) : IG_OK;
}

ig_status ig_gpu_start(void *state, void *prepared, void *const *slots) {
    return launch_program(state, prepared, slots, NULL);
}
