/* Lowers reductions. A total is kept lane by lane while its row is read, and the lanes of each row
 * are combined only at the end. */
#include "exec/cpu/emitter/legalise.h"
#include "exec/cpu/emitter/lowering.h"
#include "graph/core/sizes.h"

/* Where all lanes are in one row, the vectors of a total hide the latency of adding to it. A step
 * has more of vectors that are shorter than COUNTED_BYTES, and so has a total. */
enum { QUICK_TOTALS = 2, SLOW_TOTALS = 4, COUNTED_BYTES = 32 };

static bool is_own_total(const ig_lowering *state, int number) {
    const ig_nest_op *op = &state->nest->ops[number];
    return op->op == IG_NEST_TOTAL && op->stage == state->stage;
}

static int identity_of(const ig_lowering *state, const ig_nest_op *total) {
    ig_dtype dtype = (ig_dtype)total->dtype;
    return ig_splat(state->form, dtype, ig_identity((ig_op)total->immediate, dtype));
}

/* Such a total keeps to the order of lanes.h. */
static bool sums_floats(const ig_nest_op *total) {
    return ig_sums_floats((ig_op)total->immediate, (ig_dtype)total->dtype);
}

static int combine(const ig_lowering *state, const ig_nest_op *total, int a, int b) {
    if (a == identity_of(state, total) && !sums_floats(total)) return b;
    return ig_lanes(state->form, total->immediate, (ig_dtype)total->dtype, b, a);
}

/* Whether a total of dot products has rows of one lane. Each vector of terms then has two totals,
 * for its even lanes and for its odd ones, which saves widening them. */
static bool is_kept_apart(const ig_lowering *state, const ig_nest_op *total) {
    return total->from != total->dtype && !state->nest->lanes_in_row && !state->nest->fold_in_row;
}

static void add_products_apart(ig_vector_form *form, int *totals, int a, int b) {
    for (int odd = 0; odd < 2; odd++) {
        int own = ig_lanes(form, IG_OP_AND, IG_U32, b, ig_splat(form, IG_U32, 0xFFFFU << 16 * odd));
        totals[odd] = ig_add_dot(form, IG_LANE_ADD_DOT_PAIRS, totals[odd], a, own);
    }
}

static void zip(ig_vector_form *form, int *pair) {
    int sources[] = {pair[0], pair[1]}, bytes = form->vector_bytes;
    for (int half = 0; half < 2; half++) {
        ig_pick picks[IG_WIDEST_VECTOR];
        for (int byte = 0; byte < bytes; byte++)
            picks[byte] =
                (ig_pick){sources[byte / 4 % 2], half * bytes / 2 + byte / 8 * 4 + byte % 4};
        pair[half] = form->set->sequences->shuffle(form, picks);
    }
}

static int vectors_for(const ig_lowering *state, const ig_nest_op *total) {
    int count = ig_vector_count(state, (ig_dtype)total->from);
    if (is_kept_apart(state, total)) return 2 * count;
    if (sums_floats(total)) return count;
    bool is_quick = total->immediate != IG_OP_MUL && !ig_is_float((ig_dtype)total->dtype) &&
                    (total->from == total->dtype || total->dtype == IG_U64);
    int64_t most = (is_quick ? QUICK_TOTALS : SLOW_TOTALS) *
                   ig_divide_up(COUNTED_BYTES, state->form->vector_bytes);
    return state->nest->lanes_in_row ? (int)ig_lesser(count, most) : count;
}

void ig_begin_totals(ig_lowering *state) {
    ig_vector_form *form = state->form;
    const ig_nest *nest = state->nest;
    for (int number = 0; number < nest->op_count; number++) {
        if (!is_own_total(state, number)) continue;
        int count = state->total_counts[number] = vectors_for(state, &nest->ops[number]);
        state->vectors[number] = IG_WORKSPACE_NEW(form->space, int, count);
        state->variables[number] = IG_WORKSPACE_NEW(form->space, int, count);
        int identity = identity_of(state, &nest->ops[number]);
        for (int k = 0; k < count; k++)
            state->vectors[number][k] = state->variables[number][k] =
                nest->loop_count == nest->kept_loops
                    ? identity
                    : ig_access_memory(form, IG_VECTOR_VARIABLE, 0, (ig_location){0}, identity, 0);
    }
}

