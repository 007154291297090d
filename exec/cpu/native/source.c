/* Each NATIVE code becomes a loop over a tile's rows around a loop that the compiler vectorises.
 * Operand N is the variable vN, and port N the pointer pN, which moves from row to row. */
#include "exec/cpu/native/source.h"

#include <inttypes.h>

typedef struct printer {
    const ig_bytecode *bytecode;
    const ig_native_code *native;
    ig_template *source;
    ig_text *text;
    bool
        in_groups; /* whole lane groups, the last overlapping the one before, so there is no tail */
    bool along_rows;
} printer;

static const char *type_of(const printer *self, int operand) {
    return ig_dtype_name(self->bytecode->operands[operand].dtype);
}

static const ig_instruction *operand_of(const printer *self, const ig_instruction *instruction,
                                        int k) {
    return &self->bytecode->kernel->instructions[instruction->operands[k]];
}

/* A cast that changes no bit has no code, so each use says which dtype it means. */
static ig_phrase input_of(const printer *self, const ig_tile_code *code, int k) {
    const ig_instruction *used = operand_of(self, code->instruction, k);
    const char *type = ig_dtype_name(used->dtype);
    if (!self->bytecode->operands[code->in[k]].literal)
        return ig_phrase_of("(%s)v%d", type, code->in[k]);
    return ig_phrase_of("c%d", code->instruction->operands[k]);
}

/* The element of a code's place at lane i. */
static ig_phrase element_of(const printer *self, const ig_tile_code *code) {
    const ig_port *port = ig_find_port(self->native, &code->place);
    return ig_phrase_of("((%s *)p%d)[%" PRId64 " * i + %" PRId64 "]",
                        ig_dtype_name(code->instruction->dtype), (int)(port - self->native->ports),
                        code->place.column, code->place.offset - port->place.offset);
}

static bool is_streamed(const printer *self, const ig_tile_code *code) {
    return code->streams && self->in_groups;
}

static bool is_row_sum(const printer *self, const ig_tile_code *code) {
    return code->opcode == IG_CODE_REDUCE && self->along_rows;
}

ig_dtype ig_partial_dtype(const ig_kernel *kernel, const ig_instruction *instruction,
                          int64_t terms) {
    if (instruction->combine != IG_OP_ADD || ig_is_float(instruction->dtype))
        return instruction->dtype;
    int width = ig_width(instruction->dtype);
    bool widens =
        width == 8 || ig_width(kernel->instructions[instruction->operands[0]].dtype) < width;
    bool fits = instruction->immediate && instruction->immediate <= (uint64_t)(INT32_MAX / terms);
    return widens && fits ? IG_U32 : ig_integer_dtype(width, false);
}

static ig_dtype partial_dtype(const printer *self, const ig_instruction *instruction) {
    return ig_partial_dtype(self->bytecode->kernel, instruction,
                            self->bytecode->geometry.tilings[true].width);
}

static void print_constants(const printer *self) {
    const ig_kernel *kernel = self->bytecode->kernel;
    for (int number = 0; number < kernel->instruction_count; number++) {
        const ig_instruction *instruction = &kernel->instructions[number];
        if (instruction->op != IG_OP_CONSTANT) continue;
        ig_text_print(self->text, "    const %s c%d = ", ig_dtype_name(instruction->dtype), number);
        ig_print_expression(self->source, kernel, instruction, NULL);
        ig_text_print(self->text, ";\n");
    }
}

static void print_row_start(const printer *self) {
    const ig_native_code *native = self->native;
    for (int number = 0; number < native->port_count; number++) {
        const ig_port *port = &native->ports[number];
        ig_text_print(self->text, "        char *p%d = (char *)ports[%d] + r * ", number, number);
        if (port->operand == IG_NONE) {
            int64_t bytes = port->place.row * port->place.width;
            ig_text_print(self->text, "%s;\n",
                          bytes ? ig_template_parameter(self->source, bytes).text : "0");
            continue;
        }
        const ig_operand *operand = &self->bytecode->operands[port->operand];
        const char *type = ig_dtype_name(operand->dtype);
        ig_text_print(self->text, "%d%s;\n", ig_width(operand->dtype),
                      operand->per_row ? "" : " * pitch");
        if (operand->per_row)
            ig_text_print(self->text, "        const %s v%d = *(%s *)p%d;\n", type, port->operand,
                          type, number);
    }
    for (int k = 0; k < native->code_count; k++) {
        const ig_tile_code *code = &native->codes[k];
        const ig_instruction *instruction = code->instruction;
        if (is_row_sum(self, code))
            ig_text_print(self->text, "        %s total%d = %s;\n",
                          ig_dtype_name(partial_dtype(self, instruction)), k,
                          ig_literal(instruction->dtype,
                                     ig_identity(instruction->combine, instruction->dtype))
                              .text);
        if (code->opcode == IG_CODE_LOAD && code->place.slot != IG_SLOT_LITERAL &&
            !code->place.column)
            ig_text_print(self->text, "        const %s v%d = *(%s *)p%d;\n",
                          type_of(self, code->out), code->out, type_of(self, code->out),
                          (int)(ig_find_port(native, &code->place) - native->ports));
    }
}

