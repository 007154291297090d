/* Whole emitted functions decode from start to end, keep to their instruction set and to the
 * calling convention, and address nothing of their own that they do not have. */
#include "exec/cpu/emitter/instruction_set.h"
#include "tests/exec/cpu/emitter/corpus.h"
#include "tests/exec/cpu/emitter/decoder.h"
#include "tests/support/tool.h"

typedef ZydisDisassembledInstruction instruction;

typedef struct function {
    const ig_instruction_set *set;
    ig_emitted emitted;
    size_t entry;
    bool *starts, *targets; /* by byte: whether an instruction starts there, and a jump ends */
    ZydisRegister pushed[16];
    int depth;
} function;

static int functions_checked;

static bool is_in_set(const function *self, const instruction *decoded) {
    switch (decoded->info.meta.isa_ext) {
    case ZYDIS_ISA_EXT_BASE:
    case ZYDIS_ISA_EXT_CET:
    case ZYDIS_ISA_EXT_AVX:
    case ZYDIS_ISA_EXT_AVX2: return true;
    case ZYDIS_ISA_EXT_SSE: return decoded->info.meta.category == ZYDIS_CATEGORY_PREFETCH;
    case ZYDIS_ISA_EXT_AVX512EVEX:
    case ZYDIS_ISA_EXT_AVX512VEX: return self->set->vector_bytes == 64;
    default: return false;
    }
}

/* RDI points at the arguments throughout. */
static bool may_write(const function *self, ZydisRegister part) {
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part);
    for (int k = 0; k < self->depth; k++)
        if (self->pushed[k] == whole) return true;
    return !(whole >= ZYDIS_REGISTER_RBX && whole <= ZYDIS_REGISTER_RBP) &&
           !(whole >= ZYDIS_REGISTER_R12 && whole <= ZYDIS_REGISTER_R15) &&
           whole != ZYDIS_REGISTER_RDI;
}

static void check_operand(function *self, const instruction *decoded,
                          const ZydisDecodedOperand *operand) {
    bool writes = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
    bool in_memory = operand->type == ZYDIS_OPERAND_TYPE_MEMORY;
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
        assert_of(decoded, !writes || may_write(self, operand->reg.value));
    } else if (in_memory && operand->mem.base == ZYDIS_REGISTER_RIP) {
        assert_of(decoded, !writes && target_of(decoded, operand) < self->entry &&
                               target_of(decoded, operand) + operand->size / 8 <= self->entry);
    } else if (in_memory && operand->mem.base == ZYDIS_REGISTER_RDI) {
        int64_t offset = operand->mem.disp.value;
        assert_of(decoded,
                  offset >= 0 && offset + operand->size / 8 <= self->emitted.argument_bytes);
    } else if (!in_memory && operand->imm.is_relative) {
        assert_of(decoded, target_of(decoded, operand) < self->emitted.page_bytes);
        self->targets[target_of(decoded, operand)] = true;
    }
}

static void check_instruction(function *self, const instruction *decoded) {
    assert_of(decoded, is_in_set(self, decoded));
    for (int k = 0; k < decoded->info.operand_count_visible; k++)
        check_operand(self, decoded, &decoded->operands[k]);
    if (decoded->info.mnemonic == ZYDIS_MNEMONIC_PUSH) {
        assert_of(decoded, self->depth < (int)COUNT_OF(self->pushed));
        self->pushed[self->depth++] = decoded->operands->reg.value;
    }
    if (decoded->info.mnemonic == ZYDIS_MNEMONIC_POP)
        assert_of(decoded,
                  self->depth && self->pushed[--self->depth] == decoded->operands->reg.value);
}

/* Returns where the code ends. */
static size_t check_instructions(function *self) {
    ZydisMnemonic before = ZYDIS_MNEMONIC_INVALID, last = ZYDIS_MNEMONIC_INVALID;
    size_t offset = self->entry;
    while (last != ZYDIS_MNEMONIC_RET) {
        instruction decoded = decode(self->emitted.pages, self->emitted.page_bytes, offset);
        before = last, last = decoded.info.mnemonic;
        assert_of(&decoded, (last == ZYDIS_MNEMONIC_ENDBR64) == (offset == self->entry));
        check_instruction(self, &decoded);
        self->starts[offset] = true;
        offset += decoded.info.length;
    }
    assert_int_equal(before, ZYDIS_MNEMONIC_VZEROUPPER);
    assert_int_equal(self->depth, 0);
    return offset;
}

static void check_function(const ig_instruction_set *set, const ig_nest *nest) {
    function self = {.set = set};
    assert_int_equal(ig_emit_nest(set, nest, &self.emitted), IG_EMITTED);
    const uint8_t *bytes = self.emitted.pages;
    size_t size = self.emitted.page_bytes;
    self.entry = (uintptr_t)self.emitted.call - (uintptr_t)bytes;
    self.starts = memset(resize(NULL, size, 2), 0, 2 * size);
    self.targets = self.starts + size;
    size_t end = check_instructions(&self);
    for (size_t offset = 0; offset < size; offset++)
        if ((self.targets[offset] && !self.starts[offset]) || (offset >= end && bytes[offset]))
            fail_msg("byte %zu starts no instruction of the function", offset);
    free(self.starts);
    ig_free_emitted(&self.emitted);
    functions_checked++;
}

static void check_kernel(const ig_bytecode *interpreted, const ig_bytecode *hot) {
    (void)interpreted;
    for (const ig_native_code *code = hot->natives; code && hot->set->isa <= IG_ISA_AVX512;
         code = code->next)
        check_function(hot->set, code->bound.nest);
}

static void every_function_of_the_corpus(void **state) {
    (void)state;
    for (corpus programs = WORKLOADS; programs <= RANDOM_PROGRAMS; programs++) {
        functions_checked = 0;
        visit_kernels(programs, check_kernel);
        assert_true(functions_checked >= 20);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_function_of_the_corpus)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
