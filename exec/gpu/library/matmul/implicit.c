/* Implicit GEMM: a tiled product whose loads work out each element's place, so that a convolution's
 * windows and borders are never stored. It is one launch, which also suits small products. */
#include "exec/gpu/library/matmul/implicit_tiling.h"
#include "exec/gpu/library/matmul/results.h"

extern const char ig_embedded_byte_sums[], ig_embedded_implicit_fill[], ig_embedded_implicit_tile[],
    ig_embedded_implicit_teams[], ig_embedded_implicit_threads[], ig_embedded_implicit_warps[];

static void define_tiling(const ig_implicit_tiling *self) {
    ig_gpu_builder *builder = self->product.builder;
    const struct {
        const char *name;
        int value;
    } constants[] = {
        {"IG_TILE_ROWS", self->jobs.rows},
        {"IG_TILE_COLUMNS", self->jobs.columns},
        {"IG_THREADS", self->threads},
        {"IG_CLUSTER", self->cluster},
        {"IG_TEAMS", self->teams},
        {"IG_READS_EARLY", self->reads_early},
        {"IG_STEP", self->step},
        {"IG_STAGES", self->stages},
        {"IG_COPIES_AHEAD", self->copies_ahead},
        {"IG_HAS_TAPS", self->product.step->taps && self->product.step->taps->rank},
        {"IG_LEFT_WIDTH", self->operands[IG_MATMUL_LEFT].width},
        {"IG_LEFT_PITCH", self->operands[IG_MATMUL_LEFT].pitch},
        {"IG_RIGHT_PITCH", self->operands[IG_MATMUL_RIGHT].pitch},
        {"IG_RIGHT_ALONG_TERMS", self->operands[IG_MATMUL_RIGHT].along_terms},
        {"IG_MOST_TURNS", (int)ig_divide_up(self->stage_bytes, 4 * self->threads)},
        {"IG_STAGE_BYTES", self->stage_bytes},
        {"IG_RUNS_PITCH", self->runs_pitch},
        {"IG_RUNS_START", self->runs_start},
    };
    for (size_t i = 0; i < sizeof constants / sizeof *constants; i++)
        ig_define(builder, constants[i].name, "%d", constants[i].value);
    bool is_float = ig_is_float(self->product.dtype);
    ig_define(builder, "IG_SUM", "%c%d", is_float ? 'f' : 'u', 8 * self->sum_width);
    ig_define(builder, "IG_SIGNED_SUM", "%c%d", is_float ? 'f' : 'i', 8 * self->sum_width);
}

/* Each warp's sums are as near to a square as can be. */
static void include_warps(const ig_implicit_tiling *self) {
    int high = self->jobs.rows, wide = self->jobs.columns;
    for (int warps = self->threads / self->teams / IG_WARP; warps > 1; warps /= 2)
        *(high >= wide ? &high : &wide) /= 2;
    ig_define(self->product.builder, "IG_ACROSS", "%d", self->jobs.columns / wide);
    ig_include_planes(&self->product);
    ig_include(self->product.builder, ig_embedded_implicit_warps);
}

static void include_threads(const ig_implicit_tiling *self) {
    ig_gpu_builder *builder = self->product.builder;
    const char *left = ig_dtype_name(self->product.left.dtype);
    const char *right = ig_dtype_name(self->product.right.dtype);
    const ig_factor words = {.dtype = IG_U32};
    ig_define_element(&self->product, self->has_bytes ? &words : &self->product.left, "IG_LEFT");
    ig_define_element(&self->product, self->has_bytes ? &words : &self->product.right, "IG_RIGHT");
    if (self->has_bytes) {
        ig_include(builder, ig_embedded_byte_sums);
        ig_define(builder, "IG_MUL_ADD", "ig_dot_%s_%s", left, right);
    } else {
        ig_define(builder, "IG_MUL_ADD(a, b, sum)", "%s",
                  ig_is_float(self->product.dtype) ? "fma(a, b, sum)" : "((sum) + (a) * (b))");
    }
    ig_include(builder, ig_embedded_implicit_threads);
}

