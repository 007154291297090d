/* Elementwise kernels: a vector for each thread, or a tile for each block where loads are
 * transposed. */
#include <stdlib.h>
#include <string.h>

#include "exec/gpu/generate/body.h"
#include "exec/gpu/generate/prefetch.h"
#include "exec/gpu/generate/skeletons.h"

enum {
    DEPTH = 4,            /* points for a thread that has no lanes */
    TILE = 64,            /* points along the last axis */
    LEAST_TILED = 16,     /* points along an axis, for a tile to cut it */
    TILE_BYTES = 32 << 10 /* of all of a kernel's tiles */
};

/* The first dense store, if its vectors are not aligned; or NULL. */
static const ig_access *misaligned_store(const ig_gpu_layout *layout) {
    const ig_kernel *kernel = layout->kernel;
    if (layout->lanes == 1) return NULL;
    for (int i = 0; i < kernel->instruction_count; i++) {
        const ig_instruction *store = &kernel->instructions[i];
        if (store->op != IG_OP_STORE) continue;
        const ig_access *access = &kernel->accesses[store->access];
        int width = ig_width(store->dtype);
        if (access->map.strides[layout->last] != 1) continue;
        return ig_alignment(layout, access, 0, width) < width * layout->lanes ? access : NULL;
    }
    return NULL;
}

/* A launch starts where the one before it ended, as that is still in the cache. */
static bool goes_backward(const ig_gpu_builder *builder) { return builder->went_forward; }

/* Declares `block`. */
static void begin_map(const ig_gpu_layout *layout, int64_t blocks) {
    ig_gpu_builder *builder = layout->builder;
    ig_begin_kernel(layout);
    ig_line(builder, "ix block = (ix)abs(IG_BLOCK_INDEX - (int)%s);",
            ig_template_parameter(&builder->source, goes_backward(builder) ? blocks - 1 : 0).text);
}

static void end_map(ig_gpu_builder *builder, int64_t blocks) {
    bool forward = !goes_backward(builder);
    ig_end_launch(builder, blocks, IG_BLOCK);
    builder->went_forward = forward;
}

static void write_turns(const ig_gpu_layout *layout, const char *loop) {
    ig_line(layout->builder, "%s turn++) {", loop);
    ig_write_coordinates(layout, ig_all_axes(layout->kernel),
                         ig_phrase_of("first + turn * %d", IG_BLOCK).text);
    ig_write_body(&(ig_body){.layout = layout, .stage = layout->kernel->stages});
    ig_line(layout->builder, "}");
}

/* Where lanes do not fit, a thread takes several distant points, to have several loads in flight.
 * Only the last block looks for the end between them. */
static void write_deep(const ig_gpu_layout *layout, int64_t points) {
    ig_gpu_builder *builder = layout->builder;
    int64_t blocks = ig_divide_up(points, DEPTH * IG_BLOCK);
    begin_map(layout, blocks);
    ig_line(builder, "const ix first = block * %d + IG_THREAD;", DEPTH * IG_BLOCK);
    ig_line(builder, "const ix turns = (%s - first) / %d;",
            ig_index_number(layout, points + IG_BLOCK - 1).text, IG_BLOCK);
    ig_line(builder, "if (turns >= %d) {", DEPTH);
    write_turns(layout, ig_phrase_of("IG_UNROLL for (int turn = 0; turn < %d;", DEPTH).text);
    ig_line(builder, "} else {");
    write_turns(layout, "IG_NO_UNROLL for (int turn = 0; turn < turns;");
    ig_line(builder, "}");
    end_map(builder, blocks);
}

static void write_flat(const ig_gpu_layout *layout) {
    ig_gpu_builder *builder = layout->builder;
    unsigned axes = ig_all_axes(layout->kernel);
    int64_t vectors = ig_vector_count(layout, axes), blocks = ig_divide_up(vectors, IG_BLOCK);
    begin_map(layout, blocks);
    ig_line(builder, "const ix vector = block * %d + IG_THREAD;", IG_BLOCK);
    ig_line(builder, "if (vector >= %s) return;", ig_index_number(layout, vectors).text);
    ig_write_coordinates(layout, axes, "vector");
    ig_write_prefetches(layout, goes_backward(builder));
    ig_write_body(&(ig_body){.layout = layout, .stage = layout->kernel->stages});
    end_map(builder, blocks);
}

