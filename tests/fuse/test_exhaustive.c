/* Elementwise ops on every pair of small values, and division by scalars, which the planner
 * rewrites. The 16-bit divisors are sampled, unless the argument is --whole. */
#include <inttypes.h>

#include "exec/reference/element.h"
#include "tests/conformance/ops.h"
#include "tests/support/noise.h"
#include "tests/support/runtime.h"
#include "tests/support/tool.h"

enum { PAIRS = 1 << 16, ISA_COUNT = 3, EDGE_COUNT = 512 };

static const ig_op divisions[] = {IG_OP_DIV, IG_OP_FLOOR_DIV, IG_OP_REMAINDER};
static ig_context *contexts[ISA_COUNT];
static bool whole;

/* Values that are kept in one dtype, and cast to the op's. A scalar has no dtype. */
typedef struct operand {
    ig_dtype stored;
    int count;
    ig_wide values[PAIRS];
} operand;

static operand left, right;

static ig_wide wrapped(ig_dtype dtype, ig_wide value) {
    return ig_true_value(dtype, ig_wrap_bits(dtype, (uint64_t)value));
}

static const op_row *row_for(ig_op op, const char *signature) {
    for (const op_row *row = op_rows; row < op_rows + op_row_count; row++)
        if (!strcmp(row->name, ig_ops[op].name) && !strcmp(row->signature, signature)) return row;
    return NULL;
}

static ig_scalar scalar_of(ig_wide value) {
    return value < 0 ? IG_SCALAR((int64_t)value) : IG_SCALAR((uint64_t)value);
}

static argument argument_for(ig_device *device, const operand *from, ig_dtype dtype) {
    static char bytes[PAIRS * 8];
    if (!from->stored) return (argument){.number = scalar_of(from->values[0])};
    size_t width = ig_dtype_size(from->stored), count = (size_t)from->count;
    for (size_t i = 0; i < count; i++) memcpy(bytes + i * width, &from->values[i], width);
    ig_tensor *data =
        ig_from_data(device, from->stored, IG_DIMS(from->count), bytes, count * width);
    return (argument){.tensor = ig_cast(data, dtype)};
}

static void compare(ig_op op, ig_dtype dtype, ig_tensor *result, const uint64_t *expected) {
    const char *bytes = ig_data(result, ig_dtype_of(result), NULL);
    if (!bytes) die(EXIT_FAILURE, "%s", ig_error_message());
    size_t width = ig_dtype_size(ig_dtype_of(result));
    for (int i = 0; i < left.count; i++)
        if (memcmp(bytes + (size_t)i * width, &expected[i], width) != 0)
            fail_msg(
                "%s in %s of %s %" PRId64 " and %s %" PRId64 " is wrong as %s", ig_ops[op].name,
                ig_dtype_name(dtype), ig_dtype_name(left.stored), (int64_t)left.values[i],
                right.stored ? ig_dtype_name(right.stored) : "the scalar",
                (int64_t)right.values[right.stored ? i : 0], ig_dtype_name(ig_dtype_of(result)));
}

/* Checks the op's result, and its low byte alone, for which the planner narrows further. */
static void check(ig_op op, ig_dtype dtype, ig_context *const *tested, int tested_count) {
    static uint64_t expected[PAIRS];
    const op_row *row = row_for(op, ig_ops[op].arity == 1 ? "t" : right.stored ? "tt" : "tn");
    bool fault = false;
    for (int i = 0; i < left.count; i++)
        expected[i] = (uint64_t)ig_reference_apply(
            op, dtype, wrapped(dtype, left.values[i]),
            wrapped(dtype, right.values[right.stored ? i : 0]), &fault);
    assert_false(fault);
    for (int k = 0; k < tested_count; k++) {
        ig_scope scope = ig_scope_begin(tested[k]);
        op_call call = {.device = ig_device_get(tested[k], NULL)};
        call.arguments[0] = argument_for(call.device, &left, dtype);
        call.arguments[1] = argument_for(call.device, &right, dtype);
        compare(op, dtype, row->record(&call), expected);
        compare(op, dtype, ig_cast(row->record(&call), IG_U8), expected);
        ig_scope_end(scope);
    }
}

