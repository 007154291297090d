/* CUDA graphs of the lists of kernels that a device launches often.
 *
 * A graph is keyed on its kernels alone, so plans that differ in sizes, offsets or memory share it.
 * On an H100 it saves 2.5 us for each call, and changing a call's arguments costs 0.4 us. */
#ifndef INGOT_EXEC_GPU_DRIVERS_CUDA_GRAPHS_H
#define INGOT_EXEC_GPU_DRIVERS_CUDA_GRAPHS_H

#include <pthread.h>

#include "exec/gpu/drivers/cuda_calls.h"

/* With `lock` initialised and the rest zeroed, it is empty. */
typedef struct ig_cuda_graphs {
    pthread_mutex_t lock; /* kernels are unloaded on another thread than launches them */
    bool overlaps;        /* a kernel may start before the last has ended: see IG_BEGIN */
    struct ig_cuda_graph *table, *oldest;
} ig_cuda_graphs;

/* These need the device's context to be current. */

/* The executable graph that makes these calls. NULL while they are rare, or if it cannot be made.
 * It lasts until the next call, or until one of its kernels is dropped. */
void *ig_cuda_graph_for(ig_cuda_graphs *graphs, ig_cuda_calls *calls);
/* Drops the graphs that use a kernel, or for NULL all. */
void ig_drop_cuda_graphs(ig_cuda_graphs *graphs, const ig_cuda_kernel *kernel);

#endif
