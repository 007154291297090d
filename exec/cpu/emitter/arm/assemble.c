#include "exec/cpu/emitter/arm/assemble.h"

#include <assert.h>

enum { WORD = 4, REGISTER_MASK = 31, IMMEDIATE_LIMIT = 1 << 12, PLDL2KEEP = 2 };

static const uint32_t branches[] = {
    [ARM_B] = 0x14000000, [ARM_B_LT] = 0x5400000B, [ARM_B_GE] = 0x5400000A};

static uint32_t word_at(const ig_code_buffer *code, int place) {
    uint32_t word;
    memcpy(&word, &code->bytes[place], WORD);
    return word;
}

static void put(ig_code_buffer *code, uint32_t word) {
    IG_MAKE_ROOM(code->form->space, code->bytes, code->capacity, code->size + WORD);
    memcpy(&code->bytes[code->size], &word, WORD);
    code->size += WORD;
}

/* A negative number is cut to the field's bits. */
static uint32_t field(int32_t number, int bits, int place) {
    return ((uint32_t)number & ((1U << bits) - 1)) << place;
}

static bool fits_signed(int32_t number, int bits) {
    return number >= -(1 << (bits - 1)) && number < 1 << (bits - 1);
}

static uint32_t registers(int d, int n, int m) {
    return field(d, 5, 0) | field(n, 5, 5) | field(m, 5, 16);
}

static int size_of(int bytes) { return __builtin_ctz((unsigned)bytes); }

/* The place of the lane's first byte is spread over Q, S and size. */
static uint32_t lane_fields(int width, int lane) {
    static const uint32_t opcodes[] = {0, 0x4000, 0x8000, 0x8400};
    return opcodes[size_of(width)] | field(lane * width, 3, 10) | field(lane * width / 8, 1, 30);
}

static uint32_t immediate_fields(const ig_arm_encoding *encoding, int width, int number) {
    switch (encoding->format) {
    case IG_ARM_SIZED: return field(size_of(width), 2, 22);
    case IG_ARM_FLOAT: return field(2 * width > encoding->widths, 1, 22);
    case IG_ARM_LEFT: return field(8 * width + number, 7, 16);
    case IG_ARM_RIGHT: return field(16 * width - number, 7, 16);
    case IG_ARM_EXTRACT: return field(number, 4, 11);
    case IG_ARM_ELEMENT: return field((2 * number + 1) * width, 5, 16);
    case IG_ARM_STRUCTURE: return field(size_of(width), 2, 10);
    case IG_ARM_LANE: return lane_fields(width, number);
    default: return 0;
    }
}

void ig_arm_put_vector(ig_code_buffer *code, int instruction, int immediate, int d, int n, int m) {
    const ig_arm_encoding *encoding = &ig_arm_encodings[instruction];
    int width = ig_immediate_width(immediate);
    assert(encoding->format == IG_ARM_FIXED || encoding->widths & width);
    put(code, encoding->opcode | registers(d, n, m) |
                  immediate_fields(encoding, width, ig_immediate_number(immediate)));
}

void ig_arm_put_general(ig_code_buffer *code, ig_arm_general instruction, int d, int n, int m,
                        int extra) {
    static const uint32_t opcodes[] = {
        [ARM_ADD_X] = 0x8B000000,  [ARM_SUB_X] = 0xCB000000,  [ARM_MADD_X] = 0x9B000000,
        [ARM_MSUB_X] = 0x9B008000, [ARM_UBFM_X] = 0xD3400000, [ARM_ADR_X] = 0x10000000,
        [ARM_BTI_C] = 0xD503245F,  [ARM_RET] = 0xD65F03C0};
    put(code, opcodes[instruction] | registers(d, n, m) | field(extra, 6, 10));
}

void ig_arm_put_constant(ig_code_buffer *code, int d, int32_t constant) {
    static const uint32_t movz = 0xD2800000, movn = 0x92800000, movk_of_second = 0xF2A00000;
    int32_t magnitude = constant < 0 ? ~constant : constant;
    put(code, (constant < 0 ? movn : movz) | field(magnitude, 16, 5) | field(d, 5, 0));
    if (magnitude >> 16) put(code, movk_of_second | field(constant >> 16, 16, 5) | field(d, 5, 0));
}

