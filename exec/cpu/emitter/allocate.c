/* One pass in program order. When registers run out, the value whose next use is furthest away goes
 * to memory (Belady's rule).
 *
 * Only pinned values are in registers at the ends of a loop, so every edge into and out of it finds
 * the same ones there. Variables are pinned while they live. An innermost loop also pins the
 * invariants that it uses most, in the registers that its own values leave free. A loop may be
 * skipped, so no value gets its home inside a loop that it was not made in.
 *
 * A structure load or store takes neighbouring registers. Where a form has one, nothing is pinned
 * in the last few, so that such a run can always be cleared. */
#include "exec/cpu/emitter/allocate.h"

#include <assert.h>

#include "exec/cpu/emitter/loops.h"
#include "graph/core/sizes.h"

enum {
    NEVER = INT32_MAX,
    WORKING_REGISTERS = 4, /* an op's three operands and its result */
};

typedef struct value {
    int reg;          /* or IG_NONE */
    ig_location home; /* memory, or the register of the variable that it becomes; or IG_NOWHERE */
    int next_use;
    int last_use; /* the end of the outermost loop that uses it but does not make it */
    int variable; /* that it becomes, as its only use; or IG_NONE */
    int uses;     /* in the loop that is being entered */
} value;

typedef struct allocator {
    const ig_vector_form *form;
    const ig_encoder *encoder;
    ig_code_buffer code;
    const int *order;
    int count, now;
    int (*next_uses)[3]; /* by position: the next after this one, of each operand */
    int *ends;           /* by the position of a loop */
    value *values;
    int holders[IG_MOST_VECTOR_REGISTERS];
    uint32_t free, pinned, invariants; /* masks of registers; the last are pinned too */
    uint32_t unpinnable;
    int loop_end;   /* of the innermost open loop */
    int *slot_ends; /* by slot: the last use of the value in it */
    int slot_count, slot_capacity, first_slot, spills;
} allocator;

static const ig_vector_op *op_at(const allocator *state, int position) {
    return &state->form->ops[state->order[position]];
}

static ig_location in_register(int reg) { return (ig_location){IG_IN_REGISTER, (int16_t)reg, 0}; }

static int members_of(const allocator *state, const ig_vector_op *op) {
    return state->form->set->instructions[op->instruction].members;
}

static uint32_t run_of(int first, int count) { return ((1U << count) - 1) << first; }

static void find_uses(allocator *state) {
    int open_ends[IG_MAX_AXES + 1] = {0};
    for (int position = state->count - 1; position >= 0; position--) {
        const ig_vector_op *op = op_at(state, position);
        if (members_of(state, op))
            state->unpinnable =
                run_of(state->form->set->vector_registers - IG_MOST_CHANNELS, IG_MOST_CHANNELS);
        if (op->kind == IG_VECTOR_END) open_ends[op->depth] = position;
        if (op->kind == IG_VECTOR_LOOP) state->ends[position] = open_ends[op->depth];
        for (int k = 0; k < 3 && op->operands[k] != IG_NONE; k++)
            state->next_uses[position][k] = state->values[op->operands[k]].next_use;
        for (int k = 0; k < 3 && op->operands[k] != IG_NONE; k++) {
            value *used = &state->values[op->operands[k]];
            int depth = state->form->ops[op->operands[k]].depth;
            bool becomes = op->kind == IG_VECTOR_UPDATE && k == 1 && used->next_use == NEVER &&
                           depth == op->depth;
            used->variable = becomes ? op->operands[0] : IG_NONE;
            used->next_use = position;
            used->last_use =
                (int)ig_larger(used->last_use, depth < op->depth ? open_ends[depth] : position);
        }
    }
}

static ig_location new_slot(allocator *state, int last_use) {
    int slot = 0;
    while (slot < state->slot_count && state->slot_ends[slot] >= state->now) slot++;
    if (slot == state->slot_count)
        IG_MAKE_ROOM(state->form->space, state->slot_ends, state->slot_capacity,
                     ++state->slot_count);
    state->slot_ends[slot] = last_use;
    return (ig_location){IG_IN_ARGUMENTS, 0, state->first_slot + slot * state->form->vector_bytes};
}

