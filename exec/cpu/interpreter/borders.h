/* Loads a tile that may cross borders. */
#ifndef INGOT_EXEC_CPU_INTERPRETER_BORDERS_H
#define INGOT_EXEC_CPU_INTERPRETER_BORDERS_H

#include "exec/cpu/interpreter/bytecode.h"

/* One tile of a LOAD or an IOTA that has borders. */
typedef struct ig_bordered_tile {
    const ig_access *access;
    const ig_copy_loops *copy_loops;
    char *buffer; /* NULL for an IOTA */
    int size_class;
    int rank, outer, inner; /* the last two are axes, or IG_NO_AXIS */
    const int64_t *at;
    int64_t rows, width;
    int64_t position;      /* of its first element, as if it had no borders */
    int64_t last_in_place; /* the last position from which it may be read in place; or the least */
    ig_strided to;         /* for an IOTA, with a column stride of 1 */
} ig_bordered_tile;

/* Returns where the tile is: in `to`, or in the buffer if it needed no copy. */
void *ig_load_bordered(const ig_bordered_tile *tile);

#endif