void ig_arm_put_sum(ig_code_buffer *code, int d, int n, int32_t constant) {
    static const uint32_t add = 0x91000000, sub = 0xD1000000, shifted = 1 << 22;
    if (constant <= -IMMEDIATE_LIMIT * IMMEDIATE_LIMIT ||
        constant >= IMMEDIATE_LIMIT * IMMEDIATE_LIMIT) {
        ig_arm_put_constant(code, IG_ARM_SPARE, constant);
        ig_arm_put_general(code, ARM_ADD_X, d, n, IG_ARM_SPARE, 0);
        return;
    }
    uint32_t opcode = constant < 0 ? sub : add;
    int32_t magnitude = constant < 0 ? -constant : constant, high = magnitude / IMMEDIATE_LIMIT;
    if (high) {
        put(code, opcode | shifted | field(high, 12, 10) | registers(d, n, 0));
        n = d;
    }
    if (magnitude % IMMEDIATE_LIMIT || n != d)
        put(code, opcode | field(magnitude, 12, 10) | registers(d, n, 0));
}

void ig_arm_put_comparison(ig_code_buffer *code, int n, int32_t constant) {
    static const uint32_t with_immediate = 0xF1000000, with_register = 0xEB000000;
    if (constant >= 0 && constant < IMMEDIATE_LIMIT) {
        put(code, with_immediate | field(constant, 12, 10) | registers(IG_ARM_ZERO, n, 0));
        return;
    }
    ig_arm_put_constant(code, IG_ARM_SPARE, constant);
    put(code, with_register | registers(IG_ARM_ZERO, n, IG_ARM_SPARE));
}

/* The access with no register for its data; 0 if the offset fits neither of its forms. */
static uint32_t access_word(ig_arm_access access, int bytes, int base, int32_t offset) {
    static const uint32_t opcodes[] = {[ARM_LOAD] = 0x38400000,
                                       [ARM_STORE] = 0x38000000,
                                       [ARM_LOAD_VECTOR] = 0x3C400000,
                                       [ARM_STORE_VECTOR] = 0x3C000000,
                                       [ARM_PREFETCH] = 0x38800000 | PLDL2KEEP},
                          scaled = 1 << 24;
    uint32_t word = opcodes[access] | field(size_of(bytes), 2, 30) | field(bytes == 16, 1, 23) |
                    registers(0, base, 0);
    if (offset >= 0 && offset % bytes == 0 && offset / bytes < IMMEDIATE_LIMIT)
        return word | scaled | field(offset / bytes, 12, 10);
    return fits_signed(offset, 9) ? word | field(offset, 9, 12) : 0;
}

/* A pair may not load one register twice, and the first load must have left the base as it was. */
static bool pair_with_last(ig_code_buffer *code, ig_arm_access access, int bytes, int reg, int base,
                           int32_t offset) {
    if (code->size == code->last_label || access == ARM_PREFETCH || bytes < 8 || offset % bytes ||
        !fits_signed(offset / bytes - 1, 7))
        return false;
    uint32_t last = word_at(code, code->size - WORD);
    int first = (int)(last & REGISTER_MASK);
    bool loads = access == ARM_LOAD || access == ARM_LOAD_VECTOR;
    if (last - (uint32_t)first != access_word(access, bytes, base, offset - bytes) ||
        (loads && first == reg) || (access == ARM_LOAD && first == base))
        return false;
    uint32_t opcode = access < ARM_LOAD_VECTOR ? 0xA9000000 : bytes == 8 ? 0x6D000000 : 0xAD000000;
    code->size -= WORD;
    put(code, opcode | field(loads, 1, 22) | field(offset / bytes - 1, 7, 15) | field(reg, 5, 10) |
                  registers(first, base, 0));
    return true;
}

void ig_arm_put_access(ig_code_buffer *code, ig_arm_access access, int bytes, int reg, int base,
                       int32_t offset) {
    if (pair_with_last(code, access, bytes, reg, base, offset)) return;
    uint32_t word = access_word(access, bytes, base, offset);
    if (!word) {
        ig_arm_put_sum(code, IG_ARM_SPARE, base, offset);
        word = access_word(access, bytes, IG_ARM_SPARE, 0);
    }
    put(code, word | registers(reg, 0, 0));
}

int ig_arm_put_branch(ig_code_buffer *code, ig_arm_branch branch) {
    put(code, branches[branch]);
    return code->size - WORD;
}

void ig_arm_aim(ig_code_buffer *code, int branch, int target) {
    uint32_t word = word_at(code, branch);
    int distance = (target - branch) / WORD, bits = word == branches[ARM_B] ? 26 : 19;
    if (!fits_signed(distance, bits)) longjmp(code->form->space->out_of_memory, 1);
    word |= field(distance, bits, word == branches[ARM_B] ? 0 : 5);
    memcpy(&code->bytes[branch], &word, WORD);
}
