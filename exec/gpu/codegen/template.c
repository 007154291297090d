#include "exec/gpu/codegen/template.h"

#include <inttypes.h>
#include <stdlib.h>

void ig_template_free(ig_template *source) {
    ig_text_free(&source->text);
    free(source->numbers);
    *source = (ig_template){0};
}

static ig_phrase add_number(ig_template *source, ig_number number) {
    if (source->number_count == source->number_capacity) {
        int capacity = 2 * source->number_capacity + 64;
        ig_number *numbers = realloc(source->numbers, (size_t)capacity * sizeof *numbers);
        if (!numbers) {
            source->text.failed = true;
            return ig_phrase_of("0");
        }
        source->numbers = numbers;
        source->number_capacity = capacity;
    }
    source->numbers[source->number_count] = number;
    return ig_phrase_of("n%d", source->number_count++);
}

ig_phrase ig_template_number(ig_template *source, int64_t value) {
    return add_number(source, (ig_number){value, false});
}

ig_phrase ig_template_parameter(ig_template *source, int64_t value) {
    return add_number(source, (ig_number){value, true});
}

bool ig_is_expression(const ig_instruction *instruction) {
    return ig_op_has(instruction->op, IG_ELEMENTWISE) || instruction->op == IG_OP_CONSTANT;
}

static void print_constant(ig_template *source, const ig_instruction *constant) {
    const char *type = ig_dtype_name(constant->dtype);
    ig_phrase number = ig_template_number(source, (int64_t)constant->immediate);
    if (ig_is_float(constant->dtype))
        ig_text_print(&source->text, "ig_%s_from_bits((u%d)%s)", type,
                      8 * ig_width(constant->dtype), number.text);
    else
        ig_text_print(&source->text, "(%s)%s", type, number.text);
}

static void print_cast(ig_text *text, ig_dtype to, ig_dtype from, const char *operand) {
    if (ig_is_float(from) && !ig_is_float(to))
        ig_text_print(text, "ig_%s_from_%s(%s)", ig_dtype_name(to), ig_dtype_name(from), operand);
    else if (ig_width(to) == 2 && ig_width(from) > 2)
        ig_text_print(text, "IG_CUT_16(%s, %s)", ig_dtype_name(to), operand);
    else
        ig_text_print(text, "(%s)%s", ig_dtype_name(to), operand);
}

/* Compilers use their widening multiplies and dot products only for one that is spelt with int. */
static bool is_widening_product(const ig_kernel *kernel, const ig_instruction *instruction) {
    return instruction->op == IG_OP_MUL &&
           (instruction->dtype == IG_I32 || instruction->dtype == IG_U32) &&
           ig_interval_fits(ig_operand_of(kernel, instruction, 0)->range, IG_I16) &&
           ig_interval_fits(ig_operand_of(kernel, instruction, 1)->range, IG_I16);
}

static bool is_small(ig_dtype dtype) { return !ig_is_float(dtype) && ig_width(dtype) < 4; }

bool ig_is_promoted(const ig_kernel *kernel, const ig_instruction *instruction) {
    ig_op op = instruction->op;
    if (op == IG_OP_SATURATE) return true;
    if (!instruction->is_exact || !is_small(instruction->dtype)) return false;
    if (op == IG_OP_WHERE || op == IG_OP_CAST) return true;
    const ig_instruction *first = ig_operand_of(kernel, instruction, 0);
    if (!is_small(first->dtype)) return false;
    /* Comparing signed values as they were loaded needs no extension of their sign. */
    if (ig_op_has(op, IG_GIVES_BOOL)) return !ig_is_signed(first->dtype) || first->is_exact;
    if (ig_op_has(op, IG_SHIFTS)) {
        ig_interval count = ig_operand_of(kernel, instruction, 1)->range;
        return count.low >= 0 && count.high < 8 * ig_width(first->dtype);
    }
    return ig_op_has(op, IG_MODULAR | IG_WIDTH_BLIND) && !ig_op_has(op, IG_SLOW);
}

