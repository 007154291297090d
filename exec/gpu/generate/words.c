#include "exec/gpu/generate/words.h"

extern const char ig_embedded_byte_sums[], ig_embedded_words[];

/* Whether words.inc has the op. The others take fewer instructions one lane at a time. */
static bool works_on_words(ig_op op) {
    static const ig_op known[] = {IG_OP_CONSTANT,    IG_OP_CAST,    IG_OP_WHERE,        IG_OP_ADD,
                                  IG_OP_SUB,         IG_OP_AND,     IG_OP_OR,           IG_OP_XOR,
                                  IG_OP_NOT,         IG_OP_EQUAL,   IG_OP_NOT_EQUAL,    IG_OP_LOWER,
                                  IG_OP_LOWER_EQUAL, IG_OP_GREATER, IG_OP_GREATER_EQUAL};
    for (size_t i = 0; i < sizeof known / sizeof *known; i++)
        if (op == known[i]) return true;
    return false;
}

/* Whether it is a sum that stays within a byte, and so needs no care for carries. */
static bool is_plain_sum(const ig_body *body, const ig_instruction *sum) {
    const ig_kernel *kernel = body->layout->kernel;
    if (sum->op != IG_OP_ADD && sum->op != IG_OP_MUL_ADD) return false;
    for (int i = 0; i < 3 && sum->operands[i] != IG_NONE; i++)
        if (!ig_interval_fits(ig_operand_of(kernel, sum, i)->range, IG_U8)) return false;
    return (sum->op == IG_OP_ADD ? sum->is_exact
                                 : ig_operand_of(kernel, sum, 1)->op == IG_OP_CONSTANT &&
                                       ig_width(sum->dtype) == 4) &&
           ig_interval_fits(sum->range, IG_U8) && ig_may_share_word(body->layout, 4);
}

static bool has_word(const ig_body *body, const ig_form *forms, int index) {
    const ig_instruction *instruction = &body->layout->kernel->instructions[index];
    ig_byte_place place;
    if (ig_find_byte(body, index, &place)) return place.stride == 1;
    if (instruction->op == IG_OP_CONSTANT && !ig_is_float(instruction->dtype) &&
        ig_interval_fits(instruction->range, IG_U8))
        return true;
    if ((ig_width(instruction->dtype) != 1 || !works_on_words(instruction->op)) &&
        !is_plain_sum(body, instruction))
        return false;
    for (int i = 0; i < 3 && instruction->operands[i] != IG_NONE; i++) {
        const ig_instruction *operand = ig_operand_of(body->layout->kernel, instruction, i);
        if (forms[instruction->operands[i]].word_source == IG_NO_WORD ||
            (ig_op_has(instruction->op, IG_GIVES_BOOL) && ig_width(operand->dtype) != 1))
            return false;
    }
    return true;
}

void ig_find_words(const ig_body *body, ig_form *forms) {
    const ig_kernel *kernel = body->layout->kernel;
    if (kernel->kind != IG_KERNEL_MAP || body->layout->lanes < 4) return;
    for (int i = 0; i < kernel->instruction_count; i++) {
        const ig_instruction *own = &kernel->instructions[i];
        if (has_word(body, forms, i))
            forms[i].word_source = IG_FROM_WORDS;
        else if (own->op == IG_OP_CAST && ig_width(own->dtype) == 1 &&
                 ig_operand_of(kernel, own, 0)->op == IG_OP_MUL_ADD)
            forms[i].word_source = IG_FROM_LANES;
    }
}

/* Whether it compares bytes under 128 for equality, which takes half the instructions. */
static bool compares_small(const ig_body *body, const ig_instruction *instruction) {
    if (instruction->op != IG_OP_EQUAL && instruction->op != IG_OP_NOT_EQUAL) return false;
    ig_interval both =
        ig_interval_union(ig_operand_of(body->layout->kernel, instruction, 0)->range,
                          ig_operand_of(body->layout->kernel, instruction, 1)->range);
    return both.low >= 0 && both.high <= INT8_MAX && ig_may_share_word(body->layout, 4);
}

static ig_phrase word_of(const ig_body *body, int index) {
    const ig_instruction *instructions = body->layout->kernel->instructions;
    const ig_instruction *own = &instructions[index];
    const char *name = ig_ops[own->op].name;
    int a = own->operands[0], b = own->operands[1], c = own->operands[2];
    ig_byte_place place;
    if (body->forms[index].word_source == IG_FROM_LANES)
        return ig_phrase_of("ig_word_8(o%d, i)", index);
    if (ig_find_byte(body, index, &place))
        return ig_phrase_of("ig_bytes_at(w%d, %d + 4 * i)", place.window, place.first);
    if (own->op == IG_OP_CONSTANT) return ig_phrase_of("(u8)v%d * IG_ONES", index);
    if (own->op == IG_OP_CAST) return ig_phrase_of("x%d[i]", a);
    if (own->op == IG_OP_WHERE) return ig_phrase_of("ig_where_x4(x%d[i], x%d[i], x%d[i])", a, b, c);
    if (own->op == IG_OP_MUL_ADD)
        return c == IG_NONE ? ig_phrase_of("x%d[i] * (u32)v%d", a, b)
                            : ig_phrase_of("x%d[i] * (u32)v%d + x%d[i]", a, b, c);
    if (is_plain_sum(body, own)) return ig_phrase_of("x%d[i] + x%d[i]", a, b);
    if (b == IG_NONE) return ig_phrase_of("ig_%s_x4(x%d[i])", name, a);
    if (compares_small(body, own))
        return ig_phrase_of("ig_%s_small_x4(x%d[i], x%d[i])", name, a, b);
    return ig_phrase_of("ig_%s_x4(x%d[i], x%d[i], %d)", name, a, b,
                        ig_is_signed(instructions[a].dtype));
}

void ig_write_words(const ig_body *body) {
    ig_gpu_builder *builder = body->layout->builder;
    int count = body->layout->kernel->instruction_count, words = body->layout->lanes / 4;
    bool has_any = false;
    for (int index = 0; index < count; index++) {
        if (body->forms[index].in_words) ig_line(builder, "u32 x%d[%d];", index, words);
        has_any |= body->forms[index].in_words;
    }
    if (!has_any) return;
    ig_include(builder, ig_embedded_byte_sums);
    ig_include(builder, ig_embedded_words);
    ig_line(builder, "IG_UNROLL for (int i = 0; i < %d; i++) {", words);
    for (int index = 0; index < count; index++)
        if (body->forms[index].in_words)
            ig_line(builder, "x%d[i] = %s;", index, word_of(body, index).text);
    ig_line(builder, "}");
}
