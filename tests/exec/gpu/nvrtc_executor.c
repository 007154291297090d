/* Takes the place of the "cuda" executor where there is no GPU. NVRTC compiles each plan's kernels
 * for an H100, and the CPU then runs that plan, so a case passes only if its CUDA form compiles. */
#include <stdlib.h>

#include "exec/gpu/drivers/nvrtc.h"
#include "exec/gpu/gpu.h"
#include "exec/runtime/context.h"
#include "graph/core/error.h"
#include "tests/support/tool.h"

#ifndef ARCHITECTURE
#define ARCHITECTURE 90
#endif

enum { NEWEST_NVRTC = 20 };

extern const char ig_embedded_cuda_prelude[];

/* What each of the two executors has for one device, or for one plan. */
typedef struct pair {
    void *gpu, *cpu;
} pair;

static ig_status open_compiler(int index, void **device, ig_gpu_traits *traits) {
    static ig_nvrtc nvrtc;
    if (index != 0) return ig_fail(IG_NO_DEVICE, "cuda: there is no GPU %d", index);
    *device = &nvrtc;
    /* With one unit and a small cache, small cases take the paths that large ones take on a real
     * card. */
    *traits = (ig_gpu_traits){.units = 1,
                              .shared_bytes = 48 << 10,
                              .dynamic_bytes = 227 << 10,
                              .cache_bytes = 64 << 10,
                              .parameter_bytes = 4096,
                              .wide_atomics = true,
                              .doubles = true};
    return ig_nvrtc_choose(NEWEST_NVRTC, ARCHITECTURE, &nvrtc, traits);
}

static ig_status explain(int code, ig_phrase *meaning) {
    *meaning = ig_phrase_of("error %d", code);
    return IG_DEVICE_LOST;
}

static int build(void *device, const char *source, void **kernel, ig_text *binary, ig_text *log) {
    static char stand_in;
    ig_text image = {0};
    (void)binary;
    bool built = ig_nvrtc_compile(device, source, &image, log);
    ig_text_free(&image);
    if (built) *kernel = &stand_in;
    return !built;
}

static int load(void *device, const void *binary, size_t size, void **kernel) {
    (void)device, (void)binary, (void)size, (void)kernel;
    return 1;
}

static void close_compiler(void *device) { (void)device; }
static void unload(void *device, void *kernel) { (void)device, (void)kernel; }

static const ig_gpu_driver compiler = {.name = "cuda",
                                       .prelude = ig_embedded_cuda_prelude,
                                       .open = open_compiler,
                                       .close = close_compiler,
                                       .explain = explain,
                                       .build = build,
                                       .load = load,
                                       .unload = unload};

static pair *copy_pair(pair both) {
    pair *copy = resize(NULL, 1, sizeof *copy);
    *copy = both;
    return copy;
}

static bool describe(int index, ig_device_info *info) {
    (void)index, (void)info;
    return false;
}

static ig_status open_both(ig_host *host, int index, void **state) {
    pair both = {0};
    ig_status status = ig_gpu_open(&compiler, host, index, &both.gpu);
    if (status == IG_OK) status = ig_cpu_executor.open(host, 0, &both.cpu);
    if (status == IG_OK) *state = copy_pair(both);
    return status;
}

static void close_both(void *state) {
    pair *both = state;
    ig_gpu_close(both->gpu);
    ig_cpu_executor.close(both->cpu);
    free(both);
}

static void *allocate(void *state, size_t bytes) {
    return ig_cpu_executor.allocate(((pair *)state)->cpu, bytes);
}

static void release(void *state, void *memory, size_t bytes) {
    ig_cpu_executor.release(((pair *)state)->cpu, memory, bytes);
}

static ig_status prepare(void *state, const ig_plan *plan, void **program, size_t *workspace) {
    const pair *both = state;
    pair programs = {0};
    ig_status status = ig_gpu_prepare(both->gpu, plan, &programs.gpu, workspace);
    if (status == IG_OK)
        status = ig_cpu_executor.prepare(both->cpu, plan, &programs.cpu, workspace);
    if (status == IG_OK) *program = copy_pair(programs);
    return status;
}

static void discard(void *state, void *program) {
    const pair *both = state;
    pair *programs = program;
    ig_gpu_discard(both->gpu, programs->gpu);
    ig_cpu_executor.discard(both->cpu, programs->cpu);
    free(programs);
}

/* A failure ends the process, or a case that expects a fault might take it for one. */
static ig_status run(void *state, void *program, void *const *slots, ig_flag *faults,
                     ig_activity_log *log) {
    const pair *both = state, *programs = program;
    if (ig_gpu_compile(both->gpu, programs->gpu, log) != IG_OK)
        die(EXIT_FAILURE, "%s", ig_error_message());
    return ig_cpu_executor.run(both->cpu, programs->cpu, slots, faults, log);
}

static ig_status print(void *state, void *program, FILE *stream) {
    return ig_gpu_print(((pair *)state)->gpu, ((pair *)program)->gpu, stream);
}

/* The CPU runs the plans, so they need its schedules too. */
static void fit_target(const ig_settings *settings, void *state, ig_target *target) {
    ig_cpu_executor.fit_target(settings, ((pair *)state)->cpu, target);
    ig_gpu_fit_target(settings, ((pair *)state)->gpu, target);
}

/* The CPU cannot multiply halves. The smallest searches are indexed too, to reach that source. */
const ig_executor ig_cuda_executor = {
    .name = "cuda",
    .host_memory = true,
    .target = {IG_GPU_TUNING, .traits = {.rounds_to_halves = true, .builds_indexes = true}},
    .fit_target = fit_target,
    .describe = describe,
    .open = open_both,
    .close = close_both,
    .allocate = allocate,
    .release = release,
    .prepare = prepare,
    .discard = discard,
    .run = run,
    .print = print};
