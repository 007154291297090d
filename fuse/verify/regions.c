/* The rules of region.h, and of a kernel's partitions. */
#include "fuse/verify/verifier.h"

static bool overlap(const ig_partition *a, const ig_partition *b) {
    for (int axis = 0; axis < a->kernel->rank; axis++)
        if (a->first[axis] >= b->first[axis] + b->kernel->sizes[axis] ||
            b->first[axis] >= a->first[axis] + a->kernel->sizes[axis])
            return false;
    return true;
}

static void verify_partitions(ig_verifier *verifier, const ig_step *step) {
    const ig_kernel *whole = &step->kernel;
    int64_t points = 0;
    for (const ig_partition *own = step->partitions; own < step->partitions + step->partition_count;
         own++) {
        for (int axis = 0; axis < whole->rank; axis++) {
            int64_t size = own->kernel->sizes[axis], room = whole->sizes[axis] - size;
            ig_require(verifier, size > 0 && ig_is_below(own->first[axis], room + 1),
                       "a partition leaves the kernel");
            ig_require(verifier, !room || !ig_is_row_axis(whole, axis),
                       "a partition cuts the rows");
        }
        for (const ig_partition *other = step->partitions; other < own; other++)
            ig_require(verifier, !overlap(own, other), "its partitions overlap");
        for (int number = 0; number < whole->instruction_count; number++)
            if (whole->instructions[number].access != IG_NONE)
                ig_verify_access(verifier, own->kernel, &whole->instructions[number]);
        ig_verify_schedule(verifier, own->kernel, own->schedule);
        points += ig_kernel_points(own->kernel, ~0U);
    }
    ig_require(verifier, points == ig_kernel_points(whole, ~0U), "its partitions do not fill it");
}

/* `owners` has, for each intermediate so far, the first step of its region, counting from 1. */
static void verify_windows(ig_verifier *verifier, const ig_region *region, int *owners) {
    int64_t bytes = 0;
    for (int k = 0; k < region->intermediate_count; k++) {
        const ig_intermediate *own = &region->intermediates[k];
        const ig_buffer *buffer = &verifier->plan->buffers[own->buffer];
        ig_require(verifier,
                   buffer->window == own->capacity && buffer->slot == IG_NONE &&
                       buffer->count == own->count,
                   "an intermediate does not match its buffer");
        ig_require(verifier, own->offset >= bytes, "its windows overlap");
        bytes = own->offset + (own->capacity + IG_WINDOW_ALIGNMENT) * ig_width(buffer->dtype);
        owners[own->buffer] = verifier->outer.number;
    }
    ig_require(verifier, bytes <= region->thread_bytes, "its windows do not fit a thread's memory");
}

static void verify_tiles(ig_verifier *verifier, const ig_region *region) {
    int64_t done[IG_MAX_MEMBERS] = {0};
    for (int64_t index = 0; index < region->tile_count; index++) {
        ig_span valid[IG_MAX_INTERMEDIATES] = {{0}};
        ig_tile tile;
        ig_infer_bounds(region, index, valid, &tile);
        for (int k = 0; k < region->intermediate_count; k++)
            ig_require(verifier,
                       ig_span_length(tile.touched[k]) + IG_WINDOW_ALIGNMENT <=
                           region->intermediates[k].capacity,
                       "a tile does not fit a window");
        for (int k = 0; k < region->member_count; k++)
            if (tile.slices[k].first == done[k]) done[k] = tile.slices[k].end;
    }
    for (int k = 0; k < region->member_count; k++)
        ig_require(verifier,
                   !region->members[k].is_output || done[k] == region->members[k].slice_count,
                   "its tiles do not cover an output");
}

/* An output would write beyond a window, and a producer would race on anything else. */
static void verify_stores(ig_verifier *verifier, const ig_step *step, bool is_output) {
    const ig_kernel *kernel = &step->kernel;
    for (int k = 0; step->kind == IG_STEP_KERNEL && k < kernel->instruction_count; k++) {
        const ig_instruction *store = &kernel->instructions[k];
        if (store->op != IG_OP_STORE) continue;
        const ig_buffer *target = &verifier->plan->buffers[kernel->accesses[store->access].buffer];
        ig_require(verifier, is_output == !target->window,
                   "only a producer writes intermediates, and nothing else");
    }
}

void ig_verify_regions(ig_verifier *verifier) {
    const ig_plan *plan = verifier->plan;
    int *owners = ig_verifier_allocate(verifier, plan->buffer_count, sizeof *owners);
    verifier->inner.prefix = NULL;
    for (int number = 0, first = 0, end = 0; number < plan->step_count; number++) {
        const ig_step *step = &plan->steps[number];
        verifier->outer = (ig_subject){"step ", number + 1};
        ig_require(verifier, number == end || !step->region, "regions overlap");
        if (number == end) end = (first = number) + ig_steps_overlapping(step);
        ig_require(verifier, end <= plan->step_count, "its region passes the last step");
        if (step->region && step->region->shared) {
            ig_verify_shared_region(verifier, step, owners);
        } else if (step->region) {
            verify_windows(verifier, step->region, owners);
            verify_tiles(verifier, step->region);
        }
        if (step->has_epilogue) owners[step->matmul.result] = first + 1;
        if (step->kind == IG_STEP_KERNEL && plan->target.threads) verify_partitions(verifier, step);
        const ig_region *region = plan->steps[first].region;
        verify_stores(verifier, step,
                      !region || region->shared ? number == end - 1
                                                : region->members[number - first].is_output);
        int used[IG_MAX_ACCESSES], count = ig_step_buffers(step, used);
        for (int k = 0; k < count; k++)
            ig_require(verifier,
                       used[k] == IG_NONE || !plan->buffers[used[k]].window ||
                           owners[used[k]] == first + 1,
                       "it uses an intermediate outside its region");
    }
}
