/* Every AArch64 instruction that the emitter has, at every width and with every immediate, is to
 * GNU objdump what it names. So are whole functions, which keep to their level and to the calling
 * convention. No emitted code runs. */
#include <ctype.h>
#include <unistd.h>

#include "exec/cpu/emitter/arm/assemble.h"
#include "exec/cpu/emitter/arm/neon.h"
#include "tests/exec/cpu/emitter/corpus.h"
#include "tests/support/runtime.h"
#include "tests/support/tool.h"

enum { LINE = 128, REGISTERS = 32 };

static ig_workspace space;
static ig_vector_form form = {.space = &space};
static ig_code_buffer code;
static char (*expected)[LINE];
static int expected_count, expected_capacity;

static int begin_code(void **state) {
    (void)state;
    code = (ig_code_buffer){.form = &form};
    expected = NULL;
    expected_count = expected_capacity = 0;
    return 0;
}

static int end_code(void **state) {
    (void)state;
    ig_arena_free(&space.arena);
    space.arena = (ig_arena){0};
    return 0;
}

/* Gives `check` each instruction of the code, with no aliases and no comment. */
static void disassemble(void (*check)(int number, const char *text)) {
    char path[] = "/tmp/ingot-code-XXXXXX", command[512], line[2 * LINE];
    int file = mkstemp(path), count = 0;
    assert_int_equal(write(file, code.bytes, (size_t)code.size), code.size);
    close(file);
    snprintf(command, sizeof command,
             "'%s' -Dz -b binary -m aarch64 -M no-aliases --no-show-raw-insn %s; rm %s", OBJDUMP,
             path, path);
    FILE *listing = popen(command, "r"); // NOLINT(cert-env33-c)
    assert_non_null(listing);
    while (fgets(line, sizeof line, listing)) {
        char *text = strstr(line, ":\t");
        if (!text) continue;
        size_t length = strcspn(text += 2, "/\n");
        while (length && isspace((unsigned char)text[length - 1])) length--;
        text[length] = 0;
        if (strchr(text, '\t')) *strchr(text, '\t') = ' ';
        check(count++, text);
    }
    pclose(listing);
    assert_int_equal(4 * count, code.size);
}

static __attribute__((format(printf, 1, 2))) void expect(const char *format, ...) {
    IG_MAKE_ROOM(&space, expected, expected_capacity, expected_count + 1);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(expected[expected_count++], LINE, format, arguments);
    va_end(arguments);
}

static void is_expected(int number, const char *text) {
    assert_in_range(number, 0, expected_count - 1);
    assert_string_equal(text, expected[number]);
}

static void assert_all_expected(void) {
    disassemble(is_expected);
    assert_int_equal(4 * expected_count, code.size);
    print_message("%d instructions\n", expected_count);
}

/* The operands of each mnemonic, as the manual has them. A register is d, n or m, and is followed
 * by its lanes: `=` for those of the op's width, `w` for twice that, `h` for half a vector of them
 * unless the mnemonic ends in 2, `4` for words, and `e` for one. `L` is a list, and `#` the number.
 * Any other mnemonic has three registers alike. */
static const char *operands_of(const char *name) {
    static const char *const rows[][2] = {
        {" abs neg clz cnt fsqrt frintn frintm frintp scvtf fcvtzs ", "d=, n="},
        {" shl sshr ushr ssra usra srshr urshr srsra ursra ", "d=, n=, ##"},
        {" saddlp uaddlp sadalp uadalp ", "dw, n="},
        {" sdot udot usdot ", "d4, n=, m="},
        {" sshll ushll ", "dw, nh, ##"},
        {" saddl uaddl ssubl usubl smull umull smlal umlal smlsl umlsl ", "dw, nh, mh"},
        {" saddw uaddw ssubw usubw ", "dw, nw, mh"},
        {" xtn sqxtn sqxtun fcvtn ", "dh, nw"},
        {" shrn rshrn sqshrn sqrshrn sqshrun sqrshrun uqshrn uqrshrn ", "dh, nw, ##"},
        {" fcvtl ", "dw, nh"},
        {" ext ", "d=, n=, m=, ##"},
        {" tbl tbx ", "d=, {n=}, m="},
        {" dup ", "d=, ne[#]"},
        {" dup_general ", "d=, nr"},
        {" umov ", "dr, ne[#]"},
        {" ld1r ld2 ld3 ld4 st2 st3 ", "{L}, [nx]"},
        {" ld1 st1 ", "{de}[#], [nx]"}};
    char whole[32], stem[32];
    int length = (int)strlen(name);
    snprintf(whole, sizeof whole, " %s ", name);
    snprintf(stem, sizeof stem, " %.*s ", length - (name[length - 1] == '2'), name);
    for (size_t k = 0; k < COUNT_OF(rows); k++)
        if (strstr(rows[k][0], whole) || strstr(rows[k][0], stem)) return rows[k][1];
    return "d=, n=, m=";
}

