/* Makes one instruction of an op and the one that computes its operand: a sum takes in a product, a
 * shift or a distance, and a sum or a shift takes in a widening. The inner op stays for any other
 * user, so the counts of uses decide only whether this pays. */
#include "exec/cpu/emitter/arm/neon.h"

typedef struct accumulation {
    uint8_t inner, variants;
    uint8_t added, subtracted; /* the instruction for each, or ARM_NONE */
    uint8_t growth;            /* of the lanes, in the inner op */
} accumulation;

static const accumulation accumulations[] = {
    {ARM_MUL, 1, ARM_MLA, ARM_MLS, 1},    {ARM_SMULL, ARM_LONG_VARIANTS, ARM_SMLAL, ARM_SMLSL, 2},
    {ARM_SABD, 2, ARM_SABA, ARM_NONE, 1}, {ARM_SADDLP, 2, ARM_SADALP, ARM_NONE, 2},
    {ARM_SSHR, 2, ARM_SSRA, ARM_NONE, 1}, {ARM_SRSHR, 2, ARM_SRSRA, ARM_NONE, 1}};

static int width_of(const ig_vector_op *op) { return ig_immediate_width(op->immediate); }

/* The op that makes operand `k`, if it could as well run where `op` does. */
static const ig_vector_op *inner_op(const ig_vector_form *form, const ig_vector_op *op, int k) {
    const ig_vector_op *inner = &form->ops[op->operands[k]];
    bool moves = inner->kind == IG_VECTOR_COMPUTE && inner->block == op->block &&
                 !ig_reads_variable(form, inner);
    return moves ? inner : NULL;
}

static void replace(ig_vector_op *op, int instruction, int immediate, int a, int b, int c) {
    op->instruction = (uint8_t)instruction;
    op->immediate = immediate;
    memcpy(op->operands, (int[]){a, b, c}, sizeof op->operands);
}

/* The total is overwritten, so one that is needed again would cost a copy. */
static bool accumulate(const ig_vector_form *form, const int *uses, ig_vector_op *op, int k) {
    const ig_vector_op *inner = inner_op(form, op, k), *total = &form->ops[op->operands[!k]];
    bool is_spent = uses[op->operands[!k]] == 1 && total->depth == op->depth;
    if (!inner || uses[op->operands[k]] > 1 || !(is_spent || total->kind == IG_VECTOR_VARIABLE))
        return false;
    for (size_t n = 0; n < sizeof accumulations / sizeof *accumulations; n++) {
        const accumulation *row = &accumulations[n];
        int variant = inner->instruction - row->inner;
        int fused = op->instruction == ARM_ADD ? row->added : row->subtracted;
        if (variant < 0 || variant >= row->variants || !fused ||
            width_of(inner) * row->growth != width_of(op))
            continue;
        replace(op, fused + variant, inner->immediate, op->operands[!k], inner->operands[0],
                inner->operands[1]);
        return true;
    }
    return false;
}

/* Which variant of the plain widening makes operand `k`, or IG_NONE. */
static int widening(const ig_vector_form *form, const ig_vector_op *op, int k) {
    const ig_vector_op *inner = inner_op(form, op, k);
    if (!inner || inner->instruction < ARM_SSHLL || inner->instruction > ARM_USHLL2 ||
        inner->immediate != IG_ON_LANES(width_of(op) / 2, 0))
        return IG_NONE;
    return inner->instruction - ARM_SSHLL;
}

static int narrow_operand(const ig_vector_form *form, const ig_vector_op *op, int k) {
    return form->ops[op->operands[k]].operands[0];
}

static void widen_in_sum(const ig_vector_form *form, ig_vector_op *op) {
    bool adds = op->instruction == ARM_ADD;
    int variants[] = {widening(form, op, 0), widening(form, op, 1)};
    int k = variants[1] != IG_NONE || !adds, immediate = IG_ON_LANES(width_of(op) / 2, 0);
    if (variants[k] == IG_NONE) return;
    if (variants[0] == variants[1])
        replace(op, (adds ? ARM_SADDL : ARM_SSUBL) + variants[k], immediate,
                narrow_operand(form, op, 0), narrow_operand(form, op, 1), IG_NONE);
    else
        replace(op, (adds ? ARM_SADDW : ARM_SSUBW) + variants[k], immediate, op->operands[!k],
                narrow_operand(form, op, k), IG_NONE);
}

static void widen_in_shift(const ig_vector_form *form, ig_vector_op *op) {
    int variant = widening(form, op, 0), count = ig_immediate_number(op->immediate);
    if (variant != IG_NONE && count < 4 * width_of(op))
        replace(op, ARM_SSHLL + variant, IG_ON_LANES(width_of(op) / 2, count),
                narrow_operand(form, op, 0), IG_NONE, IG_NONE);
}

void ig_neon_combine(ig_vector_form *form) {
    int *order, count = ig_order_ops(form, &order);
    int *uses = ig_count_uses(form, order, count);
    for (int position = 0; position < count; position++) {
        ig_vector_op *op = &form->ops[order[position]];
        if (op->instruction == ARM_SHL) widen_in_shift(form, op);
        if (op->instruction != ARM_ADD && op->instruction != ARM_SUB) continue;
        if (!accumulate(form, uses, op, 1) &&
            !(op->instruction == ARM_ADD && accumulate(form, uses, op, 0)))
            widen_in_sum(form, op);
    }
}
