/* Kernels that reduce rows, in any number of stages. Each member of a subgroup accumulates its
 * share of a row, and the subgroup then merges its accumulators. Where rows are too few to fill the
 * device, one launch reduces parts of them to scratch memory and a second finishes. */
#include "exec/gpu/generate/dots.h"
#include "exec/gpu/generate/skeletons.h"
#include "exec/gpu/generate/subgroup.h"

enum { MERGING_DEPTH = 4 }; /* the partial totals that a thread has in flight */

extern const char ig_embedded_compensated_sums[];

typedef enum pass { WHOLE_ROWS, FIRST_PASS, SECOND_PASS } pass;

typedef struct reduction {
    ig_gpu_layout layout;
    ig_subgroups subgroups;
    pass pass;
    size_t partials; /* in scratch memory: two arrays for each accumulator, for its values and its
                        places, or for values that are twice as wide */
    int64_t partial_bytes; /* of one such array */
} reduction;

static bool accumulates(const ig_instruction *instruction) {
    return ig_is_reduction(instruction->op);
}

/* An ARG_REDUCE keeps the best value so far in r<n>, and where it was in place<n>. A thread adds
 * many values one after another, so a sum of f32 is kept in f64. */
static ig_dtype kept_dtype(const ig_gpu_layout *layout, int index) {
    const ig_kernel *kernel = layout->kernel;
    const ig_instruction *instruction = &kernel->instructions[index];
    bool sums = instruction->op == IG_OP_REDUCE && instruction->combine == IG_OP_ADD;
    if (sums && instruction->dtype == IG_F32 && layout->builder->traits->doubles) return IG_F64;
    if (instruction->op != IG_OP_ARG_REDUCE) return instruction->dtype;
    return kernel->instructions[instruction->operands[0]].dtype;
}

static ig_total_type total_type(const ig_gpu_layout *layout, int index) {
    const ig_instruction *instruction = &layout->kernel->instructions[index];
    return ig_multiplies_floats(instruction->combine, instruction->dtype)
               ? ig_product_total(layout->builder)
               : ig_plain_total(instruction->combine, kept_dtype(layout, index));
}

/* Other float sums keep what their roundings lose, in lost<n>, until the thread has added its last.
 */
static bool is_compensated(const ig_gpu_layout *layout, int index) {
    const ig_instruction *instruction = &layout->kernel->instructions[index];
    return instruction->op == IG_OP_REDUCE && instruction->combine == IG_OP_ADD &&
           ig_is_float(instruction->dtype) && kept_dtype(layout, index) == instruction->dtype;
}

/* Converting to f64 has an eighth of the throughput of adding, so the lanes of one row are first
 * added pairwise, in terms<n>. */
static bool adds_lanes_first(const ig_gpu_layout *layout, int index) {
    const ig_instruction *instruction = &layout->kernel->instructions[index];
    return instruction->op == IG_OP_REDUCE && kept_dtype(layout, index) != instruction->dtype &&
           layout->lanes > 1 && !ig_lanes_are_rows(layout);
}

static void write_lane_sum(const ig_gpu_layout *layout, int index, const char *value) {
    ig_gpu_builder *builder = layout->builder;
    ig_line(builder, "terms%d[lane] = live ? %s : 0;", index, value);
    for (int apart = 1; apart < layout->lanes; apart *= 2)
        ig_line(builder, "if (lane %% %d == %d) terms%d[lane] += terms%d[lane ^ %d];", 2 * apart,
                2 * apart - 1, index, index, apart);
    ig_line(builder, "if (lane == %d) r%d[0] += terms%d[lane];", layout->lanes - 1, index, index);
}

/* Accumulates one value into a thread's total. */
static void write_accumulation(const ig_gpu_layout *layout, int index, const char *slot,
                               const char *value) {
    ig_dtype dtype = kept_dtype(layout, index);
    if (is_compensated(layout, index))
        ig_line(layout->builder, "ig_add_compensated_%s(&r%d[%s], &lost%d[%s], %s);",
                ig_dtype_name(dtype), index, slot, index, slot, value);
    else
        ig_line(layout->builder, "r%d[%s] = %s(r%d[%s], %s);", index, slot,
                total_type(layout, index).combine.text, index, slot, value);
}

static char beats(const ig_instruction *instruction) {
    return instruction->combine == IG_OP_MINIMUM ? '<' : '>';
}

/* A member meets its points in order, so the first of equals stays. A place starts as 0, which is
 * right where no value beats the identity. */
