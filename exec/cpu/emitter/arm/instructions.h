/* The vector instructions of AArch64 that the emitter uses, with the fields of Arm's manual. An
 * op's immediate gives the width of the lanes (IG_ON_LANES): that of the narrower ones, where an
 * instruction has two. */
#ifndef INGOT_EXEC_CPU_EMITTER_ARM_INSTRUCTIONS_H
#define INGOT_EXEC_CPU_EMITTER_ARM_INSTRUCTIONS_H

#include "exec/cpu/emitter/instruction_set.h"

/* How the width and the rest of the immediate are encoded. */
typedef enum ig_arm_format {
    IG_ARM_FIXED,     /* the opcode has the width */
    IG_ARM_SIZED,     /* in the size field */
    IG_ARM_FLOAT,     /* one bit tells the wider of its two widths from the narrower */
    IG_ARM_LEFT,      /* a shift by the immediate */
    IG_ARM_RIGHT,     /* likewise */
    IG_ARM_EXTRACT,   /* from the immediate's byte on */
    IG_ARM_ELEMENT,   /* of the immediate's lane */
    IG_ARM_STRUCTURE, /* memory at a register, with no offset */
    IG_ARM_LANE,      /* the same, for the immediate's lane */
    IG_ARM_ACCESS,    /* memory at a register and an offset: see ig_arm_put_access */
} ig_arm_format;

/* X(NAME, opcode, format, the widths that it has, operands, registers in its list or 0). Operands
 * are in the order of the fields Rn and Rm, after a TIED one, which is also the result. What
 * follows an underscore is not part of the mnemonic.
 *
 * The variants of a row follow it: the one for upper halves, and then the unsigned ones. */
