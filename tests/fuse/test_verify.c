/* The verifier refuses plans that are spoilt by hand, and says which rule broke where. */
#include "fuse/schedule/grid.h"
#include "fuse/schedule/tiles.h"
#include "fuse/verify.h"
#include "tests/support/noise.h"
#include "tests/support/plans.h"
#include "tests/support/runtime.h"

static ig_plan *plan;

static ig_tensor *input(ig_dtype dtype, ig_dims shape) {
    return noise_tensor(cpu, dtype, shape, 1, 0);
}

static void assert_verdict(ig_verdict verdict, const char *rule) {
    if (rule ? verdict.kind != IG_INVALID || !strstr(verdict.text, rule) : verdict.kind != IG_VALID)
        fail_msg("expected \"%s\", and got \"%s\"", rule ? rule : "", verdict.text);
}

/* That `verdict` names the rule while `field` has that value. The field is then put back. */
#define assert_spoils(verdict, field, value, rule)                                                 \
    do {                                                                                           \
        __typeof__(field) *spoilt = &(field), original = *spoilt;                                  \
        *spoilt = (value);                                                                         \
        assert_verdict(verdict, rule);                                                             \
        *spoilt = original;                                                                        \
    } while (0)

#define assert_breaks(field, value, rule) assert_spoils(ig_verify_plan(plan), field, value, rule)

static void make_plan_for(const ig_target *target, ig_tensor *tensor) {
    ig_plan_free(plan);
    plan = plan_of(&tensor, 1, target, NULL, NULL);
}

static void make_plan(ig_tensor *tensor) { make_plan_for(&ig_cpu_executor.target, tensor); }

/* The first kernel that has the op. */
static ig_kernel *kernel_with(ig_op op) {
    for (ig_step *step = plan->steps; step < plan->steps + plan->step_count; step++)
        if (step->kind == IG_STEP_KERNEL && ig_kernel_has(&step->kernel, op)) return &step->kernel;
    abort();
}

static ig_instruction *first(ig_op op) {
    ig_instruction *instruction = kernel_with(op)->instructions;
    while (instruction->op != op) instruction++;
    return instruction;
}

static ig_access *access_of(ig_op op) { return &kernel_with(op)->accesses[first(op)->access]; }
static ig_buffer *buffer_of(ig_op op) { return &plan->buffers[access_of(op)->buffer]; }

static ig_step *step_of(ig_step_kind kind) {
    ig_step *step = plan->steps;
    while (step->kind != kind) step++;
    return step;
}

static ig_tensor *centred(void) {
    ig_tensor *x = input(IG_I32, IG_DIMS(30, 50));
    return ig_sub(x, ig_max_dim(x, 1));
}

static void instructions_are_typed_and_in_order(void **state) {
    (void)state;
    make_plan(centred());
    assert_breaks(first(IG_OP_REDUCE)->operands[0], 2, "step 1, %1: an operand is not defined");
    assert_breaks(first(IG_OP_SUB)->operands[1], IG_NONE, "number of operands");
    assert_breaks(first(IG_OP_SUB)->op, IG_OP_SORT, "no instruction");
    assert_breaks(first(IG_OP_SUB)->op, IG_OP_POW, "dtypes");
    assert_breaks(first(IG_OP_SUB)->op, IG_OP_LOWER, "dtypes");
    assert_breaks(first(IG_OP_SUB)->dtype, IG_I16, "dtypes");
    assert_breaks(first(IG_OP_SUB)->dtype, IG_BOOL, "that dtype");
    assert_breaks(first(IG_OP_SUB)->access, 0, "takes no access");
    assert_breaks(first(IG_OP_STORE)->access, 0, "no access of its own");
    assert_breaks(first(IG_OP_REDUCE)->combine, IG_OP_SUB, "combine");
    assert_breaks(first(IG_OP_SUB)->varies, 1, "lacks an axis");
    assert_breaks(first(IG_OP_REDUCE)->varies, 3, "varies along the row");
}

