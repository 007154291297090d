#include "exec/gpu/generate/body.h"

#include <stdlib.h>

#include "exec/gpu/generate/taps.h"
#include "exec/gpu/generate/words.h"

/* Loads that differ only in their offsets, by at most this, share their words. */
enum { MOST_SPREAD_BYTES = 32 };

/* A span of memory that holds the lanes of one or more loads, and is read into registers once. */
typedef struct window {
    int load;                /* the instruction that opened it */
    int64_t lowest, highest; /* of its loads' offsets */
    int shifted_words;       /* if it is not aligned */
} window;

typedef struct ig_body_writer {
    const ig_body *body;
    const ig_gpu_layout *layout;
    const ig_kernel *kernel;
    ig_gpu_builder *builder;
    int lanes;
    ig_word_source *words; /* for each instruction */
    int window_count;
    window windows[IG_MAX_ACCESSES];
    window *window_of[IG_MAX_ACCESSES];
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

ig_phrase ig_operand(const ig_body *body, int index, int which) {
    const ig_instruction *instructions = body->layout->kernel->instructions;
    int operand = instructions[index].operands[which];
    const char *slot = ig_row_slot(body->layout);
    if (instructions[operand].op == IG_OP_ARG_REDUCE)
        return ig_phrase_of("(i64)place%d[%s]", operand, slot);
    if (instructions[operand].op != IG_OP_REDUCE)
        for (int i = 0; i < body->stage->count; i++)
            if (body->stage->instructions[i] == operand) return ig_phrase_of("v%d", operand);
    ig_dtype dtype = instructions[operand].dtype;
    if (instructions[operand].op == IG_OP_REDUCE &&
        ig_multiplies_floats(instructions[operand].combine, dtype))
        return ig_phrase_of("(%s)ig_scaled_value(r%d[%s])", ig_dtype_name(dtype), operand, slot);
    return ig_phrase_of("(%s)r%d[%s]", ig_dtype_name(dtype), operand, slot);
}

static int lanes_of(const ig_body *body) {
    return body->stage->per_point ? body->layout->lanes : ig_row_slots(body->layout);
}

/* The position of an access in this lane, as `type`. */
static ig_phrase lane_position(const ig_body *body, int index, const char *type) {
    const ig_gpu_layout *layout = body->layout;
    int64_t stride = access_of(layout->kernel, index)->map.strides[layout->last];
    if (lanes_of(body) == 1 || stride == 0) return ig_phrase_of("p%d", index);
    if (ig_is_near(stride)) return ig_phrase_of("p%d + (%s)lane * %d", index, type, (int)stride);
    return ig_phrase_of("p%d + (%s)lane * (%s)%s", index, type, type,
                        ig_template_number(&layout->builder->source, stride).text);
}

ig_phrase ig_indexed_position(const ig_body *body, int index) {
    int64_t step = access_of(body->layout->kernel, index)->step;
    ig_phrase position = lane_position(body, index, "ix"), which = ig_operand(body, index, 0);
    if (step == 1) return ig_phrase_of("%s + (ix)%s", position.text, which.text);
    return ig_phrase_of("%s + (ix)%s * %s", position.text, which.text,
                        ig_index_number(body->layout, step).text);
}

static bool can_join(const writer *self, const window *open, int index) {
    const ig_access *first = access_of(self->kernel, open->load);
    const ig_access *access = access_of(self->kernel, index);
    int width = ig_width(self->kernel->instructions[index].dtype);
    int64_t offset = access->map.offset;
    int64_t spread = ig_larger(open->highest, offset) - ig_lesser(open->lowest, offset);
    return first->buffer == access->buffer && spread * width <= MOST_SPREAD_BYTES &&
           width == ig_width(self->kernel->instructions[open->load].dtype) &&
           ig_have_same_strides(self->kernel, first, access);
}

static void place_in_window(writer *self, int index) {
    const ig_instruction *load = &self->kernel->instructions[index];
    if (!ig_is_near(lane_stride(self, index)) || is_staged(self->body, load)) return;
    int64_t offset = access_of(self->kernel, index)->map.offset;
    window *found = self->windows, *end = found + self->window_count;
    while (found < end && !can_join(self, found, index)) found++;
    if (found == end) self->windows[self->window_count++] = (window){index, offset, offset, 0};
    found->lowest = ig_lesser(found->lowest, offset);
    found->highest = ig_larger(found->highest, offset);
    self->window_of[load->access] = found;
}

/* The offset of a window's first element. With a negative stride the last lane has it. */
static int64_t window_start(const writer *self, const window *span) {
    return span->lowest + ig_lesser(0, lane_stride(self, span->load) * (self->lanes - 1));
}

bool ig_find_byte(const ig_body *body, int index, ig_byte_place *place) {
    const writer *self = body->writer;
    const ig_instruction *load = &self->kernel->instructions[index];
    const window *span = load->op == IG_OP_LOAD ? self->window_of[load->access] : NULL;
    if (!span || ig_width(load->dtype) != 1) return false;
    int64_t first = access_of(self->kernel, index)->map.offset - window_start(self, span);
    *place = (ig_byte_place){span->load, (int)first, (int)lane_stride(self, index)};
    return true;
}

/* Declares a<index>, the array that a window is read from. Only a source can lack margins, and a
 * window stays within it unless it is shifted or some lanes are not live. */
static void write_array(const writer *self, int index, bool shifted) {
    ig_gpu_builder *builder = self->builder;
    int number = access_of(self->kernel, index)->buffer;
    const ig_buffer *buffer = &builder->plan->buffers[number];
    int width = ig_width(self->kernel->instructions[index].dtype);
    ig_phrase last = ig_phrase_of("-1");
    if (buffer->slot < builder->plan->source_count) {
        int64_t count = ig_divide_up(buffer->count * ig_width(buffer->dtype), width);
        last = ig_phrase_of(shifted ? "%s" : "ragged ? %s : -1",
                            ig_index_number(self->layout, count - 1).text);
    }
    ig_line(builder, "const ig_array a%d = {%s, %d, %s};", index,
            ig_buffer_pointer(builder, number, "u8", false).text, width, last.text);
}

/* Wider pieces are fewer loads but more arithmetic. On an H100 stencils gain, and reductions
 * lose. */
static int piece_bytes(const writer *self) { return self->kernel->kind == IG_KERNEL_MAP ? 8 : 4; }

static void write_window(const writer *self, window *span) {
    int index = span->load, width = ig_width(self->kernel->instructions[index].dtype);
    const ig_access *access = access_of(self->kernel, index);
    int64_t start = window_start(self, span), shift = start - access->map.offset;
    int64_t last = span->highest + ig_larger(0, lane_stride(self, index) * (self->lanes - 1));
    int bytes = (int)(last - start + 1) * width, words = (int)ig_divide_up(bytes, 4);
    int alignment = ig_alignment(self->layout, access, shift, width);
    ig_write_position(self->layout, ig_phrase_of("p%d", index).text, "ix", &access->map, shift);
    write_array(self, index, alignment < 4);
    ig_line(self->builder, "u32 w%d[%d] = {0};", index, words + 3);
    if (alignment >= 4)
        ig_line(self->builder, "ig_load_aligned(w%d, %d, a%d, p%d, %d);", index, words, index,
                index, alignment);
    else
        ig_line(self->builder, "ig_load_around(w%d, %d, a%d, p%d, %d);", index, bytes, index, index,
                piece_bytes(self));
    span->shifted_words = alignment < 4 ? words : 0;
}

static const char *iota_type(const ig_instruction *iota) {
    return ig_width(iota->dtype) == 8 ? "u64" : "u32";
}

/* Declares what an instruction needs outside the loop over lanes. */
static void write_declaration(const writer *self, int index) {
    const ig_instruction *instruction = &self->kernel->instructions[index];
    if (instruction->op == IG_OP_CHECK) ig_line(self->builder, "bool bad%d = false;", index);
    if (self->words[index] == IG_FROM_LANES)
        ig_line(self->builder, "u32 o%d[%d];", index, self->lanes);
    if (instruction->access == IG_NONE) return;
    window *span = self->window_of[instruction->access];
    if (span && span->load == index) write_window(self, span);
    if (span || is_staged(self->body, instruction)) return;
    ig_write_position(self->layout, ig_phrase_of("p%d", index).text,
                      instruction->op == IG_OP_IOTA ? iota_type(instruction) : "ix",
                      &access_of(self->kernel, index)->map, 0);
    if (instruction->op == IG_OP_STORE)
        ig_line(self->builder, "%s o%d[%d];",
                ig_width(instruction->dtype) == 1 ? "u32" : ig_bits_type(instruction->dtype), index,
                self->lanes);
}

/* Writes the bits of a LOAD or GATHER. */
static void write_loaded_bits(const writer *self, int index) {
    const ig_instruction *load = &self->kernel->instructions[index];
    const window *span = self->window_of[load->access];
    ig_text *text = &self->builder->source.text;
    if (span) {
        int64_t first = access_of(self->kernel, index)->map.offset - window_start(self, span);
        ig_text_print(text, "ig_element_%s(w%d, %d + lane * %d)",
                      load->dtype == IG_I8 ? "i8" : ig_bits_type(load->dtype), span->load,
                      (int)first, (int)lane_stride(self, index));
    } else if (is_staged(self->body, load)) {
        ig_text_print(text, "%s", self->body->staged[load->access].text);
    } else if (load->op == IG_OP_LOAD && lane_stride(self, index) == 0) {
        ig_text_print(text, "%s[p%d]", pointer_of(self, index).text, index);
    } else {
        ig_phrase position = load->op == IG_OP_LOAD ? lane_position(self->body, index, "ix")
                                                    : ig_indexed_position(self->body, index);
        ig_text_print(text, "%s[live ? %s : 0]", pointer_of(self, index).text, position.text);
    }
}

static void write_value(const writer *self, int index) {
    const ig_instruction *instruction = &self->kernel->instructions[index];
    const char *type = ig_dtype_name(instruction->dtype);
    ig_template *source = &self->builder->source;
    bool widened = ig_is_promoted(self->kernel, instruction);
    bool tapped = self->window_count && ig_write_taps(self->body, index);
    ig_indent(self->builder);
    ig_text_print(&source->text, "const %s v%d = ", widened ? "i32" : type, index);
    if (tapped) {
        ig_text_print(&source->text, "(%s)t%d", widened ? "i32" : type, index);
    } else if (ig_is_expression(instruction)) {
        ig_phrase operands[3];
        for (int i = 0; i < 3 && instruction->operands[i] != IG_NONE; i++)
            operands[i] = ig_operand(self->body, index, i);
        ig_print_expression(source, self->kernel, instruction, operands);
    } else if (instruction->op == IG_OP_IOTA) {
        ig_text_print(&source->text, "(%s)(%s)", type,
                      lane_position(self->body, index, iota_type(instruction)).text);
    } else {
        ig_text_print(&source->text, ig_is_float(instruction->dtype) ? "ig_%s_from_bits(" : "(%s)(",
                      type);
        write_loaded_bits(self, index);
        ig_text_append(&source->text, ")", 1);
    }
    ig_text_append(&source->text, ";\n", 2);
    if (self->words[index] == IG_FROM_LANES)
        ig_line(self->builder, "o%d[lane] = t%d;", index, index);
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
                  ig_alignment(self->layout, access_of(self->kernel, index), 0, width) >= bytes;
    ig_phrase element = ig_phrase_of("o%d[lane]", index);
    if (vector) {
        /* An edge unpacks the same words, so that the lanes need not outlive them. */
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
    if (body->shared_row) ig_line(builder, "IG_BARRIER();");
    if (body->store_guard) ig_line(builder, "if (%s) {", body->store_guard);
    write_store(self, index);
    if (body->store_guard) ig_line(builder, "}");
}

static void write_each(const writer *self, void (*write)(const writer *self, int index)) {
    const ig_stage *stage = self->body->stage;
    for (int i = 0; i < stage->count; i++)
        if (is_chosen(self->body, stage->instructions[i])) write(self, stage->instructions[i]);
}

static void write_all(writer *self) {
    const ig_body *body = self->body;
    int last = self->layout->last;
    for (int i = 0; i < body->stage->count; i++) {
        int index = body->stage->instructions[i];
        if (self->kernel->instructions[index].op == IG_OP_LOAD && is_chosen(body, index))
            place_in_window(self, index);
    }
    ig_find_words(body, self->words);
    if (self->lanes > 1)
        ig_line(self->builder, "const bool whole = !ragged || (c%d >= 0 && c%d + %d <= extent);",
                last, last, self->lanes);
    write_each(self, write_declaration);
    for (const window *span = self->windows; span < self->windows + self->window_count; span++)
        if (span->shifted_words)
            ig_line(self->builder, "ig_shift_into_place(w%d, %d, a%d, p%d, %d);", span->load,
                    span->shifted_words, span->load, span->load, piece_bytes(self));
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
                   .words = ig_gpu_calloc(layout->builder, count * sizeof *self.words)};
    body.writer = &self;
    if (self.words) write_all(&self);
    free(self.words);
}
