/* The vector instructions of AVX2 and AVX-512 that the emitter uses, with the fields of Intel's
 * manual. Code for AVX2 has VEX prefixes, and code for AVX-512 has EVEX ones. */
#ifndef INGOT_EXEC_CPU_EMITTER_X86_INSTRUCTIONS_H
#define INGOT_EXEC_CPU_EMITTER_X86_INSTRUCTIONS_H

#include "exec/cpu/emitter/instruction_set.h"

/* Which field of the encoding each operand goes to: R is ModRM.reg, V is vvvv, and M is ModRM.rm.
 * The result is named first, and then the operands. */
typedef enum ig_x86_operands {
    IG_X86_RM,
    IG_X86_RVM,
    IG_X86_TIED,  /* R is the result and the first operand; then V and M */
    IG_X86_BLEND, /* R; the immediate's upper half, M and V */
    IG_X86_VM,    /* R is part of the opcode, and VEX has no memory form */
    IG_X86_MR,    /* a store, or an extraction into a register */
} ig_x86_operands;

enum {
    IG_X86_VEX = 1 << 0, /* the prefixes that it exists with */
    IG_X86_EVEX = 1 << 1,
    IG_X86_COMMUTES = 1 << 2,
    IG_X86_IMMEDIATE = 1 << 3,
    IG_X86_PARTIAL = 1 << 4, /* its memory operand is less than a whole vector */
    IG_X86_XMM = 1 << 5,     /* its length is this, whatever the set's */
    IG_X86_YMM = 1 << 6,
    IG_X86_TO_MASK = 1 << 7,   /* its result is a mask register */
    IG_X86_NO_MEMORY = 1 << 8, /* M is a register */
    IG_X86_ONLY_MEMORY = 1 << 9,
};

/* X(NAME, operands, prefix, map, opcode, W, the opcode's extension, flags). What follows an
 * underscore is not part of the mnemonic. WE is 1 in an EVEX prefix and 0 in a VEX one. */