/* Compilers know a sum of absolute differences of bytes only when it is spelt with int and abs. */
static ig_phrase term_of(const printer *self, const ig_tile_code *sum) {
    for (const ig_tile_code *code = self->native->codes; code < sum; code++)
        if (code->out == sum->in[0] && code->opcode == IG_CODE_APPLY &&
            code->instruction->op == IG_OP_DISTANCE && code->instruction->dtype == IG_U8 &&
            operand_of(self, sum->instruction, 0)->dtype == IG_U8)
            return ig_phrase_of("__builtin_abs(%s - %s)", input_of(self, code, 0).text,
                                input_of(self, code, 1).text);
    return input_of(self, sum, 0);
}

static void print_value(const printer *self, const ig_tile_code *code) {
    const ig_instruction *instruction = code->instruction;
    if (code->opcode == IG_CODE_LOAD && code->place.slot != IG_SLOT_LITERAL && !code->place.column)
        return;
    ig_text_print(self->text, "            const %s v%d = ", type_of(self, code->out), code->out);
    if (code->opcode == IG_CODE_LOAD && code->place.slot == IG_SLOT_LITERAL) {
        ig_text_print(self->text, "c%d", (int)(instruction - self->bytecode->kernel->instructions));
    } else if (code->opcode == IG_CODE_LOAD) {
        ig_text_print(self->text, "%s", element_of(self, code).text);
    } else if (code->opcode == IG_CODE_SPREAD) {
        ig_text_print(self->text, "v%d", code->in[0]);
    } else if (instruction->op == IG_OP_GATHER) { /* its index, in the width that a lookup takes */
        ig_text_print(self->text, "%s", input_of(self, code, 0).text);
    } else {
        ig_phrase operands[3];
        for (int k = 0; k < 3 && instruction->operands[k] != IG_NONE; k++)
            operands[k] = input_of(self, code, k);
        ig_print_expression(self->source, self->bytecode->kernel, instruction, operands);
    }
    ig_text_print(self->text, ";\n");
}

static void print_sink(const printer *self, int k) {
    const ig_tile_code *code = &self->native->codes[k];
    const ig_instruction *instruction = code->instruction;
    ig_phrase target = is_streamed(self, code)  ? ig_phrase_of("group%d[lane]", k)
                       : is_row_sum(self, code) ? ig_phrase_of("total%d", k)
                                                : element_of(self, code);
    if (code->opcode == IG_CODE_STORE)
        ig_text_print(self->text, "            %s = v%d;\n", target.text, code->in[0]);
    else
        ig_text_print(
            self->text, "            %s = ig_%s_%s(%s, %s);\n", target.text,
            ig_ops[instruction->combine].name,
            ig_dtype_name(self->along_rows ? partial_dtype(self, instruction) : instruction->dtype),
            target.text, term_of(self, code).text);
}

static void print_body(const printer *self) {
    const ig_native_code *native = self->native;
    for (int number = 0; number < native->input_count; number++) {
        int operand = native->operands[number];
        if (!self->bytecode->operands[operand].per_row)
            ig_text_print(self->text, "            const %s v%d = ((%s *)p%d)[i];\n",
                          type_of(self, operand), operand, type_of(self, operand), number);
    }
    for (int k = 0; k < native->code_count; k++)
        if (native->codes[k].out != IG_NONE) print_value(self, &native->codes[k]);
    for (int number = native->input_count; number < native->input_count + native->output_count;
         number++)
        ig_text_print(self->text, "            ((%s *)p%d)[i] = v%d;\n",
                      type_of(self, native->operands[number]), number, native->operands[number]);
    for (int k = 0; k < native->code_count; k++)
        if (native->codes[k].out == IG_NONE) print_sink(self, k);
}

static ig_phrase group_address(const printer *self, const ig_tile_code *code) {
    return ig_phrase_of("p%d + at * %d",
                        (int)(ig_find_port(self->native, &code->place) - self->native->ports),
                        code->place.width);
}

/* A kernel that revisits its rows leaves memory idle in the later passes, so those ask for the rows
 * of the next box. */
static void print_prefetches(const printer *self) {
    const ig_geometry *geometry = &self->bytecode->geometry;
    if (!geometry->outgrows_cache || self->bytecode->kernel->kind != IG_KERNEL_REDUCE ||
        !self->along_rows)
        return;
    for (const ig_tile_code *code = self->native->codes;
         code < self->native->codes + self->native->code_count; code++) {
        const ig_place *place = &code->place;
        if (code->opcode != IG_CODE_LOAD || place->slot < 0 || place->column != 1 || !place->row)
            continue;
        int64_t ahead = geometry->box[geometry->tilings[true].outer] * place->row * place->width;
        ig_text_print(self->text,
                      "          for (int line = 0; line < %d; line++) __builtin_prefetch(%s + %s "
                      "+ 64 * line, 0, 2);\n",
                      place->width, group_address(self, code).text,
                      ig_template_parameter(self->source, ahead).text);
    }
}

