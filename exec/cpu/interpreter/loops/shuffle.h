/* Copies tiles whose elements lie near each other but not in long dense runs, by byte shuffles. */
#ifndef INGOT_EXEC_CPU_INTERPRETER_LOOPS_SHUFFLE_H
#define INGOT_EXEC_CPU_INTERPRETER_LOOPS_SHUFFLE_H

#include "exec/cpu/interpreter/loops.h"
#include "exec/cpu/simd.h"

/* Copies elements of `element` bytes. Writes only those, and reads nothing before the first or
 * after the last of them. False, with nothing done, where a plain loop would be as quick. */
#define ig_copy_by_shuffles IG_PER_ISA(ig_copy_by_shuffles)
bool ig_copy_by_shuffles(const ig_strided *to, const ig_strided *from, int64_t rows, int64_t width,
                         int64_t element);

#endif
