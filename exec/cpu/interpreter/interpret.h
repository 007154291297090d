/* Runs bytecode over one box, on one thread. */
#ifndef INGOT_EXEC_CPU_INTERPRETER_INTERPRET_H
#define INGOT_EXEC_CPU_INTERPRETER_INTERPRET_H

#include "exec/cpu/interpreter/bytecode.h"
#include "fuse/border.h"

/* What a load last copied into the register that it owns. */
typedef struct ig_memo {
    const void *start;
    int64_t rows, width;
} ig_memo;

/* A thread's state for one run of a kernel. */
typedef struct ig_thread_frame {
    const ig_bytecode *bytecode; /* NULL until the thread's first task */
    int rank;                    /* the kernel's, at hand for each address */
    void *const *buffers;
    ig_flag *faults;
    void **operands;
    ig_memo *memos; /* by operand */
    char *registers;
    char *rows;         /* the box's row values */
    char *bins;         /* what a scatter writes in place of its target, or NULL */
    ig_hits *hits;      /* of a scatter that counts them, or NULL */
    char *filtered;     /* room for a row's indices and updates, if a scatter has shares; or NULL */
    ig_span share;      /* the indices that it then takes */
    int64_t *arguments; /* of emitted code */
    int64_t start[IG_AXIS_SLOTS], end[IG_AXIS_SLOTS]; /* the box */
    int64_t at[IG_AXIS_SLOTS];                        /* the tile */
    ig_tile_block blocks[2];                          /* by whether the code is per row */
} ig_thread_frame;

void ig_interpret(ig_thread_frame *frame, const ig_routine *routine);

/* Whether the routine has an early exit, whose totals in the frame are all final. */
bool ig_can_exit_early(const ig_thread_frame *frame, const ig_routine *routine);

#endif
