#include "exec/gpu/generate/pairs.h"

#include "exec/gpu/generate/window.h"

extern const char ig_embedded_pairs[];

/* OpenCL has them for any device. CUDA's instruction came with Hopper and NVRTC 12. */
static bool has_paired_extremes(const ig_gpu_traits *traits) {
    return !traits->architecture || (traits->architecture >= 90 && traits->compiler >= 1200);
}

/* Whether the op's second operand must be one number for both lanes. */
static bool scales(ig_op op) {
    return op == IG_OP_MUL || op == IG_OP_LEFT_SHIFT || op == IG_OP_RIGHT_SHIFT;
}

/* Whether pairs.inc has the op, for operands that can be paired. */
static bool works_on_pairs(const ig_body *body, const ig_instruction *own) {
    const ig_kernel *kernel = body->layout->kernel;
    if (scales(own->op)) {
        const ig_instruction *scale = ig_operand_of(kernel, own, 1);
        int64_t bits = 8 * ig_lesser(ig_width(own->dtype), 2);
        return own->is_exact && scale->op == IG_OP_CONSTANT &&
               (own->op == IG_OP_MUL || scale->range.high < bits);
    }
    switch (own->op) {
    case IG_OP_CAST:
    case IG_OP_ADD:
    case IG_OP_SUB: return own->is_exact;
    case IG_OP_AND:
    case IG_OP_OR:
    case IG_OP_XOR: return true;
    case IG_OP_MINIMUM:
    case IG_OP_MAXIMUM: return has_paired_extremes(body->layout->builder->traits);
    case IG_OP_DISTANCE:
        return own->is_exact && ig_operand_of(kernel, own, 0)->range.high <= UINT8_MAX &&
               ig_operand_of(kernel, own, 1)->range.high <= UINT8_MAX;
    default: return false;
    }
}

static bool can_pair(const ig_body *body, const ig_form *forms, int index) {
    const ig_instruction *own = &body->layout->kernel->instructions[index];
    if (ig_is_float(own->dtype) || !ig_interval_fits(own->range, IG_U16)) return false;
    if (ig_is_uniform(body, index)) return true;
    if (own->op == IG_OP_LOAD)
        return body->windows->of_access[own->access] && ig_width(own->dtype) <= 2;
    for (int i = 0; i < 3 && own->operands[i] != IG_NONE; i++)
        if (!forms[own->operands[i]].can_pair) return false;
    return works_on_pairs(body, own);
}

void ig_find_pairs(const ig_body *body, ig_form *forms) {
    if (ig_lanes_of(body) == 1 || !body->stage->per_point || body->chosen ||
        !ig_may_share_word(body->layout, 2))
        return;
    for (int i = 0; i < body->stage->count; i++) {
        int index = body->stage->instructions[i];
        forms[index].can_pair = can_pair(body, forms, index);
    }
}

bool ig_pays_to_pair(const ig_body *body, int index) {
    const ig_kernel *kernel = body->layout->kernel;
    const ig_instruction *own = &kernel->instructions[index];
    if (!body->forms[index].can_pair || !(own->varies >> body->layout->last & 1)) return false;
    while (own->op == IG_OP_CAST) own = ig_operand_of(kernel, own, 0);
    return own->op != IG_OP_LOAD;
}

static ig_phrase pair_of(const ig_body *body, int index) {
    const ig_kernel *kernel = body->layout->kernel;
    const ig_instruction *own = &kernel->instructions[index];
    const char *name = ig_ops[own->op].name;
    if (ig_is_uniform(body, index)) return ig_phrase_of("(u32)v%d * IG_BOTH", index);
    if (own->op == IG_OP_CAST) return ig_phrase_of("y%d", own->operands[0]);
    if (own->op != IG_OP_LOAD)
        return ig_phrase_of("ig_%s_x2(y%d, %c%d)", name, own->operands[0],
                            scales(own->op) ? 'v' : 'y', own->operands[1]);
    int first = ig_first_element(body->windows, index);
    int stride = (int)kernel->accesses[own->access].map.strides[body->layout->last];
    return ig_phrase_of("ig_pair_%d(w%d, %d + i * %d, %d + i * %d)", 8 * ig_width(own->dtype),
                        body->windows->of_access[own->access]->load, first, 2 * stride,
                        first + stride, 2 * stride);
}

void ig_write_pairs(const ig_body *body) {
    ig_gpu_builder *builder = body->layout->builder;
    int count = body->layout->kernel->instruction_count, pairs = ig_lanes_of(body) / 2;
    bool has_any = false;
    for (int index = 0; index < count; index++) {
        if (body->forms[index].keeps_pairs) ig_line(builder, "u32 h%d[%d];", index, pairs);
        has_any |= body->forms[index].keeps_pairs;
    }
    if (!has_any) return;
    ig_include(builder, ig_embedded_pairs);
    ig_line(builder, "IG_UNROLL for (int i = 0; i < %d; i++) {", pairs);
    for (int index = 0; index < count; index++) {
        const ig_form *form = &body->forms[index];
        if (form->in_pairs)
            ig_line(builder, "const u32 y%d = %s;", index, pair_of(body, index).text);
        if (form->keeps_pairs) ig_line(builder, "h%d[i] = y%d;", index, index);
    }
    ig_line(builder, "}");
}
