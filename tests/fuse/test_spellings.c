/* Each idiom is found however it is spelt, is refused where the ranges do not prove it, and gives
 * the reference's values at the extremes.
 *
 * A program is statements of tests/cases/README.md, parted by semicolons, whose result is r. Its
 * inputs are x, y and z in a narrow dtype, and a, b and c are those in a wide one. */
#include "exec/gpu/gpu.h"
#include "fuse/schedule/cost.h"
#include "fuse/schedule/scale.h"
#include "tests/conformance/script.h"
#include "tests/support/plans.h"
#include "tests/support/runtime.h"
#include "tests/support/tool.h"

enum { EDGES = 12, LENGTH = EDGES * EDGES * EDGES };

typedef struct example {
    ig_dtype narrow, wide;
    const char *program;
    const char *words; /* in the plan; one that follows a minus sign must be absent */
} example;

static const ig_target gpu_target = IG_GPU_TARGET;

/* Together, the three inputs have every triple of edges. */
static ig_tensor *edges(ig_device *device, ig_dtype dtype, int period) {
    int64_t low = (int64_t)ig_lowest(dtype), high = (int64_t)ig_highest(dtype);
    const int64_t values[EDGES] = {low, low + 1,  low / 2,      -2,       -1,       0,
                                   1,   high / 3, high / 2 + 1, high / 2, high - 1, high};
    static char bytes[LENGTH * sizeof(int64_t)];
    size_t width = ig_dtype_size(dtype);
    for (int k = 0; k < LENGTH; k++)
        memcpy(bytes + (size_t)k * width, &values[k / period % EDGES], width);
    return ig_from_data(device, dtype, IG_DIMS(LENGTH), bytes, LENGTH * width);
}

static ig_tensor *record(script *names, const example *own) {
    static const char *const narrow[] = {"x", "y", "z"}, *const wide[] = {"a", "b", "c"};
    for (int k = 0, period = 1; k < 3; k++, period *= EDGES) {
        ig_tensor *input = edges(names->device, own->narrow, period);
        script_bind(names, narrow[k], input);
        script_bind(names, wide[k], ig_cast(input, own->wide));
    }
    char *lines = copy_text(own->program), *rest = lines;
    for (const char *line; (line = strsep(&rest, ";"));)
        if (!script_run(names, line)) fail_msg("`%s`: %s", line, names->failure);
    free(lines);
    ig_tensor *result = ig_retain(script_find(names, "r"));
    script_clear(names); /* or the read would store the other names as well */
    script_bind(names, "r", result);
    ig_release(result);
    return result;
}

static script open_script(const char *device) {
    script opened = {0};
    opened.device = open_device(device, &opened.context);
    return opened;
}

static void close_script(script *names) {
    script_clear(names);
    ig_context_free(names->context);
}

static uint64_t digest_on(const char *device, ig_jit jit, const example *own) {
    script names = open_script(device);
    ig_set_jit(names.context, jit);
    ig_tensor *result = record(&names, own);
    size_t size;
    const void *bytes = ig_data(result, ig_dtype_of(result), &size);
    assert_non_null(bytes);
    uint64_t digest = digest_of(ig_dtype_of(result), bytes, size);
    close_script(&names);
    return digest;
}

static void check_plan(const example *own, const ig_target *target) {
    script names = open_script("cpu");
    const char *plan = plan_text(record(&names, own), target);
    char *words = copy_text(own->words), *rest = words;
    for (const char *word; (word = strsep(&rest, ";"));) {
        bool is_wanted = *word != '-';
        if (!strstr(plan, word + !is_wanted) == is_wanted)
            fail_msg("`%s` fails for `%s` of %s in %s:\n%s", word, own->program,
                     ig_dtype_name(own->narrow), ig_dtype_name(own->wide), plan);
    }
    free(words);
    close_script(&names);
}

static void check(const example *examples, size_t count, const ig_target *target) {
    for (const example *own = examples; own < examples + count; own++) {
        check_plan(own, target);
        uint64_t expected = digest_on("reference", IG_JIT_OFF, own);
        if (digest_on("cpu", IG_JIT_OFF, own) != expected ||
            digest_on("cpu", IG_JIT_EAGER, own) != expected)
            fail_msg("`%s` of %s is wrong", own->program, ig_dtype_name(own->narrow));
    }
}

