#include "exec/gpu/generate/body.h"

#include <stdlib.h>

#include "exec/gpu/generate/dots.h"
#include "exec/gpu/generate/window.h"
#include "exec/gpu/generate/words.h"

extern const char ig_embedded_search_index[];

typedef struct writer {
    const ig_body *body;
    const ig_gpu_layout *layout;
    const ig_kernel *kernel;
    ig_gpu_builder *builder;
    int lanes;
    ig_word_source *words; /* for each instruction */
    ig_windows *windows;
} writer;

static bool is_chosen(const ig_body *body, int index) {
    return !body->chosen || body->chosen[index];
}

void ig_choose_operands(const ig_kernel *kernel, bool *chosen, bool through_scan) {
    for (int i = kernel->instruction_count - 1; i >= 0; i--) {
        const ig_instruction *instruction = &kernel->instructions[i];
        if (!chosen[i] || (instruction->op == IG_OP_SCAN && !through_scan)) continue;
        for (int j = 0; j < 3 && instruction->operands[j] != IG_NONE; j++)
            chosen[instruction->operands[j]] = true;
    }
}

static bool is_staged(const ig_body *body, const ig_instruction *load) {
    return body->staged && body->staged[load->access].text[0];
}

static const ig_access *access_of(const ig_kernel *kernel, int index) {
    return &kernel->accesses[kernel->instructions[index].access];
}

static int64_t lane_stride(const writer *self, int index) {
    return self->lanes > 1 ? access_of(self->kernel, index)->map.strides[self->layout->last] : 0;
}

static ig_phrase pointer_of(const writer *self, int index) {
    const ig_instruction *instruction = &self->kernel->instructions[index];
    return ig_buffer_pointer(self->builder, access_of(self->kernel, index)->buffer,
                             ig_bits_type(instruction->dtype), instruction->op == IG_OP_STORE);
}

static int lanes_of(const ig_body *body) {
    return body->stage->per_point ? body->layout->lanes : ig_row_slots(body->layout);
}

/* The position of an access in this lane, as `type`, before any borders along the lanes. */
static ig_phrase lane_position(const ig_body *body, int index, const char *type) {
    ig_phrase first = ig_phrase_of("p%d", index);
    if (lanes_of(body) == 1) return first;
    return ig_lane_position(body->layout, first.text, type,
                            &access_of(body->layout->kernel, index)->map);
}

ig_phrase ig_indexed_position(const ig_body *body, int index) {
    int64_t step = access_of(body->layout->kernel, index)->step;
    ig_phrase position = lane_position(body, index, "ix"), which = ig_operand(body, index, 0);
    if (step == 1) return ig_phrase_of("%s + (ix)%s", position.text, which.text);
    return ig_phrase_of("%s + (ix)%s * %s", position.text, which.text,
                        ig_index_number(body->layout, step).text);
}

/* The window that an instruction reads, or NULL. */
static ig_window *window_of(const writer *self, int index) {
    int access = self->kernel->instructions[index].access;
    return access == IG_NONE ? NULL : self->windows->of_access[access];
}

static const char *position_type(const ig_instruction *instruction) {
    if (instruction->op != IG_OP_IOTA) return "ix";
    return ig_width(instruction->dtype) == 8 ? "u64" : "u32";
}

static bool has_lane_borders(const writer *self, int index) {
    return ig_count_borders(&self->windows->borders, access_of(self->kernel, index),
                            IG_LANE_BORDERS);
}

/* Declares what an instruction needs outside the loop over lanes. */
static void write_declaration(const writer *self, int index) {
    const ig_instruction *instruction = &self->kernel->instructions[index];
    if (instruction->op == IG_OP_CHECK) ig_line(self->builder, "bool bad%d = false;", index);
    if (self->words[index] == IG_FROM_LANES)
        ig_line(self->builder, "u32 o%d[%d];", index, self->lanes);
    if (instruction->access == IG_NONE) return;
    ig_window *window = window_of(self, index);
    if (window && window->load == index) ig_load_window(self->windows, window);
    if (window || is_staged(self->body, instruction)) return;
    const ig_access *access = access_of(self->kernel, index);
    ig_phrase position = ig_phrase_of("p%d", index);
    ig_write_position(self->layout, position.text, position_type(instruction), &access->map, 0);
    ig_apply_borders(&self->windows->borders, access, IG_UNIFORM_BORDERS, position.text,
                     position_type(instruction));
    if (instruction->op == IG_OP_STORE)
        ig_line(self->builder, "%s o%d[%d];",
                ig_width(instruction->dtype) == 1 ? "u32" : ig_bits_type(instruction->dtype), index,
                self->lanes);
}

/* The position of a LOAD or IOTA in this lane. Borders along the lanes take statements first. */
static ig_phrase bordered_position(const writer *self, int index) {
    const char *type = position_type(&self->kernel->instructions[index]);
    ig_phrase position = lane_position(self->body, index, type);
    if (!has_lane_borders(self, index)) return position;
    ig_phrase name = ig_phrase_of("at%d", index);
    ig_line(self->builder, "%s %s = %s;", type, name.text, position.text);
    ig_apply_borders(&self->windows->borders, access_of(self->kernel, index), IG_LANE_BORDERS,
                     name.text, type);
    return name;
}

