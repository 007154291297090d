/* Every elementwise op, cast and total in emitted code, over the extreme values of each dtype. */
#include <float.h>
#include <inttypes.h>
#include <math.h>

#include "graph/core/ops.h"
#include "tests/conformance/ops.h"
#include "tests/exec/cpu/emitter/harness.h"
#include "tests/fuzz/program.h"

enum { MOST_VALUES = 64 };

static const ig_dtype dtypes[] = {IG_BOOL, IG_I8,  IG_I16, IG_I32, IG_I64, IG_U8,
                                  IG_U16,  IG_U32, IG_U64, IG_F32, IG_F64};

typedef struct values {
    char texts[MOST_VALUES][32];
    int count;
} values;

/* Those beside the bounds of every narrower dtype, and of the integers that floats hold. */
static values integer_extremes(ig_dtype dtype) {
    static const int bits[] = {0, 3, 7, 8, 15, 16, 24, 31, 32, 53, 63, 64};
    values all = {0};
    FOR_EACH (int, bit, bits)
        for (int k = 0; k < 4; k++) {
            ig_wide power = (ig_wide)1 << *bit, value = k < 2 ? power - k : -power - (k - 2);
            if (value < ig_lowest(dtype) || value > ig_highest(dtype)) continue;
            snprintf(all.texts[all.count++], sizeof *all.texts, "%s%" PRIu64, value < 0 ? "-" : "",
                     (uint64_t)(value < 0 ? -value : value));
        }
    return all;
}

static values float_extremes(ig_dtype dtype) {
    bool is_wide = dtype == IG_F64;
    const double sizes[] = {0,
                            0.5,
                            1,
                            1.5,
                            2.5,
                            127.5,
                            255.5,
                            32768,
                            65535.5,
                            0x1p23 - 0.5,
                            0x1p31 - (is_wide ? 0.5 : 128),
                            0x1p31,
                            0x1p32,
                            0x1p52 + is_wide,
                            0x1p63,
                            0x1p64,
                            is_wide ? 0x1p-1074 : 0x1p-149,
                            is_wide ? DBL_MAX : (double)FLT_MAX,
                            (double)INFINITY};
    values all = {{"nan"}, 1};
    FOR_EACH (double, size, sizes)
        for (int sign = -1; sign <= 1; sign += 2)
            snprintf(all.texts[all.count++], sizeof *all.texts, "%#.17g", sign * *size);
    return all;
}

static values extremes(ig_dtype dtype) {
    return ig_is_float(dtype) ? float_extremes(dtype) : integer_extremes(dtype);
}

/* States x and y, which meet each extreme with each other. An integer y is not 0 if it `divides`.
 */
static text every_pair(ig_dtype dtype, bool divides) {
    values all = extremes(dtype);
    int count = all.count * all.count * (dtype == IG_BOOL ? 25 : 1);
    text inputs = {0};
    append(&inputs, "x = data %s [%d]", ig_dtype_name(dtype), count);
    for (int k = 0; k < count; k++) append(&inputs, " %s", all.texts[k % all.count]);
    append(&inputs, "; y = data %s [%d]", ig_dtype_name(dtype), count);
    for (int k = 0; k < count; k++) {
        const char *value = all.texts[k / all.count % all.count];
        append(&inputs, " %s", divides && strcmp(value, "0") == 0 ? "1" : value);
    }
    return inputs;
}

/* Whether the op is public and takes the dtype, and its results are the same on every device. */
static bool applies(ig_op op, ig_dtype dtype) {
    if (ig_op_has(op, IG_SLOW) && !ig_op_has(op, IG_DIVIDES) && op != IG_OP_SQRT) return false;
    ig_context *own = NULL;
    ig_tensor *x = ig_ones(open_device("reference", &own), dtype, IG_DIMS(1));
    op_call call = {.arguments = {{.tensor = x}, {.tensor = x}}};
    bool records = false;
    for (const op_row *row = op_rows; row < op_rows + op_row_count; row++)
        if (!strcmp(row->name, ig_ops[op].name) &&
            !strcmp(row->signature, ig_ops[op].arity == 1 ? "t" : "tt"))
            records = row->record(&call);
    ig_context_free(own);
    ig_error_clear();
    return records;
}

static void every_op_on_tensors(void **state) {
    (void)state;
    FOR_EACH (ig_dtype, dtype, dtypes)
        for (int op = 0; op < IG_TABLE_OP_COUNT; op++) {
            if (!applies(op, *dtype)) continue;
            text inputs = every_pair(*dtype, ig_op_has(op, IG_DIVIDES));
            assert_int_equal(assert_agrees("%s; r0 = %s x%s", inputs.chars, ig_ops[op].name,
                                           ig_ops[op].arity == 1 ? "" : " y"),
                             IG_OK);
            free(inputs.chars);
        }
}

