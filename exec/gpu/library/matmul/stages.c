/* Products on tensor cores, through a ring of stages in shared memory. */
#include "exec/gpu/library/matmul/cuts.h"
#include "exec/gpu/library/matmul/operands.h"
#include "exec/gpu/library/matmul/results.h"

enum {
    TILE_ROWS = 128,
    THREADS = 384,
    EXACT_DEPTH = 1 << 15, /* so many products of bytes cannot overflow an i32 */
    MOST_STAGES = 8,
    SPARE_BYTES = 2048, /* of shared memory, for alignment, barriers and drafts of tensor maps */
    PATCH_PITCH = 40,   /* of the sums that a warp stores through shared memory */
    MAP_BYTES = 128,
};

extern const char ig_embedded_matmul_stages[], ig_embedded_matmul_fill_boxes[],
    ig_embedded_matmul_fill_pieces[], ig_embedded_matmul_wgmma[], ig_embedded_matmul_mma[],
    ig_embedded_matmul_pipeline[];

/* A tensor map has coordinates of 31 bits, of which the batch's counts 16 bytes. NVRTC makes one in
 * the way that matmul_fill_boxes.inc asks from 12.5. Boxes that lie mostly outside an operand are
 * slow: with 16 rows, by 28%. */
static bool can_map(const ig_product *product, const ig_operand *from) {
    const ig_gpu_traits *traits = product->builder->traits;
    int64_t longest = ig_larger(from->factor.outer, product->depth) * ig_staged_width(product);
    return traits->architecture == IG_HOPPER && traits->compiler >= 1205 && longest < 1 << 30 &&
           from->bytes / IG_VECTOR_BYTES < INT32_MAX && 2 * product->left.outer > TILE_ROWS;
}

/* NVRTC has `wgmma` from 12.0, but for a signed plane by an unsigned one only from 12.4. */
static bool uses_wgmma(const ig_product *product) {
    const ig_gpu_traits *traits = product->builder->traits;
    int planes =
        ig_count_planes(product, &product->left) + ig_count_planes(product, &product->right);
    int signed_planes = ig_has_signed_plane(product, &product->left) +
                        ig_has_signed_plane(product, &product->right);
    bool mixes_signs = signed_planes != 0 && signed_planes != planes;
    return traits->architecture == IG_HOPPER && traits->compiler >= (mixes_signs ? 1204 : 1200) &&
           product->dtype != IG_F64;
}

/* Whether sums need 64 bits beside the tensor cores' 32. */
static bool needs_totals(const ig_product *product) {
    return ig_is_integer(product->dtype) && ig_width(product->dtype) == 8 &&
           (ig_width(product->left.dtype) > 1 || ig_width(product->right.dtype) > 1 ||
            product->depth > EXACT_DEPTH);
}

static int count_stages(const ig_product *product, int columns) {
    int patches = 8 * 16 * PATCH_PITCH * ig_width(product->dtype);
    int room = product->builder->traits->dynamic_bytes - SPARE_BYTES - patches;
    return (int)ig_lesser(room / ((TILE_ROWS + columns) * IG_LINE), MOST_STAGES);
}

/* Offers each width that fits a thread's registers, and leaves room for three stages. A narrow
 * tile waits for its operands, and a wide one for the tensor cores. The times are fitted to squares
 * of 1,024 to 4,096. */
static ig_cut choose_columns(const ig_product *product) {
    int widest = needs_totals(product) ? 64 : uses_wgmma(product) ? 256 : 128;
    int pairs =
        ig_count_planes(product, &product->left) * ig_count_planes(product, &product->right);
    ig_cut best = {0};
    for (int columns = 64; columns <= widest; columns += 64) {
        if (columns > 64 && count_stages(product, columns) < 3) break;
        int time = pairs * (140 + (product->dtype == IG_F64 ? 8 : 2) * columns);
        int step = IG_LINE / ig_staged_width(product);
        ig_tile_offer offer = {TILE_ROWS, columns, step, time, time, 18 * columns, false};
        ig_consider_tile(product, offer, columns, &best);
    }
    return best;
}

