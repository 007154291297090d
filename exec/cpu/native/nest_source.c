/* Prints a nest as C. Instruction N is vN, or rN if it is kept for each row; port N is pN, access N
 * starts oN past its port, and the coordinate on axis N is aN. */
#include <inttypes.h>
#include <stdlib.h>

#include "exec/cpu/native/nest.h"
#include "exec/cpu/native/source.h"

enum {
    LARGEST_DIGITS = 16, /* a smaller stride or offset decides how loads are shuffled */
    STRETCH = 4096,      /* lanes whose total is gathered before it joins the row's */
};

typedef struct printer {
    const ig_bytecode *bytecode;
    const ig_kernel *kernel;
    const ig_nest *nest;
    ig_template *source;
    ig_text *text;
    int depth;
} printer;

static void begin_line(const printer *self) {
    ig_text_print(self->text, "%*s", 2 * self->depth, "");
}

__attribute__((format(printf, 2, 3))) static void line(const printer *self, const char *format,
                                                       ...) {
    va_list arguments;
    va_start(arguments, format);
    begin_line(self);
    ig_text_print_list(self->text, format, arguments);
    ig_text_print(self->text, "\n");
    va_end(arguments);
}

static void close_to(printer *self, int depth) {
    while (self->depth > depth) self->depth--, line(self, "}");
}

static ig_phrase number_of(const printer *self, int64_t value) {
    return llabs(value) <= LARGEST_DIGITS ? ig_phrase_of("%" PRId64, value)
                                          : ig_template_number(self->source, value);
}

static bool is_kept(const ig_instruction *instruction) {
    return ig_accumulates(instruction->op) || instruction->row_value;
}

/* The subscripts of what is kept for each row of a group, or with `declares` its extents. */
static ig_phrase row_subscripts(const printer *self, bool declares) {
    ig_phrase phrase = {""};
    for (int axis = 0; axis < self->kernel->rank; axis++) {
        if (!(self->nest->unrolled_axes >> axis & 1) || ig_is_row_axis(self->kernel, axis))
            continue;
        phrase = declares ? ig_phrase_of("%s[%" PRId64 "]", phrase.text, self->kernel->sizes[axis])
                          : ig_phrase_of("%s[a%d]", phrase.text, axis);
    }
    if (!self->nest->group) return phrase;
    return declares ? ig_phrase_of("%s[%" PRId64 "]", phrase.text, self->nest->group)
                    : ig_phrase_of("%s[lane]", phrase.text);
}

static ig_phrase name_of(const printer *self, int number) {
    return is_kept(&self->kernel->instructions[number])
               ? ig_phrase_of("r%d%s", number, row_subscripts(self, false).text)
               : ig_phrase_of("v%d", number);
}

static ig_phrase value_of(const printer *self, int number) {
    const ig_instruction *instruction = &self->kernel->instructions[number];
    return ig_accumulates(instruction->op)
               ? ig_phrase_of("(%s)%s", ig_dtype_name(instruction->dtype),
                              name_of(self, number).text)
               : name_of(self, number);
}

/* An arg-reduction's place is no wider than it must be, so that it fills the same vectors. */
static ig_dtype kept_dtype(const printer *self, const ig_instruction *instruction) {
    int64_t most_terms = self->nest->feeds_totals
                             ? STRETCH * ig_kernel_points(self->kernel, self->nest->unrolled_axes &
                                                                            self->kernel->row_axes)
                             : INT64_MAX;
    if (!ig_accumulates(instruction->op)) return instruction->dtype;
    if (instruction->op != IG_OP_ARG_REDUCE)
        return ig_partial_dtype(self->kernel, instruction, most_terms);
    int width = ig_width(self->kernel->instructions[instruction->operands[0]].dtype);
    int64_t length = ig_kernel_points(self->kernel, self->kernel->row_axes);
    while (width < 8 && length >> 8 * width) width *= 2;
    return ig_integer_dtype(width, false);
}

