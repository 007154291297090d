#include "exec/gpu/library/matmul/implicit_tiling.h"

#include <stdlib.h>

/* Depths are in bytes of the wider operand. They were tuned on an H200, on layers of ResNet-18. */
enum {
    SQUARE = 16,            /* the side of the sums that a warp takes at a time */
    SMALL_TILE = 32 * 32,   /* sums */
    MMA_DEPTH = 32,         /* that one instruction takes */
    TEAM_DEPTH = 64,        /* of a step, for each team */
    LEAST_TEAM_DEPTH = 128, /* of a job, for each team */
    MOST_THREADS = 512,     /* more would leave the next kernel no registers to start early in */
    MOST_TEAMS = 8,
    MOST_CLUSTER = 8,
    LEAST_CLUSTER_DEPTH = 256, /* of a part that a cluster adds */
    LEAST_LAUNCH_DEPTH = 1024, /* of one that a second launch adds */
    LONE_STAGES = 8,
    SHARING_STAGES = 4,
    STATIC_BYTES = 32 << 10,  /* of shared memory, which every device has */
    RESERVED_BYTES = 1 << 10, /* that CUDA keeps for each block */
    CLUSTERS = 90,            /* the compute capability from which there are any */
    CLUSTERS_COMPILER = 1201, /* and the NVRTC that has `st.async` */
};

static const ig_gpu_traits *traits_of(const ig_implicit_tiling *self) {
    return self->product.builder->traits;
}

static int widest(const ig_implicit_tiling *self) {
    return (int)ig_larger(self->operands[0].width, self->operands[1].width);
}

/* Whether no unit has more than one block, so that each must hide its own latencies. */
static bool is_lone(const ig_implicit_tiling *self) {
    return self->jobs.count * self->cluster <= traits_of(self)->units;
}

/* Lines follow the operand's memory if they can. Dot products need words of terms. */
static ig_staging staging_of(const ig_implicit_tiling *self, int side, ig_dtype dtype) {
    int width = ig_width(dtype), most = IG_VECTOR_BYTES / width;
    int terms = ig_longest_run(&self->places, side, true, most);
    /* A run of columns must not pass into the next matrix of a batch. */
    while (self->product.right.outer % most) most /= 2;
    int columns = ig_longest_run(&self->places, side, false, most);
    ig_staging own = {.width = width};
    own.along_terms = side == IG_MATMUL_LEFT || columns * width < 4 || columns <= terms ||
                      (self->has_bytes && !self->on_tensor_cores);
    own.piece = (own.along_terms ? terms : columns) * width;
    own.gathers = own.piece < 4;
    if (own.gathers) own.piece = 4;
    const ig_index *outer = &self->places.outers[side], *term = &self->places.terms[side];
    own.across =
        own.along_terms && terms == 1 && outer->rank && term->rank &&
        llabs(outer->digits[outer->rank - 1].stride) <= llabs(term->digits[term->rank - 1].stride);
    return own;
}

static int side_for(int64_t size, int most) {
    return (int)ig_larger(SQUARE, 1 << ig_log2_up(ig_lesser(size, most)));
}

/* The largest tile that fits registers and shared memory, and keeps most units busy. The smallest
 * is slower than a cluster of four, but quicker than one of two. */
static void choose_tile(const ig_implicit_tiling *self, int *rows, int *columns) {
    const ig_product *product = &self->product;
    int units = traits_of(self)->units;
    *rows = side_for(product->left.outer, self->copies_ahead && self->sum_width == 4 ? 128 : 64);
    *columns =
        side_for(product->right.outer, (self->on_tensor_cores ? 512 : 256) / self->sum_width);
    while (*rows * *columns > 2 * SMALL_TILE &&
           ig_count_tiles(product, *rows, *columns) < units * 2 / 3)
        *(*rows >= *columns ? rows : columns) /= 2;
    int64_t spare = units / ig_count_tiles(product, *rows, *columns);
    bool is_deep = product->depth * widest(self) >= 4 * LEAST_CLUSTER_DEPTH;
    if (*rows * *columns > SMALL_TILE && spare >= 2 && (spare < 4 || !is_deep))
        *(*rows > *columns ? rows : columns) /= 2;
}

/* Where tiles are too few, the blocks of a cluster share out the terms. It takes a second launch
 * only on a device with no clusters, or for many more parts than one has blocks. */
static void choose_jobs(ig_implicit_tiling *self) {
    const ig_product *product = &self->product;
    const ig_gpu_traits *traits = traits_of(self);
    int rows, columns;
    choose_tile(self, &rows, &columns);
    int64_t depth = product->depth * widest(self);
    int64_t spare =
        traits->units / ig_count_tiles(product, rows, columns); /* units for each tile */
    bool clusters = traits->architecture >= CLUSTERS && traits->compiler >= CLUSTERS_COMPILER &&
                    ig_lesser(spare, depth / LEAST_LAUNCH_DEPTH) <= 2 * MOST_CLUSTER;
    int64_t parts = ig_lesser(ig_lesser(spare, depth / LEAST_CLUSTER_DEPTH), MOST_CLUSTER);
    for (self->cluster = 1; clusters && 2 * self->cluster <= parts;) self->cluster *= 2;
    self->jobs = ig_cut_product(product, rows, columns, clusters ? 1 : traits->units,
                                LEAST_LAUNCH_DEPTH / widest(self));
    if (self->jobs.parts == 1)
        self->jobs.part_depth = ig_divide_up(product->depth, self->cluster * MMA_DEPTH) * MMA_DEPTH;
}

