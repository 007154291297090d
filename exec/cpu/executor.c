/* The CPU device. */
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "exec/cpu/launch.h"
#include "exec/cpu/library.h"
#include "exec/cpu/memory.h"
#include "exec/executor.h"
#include "graph/error.h"

typedef struct cpu {
    ig_host *host;
    ig_pool *pool;
} cpu;

typedef struct program {
    ig_arena arena;
    const ig_plan *plan;
    ig_loops loops;
    const ig_sorter *sorter;
    const ig_multiplier *multiplier;
    const ig_bytecode *bytecodes[]; /* for each step; NULL for a library step */
} program;

static bool describe(int index, ig_device_info *info) {
    if (index != 0) return false;
    snprintf(info->description, sizeof info->description, "the host's processor");
    info->memory_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)getpagesize();
    return true;
}

static ig_status open_cpu(ig_host *host, int index, void **state) {
    if (index != 0)
        return ig_fail(IG_NO_DEVICE, "device_get: there is no cpu:%d; \"cpu\" uses every core",
                       index);
    cpu *self = calloc(1, sizeof *self);
    if (!self) return ig_fail_memory("device_get");
    self->host = host;
    *state = self;
    return IG_OK;
}

static void close_cpu(void *state) {
    cpu *self = state;
    ig_pool_free(self->pool);
    free(self);
}

static void discard(void *state, void *prepared) {
    (void)state;
    ig_arena_free(&((program *)prepared)->arena);
}

static size_t step_workspace(const program *made, int number, int threads) {
    const ig_step *step = &made->plan->steps[number];
    if (step->kind == IG_STEP_SORT) return made->sorter->workspace_bytes(&step->sort, threads);
    if (step->kind == IG_STEP_MATMUL)
        return made->multiplier->workspace_bytes(&step->matmul, threads);
    return ig_launch_bytes(made->bytecodes[number], threads);
}

/* A change of settings discards every program, so no job is using the pool that this replaces. */
static bool update_pool(cpu *self) {
    int threads = self->host->settings.threads;
    if (self->pool && ig_pool_threads(self->pool) == threads) return true;
    ig_pool_free(self->pool);
    return (self->pool = ig_pool_new(threads));
}

static void copy(void *state, void *to, const void *from, size_t bytes) {
    cpu *self = state;
    update_pool(self);
    ig_pool_copy(self->pool, to, from, bytes);
}

static ig_status prepare(void *state, const ig_plan *plan, void **prepared, size_t *workspace) {
    cpu *self = state;
    const ig_settings *settings = &self->host->settings;
    ig_arena arena = {0};
    program *made = NULL;
    if (update_pool(self))
        made = ig_arena_allocate(&arena, sizeof *made + sizeof(void *) * (size_t)plan->step_count);
    if (!made) return ig_fail_memory("plan");
    ig_isa isa = settings->isa;
    *made = (program){arena,
                      plan,
                      {IG_FOR_ISA(ig_arithmetic, isa), IG_FOR_ISA(ig_movers, isa),
                       IG_FOR_ISA(ig_accumulators, isa), IG_FOR_ISA(ig_indexers, isa)},
                      IG_FOR_ISA(ig_sorter, isa),
                      IG_FOR_ISA(ig_multiplier, isa)};
    *workspace = 0;
    for (int number = 0; number < plan->step_count; number++) {
        const ig_step *step = &plan->steps[number];
        if (step->kind == IG_STEP_KERNEL &&
            !(made->bytecodes[number] = ig_assemble(&made->arena, plan, &step->kernel, &made->loops,
                                                    settings->threads, false))) {
            discard(self, made);
            return ig_fail_memory("plan");
        }
        size_t bytes = step_workspace(made, number, settings->threads);
        if (bytes > *workspace) *workspace = bytes;
    }
    *prepared = made;
    return IG_OK;
}

static void *memory_of(const ig_plan *plan, void *const *slots, int buffer) {
    return buffer == IG_NONE ? NULL : slots[plan->buffers[buffer].slot];
}

static ig_status run(void *state, void *prepared, void *const *slots, uint8_t *faults) {
    const cpu *self = state;
    const program *made = prepared;
    const ig_plan *plan = made->plan;
    void *workspace = slots[plan->slot_count];
    for (int number = 0; number < plan->step_count; number++) {
        const ig_step *step = &plan->steps[number];
        if (step->kind == IG_STEP_KERNEL)
            ig_launch(made->bytecodes[number], slots, faults, workspace, self->pool);
        else if (step->kind == IG_STEP_SORT)
            made->sorter->run(&step->sort, memory_of(plan, slots, step->sort.input),
                              memory_of(plan, slots, step->sort.values),
                              memory_of(plan, slots, step->sort.indices), workspace, self->pool);
        else
            made->multiplier->run(&step->matmul, memory_of(plan, slots, step->matmul.left.buffer),
                                  memory_of(plan, slots, step->matmul.right.buffer),
                                  memory_of(plan, slots, step->matmul.result), workspace,
                                  self->pool);
    }
    return IG_OK;
}

static ig_status print(void *state, void *prepared, FILE *stream) {
    (void)state;
    const program *made = prepared;
    for (int number = 0; number < made->plan->step_count; number++) {
        const ig_step *step = &made->plan->steps[number];
        fprintf(stream, "kernel %d: ", number + 1);
        if (step->kind == IG_STEP_KERNEL)
            ig_print_bytecode(made->bytecodes[number], stream);
        else if (step->kind == IG_STEP_SORT)
            fprintf(stream, "sort of %" PRId64 " rows of %" PRId64 " %s, keeping %" PRId64 "\n",
                    step->sort.rows, step->sort.length, ig_dtype_name(step->sort.dtype),
                    step->sort.kept);
        else
            fprintf(stream,
                    "matmul of [%" PRId64 ", %" PRId64 "] %s by [%" PRId64 ", %" PRId64 "] %s\n",
                    step->matmul.rows, step->matmul.depth, ig_dtype_name(step->matmul.left.dtype),
                    step->matmul.depth, step->matmul.columns,
                    ig_dtype_name(step->matmul.right.dtype));
    }
    return IG_OK;
}

const ig_executor ig_cpu_executor = {
    .name = "cpu",
    .host_memory = true,
    /* A row of 64 Ki points stays in L2, and starting a kernel takes about 100 ns. */
    .target = {.narrowest_lane = 1, .longest_row = 64 << 10, .step_cost = 4096},
    .describe = describe,
    .open = open_cpu,
    .close = close_cpu,
    .allocate = ig_cpu_allocate,
    .release = ig_cpu_release,
    .copy = copy,
    .prepare = prepare,
    .discard = discard,
    .run = run,
    .print = print,
};
