#include "background.h"

#include "edges.h"

enum { OPAQUE = 255, FULL_CONTRAST = 64 /* a step at which Sobel's result saturates */ };

/* For each pixel, how much of it shows times how much the opacity changes there. */
static ig_tensor *outline(ig_tensor *alpha) {
    ig_tensor *down = ig_abs(ig_sub(alpha, ig_roll(alpha, 0, 1)));
    ig_tensor *across = ig_abs(ig_sub(alpha, ig_roll(alpha, 1, 1)));
    return ig_mul(alpha, ig_add(down, across));
}

/* Any one background hides some picture: white a white logo, and grey a grey one. */
static ig_tensor *best_level(ig_tensor *rgb, ig_tensor *alpha) {
    static const int32_t choices[] = {255, 0, 128, 192, 64}; /* a tie goes to the first */
    ig_tensor *levels =
        ig_from_data(ig_device_of(rgb), IG_I32, IG_DIMS(sizeof choices / sizeof *choices), choices,
                     sizeof choices);
    ig_tensor *gray = ig_unsqueeze(ig_cast(rgb_to_gray(rgb), IG_I32), 2);
    ig_tensor *contrast = ig_clamp_max(ig_abs(ig_sub(gray, levels)), FULL_CONTRAST);
    ig_tensor *scores = ig_sum_dims(ig_mul(contrast, outline(alpha)), IG_DIMS(0, 1), IG_I64);
    return ig_select(levels, 0, ig_argmax(scores, 2));
}

ig_tensor *on_background(ig_tensor *rgb, ig_tensor *alpha) {
    alpha = ig_cast(alpha, IG_I32);
    ig_tensor *behind = ig_mul(best_level(rgb, alpha), ig_scalar_sub(OPAQUE, alpha));
    ig_tensor *sum = ig_add(ig_mul(ig_cast(rgb, IG_I32), alpha), behind);
    return ig_cast(ig_div_scalar(ig_add_scalar(sum, OPAQUE / 2), OPAQUE), IG_U8);
}