/* Each team of a cluster's block would send its sums on their own, which costs what it saves. */
static void choose_teams(ig_implicit_tiling *self) {
    int sums = self->jobs.rows * self->jobs.columns;
    bool lone = is_lone(self);
    int most = lone && self->copies_ahead && self->cluster == 1 ? MOST_THREADS : IG_BLOCK;
    /* Without tensor cores, fewer than 16 sums would leave a thread waiting for shared memory. */
    int team = self->on_tensor_cores ? sums / 8 : lone ? (int)ig_larger(sums / 16, 32) : sums / 4;
    self->threads = (int)ig_lesser(team, sums >= 16 * most ? most : IG_BLOCK);
    self->teams = 1;
    while (lone && 2 * self->threads <= most && self->teams < MOST_TEAMS &&
           2 * self->teams * LEAST_TEAM_DEPTH <= self->jobs.part_depth * widest(self))
        self->teams *= 2, self->threads *= 2;
}

/* An odd multiple of 16 bytes between lines puts 8 of them in different banks. */
static void lay_out_memory(ig_implicit_tiling *self) {
    self->stage_bytes = 0;
    for (int side = 0; side < 2; side++) {
        ig_staging *own = &self->operands[side];
        int count = side == IG_MATMUL_LEFT ? self->jobs.rows : self->jobs.columns;
        own->pitch = (own->along_terms ? self->step : count) * own->width | 16;
        self->stage_bytes += (own->along_terms ? count : self->step) * own->pitch;
    }
    /* If every step is filled ahead, the last stage is never used. */
    int64_t steps = ig_divide_up(self->jobs.part_depth, self->step);
    int stages_bytes = (int)ig_lesser(self->stages, steps) * self->stage_bytes;
    self->runs_pitch = self->jobs.columns / 4 | (self->on_tensor_cores ? 4 : 0);
    self->runs_start = self->cluster > 1 ? stages_bytes : 0;
    int runs_bytes = self->teams * self->jobs.rows * self->runs_pitch * 4 * self->sum_width;
    self->bytes = (int)ig_larger(stages_bytes, self->runs_start + runs_bytes);
}

/* A lone block has all that it can in flight, in half of a unit's memory, so that the next kernel
 * can start. Others leave room for two more. Gathers wait for their loads, so two stages do. */
static void choose_stages(ig_implicit_tiling *self) {
    bool lone = is_lone(self), gathers = self->operands[0].gathers || self->operands[1].gathers;
    int room = self->copies_ahead ? traits_of(self)->dynamic_bytes / (lone ? 2 : 3) - RESERVED_BYTES
                                  : STATIC_BYTES;
    int depth = TEAM_DEPTH * (int)ig_larger(self->teams, gathers ? 1 : 2);
    self->step = (int)ig_larger(
        SQUARE, ig_lesser(depth / widest(self), 1 << ig_log2_up(self->jobs.part_depth)));
    int most = !self->copies_ahead || gathers ? 2 : lone ? LONE_STAGES : SHARING_STAGES;
    self->stages = (int)ig_lesser(ig_divide_up(self->jobs.part_depth, self->step) + 1, most);
    for (lay_out_memory(self); self->bytes > room; lay_out_memory(self)) {
        if (self->stages > 2)
            self->stages--;
        else if (self->step > SQUARE && self->step * widest(self) > self->teams * MMA_DEPTH)
            self->step /= 2;
        else
            break; /* which still fits a unit */
    }
}

void ig_tile_implicitly(const ig_product *product, ig_implicit_tiling *self) {
    const ig_matmul_step *step = product->step;
    ig_gpu_builder *builder = product->builder;
    *self = (ig_implicit_tiling){.product = *product};
    ig_find_places(builder, step, &self->places);
    self->product.is_wide =
        self->places.wide ||
        (product->epilogue &&
         ig_gpu_layout_of(builder, &product->epilogue->kernel, product->epilogue->grid).wide);
    self->product.depth = ig_matmul_terms(step);
    for (int axis = self->places.batch_rank; axis < step->batch_rank; axis++) {
        self->product.left.outer *= step->batch_sizes[axis];
        self->product.batches /= step->batch_sizes[axis];
    }
    self->has_bytes = ig_multiplies_bytes(step);
    self->copies_ahead = builder->traits->architecture >= IG_TENSOR_CORES;
    self->on_tensor_cores =
        (self->copies_ahead && self->has_bytes) || ig_floats_suit_tensor_cores(&self->product);
    self->sum_width = self->has_bytes || ig_width(step->dtype) < 8 ? 4 : 8;
    self->operands[IG_MATMUL_LEFT] = staging_of(self, IG_MATMUL_LEFT, step->left.dtype);
    self->operands[IG_MATMUL_RIGHT] = staging_of(self, IG_MATMUL_RIGHT, step->right.dtype);
    choose_jobs(self);
    choose_teams(self);
    choose_stages(self);
    self->reads_early =
        builder->traits->architecture >= IG_OVERLAPPING && is_lone(self) &&
        !self->operands[IG_MATMUL_RIGHT].gathers &&
        builder->plan->buffers[step->right.buffer].slot < builder->plan->source_count;
}