static bool is_public_on_integers(ig_op op) {
    return ig_op_has(op, IG_ON_INTEGERS) && row_for(op, ig_ops[op].arity == 1 ? "t" : "tt");
}

static bool faults(ig_op op, ig_dtype dtype, ig_wide second) {
    return (ig_op_has(op, IG_DIVIDES) && second == 0) ||
           (ig_op_has(op, IG_EXPONENT) && wrapped(dtype, second) < 0);
}

static void check_pairs(ig_op op, ig_dtype dtype, ig_dtype first, ig_dtype second) {
    left.stored = first;
    right.stored = second;
    left.count = right.count = PAIRS;
    for (int i = 0; i < PAIRS; i++) {
        ig_wide value = wrapped(second, i >> 8);
        left.values[i] = wrapped(first, i);
        right.values[i] = faults(op, dtype, value) ? 1 : value;
    }
    check(op, dtype, contexts, ISA_COUNT);
}

static void every_op_on_every_pair_of_bytes(void **state) {
    (void)state;
    int ops = 0;
    for (int op = 0; op < IG_TABLE_OP_COUNT; op++) {
        if (!is_public_on_integers(op)) continue;
        ops++;
        for (ig_dtype dtype = IG_I8; dtype <= IG_U64; dtype++)
            for (int signs = 0; signs < 4; signs++)
                if (ig_width(dtype) > 1 || signs == 3 * ig_is_signed(dtype))
                    check_pairs(op, dtype, ig_integer_dtype(1, signs & 1),
                                ig_integer_dtype(1, signs & 2));
    }
    assert_true(ops >= 26);
}

static void list_every_value(ig_dtype stored) {
    left.stored = stored;
    left.count = 1 << 8 * ig_width(stored);
    for (int i = 0; i < left.count; i++) left.values[i] = wrapped(stored, i);
}

/* The scalars take turns among the instruction sets. */
static void check_scalar(ig_op op, ig_dtype dtype, ig_wide scalar) {
    static unsigned turn;
    if (faults(op, dtype, scalar) || (ig_op_has(op, IG_SHIFTS) && scalar < 0)) return;
    right.stored = IG_NO_DTYPE;
    right.values[0] = scalar;
    check(op, dtype, &contexts[turn++ % ISA_COUNT], 1);
}

static void every_op_on_every_byte_and_scalar(void **state) {
    (void)state;
    for (int is_signed = 0; is_signed < 2; is_signed++) {
        list_every_value(ig_integer_dtype(1, is_signed));
        for (int op = 0; op < IG_TABLE_OP_COUNT; op++) {
            if (!is_public_on_integers(op) || ig_ops[op].arity == 1) continue;
            for (ig_dtype dtype = IG_I8; dtype <= IG_U64; dtype++)
                for (int scalar = -128; scalar < 256; scalar++)
                    if (scalar == wrapped(dtype, scalar)) check_scalar(op, dtype, scalar);
        }
    }
}

static bool is_beside_a_power_of_two(int number) {
    return __builtin_popcount(number - 1) == 1 || __builtin_popcount(number) == 1 ||
           __builtin_popcount(number + 1) == 1;
}

static void division_of_every_16_bit_value_by_scalars(void **state) {
    (void)state;
    for (int is_signed = 0; is_signed < 2; is_signed++) {
        ig_dtype dtype = ig_integer_dtype(2, is_signed);
        list_every_value(dtype);
        for (int divisor = (int)ig_lowest(dtype); divisor <= ig_highest(dtype); divisor++) {
            if (!whole && divisor % 1009 && abs(divisor) > 12 &&
                !is_beside_a_power_of_two(abs(divisor)))
                continue;
            for (size_t k = 0; k < COUNT_OF(divisions); k++)
                check_scalar(divisions[k], dtype, divisor);
        }
    }
}

