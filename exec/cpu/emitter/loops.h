/* Writes the scalar code at the two ends of a loop. */
#ifndef INGOT_EXEC_CPU_EMITTER_LOOPS_H
#define INGOT_EXEC_CPU_EMITTER_LOOPS_H

#include "exec/cpu/emitter/instruction_set.h"

typedef struct ig_loop_start {
    int top;
    int skip; /* the branch past the loop, or IG_NONE */
} ig_loop_start;

ig_loop_start ig_write_loop_start(ig_code_buffer *code, const ig_loop *loop);
void ig_write_loop_end(ig_code_buffer *code, const ig_loop *loop, ig_loop_start start);

#endif
