#include "exec/gpu/generate/values.h"

#include "exec/gpu/generate/window.h"

void ig_begin_lanes(const ig_body *body) {
    ig_gpu_builder *builder = body->layout->builder;
    const char *presence = body->presence ? body->presence : "true";
    if (ig_lanes_of(body) == 1) {
        ig_line(builder, "{");
        ig_line(builder, "const int lane = 0, live = %s;", presence);
        return;
    }
    ig_line(builder, "IG_UNROLL for (int lane = 0; lane < %d; lane++) {", ig_lanes_of(body));
    ig_line(builder, "const bool live = %s & (whole | ((ux)(c%d + lane) < (ux)extent));", presence,
            body->layout->last);
}

bool ig_is_uniform(const ig_body *body, int index) {
    const ig_instruction *instruction = &body->layout->kernel->instructions[index];
    if (instruction->op != IG_OP_LOAD) return instruction->op == IG_OP_CONSTANT;
    return ig_lanes_of(body) > 1 && !(instruction->varies >> body->layout->last & 1);
}

bool ig_may_share_word(const ig_gpu_layout *layout, int count) {
    const ig_grid *grid = layout->grid;
    int64_t terms = grid->phase;
    if (grid->aligned_store != IG_NONE) {
        const ig_map *store = &layout->kernel->accesses[grid->aligned_store].map;
        terms = store->offset;
        for (int axis = 0; axis < layout->last; axis++) terms |= store->strides[axis];
    }
    return terms % count == 0;
}

bool ig_is_in_stage(const ig_body *body, int index) {
    for (int i = 0; i < body->stage->count; i++)
        if (body->stage->instructions[i] == index) return true;
    return false;
}

ig_phrase ig_operand(const ig_body *body, int index, int which) {
    const ig_instruction *instructions = body->layout->kernel->instructions;
    int operand = instructions[index].operands[which];
    const char *slot = ig_row_slot(body->layout);
    if (instructions[operand].op == IG_OP_ARG_REDUCE)
        return ig_phrase_of("(i64)place%d[%s]", operand, slot);
    if (instructions[operand].op != IG_OP_REDUCE && ig_is_in_stage(body, operand))
        return ig_phrase_of("v%d", operand);
    ig_dtype dtype = instructions[operand].dtype;
    if (instructions[operand].op == IG_OP_REDUCE &&
        ig_multiplies_floats(instructions[operand].combine, dtype))
        return ig_phrase_of("(%s)ig_scaled_value(r%d[%s])", ig_dtype_name(dtype), operand, slot);
    return ig_phrase_of("(%s)r%d[%s]", ig_dtype_name(dtype), operand, slot);
}

bool ig_find_byte(const ig_body *body, int index, ig_byte_place *place) {
    const ig_kernel *kernel = body->layout->kernel;
    const ig_windows *windows = body->windows;
    int access = kernel->instructions[index].access;
    const ig_window *window = access == IG_NONE ? NULL : windows->of_access[access];
    if (!window || ig_width(kernel->instructions[index].dtype) != 1) return false;
    const int64_t *strides = kernel->accesses[access].map.strides;
    int stride = windows->borders.lanes > 1 ? (int)strides[body->layout->last] : 0;
    *place = (ig_byte_place){window->load, ig_first_element(windows, index), stride};
    return true;
}
