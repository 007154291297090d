/* Both C and C++. It uses what the header does differently in each: dims, slices and scalars. */
#include <ingot.h>
#include <string.h>

#if IG_VERSION_NUMBER < 100
#error "the version is older than the first"
#endif

#ifndef ADDEND
#define ADDEND (-7)
#endif

static bool holds(ig_tensor *x, int64_t expected) {
    int64_t sum = 0;
    if (ig_read(ig_sum(ig_cast(x, IG_I64), IG_I64), IG_I64, &sum, sizeof sum) != IG_OK)
        fprintf(stderr, "%s\n", ig_error_message());
    else if (sum != expected)
        fprintf(stderr, "the sum is %lld, not %lld\n", (long long)sum, (long long)expected);
    else
        return true;
    return false;
}

int main(void) {
    ig_context *context = ig_context_new();
    ig_device *device = ig_device_get(context, "cpu");
    int rows = 3;
    int64_t columns = 4;
    uint8_t factor = 200;

    ig_tensor *x = ig_reshape(ig_arange(device, IG_I32, 0, 12U, 1L), IG_DIMS(rows, columns));
    ig_tensor *corners = ig_slice(x, IG_SLICES({0, IG_END, rows - 1}, {0, columns, -3}));
    ig_tensor *largest = ig_full(device, IG_U64, IG_NO_DIMS, UINT64_MAX);
    bool right =
        holds(corners, 0 + 3 + 8 + 11) && holds(ig_slice(x, IG_SLICES({-1, IG_END, 1})), 38) &&
        holds(ig_add_scalar(corners, ADDEND), 22 - 4 * 7) &&
        holds(ig_mul_scalar(corners, factor), 4400) && holds(ig_clamp(corners, 1, 9LL), 21) &&
        holds(ig_greater_scalar(largest, INT64_MAX), 1) && holds(ig_equal_scalar(largest, -1), 0) &&
        holds(ig_full(device, IG_BOOL, IG_DIMS(5), true), 5) &&
        holds(ig_full(device, IG_F64, IG_DIMS(2), -2.5), -4) &&
        holds(ig_full(device, IG_F32, IG_DIMS(2), 1.5F), 2);
    ig_context_free(context);
    puts(ig_version());
    return right && strcmp(ig_version(), IG_VERSION_STRING) == 0 ? 0 : 1;
}
