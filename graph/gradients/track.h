/* What evaluation needs to know of gradients. */
#ifndef INGOT_GRAPH_GRADIENTS_TRACK_H
#define INGOT_GRAPH_GRADIENTS_TRACK_H

#include "graph/core/node.h"
#include "ingot/gradients.h"

/* What ig_assign stores in a variable. A value that is computed from gradients is a training step,
 * and its path is cut, or each step would hold all the earlier ones. NULL if memory runs out. */
ig_tensor *ig_record_update(ig_tensor *variable, ig_tensor *value);

/* Notes that gradients are being taken by `inputs`, or refuses one whose gradient a step's cut
 * would change. `nodes` are the tracked nodes beneath the loss and then the loss, and only they
 * have a `position`. */
bool ig_admit_inputs(ig_tensor *const *inputs, size_t input_count, ig_tensor *const *nodes,
                     size_t count);

/* What the backward pass does about one forward value. */
typedef struct ig_saved_value {
    bool needed;     /* a gradient rule reads it, or something that is recomputed from it */
    bool recomputed; /* if it is needed; otherwise it is kept */
    bool pinned;     /* the caller's wish that it be kept */
    uint8_t depth;   /* the recomputed ops that lead to it */
    ig_tensor *root; /* the one large value that is kept so that it can be recomputed, or NULL */
} ig_saved_value;

/* Fills in a saved value, zeroed but for `pinned`, for each node. Inputs come before their
 * consumers, and a node's `position` is its place plus 1. Inputs that are not listed have position
 * 0. */
void ig_choose_saved_values(ig_tensor *const *nodes, size_t count, ig_saved_value *saved_values);

#endif
