/* The host's memory, in huge pages where it is large. The runtime pools it. */
#ifndef INGOT_EXEC_SYSTEM_MEMORY_H
#define INGOT_EXEC_SYSTEM_MEMORY_H

#include <stddef.h>

/* So that the last elements can be loaded as part of a whole word. */
enum { IG_SLACK_BYTES = 8 };

/* Aligned to a cache line, and followed by slack that may be read; NULL if there is no room.
 * `state` is not used. */
void *ig_cpu_allocate(void *state, size_t bytes);
void ig_cpu_release(void *state, void *memory, size_t bytes);

#endif
