/* Each idiom uses its instruction where that is exact, and does without it where it is not. */
#include "tests/exec/cpu/emitter/harness.h"

/* Inputs x and y, of two dtypes and a shape each, as a and b in a third. */
#define WIDENED "x = noise %s %s 1 0; y = noise %s %s 2 0; a = cast x %s; b = cast y %s;"
#define PAIR(first, second, shape, wide) first, shape, second, shape, wide, wide

static void saturating_narrows(void **state) {
    (void)state;
    static const struct narrow {
        const char *from, *to;
        int low, high;
        const char *words;
    } narrows[] = {{"i16", "u8", 0, 255, "vpackuswb -vpmin -vpmax"},
                   {"i16", "i8", -128, 127, "vpacksswb -vpmin -vpmax"},
                   {"i32", "u16", 0, 65535, "vpackusdw -vpmin -vpmax"},
                   {"i32", "i16", -32768, 32767, "vpackssdw -vpmin -vpmax"},
                   {"i32", "u8", 0, 255, "vpackssdw vpackuswb -vpmin -vpmax"},
                   {"i32", "i8", -128, 127, "vpackssdw vpacksswb -vpmin -vpmax"},
                   {"i32", "i8", 0, 255, "vpackuswb"},
                   {"i16", "u8", 1, 254, "vpack vpmin vpmax"},
                   {"u16", "u8", 0, 255, "vpack vpminuw"},
                   {"u32", "u16", 0, 65535, "vpack vpminud"},
                   {"i64", "i8", -128, 127, "vpack"}};
    FOR_EACH (struct narrow, row, narrows)
        assert_uses(
            row->words, row->words,
            "x = noise %s [2001] 1 0; n = noise %s [2001] 2 64; y = bitwise_right_shift x n;"
            "z = clamp y %d %d; r0 = cast z %s",
            row->from, row->from, row->low, row->high, row->to);
}

static void narrow_arithmetic(void **state) {
    (void)state;
    static const struct idiom {
        const char *dtype, *program, *words;
    } idioms[] = {
        {"u8", "s = add a b; r0 = minimum s 255", "vpaddusb -vpmin"},
        {"i16", "s = sub a b; r0 = clamp s -32768 32767", "vpsubsw -vpmin"},
        {"u8", "s = add a b; t = add s 1; r0 = bitwise_right_shift t 1", "vpavgb"},
        {"u16", "p = mul a 999; r0 = bitwise_right_shift p 12", "vpmulhuw -vpmulld"},
        {"i16", "p = mul a 999; q = add p 2048; r0 = bitwise_right_shift q 12", "vpmulhrsw"}};
    FOR_EACH (struct idiom, row, idioms)
        assert_uses(row->words, row->words, WIDENED "%s",
                    PAIR(row->dtype, row->dtype, "[1001]", "i32"), row->program);
}

static void masks_stay_masks(void **state) {
    (void)state;
    assert_uses("vpcmpgtd vpblendvb -vpack", "vpcmpd vpternlogd -vpack",
                WIDENED
                "m = lower a b; n = greater a 9; k = bitwise_and m n; r0 = mask_where a k b",
                PAIR("i32", "i32", "[1001]", "i32"));
    assert_uses("vpsubd -vpaddd", "vpsubd -vpaddd",
                WIDENED "m = lower a b; n = cast m i32; r0 = add a n",
                PAIR("i32", "i32", "[1001]", "i32"));
    assert_uses("vpand -vpmul", "vpand -vpmul",
                WIDENED "m = lower a b; n = cast m i32; r0 = mul a n",
                PAIR("i32", "i32", "[1001]", "i32"));
    static const char *const joins[] = {"bitwise_and", "bitwise_or", "bitwise_xor", "equal"};
    FOR_EACH (char const *, first, widths)
        FOR_EACH (char const *, second, widths)
            FOR_EACH (char const *, join, joins)
                assert_agrees(
                    "x = noise %s [301] 1 9; y = noise %s [301] 2 9; m = greater_equal x 4;"
                    "n = lower_equal y 5; k = %s m n; r0 = bitwise_not k; r1 = mask_fill y k 77",
                    *first, *second, *join);
}

#define ROTATION                                                                                   \
    "x = noise %s [301] 1 0; a = bitwise_left_shift x %d; b = bitwise_right_shift x %d;"           \
    "r0 = bitwise_or a b"

