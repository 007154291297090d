/* Gradients at huge, tiny, zero and infinite values. Those of arithmetic are checked against their
 * formulas in long double. Those of the ops that add, move or pick elements depend only on the
 * order of the values, so they are checked against tame ones, which test_gradients.c vouches for.
 */
#include "tests/support/reals.h"

typedef long double real;

enum { SIZES = 18, VALUES = 2 * SIZES, WEIGHTS = 5, POINTS = VALUES * VALUES * WEIGHTS };

/* Ascending, over both signs. */
static double extreme(ig_dtype dtype, size_t i) {
    limits l = limits_of(dtype);
    const double sizes[SIZES] = {0,
                                 l.least * l.epsilon,
                                 l.least / 777,
                                 l.least * 1.3,
                                 pow(l.least, 0.7),
                                 pow(l.least, 0.3),
                                 1e-3,
                                 0.4,
                                 0.5,
                                 1,
                                 2,
                                 3,
                                 50,
                                 4 / l.epsilon,
                                 pow(l.most, 0.3),
                                 pow(l.most, 0.7),
                                 l.most / 1.1,
                                 INFINITY};
    return rounded(dtype, i < SIZES ? -sizes[SIZES - 1 - i] : sizes[i - SIZES]);
}

static double weight(ig_dtype dtype, size_t i) {
    static const double powers[WEIGHTS] = {0, 0.8, -0.8, 0.3, -0.3};
    return rounded(dtype, (i % 2 ? -1 : 1) * pow(limits_of(dtype).most, powers[i]));
}

/* A product in which 0 wins over infinity, as it does in the limits of powers. */
static real damped(real a, real b) { return a == 0 || b == 0 ? 0 : a * b; }

static real by_base(real x, real e) {
    if (x == 0 || isinf(x) || isinf(e)) return damped(e, powl(x, e - 1));
    return e * powl(x, e) / x;
}

static real by_exponent(real x, real e) {
    return x < 0 ? NAN : x == 0 && e == 0 ? 0 : damped(powl(x, e), logl(x));
}

static real share(bool wins, bool ties) { return wins ? 1 : ties ? 0.5L : 0; }

/* X(name, the op on x and y, its value, its slope by x). A slope that is not finite is not checked.
 */
#define FORMULAS(X)                                                                                \
    X(add, ig_add(x, y), x + y, 1)                                                                 \
    X(subtrahend, ig_sub(y, x), y - x, -1)                                                         \
    X(neg, ig_neg(x), -x, -1)                                                                      \
    X(mul, ig_mul(x, y), x *y, y)                                                                  \
    X(dividend, ig_div(x, y), x / y, 1 / y)                                                        \
    X(divisor, ig_div(y, x), y / x, -y / x / x)                                                    \
    X(scalar_div, ig_scalar_div(3, x), 3 / x, -3 / x / x)                                          \
    X(remainder, ig_remainder(x, y), fmodl(x, y), 1)                                               \
    X(modulus, ig_remainder(y, x), y / x, isinf(x) ? NAN : -floorl(y / x))                         \
    X(steps, ig_add(ig_add(ig_floor(x), ig_ceil(x)), ig_add(ig_round(x), ig_sign(x))), 1, 0)       \
    X(floor_div, ig_floor_div(x, y), 1, 0)                                                         \
    X(minimum, ig_minimum(x, y), 1, share(x < y, x == y))                                          \
    X(maximum, ig_maximum(x, y), 1, share(x > y, x == y))                                          \
    X(clamp, ig_clamp(x, -2, 3), 1, x >= -2 && x <= 3)                                             \
    X(abs, ig_abs(x), 1, (x > 0) - (x < 0))                                                        \
    X(mask, ig_mask_where(y, ig_greater(x, y), x), 1, x > y)                                       \
    X(exp, ig_exp(x), expl(x), expl(x))                                                            \
    X(log, ig_log(x), logl(x), 1 / x)                                                              \
    X(sqrt, ig_sqrt(x), sqrtl(x), 0.5L / sqrtl(x))                                                 \
    X(rsqrt, ig_rsqrt(x), 1 / sqrtl(x), -0.5L / x / sqrtl(x))                                      \
    X(expm1, ig_expm1(x), expl(x), expl(x))                                                        \
    X(log1p, ig_log1p(x), log1pl(x), 1 / (1 + x))                                                  \
    X(sin, ig_sin(x), sinl(x), cosl(x))                                                            \
    X(cos, ig_cos(x), cosl(x), -sinl(x))                                                           \
    X(erf, ig_erf(x), expl(-x *x), M_2_SQRTPIl *expl(-x *x))                                       \
    X(sigmoid, ig_sigmoid(x), 1 / (1 + expl(fabsl(x))), 0.25L / powl(coshl(x / 2), 2))             \
    X(base, ig_pow(x, y), powl(x, y), by_base(x, y))                                               \
    X(exponent, ig_pow(y, x), powl(y, x), by_exponent(y, x))                                       \
    POWER(X, minus_two, -2)                                                                        \
    POWER(X, minus_one, -1)                                                                        \
    POWER(X, minus_half, -0.5)                                                                     \
    POWER(X, zero, 0)                                                                              \
    POWER(X, small, 0x1p-10)                                                                       \
    POWER(X, half, 0.5)                                                                            \
    POWER(X, one, 1)                                                                               \
    POWER(X, two, 2)                                                                               \
    POWER(X, fraction, 2.5) POWER(X, three, 3) POWER(X, four, 4) POWER(X, huge, 0x1p60)
