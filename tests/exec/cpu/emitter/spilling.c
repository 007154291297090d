/* Linked into a program, this makes the library emit all its code for few registers. */
#include "tests/exec/cpu/emitter/spilling.h"

#include "exec/cpu/emitter/emitter.h"
#include "exec/system/isa.h"

static ig_instruction_set sets[IG_ISA_COUNT];

__attribute__((constructor)) static void copy_sets(void) {
    for (int isa = IG_ISA_AVX2; isa < IG_ISA_COUNT; isa++)
        sets[isa] = with_few_registers(__real_ig_instruction_set_of((ig_isa)isa));
}

// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl*)
const ig_instruction_set *__wrap_ig_instruction_set_of(ig_isa isa) {
    return isa == IG_ISA_BASELINE ? NULL : &sets[isa];
}
