/* The method that needs nothing of the device: ordinary arithmetic on tiles of registers. */
#include <stdlib.h>

#include "exec/gpu/library/matmul/cuts.h"
#include "exec/gpu/library/matmul/results.h"

enum {
    MOST_LOADS = 16, /* in flight; on an H100, 24 are 12% slower */
};

extern const char ig_embedded_byte_sums[], ig_embedded_matmul_tiles[];

typedef struct tiling {
    ig_tile_offer block;
    int row_span, column_span; /* of a thread */
} tiling;

/* With the times of f32, from squares of 512 to 4,096 and depths from 64. */
static const tiling tilings[] = {
    {{128, 128, 16, 1385, 1530, 3000, true}, 8, 16},
    {{128, 128, 16, 1560, 1650, 3000, false}, 8, 8},
    {{128, 64, 16, 745, 1000, 1200, false}, 8, 8},
    {{128, 64, 16, 805, 880, 1200, false}, 8, 4},
    {{64, 64, 16, 432, 620, 500, false}, 8, 4},
    {{16, 128, 16, 250, 620, 300, false}, 4, 4},
    {{32, 32, 16, 140, 500, 300, false}, 4, 4},
};

static bool dots_bytes(const ig_product *product) {
    return ig_width(product->left.dtype) == 1 && ig_width(product->right.dtype) == 1 &&
           ig_width(product->dtype) < 8;
}

static bool lies_along_depth(const ig_factor *factor) {
    return llabs(factor->depth_stride) < llabs(factor->outer_stride);
}

/* The elements that one load takes, where they are aligned. */
static int run_length(const ig_factor *factor) { return ig_width(factor->dtype) == 8 ? 2 : 4; }

/* Whether the factor is made of aligned runs along its denser axis. */
static bool has_runs(const ig_product *product, const ig_factor *factor) {
    bool along_depth = lies_along_depth(factor);
    int64_t terms = factor->offset | (along_depth ? product->depth | factor->outer_stride
                                                  : factor->outer | factor->depth_stride);
    for (int axis = 0; axis < product->batch_rank; axis++) terms |= factor->batch_strides[axis];
    return (along_depth ? factor->depth_stride : factor->outer_stride) == 1 &&
           terms % run_length(factor) == 0 && !dots_bytes(product);
}

static int sum_width(const ig_product *product) {
    return (int)ig_larger(ig_width(product->dtype), 4);
}

/* The rows and columns of a tile that are loaded one element at a time. */
static int count_scalar_lines(const ig_product *product, const ig_tile_offer *block) {
    return block->rows * !has_runs(product, &product->left) +
           block->columns * !has_runs(product, &product->right);
}

/* 128 sums take nearly all of the 255 registers that CUDA allows, so the loads must take few. */
static ig_cut choose_tiling(const ig_product *product) {
    ig_cut best = {0};
    for (size_t i = 0; i < sizeof tilings / sizeof *tilings; i++) {
        ig_tile_offer offer = tilings[i].block;
        int lines = count_scalar_lines(product, &offer);
        int registers = tilings[i].row_span * tilings[i].column_span * sum_width(product) / 4;
        if (registers > (product->builder->traits->architecture && !lines ? 128 : 64)) continue;
        /* What the scalar loads add to a step. */
        int loading = dots_bytes(product) ? 2 * lines : lines / 4;
        offer.step_time += loading;
        offer.lone_step_time += loading;
        if (dots_bytes(product)) offer.step *= 4;
        ig_consider_tile(product, offer, (int)i, &best);
    }
    return best;
}

/* Two slabs must fit shared memory, and a thread's loads its registers. */
static int choose_slab_depth(const ig_product *product, const ig_tile_offer *block, int threads) {
    int bytes = 2 * block->step * (block->rows + block->columns + 8) * sum_width(product);
    int loads = count_scalar_lines(product, block) * block->step / threads;
    bool fits = bytes <= product->builder->traits->shared_bytes && loads <= MOST_LOADS;
    return fits ? block->step : block->step / 2;
}

/* A thread's share of the factor's slab is `share` entries. */
static void define_factor(const ig_product *product, const char *name, const ig_factor *factor,
                          int share) {
    ig_gpu_builder *builder = product->builder;
    ig_define_element(product, factor, name);
    ig_define(builder, ig_phrase_of("%s_ALONG_DEPTH", name).text, "%d", lies_along_depth(factor));
    int run = share >= run_length(factor) && has_runs(product, factor) ? run_length(factor) : 1;
    int bytes = dots_bytes(product) ? 4 : run * ig_width(factor->dtype);
    ig_define(builder, ig_phrase_of("%s_RUN", name).text, "%d", run);
    ig_define(builder, ig_phrase_of("%s_WORD", name).text, "%s",
              bytes == 16 ? "u32x4" : ig_dtype_name(ig_integer_dtype(bytes, false)));
}

static void define_arithmetic(const ig_product *product) {
    ig_gpu_builder *builder = product->builder;
    ig_define(builder, "IG_SUM", "%s", ig_width(product->dtype) < 4 ? "u32" : "IG_RESULT");
    ig_define(builder, "IG_PACK", "%d", dots_bytes(product) ? 4 : 1);
    if (dots_bytes(product)) {
        ig_define(builder, "IG_MULTIPLY_ADD", "ig_dot_%s_%s", ig_dtype_name(product->left.dtype),
                  ig_dtype_name(product->right.dtype));
        ig_include(builder, ig_embedded_byte_sums);
    } else {
        ig_define(builder, "IG_MULTIPLY_ADD(a, b, sum)", "%s",
                  ig_is_float(product->dtype) ? "fma(a, b, sum)" : "((a) * (b) + (sum))");
    }
}

static void write_band(const ig_band *band) {
    const ig_product *product = &band->product;
    ig_gpu_builder *builder = product->builder;
    const tiling *tile = &tilings[band->cut.choice];
    ig_jobs jobs = ig_jobs_of(band);
    int threads = jobs.rows / tile->row_span * (jobs.columns / tile->column_span);
    int depth = choose_slab_depth(product, &tile->block, threads);
    ig_begin_jobs(product, &jobs);
    define_factor(product, "IG_LEFT", &product->left, jobs.rows * depth / threads);
    define_factor(product, "IG_RIGHT", &product->right, jobs.columns * depth / threads);
    define_arithmetic(product);
    ig_define(builder, "IG_ROW_SPAN", "%d", tile->row_span);
    ig_define(builder, "IG_COLUMN_SPAN", "%d", tile->column_span);
    ig_define(builder, "IG_SLAB_DEPTH", "%d", depth);
    ig_include(builder, ig_embedded_matmul_tiles);
    ig_phrase left = ig_buffer_pointer(builder, product->left.buffer, "IG_LEFT", false);
    ig_phrase right = ig_buffer_pointer(builder, product->right.buffer, "IG_RIGHT", false);
    ig_line(builder, "IG_SHARED IG_SUM slabs[2 * IG_SLAB] __attribute__((aligned(16)));");
    ig_line(builder, "ig_multiply(product, %s, %s, slabs, IG_KERNEL_ARGUMENTS);", left.text,
            right.text);
    ig_end_jobs(product, &jobs, jobs.count, threads);
}

void ig_multiply_in_tiles(const ig_product *product) {
    ig_band bands[2];
    int count = ig_cut_bands(product, choose_tiling, bands);
    for (int i = 0; i < count; i++) write_band(&bands[i]);
}
