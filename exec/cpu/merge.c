/* Gathers a routine's elementwise codes into as few NATIVE codes as its other codes allow. */
#include <string.h>

#include "exec/cpu/assembler.h"

static bool is_mergeable(const ig_tile_code *code) {
    return code->opcode == IG_CODE_APPLY && !code->per_row;
}

/* Elementwise codes get odd levels and the others even ones, each as early as its inputs allow.
 * Stores come last. Returns the highest level. */
static int find_levels(const ig_assembler *assembler, int *code_levels, int *operand_levels) {
    int highest = 0;
    for (int k = 0; k < assembler->code_count; k++) {
        const ig_tile_code *code = &assembler->codes[k];
        int level = 0;
        for (int n = 0; n < 3 && code->in[n] != IG_NONE; n++) {
            if (assembler->bytecode->operands[code->in[n]].literal) continue;
            int ready = operand_levels[code->in[n] - assembler->first_operand];
            if (ready > level) level = ready;
        }
        level += level % 2 != is_mergeable(code);
        code_levels[k] = level;
        if (code->out != IG_NONE) operand_levels[code->out - assembler->first_operand] = level;
        if (level > highest) highest = level;
    }
    highest += highest % 2;
    for (int k = 0; k < assembler->code_count; k++)
        if (assembler->codes[k].opcode == IG_CODE_STORE) code_levels[k] = highest + 2;
    return highest + 2;
}

static bool lists(const int *numbers, int count, int number) {
    for (int k = 0; k < count; k++)
        if (numbers[k] == number) return true;
    return false;
}

/* Constants are not listed as inputs: the compiled code has them, or is handed them. */
static ig_native_code *merge_level(ig_assembler *assembler, const int *code_levels,
                                   const int *operand_levels, int level) {
    int count = 0, first = assembler->first_operand;
    for (int k = 0; k < assembler->code_count; k++) count += code_levels[k] == level;
    ig_native_code *native = IG_NEW(assembler->arena, ig_native_code, 1);
    ig_tile_code *codes = IG_NEW(assembler->arena, ig_tile_code, count);
    int *numbers = IG_NEW(assembler->arena, int, 4 * count);
    if (!native || !codes || !numbers) return NULL;
    *native = (ig_native_code){.numbers = numbers, .codes = codes};
    for (int k = 0; k < assembler->code_count; k++) {
        if (code_levels[k] != level) continue;
        const ig_tile_code *code = &assembler->codes[k];
        codes[native->op_count++] = *code;
        for (int n = 0; n < 3; n++)
            if (!assembler->bytecode->operands[code->in[n]].literal &&
                operand_levels[code->in[n] - first] != level &&
                !lists(numbers, native->input_count, code->in[n]))
                numbers[native->input_count++] = code->in[n];
    }
    int *outputs = numbers + native->input_count;
    for (int k = 0; k < assembler->code_count; k++) {
        const int *inputs = assembler->codes[k].in;
        for (int n = 0; n < 3 && inputs[n] != IG_NONE && code_levels[k] > level; n++)
            if (!assembler->bytecode->operands[inputs[n]].literal &&
                operand_levels[inputs[n] - first] == level &&
                !lists(outputs, native->output_count, inputs[n]))
                outputs[native->output_count++] = inputs[n];
    }
    return native;
}

bool ig_merge_codes(ig_assembler *assembler) {
    int count = assembler->code_count, merged_count = 0;
    int *code_levels = assembler->scratch, *operand_levels = code_levels + count;
    int highest = find_levels(assembler, code_levels, operand_levels);
    ig_tile_code *merged = assembler->codes + count;
    for (int level = 0; level <= highest; level++) {
        for (int k = 0; k < count; k++) {
            if (code_levels[k] != level) continue;
            merged[merged_count++] = assembler->codes[k];
            if (level % 2 == 0) continue;
            const ig_native_code *native =
                merge_level(assembler, code_levels, operand_levels, level);
            if (!native) return false;
            merged[merged_count - 1] = (ig_tile_code){.opcode = IG_CODE_NATIVE,
                                                      .out = IG_NONE,
                                                      .in = {IG_NONE, IG_NONE, IG_NONE},
                                                      .native = native};
            break;
        }
    }
    memmove(assembler->codes, merged, sizeof *merged * (size_t)merged_count);
    assembler->code_count = merged_count;
    return true;
}