static void stages_have_their_operands(void **state) {
    (void)state;
    make_plan(centred());
    ig_kernel *kernel = kernel_with(IG_OP_REDUCE);
    assert_breaks(first(IG_OP_REDUCE)->row_value, false, "no value in this stage");
    assert_breaks(kernel->stages[0].per_point, false, "once a row");
    assert_breaks(kernel->stages[1], kernel->stages[0], "listed twice");
    assert_breaks(kernel->stage_count, 1, "in no stage");
    assert_breaks(kernel->kind, IG_KERNEL_SCAN, "another kind");
    assert_breaks(kernel->row_axes, 0, "row axes");
    assert_breaks(kernel->sizes[0], 0, "empty");
}

static void accesses_stay_in_their_buffers(void **state) {
    (void)state;
    make_plan(centred());
    assert_breaks(access_of(IG_OP_LOAD)->map.offset, 1, "leaves its buffer");
    assert_breaks(access_of(IG_OP_LOAD)->map.strides[1], -1, "leaves its buffer");
    assert_breaks(access_of(IG_OP_STORE)->map.strides[1], 0, "one place");
    assert_breaks(access_of(IG_OP_LOAD)->buffer, plan->buffer_count, "no such buffer");
    assert_breaks(buffer_of(IG_OP_LOAD)->dtype, IG_U32, "another dtype");
    make_plan(ig_select(input(IG_I32, IG_DIMS(200)), 0, input(IG_U8, IG_DIMS(90))));
    assert_breaks(access_of(IG_OP_GATHER)->limit, 201, "leaves its buffer");
    assert_breaks(access_of(IG_OP_GATHER)->limit, 199, "may reach the limit");
    assert_breaks(first(IG_OP_MINIMUM)->range.high, 256, "range does not suit");
    assert_breaks(access_of(IG_OP_GATHER)->border_count, 1, "borders");
    assert_breaks(first(IG_OP_CHECK)->immediate, 1, "fault flag");
}

static void borders_bring_an_access_back_inside(void **state) {
    (void)state;
    make_plan(ig_neg(input(IG_I32, IG_DIMS(30, 50))));
    ig_access *load = access_of(IG_OP_LOAD);
    load->map.offset = -100; /* two rows up */
    assert_verdict(ig_verify_plan(plan), "leaves its buffer");
    ig_border rows = {IG_CLAMP, load->map, .unit = 50, .size = 30, .step = 50};
    load->borders = &rows;
    load->border_count = 1;
    for (rows.mode = IG_CLAMP; rows.mode <= IG_FILL; rows.mode++) {
        assert_verdict(ig_verify_plan(plan), NULL);
        assert_breaks(rows.coordinate.offset, -50, "leaves its buffer");
        assert_breaks(rows.unit, 0, "empty");
    }
    rows.mode = IG_WRAP;
    assert_breaks(rows.size, 31, "leaves its buffer");
    assert_breaks(rows.size, 13, "more than once");
}

static void slots_hold_what_is_read_from_them(void **state) {
    (void)state;
    ig_tensor *x = input(IG_I32, IG_DIMS(1000));
    ig_tensor *sorted = ig_sort(ig_neg(x), 0, IG_ASCENDING);
    make_plan(ig_sub(ig_flip(sorted, IG_DIMS(0)), x));
    ig_sort_step *sort = &step_of(IG_STEP_SORT)->sort;
    ig_buffer *negated = &plan->buffers[sort->input], *values = &plan->buffers[sort->values];
    assert_breaks(plan->steps[0], plan->steps[1], "before all of it is written");
    assert_breaks(kernel_with(IG_OP_NEG)->sizes[0], 999, "before all of it is written");
    assert_breaks(negated->slot, 0, "still needed");
    assert_breaks(values->slot, negated->slot, "cannot work in place");
    assert_breaks(plan->buffers[kernel_with(IG_OP_SUB)->accesses[2].buffer].slot, values->slot,
                  "another point");
    assert_breaks(plan->slot_bytes[values->slot], 3999, "too small");
    assert_breaks(plan->result_slots[0], values->slot, "does not hold it");
    assert_breaks(sort->kept, 1001, "from one element to all");
    assert_breaks(sort->rows, 2, "another size");
}

