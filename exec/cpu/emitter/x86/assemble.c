#include "exec/cpu/emitter/x86/assemble.h"

#include <assert.h>

enum {
    LONGEST_INSTRUCTION = 15,
    ESCAPE = 0x0F,
    REX = 0x40,
    VEX_OF_2 = 0xC5,
    VEX_OF_3 = 0xC4,
    EVEX = 0x62,
};

/* ModRM's mod field, and the values of rm and of SIB's index that name no register. */
enum { NO_DISPLACEMENT, DISPLACEMENT_8, DISPLACEMENT_32, DIRECT };
enum { HAS_SIB = RSP, NO_INDEX = RSP, RIP_RELATIVE = RBP };

static void begin(ig_code_buffer *code) {
    IG_MAKE_ROOM(code->form->space, code->bytes, code->capacity, code->size + LONGEST_INSTRUCTION);
}

static void put(ig_code_buffer *code, int byte) { code->bytes[code->size++] = (uint8_t)byte; }

static void put_number(ig_code_buffer *code, int32_t number, int bytes) {
    for (int k = 0; k < bytes; k++) put(code, number >> 8 * k);
}

static int bit(int number, int place) { return number == IG_NONE ? 0 : number >> place & 1; }

static int pack(int high, int middle, int low) { return high << 6 | (middle & 7) << 3 | (low & 7); }

/* A displacement of one byte counts in `unit`s; with a `unit` of 0 there is none. */
static void put_operands(ig_code_buffer *code, int reg, ig_x86_operand rm, int unit,
                         int immediate_bytes) {
    if (!rm.is_memory) {
        put(code, pack(DIRECT, reg, rm.base));
        return;
    }
    if (rm.base == IG_NONE) {
        put(code, pack(NO_DISPLACEMENT, reg, RIP_RELATIVE));
        put_number(code, rm.displacement - (code->size + 4 + immediate_bytes), 4);
        return;
    }
    int32_t units = unit ? rm.displacement / unit : 0;
    int mod = !rm.displacement && (rm.base & 7) != RIP_RELATIVE           ? NO_DISPLACEMENT
              : units * unit == rm.displacement && units == (int8_t)units ? DISPLACEMENT_8
                                                                          : DISPLACEMENT_32;
    bool has_sib = rm.index != IG_NONE || (rm.base & 7) == HAS_SIB;
    put(code, pack(mod, reg, has_sib ? HAS_SIB : rm.base));
    if (has_sib)
        put(code, pack(__builtin_ctz((unsigned)rm.scale), rm.index == IG_NONE ? NO_INDEX : rm.index,
                       rm.base));
    if (mod == DISPLACEMENT_8) put(code, units);
    if (mod == DISPLACEMENT_32) put_number(code, rm.displacement, 4);
}

/* Both prefixes hold register numbers inverted. `length` is 0 for 16 bytes, 1 for 32, 2 for 64. */
static void put_vex(ig_code_buffer *code, const ig_x86_encoding *encoding, int length, int reg,
                    int vvvv, ig_x86_operand rm) {
    int w = encoding->w == IG_X86_W1, x = bit(rm.index, 3), b = bit(rm.base, 3);
    int last = (~vvvv & 15) << 3 | length << 2 | encoding->prefix;
    if (!w && !x && !b && encoding->map == IG_X86_MAP_0F) {
        put(code, VEX_OF_2);
        put(code, !bit(reg, 3) << 7 | last);
        return;
    }
    put(code, VEX_OF_3);
    put(code, !bit(reg, 3) << 7 | !x << 6 | !b << 5 | encoding->map);
    put(code, w << 7 | last);
}

static void put_evex(ig_code_buffer *code, const ig_x86_encoding *encoding, int length, int reg,
                     int vvvv, ig_x86_operand rm) {
    int x = rm.is_memory ? bit(rm.index, 3) : bit(rm.base, 4);
    put(code, EVEX);
    put(code,
        !bit(reg, 3) << 7 | !x << 6 | !bit(rm.base, 3) << 5 | !bit(reg, 4) << 4 | encoding->map);
    put(code, (encoding->w != IG_X86_W0) << 7 | (~vvvv & 15) << 3 | 1 << 2 | encoding->prefix);
    put(code, length << 5 | !bit(vvvv, 4) << 3);
}

void ig_x86_put_vector(ig_code_buffer *code, int instruction, int reg, int vvvv, ig_x86_operand rm,
                       int immediate) {
    const ig_x86_encoding *encoding = &ig_x86_encodings[instruction];
    int flags = encoding->flags, bytes = code->form->vector_bytes;
    bool is_evex = bytes == 64 && flags & IG_X86_EVEX;
    int length = flags & IG_X86_XMM ? 0 : flags & IG_X86_YMM ? 1 : bytes / 32;
    int immediate_bytes = flags & IG_X86_IMMEDIATE || encoding->operands == IG_X86_BLEND;
    assert(is_evex || (flags & IG_X86_VEX && length < 2));
    assert(!(flags & (rm.is_memory ? IG_X86_NO_MEMORY : IG_X86_ONLY_MEMORY)));
    if (encoding->operands == IG_X86_VM) reg = encoding->extension;
    if (encoding->operands == IG_X86_RM || encoding->operands == IG_X86_MR) vvvv = 0;
    begin(code);
    (is_evex ? put_evex : put_vex)(code, encoding, length, reg, vvvv, rm);
    put(code, encoding->opcode);
    put_operands(code, reg, rm, !is_evex ? 1 : flags & IG_X86_PARTIAL ? 0 : bytes, immediate_bytes);
    put_number(code, immediate, immediate_bytes);
}

void ig_x86_put_general(ig_code_buffer *code, ig_x86_general instruction, int reg,
                        ig_x86_operand rm, int32_t immediate) {
#define GENERAL(name, mnemonic, ...) {__VA_ARGS__},
    static const struct general {
        int opcode, extension, bits, immediate_bytes;
    } encodings[] = {IG_X86_GENERAL(GENERAL)};
    const struct general *encoding = &encodings[instruction];
    if (encoding->extension != IG_NONE) reg = encoding->extension;
    int rex =
        (encoding->bits == 64) << 3 | bit(reg, 3) << 2 | bit(rm.index, 3) << 1 | bit(rm.base, 3);
    begin(code);
    if (rex) put(code, REX | rex);
    if (encoding->opcode >> 8) put(code, ESCAPE);
    put(code, encoding->opcode);
    put_operands(code, reg, rm, 1, encoding->immediate_bytes);
    put_number(code, immediate, encoding->immediate_bytes);
}

int ig_x86_put_fixed(ig_code_buffer *code, ig_x86_fixed instruction) {
#define FIXED(name, mnemonic, ...) {sizeof((uint8_t[]){__VA_ARGS__}), {__VA_ARGS__}},
    static const struct { uint8_t size, bytes[6]; } encodings[] = {IG_X86_FIXED(FIXED)};
    begin(code);
    for (int k = 0; k < encodings[instruction].size; k++)
        put(code, encodings[instruction].bytes[k]);
    return code->size;
}

void ig_x86_aim(ig_code_buffer *code, int jump, int target) {
    int32_t displacement = target - jump;
    memcpy(&code->bytes[jump - 4], &displacement, sizeof displacement);
}
