/* Ownership. A new tensor belongs to the innermost open scope, and the context is the outermost.
 * A handle is valid while a scope holds it or it is retained. After that it is stale, and until its
 * context is freed every call refuses it with IG_BAD_ARGUMENT.
 *
 *     for (int step = 0; step < steps; step++) {
 *         ig_scope scope = ig_scope_begin(context);
 *         ig_assign(&state, ig_add(state, ig_mul(rate, state)));
 *         ig_scope_end(scope);
 *     }
 */
#ifndef INGOT_SCOPE_H
#define INGOT_SCOPE_H

#include "types.h"

/* Names one scope of a context. Its fields are the library's own. */
typedef struct ig_scope {
    ig_context *context;
    uint64_t serial;
} ig_scope;

/* Opens a scope. If that fails, the error is set and the scope counts as already ended. */
IG_API ig_scope ig_scope_begin(ig_context *context);
/* Closes the scope and any left open inside it, and lets go of their tensors. A scope that has
 * already ended is ignored. */
IG_API void ig_scope_end(ig_scope scope);
/* Closes the scope likewise, hands `tensor` to the scope outside, and returns it. */
IG_API ig_tensor *ig_scope_return(ig_scope scope, ig_tensor *tensor);

/* Keeps a tensor past the end of its scope, until ig_release or ig_context_free. Returns it. */
IG_API ig_tensor *ig_retain(ig_tensor *tensor);
/* Undoes one ig_retain. NULL, and a tensor that is not retained, are ignored. */
IG_API void ig_release(ig_tensor *tensor);
/* Retains `tensor`, releases `*variable` (which may be NULL, or never retained) and stores the one
 * in the other. Variables are evaluated together: by a read of anything computed from one, and here
 * once much work is pending, so a loop that never reads stays bounded. At a training step
 * (docs/gradients.md) the path is cut: the variable gets ig_track of the tensor if it was tracked,
 * and else ig_detach. */
IG_API ig_status ig_assign(ig_tensor **variable, ig_tensor *tensor);

/* Labels show in pictures, profiles and data faults, and change no result or plan. They are copied,
 * and NULL or "" removes one. */

/* Labels a tensor, and in a profile the work that leads to it from earlier labelled tensors.
 * Returns the tensor. */
IG_API ig_tensor *ig_name(ig_tensor *tensor, const char *label);
/* Labels all that is recorded from now until the scope ends or gets another label. Labels nest, as
 * "layer 3/attention". Returns the scope; if memory runs out, it is unchanged and the error is set.
 */
IG_API ig_scope ig_name_scope(ig_scope scope, const char *label);

#endif