static void a_matmul_reads_within_its_operands(void **state) {
    (void)state;
    make_plan(ig_matmul(input(IG_I8, IG_DIMS(20, 30)), input(IG_I8, IG_DIMS(30, 40)), IG_I32));
    ig_matmul_step *matmul = &step_of(IG_STEP_MATMUL)->matmul;
    assert_breaks(matmul->left.offset, 1, "leaves its buffer");
    assert_breaks(matmul->depth, 31, "leaves its buffer");
    assert_breaks(matmul->dtype, IG_F32, "one dtype");
    assert_breaks(matmul->columns, 39, "another size");
}

static void an_epilogue_takes_each_sum_once(void **state) {
    (void)state;
    ig_tensor *sums =
        ig_matmul(input(IG_I32, IG_DIMS(40, 40)), input(IG_I32, IG_DIMS(40, 40)), IG_I32);
    make_plan_for(&(ig_target){.narrowest_lane = 4, .gpu.compute_units = 8}, ig_neg(sums));
    assert_breaks(access_of(IG_OP_LOAD)->map.strides[0], 0, "each sum once");
    assert_breaks(((ig_grid *)plan->steps[1].grid)->lanes, 8, "runs of sums");
    assert_breaks(plan->steps[0].has_epilogue, false, "outside its region");
    assert_breaks(buffer_of(IG_OP_STORE)->slot, 0, "still needed");
}

static void schedules_cover_their_kernels(void **state) {
    (void)state;
    make_plan_for(&ig_nominal_cpu, centred());
    ig_schedule *schedule = (ig_schedule *)plan->steps[0].partitions->schedule;
    ig_tiling *tile = &schedule->tilings[true];
    assert_breaks(tile->inner, 2, "two axes");
    assert_breaks(tile->width, 51, "larger than the kernel");
    assert_breaks(tile->pitch, tile->width - 1, "overlap");
    assert_breaks(schedule->box[0], 0, "a box is empty");
    assert_breaks(schedule->box[1], 25, "do not cover");
    assert_breaks(schedule->split, IG_SPLIT_BINS, "split");
    assert_breaks(schedule->threads, 31, "more threads");

    make_plan_for(&(ig_target){.narrowest_lane = 4, .longest_row = 100, .gpu.compute_units = 8},
                  centred());
    ig_grid *grid = (ig_grid *)plan->steps[0].grid;
    assert_breaks(grid->lanes, 3, "lanes");
    assert_breaks(grid->aligned_store, 9, "no store");
    assert_breaks(grid->tile.axis, 0, "shared tile");
    assert_breaks(grid->subgroups.size, 2 * IG_BLOCK, "divide a block");
    assert_breaks(grid->subgroups.looks_back, true, "hang");
}

static ig_tensor *padded_difference(ig_tensor *x) {
    ig_tensor *padded = ig_pad_edge(x, IG_DIMS(1, 1), IG_DIMS(1, 1));
    return ig_sub(ig_slice(padded, IG_SLICES({0, -2, 1}, {0, -2, 1})),
                  ig_slice(padded, IG_SLICES({2, IG_END, 1}, {2, IG_END, 1})));
}

static void make_plan_for_two_threads(ig_tensor *tensor) {
    ig_target target = ig_cpu_executor.target;
    target.threads = 2;
    target.vector_bytes = 32;
    target.caches = ig_nominal_cpu.caches;
    make_plan_for(&target, tensor);
}

static void partitions_fill_their_kernel(void **state) {
    (void)state;
    make_plan_for_two_threads(padded_difference(input(IG_I32, IG_DIMS(500, 700))));
    ig_step *step = plan->steps;
    assert_true(step->partition_count > 1);
    assert_breaks(step->partition_count, step->partition_count - 1, "do not fill");
    assert_breaks(step->partitions[1], step->partitions[0], "overlap");
    assert_breaks(step->partitions[0].first[0], 500, "leaves the kernel");
}