typedef struct tiling {
    int axis;          /* the other axis of a tile; IG_NONE for no tile */
    int height, width; /* the points along that, and along the last */
} tiling;

/* The tiles that a load wants, if it is nearer to dense along another axis than the last. A short
 * axis is taken whole, and the tile is then as much wider. */
static tiling tiling_for(const ig_kernel *kernel, const ig_instruction *load) {
    static const tiling none = {.axis = IG_NONE};
    if (load->op != IG_OP_LOAD) return none;
    const int64_t *strides = kernel->accesses[load->access].map.strides;
    int last = kernel->rank - 1, found = last;
    for (int axis = 0; axis < last; axis++)
        if (ig_is_near(strides[axis]) && llabs(strides[axis]) < llabs(strides[found])) found = axis;
    int64_t size = kernel->sizes[found], extent = kernel->sizes[last];
    if (found == last || extent < LEAST_TILED) return none;
    int height = ig_width(load->dtype) == 8 ? TILE / 2 : TILE;
    if (size >= LEAST_TILED) return (tiling){found, height, TILE};
    int width = height * TILE / 2 >> ig_log2_up(size);
    return extent >= width ? (tiling){found, (int)size, width} : none;
}

/* Declares a tile for each transposed load that there is room for. */
static void declare_tiles(const ig_gpu_layout *layout, const tiling *tiles, ig_phrase *staged) {
    const ig_kernel *kernel = layout->kernel;
    int room = TILE_BYTES;
    for (int i = 0; i < kernel->instruction_count; i++) {
        const ig_instruction *load = &kernel->instructions[i];
        if (tiling_for(kernel, load).axis != tiles->axis) continue;
        int width = ig_width(load->dtype), padded = tiles->height | 1;
        if (tiles->width == TILE) padded = tiles->height + (int)ig_divide_up(4, width); /* a bank */
        if (tiles->width * padded * width > room) continue;
        room -= tiles->width * padded * width;
        ig_line(layout->builder, "IG_SHARED %s tile%d[%d][%d];", ig_bits_type(load->dtype), i,
                tiles->width, padded);
        staged[load->access] = ig_phrase_of("tile%d[x + lane][y]", i);
    }
}

/* Starts a loop in which the block's threads share `count` items. */
static void begin_items(ig_gpu_builder *builder, int count) {
    ig_line(builder, "IG_UNROLL for (int turn = 0; turn < %d; turn++) {",
            (int)ig_divide_up(count, IG_BLOCK));
    ig_line(builder, "const u32 item = turn * %d + IG_THREAD;", IG_BLOCK);
    if (count % IG_BLOCK) ig_line(builder, "if (item >= %d) continue;", count);
}

/* Neighbouring threads go along the loads' dense axis. Points beyond an edge repeat the edge. */
static void write_staging(const ig_gpu_layout *layout, const tiling *tiles,
                          const ig_phrase *staged) {
    const ig_kernel *kernel = layout->kernel;
    ig_gpu_builder *builder = layout->builder;
    begin_items(builder, tiles->width * tiles->height);
    ig_line(builder, "const int x = item / %d, y = item %% %d;", tiles->height, tiles->height);
    ig_line(builder, "const ix c%d = min(top + y, bottom - 1), c%d = min(left + x, right - 1);",
            tiles->axis, layout->last);
    for (int i = 0; i < kernel->instruction_count; i++) {
        const ig_instruction *load = &kernel->instructions[i];
        if (load->op != IG_OP_LOAD || !staged[load->access].text[0]) continue;
        const ig_access *access = &kernel->accesses[load->access];
        ig_write_position(layout, ig_phrase_of("p%d", i).text, "ix", &access->map, 0);
        ig_line(builder, "tile%d[x][y] = %s[p%d];", i,
                ig_buffer_pointer(builder, access->buffer, ig_bits_type(load->dtype), false).text,
                i);
    }
    ig_line(builder, "}");
    ig_line(builder, "IG_BARRIER();");
}

