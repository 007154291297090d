/* The state that the passes from a nest to a vector form share. A step's value is a list of vectors
 * that hold its points in order. The lanes after the last point hold garbage. */
#ifndef INGOT_EXEC_CPU_EMITTER_LOWERING_H
#define INGOT_EXEC_CPU_EMITTER_LOWERING_H

#include "exec/cpu/emitter/instruction_set.h"
#include "exec/cpu/emitter/nest.h"

typedef struct ig_lowering {
    ig_vector_form *form;
    const ig_nest *nest;
    int **vectors;     /* by op; a TOTAL's are its running values until its stage ends */
    int **variables;   /* by TOTAL: what carries those around the loops over rows */
    int *total_counts; /* by TOTAL: the number of either */
    struct ig_check_total *checks; /* by port */
    int stage;
    int lanes, fold, idle; /* of the stage in hand */
    int chunk_points;      /* how many are worked on together */
} ig_lowering;

static inline int ig_point_count(const ig_lowering *state) { return state->lanes * state->fold; }

static inline int ig_lanes_of(const ig_lowering *state, ig_dtype dtype) {
    return state->form->vector_bytes / ig_width(dtype);
}

static inline int ig_vector_count(const ig_lowering *state, ig_dtype dtype) {
    return (ig_point_count(state) * ig_width(dtype) - 1) / state->form->vector_bytes + 1;
}

/* Says that the ops which follow are for vector `k` of a value, and returns its first point. */
static inline int ig_turn_to_vector(const ig_lowering *state, ig_dtype dtype, int k) {
    int point = k * ig_lanes_of(state, dtype), chunk = point / state->chunk_points;
    state->form->chunk = chunk < IG_MOST_CHUNKS ? chunk : IG_MOST_CHUNKS - 1;
    return point;
}

/* lower.c */
void ig_lower_nest(ig_vector_form *form, ig_workspace *space, const ig_nest *nest);
/* The vectors of operand `k` of the op. */
const int *ig_operand_vectors(const ig_lowering *state, const ig_nest_op *op, int k);
/* Vector `k` of a value, with `filler` in the lanes that hold no point, or an idle one. */
int ig_without_garbage(const ig_lowering *state, ig_dtype dtype, int vector, int k, ig_bits filler);

/* loads.c: vector `k` of a LOAD, an IOTA or a GATHER. */
int ig_lower_load(const ig_lowering *state, const ig_nest_op *op, int k);
int ig_lower_iota(const ig_lowering *state, const ig_nest_op *op, int k);
int ig_lower_gather(const ig_lowering *state, const ig_nest_op *op, const int *indices, int k);
void ig_lower_prefetch(const ig_lowering *state, const ig_nest_op *op);

/* tables.c: one vector of a TABLE. */
int ig_lower_table(const ig_lowering *state, const ig_nest_op *op, int indices);

/* The elements from an op's port to one of the step's points. */
static inline int ig_element_at(const ig_lowering *state, const ig_nest_op *op, int point) {
    const ig_nest_port *port = &ig_nest_ports(state->nest)[op->port];
    if (state->fold == 1) return op->immediate + point * port->lane_stride;
    return op->immediate + point / state->fold * port->lane_stride +
           point % state->fold * port->fold_stride;
}

/* Whether `count` points from `first` on lie side by side at the op's port. A load may take idle
 * ones along, from within what the step may read. */
static inline bool ig_is_dense(const ig_lowering *state, const ig_nest_op *op, int first,
                               int count) {
    const ig_nest_port *port = &ig_nest_ports(state->nest)[op->port];
    if (state->fold == 1) return port->lane_stride == 1 || count == 1;
    int idle = state->idle, past_end = first + count - (ig_point_count(state) - idle);
    bool spans_folds = !idle || (op->op == IG_OP_LOAD && op->immediate + past_end <= port->last);
    return port->fold_stride == 1 && ((port->lane_stride == state->fold && spans_folds) ||
                                      first % state->fold + count <= state->fold - idle);
}

static inline bool ig_is_idle(const ig_lowering *state, int point) {
    return point % state->fold >= state->fold - state->idle;
}

static inline ig_location ig_at_port(const ig_nest_op *op, int offset) {
    return (ig_location){IG_AT_PORT, (int16_t)ig_port_scalar(op->port), offset};
}

/* stores.c: every STORE of the stage in hand. */
void ig_lower_stores(const ig_lowering *state);

/* totals.c. A stage's totals are begun and finished outside its loops over rows, and carried at the
 * end of each step. */
void ig_begin_totals(ig_lowering *state);
void ig_lower_term(const ig_lowering *state, int number);
void ig_carry_totals(const ig_lowering *state);
void ig_finish_totals(const ig_lowering *state);
/* The same for the greatest operand of each CHECK, which is a total of the whole call. */
void ig_begin_checks(ig_lowering *state);
void ig_lower_check(const ig_lowering *state, const ig_nest_op *op);
void ig_carry_checks(const ig_lowering *state);
void ig_finish_checks(const ig_lowering *state);

#endif
