/* Linked into a program, this makes the library emit all its code for few registers. */
#include "tests/exec/cpu/emitter/spilling.h"

#include "exec/cpu/emitter/emitter.h"
#include "exec/cpu/emitter/x86/x86.h"

static ig_instruction_set sets[IG_ISA_AVX512 + 1];

__attribute__((constructor)) static void copy_sets(void) {
    sets[IG_ISA_AVX2] = with_few_registers(&ig_avx2);
    sets[IG_ISA_AVX512] = with_few_registers(&ig_avx512);
}

// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl*)
const ig_instruction_set *__wrap_ig_instruction_set_of(ig_isa isa) {
    return isa == IG_ISA_BASELINE ? NULL : &sets[isa];
}
