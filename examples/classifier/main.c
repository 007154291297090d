/* Trains a classifier on integer tokens, quantises it to int8, and reports both accuracies. */
#include <stdio.h>
#include <stdlib.h>

#include "model.h"

enum { STEPS = 400, TEST_TEXTS = 4096, TOPIC_WORDS = VOCABULARY / CLASSES };

typedef struct texts {
    ig_tensor *tokens, *labels;
} texts;

/* Each class has a topic: a run of the vocabulary, from which 4 in 10 of a text's tokens come. */
static texts make_texts(ig_device *device, int64_t count, uint64_t batch) {
    uint64_t seed = 4 * batch;
    ig_dims shape = IG_DIMS(count, LENGTH);
    ig_tensor *labels = ig_random_uniform(device, IG_I32, IG_DIMS(count, 1), 0, CLASSES, seed);
    ig_tensor *topical = ig_add(ig_mul_scalar(labels, TOPIC_WORDS),
                                ig_random_uniform(device, IG_I32, shape, 0, TOPIC_WORDS, seed + 1));
    ig_tensor *any = ig_random_uniform(device, IG_I32, shape, 0, VOCABULARY, seed + 2);
    ig_tensor *on_topic = ig_random_bernoulli(device, IG_BOOL, shape, 0.4, seed + 3);
    return (texts){ig_mask_where(any, on_topic, topical), labels};
}

static ig_status train(ig_context *context, ig_device *device, ig_tensor *model[PARAMETERS]) {
    ig_status status = IG_OK;
    for (uint64_t step = 0; step < STEPS && status == IG_OK; step++) {
        ig_scope scope = ig_scope_begin(context);
        texts batch = make_texts(device, BATCH, 2 + step);
        status = train_step(context, model, batch.tokens, batch.labels);
        ig_scope_end(scope);
    }
    return status;
}

static ig_status report(const char *kind, ig_tensor *scores, ig_tensor *labels) {
    ig_tensor *right = ig_equal(ig_argmax(scores, 1), ig_cast(labels, IG_I64));
    float accuracy;
    ig_status status = ig_read(ig_mean(ig_cast(right, IG_F32)), IG_F32, &accuracy, sizeof accuracy);
    if (status == IG_OK) printf("%s accuracy: %.1f%%\n", kind, 100 * (double)accuracy);
    return status;
}

int main(void) {
    ig_context *context = ig_context_new();
    ig_device *device = ig_device_get(context, NULL);
    ig_tensor *model[PARAMETERS] = {
        ig_track(ig_random_normal(device, IG_F32, IG_DIMS(VOCABULARY, FEATURES), 0, 0.1, 0)),
        ig_track(ig_random_normal(device, IG_F32, IG_DIMS(FEATURES, CLASSES), 0, 0.3, 1)),
        ig_track(ig_zeros(device, IG_F32, IG_DIMS(CLASSES)))};
    texts test = make_texts(device, TEST_TEXTS, 1);

    bool done = train(context, device, model) == IG_OK &&
                report("f32", float_scores(model, test.tokens), test.labels) == IG_OK &&
                report("int8", int8_scores(model, test.tokens), test.labels) == IG_OK;
    if (!done) fprintf(stderr, "classifier: %s\n", ig_error_message());
    ig_context_free(context);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
