/* Lane narrowing, and the removal of dead instructions.
 *
 * A value needs a lane only as wide as its range, or as the low bytes that its consumers demand.
 * What stands for a value is never wider than its dtype. Its demanded bytes are right, and it is
 * the exact number if the whole width is demanded or it is narrower than the demand. */
#include "fuse/lower/idioms.h"
#include "fuse/schedule/tuning.h"

typedef struct lane {
    int demand; /* bytes; 0 for a dead instruction */
    int need;   /* the narrowest lane that can compute it */
    int run;    /* the longest chain of consumers that need no more */
    int value;  /* what stands for it */
    int users;
    int terms; /* how many that are not constants it adds up, if it is linear; saturates at 2 */
    bool is_modular, is_linear;
    bool ends_sum; /* something needs its value, other than one larger sum */
    bool ends_or;  /* likewise, other than one larger OR of shifted values */
} lane;

typedef struct narrowing {
    const ig_builder *wide;
    ig_builder *narrow;
    lane *lanes;
} narrowing;

static int narrower(int a, int b) { return a < b ? a : b; }
static int wider(int a, int b) { return a > b ? a : b; }

static bool is_integer_cast(const ig_builder *builder, const ig_instruction *instruction) {
    return instruction->op == IG_OP_CAST && !ig_is_float(instruction->dtype) &&
           !ig_is_float(ig_dtype_at(builder, instruction->operands[0]));
}

static bool shifts_by_constant(const ig_builder *builder, const ig_instruction *instruction) {
    return ig_op_has(instruction->op, IG_SHIFTS) &&
           ig_is_constant(builder, instruction->operands[1]);
}

static bool is_modular(const ig_builder *builder, const ig_instruction *instruction) {
    if (ig_is_float(instruction->dtype)) return false;
    if (instruction->op == IG_OP_REDUCE || instruction->op == IG_OP_SCAN)
        return ig_op_has(instruction->combine, IG_MODULAR);
    return ig_op_has(instruction->op, IG_MODULAR) || instruction->op == IG_OP_WHERE ||
           instruction->op == IG_OP_IOTA || is_integer_cast(builder, instruction) ||
           (instruction->op == IG_OP_LEFT_SHIFT && shifts_by_constant(builder, instruction));
}

static bool is_width_blind(const ig_builder *builder, const ig_instruction *instruction) {
    if (instruction->operands[0] == IG_NONE ||
        ig_is_float(ig_dtype_at(builder, instruction->operands[0])))
        return false;
    if (instruction->op == IG_OP_REDUCE || instruction->op == IG_OP_SCAN)
        return !ig_op_has(instruction->combine, IG_MODULAR);
    return ig_op_has(instruction->op, IG_WIDTH_BLIND) || instruction->op == IG_OP_CHECK ||
           instruction->op == IG_OP_ARG_REDUCE ||
           (instruction->op == IG_OP_RIGHT_SHIFT && shifts_by_constant(builder, instruction));
}

/* Whether the value is computed in a lane that its operands share, and not in a dtype of its
 * own. */
static bool gives_lane(const ig_instruction *instruction) {
    return !ig_op_has(instruction->op, IG_GIVES_BOOL) && instruction->op != IG_OP_ARG_REDUCE;
}

/* All the numbers that the instruction's lane must hold, if it is to hold them exactly. */
static ig_interval held_range(const ig_builder *builder, int number, bool modular) {
    const ig_built *built = &builder->built[number];
    /* A square's lane holds its factor too, so that a dot product can take it. */
    bool squares = built->instruction.op == IG_OP_MUL &&
                   built->instruction.operands[0] == built->instruction.operands[1];
    if (modular && !squares) return built->instruction.range;
    ig_interval range = ig_range_at(builder, built->instruction.operands[0]);
    if (built->instruction.operands[1] != IG_NONE)
        range = ig_interval_union(range, ig_range_at(builder, built->instruction.operands[1]));
    return gives_lane(&built->instruction) ? ig_interval_union(range, built->instruction.range)
                                           : range;
}

static ig_dtype working_dtype(const ig_builder *builder, const ig_instruction *instruction) {
    return gives_lane(instruction) ? instruction->dtype
                                   : ig_dtype_at(builder, instruction->operands[0]);
}

