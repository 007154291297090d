#include "exec/gpu/generate/widen.h"

static bool is_small(ig_dtype dtype) { return !ig_is_float(dtype) && ig_width(dtype) < 4; }

/* Whether the op gives the same in an i32, provided that its result fits its own dtype. */
static bool can_widen(ig_op op, ig_dtype dtype, ig_interval second) {
    if (ig_op_has(op, IG_SHIFTS)) return second.low >= 0 && second.high < 8 * ig_width(dtype);
    return (ig_op_has(op, IG_MODULAR) || ig_op_has(op, IG_WIDTH_BLIND)) && !ig_op_has(op, IG_SLOW);
}

static ig_small_value judge(const ig_kernel *kernel, const ig_small_value *values,
                            const ig_instruction *instruction) {
    ig_dtype dtype = instruction->dtype;
    ig_small_value unknown = {ig_interval_of(dtype), false};
    if (!is_small(dtype) || !ig_is_expression(instruction)) return unknown;
    if (instruction->op == IG_OP_CONSTANT) {
        ig_wide number = ig_true_value(dtype, instruction->immediate);
        return (ig_small_value){{number, number}, false};
    }
    const int *operands = instruction->operands;
    if (instruction->op == IG_OP_WHERE)
        return (ig_small_value){
            ig_interval_union(values[operands[1]].range, values[operands[2]].range), true};
    ig_dtype given = kernel->instructions[operands[0]].dtype;
    if (!is_small(given)) return unknown;
    /* Comparing signed values as they were loaded needs no extension of their sign. */
    if (ig_op_has(instruction->op, IG_GIVES_BOOL) && ig_is_signed(given) &&
        !values[operands[0]].widened)
        return (ig_small_value){ig_interval_of(IG_BOOL), false};
    ig_interval range = values[operands[0]].range;
    if (instruction->op != IG_OP_CAST) {
        ig_interval second = operands[1] == IG_NONE ? range : values[operands[1]].range;
        if (!can_widen(instruction->op, given, second)) return unknown;
        range = ig_interval_apply(instruction->op, IG_I32, range, second);
    }
    return ig_interval_fits(range, dtype) ? (ig_small_value){range, true} : unknown;
}

void ig_find_small_values(const ig_kernel *kernel, ig_small_value *values) {
    for (int i = 0; i < kernel->instruction_count; i++)
        values[i] = judge(kernel, values, &kernel->instructions[i]);
}

void ig_print_widened(ig_template *source, const ig_instruction *instruction,
                      const ig_phrase operands[3]) {
    const ig_op_info *op = &ig_ops[instruction->op];
    ig_text *text = &source->text;
    if (instruction->op == IG_OP_CAST)
        ig_text_print(text, "%s", operands[0].text);
    else if (instruction->op == IG_OP_WHERE)
        ig_text_print(text, "%s ? (i32)%s : (i32)%s", operands[0].text, operands[1].text,
                      operands[2].text);
    else if (op->arity == 1)
        ig_text_print(text, "ig_%s_i32(%s)", op->name, operands[0].text);
    else
        ig_text_print(text, "ig_%s_i32(%s, %s)", op->name, operands[0].text, operands[1].text);
}
