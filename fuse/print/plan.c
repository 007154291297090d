/* Prints a plan: its buffers, its steps and its results. */
#include "fuse/print.h"
#include "fuse/print/notation.h"
#include "fuse/shared_region.h"

#define REASON_TEXT(id, text) text,

static void print_buffer(const ig_plan *plan, int number, FILE *stream) {
    static const char *const reasons[] = {IG_REASONS(REASON_TEXT)};
    const ig_buffer *buffer = &plan->buffers[number];
    fprintf(stream, "buffer b%d: %s[%" PRId64 "]", number, ig_dtype_name(buffer->dtype),
            buffer->count);
    if (buffer->slot != IG_NONE) fprintf(stream, " in slot %d", buffer->slot);
    if (buffer->window) fprintf(stream, " in windows of %" PRId64, buffer->window);
    fprintf(stream, ", %s\n", reasons[buffer->reason]);
}

static void print_sort(const ig_sort_step *sort, FILE *stream) {
    fprintf(stream, "sort %" PRId64 " rows of %" PRId64 " %s, %s, keeping %" PRId64 "\n",
            sort->rows, sort->length, ig_dtype_name(sort->dtype),
            sort->descending ? "descending" : "ascending", sort->kept);
    fprintf(stream, "  input b%d\n", sort->input);
    if (sort->values != IG_NONE) fprintf(stream, "  values b%d\n", sort->values);
    if (sort->indices != IG_NONE) fprintf(stream, "  indices b%d\n", sort->indices);
}

static void print_build(const ig_build_step *build, FILE *stream) {
    static const char *const answers[] = {
        [IG_FIRST_PLACE] = "first places", [IG_COUNT_LOWER] = "counts of the lower"};
    fprintf(stream, "index %" PRId64 " keys, for %s\n  table b%d\n  index b%d\n", build->length,
            answers[build->search], build->table, build->index);
}

static void print_matrix(const ig_access *access, int rank, ig_dtype dtype, FILE *stream) {
    if (ig_is_half(dtype)) fprintf(stream, "%s ", ig_dtype_name(dtype));
    fprintf(stream, "b%d[", access->buffer);
    ig_print_map(&access->map, rank, stream);
    fputc(']', stream);
    ig_print_borders(access, rank, dtype, stream);
}

static void print_matmul(const ig_matmul_step *matmul, FILE *stream) {
    ig_access accesses[IG_MATMUL_ACCESSES];
    ig_space space = ig_matmul_accesses(matmul, accesses);
    int rank = (int)space.rank;
    fputs(matmul->by_columns ? "matmul by columns over " : "matmul over ", stream);
    ig_print_axes(rank, space.sizes, ~0U << (matmul->batch_rank + IG_DEPTH_AXIS), stream);
    fprintf(stream, "\n  b%d: %s = sum of ", matmul->result, ig_dtype_name(matmul->dtype));
    print_matrix(&accesses[IG_MATMUL_LEFT], rank, matmul->left.dtype, stream);
    fputs(" * ", stream);
    print_matrix(&accesses[IG_MATMUL_RIGHT], rank, matmul->right.dtype, stream);
    fputc('\n', stream);
}

static void print_partition(const ig_step *step, const ig_partition *partition, FILE *stream) {
    const ig_kernel *kernel = partition->kernel;
    int borders = 0;
    for (int access = 0; access < kernel->access_count; access++)
        borders += kernel->accesses[access].border_count;
    for (int axis = 0; axis < kernel->rank && step->partition_count > 1; axis++)
        fprintf(stream, "%s%" PRId64 " <= %c < %" PRId64, axis ? ", " : "  partition ",
                partition->first[axis], ig_axis_name(axis),
                partition->first[axis] + kernel->sizes[axis]);
    if (step->partition_count > 1) fputs(borders ? ", checking borders\n  " : "\n  ", stream);
    ig_print_schedule(kernel, partition->schedule, stream);
}

static void print_ranges(const ig_tile_range *ranges, int rank, FILE *stream) {
    for (int level = 0; level < rank; level++)
        fprintf(stream, "%s%" PRId64, level ? " by " : "", ranges[level].extent);
    for (int level = 0; level < rank; level++)
        fprintf(stream, "%s%" PRId64, level ? ", " : " from ", ranges[level].first);
}

static void print_shared_region(const ig_region *region, int first_step, FILE *stream) {
    const ig_shared_region *shared = region->shared;
    for (int k = 0; k < region->member_count; k++) {
        fprintf(stream, "  step %d takes ", first_step + k);
        print_ranges(shared->members[k].ranges, shared->rank, stream);
        for (int level = 0; level < shared->rank; level++)
            fprintf(stream, "%s%c", level ? ", " : " along ",
                    ig_axis_name(shared->members[k].axes[level]));
        ig_span interior = shared->members[k].interior;
        if (interior.end)
            fprintf(stream, ", in vectors from %" PRId64 " to %" PRId64, interior.first,
                    interior.end);
        fputc('\n', stream);
    }
    for (int k = shared->box_count - 1; k >= 0; k--) {
        const ig_shared_box *box = &shared->boxes[k];
        fprintf(stream, "  b%d holds ", box->buffer);
        print_ranges(box->ranges, shared->rank, stream);
        fprintf(stream, " at byte %" PRId64 " of shared memory\n", box->offset);
    }
}

static void print_region(const ig_region *region, int first_step, FILE *stream) {
    fprintf(stream, "region of steps %d to %d, in %" PRId64 " tiles\n", first_step,
            first_step + region->member_count - 1, region->tile_count);
    if (region->shared) print_shared_region(region, first_step, stream);
    for (int k = 0; k < region->member_count && !region->shared; k++) {
        const ig_member *member = &region->members[k];
        fprintf(stream, "  step %d has %" PRId64 " slices along", first_step + k,
                member->slice_count);
        for (int axis = 0; axis < member->axis_count; axis++)
            fprintf(stream, "%s %c", axis ? "," : "", ig_axis_name(member->axes[axis]));
        if (member->unit > 1) fprintf(stream, ", taken %" PRId64 " at a time", member->unit);
        fputs(member->is_output ? ", and is an output\n" : "\n", stream);
    }
}

static void print_step(const ig_plan *plan, int number, FILE *stream) {
    const ig_step *step = &plan->steps[number];
    if (step->region) print_region(step->region, number + 1, stream);
    fprintf(stream, "step %d: ", number + 1);
    if (ig_is_epilogue(plan, step)) fputs("epilogue, ", stream);
    switch (step->kind) {
    case IG_STEP_KERNEL: ig_print_kernel(&step->kernel, stream); break;
    case IG_STEP_SORT: print_sort(&step->sort, stream); break;
    case IG_STEP_BUILD: print_build(&step->build, stream); break;
    case IG_STEP_MATMUL: print_matmul(&step->matmul, stream); break;
    }
    for (int k = 0; k < step->partition_count; k++)
        print_partition(step, &step->partitions[k], stream);
    if (step->grid) ig_print_grid(&step->kernel, step->grid, stream);
}

void ig_print_plan(const ig_plan *plan, FILE *stream) {
    for (int buffer = 0; buffer < plan->buffer_count; buffer++) print_buffer(plan, buffer, stream);
    for (int step = 0; step < plan->step_count; step++) print_step(plan, step, stream);
    for (int result = 0; plan->slot_count && result < plan->trace.result_count; result++)
        fprintf(stream, "result %d: slot %d\n", result, plan->result_slots[result]);
}