static void rotations(void **state) {
    (void)state;
    assert_uses("vpslld vpsrld", "vprold -vpsrld", ROTATION, "u32", 13, 19);
    assert_uses("vpsllq vpsrlq", "vprolq -vpsrlq", ROTATION, "u64", 31, 33);
    assert_uses("vpsrad", "vpsrad -vprol", ROTATION, "i32", 13, 19);
    assert_uses("vpsrld", "vpsrld -vprol", ROTATION, "u32", 13, 18);
    static const char *const dtypes[] = {"u8", "u16", "u32", "u64"};
    for (int size = 0; size < 4; size++)
        for (int count = 1; count < 8 << size; count++)
            assert_agrees(ROTATION, dtypes[size], count, (8 << size) - count);
}

static void short_and_half_products(void **state) {
    (void)state;
    static const struct product {
        const char *first, *second, *wide, *words;
    } products[] = {
        {"i16", "u8", "i32", "vpmaddwd -vpmulld"},  {"u8", "i16", "i32", "vpmaddwd -vpmulld"},
        {"u16", "u16", "u32", "-vpmaddwd"},         {"i32", "i32", "i64", "vpmuldq -vpmullq"},
        {"u32", "u32", "u64", "vpmuludq -vpmullq"}, {"u32", "i32", "i64", "-vpmuldq"}};
    FOR_EACH (struct product, row, products)
        assert_uses(row->words, row->words, WIDENED "r0 = mul a b",
                    PAIR(row->first, row->second, "[1001]", row->wide));
}

static void divisions(void **state) {
    (void)state;
    static const char *const ops[] = {"div", "floor_div", "remainder"};
    static const struct division {
        const char *dtype, *by_tensor, *by_scalar;
    } rows[] = {{"u8", "vdivps", "mul -vdiv"},
                {"i16", "vdivps", "mul -vdiv"},
                {"u16", "vdivps", "mul -vdiv"},
                {"i32", "vdivpd", "mul -vdiv"}};
    FOR_EACH (char const *, op, ops)
        FOR_EACH (struct division, row, rows) {
            assert_uses(row->by_tensor, row->by_tensor,
                        "x = noise %s [1001] 1 0; y = noise %s [1001] 2 0; z = bitwise_or y 1;"
                        "r0 = %s x z",
                        row->dtype, row->dtype, *op);
            assert_uses(row->by_scalar, row->by_scalar, "x = noise %s [1001] 1 0; r0 = %s x 7",
                        row->dtype, *op);
        }
}

/* An op's lanes are chosen from its operands' ranges, so each size of range has its turn. */
static void operands_of_every_range(void **state) {
    (void)state;
    static const char *const ops[] = {"mul", "div", "floor_div", "remainder", "minimum", "lower"};
    static const char *const dtypes[] = {"i32", "u32", "i64", "u64"};
    FOR_EACH (char const *, op, ops)
        FOR_EACH (char const *, dtype, dtypes)
            for (int width = dtype < dtypes + 2 ? 32 : 64, bits = 6; bits <= 34 && bits <= width;
                 bits++)
                for (int is_small = 0; is_small < 2; is_small++)
                    assert_agrees("x = noise %s [999] 1 0; y = noise %s [999] 2 0;"
                                  "a = bitwise_right_shift x %d; b = bitwise_right_shift y %d;"
                                  "c = bitwise_or b 1; r0 = %s a c",
                                  *dtype, *dtype, width - bits, width - (is_small ? 3 : bits), *op);
}

#define DOT "p = mul a b; r0 = sum_dim p 1 %s"

/* VPMADDUBSW saturates, so whole bytes may not use it. */
static void dot_products(void **state) {
    (void)state;
    assert_uses("vpmaddwd -vpmaddubsw", "vpdpbusd", WIDENED DOT,
                PAIR("u8", "i8", "[9,1024]", "i32"), "i32");
    assert_uses("vpmaddwd -vpmaddubsw", "vpdpbusd", WIDENED DOT,
                PAIR("i8", "u8", "[9,1024]", "i32"), "i32");
    assert_uses("vpmaddubsw", "vpdpbusd",
                WIDENED "n = bitwise_and a 15; p = mul n b; r0 = sum_dim p 1 i32",
                PAIR("u8", "i8", "[9,1024]", "i32"));
    assert_uses("vpsignb vpmaddubsw", "vpdpwssd",
                WIDENED "n = maximum a -127; p = mul n b; r0 = sum_dim p 1 i32",
                PAIR("i8", "i8", "[9,1024]", "i32"));
    assert_uses("vpmaddwd -vpsignb", "vpdpwssd", WIDENED DOT, PAIR("i8", "i8", "[9,1024]", "i32"),
                "i32");
    assert_uses("vpunpcklwd vpmaddwd -vpmulld", "vpunpcklwd vpdpwssd -vpmulld",
                WIDENED "p = mul a b; q = mul a 7; s = mul b -9; t = add p q; r0 = add t s",
                PAIR("i16", "i16", "[1001]", "i32"));
    assert_uses("vpmaddwd -vpmulld", "vpdpwssd", WIDENED DOT, PAIR("i16", "i16", "[9,1024]", "i32"),
                "i32");
}

