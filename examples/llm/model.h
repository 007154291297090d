/* The Llama transformer. */
#ifndef INGOT_EXAMPLES_LLM_MODEL_H
#define INGOT_EXAMPLES_LLM_MODEL_H

#include "weights.h"

/* Records the logits, [1, vocabulary], of the token that follows `count` new ones. The caches hold
 * the `start` tokens before those, and gain them. `scope` is labelled with each part. */
ig_tensor *forward(model *self, ig_scope scope, const int32_t *tokens, int count, int start);

#endif
