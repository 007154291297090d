/* Each gradient rule, and the rule's own gradient, against central differences in f64. */
#include "tests/support/devices.h"
#include "tests/support/noise.h"

enum { ROWS = 3, COLUMNS = 4, COUNT = ROWS * COLUMNS };
static const double nudge = 1e-5, tolerance = 1e-6;

#define I32S(shape, ...)                                                                           \
    ig_from_data(device, IG_I32, shape, (int32_t[]){__VA_ARGS__}, sizeof((int32_t[]){__VA_ARGS__}))

/* Parts of x, for ops with two operands. */
#define ROW ig_slice_dim(x, 0, 1, 2, 1)
#define COLUMN ig_slice_dim(x, 1, 2, 3, 1)
#define OTHER ig_flip(x, IG_DIMS(0, 1))
#define SIGNED ig_sub_scalar(x, 1.25)
#define WITH_ZEROS ig_sub(x, ig_mul(fixed, ig_cast(MASK, IG_F64)))
#define MASK ig_cast(I32S(IG_DIMS(3, 4), 0, 1, 0, 0, 1, 0, 1, 0, 0, 0, 0, 0), IG_BOOL)
#define PLACES I32S(IG_DIMS(3, 4), 0, 3, 0, 1, 2, 2, 2, 0, 3, 1, 0, 2)
#define TUPLES I32S(IG_DIMS(3, 2), 2, 1, 0, 3, 2, 1)
#define PADDED ((ig_windows){IG_DIMS(1), IG_DIMS(2), IG_DIMS(2), IG_DIMS(1)})
#define CUBE ig_reshape(x, IG_DIMS(2, 3, 2))

