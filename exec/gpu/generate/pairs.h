/* Where values lie between 0 and 65535, as the sums and extremes of bytes do, two lanes are
 * computed at once in the halves of a word. That halves both the instructions and the time to
 * compile them.
 *
 * In the source, h7 is the array of instruction 7's pairs, for those that lanes or stores need. */
#ifndef INGOT_EXEC_GPU_GENERATE_PAIRS_H
#define INGOT_EXEC_GPU_GENERATE_PAIRS_H

#include "exec/gpu/generate/values.h"

/* Says for each instruction whether it can be computed in pairs. */
void ig_find_pairs(const ig_body *body, ig_form *forms);

/* Whether it can, and that takes some work from the lanes. */
bool ig_pays_to_pair(const ig_body *body, int index);

/* Writes the pairs that are needed, before the loop over lanes. */
void ig_write_pairs(const ig_body *body);

#endif
