#include "tests/support/plans.h"

#include <stdlib.h>
#include <string.h>

#include "exec/runtime/trace/walk.h"
#include "fuse/print.h"
#include "fuse/verify.h"
#include "graph/core/handle.h"
#include "tests/support/tool.h"

enum { MOST_TENSORS = 16 };

typedef struct observation {
    ig_observer *observe;
    void *user;
} observation;

static void verify_and_observe(ig_planner *planner, void *user) {
    const observation *next = user;
    ig_verdict verdict = ig_verify_pass(planner);
    if (verdict.kind != IG_VALID) die(EXIT_FAILURE, "the planner broke a rule: %s", verdict.text);
    if (next->observe) next->observe(planner, next->user);
}

ig_plan *plan_of(ig_tensor *const *tensors, size_t count, const ig_target *target,
                 ig_observer *observe, void *user) {
    ig_tensor *nodes[MOST_TENSORS];
    for (size_t k = 0; k < count; k++) {
        if (k == MOST_TENSORS || !ig_is_valid(tensors[k])) die(EXIT_FAILURE, "cannot plan these");
        nodes[k] = ig_handle_entry_of(tensors[k])->tensor;
    }
    ig_walk walk = {0};
    if (!ig_walk_from(&walk, nodes, count, NULL, false)) die(EXIT_FAILURE, "out of memory");
    ig_walk_finish(&walk, true, true);
    ig_walk_unmark(&walk, false);
    ig_plan *plan = ig_plan_observed(walk.words, walk.word_count, target, verify_and_observe,
                                     &(observation){observe, user});
    ig_walk_free(&walk);
    if (!plan) die(EXIT_FAILURE, "out of memory");
    return plan;
}

typedef struct listing {
    ig_pass pass;
    FILE *stream;
} listing;

static void print_one_pass(ig_planner *planner, void *user) {
    const listing *wanted = user;
    if (planner->finished == wanted->pass) ig_print_pass(planner, wanted->stream);
}

const char *pass_text(ig_tensor *const *tensors, size_t count, const ig_target *target,
                      ig_pass pass) {
    static char *text;
    size_t size;
    free(text);
    listing wanted = {pass, open_memstream(&text, &size)};
    if (!wanted.stream) die(EXIT_FAILURE, "out of memory");
    ig_plan_free(plan_of(tensors, count, target, print_one_pass, &wanted));
    fclose(wanted.stream);
    return text;
}

int count_in(const char *text, const char *part) {
    int count = 0;
    for (const char *at = text; (at = strstr(at, part)); at++) count++;
    return count;
}
