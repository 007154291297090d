/* Makes the nodes of node.h's table. These functions check no argument. */
#ifndef INGOT_GRAPH_CORE_RECORD_H
#define INGOT_GRAPH_CORE_RECORD_H

#include <string.h>

#include "graph/core/check.h"
#include "graph/core/graph.h"

enum { IG_MAP_WORDS = IG_VIEW_STRIDES + IG_MAX_RANK };

/* What ig_record makes a node from. */
typedef struct ig_node_recipe {
    const char *name;
    ig_device *device;
    ig_op op;
    ig_dtype dtype;
    int rank, parameter_count;
    uint32_t input_count;
    const int64_t *shape, *parameters;
    ig_tensor *const *inputs; /* NULL stands for the scalar */
} ig_node_recipe;

/* Makes room for more tensors in the scopes, or sets the error. */
bool ig_grow_held(const char *name, ig_graph *graph);

/* The product of sizes[first] to sizes[end - 1], which are of a valid shape. */
static inline int64_t ig_product(const int64_t *sizes, int first, int end) {
    int64_t product = 1;
    for (int dim = first; dim < end; dim++) product *= sizes[dim];
    return product;
}

/* Copies a few words that were just written, one at a time. A memcpy, which compilers make of a
 * plain loop too, would load several at once, and stall until the stores are done. */
static inline void ig_copy_words(int64_t *to, const volatile int64_t *from, int count) {
    for (int i = 0; i < count; i++) to[i] = from[i];
}

/* ig_shape, but in place, for the same reason. */
static inline void ig_load_shape(ig_dims *shape, const ig_tensor *x) {
    *shape = (ig_dims){x->header.rank, {0}};
    ig_copy_words(shape->values, x->shape, shape->rank);
}

static inline bool ig_same_shape(const ig_tensor *x, const ig_tensor *y) {
    if (x->header.rank != y->header.rank) return false;
    for (int dim = 0; dim < x->header.rank; dim++)
        if (x->shape[dim] != y->shape[dim]) return false;
    return true;
}

/* Gives a new node what gradients need to know of its inputs. */
void ig_inherit_marks(ig_tensor *node);

__attribute__((always_inline)) static inline void ig_link_inputs(ig_tensor *node,
                                                                 const ig_node_recipe *recipe) {
    ig_tensor **inputs = (ig_tensor **)(node->shape + recipe->rank + recipe->parameter_count);
    unsigned marks = 0;
#pragma GCC unroll 2
    for (uint32_t i = 0; i < recipe->input_count; i++) {
        ig_tensor *input = inputs[i] = recipe->inputs[i];
        if (!input) continue;
        ig_node_hold(input);
        marks |= input->marks;
    }
    node->marks = marks & IG_HEREDITARY;
    if (__builtin_expect(marks & (IG_TRACKED | IG_FROM_GRADIENT), 0)) ig_inherit_marks(node);
}

/* In two parts, since gcc clears over 80 bytes with `rep stos`, which takes 8 ns to start. */
static inline void ig_clear_node(ig_tensor *node) {
    enum { FIRST_PART = 48 };
    memset(node, 0, FIRST_PART);
    memset((char *)node + FIRST_PART, 0, sizeof *node - FIRST_PART);
}

static inline ig_node_header ig_form_of(const ig_node_recipe *recipe) {
    return (ig_node_header){(uint8_t)recipe->op, (uint8_t)recipe->dtype, (uint8_t)recipe->rank,
                            (uint8_t)recipe->parameter_count, recipe->input_count};
}

