/* Gives a vector form's values registers, and has its ops encoded. */
#ifndef INGOT_EXEC_CPU_EMITTER_ALLOCATE_H
#define INGOT_EXEC_CPU_EMITTER_ALLOCATE_H

#include "exec/cpu/emitter/instruction_set.h"

/* It can run at any address that is aligned to a vector. */
typedef struct ig_machine_code {
    const uint8_t *bytes; /* in the form's workspace */
    int size, entry;
    int argument_bytes; /* of the scalars and the spilled vectors; they are aligned to a vector */
    int spills;         /* stores of a vector that were made to free its register */
} ig_machine_code;

ig_machine_code ig_allocate_and_encode(const ig_vector_form *form);

#endif