#define RULES(X)                                                                                   \
    X(add_and_sub, ig_sub(ig_add(x, ROW), ig_scalar_sub(2, ig_neg(COLUMN))))                       \
    X(mul, ig_mul(ig_mul(ROW, COLUMN), ig_mul_scalar(x, 3)))                                       \
    X(div, ig_div(ig_div_scalar(x, 3), ig_scalar_div(2, COLUMN)))                                  \
    X(remainder, ig_remainder(ig_mul_scalar(x, 7), ig_remainder_scalar(OTHER, 5)))                 \
    X(steps, ig_mul(x, ig_add(ig_add(ig_floor(x), ig_ceil(x)), ig_mul(ig_round(x), ig_sign(x)))))  \
    X(floor_div, ig_mul(x, ig_floor_div(x, OTHER)))                                                \
    X(powers, ig_add(ig_pow(x, OTHER), ig_add(ig_pow_scalar(x, -1.5), ig_powi_scalar(SIGNED, 3)))) \
    X(functions, ig_add(ig_mul(ig_exp(x), ig_log(x)), ig_mul(ig_sqrt(x), ig_tanh(SIGNED))))        \
    X(sines, ig_mul(ig_sin(x), ig_cos(OTHER)))                                                     \
    X(near_zero, ig_add(ig_mul(ig_expm1(SIGNED), ig_log1p(x)), ig_erf(SIGNED)))                    \
    X(activations, ig_mul(ig_sigmoid(SIGNED), ig_rsqrt(x)))                                        \
    X(softmaxes, ig_mul(ig_softmax(x, 0), ig_log_softmax(OTHER, -1)))                              \
    X(extremes, ig_add(ig_maximum(x, ROW), ig_minimum(ig_abs(SIGNED), ig_clamp(OTHER, 1, 1.5))))   \
    X(masks, ig_mask_where(ig_mask_fill(x, ig_greater_scalar(x, 1.5), 2), MASK, COLUMN))           \
    X(through_integers, ig_mul(ig_cast(x, IG_F64), ig_cast(ig_cast(x, IG_I32), IG_F64)))           \
    X(permute, ig_permute(ig_flip(CUBE, IG_DIMS(0, 2)), IG_DIMS(2, 0, 1)))                         \
    X(slices, ig_mul(ig_slice(x, IG_SLICES({0, 3, 2}, {1, 4, -2})),                                \
                     ig_slice(x, IG_SLICES({0, 2, 1}, {0, 2, 1}))))                                \
    X(expand, ig_expand(ig_unsqueeze(COLUMN, 0), IG_DIMS(2, 3, 5)))                                \
    X(repeat_and_roll, ig_roll(ig_repeat_dim(x, 1, 2), 1, 3))                                      \
    X(unfold, ig_add(ig_unfold(x, 1, 2, 1), ig_sum(ig_unfold(x, 1, 2, 2), IG_F64)))                \
    X(long_windows, ig_unfold(ig_repeat_dim(ig_reshape(x, IG_DIMS(-1)), 0, 4), 0, 20, 1))          \
    X(cat, ig_cat(1, (ig_tensor *[]){COLUMN, fixed, ig_slice_dim(x, 1, 0, 0, 1), x, OTHER}, 5))    \
    X(pads, ig_pad_wrap(ig_pad_edge(ig_pad(x, IG_DIMS(1, 0), IG_DIMS(0, 0), 2), IG_DIMS(0, 2),     \
                                    IG_DIMS(1, 0)),                                                \
                        IG_DIMS(0, 0), IG_DIMS(0, 7)))                                             \
    X(reflections, ig_pad_reflect(x, IG_DIMS(2, 1), IG_DIMS(0, 8)))                                \
    X(slice_assign, ig_slice_assign(x, IG_SLICES({0, 3, -2}), ig_exp(ROW)))                        \
    X(gather, ig_mul(ig_gather(x, 1, PLACES), ig_select(x, 0, I32S(IG_DIMS(3), 2, 0, 2))))         \
    X(takes, ig_select_add(x, 1, I32S(IG_DIMS(2, 1), 3, 3),                                        \
                           ig_select(OTHER, 1, I32S(IG_DIMS(2, 1), 0, 2))))                        \
    X(tuples, ig_scatter_nd(x, TUPLES, ig_exp(ig_gather_nd(OTHER, TUPLES)), IG_UPDATE_ADD))        \
    X(scatter_add,                                                                                 \
      ig_select_add(ig_scatter_add(x, 1, PLACES, COLUMN), 0, I32S(IG_DIMS(2), 1, 1), ROW))         \
    X(scatter_set, ig_scatter(x, 1, PLACES, OTHER, IG_UPDATE_SET))                                 \
    X(scatter_min, ig_scatter(x, 1, PLACES, ig_sqrt(OTHER), IG_UPDATE_MIN))                        \
    X(scatter_max, ig_scatter(x, 1, PLACES, ig_sqrt(OTHER), IG_UPDATE_MAX))                        \
    X(repeat_each, ig_repeat_each(x, 0, I32S(IG_DIMS(3), 2, 0, 1)))                                \
    X(mask_select, ig_mask_select(x, MASK))                                                        \
    X(sums, ig_mul(ig_sum_dims(CUBE, IG_DIMS(0, 2), IG_F64), ig_mean_dim(CUBE, 1)))                \
    X(max_and_min, ig_mul(ig_max_dim(x, 0), ig_add(ig_min_dim(x, 1), ig_max(x))))                  \
    X(prod, ig_add(ig_prod_dim(WITH_ZEROS, 1, IG_F64), ig_prod_dim(x, 0, IG_F64)))                 \
    X(cumsum, ig_cumsum(CUBE, 1, IG_F64))                                                          \
    X(cumprod, ig_add(ig_cumprod(WITH_ZEROS, 1, IG_F64), ig_cumprod(x, 0, IG_F64)))                \
    X(running_extremes, ig_mul(ig_cummax(x, 1), ig_cummin(x, 0)))                                  \
    X(sorts, ig_mul(ig_sort(x, 0, IG_ASCENDING), ig_topk(x, 1, 1)))                                \
    X(matmul, ig_matmul(x, ig_swap_dims(OTHER, 0, 1), IG_F64))                                     \
    X(conv, ig_conv(CUBE, ig_reshape(ig_exp(x), IG_DIMS(2, 2, 3)), PADDED, 1, IG_F64))             \
    X(grouped_conv, ig_conv(x, ig_reshape(ig_exp(x), IG_DIMS(3, 2, 2)), PADDED, 2, IG_F64))        \
    X(depthwise_conv, ig_conv(x, ig_reshape(ig_exp(x), IG_DIMS(3, 1, 4)), PADDED, 4, IG_F64))      \
    X(pools, ig_mul(ig_max_pool(x, IG_DIMS(2), PADDED), ig_average_pool(x, IG_DIMS(2), PADDED)))   \
    X(batch_by_matrix, ig_matmul(CUBE, ig_reshape(x, IG_DIMS(2, 6)), IG_F64))                      \
    X(matrix_by_batch, ig_matmul(ig_reshape(x, IG_DIMS(4, 3)), CUBE, IG_F64))                      \
    X(batch_by_batch,                                                                              \
      ig_matmul(ig_reshape(x, IG_DIMS(3, 1, 1, 4)),                                                \
                ig_expand(ig_reshape(x, IG_DIMS(1, 4, 3)), IG_DIMS(2, 3, 2, 4, 3)), IG_F64))       \
    X(row_write, ig_scatter_nd(ig_repeat_dim(x, 0, 8), I32S(IG_DIMS(2, 1), 5, 5),                  \
                               ig_exp(ig_slice_dim(x, 0, 0, 2, 1)), IG_UPDATE_SET))                \
    X(transfer, ig_to_device(ig_exp(ig_to_device(x, ig_device_get(context, "cpu"))), device))