/* Memory that holds the value until `until`. */
static ig_location in_memory(allocator *state, const value *own, int until) {
    if (own->home.kind != IG_NOWHERE) return own->home;
    ig_location slot = new_slot(state, until);
    state->encoder->move(&state->code, slot, in_register(own->reg));
    return slot;
}

static void release(allocator *state, value *own) {
    if (own->reg == IG_NONE) return;
    state->free |= 1U << own->reg;
    state->pinned &= ~(1U << own->reg);
    own->reg = IG_NONE;
}

static void evict(allocator *state, value *own) {
    if (own->last_use >= state->now) {
        state->spills += own->home.kind == IG_NOWHERE;
        own->home = in_memory(state, own, own->last_use);
    }
    release(state, own);
}

static uint32_t all_registers(const allocator *state) {
    return UINT32_MAX >> (32 - state->form->set->vector_registers);
}

/* Evicts all but what the mask `kept` and the pins keep. */
static void evict_all(allocator *state, uint32_t kept) {
    for (uint32_t held = all_registers(state) & ~state->free & ~state->pinned & ~kept; held;
         held &= held - 1)
        evict(state, &state->values[state->holders[__builtin_ctz(held)]]);
}

/* Gives the value a register that is not in `busy`. */
static int take_register(allocator *state, int number, uint32_t busy) {
    if (!(state->free & ~busy)) {
        uint32_t held = all_registers(state) & ~state->pinned & ~busy;
        assert(held);
        value *victim = &state->values[state->holders[__builtin_ctz(held)]];
        while (held &= held - 1) {
            value *other = &state->values[state->holders[__builtin_ctz(held)]];
            if (other->next_use > victim->next_use) victim = other;
        }
        evict(state, victim);
    }
    int reg = __builtin_ctz(state->free & ~busy);
    state->free &= ~(1U << reg);
    state->holders[reg] = number;
    return state->values[number].reg = reg;
}

static int fetch(allocator *state, int number, uint32_t busy) {
    value *own = &state->values[number];
    if (own->reg != IG_NONE) return own->reg;
    int reg = take_register(state, number, busy);
    state->encoder->move(&state->code, in_register(reg), own->home);
    return reg;
}

static ig_location location_of(const value *own) {
    return own->reg == IG_NONE ? own->home : in_register(own->reg);
}

static bool is_pinned(const allocator *state, const value *own) {
    return own->reg != IG_NONE && state->pinned >> own->reg & 1;
}

/* Whether the register of operand `k` is of no use after this op. */
static bool dies(const allocator *state, const ig_vector_op *op, int k) {
    const value *own = &state->values[op->operands[k]];
    if (is_pinned(state, own)) return own->last_use == state->now;
    return state->next_uses[state->now][k] > state->loop_end;
}

static void pass_operands(allocator *state, const ig_vector_op *op) {
    for (int k = 0; k < 3 && op->operands[k] != IG_NONE; k++) {
        value *own = &state->values[op->operands[k]];
        own->next_use = state->next_uses[state->now][k];
        if (dies(state, op, k)) release(state, own);
    }
}

/* Which operand an op can take from memory, and which it overwrites; or IG_NONE. */
static int memory_operand(const allocator *state, const ig_vector_op *op) {
    if (op->kind != IG_VECTOR_COMPUTE) return IG_NONE;
    return state->form->set->instructions[op->instruction].memory_operand;
}

static int tied_operand(const allocator *state, const ig_vector_op *op) {
    if (op->kind == IG_VECTOR_GATHER) return op->operands[1] == IG_NONE ? IG_NONE : 1;
    return op->kind == IG_VECTOR_COMPUTE && state->form->set->instructions[op->instruction].is_tied
               ? 0
               : IG_NONE;
}

/* A gather takes its indices lane by lane, from memory. */
static bool is_read_by_lane(const ig_vector_op *op, int k) {
    return op->kind == IG_VECTOR_GATHER && k == 0;
}

static ig_location place_lanes(allocator *state, const ig_vector_op *op, int k) {
    const ig_vector_op *maker = &state->form->ops[op->operands[k]];
    value *own = &state->values[op->operands[k]];
    if (maker->depth < op->depth || maker->kind == IG_VECTOR_VARIABLE)
        return in_memory(state, own, state->now);
    return own->home = in_memory(state, own, own->last_use);
}

