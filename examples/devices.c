/* One program gives the same answer on every device of this machine. */
#include <inttypes.h>
#include <stdio.h>

#include <ingot.h>

enum { MAX_DEVICES = 16 };

/* The sum of n^2 mod 1009 for n below a million. Only the first op names the device. */
static ig_status sum_of_residues(ig_device *device, int64_t *sum) {
    ig_tensor *n = ig_arange(device, IG_I64, 0, 1000000, 1);
    ig_tensor *residues = ig_remainder_scalar(ig_mul(n, n), 1009);
    return ig_read(ig_sum(residues, IG_I64), IG_I64, sum, sizeof *sum);
}

int main(void) {
    ig_device_info devices[MAX_DEVICES];
    size_t count = ig_device_list(devices, MAX_DEVICES);
    ig_context *context = ig_context_new();
    int64_t expected = 0;
    for (int64_t n = 0; n < 1000000; n++) expected += n * n % 1009;

    bool failed = false;
    for (size_t i = 0; i < count && i < MAX_DEVICES; i++) {
        int64_t sum;
        if (sum_of_residues(ig_device_get(context, devices[i].name), &sum) == IG_OK) {
            printf("%-10s %" PRId64 "  %s\n", devices[i].name, sum, devices[i].description);
            failed = failed || sum != expected;
        } else {
            fprintf(stderr, "%s: %s\n", devices[i].name, ig_error_message());
            failed = true;
        }
    }
    ig_context_free(context);
    return failed;
}
