#include "exec/cpu/emitter/arm/instructions.h"

enum { B = 1, H = 2, S = 4, D = 8, HS = H | S, SD = S | D, BHS = B | HS, BHSD = BHS | D };
enum { PLAIN, SWAPPED, TIED, ANY };

#define ENCODING(name, opcode, format, widths, operands, list)                                     \
    [ARM_##name] = {opcode, IG_ARM_##format, widths, (operands) == SWAPPED},
const ig_arm_encoding ig_arm_encodings[ARM_INSTRUCTION_COUNT] = {IG_ARM_INSTRUCTIONS(ENCODING)};

#define DESCRIPTION(id, opcode, format, widths, operands, list)                                    \
    [ARM_##id] = {.name = #id,                                                                     \
                  .memory_operand = IG_NONE,                                                       \
                  .is_tied = (operands) == TIED,                                                   \
                  .overwrites_any = (operands) == ANY,                                             \
                  .has_immediate = IG_ARM_##format >= IG_ARM_LEFT &&                               \
                                   IG_ARM_##format != IG_ARM_STRUCTURE &&                          \
                                   IG_ARM_##format != IG_ARM_ACCESS,                               \
                  .members = (list)},
const ig_machine_instruction ig_arm_instructions[ARM_INSTRUCTION_COUNT] = {
    IG_ARM_INSTRUCTIONS(DESCRIPTION)};