/* The second group starts where the first streamed result meets a cache line. */
static void print_groups(const printer *self) {
    const ig_native_code *native = self->native;
    ig_phrase step = ig_phrase_of("%d", IG_LANE_GROUP);
    ig_text_print(self->text, "        for (i64 at = 0, last = width - %d;;) {\n", IG_LANE_GROUP);
    for (int k = native->code_count - 1; k >= 0; k--) {
        const ig_tile_code *code = &native->codes[k];
        if (!is_streamed(self, code)) continue;
        ig_text_print(self->text, "          _Alignas(64) %s group%d[%d];\n",
                      ig_dtype_name(code->instruction->dtype), k, IG_LANE_GROUP);
        step = ig_phrase_of("%d - ig_misalignment(%s) / %d", IG_LANE_GROUP,
                            group_address(self, code).text, code->place.width);
    }
    print_prefetches(self);
    ig_text_print(self->text,
                  "          IG_INDEPENDENT for (i64 lane = 0; lane < %d; lane++) {\n"
                  "            const i64 i = at + lane;\n",
                  IG_LANE_GROUP);
    print_body(self);
    ig_text_print(self->text, "          }\n");
    for (int k = 0; k < native->code_count; k++)
        if (is_streamed(self, &native->codes[k]))
            ig_text_print(self->text, "          ig_stream(%s, group%d, sizeof group%d);\n",
                          group_address(self, &native->codes[k]).text, k, k);
    ig_text_print(self->text,
                  "          if (at == last) break;\n"
                  "          at += %s;\n"
                  "          if (__builtin_expect(at > last, 0)) at = last;\n"
                  "        }\n",
                  step.text);
}

static void print_plain_loop(const printer *self) {
    ig_text_print(self->text, "        IG_INDEPENDENT for (i64 i = 0; i < width; i++) {\n");
    print_body(self);
    ig_text_print(self->text, "        }\n");
    for (int k = 0; k < self->native->code_count; k++) {
        const ig_tile_code *code = &self->native->codes[k];
        if (!is_row_sum(self, code)) continue;
        const ig_instruction *instruction = code->instruction;
        const char *type = ig_dtype_name(instruction->dtype);
        int port = (int)(ig_find_port(self->native, &code->place) - self->native->ports);
        bool extends = ig_width(partial_dtype(self, instruction)) < ig_width(instruction->dtype);
        ig_text_print(self->text, "        *(%s *)p%d = ig_%s_%s(*(%s *)p%d, %stotal%d);\n", type,
                      port, ig_ops[instruction->combine].name, type, type, port,
                      extends ? "(i32)" : "", k);
    }
}

/* Groups overlap, so each lane must be safe to compute twice, and no tile narrower than one. */
static bool can_overlap(const ig_bytecode *bytecode, const ig_native_code *native) {
    const ig_geometry *geometry = &bytecode->geometry;
    const ig_tiling *tiling = &geometry->tilings[true];
    if (!native->is_wide) return true;
    for (int k = 0; k < native->code_count; k++)
        if (native->codes[k].opcode == IG_CODE_REDUCE) return false;
    int64_t size = bytecode->kernel->sizes[tiling->inner], box = geometry->box[tiling->inner];
    int64_t rests[] = {box % tiling->width, size % box % tiling->width};
    for (int k = 0; k < 2; k++)
        if (rests[k] && rests[k] < IG_LANE_GROUP) return false;
    return !native->overwrites;
}

static void print_function(const ig_bytecode *bytecode, const ig_native_code *native, int number,
                           ig_template *source) {
    const ig_tiling *tiling = &bytecode->geometry.tilings[true];
    printer self = {bytecode,
                    native,
                    source,
                    &source->text,
                    can_overlap(bytecode, native),
                    ig_is_row_axis(bytecode->kernel, tiling->inner)};
    ig_text_print(
        self.text,
        "static void part%d(void *const *ports, const i64 *restrict parameters, i64 rows,\n"
        "                  i64 width, i64 pitch) {\n",
        number);
    if (!self.in_groups && tiling->width == bytecode->kernel->sizes[tiling->inner])
        ig_text_print(self.text, "    width = %s;\n",
                      ig_template_number(source, tiling->width).text);
    print_constants(&self);
    ig_text_print(self.text, "    for (i64 r = 0; r < rows; r++) {\n");
    print_row_start(&self);
    if (self.in_groups)
        print_groups(&self);
    else
        print_plain_loop(&self);
    ig_text_print(self.text, "    }\n}\n\n");
}

void ig_print_native(const ig_bytecode *bytecode, ig_template *source) {
    int count = 0;
    for (const ig_native_code *native = bytecode->natives; native; native = native->next)
        print_function(bytecode, native, count++, source);
    ig_text_print(&source->text, "__typeof__(part0) *const " IG_NATIVE_ENTRY "[] = {");
    for (int number = 0; number < count; number++) ig_text_print(&source->text, "part%d, ", number);
    ig_text_print(&source->text, "};\n");
}
