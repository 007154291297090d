/* Writes single x86-64 instructions. */
#ifndef INGOT_EXEC_CPU_EMITTER_X86_ASSEMBLE_H
#define INGOT_EXEC_CPU_EMITTER_X86_ASSEMBLE_H

#include "exec/cpu/emitter/x86/instructions.h"

enum { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11, R12, R13, R14, R15 };

/* What ModRM.rm names: a register, or memory at base + index * scale + displacement. */
typedef struct ig_x86_operand {
    bool is_memory;
    int base;  /* the register itself; for memory, IG_NONE is the start of the code */
    int index; /* or IG_NONE */
    int scale;
    int32_t displacement;
} ig_x86_operand;

static inline ig_x86_operand ig_x86_register(int number) {
    return (ig_x86_operand){.base = number, .index = IG_NONE};
}

static inline ig_x86_operand ig_x86_memory(int base, int32_t displacement) {
    return (ig_x86_operand){true, base, IG_NONE, 1, displacement};
}

/* X(NAME, mnemonic, opcode, its extension or IG_NONE, operand bits, immediate bytes): the general
 * instructions. R is the register operand, M the other, and I an immediate. */
/* clang-format off */
#define IG_X86_GENERAL(X)                                                                          \
    X(ADD_M_R,      add,   0x01,   IG_NONE, 64, 0)                                                 \
    X(ADD_R_M,      add,   0x03,   IG_NONE, 64, 0)                                                 \
    X(ADD_M_I,      add,   0x81,   0,       64, 4)                                                 \
    X(SUB_M_R,      sub,   0x29,   IG_NONE, 64, 0)                                                 \
    X(IMUL_R_M,     imul,  0x0FAF, IG_NONE, 64, 0)                                                 \
    X(IMUL_R_M_I,   imul,  0x69,   IG_NONE, 64, 4)                                                 \
    X(AND_M_I,      and,   0x81,   4,       64, 4)                                                 \
    X(SHR_M_I,      shr,   0xC1,   5,       64, 1)                                                 \
    X(CMP_M_I,      cmp,   0x81,   7,       64, 4)                                                 \
    X(TEST_M_I,     test,  0xF7,   0,       32, 4)                                                 \
    X(LEA_R_M,      lea,   0x8D,   IG_NONE, 64, 0)                                                 \
    X(MOV_M_R,      mov,   0x89,   IG_NONE, 64, 0)                                                 \
    X(MOV_R_M,      mov,   0x8B,   IG_NONE, 64, 0)                                                 \
    X(MOV_M_I,      mov,   0xC7,   0,       64, 4)                                                 \
    X(MOV_R_M32,    mov,   0x8B,   IG_NONE, 32, 0)                                                 \
    X(MOVZX_R_M8,   movzx, 0x0FB6, IG_NONE, 32, 0)                                                 \
    X(MOVZX_R_M16,  movzx, 0x0FB7, IG_NONE, 32, 0)                                                 \
    X(PREFETCHT1_M, prefetcht1, 0x0F18, 2,  32, 0)                                                 \
    X(PUSH_M,       push,  0xFF,   6,       32, 0)                                                 \
    X(POP_M,        pop,   0x8F,   0,       32, 0)

/* X(NAME, mnemonic, bytes...): those with no ModRM. A jump ends in a displacement of 4 bytes. */
#define IG_X86_FIXED(X)                                                                            \
    X(ENDBR64,    endbr64,    0xF3, 0x0F, 0x1E, 0xFA)                                              \
    X(VZEROUPPER, vzeroupper, 0xC5, 0xF8, 0x77)                                                    \
    X(RET,        ret,        0xC3)                                                                \
    X(JMP,        jmp,        0xE9, 0, 0, 0, 0)                                                    \
    X(JZ,         jz,         0x0F, 0x84, 0, 0, 0, 0)                                              \
    X(JNZ,        jnz,        0x0F, 0x85, 0, 0, 0, 0)                                              \
    X(JL,         jl,         0x0F, 0x8C, 0, 0, 0, 0)                                              \
    X(JNL,        jnl,        0x0F, 0x8D, 0, 0, 0, 0)
/* clang-format on */

#define IG_X86_ID(name, ...) X86_##name,
typedef enum ig_x86_general { IG_X86_GENERAL(IG_X86_ID) } ig_x86_general;
typedef enum ig_x86_fixed { IG_X86_FIXED(IG_X86_ID) } ig_x86_fixed;
#undef IG_X86_ID

/* What an instruction has no field for is ignored. */
void ig_x86_put_vector(ig_code_buffer *code, int instruction, int reg, int vvvv, ig_x86_operand rm,
                       int immediate);
void ig_x86_put_general(ig_code_buffer *code, ig_x86_general instruction, int reg,
                        ig_x86_operand rm, int32_t immediate);

/* Returns the place of the instruction's end, by which `ig_x86_aim` knows a jump. */
int ig_x86_put_fixed(ig_code_buffer *code, ig_x86_fixed instruction);
void ig_x86_aim(ig_code_buffer *code, int jump, int target);

#endif
