/* Every row of the x86 tables, with every kind of operand, decodes as what it names. */
#include <strings.h>

#include "exec/cpu/emitter/x86/assemble.h"
#include "tests/exec/cpu/emitter/decoder.h"
#include "tests/support/tool.h"

enum { START = 128, MASK_REGISTERS = 8, GENERAL_REGISTERS = 16, MOST_ADDRESSES = 4096 };

typedef ZydisDisassembledInstruction instruction;

static uint8_t bytes[2 * START];
static ig_vector_form form;
static ig_x86_operand addresses[MOST_ADDRESSES];
static int address_count;

/* The bytes before START stand for literals. */
static ig_code_buffer new_code(void) {
    return (ig_code_buffer){.form = &form, .bytes = bytes, .size = START, .capacity = sizeof bytes};
}

static instruction decode_whole(const ig_code_buffer *code, const char *name) {
    instruction decoded = decode(bytes, (size_t)code->size, START);
    const char *mnemonic = ZydisMnemonicGetString(decoded.info.mnemonic);
    size_t letters = strcspn(name, "_");
    if (strlen(mnemonic) != letters || strncasecmp(mnemonic, name, letters) != 0)
        fail_msg("%s decodes as `%s`", name, decoded.text);
    assert_of(&decoded, decoded.info.length == code->size - START);
    return decoded;
}

/* A displacement of one byte counts in bytes, or under EVEX in operands of up to 64 bytes. */
static int list_addresses(void **state) {
    (void)state;
    static const int32_t units[] = {-129, -128, -1, 1, 127, 128};
    for (int base = 0; base < GENERAL_REGISTERS; base++) {
        addresses[address_count++] = ig_x86_memory(base, 0);
        addresses[address_count++] = ig_x86_memory(base, base % 2 ? INT32_MIN : INT32_MAX);
        for (int unit = 1; unit <= 64; unit *= 2)
            for (size_t k = 0; k < COUNT_OF(units); k++)
                addresses[address_count++] = ig_x86_memory(base, units[k] * unit);
        for (int index = 0; index < GENERAL_REGISTERS; index++)
            for (int scale = 1; scale <= 8 && index != RSP; scale *= 2)
                addresses[address_count++] =
                    (ig_x86_operand){true, base, index, scale, (index + scale) % 3 * 64};
    }
    for (int literal = 0; literal < START; literal += 32)
        addresses[address_count++] = ig_x86_memory(IG_NONE, literal);
    return 0;
}

static bool is_register(const ZydisDecodedOperand *operand, int number) {
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
           ZydisRegisterGetId(operand->reg.value) == number;
}

static ZydisRegister pointer_register(int number) {
    return number == IG_NONE ? ZYDIS_REGISTER_NONE
                             : ZydisRegisterEncode(ZYDIS_REGCLASS_GPR64, (ZyanU8)number);
}

static void assert_rm(const instruction *decoded, const ZydisDecodedOperand *got,
                      ig_x86_operand rm) {
    if (!rm.is_memory) {
        assert_of(decoded, is_register(got, rm.base));
        return;
    }
    assert_of(decoded, got->type == ZYDIS_OPERAND_TYPE_MEMORY);
    assert_of(decoded, got->mem.index == pointer_register(rm.index));
    assert_of(decoded, rm.index == IG_NONE || got->mem.scale == rm.scale);
    if (rm.base == IG_NONE) {
        assert_of(decoded, got->mem.base == ZYDIS_REGISTER_RIP);
        assert_of(decoded, target_of(decoded, got) == (uint64_t)rm.displacement);
    } else {
        assert_of(decoded, got->mem.base == pointer_register(rm.base));
        assert_of(decoded, got->mem.disp.value == rm.displacement);
    }
}

typedef struct fields {
    int reg, vvvv;
    ig_x86_operand rm;
    int32_t immediate;
} fields;

static bool is_immediate(const ZydisDecodedOperand *got, int32_t immediate) {
    return got->type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
           (got->size == 8 ? (uint8_t)got->imm.value.u == (uint8_t)immediate
                           : (int32_t)got->imm.value.u == immediate);
}

/* `letters` has one for each operand, in Intel's order: R, V or M for those fields, I for the
 * immediate, and B for the register in its upper half. Returns the M operand. */