void ig_lower_term(const ig_lowering *state, int number) {
    ig_vector_form *form = state->form;
    const ig_nest_op *op = &state->nest->ops[number];
    const ig_nest_op *total = &state->nest->ops[op->operands[0]];
    const int *firsts = ig_operand_vectors(state, op, 1),
              *seconds = ig_operand_vectors(state, op, 2);
    ig_dtype from = (ig_dtype)op->from;
    for (int k = 0; k < ig_vector_count(state, from); k++) {
        ig_turn_to_vector(state, from, k);
        int *running = &state->vectors[op->operands[0]][k % state->total_counts[op->operands[0]]];
        int a = firsts[k], b = seconds ? seconds[k] : IG_NONE;
        if (is_kept_apart(state, total)) {
            add_products_apart(form, running + k, a, b);
            continue;
        }
        if (state->nest->lanes_in_row || state->idle) {
            a = ig_without_garbage(state, from, a, k, ig_identity((ig_op)total->immediate, from));
            if (seconds) b = ig_without_garbage(state, from, b, k, 0);
        }
        bool is_sum = op->immediate == IG_LANE_SUM_DISTANCES || op->immediate == IG_LANE_SUM_PAIRS;
        if (is_sum) a = ig_lanes(form, op->immediate, (ig_dtype)op->dtype, a, b);
        if (!seconds || is_sum)
            *running = combine(state, total, *running, a);
        else
            *running = ig_add_dot(form, op->immediate, *running, a, b);
    }
    size_t bytes = sizeof(int) * (size_t)state->total_counts[op->operands[0]];
    state->vectors[number] =
        memcpy(ig_workspace_reserve(form->space, bytes), state->vectors[op->operands[0]], bytes);
}

void ig_carry_totals(const ig_lowering *state) {
    state->form->chunk = 0;
    for (int number = 0; number < state->nest->op_count; number++)
        for (int k = 0; is_own_total(state, number) && k < state->total_counts[number]; k++) {
            int variable = state->variables[number][k], *running = &state->vectors[number][k];
            if (state->form->ops[variable].kind != IG_VECTOR_VARIABLE || *running == variable)
                continue;
            ig_add_op(state->form, (ig_vector_op){.kind = IG_VECTOR_UPDATE,
                                                  .operands = {variable, *running, IG_NONE}});
            *running = variable;
        }
}

/* Leaves the total of all the vector's lanes in each of them. */
static int fold_whole(const ig_lowering *state, const ig_nest_op *total, int vector) {
    ig_vector_form *form = state->form;
    for (int apart = form->vector_bytes / 2; apart >= ig_width((ig_dtype)total->dtype);
         apart /= 2) {
        ig_pick picks[IG_WIDEST_VECTOR];
        for (int byte = 0; byte < form->vector_bytes; byte++)
            picks[byte] = (ig_pick){vector, byte ^ apart};
        vector = combine(state, total, vector, form->set->sequences->shuffle(form, picks));
    }
    return vector;
}

/* Halves the lanes of every row until each has one. */
static void fold_rows(const ig_lowering *state, const ig_nest_op *total, int *vectors, int count) {
    ig_vector_form *form = state->form;
    ig_dtype dtype = (ig_dtype)total->dtype;
    for (int bytes = state->fold * ig_width((ig_dtype)total->from); bytes > ig_width(dtype);
         bytes /= 2, count = (count + 1) / 2)
        for (int k = 0; k < count; k += 2) {
            int a = vectors[k], b = vectors[k + 1 < count ? k + 1 : k];
            vectors[k / 2] =
                bytes > form->vector_bytes
                    ? combine(state, total, a, b)
                    : form->set->sequences->fold_pairs(form, (ig_op)total->immediate, dtype, a, b);
        }
}