static void the_tiles_of_a_region_fit_its_windows(void **state) {
    (void)state;
    ig_tensor *x = input(IG_I32, IG_DIMS(2000, 2000));
    for (int k = 0; k < 2; k++) x = padded_difference(ig_cumsum(x, 1, IG_I32));
    make_plan_for_two_threads(x);
    ig_region *region = (ig_region *)plan->steps[0].region;
    assert_non_null(region);
    ig_intermediate *window = region->intermediates;
    ig_buffer *buffer = &plan->buffers[window->buffer];
    assert_breaks(window[0].capacity, 64, "does not match its buffer");
    assert_breaks(window[1].offset, 0, "windows overlap");
    assert_breaks(region->thread_bytes, 64, "a thread's memory");
    assert_breaks(region->tile_count, 1, "does not fit a window");
    assert_breaks(plan->steps[1].region, region, "regions overlap");
    assert_breaks(buffer->slot, 0, "does not match its buffer");
}

static void idioms_have_the_operands_that_their_instructions_take(void **state) {
    (void)state;
    ig_tensor *a = ig_cast(input(IG_I16, IG_DIMS(1000)), IG_I32);
    make_plan(ig_cast(ig_clamp(a, 0, 255), IG_U8));
    assert_breaks(first(IG_OP_SATURATE)->dtype, IG_I32, "dtypes");
    make_plan(ig_sum(ig_mul(a, ig_cast(input(IG_I16, IG_DIMS(1000)), IG_I32)), IG_I32));
    assert_breaks(first(IG_OP_MUL_ADD)->dtype, IG_I8, "dtypes");
    assert_breaks(first(IG_OP_MUL_ADD)->immediate, 2, "too short");
    assert_breaks(first(IG_OP_MUL_ADD)->immediate, 4, "no such dot product");
}

static void spoil_pass(ig_planner *planner, void *user) {
    ig_value *last = planner->last_value;
    ig_group *group = planner->last_group;
    ++*(int *)user;
    if (planner->finished == IG_PASS_DECODE) {
        ig_entry *entries = planner->plan->trace.entries;
        assert_spoils(ig_verify_pass(planner), entries[1].inputs, entries[2].inputs,
                      "e1: an input");
    } else if (planner->finished == IG_PASS_SIMPLIFY) {
        assert_spoils(ig_verify_pass(planner), last->recipe.inputs[0], last, "come before");
        assert_spoils(ig_verify_pass(planner), last->recipe.count, 7, "another size");
        assert_spoils(ig_verify_pass(planner), last->recipe.dtype, IG_U8, "size or dtype");
    } else if (planner->finished == IG_PASS_GROUP) {
        assert_spoils(ig_verify_pass(planner), planner->last_group, group->previous,
                      "loaded before it is stored");
        assert_spoils(ig_verify_pass(planner), group->sinks->use->group, group->previous,
                      "another group");
    }
}

static void the_earlier_passes_are_verified_too(void **state) {
    (void)state;
    ig_tensor *x = ig_abs(ig_sort(ig_neg(input(IG_I32, IG_DIMS(1000))), 0, IG_ASCENDING));
    int passes = 0;
    ig_plan_free(plan_of(&x, 1, &ig_cpu_executor.target, spoil_pass, &passes));
    assert_int_equal(passes, IG_PASS_MEMORY + 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RUNTIME_TEST(instructions_are_typed_and_in_order),
        RUNTIME_TEST(stages_have_their_operands),
        RUNTIME_TEST(accesses_stay_in_their_buffers),
        RUNTIME_TEST(borders_bring_an_access_back_inside),
        RUNTIME_TEST(slots_hold_what_is_read_from_them),
        RUNTIME_TEST(a_matmul_reads_within_its_operands),
        RUNTIME_TEST(an_epilogue_takes_each_sum_once),
        RUNTIME_TEST(schedules_cover_their_kernels),
        RUNTIME_TEST(partitions_fill_their_kernel),
        RUNTIME_TEST(the_tiles_of_a_region_fit_its_windows),
        RUNTIME_TEST(idioms_have_the_operands_that_their_instructions_take),
        RUNTIME_TEST(the_earlier_passes_are_verified_too),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    ig_plan_free(plan);
    return failures;
}
