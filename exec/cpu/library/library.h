/* The CPU's library kernels: the steps that lie outside the kernel form.
 *
 * They allocate nothing and cannot fail. `workspace` has the bytes that were asked for, aligned to
 * 64 and not cleared. Operands are aligned only to their elements, and nothing beyond them may be
 * read. Stack use stays under 64 KiB. */
#ifndef INGOT_EXEC_CPU_LIBRARY_LIBRARY_H
#define INGOT_EXEC_CPU_LIBRARY_LIBRARY_H

#include "exec/cpu/pool.h"
#include "exec/system/isa.h"
#include "fuse/plan.h"

typedef struct ig_sorter {
    size_t (*workspace_bytes)(const ig_sort_step *step, int threads);
    /* `values` or `indices` is NULL where the step has no such output. */
    void (*run)(const ig_sort_step *step, const void *input, void *values, int64_t *indices,
                void *workspace, ig_pool *pool);
    /* The workspace for running any number of the step's rows with no pool. */
    size_t (*part_bytes)(const ig_sort_step *step);
} ig_sorter;

typedef struct ig_multiplier {
    size_t (*workspace_bytes)(const ig_matmul_step *step, int threads);
    /* `left` and `right` are the starts of the buffers, before the step's offsets. */
    void (*run)(const ig_matmul_step *step, const void *left, const void *right, void *result,
                void *workspace, ig_pool *pool);

    /* These run a product of integers in parts, each a box of its batch and rows, on the calling
     * thread. The right operand is packed once for all of them, where that pays. */
    size_t (*packed_bytes)(const ig_matmul_step *whole);
    void (*pack)(const ig_matmul_step *whole, const void *right, void *packed, ig_pool *pool);
    size_t (*part_bytes)(const ig_matmul_step *whole);
    void (*run_part)(const ig_matmul_step *whole, const ig_matmul_step *part, const void *left,
                     const void *right, const void *packed, void *result, void *workspace);
} ig_multiplier;

IG_DECLARE_PER_ISA(ig_sorter, ig_sorter);
IG_DECLARE_PER_ISA(ig_multiplier, ig_multiplier);

#endif
