/* Graph nodes. Inside the library a tensor is a node; the host has a handle to it (handle.h).
 *
 * Every node stands for a dense row-major array, and `flat` below is that array in one dimension.
 * `i` is a coordinate of the node. Inputs marked * broadcast to the node's shape as in NumPy. */
/* clang-format off */
/* op           inputs         parameters                  value
 * -----------  -------------  --------------------------  ----------------------------------------
 * table ops    a* [, b*]      [scalar]                    a NULL input is the scalar's bits
 * CAST         a*                                         a in the node's dtype
 * REINTERPRET  a*                                         a's bits, as a dtype of the same width
 * WHERE        mask*, a*, b*  [scalar]                    mask ? a : b
 * SOURCE                                                  the storage
 * CONSTANT                    bits                        bits
 * IOTA                        start, step                 start + flat index * step, wrapped
 * VIEW         x              offset, strides[rank]       x.flat[offset + i . strides]
 * GATHER       x, index*      limit, step, strides[rank]  x.flat[index * step + i . strides]
 * REDUCE       x              op, outer, length, inner    x as [outer, length, inner], with
 *                                                         accumulator `op` along `length`
 * ARG_REDUCE   x              op, outer, length, inner    the first place of the MINIMUM or MAXIMUM
 * MEAN         x              ADD, outer, length, inner   the exact mean, cut toward zero
 * SCAN         x              op, outer, length, inner    the inclusive running `op`
 * CAT          parts...       axis                        the parts, joined
 * ASSIGN       x, y           offset, strides[y's rank]   x, but y[j] at offset + j . strides
 * SCATTER      x, index, y    op, axis, limit, step,      x, with y[j] accumulated by `op` at
 *                             strides[index's rank]       index[j] * step + j . strides
 * SORT         x              descending                  the first of a stable sort along the last
 *                                                         axis, as many as the node holds
 * ARGSORT      x              descending                  where those came from, as i64
 * BUILD        table          search                      an index of the i64 table: see search.h
 * PROBE        index, keys    search, table's length      the index's answer for each i64 key
 * MATMUL       a, b                                       leading dimensions broadcast, and integer
 *                                                         operands convert to the node's dtype
 * TRANSFER     x                                          x, which is on another device
 * STORE        target, y      offset, strides[y's rank]   as ASSIGN, but written into the memory of
 *                                                         the source `target`, which nothing else
 *                                                         reads. It is a result, with no consumer */
/* clang-format on */
/* An index has any integer dtype, and faults outside [0, limit). In a SCATTER, y broadcasts to the
 * index's shape, only updates that differ along `axis` alone can meet (its stride is 0), and `op`
 * STORE means that the last one wins. The input of a REDUCE, MEAN or SCAN has the node's dtype, and
 * so do the inputs of a float MATMUL. IOTA, ARG_REDUCE, MEAN, SORT and ARGSORT never meet floats.
 * A REINTERPRET to its input's own dtype is a value apart: what follows it is computed again.
 * f16 and bf16 are only moved and reinterpreted, so a plan takes them for u16. */
#ifndef INGOT_GRAPH_CORE_NODE_H
#define INGOT_GRAPH_CORE_NODE_H

#include "graph/core/label.h"
#include "graph/core/ops.h"
#include "graph/core/traits.h"

#define IG_MAX_ELEMENTS ((int64_t)1 << 40)

/* Where each parameter of the table above stands. */
enum { IG_VIEW_OFFSET, IG_VIEW_STRIDES }; /* also ASSIGN */
enum { IG_IOTA_START, IG_IOTA_STEP };
enum { IG_GATHER_LIMIT, IG_GATHER_STEP, IG_GATHER_STRIDES };
enum { IG_SEARCH_KIND, IG_SEARCH_LENGTH };
enum { IG_ALONG_OP, IG_ALONG_OUTER, IG_ALONG_LENGTH, IG_ALONG_INNER, IG_ALONG_COUNT };
enum { IG_SCATTER_OP, IG_SCATTER_AXIS, IG_SCATTER_LIMIT, IG_SCATTER_STEP, IG_SCATTER_STRIDES };

/* The nodes and scopes of one context. */
typedef struct ig_graph ig_graph;

/* What recording needs of a device. exec's devices begin with this. */
struct ig_device {
    ig_graph *graph;
    const char *name;
    const ig_device_traits *traits;
};

/* What recording needs of an evaluated tensor's elements. exec's buffers begin with this. */
typedef struct ig_storage {
    size_t references;
    void (*destroy)(struct ig_storage *storage);
} ig_storage;

static inline void ig_storage_release(ig_storage *storage) {
    if (--storage->references == 0) storage->destroy(storage);
}

/* The part of a node that says what it computes, with the words that follow it. */
typedef struct ig_node_header {
    uint8_t op;    /* ig_op */
    uint8_t dtype; /* ig_dtype */
    uint8_t rank;
    uint8_t parameter_count;
    uint32_t input_count;
} ig_node_header;

