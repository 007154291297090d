/* Float products, running products and their gradients, where partial products leave the dtype's
 * range and come back. */
#include "tests/support/reals.h"

/* A long double with an exponent of its own. */
typedef struct unbounded {
    long double significand;
    long exponent;
} unbounded;

static unbounded normalised(long double significand, long exponent) {
    int shift = 0;
    significand = frexpl(significand, &shift);
    return (unbounded){significand, exponent + shift};
}

static unbounded times(unbounded a, unbounded b) {
    return normalised(a.significand * b.significand, a.exponent + b.exponent);
}

static unbounded of(double x) { return normalised(x, 0); }

static unbounded plus(unbounded a, unbounded b) {
    if (a.significand == 0 || b.significand == 0) return a.significand == 0 ? b : a;
    long top = a.exponent > b.exponent ? a.exponent : b.exponent;
    return normalised(
        scalblnl(a.significand, a.exponent - top) + scalblnl(b.significand, b.exponent - top), top);
}

/* Finite, however far beyond a double it is, unless the significand is not. */
static long double value_of(unbounded a) {
    return scalblnl(a.significand, a.exponent > 4000 ? 4000 : a.exponent);
}

typedef enum pattern { ZIGZAG, WANDER, DIVE, CLIMB, ZERO, TWO_ZEROS, INFINITE, PATTERNS } pattern;

/* The exponent that a row's running product aims for at place i. It ends at 0. */
static double course(pattern kind, int64_t i, int64_t length, int bias, uint64_t seed) {
    double from_end = (double)(i + 1 < length - 1 - i ? i + 1 : length - 1 - i);
    if (i == length - 1) return 0;
    switch (kind) {
    case ZIGZAG: return i % 2 ? 0 : 0.9 * bias;
    case WANDER: return (fraction_at(seed, (uint64_t)i) * 4 - 2) * bias;
    case DIVE: return -0.9 * bias * from_end;
    default: return 0.9 * bias * from_end;
    }
}

typedef struct rows {
    ig_dtype dtype;
    ig_dims shape; /* outer, length, inner */
    int64_t length, inner;
    double *x, *weights;
} rows;

static size_t place_of(const rows *all, int64_t row, int64_t i) {
    return (size_t)((row / all->inner * all->length + i) * all->inner + row % all->inner);
}

/* Factors have either sign, and any size down to the subnormal. Weights are 0 in every other row's
 * second half, and otherwise of many sizes. */
static void fill_row(const rows *all, int64_t row, pattern kind) {
    int bias = limits_of(all->dtype).bias;
    double reached = 0;
    for (int64_t i = 0; i < all->length; i++) {
        size_t place = place_of(all, row, i);
        double step = course(kind, i, all->length, bias, (uint64_t)row) - reached;
        step = fmax(-bias - 8, fmin(bias - 1, step)) + fraction_at(1, place);
        all->x[place] = rounded(all->dtype, exp2(step)) * (noise_at(2, place) % 3 ? 1 : -1);
        reached += log2(fabs(all->x[place]));
        all->weights[place] = rounded(all->dtype, exp2((fraction_at(3, place) - 0.5) * bias));
        if (row % 2 && 2 * i > all->length) all->weights[place] = 0;
    }
    if (kind >= ZERO) all->x[place_of(all, row, all->length / 3)] = kind == INFINITE ? INFINITY : 0;
    if (kind == TWO_ZEROS) all->x[place_of(all, row, all->length - 1)] = -0.0;
}

static void assert_close(const rows *all, const char *what, const double *got, size_t place,
                         unbounded exact, unbounded size) {
    long double error = fabsl(value_of(size)) * limits_of(all->dtype).epsilon * (all->length + 4);
    if (!is_within(all->dtype, got[place], value_of(exact), error))
        fail_msg("%s of %s [%ld, %ld, %ld] is %a at %zu, not %La", what, ig_dtype_name(all->dtype),
                 all->shape.values[0], all->length, all->inner, got[place], place, value_of(exact));
}

static int64_t row_count(const rows *all) { return all->shape.values[0] * all->inner; }

static void check_values(const rows *all) {
    ig_tensor *x = tensor_of(all->dtype, all->shape, all->x);
    const double *running = reals_of(ig_cumprod(x, 1, all->dtype));
    const double *whole = reals_of(ig_prod_dim(x, 1, all->dtype));
    for (int64_t row = 0; row < row_count(all); row++) {
        unbounded product = of(1);
        for (int64_t i = 0; i < all->length; i++) {
            product = times(product, of(all->x[place_of(all, row, i)]));
            assert_close(all, "cumprod", running, place_of(all, row, i), product, product);
        }
        assert_close(all, "prod", whole, (size_t)row, product, product);
    }
}

