#include "fuse/schedule/grid.h"
#include "fuse/schedule/axes.h"

/* These were tuned on an H100. Counts of instructions bound compile time. */
enum {
    MOST_UNROLLED = 1536,   /* instructions times lanes */
    BRIEF_UNROLLED = 512,   /* the same in a region, or in a map that is brief in any case */
    BRIEF_WORK = 1 << 13,   /* instructions of such a map, for each thread that the device holds */
    NEAR_SPREAD = 16 << 10, /* bytes, as in a row of an image, within which gathers share lines */
    MOST_LOADED = 32,       /* bytes of one load for each thread; more would waste the cache */
    MOST_INTERLEAVED = 32,  /* and of stores that are written as one; more split their sectors */
    LEAST_RAGGED_VECTORS = 4, /* in a row that ends inside a vector */
    LIGHT_KERNEL = 32,        /* instructions; with one lane it mostly waits for its loads */
    LIGHT_DEPTH = 4,          /* the points that such a kernel has in flight */

    TILE = 64,             /* points along the last axis */
    LEAST_TILED = 16,      /* points along an axis, for a tile to cut it */
    TILE_BYTES = 32 << 10, /* of shared memory, for all of a kernel's tiles */

    LAUNCH_BOUND_POINTS = 2048, /* a reduction or scan of fewer takes no longer than its launch */
    ROUND_LENGTH = 64,
    SECTOR_WORDS = 8,     /* the least that the cache delivers */
    MEMBER_VECTORS = 8,   /* over which a thread spreads the cost of merging its total */
    MANY_LOADS = 8,       /* for each point, so that a subgroup should read whole cache lines */
    REDUCING_BLOCKS = 24, /* for each unit: whole waves, whether it holds 3, 4, 6 or 8 at once */

    MOST_SCAN_DEPTH = 8,
    MOST_HELD = 32,            /* values of a scan in a thread's registers */
    MOST_HELD_PRODUCTS = 4,    /* so that their totals fit in 32 KiB of shared memory */
    MOST_SCAN_UNROLLED = 2048, /* instructions times the values held */
    LINE_VECTORS = 8,          /* fill a cache line */
    FEW_ROUNDS = 4,            /* of a scan are quicker than another launch */

    UPDATES_PER_BIN = 2, /* the least that repay clearing and emptying it */
    BINNING_BLOCKS = 4,  /* for each unit, which has room for their bins and registers at once */
    SERIAL_ROW = 32,     /* updates, which one thread makes sooner than three launches do */
    MOST_PASSES = 8,     /* over the updates */
};

/* A kernel, and the grid that is being chosen for it. */
typedef struct chooser {
    const ig_gpu_target *target;
    const ig_kernel *kernel;
    int last; /* axis */
    int64_t points;
    ig_grid *grid;
    bool is_member; /* of a region */
} chooser;

/* The threads that keep the device busy. */
static int64_t saturating_threads(const chooser *self) {
    return (int64_t)self->target->compute_units * 2 * IG_BLOCK;
}

static const ig_map *map_of(const chooser *self, const ig_instruction *instruction) {
    return &self->kernel->accesses[instruction->access].map;
}

static bool lanes_are_rows(const chooser *self) {
    return !ig_is_row_axis(self->kernel, self->last);
}

static bool is_light(const chooser *self) {
    return self->grid->lanes == 1 && self->kernel->instruction_count <= LIGHT_KERNEL;
}

int64_t ig_count_vectors(const ig_kernel *kernel, const ig_grid *grid, unsigned axes) {
    int last = kernel->rank - 1;
    int64_t others = ig_kernel_points(kernel, axes & ~(1U << last));
    int64_t early = grid->aligned_store == IG_NONE ? 0 : grid->lanes - 1;
    return others * (axes >> last & 1 ? ig_divide_up(kernel->sizes[last] + early, grid->lanes) : 1);
}

