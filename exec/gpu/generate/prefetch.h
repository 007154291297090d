/* Software prefetch for stencils. Several blocks load each row, and all wait for the same cache
 * misses, which leaves too few bytes in flight to fill the memory's bandwidth. So the load that
 * reaches a row first also prefetches for blocks that have yet to start. */
#ifndef INGOT_EXEC_GPU_GENERATE_PREFETCH_H
#define INGOT_EXEC_GPU_GENERATE_PREFETCH_H

#include "exec/gpu/generate/layout.h"

/* The vector's coordinates must be declared. `backward` says that the last blocks start first. */
void ig_write_prefetches(const ig_gpu_layout *layout, bool backward);

#endif
