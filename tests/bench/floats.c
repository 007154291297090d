/* The float workloads of floats.py, stated with primitive ops through the public API. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "examples/classifier/model.h"
#include "tests/bench/timing.h"
#include "tests/support/noise.h"
#include "tests/support/tool.h"

enum { MOST_OPERANDS = 3 };

typedef struct layer {
    const char *name;
    ig_tensor *(*record)(ig_tensor *const *operands);
    size_t operand_count; /* x, then a gain and an offset for each column */
} layer;

typedef struct layer_task {
    task base;
    const layer *kind;
    ig_dims shape;
    bool with_gradients;
    ig_tensor *operands[MOST_OPERANDS], *upstream;
} layer_task;

typedef struct training_task {
    task base;
    ig_tensor *model[PARAMETERS], *tokens, *labels;
} training_task;

typedef struct matmul_task {
    task base;
    ig_dtype dtype, result;
    const char *order;    /* of each operand's memory: n for rows, t for columns */
    const int64_t *sizes; /* the batch, rows, depth and columns */
    ig_tensor *operands[2];
} matmul_task;

static ig_tensor *softmax(ig_tensor *const *operands) {
    ig_tensor *x = operands[0], *powers = ig_exp(ig_sub(x, ig_detach(ig_max_dim(x, -1))));
    return ig_div(powers, ig_sum_dim(powers, -1, IG_F32));
}

static ig_tensor *layer_norm(ig_tensor *const *operands) {
    ig_tensor *centred = ig_sub(operands[0], ig_mean_dim(operands[0], -1));
    ig_tensor *deviation = ig_sqrt(ig_add_scalar(ig_mean_dim(ig_mul(centred, centred), -1), 1e-5));
    return ig_add(ig_mul(ig_div(centred, deviation), operands[1]), operands[2]);
}

static ig_tensor *gelu(ig_tensor *const *operands) {
    ig_tensor *x = operands[0], *cubic = ig_add(x, ig_mul_scalar(ig_powi_scalar(x, 3), 0.044715));
    return ig_mul(ig_mul_scalar(x, 0.5),
                  ig_add_scalar(ig_tanh(ig_mul_scalar(cubic, 0.7978845608028654)), 1));
}

/* Evaluated, and spread evenly over [-reach, reach). */
static ig_tensor *spread(ig_device *device, ig_dims shape, uint64_t seed, double reach) {
    ig_tensor *steps = ig_sub_scalar(noise_tensor(device, IG_I32, shape, seed, 4096), 2048);
    ig_tensor *values = ig_mul_scalar(ig_cast(steps, IG_F32), reach / 2048);
    return ig_eval(&values, 1) == IG_OK ? values : NULL;
}

static void prepare_layer(task *base, ig_device *device) {
    layer_task *self = (layer_task *)base;
    for (size_t i = 0; i < self->kind->operand_count; i++)
        self->operands[i] =
            spread(device, i ? IG_DIMS(self->shape.values[1]) : self->shape, i + 1, 4);
    if (self->with_gradients) self->upstream = spread(device, self->shape, 4, 1);
}

static table record_layer(task *base, ig_context *context) {
    (void)context;
    layer_task *self = (layer_task *)base;
    if (!self->with_gradients) return TABLE(self->kind->record(self->operands));
    size_t count = self->kind->operand_count;
    ig_tensor *operands[MOST_OPERANDS];
    for (size_t i = 0; i < count; i++) operands[i] = ig_track(self->operands[i]);
    table results = {1 + count, {self->kind->record(operands)}};
    ig_tensor *loss = ig_sum(ig_mul(results.column[0], self->upstream), IG_F32);
    return ig_gradients(loss, operands, count, results.column + 1) == IG_OK ? results : TABLE(NULL);
}

static void prepare_training(task *base, ig_device *device) {
    training_task *self = (training_task *)base;
    self->model[EMBEDDING] = ig_track(spread(device, IG_DIMS(VOCABULARY, FEATURES), 1, 0.125));
    self->model[WEIGHTS] = ig_track(spread(device, IG_DIMS(FEATURES, CLASSES), 2, 0.5));
    self->model[BIAS] = ig_track(spread(device, IG_DIMS(CLASSES), 3, 0.125));
    self->tokens = noise_tensor(device, IG_I64, IG_DIMS(BATCH, LENGTH), 4, VOCABULARY);
    self->labels = noise_tensor(device, IG_I64, IG_DIMS(BATCH, 1), 5, CLASSES);
}

static table record_training(task *base, ig_context *context) {
    training_task *self = (training_task *)base;
    if (train_step(context, self->model, self->tokens, self->labels) != IG_OK) return TABLE(NULL);
    return TABLE(self->model[EMBEDDING], self->model[WEIGHTS], self->model[BIAS]);
}

