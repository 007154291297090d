#include "model.h"

static const double learning_rate = 2;

/* [texts, FEATURES]: the sum of each text's rows of the table. */
static ig_tensor *bag(ig_tensor *table, ig_tensor *tokens, ig_dtype dtype) {
    ig_tensor *rows = ig_select(table, 0, ig_reshape(tokens, IG_DIMS(-1)));
    return ig_squeeze(ig_sum_dim(ig_reshape(rows, IG_DIMS(-1, LENGTH, FEATURES)), 1, dtype), 1);
}

ig_tensor *float_scores(ig_tensor *const model[PARAMETERS], ig_tensor *tokens) {
    ig_tensor *mean = ig_div_scalar(bag(model[EMBEDDING], tokens, IG_F32), LENGTH);
    return ig_add(ig_matmul(mean, model[WEIGHTS], IG_F32), model[BIAS]);
}

/* What one step of an i8 is worth. */
static ig_tensor *scale_of(ig_tensor *x) { return ig_div_scalar(ig_max(ig_abs(x)), INT8_MAX); }

static ig_tensor *quantise(ig_tensor *x, ig_tensor *scale, ig_dtype dtype) {
    return ig_cast(ig_round(ig_div(x, scale)), dtype);
}

ig_tensor *int8_scores(ig_tensor *const model[PARAMETERS], ig_tensor *tokens) {
    ig_tensor *table_scale = scale_of(model[EMBEDDING]), *weight_scale = scale_of(model[WEIGHTS]);
    ig_tensor *score_scale = ig_div_scalar(ig_mul(table_scale, weight_scale), LENGTH);
    ig_tensor *sums = bag(quantise(model[EMBEDDING], table_scale, IG_I8), tokens, IG_I16);
    return ig_add(ig_matmul(sums, quantise(model[WEIGHTS], weight_scale, IG_I8), IG_I32),
                  quantise(model[BIAS], score_scale, IG_I32));
}

/* Taking the largest score away keeps exp from overflowing. It cancels, so it needs no gradient. */
static ig_tensor *cross_entropy(ig_tensor *scores, ig_tensor *labels) {
    ig_tensor *shifted = ig_sub(scores, ig_detach(ig_max_dim(scores, 1)));
    ig_tensor *normaliser = ig_log(ig_sum_dim(ig_exp(shifted), 1, IG_F32));
    return ig_mean(ig_sub(normaliser, ig_gather(shifted, 1, labels)));
}

static ig_status descend(ig_tensor *model[PARAMETERS], ig_tensor *loss) {
    ig_tensor *gradients[PARAMETERS];
    ig_status status = ig_gradients(loss, model, PARAMETERS, gradients);
    for (int i = 0; i < PARAMETERS && status == IG_OK; i++)
        status = ig_assign(&model[i], ig_sub(model[i], ig_mul_scalar(gradients[i], learning_rate)));
    return status;
}

/* Evaluating after the scope has ended lets the new parameters overwrite the old. */
ig_status train_step(ig_context *context, ig_tensor *model[PARAMETERS], ig_tensor *tokens,
                     ig_tensor *labels) {
    ig_scope scope = ig_scope_begin(context);
    ig_status status = descend(model, cross_entropy(float_scores(model, tokens), labels));
    ig_scope_end(scope);
    return status == IG_OK ? ig_eval(model, PARAMETERS) : status;
}
