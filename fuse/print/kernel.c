/* Prints a kernel. `%3` is the value of instruction 3, and a constant stands where it is used. */
#include "fuse/print.h"
#include "fuse/print/notation.h"

static void print_operand(const ig_kernel *kernel, int number, FILE *stream) {
    const ig_instruction *operand = &kernel->instructions[number];
    if (operand->op == IG_OP_CONSTANT)
        ig_print_element(operand->dtype, operand->immediate, stream);
    else
        fprintf(stream, "%%%d", number);
}

static void print_access(const ig_kernel *kernel, const ig_instruction *instruction, FILE *stream) {
    const ig_access *access = &kernel->accesses[instruction->access];
    fputc(' ', stream);
    if (access->buffer != IG_NONE) fprintf(stream, "b%d", access->buffer);
    fputc('[', stream);
    bool is_indexed = ig_op_has(instruction->op, IG_INDEXES);
    if (!is_indexed || access->map.offset || ig_map_axes(&access->map)) {
        ig_print_map(&access->map, kernel->rank, stream);
        if (is_indexed) fputs(" + ", stream);
    }
    if (is_indexed) {
        if (access->step != 1) fprintf(stream, "%" PRId64 "*", access->step);
        fputc('(', stream);
        print_operand(kernel, instruction->operands[0], stream);
        fprintf(stream, " < %" PRId64 ")", access->limit);
    }
    fputc(']', stream);
    ig_print_borders(access, kernel->rank, instruction->dtype, stream);
}

/* A range that says no more than the dtype is left out. */
static void print_range(const ig_instruction *instruction, FILE *stream) {
    ig_interval range = instruction->range, all = ig_interval_of(instruction->dtype);
    if (ig_is_sink(instruction->op) || (range.low == all.low && range.high == all.high)) return;
    fputs("  # ", stream);
    ig_print_element(instruction->dtype, (ig_bits)range.low, stream);
    fputs("..", stream);
    ig_print_element(instruction->dtype, (ig_bits)range.high, stream);
}

static void print_instruction(const ig_kernel *kernel, int number, FILE *stream) {
    const ig_instruction *instruction = &kernel->instructions[number];
    ig_op op = instruction->op;
    if (op == IG_OP_CONSTANT) return;
    fputs("    ", stream);
    if (!ig_is_sink(op)) fprintf(stream, "%%%d: %s = ", number, ig_dtype_name(instruction->dtype));
    fputs(ig_ops[op].name, stream);
    if (ig_accumulates(op) || op == IG_OP_SCATTER)
        fprintf(stream, ".%s", ig_ops[instruction->combine].name);
    const char *separator = " ";
    if (instruction->access != IG_NONE) {
        print_access(kernel, instruction, stream);
        separator = ", ";
    }
    /* An index has been printed with its access. */
    for (int k = ig_op_has(op, IG_INDEXES); k < 3 && instruction->operands[k] != IG_NONE; k++) {
        fputs(separator, stream);
        print_operand(kernel, instruction->operands[k], stream);
        separator = op == IG_OP_CHECK ? " <= " : ", ";
    }
    if (op == IG_OP_CHECK) fprintf(stream, ", flag %" PRIu64, instruction->immediate);
    if (op == IG_OP_MUL_ADD && instruction->immediate)
        fprintf(stream, ", dot of %" PRIu64, instruction->immediate);
    if (op == IG_OP_STORE && kernel->accesses[instruction->access].is_in_place)
        fputs(", in place", stream);
    if (instruction->row_value) fputs(", kept", stream);
    print_range(instruction, stream);
    fputc('\n', stream);
}

void ig_print_kernel(const ig_kernel *kernel, FILE *stream) {
    fprintf(stream, "%s over ", ig_kind_name(kernel->kind));
    ig_print_axes(kernel->rank, kernel->sizes, kernel->row_axes, stream);
    fputc('\n', stream);
    for (int number = 0; number < kernel->stage_count; number++) {
        const ig_stage *stage = &kernel->stages[number];
        fprintf(stream, "  for each %s:\n", stage->per_point ? "point" : "row");
        for (int k = 0; k < stage->count; k++)
            print_instruction(kernel, stage->instructions[k], stream);
    }
}
