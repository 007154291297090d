/* Each of NEON's idioms uses its instruction where that is exact, and does without it elsewhere. */
#include "tests/exec/cpu/emitter/harness.h"

typedef struct idiom {
    const char *first, *second, *wide; /* the dtypes of x and y, and of both as a and b */
    const char *program, *words;
} idiom;

static void assert_idiom(ig_isa isa, const char *shape, const idiom *row) {
    assert_uses_on(isa, row->words,
                   "x = noise %s %s 1 0; y = noise %s %s 2 0; a = cast x %s; b = cast y %s; %s",
                   row->first, shape, row->second, shape, row->wide, row->wide, row->program);
}

static void widening_and_accumulating(void **state) {
    (void)state;
    static const idiom idioms[] = {
        {"u8", "u8", "u16", "r0 = add a b", "uaddl2.8 -ushll"},
        {"i16", "i16", "i32", "r0 = sub a b", "ssubl2.16 -sshll"},
        {"i32", "i16", "i32", "r0 = add a b", "saddw2.16 -sshll"},
        {"u8", "u8", "u16", "p = mul a 77; q = mul b 150; r0 = add p q", "umull2.8 umlal2.8"},
        {"i16", "i16", "i32", "p = mul a b; q = mul a 7; r0 = add p q", "smlal2.16 -sshll"},
        {"i32", "i32", "i64", "r0 = mul a b", "smull2.32 -sshll"},
        {"u32", "i32", "i64", "r0 = mul a b", "-smull"},
        {"i32", "i32", "i32", "p = mul a 11; r0 = add p b", "mla.32"},
        {"i32", "i32", "i32", "p = mul a 11; r0 = sub b p", "mls.32"},
        {"u32", "u32", "u32", "p = bitwise_right_shift a 9; r0 = add p b", "usra.32"},
        {"u8", "u8", "i32", "d = sub a b; r0 = abs d", "uabd.8 -abs"}};
    FOR_EACH (idiom, row, idioms) assert_idiom(IG_ISA_NEON, "[1001]", row);
}

#define ROUNDED "s = add a 8; t = bitwise_right_shift s 4;"

/* The rounding shifts do not wrap, as the addition of their half may. */
static void narrowing(void **state) {
    (void)state;
    static const idiom idioms[] = {
        {"i16", "i16", "i16", "c = clamp a 0 255; r0 = cast c u8", "sqxtun2.8 -min -max"},
        {"i32", "i32", "i32", "c = clamp a -128 127; r0 = cast c i8", "sqxtn2.16 sqxtn2.8 -min"},
        {"i32", "i32", "i32", "t = bitwise_right_shift a 9; r0 = cast t i16", "shrn2.16 -sshr"},
        {"i32", "i32", "i32", "t = bitwise_right_shift a 16; r0 = cast t i16", "uzp2.16 -shr"},
        {"u8", "u8", "i32", "a = mul a 99;" ROUNDED "r0 = cast t u8", "rshrn2.8"},
        {"i16", "i16", "i32", "a = mul a b;" ROUNDED "c = clamp t -32768 32767; r0 = cast c i16",
         "sqrshrn2.16"},
        {"i16", "i16", "i16", ROUNDED "r0 = cast t i8", "shrn2.8 -rshr"}};
    FOR_EACH (idiom, row, idioms) assert_idiom(IG_ISA_NEON, "[1001]", row);
}

#define DOT "p = mul a b; r0 = sum_dim p 1 i32"
#define DISTANCES "d = sub a b; e = abs d; r0 = sum_dim e 1 i32"

static void sums_at_each_level(void **state) {
    (void)state;
    static const struct sum {
        ig_isa isa;
        idiom own;
    } sums[] = {{IG_ISA_NEON, {"i8", "i8", "i32", DOT, "smull2.8 -sdot -udot"}},
                {IG_ISA_DOTPROD, {"i8", "i8", "i32", DOT, "sdot -mull"}},
                {IG_ISA_DOTPROD, {"u8", "u8", "i32", DOT, "udot -mull"}},
                {IG_ISA_DOTPROD, {"u8", "i8", "i32", DOT, "sadalp.16 -sdot -udot"}},
                {IG_ISA_I8MM, {"i8", "u8", "i32", DOT, "usdot -mull"}},
                {IG_ISA_I8MM, {"i16", "i16", "i32", DOT, "smlal2.16 -sdot -udot"}},
                {IG_ISA_NEON, {"u8", "u8", "i32", DISTANCES, "uabd.8 uadalp.16"}},
                {IG_ISA_DOTPROD, {"u8", "u8", "i32", DISTANCES, "uabd.8 udot"}}};
    assert_idiom(IG_ISA_NEON, "[9,256]",
                 &(idiom){"u8", "u8", "i32", DISTANCES, "uadalp.8 -uaddlp"});
    FOR_EACH (struct sum, row, sums) assert_idiom(row->isa, "[9,1024]", &row->own);
}

/* A multiplier of 32 bits, as 7 has, is negative to a signed product. */
static void wide_dividends_take_a_high_product(void **state) {
    (void)state;
    static const int divisors[] = {3, 7, 641, 146097, INT32_MAX};
    FOR_EACH (int, divisor, divisors) {
        assert_uses_on(IG_ISA_NEON, "smull2.32 usra -fmul",
                       "x = noise i32 [1001] 1 0; r0 = div x %d", *divisor);
        assert_agrees("x = noise i32 [1001] 1 9; low = add x -2147483648; high = bitwise_not low;"
                      "eval low high; r0 = div low %d; r1 = div high %d; r2 = floor_div low %d",
                      *divisor, *divisor, *divisor);
    }
}

static void channels_move_as_structures(void **state) {
    (void)state;
    FOR_EACH (char const *, dtype, widths)
        for (int channels = 2; channels <= 4; channels++) {
            char words[16];
            snprintf(words, sizeof words, "ld%d -tbl", channels);
            for (int seed = 0; seed < 2; seed++)
                assert_uses_on(IG_ISA_NEON, words,
                               "x = strided_noise %s [1024] [%d] %d 0; r0 = mul x x", *dtype,
                               channels, seed);
            assert_uses_on(IG_ISA_NEON, channels == 3 ? "st3" : "st2",
                           "x = strided_noise %s [999,%d] [1,999] 1 0; r0 = mul x x", *dtype,
                           channels);
        }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        EMITTER_TEST(widening_and_accumulating), EMITTER_TEST(narrowing),
        EMITTER_TEST(wide_dividends_take_a_high_product), EMITTER_TEST(sums_at_each_level),
        EMITTER_TEST(channels_move_as_structures)};
    return RUN_EMITTER_TESTS(tests);
}