/* clang-format off */
#define IG_X86_INSTRUCTIONS(X)                                                                     \
    X(VPADDB,           RVM,   66, 0F,   0xFC, W0, 0, BOTH | COMMUTES)                             \
    X(VPADDW,           RVM,   66, 0F,   0xFD, W0, 0, BOTH | COMMUTES)                             \
    X(VPADDD,           RVM,   66, 0F,   0xFE, W0, 0, BOTH | COMMUTES)                             \
    X(VPADDQ,           RVM,   66, 0F,   0xD4, WE, 0, BOTH | COMMUTES)                             \
    X(VPSUBB,           RVM,   66, 0F,   0xF8, W0, 0, BOTH)                                        \
    X(VPSUBW,           RVM,   66, 0F,   0xF9, W0, 0, BOTH)                                        \
    X(VPSUBD,           RVM,   66, 0F,   0xFA, W0, 0, BOTH)                                        \
    X(VPSUBQ,           RVM,   66, 0F,   0xFB, WE, 0, BOTH)                                        \
    X(VPADDSB,          RVM,   66, 0F,   0xEC, W0, 0, BOTH | COMMUTES)                             \
    X(VPADDSW,          RVM,   66, 0F,   0xED, W0, 0, BOTH | COMMUTES)                             \
    X(VPADDUSB,         RVM,   66, 0F,   0xDC, W0, 0, BOTH | COMMUTES)                             \
    X(VPADDUSW,         RVM,   66, 0F,   0xDD, W0, 0, BOTH | COMMUTES)                             \
    X(VPSUBSB,          RVM,   66, 0F,   0xE8, W0, 0, BOTH)                                        \
    X(VPSUBSW,          RVM,   66, 0F,   0xE9, W0, 0, BOTH)                                        \
    X(VPSUBUSB,         RVM,   66, 0F,   0xD8, W0, 0, BOTH)                                        \
    X(VPSUBUSW,         RVM,   66, 0F,   0xD9, W0, 0, BOTH)                                        \
    X(VPAVGB,           RVM,   66, 0F,   0xE0, W0, 0, BOTH | COMMUTES)                             \
    X(VPAVGW,           RVM,   66, 0F,   0xE3, W0, 0, BOTH | COMMUTES)                             \
    X(VPSIGNB,          RVM,   66, 0F38, 0x08, W0, 0, VEX)                                         \
    X(VPMULHRSW,        RVM,   66, 0F38, 0x0B, W0, 0, BOTH | COMMUTES)                             \
    X(VPMULLW,          RVM,   66, 0F,   0xD5, W0, 0, BOTH | COMMUTES)                             \
    X(VPMULLD,          RVM,   66, 0F38, 0x40, W0, 0, BOTH | COMMUTES)                             \
    X(VPMULLQ,          RVM,   66, 0F38, 0x40, W1, 0, EVEX | COMMUTES)                             \
    X(VPMULHW,          RVM,   66, 0F,   0xE5, W0, 0, BOTH | COMMUTES)                             \
    X(VPMULHUW,         RVM,   66, 0F,   0xE4, W0, 0, BOTH | COMMUTES)                             \
    X(VPMULDQ,          RVM,   66, 0F38, 0x28, WE, 0, BOTH | COMMUTES)                             \
    X(VPMULUDQ,         RVM,   66, 0F,   0xF4, WE, 0, BOTH | COMMUTES)                             \
    X(VPMADDWD,         RVM,   66, 0F,   0xF5, W0, 0, BOTH | COMMUTES)                             \
    X(VPMADDUBSW,       RVM,   66, 0F38, 0x04, W0, 0, BOTH)                                        \
    X(VPDPBUSD,         TIED,  66, 0F38, 0x50, W0, 0, EVEX)                                        \
    X(VPDPWSSD,         TIED,  66, 0F38, 0x52, W0, 0, EVEX)                                        \
    X(VPSADBW,          RVM,   66, 0F,   0xF6, W0, 0, BOTH | COMMUTES)                             \
    X(VPMINSB,          RVM,   66, 0F38, 0x38, W0, 0, BOTH | COMMUTES)                             \
    X(VPMINSW,          RVM,   66, 0F,   0xEA, W0, 0, BOTH | COMMUTES)                             \
    X(VPMINSD,          RVM,   66, 0F38, 0x39, W0, 0, BOTH | COMMUTES)                             \
    X(VPMINSQ,          RVM,   66, 0F38, 0x39, W1, 0, EVEX | COMMUTES)                             \
    X(VPMINUB,          RVM,   66, 0F,   0xDA, W0, 0, BOTH | COMMUTES)                             \
    X(VPMINUW,          RVM,   66, 0F38, 0x3A, W0, 0, BOTH | COMMUTES)                             \
    X(VPMINUD,          RVM,   66, 0F38, 0x3B, W0, 0, BOTH | COMMUTES)                             \
    X(VPMINUQ,          RVM,   66, 0F38, 0x3B, W1, 0, EVEX | COMMUTES)                             \
    X(VPMAXSB,          RVM,   66, 0F38, 0x3C, W0, 0, BOTH | COMMUTES)                             \
    X(VPMAXSW,          RVM,   66, 0F,   0xEE, W0, 0, BOTH | COMMUTES)                             \
    X(VPMAXSD,          RVM,   66, 0F38, 0x3D, W0, 0, BOTH | COMMUTES)                             \
    X(VPMAXSQ,          RVM,   66, 0F38, 0x3D, W1, 0, EVEX | COMMUTES)                             \
    X(VPMAXUB,          RVM,   66, 0F,   0xDE, W0, 0, BOTH | COMMUTES)                             \
    X(VPMAXUW,          RVM,   66, 0F38, 0x3E, W0, 0, BOTH | COMMUTES)                             \
    X(VPMAXUD,          RVM,   66, 0F38, 0x3F, W0, 0, BOTH | COMMUTES)                             \
    X(VPMAXUQ,          RVM,   66, 0F38, 0x3F, W1, 0, EVEX | COMMUTES)                             \
    X(VPABSB,           RM,    66, 0F38, 0x1C, W0, 0, BOTH)                                        \
    X(VPABSW,           RM,    66, 0F38, 0x1D, W0, 0, BOTH)                                        \
    X(VPABSD,           RM,    66, 0F38, 0x1E, W0, 0, BOTH)                                        \
    X(VPABSQ,           RM,    66, 0F38, 0x1F, W1, 0, EVEX)                                        \
    X(VPOPCNTB,         RM,    66, 0F38, 0x54, W0, 0, EVEX)                                        \
    X(VPOPCNTW,         RM,    66, 0F38, 0x54, W1, 0, EVEX)                                        \
    X(VPOPCNTD,         RM,    66, 0F38, 0x55, W0, 0, EVEX)                                        \
    X(VPOPCNTQ,         RM,    66, 0F38, 0x55, W1, 0, EVEX)                                        \
    X(VPLZCNTD,         RM,    66, 0F38, 0x44, W0, 0, EVEX)                                        \
    X(VPLZCNTQ,         RM,    66, 0F38, 0x44, W1, 0, EVEX)                                        \
    X(VPAND,            RVM,   66, 0F,   0xDB, W0, 0, VEX | COMMUTES)                              \
    X(VPANDN,           RVM,   66, 0F,   0xDF, W0, 0, VEX)                                         \
    X(VPOR,             RVM,   66, 0F,   0xEB, W0, 0, VEX | COMMUTES)                              \
    X(VPXOR,            RVM,   66, 0F,   0xEF, W0, 0, VEX | COMMUTES)                              \
    X(VPANDD,           RVM,   66, 0F,   0xDB, W0, 0, EVEX | COMMUTES)                             \
    X(VPANDND,          RVM,   66, 0F,   0xDF, W0, 0, EVEX)                                        \
    X(VPORD,            RVM,   66, 0F,   0xEB, W0, 0, EVEX | COMMUTES)                             \
    X(VPXORD,           RVM,   66, 0F,   0xEF, W0, 0, EVEX | COMMUTES)                             \
    X(VPTERNLOGD,       TIED,  66, 0F3A, 0x25, W0, 0, EVEX | IMMEDIATE)                            \
    X(VPBLENDVB,        BLEND, 66, 0F3A, 0x4C, W0, 0, VEX)                                         \
    X(VPBLENDD,         RVM,   66, 0F3A, 0x02, W0, 0, VEX | IMMEDIATE)                             \
    X(VPSLLW,           VM,    66, 0F,   0x71, W0, 6, BOTH | IMMEDIATE | NO_MEMORY)                \
    X(VPSLLD,           VM,    66, 0F,   0x72, W0, 6, BOTH | IMMEDIATE | NO_MEMORY)                \
    X(VPSLLQ,           VM,    66, 0F,   0x73, WE, 6, BOTH | IMMEDIATE | NO_MEMORY)                \
    X(VPSRLW,           VM,    66, 0F,   0x71, W0, 2, BOTH | IMMEDIATE | NO_MEMORY)                \
    X(VPSRLD,           VM,    66, 0F,   0x72, W0, 2, BOTH | IMMEDIATE | NO_MEMORY)                \
    X(VPSRLQ,           VM,    66, 0F,   0x73, WE, 2, BOTH | IMMEDIATE | NO_MEMORY)                \
    X(VPSRAW,           VM,    66, 0F,   0x71, W0, 4, BOTH | IMMEDIATE | NO_MEMORY)                \
    X(VPSRAD,           VM,    66, 0F,   0x72, W0, 4, BOTH | IMMEDIATE | NO_MEMORY)                \
    X(VPSRAQ,           VM,    66, 0F,   0x72, W1, 4, EVEX | IMMEDIATE | NO_MEMORY)                \
    X(VPSRLDQ,          VM,    66, 0F,   0x73, W0, 3, BOTH | IMMEDIATE | NO_MEMORY)                \
    X(VPROLD,           VM,    66, 0F,   0x72, W0, 1, EVEX | IMMEDIATE | NO_MEMORY)                \
    X(VPROLQ,           VM,    66, 0F,   0x72, W1, 1, EVEX | IMMEDIATE | NO_MEMORY)                \
    X(VPSLLVW,          RVM,   66, 0F38, 0x12, W1, 0, EVEX)                                        \
    X(VPSLLVD,          RVM,   66, 0F38, 0x47, W0, 0, BOTH)                                        \
    X(VPSLLVQ,          RVM,   66, 0F38, 0x47, W1, 0, BOTH)                                        \
    X(VPSRLVW,          RVM,   66, 0F38, 0x10, W1, 0, EVEX)                                        \
    X(VPSRLVD,          RVM,   66, 0F38, 0x45, W0, 0, BOTH)                                        \
    X(VPSRLVQ,          RVM,   66, 0F38, 0x45, W1, 0, BOTH)                                        \
    X(VPSRAVW,          RVM,   66, 0F38, 0x11, W1, 0, EVEX)                                        \
    X(VPSRAVD,          RVM,   66, 0F38, 0x46, W0, 0, BOTH)                                        \
    X(VPSRAVQ,          RVM,   66, 0F38, 0x46, W1, 0, EVEX)                                        \
    X(VPCMPEQB,         RVM,   66, 0F,   0x74, W0, 0, VEX | COMMUTES)                              \
    X(VPCMPEQW,         RVM,   66, 0F,   0x75, W0, 0, VEX | COMMUTES)                              \
    X(VPCMPEQD,         RVM,   66, 0F,   0x76, W0, 0, VEX | COMMUTES)                              \
    X(VPCMPEQQ,         RVM,   66, 0F38, 0x29, W0, 0, VEX | COMMUTES)                              \
    X(VPCMPGTB,         RVM,   66, 0F,   0x64, W0, 0, VEX)                                         \
    X(VPCMPGTW,         RVM,   66, 0F,   0x65, W0, 0, VEX)                                         \
    X(VPCMPGTD,         RVM,   66, 0F,   0x66, W0, 0, VEX)                                         \
    X(VPCMPGTQ,         RVM,   66, 0F38, 0x37, W0, 0, VEX)                                         \
    X(VCMPPS,           RVM,   NP, 0F,   0xC2, W0, 0, VEX | IMMEDIATE)                             \
    X(VCMPPD,           RVM,   66, 0F,   0xC2, W0, 0, VEX | IMMEDIATE)                             \
    X(VPCMPB,           RVM,   66, 0F3A, 0x3F, W0, 0, EVEX | IMMEDIATE | TO_MASK)                  \
    X(VPCMPW,           RVM,   66, 0F3A, 0x3F, W1, 0, EVEX | IMMEDIATE | TO_MASK)                  \
    X(VPCMPD,           RVM,   66, 0F3A, 0x1F, W0, 0, EVEX | IMMEDIATE | TO_MASK)                  \
    X(VPCMPQ,           RVM,   66, 0F3A, 0x1F, W1, 0, EVEX | IMMEDIATE | TO_MASK)                  \
    X(VPCMPUB,          RVM,   66, 0F3A, 0x3E, W0, 0, EVEX | IMMEDIATE | TO_MASK)                  \
    X(VPCMPUW,          RVM,   66, 0F3A, 0x3E, W1, 0, EVEX | IMMEDIATE | TO_MASK)                  \
    X(VPCMPUD,          RVM,   66, 0F3A, 0x1E, W0, 0, EVEX | IMMEDIATE | TO_MASK)                  \
    X(VPCMPUQ,          RVM,   66, 0F3A, 0x1E, W1, 0, EVEX | IMMEDIATE | TO_MASK)                  \
    X(VCMPPS_MASK,      RVM,   NP, 0F,   0xC2, W0, 0, EVEX | IMMEDIATE | TO_MASK)                  \
    X(VCMPPD_MASK,      RVM,   66, 0F,   0xC2, W1, 0, EVEX | IMMEDIATE | TO_MASK)                  \
    X(VPMOVM2B,         RM,    F3, 0F38, 0x28, W0, 0, EVEX | NO_MEMORY)                            \
    X(VPMOVM2W,         RM,    F3, 0F38, 0x28, W1, 0, EVEX | NO_MEMORY)                            \
    X(VPMOVM2D,         RM,    F3, 0F38, 0x38, W0, 0, EVEX | NO_MEMORY)                            \
    X(VPMOVM2Q,         RM,    F3, 0F38, 0x38, W1, 0, EVEX | NO_MEMORY)                            \
    X(VADDPS,           RVM,   NP, 0F,   0x58, W0, 0, BOTH | COMMUTES)                             \
    X(VADDPD,           RVM,   66, 0F,   0x58, WE, 0, BOTH | COMMUTES)                             \
    X(VSUBPS,           RVM,   NP, 0F,   0x5C, W0, 0, BOTH)                                        \
    X(VSUBPD,           RVM,   66, 0F,   0x5C, WE, 0, BOTH)                                        \
    X(VMULPS,           RVM,   NP, 0F,   0x59, W0, 0, BOTH | COMMUTES)                             \
    X(VMULPD,           RVM,   66, 0F,   0x59, WE, 0, BOTH | COMMUTES)                             \
    X(VDIVPS,           RVM,   NP, 0F,   0x5E, W0, 0, BOTH)                                        \
    X(VDIVPD,           RVM,   66, 0F,   0x5E, WE, 0, BOTH)                                        \
    X(VMINPS,           RVM,   NP, 0F,   0x5D, W0, 0, BOTH)                                        \
    X(VMINPD,           RVM,   66, 0F,   0x5D, WE, 0, BOTH)                                        \
    X(VMAXPS,           RVM,   NP, 0F,   0x5F, W0, 0, BOTH)                                        \
    X(VMAXPD,           RVM,   66, 0F,   0x5F, WE, 0, BOTH)                                        \
    X(VFMADD231PS,      TIED,  66, 0F38, 0xB8, W0, 0, BOTH)                                        \
    X(VFMADD231PD,      TIED,  66, 0F38, 0xB8, W1, 0, BOTH)                                        \
    X(VSQRTPS,          RM,    NP, 0F,   0x51, W0, 0, BOTH)                                        \
    X(VSQRTPD,          RM,    66, 0F,   0x51, WE, 0, BOTH)                                        \
    X(VROUNDPS,         RM,    66, 0F3A, 0x08, W0, 0, VEX | IMMEDIATE)                             \
    X(VROUNDPD,         RM,    66, 0F3A, 0x09, W0, 0, VEX | IMMEDIATE)                             \
    X(VRNDSCALEPS,      RM,    66, 0F3A, 0x08, W0, 0, EVEX | IMMEDIATE)                            \
    X(VRNDSCALEPD,      RM,    66, 0F3A, 0x09, W1, 0, EVEX | IMMEDIATE)                            \
    X(VCVTDQ2PS,        RM,    NP, 0F,   0x5B, W0, 0, BOTH)                                        \
    X(VCVTTPS2DQ,       RM,    F3, 0F,   0x5B, W0, 0, BOTH)                                        \
    X(VCVTDQ2PD,        RM,    F3, 0F,   0xE6, W0, 0, BOTH | PARTIAL)                              \
    X(VCVTTPD2DQ,       RM,    66, 0F,   0xE6, WE, 0, BOTH)                                        \
    X(VCVTPS2PD,        RM,    NP, 0F,   0x5A, W0, 0, BOTH | PARTIAL)                              \
    X(VCVTPH2PS,        RM,    66, 0F38, 0x13, W0, 0, BOTH | PARTIAL)                              \
    X(VCVTPD2PS,        RM,    66, 0F,   0x5A, WE, 0, BOTH)                                        \
    X(VCVTQQ2PD,        RM,    F3, 0F,   0xE6, W1, 0, EVEX)                                        \
    X(VCVTTPD2QQ,       RM,    66, 0F,   0x7A, W1, 0, EVEX)                                        \
    X(VPMOVSXBW,        RM,    66, 0F38, 0x20, W0, 0, BOTH | PARTIAL)                              \
    X(VPMOVSXBD,        RM,    66, 0F38, 0x21, W0, 0, BOTH | PARTIAL)                              \
    X(VPMOVSXBQ,        RM,    66, 0F38, 0x22, W0, 0, BOTH | PARTIAL)                              \
    X(VPMOVSXWD,        RM,    66, 0F38, 0x23, W0, 0, BOTH | PARTIAL)                              \
    X(VPMOVSXWQ,        RM,    66, 0F38, 0x24, W0, 0, BOTH | PARTIAL)                              \
    X(VPMOVSXDQ,        RM,    66, 0F38, 0x25, W0, 0, BOTH | PARTIAL)                              \
    X(VPMOVZXBW,        RM,    66, 0F38, 0x30, W0, 0, BOTH | PARTIAL)                              \
    X(VPMOVZXBD,        RM,    66, 0F38, 0x31, W0, 0, BOTH | PARTIAL)                              \
    X(VPMOVZXBQ,        RM,    66, 0F38, 0x32, W0, 0, BOTH | PARTIAL)                              \
    X(VPMOVZXWD,        RM,    66, 0F38, 0x33, W0, 0, BOTH | PARTIAL)                              \
    X(VPMOVZXWQ,        RM,    66, 0F38, 0x34, W0, 0, BOTH | PARTIAL)                              \
    X(VPMOVZXDQ,        RM,    66, 0F38, 0x35, W0, 0, BOTH | PARTIAL)                              \
    X(VPACKSSWB,        RVM,   66, 0F,   0x63, W0, 0, BOTH)                                        \
    X(VPACKSSDW,        RVM,   66, 0F,   0x6B, W0, 0, BOTH)                                        \
    X(VPACKUSWB,        RVM,   66, 0F,   0x67, W0, 0, BOTH)                                        \
    X(VPACKUSDW,        RVM,   66, 0F38, 0x2B, W0, 0, BOTH)                                        \
    X(VPSHUFB,          RVM,   66, 0F38, 0x00, W0, 0, BOTH)                                        \
    X(VSHUFPS,          RVM,   NP, 0F,   0xC6, W0, 0, VEX | IMMEDIATE)                             \
    X(VPUNPCKLWD,       RVM,   66, 0F,   0x61, W0, 0, BOTH)                                        \
    X(VPUNPCKHWD,       RVM,   66, 0F,   0x69, W0, 0, BOTH)                                        \
    X(VPUNPCKLQDQ,      RVM,   66, 0F,   0x6C, W0, 0, VEX)                                         \
    X(VPUNPCKHQDQ,      RVM,   66, 0F,   0x6D, W0, 0, VEX)                                         \
    X(VPERMQ_IMMEDIATE, RM,    66, 0F3A, 0x00, W1, 0, VEX | IMMEDIATE)                             \
    X(VPERM2I128,       RVM,   66, 0F3A, 0x46, W0, 0, VEX | IMMEDIATE)                             \
    X(VPERMB,           RVM,   66, 0F38, 0x8D, W0, 0, EVEX)                                        \
    X(VPERMD,           RVM,   66, 0F38, 0x36, W0, 0, BOTH)                                        \
    X(VPERMT2B,         TIED,  66, 0F38, 0x7D, W0, 0, EVEX)                                        \
    X(VPERMT2D,         TIED,  66, 0F38, 0x7E, W0, 0, EVEX)                                        \
    X(VPERMW,           RVM,   66, 0F38, 0x8D, W1, 0, EVEX)                                        \
    X(VPERMQ,           RVM,   66, 0F38, 0x36, W1, 0, EVEX)                                        \
    X(VPERMI2B,         TIED,  66, 0F38, 0x75, W0, 0, EVEX)                                        \
    X(VPERMI2W,         TIED,  66, 0F38, 0x75, W1, 0, EVEX)                                        \
    X(VPERMI2D,         TIED,  66, 0F38, 0x76, W0, 0, EVEX)                                        \
    X(VPERMI2Q,         TIED,  66, 0F38, 0x76, W1, 0, EVEX)                                        \
    X(VALIGND,          RVM,   66, 0F3A, 0x03, W0, 0, EVEX | IMMEDIATE)                            \
    X(VINSERTI128,      RVM,   66, 0F3A, 0x38, W0, 0, VEX | IMMEDIATE | PARTIAL)                   \
    X(VINSERTI32X4,     RVM,   66, 0F3A, 0x38, W0, 0, EVEX | IMMEDIATE | PARTIAL)                  \
    X(VINSERTI64X4,     RVM,   66, 0F3A, 0x3A, W1, 0, EVEX | IMMEDIATE | PARTIAL)                  \
    X(VEXTRACTI128,     MR,    66, 0F3A, 0x39, W0, 0, VEX | IMMEDIATE | PARTIAL)                   \
    X(VEXTRACTI32X4,    MR,    66, 0F3A, 0x39, W0, 0, EVEX | IMMEDIATE | PARTIAL)                  \
    X(VEXTRACTI64X4,    MR,    66, 0F3A, 0x3B, W1, 0, EVEX | IMMEDIATE | PARTIAL)                  \
    X(VPBROADCASTB,     RM,    66, 0F38, 0x78, W0, 0, BOTH | PARTIAL)                              \
    X(VPBROADCASTW,     RM,    66, 0F38, 0x79, W0, 0, BOTH | PARTIAL)                              \
    X(VPBROADCASTD,     RM,    66, 0F38, 0x58, W0, 0, BOTH | PARTIAL)                              \
    X(VPBROADCASTQ,     RM,    66, 0F38, 0x59, WE, 0, BOTH | PARTIAL)                              \
    X(VBROADCASTI128,   RM,    66, 0F38, 0x5A, W0, 0, VEX | PARTIAL | ONLY_MEMORY)                 \
    X(VBROADCASTI32X4,  RM,    66, 0F38, 0x5A, W0, 0, EVEX | PARTIAL | ONLY_MEMORY)                \
    X(VBROADCASTI64X4,  RM,    66, 0F38, 0x5B, W1, 0, EVEX | PARTIAL | ONLY_MEMORY)                \
    X(VMOVDQU,          RM,    F3, 0F,   0x6F, W0, 0, VEX)                                         \
    X(VMOVDQU32,        RM,    F3, 0F,   0x6F, W0, 0, EVEX)                                        \
    X(VMOVDQU_STORE,    MR,    F3, 0F,   0x7F, W0, 0, VEX)                                         \
    X(VMOVDQU32_STORE,  MR,    F3, 0F,   0x7F, W0, 0, EVEX)                                        \
    X(VMOVUPS_XMM,      MR,    NP, 0F,   0x11, W0, 0, BOTH | XMM | PARTIAL)                        \
    X(VMOVUPS_YMM,      MR,    NP, 0F,   0x11, W0, 0, EVEX | YMM | PARTIAL)                        \
    X(VMOVNTDQ,         MR,    66, 0F,   0xE7, W0, 0, BOTH | ONLY_MEMORY)                          \
    X(VMOVD,            RM,    66, 0F,   0x6E, W0, 0, ELEMENT)                                     \
    X(VMOVQ,            RM,    F3, 0F,   0x7E, WE, 0, ELEMENT)                                     \
    X(VMOVD_STORE,      MR,    66, 0F,   0x7E, W0, 0, ELEMENT)                                     \
    X(VMOVQ_STORE,      MR,    66, 0F,   0xD6, WE, 0, ELEMENT)                                     \
    X(VPINSRB,          RVM,   66, 0F3A, 0x20, W0, 0, ELEMENT | IMMEDIATE)                         \
    X(VPINSRW,          RVM,   66, 0F,   0xC4, W0, 0, ELEMENT | IMMEDIATE)                         \
    X(VPINSRD,          RVM,   66, 0F3A, 0x22, W0, 0, ELEMENT | IMMEDIATE)                         \
    X(VPINSRQ,          RVM,   66, 0F3A, 0x22, W1, 0, ELEMENT | IMMEDIATE)                         \
    X(VPEXTRB,          MR,    66, 0F3A, 0x14, W0, 0, ELEMENT | IMMEDIATE)                         \
    X(VPEXTRW,          MR,    66, 0F3A, 0x15, W0, 0, ELEMENT | IMMEDIATE)                         \
    X(VPEXTRD,          MR,    66, 0F3A, 0x16, W0, 0, ELEMENT | IMMEDIATE)                         \
    X(VPEXTRQ,          MR,    66, 0F3A, 0x16, W1, 0, ELEMENT | IMMEDIATE)
/* clang-format on */

#define IG_X86_ID(name, ...) X86_##name,
enum { X86_NONE = IG_NO_INSTRUCTION, IG_X86_INSTRUCTIONS(IG_X86_ID) X86_INSTRUCTION_COUNT };
#undef IG_X86_ID

/* The values of the pp and mm fields, and when W is set. */
enum { IG_X86_PREFIX_NP, IG_X86_PREFIX_66, IG_X86_PREFIX_F3 };
enum { IG_X86_MAP_0F = 1, IG_X86_MAP_0F38, IG_X86_MAP_0F3A };
enum { IG_X86_W0, IG_X86_W1, IG_X86_WE };

typedef struct ig_x86_encoding {
    uint8_t operands, prefix, map, opcode, w, extension;
    uint16_t flags;
} ig_x86_encoding;

extern const ig_x86_encoding ig_x86_encodings[X86_INSTRUCTION_COUNT];
extern const ig_machine_instruction ig_x86_instructions[X86_INSTRUCTION_COUNT];

#endif
