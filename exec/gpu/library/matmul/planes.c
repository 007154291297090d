/* Integer products on tensor cores, which multiply bytes: matmul_planes.inc has the arithmetic.
 * Small or narrow products take one launch, straight from the operands. Large ones are first packed
 * into the very image that a pipeline through shared memory wants. */
#include "exec/gpu/library/matmul/product.h"

enum {
    WARP = 32,
    DIRECT_SIDE = 32,          /* of a warp's tile, along each of its three axes */
    LEAST_DIRECT_DEPTH = 1024, /* of a part, for its second launch to pay */
    /* On an H100, one launch wins for squares of 512 and batches of 128, and loses at 1,024. */
    MOST_DIRECT_BYTES = 48 << 20,
    MOST_NARROW = 128,
    PACK_OUTER = 64, /* a block packs this many rows or columns, one step deep */
    STEP = 128,      /* the depth of a stage of the pipeline */
    PACKED_ROWS = 128,
    LEAST_PACKED_DEPTH = 8 * STEP,
    EXACT_DEPTH = 1 << 15, /* so many products of bytes cannot overflow an i32 */
    MOST_STAGES = 8,
    SPARE_BYTES = 2048, /* of shared memory, for alignment and barriers */
    HOPPER = 90,
};

extern const char ig_embedded_matmul_planes[], ig_embedded_matmul_patches[],
    ig_embedded_matmul_direct[], ig_embedded_matmul_pack[], ig_embedded_matmul_stages[],
    ig_embedded_matmul_packed[];

/* Bytes beyond the result's width cannot change it. */
static int count_planes(const ig_product *product, const ig_factor *factor) {
    return (int)ig_lesser(ig_width(factor->dtype), ig_width(product->dtype));
}

/* Only a factor's highest plane can be signed. */
static bool has_signed_plane(const ig_product *product, const ig_factor *factor) {
    return ig_width(factor->dtype) < ig_width(product->dtype) && ig_is_signed(factor->dtype);
}

static void define_planes(const ig_product *product, const ig_factor *factor, const char *name) {
    ig_define(product->builder, ig_phrase_of("%s_PLANES", name).text, "%d",
              count_planes(product, factor));
    ig_define(product->builder, ig_phrase_of("%s_SIGNED", name).text, "%d",
              has_signed_plane(product, factor));
}

static void include_planes(const ig_product *product) {
    define_planes(product, &product->left, "IG_LEFT");
    define_planes(product, &product->right, "IG_RIGHT");
    ig_include(product->builder, ig_embedded_matmul_planes);
}

/* Declares the ig_source `name`, from which patches are loaded. */
static void declare_source(const ig_product *product, const ig_factor *factor, const char *name) {
    ig_gpu_builder *builder = product->builder;
    int width = ig_width(factor->dtype);
    bool along_depth = factor->depth_stride == 1;
    int64_t terms = factor->offset | (along_depth ? factor->outer_stride : factor->depth_stride);
    for (int axis = 0; axis < product->batch_rank; axis++) terms |= factor->batch_strides[axis];
    int alignment = 1 << __builtin_ctzll((uint64_t)terms * (uint64_t)width | 16);
    ig_include(builder, ig_embedded_matmul_patches);
    ig_line(builder, "const ig_source %s = {%s, %d, %d, %d, %d};", name,
            ig_buffer_pointer(builder, factor->buffer, "u8", false).text, width,
            count_planes(product, factor), along_depth,
            along_depth || factor->outer_stride == 1 ? alignment : 0);
}

/* A block's warps share out the depth, as long as all of the grid's can run at once. Each has a
 * tile of sums in shared memory, of which there is 32 KiB. */
static int count_warps(const ig_product *product, const ig_jobs *jobs) {
    int planes = count_planes(product, &product->left) + count_planes(product, &product->right);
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
    include_planes(product);
    declare_source(product, &product->left, "left_source");
    declare_source(product, &product->right, "right_source");
    ig_include(builder, ig_embedded_matmul_direct);
    ig_line(builder, "ig_multiply(product, left_source, right_source, IG_KERNEL_ARGUMENTS);");
    ig_end_jobs(product, &jobs, jobs.count, warps * WARP);
}

/* Writes the part of the packing kernel that starts at block `*blocks`, and gives the factor as it
 * is packed in scratch memory, with strides in bytes. A matrix that a batch shares is packed
 * once. */
