/* A bag-of-tokens classifier: the mean of the tokens' embeddings, then a linear layer. */
#ifndef INGOT_EXAMPLES_CLASSIFIER_MODEL_H
#define INGOT_EXAMPLES_CLASSIFIER_MODEL_H

#include <ingot.h>

enum { VOCABULARY = 1024, FEATURES = 32, CLASSES = 8, LENGTH = 16, BATCH = 128 };

/* [VOCABULARY, FEATURES], [FEATURES, CLASSES] and [CLASSES], all f32. */
enum { EMBEDDING, WEIGHTS, BIAS, PARAMETERS };

/* Scores [texts, CLASSES] for integer tokens [texts, LENGTH]. */
ig_tensor *float_scores(ig_tensor *const model[PARAMETERS], ig_tensor *tokens);
/* The same up to a factor, in i32, from the model quantised to i8. */
ig_tensor *int8_scores(ig_tensor *const model[PARAMETERS], ig_tensor *tokens);

/* One step of gradient descent on a tracked model, for integer labels [texts, 1]. */
ig_status train_step(ig_context *context, ig_tensor *model[PARAMETERS], ig_tensor *tokens,
                     ig_tensor *labels);

#endif