/* Every lane is at a bound, so a sum that saturates or wraps in too few bits shows. */
static void dot_products_of_extremes(void **state) {
    (void)state;
    static const struct bound {
        const char *dtype;
        int value;
    } bounds[] = {{"u8", 255}, {"i8", -128}, {"i8", 127}, {"i16", -32768}, {"u16", 65535}};
    static const char *const totals[] = {"i16", "i32", "i64"};
    static const int lengths[] = {2, 4, 8, 48, 333};
    FOR_EACH (struct bound, a, bounds)
        FOR_EACH (struct bound, b, bounds)
            FOR_EACH (char const *, total, totals)
                FOR_EACH (int, length, lengths)
                    assert_agrees("x = noise %s [19,%d] 1 1; x = add x %d; y = noise %s [19,%d] 1 "
                                  "1; y = add y %d;"
                                  "eval x y; a = cast x %s; b = cast y %s;" DOT,
                                  a->dtype, *length, a->value, b->dtype, *length, b->value, *total,
                                  *total, *total);
}

#define DISTANCES "d = sub a b; e = abs d; r0 = sum_dim e 1 %s"

static void sums_of_distances(void **state) {
    (void)state;
    assert_uses("vpsadbw -vpabs", "vpsadbw -vpabs", WIDENED DISTANCES,
                PAIR("u8", "u8", "[9,1024]", "i32"), "i32");
    assert_uses("vpsadbw", "vpsadbw", "x = noise u8 [9,1024] 1 0; r0 = sum_dim x 1 u64");
    assert_uses("vpsadbw", "vpsadbw", "x = noise u8 [9000] 1 0; m = lower x 99; r0 = sum m i64");
    static const char *const bytes[] = {"u8", "i8"};
    static const char *const shapes[] = {"[33,8]", "[33,16]", "[33,24]", "[3,999]"};
    FOR_EACH (char const *, first, bytes)
        FOR_EACH (char const *, second, bytes)
            FOR_EACH (char const *, shape, shapes)
                FOR_EACH (char const *, total, widths)
                    assert_agrees(WIDENED DISTANCES, PAIR(*first, *second, *shape, "i16"), *total);
}

static void bitwise_ops_of_three_inputs(void **state) {
    (void)state;
    assert_uses("vpxor", "vpternlogd -vpxord -vpandd -vpord",
                "a = noise u32 [1001] 1 0; b = noise u32 [1001] 2 0; c = noise u32 [1001] 3 0;"
                "d = bitwise_xor a b; e = bitwise_not c; f = bitwise_and d e; r0 = bitwise_or f b");
}

static void checks_and_gathers(void **state) {
    (void)state;
    assert_uses("vpmaxuw", "vpmaxuw", WIDENED "c = add b 1; d = mul c c; e = sub d b; r0 = div a e",
                PAIR("i32", "u8", "[1001]", "i32"));
    assert_uses("gather", "gather",
                "t = noise i32 [5000] 1 0; i = noise i32 [1001] 2 4999; j = add i 1;"
                "g = select t 0 j; r0 = mul g i");
    assert_uses("vpshufb", "vpermw",
                "t = noise i16 [8] 1 0; i = noise u8 [1001] 2 8; g = select t 0 i; r0 = mul g g");
}

int main(void) {
    const struct CMUnitTest tests[] = {EMITTER_TEST(saturating_narrows),
                                       EMITTER_TEST(masks_stay_masks),
                                       EMITTER_TEST(rotations),
                                       EMITTER_TEST(short_and_half_products),
                                       EMITTER_TEST(divisions),
                                       EMITTER_TEST(operands_of_every_range),
                                       EMITTER_TEST(dot_products),
                                       EMITTER_TEST(dot_products_of_extremes),
                                       EMITTER_TEST(sums_of_distances),
                                       EMITTER_TEST(checks_and_gathers),
                                       EMITTER_TEST(bitwise_ops_of_three_inputs),
                                       EMITTER_TEST(narrow_arithmetic)};
    return RUN_EMITTER_TESTS(tests);
}
