/* Where a stored byte comes from loaded bytes by sums, logic and comparisons alone, four lanes are
 * computed at once in a word, and are never taken apart. */
#ifndef INGOT_EXEC_GPU_GENERATE_WORDS_H
#define INGOT_EXEC_GPU_GENERATE_WORDS_H

#include "exec/gpu/generate/values.h"

typedef enum ig_word_source {
    IG_NO_WORD,
    IG_FROM_WORDS,
    IG_FROM_LANES /* the loop over lanes leaves its values in the array o<n> */
} ig_word_source;

/* Says for each instruction how its word is had, given room that is zeroed. */
void ig_find_words(const ig_body *body, ig_word_source *sources);

/* Writes the words of a STORE, whose operand has them, to the array s<store>. */
void ig_write_words(const ig_body *body, const ig_word_source *sources, int store);

#endif
