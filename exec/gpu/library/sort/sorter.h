/* What the writers of sorts and top-k share. sort_items.inc says what an item is. */
#ifndef INGOT_EXEC_GPU_LIBRARY_SORT_SORTER_H
#define INGOT_EXEC_GPU_LIBRARY_SORT_SORTER_H

#include "exec/gpu/builder.h"

typedef struct ig_gpu_sorter {
    ig_gpu_builder *builder;
    const ig_sort_step *step;
    int key_bytes, item_bytes;
} ig_gpu_sorter;

/* Rows that a launch reads or writes: the step's own input or outputs, or items on their way. */
typedef struct ig_sequence {
    enum { IG_OF_STEP, IG_ITEMS_IN_SCRATCH, IG_ITEMS_IN_BUFFER } kind;
    int buffer;
    size_t offset;
    int64_t length;
} ig_sequence;

static inline ig_sequence ig_sort_input(const ig_gpu_sorter *sort) {
    return (ig_sequence){.kind = IG_OF_STEP, .length = sort->step->length};
}

static inline ig_sequence ig_sort_outputs(const ig_gpu_sorter *sort) {
    return (ig_sequence){.kind = IG_OF_STEP, .length = sort->step->kept};
}

ig_sequence ig_scratch_items(const ig_gpu_sorter *sort, int64_t length);
ig_phrase ig_items_pointer(ig_gpu_builder *builder, ig_sequence items, bool written);

/* Starts a kernel by declaring the ig_sorting `job`. One that writes no items has no `to`. Its
 * registers are limited so that `resident_blocks` fit a multiprocessor. */
void ig_begin_sorting(const ig_gpu_sorter *sort, ig_sequence from, const ig_sequence *to,
                      int resident_blocks);

#endif
