/* Lists the pending graph beneath some tensors, and writes its trace (fuse/trace.h). */
#ifndef INGOT_EXEC_WALK_H
#define INGOT_EXEC_WALK_H

#include "fuse/trace.h"

/* What is known of one entry. */
typedef struct ig_visit {
    uint32_t ending; /* how many of the node's references end with this evaluation */
    bool is_result;
    bool feeds_new_work; /* a node that no evaluation has been through consumes it */
    bool superseded;     /* only a later update holds it */
    uint32_t work;       /* on the longest pending path beneath it */
    size_t source_bytes; /* of the largest evaluated tensor beneath it */
    size_t end_word;     /* just past its entry */
} ig_visit;

typedef struct ig_walk_frame {
    ig_tensor *node;
    ig_tensor **next_input;
} ig_walk_frame;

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

    bool has_transfer; /* a pending one; the trace is then not for planning */
    bool has_computed; /* a pending node that an earlier evaluation went through */
    bool has_sole_update;
    bool has_tracked; /* a pending one */
} ig_walk;

/* Whether a node is a pending update of part of a tensor that nothing else holds. */
static inline bool ig_is_sole_update(ig_tensor *node) {
    return (node->form.op == IG_OP_ASSIGN || node->form.op == IG_OP_SCATTER) && !node->storage &&
           ig_inputs(node)[0]->references == 1;
}

/* Starts afresh from those of `tensors` that are pending and on `device`, or on any if that is
 * NULL. With `list_evaluated`, the evaluated ones are listed too. False, with nothing marked and no
 * error set, if memory runs out. */
bool ig_walk_from(ig_walk *walk, ig_tensor *const *tensors, size_t count, const ig_device *device,
                  bool list_evaluated);

/* Completes the trace with the sources that may be overwritten, and with the results worth keeping
 * besides those requested. It may be called again with other choices. */
void ig_walk_seal(ig_walk *walk, bool may_overwrite, bool may_keep_extras);

/* Clears the nodes' positions. `computed` says that an evaluation is going through them. */
void ig_walk_unmark(ig_walk *walk, bool computed);

/* Frees the walk's arrays, and leaves it ready for use. */
void ig_walk_free(ig_walk *walk);

/* So that one huge graph does not cost memory for good. */
static inline void ig_walk_shrink(ig_walk *walk) {
    enum { MOST_KEPT_WORDS = 1 << 18 };
    if (walk->word_capacity > MOST_KEPT_WORDS) ig_walk_free(walk);
}

#endif
