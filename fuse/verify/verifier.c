#include "fuse/verify/verifier.h"

#include <stdio.h>

void ig_reject(ig_verifier *verifier, const char *rule) {
    ig_subject outer = verifier->outer, inner = verifier->inner;
    char *text = verifier->verdict.text;
    size_t size = sizeof verifier->verdict.text;
    if (inner.prefix)
        snprintf(text, size, "%s%d, %s%d: %s", outer.prefix, outer.number, inner.prefix,
                 inner.number, rule);
    else
        snprintf(text, size, "%s%d: %s", outer.prefix, outer.number, rule);
    verifier->verdict.kind = IG_INVALID;
    longjmp(verifier->ended, 1);
}

void *ig_verifier_allocate(ig_verifier *verifier, int count, size_t size) {
    void *memory = ig_arena_allocate(&verifier->arena, (size_t)count * size);
    if (memory) return memory;
    verifier->verdict.kind = IG_UNVERIFIED;
    longjmp(verifier->ended, 1);
}

const ig_buffer *ig_require_buffer(ig_verifier *verifier, int number, ig_dtype dtype) {
    ig_require(verifier, ig_is_below(number, verifier->plan->buffer_count), "no such buffer");
    const ig_buffer *buffer = &verifier->plan->buffers[number];
    ig_require(verifier, ig_lane_dtype(buffer->dtype) == dtype, "the buffer has another dtype");
    return buffer;
}

static void run_checks(ig_verifier *verifier, const ig_planner *planner) {
    if (setjmp(verifier->ended)) return;
    switch (planner->finished) {
    case IG_PASS_DECODE: ig_verify_trace(verifier); break;
    case IG_PASS_SIMPLIFY: ig_verify_values(verifier, planner); break;
    case IG_PASS_GROUP: ig_verify_groups(verifier, planner); break;
    case IG_PASS_MEMORY:
        ig_verify_steps(verifier);
        ig_verify_regions(verifier);
        ig_verify_slots(verifier);
        break;
    default: ig_verify_steps(verifier); break;
    }
}

ig_verdict ig_verify_pass(const ig_planner *planner) {
    ig_verifier verifier = {.plan = planner->plan};
    run_checks(&verifier, planner);
    ig_arena_free(&verifier.arena);
    return verifier.verdict;
}

ig_verdict ig_verify_plan(const ig_plan *plan) {
    return ig_verify_pass(&(ig_planner){.plan = (ig_plan *)plan, .finished = IG_PASS_MEMORY});
}
