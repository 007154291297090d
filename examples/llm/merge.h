/* Byte-pair merging, in n log n time. */
#ifndef INGOT_EXAMPLES_LLM_MERGE_H
#define INGOT_EXAMPLES_LLM_MERGE_H

#include <stddef.h>

/* What it costs to join the symbols [left, middle) and [middle, end); INFINITY if they cannot be.
 */
typedef float pair_cost(const void *user, const char *left, const char *middle, const char *end);

/* Starts with a symbol for each character of UTF-8 text, and joins the cheapest pair of neighbours,
 * the leftmost of equals, until none can be joined. Returns an array, which the caller frees, in
 * which the symbol that starts at byte i ends at element i. */
size_t *merge_symbols(const char *text, size_t length, pair_cost *cost, const void *user);

/* calloc, which exits if it fails. */
void *allocate(size_t count, size_t size);

#endif