/* A wrong multiplier shows first beside the multiples of the divisor that are farthest from 0. */
static void list_dividends(ig_dtype stored, ig_wide divisor) {
    left.stored = stored;
    left.count = EDGE_COUNT;
    for (int i = 0; i < EDGE_COUNT; i += 4) {
        uint64_t bits = noise_at((uint64_t)divisor, (uint64_t)i);
        ig_wide value = i == 0   ? ig_lowest(stored)
                        : i == 4 ? ig_highest(stored)
                                 : wrapped(stored, (int64_t)bits >> (i % 8 ? bits % 64 : 0));
        left.values[i] = value;
        for (int step = -1; step <= 1; step++)
            left.values[i + 2 + step] = wrapped(stored, value / divisor * divisor + step);
    }
}

/* The dividends come in every dtype, as the multiplier depends on their range. */
static void check_divisor(ig_dtype dtype, ig_wide divisor) {
    for (ig_dtype stored = IG_I8; stored <= IG_U64 && divisor; stored++) {
        list_dividends(stored, divisor);
        for (size_t k = 0; k < COUNT_OF(divisions); k++) check_scalar(divisions[k], dtype, divisor);
        if (stored != dtype) continue;
        right.stored = dtype; /* as data, the divisor goes through floats */
        right.count = left.count;
        for (int i = 0; i < right.count; i++) right.values[i] = divisor;
        for (size_t k = 0; k < COUNT_OF(divisions); k++)
            check(divisions[k], dtype, contexts, ISA_COUNT);
    }
}

static void wide_division_at_its_edges(void **state) {
    (void)state;
    static const ig_dtype dtypes[] = {IG_I32, IG_U32, IG_I64, IG_U64};
    for (const ig_dtype *dtype = dtypes; dtype < dtypes + COUNT_OF(dtypes); dtype++)
        for (int bit = 0; bit < 8 * ig_width(*dtype); bit++)
            for (int near = -1; near < (whole ? 200 : 5); near++) {
                ig_wide size = near <= 1 ? ((ig_wide)1 << bit) + near
                                         : noise_at((uint64_t)bit, (uint64_t)near) >> (63 - bit);
                check_divisor(*dtype, wrapped(*dtype, size));
                check_divisor(*dtype, wrapped(*dtype, -size));
            }
}

static void powers_with_exponents_of_every_length(void **state) {
    (void)state;
    for (ig_dtype dtype = IG_I8; dtype <= IG_U64; dtype++) {
        left.stored = right.stored = dtype;
        left.count = right.count = 4096;
        for (int i = 0; i < left.count; i++) {
            left.values[i] = wrapped(dtype, noise_at(1, (size_t)i));
            right.values[i] = (ig_wide)(noise_at(2, (size_t)i) >> i % 64) & ig_highest(dtype);
        }
        check(IG_OP_POWI, dtype, contexts, ISA_COUNT);
    }
}

static int open_contexts(void **state) {
    (void)state;
    for (int isa = 0; isa < ISA_COUNT; isa++) {
        contexts[isa] = ig_context_new();
        ig_set_isa(contexts[isa], (ig_isa)isa);
        if (!getenv("INGOT_JIT")) ig_set_jit(contexts[isa], IG_JIT_OFF);
    }
    return ig_error_status();
}

static int close_contexts(void **state) {
    (void)state;
    for (int isa = 0; isa < ISA_COUNT; isa++) ig_context_free(contexts[isa]);
    return 0;
}

int main(int argc, char **argv) {
    whole = argc == 2 && strcmp(argv[1], "--whole") == 0;
    if (argc > 1 && !whole) die(EXIT_USAGE, "usage: test_exhaustive [--whole]");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_op_on_every_pair_of_bytes),
        cmocka_unit_test(every_op_on_every_byte_and_scalar),
        cmocka_unit_test(division_of_every_16_bit_value_by_scalars),
        cmocka_unit_test(powers_with_exponents_of_every_length),
        cmocka_unit_test(wide_division_at_its_edges),
    };
    return cmocka_run_group_tests(tests, open_contexts, close_contexts);
}