static void print_position(const printer *self, const ig_instruction *instruction,
                           const char *cast) {
    const ig_access *access = &self->kernel->accesses[instruction->access];
    for (int axis = 0; axis < self->kernel->rank; axis++)
        if (access->map.strides[axis])
            ig_text_print(self->text, " + %sa%d * %s%s", cast, axis, cast,
                          number_of(self, access->map.strides[axis]).text);
    if (instruction->op == IG_OP_GATHER || instruction->op == IG_OP_SCATTER)
        ig_text_print(self->text, " + (i64)%s * %s", value_of(self, instruction->operands[0]).text,
                      number_of(self, access->step).text);
}

/* The first access of the port that lies near this one. Their distance is written in digits. */
static int anchor_of(const printer *self, int access) {
    const ig_access *accesses = self->kernel->accesses;
    int anchor = self->nest->leaders[self->nest->ports[access]];
    while (self->nest->ports[anchor] != self->nest->ports[access] ||
           llabs(accesses[anchor].map.offset - accesses[access].map.offset) > LARGEST_DIGITS)
        anchor++;
    return anchor;
}

static void print_offsets(const printer *self) {
    const ig_access *accesses = self->kernel->accesses;
    for (int access = 0; access < self->kernel->access_count; access++) {
        int port = self->nest->ports[access];
        if (port == IG_NONE) continue;
        int64_t offset =
            accesses[access].map.offset - accesses[self->nest->leaders[port]].map.offset;
        line(self, "const i64 o%d = %s;", access, number_of(self, offset).text);
    }
}

static void print_element(const printer *self, const ig_instruction *instruction) {
    const ig_access *accesses = self->kernel->accesses;
    int port = self->nest->ports[instruction->access];
    int anchor = anchor_of(self, instruction->access);
    ig_text_print(self->text, "((%s *)p%d)[o%d + %" PRId64, ig_dtype_name(instruction->dtype), port,
                  anchor, accesses[instruction->access].map.offset - accesses[anchor].map.offset);
    print_position(self, instruction, "");
    ig_text_print(self->text, "]");
}

static void print_value(const printer *self, int number) {
    const ig_instruction *instruction = &self->kernel->instructions[number];
    begin_line(self);
    if (!instruction->row_value)
        ig_text_print(self->text, "const %s ", ig_dtype_name(instruction->dtype));
    ig_text_print(self->text, "%s = ", name_of(self, number).text);
    if (instruction->op == IG_OP_IOTA) {
        const char *cast = ig_width(instruction->dtype) < 8 ? "(u32)" : "(u64)";
        int64_t offset = self->kernel->accesses[instruction->access].map.offset;
        ig_text_print(self->text, "%s%s", cast, ig_template_number(self->source, offset).text);
        print_position(self, instruction, cast);
    } else if (instruction->access != IG_NONE) {
        print_element(self, instruction);
    } else {
        ig_phrase operands[3];
        for (int k = 0; k < 3 && instruction->operands[k] != IG_NONE; k++)
            operands[k] = value_of(self, instruction->operands[k]);
        ig_print_expression(self->source, self->kernel, instruction, operands);
    }
    ig_text_print(self->text, ";\n");
}

static void print_combination(const printer *self, ig_op op, ig_dtype dtype, const char *total,
                              int term) {
    line(self, "%s = ig_%s_%s(%s, %s);", total, ig_ops[op].name, ig_dtype_name(dtype), total,
         value_of(self, term).text);
}

static void print_write(const printer *self, const ig_instruction *instruction) {
    begin_line(self);
    ig_text_print(self->text, "%s *w%d = &", ig_dtype_name(instruction->dtype),
                  instruction->access);
    print_element(self, instruction);
    ig_text_print(self->text, ";\n");
    int value = instruction->operands[instruction->op == IG_OP_SCATTER];
    if (instruction->op == IG_OP_STORE || instruction->combine == IG_OP_STORE)
        line(self, "*w%d = %s;", instruction->access, value_of(self, value).text);
    else
        print_combination(self, instruction->combine, instruction->dtype,
                          ig_phrase_of("*w%d", instruction->access).text, value);
}