static void print_register(FILE *text, int number, char lanes, int width, bool is_upper) {
    if (lanes == 'x' || lanes == 'r') {
        fprintf(text, "%c%d", lanes == 'x' || width == 8 ? 'x' : 'w', number);
        return;
    }
    width = lanes == 'w' ? 2 * width : lanes == '4' ? 4 : width;
    fprintf(text, "v%d.", number);
    if (lanes != 'e') fprintf(text, "%d", (lanes == 'h' && !is_upper ? 8 : 16) / width);
    fputc("bhsd"[__builtin_ctz((unsigned)width)], text);
}

static void print_list(FILE *text, int first, int members, int width) {
    print_register(text, first, '=', width, false);
    if (members < 2) return;
    fputs(members == 2 ? ", " : "-", text);
    print_register(text, first + members - 1, '=', width, false);
}

static void put_row(int row, int width, int number, int turn) {
    char name[24] = "", line[LINE];
    for (size_t k = 0; ig_arm_instructions[row].name[k]; k++)
        name[k] = (char)tolower((unsigned char)ig_arm_instructions[row].name[k]);
    const char *operands = operands_of(name);
    int members = ig_arm_instructions[row].members;
    int d = turn % (strstr(operands, "dr") ? REGISTERS - 1 : REGISTERS - members);
    int n = (turn + 5) % (REGISTERS - 1), m = strchr(operands, 'm') ? (turn + 11) % REGISTERS : 0;
    ig_arm_put_vector(&code, row, IG_ON_LANES(width, number), d, n, m);
    FILE *text = fmemopen(line, sizeof line, "w");
    fprintf(text, "%.*s ", (int)strcspn(name, "_"), name);
    for (const char *at = operands; *at; at++) {
        int reg = *at == 'd' ? d : *at == 'n' ? n : *at == 'm' ? m : IG_NONE;
        if (reg != IG_NONE)
            print_register(text, reg, *++at, width, name[strlen(name) - 1] == '2');
        else if (*at == 'L')
            print_list(text, d, members, width);
        else if (*at == '#' && at[1] != '#')
            fprintf(text, "%d", number);
        else
            fputc(*at, text);
    }
    fclose(text);
    expect("%s", line);
}

static int count_numbers(int row, int width) {
    switch (ig_arm_encodings[row].format) {
    case IG_ARM_LEFT:
    case IG_ARM_RIGHT: return 8 * width;
    case IG_ARM_EXTRACT:
    case IG_ARM_ELEMENT:
    case IG_ARM_LANE: return row == ARM_DUP_GENERAL ? 1 : IG_NEON_BYTES / width;
    default: return 1;
    }
}

static void vector_instructions(void **state) {
    (void)state;
    for (int row = ARM_NONE + 1; row < ARM_INSTRUCTION_COUNT; row++) {
        const ig_arm_encoding *encoding = &ig_arm_encodings[row];
        for (int width = 1; width <= 8 && encoding->format != IG_ARM_ACCESS; width *= 2)
            for (int turn = 0; turn < 2 * REGISTERS && encoding->widths & width; turn++)
                put_row(row, width,
                        turn % count_numbers(row, width) + (encoding->format == IG_ARM_RIGHT),
                        turn);
    }
    assert_all_expected();
}

