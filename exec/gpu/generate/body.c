#include "exec/gpu/generate/body.h"

#include <stdlib.h>

#include "exec/gpu/generate/distances.h"
#include "exec/gpu/generate/dots.h"
#include "exec/gpu/generate/pairs.h"
#include "exec/gpu/generate/stores.h"
#include "exec/gpu/generate/window.h"
#include "exec/gpu/generate/words.h"

extern const char ig_embedded_search_index[];

typedef struct writer {
    const ig_body *body;
    const ig_gpu_layout *layout;
    const ig_kernel *kernel;
    ig_gpu_builder *builder;
    int lanes;
    ig_form *forms; /* for each instruction */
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

/* The position of an access in this lane, as `type`, before any borders along the lanes. */
static ig_phrase lane_position(const ig_body *body, int index, const char *type) {
    ig_phrase first = ig_phrase_of("p%d", index);
    if (ig_lanes_of(body) == 1) return first;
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

/* The first GATHER that takes the same index as this one, and lies within a pixel of it. */
static int first_of_pixel(const writer *self, int index) {
    const ig_instruction *instructions = self->kernel->instructions;
    const ig_access *own = access_of(self->kernel, index);
    for (int i = 0; i < index && self->kernel->kind == IG_KERNEL_MAP; i++) {
        if (instructions[i].op != IG_OP_GATHER || !self->forms[i].in_lanes ||
            instructions[i].operands[0] != instructions[index].operands[0])
            continue;
        const ig_access *other = access_of(self->kernel, i);
        if (other->buffer == own->buffer && other->step == own->step &&
            ig_have_same_strides(self->kernel, &other->map, &own->map) &&
            ig_is_near(own->map.offset - other->map.offset))
            return i;
    }
    return index;
}

/* Each GATHER declares a pointer to its element, from which a pixel's other channels are reached
 * with no arithmetic. */
static ig_phrase gathered_bits(const writer *self, int index) {
    const ig_instruction *gather = &self->kernel->instructions[index];
    int first = first_of_pixel(self, index);
    const char *type = ig_bits_type(gather->dtype);
    int distance = (int)(access_of(self->kernel, index)->map.offset -
                         access_of(self->kernel, first)->map.offset);
    if (first == index)
        ig_line(self->builder, "const IG_GLOBAL %s *const g%d = %s + (live ? %s : 0);", type, index,
                ig_pointer_of(self->layout, gather).text,
                ig_indexed_position(self->body, index).text);
    else
        ig_line(self->builder, "const IG_GLOBAL %s *const g%d = g%d + (live ? %d : 0);", type,
                index, first, distance);
    return ig_phrase_of("*g%d", index);
}

/* The bits of an IOTA, LOAD or GATHER that is neither in a window nor staged, before any fill. */
static ig_phrase accessed_bits(const writer *self, int index) {
    ig_op op = self->kernel->instructions[index].op;
    if (op == IG_OP_GATHER) return gathered_bits(self, index);
    ig_phrase position = bordered_position(self, index);
    if (op == IG_OP_IOTA) return position;
    bool uniform = !lane_stride(self, index) && !has_lane_borders(self, index);
    return ig_phrase_of(uniform ? "%s[%s]" : "%s[live ? %s : 0]",
                        ig_pointer_of(self->layout, &self->kernel->instructions[index]).text,
                        position.text);
}

/* Declares the value of an IOTA, LOAD or GATHER. */
static void write_access(const writer *self, int index) {
    const ig_instruction *load = &self->kernel->instructions[index];
    const ig_window *window = window_of(self, index);
    const char *type = ig_dtype_name(load->dtype), *bits_type = ig_bits_type(load->dtype);
    ig_phrase bits, inside = {{0}};
    if (window) {
        int stride = (int)lane_stride(self, index);
        bits = ig_phrase_of("ig_element_%s(w%d, %d%s)", load->dtype == IG_I8 ? "i8" : bits_type,
                            window->load, ig_first_element(self->windows, index),
                            stride ? ig_phrase_of(" + lane * %d", stride).text : "");
    } else if (is_staged(self->body, load)) {
        bits = self->body->staged[load->access];
    } else {
        bits = accessed_bits(self, index);
        inside = ig_inside_condition(&self->windows->borders, access_of(self->kernel, index));
    }
    if (window && load->dtype == IG_U8) type = "u32";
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
    if (ig_pays_to_pair(self->body, index)) {
        ig_text_print(&source->text, "ig_element_u16(h%d, lane)", index);
    } else if (!ig_print_taps(self->body, index)) {
        ig_phrase operands[3];
        for (int i = 0; i < 3 && instruction->operands[i] != IG_NONE; i++)
            operands[i] = ig_operand(self->body, index, i);
        ig_print_expression(source, self->kernel, instruction, operands);
    }
    ig_text_append(&source->text, ";\n", 2);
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
}

static const char *checked_type(const ig_instruction *check) {
    return ig_width(check->dtype) == 8 ? "u64" : "u32";
}

/* Declares what an instruction needs outside the loop over lanes. */
static void write_declaration(const writer *self, int index) {
    const ig_instruction *instruction = &self->kernel->instructions[index];
    const ig_form *form = &self->forms[index];
    ig_window *window = window_of(self, index);
    if (instruction->op == IG_OP_CHECK)
        ig_line(self->builder, "%s greatest%d = 0;", checked_type(instruction), index);
    if (form->in_words && form->word_source == IG_FROM_LANES)
        ig_line(self->builder, "u32 o%d[%d];", index, self->lanes);
    if (instruction->op == IG_OP_STORE) {
        ig_declare_store(self->body, index);
    } else if (window) {
        if (window->load == index) ig_load_window(self->windows, window);
    } else if (instruction->access != IG_NONE && !is_staged(self->body, instruction)) {
        const ig_access *access = access_of(self->kernel, index);
        ig_phrase position = ig_phrase_of("p%d", index);
        ig_write_access_position(self->layout, position.text, position_type(instruction), access,
                                 0);
        ig_apply_borders(&self->windows->borders, access, IG_UNIFORM_BORDERS, position.text,
                         position_type(instruction));
    }
    if (ig_is_uniform(self->body, index)) write_value(self, index);
}

static void write_lane(const writer *self, int index) {
    const ig_instruction *instruction = &self->kernel->instructions[index];
    const ig_form *form = &self->forms[index];
    if (form->in_lanes && !ig_is_uniform(self->body, index)) write_value(self, index);
    if (form->in_words && form->word_source == IG_FROM_LANES)
        ig_line(self->builder, "o%d[lane] = v%d;", index, instruction->operands[0]);
    if (instruction->row_value && !self->body->stage->per_point)
        ig_line(self->builder, "r%d[%s] = v%d;", index, ig_row_slot(self->layout), index);
}

static void write_instruction(const writer *self, int index) {
    switch (self->kernel->instructions[index].op) {
    case IG_OP_STORE: ig_keep_stored_lane(self->body, index); break;
    case IG_OP_CHECK:
        ig_line(self->builder, "greatest%d = max(greatest%d, (%s)(live ? %s : 0));", index, index,
                checked_type(&self->kernel->instructions[index]),
                ig_operand(self->body, index, 0).text);
        break;
    case IG_OP_REDUCE:
        (ig_sums_distances(self->body, index) ? ig_write_distances
                                              : self->body->write_sink)(self->body, index);
        break;
    case IG_OP_ARG_REDUCE:
    case IG_OP_SCAN:
    case IG_OP_SCATTER: self->body->write_sink(self->body, index); break;
    default: write_lane(self, index);
    }
}

static void write_raising(const writer *self, int index) {
    const ig_instruction *check = &self->kernel->instructions[index];
    ig_template *source = &self->builder->source;
    ig_phrase bound =
        ig_template_number(source, (int64_t)ig_operand_of(self->kernel, check, 1)->immediate);
    ig_phrase flag = ig_template_parameter(source, (int64_t)check->immediate);
    ig_line(self->builder, "if (greatest%d > (%s)%s) ig_raise_flag(%s, %s, greatest%d);", index,
            checked_type(check), bound.text, ig_flags_pointer(self->builder).text, flag.text,
            index);
}

static void write_effect(const writer *self, int index) {
    const ig_instruction *instruction = &self->kernel->instructions[index];
    const ig_body *body = self->body;
    ig_gpu_builder *builder = self->builder;
    if (instruction->op == IG_OP_CHECK) write_raising(self, index);
    if (instruction->op != IG_OP_STORE) return;
    if (body->shared_row && access_of(self->kernel, index)->is_in_place)
        ig_line(builder, "IG_BARRIER();");
    if (body->store_guard) ig_line(builder, "if (%s) {", body->store_guard);
    ig_write_store(body, index);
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

/* Asks an instruction's operands for the forms that its own are computed from. */
static void request_operands(const writer *self, int index) {
    const ig_instruction *own = &self->kernel->instructions[index];
    ig_form *form = &self->forms[index];
    bool lanes = form->in_lanes || ig_is_sink(own->op) || ig_accumulates(own->op);
    bool words = form->in_words && form->word_source == IG_FROM_WORDS;
    if (form->in_lanes && ig_pays_to_pair(self->body, index)) {
        form->keeps_pairs = true;
        lanes = false;
    }
    form->in_pairs |= form->keeps_pairs;
    if (own->op == IG_OP_STORE) {
        ig_store_source source = ig_store_source_of(self->body, index);
        self->forms[own->operands[0]].keeps_pairs |= source == IG_STORES_PAIRS;
        words = source == IG_STORES_WORDS;
        lanes = source == IG_STORES_LANES;
    }
    for (int i = 0; i < 3 && own->operands[i] != IG_NONE; i++) {
        ig_form *operand = &self->forms[own->operands[i]];
        operand->in_lanes |= lanes || (form->in_words && form->word_source == IG_FROM_LANES);
        operand->in_words |= words;
        operand->in_pairs |= form->in_pairs;
    }
}

static void choose_forms(const writer *self) {
    const ig_stage *stage = self->body->stage;
    ig_find_words(self->body, self->forms);
    ig_find_pairs(self->body, self->forms);
    for (int i = stage->count - 1; i >= 0; i--) {
        int index = stage->instructions[i];
        self->forms[index].in_lanes |= self->kernel->instructions[index].row_value;
        if (is_chosen(self->body, index) && !ig_sums_distances(self->body, index))
            request_operands(self, index);
    }
}

static void write_all(const writer *self) {
    const ig_body *body = self->body;
    int last = self->layout->last;
    self->windows->borders.layout = self->layout;
    self->windows->borders.lanes = self->lanes;
    place_in_windows(self, true);
    place_in_windows(self, false);
    choose_forms(self);
    if (self->lanes > 1)
        ig_line(self->builder, "const bool whole = !ragged || (c%d >= 0 && c%d + %d <= extent);",
                last, last, self->lanes);
    write_each(self, write_declaration);
    ig_finish_windows(self->windows);
    ig_write_pairs(body);
    ig_begin_lanes(body);
    write_each(self, write_instruction);
    ig_line(self->builder, "}");
    ig_write_words(body);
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
                   .lanes = ig_lanes_of(&body),
                   .forms = ig_gpu_calloc(layout->builder, count * sizeof *self.forms),
                   .windows = ig_gpu_calloc(layout->builder, sizeof *self.windows)};
    body.windows = self.windows;
    body.forms = self.forms;
    if (self.forms && self.windows) write_all(&self);
    free(self.forms);
    free(self.windows);
}
