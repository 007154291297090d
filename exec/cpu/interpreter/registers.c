/* Decides where each operand of a routine lives. */
#include <string.h>

#include "exec/cpu/interpreter/assembler.h"

/* Keeps registers from lying a multiple of 4 KiB apart, where loads wait for unrelated stores. */
enum { REGISTER_SLACK = 64 };

/* Where a kernel overwrites an input, reading past the tile would race with another thread, and
 * with two stores the first could spoil what the second reads. */
void ig_guard_overwritten_loads(ig_assembler *assembler) {
    const ig_kernel *kernel = assembler->bytecode->kernel;
    int stores = 0;
    assembler->overwrites = ig_works_in_place(kernel);
    for (int k = 0; k < assembler->code_count; k++)
        stores += assembler->codes[k].opcode == IG_CODE_STORE ||
                  assembler->codes[k].opcode == IG_CODE_COPY;
    for (int k = 0; k < assembler->code_count; k++) {
        ig_tile_code *code = &assembler->codes[k];
        if (code->opcode != IG_CODE_LOAD || code->place.slot != IG_SLOT_BUFFER ||
            !kernel->accesses[code->instruction->access].is_in_place)
            continue;
        code->place.readable = 0;
        code->in_place &= stores <= 1;
    }
}

static bool can_bind(const ig_tile_code *code) {
    bool loads = code->opcode == IG_CODE_LOAD || code->opcode == IG_CODE_BORDERED;
    return code->opcode != IG_CODE_BIND && !(loads && code->in_place);
}

/* The code that makes `operand`, or IG_NONE if that cannot be bound or already is. */
static int producer_of(const ig_assembler *assembler, int operand, int before) {
    for (int k = 0; k < before; k++) {
        int count;
        const int *outputs = ig_code_outputs(&assembler->codes[k], &count);
        for (int output = 0; output < count; output++)
            if (outputs[output] == operand) return can_bind(&assembler->codes[k]) ? k : IG_NONE;
    }
    return IG_NONE;
}

static bool has_one_reader(const ig_assembler *assembler, int operand) {
    int readers = 0;
    for (int k = 0; k < assembler->code_count; k++) {
        int count, n = 0;
        const int *inputs = ig_code_inputs(&assembler->codes[k], &count);
        while (n < count && inputs[n] != operand) n++;
        readers += n < count;
    }
    return readers == 1;
}

void ig_bind_stores(ig_assembler *assembler) {
    ig_tile_code *codes = assembler->codes;
    for (int k = 0; k < assembler->code_count; k++) {
        if (codes[k].opcode != IG_CODE_STORE || !codes[k].in_place) continue;
        int producer = producer_of(assembler, codes[k].in[0], k);
        if (producer == IG_NONE || (assembler->overwrites && producer != k - 1)) continue;
        codes[producer].is_cached = false;
        ig_tile_code bind = codes[k];
        bind.opcode = IG_CODE_BIND;
        bind.out = bind.in[0];
        bind.is_exact = codes[producer].is_exact && has_one_reader(assembler, bind.out);
        bind.in[0] = bind.in[1] = bind.in[2] = IG_NONE;
        memmove(&codes[producer + 1], &codes[producer],
                sizeof *codes * (size_t)(assembler->code_count++ - producer));
        codes[producer] = bind;
        k++;
    }
}

typedef struct allocation {
    ig_assembler *assembler;
    int *last_uses, *next_free; /* by operand, counted from the routine's first */
    int first_free[IG_SIZE_CLASSES];
    int64_t bytes;
} allocation;

enum { NEVER_FREED = -2 };

static int64_t register_bytes(const ig_assembler *assembler, ig_dtype dtype) {
    return ig_tile_lanes(assembler->tiling) * ig_width(dtype) + REGISTER_SLACK;
}

static void release(allocation *state, int operand, int now) {
    int own = operand - state->assembler->first_operand;
    if (state->last_uses[own] != now) return;
    int *first =
        &state->first_free[IG_SIZE_CLASS(state->assembler->bytecode->operands[operand].dtype)];
    state->last_uses[own] = NEVER_FREED;
    state->next_free[own] = *first;
    *first = operand;
}

static void take(allocation *state, int operand) {
    ig_bytecode *bytecode = state->assembler->bytecode;
    ig_operand *assigned = &bytecode->operands[operand];
    int *first = &state->first_free[IG_SIZE_CLASS(assigned->dtype)];
    if (*first == IG_NONE) {
        assigned->offset = state->bytes;
        state->bytes += register_bytes(state->assembler, assigned->dtype);
    } else {
        assigned->offset = bytecode->operands[*first].offset;
        *first = state->next_free[*first - state->assembler->first_operand];
    }
}

static void find_last_uses(allocation *state) {
    const ig_assembler *assembler = state->assembler;
    int first = assembler->first_operand;
    for (int k = 0; k < assembler->code_count; k++) {
        int count;
        const int *operands = ig_code_outputs(&assembler->codes[k], &count);
        for (int n = 0; n < count; n++) state->last_uses[operands[n] - first] = k;
        operands = ig_code_inputs(&assembler->codes[k], &count);
        for (int n = 0; n < count; n++)
            state->last_uses[operands[n] - first] =
                assembler->bytecode->operands[operands[n]].literal ? NEVER_FREED : k;
    }
}

/* Registers that loads own lie below offset 0, apart from every routine's. */
static void place_owned(allocation *state) {
    ig_assembler *assembler = state->assembler;
    for (int k = 0; k < assembler->code_count; k++) {
        const ig_tile_code *code = &assembler->codes[k];
        if (!code->is_cached) continue;
        ig_operand *operand = &assembler->bytecode->operands[code->out];
        assembler->owned_bytes += register_bytes(assembler, operand->dtype);
        operand->offset = -assembler->owned_bytes;
        state->last_uses[code->out - assembler->first_operand] = NEVER_FREED;
    }
}

/* An elementwise result takes over the register of an operand that dies, which keeps L1 warm. */
void ig_allocate_registers(ig_assembler *assembler) {
    ig_bytecode *bytecode = assembler->bytecode;
    allocation state = {assembler,
                        assembler->scratch,
                        assembler->scratch + bytecode->operand_count - assembler->first_operand,
                        {IG_NONE, IG_NONE, IG_NONE, IG_NONE},
                        0};
    find_last_uses(&state);
    place_owned(&state);
    for (int k = 0; k < assembler->code_count; k++) {
        const ig_tile_code *code = &assembler->codes[k];
        if (code->opcode == IG_CODE_BIND) continue;
        int input_count, output_count;
        const int *inputs = ig_code_inputs(code, &input_count);
        const int *outputs = ig_code_outputs(code, &output_count);
        for (int n = 0; n < input_count && code->opcode == IG_CODE_APPLY; n++)
            release(&state, inputs[n], k);
        for (int n = 0; n < output_count && !code->is_cached; n++) take(&state, outputs[n]);
        for (int n = 0; n < input_count; n++) release(&state, inputs[n], k);
        for (int n = 0; n < output_count; n++) release(&state, outputs[n], k);
    }
    bytecode->register_bytes = ig_larger(bytecode->register_bytes, state.bytes);
}