/* A product's gradient is that of a running product whose only weight is its last. Where a factor
 * is infinite, the gradient is finite only at that place, and only if no weight of 0 follows. */
static void check_row_gradient(const rows *all, int64_t row, bool is_running, const double *got,
                               unbounded *before) {
    before[0] = of(1);
    for (int64_t i = 1; i < all->length; i++)
        before[i] = times(before[i - 1], of(all->x[place_of(all, row, i - 1)]));
    unbounded sum = of(0), size = of(0);
    for (int64_t i = all->length - 1; i >= 0; i--) {
        size_t place = place_of(all, row, i);
        double weight = is_running ? all->weights[place] : 0;
        if (!is_running && i == all->length - 1) weight = all->weights[row];
        sum = plus(sum, of(weight));
        size = plus(size, of(weight));
        if (isfinite(times(before[i], sum).significand))
            assert_close(all, is_running ? "cumprod's gradient" : "prod's gradient", got, place,
                         times(before[i], sum), times(before[i], size));
        sum = times(sum, of(all->x[place]));
        size = times(size, of(fabs(all->x[place])));
    }
}

static void check_gradients(const rows *all) {
    ig_tensor *x = ig_track(tensor_of(all->dtype, all->shape, all->x));
    unbounded *before = test_malloc((size_t)all->length * sizeof *before);
    for (int is_running = 0; is_running < 2; is_running++) {
        ig_tensor *y = (is_running ? ig_cumprod : ig_prod_dim)(x, 1, all->dtype);
        const double *got =
            reals_of(pulled_back(y, tensor_of(all->dtype, ig_shape(y), all->weights), x));
        for (int64_t row = 0; row < row_count(all); row++)
            check_row_gradient(all, row, is_running, got, before);
    }
    test_free(before);
}

/* Rows take the patterns in turn, so few rows take several rounds. */
static void with_rows(ig_dims shape, ig_dtype widest, void (*check)(const rows *all)) {
    double *values = test_malloc(2 * count_of(shape) * sizeof *values);
    for (ig_dtype dtype = IG_F32; dtype <= widest; dtype++) {
        rows all = {dtype,           shape,  shape.values[1],
                    shape.values[2], values, values + count_of(shape)};
        for (int64_t first = 0; first < PATTERNS; first += row_count(&all)) {
            ig_scope scope = ig_scope_begin(context);
            for (int64_t row = 0; row < row_count(&all); row++)
                fill_row(&all, row, (pattern)((first + row) % PATTERNS));
            check(&all);
            ig_scope_end(scope);
        }
    }
    test_free(values);
}

static void products_have_no_bound_on_their_way(void **state) {
    (void)state;
    const ig_dims shapes[] = {IG_DIMS(70, 4, 1),   IG_DIMS(14, 301, 1), IG_DIMS(1, 40001, 1),
                              IG_DIMS(1, 5000, 3), IG_DIMS(2, 300, 67), IG_DIMS(1, 12, 4100)};
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        with_rows(shapes[i], device_compiles() && i != 2 ? IG_F32 : IG_F64, check_values);
}

static void gradients_have_no_bound_on_their_way(void **state) {
    (void)state;
    const ig_dims shapes[] = {IG_DIMS(28, 4, 1),  IG_DIMS(14, 1, 1),   IG_DIMS(14, 2, 1),
                              IG_DIMS(14, 11, 1), IG_DIMS(14, 301, 1), IG_DIMS(2, 64, 35),
                              IG_DIMS(1, 9001, 1)};
    for (size_t i = 0; i < (device_compiles() ? 1 : COUNT_OF(shapes)); i++)
        with_rows(shapes[i], device_compiles() ? IG_F32 : IG_F64, check_gradients);
}

/* The product is taken in one stage of a kernel, and used in the next. */
static void a_product_serves_its_own_row(void **state) {
    (void)state;
    const double x[] = {0x1p100, 0x1p100, 3, 0x1p-100, 0x1p-100,
                        0x1p-99, 0x1p-99, 5, 0x1p99,   0x1p99};
    ig_tensor *both = tensor_of(IG_F32, IG_DIMS(2, 5), x);
    const double *got = reals_of(ig_mul(both, ig_prod_dim(both, 1, IG_F32)));
    for (size_t i = 0; i < COUNT_OF(x); i++) assert_true(got[i] == x[i] * (i < 5 ? 3 : 5));
}

static int run(void) {
    const struct CMUnitTest tests[] = {DEVICE_TEST(products_have_no_bound_on_their_way),
                                       DEVICE_TEST(gradients_have_no_bound_on_their_way),
                                       DEVICE_TEST(a_product_serves_its_own_row)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

int main(void) { return on_every_device(run); }
