/* Compiles a sample of every kind of kernel with one release of NVRTC, for cards that mock_cuda.c
 * stands in for. Nothing runs, so shapes are as large as it takes to choose each method.
 *
 * usage: test_gpu_releases [--reach-all | --only NAME] LIBNVRTC CARD...
 * With --reach-all, each file of device code must be used for one of the cards. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "exec/gpu/builder.h"
#include "sources.h"
#include "tests/exec/gpu/drivers/installed.h"
#include "tests/support/tool.h"

#define DECLARE(name) extern const char ig_embedded_##name[];
#define LIST(name) {#name, ig_embedded_##name, false},

SOURCES(DECLARE)

/* The files of device code. A new one needs a program below that reaches it. */
static struct {
    const char *name, *text;
    bool reached;
} sources[] = {SOURCES(LIST)};

enum { SOURCE_COUNT = sizeof sources / sizeof *sources, MANY = 1 << 24 };

static ig_device *gpu;

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*)
void __real_ig_include(ig_gpu_builder *builder, const char *text);

void __wrap_ig_include(ig_gpu_builder *builder, const char *text) {
    for (int i = 0; i < SOURCE_COUNT; i++) sources[i].reached |= sources[i].text == text;
    __real_ig_include(builder, text);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl*)

/* The mock's copies do nothing, so these pages are never touched. */
static ig_tensor *input(ig_dtype dtype, ig_dims shape) {
    size_t size = ig_byte_count(ig_zeros(gpu, dtype, shape));
    void *data = resize(NULL, size, 1);
    ig_tensor *x = ig_from_data(gpu, dtype, shape, data, size);
    free(data);
    return x;
}

static ig_tensor *vector(ig_dtype dtype) { return input(dtype, IG_DIMS(MANY)); }
static ig_tensor *image(ig_dtype dtype) { return input(dtype, IG_DIMS(1080, 1920)); }

static void compile(ig_tensor *result) {
    if (ig_eval(&result, 1) != IG_OK) die(EXIT_FAILURE, "%s", ig_error_message());
}

static ig_tensor *window_sum(ig_tensor *padded, int64_t size) {
    ig_tensor *windows = ig_unfold(ig_unfold(padded, 0, size, 1), 1, size, 1);
    return ig_sum_dims(windows, IG_DIMS(2, 3), ig_dtype_of(padded) == IG_F32 ? IG_F32 : IG_I32);
}

static void maps(void) {
    ig_tensor *x = vector(IG_F32), *bytes = image(IG_U8), *wide = vector(IG_I64);
    compile(ig_cast(ig_add(ig_exp(x), ig_cast(ig_log(ig_cast(vector(IG_F16), IG_F64)), IG_F32)),
                    IG_BF16));
    compile(ig_div(ig_select(wide, 0, vector(IG_I32)), wide));
    compile(ig_add(ig_swap_dims(input(IG_U8, IG_DIMS(1920, 1080)), 0, 1), ig_roll(bytes, 1, 1)));
}

static void stencils(void) {
    ig_dims one = IG_DIMS(1, 1), seven = IG_DIMS(7, 7);
    compile(window_sum(ig_pad_edge(image(IG_U8), one, one), 3));
    compile(window_sum(ig_pad_reflect(image(IG_F32), seven, seven), 15));
    ig_tensor *bytes = ig_cast(image(IG_U8), IG_I32), *flipped = ig_flip(bytes, IG_DIMS(1));
    ig_tensor *distances = ig_pad_edge(ig_abs(ig_sub(bytes, flipped)), seven, seven);
    compile(ig_max_dims(ig_unfold(ig_unfold(distances, 0, 9, 1), 1, 9, 1), IG_DIMS(2, 3)));
}

static void reductions(void) {
    ig_tensor *bytes = ig_cast(image(IG_U8), IG_I32), *signed_bytes = ig_cast(image(IG_I8), IG_I32);
    compile(ig_sum_dim(ig_mul(bytes, signed_bytes), 1, IG_I32));
    compile(ig_sum(vector(IG_F64), IG_F64));
    compile(ig_prod_dim(image(IG_F32), 1, IG_F32));
    compile(ig_argmin(image(IG_I16), 1));
}

static void scans(void) {
    compile(ig_cumsum(vector(IG_I32), 0, IG_I64));
    compile(ig_cummin(image(IG_I8), 0));
}

