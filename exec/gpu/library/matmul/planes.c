/* Integer products on tensor cores, which multiply bytes: matmul_planes.inc has the arithmetic.
 * Small or narrow products take one launch: implicit.c's for aligned bytes, and otherwise straight
 * from the operands to registers. Large ones go through the pipeline of stages.c. */
#include "exec/gpu/library/matmul/product.h"
#include "exec/gpu/library/matmul/results.h"

enum {
    DIRECT_SIDE = 32,          /* of a warp's tile, along each of its three axes */
    LEAST_DIRECT_DEPTH = 1024, /* of a part, for its second launch to pay */
    /* On an H100, one launch wins for squares of 512 and batches of 128, and loses at 1,024. */
    MOST_DIRECT_BYTES = 48 << 20,
    MOST_NARROW = 128,
};

extern const char ig_embedded_matmul_planes[], ig_embedded_matmul_patches[],
    ig_embedded_matmul_direct[];

/* Bytes beyond the result's width cannot change it. */
int ig_count_planes(const ig_product *product, const ig_factor *factor) {
    if (ig_is_float(product->dtype)) return 1;
    return (int)ig_lesser(ig_width(factor->dtype), ig_width(product->dtype));
}

/* Only a factor's highest plane can be signed. */
bool ig_has_signed_plane(const ig_product *product, const ig_factor *factor) {
    return ig_width(factor->dtype) < ig_width(product->dtype) && ig_is_signed(factor->dtype);
}

static void define_planes(const ig_product *product, const ig_factor *factor, const char *name) {
    ig_define(product->builder, ig_phrase_of("%s_PLANES", name).text, "%d",
              ig_count_planes(product, factor));
    ig_define(product->builder, ig_phrase_of("%s_SIGNED", name).text, "%d",
              ig_has_signed_plane(product, factor));
}

void ig_include_planes(const ig_product *product) {
    define_planes(product, &product->left, "IG_LEFT");
    define_planes(product, &product->right, "IG_RIGHT");
    if (ig_is_half(product->left.dtype))
        ig_define(product->builder, "IG_HALF", "\"%s\"", ig_dtype_name(product->left.dtype));
    ig_include(product->builder, ig_embedded_matmul_planes);
}

/* Of the factor's runs in memory, in bytes; 0 if it has none. */
static int alignment_of(const ig_product *product, const ig_factor *factor) {
    if (factor->depth_stride != 1 && factor->outer_stride != 1) return 0;
    int64_t terms =
        factor->offset | (factor->depth_stride == 1 ? factor->outer_stride : factor->depth_stride);
    for (int axis = 0; axis < product->batch_rank; axis++) terms |= factor->batch_strides[axis];
    return 1 << __builtin_ctzll((uint64_t)terms * (uint64_t)ig_width(factor->dtype) | 16);
}

void ig_declare_source(const ig_product *product, const ig_factor *factor, const char *name) {
    ig_gpu_builder *builder = product->builder;
    ig_include(builder, ig_embedded_matmul_patches);
    ig_line(builder, "const ig_source %s = {%s, %d, %d, %d, %d};", name,
            ig_buffer_pointer(builder, factor->buffer, "u8", false).text, ig_width(factor->dtype),
            ig_count_planes(product, factor), factor->depth_stride == 1,
            alignment_of(product, factor));
}

/* A block's warps share out the depth, as long as all of the grid's can run at once. Each has a
 * tile of sums in shared memory, of which there is 32 KiB. */
static int count_warps(const ig_product *product, const ig_jobs *jobs) {
    int planes =
        ig_count_planes(product, &product->left) + ig_count_planes(product, &product->right);
    int resident = product->builder->traits->units * (planes == 2 ? 16 : 8); /* by registers */
    int warps = ig_width(product->dtype) == 8 ? 4 : 8;
    while (warps > 1 &&
           (warps / 2 * DIRECT_SIDE >= product->depth || jobs->count * warps > resident))
        warps /= 2;
    return warps;
}

static void multiply_directly(const ig_product *product) {
    ig_gpu_builder *builder = product->builder;
    ig_jobs jobs = ig_cut_product(product, DIRECT_SIDE, DIRECT_SIDE, 4 * builder->traits->units,
                                  LEAST_DIRECT_DEPTH);
    int warps = count_warps(product, &jobs);
    ig_begin_jobs(product, &jobs);
    ig_define(builder, "IG_SUM", "u%d", ig_width(product->dtype) == 8 ? 64 : 32);
    ig_define(builder, "IG_WARPS", "%d", warps);
    ig_include_planes(product);
    ig_declare_source(product, &product->left, "left_source");
    ig_declare_source(product, &product->right, "right_source");
    ig_include(builder, ig_embedded_matmul_direct);
    ig_line(builder, "ig_multiply(product, left_source, right_source, IG_KERNEL_ARGUMENTS);");
    ig_end_jobs(product, &jobs, jobs.count, warps * IG_WARP);
}

/* The direct kernel loads an operand once for each tile that uses it, which packing has to
 * repay. */
static bool repays_packing(const ig_product *product) {
    int64_t shorter = ig_lesser(product->left.outer, product->right.outer);
    int pair_bytes = ig_width(product->left.dtype) + ig_width(product->right.dtype);
    int64_t most_depth = MOST_DIRECT_BYTES / (DIRECT_SIDE * pair_bytes) /
                         ig_count_tiles(product, DIRECT_SIDE, DIRECT_SIDE);
    return shorter > MOST_NARROW && product->depth > ig_larger(most_depth, DIRECT_SIDE);
}

/* Aligned bytes need no splitting, so they can be copied to shared memory as they are. */
static bool suits_copies(const ig_product *product) {
    return ig_multiplies_bytes(product->step) && product->left.depth_stride == 1 &&
           product->depth % 4 == 0 && alignment_of(product, &product->left) >= 4 &&
           alignment_of(product, &product->right) >= 4;
}

void ig_multiply_in_planes(const ig_product *product) {
    if (repays_packing(product))
        ig_multiply_in_stages(product);
    else if (suits_copies(product))
        ig_multiply_implicitly(product);
    else
        multiply_directly(product);
}
