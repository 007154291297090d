/* Prints bytecode for people. `v3` is a tile, `r3` has one element for each of its rows, and a
 * place reads buffer[offset; the stride of each axis]. */
#include <inttypes.h>

#include "exec/cpu/interpreter/assembler.h"

static void print_list(const int64_t *numbers, int count, FILE *stream) {
    for (int k = 0; k < count; k++) fprintf(stream, "%s%" PRId64, k ? ", " : "", numbers[k]);
}

static void print_operand(const ig_bytecode *bytecode, int number, FILE *stream) {
    const ig_operand *operand = &bytecode->operands[number];
    if (!operand->literal)
        fprintf(stream, " %c%d", operand->per_row ? 'r' : 'v', number);
    else if (ig_is_float(operand->dtype))
        fprintf(stream, " %g", ig_float_value(operand->dtype, *(const ig_bits *)operand->literal));
    else if (ig_is_signed(operand->dtype))
        fprintf(stream, " %" PRId64, *(const int64_t *)operand->literal);
    else
        fprintf(stream, " %" PRIu64, *(const uint64_t *)operand->literal);
}

static void print_place(const ig_bytecode *bytecode, const ig_tile_code *code, FILE *stream) {
    const ig_place *place = &code->place;
    if (place->slot == IG_SLOT_LITERAL) {
        fprintf(stream, " 0x%" PRIx64, code->instruction->immediate);
        return;
    }
    if (place->slot == IG_SLOT_BUFFER) fprintf(stream, " b%d", place->buffer);
    if (place->slot == IG_SLOT_ROWS) fputs(" rows", stream);
    fprintf(stream, "[%" PRId64 "; ", place->offset);
    print_list(place->strides, bytecode->kernel->rank, stream);
    fputs(code->in_place ? "] in place" : "]", stream);
}

static bool print_code(const ig_bytecode *bytecode, const ig_tile_code *code, FILE *stream) {
#define NAME(id) #id,
    static const char *const names[] = {IG_OPCODES(NAME)};
    const ig_instruction *instruction = code->instruction;
    fprintf(stream, "    %-12s", names[code->opcode]);
    int count;
    const int *operands = ig_code_outputs(code, &count);
    for (int k = 0; k < count; k++) print_operand(bytecode, operands[k], stream);
    if (count) fputs(" =", stream);
    if (code->opcode == IG_CODE_APPLY)
        fprintf(stream, " %s", ig_ops[code->op].name);
    else if (code->opcode >= IG_CODE_REDUCE)
        fprintf(stream, " %s", ig_ops[instruction->combine].name);
    if (code->opcode != IG_CODE_NATIVE)
        fprintf(stream, " %s",
                ig_dtype_name(count ? bytecode->operands[code->out].dtype : instruction->dtype));
    operands = ig_code_inputs(code, &count);
    /* Only these have as many inputs as their instruction has operands. */
    bool has_several = code->opcode == IG_CODE_APPLY || code->opcode == IG_CODE_CHECK ||
                       code->opcode >= IG_CODE_SCATTER;
    if (code->opcode == IG_CODE_APPLY && code->op != instruction->op)
        count = code->op == IG_OP_CAST ? 1 : 2;
    for (int k = 0; k < count; k++)
        if (code->opcode == IG_CODE_NATIVE || k == 0 ||
            (has_several && instruction->operands[k] != IG_NONE))
            print_operand(bytecode, operands[k], stream);
    if (code->opcode == IG_CODE_NATIVE)
        return ig_print_nest(bytecode->set, code->native->bound.nest, stream);
    if (code->place.strides) print_place(bytecode, code, stream);
    fputc('\n', stream);
    return true;
}

bool ig_print_bytecode(const ig_bytecode *bytecode, FILE *stream) {
    static const char *const kinds[] = {"map", "reduce", "scan", "scatter"};
    const ig_kernel *kernel = bytecode->kernel;
    const ig_schedule *schedule = bytecode->schedule;
    fprintf(stream, "%s over [", kinds[kernel->kind]);
    for (int axis = 0; axis < kernel->rank; axis++)
        fprintf(stream, "%s%" PRId64 "%s", axis ? ", " : "", kernel->sizes[axis],
                ig_is_row_axis(kernel, axis) ? " (row)" : "");
    fputs("] in boxes of [", stream);
    print_list(schedule->box, kernel->rank, stream);
    fputs(schedule->threads > 1 ? "], shared among the threads\n" : "], on one thread\n", stream);
    for (int number = 0; number < bytecode->routine_count; number++) {
        const ig_routine *routine = &bytecode->routines[number];
        const ig_tiling *tiling = &schedule->tilings[routine->per_point];
        if (routine->is_whole)
            fputs("  in one function:\n", stream);
        else
            fprintf(stream, "  for each %s, in tiles of %" PRId64 " x %" PRId64 ":\n",
                    routine->per_point ? "point" : "row", tiling->rows, tiling->width);
        for (int k = 0; k < routine->count; k++)
            if (!print_code(bytecode, &routine->codes[k], stream)) return false;
    }
    return true;
}
