/* Compares emitted code with `reference`, on each instruction set that the machine has, with all
 * its vector registers and with few.
 *
 * A program is a printf format for statements of tests/cases/README.md, parted by semicolons. Its
 * results are named r0, r1 and so on, and are evaluated together. */
#ifndef INGOT_TESTS_EXEC_CPU_EMITTER_HARNESS_H
#define INGOT_TESTS_EXEC_CPU_EMITTER_HARNESS_H

#include "exec/system/isa.h"
#include "tests/support/runtime.h"
#include "tests/support/tool.h"

/* While this is set, every store that the emitter could make non-temporal is. */
extern bool streams_always;

/* Returns the status of the evaluation, which is the same everywhere. */
ig_status assert_agrees(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The same, and ig_write_kernels shows these words for AVX2 and for AVX-512, on any machine. A word
 * that follows a minus sign must be absent. The program may not `eval`. */
void assert_uses(const char *on_avx2, const char *on_avx512, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void assert_uses_on(ig_isa isa, const char *words, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

int open_targets(void **state);
/* Fails the test unless most of its programs ran emitted code. */
int close_targets(void **state);

#define EMITTER_TEST(test) cmocka_unit_test_setup_teardown(test, open_targets, close_targets)

#define RUN_EMITTER_TESTS(tests)                                                                   \
    (ig_widest_isa() == IG_ISA_BASELINE ? SKIPPED : cmocka_run_group_tests(tests, NULL, NULL))

/* A dtype of each width. */
static const char *const widths[] = {"u8", "i16", "u32", "i64"};

#define FOR_EACH(type, item, array)                                                                \
    for (type const *item = (array); item < (array) + COUNT_OF(array); item++)

#endif