static void declare_operand(const ig_implicit_tiling *self, int side, const char *name) {
    ig_gpu_builder *builder = self->product.builder;
    const ig_staging *own = &self->operands[side];
    const ig_access *access = &self->places.accesses[side];
    uint64_t fill = access->fill & ~UINT64_C(0) >> (64 - 8 * own->width);
    for (int bits = 8 * own->width; bits < 64; bits *= 2) fill |= fill << bits;
    ig_line(builder, "const ig_operand %s = {%s, (u64)%s, %s, %d, %d, %d, %d, %d, %d, %d};", name,
            ig_buffer_pointer(builder, access->buffer, "u8", false).text,
            fill ? ig_template_number(&builder->source, (int64_t)fill).text : "0",
            side == IG_MATMUL_LEFT ? "batch * rows + row, job.rows"
                                   : "batch * columns + column, job.columns",
            side == IG_MATMUL_LEFT, fill != 0, own->width, own->piece, own->gathers,
            own->along_terms, own->across);
}

/* Blocks go through the parts of a tile, then its columns, its rows and the batch. */
static void declare_job(const ig_implicit_tiling *self, const ig_gpu_layout *layout) {
    const ig_product *product = &self->product;
    ig_gpu_builder *builder = product->builder;
    int64_t parts = self->jobs.parts * self->cluster;
    ig_line(builder, "ix rest = IG_BLOCK_INDEX;");
    ig_line(builder, "const ix part = %s;",
            parts > 1 ? ig_divmod(layout, "rest", parts).text : "0");
    ig_line(builder, "const ix column = %s * IG_TILE_COLUMNS;",
            ig_divmod(layout, "rest", ig_divide_up(product->right.outer, self->jobs.columns)).text);
    ig_line(builder, "const ix row = %s * IG_TILE_ROWS;",
            product->batches > 1
                ? ig_divmod(layout, "rest", ig_divide_up(product->left.outer, self->jobs.rows)).text
                : "rest");
    ig_line(builder, "const ix batch = %s;", product->batches > 1 ? "rest" : "0");
    ig_line(builder, "const ix rows = %s;", ig_index_number(layout, product->left.outer).text);
    ig_line(builder, "const ix columns = %s;", ig_index_number(layout, product->right.outer).text);
    ig_line(builder, "const ix terms = %s;", ig_index_number(layout, product->depth).text);
    ig_line(builder, "const ix share = %s;", ig_index_number(layout, self->jobs.part_depth).text);
    ig_line(builder, "ig_tile_job job = {rows - row,");
    ig_line(builder, "    columns - column, part * share, min(part * share + share, terms),");
    ig_line(builder, "    (batch * rows + row) * columns + column, columns};");
    if (self->jobs.parts > 1)
        ig_line(builder, "job.result += part * %s;",
                ig_template_number(&builder->source, ig_count_tiles(product, 1, 1)).text);
}

static void write_launch(const ig_implicit_tiling *self) {
    ig_gpu_builder *builder = self->product.builder;
    ig_gpu_layout layout = {.builder = builder, .wide = self->product.is_wide};
    builder->reads_early = self->reads_early;
    ig_buffer_pointer(builder, self->product.right.buffer, "u8", false); /* to be the first */
    ig_define_index(&layout);
    ig_define_store(&self->product, &self->jobs);
    ig_define_places(&layout, &self->places);
    define_tiling(self);
    ig_include(builder, ig_embedded_implicit_teams);
    (self->on_tensor_cores ? include_warps : include_threads)(self);
    ig_include(builder, ig_embedded_implicit_fill);
    ig_include(builder, ig_embedded_implicit_tile);
    if (self->copies_ahead) {
        builder->dynamic_bytes = self->bytes;
        ig_line(builder, "extern __shared__ u32x4 memory[];");
    } else {
        ig_line(builder, "IG_SHARED u32x4 memory[%d];", self->bytes / IG_VECTOR_BYTES);
    }
    declare_job(self, &layout);
    declare_operand(self, IG_MATMUL_LEFT, "left");
    declare_operand(self, IG_MATMUL_RIGHT, "right");
    ig_line(builder,
            "ig_multiply_tile((IG_LOCAL u8 *)memory, job, left, right, IG_KERNEL_ARGUMENTS);");
    builder->cluster = self->cluster > 1 ? self->cluster : 0;
    ig_end_jobs(&self->product, &self->jobs, self->jobs.count * self->cluster, self->threads);
}

void ig_multiply_implicitly(const ig_product *product) {
    ig_implicit_tiling tiling;
    ig_tile_implicitly(product, &tiling);
    write_launch(&tiling);
}
