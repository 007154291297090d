#include "graph/core/graph.h"

#include <stdlib.h>

void ig_graph_init(ig_graph *graph) { *graph = (ig_graph){0}; }

static void release_contents(ig_tensor *node) {
    if (node->storage) ig_storage_release(node->storage);
    ig_label_release(node->label);
}

void ig_graph_destroy(ig_graph *graph) {
    ig_slabs_destroy(&graph->slabs, release_contents);
    ig_handles_destroy(&graph->handles);
    free(graph->carried.tensors);
    free(graph->held);
    for (size_t i = 0; i < graph->scope_count; i++) ig_label_release(graph->scopes[i].label);
    free(graph->scopes);
}

void ig_node_free(ig_tensor *node) {
    ig_graph *graph = node->device->graph;
    ig_tensor *dead = NULL;
    for (;; node = ig_dead_pop(&dead)) {
        ig_tensor **inputs = ig_inputs(node);
        for (uint32_t i = 0; i < node->header.input_count; i++)
            if (inputs[i] && --inputs[i]->references == 0) ig_dead_push(&dead, inputs[i]);
        release_contents(node);
        ig_handles_give(&graph->handles, node->handle);
        if (node->carried) ig_stop_carrying(&graph->carried, node);
        ig_slabs_give(&graph->slabs, node);
        if (!dead) return;
    }
}

void ig_node_finish(ig_tensor *node) {
    node->marks |= IG_EVALUATED;
    if (ig_has_path(node)) return;
    ig_tensor **inputs = ig_inputs(node);
    for (uint32_t i = 0; i < node->header.input_count; i++) {
        if (inputs[i]) ig_node_drop(inputs[i]);
        inputs[i] = NULL;
    }
}
