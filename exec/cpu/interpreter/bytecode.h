/* The interpreter's bytecode. A routine is the codes that run for each tile of a stage.
 *
 * Codes name operands by number, and each thread has a table of where they are: usually in a
 * register, but a load that needs no copy points its operand at memory, and BIND points a result
 * there. What does not change along a tile's inner axis is computed once for each row.
 *
 * code      reads        does
 * --------  -----------  -----------------------------------------------------------------------
 * APPLY     a [, b, c]   an elementwise loop
 * NATIVE    many         emitted code, which stands for a fragment of the kernel
 * LOAD                   copies the tile from its place, or points at it
 * BORDERED               the same for a LOAD or an IOTA that has borders
 * COPY                   copies the tile of such a LOAD straight to the place of its store
 * SPREAD    a            repeats a per-row value along the rows
 * BIND                   points `out` at the place of the store that it is for, if the tile fits
 * STORE     a            copies the tile to its place, unless it is there
 * IOTA, GATHER, CHECK, REDUCE, FIND, SCAN, SCATTER   as in fuse/kernel.h
 * SUM                                                a REDUCE by ADD of floats
 * GATHER_ROWS, SCATTER_ROWS                          the same with one index for each row
 */
#ifndef INGOT_EXEC_CPU_INTERPRETER_BYTECODE_H
#define INGOT_EXEC_CPU_INTERPRETER_BYTECODE_H

#include <stdio.h>

#include "exec/cpu/emitter/emitter.h"
#include "exec/cpu/interpreter/hits.h"
#include "exec/cpu/interpreter/loops.h"
#include "fuse/schedule/tiles.h"

/* clang-format off */
#define IG_OPCODES(X)                                                                              \
    X(APPLY) X(NATIVE) X(LOAD) X(BORDERED) X(COPY) X(SPREAD) X(BIND) X(STORE) X(IOTA) X(GATHER)    \
    X(GATHER_ROWS) X(CHECK) X(REDUCE) X(SUM) X(FIND) X(SCAN) X(SCATTER) X(SCATTER_ROWS)
/* clang-format on */

#define IG_OPCODE_ID(id) IG_CODE_##id,
typedef enum ig_opcode { IG_OPCODES(IG_OPCODE_ID) } ig_opcode;
#undef IG_OPCODE_ID

/* The kinds of memory that a place can be in. That of an IOTA is IG_NONE. Only emitted
 * code has the last two: the register of operand `buffer`, whose `row` says whether it has a pitch,
 * and the port in which it leaves the greatest operand of instruction `buffer`, a CHECK. */
enum {
    IG_SLOT_BUFFER = 0,
    IG_SLOT_ROWS = -2,
    IG_SLOT_LITERAL = -3,
    IG_SLOT_REGISTER = -4,
    IG_SLOT_CHECK = -5
};

typedef struct ig_place {
    int slot, buffer;
    int width;              /* of an element */
    int64_t offset;         /* in elements; outside the plan's memory, in bytes */
    const int64_t *strides; /* for each of the kernel's axes */
    int64_t row, column;    /* the strides of the code's block */
    int outer, inner;       /* the axes of those */
    int64_t readable;       /* the elements that may be read from the slot's start */
} ig_place;

typedef struct ig_tile_code {
    ig_opcode opcode;
    ig_op op; /* APPLY: the instruction's, or that of a step toward it */
    bool per_row;
    bool in_place;       /* LOAD, BIND: the place may stand in for the register */
    bool is_exact;       /* it, or all that uses a BIND's `out`, touches no lane outside the rows */
    bool forwards;       /* LOAD, and its one reader: the operand is the place, of any strides */
    bool streams;        /* STORE: it is non-temporal */
    bool probes;         /* REDUCE of bytes: it first sees whether the start of a row decides it */
    bool prefetches;     /* SCATTER: it asks for the memory that follows its updates */
    bool has_one_update; /* SCATTER: its first update stands for all */
    bool is_far;         /* see ig_indexed */
    bool is_cached;      /* LOAD, BORDERED: its own register may still hold the last tile's copy */
    int out;             /* or IG_NONE */
    int in[3];           /* then copies of the first, so that all three can be looked up */
    union {
        ig_apply *apply;
        ig_move *move;
        ig_fold_tile *fold;
        ig_sum_tile *sum;
        ig_scan_tile *scan;
        ig_find_tile *find;
        ig_index_tile *index;
        const struct ig_native_code *native;
    };
    const ig_instruction *instruction;
    ig_place place;
} ig_tile_code;

typedef struct ig_native_code {
    struct ig_native_code *next; /* of the same kernel */
    ig_bound_nest bound;
    const ig_emitted *emitted; /* NULL until it is linked */
    ig_place *ports;
    int64_t extents[IG_MAX_AXES]; /* the most that a call covers */
    int pitch_loop;               /* whose strides in registers follow the tile; or IG_NONE */
    bool checks;
    int input_count, output_count;
    int *operands; /* those that it reads, then those that it writes */
} ig_native_code;

typedef struct ig_operand {
    ig_dtype dtype;
    bool per_row;
    const void *literal; /* a constant, which has no register */
    int64_t row, column; /* its strides, if a load forwards it */
    int64_t offset;      /* of its register in the frame */
} ig_operand;

typedef struct ig_routine {
    bool per_point;
    bool
        is_whole; /* it is one NATIVE code, which is called for its own extents and not for tiles */
    int count;
    ig_tile_code *codes;
    const struct ig_total *early_exit; /* its only effect, if that may be final early */
} ig_routine;

/* A reduction's or scan's running totals, which start each box as `identity`. */
typedef struct ig_total {
    const ig_accumulator *loops;
    ig_bits identity, absorbing; /* the second, of a minimum or maximum of integers */
    int width;
    int64_t offset; /* among the row values */
    int64_t errors; /* of a float sum's; otherwise IG_NONE */
    int64_t places; /* of an arg-reduction's indices; otherwise IG_NONE */
    int64_t values; /* of the instruction, which are the totals unless those are wide or found */
} ig_total;

typedef struct ig_bytecode {
    const ig_plan *plan;
    const ig_kernel *kernel;
    const ig_schedule *schedule;
    const ig_loops *loops;
    const ig_instruction_set *set; /* to emit for, or NULL */

    int routine_count, operand_count, total_count;
    ig_routine routines[IG_MAX_STAGES];
    ig_routine upsweep; /* of a chained scan: finds a part's total, and writes nothing */
    int64_t box_strides[IG_MAX_AXES]; /* lay out the values that are saved for each point */
    ig_operand *operands;
    ig_total *totals;
    int64_t
        *bin_offsets; /* by a scatter's access: where its target lies in a replica of the bins */
    ig_native_code *natives;
    unsigned fixed_axes; /* emitted code has the length of a box or a tile on these built in */
    bool streams;        /* some store is non-temporal */
    ig_hit_bounds hits;  /* of a box, if a scatter counts its hits; otherwise zeros */
    int64_t register_bytes, row_bytes, bin_bytes, argument_bytes;
} ig_bytecode;

/* The total of the instruction whose values lie at `values`. */
static inline const ig_total *ig_total_found(const ig_bytecode *bytecode, int64_t values) {
    const ig_total *total = bytecode->totals;
    while (total->values != values) total++;
    return total;
}

/* Makes the bytecode for the first five fields of `request`. Its NATIVE codes, if it has any, are
 * yet to be linked. NULL if memory runs out. */
ig_bytecode *ig_assemble(ig_arena *arena, const ig_bytecode *request);

/* False if memory runs out. */
bool ig_print_bytecode(const ig_bytecode *bytecode, FILE *stream);

#endif