static int64_t affordable_lanes(const chooser *self) {
    int count = self->kernel->instruction_count;
    bool is_brief = self->kernel->kind == IG_KERNEL_MAP &&
                    self->points * count < BRIEF_WORK * saturating_threads(self);
    if (!is_brief && !self->is_member) return MOST_UNROLLED / count;
    return ig_lesser(MOST_UNROLLED / count, ig_larger(BRIEF_UNROLLED / count, 4));
}

/* As many as fill a vector of the narrowest element, unless the wider ones would overflow theirs.
 * Fewer than `least_points` get one, which compiles soonest and spreads over the most threads. */
static int choose_lanes(const chooser *self, int64_t least_points) {
    const ig_kernel *kernel = self->kernel;
    int64_t lanes = 1, most = affordable_lanes(self);
    for (int i = 0; i < kernel->instruction_count && self->points >= least_points; i++) {
        const ig_instruction *instruction = &kernel->instructions[i];
        bool stores = instruction->op == IG_OP_STORE;
        if (!stores && instruction->op != IG_OP_LOAD) continue;
        if (!ig_moves_as_vector(kernel, instruction)) continue;
        int width = ig_width(instruction->dtype);
        lanes = ig_larger(lanes, IG_VECTOR_BYTES / width);
        most = ig_lesser(most, (stores || self->is_member ? IG_VECTOR_BYTES : MOST_LOADED) / width);
        if (stores)
            most = ig_lesser(most, MOST_INTERLEAVED / width /
                                       ig_interleaving_of(kernel, instruction->access).count);
    }
    int64_t size = kernel->sizes[self->last];
    while (lanes > 1 && (lanes > most || (size % lanes && size < LEAST_RAGGED_VECTORS * lanes)))
        lanes /= 2;
    return (int)lanes;
}

static bool is_one_vector(const chooser *self, const ig_instruction *store) {
    return !map_of(self, store)->strides[self->last] ||
           ig_stored_piece(self->kernel, self->grid, store);
}

/* Leaves no more lanes than every store of a point can write as one vector. Lanes that are stored
 * one by one do not coalesce, which costs several times what fewer lanes do. */
static void fit_lanes_to_stores(const chooser *self) {
    const ig_kernel *kernel = self->kernel;
    ig_grid *grid = self->grid;
    for (const ig_stage *stage = kernel->stages; stage < kernel->stages + kernel->stage_count;
         stage++)
        for (int i = 0; stage->per_point && i < stage->count; i++) {
            const ig_instruction *store = &kernel->instructions[stage->instructions[i]];
            while (store->op == IG_OP_STORE && grid->lanes > 1 && !is_one_vector(self, store))
                grid->lanes /= 2;
        }
    if (grid->lanes == 1) grid->aligned_store = IG_NONE;
}

/* The access of the first dense store, if its vectors are not aligned; or IG_NONE. */
static int misaligned_store(const chooser *self) {
    for (int i = 0; i < self->kernel->instruction_count; i++) {
        const ig_instruction *store = &self->kernel->instructions[i];
        if (store->op == IG_OP_STORE && map_of(self, store)->strides[self->last] == 1)
            return is_one_vector(self, store) ? IG_NONE : store->access;
    }
    return IG_NONE;
}

/* The axis of the tile that a load wants, or IG_NONE, and the tile's sides. A short axis is taken
 * whole, and the tile is then as much wider. */
static int tile_for(const chooser *self, const ig_instruction *load, int *height, int *width) {
    int64_t extent = self->kernel->sizes[self->last];
    if (load->op != IG_OP_LOAD || extent < LEAST_TILED) return IG_NONE;
    int axis = ig_transposed_axis(self->kernel, load, ~0U, self->last);
    if (axis == IG_NONE) return IG_NONE;
    int64_t size = self->kernel->sizes[axis];
    *height = ig_width(load->dtype) == 8 ? TILE / 2 : TILE;
    *width = TILE;
    if (size >= LEAST_TILED) return axis;
    *width = *height * TILE / 2 >> ig_log2_up(size);
    *height = (int)size;
    return extent >= *width ? axis : IG_NONE;
}