#define CHECK(examples) check(examples, COUNT_OF(examples), &ig_cpu_executor.target)

static void choices(void **state) {
    (void)state;
    static const example examples[] = {
        {IG_I32, IG_I32, "m = lower a b; r = mask_where b m a", "minimum;-where"},
        {IG_I32, IG_I32, "m = greater_equal a b; r = mask_where a m b", "minimum;-where"},
        {IG_U8, IG_I32, "m = lower x y; r = mask_where a m b", "u8 = maximum;-where"},
        {IG_I8, IG_I8, "m = lower a b; n = bitwise_not m; r = mask_where b n a", "maximum;-where"},
        {IG_I8, IG_U8, "m = lower x y; r = mask_where b m a", "where;-minimum"},
        {IG_I16, IG_I16, "m = greater a 99; r = mask_fill a m 99", "minimum;-where"},
        {IG_I16, IG_I16, "m = greater_equal a 100; r = mask_fill a m 99", "minimum;-where"},
        {IG_I16, IG_I16, "m = greater a 100; r = mask_fill a m 99", "where;-minimum"},
        {IG_I32, IG_I32, "m = lower a 0; n = neg a; r = mask_where a m n", "abs;-where"},
        {IG_I32, IG_I32, "n = mul a -1; r = maximum a n", "abs;-maximum"},
        {IG_U32, IG_U32, "n = neg a; r = maximum a n", "maximum;-abs"},
        {IG_U8, IG_U8, "m = lower a b; n = add c 1; r = mask_where c m n", "add;-where"},
        {IG_I32, IG_I64, "p = mul a b; m = lower c 3; r = mask_fill p m 0", "i32 = where"},
        {IG_I32, IG_I64, "p = mul a b; m = lower b 3; r = mask_fill p m 1", "i64 = where"},
        {IG_I32, IG_I64, "n = bitwise_and b 99; p = mul a n; m = lower b 3; r = mask_fill p m 0",
         "-i64 = where"},
        {IG_I32, IG_I64, "p = mul a b; m = lower b 3; o = sub a a; r = mask_where o m p",
         "i32 = where"},
        {IG_I16, IG_F32, "m = lower a b; r = mask_where b m a", "where;-minimum"}};
    CHECK(examples);
}

#define BY_CHOICE "m = greater a b; d = sub a b; e = sub b a; r = mask_where e m d"

#define BETWEEN(low, high) "p = greater_equal a " #low "; q = lower a " #high ";"

static void pairs_of_bounds(void **state) {
    (void)state;
    static const example examples[] = {
        {IG_I32, IG_I32, BETWEEN(-1, 2) "r = bitwise_and p q", "lower_equal %3, 2;-greater"},
        {IG_I8, IG_I32, BETWEEN(-127, 127) "r = bitwise_and q p", "u8 = add;-greater;-i32"},
        {IG_U64, IG_U64, BETWEEN(1, 9223372036854775807) "r = bitwise_and p q", "-greater"},
        {IG_I64, IG_I64, "p = greater a -2; q = lower_equal a 1; r = bitwise_and p q", "-greater"},
        {IG_I16, IG_I16, BETWEEN(1, 1) "r = bitwise_and p q", "-load"},
        {IG_I16, IG_I16, BETWEEN(0, 2) "m = equal b c; n = bitwise_and m p; r = bitwise_and n q",
         "-greater"},
        {IG_I16, IG_I16, "p = greater a 0; q = lower b 2; r = bitwise_and p q", "greater;lower"},
        {IG_I16, IG_F32, BETWEEN(-1, 2) "r = bitwise_and p q", "greater_equal;lower"}};
    check(examples, COUNT_OF(examples), &ig_cpu_executor.target);
}

