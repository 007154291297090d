/* What a processor and its operating system offer. */
#ifndef INGOT_EXEC_SYSTEM_FEATURES_H
#define INGOT_EXEC_SYSTEM_FEATURES_H

#include "ingot/context.h"

typedef struct ig_cpu_features {
#ifdef __aarch64__
    unsigned long hwcap, hwcap2; /* from the auxiliary vector */
#else
    unsigned leaf_1_ecx, leaf_7_ebx, leaf_7_ecx, extended_ecx; /* from CPUID */
    unsigned saved_registers;                                  /* XCR0: the registers that the system saves for each thread */
#endif
} ig_cpu_features;

/* The widest instruction set that has all it needs. */
ig_isa ig_isa_for(const ig_cpu_features *features);

#endif