/* Fetches an op's operand. Where loads pair, the vector after it in memory comes along if that
 * will be used and registers are to spare. */
static int fetch_operand(allocator *state, int number, uint32_t busy) {
    const ig_vector_form *form = state->form;
    ig_location next = state->values[number].home;
    bool pairs = form->set->is_load_store && state->values[number].reg == IG_NONE &&
                 next.kind == IG_AT_PORT && number + 1 < form->count;
    int reg = fetch(state, number, busy);
    const value *after = &state->values[number + 1];
    next.offset += form->vector_bytes;
    if (pairs && !memcmp(&after->home, &next, sizeof next) && after->next_use < state->loop_end &&
        __builtin_popcount(state->free) > WORKING_REGISTERS)
        fetch(state, number + 1, busy);
    return reg;
}

/* Fills in where the operands are, and returns the mask of their registers. A value in memory that
 * will be used again is loaded if a register is free. */
static uint32_t place_operands(allocator *state, const ig_vector_op *op, ig_location *places) {
    int unloaded = memory_operand(state, op);
    bool swaps = op->kind == IG_VECTOR_COMPUTE &&
                 state->form->set->instructions[op->instruction].commutes &&
                 state->values[op->operands[0]].reg == IG_NONE &&
                 (state->values[op->operands[1]].reg != IG_NONE || !dies(state, op, 1));
    if (swaps) unloaded = 0;
    uint32_t busy = 0;
    for (int k = 0; k < 3 && op->operands[k] != IG_NONE; k++)
        if (state->values[op->operands[k]].reg != IG_NONE)
            busy |= 1U << state->values[op->operands[k]].reg;
    for (int k = 0; k < 3 && op->operands[k] != IG_NONE; k++)
        if (!is_read_by_lane(op, k) &&
            (k != unloaded || (!dies(state, op, k) && __builtin_popcount(state->free) > 2)))
            busy |= 1U << fetch_operand(state, op->operands[k], busy);
    for (int k = 0; k < 3 && op->operands[k] != IG_NONE; k++)
        places[swaps ? 1 - k : k] = is_read_by_lane(op, k)
                                        ? place_lanes(state, op, k)
                                        : location_of(&state->values[op->operands[k]]);
    return busy;
}

/* A value that a variable is about to become is made in the variable's register. */
static int place_result(allocator *state, const ig_vector_op *op, const ig_location *places,
                        uint32_t busy) {
    int number = state->order[state->now], tied = tied_operand(state, op);
    int variable = state->values[number].variable;
    if (variable != IG_NONE && is_pinned(state, &state->values[variable]) &&
        op->kind == IG_VECTOR_COMPUTE && (tied == IG_NONE || op->operands[tied] == variable)) {
        state->values[number].home = in_register(state->values[variable].reg);
        return state->values[variable].reg;
    }
    if (state->form->set->instructions[op->instruction].overwrites_any && busy & state->free)
        return take_register(state, number, ~(busy & state->free));
    if (tied == IG_NONE) return take_register(state, number, busy & ~state->free);
    int reg = places[tied].number;
    if (state->free >> reg & 1) return take_register(state, number, ~(1U << reg));
    reg = take_register(state, number, busy);
    state->encoder->move(&state->code, in_register(reg), places[tied]);
    return reg;
}

static void encode_op(allocator *state, const ig_vector_op *op) {
    ig_location places[3] = {{0}};
    uint32_t busy = place_operands(state, op, places);
    pass_operands(state, op);
    int result = ig_has_value(op) ? place_result(state, op, places, busy) : IG_NONE;
    state->encoder->encode(&state->code, op, result, places);
}

/* Frees the `count` neighbouring registers whose values are needed last, and returns the first. */
static int clear_run(allocator *state, int count) {
    int best = 0, furthest = IG_NONE;
    for (int first = 0; first + count <= state->form->set->vector_registers; first++) {
        int soonest = state->pinned & run_of(first, count) ? IG_NONE : NEVER;
        for (uint32_t held = run_of(first, count) & ~state->free; held; held &= held - 1)
            soonest = (int)ig_lesser(soonest,
                                     state->values[state->holders[__builtin_ctz(held)]].next_use);
        if (soonest > furthest) best = first, furthest = soonest;
    }
    assert(furthest != IG_NONE);
    evict_all(state, ~run_of(best, count));
    return best;
}