static void distances(void **state) {
    (void)state;
    static const example examples[] = {
        {IG_U8, IG_I32, "d = sub a b; r = abs d", "u8 = distance"},
        {IG_I8, IG_I32, "d = sub a b; r = abs d", "i8 = distance"},
        {IG_U8, IG_I16, "d = sub a b; m = lower d 0; n = neg d; r = mask_where d m n",
         "u8 = distance"},
        {IG_U8, IG_U8, BY_CHOICE, "u8 = distance"},
        {IG_I8, IG_I8, BY_CHOICE, "i8 = distance"},
        {IG_U16, IG_U16, "h = maximum a b; l = minimum b a; r = sub h l", "u16 = distance"},
        {IG_I8, IG_I8, "d = sub a b; r = abs d", "-distance"},
        {IG_U8, IG_I32, "d = sub a b; e = abs d; r = sum e i32", "u8 = distance;-cast"}};
    CHECK(examples);
}

static void averages(void **state) {
    (void)state;
    static const example examples[] = {
        {IG_U8, IG_I32, "s = add a b; s = add s 1; r = bitwise_right_shift s 1", "u8 = average"},
        {IG_U8, IG_I32, "s = add a 1; s = add b s; r = div s 2", "u8 = average"},
        {IG_I8, IG_I16, "s = add a b; s = sub s -1; r = floor_div s 2", "i8 = average"},
        {IG_U16, IG_I32, "s = add a b; r = bitwise_right_shift s 1", "u16 = average;sub"},
        {IG_I32, IG_I64, "s = add a b; r = bitwise_right_shift s 1", "i32 = average"},
        {IG_U8, IG_U8, "s = add a b; s = add s 1; r = bitwise_right_shift s 1", "-average"},
        {IG_U8, IG_I32, "s = add a b; s = add s 2; r = bitwise_right_shift s 1", "-average"},
        {IG_I8, IG_I32, "s = add a b; r = div s 2", "-average"}};
    CHECK(examples);
}

#define FOUR "f = flip a [0]; s = add a b; t = add c f; s = add s t;"

static void averages_of_four(void **state) {
    (void)state;
    static const example examples[] = {
        {IG_U8, IG_I32, FOUR "s = add s 2; r = bitwise_right_shift s 2", "u8 = average;-16 = add"},
        {IG_U8, IG_U16, FOUR "r = rounding_right_shift s 2", "u8 = average"},
        {IG_U8, IG_I32, FOUR "s = add s 1; r = bitwise_right_shift s 2", "-average"},
        {IG_U8, IG_U8, FOUR "s = add s 2; r = bitwise_right_shift s 2", "-average"},
        {IG_I8, IG_I32, FOUR "s = add s 2; r = bitwise_right_shift s 2", "-average"}};
    CHECK(examples);
}

#define CARRY(count, below)                                                                        \
    "h = bitwise_right_shift a " #count "; l = bitwise_right_shift a " #below ";"                  \
    "l = bitwise_and l 1; r = add l h"

static void rounding_shifts(void **state) {
    (void)state;
    static const example examples[] = {{IG_I16, IG_I32, CARRY(4, 3), "-bitwise_and"},
                                       {IG_U8, IG_U16, CARRY(1, 0), "-bitwise_and"},
                                       {IG_I16, IG_I32, CARRY(4, 2), "bitwise_and"},
                                       {IG_I16, IG_I16, CARRY(4, 3), "bitwise_and"},
                                       {IG_U64, IG_U64, CARRY(63, 62), "bitwise_and"}};
    CHECK(examples);
}

#define BLEND(total) "n = sub " #total " c; p = mul a c; q = mul n b; s = add p q;"

/* Each bound is dropped only if the range proves it. */
static void ranges_of_squares_and_interpolations(void **state) {
    (void)state;
    static const example examples[] = {
        {IG_U8, IG_I32, "d = sub a b; s = mul d d; r = maximum s 0", "-maximum"},
        {IG_U16, IG_I32, "d = sub a b; s = mul d d; r = maximum s 0", "maximum"},
        {IG_U8, IG_I32, BLEND(255) "r = minimum s 65025", "-minimum;-32 = mul"},
        {IG_U8, IG_I32, BLEND(255) "r = minimum s 65024", "minimum"},
        {IG_U8, IG_I32, BLEND(254) "r = clamp s 0 64770", "minimum;maximum"},
        {IG_U8, IG_I16, BLEND(255) "r = maximum s 0", "maximum"}};
    CHECK(examples);
}