/* States x, which has each extreme twice. */
static text each_extreme(ig_dtype dtype) {
    values all = extremes(dtype);
    text input = {0};
    append(&input, "x = data %s [%d]", ig_dtype_name(dtype), 2 * MOST_VALUES + 3);
    for (int k = 0; k < 2 * MOST_VALUES + 3; k++) append(&input, " %s", all.texts[k % all.count]);
    return input;
}

static void check_scalars(ig_op op, ig_dtype dtype) {
    values all = extremes(dtype);
    text input = each_extreme(dtype);
    for (int k = 0; k < all.count; k++) {
        const char *scalar = all.texts[k];
        if ((ig_op_has(op, IG_DIVIDES) && strcmp(scalar, "0") == 0) ||
            (ig_op_has(op, IG_SHIFTS) && *scalar == '-'))
            continue;
        assert_agrees("%s; r0 = %s x %s", input.chars, ig_ops[op].name, scalar);
    }
    free(input.chars);
}

static void every_op_with_a_scalar(void **state) {
    (void)state;
    FOR_EACH (ig_dtype, dtype, dtypes)
        for (int op = 0; op < IG_TABLE_OP_COUNT; op++)
            if (ig_ops[op].arity == 2 && applies(op, *dtype)) check_scalars(op, *dtype);
}

/* A cast may be part of a load, or follow an op, or another cast. */
static void every_cast(void **state) {
    (void)state;
    FOR_EACH (ig_dtype, from, dtypes) {
        text input = each_extreme(*from);
        FOR_EACH (ig_dtype, to, dtypes) {
            const char *name = ig_dtype_name(*to);
            assert_agrees("%s; r0 = cast x %s", input.chars, name);
            assert_agrees("%s; y = flip x [0]; m = lower x y; z = mask_where x m y; r0 = cast z %s",
                          input.chars, name);
            FOR_EACH (ig_dtype, last, dtypes)
                assert_agrees("%s; y = cast x %s; r0 = cast y %s", input.chars, name,
                              ig_dtype_name(*last));
        }
        free(input.chars);
    }
}

static void a_mask_of_every_width_chooses_values_of_every_width(void **state) {
    (void)state;
    FOR_EACH (ig_dtype, compared, dtypes)
        FOR_EACH (ig_dtype, chosen, dtypes) {
            text input = each_extreme(*compared);
            const char *name = ig_dtype_name(*chosen);
            assert_agrees("%s; y = flip x [0]; m = lower_equal x y; a = noise %s [%d] 1 0;"
                          "b = flip a [0]; r0 = mask_where a m b",
                          input.chars, name, 2 * MOST_VALUES + 3);
            free(input.chars);
        }
}

/* Each pair is a row, so that every extreme meets every other in a total. */
static void every_total_of_two(void **state) {
    (void)state;
    static const char *const totals[] = {"min_dim", "max_dim", "argmin",
                                         "argmax",  "cummin",  "cummax"};
    FOR_EACH (ig_dtype, dtype, dtypes) {
        text inputs = every_pair(*dtype, false);
        for (int dim = 0; dim < 2 && *dtype != IG_BOOL; dim++)
            FOR_EACH (char const *, total, totals)
                assert_agrees("%s; z = stack %d x y; eval z; r0 = %s z %d", inputs.chars, dim,
                              *total, dim);
        free(inputs.chars);
    }
}

/* The lanes of a long row are combined at its end, and one of them alone decides here. */
static void a_float_total_is_decided_from_any_lane(void **state) {
    (void)state;
    static const struct odd_one {
        const char *value, *others;
    } odd_ones[] = {{"nan", "1"}, {"-0.0", "0.0"}, {"0.0", "-0.0"}, {"-inf", "inf"}};
    enum { LENGTH = 75 };
    for (ig_dtype dtype = IG_F32; dtype <= IG_F64; dtype++)
        FOR_EACH (struct odd_one, odd, odd_ones) {
            text input = {0};
            append(&input, "x = data %s [%d,%d]", ig_dtype_name(dtype), LENGTH, LENGTH);
            for (int k = 0; k < LENGTH * LENGTH; k++)
                append(&input, " %s", k % (LENGTH + 1) ? odd->others : odd->value);
            for (int dim = 0; dim < 2; dim++)
                assert_agrees("%s; y = neg x; r0 = max_dim y %d; r1 = min_dim y %d", input.chars,
                              dim, dim);
            free(input.chars);
        }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        EMITTER_TEST(every_op_on_tensors),
        EMITTER_TEST(every_op_with_a_scalar),
        EMITTER_TEST(every_cast),
        EMITTER_TEST(a_mask_of_every_width_chooses_values_of_every_width),
        EMITTER_TEST(every_total_of_two),
        EMITTER_TEST(a_float_total_is_decided_from_any_lane),
    };
    return RUN_EMITTER_TESTS(tests);
}
