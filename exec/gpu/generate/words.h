/* Where a stored byte comes from loaded bytes by sums, logic and comparisons alone, four lanes are
 * computed at once in a word, and are never taken apart. */
#ifndef INGOT_EXEC_GPU_GENERATE_WORDS_H
#define INGOT_EXEC_GPU_GENERATE_WORDS_H

#include "exec/gpu/generate/values.h"

/* Says for each instruction how its word can be had. */
void ig_find_words(const ig_body *body, ig_form *forms);

/* Writes the words that are needed, those of instruction 7 to the array x7. */
void ig_write_words(const ig_body *body);

#endif
