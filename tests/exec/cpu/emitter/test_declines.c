/* A kernel that the emitter declines is still right, and several times slower. So the refusals are
 * counted here. Lower a bound when the emitter gains on it. */
#include "exec/cpu/emitter/instruction_set.h"
#include "exec/system/isa.h"
#include "tests/exec/cpu/emitter/corpus.h"
#include "tests/support/runtime.h"

typedef struct tally {
    int kernels;  /* that have arithmetic for each point */
    int declined; /* of those, the ones with no emitted code */
    int mixed;    /* and the ones that leave some of that arithmetic to the interpreter */
} tally;

enum { SET_COUNT = IG_ISA_COUNT - IG_ISA_AVX2 };

static tally tallies[SET_COUNT];

static bool interprets_arithmetic(const ig_bytecode *bytecode) {
    for (const ig_routine *routine = bytecode->routines;
         routine < bytecode->routines + bytecode->routine_count; routine++)
        for (int k = 0; k < routine->count && routine->per_point; k++)
            if (routine->codes[k].opcode == IG_CODE_APPLY && !routine->codes[k].per_row)
                return true;
    return false;
}

static void count_kernel(const ig_bytecode *interpreted, const ig_bytecode *hot) {
    if (!interprets_arithmetic(interpreted)) return;
    tally *counts = &tallies[hot->set->isa - IG_ISA_AVX2];
    counts->kernels++;
    counts->declined += !hot->natives;
    counts->mixed += hot->natives && interprets_arithmetic(hot);
}

static void count_kernels(corpus programs) {
    memset(tallies, 0, sizeof tallies);
    visit_kernels(programs, count_kernel);
    for (const tally *counts = tallies; counts < tallies + SET_COUNT; counts++) {
        print_message("%s, %d kernels: %d declined, %d mixed\n",
                      ig_instruction_set_of((ig_isa)(IG_ISA_AVX2 + counts - tallies))->name,
                      counts->kernels, counts->declined, counts->mixed);
        assert_true(counts->kernels >= 10);
    }
}

static void assert_at_most(int declined, int mixed) {
    for (const tally *counts = tallies; counts < tallies + SET_COUNT; counts++) {
        assert_in_range(counts->declined, 0, declined);
        assert_in_range(counts->declined + counts->mixed, 0, declined + mixed);
    }
}

static void in_the_workloads(void **state) {
    (void)state;
    count_kernels(WORKLOADS);
    assert_at_most(0, 0);
}

static void in_the_applications(void **state) {
    (void)state;
    count_kernels(APPLICATIONS);
    assert_at_most(3, 19); /* most have an `exp`, or a float sum */
}

/* The bounds are shares, since the programs change with the fuzzer. */
static void in_structured_programs(void **state) {
    (void)state;
    count_kernels(STRUCTURED_PROGRAMS);
    assert_at_most(tallies->kernels / 150, tallies->kernels / 100);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(in_the_workloads),
                                       cmocka_unit_test(in_the_applications),
                                       cmocka_unit_test(in_structured_programs)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