static void general_instructions(void **state) {
    (void)state;
    for (int d = 0; d < REGISTERS - 1; d++) {
        int n = (d + 5) % 31, m = (d + 11) % 31, extra = (d + 17) % 30 + 1;
        ig_arm_put_general(&code, ARM_ADR_X, d, 0, 0, 0);
        expect("adr x%d, 0x%x", d, code.size - 4);
        for (ig_arm_general row = ARM_ADD_X; row <= ARM_UBFM_X; row++)
            ig_arm_put_general(&code, row, d, n, m, row == ARM_SUB_X ? 0 : extra);
        expect("add x%d, x%d, x%d, lsl #%d", d, n, m, extra);
        expect("sub x%d, x%d, x%d", d, n, m);
        expect("madd x%d, x%d, x%d, x%d", d, n, m, extra);
        expect("msub x%d, x%d, x%d, x%d", d, n, m, extra);
        expect("ubfm x%d, x%d, #%d, #%d", d, n, m, extra);
    }
    ig_arm_put_general(&code, ARM_BTI_C, 0, 0, 0, 0);
    expect("hint #0x22");
    ig_arm_put_general(&code, ARM_RET, 0, 0, 0, 0);
    expect("ret");
    assert_all_expected();
}

/* The instructions are parted by semicolons. */
static void expect_each(const char *lines) {
    for (size_t length; *lines; lines += length + (lines[length] != 0))
        expect("%.*s", (int)(length = strcspn(lines, ";")), lines);
}

static void constants_of_every_size(void **state) {
    (void)state;
    static const struct sum {
        int32_t constant;
        const char *lines;
    } sums[] = {{0, "add x1, x2, #0x0"},
                {4095, "add x1, x2, #0xfff"},
                {-4095, "sub x1, x2, #0xfff"},
                {4096, "add x1, x2, #0x1, lsl #12"},
                {-0xFFFFFF, "sub x1, x2, #0xfff, lsl #12;sub x1, x1, #0xfff"},
                {0x1000000, "movz x17, #0x0;movk x17, #0x100, lsl #16;add x1, x2, x17"},
                {INT32_MAX, "movz x17, #0xffff;movk x17, #0x7fff, lsl #16;add x1, x2, x17"},
                {INT32_MIN, "movn x17, #0xffff;movk x17, #0x8000, lsl #16;add x1, x2, x17"}};
    for (size_t k = 0; k < COUNT_OF(sums); k++) {
        ig_arm_put_sum(&code, 1, 2, sums[k].constant);
        expect_each(sums[k].lines);
    }
    ig_arm_put_sum(&code, 1, 1, 0);
    ig_arm_put_sum(&code, IG_ARM_STACK, IG_ARM_STACK, -64);
    ig_arm_put_constant(&code, 3, -65536);
    ig_arm_put_comparison(&code, 3, 4095);
    ig_arm_put_comparison(&code, 3, 4096);
    expect_each("sub sp, sp, #0x40;movn x3, #0xffff;subs xzr, x3, #0xfff;movz x17, #0x1000;"
                "subs xzr, x3, x17");
    assert_all_expected();
}

typedef struct access_row {
    ig_arm_access access;
    int bytes;
    const char *scaled, *unscaled, *reg;
} access_row;

static void put_access(const access_row *row) {
    int32_t last = 4095 * row->bytes, offsets[] = {0, row->bytes, last, -256, -1, -257, 4096 << 4};
    for (size_t k = 0; k < COUNT_OF(offsets); k++) {
        code.last_label = code.size;
        ig_arm_put_access(&code, row->access, row->bytes, row->access == ARM_PREFETCH ? 0 : 21, 10,
                          offsets[k]);
    }
    expect("%s %s, [x10]", row->scaled, row->reg);
    for (int k = 1; k < 5; k++)
        expect("%s %s, [x10, #%d]", k < 3 ? row->scaled : row->unscaled, row->reg, offsets[k]);
    expect("sub x17, x10, #0x101");
    expect("%s %s, [x17]", row->scaled, row->reg);
    expect("add x17, x10, #0x10, lsl #12");
    expect("%s %s, [x17]", row->scaled, row->reg);
}

