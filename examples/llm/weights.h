/* A Llama model's settings and weights, from a GGUF file. */
#ifndef INGOT_EXAMPLES_LLM_WEIGHTS_H
#define INGOT_EXAMPLES_LLM_WEIGHTS_H

#include "formats.h"

/* A row for each output, as the file stores it. */
typedef struct matrix {
    ig_tensor *stored, *bias; /* most have no bias */
    decoder *decode;
} matrix;

typedef struct layer {
    matrix query, key, value, output, gate, up, down;
    ig_tensor *attention_norm, *feed_forward_norm;
    ig_tensor *keys, *values; /* the cache: [key heads, capacity, head size] */
} layer;

typedef struct model {
    ig_device *device;
    int layer_count, heads, key_heads, head_size, context_length;
    double epsilon;
    ig_tensor *frequencies; /* radians for each position, of each pair in a head */
    matrix embedding, head;
    ig_tensor *final_norm;
    layer *layers; /* the caller frees them */
} model;

/* Maps the weights, and leaves the caches empty. It exits, naming the cause, if the file needs
 * anything that this program lacks. */
model load_model(ig_archive *file, ig_device *device);

#endif