static const ZydisDecodedOperand *assert_operands(const instruction *decoded, const char *letters,
                                                  fields put) {
    const ZydisDecodedOperand *rm = NULL, *got = decoded->operands;
    for (; got < decoded->operands + decoded->info.operand_count_visible; got++) {
        if (got->encoding == ZYDIS_OPERAND_ENCODING_MASK) continue;
        switch (*letters++) {
        case 'R': assert_of(decoded, is_register(got, put.reg)); break;
        case 'V': assert_of(decoded, is_register(got, put.vvvv)); break;
        case 'B': assert_of(decoded, is_register(got, put.immediate >> 4)); break;
        case 'I': assert_of(decoded, is_immediate(got, put.immediate)); break;
        case 'M': assert_rm(decoded, rm = got, put.rm); break;
        default: fail_msg("`%s` has too many operands", decoded->text);
        }
    }
    assert_string_equal(letters, "");
    return rm;
}

static void assert_flags(const instruction *decoded, int row) {
    int flags = ig_x86_encodings[row].flags;
    int length = flags & IG_X86_XMM ? 16 : flags & IG_X86_YMM ? 32 : form.vector_bytes;
    const ZydisDecodedOperand *first = decoded->operands;
    bool to_mask = first->type == ZYDIS_OPERAND_TYPE_REGISTER &&
                   ZydisRegisterGetClass(first->reg.value) == ZYDIS_REGCLASS_MASK;
    bool writes = first->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
    bool reads = first->actions & ZYDIS_OPERAND_ACTION_MASK_READ;
    assert_of(decoded,
              decoded->info.encoding == (form.vector_bytes == 64 ? ZYDIS_INSTRUCTION_ENCODING_EVEX
                                                                 : ZYDIS_INSTRUCTION_ENCODING_VEX));
    assert_of(decoded, decoded->info.avx.vector_length == 8 * length);
    assert_of(decoded, !decoded->info.raw.evex.aaa || form.vector_bytes < 64);
    assert_of(decoded, (to_mask && writes) == !!(flags & IG_X86_TO_MASK));
    assert_of(decoded, (reads && writes) == ig_x86_instructions[row].is_tied);
}

static instruction check_vector(int row, fields put) {
    static const char *const orders[] = {
        [IG_X86_RM] = "RM",      [IG_X86_RVM] = "RVM", [IG_X86_TIED] = "RVM",
        [IG_X86_BLEND] = "RVMB", [IG_X86_VM] = "VM",   [IG_X86_MR] = "MR"};
    const ig_x86_encoding *encoding = &ig_x86_encodings[row];
    ig_code_buffer code = new_code();
    ig_x86_put_vector(&code, row, put.reg, put.vvvv, put.rm, put.immediate);
    instruction decoded = decode_whole(&code, ig_x86_instructions[row].name);
    char letters[8];
    snprintf(letters, sizeof letters, "%s%s", orders[encoding->operands],
             encoding->flags & IG_X86_IMMEDIATE ? "I" : "");
    const ZydisDecodedOperand *rm = assert_operands(&decoded, letters, put);
    assert_flags(&decoded, row);
    if (put.rm.is_memory)
        assert_of(&decoded,
                  (rm->size < 8 * form.vector_bytes) == !!(encoding->flags & IG_X86_PARTIAL));
    return decoded;
}

/* How many registers a field of the row can name. */
static int registers_for(int row, ZydisOperandEncoding field) {
    bool in_memory = ig_x86_encodings[row].flags & IG_X86_ONLY_MEMORY;
    instruction decoded =
        check_vector(row, (fields){.rm = in_memory ? *addresses : ig_x86_register(0)});
    for (const ZydisDecodedOperand *got = decoded.operands;
         got < decoded.operands + decoded.info.operand_count_visible; got++) {
        if (got->encoding != field || got->type != ZYDIS_OPERAND_TYPE_REGISTER) continue;
        ZydisRegisterClass class = ZydisRegisterGetClass(got->reg.value);
        if (class == ZYDIS_REGCLASS_MASK) return MASK_REGISTERS;
        assert_of(&decoded, class >= ZYDIS_REGCLASS_XMM && class <= ZYDIS_REGCLASS_ZMM);
    }
    return form.vector_bytes / 2;
}

static void check_vector_row(int row) {
    int flags = ig_x86_encodings[row].flags, vvvvs = form.vector_bytes / 2;
    int regs = registers_for(row, ZYDIS_OPERAND_ENCODING_MODRM_REG);
    int rms = registers_for(row, ZYDIS_OPERAND_ENCODING_MODRM_RM);
    for (int k = 0; k < regs * rms && !(flags & IG_X86_ONLY_MEMORY); k++)
        check_vector(row, (fields){k % regs, (k + 3 * (k / regs)) % vvvvs,
                                   ig_x86_register(k / regs), k * 37 % 256});
    for (int k = 0; k < address_count && !(flags & IG_X86_NO_MEMORY); k++)
        check_vector(row, (fields){k % regs, k / 3 % vvvvs, addresses[k], k * 37 % 256});
}

