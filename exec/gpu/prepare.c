/* Turns each step of a plan into launches. */
#include <stdlib.h>

#include "exec/gpu/generate/skeletons.h"
#include "exec/gpu/library/library.h"
#include "graph/core/error.h"

static bool uses_doubles(const ig_kernel *kernel) {
    for (int i = 0; i < kernel->instruction_count; i++)
        if (kernel->instructions[i].dtype == IG_F64) return true;
    return false;
}

static void write_kernels(ig_gpu_builder *builder, const ig_step *step, int count) {
    const ig_kernel *kernel = &step->kernel;
    const ig_grid *grid = step->grid;
    for (int k = 0; k < count; k++) {
        if (builder->traits->doubles || !uses_doubles(&step[k].kernel)) continue;
        builder->status =
            ig_fail(IG_BAD_ARGUMENT, "%s: this device has no f64; use f32, or another device",
                    builder->gpu->driver->name);
        return;
    }
    if (ig_is_epilogue(builder->plan, step)) return; /* its matmul's launch has it */
    if (count > 1) {
        ig_write_region(builder, step);
        return;
    }
    switch (kernel->kind) {
    case IG_KERNEL_MAP: ig_write_map(builder, kernel, grid); break;
    case IG_KERNEL_REDUCE: ig_write_reduce(builder, kernel, grid); break;
    case IG_KERNEL_SCAN: ig_write_scan(builder, kernel, grid); break;
    case IG_KERNEL_SCATTER: ig_write_scatter(builder, kernel, grid); break;
    }
}

ig_status ig_gpu_prepare(void *state, const ig_plan *plan, void **prepared,
                         size_t *workspace_bytes) {
    ig_gpu *gpu = state;
    ig_gpu_program *program = calloc(1, sizeof *program);
    if (!program) return ig_fail_memory(gpu->driver->name);
    program->plan = plan;
    ig_gpu_builder builder = ig_gpu_builder_of(gpu, program);
    *workspace_bytes = 0;
    for (; builder.step < plan->step_count && builder.status == IG_OK; builder.step++) {
        const ig_step *step = &plan->steps[builder.step];
        int count = step->region && step->region->shared ? step->region->member_count : 1;
        builder.scratch_bytes = 0;
        switch (step->kind) {
        case IG_STEP_KERNEL: write_kernels(&builder, step, count); break;
        case IG_STEP_SORT: ig_write_sort(&builder, &step->sort); break;
        case IG_STEP_MATMUL: ig_write_matmul(&builder, step); break;
        case IG_STEP_BUILD: ig_write_build(&builder, &step->build); break;
        }
        if (builder.scratch_bytes > *workspace_bytes) *workspace_bytes = builder.scratch_bytes;
        builder.step += count - 1;
    }
    if (builder.status == IG_OK)
        *prepared = program;
    else
        ig_gpu_discard(gpu, program);
    return builder.status;
}

size_t ig_gpu_program_bytes(const void *prepared) {
    return ((const ig_gpu_program *)prepared)->arena.bytes;
}

void ig_gpu_discard(void *state, void *prepared) {
    ig_gpu_program *program = prepared;
    (void)state;
    for (const ig_gpu_launch *launch = program->launches; launch; launch = launch->next)
        ig_code_release(launch->code);
    ig_arena_free(&program->arena);
    free(program);
}