static void write_tiled(ig_gpu_layout *layout, tiling tiles) {
    const ig_kernel *kernel = layout->kernel;
    ig_gpu_builder *builder = layout->builder;
    ig_phrase staged[IG_MAX_ACCESSES] = {0};
    ig_fit_lanes_to_stores(layout);
    unsigned others = ig_all_axes(kernel) & ~(1U << tiles.axis | 1U << layout->last);
    int64_t bottom = kernel->sizes[tiles.axis], right = kernel->sizes[layout->last];
    int64_t down = ig_divide_up(bottom, tiles.height), across = ig_divide_up(right, tiles.width);
    int64_t blocks = ig_vector_count(layout, others) * down * across;

    begin_map(layout, blocks);
    declare_tiles(layout, &tiles, staged);
    ig_line(builder, "const ix left = %s * %d;", ig_divmod(layout, "block", across).text,
            tiles.width);
    ig_line(builder, "const ix top = %s * %d;", ig_divmod(layout, "block", down).text,
            tiles.height);
    ig_line(builder, "const ix right = %s;", ig_index_number(layout, right).text);
    ig_line(builder, "const ix bottom = %s;", ig_index_number(layout, bottom).text);
    ig_write_coordinates(layout, others, "block");
    write_staging(layout, &tiles, staged);

    int vectors = tiles.width / layout->lanes;
    begin_items(builder, vectors * tiles.height);
    ig_line(builder, "const int x = item %% %d * %d, y = item / %d;", vectors, layout->lanes,
            vectors);
    ig_line(builder, "const ix c%d = top + y, c%d = left + x;", tiles.axis, layout->last);
    ig_line(builder, "if (c%d >= bottom || c%d >= right) continue;", tiles.axis, layout->last);
    ig_write_body(&(ig_body){.layout = layout, .stage = kernel->stages, .staged = staged});
    ig_line(builder, "}");
    end_map(builder, blocks);
}

static void write_in_order(ig_gpu_builder *builder, const ig_kernel *kernel) {
    ig_gpu_layout layout = ig_choose_layout(builder, kernel, ig_saturating_threads(builder));
    for (int i = 0; i < kernel->instruction_count && layout.lanes > 1; i++) {
        tiling tiles = tiling_for(kernel, &kernel->instructions[i]);
        if (tiles.axis == IG_NONE) continue;
        write_tiled(&layout, tiles);
        return;
    }
    layout.aligned_to = misaligned_store(&layout);
    ig_fit_lanes_to_stores(&layout);
    int64_t points = ig_kernel_points(kernel, ig_all_axes(kernel));
    if (layout.lanes == 1 && kernel->instruction_count <= IG_LIGHT_KERNEL &&
        points >= 2 * DEPTH * ig_saturating_threads(builder))
        write_deep(&layout, points);
    else
        write_flat(&layout);
}

/* The axis along which the first store is nearest to dense. */
static int stored_axis(const ig_kernel *kernel) {
    int found = kernel->rank - 1;
    for (int i = 0; i < kernel->instruction_count; i++) {
        if (kernel->instructions[i].op != IG_OP_STORE) continue;
        const int64_t *strides = kernel->accesses[kernel->instructions[i].access].map.strides;
        for (int axis = 0; axis < kernel->rank; axis++)
            if (llabs(strides[axis]) < llabs(strides[found])) found = axis;
        break;
    }
    return found;
}

static void move_to_end(int64_t *numbers, int axis, int rank) {
    int64_t moved = numbers[axis];
    memmove(numbers + axis, numbers + axis + 1, (size_t)(rank - 1 - axis) * sizeof *numbers);
    numbers[rank - 1] = moved;
}

/* A plan's axes follow its widest accesses. Here the last must be that of the stores: scattered
 * stores cost far more than scattered loads, and only loads have tiles. */
void ig_write_map(ig_gpu_builder *builder, const ig_kernel *kernel) {
    int densest = stored_axis(kernel);
    ig_kernel turned = *kernel;
    ig_access accesses[IG_MAX_ACCESSES];
    turned.accesses =
        memcpy(accesses, kernel->accesses, (size_t)kernel->access_count * sizeof *accesses);
    move_to_end(turned.sizes, densest, kernel->rank);
    for (int i = 0; i < kernel->access_count; i++)
        move_to_end(accesses[i].map.strides, densest, kernel->rank);
    write_in_order(builder, &turned);
}