/* The bits of an IOTA, LOAD or GATHER that is neither in a window nor staged, before any fill. */
static ig_phrase accessed_bits(const writer *self, int index) {
    ig_op op = self->kernel->instructions[index].op;
    ig_phrase position = op == IG_OP_GATHER ? ig_indexed_position(self->body, index)
                                            : bordered_position(self, index);
    if (op == IG_OP_IOTA) return position;
    bool uniform = op == IG_OP_LOAD && !lane_stride(self, index) && !has_lane_borders(self, index);
    return ig_phrase_of(uniform ? "%s[%s]" : "%s[live ? %s : 0]", pointer_of(self, index).text,
                        position.text);
}

/* Declares the value of an IOTA, LOAD or GATHER. */
static void write_access(const writer *self, int index) {
    const ig_instruction *load = &self->kernel->instructions[index];
    const ig_window *window = window_of(self, index);
    const char *type = ig_dtype_name(load->dtype), *bits_type = ig_bits_type(load->dtype);
    ig_phrase bits, inside = {{0}};
    if (window) {
        bits = ig_phrase_of("ig_element_%s(w%d, %d + lane * %d)",
                            load->dtype == IG_I8 ? "i8" : bits_type, window->load,
                            ig_first_element(self->windows, index), (int)lane_stride(self, index));
    } else if (is_staged(self->body, load)) {
        bits = self->body->staged[load->access];
    } else {
        bits = accessed_bits(self, index);
        inside = ig_inside_condition(&self->windows->borders, access_of(self->kernel, index));
    }
    ig_phrase convert = ig_phrase_of(ig_is_float(load->dtype) ? "ig_%s_from_bits" : "(%s)", type);
    ig_write_filled(self->layout, ig_phrase_of("const %s v%d = %s", type, index, convert.text).text,
                    inside.text, bits.text, load);
}

static void write_expression(const writer *self, int index) {
    const ig_instruction *instruction = &self->kernel->instructions[index];
    const char *type = ig_dtype_name(instruction->dtype);
    ig_template *source = &self->builder->source;
    bool widened = ig_is_promoted(self->kernel, instruction);
    ig_indent(self->builder);
    ig_text_print(&source->text, "const %s v%d = ", widened ? "i32" : type, index);
    if (!ig_print_taps(self->body, index)) {
        ig_phrase operands[3];
        for (int i = 0; i < 3 && instruction->operands[i] != IG_NONE; i++)
            operands[i] = ig_operand(self->body, index, i);
        ig_print_expression(source, self->kernel, instruction, operands);
    }
    ig_text_append(&source->text, ";\n", 2);
    if (self->words[index] == IG_FROM_LANES)
        ig_line(self->builder, "o%d[lane] = v%d;", index, instruction->operands[0]);
}

static void write_probe(const writer *self, int index) {
    bool finds = self->kernel->instructions[index].immediate == IG_FIRST_PLACE;
    int buffer = access_of(self->kernel, index)->buffer;
    ig_include(self->builder, ig_embedded_search_index);
    ig_line(self->builder, "const i64 v%d = ig_%s(%s, %s);", index,
            finds ? "first_place" : "count_lower",
            ig_buffer_pointer(self->builder, buffer, "ig_index", false).text,
            ig_operand(self->body, index, 0).text);
}

static void write_value(const writer *self, int index) {
    const ig_instruction *instruction = &self->kernel->instructions[index];
    if (instruction->op == IG_OP_PROBE)
        write_probe(self, index);
    else
        (instruction->access == IG_NONE ? write_expression : write_access)(self, index);
    if (instruction->row_value && !self->body->stage->per_point)
        ig_line(self->builder, "r%d[%s] = v%d;", index, ig_row_slot(self->layout), index);
}

static void write_instruction(const writer *self, int index) {
    const ig_instruction *instruction = &self->kernel->instructions[index];
    switch (instruction->op) {
    case IG_OP_STORE:
        if (ig_is_float(instruction->dtype))
            ig_line(self->builder, "o%d[lane] = ig_%s_to_bits(%s);", index,
                    ig_dtype_name(instruction->dtype), ig_operand(self->body, index, 0).text);
        else
            ig_line(self->builder, "o%d[lane] = %s;", index, ig_operand(self->body, index, 0).text);
        break;
    case IG_OP_CHECK:
        ig_line(self->builder, "bad%d |= live & (%s > %s);", index,
                ig_operand(self->body, index, 0).text, ig_operand(self->body, index, 1).text);
        break;
    case IG_OP_REDUCE:
    case IG_OP_ARG_REDUCE:
    case IG_OP_SCAN:
    case IG_OP_SCATTER: self->body->write_sink(self->body, index); break;
    default: write_value(self, index);
    }
}

