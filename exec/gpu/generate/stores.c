#include "exec/gpu/generate/stores.h"

enum { SATURATING_PACKS = 75 }; /* the compute capability from which there is such an instruction */

/* In the source, out3 holds the elements of access 3 and of any interleaved with it, in the order
 * of memory, and s3 holds them as words. */
typedef struct store {
    const ig_instruction *instruction;
    const ig_access *access;
    ig_interleaving all;
    int width;
    int words, piece_words; /* in all, and in each access; 0 if lanes are stored one by one */
} store;

static store store_at(const ig_body *body, int index) {
    const ig_gpu_layout *layout = body->layout;
    const ig_instruction *instruction = &layout->kernel->instructions[index];
    store self = {.instruction = instruction,
                  .access = &layout->kernel->accesses[instruction->access],
                  .all = {1, instruction->access},
                  .width = ig_width(instruction->dtype)};
    int bytes = ig_lanes_of(body) * self.width;
    if (ig_lanes_of(body) == 1 || bytes < 4) return self;
    self.piece_words = ig_stored_piece(layout->kernel, layout->grid, instruction) / 4;
    if (!self.piece_words) return self;
    self.all = ig_interleaving_of(layout->kernel, instruction->access);
    self.words = self.all.count * bytes / 4;
    return self;
}

static bool is_first(const store *self) { return self->instruction->access == self->all.first; }

ig_store_source ig_store_source_of(const ig_body *body, int index) {
    store self = store_at(body, index);
    int operand = self.instruction->operands[0];
    if (!self.words || self.all.count > 1 || self.width > 2) return IG_STORES_LANES;
    if (self.width == 1 && body->forms[operand].word_source == IG_FROM_WORDS)
        return IG_STORES_WORDS;
    return body->forms[operand].can_pair ? IG_STORES_PAIRS : IG_STORES_LANES;
}

void ig_declare_store(const ig_body *body, int index) {
    store self = store_at(body, index);
    if (!is_first(&self)) return;
    ig_write_access_position(body->layout, ig_phrase_of("p%d", index).text, "ix", self.access, 0);
    if (ig_store_source_of(body, index) == IG_STORES_LANES)
        ig_line(body->layout->builder, "%s out%d[%d];",
                self.width == 1 ? "u32" : ig_bits_type(self.instruction->dtype), self.all.first,
                self.all.count * ig_lanes_of(body));
}

/* Whether all the bytes of a vector are SATURATEs, which packing can do. */
static bool packs_saturating(const ig_body *body, const store *self) {
    const ig_kernel *kernel = body->layout->kernel;
    if (!self->words || self->width != 1 ||
        body->layout->builder->traits->architecture < SATURATING_PACKS)
        return false;
    for (int i = 0; i < body->stage->count; i++) {
        const ig_instruction *own = &kernel->instructions[body->stage->instructions[i]];
        if (own->op != IG_OP_STORE ||
            store_at(body, body->stage->instructions[i]).all.first != self->all.first)
            continue;
        const ig_instruction *value = ig_operand_of(kernel, own, 0);
        if (value->op != IG_OP_SATURATE || value->dtype != self->instruction->dtype ||
            !ig_is_in_stage(body, own->operands[0]))
            return false;
    }
    return true;
}

void ig_keep_stored_lane(const ig_body *body, int index) {
    store self = store_at(body, index);
    if (ig_store_source_of(body, index) != IG_STORES_LANES) return;
    ig_dtype dtype = self.instruction->dtype;
    int64_t lowest = body->layout->kernel->accesses[self.all.first].map.offset;
    ig_phrase bits =
        ig_operand(body, packs_saturating(body, &self) ? self.instruction->operands[0] : index, 0);
    if (ig_is_float(dtype))
        bits = ig_phrase_of("ig_%s_to_bits(%s)", ig_dtype_name(dtype), bits.text);
    ig_line(body->layout->builder, "out%d[%d + lane * %d] = %s;", self.all.first,
            (int)(self.access->map.offset - lowest), self.all.count, bits.text);
}

static void write_packing(const ig_body *body, const store *self, ig_store_source source) {
    int operand = self->instruction->operands[0], bits = 8 * self->width;
    ig_phrase word = ig_phrase_of("ig_word_%d(out%d, i)", bits, self->all.first);
    if (packs_saturating(body, self))
        word = ig_phrase_of("ig_saturated_word_%s(out%d + 4 * i)",
                            ig_dtype_name(self->instruction->dtype), self->all.first);
    if (source == IG_STORES_PAIRS)
        word = ig_phrase_of("ig_word_of_pairs_%d(h%d, i)", bits, operand);
    if (source == IG_STORES_WORDS) word = ig_phrase_of("x%d[i]", operand);
    ig_line(body->layout->builder, "u32 s%d[%d];", self->all.first, self->words);
    ig_line(body->layout->builder, "IG_UNROLL for (int i = 0; i < %d; i++) s%d[i] = %s;",
            self->words, self->all.first, word.text);
}

/* A partial vector is unpacked from the words, so that the lanes need no registers. */
static void write_each_lane(const ig_body *body, const store *self, int index) {
    const ig_gpu_layout *layout = body->layout;
    ig_phrase position = ig_phrase_of("p%d", index);
    if (ig_lanes_of(body) > 1)
        position = ig_lane_position(layout, position.text, "ix", &self->access->map);
    ig_begin_lanes(body);
    for (int k = 0; k < self->all.count; k++) {
        ig_phrase element = ig_phrase_of("out%d[lane]", self->all.first);
        if (self->words)
            element = ig_phrase_of("ig_element_u%d(s%d, %d + lane * %d)", 8 * self->width,
                                   self->all.first, k, self->all.count);
        ig_line(layout->builder, "if (live) %s[%s + %d] = %s;",
                ig_pointer_of(layout, self->instruction).text, position.text, k, element.text);
    }
    ig_line(layout->builder, "}");
}

/* A tile in shared memory has room for whole vectors. */
void ig_write_store(const ig_body *body, int index) {
    const ig_gpu_layout *layout = body->layout;
    store self = store_at(body, index);
    if (!is_first(&self)) return;
    if (!self.words) {
        write_each_lane(body, &self, index);
        return;
    }
    bool is_shared = ig_is_shared(layout, self.access);
    write_packing(body, &self, ig_store_source_of(body, index));
    if (!is_shared) ig_line(layout->builder, "if (whole) {");
    for (int word = 0; word < self.words; word += self.piece_words)
        ig_line(layout->builder, "((%s u32x%d *)(%s + p%d))[%d] = ig_pack_%d(s%d + %d);",
                ig_space_of_access(layout, self.access), self.piece_words,
                ig_pointer_of(layout, self.instruction).text, index, word / self.piece_words,
                self.piece_words, self.all.first, word);
    if (is_shared) return;
    ig_line(layout->builder, "} else {");
    write_each_lane(body, &self, index);
    ig_line(layout->builder, "}");
}
