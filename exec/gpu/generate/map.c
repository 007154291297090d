/* Elementwise kernels: a group for each thread, or a tile for each block where loads are
 * transposed. */
#include <stdlib.h>

#include "exec/gpu/generate/group.h"
#include "exec/gpu/generate/skeletons.h"

enum {
    DEPTH = 4,            /* points for a thread that has no lanes */
    TILE = 64,            /* points along the last axis */
    LEAST_TILED = 16,     /* the shortest axis that is worth a tile */
    TILE_BYTES = 32 << 10 /* of all of a kernel's tiles */
};

static void choose_anchor(ig_gpu_layout *layout) {
    const ig_kernel *kernel = layout->kernel;
    if (layout->lanes == 1) return;
    for (int i = 0; i < kernel->instruction_count; i++) {
        const ig_instruction *store = &kernel->instructions[i];
        if (store->op != IG_OP_STORE) continue;
        const ig_access *access = &kernel->accesses[store->access];
        int width = ig_width(store->dtype);
        if (access->map.strides[layout->last] != 1) continue;
        if (ig_alignment(layout, access, 0, width) < width * layout->lanes) layout->anchor = access;
        return;
    }
}

static void write_turns(const ig_gpu_layout *layout, const char *loop) {
    ig_line(layout->builder, "%s turn++) {", loop);
    ig_write_coordinates(layout, ig_all_axes(layout->kernel),
                         ig_phrase_of("first + turn * %d", IG_BLOCK).text);
    ig_write_group(&(ig_group){.layout = layout, .stage = layout->kernel->stages});
    ig_line(layout->builder, "}");
}

/* Where lanes do not fit, a thread takes several distant points, to have several loads in flight.
 * Only the last block looks for the end between them. */
static void write_deep(const ig_gpu_layout *layout, int64_t points) {
    ig_builder *builder = layout->builder;
    ig_begin_kernel(layout);
    ig_line(builder, "const ix first = (ix)IG_BLOCK_INDEX * %d + IG_THREAD;", DEPTH * IG_BLOCK);
    ig_line(builder, "const ix turns = (%s - first) / %d;",
            ig_index_number(layout, points + IG_BLOCK - 1).text, IG_BLOCK);
    ig_line(builder, "if (turns >= %d) {", DEPTH);
    write_turns(layout, ig_phrase_of("IG_UNROLL for (int turn = 0; turn < %d;", DEPTH).text);
    ig_line(builder, "} else {");
    write_turns(layout, "IG_NO_UNROLL for (int turn = 0; turn < turns;");
    ig_line(builder, "}");
    ig_end_launch(builder, ig_divide_up(points, DEPTH * IG_BLOCK), IG_BLOCK);
}

static void write_flat(ig_gpu_layout *layout) {
    ig_builder *builder = layout->builder;
    unsigned axes = ig_all_axes(layout->kernel);
    choose_anchor(layout);
    int64_t groups = ig_group_count(layout, axes);
    ig_begin_kernel(layout);
    ig_line(builder, "const ix group = (ix)IG_BLOCK_INDEX * %d + IG_THREAD;", IG_BLOCK);
    ig_line(builder, "if (group >= %s) return;", ig_index_number(layout, groups).text);
    ig_write_coordinates(layout, axes, "group");
    ig_write_group(&(ig_group){.layout = layout, .stage = layout->kernel->stages});
    ig_end_launch(builder, ig_divide_up(groups, IG_BLOCK), IG_BLOCK);
}

/* The axis along which a load is dense, if that is not the last; otherwise IG_NONE. */
static int transposed_axis(const ig_kernel *kernel, const ig_instruction *load) {
    if (load->op != IG_OP_LOAD) return IG_NONE;
    const int64_t *strides = kernel->accesses[load->access].map.strides;
    int last = kernel->rank - 1;
    if (llabs(strides[last]) < LEAST_TILED || kernel->sizes[last] < LEAST_TILED) return IG_NONE;
    for (int axis = 0; axis < last; axis++)
        if (llabs(strides[axis]) == 1 && kernel->sizes[axis] >= LEAST_TILED) return axis;
    return IG_NONE;
}

typedef struct tiling {
    int axis, height; /* the other axis of a tile, and the points along it */
    ig_phrase staged[IG_MAX_ACCESSES];
} tiling;

/* Declares a tile for each transposed load that there is room for. */
static void declare_tiles(const ig_gpu_layout *layout, tiling *tiles) {
    const ig_kernel *kernel = layout->kernel;
    int room = TILE_BYTES;
    for (int i = 0; i < kernel->instruction_count; i++) {
        const ig_instruction *load = &kernel->instructions[i];
        if (transposed_axis(kernel, load) != tiles->axis) continue;
        int width = ig_width(load->dtype);
        int padded = tiles->height + (int)ig_divide_up(4, width); /* by a bank */
        if (TILE * padded * width > room) continue;
        room -= TILE * padded * width;
        ig_line(layout->builder, "IG_SHARED %s tile%d[%d][%d];", ig_bits_type(load->dtype), i, TILE,
                padded);
        tiles->staged[load->access] = ig_phrase_of("tile%d[x + lane][y]", i);
    }
}

