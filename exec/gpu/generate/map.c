/* Elementwise kernels: a vector for each thread, or a tile for each block where loads are
 * transposed. */
#include "exec/gpu/generate/map.h"

#include "exec/gpu/generate/body.h"
#include "exec/gpu/generate/borders.h"
#include "exec/gpu/generate/prefetch.h"
#include "exec/gpu/generate/skeletons.h"

static bool goes_backward(const ig_gpu_builder *builder) { return builder->went_forward; }

void ig_begin_map(ig_gpu_builder *builder, int64_t blocks) {
    ig_line(builder, "ix block = (ix)abs(IG_BLOCK_INDEX - (int)%s);",
            ig_template_parameter(&builder->source, goes_backward(builder) ? blocks - 1 : 0).text);
}

void ig_end_map(ig_gpu_builder *builder, int64_t blocks) {
    bool forward = !goes_backward(builder);
    ig_end_launch(builder, blocks, IG_BLOCK);
    builder->went_forward = forward;
}

static void write_steps(const ig_gpu_layout *layout, const char *loop) {
    ig_line(layout->builder, "%s step++) {", loop);
    ig_write_coordinates(layout, ig_all_axes(layout->kernel),
                         ig_phrase_of("first + step * %d", IG_BLOCK).text);
    ig_write_body(&(ig_body){.layout = layout, .stage = layout->kernel->stages});
    ig_line(layout->builder, "}");
}

/* A thread takes several points, a block's width apart, to have several loads in flight.
 * Only the last block looks for the end between them. */
static void write_coarsened(const ig_gpu_layout *layout) {
    ig_gpu_builder *builder = layout->builder;
    int depth = layout->grid->depth;
    int64_t points = ig_kernel_points(layout->kernel, ig_all_axes(layout->kernel));
    int64_t blocks = ig_divide_up(points, depth * IG_BLOCK);
    ig_begin_map(builder, blocks);
    ig_line(builder, "const ix first = block * %d + IG_THREAD;", depth * IG_BLOCK);
    ig_line(builder, "const ix steps = (%s - first) / %d;",
            ig_index_number(layout, points + IG_BLOCK - 1).text, IG_BLOCK);
    ig_line(builder, "if (steps >= %d) {", depth);
    write_steps(layout, ig_phrase_of("IG_UNROLL for (int step = 0; step < %d;", depth).text);
    ig_line(builder, "} else {");
    write_steps(layout, "IG_NO_UNROLL for (int step = 0; step < steps;");
    ig_line(builder, "}");
    ig_end_map(builder, blocks);
}

static void write_flat(const ig_gpu_layout *layout) {
    ig_gpu_builder *builder = layout->builder;
    unsigned axes = ig_all_axes(layout->kernel);
    int64_t vectors = ig_count_vectors(layout->kernel, layout->grid, axes),
            blocks = ig_divide_up(vectors, IG_BLOCK);
    ig_begin_map(builder, blocks);
    ig_line(builder, "const ix vector = block * %d + IG_THREAD;", IG_BLOCK);
    ig_line(builder, "if (vector >= %s) return;", ig_index_number(layout, vectors).text);
    ig_write_coordinates(layout, axes, "vector");
    ig_write_prefetches(layout, goes_backward(builder));
    ig_write_body(&(ig_body){.layout = layout, .stage = layout->kernel->stages});
    ig_end_map(builder, blocks);
}

/* Declares the tile of each load that has one, and names its element in `staged`. */
static void declare_tiles(const ig_gpu_layout *layout, ig_phrase *staged) {
    const ig_shared_tile *tile = &layout->grid->tile;
    for (int i = 0; i < layout->kernel->instruction_count; i++) {
        const ig_instruction *load = &layout->kernel->instructions[i];
        if (load->op != IG_OP_LOAD || !tile->pitches[load->access]) continue;
        ig_line(layout->builder, "IG_SHARED %s tile%d[%d][%d];", ig_bits_type(load->dtype), i,
                tile->width, tile->pitches[load->access]);
        staged[load->access] = ig_phrase_of("tile%d[x + lane][y]", i);
    }
}

