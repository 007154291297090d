/* The kernels of words.h for 64-bit words. */
#define WORD_BITS 64

#include "exec/cpu/library/sort/batch_network.h"
#include "exec/cpu/library/sort/partition.h"

const ig_word_kernels IG_PER_ISA(ig_words64) = {
    sizeof(word), LANES, BLOCK, sort_words, sort_rows, partition, distribute,
};
