#include "ingot/scope.h"

#include <stdlib.h>
#include <string.h>

#include "graph/core/record.h"

/* Returns the array with twice the room, or NULL with the error set. */
static void *grow(const char *name, void *array, size_t *capacity, size_t item_bytes) {
    size_t doubled = *capacity ? 2 * *capacity : 64;
    void *grown = reallocarray(array, doubled, item_bytes);
    if (grown)
        *capacity = doubled;
    else
        ig_fail_memory(name);
    return grown;
}

bool ig_grow_held(const char *name, ig_graph *graph) {
    ig_tensor **held = grow(name, graph->held, &graph->held_capacity, sizeof *held);
    if (held) graph->held = held;
    return held;
}

static bool grow_scopes(const char *name, ig_graph *graph) {
    ig_open_scope *scopes = grow(name, graph->scopes, &graph->scope_capacity, sizeof *scopes);
    if (scopes) graph->scopes = scopes;
    return scopes;
}

/* An owner's reference also keeps the node's handle valid. */
static void own(ig_tensor *node) { ig_handle_entry_of(ig_node_hold(node)->handle)->owners++; }

static void disown(ig_tensor *node) {
    ig_handle_entry_of(node->handle)->owners--;
    ig_node_drop(node);
}

/* The newest goes first: it is in cache, and its inputs then die one at a time. A large evaluation
 * will have pushed the older ones out. */
static void drop_held(ig_graph *graph, size_t first) {
    enum { AHEAD = 16 };
    for (size_t i = graph->held_count; i > first; i--) {
        if (i > first + AHEAD) {
            __builtin_prefetch(graph->held[i - AHEAD], 1);
            __builtin_prefetch(&graph->held[i - AHEAD]->references, 1);
            __builtin_prefetch(ig_handle_entry_of(graph->held[i - AHEAD / 2]->handle), 1);
            __builtin_prefetch(graph->held[i - AHEAD]->shape, 1);
        }
        disown(graph->held[i - 1]);
    }
    graph->held_count = first;
}

ig_scope ig_scope_begin(ig_context *context) {
    const char *name = "scope_begin";
    if (!context) return (ig_scope){ig_refuse_null(name), 0};
    ig_graph *graph = ig_graph_of(context);
    /* Room for one tensor is made now, so that ig_scope_return cannot fail. */
    if ((graph->held_count == graph->held_capacity && !ig_grow_held(name, graph)) ||
        (graph->scope_count == graph->scope_capacity && !grow_scopes(name, graph)))
        return (ig_scope){NULL, 0};
    graph->scopes[graph->scope_count++] =
        (ig_open_scope){++graph->last_serial, graph->held_count, NULL};
    return (ig_scope){context, graph->last_serial};
}

/* The scope's place among the open ones, or NULL if it has ended. Serials rise with depth. */
static ig_open_scope *find_open(ig_scope scope) {
    if (!scope.context) return NULL;
    ig_graph *graph = ig_graph_of(scope.context);
    size_t depth = graph->scope_count;
    while (depth && graph->scopes[depth - 1].serial > scope.serial) depth--;
    return depth && graph->scopes[depth - 1].serial == scope.serial ? &graph->scopes[depth - 1]
                                                                    : NULL;
}

/* The label of the innermost of the first `depth` scopes that has one, or NULL. */
static ig_label *innermost_label(const ig_graph *graph, size_t depth) {
    while (depth && !graph->scopes[depth - 1].label) depth--;
    return depth ? graph->scopes[depth - 1].label : NULL;
}

static void drop_labels(ig_graph *graph, size_t depth) {
    bool is_labelled = false;
    for (size_t i = depth; i < graph->scope_count; i++) {
        is_labelled |= graph->scopes[i].label != NULL;
        ig_label_release(graph->scopes[i].label);
    }
    if (is_labelled) graph->label = innermost_label(graph, depth);
}

static void close_scope(ig_graph *graph, const ig_open_scope *open) {
    if (graph->label) drop_labels(graph, (size_t)(open - graph->scopes));
    graph->scope_count = (size_t)(open - graph->scopes);
    drop_held(graph, open->first_held);
}

void ig_scope_end(ig_scope scope) {
    ig_open_scope *open = find_open(scope);
    if (open) close_scope(ig_graph_of(scope.context), open);
}

