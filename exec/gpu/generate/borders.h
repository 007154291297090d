/* Applies an access's borders (fuse/kernel.h) to its position, without branches.
 *
 * A border whose coordinate is the same in all of a thread's lanes is uniform, and is applied once,
 * before the loop over lanes. The others are applied inside it, unless a window takes care of them.
 * Accesses share equal borders: in the source, d3 is how far border 3 moves its coordinate, and in3
 * whether one that fills is inside. */
#ifndef INGOT_EXEC_GPU_GENERATE_BORDERS_H
#define INGOT_EXEC_GPU_GENERATE_BORDERS_H

#include "exec/gpu/generate/layout.h"

/* The borders that a block of source has declared. */
typedef struct ig_border_scope {
    const ig_gpu_layout *layout;
    int lanes;
    int count;
    const ig_border *declared[IG_MAX_ACCESSES * IG_MAX_BORDERS];
} ig_border_scope;

typedef enum ig_border_kind { IG_UNIFORM_BORDERS, IG_LANE_BORDERS } ig_border_kind;

static inline ig_border_kind ig_kind_of_border(const ig_border_scope *scope,
                                               const ig_border *border) {
    bool moves = scope->lanes > 1 && border->coordinate.strides[scope->layout->last];
    return moves ? IG_LANE_BORDERS : IG_UNIFORM_BORDERS;
}

int ig_count_borders(const ig_border_scope *scope, const ig_access *access, ig_border_kind kind);

/* Whether two accesses have the same uniform borders. */
bool ig_have_same_uniform_borders(const ig_border_scope *scope, const ig_access *a,
                                  const ig_access *b);

/* Moves the variable `position`, of `type`, by the access's borders of one kind. Those that fill
 * leave it where it is, which may be outside the buffer. */
void ig_apply_borders(ig_border_scope *scope, const ig_access *access, ig_border_kind kind,
                      const char *position, const char *type);

/* The condition that every border which fills, and has been applied, is inside; "" if none is. */
ig_phrase ig_inside_condition(const ig_border_scope *scope, const ig_access *access);

/* Writes the statement `head(bits)`, with the load's fill in place of its bits where `inside`,
 * unless that is "", is false. `bits` is then not evaluated. */
void ig_write_filled(const ig_gpu_layout *layout, const char *head, const char *inside,
                     const char *bits, const ig_instruction *load);

/* A call that gives how far the border moves `coordinate`. Its mode is not IG_FILL. */
ig_phrase ig_border_shift(const ig_gpu_layout *layout, const ig_border *border,
                          const char *coordinate);

#endif