#define POWER(X, name, e) X(power_##name, ig_pow_scalar(x, e), powl(x, e), by_base(x, e))

typedef struct formula {
    ig_tensor *(*record)(ig_tensor *x, ig_tensor *y);
    real (*value)(real x, real y), (*slope)(real x, real y);
} formula;

typedef struct grid {
    double x[POINTS], y[POINTS], weights[POINTS];
} grid;

static const double *slopes_on(grid *at, ig_dtype dtype, const formula *f) {
    for (size_t i = 0; i < POINTS; i++) {
        at->x[i] = extreme(dtype, i % VALUES);
        at->y[i] = extreme(dtype, i / VALUES % VALUES);
        at->weights[i] = weight(dtype, i / VALUES / VALUES);
    }
    ig_tensor *x = ig_track(tensor_of(dtype, IG_DIMS(POINTS), at->x));
    ig_tensor *result = f->record(x, tensor_of(dtype, IG_DIMS(POINTS), at->y));
    return reals_of(pulled_back(result, tensor_of(dtype, IG_DIMS(POINTS), at->weights), x));
}

/* A rule can owe nothing where the op's own value, or its term of the loss, was lost. One that is 0
 * or infinite in a long double too is taken for exact. */
static bool is_held(ig_dtype dtype, real value) {
    real size = fabsl(value);
    return size == 0 || isinf(size) ||
           (size >= limits_of(dtype).least && size <= limits_of(dtype).most);
}

static void check_formula(const formula *f) {
    static grid at;
    for (ig_dtype dtype = IG_F32; dtype <= (device_compiles() ? IG_F32 : IG_F64); dtype++) {
        const double *got = slopes_on(&at, dtype, f);
        int checked = 0, wrong = 0;
        for (size_t i = 0; i < POINTS; i++) {
            real exact = at.weights[i] * f->slope(at.x[i], at.y[i]);
            real value = f->value(at.x[i], at.y[i]);
            if (!isfinite(rounded(dtype, exact)) || !is_held(dtype, value) ||
                !is_held(dtype, at.weights[i] * value))
                continue;
            checked++;
            if (is_within(dtype, got[i], exact, 8 * limits_of(dtype).epsilon * fabsl(exact)))
                continue;
            if (wrong++ < 8)
                print_error("%s at %g and %g, times %g, is %.9g, not %.9Lg\n", ig_dtype_name(dtype),
                            at.x[i], at.y[i], at.weights[i], got[i], exact);
        }
        assert_int_equal(wrong, 0);
        assert_true(checked > POINTS / 4);
    }
}

