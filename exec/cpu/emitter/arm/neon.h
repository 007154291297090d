/* NEON, at each of its levels. */
#ifndef INGOT_EXEC_CPU_EMITTER_ARM_NEON_H
#define INGOT_EXEC_CPU_EMITTER_ARM_NEON_H

#include "exec/cpu/emitter/arm/instructions.h"

enum { IG_NEON_BYTES = 16, IG_ARM_SCALAR_REGISTERS = 23 };

extern const ig_instruction_set ig_neon, ig_dotprod, ig_i8mm;
extern const ig_sequences ig_neon_sequences;
extern const ig_encoder ig_arm_encoder;

/* Members of ig_sequences, in shuffle.c and combine.c. */
int ig_neon_shuffle(ig_vector_form *form, const ig_pick *picks);
void ig_neon_combine(ig_vector_form *form);

/* An instruction of up to two operands, on lanes of `width`. */
static inline int ig_neon_compute(ig_vector_form *form, int instruction, int width, int a, int b) {
    return ig_compute(form, instruction, a, b, IG_NONE, IG_ON_LANES(width, 0));
}

#endif
