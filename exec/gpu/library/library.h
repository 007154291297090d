/* The GPUs' library kernels: the steps that lie outside the kernel form. Each writes its launches
 * through the builder, with their source in the .inc files beside it. */
#ifndef INGOT_EXEC_GPU_LIBRARY_LIBRARY_H
#define INGOT_EXEC_GPU_LIBRARY_LIBRARY_H

#include "exec/gpu/builder.h"

void ig_write_sort(ig_gpu_builder *builder, const ig_sort_step *step);
void ig_write_matmul(ig_gpu_builder *builder, const ig_step *step);
void ig_write_build(ig_gpu_builder *builder, const ig_build_step *step);

#endif
