#include "exec/cpu/emitter/x86/instructions.h"

enum {
    VEX = IG_X86_VEX,
    EVEX = IG_X86_EVEX,
    BOTH = VEX | EVEX,
    COMMUTES = IG_X86_COMMUTES,
    IMMEDIATE = IG_X86_IMMEDIATE,
    PARTIAL = IG_X86_PARTIAL,
    XMM = IG_X86_XMM,
    YMM = IG_X86_YMM,
    TO_MASK = IG_X86_TO_MASK,
    NO_MEMORY = IG_X86_NO_MEMORY,
    ONLY_MEMORY = IG_X86_ONLY_MEMORY,
    ELEMENT = BOTH | XMM | PARTIAL | ONLY_MEMORY, /* moves one element to or from memory */
};

#define ENCODING(name, operands, prefix, map, opcode, w, extension, flags)                         \
    [X86_##name] = {IG_X86_##operands,                                                             \
                    IG_X86_PREFIX_##prefix,                                                        \
                    IG_X86_MAP_##map,                                                              \
                    opcode,                                                                        \
                    IG_X86_##w,                                                                    \
                    extension,                                                                     \
                    flags},
const ig_x86_encoding ig_x86_encodings[X86_INSTRUCTION_COUNT] = {IG_X86_INSTRUCTIONS(ENCODING)};

/* The operand that goes to ModRM.rm. */
enum { M_OF_RM = 0, M_OF_RVM = 1, M_OF_TIED = 2, M_OF_BLEND = 1, M_OF_VM = 0, M_OF_MR = IG_NONE };

#define DESCRIPTION(name, operands, prefix, map, opcode, w, extension, flags)                      \
    [X86_##name] = {#name, (flags)&NO_MEMORY ? IG_NONE : M_OF_##operands, (flags)&COMMUTES,        \
                    .is_tied = IG_X86_##operands == IG_X86_TIED,                                   \
                    .has_immediate = (flags)&IMMEDIATE},
const ig_machine_instruction ig_x86_instructions[X86_INSTRUCTION_COUNT] = {
    IG_X86_INSTRUCTIONS(DESCRIPTION)};
