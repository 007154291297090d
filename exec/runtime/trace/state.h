/* What a walk knows of the nodes that it has listed. */
#ifndef INGOT_EXEC_RUNTIME_TRACE_STATE_H
#define INGOT_EXEC_RUNTIME_TRACE_STATE_H

#include "fuse/schedule/tuning.h"
#include "fuse/trace.h"

/* What is known of one entry. */
typedef struct ig_visit {
    uint32_t ending; /* how many of the node's references end with this evaluation */
    bool is_result;
    bool is_checkpoint;   /* work that is being repeated should start from here the next time */
    bool is_saved;        /* a backward pass will read it */
    bool is_evicted;      /* a source that this evaluation leaves pending again */
    bool follows_release; /* a tensor beneath it was retained, and no longer is */
    bool is_written_out;  /* a STORE takes it to the caller's memory */
    bool superseded;      /* only a later update holds it */
    uint32_t work;        /* on the longest pending path beneath it */
    size_t source_bytes;  /* of the largest tensor beneath it that is stored, or was retained */
    size_t end_word;      /* just past its entry */
} ig_visit;

typedef union ig_walk_frame {
    struct {
        ig_tensor *node;
        ig_tensor **next_input;
    };
    uint64_t summary[2]; /* of an entry, once the walk is over */
} ig_walk_frame;

/* The order that a search found, kept because a loop asks again and a search takes 100 ns a node.
 */
typedef struct ig_order_memo {
    uint64_t hash[2];
    int *entries; /* by place; NULL for the order as listed */
} ig_order_memo;

/* For each entry of a short trace, a Bloom filter of the contents that a table there has had. */
typedef struct ig_table_memo {
    uint64_t hash; /* of the trace, without any contents */
    uint16_t seen[IG_FEWEST_CUT_ENTRIES];
} ig_table_memo;

enum { IG_ORDER_MEMOS = 16, IG_TABLE_MEMOS = 32 };

/* A context reuses one walk, so that a warm read allocates nothing. It starts zeroed. Until the
 * walk is unmarked, each listed node's `position` is its entry plus 1. */
typedef struct ig_walk {
    int count;
    ig_tensor **nodes; /* inputs before consumers */
    ig_visit *visits;
    ig_walk_frame *frames;
    size_t capacity; /* of those three */

    /* The entries, then the requested results, then the extra ones. */
    int64_t *words;
    size_t word_count, word_capacity;
    int requested, extras;
    bool is_round; /* of an evaluation that spans devices, whose later rounds need its sources */
    bool evicts;   /* some source is evicted */

    /* Of the pending nodes: */
    bool has_transfer; /* the trace is then not for planning */
    bool has_update;
    bool has_candidate; /* one may be worth storing for the work beneath it: see liveness.c */
    unsigned marks;
    uint64_t elements;

    ig_order_memo memos[IG_ORDER_MEMOS];
    ig_table_memo table_memos[IG_TABLE_MEMOS];
    unsigned memos_made, table_memos_made;
} ig_walk;

/* Whether a node is a pending update of part of its first input. */
static inline bool ig_is_update(const ig_tensor *node) {
    return (node->header.op == IG_OP_ASSIGN || node->header.op == IG_OP_SCATTER) && !node->storage;
}

/* Whether a retained node takes the place of a released one, like a variable without ig_assign. */
static inline bool ig_is_implicit_variable(const ig_tensor *node, const ig_visit *visit) {
    return node->retains && visit->follows_release && ig_node_bytes(node) <= visit->source_bytes;
}

#endif