static void saturating_sums(void **state) {
    (void)state;
    static const example examples[] = {
        {IG_U8, IG_I32, "s = add a b; r = minimum s 255", "u8 = add_saturating;-minimum"},
        {IG_U8, IG_I16, "s = add a b; m = greater s 255; r = mask_fill s m 255",
         "u8 = add_saturating"},
        {IG_U8, IG_I32, "s = add a b; r = clamp s 16 235", "u8 = add_saturating;u8 = minimum"},
        {IG_U8, IG_I32, "s = sub a 30; r = maximum s 0", "u8 = sub_saturating;-maximum"},
        {IG_U16, IG_I32, "s = sub a b; r = clamp s 0 65535", "u16 = sub_saturating"},
        {IG_I8, IG_I32, "s = sub a b; r = clamp s -128 127", "i8 = sub_saturating"},
        {IG_I16, IG_I32, "s = add a b; s = minimum s 32767; r = maximum s -32768",
         "i16 = add_saturating"},
        {IG_I32, IG_I64, "s = add a b; r = clamp s -2147483648 2147483647", "i32 = add_saturating"},
        {IG_I32, IG_I64, "s = sub a b; r = clamp s -2147483648 2147483647", "i32 = sub_saturating"},
        {IG_U32, IG_I64, "s = add a b; r = minimum s 4294967295", "u32 = add_saturating"},
        {IG_U32, IG_I64, "s = sub a b; r = maximum s 0", "u32 = sub_saturating"},
        {IG_U8, IG_I32, "s = add a b; r = minimum s 256", "-saturating"},
        {IG_I8, IG_I32, "s = add a b; r = clamp s 0 255", "-saturating"},
        {IG_U8, IG_U8, "s = add a b; r = minimum s 200", "-saturating"}};
    CHECK(examples);
}

static void saturating_narrows(void **state) {
    (void)state;
    static const example examples[] = {
        {IG_I32, IG_I32, "s = clamp a 0 255; r = cast s u8", "u8 = saturate;-minimum;-maximum"},
        {IG_I16, IG_I32, "s = minimum a 127; s = maximum s -128; r = cast s i8",
         "i8 = saturate;-minimum;-maximum"},
        {IG_I32, IG_I32,
         "m = greater a 255; s = mask_fill a m 255; n = lower a 0; s = mask_fill s n 0;"
         "r = cast s u8",
         "u8 = saturate;-where"},
        {IG_I32, IG_I32, "s = clamp a 0 127; r = cast s i8", "i8 = saturate;i8 = maximum;-minimum"},
        {IG_I32, IG_I64, "s = clamp a 0 65535; r = cast s i16", "u16 = saturate"},
        {IG_I32, IG_I32, "s = clamp a 0 256; r = cast s u8", "-saturate"},
        {IG_I32, IG_I32, "s = minimum a 255; r = cast s u8", "-saturate"},
        {IG_U32, IG_U32, "s = minimum a 255; r = cast s u8", "-saturate"}};
    CHECK(examples);
}

static void high_products(void **state) {
    (void)state;
    static const example examples[] = {
        {IG_I16, IG_I32, "p = mul a b; r = bitwise_right_shift p 16", "i16 = mul_high %"},
        {IG_U16, IG_U64, "p = mul a b; r = div p 1048576", "u16 = mul_high %"},
        {IG_I16, IG_I32, "p = mul a -3000; r = bitwise_right_shift p 14", "mul_high %0, -12000"},
        {IG_U32, IG_U64, "p = mul a b; r = bitwise_right_shift p 32", "u32 = mul_high"},
        {IG_I16, IG_I32, "p = mul a 23170; p = add p 16384; r = bitwise_right_shift p 15",
         "mul_high_rounded"},
        {IG_U8, IG_I32, "p = mul a 359; p = add p 256; r = bitwise_right_shift p 9",
         "mul_high_rounded"},
        {IG_I16, IG_I32, "p = mul a b; p = add p 16384; r = bitwise_right_shift p 15", "-mul_high"},
        {IG_I32, IG_I64, "p = mul a b; p = add p 2147483648; r = bitwise_right_shift p 32",
         "i32 = mul_high"},
        {IG_I32, IG_I64, "p = mul a b; p = add p 4294967296; r = bitwise_right_shift p 33",
         "i32 = mul_high"},
        {IG_I32, IG_I64,
         "p = mul a -1518500250; p = add p 549755813888; r = bitwise_right_shift p 40",
         "i32 = mul_high"},
        {IG_I32, IG_I64, "p = mul a b; p = add p 2147483647; r = bitwise_right_shift p 32",
         "-mul_high"},
        {IG_I16, IG_I32, "p = mul a 9000; r = bitwise_right_shift p 14", "-mul_high"},
        {IG_U16, IG_I32, "p = mul a b; r = bitwise_right_shift p 16", "-mul_high"}};
    CHECK(examples);
}

