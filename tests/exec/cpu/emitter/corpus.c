#include "tests/exec/cpu/emitter/corpus.h"

#include "tests/bench/applications/catalog.h"
#include "tests/fuzz/program.h"
#include "tests/support/runtime.h"

enum { THREADS = 2, SIZE = 18, STRUCTURED_COUNT = 60, RANDOM_COUNT = 400, MOST_ELEMENTS = 6000 };

static kernel_visitor *visitor;

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*)
ig_bytecode *__real_ig_assemble(ig_arena *arena, const ig_bytecode *request);

ig_bytecode *__wrap_ig_assemble(ig_arena *arena, const ig_bytecode *request) {
    ig_bytecode *interpreted = __real_ig_assemble(arena, request);
    assert_non_null(interpreted);
    for (ig_isa isa = IG_ISA_AVX2; isa <= IG_ISA_I8MM; isa++) {
        ig_arena own = {0};
        ig_bytecode for_set = *interpreted;
        for_set.set = ig_instruction_set_of(isa);
        const ig_bytecode *hot = __real_ig_assemble(&own, &for_set);
        assert_non_null(hot);
        visitor(interpreted, hot);
        ig_arena_free(&own);
    }
    return interpreted;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl*)

static void run_workload(const workload *load) {
    ig_scope scope = ig_scope_begin(context);
    ig_tensor *inputs[MAX_INPUTS];
    assert_int_equal(make_inputs(load, SIZE, cpu, inputs), IG_OK);
    assert_int_equal(evaluate(load->record(inputs)), IG_OK);
    ig_scope_end(scope);
}

static void run_programs(program (*make)(ig_context *, uint64_t, element_bounds), uint64_t count) {
    for (uint64_t seed = 0; seed < count; seed++) {
        program made = make(context, seed, (element_bounds){1, MOST_ELEMENTS});
        assert_true(agrees(&made, context, cpu, NULL));
        free_program(&made);
    }
}

void visit_kernels(corpus programs, kernel_visitor *visit) {
    visitor = visit;
    assert_int_equal(open_context(NULL), 0);
    assert_int_equal(ig_set_threads(context, THREADS), IG_OK);
    /* What is emitted depends on the interpreter's loops, so they are the same on every processor
     * of a family. */
    assert_int_equal(ig_set_isa(context, IG_ISA_AVX2), IG_OK);
    switch (programs) {
    case WORKLOADS:
        for (size_t i = 0; i < workload_count; i++) run_workload(&workloads[i]);
        break;
    case APPLICATIONS:
        for (size_t i = 0; application_at(i, NULL); i++) run_workload(application_at(i, NULL));
        break;
    case STRUCTURED_PROGRAMS: run_programs(generate_structured, STRUCTURED_COUNT); break;
    case RANDOM_PROGRAMS: run_programs(generate, RANDOM_COUNT); break;
    }
    close_context(NULL);
}