/* Makes the node in memory from the slabs. The graph must have a handle and a place in `held`. */
__attribute__((always_inline)) static inline ig_tensor *
ig_fill_node(ig_graph *graph, ig_tensor *node, const ig_node_recipe *recipe) {
    ig_clear_node(node);
    node->device = recipe->device;
    node->name = graph->call_name ? graph->call_name : recipe->name;
    node->call = graph->call_name ? graph->call : graph->recorded;
    node->label = ig_label_hold(graph->label);
    node->references = 1;
    node->header = ig_form_of(recipe);
    node->handle = ig_handles_take(&graph->handles, node);
    node->serial = graph->recorded++;
    graph->held[graph->held_count++] = node;
    int64_t count = 1;
    for (int dim = 0; dim < recipe->rank; dim++) count *= node->shape[dim] = recipe->shape[dim];
    node->count = count;
    ig_copy_words(node->shape + recipe->rank, recipe->parameters, recipe->parameter_count);
    ig_link_inputs(node, recipe);
    return node;
}

/* Makes the node and gives it to the innermost scope. Returns NULL if memory runs out. */
ig_tensor *ig_record(const ig_node_recipe *recipe);

/* ig_record, for the ops that make up long chains. Unless something must be allocated, the recipe
 * folds away and no function is called. */
__attribute__((always_inline)) static inline ig_tensor *
ig_record_inline(const ig_node_recipe *recipe) {
    ig_graph *graph = recipe->device->graph;
    size_t words = ig_node_words(ig_form_of(recipe));
    if (__builtin_expect(graph->held_count < graph->held_capacity && graph->handles.free &&
                             ig_slabs_can_reuse(&graph->slabs, words),
                         1))
        return ig_fill_node(graph, ig_slabs_take(&graph->slabs, words), recipe);
    ig_node_recipe stored = *recipe;
    return ig_record(&stored);
}

/* The rest are like the ig_record_ functions of graph.h. */

ig_tensor *ig_record_constant(const char *name, ig_device *device, ig_dtype dtype,
                              const ig_dims *shape, ig_bits bits);
ig_tensor *ig_record_iota(const char *name, ig_device *device, ig_dtype dtype, const ig_dims *shape,
                          ig_bits start, ig_bits step);
/* A row of the op table, on x alone, or with a scalar of its dtype. */
ig_tensor *ig_record_unary(const char *name, ig_op op, ig_tensor *x);
ig_tensor *ig_record_with_scalar(const char *name, ig_op op, ig_tensor *x, ig_bits y);
/* x's bits, as another dtype of its width. */
ig_tensor *ig_record_reinterpret(ig_tensor *x, ig_dtype dtype);
/* x itself if it has this dtype, or else its cast. */
ig_tensor *ig_record_as(ig_tensor *x, ig_dtype dtype);
/* Signed integers that are ordered as the floats x are, with -0 equal to +0 and every NaN above or
 * below all else. Any other x is its own key. */
ig_tensor *ig_record_keys(ig_tensor *x, bool nan_is_highest);
/* ig_record_view, with the offset and strides laid out as a VIEW's parameters. */
ig_tensor *ig_record_map(const char *name, ig_tensor *x, const ig_dims *shape, const int64_t *map);
/* A view of x's elements, in their order. */
ig_tensor *ig_record_reshape(const char *name, ig_tensor *x, const ig_dims *shape);
/* A view whose dimension i is x's axes[i]. */
ig_tensor *ig_record_permute(const char *name, ig_tensor *x, const int64_t *axes);
ig_tensor *ig_record_gather(const char *name, ig_tensor *x, ig_tensor *index, const ig_dims *shape,
                            int64_t limit, int64_t step, const int64_t *strides);
/* These two take their parameters as the node lays them out. */
ig_tensor *ig_record_assign(const char *name, ig_tensor *x, ig_tensor *y, const int64_t *map);
ig_tensor *ig_record_scatter(const char *name, ig_tensor *x, ig_tensor *index, ig_tensor *y,
                             const int64_t *parameters);

/* The row-major strides of a valid shape. */
static inline void ig_dense_strides(int rank, const int64_t *sizes, int64_t *strides) {
    int64_t stride = 1;
    for (int dim = rank - 1; dim >= 0; dim--) {
        strides[dim] = stride;
        stride *= sizes[dim];
    }
}

#endif