typedef enum ig_mark {
    IG_EVALUATED = 1 << 0, /* its storage is complete; unless it has a path, its inputs are NULL */
    IG_TRACKED = 1 << 1,
    IG_CUT = 1 << 2,      /* from ig_track or ig_detach: no gradient passes to its input */
    IG_BACKWARD = 1 << 3, /* it is computed from a gradient, and not through a cut beneath it */
    /* These let ig_assign tell a training step from a recurrence; see track.h. */
    IG_FROM_GRADIENT = 1 << 4,  /* it is computed from a gradient, perhaps a detached one */
    IG_DIFFERENTIATED = 1 << 5, /* a gradient was taken by it, or by the parameter it replaced */
    IG_STEP = 1 << 6,           /* the cut that ig_assign made for a training step */
    IG_BEHIND_STEP = 1 << 7,    /* a path to it was cut by such a step */
    IG_REPLACED = 1 << 8,       /* it is differentiated, and its variable has moved on */
    IG_PARAMETER = 1 << 9,      /* ig_track took or gave it, or it replaced such a tensor */
    IG_FROM_STATE = 1 << 10,    /* it is computed from a step's cut in any other variable */

    IG_VARIABLE = 1 << 11, /* ig_assign put it in the place of another tensor */
    IG_RELEASED = 1 << 12, /* it was retained, and no longer is */
    IG_IN_LOOP = 1 << 13,  /* it is a variable, or is computed from one */
    IG_SYMBOLIC = 1 << 14, /* it is a placeholder, or is computed from one */
    IG_PINNED = 1 << 15,   /* a captured function counts on its storage */
    IG_HEREDITARY = IG_IN_LOOP | IG_SYMBOLIC,
} ig_mark;

struct ig_tensor {
    ig_device *device;
    ig_tensor *handle;   /* what the host is given; not an address */
    ig_storage *storage; /* NULL until evaluation starts */
    const char *name;    /* of the user's call that recorded it; static */
    ig_label *label;     /* or NULL */
    int64_t count;       /* elements */
    uint32_t references; /* consumers, the scope's hold, retains and jobs in flight */
    uint32_t retains;
    uint32_t position;   /* a walk's own mark; 0 between walks */
    uint32_t serial;     /* the nodes recorded before it; wraps */
    uint32_t call;       /* the serial of the first node that the user's call recorded */
    uint32_t carried;    /* its place in the graph's carried tensors plus 1, or 0 */
    uint16_t marks;      /* ig_mark */
    uint8_t evaluations; /* the earlier evaluations that went through it; saturates */
    /* On the graph's gradient clock: when the first gradient by it was taken if it is
     * IG_DIFFERENTIATED, or else the latest gradient that it is computed from. */
    uint64_t gradient_time;
    ig_node_header header;
    int64_t shape[]; /* then the parameters, then the inputs */
};

static inline int64_t *ig_parameters(ig_tensor *node) { return node->shape + node->header.rank; }

static inline ig_tensor **ig_inputs(ig_tensor *node) {
    return (ig_tensor **)(ig_parameters(node) + node->header.parameter_count);
}

static inline bool ig_has_mark(const ig_tensor *node, unsigned marks) {
    return node->marks & marks;
}

/* Whether a gradient may pass from the node to its inputs, which it then holds for good. */
static inline bool ig_has_path(const ig_tensor *node) {
    return (node->marks & (IG_TRACKED | IG_CUT)) == IG_TRACKED;
}

static inline size_t ig_node_bytes(const ig_tensor *node) {
    return (size_t)node->count * (size_t)ig_width((ig_dtype)node->header.dtype);
}

/* Whether the node was recorded after `other`, unless 2^31 nodes came between them. */
static inline bool ig_is_newer(const ig_tensor *node, const ig_tensor *other) {
    return (int32_t)(node->serial - other->serial) > 0;
}

/* A smaller tensor is not worth a kernel to be rid of. */
enum { IG_LARGE_BYTES = 1 << 10 };

/* Whether a part of a tensor is worth storing on its own, if the whole can then be freed or updated
 * in place. */
static inline bool ig_is_small_part(int64_t part, int64_t whole) { return 8 * part <= whole; }

/* Whether the node is a pending view that is no smaller than its input. */
static inline bool ig_is_whole_view(ig_tensor *node) {
    return node->header.op == IG_OP_VIEW && !node->storage &&
           node->count >= ig_inputs(node)[0]->count;
}

/* Whether a pending node is a constant, a range or a view that repeats elements. Storing it would
 * only take memory. */
static inline bool ig_is_free_to_compute(ig_tensor *node) {
    return node->header.input_count == 0 ||
           (node->header.op == IG_OP_VIEW && node->count > ig_inputs(node)[0]->count);
}

#endif
