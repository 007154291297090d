/* Zydis, the disassembler that emitted code is checked against. */
#ifndef INGOT_TESTS_EXEC_CPU_EMITTER_DECODER_H
#define INGOT_TESTS_EXEC_CPU_EMITTER_DECODER_H

#include <Zydis/Zydis.h>

#include "tests/support/runtime.h"

/* The instruction at `offset` in code that starts at address 0. */
static inline ZydisDisassembledInstruction decode(const uint8_t *code, size_t size, size_t offset) {
    ZydisDisassembledInstruction decoded;
    if (!ZYAN_SUCCESS(ZydisDisassembleIntel(ZYDIS_MACHINE_MODE_LONG_64, offset, code + offset,
                                            size - offset, &decoded)))
        fail_msg("there is no instruction at byte %zu", offset);
    return decoded;
}

/* Where a relative jump or a RIP-relative operand points. */
static inline uint64_t target_of(const ZydisDisassembledInstruction *decoded,
                                 const ZydisDecodedOperand *operand) {
    ZyanU64 target = 0;
    assert_true(ZYAN_SUCCESS(
        ZydisCalcAbsoluteAddress(&decoded->info, operand, decoded->runtime_address, &target)));
    return target;
}

#define assert_of(decoded, condition)                                                              \
    do {                                                                                           \
        if (!(condition)) fail_msg("`%s` fails %s", (decoded)->text, #condition);                  \
    } while (0)

#endif
