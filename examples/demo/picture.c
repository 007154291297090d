/* Draws the Mandelbrot set, in fixed point. */
#include "picture.h"

enum {
    ROWS = 768,
    COLUMNS = 1024,
    STEPS = 24,
    FRACTION_BITS = 12,
    ONE = 1 << FRACTION_BITS,
    PIXEL = 13 /* its width, in units of 1 / ONE */
};

static ig_tensor *product(ig_tensor *x, ig_tensor *y) {
    return ig_bitwise_right_shift_scalar(ig_mul(x, y), FRACTION_BITS);
}

static ig_tensor *axis(ig_device *device, int first, int count) {
    return ig_arange(device, IG_I32, first, first + count * PIXEL, PIXEL);
}

/* For how many steps each pixel's orbit stays within the circle of radius 2. */
static ig_tensor *steps_inside(ig_device *device) {
    ig_tensor *cx = axis(device, -9 * ONE / 4, COLUMNS);
    ig_tensor *cy = ig_unsqueeze(axis(device, -ROWS / 2 * PIXEL, ROWS), 1);
    ig_tensor *x = cx, *y = cy, *steps = ig_zeros(device, IG_U8, IG_DIMS(ROWS, COLUMNS));
    for (int step = 0; step < STEPS; step++) {
        ig_tensor *xx = product(x, x), *yy = product(y, y), *xy = product(x, y);
        ig_tensor *inside = ig_lower_equal_scalar(ig_add(xx, yy), 4 * ONE);
        steps = ig_add(steps, ig_cast(inside, IG_U8));
        x = ig_mask_where(x, inside, ig_add(ig_sub(xx, yy), cx));
        y = ig_mask_where(y, inside, ig_add(ig_add(xy, xy), cy));
    }
    return steps;
}

ig_tensor *draw_picture(ig_device *device) {
    static const uint8_t rates[3] = {37, 23, 11}; /* u8 wraps, so the colours come round in bands */
    ig_tensor *left = ig_scalar_sub(STEPS, ig_unsqueeze(steps_inside(device), 2));
    return ig_mul(left, ig_from_data(device, IG_U8, IG_DIMS(3), rates, sizeof rates));
}
