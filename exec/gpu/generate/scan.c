/* Kernels that scan rows. A subgroup takes a row in rounds: it computes the values to scan, scans
 * them, and then computes what is stored. Where rows are too few to fill the device they are cut
 * into parts, which learn what came before them by looking back, or else from a launch of totals.
 */
#include <stdlib.h>

#include "exec/gpu/generate/skeletons.h"
#include "exec/gpu/generate/subgroup.h"

enum { STATE_BYTES = 16 }; /* of look_back.inc, or of a total, for each part */

extern const char ig_embedded_scan_round[], ig_embedded_look_back[];

typedef struct scan {
    ig_gpu_layout layout;
    ig_subgroups subgroups;
    const ig_instruction *sink;
    ig_dtype carried; /* what the elements convert to */
    size_t scratch;
    bool *before, *after; /* the instructions on either side of the scan */
} scan;

/* Sorts the instructions into those before the scan and those after it. A value that both need is
 * computed twice, which is cheaper than holding it. */
static void divide_instructions(const scan *self) {
    const ig_kernel *kernel = self->layout.kernel;
    for (int i = 0; i < kernel->instruction_count; i++) {
        const ig_instruction *instruction = &kernel->instructions[i];
        bool early_check = instruction->op == IG_OP_CHECK && instruction < self->sink;
        self->before[i] = instruction == self->sink || early_check;
        self->after[i] =
            instruction->op == IG_OP_STORE || (instruction->op == IG_OP_CHECK && !early_check);
    }
    ig_choose_operands(kernel, self->before, true);
    ig_choose_operands(kernel, self->after, false);
}

/* Includes what the type needs in the launch that is being written. */
static ig_total_type total_type(const scan *self) {
    return ig_multiplies_floats(self->sink->combine, self->carried)
               ? ig_product_total(self->layout.builder)
               : ig_plain_total(self->sink->combine, self->carried);
}

static void write_input(const ig_body *body, int index) {
    ig_line(body->layout->builder, "values[k][lane] = live ? %s(%s) : IG_IDENTITY;",
            total_type(body->context).widen.text, ig_operand(body, index, 0).text);
}

static void write_output(const ig_body *body, int index) {
    const scan *self = body->context;
    const char *type = ig_dtype_name(self->sink->dtype);
    ig_line(body->layout->builder, "const %s v%d = (%s)%s(values[k][lane]);", type, index, type,
            total_type(self).value);
}

/* A vector beyond the row repeats the last one in place of branching, so all loads start at once.
 */
static void write_side(const scan *self, bool after) {
    const ig_gpu_layout *layout = &self->layout;
    ig_gpu_builder *builder = layout->builder;
    ig_line(builder, "IG_UNROLL for (int k = 0; k < IG_DEPTH; k++) {");
    ig_line(builder, "const ix vector = first + %s;",
            ig_lanes_are_rows(layout) ? "member * IG_DEPTH + k" : "k * subgroup + member");
    ig_line(builder, "const bool present = active & (vector < length);");
    if (after) ig_line(builder, "if (!present) continue;");
    ig_write_coordinates(layout, layout->kernel->row_axes, "min(vector, length - 1)");
    ig_write_body(&(ig_body){.layout = layout,
                             .stage = layout->kernel->stages,
                             .presence = "present",
                             .chosen = after ? self->after : self->before,
                             .write_sink = after ? write_output : write_input,
                             .context = self});
    ig_line(builder, "}");
}

static void begin_row_lanes(const scan *self) {
    ig_line(self->layout.builder, "IG_UNROLL for (int lane = 0; lane < %d; lane++) {",
            ig_row_slots(&self->layout));
}

static void begin_scan(const scan *self) {
    const ig_gpu_layout *layout = &self->layout;
    ig_gpu_builder *builder = layout->builder;
    ig_begin_kernel(layout);
    ig_include_subgroup_scan(builder, total_type(self));
    ig_define(builder, "IG_ACROSS", "%d", ig_lanes_are_rows(layout));
    ig_define(builder, "IG_LANES", "%d", layout->lanes);
    ig_define(builder, "IG_DEPTH", "%d", layout->grid->depth);
    if (self->subgroups.looks_back) ig_include(builder, ig_embedded_look_back);
    ig_include(builder, ig_embedded_scan_round);
    ig_write_subgroups(layout, &self->subgroups);
    ig_line(builder, "IG_VALUE values[IG_DEPTH][IG_LANES], carry[%d];", ig_row_slots(layout));
    begin_row_lanes(self);
    ig_line(builder, "carry[lane] = IG_IDENTITY;");
    ig_line(builder, "}");
}