static void prepare_matmul(task *base, ig_device *device) {
    matmul_task *self = (matmul_task *)base;
    for (int k = 0; k < 2; k++) {
        int flip = self->order[k] == 't';
        ig_dims shape =
            IG_DIMS(self->sizes[0], self->sizes[1 + k + flip], self->sizes[2 + k - flip]);
        self->operands[k] = ig_cast(spread(device, shape, (uint64_t)k + 1, 1), self->dtype);
    }
    if (ig_eval(self->operands, 2) != IG_OK) die(EXIT_FAILURE, "%s", ig_error_message());
}

static table record_matmul(task *base, ig_context *context) {
    (void)context;
    const matmul_task *self = (matmul_task *)base;
    ig_tensor *x[2];
    for (int k = 0; k < 2; k++)
        x[k] = self->order[k] == 't' ? ig_swap_dims(self->operands[k], 1, 2) : self->operands[k];
    if (ig_dtype_size(self->result) > 2) return TABLE(ig_matmul(x[0], x[1], self->result));
    return TABLE(ig_cast(ig_matmul(x[0], x[1], IG_F32), self->result));
}

static bool for_matmuls(const char *filter, task_action *act, const timing_options *options) {
    static const ig_dtype dtypes[][2] = {
        {IG_F32, IG_F32}, {IG_F64, IG_F64}, {IG_F16, IG_F32}, {IG_F16, IG_F16}, {IG_BF16, IG_BF16}};
    static const struct {
        const char *order;
        int64_t sizes[4];
    } shapes[] = {
        {"nn", {1, 4096, 4096, 4096}}, {"nt", {1, 4096, 4096, 4096}}, {"tn", {1, 4096, 4096, 4096}},
        {"tt", {1, 4096, 4096, 4096}}, {"nn", {1, 1024, 1024, 1024}}, {"nn", {1, 3001, 3003, 2999}},
        {"nt", {1, 8192, 768, 3072}},  {"nt", {1, 128, 576, 1536}},   {"nt", {1, 16, 4096, 4096}},
        {"tn", {1, 256, 16384, 256}},  {"nt", {96, 512, 64, 512}},    {"nn", {96, 512, 512, 64}},
        {"nn", {1, 2560, 2560, 2560}}, {"nt", {1, 768, 4552, 1496}},  {"nt", {4096, 32, 64, 32}},
    };
    bool passed = true;
    for (size_t i = 0; i < COUNT_OF(dtypes) * COUNT_OF(shapes); i++) {
        matmul_task one = {.base = {.prepare = prepare_matmul, .record = record_matmul},
                           .dtype = dtypes[i / COUNT_OF(shapes)][0],
                           .result = dtypes[i / COUNT_OF(shapes)][1],
                           .order = shapes[i % COUNT_OF(shapes)].order,
                           .sizes = shapes[i % COUNT_OF(shapes)].sizes};
        snprintf(one.base.name, sizeof one.base.name, "matmul %s %s %s %dx%dx%dx%d",
                 ig_dtype_name(one.dtype), ig_dtype_name(one.result), one.order, (int)one.sizes[0],
                 (int)one.sizes[1], (int)one.sizes[2], (int)one.sizes[3]);
        if (strstr(one.base.name, filter)) passed &= act(&one.base, options);
    }
    return passed;
}

bool for_floats(const char *filter, task_action *act, const timing_options *options) {
    static const layer layers[] = {
        {"softmax", softmax, 1}, {"layer_norm", layer_norm, 3}, {"gelu", gelu, 1}};
    static const ig_dims shapes[] = {{2, {256, 1024}}, {2, {8192, 2048}}};
    /* The matmuls are sized for a GPU, so they run only when asked for. */
    if (strstr(filter, "matmul")) return for_matmuls(filter, act, options);
    bool passed = true;
    for (size_t i = 0; i < COUNT_OF(shapes) * COUNT_OF(layers) * 2; i++) {
        layer_task one = {.base = {.prepare = prepare_layer, .record = record_layer},
                          .kind = &layers[i / 2 % COUNT_OF(layers)],
                          .shape = shapes[i / 2 / COUNT_OF(layers)],
                          .with_gradients = i % 2};
        snprintf(one.base.name, sizeof one.base.name, "%s %s %dx%d", one.kind->name,
                 one.with_gradients ? "gradients" : "forward", (int)one.shape.values[0],
                 (int)one.shape.values[1]);
        if (strstr(one.base.name, filter)) passed &= act(&one.base, options);
    }
    training_task training = {.base = {"training step", prepare_training, record_training}};
    if (strstr(training.base.name, filter)) passed &= act(&training.base, options);
    return passed;
}