/* The first transposed load shapes the tile. Each that lies like it gets a copy while there is
 * room, with its columns padded so that they start in different banks. */
static void choose_tile(const chooser *self) {
    ig_shared_tile *tile = &self->grid->tile;
    int room = TILE_BYTES;
    for (int i = 0; i < self->kernel->instruction_count; i++) {
        const ig_instruction *load = &self->kernel->instructions[i];
        int height = 0, width = 0, axis = tile_for(self, load, &height, &width);
        if (axis == IG_NONE) continue;
        if (tile->axis == IG_NONE) tile->axis = axis, tile->height = height, tile->width = width;
        int bytes = ig_width(load->dtype), pitch = tile->height | 1;
        if (tile->width == TILE) pitch = tile->height + (int)ig_divide_up(4, bytes);
        if (axis != tile->axis || tile->width * pitch * bytes > room) continue;
        room -= tile->width * pitch * bytes;
        tile->pitches[load->access] = pitch;
    }
}

/* Whether several gathers go all over a large table, as those of a warped image do. The cache takes
 * a cycle for each line that a warp touches, so its threads should have neighbouring points: with
 * four lanes, rotating an image took 1.7x as long. */
static bool gathers_widely(const ig_kernel *kernel) {
    int count = 0;
    for (const ig_instruction *own = kernel->instructions;
         own < kernel->instructions + kernel->instruction_count; own++)
        count += own->op == IG_OP_GATHER && ig_gathered_spread(kernel, own) > NEAR_SPREAD;
    return count > 2;
}

static void schedule_map(const chooser *self) {
    ig_grid *grid = self->grid;
    if (!gathers_widely(self->kernel)) grid->lanes = choose_lanes(self, saturating_threads(self));
    if (grid->lanes > 1) choose_tile(self);
    bool tiled = grid->tile.axis != IG_NONE;
    if (!tiled) grid->aligned_store = misaligned_store(self);
    fit_lanes_to_stores(self);
    if (!tiled && is_light(self) && self->points >= 2 * LIGHT_DEPTH * saturating_threads(self))
        grid->depth = LIGHT_DEPTH;
}

/* Subgroups of one thread, on whole rows. */
static ig_subgroups single_threads(const chooser *self) {
    const ig_kernel *kernel = self->kernel;
    return (ig_subgroups){.rows = ig_count_vectors(kernel, self->grid, ~kernel->row_axes),
                          .length = ig_count_vectors(kernel, self->grid, kernel->row_axes),
                          .size = 1,
                          .parts = 1};
}

/* Where lanes are rows, enlarges subgroups up to `most`: while a block would have threads with no
 * row, or the device is short of threads and at least `least_width` subgroups stay side by side. */
static void grow_across_rows(const chooser *self, ig_subgroups *subgroups, int64_t most,
                             int least_width) {
    for (; subgroups->size < IG_BLOCK && subgroups->size < most; subgroups->size *= 2) {
        int next_width = IG_BLOCK / subgroups->size / 2;
        bool short_of_threads = subgroups->rows * subgroups->size < 4 * saturating_threads(self);
        if (next_width < subgroups->rows && (!short_of_threads || next_width < least_width)) return;
    }
}

/* Whether the device could have all of a reduction's loads in flight at once. What then counts is
 * how many of them a thread waits for in turn. */
static bool is_latency_bound(const chooser *self) {
    return self->points <= LIGHT_DEPTH * saturating_threads(self);
}

/* A small reduction takes vectors only to read one long row in fewer turns, if its length is round.
 * A length that grows from read to read would need a kernel for each alignment. */
