#include "weights.h"

#include <err.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { NAME_SIZE = 64, LARGEST_SETTING = 1 << 24 };

/* A whole number above 0. With an `otherwise` of 0 the file must have it. */
static int setting(const ig_archive *file, const char *key, int otherwise) {
    double value = ig_archive_number(file, key, otherwise);
    if (!(value >= 1 && value <= LARGEST_SETTING)) errx(1, "the file has no sensible %s", key);
    return (int)value;
}

static ig_tensor *map(ig_archive *file, const char *name, ig_device *device) {
    ig_tensor *tensor = ig_archive_map(file, name, device);
    if (ig_eval(&tensor, 1) != IG_OK) errx(1, "%s", ig_error_message());
    return tensor;
}

/* The part is such as "attn_q", of a layer or else of the whole model (-1). */
static const char *name_of(char name[NAME_SIZE], int layer, const char *part, const char *kind) {
    int length = layer < 0 ? 0 : snprintf(name, NAME_SIZE, "blk.%d.", layer);
    snprintf(name + length, NAME_SIZE - length, "%s.%s", part, kind);
    return name;
}

static ig_tensor *load_vector(ig_archive *file, ig_device *device, const char *name) {
    ig_tensor *stored = map(file, name, device);
    if (ig_shape(stored).rank != 1) errx(1, "%s is not a plain vector", name);
    return ig_dtype_of(stored) == IG_F32 ? stored : ig_cast(stored, IG_F32);
}

static matrix load_matrix(ig_archive *file, ig_device *device, int layer, const char *part) {
    char name[NAME_SIZE];
    const ig_archive_entry *entry = ig_archive_find(file, name_of(name, layer, part, "weight"));
    matrix loaded = {.decode = entry ? find_decoder(entry->format) : NULL};
    if (entry && !loaded.decode)
        errx(1, "%s is in the format %s, which this program lacks; try Q8_0, Q4_0, Q4_K or Q6_K",
             name, entry->format);
    loaded.stored = map(file, name, device);
    if (ig_archive_find(file, name_of(name, layer, part, "bias")))
        loaded.bias = load_vector(file, device, name);
    return loaded;
}

static layer load_layer(ig_archive *file, ig_device *device, int index) {
    char name[NAME_SIZE];
    layer loaded = {
        .query = load_matrix(file, device, index, "attn_q"),
        .key = load_matrix(file, device, index, "attn_k"),
        .value = load_matrix(file, device, index, "attn_v"),
        .output = load_matrix(file, device, index, "attn_output"),
        .gate = load_matrix(file, device, index, "ffn_gate"),
        .up = load_matrix(file, device, index, "ffn_up"),
        .down = load_matrix(file, device, index, "ffn_down"),
    };
    loaded.attention_norm = load_vector(file, device, name_of(name, index, "attn_norm", "weight"));
    loaded.feed_forward_norm =
        load_vector(file, device, name_of(name, index, "ffn_norm", "weight"));
    return loaded;
}

/* A longer context slows the rotations: all by one factor, or, in Llama 3.1, each by its own. */
static ig_tensor *load_frequencies(ig_archive *file, ig_device *device, int head_size) {
    const char *scaling = ig_archive_text(file, "llama.rope.scaling.type", "linear");
    if (strcmp(scaling, "linear") != 0 && strcmp(scaling, "none") != 0)
        errx(1, "the model scales its rotations by %s, which this program lacks", scaling);
    if (setting(file, "llama.rope.dimension_count", head_size) != head_size)
        errx(1, "the model rotates a part of each head, which this program lacks");
    double base = ig_archive_number(file, "llama.rope.freq_base", 10000);
    double factor = ig_archive_number(file, "llama.rope.scaling.factor",
                                      ig_archive_number(file, "llama.rope.scale_linear", 1));
    ig_tensor *powers = ig_div_scalar(ig_arange(device, IG_F32, 0, head_size, 2), -head_size);
    ig_tensor *frequencies = ig_pow(ig_full(device, IG_F32, IG_NO_DIMS, base), powers);
    if (factor > 0 && strcmp(scaling, "linear") == 0)
        frequencies = ig_div_scalar(frequencies, factor);
    if (ig_archive_find(file, "rope_freqs.weight"))
        frequencies = ig_div(frequencies, load_vector(file, device, "rope_freqs.weight"));
    if (ig_eval(&frequencies, 1) != IG_OK) errx(1, "%s", ig_error_message());
    return frequencies;
}

static void check_architecture(const ig_archive *file) {
    const char *architecture = ig_archive_text(file, "general.architecture", NULL);
    if (!architecture)
        errx(1, "the file names no architecture; this program takes a GGUF of llama");
    if (strcmp(architecture, "llama") != 0)
        errx(1, "the architecture is %s, and this program has only llama", architecture);
    if (ig_archive_number(file, "llama.expert_count", 0) > 0)
        errx(1, "the model is a mixture of experts, which this program lacks");
    if (ig_archive_number(file, "split.count", 1) > 1)
        errx(1, "the model is split over several files; join them with llama-gguf-split --merge");
}

model load_model(ig_archive *file, ig_device *device) {
    check_architecture(file);
    model self = {
        .device = device,
        .layer_count = setting(file, "llama.block_count", 0),
        .heads = setting(file, "llama.attention.head_count", 0),
        .context_length = setting(file, "llama.context_length", 0),
        .epsilon = ig_archive_number(file, "llama.attention.layer_norm_rms_epsilon", 1e-5),
        .embedding = load_matrix(file, device, -1, "token_embd"),
        .final_norm = load_vector(file, device, "output_norm.weight"),
    };
    self.key_heads = setting(file, "llama.attention.head_count_kv", self.heads);
    self.head_size = setting(file, "llama.attention.key_length",
                             setting(file, "llama.embedding_length", 0) / self.heads);
    self.frequencies = load_frequencies(file, device, self.head_size);
    self.head = ig_archive_find(file, "output.weight") ? load_matrix(file, device, -1, "output")
                                                       : self.embedding;
    self.layers = calloc(self.layer_count, sizeof *self.layers);
    if (!self.layers) err(1, "cannot hold %d layers", self.layer_count);
    for (int i = 0; i < self.layer_count; i++) self.layers[i] = load_layer(file, device, i);
    return self;
}
