/* Runs sets of programs on the interpreter, and shows each of their kernels as it would be once it
 * is hot. No emitted code runs, so this needs no processor with the instruction set. */
#ifndef INGOT_TESTS_EXEC_CPU_EMITTER_CORPUS_H
#define INGOT_TESTS_EXEC_CPU_EMITTER_CORPUS_H

#include "exec/cpu/interpreter/bytecode.h"

typedef enum corpus { WORKLOADS, APPLICATIONS, STRUCTURED_PROGRAMS, RANDOM_PROGRAMS } corpus;

typedef void kernel_visitor(const ig_bytecode *interpreted, const ig_bytecode *hot);

/* Visits each kernel for every instruction set. */
void visit_kernels(corpus programs, kernel_visitor *visit);

#endif
