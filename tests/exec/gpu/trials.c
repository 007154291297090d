#include "tests/exec/gpu/trials.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

ig_context *context;
ig_device *gpu;
int64_t turn;
static ig_device *reference;

void begin_trials(int count, char **words) {
    if (count < 2) die(EXIT_USAGE, "usage: %s DEVICE [TURN]", words[0]);
    if (count > 2) turn = option_number("TURN", words[2], 0, 7);
    gpu = open_device(words[1], &context);
    reference = ig_device_get(context, "reference");
}

void check(program *record, ig_dims shape, int dim, int64_t choice) {
    static const ig_dtype dtypes[] = {IG_U8, IG_I32, IG_I16, IG_U64, IG_I8, IG_U32, IG_U16, IG_I64};
    ig_scope scope = ig_scope_begin(context);
    trial given = {gpu, dtypes[turn++ % 8], shape, dim, choice};
    ig_tensor *result = record(&given);
    size_t size = 0, expected_size = 0;
    const void *actual = ig_data(result, ig_dtype_of(result), &size);
    if (!actual) fail_msg("%s", ig_error_message());
    given.device = reference;
    result = record(&given);
    const void *expected = ig_data(result, ig_dtype_of(result), &expected_size);
    if (!actual || !expected || size != expected_size || memcmp(actual, expected, size) != 0)
        fail_msg("wrong for %s [%ld, %ld, ...], dim %d, choice %ld", ig_dtype_name(given.dtype),
                 shape.values[0], shape.values[1], dim, choice);
    ig_scope_end(scope);
}

ig_tensor *input(const trial *given, uint64_t seed, uint64_t modulus) {
    return noise_tensor(given->device, given->dtype, given->shape, seed, modulus);
}

bool has_wide_atomics(void) { return !getenv("TEST_LACKS_WIDE_ATOMICS"); }

char *kernels_of(ig_tensor *result) {
    char *text = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&text, &length);
    assert_int_equal(ig_write_kernels(&result, 1, stream), IG_OK);
    assert_int_equal(fclose(stream), 0);
    return text;
}
