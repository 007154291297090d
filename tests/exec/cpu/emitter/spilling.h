#ifndef INGOT_TESTS_EXEC_CPU_EMITTER_SPILLING_H
#define INGOT_TESTS_EXEC_CPU_EMITTER_SPILLING_H

#include "exec/cpu/emitter/instruction_set.h"

// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl*)
const ig_instruction_set *__real_ig_instruction_set_of(ig_isa isa);

/* The set with one vector register more than an op may need, so that most kernels spill. */
static inline ig_instruction_set with_few_registers(const ig_instruction_set *set) {
    ig_instruction_set few = *set;
    few.vector_registers = 5;
    return few;
}

#endif
