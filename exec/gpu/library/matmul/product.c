#include "exec/gpu/library/matmul/product.h"

extern const char ig_embedded_matmul_halves[], ig_embedded_matmul_jobs[];

bool ig_floats_suit_tensor_cores(const ig_product *product) {
    int architecture = product->builder->traits->architecture;
    if (product->depth < IG_LEAST_FLOAT_DEPTH || product->left.dtype != product->right.dtype)
        return false;
    /* Hopper's tensor cores have twice the rate of its other units in f64. */
    if (product->dtype == IG_F64) return architecture == IG_HOPPER && product->left.dtype == IG_F64;
    return architecture >= IG_TENSOR_CORES && ig_is_half(product->left.dtype);
}

int64_t ig_count_tiles(const ig_product *product, int rows, int columns) {
    return product->batches * ig_divide_up(product->left.outer, rows) *
           ig_divide_up(product->right.outer, columns);
}

static int64_t result_count(const ig_product *product) { return ig_count_tiles(product, 1, 1); }

ig_jobs ig_cut_product(const ig_product *product, int rows, int columns, int64_t wanted,
                       int64_t least_depth) {
    int64_t tiles = ig_count_tiles(product, rows, columns);
    int64_t parts = ig_larger(1, ig_lesser(wanted / tiles, product->depth / least_depth));
    ig_jobs jobs = {.rows = rows, .columns = columns, .run = IG_MOST_RUN};
    jobs.part_depth = ig_divide_up(product->depth, parts * least_depth) * least_depth;
    jobs.parts = ig_divide_up(product->depth, jobs.part_depth);
    jobs.count = tiles * jobs.parts;
    if (jobs.parts > 1)
        jobs.partials = ig_reserve_scratch(product->builder, jobs.parts * result_count(product) *
                                                                 ig_width(product->dtype));
    return jobs;
}

/* Writes a line of an initializer. The values are passed at run time, so one code serves all. */
static void write_fields(ig_gpu_builder *builder, const int64_t *values, int count) {
    ig_indent(builder);
    for (int i = 0; i < count; i++)
        ig_text_print(&builder->source.text, "%s, ",
                      ig_template_parameter(&builder->source, values[i]).text);
    ig_text_append(&builder->source.text, "\n", 1);
}

void ig_declare_factor(const ig_product *product, const ig_factor *factor, const char *name) {
    ig_gpu_builder *builder = product->builder;
    int64_t fields[4 + 2 * IG_MOST_BATCH_AXES] = {factor->offset, factor->outer,
                                                  factor->outer_stride, factor->depth_stride};
    int count = 4;
    for (int axis = product->batch_rank - 1; axis >= 0; axis--) {
        fields[count++] = product->batch_sizes[axis];
        fields[count++] = factor->batch_strides[axis];
    }
    ig_include(builder, ig_phrase_of("#define IG_BATCH_RANK %d\n", product->batch_rank).text);
    ig_include(builder, ig_embedded_matmul_jobs);
    ig_line(builder, "const ig_factor %s = {", name);
    write_fields(builder, fields, count);
    ig_line(builder, "};");
}

void ig_define_element(const ig_product *product, const ig_factor *factor, const char *name) {
    ig_gpu_builder *builder = product->builder;
    const char *dtype = ig_dtype_name(factor->dtype);
    bool is_half = ig_is_half(factor->dtype);
    if (is_half) ig_include(builder, ig_embedded_matmul_halves);
    ig_define(builder, name, "%s", is_half ? "u16" : dtype);
    ig_define(builder, ig_phrase_of("%s_WIDEN", name).text, "%s",
              is_half ? ig_phrase_of("ig_widen_%s", dtype).text : "(IG_SUM)");
}

void ig_declare_product(const ig_product *product, const ig_jobs *jobs) {
    ig_gpu_builder *builder = product->builder;
    ig_declare_factor(product, &product->left, "left");
    ig_declare_factor(product, &product->right, "right");
    ig_line(builder, "const ig_product product = {");
    ig_line(builder, "left, right,");
    write_fields(builder,
                 (int64_t[]){product->batches, product->depth, jobs->part_depth, jobs->count}, 4);
    ig_line(builder, "};");
}