/* Starts a loop in which the block's threads share `count` items. */
static void begin_items(ig_gpu_builder *builder, int count) {
    ig_line(builder, "IG_UNROLL for (int step = 0; step < %d; step++) {",
            (int)ig_divide_up(count, IG_BLOCK));
    ig_line(builder, "const u32 item = step * %d + IG_THREAD;", IG_BLOCK);
    if (count % IG_BLOCK) ig_line(builder, "if (item >= %d) continue;", count);
}

/* Neighbouring threads go along the loads' dense axis. Points beyond an edge repeat the edge. */
static void write_staging(const ig_gpu_layout *layout) {
    const ig_shared_tile *tile = &layout->grid->tile;
    const ig_kernel *kernel = layout->kernel;
    ig_gpu_builder *builder = layout->builder;
    ig_border_scope borders = {.layout = layout, .lanes = 1};
    begin_items(builder, tile->width * tile->height);
    ig_line(builder, "const int x = item / %d, y = item %% %d;", tile->height, tile->height);
    ig_line(builder, "const ix c%d = min(top + y, bottom - 1), c%d = min(left + x, right - 1);",
            tile->axis, layout->last);
    for (int i = 0; i < kernel->instruction_count; i++) {
        const ig_instruction *load = &kernel->instructions[i];
        if (load->op != IG_OP_LOAD || !tile->pitches[load->access]) continue;
        const ig_access *access = &kernel->accesses[load->access];
        ig_phrase position = ig_phrase_of("p%d", i);
        ig_phrase array =
            ig_buffer_pointer(builder, access->buffer, ig_bits_type(load->dtype), false);
        ig_write_position(layout, position.text, "ix", &access->map, 0);
        ig_apply_borders(&borders, access, IG_UNIFORM_BORDERS, position.text, "ix");
        ig_write_filled(layout, ig_phrase_of("tile%d[x][y] = ", i).text,
                        ig_inside_condition(&borders, access).text,
                        ig_phrase_of("%s[p%d]", array.text, i).text, load);
    }
    ig_line(builder, "}");
    ig_line(builder, "IG_BARRIER();");
}

static void write_tiled(const ig_gpu_layout *layout) {
    const ig_shared_tile *tile = &layout->grid->tile;
    const ig_kernel *kernel = layout->kernel;
    ig_gpu_builder *builder = layout->builder;
    ig_phrase staged[IG_MAX_ACCESSES] = {0};
    unsigned others = ig_all_axes(kernel) & ~(1U << tile->axis | 1U << layout->last);
    int64_t bottom = kernel->sizes[tile->axis], right = kernel->sizes[layout->last];
    int64_t down = ig_divide_up(bottom, tile->height), across = ig_divide_up(right, tile->width);
    int64_t blocks = ig_count_vectors(layout->kernel, layout->grid, others) * down * across;

    ig_begin_map(builder, blocks);
    declare_tiles(layout, staged);
    ig_line(builder, "const ix left = %s * %d;", ig_divmod(layout, "block", across).text,
            tile->width);
    ig_line(builder, "const ix top = %s * %d;", ig_divmod(layout, "block", down).text,
            tile->height);
    ig_line(builder, "const ix right = %s;", ig_index_number(layout, right).text);
    ig_line(builder, "const ix bottom = %s;", ig_index_number(layout, bottom).text);
    ig_write_coordinates(layout, others, "block");
    write_staging(layout);

    int vectors = tile->width / layout->lanes;
    begin_items(builder, vectors * tile->height);
    ig_line(builder, "const int x = item %% %d * %d, y = item / %d;", vectors, layout->lanes,
            vectors);
    ig_line(builder, "const ix c%d = top + y, c%d = left + x;", tile->axis, layout->last);
    ig_line(builder, "if (c%d >= bottom || c%d >= right) continue;", tile->axis, layout->last);
    ig_write_body(&(ig_body){.layout = layout, .stage = kernel->stages, .staged = staged});
    ig_line(builder, "}");
    ig_end_map(builder, blocks);
}

void ig_write_map(ig_gpu_builder *builder, const ig_kernel *kernel, const ig_grid *grid) {
    ig_gpu_layout layout = ig_gpu_layout_of(builder, kernel, grid);
    ig_begin_kernel(&layout);
    if (grid->tile.axis != IG_NONE)
        write_tiled(&layout);
    else if (grid->depth > 1)
        write_coarsened(&layout);
    else
        write_flat(&layout);
}
