/* The CPU device. */
#include <stdlib.h>
#include <unistd.h>

#include "exec/cpu/interpreter/far.h"
#include "exec/cpu/interpreter/launch.h"
#include "exec/cpu/library/search/search.h"
#include "exec/cpu/masks.h"
#include "exec/cpu/packing.h"
#include "exec/cpu/region.h"
#include "exec/executor.h"
#include "exec/system/caches.h"
#include "exec/system/memory.h"
#include "exec/system/thread.h"
#include "graph/core/error.h"

typedef struct cpu {
    ig_host *host;
    ig_pool *pool;
    ig_tier tier;
    ig_scratch emitted; /* for emitted kernels, whose needs a plan cannot know ahead */
    ig_mask_count counted;
} cpu;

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
    self->host = self->tier.host = host;
    *state = self;
    return IG_OK;
}

static void fit_target(const ig_settings *settings, void *state, ig_target *target) {
    (void)state;
    target->threads = settings->threads;
    target->vector_bytes = settings->isa == IG_ISA_AVX512 ? 64
                           : settings->isa == IG_ISA_AVX2 ? 32
                                                          : 16;
    target->caches = ig_system_caches();
}

static void close_cpu(void *state) {
    cpu *self = state;
    ig_tier_free(&self->tier);
    ig_pool_free(self->pool);
    ig_cpu_release(self, self->emitted.start, self->emitted.bytes);
    free(self);
}

static void discard(void *state, void *prepared) {
    (void)state;
    ig_cpu_program *made = prepared;
    for (int number = 0; number < made->kernel_count; number++)
        ig_promotion_end(&made->kernels[number]);
    ig_arena_free(&made->arena);
}

static size_t program_bytes(const void *prepared) {
    const ig_cpu_program *made = prepared;
    size_t bytes = made->arena.bytes;
    for (int number = 0; number < made->kernel_count; number++)
        bytes += made->kernels[number].arena.bytes;
    return bytes;
}

static int list_packings(void *prepared, const ig_packed_form **packings) {
    ig_cpu_program *made = prepared;
    ig_list_packings(made);
    *packings = made->packings;
    return made->packing_count;
}

static size_t step_scratch(const ig_cpu_program *made, int number, int threads) {
    const ig_step *step = &made->plan->steps[number];
    if (step->region) return made->regions[number]->bytes;
    if (step->kind == IG_STEP_SORT) return made->sorter->workspace_bytes(&step->sort, threads);
    if (step->kind == IG_STEP_MATMUL)
        return made->multiplier->workspace_bytes(&step->matmul, threads);
    size_t most = 0;
    for (int k = made->first_kernels[number]; k < made->first_kernels[number + 1]; k++) {
        size_t bytes = ig_launch_bytes(made->kernels[k].interpreted, threads);
        if (bytes > most) most = bytes;
    }
    return most;
}

static size_t size_workspace(ig_cpu_program *made, int threads) {
    const ig_plan *plan = made->plan;
    int64_t scratch = 0, packed = 0;
    for (int number = 0; number < plan->step_count;
         number += ig_steps_joined(&plan->steps[number])) {
        const ig_step *step = &plan->steps[number];
        scratch = ig_larger(scratch, (int64_t)step_scratch(made, number, threads));
        if (step->region)
            packed = ig_larger(packed, made->regions[number]->packed[step->region->member_count]);
        else if (step->kind == IG_STEP_MATMUL)
            packed = ig_larger(packed, ig_packing_room(made, number, false));
    }
    made->scratch_bytes = (size_t)(packed ? ig_align_up(scratch, IG_CACHE_LINE) : scratch);
    return made->scratch_bytes + (size_t)packed;
}

/* A change of settings discards every program, so no job is using the pool that this replaces. */
static bool update_pool(cpu *self) {
    int threads = self->host->settings.threads;
    if (self->pool && ig_pool_threads(self->pool) == threads) return true;
    ig_pool_free(self->pool);
    return (self->pool = ig_pool_new(threads));
}

static bool ready_threads(void *state) { return update_pool(state); }

static bool assemble_steps(ig_cpu_program *made) {
    const ig_plan *plan = made->plan;
    int count = 0;
    for (int step = 0; step < plan->step_count; step++) count += plan->steps[step].partition_count;
    made->buffers = IG_NEW(&made->arena, void *, plan->buffer_count);
    made->first_kernels = IG_NEW(&made->arena, int, plan->step_count + 1);
    made->kernels = IG_NEW(&made->arena, ig_promotion, count);
    if (!made->buffers || !made->first_kernels || !made->kernels) return false;
    for (int step = 0; step < plan->step_count; step++) {
        for (int k = 0; k < plan->steps[step].partition_count; k++) {
            const ig_partition *partition = &plan->steps[step].partitions[k];
            ig_bytecode request = {.plan = plan,
                                   .kernel = partition->kernel,
                                   .schedule = partition->schedule,
                                   .loops = &made->loops};
            const ig_bytecode *bytecode = ig_assemble(&made->arena, &request);
            if (!bytecode) return false;
            ig_promotion_begin(&made->kernels[made->kernel_count++], bytecode);
        }
        made->first_kernels[step + 1] = made->kernel_count;
    }
    made->cycles = ig_weigh_promotions(made->kernels, count);
    return true;
}

