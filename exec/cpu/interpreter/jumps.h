/* Tells indices that jump about from those that sweep: see far.h. */
#ifndef INGOT_EXEC_CPU_INTERPRETER_JUMPS_H
#define INGOT_EXEC_CPU_INTERPRETER_JUMPS_H

#include "exec/cpu/simd.h"

/* Whether over a quarter of a sample of the indices lie far from their neighbours. */
static inline bool ig_indices_jump(const void *indices, int64_t count, int width) {
    enum { SAMPLES = 8, NEAR = 256 };
    int jumps = 0;
    for (int64_t k = 0; k < SAMPLES && count >= 2 * (int64_t)SAMPLES; k++) {
        int64_t at = count / SAMPLES * k;
        u64 step = ig_load_unsigned(indices, at + 1, width) - ig_load_unsigned(indices, at, width);
        jumps += step + NEAR > 2 * (u64)NEAR;
    }
    return 4 * jumps > SAMPLES;
}

#endif