/* The point that gradients are taken at, untracked. */
static ig_tensor *fixed;

typedef ig_tensor *function(ig_tensor *x);

/* Uneven numbers from 0.5 to 2. */
static ig_tensor *uneven(ig_dims shape, uint64_t seed) {
    double values[1024];
    size_t count = 1;
    for (int dim = 0; dim < shape.rank; dim++) count *= (size_t)shape.values[dim];
    assert_true(count <= COUNT_OF(values));
    for (size_t i = 0; i < count; i++)
        values[i] = 0.5 + 1.5 * ldexp((double)noise_at(seed, i), -64);
    return ig_from_data(device, IG_F64, shape, values, count * sizeof *values);
}

static ig_tensor *gradient(ig_tensor *loss, ig_tensor *x) {
    ig_tensor *result;
    if (ig_gradients(loss, &x, 1, &result) != IG_OK) fail_msg("%s", ig_error_message());
    return result;
}

/* Squares the result, so that even a linear op has a second derivative. */
static ig_tensor *loss_of(function *f, ig_tensor *x, int order) {
    ig_tensor *y = f(x);
    ig_tensor *loss = ig_sum(ig_mul(ig_add(ig_mul(y, y), y), uneven(ig_shape(y), 2)), IG_F64);
    return order == 1 ? loss : ig_sum(ig_mul(gradient(loss, x), uneven(ig_shape(x), 3)), IG_F64);
}

static double nudged_loss(function *f, int order, size_t place, double change) {
    double values[COUNT];
    memcpy(values, reals_of(fixed), sizeof values);
    values[place] += change;
    ig_scope scope = ig_scope_begin(context);
    ig_tensor *x = ig_track(ig_from_data(device, IG_F64, ig_shape(fixed), values, sizeof values));
    double loss = *reals_of(loss_of(f, x, order));
    ig_scope_end(scope);
    return loss;
}

static void differences(function *f, int order, double slopes[COUNT]) {
    ig_device *tested = device;
    device = ig_device_get(context, "reference");
    fixed = uneven(IG_DIMS(ROWS, COLUMNS), 1);
    for (size_t i = 0; i < COUNT; i++)
        slopes[i] =
            (nudged_loss(f, order, i, nudge) - nudged_loss(f, order, i, -nudge)) / (2 * nudge);
    device = tested;
}

static void assert_gradient(function *f, int order, const double expected[COUNT]) {
    fixed = uneven(IG_DIMS(ROWS, COLUMNS), 1);
    ig_tensor *x = ig_track(fixed);
    const double *slopes = reals_of(gradient(loss_of(f, x, order), x));
    double largest = 0;
    for (size_t i = 0; i < COUNT; i++) largest = fmax(largest, fabs(expected[i]));
    assert_true(largest > 0);
    for (size_t i = 0; i < COUNT; i++)
        if (!(fabs(slopes[i] - expected[i]) <= tolerance * largest))
            fail_msg("derivative %d by element %zu is %.9g, not %.9g", order, i, slopes[i],
                     expected[i]);
}

/* Devices that compile each kernel take the first derivative only, to keep the suite quick. */
static void check_rule(function *f) {
    bool compiles = strcmp(device_name, "cpu") != 0 && strcmp(device_name, "reference") != 0;
    for (int order = 1; order <= (compiles ? 1 : 2); order++) {
        double expected[COUNT];
        ig_set_checkpoint(context, IG_CHECKPOINT_KEEP);
        differences(f, order, expected);
        assert_gradient(f, order, expected);
        ig_set_checkpoint(context, IG_CHECKPOINT_RECOMPUTE);
        if (!compiles) assert_gradient(f, order, expected);
    }
}

#define DEFINE_TEST(name, expression)                                                              \
    static ig_tensor *of_##name(ig_tensor *x) { return expression; }                               \
    static void rule_of_##name(void **state) {                                                     \
        (void)state;                                                                               \
        check_rule(of_##name);                                                                     \
    }
RULES(DEFINE_TEST)

#define LIST_TEST(name, expression) DEVICE_TEST(rule_of_##name),

static int run(void) {
    const struct CMUnitTest tests[] = {RULES(LIST_TEST)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

int main(void) { return on_every_device(run); }
