/* Writes a vector's stores. Interleaved ones are put together, and written as one. */
#ifndef INGOT_EXEC_GPU_GENERATE_STORES_H
#define INGOT_EXEC_GPU_GENERATE_STORES_H

#include "exec/gpu/generate/values.h"

/* The form in which a STORE takes its operand, given the forms that this can have. */
typedef enum ig_store_source { IG_STORES_LANES, IG_STORES_PAIRS, IG_STORES_WORDS } ig_store_source;
ig_store_source ig_store_source_of(const ig_body *body, int index);

/* What a STORE needs before the loop over lanes, inside it, and after it. */
void ig_declare_store(const ig_body *body, int index);
void ig_keep_stored_lane(const ig_body *body, int index);
void ig_write_store(const ig_body *body, int index);

#endif