static void accesses_at_every_distance(void **state) {
    (void)state;
    static const access_row rows[] = {{ARM_LOAD, 1, "ldrb", "ldurb", "w21"},
                                      {ARM_LOAD, 2, "ldrh", "ldurh", "w21"},
                                      {ARM_LOAD, 4, "ldr", "ldur", "w21"},
                                      {ARM_LOAD, 8, "ldr", "ldur", "x21"},
                                      {ARM_STORE, 1, "strb", "sturb", "w21"},
                                      {ARM_STORE, 8, "str", "stur", "x21"},
                                      {ARM_PREFETCH, 8, "prfm", "prfum", "pldl2keep"}};
    for (size_t k = 0; k < COUNT_OF(rows); k++) put_access(&rows[k]);
    for (int size = 0; size < 5; size++) {
        const char reg[] = {"bhsdq"[size], '2', '1', 0};
        put_access(&(access_row){ARM_LOAD_VECTOR, 1 << size, "ldr", "ldur", reg});
        put_access(&(access_row){ARM_STORE_VECTOR, 1 << size, "str", "stur", reg});
    }
    assert_all_expected();
}

static void neighbouring_accesses_pair_where_they_may(void **state) {
    (void)state;
    static const struct pair {
        ig_arm_access access;
        int bytes, first, offset;
        const char *lines;
    } pairs[] = {{ARM_LOAD, 8, 1, 504, "ldp x1, x2, [x3, #504]"},
                 {ARM_STORE, 8, 1, -16, "stp x1, x2, [x3, #-16]"},
                 {ARM_LOAD_VECTOR, 8, 1, 8, "ldp d1, d2, [x3, #8]"},
                 {ARM_STORE_VECTOR, 8, 1, 0, "stp d1, d2, [x3]"},
                 {ARM_LOAD_VECTOR, 16, 3, 1008, "ldp q3, q2, [x3, #1008]"},
                 {ARM_STORE_VECTOR, 16, 2, -256, "stp q2, q2, [x3, #-256]"},
                 {ARM_STORE_VECTOR, 16, 1, 1024, "str q1, [x3, #1024];str q2, [x3, #1040]"},
                 {ARM_STORE_VECTOR, 16, 1, 1, "stur q1, [x3, #1];stur q2, [x3, #17]"},
                 {ARM_LOAD_VECTOR, 16, 2, 0, "ldr q2, [x3];ldr q2, [x3, #16]"},
                 {ARM_LOAD, 8, 3, 0, "ldr x3, [x3];ldr x2, [x3, #8]"}};
    for (const struct pair *row = pairs; row < pairs + COUNT_OF(pairs); row++) {
        ig_arm_encoder.label(&code);
        ig_arm_put_access(&code, row->access, row->bytes, row->first, 3, row->offset);
        ig_arm_put_access(&code, row->access, row->bytes, 2, 3, row->offset + row->bytes);
        expect_each(row->lines);
    }
    ig_arm_encoder.label(&code);
    ig_arm_put_access(&code, ARM_LOAD, 8, 4, 3, 16);
    expect("ldr x4, [x3, #16]");
    assert_all_expected();
}

static void branches_reach_or_give_up(void **state) {
    (void)state;
    static const char *const names[] = {"b", "b.lt", "b.ge"};
    static const int distances[] = {0, 4, -4, (1 << 20) - 4, -(1 << 20)};
    for (ig_arm_branch row = ARM_B; row <= ARM_B_GE; row++)
        for (size_t k = 0; k < COUNT_OF(distances); k++) {
            int place = ig_arm_put_branch(&code, row);
            ig_arm_aim(&code, place, place + distances[k]);
            expect("%s 0x%llx", names[row], (unsigned long long)place + distances[k]);
        }
    assert_all_expected();
    if (setjmp(space.out_of_memory)) return;
    int place = ig_arm_put_branch(&code, ARM_B_GE);
    ig_arm_aim(&code, place, place + (1 << 20));
    fail_msg("a branch was aimed beyond its reach");
}

