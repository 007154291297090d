#ifndef INGOT_EXEC_GPU_LIBRARY_SORT_RADIX_H
#define INGOT_EXEC_GPU_LIBRARY_SORT_RADIX_H

#include "exec/gpu/library/sort/sorter.h"

/* Writes a radix sort of the step's rows, whatever their length. */
void ig_write_radix_sort(const ig_gpu_sorter *sort);

#endif