static void load_members(allocator *state, const ig_vector_op *op) {
    int count = members_of(state, op), first = clear_run(state, count);
    state->encoder->encode(&state->code, op, first, NULL);
    for (int k = 0; k < count; k++) {
        int member = state->order[state->now] + 1 + k;
        if (state->values[member].next_use != NEVER)
            take_register(state, member, ~(1U << (first + k)));
    }
}

static void store_members(allocator *state, const ig_vector_op *op) {
    int count = members_of(state, op), first = state->values[op->operands[0]].reg;
    bool is_run = first != IG_NONE;
    for (int k = 1; k < count; k++) is_run &= state->values[op->operands[k]].reg == first + k;
    if (!is_run) first = clear_run(state, count);
    for (int k = 0; k < count && !is_run; k++)
        state->encoder->move(&state->code, in_register(first + k),
                             location_of(&state->values[op->operands[k]]));
    pass_operands(state, op);
    state->encoder->encode(&state->code, op, IG_NONE, (ig_location[]){in_register(first)});
}

/* Variables that would leave too few registers for the rest live in memory. */
static void write_variable(allocator *state, int number, int from) {
    value *variable = &state->values[number], *source = &state->values[from];
    if (!is_pinned(state, variable)) {
        release(state, variable);
        state->encoder->move(&state->code, variable->home, in_register(fetch(state, from, 0)));
        return;
    }
    ig_location to = in_register(variable->reg), place = location_of(source);
    if (memcmp(&to, &place, sizeof to) != 0) state->encoder->move(&state->code, to, place);
}

static void begin_variable(allocator *state, const ig_vector_op *op) {
    int number = state->order[state->now], registers = state->form->set->vector_registers;
    int pinned = __builtin_popcount(state->pinned);
    if (pinned < registers * 5 / 8 && pinned < registers - WORKING_REGISTERS)
        state->pinned |= 1U << take_register(state, number, state->unpinnable);
    else
        state->values[number].home = new_slot(state, state->values[number].last_use);
    write_variable(state, number, op->operands[0]);
}

/* Counts the uses of the invariants of the loop that starts now, and lists them. Returns the most
 * registers that its own values need, or IG_NONE if it holds another loop. */
static int analyse_loop(allocator *state, int *invariants, int *count) {
    int depth = op_at(state, state->now)->depth, live = 0, most = 0;
    for (int position = state->now + 1; position < state->loop_end; position++) {
        const ig_vector_op *op = op_at(state, position);
        if (op->kind == IG_VECTOR_LOOP) return IG_NONE;
        for (int k = 0; k < 3 && op->operands[k] != IG_NONE; k++) {
            const ig_vector_op *operand = &state->form->ops[op->operands[k]];
            value *used = &state->values[op->operands[k]];
            bool is_last = state->next_uses[position][k] == NEVER;
            if (k && op->operands[k] == op->operands[k - 1]) continue;
            if (operand->depth > depth && operand->kind == IG_VECTOR_MEMORY)
                live += !used->uses++ - is_last;
            else if (operand->depth > depth)
                live -= is_last;
            else if (operand->kind != IG_VECTOR_VARIABLE && !is_read_by_lane(op, k) &&
                     !used->uses++)
                invariants[(*count)++] = op->operands[k];
        }
        live += ig_has_value(op) && op->kind != IG_VECTOR_MEMORY;
        if (live > most) most = live;
    }
    return most;
}

/* Moves the `wanted` most used invariants to the front. */
static void choose_invariants(const allocator *state, int *invariants, int count, int wanted) {
    for (int k = 0; k < wanted; k++)
        for (int other = k + 1; other < count; other++) {
            int number = invariants[other];
            if (state->values[number].uses <= state->values[invariants[k]].uses) continue;
            invariants[other] = invariants[k];
            invariants[k] = number;
        }
}

