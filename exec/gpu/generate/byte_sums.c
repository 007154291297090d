#include "exec/gpu/generate/byte_sums.h"

extern const char ig_embedded_byte_sums[];

static bool holds(ig_dtype dtype, ig_wide lowest, ig_wide highest) {
    return !ig_is_float(dtype) && ig_lowest(dtype) <= lowest && highest <= ig_highest(dtype);
}

/* The instruction that a value comes from, through casts that change no number. */
static int origin_of(const ig_kernel *kernel, int index) {
    for (;;) {
        const ig_instruction *cast = &kernel->instructions[index];
        if (cast->op != IG_OP_CAST) return index;
        ig_dtype from = kernel->instructions[cast->operands[0]].dtype;
        if (ig_is_float(from) || !holds(cast->dtype, ig_lowest(from), ig_highest(from)))
            return index;
        index = cast->operands[0];
    }
}

/* Whether the op's dtype holds its every result for operands of these dtypes. */
static bool is_exact(const ig_instruction *term, ig_dtype left, ig_dtype right) {
    if (term->op == IG_OP_DISTANCE) return left == right && holds(term->dtype, 0, UINT8_MAX);
    if (left == IG_U8 && right == IG_U8) return holds(term->dtype, 0, UINT8_MAX * UINT8_MAX);
    return holds(term->dtype, INT16_MIN, INT16_MAX);
}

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
    int left = origin_of(layout->kernel, sum->operands[0]), right = left;
    const ig_instruction *term = &instructions[left];
    bool paired = term->op == IG_OP_MUL || term->op == IG_OP_DISTANCE;
    if (paired) {
        left = origin_of(layout->kernel, term->operands[0]);
        right = origin_of(layout->kernel, term->operands[1]);
    }
    ig_phrase words[] = {packed_bytes(body, left), packed_bytes(body, right)};
    ig_dtype left_dtype = instructions[left].dtype, right_dtype = instructions[right].dtype;
    if (!words[0].text[0] || !words[1].text[0] ||
        (paired && !is_exact(term, left_dtype, right_dtype)))
        return false;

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
