#include "edges.h"

static ig_tensor *weighted_channel(ig_tensor *rgb, int channel, int weight) {
    ig_tensor *plane = ig_squeeze(ig_slice_dim(rgb, 2, channel, channel + 1, 1), 2);
    return ig_mul_scalar(ig_cast(plane, IG_I32), weight);
}

ig_tensor *rgb_to_gray(ig_tensor *rgb) {
    ig_tensor *sum = ig_add(weighted_channel(rgb, 0, 77), weighted_channel(rgb, 1, 150));
    sum = ig_add_scalar(ig_add(sum, weighted_channel(rgb, 2, 29)), 128);
    return ig_cast(ig_bitwise_right_shift_scalar(sum, 8), IG_U8);
}

void shifted_interiors(ig_tensor *image, ig_tensor *p[3][3]) {
    ig_dims shape = ig_shape(image);
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 3; column++)
            p[row][column] = ig_slice(image, IG_SLICES({row, shape.values[0] - 2 + row, 1},
                                                       {column, shape.values[1] - 2 + column, 1}));
}

static ig_tensor *smooth(ig_tensor *before, ig_tensor *middle, ig_tensor *after) {
    return ig_add(ig_add(before, ig_mul_scalar(middle, 2)), after);
}

ig_tensor *sobel(ig_tensor *image) {
    ig_tensor *p[3][3];
    shifted_interiors(ig_cast(image, IG_I16), p);
    ig_tensor *gx = ig_sub(smooth(p[0][2], p[1][2], p[2][2]), smooth(p[0][0], p[1][0], p[2][0]));
    ig_tensor *gy = ig_sub(smooth(p[2][0], p[2][1], p[2][2]), smooth(p[0][0], p[0][1], p[0][2]));
    return ig_cast(ig_clamp(ig_add(ig_abs(gx), ig_abs(gy)), 0, 255), IG_U8);
}