/* A tail seldom runs, so it is not worth loading registers for. */
static void enter_loop(allocator *state, const ig_loop *loop, int *invariants) {
    state->loop_end = state->ends[state->now];
    int count = 0, needed = loop->is_first ? analyse_loop(state, invariants, &count) : IG_NONE;
    int room = state->form->set->vector_registers - __builtin_popcount(state->pinned) -
               (int)ig_larger(needed + 1, WORKING_REGISTERS);
    int wanted = needed == IG_NONE ? 0 : (int)ig_larger(ig_lesser(count, room), 0);
    choose_invariants(state, invariants, count, wanted);
    uint32_t kept = 0;
    for (int k = 0; k < wanted; k++)
        if (state->values[invariants[k]].reg != IG_NONE)
            kept |= 1U << state->values[invariants[k]].reg;
    evict_all(state, kept & ~state->unpinnable);
    for (int k = 0; k < wanted; k++)
        state->invariants |= 1U << fetch(state, invariants[k], state->unpinnable);
    for (int k = 0; k < count; k++) state->values[invariants[k]].uses = 0;
    state->pinned |= state->invariants;
}

static void leave_loop(allocator *state) {
    evict_all(state, 0);
    for (uint32_t held = state->pinned; held; held &= held - 1) {
        value *own = &state->values[state->holders[__builtin_ctz(held)]];
        if (own->last_use <= state->now) release(state, own);
    }
    state->pinned &= ~state->invariants;
    state->invariants = 0;
}

static void encode_all(allocator *state) {
    int *invariants = IG_WORKSPACE_NEW(state->form->space, int, state->count);
    ig_loop_start starts[IG_MAX_AXES + 1];
    int outer_ends[IG_MAX_AXES + 1];
    for (state->now = 0; state->now < state->count; state->now++) {
        const ig_vector_op *op = op_at(state, state->now);
        switch (op->kind) {
        case IG_VECTOR_MEMORY: state->values[state->order[state->now]].home = op->address; break;
        case IG_VECTOR_VARIABLE:
            begin_variable(state, op);
            pass_operands(state, op);
            break;
        case IG_VECTOR_UPDATE:
            write_variable(state, op->operands[0], op->operands[1]);
            pass_operands(state, op);
            break;
        case IG_VECTOR_LOOP:
            outer_ends[op->depth] = state->loop_end;
            enter_loop(state, op->loop, invariants);
            starts[op->depth] = ig_write_loop_start(&state->code, op->loop);
            break;
        case IG_VECTOR_END:
            leave_loop(state);
            state->loop_end = outer_ends[op->depth];
            ig_write_loop_end(&state->code, op->loop, starts[op->depth]);
            break;
        case IG_VECTOR_MEMBER: break;
        default:
            (!members_of(state, op) ? encode_op
             : ig_has_value(op)     ? load_members
                                    : store_members)(state, op);
        }
    }
}

ig_machine_code ig_allocate_and_encode(const ig_vector_form *form) {
    ig_workspace *space = form->space;
    int *order, count = ig_order_ops(form, &order),
                entry = form->literal_count * form->vector_bytes;
    allocator state = {.form = form,
                       .encoder = form->set->encoder,
                       .code = {.form = form, .size = entry},
                       .order = order,
                       .count = count,
                       .next_uses = ig_workspace_reserve(space, sizeof(int[3]) * (size_t)count),
                       .ends = ig_workspace_reserve(space, sizeof(int) * (size_t)count),
                       .values = ig_workspace_reserve(space, sizeof(value) * (size_t)form->count),
                       .loop_end = count,
                       .first_slot = (int)ig_align_up(8 * form->scalar_count, IG_WIDEST_VECTOR)};
    state.free = all_registers(&state);
    for (int number = 0; number < form->count; number++)
        state.values[number] = (value){.reg = IG_NONE, .next_use = NEVER, .variable = IG_NONE};
    IG_MAKE_ROOM(space, state.code.bytes, state.code.capacity, entry + 4 * count);
    if (entry) memcpy(state.code.bytes, form->literals, (size_t)entry);
    find_uses(&state);
    state.encoder->enter(&state.code);
    encode_all(&state);
    state.encoder->leave(&state.code);
    return (ig_machine_code){
        state.code.bytes, state.code.size, entry,
        (int)ig_align_up(state.first_slot + state.slot_count * form->vector_bytes,
                         IG_WIDEST_VECTOR),
        state.spills};
}
