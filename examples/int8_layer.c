/* A quantised dense layer: int8 inputs and weights, int32 sums, then ReLU and back to int8. */
#include <stdio.h>

#include <ingot.h>

enum { BATCH = 32, INPUTS = 256, OUTPUTS = 96 };
enum { SHIFT = 31, ZERO_POINT = -100 }; /* an output's scale is its multiplier / 2^SHIFT */
#define HALF (INT64_C(1) << (SHIFT - 1))

static ig_tensor *dense(ig_tensor *x, ig_tensor *weights, ig_tensor *bias, ig_tensor *multipliers) {
    ig_tensor *sums = ig_add(ig_matmul(x, weights, IG_I32), bias);
    ig_tensor *scaled = ig_mul(ig_cast(sums, IG_I64), ig_cast(multipliers, IG_I64));
    ig_tensor *rounded = ig_bitwise_right_shift_scalar(ig_add_scalar(scaled, HALF), SHIFT);
    return ig_cast(ig_clamp(ig_add_scalar(rounded, ZERO_POINT), ZERO_POINT, INT8_MAX), IG_I8);
}

static int64_t plain_output(const int8_t *row, const int8_t *column, int32_t bias,
                            int32_t multiplier) {
    int64_t sum = bias;
    for (int k = 0; k < INPUTS; k++) sum += row[k] * column[k * OUTPUTS];
    int64_t level = sum < 0 ? ZERO_POINT : ((sum * multiplier + HALF) >> SHIFT) + ZERO_POINT;
    return level > INT8_MAX ? INT8_MAX : level;
}

int main(void) {
    ig_context *context = ig_context_new();
    ig_device *device = ig_device_get(context, NULL);

    ig_tensor *x = ig_random(device, IG_I8, IG_DIMS(BATCH, INPUTS), 1);
    ig_tensor *weights = ig_random(device, IG_I8, IG_DIMS(INPUTS, OUTPUTS), 2);
    ig_tensor *bias = ig_random_uniform(device, IG_I32, IG_DIMS(OUTPUTS), -9000, 9000, 3);
    ig_tensor *scales = ig_random_uniform(device, IG_I32, IG_DIMS(OUTPUTS), 1 << 20, 1 << 22, 4);
    const int8_t *y = ig_data(dense(x, weights, bias, scales), IG_I8, NULL);

    const int8_t *rows = ig_data(x, IG_I8, NULL), *columns = ig_data(weights, IG_I8, NULL);
    const int32_t *b = ig_data(bias, IG_I32, NULL), *m = ig_data(scales, IG_I32, NULL);
    int equal = 0;
    if (y && rows && columns && b && m) {
        for (int i = 0; i < BATCH; i++)
            for (int j = 0; j < OUTPUTS; j++)
                equal += *y++ == plain_output(rows + i * INPUTS, columns + j, b[j], m[j]);
        printf("%d of %d outputs equal to the plain loop\n", equal, BATCH * OUTPUTS);
    } else {
        fprintf(stderr, "%s\n", ig_error_message());
    }
    ig_context_free(context);
    return equal != BATCH * OUTPUTS;
}