static void begin_rounds(const scan *self) {
    ig_gpu_builder *builder = self->layout.builder;
    ig_line(builder, "const ix span = %s, end = min(length, (part + 1) * span);",
            ig_index_number(&self->layout, self->layout.grid->part_length).text);
    ig_line(
        builder,
        "IG_NO_UNROLL for (ix first = part * span; first < end; first += subgroup * IG_DEPTH) {");
}

/* This lane's total for the part named `part`. */
static ig_phrase part_total(const scan *self, const char *part) {
    return ig_phrase_of("%s[(%s * rows + row) * %d + lane]",
                        ig_scratch_pointer(self->layout.builder, self->scratch, "IG_VALUE").text,
                        part, ig_row_slots(&self->layout));
}

static void end_scan(const scan *self) {
    ig_end_launch(self->layout.builder, ig_row_blocks(&self->subgroups) * self->subgroups.parts,
                  IG_BLOCK);
}

static void write_totals(const scan *self) {
    ig_gpu_builder *builder = self->layout.builder;
    const char *slot = ig_row_slot(&self->layout);
    begin_scan(self);
    begin_rounds(self);
    write_side(self, false);
    ig_line(builder, "IG_UNROLL for (int k = 0; k < IG_DEPTH; k++)");
    ig_line(builder, "    IG_UNROLL for (int lane = 0; lane < IG_LANES; lane++)");
    ig_line(builder, "        carry[%s] = IG_COMBINE(carry[%s], values[k][lane]);", slot, slot);
    ig_line(builder, "}");
    begin_row_lanes(self);
    ig_line(builder, "ig_scan_subgroup(exchanged, &carry[lane], near, far);");
    ig_line(builder, "}");
    begin_row_lanes(self);
    ig_line(builder, "if (active && member == 0) %s = carry[lane];", part_total(self, "part").text);
    ig_line(builder, "}");
    end_scan(self);
}

static void write_carry_from_totals(const scan *self) {
    ig_gpu_builder *builder = self->layout.builder;
    ig_line(builder, "for (ix earlier = member; earlier < part; earlier += subgroup) {");
    begin_row_lanes(self);
    ig_line(builder, "carry[lane] = IG_COMBINE(carry[lane], %s);",
            part_total(self, "earlier").text);
    ig_line(builder, "}");
    ig_line(builder, "}");
    begin_row_lanes(self);
    ig_line(builder, "ig_scan_subgroup(exchanged, &carry[lane], near, far);");
    ig_line(builder, "}");
}

static void write_scan(const scan *self) {
    const ig_gpu_layout *layout = &self->layout;
    ig_gpu_builder *builder = layout->builder;
    begin_scan(self);
    if (!ig_lanes_are_rows(layout)) ig_line(builder, "IG_SHARED IG_VALUE totals[IG_TOTALS];");
    if (self->subgroups.parts > 1 && !self->subgroups.looks_back) write_carry_from_totals(self);
    begin_rounds(self);
    write_side(self, false);
    if (ig_lanes_are_rows(layout)) {
        ig_line(builder, "ig_scan_round(values, carry, exchanged, near, far);");
    } else if (self->subgroups.looks_back) {
        ig_phrase states = ig_scratch_pointer(builder, self->scratch, "u64");
        ig_line(
            builder,
            "ig_scan_round(values, carry, exchanged, subgroup, totals, %s + 2 * row * %s, part);",
            states.text, ig_index_number(layout, self->subgroups.parts).text);
    } else {
        ig_line(builder, "ig_scan_round(values, carry, exchanged, subgroup, totals, 0, 0);");
    }
    write_side(self, true);
    ig_line(builder, "}");
    end_scan(self);
}

void ig_write_scan(ig_gpu_builder *builder, const ig_kernel *kernel, const ig_grid *grid) {
    scan self = {.layout = ig_gpu_layout_of(builder, kernel, grid),
                 .subgroups = grid->subgroups,
                 .sink = ig_find_instruction(kernel, IG_OP_SCAN),
                 .before = ig_gpu_calloc(builder, 2 * (size_t)kernel->instruction_count)};
    if (!self.before) return;
    self.after = self.before + kernel->instruction_count;
    bool widens =
        builder->traits->doubles && ig_may_drift(self.sink->combine, self.sink->dtype,
                                                 ig_kernel_points(kernel, kernel->row_axes));
    self.carried = widens ? IG_F64 : self.sink->dtype;
    divide_instructions(&self);
    if (self.subgroups.parts > 1) {
        int64_t cells = self.subgroups.parts * self.subgroups.rows * ig_row_slots(&self.layout);
        self.scratch = ig_reserve_scratch(builder, cells * STATE_BYTES);
        if (self.subgroups.looks_back)
            ig_write_clearing(builder, self.scratch, cells * STATE_BYTES);
        else
            write_totals(&self);
    }
    write_scan(&self);
    free(self.before);
}