static void write_sink(const ig_body *body, int index) {
    const ig_gpu_layout *layout = body->layout;
    const ig_instruction *sink = &layout->kernel->instructions[index];
    const char *slot = ig_row_slot(layout);
    ig_phrase value = ig_operand(body, index, 0);
    if (ig_write_byte_sum(body, index)) return;
    if (adds_lanes_first(layout, index)) {
        write_lane_sum(layout, index, value.text);
        return;
    }
    if (sink->op == IG_OP_REDUCE) {
        ig_total_type type = total_type(layout, index);
        write_accumulation(
            layout, index, slot,
            ig_phrase_of("live ? %s(%s) : %s", type.widen.text, value.text, type.identity.text)
                .text);
        return;
    }
    ig_line(layout->builder, "if (live & (%s %c r%d[%s])) r%d[%s] = %s, place%d[%s] = c%d%s;",
            value.text, beats(sink), index, slot, index, slot, value.text, index, slot,
            __builtin_ctz(layout->kernel->row_axes), ig_lanes_are_rows(layout) ? "" : " + lane");
}

typedef void write_accumulator(const reduction *self, int index, size_t partials);

/* Calls `write` for each of a stage's accumulators, inside a loop over the lanes that are rows. */
static void each_accumulator(const reduction *self, const ig_stage *stage,
                             write_accumulator *write) {
    size_t partials = self->partials;
    for (int i = 0; i < stage->count; i++) {
        if (!accumulates(&self->layout.kernel->instructions[stage->instructions[i]])) continue;
        ig_line(self->layout.builder, "IG_UNROLL for (int lane = 0; lane < %d; lane++) {",
                ig_row_slots(&self->layout));
        write(self, stage->instructions[i], partials);
        ig_line(self->layout.builder, "}");
        partials += 2 * (size_t)self->partial_bytes;
    }
}

static void write_start(const reduction *self, int index, size_t partials) {
    const ig_instruction *sink = &self->layout.kernel->instructions[index];
    (void)partials;
    ig_line(self->layout.builder, "r%d[lane] = %s;", index,
            total_type(&self->layout, index).identity.text);
    if (sink->op == IG_OP_ARG_REDUCE) ig_line(self->layout.builder, "place%d[lane] = 0;", index);
    if (is_compensated(&self->layout, index))
        ig_line(self->layout.builder, "lost%d[lane] = 0;", index);
}

/* Merges another accumulator, whose value and place are these expressions. */
static void write_merge(const reduction *self, int index, ig_phrase value, ig_phrase place) {
    const ig_instruction *sink = &self->layout.kernel->instructions[index];
    ig_gpu_builder *builder = self->layout.builder;
    ig_total_type type = total_type(&self->layout, index);
    ig_line(builder, "const %s other = %s;", type.name, value.text);
    if (sink->op == IG_OP_ARG_REDUCE) {
        ig_line(builder, "const ix where = (ix)%s;", place.text);
        ig_line(builder, "if (other %c r%d[lane] || (other == r%d[lane] && where < place%d[lane]))",
                beats(sink), index, index, index);
        ig_line(builder, "    place%d[lane] = where;", index);
    }
    ig_line(builder, "r%d[lane] = %s(r%d[lane], other);", index, type.combine.text, index);
}

static void write_subgroup_merge(const reduction *self, int index, size_t partials) {
    const ig_gpu_layout *layout = &self->layout;
    (void)partials;
    if (is_compensated(layout, index))
        ig_line(layout->builder, "r%d[lane] = ig_restore_%s(r%d[lane], lost%d[lane]);", index,
                ig_dtype_name(kept_dtype(layout, index)), index, index);
    ig_line(layout->builder, "for (int apart = near; apart < far; apart *= 2) {");
    write_merge(self, index,
                ig_phrase_of("%s(exchanged, r%d[lane], apart)",
                             total_type(layout, index).exchange.text, index),
                ig_phrase_of("%s(exchanged, place%d[lane], apart)",
                             ig_exchange_function(layout->wide ? IG_I64 : IG_I32), index));
    ig_line(layout->builder, "}");
}

/* This lane's partial value, or its place, for the part named `part`. */
static ig_phrase partial(const reduction *self, int index, size_t partials, bool place,
                         const char *part) {
    const ig_gpu_layout *layout = &self->layout;
    if (place && layout->kernel->instructions[index].op == IG_OP_REDUCE) return (ig_phrase){{0}};
    ig_phrase array =
        ig_scratch_pointer(layout->builder, partials + (place ? (size_t)self->partial_bytes : 0),
                           place ? "ix" : total_type(layout, index).name);
    return ig_phrase_of("%s[(%s * rows + row) * %d + lane]", array.text, part,
                        ig_row_slots(layout));
}

static void write_partial_store(const reduction *self, int index, size_t partials) {
    ig_gpu_builder *builder = self->layout.builder;
    ig_line(builder, "%s = r%d[lane];", partial(self, index, partials, false, "part").text, index);
    if (self->layout.kernel->instructions[index].op == IG_OP_ARG_REDUCE)
        ig_line(builder, "%s = place%d[lane];", partial(self, index, partials, true, "part").text,
                index);
}