#define DEFINE_FORMULA(name, recorded, value, slope)                                               \
    static ig_tensor *record_##name(ig_tensor *x, ig_tensor *y) { return (void)y, (recorded); }    \
    static real value_of_##name(real x, real y) { return (void)x, (void)y, (value); }              \
    static real slope_of_##name(real x, real y) { return (void)x, (void)y, (slope); }              \
    static void formula_of_##name(void **state) {                                                  \
        (void)state;                                                                               \
        check_formula(&(formula){record_##name, value_of_##name, slope_of_##name});                \
    }
FORMULAS(DEFINE_FORMULA)

static ig_tensor *record_tanh(ig_tensor *x, ig_tensor *y) { return (void)y, ig_tanh(x); }

/* The slope comes from the result, so its error is a part of the largest slope and not of its own.
 */
static void formula_of_tanh(void **state) {
    (void)state;
    static grid at;
    for (ig_dtype dtype = IG_F32; dtype <= IG_F64; dtype++) {
        const double *got = slopes_on(&at, dtype, &(formula){.record = record_tanh});
        for (size_t i = 0; i < POINTS; i++)
            assert_true(is_within(dtype, got[i], at.weights[i] / powl(coshl(at.x[i]), 2),
                                  4 * limits_of(dtype).epsilon * fabs(at.weights[i])));
    }
}

enum { SIDE = 6 };

#define PLACES noise_tensor(device, IG_I32, IG_DIMS(SIDE, SIDE), 4, SIDE)
#define OTHER ig_flip(x, IG_DIMS(0, 1))
#define DTYPE ig_dtype_of(x)

#define ORDERED_RULES(X)                                                                           \
    X(cast, ig_cast(ig_cast(x, IG_F64), DTYPE))                                                    \
    X(views, ig_unfold(ig_roll(ig_swap_dims(OTHER, 0, 1), 0, 2), 1, 3, 1))                         \
    X(pads, ig_pad_edge(ig_cat(0, (ig_tensor *[]){x, OTHER}, 2), IG_DIMS(1, 0), IG_DIMS(0, 2)))    \
    X(slice_assign, ig_slice_assign(x, IG_SLICES({2, 3, 1}, {1, 4, 1}),                            \
                                    ig_slice(x, IG_SLICES({0, 1, 1}, {0, 3, 1}))))                 \
    X(gather, ig_gather(x, 1, PLACES))                                                             \
    X(scatter_set, ig_scatter(x, 1, PLACES, OTHER, IG_UPDATE_SET))                                 \
    X(scatter_add, ig_scatter_add(x, 0, PLACES, OTHER))                                            \
    X(scatter_min, ig_scatter(x, 1, PLACES, OTHER, IG_UPDATE_MIN))                                 \
    X(scatter_max, ig_scatter(x, 0, PLACES, OTHER, IG_UPDATE_MAX))                                 \
    X(sums, ig_add(ig_sum_dim(x, 0, DTYPE), ig_mean_dim(x, 1)))                                    \
    X(cumsum, ig_cumsum(x, 1, DTYPE))                                                              \
    X(max_and_min, ig_add(ig_max_dim(x, 0), ig_min_dim(x, 1)))                                     \
    X(running_extremes, ig_add(ig_cummax(x, 1), ig_cummin(x, 0)))                                  \
    X(sorts, ig_add(ig_sort(x, 0, IG_ASCENDING), ig_topk(x, 1, 1)))                                \
    X(matmul, ig_matmul(x, ig_cast(PLACES, DTYPE), DTYPE))

typedef ig_tensor *function(ig_tensor *x);

/* The extreme values in a shuffled order, or else their ranks. The two zeros have one rank. */
static const double *ordered_slopes(function *f, ig_dtype dtype, bool is_tame, double scale) {
    double values[VALUES], weights[4 * VALUES];
    for (size_t i = 0; i < VALUES; i++) {
        size_t rank = i * 23 % VALUES;
        values[i] = is_tame ? (double)(rank - (rank >= SIZES)) : extreme(dtype, rank) + 0.0;
    }
    for (size_t i = 0; i < COUNT_OF(weights); i++)
        weights[i] = scale * (double)(1 + noise_at(5, i) % 9);
    ig_tensor *x = ig_track(tensor_of(dtype, IG_DIMS(SIDE, SIDE), values)), *y = f(x);
    return reals_of(pulled_back(y, tensor_of(dtype, ig_shape(y), weights), x));
}

static void check_ordered_rule(function *f) {
    if (device_compiles()) skip();
    ig_device *tested = device;
    device = ig_device_get(context, "reference");
    const double *tame = ordered_slopes(f, IG_F64, true, 1);
    device = tested;
    for (ig_dtype dtype = IG_F32; dtype <= IG_F64; dtype++) {
        for (int sign = -1; sign <= 1; sign++) {
            double scale = ldexp(1, sign * (limits_of(dtype).bias - 12));
            const double *got = ordered_slopes(f, dtype, false, scale);
            for (size_t i = 0; i < VALUES; i++)
                if (!is_within(dtype, got[i] / scale, tame[i],
                               8 * limits_of(dtype).epsilon * tame[i]))
                    fail_msg("element %zu is %g times %g, not %g", i, got[i] / scale, scale,
                             tame[i]);
        }
    }
}

#define DEFINE_ORDERED(name, expression)                                                           \
    static ig_tensor *of_##name(ig_tensor *x) { return expression; }                               \
    static void rule_of_##name(void **state) {                                                     \
        (void)state;                                                                               \
        check_ordered_rule(of_##name);                                                             \
    }
ORDERED_RULES(DEFINE_ORDERED)

#define LIST_FORMULA(name, ...) DEVICE_TEST(formula_of_##name),
#define LIST_ORDERED(name, ...) DEVICE_TEST(rule_of_##name),

static int run(void) {
    const struct CMUnitTest tests[] = {FORMULAS(LIST_FORMULA) LIST_FORMULA(tanh, )
                                           ORDERED_RULES(LIST_ORDERED)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

int main(void) { return on_every_device(run); }