static bool lay_out_regions(ig_cpu_program *made) {
    made->regions = IG_NEW(&made->arena, ig_region_memory *, made->plan->step_count);
    for (int step = 0; made->regions && step < made->plan->step_count; step++) {
        if (!made->plan->steps[step].region) continue;
        if (!(made->regions[step] = IG_NEW(&made->arena, ig_region_memory, 1))) return false;
        *made->regions[step] = ig_lay_out_region(made, step);
    }
    return made->regions;
}

static void parallel_for(void *state, int64_t count, ig_task *task, void *job) {
    cpu *self = state;
    update_pool(self);
    ig_pool_run(self->pool, count, task, job);
}

static ig_status count_true(void *state, void *mask, int64_t count, int64_t *found) {
    cpu *self = state;
    update_pool(self);
    self->counted.loops = IG_FOR_ISA(ig_mask_loops, self->host->settings.isa);
    self->counted.mask = mask;
    self->counted.count = count;
    *found = ig_count_mask(&self->counted, self->pool);
    return IG_OK;
}

static ig_status list_true(void *state, void *mask, int64_t count, void *indices) {
    (void)mask, (void)count;
    cpu *self = state;
    ig_list_mask(&self->counted, indices, self->pool);
    return IG_OK;
}

static ig_status prepare(void *state, const ig_plan *plan, void **prepared, size_t *workspace) {
    cpu *self = state;
    const ig_settings *settings = &self->host->settings;
    ig_arena arena = {0};
    ig_cpu_program *made = update_pool(self) ? IG_NEW(&arena, ig_cpu_program, 1) : NULL;
    if (!made) return ig_fail_memory("plan");
    ig_isa isa = settings->isa;
    *made =
        (ig_cpu_program){.arena = arena,
                         .plan = plan,
                         .loops = {IG_FOR_ISA(ig_arithmetic, isa), IG_FOR_ISA(ig_copy_loops, isa),
                                   IG_FOR_ISA(ig_accumulators, isa), IG_FOR_ISA(ig_products, isa),
                                   IG_FOR_ISA(ig_indexers, isa)},
                         .sorter = IG_FOR_ISA(ig_sorter, isa),
                         .multiplier = ig_multiplier_for(isa)};
    if (!assemble_steps(made) || !lay_out_regions(made)) {
        discard(self, made);
        return ig_fail_memory("plan");
    }
    *workspace = size_workspace(made, settings->threads);
    *prepared = made;
    return IG_OK;
}

static bool reserve_scratch(cpu *self, size_t bytes) {
    if (bytes <= self->emitted.bytes) return true;
    ig_cpu_release(self, self->emitted.start, self->emitted.bytes);
    self->emitted.start = ig_cpu_allocate(self, bytes);
    self->emitted.bytes = self->emitted.start ? bytes : 0;
    return self->emitted.start;
}

static void run_kernel(cpu *self, const ig_cpu_program *made, ig_promotion *kernel, ig_flag *faults,
                       ig_scratch workspace) {
    if (kernel->fastest != kernel->interpreted &&
        !ig_gathers_far(kernel->interpreted, made->buffers) &&
        reserve_scratch(self, ig_launch_bytes(kernel->fastest, ig_pool_threads(self->pool))))
        ig_launch(kernel->fastest, made->buffers, faults, self->emitted, self->pool);
    else
        ig_launch(kernel->interpreted, made->buffers, faults, workspace, self->pool);
}

static void *memory_of(const ig_cpu_program *made, int buffer) {
    return buffer == IG_NONE ? NULL : made->buffers[buffer];
}

static void run_matmul(cpu *self, const ig_cpu_program *made, int number, ig_scratch workspace) {
    const ig_matmul_step *step = &made->plan->steps[number].matmul;
    char *room = ig_packing_room(made, number, false) ? workspace.start + workspace.bytes : NULL;
    ig_matmul_memory memory = {made->buffers[step->left.buffer], made->buffers[step->right.buffer],
                               ig_packed_operand(made, number, room, self->pool),
                               made->buffers[step->result], workspace};
    made->multiplier->run(step, &memory, self->pool);
}

