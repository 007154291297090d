/* A trace is the pending part of a graph as one flat array of words. It is the plan cache's key and
 * the planner's only input, so a cached plan cannot depend on anything that its key leaves out.
 *
 *   word 0   the number of entries
 *   word 1   the number of results
 *   entries  inputs before consumers: an ig_node_header, the shape, the parameters, and for
 *            each input the number of its entry, or IG_SCALAR_INPUT
 *   results  the number of each result's entry; no two are the same, and none is a SOURCE
 *   0        only in a trace that is not to be cut into segments (segments.h), as a segment is
 *
 * Every evaluated node is a SOURCE, whose one parameter has the flags below. */
#ifndef INGOT_FUSE_TRACE_H
#define INGOT_FUSE_TRACE_H

#include "fuse/range.h"
#include "graph/core/node.h"

enum { IG_SCALAR_INPUT = -1, IG_TRACE_HEADER = 2 };

/* One entry, pointing into the words. graph/core/node.h says what it means. */
typedef struct ig_entry {
    ig_op op;
    ig_dtype dtype;
    int rank;
    int input_count;
    int64_t count;
    const int64_t *shape, *parameters, *inputs;
} ig_entry;

static inline size_t ig_entry_bytes(const ig_entry *entry) {
    return (size_t)entry->count * (size_t)ig_width(entry->dtype);
}

/* Of a GATHER or a SCATTER: its indices must be below this. */
static inline int64_t ig_index_limit(const ig_entry *entry) {
    return entry->parameters[entry->op == IG_OP_GATHER ? IG_GATHER_LIMIT : IG_SCATTER_LIMIT];
}

/* What is known of a source. All but the first are set only for a table in a trace of much work. */
enum {
    IG_DONATED = 1,
    IG_OWNED = 2, /* the device allocated its memory */
    IG_NOT_NEGATIVE = 4,
    IG_FITS_I8 = 8,
    IG_FITS_I16 = 16,
    IG_LISTED = 32, /* its integers share the top IG_LISTED_BITS equally, the first highest */
    IG_LISTED_BITS = 56,
};

static inline bool ig_is_listed(const ig_entry *source) {
    return source->parameters[0] & IG_LISTED;
}

static inline int64_t ig_listed_element(const ig_entry *source, int64_t index) {
    int64_t bits = IG_LISTED_BITS / source->count;
    return (int64_t)((uint64_t)source->parameters[0] << bits * index) >> (64 - bits);
}

/* Whether the plan may overwrite the source. */
static inline bool ig_is_donated(const ig_entry *source) {
    return source->parameters[0] & IG_DONATED;
}

static inline ig_interval ig_source_range(const ig_entry *source) {
    int64_t flags = source->parameters[0];
    ig_interval range = ig_interval_of(flags & IG_FITS_I8    ? IG_I8
                                       : flags & IG_FITS_I16 ? IG_I16
                                                             : source->dtype);
    if (flags & IG_NOT_NEGATIVE) range.low = 0;
    for (int64_t k = 0; flags & IG_LISTED && k < source->count; k++) {
        ig_interval own = {ig_listed_element(source, k), ig_listed_element(source, k)};
        range = k ? ig_interval_union(range, own) : own;
    }
    return range;
}

typedef struct ig_trace {
    int entry_count, result_count;
    ig_entry *entries;
    const int64_t *results;
    bool is_kept_whole;
} ig_trace;

#endif
