/* The emitter, which turns a fragment of a kernel into a function in this process.
 *
 *   fragment --fuse/schedule/vectors.c--> schedule --translate.c, arithmetic.c--> nest
 *   nest --lower.c, legalise.c--> vector form --allocate.c, an encoder--> machine code
 *
 * No function here sets an error: where memory or executable pages are lacking, the kernel is
 * interpreted. */
#ifndef INGOT_EXEC_CPU_EMITTER_EMITTER_H
#define INGOT_EXEC_CPU_EMITTER_EMITTER_H

#include <stdio.h>

#include "exec/cpu/emitter/nest.h"
#include "ingot/context.h"

/* NULL if nothing can be emitted for it. */
const ig_instruction_set *ig_instruction_set_of(ig_isa isa);

/* Translates the fragment into memory of the arena. False if that runs out. */
bool ig_bind_nest(ig_arena *arena, const ig_instruction_set *set, const ig_fragment *fragment,
                  const ig_vector_schedule *schedule, ig_bound_nest *bound);

/* Emitted code, in pages of its own. */
typedef struct ig_emitted {
    /* `arguments` is aligned to 64 and has `argument_bytes`. It starts with the nest's scalars,
     * which the call may change. */
    void (*call)(int64_t *arguments);
    int argument_bytes;
    void *pages;
    size_t page_bytes;
} ig_emitted;

typedef enum ig_emission { IG_EMITTED, IG_NOT_NOW, IG_FORBIDDEN } ig_emission;

ig_emission ig_emit_nest(const ig_instruction_set *set, const ig_nest *nest, ig_emitted *emitted);
void ig_free_emitted(const ig_emitted *emitted);

/* Writes the nest's vector form. False if memory runs out. */
bool ig_print_nest(const ig_instruction_set *set, const ig_nest *nest, FILE *stream);

#endif