static void print_search(const printer *self, int number) {
    const ig_instruction *instruction = &self->kernel->instructions[number];
    ig_dtype dtype = self->kernel->instructions[instruction->operands[0]].dtype;
    ig_phrase best = ig_phrase_of("best%d%s", number, row_subscripts(self, false).text);
    ig_phrase place = name_of(self, number);
    line(self, "const %s earlier%d = %s;", ig_dtype_name(kept_dtype(self, instruction)), number,
         place.text);
    line(self, "%s = %s %c %s ? (%s)a%d : earlier%d;", place.text,
         value_of(self, instruction->operands[0]).text,
         instruction->combine == IG_OP_MINIMUM ? '<' : '>', best.text,
         ig_dtype_name(kept_dtype(self, instruction)), __builtin_ctz(self->kernel->row_axes),
         number);
    print_combination(self, instruction->combine, dtype, best.text, instruction->operands[0]);
}

static void print_instruction(const printer *self, int number, bool in_lanes) {
    const ig_instruction *instruction = &self->kernel->instructions[number];
    switch (instruction->op) {
    case IG_OP_STORE:
    case IG_OP_SCATTER: print_write(self, instruction); break;
    case IG_OP_ARG_REDUCE: print_search(self, number); break;
    case IG_OP_REDUCE:
    case IG_OP_SCAN:
        print_combination(self, instruction->combine, kept_dtype(self, instruction),
                          name_of(self, number).text, instruction->operands[0]);
        break;
    case IG_OP_CHECK:
        print_combination(
            self, IG_OP_MAXIMUM, instruction->dtype,
            ig_phrase_of("highest%d%s", number, in_lanes && self->nest->group ? "[lane]" : "").text,
            instruction->operands[0]);
        break;
    default: print_value(self, number); break;
    }
}

static void open_whole(printer *self, unsigned axes, bool unrolls) {
    for (int axis = 0; axis < self->kernel->rank; axis++) {
        if (!(axes >> axis & 1)) continue;
        int64_t size = self->kernel->sizes[axis];
        bool is_vector = self->nest->lane_axis == IG_NO_AXIS && axis == self->kernel->rank - 1;
        line(self, "%sfor (i64 a%d = 0; a%d < %s; a%d++) {",
             unrolls     ? "IG_UNROLLED "
             : is_vector ? "IG_INDEPENDENT "
                         : "",
             axis, axis,
             (unrolls ? number_of(self, size) : ig_template_number(self->source, size)).text, axis);
        self->depth++;
    }
}

static void open_box(printer *self, int axis, const char *pragma) {
    line(self, "%sfor (i64 a%d = start%d; a%d < end%d; a%d++) {", pragma, axis, axis, axis, axis,
         axis);
    self->depth++;
}

/* Opens the loop over the lanes, and within it those of the unrolled axes among `axes`. */
static void open_lanes(printer *self, unsigned axes) {
    const ig_nest *nest = self->nest;
    if (nest->group) {
        line(self, "IG_KEEP_ORDER;");
        line(self, "IG_INDEPENDENT for (i64 lane = 0; lane < %" PRId64 "; lane++) {", nest->group);
        self->depth++;
        line(self, "const i64 a%d = at + lane;", nest->lane_axis);
    } else if (nest->lane_axis != IG_NO_AXIS && axes >> nest->lane_axis & 1) {
        open_box(self, nest->lane_axis,
                 self->kernel->kind == IG_KERNEL_MAP ? "IG_INDEPENDENT " : "");
    }
    open_whole(self, nest->unrolled_axes & axes, true);
}

