/* Cuts fragments out of a kernel for the emitter, and makes the NATIVE codes that call them. */
#ifndef INGOT_EXEC_CPU_INTERPRETER_FRAGMENTS_H
#define INGOT_EXEC_CPU_INTERPRETER_FRAGMENTS_H

#include "exec/cpu/interpreter/assembler.h"

/* A fragment that is being made. Its kernel numbers instructions as the whole one does, and has
 * more after them. It lies in the assembler's scratch memory. */
typedef struct ig_cutting {
    ig_assembler *assembler;
    ig_fragment fragment;
    ig_place *places; /* by access */
    ig_hint *hints;
    bool *is_listed; /* by instruction of the whole kernel: in the stage in hand */
    int *listed;     /* where the stage in hand continues */
    int *operands;   /* those that it reads, then those that it writes */
    int input_count, output_count;
    bool is_part;   /* of a stage, whose other parts the interpreter runs */
    bool has_pitch; /* it has a register of several rows */
} ig_cutting;

/* For calls that cover `extents`. False if memory runs out. */
bool ig_begin_cutting(ig_cutting *cutting, ig_assembler *assembler, const int64_t *extents);
void ig_begin_cut_stage(ig_cutting *cutting, bool per_point);

/* Add an instruction to the stage in hand, unless it is there: to be computed, to be loaded from
 * where the kernel or an earlier stage has it, or to be loaded from an operand's register. */
void ig_cut_instruction(ig_cutting *cutting, int number);
void ig_cut_leaf(ig_cutting *cutting, int number);
void ig_cut_input(ig_cutting *cutting, int number, int operand);

/* Stores an instruction's value: for a later stage, or in an operand. Inputs come before outputs.
 */
void ig_cut_saved(ig_cutting *cutting, int number);
void ig_cut_output(ig_cutting *cutting, int number, int operand);

/* If the one stage has reductions, adds another that combines them with the box's totals. */
void ig_cut_merging_stage(ig_cutting *cutting);

/* False if no axis has strides that vectors can follow. */
bool ig_schedule_cutting(const ig_cutting *cutting, ig_vector_schedule *schedule);

/* Appends the NATIVE code. False if memory runs out. */
bool ig_finish_cutting(ig_cutting *cutting, const ig_vector_schedule *schedule);

#endif
