#include "fuse/schedule/epilogues.h"

#include <string.h>

#include "fuse/schedule/axes.h"
#include "fuse/schedule/grid.h"

enum {
    MOST_INSTRUCTIONS = 64, /* a tile's kernel may have a copy of them for each of its sums */
    MOST_DELAY = 8,         /* steps for which a matmul waits, and so keeps its operands alive */
    /* Points whose accesses do not coalesce, which take no longer than a launch that transposes. */
    MOST_SCATTERED = 1 << 18,
};

bool ig_could_end_epilogue(const ig_planner *planner, const ig_value *value) {
    const ig_value *sums = value->follows;
    return planner->target->gpu.compute_units && sums && sums->recipe.op == IG_OP_MATMUL &&
           sums->recipe.count == value->recipe.count;
}

static bool takes_each_once(const ig_kernel *kernel, const ig_access *load, int64_t count) {
    ig_space space = {.rank = kernel->rank};
    memcpy(space.sizes, kernel->sizes, sizeof(int64_t) * (size_t)kernel->rank);
    return !load->border_count && ig_kernel_points(kernel, ~0U) == count &&
           ig_map_covers(&space, &load->map, count);
}

int ig_find_sums(const ig_plan *plan, const ig_matmul_step *matmul, const ig_kernel *kernel) {
    int found = IG_NONE;
    for (int number = 0; number < kernel->instruction_count; number++) {
        const ig_instruction *load = &kernel->instructions[number];
        if (load->access == IG_NONE || kernel->accesses[load->access].buffer != matmul->result)
            continue;
        if (found != IG_NONE || load->op != IG_OP_LOAD) return IG_NONE;
        found = load->access;
    }
    if (found == IG_NONE || kernel->kind != IG_KERNEL_MAP) return IG_NONE;
    int64_t count = plan->buffers[matmul->result].count;
    return takes_each_once(kernel, &kernel->accesses[found], count) ? found : IG_NONE;
}

/* Neighbouring threads have neighbouring sums, and other accesses should follow them. */
static bool coalesces(const ig_kernel *kernel, const ig_map *sums) {
    int axis = kernel->rank - 1;
    while (axis && sums->strides[axis] != 1) axis--;
    for (int access = 0; access < kernel->access_count; access++) {
        int64_t stride = kernel->accesses[access].map.strides[axis];
        if (stride && !ig_is_near(stride)) return false;
    }
    return true;
}

static const ig_grid *grid_of(ig_planner *planner, const ig_matmul_step *matmul,
                              const ig_kernel *kernel, const ig_map *sums) {
    int last = kernel->rank - 1, lanes = sums->strides[last] == 1 ? IG_MOST_RUN : 1;
    while ((kernel->sizes[last] | matmul->columns) & (lanes - 1)) lanes /= 2;
    ig_grid grid = {.lanes = lanes, .depth = 1, .aligned_store = IG_NONE, .tile.axis = IG_NONE};
    return ig_planner_copy(planner, &grid, sizeof grid);
}

/* For each buffer, the accesses of all steps; one more if it is a result. */
static int *count_uses(ig_planner *planner) {
    const ig_plan *plan = planner->plan;
    int *uses = IG_SCRATCH(planner, int, plan->buffer_count);
    for (int result = 0; result < plan->trace.result_count; result++)
        uses[planner->entry_values[plan->trace.results[result]]->buffer]++;
    for (int step = 0; step < plan->step_count; step++) {
        int buffers[IG_MAX_ACCESSES], count = ig_step_buffers(&plan->steps[step], buffers);
        for (int k = 0; k < count; k++)
            if (buffers[k] != IG_NONE) uses[buffers[k]]++;
    }
    return uses;
}

/* Of the matmuls that the map could follow, the latest takes it. */
static void attach(ig_planner *planner, const int *uses, ig_step *map) {
    ig_plan *plan = planner->plan;
    const ig_kernel *kernel = &map->kernel;
    for (int64_t delay = 0; delay < MOST_DELAY && delay < map - plan->steps; delay++) {
        ig_step *step = map - 1 - delay;
        if (step->kind != IG_STEP_MATMUL || uses[step->matmul.result] != 2) continue;
        int access = ig_find_sums(plan, &step->matmul, kernel);
        if (access == IG_NONE) continue;
        const ig_map *sums = &kernel->accesses[access].map;
        if (ig_kernel_points(kernel, ~0U) > MOST_SCATTERED && !coalesces(kernel, sums)) continue;
        ig_step moved = *step;
        moved.has_epilogue = true;
        map->grid = grid_of(planner, &moved.matmul, kernel, sums);
        /* A target with threads may run the two apart. */
        if (!plan->target.threads) plan->buffers[moved.matmul.result].window = IG_MOST_RUN;
        memmove(step, step + 1, sizeof moved * (size_t)delay);
        map[-1] = moved;
        return;
    }
}

void ig_attach_epilogues(ig_planner *planner) {
    const ig_plan *plan = planner->plan;
    const int *uses = count_uses(planner);
    for (ig_step *step = plan->steps; step < plan->steps + plan->step_count; step++)
        if (step->kind == IG_STEP_KERNEL && step->kernel.instruction_count <= MOST_INSTRUCTIONS)
            attach(planner, uses, step);
}
