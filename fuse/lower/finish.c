/* Gives a kernel its final form: live instructions only, axes in memory order, and stages. */
#include <string.h>

#include "fuse/lower/builder.h"
#include "fuse/schedule/axes.h"

static void keep_live(ig_builder *builder, ig_kernel *kernel) {
    const ig_built *built = builder->built;
    int *order, access_count = 0;
    kernel->instruction_count = ig_order_instructions(builder, &order);
    for (int number = 0; number < kernel->instruction_count; number++)
        access_count += built[order[number]].instruction.access != IG_NONE;
    kernel->instructions = IG_KEPT(builder->planner, ig_instruction, kernel->instruction_count);
    kernel->accesses = IG_KEPT(builder->planner, ig_access, access_count);
    for (int number = 0; number < kernel->instruction_count; number++) {
        ig_instruction *instruction = &kernel->instructions[number];
        *instruction = built[order[number]].instruction;
        for (int k = 0; k < 3 && instruction->operands[k] != IG_NONE; k++)
            instruction->operands[k] = built[instruction->operands[k]].mark;
        if (instruction->access != IG_NONE) {
            kernel->accesses[kernel->access_count] = builder->accesses[instruction->access];
            instruction->access = kernel->access_count++;
        }
    }
}

/* A group's reductions and scans may have folded away, and with them the need for rows. */
static void settle_kind(const ig_group *group, ig_kernel *kernel, ig_space *space) {
    unsigned used_axes = 0;
    bool accumulates = false, stores_per_row = false;
    for (int number = 0; number < kernel->instruction_count; number++) {
        const ig_instruction *instruction = &kernel->instructions[number];
        used_axes |= instruction->varies;
        accumulates |= ig_accumulates(instruction->op) || instruction->op == IG_OP_SCATTER;
        stores_per_row |=
            instruction->op == IG_OP_STORE && !(instruction->varies & group->row_axes);
    }
    unsigned row_axes = group->row_axes;
    if (!accumulates) {
        for (int axis = 0; axis < space->rank; axis++)
            if (!(used_axes >> axis & 1)) space->sizes[axis] = 1;
        row_axes = stores_per_row ? row_axes & used_axes : 0;
    }
    kernel->kind = accumulates || row_axes ? group->kind : IG_KERNEL_MAP;
    kernel->row_axes = row_axes;
}

static ig_border_list keep_borders(ig_planner *planner, ig_kernel *kernel) {
    ig_border_list list = {0};
    for (int access = 0; access < kernel->access_count; access++)
        list.count += kernel->accesses[access].border_count;
    if (!list.count) return list;
    ig_border *next = list.borders = IG_KEPT(planner, ig_border, list.count);
    for (ig_access *access = kernel->accesses; access < kernel->accesses + kernel->access_count;
         next += access++->border_count)
        if (access->border_count)
            access->borders =
                memcpy(next, access->borders, sizeof *next * (size_t)access->border_count);
    return list;
}

typedef struct staging {
    ig_planner *planner;
    ig_kernel *kernel;
    int *passes; /* for each instruction, the passes over the row that must end before it */
    bool *listed;
} staging;

static bool is_per_point(const ig_kernel *kernel, const ig_instruction *instruction) {
    return kernel->kind != IG_KERNEL_REDUCE || ig_is_reduction(instruction->op) ||
           (instruction->varies & kernel->row_axes);
}

/* What depends on a reduction and not on the point is computed once a row, and kept. All else is
 * computed again by each stage that needs it. */
static bool is_kept(const staging *state, int number) {
    const ig_instruction *instruction = &state->kernel->instructions[number];
    return ig_is_reduction(instruction->op) ||
           (state->passes[number] && !is_per_point(state->kernel, instruction));
}

static bool belongs(const staging *state, int number, int pass, bool per_point) {
    const ig_instruction *instruction = &state->kernel->instructions[number];
    if (is_per_point(state->kernel, instruction) != per_point) return false;
    if (ig_is_reduction(instruction->op)) return state->passes[number] == pass + 1;
    if (!ig_is_sink(instruction->op) && !is_kept(state, number)) return false;
    return state->passes[number] == pass || (!per_point && pass == 1 && !state->passes[number]);
}

static void add_stage(const staging *state, int pass, bool per_point) {
    ig_kernel *kernel = state->kernel;
    int count = 0;
    for (int number = 0; number < kernel->instruction_count; number++)
        state->listed[number] = belongs(state, number, pass, per_point);
    for (int number = kernel->instruction_count - 1; number >= 0; number--) {
        if (!state->listed[number]) continue;
        count++;
        const int *operands = kernel->instructions[number].operands;
        for (int k = 0; k < 3 && operands[k] != IG_NONE; k++) {
            if (!is_kept(state, operands[k])) state->listed[operands[k]] = true;
            if (!state->listed[operands[k]]) kernel->instructions[operands[k]].row_value = true;
        }
    }
    if (!count) return;
    int *instructions = IG_KEPT(state->planner, int, count);
    kernel->stages[kernel->stage_count++] = (ig_stage){per_point, count, instructions};
    for (int number = 0; number < kernel->instruction_count; number++)
        if (state->listed[number]) *instructions++ = number;
}

static void add_stages(ig_planner *planner, ig_kernel *kernel) {
    staging state = {planner, kernel, IG_SCRATCH(planner, int, kernel->instruction_count),
                     IG_SCRATCH(planner, bool, kernel->instruction_count)};
    int last_pass = kernel->kind == IG_KERNEL_REDUCE;
    for (int number = 0; number < kernel->instruction_count; number++) {
        const ig_instruction *instruction = &kernel->instructions[number];
        int *pass = &state.passes[number];
        for (int k = 0; k < 3 && instruction->operands[k] != IG_NONE; k++)
            if (state.passes[instruction->operands[k]] > *pass)
                *pass = state.passes[instruction->operands[k]];
        *pass += ig_is_reduction(instruction->op);
        if (*pass > last_pass) last_pass = *pass;
    }
    for (int pass = 0; pass <= last_pass; pass++) {
        if (pass > 0) add_stage(&state, pass, false);
        add_stage(&state, pass, true);
    }
}

void ig_finish_kernel(ig_builder *builder, const ig_group *group, ig_kernel *kernel) {
    ig_space space = group->space;
    keep_live(builder, kernel);
    settle_kind(group, kernel, &space);
    ig_order_axes(builder->planner->target, kernel, &space, keep_borders(builder->planner, kernel));
    add_stages(builder->planner, kernel);
}
