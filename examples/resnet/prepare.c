#include "prepare.h"

#include <math.h>

enum { SIDE = 224, SHORTER_SIDE = 235 }; /* the model's crop_pct is 0.95 */

/* Catmull and Rom's cubic, of a distance. */
static ig_tensor *cubic(ig_tensor *d) {
    ig_tensor *near =
        ig_add_scalar(ig_mul(ig_sub_scalar(ig_mul_scalar(d, 1.5), 2.5), ig_mul(d, d)), 1);
    ig_tensor *left = ig_clamp_min(ig_scalar_sub(2, d), 0);
    ig_tensor *far = ig_mul(ig_mul_scalar(ig_scalar_sub(1, d), 0.5), ig_mul(left, left));
    return ig_mask_where(far, ig_lower_scalar(d, 1), near);
}

/* [SIDE, size]: each pixel's share in the middle SIDE of a line that is scaled to `scaled` pixels.
 * Where the line shrinks, the cubic widens to match, so that nothing aliases. */
static ig_tensor *resampling(ig_device *device, int64_t size, int64_t scaled) {
    double step = (double)size / (double)scaled, first = rint((double)(scaled - SIDE) / 2) + 0.5;
    ig_tensor *centres = ig_mul_scalar(ig_arange(device, IG_F32, first, first + SIDE, 1), step);
    ig_tensor *gaps = ig_sub(ig_arange(device, IG_F32, 0.5, size, 1), ig_unsqueeze(centres, 1));
    ig_tensor *weights = cubic(ig_div_scalar(ig_abs(gaps), fmax(step, 1)));
    return ig_div(weights, ig_sum_dim(weights, 1, IG_F32));
}

ig_tensor *prepare(ig_tensor *photograph) {
    static const float mean[] = {0.485F, 0.456F, 0.406F}, deviation[] = {0.229F, 0.224F, 0.225F};
    ig_device *device = ig_device_of(photograph);
    int64_t rows = ig_shape(photograph).values[0], columns = ig_shape(photograph).values[1];
    int64_t shorter = rows < columns ? rows : columns;
    ig_tensor *x = ig_matmul(resampling(device, rows, rows * SHORTER_SIDE / shorter),
                             ig_reshape(photograph, IG_DIMS(rows, -1)), IG_F32);
    x = ig_matmul(resampling(device, columns, columns * SHORTER_SIDE / shorter),
                  ig_reshape(x, IG_DIMS(SIDE, columns, 3)), IG_F32);
    x = ig_div_scalar(ig_round(ig_clamp(x, 0, UINT8_MAX)), UINT8_MAX);
    x = ig_sub(x, ig_from_data(device, IG_F32, IG_DIMS(3), mean, sizeof mean));
    return ig_div(x, ig_from_data(device, IG_F32, IG_DIMS(3), deviation, sizeof deviation));
}
