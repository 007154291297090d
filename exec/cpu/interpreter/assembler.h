/* The state that the passes which make bytecode share. */
#ifndef INGOT_EXEC_CPU_INTERPRETER_ASSEMBLER_H
#define INGOT_EXEC_CPU_INTERPRETER_ASSEMBLER_H

#include "exec/cpu/interpreter/bytecode.h"

/* Where an instruction's value is in the routine being made; each is an operand or IG_NONE. */
typedef struct ig_locations {
    int literal, per_row, full;
    int widened; /* a full tile of bytes, as 16 bits */
} ig_locations;

/* The most codes or operands that one instruction of a stage can need. */
enum { IG_CODES_PER_INSTRUCTION = 6 };

typedef struct ig_assembler {
    ig_arena *arena, *scratch_arena; /* the second lasts until the bytecode is made */
    ig_bytecode *bytecode;
    int64_t *row_offsets; /* of each instruction's row values, or its saved ones */
    bool *is_saved;       /* by instruction: its first stage keeps it for the later ones */
    const ig_stage **first_stages;
    int cached_loads;    /* loads that own a register */
    int64_t owned_bytes; /* the bytes of those registers */

    /* Of the routine being made. */
    const ig_tiling *tiling;
    bool *needed;
    ig_locations *locations;
    ig_tile_code *codes;
    int code_count, first_operand;
    bool overwrites;
    int *scratch; /* three ints for each code or operand of a routine */
} ig_assembler;

static inline bool ig_is_saved_before(const ig_assembler *assembler, int number,
                                      const ig_stage *stage) {
    return assembler->is_saved[number] && assembler->first_stages[number] != stage;
}

/* The ARG_REDUCE that finds the value of `instruction` on its way, or IG_NONE (select.c). */
int ig_arg_reduce_for(const ig_kernel *kernel, const ig_instruction *instruction);

/* The loops with which `instruction` accumulates elements of `dtype` (select.c). */
const ig_accumulator *ig_accumulator_for(const ig_bytecode *bytecode,
                                         const ig_instruction *instruction, ig_dtype dtype);

/* The instruction that is a stage's only effect, if it is a reduction of integers that can become
 * final before its row ends; otherwise IG_NONE (select.c). */
int ig_early_exit_of(const ig_kernel *kernel, const ig_stage *stage);

/* Where an instruction's access, or its row values, lie for a code (places.c). */
ig_place ig_place_in_memory(const ig_assembler *assembler, const ig_instruction *instruction,
                            bool per_row);
ig_place ig_place_among_rows(const ig_assembler *assembler, int number, bool per_row);
/* Whether a STORE should be non-temporal: in a tile, and in emitted code that covers `extents`. */
bool ig_should_stream(const ig_assembler *assembler, const ig_instruction *store);
bool ig_should_emit_streams(const ig_assembler *assembler, const ig_instruction *store,
                            const int64_t *extents);

/* Makes the codes for those instructions of `stage` that `listed` has (select.c). In an upsweep, a
 * scan only totals its input. */
void ig_select_codes(ig_assembler *assembler, const ig_stage *listed, const ig_stage *stage,
                     bool upsweep);

/* What emitted code shares with the interpreter's codes (select.c). */
int ig_new_operand(ig_assembler *assembler, ig_dtype dtype, bool per_row);
/* The operand that has the value for each row, or for each lane, of the tile. */
int ig_tile_of(ig_assembler *assembler, int number, bool per_row);
void ig_select_saving(ig_assembler *assembler, int number);
/* Whether the interpreter's loop for a gather beats emitted code. */
bool ig_has_better_gather(const ig_assembler *assembler, const ig_instruction *gather);

typedef enum ig_attempt { IG_ASSEMBLED, IG_DECLINED, IG_NO_ROOM } ig_attempt;

/* Make one NATIVE code, for all the stages or for one (whole.c). */
ig_attempt ig_emit_whole_kernel(ig_assembler *assembler);
ig_attempt ig_emit_whole_stage(ig_assembler *assembler, const ig_stage *stage);
/* Makes a stage's codes, with NATIVE ones for all that the emitter does better (parts.c). */
ig_attempt ig_emit_parts(ig_assembler *assembler, const ig_stage *stage, bool upsweep);

/* Keeps a routine that overwrites one of its inputs safe, and sets `overwrites` (registers.c). */
void ig_guard_overwritten_loads(ig_assembler *assembler);

/* Has results computed straight into memory where that is safe, then gives each operand a register
 * (registers.c). */
void ig_bind_stores(ig_assembler *assembler);
void ig_allocate_registers(ig_assembler *assembler);

/* The operands that a code reads and writes; some may be listed twice. */
static inline const int *ig_code_inputs(const ig_tile_code *code, int *count) {
    *count = code->opcode == IG_CODE_NATIVE ? code->native->input_count
             : code->in[0] == IG_NONE       ? 0
                                            : 3;
    return code->opcode == IG_CODE_NATIVE ? code->native->operands : code->in;
}

static inline const int *ig_code_outputs(const ig_tile_code *code, int *count) {
    bool native = code->opcode == IG_CODE_NATIVE;
    *count = native ? code->native->output_count : code->out != IG_NONE;
    return native ? code->native->operands + code->native->input_count : &code->out;
}

#endif