static void scatters(void) {
    ig_tensor *places = vector(IG_I32), *halves = vector(IG_I16), *floats = vector(IG_F32);
    compile(ig_bincount(vector(IG_U8), 256));
    compile(ig_scatter(halves, 0, places, vector(IG_I16), IG_UPDATE_SET));
    compile(ig_scatter(vector(IG_I64), 0, places, vector(IG_I64), IG_UPDATE_MAX));
    compile(ig_scatter_add(floats, 0, places, vector(IG_F32)));
    compile(ig_nonzero(vector(IG_BOOL)));
    compile(ig_searchsorted(vector(IG_I64), ig_find(places, vector(IG_I32)), IG_LEFT));
}

static void sorts(void) {
    compile(ig_sort(vector(IG_U32), 0, IG_ASCENDING));
    compile(ig_argsort(vector(IG_I64), 0, IG_ASCENDING));
    compile(ig_argsort(input(IG_I16, IG_DIMS(1000, 64)), 1, IG_DESCENDING));
    compile(ig_topk(vector(IG_I32), 0, 16));
}

static void multiply(ig_dtype left, ig_dtype right, ig_dtype result, int64_t side) {
    compile(ig_matmul(input(left, IG_DIMS(side, side)), input(right, IG_DIMS(side, side)), result));
}

static void matmuls(void) {
    multiply(IG_I8, IG_I8, IG_I32, 4096);
    multiply(IG_U8, IG_I8, IG_I32, 4096);
    multiply(IG_I16, IG_I8, IG_I32, 128);
    multiply(IG_F32, IG_F32, IG_F32, 4096);
    multiply(IG_F16, IG_F16, IG_F32, 512);
    multiply(IG_BF16, IG_BF16, IG_F32, 333);
    multiply(IG_F64, IG_F64, IG_F64, 256);
}

static void convolutions(void) {
    ig_windows same = {.before = IG_DIMS(1, 1), .after = IG_DIMS(1, 1)};
    compile(ig_conv(input(IG_U8, IG_DIMS(1, 56, 56, 64)), input(IG_I8, IG_DIMS(3, 3, 64, 64)), same,
                    1, IG_I32));
    /* Few places, so that a cluster shares out the terms. */
    compile(ig_neg(ig_conv(input(IG_BF16, IG_DIMS(7, 7, 256)),
                           input(IG_BF16, IG_DIMS(3, 3, 256, 256)), same, 1, IG_F32)));
    compile(ig_conv(input(IG_F32, IG_DIMS(56, 56, 3)), input(IG_F16, IG_DIMS(3, 3, 3, 32)), same, 1,
                    IG_F32));
}

static const struct {
    const char *name;
    void (*compile)(void);
} families[] = {{"maps", maps},       {"stencils", stencils},        {"reductions", reductions},
                {"scans", scans},     {"scatters", scatters},        {"sorts", sorts},
                {"matmuls", matmuls}, {"convolutions", convolutions}};

static void compile_for(int index, const char *card, const char *only) {
    ig_context *context = ig_context_new();
    gpu = ig_device_get(context, ig_phrase_of("cuda:%d", index).text);
    if (!gpu) die(EXIT_FAILURE, "%s", ig_error_message());
    for (size_t i = 0; i < sizeof families / sizeof *families; i++) {
        if (only && strcmp(only, families[i].name) != 0) continue;
        fprintf(stderr, "sm_%s: %s\n", card, families[i].name);
        families[i].compile();
    }
    ig_context_free(context);
}

static bool reached_all(void) {
    bool all = true;
    for (int i = 0; i < SOURCE_COUNT; i++) {
        if (!sources[i].reached)
            printf("FAIL: no program of the sample uses %s.inc\n", sources[i].name);
        all &= sources[i].reached;
    }
    return all;
}

int main(int count, char **words) {
    const char *only = NULL;
    bool must_reach_all = count > 1 && strcmp(words[1], "--reach-all") == 0;
    words += must_reach_all, count -= must_reach_all;
    if (count > 2 && strcmp(words[1], "--only") == 0) only = words[2], words += 2, count -= 2;
    if (count < 3)
        die(EXIT_USAGE, "usage: test_gpu_releases [--reach-all | --only NAME] LIBNVRTC CARD...");
    if (access(words[1], R_OK) != 0)
        die(EXIT_ABSENT, "there is no %s; ./dev test installs it", words[1]);
    ig_text setting = {0};
    ig_text_print(&setting, "20000");
    for (int i = 2; i < count; i++) ig_text_print(&setting, " %s", words[i]);
    install_driver(MOCKS "/libmock_cuda.so", setting.data);
    install(basename(words[1]), words[1]);
    ig_text_free(&setting);
    for (int i = 2; i < count; i++) compile_for(i - 2, words[i], only);
    return !must_reach_all || reached_all() ? EXIT_SUCCESS : EXIT_FAILURE;
}
