/* The nodes and scopes of one context: how they are made, held and freed. */
#ifndef INGOT_GRAPH_CORE_GRAPH_H
#define INGOT_GRAPH_CORE_GRAPH_H

#include "graph/core/carried.h"
#include "graph/core/error.h"
#include "graph/core/handle.h"
#include "graph/core/node.h"
#include "graph/core/slab.h"

typedef struct ig_open_scope {
    uint64_t serial;
    size_t first_held;
    ig_label *label; /* its own, or NULL */
} ig_open_scope;

struct ig_graph {
    ig_slabs slabs;
    ig_handles handles;
    ig_tensor **held; /* one reference each, the innermost scope's last */
    size_t held_count, held_capacity;
    ig_open_scope *scopes; /* the innermost last */
    size_t scope_count, scope_capacity;
    uint64_t last_serial;
    uint32_t recorded; /* the next node's serial */
    /* What a new node takes: the outermost open composite's, and the innermost labelled scope's. */
    uint32_t call;
    const char *call_name; /* NULL outside composites */
    ig_label *label;
    uint64_t gradient_clock; /* ticks for each tensor that is first differentiated by */
    ig_carried carried;
    bool recomputes; /* the checkpoint setting */
};

/* A context begins with its graph. */
static inline ig_graph *ig_graph_of(ig_context *context) { return (ig_graph *)context; }

void ig_graph_init(ig_graph *graph);
/* Frees every node, however it is held, and releases its storage. */
void ig_graph_destroy(ig_graph *graph);

/* Frees a node whose last reference has gone, and all that only it held. Allocates nothing. */
void ig_node_free(ig_tensor *node);

static inline ig_tensor *ig_node_hold(ig_tensor *node) {
    node->references++;
    return node;
}

static inline void ig_node_drop(ig_tensor *node) {
    if (--node->references == 0) ig_node_free(node);
}

/* Marks a node as evaluated. Unless it has a path, it lets go of its inputs. Its header and name
 * stay. */
void ig_node_finish(ig_tensor *node);

/* Each ig_record_ function makes one node for the public call `name`, which must be static, and
 * gives it to the innermost scope. It checks nothing, and returns NULL if memory runs out or a
 * tensor that it is given is NULL. */

/* The node takes over one of the storage's references, unless this fails. */
ig_tensor *ig_record_source(const char *name, ig_device *device, ig_dtype dtype,
                            const ig_dims *shape, ig_storage *storage);
ig_tensor *ig_record_view(const char *name, ig_tensor *x, const ig_dims *shape, int64_t offset,
                          const int64_t *strides);
ig_tensor *ig_record_transfer(const char *name, ig_tensor *x, ig_device *device);

/* A public call that records several nodes, perhaps through other public calls. They all take the
 * name of the outermost. Each one that begins must be ended. */
typedef struct ig_composite {
    const char *name;
    ig_graph *graph;
    size_t first_held;
    const char *outer_name;
} ig_composite;

static inline ig_composite ig_composite_begin(const char *name, ig_device *device) {
    ig_graph *graph = device->graph;
    ig_composite composite = {name, graph, graph->held_count, graph->call_name};
    if (!graph->call_name) {
        graph->call_name = name;
        graph->call = graph->recorded;
    }
    return composite;
}

/* Ends a composite that has recorded its results alone. */
static inline void ig_composite_keep(ig_composite composite) {
    composite.graph->call_name = composite.outer_name;
}

/* Of the nodes recorded since the composite began, leaves only `result` in the scope, and returns
 * it. If `result` is NULL, the error takes the composite's name. */
ig_tensor *ig_composite_end(ig_composite composite, ig_tensor *result);
/* The same for `count` results, which may repeat. If one is NULL, or memory runs out, all become
 * NULL and this returns false. */
bool ig_composite_end_all(ig_composite composite, ig_tensor **results, size_t count);
/* The same for an op with two results, of which the caller wants the second in `*second_out`. */
ig_tensor *ig_composite_end_pair(ig_composite composite, ig_tensor *first, ig_tensor *second,
                                 ig_tensor **second_out);

#endif
