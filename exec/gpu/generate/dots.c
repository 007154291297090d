#include "exec/gpu/generate/dots.h"

extern const char ig_embedded_byte_sums[];

/* The word that holds an instruction's value in this lane and the next three, for lanes that are a
 * multiple of 4. It is "" unless that is a load of bytes which lie so. */
static ig_phrase packed_bytes(const ig_body *body, int index) {
    ig_byte_place place;
    if (!ig_find_byte(body, index, &place) || place.stride != 1 || place.first % 4)
        return (ig_phrase){{0}};
    return ig_phrase_of("w%d[%d + lane / 4]", place.window, place.first / 4);
}

/* The four lanes of a load from this one on, with zeros in those that are not live. */
static ig_phrase live_bytes(const ig_body *body, ig_phrase word) {
    return ig_phrase_of("ig_first_bytes(%s, whole ? 4 : (int)(extent - c%d) - lane)", word.text,
                        body->layout->last);
}

bool ig_write_byte_sum(const ig_body *body, int index) {
    const ig_gpu_layout *layout = body->layout;
    const ig_instruction *instructions = layout->kernel->instructions, *sum = &instructions[index];
    if (sum->op != IG_OP_REDUCE || sum->combine != IG_OP_ADD || ig_is_float(sum->dtype) ||
        ig_lanes_are_rows(layout) || layout->lanes < 4)
        return false;
    int left = sum->operands[0];
    const ig_instruction *term = &instructions[left];
    bool multiplies = term->op == IG_OP_MUL_ADD && term->operands[2] == IG_NONE;
    bool is_byte = term->dtype == IG_U8;
    if (is_byte && term->op == IG_OP_CAST) /* a distance of two i8 is read as a u8 */
        term = &instructions[term->operands[0]];
    bool paired = multiplies || (is_byte && term->op == IG_OP_DISTANCE);
    int right = paired ? term->operands[1] : left;
    if (paired) left = term->operands[0];
    ig_phrase words[] = {packed_bytes(body, left), packed_bytes(body, right)};
    ig_dtype left_dtype = instructions[left].dtype, right_dtype = instructions[right].dtype;
    if (!words[0].text[0] || !words[1].text[0]) return false;

    const char *type = ig_dtype_name(sum->dtype);
    ig_include(layout->builder, ig_embedded_byte_sums);
    ig_phrase function =
        ig_phrase_of("ig_%s_%s_%s", term->op == IG_OP_DISTANCE ? "distances" : "dot",
                     ig_dtype_name(left_dtype), ig_dtype_name(right_dtype));
    words[0] = live_bytes(body, words[0]);
    words[1] = paired ? live_bytes(body, words[1]) : ig_phrase_of("0x01010101U");
    if (ig_width(sum->dtype) == 8)
        ig_line(layout->builder,
                "if (lane %% 4 == 0) r%d[0] = ig_add_%s(r%d[0], (i32)%s(%s, %s, 0));", index, type,
                index, function.text, words[0].text, words[1].text);
    else
        ig_line(layout->builder, "if (lane %% 4 == 0) r%d[0] = (%s)%s(%s, %s, (u32)r%d[0]);", index,
                type, function.text, words[0].text, words[1].text, index);
    return true;
}

bool ig_print_taps(const ig_body *body, int index) {
    const ig_instruction *instructions = body->layout->kernel->instructions;
    const ig_instruction *link = &instructions[index];
    ig_byte_place last, first;
    if (link->op != IG_OP_MUL_ADD || !link->immediate ||
        !ig_find_byte(body, link->operands[0], &last))
        return false;
    uint32_t weights = 0;
    bool has_large = false;
    int later = last.first;
    for (uint64_t left = link->immediate;; link = &instructions[index = link->operands[2]]) {
        if (!ig_find_byte(body, link->operands[0], &first) || first.window != last.window)
            return false;
        ig_wide weight = instructions[link->operands[1]].range.low;
        weights = weights << 8 * (later - first.first) | (uint8_t)weight;
        has_large |= weight > INT8_MAX;
        later = first.first;
        if (!--left) break;
    }
    ig_template *source = &body->layout->builder->source;
    ig_include(body->layout->builder, ig_embedded_byte_sums);
    ig_phrase number = ig_template_number(source, weights);
    ig_text_print(&source->text, "IG_TAPS(ig_dot_%s_%s, w%d, %d + lane * %d, %d, (u32)%s, %s)",
                  ig_dtype_name(instructions[link->operands[0]].dtype), has_large ? "u8" : "i8",
                  first.window, first.first, first.stride, last.first - first.first + 1,
                  number.text, ig_operand(body, index, 2).text);
    return true;
}
