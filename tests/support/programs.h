/* What the planner's suites do with a program of one input: read its plan, and check its result. */
#ifndef INGOT_TESTS_SUPPORT_PROGRAMS_H
#define INGOT_TESTS_SUPPORT_PROGRAMS_H

#include "tests/support/noise.h"
#include "tests/support/plans.h"
#include "tests/support/runtime.h"

typedef ig_tensor *program(ig_tensor *x);

/* For one machine, whichever runs the test. */
static inline const char *plan_for(ig_tensor *result) {
    ig_target target = ig_cpu_executor.target;
    target.threads = 2;
    target.vector_bytes = 32;
    target.caches = (ig_caches){32 << 10, 512 << 10, 8 << 20};
    return plan_text(result, &target);
}

static inline ig_tensor *input(ig_dtype dtype, ig_dims shape) {
    return noise_tensor(cpu, dtype, shape, 1, 0);
}

/* Interpreted and emitted, on one thread and on three, and emitted for AVX2 as well. */
static inline void assert_equals_reference(program *record, ig_dtype dtype, ig_dims shape) {
    ig_scope scope = ig_scope_begin(context);
    ig_tensor *expected =
        record(noise_tensor(ig_device_get(context, "reference"), dtype, shape, 1, 0));
    for (int way = -1; way < 4; way++) {
        assert_int_equal(ig_set_isa(context, way < 0 ? IG_ISA_AVX2 : IG_ISA_AVX512), IG_OK);
        assert_int_equal(ig_set_jit(context, way % 2 ? IG_JIT_EAGER : IG_JIT_OFF), IG_OK);
        assert_int_equal(ig_set_threads(context, way / 2 ? 3 : 1), IG_OK);
        size_t size;
        const void *bytes = ig_data(record(input(dtype, shape)), ig_dtype_of(expected), &size);
        assert_non_null(bytes);
        assert_memory_equal(bytes, ig_data(expected, ig_dtype_of(expected), NULL), size);
    }
    ig_scope_end(scope);
}

#endif