static void print_row_start(printer *self) {
    const ig_kernel *kernel = self->kernel;
    int depth = self->depth;
    ig_phrase extents = row_subscripts(self, true), subscripts = row_subscripts(self, false);
    for (int number = 0; number < kernel->instruction_count; number++) {
        const ig_instruction *instruction = &kernel->instructions[number];
        if (!is_kept(instruction)) continue;
        line(self, "%s r%d%s;", ig_dtype_name(kept_dtype(self, instruction)), number, extents.text);
        if (!ig_accumulates(instruction->op)) continue;
        bool finds = instruction->op == IG_OP_ARG_REDUCE;
        ig_dtype dtype =
            finds ? kernel->instructions[instruction->operands[0]].dtype : instruction->dtype;
        if (finds) line(self, "%s best%d%s;", ig_dtype_name(dtype), number, extents.text);
        open_lanes(self, ~kernel->row_axes);
        if (finds) line(self, "r%d%s = 0;", number, subscripts.text);
        line(self, "%s%d%s = %s;", finds ? "best" : "r", number, subscripts.text,
             ig_literal(dtype, ig_identity(instruction->combine, dtype)).text);
        close_to(self, depth);
    }
}

/* What is the same in every lane comes before their loop. */
static bool is_in_lanes(const printer *self, const ig_instruction *instruction,
                        const bool *in_lanes) {
    const ig_nest *nest = self->nest;
    bool is_inside = instruction->varies & (nest->unrolled_axes | 1U << nest->lane_axis) ||
                     is_kept(instruction) || instruction->op == IG_OP_STORE ||
                     instruction->op == IG_OP_SCATTER;
    for (int k = 0; k < 3 && instruction->operands[k] != IG_NONE; k++)
        is_inside |= in_lanes[instruction->operands[k]];
    return is_inside;
}

static void print_stage(printer *self, const ig_stage *stage, const bool *in_lanes) {
    int depth = self->depth;
    line(self, "{");
    self->depth++;
    if (stage->per_point) open_whole(self, self->nest->row_axes, false);
    for (int inside = 0; inside < 2; inside++) {
        if (inside) open_lanes(self, stage->per_point ? ~0U : ~self->kernel->row_axes);
        for (int k = 0; k < stage->count; k++) {
            int number = stage->instructions[k];
            if (in_lanes[number] == inside &&
                self->kernel->instructions[number].op != IG_OP_CONSTANT)
                print_instruction(self, number, inside);
        }
    }
    close_to(self, depth);
}

static void print_flush(printer *self) {
    const ig_kernel *kernel = self->kernel;
    const ig_total *total = self->bytecode->totals;
    open_lanes(self, ~kernel->row_axes);
    begin_line(self);
    ig_text_print(self->text, "const i64 row = 0");
    for (int axis = 0; axis < kernel->rank; axis++)
        if (!ig_is_row_axis(kernel, axis))
            ig_text_print(
                self->text, " + (a%d - start[%d]) * %s", axis, axis,
                ig_template_parameter(self->source, self->bytecode->geometry.kept_strides[axis])
                    .text);
    ig_text_print(self->text, ";\n");
    for (int number = 0; number < kernel->instruction_count; number++) {
        const ig_instruction *instruction = &kernel->instructions[number];
        if (instruction->op != IG_OP_REDUCE) continue;
        const char *type = ig_dtype_name(instruction->dtype);
        line(self, "%s *total%d = (%s *)(totals + %s) + row;", type, number, type,
             ig_template_parameter(self->source, total++->offset).text);
        line(self, "*total%d = ig_%s_%s(*total%d, %s%s);", number,
             ig_ops[instruction->combine].name, type, number,
             ig_width(kept_dtype(self, instruction)) < ig_width(instruction->dtype) ? "(i32)" : "",
             name_of(self, number).text);
    }
}

static void print_loops(printer *self, const bool *in_lanes) {
    const ig_nest *nest = self->nest;
    int depth = self->depth, axis = nest->lane_axis;
    for (int outer = 0; outer < self->kernel->rank; outer++)
        if (nest->outer_axes >> outer & 1) open_box(self, outer, "");
    if (nest->group) {
        line(self, "for (i64 next = start%d; next < end%d; next += %" PRId64 ") {", axis, axis,
             nest->group);
        self->depth++;
        line(self, "const i64 at = ig_minimum_i64(next, end%d - %" PRId64 ");", axis, nest->group);
    } else if (nest->feeds_totals) {
        line(self, "for (i64 next = start[%d]; next < end[%d]; next += %d) {", axis, axis, STRETCH);
        self->depth++;
        line(self, "const i64 start%d = next, end%d = ig_minimum_i64(next + %d, end[%d]);", axis,
             axis, STRETCH, axis);
    }
    print_row_start(self);
    for (int stage = 0; stage < (nest->feeds_totals ? 1 : self->kernel->stage_count); stage++)
        print_stage(self, &self->kernel->stages[stage], in_lanes);
    if (nest->feeds_totals) print_flush(self);
    close_to(self, depth);
}