static int choose_reducing_lanes(const chooser *self) {
    if (!is_latency_bound(self)) return choose_lanes(self, LAUNCH_BOUND_POINTS);
    int64_t length = ig_kernel_points(self->kernel, self->kernel->row_axes);
    bool has_vectors = length == self->points && length > IG_BLOCK && length % ROUND_LENGTH == 0;
    return has_vectors ? choose_lanes(self, 0) : 1;
}

static void size_reducing_subgroups(const chooser *self, ig_subgroups *subgroups) {
    if (lanes_are_rows(self)) {
        grow_across_rows(self, subgroups, subgroups->length,
                         is_latency_bound(self) ? SECTOR_WORDS : IG_WARP);
        return;
    }
    while (subgroups->size < IG_BLOCK && subgroups->size < subgroups->length &&
           (subgroups->size * MEMBER_VECTORS < subgroups->length ||
            subgroups->size * self->grid->lanes < IG_WARP ||
            (subgroups->size < LINE_VECTORS && self->kernel->access_count >= MANY_LOADS) ||
            subgroups->rows * subgroups->size < saturating_threads(self)))
        subgroups->size *= 2;
}

/* It must visit each row once, and store nothing before that, since both launches run the stages
 * that come before. */
static bool can_cut_rows(const ig_kernel *kernel) {
    int visits = 0;
    for (const ig_stage *stage = kernel->stages; stage < kernel->stages + kernel->stage_count;
         stage++) {
        visits += stage->per_point;
        for (int i = 0; i < stage->count && visits == 0; i++)
            if (kernel->instructions[stage->instructions[i]].op == IG_OP_STORE) return false;
    }
    return visits == 1 &&
           (ig_kernel_has(kernel, IG_OP_REDUCE) || ig_kernel_has(kernel, IG_OP_ARG_REDUCE));
}

static void schedule_reduce(const chooser *self) {
    ig_grid *grid = self->grid;
    grid->lanes = choose_reducing_lanes(self);
    fit_lanes_to_stores(self);
    ig_subgroups *first = &grid->subgroups;
    *first = single_threads(self);
    size_reducing_subgroups(self, first);
    if (first->length > first->size && self->kernel->instruction_count <= LIGHT_KERNEL)
        grid->depth = grid->lanes > 1 ? 2 : LIGHT_DEPTH;
    int64_t each = first->length / first->size;
    int64_t parts = ig_lesser(self->target->compute_units * REDUCING_BLOCKS / ig_row_blocks(first),
                              each / (MEMBER_VECTORS / 2));
    if (parts <= 1 || each <= 2 * MEMBER_VECTORS || !can_cut_rows(self->kernel)) return;
    first->parts = parts;
    grid->merging = (ig_subgroups){.rows = first->rows, .length = parts, .size = 1, .parts = 1};
    size_reducing_subgroups(self, &grid->merging);
    /* The partial totals are in the cache, where few loads in a row matter more than coalescing. */
    if (lanes_are_rows(self)) grow_across_rows(self, &grid->merging, parts / MEMBER_VECTORS, 1);
}

/* A subgroup scans a row in rounds of `depth` vectors for each member. */
static void cut_scanned_rows(const chooser *self, const ig_instruction *scan) {
    ig_grid *grid = self->grid;
    ig_subgroups *subgroups = &grid->subgroups;
    int64_t round = subgroups->size * grid->depth, rounds = ig_divide_up(subgroups->length, round);
    int64_t blocks = ig_row_blocks(subgroups), units = self->target->compute_units;
    grid->part_length = rounds * round;
    if (rounds <= FEW_ROUNDS || blocks >= 2 * units) return;
    /* Timing decides how a look-back associates its terms, which would show in floats. */
    subgroups->looks_back =
        self->target->forward_progress && !ig_is_float(scan->dtype) && !lanes_are_rows(self);
    grid->part_length = round;
    if (!subgroups->looks_back) grid->part_length *= ig_divide_up(rounds, 8 * units / blocks);
    subgroups->parts = ig_divide_up(subgroups->length, grid->part_length);
}

