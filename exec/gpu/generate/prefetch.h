/* Blocks that load the same row of a stencil all wait for its one trip from memory, so too few
 * bytes are on their way. The leading load therefore asks for those of blocks yet to start. */
#ifndef INGOT_EXEC_GPU_GENERATE_PREFETCH_H
#define INGOT_EXEC_GPU_GENERATE_PREFETCH_H

#include "exec/gpu/generate/layout.h"

/* It follows a vector's coordinates. `backward` says that the last blocks start first. */
void ig_write_prefetches(const ig_gpu_layout *layout, bool backward);

#endif
