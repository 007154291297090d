/* The kernels of words.h for 16-bit words. */
#include "exec/cpu/library/sort/words.h"

#ifdef IG_HAS_WORDS16
#define WORD_BITS 16

#include "exec/cpu/library/sort/network.h"
#include "exec/cpu/library/sort/partition.h"

const ig_word_kernels IG_PER_ISA(ig_words16) = {
    sizeof(word), LANES, BLOCK, sort_words, NULL, partition, distribute,
};
#endif