static ig_factor write_packing(const ig_product *product, const ig_factor *factor, int tile_side,
                               int64_t *blocks) {
    ig_gpu_builder *builder = product->builder;
    int64_t padded = ig_divide_up(factor->outer, tile_side) * tile_side;
    int64_t steps = ig_divide_up(product->depth, STEP);
    int planes = count_planes(product, factor);
    ig_factor packed = {.dtype = factor->dtype,
                        .outer = factor->outer,
                        .outer_stride = STEP,
                        .depth_stride = padded};
    ig_product distinct = *product;
    int64_t bytes = planes * steps * padded * STEP, first_block = *blocks;
    for (int axis = product->batch_rank - 1; axis >= 0; axis--) {
        if (factor->batch_strides[axis])
            packed.batch_strides[axis] = bytes;
        else
            distinct.batch_sizes[axis] = 1;
        bytes *= distinct.batch_sizes[axis];
    }
    packed.offset = (int64_t)ig_reserve_scratch(builder, bytes);
    *blocks += bytes / planes / (PACK_OUTER * STEP);

    ig_template *source = &builder->source;
    ig_line(builder, "if (IG_BLOCK_INDEX < %s) {", ig_template_parameter(source, *blocks).text);
    ig_declare_factor(&distinct, factor, "factor");
    declare_source(product, factor, "source");
    ig_include(builder, ig_embedded_matmul_pack);
    ig_phrase image = ig_scratch_pointer(builder, (size_t)packed.offset, "u8");
    ig_phrase padded_outer = ig_template_parameter(source, padded);
    ig_phrase depth = ig_template_parameter(source, product->depth);
    ig_line(builder, "ig_pack(%s, source, factor, %s, %s, IG_BLOCK_INDEX - (int)%s);", image.text,
            padded_outer.text, depth.text, ig_template_parameter(source, first_block).text);
    ig_line(builder, "return;");
    ig_line(builder, "}");
    return packed;
}

/* Whether sums need 64 bits beside the tensor cores' 32. */
static bool needs_totals(const ig_product *product) {
    return ig_width(product->dtype) == 8 &&
           (ig_width(product->left.dtype) > 1 || ig_width(product->right.dtype) > 1 ||
            product->depth > EXACT_DEPTH);
}

/* NVRTC has `wgmma` from 12.0, but for a signed plane by an unsigned one only from 12.4. */
static bool uses_wgmma(const ig_product *product) {
    const ig_gpu_traits *traits = product->builder->traits;
    int planes = count_planes(product, &product->left) + count_planes(product, &product->right);
    int signed_planes =
        has_signed_plane(product, &product->left) + has_signed_plane(product, &product->right);
    bool mixes_signs = signed_planes != 0 && signed_planes != planes;
    return traits->architecture == HOPPER && traits->compiler >= (mixes_signs ? 1204 : 1200);
}

/* The widest tile that fits a thread's registers and keeps the device busy. */
static int choose_columns(const ig_product *product) {
    const ig_gpu_traits *traits = product->builder->traits;
    int64_t most_parts = ig_larger(1, product->depth / LEAST_PACKED_DEPTH);
    int columns = needs_totals(product) ? 64 : uses_wgmma(product) ? 256 : 128;
    for (; columns > 64; columns /= 2) {
        int64_t jobs = ig_count_tiles(product, PACKED_ROWS, columns) * most_parts;
        if (2 * product->right.outer > columns && 2 * jobs > traits->units) break;
    }
    return columns;
}

/* An `asm` must name each of its registers: the sums, and then two more for the operands. */
static void define_sum_lists(ig_gpu_builder *builder, int count) {
    ig_text *head = &builder->head;
    ig_text_print(head, "#define IG_WGMMA_PLACES \"{%%0");
    for (int i = 1; i < count; i++) ig_text_print(head, ",%%%d", i);
    ig_text_print(head, "}, %%%d, %%%d\"\n", count, count + 1);
    ig_text_print(head, "#define IG_SUM_OPERANDS(s) \"+r\"(s[0])");
    for (int i = 1; i < count; i++) ig_text_print(head, ", \"+r\"(s[%d])", i);
    ig_text_print(head, "\n");
}

static void multiply_packed(const ig_product *product) {
    ig_gpu_builder *builder = product->builder;
    const ig_gpu_traits *traits = builder->traits;
    int columns = choose_columns(product);
    int64_t blocks = 0;
    ig_product packed = *product;
    packed.left = write_packing(product, &product->left, PACKED_ROWS, &blocks);
    packed.right = write_packing(product, &product->right, columns, &blocks);
    ig_end_launch(builder, blocks, IG_BLOCK);

    ig_jobs jobs = ig_cut_product(product, PACKED_ROWS, columns, traits->units, LEAST_PACKED_DEPTH);
    int stage_bytes = (PACKED_ROWS + columns) * STEP;
    int stages = (int)ig_lesser((traits->dynamic_bytes - SPARE_BYTES) / stage_bytes, MOST_STAGES);
    builder->dynamic_bytes = stages * stage_bytes + SPARE_BYTES;
    ig_begin_jobs(&packed, &jobs);
    ig_define(builder, "IG_STAGES", "%d", stages);
    ig_define(builder, "IG_USES_WGMMA", "%d", uses_wgmma(product));
    ig_define(builder, "IG_TOTALS", "%d", needs_totals(product));
    ig_define(builder, "IG_EXACT_DEPTH", "%d", EXACT_DEPTH);
    define_sum_lists(builder, columns / 2);
    include_planes(product);
    ig_include(builder, ig_embedded_matmul_stages);
    ig_include(builder, ig_embedded_matmul_packed);
    ig_line(builder, "ig_multiply(product, %s, IG_KERNEL_ARGUMENTS);",
            ig_scratch_pointer(builder, 0, "u8").text);
    ig_end_jobs(product, &jobs, ig_lesser(jobs.count, traits->units), IG_BLOCK + WARP);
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

void ig_multiply_in_planes(const ig_product *product) {
    if (repays_packing(product))
        multiply_packed(product);
    else
        multiply_directly(product);
}
