/* Linked with --wrap=ig_plan_new, this verifies every plan after each pass, in any build. */
#include <stdlib.h>

#include "fuse/print.h"
#include "fuse/verify.h"

static void verify_or_abort(ig_planner *planner, void *user) {
    (void)user;
    ig_verdict verdict = ig_verify_pass(planner);
    if (verdict.kind != IG_INVALID) return;
    fprintf(stderr, "the planner broke a rule: %s\n", verdict.text);
    ig_print_pass(planner, stderr);
    abort();
}

// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl*): the linker's name
ig_plan *__wrap_ig_plan_new(const int64_t *words, size_t word_count, const ig_target *target) {
    return ig_plan_observed(words, word_count, target, verify_or_abort, NULL);
}