static int need_of(const ig_builder *builder, int number, int demand, bool modular) {
    const ig_instruction *instruction = &builder->built[number].instruction;
    int full = ig_width(working_dtype(builder, instruction));
    if (!modular && !is_width_blind(builder, instruction)) return full;
    int need =
        narrower(ig_interval_width(held_range(builder, number, modular)), modular ? demand : full);
    if (shifts_by_constant(builder, instruction))
        while (8 * need <= ig_range_at(builder, instruction->operands[1]).low) need *= 2;
    return narrower(wider(need, builder->planner->target->narrowest_lane), full);
}

static void find_demands(const ig_builder *builder, lane *lanes) {
    for (int number = builder->count - 1; number >= 0; number--) {
        const ig_instruction *instruction = &builder->built[number].instruction;
        lane *own = &lanes[number];
        if (ig_is_sink(instruction->op)) own->demand = ig_width(instruction->dtype);
        if (!own->demand) continue;
        own->is_modular = is_modular(builder, instruction);
        own->is_linear = own->is_modular && ig_is_linear(builder, instruction);
        own->need = need_of(builder, number, own->demand, own->is_modular);
        own->run += instruction->op != IG_OP_CAST && !ig_is_sink(instruction->op);
        for (int k = 0; k < 3 && instruction->operands[k] != IG_NONE; k++) {
            int operand = instruction->operands[k], full = ig_width(ig_dtype_at(builder, operand));
            lane *used = &lanes[operand];
            used->demand =
                wider(used->demand, own->is_modular ? narrower(own->demand, full) : full);
            if (own->need < full) used->run = wider(used->run, own->run);
            used->ends_or |= used->users || (instruction->op != IG_OP_OR &&
                                             (instruction->op != IG_OP_LEFT_SHIFT || own->ends_or));
            used->ends_sum |= used->users++ || !own->is_linear ||
                              (instruction->op == IG_OP_CAST && own->ends_sum);
        }
    }
}

static int convert(const narrowing *state, int number, ig_dtype dtype) {
    int value = state->lanes[number].value;
    if (ig_dtype_at(state->narrow, value) == dtype) return value;
    if (ig_is_constant(state->wide, number))
        return ig_emit_constant(state->narrow, dtype,
                                state->wide->built[number].instruction.immediate);
    return ig_emit_conversion(state->narrow, value, dtype);
}

static ig_dtype lane_of(const narrowing *state, int number) {
    return ig_dtype_at(state->narrow, state->lanes[number].value);
}

/* Whether each operand stays the same along some axis of the op, so that it is converted seldom. */
static bool is_outer_product(const ig_builder *builder, const ig_instruction *instruction) {
    for (int k = 0; k < 3 && instruction->operands[k] != IG_NONE; k++)
        if (builder->built[instruction->operands[k]].instruction.varies == instruction->varies)
            return false;
    return instruction->op == IG_OP_ADD || instruction->op == IG_OP_SUB;
}

/* Widening waits until it is needed. A cheap op stays in its operands' lane, unless narrowing here
 * saves enough later. */
static ig_dtype choose_lane(const narrowing *state, int number) {
    const ig_instruction *instruction = &state->wide->built[number].instruction;
    ig_dtype dtype = working_dtype(state->wide, instruction), widest = IG_NO_DTYPE;
    const lane *own = &state->lanes[number];
    if (own->need == ig_width(dtype)) return dtype;
    for (int k = instruction->op == IG_OP_WHERE; k < 3 && instruction->operands[k] != IG_NONE;
         k++) {
        if (ig_is_constant(state->wide, instruction->operands[k])) continue;
        ig_dtype operand = lane_of(state, instruction->operands[k]);
        if (!widest || ig_width(operand) > ig_width(widest)) widest = operand;
    }
    int width = own->need;
    bool costly = ig_op_has(instruction->op, IG_SLOW) ||
                  (instruction->op == IG_OP_MUL && widest && ig_width(widest) == 8);
    if (widest && !costly && own->run < IG_PAYING_RUN) width = wider(width, ig_width(widest));
    bool widens_twice = widest && ig_width(widest) < width && own->run <= 1;
    if (width == ig_width(dtype) || (widens_twice && is_outer_product(state->wide, instruction)))
        return dtype;

    ig_interval range = held_range(state->wide, number, own->is_modular);
    bool is_signed = instruction->op != IG_OP_CHECK && widest && ig_is_signed(widest);
    if (!ig_interval_fits(range, ig_integer_dtype(width, is_signed))) is_signed = range.low < 0;
    return ig_integer_dtype(width, is_signed);
}