static void schedule_scan(const chooser *self) {
    const ig_instruction *scan = ig_find_instruction(self->kernel, IG_OP_SCAN);
    ig_grid *grid = self->grid;
    grid->lanes = choose_lanes(self, LAUNCH_BOUND_POINTS);
    fit_lanes_to_stores(self);
    ig_subgroups *subgroups = &grid->subgroups;
    *subgroups = single_threads(self);
    int64_t held = ig_lesser(MOST_HELD, MOST_SCAN_UNROLLED / self->kernel->instruction_count);
    if (ig_multiplies_floats(scan->combine, scan->dtype))
        held = ig_lesser(held, MOST_HELD_PRODUCTS);
    if (subgroups->length >= (lanes_are_rows(self) ? 8 * MOST_SCAN_DEPTH : IG_BLOCK))
        grid->depth = MOST_SCAN_DEPTH;
    while (grid->depth > 1 && grid->depth * grid->lanes > held) grid->depth /= 2;
    int64_t members = ig_divide_up(subgroups->length, grid->depth);
    if (lanes_are_rows(self))
        grow_across_rows(self, subgroups, members, LINE_VECTORS);
    else
        subgroups->size = 1 << ig_log2_up(ig_lesser(members, IG_BLOCK));
    cut_scanned_rows(self, scan);
}

/* `count` is a target's elements, and `room` the bins that shared memory has for each target. */
static ig_scatter_method choose_method(const chooser *self, const ig_instruction *scatter,
                                       int64_t count, int64_t room) {
    const ig_gpu_target *target = self->target;
    ig_op combine = scatter->combine;
    int64_t length = ig_kernel_points(self->kernel, self->kernel->row_axes);
    bool is_float = ig_is_float(scatter->dtype), is_short = length <= SERIAL_ROW;
    bool rows_suffice = self->points / length >= saturating_threads(self);
    bool countable = !is_short && length <= UINT32_MAX;
    if (combine == IG_OP_STORE) return countable ? IG_SCATTER_PRIORITY : IG_SCATTER_SERIAL;
    if (is_float && combine == IG_OP_ADD && countable && target->doubles && target->wide_atomics &&
        (!rows_suffice || ig_may_drift(combine, scatter->dtype, length)))
        return IG_SCATTER_FIXED_POINT;
    if ((is_float && (combine == IG_OP_ADD || combine == IG_OP_MUL)) ||
        (is_short && rows_suffice) || (ig_width(scatter->dtype) == 8 && !target->wide_atomics))
        return IG_SCATTER_SERIAL;
    bool has_many =
        self->points >= ig_larger(saturating_threads(self), 8 * UPDATES_PER_BIN * count);
    if (combine != IG_OP_MUL && !is_float && count <= room && !is_short && has_many)
        return IG_SCATTER_BINNED;
    return IG_SCATTER_ATOMIC;
}

static void size_bins(const chooser *self, int64_t count, int64_t room) {
    ig_scatter_grid *bins = &self->grid->scatter;
    int64_t vectors = ig_count_vectors(self->kernel, self->grid, ~0U);
    bins->blocks =
        ig_lesser(self->target->compute_units * BINNING_BLOCKS, ig_divide_up(vectors, IG_BLOCK));
    bins->blocks = ig_lesser(bins->blocks, self->points / (count * UPDATES_PER_BIN));
    int64_t most = ig_lesser(room, self->points / bins->blocks / UPDATES_PER_BIN);
    while (1 << bins->replica_bits < IG_WARP && count << (bins->replica_bits + 1) <= most)
        bins->replica_bits++;
}