/* An `asm` must name each of its registers: the sums, and then two more for the operands. */
static void define_sum_lists(ig_gpu_builder *builder, int count, char constraint) {
    ig_text *head = &builder->head;
    ig_text_print(head, "#define IG_WGMMA_PLACES \"{%%0");
    for (int i = 1; i < count; i++) ig_text_print(head, ",%%%d", i);
    ig_text_print(head, "}, %%%d, %%%d\"\n#define IG_SUM_OPERANDS(s)", count, count + 1);
    for (int i = 0; i < count; i++)
        ig_text_print(head, "%s \"+%c\"(s[%d])", i ? "," : "", constraint, i);
    ig_text_print(head, "\n");
}

/* `product` has the factors that the ring reads. */
static void include_pipeline(const ig_product *product, int columns, bool maps) {
    ig_gpu_builder *builder = product->builder;
    bool is_float = ig_is_float(product->dtype);
    int stages = count_stages(product, columns);
    builder->dynamic_bytes = stages * (TILE_ROWS + columns) * IG_LINE + SPARE_BYTES;
    ig_define(builder, "IG_STAGES", "%d", stages);
    ig_define(builder, "IG_WIDTH", "%d", ig_staged_width(product));
    ig_define(builder, "IG_SUM", "%s", is_float ? ig_dtype_name(product->dtype) : "u32");
    ig_define(builder, "IG_LEFT_ALONG_DEPTH", "%d", product->left.depth_stride == 1);
    ig_define(builder, "IG_RIGHT_ALONG_DEPTH", "%d", product->right.depth_stride == 1);
    ig_define(builder, "IG_TOTALS", "%d", needs_totals(product));
    ig_define(builder, "IG_EXACT_DEPTH", "%d", EXACT_DEPTH);
    ig_define(builder, "IG_PATCH_PITCH", "%d", PATCH_PITCH);
    ig_include_planes(product);
    ig_include(builder, ig_embedded_matmul_stages);
    ig_include(builder, maps ? ig_embedded_matmul_fill_boxes : ig_embedded_matmul_fill_pieces);
    if (uses_wgmma(product)) define_sum_lists(builder, columns / 2, is_float ? 'f' : 'r');
    ig_include(builder, uses_wgmma(product) ? ig_embedded_matmul_wgmma : ig_embedded_matmul_mma);
    ig_include(builder, ig_embedded_matmul_pipeline);
}

static void write_band(const ig_band *band, const ig_operand operands[2]) {
    const ig_product *product = &band->product;
    ig_gpu_builder *builder = product->builder;
    ig_jobs jobs = ig_jobs_of(band);
    int64_t blocks = ig_lesser(jobs.count, builder->traits->units);
    if (product->right.outer % jobs.run) jobs.run = 1; /* a warp then stores along one row */
    ig_begin_jobs(product, &jobs);
    include_pipeline(product, jobs.columns,
                     can_map(product, &operands[0]) && can_map(product, &operands[1]));
    ig_phrase left = ig_operand_pointer(builder, &operands[0]);
    ig_phrase right = ig_operand_pointer(builder, &operands[1]);
    size_t maps = ig_reserve_scratch(builder, blocks * 2 * MAP_BYTES);
    ig_line(builder, "ig_multiply(product, %s, %s, %s, IG_KERNEL_ARGUMENTS);", left.text,
            right.text, ig_scratch_pointer(builder, maps, "u8").text);
    ig_end_jobs(product, &jobs, blocks, THREADS);
}

void ig_multiply_in_stages(const ig_product *product) {
    ig_operand operands[2];
    ig_prepare_operands(product, operands);
    ig_product staged = *product;
    staged.left = operands[0].factor;
    staged.right = operands[1].factor;
    ig_band bands[2];
    int count = ig_cut_bands(&staged, choose_columns, bands);
    for (int i = 0; i < count; i++) write_band(&bands[i], operands);
}
