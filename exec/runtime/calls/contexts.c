/* Makes and frees contexts. */
#include <stdlib.h>

#include "exec/runtime/calls/function.h"
#include "exec/runtime/calls/settings.h"
#include "exec/runtime/profile/dump.h"

ig_context *ig_context_new(void) {
    ig_context *context = calloc(1, sizeof *context);
    if (!context) {
        ig_fail_memory("context_new");
        return NULL;
    }
    ig_graph_init(&context->graph);
    ig_dispatcher_init(&context->dispatcher);
    if (ig_settings_init(context) == IG_OK) return context;
    ig_context_free(context);
    return NULL;
}

static void close_backend(ig_backend *backend) {
    ig_plan_cache_clear(&backend->plans);
    ig_memory_trim(&backend->memory);
    backend->executor->close(backend->state);
    free(backend);
}

void ig_context_free(ig_context *context) {
    if (!context) return;
    ig_dump_end(context);
    while (context->running_profiles) ig_profile_free(context->running_profiles);
    ig_dispatcher_close(&context->dispatcher);
    while (context->futures) {
        ig_future *future = context->futures;
        context->futures = future->next;
        free(future->fault.message);
        free(future);
    }
    while (context->functions) ig_function_free(context->functions);
    while (context->resources) context->resources->close(context->resources);
    ig_graph_destroy(&context->graph);
    while (context->backends) {
        ig_backend *backend = context->backends;
        context->backends = backend->next;
        close_backend(backend);
    }
    free(context->pending_steps.list);
    ig_walk_free(&context->walk);
    free(context->host.settings.cache_dir);
    free(context);
}

ig_stats ig_context_stats(ig_context *context) {
    if (!context) return (ig_stats){0};
    ig_dispatcher_retire(&context->dispatcher);
    ig_stats stats = {
        .kernels_run = context->kernels_run,
        .kernels_compiled = atomic_load(&context->host.kernels_compiled),
        .bytes_live = context->usage.live,
        .bytes_peak = context->usage.peak,
    };
    for (const ig_backend *backend = context->backends; backend; backend = backend->next)
        stats.plans_built += backend->plans.plans_built;
    return stats;
}