static void ops_that_are_recorded_as_idioms(void **state) {
    (void)state;
    static const example examples[] = {
        {IG_I16, IG_I16, "r = cast_saturating a u8", "u8 = saturate"},
        {IG_U8, IG_I32, "s = add a b; r = rounding_right_shift s 1", "u8 = average"},
        {IG_U8, IG_I16, "r = rounding_right_shift a 3", "-bitwise_and"},
        {IG_I16, IG_I16, "r = rounding_doubling_mul a 23170", "mul_high_rounded"},
        {IG_U16, IG_U16, "h = mul_high a 200; r = minimum h 199", "-minimum"},
        {IG_U8, IG_U8, "r = pad_reflect a [2] [3]", "reflect("}};
    CHECK(examples);
}

#define SHIFTS(left, right)                                                                        \
    "l = bitwise_left_shift a " #left "; h = bitwise_right_shift a " #right ";"

static void rotations(void **state) {
    (void)state;
    static const example examples[] = {
        {IG_U32, IG_U32, SHIFTS(13, 19) "r = bitwise_or l h", "rotate %0, 13"},
        {IG_U64, IG_U64, SHIFTS(31, 33) "r = bitwise_xor h l", "rotate %0, 31"},
        {IG_U8, IG_U8, "l = mul a 8; h = div a 32; r = add l h", "rotate %0, 3"},
        {IG_I32, IG_I32, SHIFTS(13, 19) "r = bitwise_or l h", "-rotate"},
        {IG_U32, IG_U32, SHIFTS(13, 18) "r = bitwise_or l h", "-rotate"}};
    CHECK(examples);
}

static void dot_products(void **state) {
    (void)state;
    static const example examples[] = {
        {IG_I8, IG_I32, "p = mul a b; r = sum p i32", "i16 = mul_add %0, %1"},
        {IG_I16, IG_I64, "p = mul b a; r = sum p i64", "i32 = mul_add"},
        {IG_I8, IG_I32, "h = bitwise_right_shift a 1; p = mul h b; r = sum p i32", "mul_add"},
        {IG_I8, IG_I32,
         "h = bitwise_right_shift a 4; p = mul h b; q = mul h c; s = add p q; r = sum s i32",
         "i16 = mul_add;-mul %"},
        {IG_I16, IG_I32, "p = mul a b; q = mul a c; r = add p q", "dot of 2;-mul %"},
        {IG_I16, IG_I32, "p = mul a 3; q = mul b 700; t = mul c 9; s = sub p q; r = add s t",
         "dot of 2;dot of 1;-mul %"},
        {IG_U8, IG_U32, "p = mul a 3000; q = mul b 3; s = sub p q; r = sum s i64", "dot of 2"},
        {IG_U8, IG_U32, "p = mul a 3000; q = mul b 3; s = sub p q; r = cast s f64", "dot of 2"},
        {IG_U16, IG_I32, "p = mul a b; r = sum p i32", "-mul_add"},
        {IG_I16, IG_I16, "p = mul a b; r = sum p i32", "-mul_add"},
        {IG_I16, IG_I32, "p = mul a 3; q = mul b 32769; r = add p q", "-mul_add"}};
    CHECK(examples);
}

