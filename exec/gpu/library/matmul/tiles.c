/* The method that needs nothing of the device: ordinary arithmetic on tiles of registers. */
#include <stdlib.h>

#include "exec/gpu/library/matmul/product.h"

enum {
    SIDE = 16,        /* of a block, in threads */
    LEAST_DEPTH = 256 /* of a part, for its second launch to pay */
};

extern const char ig_embedded_byte_sums[], ig_embedded_matmul_tiles[];

/* The side of a thread's tile: the largest that fits its registers and keeps the device busy. */
static int choose_span(const ig_product *product) {
    int64_t shorter = ig_lesser(product->left.outer, product->right.outer);
    int64_t most_parts = ig_larger(1, product->depth / LEAST_DEPTH);
    int span = ig_width(product->dtype) == 8 ? 4 : 8;
    for (; span > 2; span /= 2) {
        int64_t jobs = ig_count_tiles(product, SIDE * span, SIDE * span) * most_parts;
        if (2 * shorter > SIDE * span && jobs >= product->builder->traits->units) break;
    }
    return span;
}

static void define_factor(ig_gpu_builder *builder, const char *name, const ig_factor *factor) {
    ig_define(builder, name, "%s", ig_dtype_name(factor->dtype));
    ig_define(builder, ig_phrase_of("%s_ALONG_DEPTH", name).text, "%d",
              llabs(factor->depth_stride) < llabs(factor->outer_stride));
}

static void define_dot(const ig_product *product) {
    ig_dtype left = product->left.dtype, right = product->right.dtype;
    if (ig_width(left) > 1 || ig_width(right) > 1 || ig_width(product->dtype) == 8) return;
    ig_define(product->builder, "IG_DOT", "ig_dot_%s_%s", ig_dtype_name(left),
              ig_dtype_name(right));
    ig_include(product->builder, ig_embedded_byte_sums);
}

void ig_multiply_in_tiles(const ig_product *product) {
    ig_gpu_builder *builder = product->builder;
    int span = choose_span(product);
    ig_jobs jobs =
        ig_cut_product(product, SIDE * span, SIDE * span, 2 * builder->traits->units, LEAST_DEPTH);
    jobs.run = (int)ig_lesser(span, jobs.run);
    ig_begin_jobs(product, &jobs);
    define_factor(builder, "IG_LEFT", &product->left);
    define_factor(builder, "IG_RIGHT", &product->right);
    ig_define(builder, "IG_SUM", "%s", ig_width(product->dtype) < 4 ? "u32" : "IG_RESULT");
    ig_define(builder, "IG_SPAN", "%d", span);
    define_dot(product);
    ig_include(builder, ig_embedded_matmul_tiles);
    ig_phrase left = ig_buffer_pointer(builder, product->left.buffer, "IG_LEFT", false);
    ig_phrase right = ig_buffer_pointer(builder, product->right.buffer, "IG_RIGHT", false);
    ig_line(builder, "IG_SHARED IG_SUM slabs[2 * IG_SLAB] __attribute__((aligned(16)));");
    ig_line(builder, "ig_multiply(product, %s, %s, slabs, IG_KERNEL_ARGUMENTS);", left.text,
            right.text);
    ig_end_jobs(product, &jobs, jobs.count, SIDE * SIDE);
}
