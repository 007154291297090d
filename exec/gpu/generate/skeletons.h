/* The loops around a kernel's points, one for each kind. Each writes one or more launches. */
#ifndef INGOT_EXEC_GPU_GENERATE_SKELETONS_H
#define INGOT_EXEC_GPU_GENERATE_SKELETONS_H

#include "exec/gpu/builder.h"

void ig_write_map(ig_gpu_builder *builder, const ig_kernel *kernel, const ig_grid *grid);
void ig_write_reduce(ig_gpu_builder *builder, const ig_kernel *kernel, const ig_grid *grid);
void ig_write_scan(ig_gpu_builder *builder, const ig_kernel *kernel, const ig_grid *grid);
void ig_write_scatter(ig_gpu_builder *builder, const ig_kernel *kernel, const ig_grid *grid);

/* One launch for all the steps of the region that starts at `first`. */
void ig_write_region(ig_gpu_builder *builder, const ig_step *first);

#endif
