/* Goes through the subgraphs that ig_eval would, and describes each instead of running it. */
#include "ingot/inspect.h"

#include "exec/runtime/calls/profiles.h"
#include "exec/runtime/run/evaluate.h"
#include "exec/system/file.h"
#include "fuse/picture/picture.h"
#include "fuse/print.h"

/* Stands in for the storage of a subgraph's result, so that later subgraphs take it for a
 * source. */
typedef struct fake_storage {
    ig_contents contents;
    ig_tensor *node;
    struct fake_storage *next;
} fake_storage;

typedef struct inspector {
    ig_subgraph_visitor visitor;
    const char *op;
    ig_picture *picture;
    FILE *stream;
    ig_arena arena;
    fake_storage *fakes;
} inspector;

static ig_status pretend_evaluated(inspector *self, ig_tensor *node) {
    fake_storage *added = IG_NEW(&self->arena, fake_storage, 1);
    if (!added) return ig_fail_memory(self->op);
    *added = (fake_storage){.node = node, .next = self->fakes};
    self->fakes = added;
    node->storage = &added->contents.storage;
    return IG_OK;
}

static ig_status pretend_computed(inspector *self, const ig_walk *walk) {
    ig_status status = IG_OK;
    for (int entry = 0; entry < walk->count && status == IG_OK; entry++)
        if (walk->visits[entry].is_result) status = pretend_evaluated(self, walk->nodes[entry]);
    return status;
}

static ig_status inspect_subgraphs(inspector *self, ig_tensor *const *tensors, size_t count) {
    ig_status status = count ? ig_for_each_subgraph(tensors, count, &self->visitor) : IG_OK;
    for (fake_storage *each = self->fakes; each; each = each->next) each->node->storage = NULL;
    ig_arena_free(&self->arena);
    return status;
}

static void free_plan(ig_plan *plan) {
    for (int k = 0; k < plan->segment_count; k++)
        if (plan->segments[k].first_equal == k) ig_plan_free((ig_plan *)plan->segments[k].plan);
    ig_plan_free(plan);
}

/* The plan is built outside the cache, so that looking changes no statistic. */
static ig_plan *plan_walk(ig_walk *walk, const ig_backend *backend, const ig_executor *executor) {
    ig_target target = ig_target_of(executor, backend->plans.settings, backend->state);
    ig_walk_finish(walk, true, true);
    ig_walk_unmark(walk, false);
    ig_plan *plan = ig_plan_new(walk->words, walk->word_count, &target);
    for (int k = 0; plan && k < plan->segment_count; k++) {
        ig_segment *segment = &plan->segments[k];
        segment->plan = segment->first_equal < k
                            ? plan->segments[segment->first_equal].plan
                            : ig_plan_new(segment->words, segment->word_count, &target);
        if (segment->plan) continue;
        free_plan(plan);
        return NULL;
    }
    return plan;
}

static ig_status draw_subgraph(ig_subgraph_visitor *visitor, ig_backend *backend) {
    inspector *self = (inspector *)visitor;
    ig_walk *walk = &ig_context_of(&backend->device)->walk;
    const ig_executor *executor = backend->executor;
    ig_plan *plan =
        plan_walk(walk, backend, executor->target.unfused ? &ig_cpu_executor : executor);
    if (!plan) return ig_error_status();
    ig_draw_plan(self->picture, plan, walk->nodes);
    free_plan(plan);
    return pretend_computed(self, walk);
}

static ig_status draw_transfer(ig_subgraph_visitor *visitor, ig_tensor *node) {
    inspector *self = (inspector *)visitor;
    ig_draw_transfer(self->picture, node);
    return pretend_evaluated(self, node);
}

static ig_status draw_fused(ig_picture *picture, ig_tensor *const *tensors, size_t count) {
    inspector self = {{draw_subgraph, draw_transfer}, "write_dot", .picture = picture};
    ig_status status = inspect_subgraphs(&self, tensors, count);
    for (size_t i = 0; i < count; i++) ig_draw_tensor(picture, tensors[i], IG_BOX_EVALUATED);
    return status;
}