static void schedule_scatter(const chooser *self, const ig_buffer *buffers) {
    const ig_instruction *scatter = ig_find_instruction(self->kernel, IG_OP_SCATTER);
    ig_grid *grid = self->grid;
    grid->scatter.small_sums = scatter->combine == IG_OP_ADD;
    for (int i = 0; i < self->kernel->instruction_count; i++) {
        const ig_instruction *sink = &self->kernel->instructions[i];
        if (sink->op != IG_OP_SCATTER) continue;
        ig_interval updates = self->kernel->instructions[sink->operands[1]].range;
        grid->scatter.small_sums &= updates.low >= 0 && updates.high <= UINT32_MAX / self->points;
        grid->scatter.targets++;
    }
    int64_t count = buffers[self->kernel->accesses[scatter->access].buffer].count;
    int64_t room = IG_BIN_BYTES / grid->scatter.targets /
                   (grid->scatter.small_sums ? 4 : ig_larger(ig_width(scatter->dtype), 4));
    ig_scatter_method method = grid->scatter.method = choose_method(self, scatter, count, room);
    /* Where neighbouring points have neighbouring targets, threads of one lane coalesce. */
    bool coalesces = ig_is_near(map_of(self, scatter)->strides[self->last]);
    if (method == IG_SCATTER_BINNED ||
        (!coalesces && (method == IG_SCATTER_ATOMIC || method == IG_SCATTER_PRIORITY)))
        grid->lanes = choose_lanes(self, saturating_threads(self));
    if (method == IG_SCATTER_BINNED) size_bins(self, count, room);
    if (method == IG_SCATTER_SERIAL) grid->subgroups = single_threads(self);
}

/* Together they must still fit the bins; or, if one alone would not, a quarter of the cache, as the
 * kernel may need the rest for tables of its own. */
bool ig_gpu_joins_scatters(const ig_gpu_target *target, int scatters, int64_t count, int width) {
    if (count <= IG_BIN_BYTES / 4) return scatters * count * ig_larger(width, 4) <= IG_BIN_BYTES;
    return scatters * count * width <= target->cache_bytes / 4;
}

/* Atomics that miss the cache are several times slower than reading the updates again. So where
 * they are many and scattered, and reach a few times what it holds, each pass fills half of it. */
int64_t ig_scatter_passes(const ig_gpu_target *target, const ig_kernel *kernel, int64_t reach) {
    const ig_instruction *scatter = ig_find_instruction(kernel, IG_OP_SCATTER);
    int64_t cache = target->cache_bytes, passes = cache ? ig_divide_up(reach, cache / 2) : 1;
    bool many =
        ig_kernel_points(kernel, kernel->row_axes) >= kernel->accesses[scatter->access].limit / 2;
    bool scattered = kernel->instructions[scatter->operands[0]].varies >> (kernel->rank - 1) & 1;
    return many && scattered && passes > 1 && passes <= MOST_PASSES ? passes : 1;
}

static chooser begin(const ig_target *target, const ig_kernel *kernel, ig_grid *grid) {
    *grid = (ig_grid){.lanes = 1, .depth = 1, .aligned_store = IG_NONE, .tile.axis = IG_NONE};
    return (chooser){.target = &target->gpu,
                     .kernel = kernel,
                     .last = kernel->rank - 1,
                     .points = ig_kernel_points(kernel, ~0U),
                     .grid = grid};
}

void ig_choose_member_grid(const ig_target *target, const ig_kernel *kernel, bool is_output,
                           ig_grid *grid) {
    chooser self = begin(target, kernel, grid);
    self.is_member = true;
    grid->lanes = choose_lanes(&self, 0);
    if (!is_output) return;
    grid->aligned_store = misaligned_store(&self);
    fit_lanes_to_stores(&self);
}

const ig_grid *ig_choose_grid(const ig_plan *plan, const ig_kernel *kernel, ig_grid *grid) {
    chooser self = begin(&plan->target, kernel, grid);
    switch (kernel->kind) {
    case IG_KERNEL_MAP: schedule_map(&self); break;
    case IG_KERNEL_REDUCE: schedule_reduce(&self); break;
    case IG_KERNEL_SCAN: schedule_scan(&self); break;
    case IG_KERNEL_SCATTER: schedule_scatter(&self, plan->buffers); break;
    }
    return grid;
}
