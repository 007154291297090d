/* Prints a vector form for people. `v3` is a vector, `s2` a scalar, and `[s2 + 32]` memory. */
#include <ctype.h>

#include "exec/cpu/emitter/instruction_set.h"

/* A literal is shown as the shortest run of bytes that it repeats. */
static void print_literal(const ig_vector_form *form, int offset, FILE *stream) {
    const uint8_t *bytes = &form->literals[offset];
    int period = 1;
    while (memcmp(bytes, bytes + period, (size_t)(form->vector_bytes - period)) != 0) period *= 2;
    fputs(" {", stream);
    for (int k = 0; k < period; k++) fprintf(stream, k ? " %02x" : "%02x", bytes[k]);
    fputc('}', stream);
}

static void print_address(const ig_vector_form *form, ig_location address, FILE *stream) {
    if (address.kind == IG_AT_PORT) fprintf(stream, " [s%d + %d]", address.number, address.offset);
    if (address.kind == IG_IN_SCALAR) fprintf(stream, " s%d", address.number);
    if (address.kind == IG_IN_LITERALS) print_literal(form, address.offset, stream);
}

static void print_loop(const ig_loop *loop, FILE *stream) {
    fprintf(stream, "%s s%d in steps of %d%s, moving", loop->is_first ? "for" : "for the rest of",
            loop->count, loop->step, loop->overlaps ? " that may overlap" : "");
    for (int k = 0; k < loop->advance_count; k++) {
        const ig_advance *advance = &loop->advances[k];
        bool is_constant = advance->stride.scalar == IG_NONE;
        fprintf(stream, is_constant ? "%s s%d by %d" : "%s s%d by s%d", k ? "," : "", advance->port,
                is_constant ? advance->stride.constant * loop->step : advance->stride.scalar);
    }
}

static void print_op(const ig_vector_form *form, int number, FILE *stream) {
    static const char *const kinds[] = {
        [IG_VECTOR_MEMORY] = "memory",     [IG_VECTOR_GATHER] = "gather",
        [IG_VECTOR_VARIABLE] = "variable", [IG_VECTOR_UPDATE] = "update",
        [IG_VECTOR_STREAM] = "stream",     [IG_VECTOR_PREFETCH] = "prefetch",
        [IG_VECTOR_MEMBER] = "member"};
    const ig_vector_op *op = &form->ops[number];
    const ig_machine_instruction *instruction = &form->set->instructions[op->instruction];
    if (ig_has_value(op)) fprintf(stream, "v%d = ", number);
    for (const char *letter = op->instruction ? instruction->name : kinds[op->kind];
         *letter && *letter != '_'; letter++)
        fputc(tolower((unsigned char)*letter), stream);
    if (ig_immediate_width(op->immediate))
        fprintf(stream, ".%d", 8 * ig_immediate_width(op->immediate));
    print_address(form, op->address, stream);
    for (int k = 0; k < 3 && op->operands[k] != IG_NONE; k++)
        fprintf(stream, " v%d", op->operands[k]);
    if (instruction->has_immediate || op->kind == IG_VECTOR_MEMBER)
        fprintf(stream, " %d", ig_immediate_number(op->immediate));
    if (op->kind == IG_VECTOR_GATHER) fprintf(stream, ", %d elements", op->gather->count);
}

void ig_print_form(const ig_vector_form *form, FILE *stream) {
    int *order, count = ig_order_ops(form, &order);
    for (int position = 0; position < count; position++) {
        const ig_vector_op *op = &form->ops[order[position]];
        if (op->kind == IG_VECTOR_END) continue;
        fprintf(stream, "%*s", 6 + 2 * op->depth, "");
        if (op->kind == IG_VECTOR_LOOP)
            print_loop(op->loop, stream);
        else
            print_op(form, order[position], stream);
        fputc('\n', stream);
    }
}