static void begin_lanes(const writer *self) {
    const char *presence = self->body->presence ? self->body->presence : "true";
    if (self->lanes == 1) {
        ig_line(self->builder, "{");
        ig_line(self->builder, "const int lane = 0, live = %s;", presence);
        return;
    }
    ig_line(self->builder, "IG_UNROLL for (int lane = 0; lane < %d; lane++) {", self->lanes);
    ig_line(self->builder, "const bool live = %s & (whole | ((ux)(c%d + lane) < (ux)extent));",
            presence, self->layout->last);
}

static void write_store(const writer *self, int index) {
    ig_gpu_builder *builder = self->builder;
    int width = ig_width(self->kernel->instructions[index].dtype), bytes = width * self->lanes;
    ig_phrase pointer = pointer_of(self, index);
    bool vector = lane_stride(self, index) == 1 && bytes >= 4 &&
                  ig_vector_alignment(self->kernel, self->layout->grid,
                                      &access_of(self->kernel, index)->map, 0, width) >= bytes;
    ig_phrase element = ig_phrase_of("o%d[lane]", index);
    if (vector) {
        /* A partial vector is unpacked from the same words, so that the lanes need no registers. */
        element = ig_phrase_of("ig_element_u%d(s%d, lane)", 8 * width, index);
        ig_line(builder, "u32 s%d[%d];", index, bytes / 4);
        if (self->words[self->kernel->instructions[index].operands[0]] == IG_FROM_WORDS)
            ig_write_words(self->body, self->words, index);
        else
            ig_line(builder, "IG_UNROLL for (int i = 0; i < %d; i++) s%d[i] = ig_word_%d(o%d, i);",
                    bytes / 4, index, 8 * width, index);
        ig_line(builder, "if (whole) {");
        ig_line(builder, "ig_store_aligned(%s + p%d, s%d, %d);", pointer.text, index, index,
                bytes / 4);
        ig_line(builder, "} else {");
    }
    begin_lanes(self);
    ig_line(builder, "if (live) %s[%s] = %s;", pointer.text,
            lane_position(self->body, index, "ix").text, element.text);
    ig_line(builder, "}");
    if (vector) ig_line(builder, "}");
}

static void write_effect(const writer *self, int index) {
    const ig_instruction *instruction = &self->kernel->instructions[index];
    const ig_body *body = self->body;
    ig_gpu_builder *builder = self->builder;
    if (instruction->op == IG_OP_CHECK)
        ig_line(builder, "if (bad%d) %s[%s] = 1;", index, ig_flags_pointer(builder).text,
                ig_template_parameter(&builder->source, (int64_t)instruction->immediate).text);
    if (instruction->op != IG_OP_STORE) return;
    if (body->shared_row && access_of(self->kernel, index)->is_in_place)
        ig_line(builder, "IG_BARRIER();");
    if (body->store_guard) ig_line(builder, "if (%s) {", body->store_guard);
    write_store(self, index);
    if (body->store_guard) ig_line(builder, "}");
}

static void write_each(const writer *self, void (*write)(const writer *self, int index)) {
    const ig_stage *stage = self->body->stage;
    for (int i = 0; i < stage->count; i++)
        if (is_chosen(self->body, stage->instructions[i])) write(self, stage->instructions[i]);
}

static void place_in_windows(const writer *self, bool with_lane_borders) {
    const ig_body *body = self->body;
    for (int i = 0; i < body->stage->count; i++) {
        int index = body->stage->instructions[i];
        const ig_instruction *load = &self->kernel->instructions[index];
        if (load->op == IG_OP_LOAD && is_chosen(body, index) && !is_staged(body, load) &&
            has_lane_borders(self, index) == with_lane_borders)
            ig_place_in_window(self->windows, index);
    }
}

static void write_all(const writer *self) {
    const ig_body *body = self->body;
    int last = self->layout->last;
    self->windows->borders.layout = self->layout;
    self->windows->borders.lanes = self->lanes;
    place_in_windows(self, true);
    place_in_windows(self, false);
    ig_find_words(body, self->words);
    if (self->lanes > 1)
        ig_line(self->builder, "const bool whole = !ragged || (c%d >= 0 && c%d + %d <= extent);",
                last, last, self->lanes);
    write_each(self, write_declaration);
    ig_finish_windows(self->windows);
    begin_lanes(self);
    write_each(self, write_instruction);
    ig_line(self->builder, "}");
    write_each(self, write_effect);
}

void ig_write_body(const ig_body *given) {
    ig_body body = *given;
    const ig_gpu_layout *layout = body.layout;
    size_t count = (size_t)layout->kernel->instruction_count;
    writer self = {.body = &body,
                   .layout = layout,
                   .kernel = layout->kernel,
                   .builder = layout->builder,
                   .lanes = lanes_of(&body),
                   .words = ig_gpu_calloc(layout->builder, count * sizeof *self.words),
                   .windows = ig_gpu_calloc(layout->builder, sizeof *self.windows)};
    body.windows = self.windows;
    if (self.words && self.windows) write_all(&self);
    free(self.words);
    free(self.windows);
}