/* clang-format off */
#define IG_ARM_SIGNS(X, name, opcode, ...)                                                         \
    X(S##name, opcode, __VA_ARGS__, 0) X(U##name, (opcode) | 1 << 29, __VA_ARGS__, 0)
#define IG_ARM_LONG(X, name, opcode, format, operands)                                             \
    X(S##name, opcode, format, BHS, operands, 0)                                                   \
    X(S##name##2, (opcode) | 2 << 29, format, BHS, operands, 0)                                    \
    X(U##name, (opcode) | 1 << 29, format, BHS, operands, 0)                                       \
    X(U##name##2, (opcode) | 3 << 29, format, BHS, operands, 0)
#define IG_ARM_NARROW(X, name, opcode, format, widths)                                             \
    X(name, opcode, format, widths, PLAIN, 0) X(name##2, (opcode) | 2 << 29, format, widths, TIED, 0)

#define IG_ARM_INSTRUCTIONS(X)                                                                     \
    X(ADD,         0x4E208400, SIZED,     BHSD, PLAIN,   0)                                        \
    X(SUB,         0x6E208400, SIZED,     BHSD, PLAIN,   0)                                        \
    X(MUL,         0x4E209C00, SIZED,     BHS,  PLAIN,   0)                                        \
    X(MLA,         0x4E209400, SIZED,     BHS,  TIED,    0)                                        \
    X(MLS,         0x6E209400, SIZED,     BHS,  TIED,    0)                                        \
    X(SQRDMULH,    0x6E20B400, SIZED,     H,    PLAIN,   0)                                        \
    X(ADDP,        0x4E20BC00, SIZED,     BHSD, PLAIN,   0)                                        \
    X(CMEQ,        0x6E208C00, SIZED,     BHSD, PLAIN,   0)                                        \
    X(CMGT,        0x4E203400, SIZED,     BHSD, PLAIN,   0)                                        \
    X(CMHI,        0x6E203400, SIZED,     BHSD, PLAIN,   0)                                        \
    X(CMGE,        0x4E203C00, SIZED,     BHSD, PLAIN,   0)                                        \
    X(CMHS,        0x6E203C00, SIZED,     BHSD, PLAIN,   0)                                        \
    X(ABS,         0x4E20B800, SIZED,     BHSD, PLAIN,   0)                                        \
    X(NEG,         0x6E20B800, SIZED,     BHSD, PLAIN,   0)                                        \
    X(CLZ,         0x6E204800, SIZED,     BHS,  PLAIN,   0)                                        \
    X(CNT,         0x4E205800, SIZED,     B,    PLAIN,   0)                                        \
    X(SHL,         0x4F005400, LEFT,      BHSD, PLAIN,   0)                                        \
    IG_ARM_SIGNS(X, QADD,  0x4E200C00, SIZED, BHSD, PLAIN)                                         \
    IG_ARM_SIGNS(X, QSUB,  0x4E202C00, SIZED, BHSD, PLAIN)                                         \
    IG_ARM_SIGNS(X, RHADD, 0x4E201400, SIZED, BHS,  PLAIN)                                         \
    IG_ARM_SIGNS(X, MAX,   0x4E206400, SIZED, BHS,  PLAIN)                                         \
    IG_ARM_SIGNS(X, MIN,   0x4E206C00, SIZED, BHS,  PLAIN)                                         \
    IG_ARM_SIGNS(X, ABD,   0x4E207400, SIZED, BHS,  PLAIN)                                         \
    IG_ARM_SIGNS(X, ABA,   0x4E207C00, SIZED, BHS,  TIED)                                          \
    IG_ARM_SIGNS(X, SHL,   0x4E204400, SIZED, BHSD, PLAIN)                                         \
    IG_ARM_SIGNS(X, ADDLP, 0x4E202800, SIZED, BHS,  PLAIN)                                         \
    IG_ARM_SIGNS(X, ADALP, 0x4E206800, SIZED, BHS,  TIED)                                          \
    IG_ARM_SIGNS(X, SHR,   0x4F000400, RIGHT, BHSD, PLAIN)                                         \
    IG_ARM_SIGNS(X, SRA,   0x4F001400, RIGHT, BHSD, TIED)                                          \
    IG_ARM_SIGNS(X, RSHR,  0x4F002400, RIGHT, BHSD, PLAIN)                                         \
    IG_ARM_SIGNS(X, RSRA,  0x4F003400, RIGHT, BHSD, TIED)                                          \
    IG_ARM_SIGNS(X, DOT,   0x4E809400, FIXED, B,    TIED)                                          \
    X(USDOT,       0x4E809C00, FIXED,     B,    TIED,    0)                                        \
    IG_ARM_LONG(X, SHLL, 0x0F00A400, LEFT,  PLAIN)                                                 \
    IG_ARM_LONG(X, ADDL, 0x0E200000, SIZED, PLAIN)                                                 \
    IG_ARM_LONG(X, ADDW, 0x0E201000, SIZED, PLAIN)                                                 \
    IG_ARM_LONG(X, SUBL, 0x0E202000, SIZED, PLAIN)                                                 \
    IG_ARM_LONG(X, SUBW, 0x0E203000, SIZED, PLAIN)                                                 \
    IG_ARM_LONG(X, MULL, 0x0E20C000, SIZED, PLAIN)                                                 \
    IG_ARM_LONG(X, MLAL, 0x0E208000, SIZED, TIED)                                                  \
    IG_ARM_LONG(X, MLSL, 0x0E20A000, SIZED, TIED)                                                  \
    IG_ARM_NARROW(X, XTN,      0x0E212800, SIZED, BHS)                                             \
    IG_ARM_NARROW(X, SQXTN,    0x0E214800, SIZED, BHS)                                             \
    IG_ARM_NARROW(X, SQXTUN,   0x2E212800, SIZED, BHS)                                             \
    IG_ARM_NARROW(X, SHRN,     0x0F008400, RIGHT, BHS)                                             \
    IG_ARM_NARROW(X, RSHRN,    0x0F008C00, RIGHT, BHS)                                             \
    IG_ARM_NARROW(X, SQSHRN,   0x0F009400, RIGHT, BHS)                                             \
    IG_ARM_NARROW(X, SQRSHRN,  0x0F009C00, RIGHT, BHS)                                             \
    IG_ARM_NARROW(X, SQSHRUN,  0x2F008400, RIGHT, BHS)                                             \
    IG_ARM_NARROW(X, SQRSHRUN, 0x2F008C00, RIGHT, BHS)                                             \
    IG_ARM_NARROW(X, UQSHRN,   0x2F009400, RIGHT, BHS)                                             \
    IG_ARM_NARROW(X, UQRSHRN,  0x2F009C00, RIGHT, BHS)                                             \
    IG_ARM_NARROW(X, FCVTN,    0x0E616800, FIXED, S)                                               \
    X(FCVTL,       0x0E217800, FLOAT,     HS,   PLAIN,   0)                                        \
    X(FCVTL2,      0x4E217800, FLOAT,     HS,   PLAIN,   0)                                        \
    X(FADD,        0x4E20D400, FLOAT,     SD,   PLAIN,   0)                                        \
    X(FSUB,        0x4EA0D400, FLOAT,     SD,   PLAIN,   0)                                        \
    X(FMUL,        0x6E20DC00, FLOAT,     SD,   PLAIN,   0)                                        \
    X(FDIV,        0x6E20FC00, FLOAT,     SD,   PLAIN,   0)                                        \
    X(FMLA,        0x4E20CC00, FLOAT,     SD,   TIED,    0)                                        \
    X(FMAX,        0x4E20F400, FLOAT,     SD,   PLAIN,   0)                                        \
    X(FMIN,        0x4EA0F400, FLOAT,     SD,   PLAIN,   0)                                        \
    X(FCMEQ,       0x4E20E400, FLOAT,     SD,   PLAIN,   0)                                        \
    X(FCMGE,       0x6E20E400, FLOAT,     SD,   PLAIN,   0)                                        \
    X(FCMGT,       0x6EA0E400, FLOAT,     SD,   PLAIN,   0)                                        \
    X(FSQRT,       0x6EA1F800, FLOAT,     SD,   PLAIN,   0)                                        \
    X(FRINTN,      0x4E218800, FLOAT,     SD,   PLAIN,   0)                                        \
    X(FRINTM,      0x4E219800, FLOAT,     SD,   PLAIN,   0)                                        \
    X(FRINTP,      0x4EA18800, FLOAT,     SD,   PLAIN,   0)                                        \
    X(SCVTF,       0x4E21D800, FLOAT,     SD,   PLAIN,   0)                                        \
    X(FCVTZS,      0x4EA1B800, FLOAT,     SD,   PLAIN,   0)                                        \
    X(AND,         0x4E201C00, FIXED,     B,    PLAIN,   0)                                        \
    X(BIC,         0x4E601C00, FIXED,     B,    SWAPPED, 0)                                        \
    X(ORR,         0x4EA01C00, FIXED,     B,    PLAIN,   0)                                        \
    X(EOR,         0x6E201C00, FIXED,     B,    PLAIN,   0)                                        \
    X(BSL,         0x6E601C00, FIXED,     B,    ANY,     0)                                        \
    X(BIT,         0x6EA01C00, FIXED,     B,    TIED,    0)                                        \
    X(BIF,         0x6EE01C00, FIXED,     B,    TIED,    0)                                        \
    X(ZIP1,        0x4E003800, SIZED,     BHSD, PLAIN,   0)                                        \
    X(ZIP2,        0x4E007800, SIZED,     BHSD, PLAIN,   0)                                        \
    X(UZP1,        0x4E001800, SIZED,     BHSD, PLAIN,   0)                                        \
    X(UZP2,        0x4E005800, SIZED,     BHSD, PLAIN,   0)                                        \
    X(TRN1,        0x4E002800, SIZED,     BHSD, PLAIN,   0)                                        \
    X(TRN2,        0x4E006800, SIZED,     BHSD, PLAIN,   0)                                        \
    X(EXT,         0x6E000000, EXTRACT,   B,    PLAIN,   0)                                        \
    X(TBL,         0x4E000000, FIXED,     B,    PLAIN,   0)                                        \
    X(TBX,         0x4E001000, FIXED,     B,    TIED,    0)                                        \
    X(DUP,         0x4E000400, ELEMENT,   BHSD, PLAIN,   0)                                        \
    X(DUP_GENERAL, 0x4E000C00, ELEMENT,   BHSD, PLAIN,   0)                                        \
    X(UMOV,        0x4E003C00, ELEMENT,   D,    PLAIN,   0)                                        \
    X(LD1R,        0x4D40C000, STRUCTURE, BHSD, PLAIN,   0)                                        \
    X(LD2,         0x4C408000, STRUCTURE, BHSD, PLAIN,   2)                                        \
    X(LD3,         0x4C404000, STRUCTURE, BHSD, PLAIN,   3)                                        \
    X(LD4,         0x4C400000, STRUCTURE, BHSD, PLAIN,   4)                                        \
    X(ST2,         0x4C008000, STRUCTURE, BHSD, PLAIN,   2)                                        \
    X(ST3,         0x4C004000, STRUCTURE, BHSD, PLAIN,   3)                                        \
    X(LD1,         0x0D400000, LANE,      BHSD, PLAIN,   0)                                        \
    X(ST1,         0x0D000000, LANE,      BHSD, PLAIN,   0)                                        \
    X(LDR,         0,          ACCESS,    BHSD, PLAIN,   0)                                        \
    X(STR,         0,          ACCESS,    BHSD, PLAIN,   0)
/* clang-format on */

#define IG_ARM_ID(name, ...) ARM_##name,
enum { ARM_NONE = IG_NO_INSTRUCTION, IG_ARM_INSTRUCTIONS(IG_ARM_ID) ARM_INSTRUCTION_COUNT };
#undef IG_ARM_ID

/* From a row to its variants. */
enum { ARM_UPPER = 1, ARM_UNSIGNED = 1, ARM_LONG_UNSIGNED = 2, ARM_LONG_VARIANTS = 4 };

typedef struct ig_arm_encoding {
    uint32_t opcode;
    uint8_t format;
    uint8_t widths; /* in bytes, ORed together */
    bool is_swapped;
} ig_arm_encoding;

extern const ig_arm_encoding ig_arm_encodings[ARM_INSTRUCTION_COUNT];
extern const ig_machine_instruction ig_arm_instructions[ARM_INSTRUCTION_COUNT];

#endif
