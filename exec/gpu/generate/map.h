/* The start and the end of a launch of maps. They run forward and backward by turns, so that each
 * starts on the memory that the launch before it left in the cache. */
#ifndef INGOT_EXEC_GPU_GENERATE_MAP_H
#define INGOT_EXEC_GPU_GENERATE_MAP_H

#include "exec/gpu/builder.h"

/* Declares `block`. */
void ig_begin_map(ig_gpu_builder *builder, int64_t blocks);
void ig_end_map(ig_gpu_builder *builder, int64_t blocks);

#endif
