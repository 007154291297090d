#include "exec/gpu/library/matmul/results.h"

#include "exec/gpu/generate/body.h"
#include "fuse/schedule/epilogues.h"

static void write_plain_store(const ig_product *product, int run, ig_phrase pointer) {
    ig_gpu_builder *builder = product->builder;
    if (product->right.outer % run) {
        ig_line(builder, "IG_UNROLL for (int i = 0; i < IG_RUN; i++)");
        ig_line(builder, "    if (i < room) %s[at + i] = sums[i];", pointer.text);
        return;
    }
    /* NVRTC would store a struct one member at a time, however it is aligned. */
    int bytes = run * ig_width(product->dtype);
    const char *word = bytes >= 16  ? "u32x4"
                       : bytes == 8 ? "u32x2"
                       : bytes == 4 ? "u32"
                       : bytes == 2 ? "u16"
                                    : "u8";
    int words = (int)ig_divide_up(bytes, IG_VECTOR_BYTES);
    ig_line(builder, "union { IG_RESULT at[IG_RUN]; %s words[%d]; } run;", word, words);
    ig_line(builder, "IG_UNROLL for (int i = 0; i < IG_RUN; i++) run.at[i] = sums[i];");
    ig_line(builder, "IG_UNROLL for (int i = 0; i < %d; i++)", words);
    ig_line(builder, "    ((IG_GLOBAL %s *)(%s + at))[i] = run.words[i];", word, pointer.text);
}

/* Declares the coordinates of the point that loads the sum at position `rest`. */
static void write_point(const ig_gpu_layout *layout, const ig_map *sums) {
    for (unsigned axes = ig_all_axes(layout->kernel); axes;) {
        int next = __builtin_ctz(axes);
        for (int axis = next; axis <= layout->last; axis++)
            if (axes >> axis & 1 && sums->strides[axis] < sums->strides[next]) next = axis;
        axes &= ~(1U << next);
        ig_line(layout->builder, "const ix c%d = %s;", next,
                axes ? ig_divmod(layout, "rest", layout->kernel->sizes[next]).text : "rest");
    }
}

static void write_epilogue(const ig_product *product, int run) {
    ig_gpu_builder *builder = product->builder;
    const ig_kernel *kernel = &product->epilogue->kernel;
    ig_grid grid = *product->epilogue->grid;
    grid.lanes = (int)ig_lesser(grid.lanes, run);
    ig_gpu_layout layout = ig_gpu_layout_of(builder, kernel, &grid);
    layout.wide |= product->is_wide;
    int access = ig_find_sums(builder->plan, product->step, kernel);
    ig_phrase staged[IG_MAX_ACCESSES] = {0};
    staged[access] = ig_is_float(product->dtype) ? ig_phrase_of("ig_%s_to_bits(sums[taken + lane])",
                                                                ig_dtype_name(product->dtype))
                                                 : ig_phrase_of("sums[taken + lane]");
    ig_begin_kernel(&layout);
    ig_line(builder, "IG_UNROLL for (int taken = 0; taken < IG_RUN; taken += %d) {", grid.lanes);
    if (product->right.outer % run) ig_line(builder, "if (taken >= room) return;");
    ig_line(builder, "ix rest = (ix)at + taken;");
    write_point(&layout, &kernel->accesses[access].map);
    ig_write_body(&(ig_body){.layout = &layout, .stage = kernel->stages, .staged = staged});
    ig_line(builder, "}");
}

void ig_define_store(const ig_product *product, const ig_jobs *jobs) {
    ig_gpu_builder *builder = product->builder;
    size_t start = builder->source.text.length;
    ig_define(builder, "IG_RESULT", "%c%d", ig_is_float(product->dtype) ? 'f' : 'u',
              8 * ig_width(product->dtype));
    ig_define(builder, "IG_RUN", "%d", jobs->run);
    ig_define(builder, "IG_HAS_EPILOGUE", "%d", product->epilogue && jobs->parts == 1);
    if (product->result_offset && jobs->parts == 1)
        ig_line(builder, "at += %s;",
                ig_template_parameter(&builder->source, product->result_offset).text);
    /* NVRTC breaks up a vector's store unless it can see that the position is aligned. */
    if (product->right.outer % jobs->run == 0) ig_line(builder, "at &= -IG_RUN;");
    if (jobs->parts > 1)
        write_plain_store(product, jobs->run,
                          ig_scratch_pointer(builder, jobs->partials, "IG_RESULT"));
    else if (product->epilogue)
        write_epilogue(product, jobs->run);
    else
        write_plain_store(product, jobs->run,
                          ig_buffer_pointer(builder, product->result, "IG_RESULT", true));
    ig_end_function(
        builder, start,
        "void ig_store_sums(i64 at, int room, const IG_RESULT *sums, IG_KERNEL_PARAMETERS)");
}

/* Adds a launch that adds up the parts, if there are several, and stores the sums. */
static void add_up_parts(const ig_product *product, const ig_jobs *jobs) {
    ig_gpu_builder *builder = product->builder;
    int64_t count = ig_count_tiles(product, 1, 1);
    if (jobs->parts == 1) return;
    ig_define_store(product, &(ig_jobs){.run = 1, .parts = 1});
    ig_define_parameter(builder, "COUNT", count);
    ig_define_parameter(builder, "PARTS", jobs->parts);
    ig_line(builder, "const i64 at = (i64)IG_BLOCK_INDEX * %d + IG_THREAD;", IG_BLOCK);
    ig_line(builder, "if (at >= COUNT) return;");
    ig_line(builder, "IG_RESULT sum = 0;");
    ig_line(builder, "_Pragma(\"unroll 16\")");
    ig_line(builder, "for (int part = 0; part < (int)PARTS; part++) sum += %s[part * COUNT + at];",
            ig_scratch_pointer(builder, jobs->partials, "IG_RESULT").text);
    ig_line(builder, "ig_store_sums(at, 1, &sum, IG_KERNEL_ARGUMENTS);");
    ig_end_launch(builder, ig_divide_up(count, IG_BLOCK), IG_BLOCK);
}

void ig_begin_jobs(const ig_product *product, const ig_jobs *jobs) {
    ig_gpu_builder *builder = product->builder;
    ig_define_store(product, jobs);
    ig_define(builder, "IG_TILE_ROWS", "%d", jobs->rows);
    ig_define(builder, "IG_TILE_COLUMNS", "%d", jobs->columns);
    ig_declare_product(product, jobs);
}

void ig_end_jobs(const ig_product *product, const ig_jobs *jobs, int64_t blocks, int threads) {
    ig_end_launch(product->builder, blocks, threads);
    add_up_parts(product, jobs);
}