static ig_status draw_recorded(ig_picture *picture, ig_tensor *const *tensors, size_t count) {
    ig_walk walk = {0};
    bool walked = ig_walk_from(&walk, tensors, count, NULL, true);
    if (walked) ig_draw_graph(picture, walk.nodes, walk.count);
    ig_walk_unmark(&walk, false);
    ig_walk_free(&walk);
    return walked ? IG_OK : ig_fail_memory("write_dot");
}

ig_status ig_write_dot(ig_tensor *const *tensors, size_t count, ig_dot_view view, FILE *stream) {
    const char *op = "write_dot";
    if ((unsigned)view > IG_DOT_PROFILE)
        return ig_fail(
            IG_BAD_ARGUMENT,
            "write_dot: %d is no view; give IG_DOT_GRAPH, IG_DOT_FUSED or IG_DOT_PROFILE",
            (int)view);
    if (view == IG_DOT_PROFILE && count) return ig_write_profile_picture(tensors, count, stream);
    ig_status status = ig_check_inspection(op, tensors, count, stream);
    if (status != IG_OK) return status;
    ig_picture picture = {0};
    status = (view == IG_DOT_GRAPH ? draw_recorded : draw_fused)(&picture, tensors, count);
    if (status == IG_OK && !ig_picture_write_dot(&picture, stream)) status = ig_fail_memory(op);
    ig_picture_free(&picture);
    return status == IG_OK ? ig_finish_stream(op, stream) : status;
}

static ig_status print_steps(const ig_backend *backend, const ig_plan *plan, FILE *stream) {
    const ig_executor *executor = backend->executor;
    void *program = NULL;
    size_t workspace_bytes = 0;
    ig_status status = executor->prepare(backend->state, plan, &program, &workspace_bytes);
    if (status != IG_OK) return status;
    ig_print_plan(plan, stream);
    fputc('\n', stream);
    status = executor->print(backend->state, program, stream);
    executor->discard(backend->state, program);
    return status;
}

static ig_status print_subgraph(ig_subgraph_visitor *visitor, ig_backend *backend) {
    inspector *self = (inspector *)visitor;
    ig_walk *walk = &ig_context_of(&backend->device)->walk;
    ig_plan *plan = plan_walk(walk, backend, backend->executor);
    if (!plan) return ig_error_status();
    ig_status status = plan->segment_count ? IG_OK : print_steps(backend, plan, self->stream);
    for (int k = 0; k < plan->segment_count && status == IG_OK; k++) {
        const ig_segment *segment = &plan->segments[k];
        if (segment->first_equal < k) {
            fprintf(self->stream, "segment %d: as segment %d\n", k + 1, segment->first_equal + 1);
            continue;
        }
        fprintf(self->stream, "segment %d:\n", k + 1);
        status = print_steps(backend, segment->plan, self->stream);
    }
    free_plan(plan);
    return status == IG_OK ? pretend_computed(self, walk) : status;
}

static ig_status skip_transfer(ig_subgraph_visitor *visitor, ig_tensor *node) {
    return pretend_evaluated((inspector *)visitor, node);
}

ig_status ig_write_kernels(ig_tensor *const *tensors, size_t count, FILE *stream) {
    ig_status status = ig_check_inspection("write_kernels", tensors, count, stream);
    if (status != IG_OK || count == 0) return status;
    /* An executor does not print beside its running jobs. */
    ig_dispatcher_drain(&ig_context_of(tensors[0]->device)->dispatcher);
    inspector self = {{print_subgraph, skip_transfer}, "write_kernels", .stream = stream};
    status = inspect_subgraphs(&self, tensors, count);
    return status == IG_OK ? ig_finish_stream("write_kernels", stream) : status;
}
