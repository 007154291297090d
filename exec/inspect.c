/* Goes through the stages that ig_eval would, and describes each instead of running it. */
#include "ingot/inspect.h"

#include <errno.h>

#include "exec/evaluate.h"
#include "fuse/dot.h"

/* Stands in for the storage of a stage's result, so that later stages take it for a source. */
typedef struct stand_in {
    ig_contents contents; /* with no owner */
    ig_tensor *node;
    int64_t number; /* in the picture */
    struct stand_in *next;
} stand_in;

typedef struct inspector {
    ig_stager stager;
    const char *op;
    ig_dot dot;
    ig_arena arena;
    stand_in *stand_ins;
} inspector;

static ig_status pretend_evaluated(inspector *self, ig_tensor *node, int64_t number) {
    stand_in *added = IG_NEW(&self->arena, stand_in, 1);
    if (!added) return ig_fail_memory(self->op);
    *added = (stand_in){.node = node, .number = number, .next = self->stand_ins};
    self->stand_ins = added;
    node->storage = &added->contents.storage;
    return IG_OK;
}

/* `numbers` may be NULL. */
static ig_status pretend_computed(inspector *self, const ig_walk *walk, const int64_t *numbers) {
    ig_status status = IG_OK;
    for (int entry = 0; entry < walk->count && status == IG_OK; entry++)
        if (walk->visits[entry].is_result)
            status = pretend_evaluated(self, walk->nodes[entry], numbers ? numbers[entry] : 0);
    return status;
}

static ig_status inspect_stages(inspector *self, ig_tensor *const *tensors, size_t count) {
    ig_status status = count ? ig_for_each_stage(tensors, count, &self->stager) : IG_OK;
    for (stand_in *each = self->stand_ins; each; each = each->next) each->node->storage = NULL;
    ig_arena_free(&self->arena);
    return status;
}

/* The plan is built outside the cache, so that looking changes no statistic. */
static ig_plan *plan_walk(ig_walk *walk, const ig_target *target) {
    ig_walk_seal(walk, true, true);
    ig_walk_unmark(walk, false);
    return ig_plan_new(walk->words, walk->word_count, target);
}

static int64_t draw_source(inspector *self, ig_tensor *node) {
    const ig_contents *contents = ig_contents_of(node);
    return contents->owner ? ig_dot_tensor(&self->dot, node, IG_DOT_EVALUATED)
                           : ((const stand_in *)contents)->number;
}

static ig_status draw_stage(ig_stager *stager, ig_backend *backend) {
    inspector *self = (inspector *)stager;
    ig_walk *walk = &ig_context_of(&backend->device)->walk;
    const ig_target *target = &backend->executor->target;
    ig_plan *plan = plan_walk(walk, target->unfused ? &ig_cpu_executor.target : target);
    if (!plan) return ig_error_status();
    int64_t *numbers = IG_NEW(&plan->arena, int64_t, walk->count);
    for (int entry = 0; numbers && entry < walk->count; entry++)
        if (walk->nodes[entry]->storage) numbers[entry] = draw_source(self, walk->nodes[entry]);
    ig_status status = numbers && ig_dot_plan(&self->dot, plan, walk->nodes, numbers)
                           ? pretend_computed(self, walk, numbers)
                           : ig_fail_memory(self->op);
    ig_plan_free(plan);
    return status;
}

static ig_status draw_transfer(ig_stager *stager, ig_tensor *node) {
    inspector *self = (inspector *)stager;
    int64_t from = draw_source(self, ig_inputs(node)[0]);
    int64_t to = ig_dot_tensor(&self->dot, node, IG_DOT_RESULT);
    ig_dot_link(&self->dot, from, to, "transfer");
    return pretend_evaluated(self, node, to);
}

static ig_status draw_fused(ig_tensor *const *tensors, size_t count, FILE *stream) {
    inspector self = {{draw_stage, draw_transfer}, "write_dot", .dot = ig_dot_begin(stream)};
    ig_status status = inspect_stages(&self, tensors, count);
    bool nothing_pending = self.dot.numbered == 0;
    for (size_t i = 0; status == IG_OK && nothing_pending && i < count; i++)
        ig_dot_tensor(&self.dot, tensors[i], IG_DOT_EVALUATED);
    ig_dot_end(&self.dot);
    return status;
}

static ig_status draw_recorded(ig_tensor *const *tensors, size_t count, FILE *stream) {
    ig_walk walk = {0};
    bool walked = ig_walk_from(&walk, tensors, count, NULL, true);
    if (walked) ig_dot_graph(stream, walk.nodes, walk.count);
    ig_walk_unmark(&walk, false);
    ig_walk_free(&walk);
    return walked ? IG_OK : ig_fail_memory("write_dot");
}

static ig_status check_arguments(const char *op, ig_tensor *const *tensors, size_t count,
                                 const FILE *stream) {
    ig_status status = ig_check_tensors(op, tensors, count);
    if (status != IG_OK || stream) return status;
    return ig_fail(IG_BAD_ARGUMENT, "%s: the stream is NULL; check that the file was opened", op);
}

static ig_status finish_writing(const char *op, FILE *stream, ig_status status) {
    if (status != IG_OK || (fflush(stream) == 0 && !ferror(stream))) return status;
    char reason[128];
    return ig_fail(IG_IO_ERROR,
                   "%s: cannot write to the stream (%s); give one that is open for "
                   "writing and has room",
                   op, strerror_r(errno, reason, sizeof reason));
}

ig_status ig_write_dot(ig_tensor *const *tensors, size_t count, ig_dot_view view, FILE *stream) {
    ig_status status = check_arguments("write_dot", tensors, count, stream);
    if (status != IG_OK) return status;
    if (view != IG_DOT_GRAPH && view != IG_DOT_FUSED)
        return ig_fail(IG_BAD_ARGUMENT,
                       "write_dot: %d is no view; give IG_DOT_GRAPH or IG_DOT_FUSED", (int)view);
    status = view == IG_DOT_GRAPH ? draw_recorded(tensors, count, stream)
                                  : draw_fused(tensors, count, stream);
    return finish_writing("write_dot", stream, status);
}

static ig_status print_stage(ig_stager *stager, ig_backend *backend) {
    inspector *self = (inspector *)stager;
    const ig_executor *executor = backend->executor;
    ig_walk *walk = &ig_context_of(&backend->device)->walk;
    ig_plan *plan = plan_walk(walk, &executor->target);
    if (!plan) return ig_error_status();
    void *program = NULL;
    size_t workspace_bytes = 0;
    ig_status status = executor->prepare(backend->state, plan, &program, &workspace_bytes);
    if (status == IG_OK) {
        status = executor->print(backend->state, program, self->dot.stream);
        executor->discard(backend->state, program);
    }
    ig_plan_free(plan);
    return status == IG_OK ? pretend_computed(self, walk, NULL) : status;
}

static ig_status skip_transfer(ig_stager *stager, ig_tensor *node) {
    return pretend_evaluated((inspector *)stager, node, 0);
}

ig_status ig_write_kernels(ig_tensor *const *tensors, size_t count, FILE *stream) {
    ig_status status = check_arguments("write_kernels", tensors, count, stream);
    if (status != IG_OK || count == 0) return status;
    /* An executor does not print beside its running jobs. */
    ig_scheduler_drain(&ig_context_of(tensors[0]->device)->scheduler);
    inspector self = {{print_stage, skip_transfer}, "write_kernels", .dot = {.stream = stream}};
    return finish_writing("write_kernels", stream, inspect_stages(&self, tensors, count));
}