/* Runs a step, or the region that it begins, with `spent` as for ig_run_region. */
static void run_step(cpu *self, ig_cpu_program *made, int number, ig_flag *faults, void *memory,
                     int64_t *spent) {
    const ig_step *step = &made->plan->steps[number];
    ig_scratch workspace = {memory, made->scratch_bytes};
    if (step->region) {
        bool has_scratch = reserve_scratch(self, ig_region_scratch_bytes(made, number));
        ig_run_region(made, number, faults, workspace,
                      has_scratch ? self->emitted : (ig_scratch){0}, self->pool, spent);
    } else if (step->kind == IG_STEP_SORT) {
        made->sorter->run(&step->sort, memory_of(made, step->sort.input),
                          memory_of(made, step->sort.values), memory_of(made, step->sort.indices),
                          memory, self->pool);
    } else if (step->kind == IG_STEP_BUILD) {
        IG_FOR_ISA(ig_searcher, self->host->settings.isa)
            ->build(step->build.search, made->buffers[step->build.table], step->build.length,
                    made->buffers[step->build.index], self->pool);
    } else if (step->kind == IG_STEP_MATMUL) {
        run_matmul(self, made, number, workspace);
    } else {
        for (int k = made->first_kernels[number]; k < made->first_kernels[number + 1]; k++)
            run_kernel(self, made, &made->kernels[k], faults, workspace);
    }
}

/* That of a kernel's interior. */
static const char *tier_of(const ig_cpu_program *made, int step) {
    if (made->plan->steps[step].kind != IG_STEP_KERNEL) return "library";
    const ig_promotion *kernel = &made->kernels[made->first_kernels[step]];
    return kernel->fastest == kernel->interpreted ? "interpreter" : "native";
}

/* The members of a region run by turns on each tile. They are logged one after another, each with
 * the share of the time that the threads spent in it. */
static void time_step(cpu *self, ig_cpu_program *made, int first, ig_flag *faults, void *memory,
                      ig_activity_log *log) {
    int count = ig_steps_joined(&made->plan->steps[first]);
    int64_t spent[IG_MAX_MEMBERS] = {1}, start = ig_nanoseconds();
    ig_pool_set_log(self->pool, log);
    run_step(self, made, first, faults, memory, spent);
    ig_pool_set_log(self->pool, NULL);
    int64_t end = ig_nanoseconds(), left = 0;
    if (count > 1) ig_log_add(log, (ig_activity){.kind = IG_TILING, .start = start, .end = end});
    for (int k = 0; k < count; k++) left += spent[k];
    for (int k = 0; k < count; left -= spent[k++]) {
        int64_t next = start + (left ? (int64_t)((ig_wide)(end - start) * spent[k] / left) : 0);
        ig_log_steps(log, first + k, 1, tier_of(made, first + k), start, next);
        start = next;
    }
}

static ig_status run(void *state, void *prepared, void *const *slots, ig_flag *faults,
                     ig_activity_log *log) {
    cpu *self = state;
    ig_cpu_program *made = prepared;
    const ig_plan *plan = made->plan;
    for (int buffer = 0; buffer < plan->buffer_count; buffer++) {
        int slot = plan->buffers[buffer].slot;
        made->buffers[buffer] = slot == IG_NONE ? NULL : slots[slot];
    }
    made->kept = slots + plan->slot_count + 1;
    ig_refetch_instructions(); /* an earlier run may have emitted code on another thread */
    ig_tier_begin_run(&self->tier, made->cycles);
    for (int first = 0, end; first < plan->step_count; first = end) {
        end = first + ig_steps_joined(&plan->steps[first]);
        int64_t start = ig_log_clock(log);
        bool has_emitted = false;
        for (int k = made->first_kernels[first]; k < made->first_kernels[end]; k++)
            has_emitted |= ig_promote(&self->tier, &made->kernels[k]);
        if (has_emitted) ig_log_since(log, IG_EMITTING, start);
        if (log)
            time_step(self, made, first, faults, slots[plan->slot_count], log);
        else
            run_step(self, made, first, faults, slots[plan->slot_count], NULL);
    }
    return IG_OK;
}

static ig_status print(void *state, void *prepared, FILE *stream) {
    const ig_settings *settings = &((const cpu *)state)->host->settings;
    const ig_cpu_program *made = prepared;
    for (int step = 0; step < made->plan->step_count; step++)
        for (int k = made->first_kernels[step]; k < made->first_kernels[step + 1]; k++) {
            fprintf(stream, "kernel %d: ", step + 1);
            if (!ig_print_bytecode(made->kernels[k].interpreted, stream) ||
                !ig_print_promoted(made->kernels[k].interpreted, settings, stream))
                return ig_fail_memory("write_kernels");
        }
    return IG_OK;
}

const ig_executor ig_cpu_executor = {
    .name = "cpu",
    .host_memory = true,
    /* Starting a kernel takes about 100 ns. */
    .target = {.traits = {.builds_indexes = true},
               .divides_in_floats = true,
               .widens_scatters = true,
               .narrowest_lane = 1,
               .step_cost = 4096},
    .fit_target = fit_target,
    .describe = describe,
    .open = open_cpu,
    .close = close_cpu,
    .allocate = ig_cpu_allocate,
    .release = ig_cpu_release,
    .ready_threads = ready_threads,
    .parallel_for = parallel_for,
    .count_true = count_true,
    .list_true = list_true,
    .prepare = prepare,
    .discard = discard,
    .program_bytes = program_bytes,
    .list_packings = list_packings,
    .run = run,
    .print = print,
};
