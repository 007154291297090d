/* Reverse-mode gradients. docs/gradients.md has the rules, and a training loop.
 *
 *     ig_tensor *w = ig_track(weights), *slope;
 *     ig_tensor *loss = ig_sum(ig_tanh(ig_matmul(x, w, IG_F32)), IG_F32);
 *     if (ig_gradients(loss, &w, 1, &slope) == IG_OK)
 *         ig_assign(&w, ig_sub(w, ig_mul_scalar(slope, 0.1)));
 *
 * An f32 or f64 tensor is tracked if it is computed from a tracked one. It keeps what it was
 * computed from, even once it is evaluated. Tensors of other dtypes are never tracked. */
#ifndef INGOT_GRADIENTS_H
#define INGOT_GRADIENTS_H

#include "types.h"

/* A tracked leaf with the value of x, which is f32 or f64. No gradient passes from it to x. */
IG_API ig_tensor *ig_track(ig_tensor *x);
/* An untracked tensor with the value of x. */
IG_API ig_tensor *ig_detach(ig_tensor *x);
/* False for NULL. */
IG_API bool ig_is_tracked(const ig_tensor *x);

/* Records the gradient of `loss`, which is tracked and has one element, by each of the tracked
 * `inputs`. Each has its input's shape, dtype and device, and is zero if the loss does not depend
 * on that input. They are tracked in turn. Nothing runs, and after a failure they are all NULL.
 * An input is refused if ig_assign cut the loss's path to it; docs/gradients.md says when. */
IG_API ig_status ig_gradients(ig_tensor *loss, ig_tensor *const *inputs, size_t count,
                              ig_tensor **gradients);

typedef enum ig_checkpoint {
    IG_CHECKPOINT_KEEP,     /* the default: hold the forward values that gradients need */
    IG_CHECKPOINT_RECOMPUTE /* compute the cheap ones again in the backward pass, to save memory */
} ig_checkpoint;

/* Applies to later reads and calls of ig_gradients. */
IG_API ig_status ig_set_checkpoint(ig_context *context, ig_checkpoint checkpoint);

#endif
