/* Makes one vpternlog of a bitwise op and the bitwise ops that only it uses, where they have at
 * most three inputs between them. */
#include "exec/cpu/emitter/x86/x86.h"

/* An immediate is the function's result on these three inputs. */
static const unsigned columns[] = {0xF0, 0xCC, 0xAA};

typedef struct inputs {
    int count, values[6];
} inputs;

static bool is_bitwise(const ig_vector_op *op) {
    int name = op->instruction;
    return op->kind == IG_VECTOR_COMPUTE &&
           (name == X86_VPANDD || name == X86_VPANDND || name == X86_VPORD || name == X86_VPXORD ||
            name == X86_VPTERNLOGD);
}

static unsigned apply(const ig_vector_op *op, const unsigned *bits) {
    switch (op->instruction) {
    case X86_VPANDD: return bits[0] & bits[1];
    case X86_VPANDND: return ~bits[0] & bits[1];
    case X86_VPORD: return bits[0] | bits[1];
    case X86_VPXORD: return bits[0] ^ bits[1];
    default: break;
    }
    unsigned result = 0;
    for (unsigned bit = 0; bit < 8; bit++) {
        unsigned row = (bits[0] >> bit & 1) << 2 | (bits[1] >> bit & 1) << 1 | (bits[2] >> bit & 1);
        result |= ((unsigned)op->immediate >> row & 1) << bit;
    }
    return result;
}

static int place_among(const inputs *all, int value) {
    int place = 0;
    while (place < all->count && all->values[place] != value) place++;
    return place;
}

static void add_inputs(inputs *all, const ig_vector_op *op, int but) {
    for (int k = 0; k < 3 && op->operands[k] != IG_NONE; k++)
        if (op->operands[k] != but && place_among(all, op->operands[k]) == all->count)
            all->values[all->count++] = op->operands[k];
}

/* The op's column, where that of the value `inner` is given. */
static unsigned column_of(const ig_vector_op *op, const inputs *all, int inner, unsigned column) {
    unsigned bits[3] = {0};
    for (int k = 0; k < 3 && op->operands[k] != IG_NONE; k++)
        bits[k] = op->operands[k] == inner ? column : columns[place_among(all, op->operands[k])];
    return apply(op, bits) & UINT8_MAX;
}

/* The first operand is overwritten, and only the last can be read from memory. */
static int fitness_to_lead(const ig_vector_form *form, const int *uses, const ig_vector_op *op,
                           int value) {
    const ig_vector_op *maker = &form->ops[value];
    if (maker->kind == IG_VECTOR_MEMORY) return 0;
    return maker->depth < op->depth ? 1 : uses[value] > 1 ? 2 : 3;
}

static void count_uses(int *uses, const ig_vector_op *op, int change) {
    for (int k = 0; k < 3 && op->operands[k] != IG_NONE; k++) uses[op->operands[k]] += change;
}

static bool absorb(const ig_vector_form *form, int *uses, ig_vector_op *op, int value) {
    const ig_vector_op *inner = &form->ops[value];
    if (!is_bitwise(inner) || uses[value] > 1 || inner->block != op->block ||
        ig_reads_variable(form, inner))
        return false;
    inputs all = {0};
    add_inputs(&all, op, value);
    add_inputs(&all, inner, IG_NONE);
    if (all.count > 3) return false;
    for (int pass = 0; pass < 2; pass++)
        for (int *pair = all.values; pair + 1 < all.values + all.count; pair++)
            if (fitness_to_lead(form, uses, op, pair[0]) < fitness_to_lead(form, uses, op, pair[1]))
                memcpy(pair, (int[]){pair[1], pair[0]}, 2 * sizeof *pair);
    count_uses(uses, op, -1);
    count_uses(uses, inner, -1);
    op->immediate = (int)column_of(op, &all, value, column_of(inner, &all, IG_NONE, 0));
    op->instruction = X86_VPTERNLOGD;
    for (int k = 0; k < 3; k++) op->operands[k] = all.values[k < all.count ? k : all.count - 1];
    count_uses(uses, op, 1);
    return true;
}

void ig_x86_combine_bitwise(ig_vector_form *form) {
    int *order, count = ig_order_ops(form, &order);
    int *uses = ig_count_uses(form, order, count);
    for (int position = 0; position < count; position++) {
        ig_vector_op *op = &form->ops[order[position]];
        if (!is_bitwise(op) || ig_reads_variable(form, op)) continue;
        for (int k = 0; k < 3 && op->operands[k] != IG_NONE; k++)
            if (absorb(form, uses, op, op->operands[k])) k = -1;
    }
}