/* By instruction: its function's level, and where that starts and ends. */
static struct function {
    ig_isa isa;
    int first, end;
} * functions;
static int function_capacity, function_count;

static void append_function(const ig_instruction_set *set, const ig_nest *nest) {
    static const uint32_t ret = 0xD65F03C0;
    ig_emitted emitted;
    assert_int_equal(ig_emit_nest(set, nest, &emitted), IG_EMITTED);
    const char *entry = (const char *)(void *)emitted.call;
    int size = 4;
    while (memcmp(entry + size - 4, &ret, 4) != 0) size += 4;
    IG_MAKE_ROOM(&space, code.bytes, code.capacity, code.size + size);
    IG_MAKE_ROOM(&space, functions, function_capacity, (code.size + size) / 4);
    memcpy(code.bytes + code.size, entry, (size_t)size);
    for (int place = code.size; place < code.size + size; place += 4)
        functions[place / 4] = (struct function){set->isa, code.size, code.size + size};
    code.size += size;
    function_count++;
    ig_free_emitted(&emitted);
}

static void append_kernel(const ig_bytecode *interpreted, const ig_bytecode *hot) {
    (void)interpreted;
    for (const ig_native_code *own = hot->natives; own && hot->set->isa >= IG_ISA_NEON;
         own = own->next)
        append_function(hot->set, own->bound.nest);
}

#define assert_of(text, condition)                                                                 \
    do {                                                                                           \
        if (!(condition)) fail_msg("`%s` fails %s", text, #condition);                             \
    } while (0)

/* A register that the caller keeps is named only between its store to the stack and its load. */
static void check_registers(const char *text, bool ends) {
    static const uint64_t kept = (uint64_t)0xFF00 << REGISTERS | 0x7FFC0000;
    static uint64_t saved; /* general registers, and then vectors */
    uint64_t named = 0;
    for (const char *at = strchr(text, ' '); at && *at; at++)
        if (!isalnum((unsigned char)at[-1]) && strchr("xwvbhsdq", *at) &&
            isdigit((unsigned char)at[1]))
            named |=
                (uint64_t)1 << (strtol(at + 1, NULL, 10) + (strchr("xw", *at) ? 0 : REGISTERS));
    bool on_stack = strstr(text, "[sp");
    if (on_stack && *text == 's') saved |= named;
    assert_of(text, !(named & kept & ~saved) && !(named >> 18 & 1));
    if (on_stack && *text == 'l') saved &= ~named;
    assert_of(text, !ends || !saved);
}

static void is_in_order(int number, const char *text) {
    const struct function *own = &functions[number];
    assert_of(text, *text != '.' && !strstr(text, "udf"));
    assert_of(text, !strcmp(text, "hint #0x22") == (4 * number == own->first));
    assert_of(text, !strstr(text, "dot ") || own->isa >= IG_ISA_DOTPROD);
    assert_of(text, !strstr(text, "usdot ") || own->isa >= IG_ISA_I8MM);
    if (!strncmp(text, "b.", 2) || !strncmp(text, "b ", 2) || !strncmp(text, "cbz ", 4))
        assert_in_range(strtol(strrchr(text, ' '), NULL, 16), own->first + 4, own->end - 4);
    check_registers(text, 4 * number + 4 == own->end);
}

static void every_function_of_the_corpus(void **state) {
    (void)state;
    for (corpus programs = WORKLOADS; programs <= RANDOM_PROGRAMS; programs++) {
        function_count = code.size = 0;
        visit_kernels(programs, append_kernel);
        assert_true(function_count >= 20);
        disassemble(is_in_order);
    }
}

#define TEST(test) cmocka_unit_test_setup_teardown(test, begin_code, end_code)

int main(void) {
    const struct CMUnitTest tests[] = {TEST(vector_instructions),
                                       TEST(general_instructions),
                                       TEST(constants_of_every_size),
                                       TEST(accesses_at_every_distance),
                                       TEST(neighbouring_accesses_pair_where_they_may),
                                       TEST(branches_reach_or_give_up),
                                       TEST(every_function_of_the_corpus)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
