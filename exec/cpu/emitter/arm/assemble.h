/* Writes single AArch64 instructions, or the few that an offset or a constant too large for one
 * takes. Those may change IG_ARM_SPARE. */
#ifndef INGOT_EXEC_CPU_EMITTER_ARM_ASSEMBLE_H
#define INGOT_EXEC_CPU_EMITTER_ARM_ASSEMBLE_H

#include "exec/cpu/emitter/arm/instructions.h"

/* Register 31 is the stack pointer in an address and in the sum with a constant, and else zero. */
enum { IG_ARM_SPARE = 17, IG_ARM_ZERO = 31, IG_ARM_STACK = 31 };

/* The general instructions, on 64 bits. */
typedef enum ig_arm_general {
    ARM_ADD_X,  /* d = n + (m << extra) */
    ARM_SUB_X,  /* d = n - m */
    ARM_MADD_X, /* d = the register `extra` + n * m */
    ARM_MSUB_X,
    ARM_UBFM_X, /* d = the bits of n from bit m to bit `extra` */
    ARM_ADR_X,  /* d = its own address */
    ARM_BTI_C,
    ARM_RET,
} ig_arm_general;

typedef enum ig_arm_access {
    ARM_LOAD,
    ARM_STORE,
    ARM_LOAD_VECTOR,
    ARM_STORE_VECTOR,
    ARM_PREFETCH, /* into L2; of 8 bytes, with no register */
} ig_arm_access;

/* The conditional ones go by the last comparison. */
typedef enum ig_arm_branch { ARM_B, ARM_B_LT, ARM_B_GE } ig_arm_branch;

/* Fields that an instruction lacks are 0. For memory, `d` is the data and `n` the address. */
void ig_arm_put_vector(ig_code_buffer *code, int instruction, int immediate, int d, int n, int m);
void ig_arm_put_general(ig_code_buffer *code, ig_arm_general instruction, int d, int n, int m,
                        int extra);

/* Makes a pair of it and the access before, if that is to the bytes before and no label follows. */
void ig_arm_put_access(ig_code_buffer *code, ig_arm_access access, int bytes, int reg, int base,
                       int32_t offset);

void ig_arm_put_constant(ig_code_buffer *code, int d, int32_t constant);
/* `n` is not IG_ARM_SPARE in these two. */
void ig_arm_put_sum(ig_code_buffer *code, int d, int n, int32_t constant);
void ig_arm_put_comparison(ig_code_buffer *code, int n, int32_t constant);

/* Returns its place, for `ig_arm_aim`. That gives the function up, as for lack of memory, if the
 * target is out of reach: 1 MiB away, for a conditional branch. */
int ig_arm_put_branch(ig_code_buffer *code, ig_arm_branch branch);
void ig_arm_aim(ig_code_buffer *code, int branch, int target);

#endif