static void check_vector_rows(int prefix, int vector_bytes) {
    form.vector_bytes = vector_bytes;
    for (int row = X86_NONE + 1; row < X86_INSTRUCTION_COUNT; row++) {
        assert_true(ig_x86_encodings[row].flags & (IG_X86_VEX | IG_X86_EVEX));
        if (ig_x86_encodings[row].flags & prefix) check_vector_row(row);
    }
}

static void vector_instructions_with_vex(void **state) {
    (void)state;
    check_vector_rows(IG_X86_VEX, 32);
}

static void vector_instructions_with_evex(void **state) {
    (void)state;
    check_vector_rows(IG_X86_EVEX, 64);
}

#define GENERAL(name, mnemonic, opcode, extension, bits, immediate_bytes)                          \
    {#name, #mnemonic, bits, immediate_bytes},
static const struct general_row {
    const char *name, *mnemonic;
    int bits, immediate_bytes;
} general_rows[] = {IG_X86_GENERAL(GENERAL)};

/* The size that the row's name gives its M operand, as in MOV_M8_I, or 0. */
static long named_bits(const char *name) { return strtol(strstr(name, "_M") + 2, NULL, 10); }

static bool is_prefetch(const struct general_row *row) { return strstr(row->mnemonic, "prefetch"); }

static void check_general(ig_x86_general number, fields put) {
    const struct general_row *row = &general_rows[number];
    ig_code_buffer code = new_code();
    ig_x86_put_general(&code, number, put.reg, put.rm, put.immediate);
    instruction decoded = decode_whole(&code, row->mnemonic);
    char letters[4] = "", *letter = letters;
    for (const char *at = row->name; (at = strchr(at, '_'));) *letter++ = *++at;
    const ZydisDecodedOperand *rm = assert_operands(&decoded, letters, put);
    bool on_stack = number == X86_PUSH_M || number == X86_POP_M;
    long bits = named_bits(row->name) ? named_bits(row->name) : on_stack ? 64 : row->bits;
    assert_of(&decoded, rm->size == bits || is_prefetch(row));
    assert_of(&decoded, *letters != 'R' || decoded.operands->size == row->bits);
    assert_of(&decoded, decoded.info.raw.imm->size == 8 * row->immediate_bytes);
}

/* LEA and prefetches take only memory, and the emitter keeps no bytes in registers. */
static void general_instructions(void **state) {
    (void)state;
    static const int32_t immediates[] = {0, 1, -1, 127, 128, -129, INT32_MAX, INT32_MIN, 0x1020304};
    for (ig_x86_general row = 0; row < COUNT_OF(general_rows); row++) {
        bool takes_registers = row != X86_LEA_R_M && !is_prefetch(&general_rows[row]) &&
                               named_bits(general_rows[row].name) != 8;
        int count = address_count + takes_registers * GENERAL_REGISTERS * GENERAL_REGISTERS;
        for (int k = 0; k < count; k++)
            check_general(
                row, (fields){.reg = k % GENERAL_REGISTERS,
                              .rm = k < address_count
                                        ? addresses[k]
                                        : ig_x86_register((k - address_count) / GENERAL_REGISTERS),
                              .immediate = immediates[k % (int)COUNT_OF(immediates)]});
    }
}

static void fixed_instructions_and_jumps(void **state) {
    (void)state;
#define FIXED(name, mnemonic, ...) #mnemonic,
    static const char *const mnemonics[] = {IG_X86_FIXED(FIXED)};
    for (ig_x86_fixed row = 0; row < COUNT_OF(mnemonics); row++)
        for (int target = 0; target < 100000; target = 3 * target + 1) {
            ig_code_buffer code = new_code();
            int end = ig_x86_put_fixed(&code, row);
            bool jumps = *mnemonics[row] == 'j';
            if (jumps) ig_x86_aim(&code, end, target);
            instruction decoded = decode_whole(&code, mnemonics[row]);
            assert_of(&decoded, decoded.info.operand_count_visible == jumps);
            if (jumps) assert_int_equal(target_of(&decoded, decoded.operands), target);
        }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(vector_instructions_with_vex),
                                       cmocka_unit_test(vector_instructions_with_evex),
                                       cmocka_unit_test(general_instructions),
                                       cmocka_unit_test(fixed_instructions_and_jumps)};
    return cmocka_run_group_tests(tests, list_addresses, NULL);
}