/* A check gathers the highest number that it sees, in each lane of a group where it has lanes. */
static void print_check_start(const printer *self, int number, int64_t lanes) {
    const char *type = ig_dtype_name(self->kernel->instructions[number].dtype);
    if (lanes)
        line(self, "%s highest%d[%" PRId64 "] = {0};", type, number, lanes);
    else
        line(self, "%s highest%d = 0;", type, number);
}

static void print_check_end(const printer *self, int number, int64_t lanes) {
    const ig_instruction *instruction = &self->kernel->instructions[number];
    if (lanes) line(self, "for (int lane = 0; lane < %" PRId64 "; lane++)", lanes);
    line(self, "if (highest%d%s > v%d) __atomic_store_n(faults + %s, 1, __ATOMIC_RELAXED);", number,
         lanes ? "[lane]" : "", instruction->operands[1],
         ig_template_parameter(self->source, (int64_t)instruction->immediate).text);
}

static void print_body(printer *self, bool *in_lanes) {
    const ig_kernel *kernel = self->kernel;
    int64_t group = self->nest->group;
    for (int axis = 0; axis < kernel->rank; axis++) {
        if (axis == self->nest->lane_axis && kernel->sizes[axis] == group)
            line(self, "const i64 start%d = 0, end%d = %" PRId64 ";", axis, axis, group);
        else if (axis == self->nest->lane_axis || self->nest->outer_axes >> axis & 1)
            line(self, "const i64 start%d = start[%d], end%d = end[%d];", axis, axis, axis, axis);
    }
    for (int number = 0; number < kernel->instruction_count; number++) {
        const ig_instruction *instruction = &kernel->instructions[number];
        in_lanes[number] = is_in_lanes(self, instruction, in_lanes);
        if (instruction->op == IG_OP_CONSTANT) print_value(self, number);
        if (instruction->op == IG_OP_CHECK)
            print_check_start(self, number, in_lanes[number] ? group : 0);
    }
    print_offsets(self);
    print_loops(self, in_lanes);
    for (int number = 0; number < kernel->instruction_count; number++)
        if (kernel->instructions[number].op == IG_OP_CHECK)
            print_check_end(self, number, in_lanes[number] ? group : 0);
}

void ig_print_nest(const ig_bytecode *bytecode, ig_template *source) {
    const ig_nest *nest = bytecode->nest;
    printer self = {bytecode, bytecode->kernel, nest, source, &source->text, 1};
    const char *rest =
        "const i64 *restrict parameters, const i64 *start, const i64 *end, u8 *faults, "
        "char *restrict totals";
    bool *in_lanes = calloc((size_t)self.kernel->instruction_count, sizeof *in_lanes);
    if (!in_lanes) {
        self.text->failed = true;
        return;
    }
    ig_text_print(self.text, "static void loops(");
    for (int port = 0; port < nest->port_count; port++)
        ig_text_print(self.text, "char *%sp%d, ", nest->overwrites ? "" : "restrict ", port);
    ig_text_print(self.text, "%s) {\n", rest);
    print_body(&self, in_lanes);
    free(in_lanes);
    ig_text_print(self.text, "}\n\nstatic void nest(void *const *ports, %s) {\n  loops(", rest);
    for (int port = 0; port < nest->port_count; port++)
        ig_text_print(self.text, "ports[%d], ", port);
    ig_text_print(self.text, "parameters, start, end, faults, totals);\n}\n\n"
                             "__typeof__(nest) *const " IG_NATIVE_ENTRY "[] = {nest};\n");
}