static int narrow_cast(const narrowing *state, int number) {
    const ig_instruction *instruction = &state->wide->built[number].instruction;
    int operand = instruction->operands[0];
    if (is_integer_cast(state->wide, instruction)) {
        int width = ig_width(lane_of(state, operand)), full = ig_width(instruction->dtype);
        bool lossless = ig_interval_fits(ig_range_at(state->wide, operand), instruction->dtype);
        if (width < full && (lossless || state->lanes[number].demand <= width))
            return state->lanes[operand].value;
        return convert(state, operand, instruction->dtype);
    }
    ig_instruction cast = *instruction;
    cast.operands[0] = state->lanes[operand].value;
    return ig_emit_derived(state->narrow, cast);
}

static int narrow_instruction(const narrowing *state, int number) {
    ig_instruction instruction = state->wide->built[number].instruction;
    if (instruction.op == IG_OP_CAST) return narrow_cast(state, number);
    ig_dtype dtype = choose_lane(state, number);
    bool is_unchanged = !ig_is_sink(instruction.op) &&
                        dtype == working_dtype(state->wide, &instruction) &&
                        state->lanes[number].demand == ig_width(instruction.dtype);
    if (gives_lane(&instruction)) instruction.dtype = dtype;
    for (int k = 0; k < 3 && instruction.operands[k] != IG_NONE; k++) {
        int operand = instruction.operands[k];
        bool sums = instruction.op == IG_OP_REDUCE && instruction.combine == IG_OP_ADD;
        int *value = &state->lanes[operand].value;
        if (sums) *value = ig_find_summand(state->narrow, *value);
        int width = ig_width(lane_of(state, operand));
        ig_dtype wanted = dtype;
        if (k == 0 && (instruction.op == IG_OP_WHERE || instruction.op == IG_OP_REINTERPRET))
            wanted = ig_dtype_at(state->wide, operand);
        if (k == 0 && (instruction.op == IG_OP_GATHER || instruction.op == IG_OP_SCATTER))
            wanted = ig_integer_dtype(width, false);
        if (sums && width <= ig_width(dtype)) wanted = lane_of(state, operand);
        instruction.operands[k] = convert(state, operand, wanted);
    }
    if (ig_op_has(instruction.op, IG_ELEMENTWISE) && !is_unchanged)
        return ig_emit_derived(state->narrow, instruction);
    const ig_access *access =
        instruction.access == IG_NONE ? NULL : &state->wide->accesses[instruction.access];
    return ig_emit(state->narrow, instruction, access,
                   is_unchanged ? instruction.range : ig_interval_of(instruction.dtype));
}

/* A value keeps its range, unless its lane has bytes that nothing demands and that may be wrong. */
static void narrow_value(const narrowing *state, int number) {
    const ig_instruction *instruction = &state->wide->built[number].instruction;
    lane *own = &state->lanes[number];
    own->value = narrow_instruction(state, number);
    ig_dtype dtype = lane_of(state, number);
    if (!ig_is_float(dtype) && !ig_is_sink(instruction->op) &&
        (ig_width(dtype) <= own->demand || !own->is_modular || instruction->op == IG_OP_IOTA))
        ig_assume(state->narrow, own->value, ig_interval_wrap(instruction->range, dtype));
    own->terms = own->is_linear ? 0 : instruction->op != IG_OP_CONSTANT;
    for (int k = 0; k < 2 && own->is_linear && instruction->operands[k] != IG_NONE; k++)
        own->terms = narrower(2, own->terms + state->lanes[instruction->operands[k]].terms);
    if (instruction->operands[1] != IG_NONE) own->value = ig_find_idiom(state->narrow, own->value);
    if (own->ends_sum && own->terms > 1 && instruction->op != IG_OP_CAST)
        own->value = ig_reassociate(state->narrow, own->value);
    if (own->ends_or && instruction->op == IG_OP_OR)
        own->value = ig_regroup_fields(state->narrow, own->value);
    state->narrow->built[own->value].is_shared |= own->users > 1;
}

void ig_narrow(ig_builder *wide, ig_builder *narrow) {
    narrowing state = {wide, narrow, IG_SCRATCH(wide->planner, lane, wide->count)};
    find_demands(wide, state.lanes);
    for (int number = 0; number < wide->count; number++)
        if (state.lanes[number].demand) narrow_value(&state, number);
}
