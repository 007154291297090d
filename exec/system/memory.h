/* The host's memory, in huge pages where it is large. The runtime pools it. */
#ifndef INGOT_EXEC_SYSTEM_MEMORY_H
#define INGOT_EXEC_SYSTEM_MEMORY_H

#include <stddef.h>

/* Aligned to a cache line; NULL if there is no room. `state` is not used. */
void *ig_cpu_allocate(void *state, size_t bytes);
void ig_cpu_release(void *state, void *memory, size_t bytes);

#endif
