/* Kernels that overwrite their input. A thread beyond the end of a row reads elements that another
 * may be writing, and must drop them. Oclgrind runs this suite with its threads in both orders. */
#include <stdlib.h>
#include <string.h>

#include "tests/exec/gpu/trials.h"

enum { MAP, SCAN };

/* The column keeps the axes apart, so that each row ends in a ragged vector. Both kinds use the
 * input twice, and a scan reads it again after its barriers. */
static ig_tensor *overwriting(const trial *given) {
    ig_scope scope = ig_scope_begin(context);
    ig_tensor *x = input(given, 1, 0);
    ig_tensor *column =
        noise_tensor(given->device, given->dtype, IG_DIMS(given->shape.values[0], 1), 2, 0);
    ig_tensor *other = ig_mul(x, column);
    if (given->choice == SCAN) other = ig_cumsum(other, given->dim, given->dtype);
    ig_tensor *result = ig_scope_return(scope, ig_bitwise_xor(other, x));
    if (given->device == gpu) {
        char *plan = kernels_of(result);
        assert_non_null(strstr(plan, ", in place"));
        free(plan);
    }
    return result;
}

static void maps(void **state) {
    (void)state;
    for (int i = 0; i < 3; i++) check(overwriting, IG_DIMS(150, 251 + 2 * i), 0, MAP);
}

static void scans(void **state) {
    (void)state;
    check(overwriting, IG_DIMS(37, 251), 1, SCAN);
    check(overwriting, IG_DIMS(251, 37), 0, SCAN);
    check(overwriting, IG_DIMS(2, 20011), 1, SCAN);
}

int main(int count, char **words) {
    begin_trials(count, words);
    const struct CMUnitTest tests[] = {cmocka_unit_test(maps), cmocka_unit_test(scans)};
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    ig_context_free(context);
    return failed;
}
