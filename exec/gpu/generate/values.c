#include "exec/gpu/generate/values.h"

#include "exec/gpu/generate/window.h"

ig_phrase ig_operand(const ig_body *body, int index, int which) {
    const ig_instruction *instructions = body->layout->kernel->instructions;
    int operand = instructions[index].operands[which];
    const char *slot = ig_row_slot(body->layout);
    if (instructions[operand].op == IG_OP_ARG_REDUCE)
        return ig_phrase_of("(i64)place%d[%s]", operand, slot);
    if (instructions[operand].op != IG_OP_REDUCE)
        for (int i = 0; i < body->stage->count; i++)
            if (body->stage->instructions[i] == operand) return ig_phrase_of("v%d", operand);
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