ig_tensor *ig_scope_return(ig_scope scope, ig_tensor *tensor) {
    ig_open_scope *open = find_open(scope);
    if (!tensor) ig_fail_null("scope_return");
    if (!open) return tensor;
    ig_graph *graph = ig_graph_of(scope.context);
    if (tensor && tensor->device->graph != graph)
        tensor = ig_refuse("scope_return: %s belongs to another context than the scope; return it "
                           "from a scope of its own",
                           ig_show(tensor).text);
    if (tensor) own(tensor);
    close_scope(graph, open);
    if (!tensor) return NULL;
    graph->held[graph->held_count++] = tensor;
    ig_carry(&graph->carried, tensor);
    return tensor;
}

ig_tensor *ig_retain(ig_tensor *tensor) {
    if (!tensor) return ig_refuse_null("retain");
    if (tensor->retains++ == 0) own(tensor);
    tensor->marks &= (uint16_t)~IG_RELEASED;
    ig_carry(&tensor->device->graph->carried, tensor);
    return tensor;
}

void ig_release(ig_tensor *tensor) {
    if (!tensor || !tensor->retains || --tensor->retains) return;
    ig_note_release(&tensor->device->graph->carried, tensor);
    disown(tensor);
}

ig_tensor *ig_name(ig_tensor *tensor, const char *label) {
    if (!tensor) return ig_refuse_null("name");
    if (!label) label = "";
    ig_label *named = NULL;
    bool has_text = *label || (tensor->label && tensor->label->scope_length);
    if (has_text && !(named = ig_label_new(tensor->label, label))) {
        ig_fail_memory("name");
        return NULL;
    }
    ig_label_release(tensor->label);
    tensor->label = named;
    return tensor;
}

ig_scope ig_name_scope(ig_scope scope, const char *label) {
    ig_open_scope *open = find_open(scope);
    if (!open) return scope;
    ig_graph *graph = ig_graph_of(scope.context);
    ig_label *named = NULL;
    if (label && *label) {
        const ig_label *outer = innermost_label(graph, (size_t)(open - graph->scopes));
        if (!(named = ig_label_new(outer, label))) {
            ig_fail_memory("name_scope");
            return scope;
        }
        named->scope_length = strlen(named->text);
    }
    ig_label_release(open->label);
    open->label = named;
    graph->label = innermost_label(graph, graph->scope_count);
    return scope;
}

static inline bool end_composite(ig_composite composite, ig_tensor **results, size_t count) {
    ig_graph *graph = composite.graph;
    ig_composite_keep(composite);
    bool complete = true;
    for (size_t i = 0; i < count; i++) complete = complete && results[i];
    if (!complete) {
        for (size_t i = 0; i < count; i++) results[i] = NULL;
        drop_held(graph, composite.first_held);
        ig_error_rename(composite.name);
        return false;
    }
    for (size_t i = 0; i < count; i++) own(results[i]);
    drop_held(graph, composite.first_held);
    for (size_t i = 0; i < count; i++) graph->held[graph->held_count++] = results[i];
    return true;
}

/* Results may be one node many times over, so they can need more room than was recorded. */
bool ig_composite_end_all(ig_composite composite, ig_tensor **results, size_t count) {
    while (count > composite.graph->held_capacity - composite.first_held && results[0])
        if (!ig_grow_held(composite.name, composite.graph)) results[0] = NULL;
    return end_composite(composite, results, count);
}

/* Most composites record their result alone, and it is then where it belongs. */
ig_tensor *ig_composite_end(ig_composite composite, ig_tensor *result) {
    const ig_graph *graph = composite.graph;
    if (graph->held_count == composite.first_held + 1 &&
        graph->held[composite.first_held] == result)
        ig_composite_keep(composite);
    else
        end_composite(composite, &result, 1);
    return result;
}

ig_tensor *ig_composite_end_pair(ig_composite composite, ig_tensor *first, ig_tensor *second,
                                 ig_tensor **second_out) {
    if (first && !second_out)
        second = ig_refuse("%s: the place for the indices is NULL; pass the address of a handle",
                           composite.name);
    ig_tensor *results[] = {first, second};
    end_composite(composite, results, 2);
    if (second_out) *second_out = results[1];
    return results[0];
}
