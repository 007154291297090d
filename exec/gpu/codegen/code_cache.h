/* Compiled code in memory, and the policy that bounds how often one template is compiled.
 *
 * A template's first code has its numbers as literals. When they are met with other values, those
 * that changed become parameters of a new code; the fourth code takes every number as a parameter.
 *
 * A cache has no lock: calls on it come from one thread at a time. While a code is held, any thread
 * may read it, and `compiled` is the holder's to manage. */
#ifndef INGOT_EXEC_GPU_CODEGEN_CODE_CACHE_H
#define INGOT_EXEC_GPU_CODEGEN_CODE_CACHE_H

#include "exec/gpu/codegen/template.h"

/* A template with each number made a literal or a parameter. */
typedef struct ig_code {
    void *compiled; /* NULL at first */
    int parameter_count;
    struct ig_code_family *family;
    struct ig_code *next;
    size_t holders;
    ig_number numbers[]; /* a parameter is `unstable` */
} ig_code;

/* Zeroed, with the first two fields set, it is empty. */
typedef struct ig_code_cache {
    void (*unload)(void *owner, void *compiled); /* never given NULL */
    void *owner;
    struct ig_code_family *families, *oldest;
    size_t bytes, code_count;
} ig_code_cache;

/* Holds a code that can run `source`, or gives NULL if memory runs or ran out. It sets no error.
 * The code has at most `room` parameters; numbers beyond that stay literals. Codes that nobody
 * holds are dropped when the cache is full. */
ig_code *ig_code_acquire(ig_code_cache *cache, const ig_template *source, int room);
void ig_code_release(ig_code *code);
/* Drops every code, held or not. */
void ig_code_cache_free(ig_code_cache *cache);

/* Fills in the `parameter_count` values with which `code` runs the template that acquired it. */
void ig_code_arguments(const ig_code *code, const ig_template *source, int64_t *arguments);

/* Writes what follows a prelude: a definition of IG_PARAMETER_COUNT and of each number, then the
 * template. Parameter k reads `IG_PARAMETER(k)`, which the prelude or the template defines. */
void ig_code_print(const ig_code *code, ig_text *text);

#endif
