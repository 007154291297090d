/* The CPU's library kernels: the steps that lie outside the kernel form.
 *
 * They allocate nothing and cannot fail. `workspace` has the bytes that were asked for, aligned to
 * 64 and not cleared. Operands are aligned only to their elements, and nothing beyond them may be
 * read. Stack use stays under 64 KiB. */
#ifndef INGOT_EXEC_CPU_LIBRARY_LIBRARY_H
#define INGOT_EXEC_CPU_LIBRARY_LIBRARY_H

#include "exec/cpu/pool.h"
#include "exec/cpu/scratch.h"
#include "exec/executor.h"
#include "exec/system/isa.h"

typedef struct ig_sorter {
    size_t (*workspace_bytes)(const ig_sort_step *step, int threads);
    /* `values` or `indices` is NULL where the step has no such output. */
    void (*run)(const ig_sort_step *step, const void *input, void *values, int64_t *indices,
                void *workspace, ig_pool *pool);
    /* The workspace for running any number of the step's rows with no pool. */
    size_t (*part_bytes)(const ig_sort_step *step);
} ig_sorter;

typedef struct ig_matmul_memory {
    const void *left, *right; /* the starts of the buffers, before the step's offsets */
    const void *packed;       /* what `pack` wrote, or NULL */
    void *result;
    ig_scratch workspace; /* a part needs only its start */
} ig_matmul_memory;

typedef struct ig_multiplier {
    /* Whether the step's shared operand can be packed whole; if so, fills in all but the slot. It
     * then must be for a part, and for a step that has taps or goes by columns. */
    bool (*packing)(const ig_matmul_step *step, ig_packed_form *packing);
    void (*pack)(const ig_matmul_step *step, const void *shared, void *packed, ig_pool *pool);

    size_t (*workspace_bytes)(const ig_matmul_step *step, int threads);
    void (*run)(const ig_matmul_step *step, const ig_matmul_memory *memory, ig_pool *pool);

    /* These run a box of a region's member, which has `axis_count` axes, on the calling thread. */
    size_t (*part_bytes)(const ig_matmul_step *step);
    void (*run_part)(const ig_matmul_step *step, int axis_count, const ig_slice_box *box,
                     const ig_matmul_memory *memory);
} ig_multiplier;

typedef struct ig_mask_loops {
    int64_t (*count)(const uint8_t *mask, int64_t count);
    /* Writes the places of the `found` trues that lie from `first` to before `last`. */
    void (*list)(const uint8_t *mask, int64_t first, int64_t last, int64_t found, uint32_t *places);
} ig_mask_loops;

IG_DECLARE_PER_ISA(ig_mask_loops, ig_mask_loops);
IG_DECLARE_PER_ISA(ig_sorter, ig_sorter);
IG_DECLARE_PER_ISA(ig_multiplier, ig_multiplier);

static inline const ig_multiplier *ig_multiplier_for(ig_isa isa) {
#ifdef __aarch64__
    extern const ig_multiplier ig_multiplier_neon, ig_multiplier_dotprod, ig_multiplier_i8mm;
    if (isa == IG_ISA_I8MM) return &ig_multiplier_i8mm;
    if (isa == IG_ISA_DOTPROD) return &ig_multiplier_dotprod;
    if (isa == IG_ISA_NEON) return &ig_multiplier_neon;
#endif
    return IG_FOR_ISA(ig_multiplier, isa);
}

#endif