static void write_partial_merge(const reduction *self, int index, size_t partials) {
    ig_phrase value = partial(self, index, partials, false, "vector");
    if (self->layout.kernel->instructions[index].op == IG_OP_REDUCE)
        write_accumulation(&self->layout, index, "lane", value.text);
    else
        write_merge(self, index, value, partial(self, index, partials, true, "vector"));
}

static void write_point_stage(const reduction *self, const ig_stage *stage) {
    const ig_gpu_layout *layout = &self->layout;
    ig_gpu_builder *builder = layout->builder;
    each_accumulator(self, stage, write_start);
    ig_line(builder, "const ix stride = %s * subgroup;",
            ig_index_number(layout, self->subgroups.parts).text);
    ig_line(builder, "_Pragma(\"unroll %d\")",
            self->pass == SECOND_PASS ? MERGING_DEPTH : layout->grid->depth);
    ig_line(builder,
            "for (ix vector = active ? part * subgroup + member : length; vector < length; "
            "vector += stride) {");
    if (self->pass == SECOND_PASS) {
        each_accumulator(self, stage, write_partial_merge);
    } else {
        ig_write_coordinates(layout, layout->kernel->row_axes, "vector");
        ig_write_body(&(ig_body){.layout = layout, .stage = stage, .write_sink = write_sink});
    }
    ig_line(builder, "}");
    each_accumulator(self, stage, write_subgroup_merge);
    if (self->pass != FIRST_PASS) return;
    ig_line(builder, "if (active && member == 0) {");
    each_accumulator(self, stage, write_partial_store);
    ig_line(builder, "}");
}

static void declare_row_values(const ig_gpu_layout *layout) {
    const ig_kernel *kernel = layout->kernel;
    for (int i = 0; i < kernel->instruction_count; i++) {
        const ig_instruction *instruction = &kernel->instructions[i];
        if (instruction->row_value || accumulates(instruction))
            ig_line(layout->builder, "%s r%d[%d];",
                    accumulates(instruction) ? total_type(layout, i).name
                                             : ig_dtype_name(instruction->dtype),
                    i, ig_row_slots(layout));
        if (instruction->op == IG_OP_ARG_REDUCE)
            ig_line(layout->builder, "ix place%d[%d];", i, ig_row_slots(layout));
        if (adds_lanes_first(layout, i))
            ig_line(layout->builder, "f32 terms%d[%d];", i, layout->lanes);
        if (!is_compensated(layout, i)) continue;
        ig_include(layout->builder, ig_embedded_compensated_sums);
        ig_line(layout->builder, "%s lost%d[%d];", ig_dtype_name(instruction->dtype), i,
                ig_row_slots(layout));
    }
}

/* Every member computes the stages that are run once for a row, and the first one stores. A
 * subgroup with no row has accumulated nothing, so it must not fault. */
static void write_launch(const reduction *self) {
    const ig_gpu_layout *layout = &self->layout;
    const ig_kernel *kernel = layout->kernel;
    ig_begin_kernel(layout);
    ig_write_subgroups(layout, &self->subgroups);
    declare_row_values(layout);
    for (int i = 0; i < kernel->stage_count; i++) {
        const ig_stage *stage = &kernel->stages[i];
        ig_line(layout->builder, "{");
        if (stage->per_point)
            write_point_stage(self, stage);
        else
            ig_write_body(&(ig_body){.layout = layout,
                                     .stage = stage,
                                     .presence = "active",
                                     .store_guard = "active && member == 0",
                                     .shared_row = true});
        ig_line(layout->builder, "}");
        if (stage->per_point && self->pass == FIRST_PASS) break;
    }
    ig_end_launch(layout->builder, ig_row_blocks(&self->subgroups) * self->subgroups.parts,
                  IG_BLOCK);
}

void ig_write_reduce(ig_gpu_builder *builder, const ig_kernel *kernel, const ig_grid *grid) {
    reduction self = {.layout = ig_gpu_layout_of(builder, kernel, grid),
                      .subgroups = grid->subgroups};
    if (grid->subgroups.parts > 1) {
        int accumulators = 0;
        for (int i = 0; i < kernel->instruction_count; i++)
            accumulators += accumulates(&kernel->instructions[i]);
        self.partial_bytes = grid->subgroups.parts * grid->subgroups.rows *
                             ig_row_slots(&self.layout) * (int)sizeof(int64_t);
        self.partials = ig_reserve_scratch(builder, 2 * self.partial_bytes * accumulators);
        self.pass = FIRST_PASS;
        write_launch(&self);
        self.subgroups = grid->merging;
        self.pass = SECOND_PASS;
    }
    write_launch(&self);
}