/* Each spelling is 3 * (a + c) + 10 * b + 8. */
static void weighted_sums(void **state) {
    (void)state;
    static const char *const spellings[] = {
        "s = add a c; s = mul s 3; t = mul b 10; s = add s t; r = add s 8",
        "p = mul a 3; q = mul b 10; t = mul c 3; s = add p 8; s = add s q; r = add s t",
        ("p = add a a; p = add p a; q = mul b 5; q = add q 4; q = bitwise_left_shift q 1;"
         "t = mul c -3; s = add p q; r = sub s t"),
        "s = add a b; s = add s c; s = mul s 3; t = mul b 7; t = sub t -8; r = add t s"};
    for (size_t k = 0; k < COUNT_OF(spellings); k++) {
        const example own[] = {{IG_U8, IG_I32, spellings[k], ", 3  # 0..1530;, 8  # 8..4088"}};
        CHECK(own);
        script names = open_script("cpu");
        const char *plan = plan_text(record(&names, own), &ig_cpu_executor.target);
        assert_int_equal(count_in(plan, "u16 = mul"), 2);
        assert_int_equal(count_in(plan, "u16 = add"), 3);
        close_script(&names);
    }
    static const example wrapping[] = {
        {IG_U8, IG_I32, "s = add x y; w = cast s i32; w = add w a; r = add w b", "u8 = add"},
        {IG_I64, IG_I64, "s = add a b; s = sub s a; r = sub s c", "sub;-add"},
        {IG_I64, IG_I64, "s = mul a 32; s = add s a; r = add s b", "left_shift;-mul"}};
    CHECK(wrapping);
}

static void packed_fields(void **state) {
    (void)state;
    static const example examples[] = {
        {IG_U8, IG_U32,
         "s = mul a 256; s = bitwise_or s b; s = mul s 256; s = bitwise_or s c; s = mul s 256;"
         "r = bitwise_or s b",
         ", 16  # 0..4294901760"},
        {IG_U8, IG_U32,
         "p = bitwise_left_shift a 24; q = bitwise_left_shift b 16; t = bitwise_left_shift c 8;"
         "s = bitwise_or t p; s = bitwise_or b s; r = bitwise_or s q",
         ", 16  # 0..4294901760;-, 24"},
        {IG_I8, IG_I32, "p = mul a 1024; q = mul b 4; s = bitwise_or c p; r = bitwise_or s q",
         "i16 = bitwise_or"}};
    CHECK(examples);
}

#define GRID "g = noise i16 [300,400] 1 0; "

static void check_on_a_core(const example *examples, size_t count) {
    ig_target target = ig_cpu_executor.target;
    target.threads = 1;
    target.vector_bytes = ig_nominal_cpu.vector_bytes;
    target.caches = ig_nominal_cpu.caches;
    check(examples, count, &target);
}

static void gathers_by_ranges(void **state) {
    (void)state;
    static const example examples[] = {
        {IG_U8, IG_I32, "i = arange i32 1727 -1 -3; r = select x 0 i",
         "load b1[-3*i + 1727];-gather"},
        {IG_U8, IG_I32, "i = arange u16 0 3456 1; h = div i 2; r = select x 0 h", "-gather"},
        {IG_U8, IG_I32, "i = arange i64 0 3456 1; h = remainder i 6; r = select x 0 h", "-gather"},
        {IG_U8, IG_I32, "i = arange i32 0 1728 1; h = bitwise_xor i 12; r = select x 0 h",
         "-gather"},
        {IG_U8, IG_I32, "i = arange i32 0 1728 1; h = bitwise_and i 12; r = select x 0 h",
         "-gather"},
        {IG_U8, IG_I32, "e = expand x [99,1728]; i = noise u8 [50,2] 1 99; r = gather_nd e i",
         "<= 98;-step 2"},
        {IG_U8, IG_I32, "i = arange u8 0 200 1; h = mul i 2; r = select x 0 h", "gather"},
        {IG_U8, IG_I32, "i = arange i32 -2 1726 1; h = clamp i 0 1727; r = select x 0 h",
         "clamp(;-gather"},
        {IG_U8, IG_I32, "i = arange i32 5 1733 1; h = remainder i 1728; r = select x 0 h",
         "wrap(;-gather"},
        {IG_U8, IG_I32, "i = arange i32 5 5000 1; h = remainder i 1728; r = select x 0 h",
         "gather"},
        {IG_U8, IG_I32,
         "s = noise i32 [50,1] 1 1726; k = arange i32 0 3 1; i = add s k; r = select x 0 i",
         "j + ("},
        {IG_U8, IG_I32, GRID "t = stack 0 g g g; i = noise u8 [1,300,400] 2 3; r = gather t 0 i",
         "-gather;-step 2"}};
    check_on_a_core(examples, COUNT_OF(examples));
}

