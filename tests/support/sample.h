/* Lets a suite of many examples check only some, as an emulator needs. */
#ifndef INGOT_TESTS_SUPPORT_SAMPLE_H
#define INGOT_TESTS_SUPPORT_SAMPLE_H

#include "tests/support/tool.h"

static int64_t sample_every = 1, examples_seen;

/* The suite's optional argument N asks for each test's first example, and every Nth after it. */
static inline void choose_sample(int argc, char **argv) {
    if (argc > 1) sample_every = option_number("the argument", argv[1], 1, INT32_MAX);
}

static inline int begin_sample(void **state) {
    (void)state;
    examples_seen = 0;
    return 0;
}

#define SAMPLED_TEST(test) cmocka_unit_test_setup(test, begin_sample)

static inline bool skips_example(void) { return examples_seen++ % sample_every != 0; }

#endif