/* A bound that the operand's range cannot pass is left out. */
static void print_saturate(ig_text *text, ig_dtype to, ig_interval range, const char *operand) {
    ig_phrase value = ig_phrase_of("%s", operand);
    if (range.low < ig_lowest(to))
        value = ig_phrase_of("ig_maximum_i32(%s, %d)", value.text, (int)ig_lowest(to));
    if (range.high > ig_highest(to))
        value = ig_phrase_of("ig_minimum_i32(%s, %d)", value.text, (int)ig_highest(to));
    ig_text_print(text, "%s", value.text);
}

static void print_mul_add(ig_text *text, const ig_instruction *link, const ig_phrase operands[3]) {
    ig_text_print(text, "(%s)((u32)((i32)%s * (i32)%s) + (u32)%s)", ig_dtype_name(link->dtype),
                  operands[0].text, operands[1].text,
                  link->operands[2] == IG_NONE ? "0" : operands[2].text);
}

void ig_print_expression(ig_template *source, const ig_kernel *kernel,
                         const ig_instruction *instruction, const ig_phrase operands[3]) {
    if (instruction->op == IG_OP_CONSTANT) {
        print_constant(source, instruction);
        return;
    }
    ig_text *text = &source->text;
    bool is_promoted = ig_is_promoted(kernel, instruction);
    ig_dtype first = is_promoted ? IG_I32 : ig_operand_of(kernel, instruction, 0)->dtype;
    const ig_op_info *op = &ig_ops[instruction->op];
    if (instruction->op == IG_OP_CAST)
        print_cast(text, is_promoted ? IG_I32 : instruction->dtype, first, operands[0].text);
    else if (instruction->op == IG_OP_REINTERPRET && ig_is_float(first))
        ig_text_print(text, "(%s)ig_%s_to_bits(%s)", ig_dtype_name(instruction->dtype),
                      ig_dtype_name(first), operands[0].text);
    else if (instruction->op == IG_OP_REINTERPRET)
        ig_text_print(text, "ig_%s_from_bits((u%d)%s)", ig_dtype_name(instruction->dtype),
                      8 * ig_width(first), operands[0].text);
    else if (instruction->op == IG_OP_WHERE)
        ig_text_print(text, is_promoted ? "%s ? (i32)%s : (i32)%s" : "(%s ? %s : %s)",
                      operands[0].text, operands[1].text, operands[2].text);
    else if (instruction->op == IG_OP_SATURATE)
        print_saturate(text, instruction->dtype, ig_operand_of(kernel, instruction, 0)->range,
                       operands[0].text);
    else if (instruction->op == IG_OP_FMA)
        ig_text_print(text, "fma(%s, %s, %s)", operands[1].text, operands[2].text,
                      operands[0].text);
    else if (instruction->op == IG_OP_MUL_ADD)
        print_mul_add(text, instruction, operands);
    else if (is_widening_product(kernel, instruction))
        ig_text_print(text, "(%s)((i32)%s * (i32)%s)", ig_dtype_name(first), operands[0].text,
                      operands[1].text);
    else if (op->arity == 1)
        ig_text_print(text, "ig_%s_%s(%s)", op->name, ig_dtype_name(first), operands[0].text);
    else
        ig_text_print(text, "ig_%s_%s(%s, %s)", op->name, ig_dtype_name(first), operands[0].text,
                      operands[1].text);
}

ig_phrase ig_literal(ig_dtype dtype, ig_bits bits) {
    if (ig_is_float(dtype))
        return ig_phrase_of("ig_%s_from_bits((u%d)0x%" PRIX64 "UL)", ig_dtype_name(dtype),
                            8 * ig_width(dtype), bits);
    return ig_phrase_of("(%s)0x%" PRIX64 "UL", ig_dtype_name(dtype), bits);
}