static void assignments_and_stacks(void **state) {
    (void)state;
    static const example examples[] = {
        {IG_U8, IG_I32,
         GRID "o = zeros i16 [300,800]; n = neg g; p = slice_assign o [0:end:1,0:end:2] g; r = "
              "slice_assign p [0:end:1,1:end:2] n",
         "-step 2"},
        {IG_U8, IG_I32, GRID "n = neg g; s = stack 2 g n g; r = mul s 3", "-step 2"},
        {IG_U8, IG_I32, GRID "n = neg g; s = stack 2 g n g n g n; r = sum_dim s 2 i32",
         "-step 2;-reduce"},
        {IG_U8, IG_I32, GRID "u = unfold g 1 11 1; w = noise i16 [11,1] 2 0; r = matmul u w i32",
         "-step 2;-matmul"},
        {IG_U8, IG_I32, GRID "w = unfold g 1 99 1; p = mul w w; r = max_dim p 2", "-reduce"},
        {IG_U8, IG_I32, "g = noise i32 [999,31] 1 0; r = argmax g 1", "-arg_reduce"},
        {IG_U8, IG_I32, "g = noise bool [999,99] 1 0; r = argmin g 1", "-arg_reduce"},
        {IG_U8, IG_I32, "g = noise i16 [9001,15] 1 0; r = sum_dim g 0 i32", "j < 960"}};
    check_on_a_core(examples, COUNT_OF(examples));
}

static void scatters_sorts_and_totals(void **state) {
    (void)state;
    static const example examples[] = {
        {IG_I8, IG_I32, "o = ones i32 [4000]; i = arange i32 3460 4 -2; r = scatter o 0 i a set",
         "-scatter"},
        {IG_I8, IG_I32, "i = arange i32 0 1728 1; h = div i 27; r = scatter b 0 h a max",
         "reduce;-scatter"},
        {IG_I8, IG_I32, "i = arange i32 0 1728 1; h = remainder i 64; r = scatter_add b 0 h a",
         "-scatter"},
        {IG_I8, IG_I32, "i = arange i32 0 1728 1; h = div i 27; r = scatter b 0 h a set",
         "scatter"},
        {IG_I8, IG_I32, "s = argsort y 0 desc; r = slice s [3:90:1]", "keeping 90"},
        {IG_I8, IG_I32, "s = sort x 0 asc; r = slice s [1520:1720:1]", "descending, keeping 208"},
        {IG_I8, IG_I32, "s = argsort x 0 asc; r = slice s [1700:1728:1]", "-keeping 28"},
        {IG_U8, IG_I32, "g = noise u8 [49,4100] 1 0; s = sort g 0 asc; r = slice s [30:32:1]",
         "-sort "},
        {IG_U8, IG_I32,
         GRID "d = div g 7; u = unfold d 0 3 1; w = unfold u 1 3 1; v = reshape w [298,398,9]; s = "
              "sort v 2 asc; r = slice_dim s 2 4 5 1",
         "-sort "},
        {IG_U8, IG_I32, GRID "s = sum_dim g 0 i32; r = sum_dim s 1 i32", "-step 2"},
        {IG_U8, IG_I32, GRID "s = sum_dim g 0 i32; r = max_dim s 1", "step 2"},
        {IG_I16, IG_I64, "s = add a b; r = div s 8", "-i64 = bitwise"}};
    check_on_a_core(examples, COUNT_OF(examples));
}

