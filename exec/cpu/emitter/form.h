/* The vector form: machine instructions on values, each of which is one vector, inside loops.
 *
 * It is SSA but for variables, which carry totals around loops. A value is the number of its op.
 * Adding an op finds an equal one if there is one, and otherwise places it outside every loop that
 * it does not depend on.
 *
 * A scalar is a word of the function's one argument, an array of int64_t: a port's address, a count
 * or a parameter. The first few scalars are held in registers. Spilled vectors follow the last. */
#ifndef INGOT_EXEC_CPU_EMITTER_FORM_H
#define INGOT_EXEC_CPU_EMITTER_FORM_H

#include <stdio.h>

#include "exec/cpu/emitter/lane_ops.h"
#include "exec/cpu/emitter/workspace.h"
#include "fuse/kernel.h"

enum {
    IG_WIDEST_VECTOR = 64, /* bytes */
    IG_PIECE = 16,         /* the bytes that a gather fills at a time */
    IG_MOST_CHUNKS = 8,
};

typedef enum ig_location_kind {
    IG_NOWHERE,
    IG_IN_REGISTER,  /* `number` */
    IG_AT_PORT,      /* `offset` bytes from the address in scalar `number` */
    IG_IN_SCALAR,    /* `number` */
    IG_IN_ARGUMENTS, /* `offset` bytes into them */
    IG_IN_LITERALS,  /* `offset` bytes into them */
} ig_location_kind;

typedef struct ig_location {
    int16_t kind, number;
    int32_t offset;
} ig_location;

/* The value of a scalar, or `constant` if that is IG_NONE. */
typedef struct ig_amount {
    int scalar;
    int32_t constant;
} ig_amount;

/* A port that a loop moves, by `stride` bytes for each position on the loop's axis. */
typedef struct ig_advance {
    int port;
    ig_amount stride;
} ig_advance;

/* Runs its body while `counter` is at least `step`, taking `step` from it each time. Several in a
 * row may share a counter, each with a smaller step; together they use up `count`. A step above 1
 * goes with constant strides. */
typedef struct ig_loop {
    int count, counter; /* scalars */
    int step;
    bool is_first, is_last; /* of those that share the counter */
    bool overlaps;          /* if it ran, it takes what is left as a step that ends at the end */
    bool rewinds;           /* the last one leaves the ports where the first found them */
    int aligned_port;       /* it steps back to bring this to a cache line; or IG_NONE */
    int aligned_width;      /* of that port's elements */
    int spare;              /* a scalar for that purpose */
    int advance_count;
    ig_advance *advances;
} ig_loop;

/* Fills `count` lanes of a piece, from `first_lane` on, with the elements at the op's address +
 * offsets[k] + scale * index[first_index + k * index_stride]. One element may be a whole vector. */
typedef struct ig_gather_piece {
    int width, index_width, index_stride, scale;
    int first_lane, first_index, count;
    int32_t offsets[IG_PIECE];
} ig_gather_piece;

typedef enum ig_vector_kind {
    IG_VECTOR_MEMORY,   /* the whole vector at its address, which is read where it is used */
    IG_VECTOR_COMPUTE,  /* `instruction` on its operands, or on its address if it has none */
    IG_VECTOR_MEMBER,   /* (a load of several vectors) the one that the immediate numbers */
    IG_VECTOR_GATHER,   /* (index, the piece so far or none) */
    IG_VECTOR_VARIABLE, /* (its first value) */
    IG_VECTOR_UPDATE,   /* (variable, value); these and the rest have no value */
    IG_VECTOR_STORE,    /* (a), or its list of members, by `instruction` */
    IG_VECTOR_STREAM,   /* (a) as a non-temporal store, if the address is aligned */
    IG_VECTOR_PREFETCH,
    IG_VECTOR_LOOP,
    IG_VECTOR_END,
} ig_vector_kind;

typedef struct ig_vector_op {
    uint8_t kind, instruction;
    uint8_t depth; /* the loops around it */
    uint8_t chunk; /* within a block, ops run in the order of their chunks */
    int32_t immediate;
    int operands[3]; /* then IG_NONE */
    ig_location address;
    int block; /* the basic block that it is in */
    union {
        int next; /* with the same hash */
        const ig_gather_piece *gather;
        const ig_loop *loop;
    };
} ig_vector_op;

typedef struct ig_vector_form {
    ig_workspace *space;
    const ig_instruction_set *set;
    int vector_bytes;
    int scalar_count, held_scalars; /* only the first `held_scalars` are worth a register */
    ig_vector_op *ops;
    int count, capacity;
    uint8_t *literals;
    int *literal_ops;
    int literal_count, literal_capacity, literal_op_capacity;

    int chunk; /* the earliest for the ops that are being added */
    int depth, block_count;
    struct ig_open_loop {
        const ig_loop *loop;
        int first_block, block;
    } open[IG_MAX_AXES + 1]; /* by depth; the function's body is the first */
    int *buckets;
} ig_vector_form;

void ig_begin_form(ig_vector_form *form, ig_workspace *space, int vector_bytes, int expected_ops);

/* Only `kind`, `instruction`, `immediate`, `operands`, `address` and `gather` are read. */
int ig_add_op(ig_vector_form *form, ig_vector_op op);

void ig_open_loop(ig_vector_form *form, const ig_loop *loop);
void ig_close_loop(ig_vector_form *form);

/* A vector of constant bytes, and one with `bits` in each lane. */
int ig_vector_of(ig_vector_form *form, const uint8_t *bytes);
int ig_splat(ig_vector_form *form, ig_dtype dtype, ig_bits bits);

static inline int ig_compute(ig_vector_form *form, int instruction, int a, int b, int c,
                             int immediate) {
    return ig_add_op(form, (ig_vector_op){.kind = IG_VECTOR_COMPUTE,
                                          .instruction = (uint8_t)instruction,
                                          .immediate = immediate,
                                          .operands = {a, b, c}});
}

/* An op that has an address, and `a` or no operand. */
static inline int ig_access_memory(ig_vector_form *form, ig_vector_kind kind, int instruction,
                                   ig_location address, int a, int immediate) {
    return ig_add_op(form, (ig_vector_op){.kind = (uint8_t)kind,
                                          .instruction = (uint8_t)instruction,
                                          .immediate = immediate,
                                          .operands = {a, IG_NONE, IG_NONE},
                                          .address = address});
}

/* Adds the vectors of a load of several, which has just been added. They follow it in order, and
 * this returns the first. */
int ig_add_members(ig_vector_form *form, int load, int count);

bool ig_is_splat(const ig_vector_form *form, int value, ig_dtype dtype, ig_bits bits);
bool ig_reads_variable(const ig_vector_form *form, const ig_vector_op *op);

static inline bool ig_has_value(const ig_vector_op *op) { return op->kind < IG_VECTOR_UPDATE; }

/* Lists the ops that are needed, in the order in which they run, and returns their number. */
int ig_order_ops(const ig_vector_form *form, int **order);
/* For each value, how often those ops use it. */
int *ig_count_uses(const ig_vector_form *form, const int *order, int count);

/* print.c */
void ig_print_form(const ig_vector_form *form, FILE *stream);

#endif
