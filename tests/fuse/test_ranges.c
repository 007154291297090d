/* The range that the planner gives a value must hold it: lanes are narrowed, and checks of indices
 * dropped, on its word. */
#include <inttypes.h>

#include "exec/reference/element.h"
#include "fuse/range.h"
#include "tests/support/noise.h"
#include "tests/support/runtime.h"

enum { TRIALS = 1000, SAMPLES = 24 };

static uint64_t draw(void) {
    static uint64_t draws;
    return noise_at(9, draws++);
}

static ig_wide wrapped(ig_dtype dtype, ig_wide value) {
    return ig_true_value(dtype, ig_wrap_bits(dtype, (uint64_t)value));
}

static ig_wide any_value(ig_dtype dtype) {
    ig_wide power = (ig_wide)1 << draw() % (8 * (uint64_t)ig_width(dtype));
    ig_wide nearby = (ig_wide)(draw() % 5) - 2;
    switch (draw() % 5) {
    case 0: return wrapped(dtype, nearby);
    case 1: return wrapped(dtype, power + nearby);
    case 2: return wrapped(dtype, nearby - power);
    case 3: return wrapped(dtype, draw() % 70);
    default: return wrapped(dtype, draw() % power);
    }
}

static ig_interval any_interval(ig_dtype dtype) {
    ig_wide a = any_value(dtype), b = draw() % 5 ? any_value(dtype) : a;
    return a < b ? (ig_interval){a, b} : (ig_interval){b, a};
}

static ig_wide any_member(ig_interval range) {
    ig_wide small = (ig_wide)(draw() % 3) - 1;
    switch (draw() % 4) {
    case 0: return range.low;
    case 1: return range.high;
    case 2: return small < range.low || small > range.high ? range.low : small;
    default: return range.low + draw() % (range.high - range.low + 1);
    }
}

static void assert_holds(ig_interval range, ig_wide value, ig_op op, ig_dtype dtype) {
    if (value < range.low || value > range.high || !ig_interval_fits(range, dtype))
        fail_msg("%s of %s gave %" PRId64 ", with the range [%" PRId64 ", %" PRId64 "]",
                 ig_ops[op].name, ig_dtype_name(dtype), (int64_t)value, (int64_t)range.low,
                 (int64_t)range.high);
}

/* The value is the one that kernels compute, so that of a failed check counts too. */
static void check_op(ig_op op, ig_dtype dtype) {
    ig_interval first = any_interval(dtype), second = any_interval(dtype);
    ig_interval range = ig_interval_apply(op, dtype, first, second);
    for (int sample = 0; sample < SAMPLES; sample++) {
        ig_wide a = any_member(first), b = any_member(second);
        ig_wide value = wrapped(dtype, ig_fold(op, dtype, (ig_bits)a, (ig_bits)b));
        assert_holds(range, value, op, dtype);
    }
}

static void the_range_of_an_op_holds_its_values(void **state) {
    (void)state;
    for (int op = 0; op < IG_TABLE_OP_COUNT; op++)
        for (ig_dtype dtype = IG_I8; dtype <= IG_U64 && ig_op_has(op, IG_ON_INTEGERS); dtype++)
            for (int trial = 0; trial < TRIALS; trial++) check_op(op, dtype);
}

static void the_range_of_a_square_holds_its_values_and_no_negative_one(void **state) {
    (void)state;
    for (ig_dtype dtype = IG_I8; dtype <= IG_U64; dtype++)
        for (int trial = 0; trial < TRIALS; trial++) {
            ig_interval range = any_interval(dtype);
            ig_bits a = (ig_bits)any_member(range);
            assert_holds(ig_interval_wrap(ig_interval_square(range), dtype), wrapped(dtype, a * a),
                         IG_OP_MUL, dtype);
        }
    ig_interval squares = ig_interval_square((ig_interval){-255, 100});
    assert_true(squares.low == 0 && squares.high == (ig_wide)255 * 255);
}

static void the_range_of_a_cast_holds_its_values(void **state) {
    (void)state;
    for (ig_dtype from = IG_I8; from <= IG_U64; from++)
        for (ig_dtype to = IG_I8; to <= IG_U64; to++)
            for (int trial = 0; trial < TRIALS; trial++) {
                ig_interval range = any_interval(from);
                assert_holds(ig_interval_wrap(range, to), wrapped(to, any_member(range)),
                             IG_OP_CAST, to);
            }
}

static void check_accumulator(ig_op combine, ig_dtype dtype) {
    ig_interval elements = any_interval(dtype);
    int most = 1 + (int)(draw() % SAMPLES), fewest = draw() % 2 ? most : 1;
    ig_interval range = ig_interval_accumulate(combine, dtype, elements, fewest, most);
    ig_wide total = any_member(elements), repeated = total;
    bool repeats = draw() % 2, fault = false;
    for (int count = 1; count <= most; count++) {
        if (count >= fewest) assert_holds(range, total, combine, dtype);
        ig_wide next = repeats ? repeated : any_member(elements);
        total = wrapped(dtype, ig_reference_apply(combine, dtype, total, next, &fault));
    }
}

static void the_range_of_a_reduction_holds_its_values(void **state) {
    (void)state;
#define ACCUMULATOR(ID, ...) IG_OP_##ID,
    static const ig_op combines[] = {IG_ACCUMULATORS(ACCUMULATOR, )};
    for (size_t k = 0; k < sizeof combines / sizeof *combines; k++)
        for (ig_dtype dtype = IG_I8; dtype <= IG_U64; dtype++)
            for (int trial = 0; trial < TRIALS; trial++) check_accumulator(combines[k], dtype);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_range_of_an_op_holds_its_values),
        cmocka_unit_test(the_range_of_a_square_holds_its_values_and_no_negative_one),
        cmocka_unit_test(the_range_of_a_cast_holds_its_values),
        cmocka_unit_test(the_range_of_a_reduction_holds_its_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
