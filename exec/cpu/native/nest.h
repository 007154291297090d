/* A nest is a whole kernel compiled as the loops that one would write by hand. It has no tiles, so
 * it suits what they do not: short axes, short rows, and gathers or scatters among arithmetic.
 *
 *   for the outer axes, within the box
 *     for each group of lanes
 *       for each stage
 *         for the row axes
 *           for each lane of the group      <- the compiler vectorises this
 *             for the unrolled axes
 *
 * A group's row values are local arrays, which the compiler keeps in vector registers. With no lane
 * axis a row is taken at a time, and its last axis is vectorised. Where the lanes run along a row,
 * the nest is only the first stage: it adds a stretch of lanes at a time to the interpreter's
 * totals. */
#ifndef INGOT_EXEC_CPU_NATIVE_NEST_H
#define INGOT_EXEC_CPU_NATIVE_NEST_H

#include "exec/codegen/template.h"
#include "exec/cpu/interpret.h"

typedef void ig_nest_function(void *const *ports, const int64_t *parameters, const int64_t *start,
                              const int64_t *end, uint8_t *faults, char *totals);

typedef struct ig_nest {
    unsigned outer_axes, row_axes, unrolled_axes;
    int lane_axis; /* or IG_NO_AXIS */
    /* The last group overlaps the one before, so no box may have fewer lanes than this. With 0 the
     * lanes are one plain loop. */
    int64_t group;
    bool feeds_totals;
    bool overwrites; /* it may write where it reads */
    int port_count;
    int ports[IG_MAX_ACCESSES];   /* by access: those that move together in a buffer share one */
    int leaders[IG_MAX_ACCESSES]; /* by port: the access whose first element it points at */
    bool is_scattered[IG_MAX_ACCESSES]; /* by port */
    ig_nest_function *function;
    const int64_t *parameters;
} ig_nest;

/* Bytecode with a nest whose function is yet to be filled in. `tiled` is the kernel's
 * other compiled form. NULL if a nest cannot beat that, or the arena runs out. */
ig_bytecode *ig_assemble_nest(ig_arena *arena, const ig_bytecode *tiled);

/* What follows semantics.h and the prelude (nest_source.c). */
void ig_print_nest(const ig_bytecode *bytecode, ig_template *source);

/* Runs the frame's box. */
void ig_run_nest(const ig_thread_frame *frame);

#endif