/* Starts a loop in which the block's threads share `count` items. */
static void begin_items(ig_builder *builder, int count) {
    ig_line(builder, "IG_UNROLL for (int turn = 0; turn < %d; turn++) {",
            (int)ig_divide_up(count, IG_BLOCK));
    ig_line(builder, "const u32 item = turn * %d + IG_THREAD;", IG_BLOCK);
}

/* Neighbouring threads go along the loads' dense axis. Points beyond an edge repeat the edge. */
static void write_staging(const ig_gpu_layout *layout, const tiling *tiles) {
    const ig_kernel *kernel = layout->kernel;
    ig_builder *builder = layout->builder;
    begin_items(builder, TILE * tiles->height);
    ig_line(builder, "const int x = item / %d, y = item %% %d;", tiles->height, tiles->height);
    ig_line(builder, "const ix c%d = min(top + y, bottom - 1), c%d = min(left + x, right - 1);",
            tiles->axis, layout->last);
    for (int i = 0; i < kernel->instruction_count; i++) {
        const ig_instruction *load = &kernel->instructions[i];
        if (load->op != IG_OP_LOAD || !tiles->staged[load->access].text[0]) continue;
        const ig_access *access = &kernel->accesses[load->access];
        ig_write_position(layout, ig_phrase_of("p%d", i).text, "ix", &access->map, 0);
        ig_line(builder, "tile%d[x][y] = %s[p%d];", i,
                ig_buffer_pointer(builder, access->buffer, ig_bits_type(load->dtype), false).text,
                i);
    }
    ig_line(builder, "}");
    ig_line(builder, "IG_BARRIER();");
}

static void write_tiled(const ig_gpu_layout *layout, const ig_instruction *load, int axis) {
    const ig_kernel *kernel = layout->kernel;
    ig_builder *builder = layout->builder;
    tiling tiles = {.axis = axis, .height = ig_width(load->dtype) == 8 ? TILE / 2 : TILE};
    unsigned others = ig_all_axes(kernel) & ~(1U << tiles.axis | 1U << layout->last);
    int64_t bottom = kernel->sizes[tiles.axis], right = kernel->sizes[layout->last];
    int64_t down = ig_divide_up(bottom, tiles.height), across = ig_divide_up(right, TILE);

    ig_begin_kernel(layout);
    declare_tiles(layout, &tiles);
    ig_line(builder, "ix rest = IG_BLOCK_INDEX;");
    ig_line(builder, "const ix left = %s * %d;", ig_take(layout, "rest", across).text, TILE);
    ig_line(builder, "const ix top = %s * %d;", ig_take(layout, "rest", down).text, tiles.height);
    ig_line(builder, "const ix right = %s;", ig_index_number(layout, right).text);
    ig_line(builder, "const ix bottom = %s;", ig_index_number(layout, bottom).text);
    ig_write_coordinates(layout, others, "rest");
    write_staging(layout, &tiles);

    int groups = TILE / layout->lanes;
    begin_items(builder, groups * tiles.height);
    ig_line(builder, "const int x = item %% %d * %d, y = item / %d;", groups, layout->lanes,
            groups);
    ig_line(builder, "const ix c%d = top + y, c%d = left + x;", tiles.axis, layout->last);
    ig_line(builder, "if (y >= %d || c%d >= bottom || c%d >= right) continue;", tiles.height,
            tiles.axis, layout->last);
    ig_write_group(&(ig_group){.layout = layout, .stage = kernel->stages, .staged = tiles.staged});
    ig_line(builder, "}");
    ig_end_launch(builder, ig_group_count(layout, others) * down * across, IG_BLOCK);
}

void ig_write_map(ig_builder *builder, const ig_kernel *kernel) {
    ig_gpu_layout layout = ig_choose_layout(builder, kernel, ig_busy_points(builder));
    for (int i = 0; i < kernel->instruction_count && layout.lanes > 1; i++) {
        int axis = transposed_axis(kernel, &kernel->instructions[i]);
        if (axis == IG_NONE) continue;
        write_tiled(&layout, &kernel->instructions[i], axis);
        return;
    }
    int64_t points = ig_kernel_points(kernel, ig_all_axes(kernel));
    if (layout.lanes == 1 && kernel->instruction_count <= IG_LIGHT_KERNEL &&
        points >= 2 * DEPTH * ig_busy_points(builder))
        write_deep(&layout, points);
    else
        write_flat(&layout);
}
