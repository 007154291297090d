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

static ig_word_source source_of(const ig_body *body, const ig_word_source *sources, int index) {
    const ig_instruction *instruction = &body->layout->kernel->instructions[index];
    ig_byte_place place;
    if (ig_width(instruction->dtype) != 1) return IG_NO_WORD;
    if (ig_find_byte(body, index, &place)) return place.stride == 1 ? IG_FROM_WORDS : IG_NO_WORD;
    if (instruction->op == IG_OP_CAST &&
        ig_operand_of(body->layout->kernel, instruction, 0)->op == IG_OP_MUL_ADD)
        return IG_FROM_LANES;
    if (!works_on_words(instruction->op)) return IG_NO_WORD;
    for (int i = 0; i < 3 && instruction->operands[i] != IG_NONE; i++)
        if (sources[instruction->operands[i]] == IG_NO_WORD) return IG_NO_WORD;
    return IG_FROM_WORDS;
}

void ig_find_words(const ig_body *body, ig_word_source *sources) {
    const ig_kernel *kernel = body->layout->kernel;
    if (kernel->kind != IG_KERNEL_MAP || body->layout->lanes < 4) return;
    for (int i = 0; i < kernel->instruction_count; i++) sources[i] = source_of(body, sources, i);
}

static void write_word(const ig_body *body, int index) {
    const ig_instruction *instructions = body->layout->kernel->instructions;
    const ig_instruction *instruction = &instructions[index];
    ig_gpu_builder *builder = body->layout->builder;
    const int *operands = instruction->operands;
    ig_byte_place place;
    if (ig_find_byte(body, index, &place))
        ig_line(builder, "const u32 x%d = ig_bytes_at(w%d, %d + 4 * i);", index, place.window,
                place.first);
    else if (instruction->op == IG_OP_CONSTANT)
        ig_line(builder, "const u32 x%d = (u8)%s * IG_ONES;", index,
                ig_template_number(&builder->source, (int64_t)instruction->immediate).text);
    else if (instruction->op == IG_OP_CAST)
        ig_line(builder, "const u32 x%d = x%d;", index, operands[0]);
    else if (instruction->op == IG_OP_WHERE)
        ig_line(builder, "const u32 x%d = ig_where_x4(x%d, x%d, x%d);", index, operands[0],
                operands[1], operands[2]);
    else if (ig_ops[instruction->op].arity == 1)
        ig_line(builder, "const u32 x%d = ig_%s_x4(x%d);", index, ig_ops[instruction->op].name,
                operands[0]);
    else
        ig_line(builder, "const u32 x%d = ig_%s_x4(x%d, x%d, %d);", index,
                ig_ops[instruction->op].name, operands[0], operands[1],
                ig_is_signed(instructions[operands[0]].dtype));
}

void ig_write_words(const ig_body *body, const ig_word_source *sources, int store) {
    ig_gpu_builder *builder = body->layout->builder;
    int stored = body->layout->kernel->instructions[store].operands[0];
    ig_include(builder, ig_embedded_byte_sums);
    ig_include(builder, ig_embedded_words);
    ig_line(builder, "IG_UNROLL for (int i = 0; i < %d; i++) {", body->layout->lanes / 4);
    for (int index = 0; index <= stored; index++)
        if (sources[index] == IG_FROM_LANES)
            ig_line(builder, "const u32 x%d = ig_word_8(o%d, i);", index, index);
        else if (sources[index] == IG_FROM_WORDS)
            write_word(body, index);
    ig_line(builder, "s%d[i] = x%d;", store, stored);
    ig_line(builder, "}");
}