static void tiny_tables(void **state) {
    (void)state;
    static const example examples[] = {
        {IG_U8, IG_I32, GRID "d = data i16 [1] -7; r = div g d", "-check;-= div"},
        {IG_I32, IG_I32, "d = data i32 [4,1] -1 1 -2147483648 49; r = div x d", "= div"},
        {IG_I16, IG_I32, "d = data i32 [5,1] -1 1 3 32767 -99999999; r = floor_div a d",
         "= floor_div"},
        {IG_U8, IG_I32, "g = noise u8 [90000,6] 1 0; i = data u8 [3] 4 0 1; r = select g 1 i",
         "-gather"},
        {IG_I32, IG_I32, "d = data i32 [5,1] -1 1 -2147483648 2147483647 -3; r = remainder x d",
         "= remainder"},
        {IG_I16, IG_I16, "d = data i16 [3] -7 1 3; g = reshape x [576,3]; r = floor_div g d",
         "= floor_div"},
        {IG_U8, IG_I32,
         "g = noise i32 [50000,3] 1 0; w = data i32 [3] 77 -150 29; p = mul g w; r = sum_dim p 1 "
         "i32",
         "150"},
        {IG_U8, IG_I32, GRID "t = data i16 [4] 5 -3 5 900; r = find t g", "-probe"},
        {IG_U8, IG_I32, "g = noise i8 [5000] 1 0; t = noise i8 [99] 2 0; r = find t g", "i < 256"},
        {IG_U8, IG_I32, GRID "t = data i16 [4] -9 5 5 900; r = searchsorted t g right", "-gather"},
        {IG_U8, IG_I32, "d = sub a b; s = sign d; r = mul s d", "distance"},
        {IG_I8, IG_I32, "d = sub a b; n = neg d; m = lower x y; r = mask_where d m n", "distance"}};
    check_on_a_core(examples, COUNT_OF(examples));

    /* A small read is not worth a plan for each divisor. */
    if (IG_SCALE_DOWN == 1)
        check_on_a_core(&(example){IG_U8, IG_I32, "d = data u8 [1] 7; r = div x d", "check"}, 1);
}

#define TAPS "p = slice a [0:-2:1]; q = slice a [1:-1:1]; t = slice a [2:1728:1];"

static void idioms_on_a_gpu(void **state) {
    (void)state;
    static const example examples[] = {
        {IG_U8, IG_I32, TAPS "q = mul q 200; s = add p q; r = add s t", "dot of 3"},
        {IG_I8, IG_I8, TAPS "s = sub t p; q = add q q; r = add q s", "dot of 3"},
        {IG_U8, IG_I32, TAPS "q = mul q 200; s = sub q p; r = add s t", "-dot of"},
        {IG_U8, IG_I32, TAPS "q = mul q 256; s = add p q; r = add s t", "-dot of"},
        {IG_U16, IG_I32, TAPS "s = add p q; r = add s t", "-dot of"},
        {IG_U8, IG_I32, "p = mul a b; r = sum p i32", "mul_add %0, %1"},
        {IG_U8, IG_I32, "d = sub a b; e = abs d; r = sum e i32", "u8 = distance"},
        {IG_U32, IG_U32, SHIFTS(13, 19) "r = bitwise_or l h", "rotate"},
        {IG_U8, IG_I32, "s = add a b; r = minimum s 255", "-saturating"}};
    check(examples, COUNT_OF(examples), &gpu_target);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(choices),           cmocka_unit_test(distances),
        cmocka_unit_test(averages),          cmocka_unit_test(averages_of_four),
        cmocka_unit_test(rounding_shifts),   cmocka_unit_test(ranges_of_squares_and_interpolations),
        cmocka_unit_test(saturating_sums),   cmocka_unit_test(saturating_narrows),
        cmocka_unit_test(high_products),     cmocka_unit_test(ops_that_are_recorded_as_idioms),
        cmocka_unit_test(rotations),         cmocka_unit_test(dot_products),
        cmocka_unit_test(weighted_sums),     cmocka_unit_test(packed_fields),
        cmocka_unit_test(idioms_on_a_gpu),   cmocka_unit_test(pairs_of_bounds),
        cmocka_unit_test(gathers_by_ranges), cmocka_unit_test(assignments_and_stacks),
        cmocka_unit_test(tiny_tables),       cmocka_unit_test(scatters_sorts_and_totals)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