void ig_finish_totals(const ig_lowering *state) {
    for (int number = 0; number < state->nest->op_count; number++) {
        if (!is_own_total(state, number)) continue;
        const ig_nest_op *total = &state->nest->ops[number];
        int *vectors = state->vectors[number], count = state->total_counts[number];
        if (state->nest->lanes_in_row) {
            for (int k = count - 1; k > 0; k--)
                vectors[k - ig_power_below(k)] =
                    combine(state, total, vectors[k - ig_power_below(k)], vectors[k]);
            vectors[0] = fold_whole(state, total, vectors[0]);
        } else if (state->nest->fold_in_row) {
            fold_rows(state, total, vectors, count);
        } else if (is_kept_apart(state, total)) {
            for (int k = 0; k < count; k += 2) zip(state->form, &vectors[k]);
        }
    }
}

/* Where a set compares only signed lanes, the total is kept with its sign bit flipped. An index is
 * flipped for its clamp in any case. */
typedef struct ig_check_total {
    ig_nest_op total; /* all zeros if the port has no CHECK */
    ig_bits flip;
    int variable;
    int step; /* the greatest in the step in hand, or IG_NONE */
} check_total;

static int flipped(const ig_lowering *state, const check_total *own, int vector) {
    ig_dtype dtype = (ig_dtype)own->total.dtype;
    if (!own->flip) return vector;
    return ig_lanes(state->form, IG_OP_XOR, dtype, vector, ig_splat(state->form, dtype, own->flip));
}

void ig_begin_checks(ig_lowering *state) {
    ig_vector_form *form = state->form;
    const ig_nest *nest = state->nest;
    state->checks = IG_WORKSPACE_NEW(form->space, check_total, nest->port_count);
    for (const ig_nest_op *op = nest->ops; op < nest->ops + nest->op_count; op++) {
        if (op->op != IG_OP_CHECK || state->checks[op->port].total.dtype) continue;
        check_total *own = &state->checks[op->port];
        bool flips = op->dtype == IG_U64 && !ig_has_instruction(form->set, IG_OP_MAXIMUM, IG_U64) &&
                     !ig_has_instruction(form->set, IG_OP_GREATER, IG_U64);
        own->total = (ig_nest_op){.dtype = flips ? IG_I64 : op->dtype, .immediate = IG_OP_MAXIMUM};
        own->flip = (ig_bits)flips << 63;
        own->variable = ig_access_memory(form, IG_VECTOR_VARIABLE, 0, (ig_location){0},
                                         identity_of(state, &own->total), 0);
        own->step = IG_NONE;
    }
}

void ig_lower_check(const ig_lowering *state, const ig_nest_op *op) {
    check_total *own = &state->checks[op->port];
    ig_dtype dtype = (ig_dtype)op->dtype;
    const int *vectors = ig_operand_vectors(state, op, 0);
    for (int k = 0; k < ig_vector_count(state, dtype); k++) {
        ig_turn_to_vector(state, dtype, k);
        int term = flipped(state, own, ig_without_garbage(state, dtype, vectors[k], k, 0));
        own->step = own->step == IG_NONE ? term : combine(state, &own->total, own->step, term);
    }
}

/* A block may update a variable and then read it again, so all of that is kept in one chunk. */
void ig_carry_checks(const ig_lowering *state) {
    state->form->chunk = IG_MOST_CHUNKS - 1;
    for (check_total *own = state->checks; own < state->checks + state->nest->port_count; own++) {
        if (!own->total.dtype || own->step == IG_NONE) continue;
        int greatest = combine(state, &own->total, own->variable, own->step);
        ig_add_op(state->form, (ig_vector_op){.kind = IG_VECTOR_UPDATE,
                                              .operands = {own->variable, greatest, IG_NONE}});
        own->step = IG_NONE;
    }
    state->form->chunk = 0;
}

void ig_finish_checks(const ig_lowering *state) {
    state->form->chunk = IG_MOST_CHUNKS - 1;
    for (int port = 0; port < state->nest->port_count; port++) {
        const check_total *own = &state->checks[port];
        if (!own->total.dtype) continue;
        int greatest = flipped(state, own, fold_whole(state, &own->total, own->variable));
        ig_location scalar = {IG_IN_ARGUMENTS, 0, ig_port_scalar(port) * (int)sizeof(int64_t)};
        state->form->set->sequences->store(state->form, scalar, greatest, 0, sizeof(int64_t));
    }
}
