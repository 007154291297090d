/* A video filter: NV12 to RGB, a blur, and an unsharp mask. It is captured once, and each call
 * reads a pitched frame where it lies and writes another, so memory stays flat. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include <ingot.h>

enum { FRAMES = 6, HEIGHT = 180, WIDTH = 300, PITCH = 320, RGB_PITCH = 1024 };

/* The luma plane, then half as many rows of U and V in turn; and the filtered picture. */
typedef struct frame {
    uint8_t luma[HEIGHT][PITCH], chroma[HEIGHT / 2][PITCH];
    uint8_t rgb[HEIGHT][RGB_PITCH];
} frame;

/* BT.601, in 256ths: what U and V add to red, green and blue. */
static const int weights[3][2] = {{0, 409}, {-100, -208}, {516, 0}};

/* One of U and V, less 128, for every pixel. */
static ig_tensor *upsample(ig_tensor *chroma, int which) {
    ig_tensor *plane =
        ig_reshape(ig_slice_dim(chroma, 1, which, IG_END, 2), IG_DIMS(HEIGHT / 2, 1, WIDTH / 2, 1));
    plane = ig_reshape(ig_expand(plane, IG_DIMS(-1, 2, -1, 2)), IG_DIMS(HEIGHT, WIDTH));
    return ig_sub_scalar(ig_cast(plane, IG_I32), 128);
}

static ig_tensor *saturate(ig_tensor *x) { return ig_cast(ig_clamp(x, 0, 255), IG_U8); }

static ig_tensor *to_rgb(ig_tensor *luma, ig_tensor *chroma) {
    ig_tensor *y = ig_add_scalar(ig_mul_scalar(ig_sub_scalar(ig_cast(luma, IG_I32), 16), 298), 128);
    ig_tensor *u = upsample(chroma, 0), *v = upsample(chroma, 1), *channels[3];
    for (int c = 0; c < 3; c++) {
        ig_tensor *tint = ig_add(ig_mul_scalar(u, weights[c][0]), ig_mul_scalar(v, weights[c][1]));
        channels[c] = saturate(ig_bitwise_right_shift_scalar(ig_add(y, tint), 8));
    }
    return ig_stack(2, channels, 3);
}

static ig_tensor *one_two_one(ig_tensor *x, int dim) {
    ig_tensor *sides = ig_add(ig_slice_dim(x, dim, 0, -2, 1), ig_slice_dim(x, dim, 2, IG_END, 1));
    return ig_add(sides, ig_mul_scalar(ig_slice_dim(x, dim, 1, -1, 1), 2));
}

static ig_tensor *sharpen(ig_tensor *rgb) {
    ig_tensor *padded = ig_cast(ig_pad_edge(rgb, IG_DIMS(1, 1, 0), IG_DIMS(1, 1, 0)), IG_I16);
    ig_tensor *sum = one_two_one(one_two_one(padded, 0), 1);
    ig_tensor *blurred = ig_bitwise_right_shift_scalar(ig_add_scalar(sum, 8), 4);
    return saturate(ig_sub(ig_mul_scalar(ig_cast(rgb, IG_I16), 2), blurred));
}

static ig_status filter_frame(ig_function *filter, ig_device *device, frame *own) {
    ig_dims pitched = IG_DIMS(PITCH, 1);
    ig_tensor *planes[] = {
        ig_wrap(device, IG_U8, IG_DIMS(HEIGHT, WIDTH), pitched, own->luma, NULL, NULL),
        ig_wrap(device, IG_U8, IG_DIMS(HEIGHT / 2, WIDTH), pitched, own->chroma, NULL, NULL)};
    ig_destination picture = {IG_U8, own->rgb, IG_DIMS(RGB_PITCH, 3, 1)};
    return ig_call_into(filter, planes, 2, &picture, 1);
}

static int clamp(int x, int highest) { return x < 0 ? 0 : x > highest ? highest : x; }

static int plain_rgb(const frame *own, int y, int x, int c) {
    y = clamp(y, HEIGHT - 1), x = clamp(x, WIDTH - 1);
    const uint8_t *uv = &own->chroma[y / 2][x - x % 2];
    int tint = weights[c][0] * (uv[0] - 128) + weights[c][1] * (uv[1] - 128);
    return clamp((298 * (own->luma[y][x] - 16) + 128 + tint) / 256, 255);
}

/* The bytes at the end of each row must still be 0. */
static int plain_byte(const frame *own, int y, int byte) {
    int x = byte / 3, c = byte % 3, sum = 8;
    if (x >= WIDTH) return 0;
    for (int down = -1; down <= 1; down++)
        for (int right = -1; right <= 1; right++)
            sum += (2 - abs(down)) * (2 - abs(right)) * plain_rgb(own, y + down, x + right, c);
    return clamp(2 * plain_rgb(own, y, x, c) - sum / 16, 255);
}

static bool is_right(const frame *own) {
    for (int y = 0; y < HEIGHT; y++)
        for (int byte = 0; byte < RGB_PITCH; byte++)
            if (own->rgb[y][byte] != plain_byte(own, y, byte)) return false;
    return true;
}

static void decode(frame *own, int number) {
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++) {
            own->luma[y][x] = (uint8_t)((x + 9 * number) ^ y);
            own->chroma[y / 2][x] = (uint8_t)(x % 2 ? x + y : 5 * number - y);
        }
}

int main(void) {
    static frame stream[FRAMES];
    ig_context *context = ig_context_new();
    ig_device *device = ig_device_get(context, NULL);

    ig_tensor *planes[] = {ig_placeholder(device, IG_U8, IG_DIMS(HEIGHT, WIDTH)),
                           ig_placeholder(device, IG_U8, IG_DIMS(HEIGHT / 2, WIDTH))};
    ig_tensor *picture = sharpen(to_rgb(planes[0], planes[1]));
    ig_function *filter = ig_capture(planes, 2, &picture, 1);

    bool good = true;
    for (int number = 0; number < FRAMES && good; number++) {
        decode(&stream[number], number);
        ig_scope scope = ig_scope_begin(context);
        ig_status status = filter_frame(filter, device, &stream[number]);
        ig_scope_end(scope);
        if (status != IG_OK) fprintf(stderr, "%s\n", ig_error_message());
        good = status == IG_OK && is_right(&stream[number]);
        printf("frame %d: %s, and %" PRIu64 " bytes are held\n", number, good ? "right" : "wrong",
               ig_context_stats(context).bytes_live);
    }
    ig_context_free(context);
    return !good;
}
