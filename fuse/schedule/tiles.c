#include "fuse/schedule/tiles.h"

#include <math.h>
#include <stdlib.h>

#include "fuse/schedule/axes.h"
#include "fuse/schedule/short_axes.h"

static int64_t size_of(const ig_kernel *kernel, int axis) {
    return axis == IG_NO_AXIS ? 1 : kernel->sizes[axis];
}

static int axis_before(const ig_kernel *kernel, int axis) {
    return ig_last_axis(ig_long_axes(kernel) & ((1U << axis) - 1));
}

/* The fastest axis that fills a tile of rows this wide, or else the longest. */
static int filling_axis(const ig_kernel *kernel, unsigned axes, int64_t width) {
    int best = ig_last_axis(axes);
    for (int axis = IG_MAX_AXES - 1; axis >= 0 && width * size_of(kernel, best) < IG_FEWEST_LANES;
         axis--)
        if (axes >> axis & 1 && kernel->sizes[axis] > kernel->sizes[best]) best = axis;
    return best;
}

/* The axis among `axes` along which some operand is dense that jumps along `inner`, and the width
 * of its elements; or IG_NO_AXIS. */
static int transposed_axis(const ig_kernel *kernel, unsigned axes, int inner, int *width) {
    for (int number = 0; number < kernel->instruction_count; number++) {
        const ig_instruction *instruction = &kernel->instructions[number];
        ig_op op = instruction->op;
        if ((op != IG_OP_LOAD && op != IG_OP_STORE && op != IG_OP_GATHER) ||
            ig_is_near(kernel->accesses[instruction->access].map.strides[inner]))
            continue;
        int axis = ig_transposed_axis(kernel, instruction, axes, inner);
        *width = ig_width(instruction->dtype);
        if (axis != IG_NONE) return axis;
    }
    return IG_NO_AXIS;
}

/* The row stride of the first load that has short gaps between its rows, else the width. */
static int64_t choose_pitch(const ig_kernel *kernel, const ig_tiling *tiling) {
    int64_t pitch = tiling->width;
    int balance = 0;
    for (int number = 0; number < kernel->instruction_count; number++) {
        const ig_instruction *instruction = &kernel->instructions[number];
        if (instruction->op != IG_OP_LOAD && instruction->op != IG_OP_STORE) continue;
        const int64_t *strides = kernel->accesses[instruction->access].map.strides;
        int64_t row = strides[tiling->outer];
        if (strides[tiling->inner] != 1 || row < tiling->width || row > tiling->width * 3 / 2)
            continue;
        if (pitch == tiling->width && instruction->op == IG_OP_LOAD) pitch = row;
        balance += row == tiling->width ? -1 : row == pitch;
    }
    return balance > 0 ? pitch : tiling->width;
}

/* Whether some load would be used in place a row at a time, but copied in a tile of several. What
 * is only stored is copied either way. */
static bool has_loose_rows(const ig_kernel *kernel, const ig_tiling *tiling) {
    for (int number = 0; number < kernel->instruction_count; number++) {
        const ig_instruction *instruction = &kernel->instructions[number];
        for (int k = 0;
             k < 3 && instruction->operands[k] != IG_NONE && instruction->op != IG_OP_STORE; k++) {
            const ig_instruction *load = &kernel->instructions[instruction->operands[k]];
            if (load->op != IG_OP_LOAD) continue;
            const int64_t *strides = kernel->accesses[load->access].map.strides;
            if (strides[tiling->inner] == 1 && strides[tiling->outer] != tiling->pitch) return true;
        }
    }
    return false;
}

/* The extent, a multiple of `unit` near `wanted`, that cuts `size` most evenly. */
static int64_t even_extent(int64_t size, int64_t wanted, int64_t unit) {
    if (wanted >= size) return size;
    int64_t pieces = ig_divide_up(size, ig_larger(wanted, 1));
    return ig_lesser(size, ig_round_up(ig_divide_up(size, pieces), unit));
}

/* A tile of whole short rows, each of which lies across it. */
static ig_tiling tile_across(const ig_kernel *kernel, int before, int last, int64_t lanes) {
    int64_t rows = kernel->sizes[last];
    int64_t widest = ig_larger(ig_align_down(lanes / rows, IG_LANE_MULTIPLE), IG_LANE_MULTIPLE);
    int64_t width = even_extent(kernel->sizes[before], widest, IG_LANE_MULTIPLE);
    return (ig_tiling){
        .inner = before, .outer = last, .width = width, .rows = rows, .pitch = width};
}

/* Totals of float products cost more to load and store than to multiply, so tiles should be tall.
 */
static bool multiplies_across(const ig_kernel *kernel, int axis) {
    for (int number = 0; number < kernel->instruction_count; number++) {
        const ig_instruction *instruction = &kernel->instructions[number];
        if (ig_accumulates(instruction->op) &&
            ig_multiplies_floats(instruction->combine, instruction->dtype))
            return !ig_is_row_axis(kernel, axis);
    }
    return false;
}

/* Sizes a tile whose axes are chosen. `element` is the width of an operand that it transposes along
 * its outer axis, or 0. */
static void size_tile(const ig_kernel *kernel, ig_tiling *tiling, int64_t lanes, int element,
                      int64_t fewest_rows) {
    int64_t width = kernel->sizes[tiling->inner], rows = size_of(kernel, tiling->outer),
            widest = lanes;
    if (element) {
        int64_t run = ig_lesser(IG_TRANSPOSED_BYTES / element, IG_LONG_AXIS);
        widest = ig_larger(IG_LANE_MULTIPLE, lanes / ig_lesser(rows, run));
        /* A square tile is up to 1.4x quicker, even at four times what L1 holds. */
        if (kernel->kind == IG_KERNEL_MAP)
            fewest_rows = ig_lesser(4 * lanes / IG_LANE_MULTIPLE, IG_LANE_MULTIPLE);
    }
    if (multiplies_across(kernel, tiling->inner)) widest = ig_lesser(widest, IG_FEWEST_LANES);
    tiling->pitch = tiling->width = even_extent(width, widest, IG_LANE_MULTIPLE);
    /* Short rows are folded as one long row, if there are no gaps between them. */
    bool folds_rows = ig_is_row_axis(kernel, tiling->inner) && width < IG_LONG_AXIS;
    if (tiling->width == width && rows > 1 && 2 * width <= lanes && !folds_rows)
        tiling->pitch = choose_pitch(kernel, tiling);
    tiling->rows = ig_larger(lanes / tiling->pitch, fewest_rows);
    /* A multiple of IG_LANE_MULTIPLE lanes lets results be computed straight into memory. */
    int64_t unit = IG_LANE_MULTIPLE >> __builtin_ctzll((uint64_t)tiling->pitch | IG_LANE_MULTIPLE);
    if (tiling->rows >= unit) tiling->rows = ig_align_down(tiling->rows, unit);
    tiling->rows = ig_lesser(tiling->rows, rows);
    if (kernel->kind == IG_KERNEL_MAP && tiling->rows > 1 && tiling->width == width &&
        width >= IG_LONG_ROW && has_loose_rows(kernel, tiling))
        tiling->rows = 1;
}

/* Whether the tile's two axes are a whole row of floats, which emitted code can then sum. */
static bool holds_float_sum(const ig_kernel *kernel, const ig_tiling *tiling) {
    return kernel->kind == IG_KERNEL_REDUCE && ig_depends_on_order(kernel) &&
           kernel->row_axes == (1U << tiling->inner | 1U << tiling->outer) &&
           ig_summed_lanes(kernel->sizes[tiling->outer], kernel->sizes[tiling->inner],
                           sizeof(float));
}

/* A tile of about `lanes` points. It lies along the last axis and the one before, unless the last
 * is short or an operand is transposed. */
static ig_tiling choose_tile(const ig_kernel *kernel, int64_t lanes) {
    int last = ig_last_axis(ig_long_axes(kernel)), before = axis_before(kernel, last);
    unsigned axes = ig_long_axes(kernel) & ~(1U << last);
    int across = kernel->kind == IG_KERNEL_SCATTER && size_of(kernel, before) < IG_LONG_AXIS
                     ? filling_axis(kernel, axes & kernel->row_axes, 1)
                     : before;
    if (across != IG_NO_AXIS && ig_tiles_across(kernel, across, last))
        return tile_across(kernel, across, last, lanes);
    int element = 0, transposed = transposed_axis(kernel, axes, last, &element);
    bool transposes = transposed != IG_NO_AXIS;
    ig_tiling tiling = {.inner = last, .outer = transposes ? transposed : before};
    if (transposes && transposed != before && ig_transposes_across(kernel, before, last))
        tiling.inner = before;
    int64_t width = kernel->sizes[tiling.inner];
    if (width * size_of(kernel, tiling.outer) < IG_FEWEST_LANES &&
        !holds_float_sum(kernel, &tiling))
        tiling.outer = filling_axis(kernel, axes & ~(1U << tiling.inner), width);
    size_tile(kernel, &tiling, lanes, transposes && tiling.outer == transposed ? element : 0,
              transposes ? IG_SHORT_AXIS : 1);
    return tiling;
}

static int64_t box_points(const ig_schedule *schedule, unsigned axes) {
    int64_t points = 1;
    for (axes &= (1U << IG_MAX_AXES) - 1; axes; axes &= axes - 1)
        points *= schedule->box[__builtin_ctz(axes)];
    return points;
}

static int64_t box_count(const ig_kernel *kernel, const ig_schedule *schedule, unsigned axes) {
    int64_t count = 1;
    for (int axis = 0; axis < kernel->rank; axis++)
        if (axes >> axis & 1 && schedule->box[axis] < kernel->sizes[axis])
            count *= ig_divide_up(kernel->sizes[axis], schedule->box[axis]);
    return count;
}

/* Grows the box along `axes`, fastest first, until it has about `points` over those axes. */
static void grow_box(const ig_kernel *kernel, ig_schedule *schedule, unsigned axes,
                     int64_t points) {
    for (int axis = IG_MAX_AXES - 1; axis >= 0; axis--) {
        int64_t unit = schedule->box[axis];
        if (axis >= kernel->rank || !(axes >> axis & 1) || unit >= kernel->sizes[axis]) continue;
        int64_t wanted = points / box_points(schedule, axes & ~(1U << axis));
        if (wanted > unit) schedule->box[axis] = even_extent(kernel->sizes[axis], wanted, unit);
    }
}

/* The outer axes along which a load that is too large for L2 reads the same elements again, or
 * other channels of the same pixels. A box that spans them reads those from memory once. */
static unsigned reuse_axes(const ig_kernel *kernel, ig_caches caches) {
    unsigned axes = 0;
    for (int number = 0; number < kernel->instruction_count; number++) {
        const ig_instruction *instruction = &kernel->instructions[number];
        if (instruction->op != IG_OP_LOAD ||
            ig_kernel_points(kernel, instruction->varies) * ig_width(instruction->dtype) <=
                IG_SCALED(ig_l2_bytes(caches)))
            continue;
        axes |= (instruction->varies & -instruction->varies) - 1;
        for (int axis = 0; axis < kernel->rank - 1; axis++)
            if (kernel->sizes[axis] <= IG_TINY_AXIS &&
                llabs(kernel->accesses[instruction->access].map.strides[axis]) == 1)
                axes |= 1U << axis;
    }
    return axes;
}

/* The bytes of the scatters' targets if it pays to keep `copies` of them, and otherwise 0. */
static int64_t bin_bytes(const ig_plan *plan, const ig_kernel *kernel, ig_caches caches,
                         int copies) {
    int64_t bytes = 0;
    for (int number = 0; number < kernel->instruction_count; number++) {
        const ig_instruction *instruction = &kernel->instructions[number];
        if (instruction->op != IG_OP_SCATTER) continue;
        const ig_buffer *target = &plan->buffers[kernel->accesses[instruction->access].buffer];
        if (instruction->combine == IG_OP_STORE ||
            (instruction->combine == IG_OP_ADD && instruction->dtype == IG_F32) ||
            target->count * ig_width(target->dtype) > ig_most_bin_bytes(caches) ||
            target->count * copies > ig_kernel_points(kernel, ~0U))
            return 0;
        bytes += target->count * ig_width(target->dtype);
    }
    return bytes;
}

/* How many parts a sum of floats has. Each has bins of its own, whatever the threads. */
static int64_t ordered_parts(const ig_plan *plan, const ig_kernel *kernel) {
    int parts = ig_nominal_cpu.threads;
    while (parts > 1 &&
           !bin_bytes(plan, kernel, ig_nominal_cpu.caches, parts * IG_UPDATES_PER_PART))
        parts /= 2;
    return parts;
}

static bool revisits_rows(const ig_kernel *kernel) {
    for (int stage = 1; stage < kernel->stage_count; stage++)
        if (kernel->stages[stage].per_point) return true;
    return false;
}

static ig_split_kind possible_split(const ig_plan *plan, const ig_kernel *kernel, int threads) {
    switch (kernel->kind) {
    case IG_KERNEL_REDUCE: return revisits_rows(kernel) ? IG_SPLIT_NONE : IG_SPLIT_PARTIALS;
    case IG_KERNEL_SCAN: return ig_depends_on_order(kernel) ? IG_SPLIT_NONE : IG_SPLIT_CHAINED;
    case IG_KERNEL_SCATTER:
        if (ig_depends_on_order(kernel))
            return ordered_parts(plan, kernel) > 1 ? IG_SPLIT_ORDERED_BINS : IG_SPLIT_NONE;
        return bin_bytes(plan, kernel, plan->target.caches, threads) ? IG_SPLIT_BINS
                                                                     : IG_SPLIT_NONE;
    default: return IG_SPLIT_NONE;
    }
}

/* Threads that scatter pieces of the same rows fight over the cache lines at their ends. */
static int64_t narrowest_columns(const ig_kernel *kernel, int axis) {
    for (int number = 0; number < kernel->instruction_count; number++) {
        const ig_instruction *instruction = &kernel->instructions[number];
        if (instruction->op == IG_OP_SCATTER &&
            !(kernel->instructions[instruction->operands[0]].varies >> axis & 1))
            return IG_SHORTEST_SCATTERED / ig_width(instruction->dtype);
    }
    return IG_NARROWEST_COLUMNS;
}

/* Rows stay whole where there are enough of them for the threads. So do short ones, whose parts
 * would take as long to merge as to compute. */
static void box_rows(const ig_plan *plan, const ig_kernel *kernel, ig_caches caches,
                     int64_t task_points, ig_schedule *schedule) {
    ig_tiling *tiling = &schedule->tilings[true];
    unsigned rows = kernel->row_axes, inner = 1U << tiling->inner;
    int64_t threads = schedule->threads, row_points = ig_kernel_points(kernel, rows);
    bool may_split = threads > 1 && ((!schedule->cut_axes && row_points > IG_SHORT_AXIS) ||
                                     ig_depends_on_order(kernel));
    ig_split_kind split =
        may_split ? possible_split(plan, kernel, schedule->threads) : IG_SPLIT_NONE;
    bool revisits = revisits_rows(kernel);
    if (!(rows & inner) && split && split != IG_SPLIT_CHAINED) {
        grow_box(kernel, schedule, inner, ig_l1_points(caches));
    } else if (!(rows & inner)) {
        int64_t shares = ig_divide_up(threads, box_count(kernel, schedule, ~rows & ~inner));
        int64_t columns =
            ig_lesser(ig_divide_up(kernel->sizes[tiling->inner], shares), ig_l1_points(caches));
        if (revisits) columns = ig_lesser(columns, ig_l2_points(caches) / row_points);
        columns = even_extent(kernel->sizes[tiling->inner],
                              ig_larger(columns, narrowest_columns(kernel, tiling->inner)),
                              IG_LANE_MULTIPLE);
        if (columns < tiling->width) tiling->pitch = tiling->width = columns;
        schedule->box[tiling->inner] = columns;
    }
    int64_t boxes = box_count(kernel, schedule, ~rows), part_points = row_points;
    if (split == IG_SPLIT_CHAINED && boxes < threads)
        part_points = ig_l2_points(caches) / box_points(schedule, ~rows);
    else if (split == IG_SPLIT_ORDERED_BINS && boxes == 1)
        part_points = ig_divide_up(row_points, ig_lesser(ordered_parts(plan, kernel), threads));
    else if ((split == IG_SPLIT_PARTIALS || split == IG_SPLIT_BINS) &&
             boxes < threads * IG_PARTS_PER_THREAD)
        part_points = ig_larger(task_points / box_points(schedule, ~rows),
                                ig_divide_up(row_points * boxes, threads * IG_PARTS_PER_THREAD));
    grow_box(kernel, schedule, rows, part_points);
    schedule->parts = box_count(kernel, schedule, rows);
    schedule->split = schedule->parts > 1 ? split : IG_SPLIT_NONE;
    if (revisits) task_points = ig_lesser(task_points, ig_l1_points(caches));
    int64_t kept_points = ig_lesser(task_points / box_points(schedule, rows), ig_l1_points(caches));
    grow_box(kernel, schedule, reuse_axes(kernel, caches) & ~rows,
             kept_points / box_points(schedule, ~rows));
    grow_box(kernel, schedule, ~rows, kept_points);
}

/* Row values lie densest along the tile's kept axis, and per-row stages run along that too. */
static void lay_out_rows(const ig_kernel *kernel, ig_schedule *schedule, int64_t lanes) {
    const ig_tiling *points = &schedule->tilings[true];
    unsigned kept = ig_long_axes(kernel) & ~kernel->row_axes;
    int inner = kept >> points->inner & 1   ? points->inner
                : kept >> points->outer & 1 ? points->outer
                                            : ig_last_axis(kept);
    kept &= ~(1U << inner);
    schedule->kept_strides[inner] = inner != IG_NO_AXIS;
    schedule->kept_points = schedule->box[inner];
    for (int axis = IG_MAX_AXES - 1; axis >= 0; axis--) {
        if (!(kept >> axis & 1)) continue;
        schedule->kept_strides[axis] = schedule->kept_points;
        schedule->kept_points *= schedule->box[axis];
    }
    ig_tiling *tiling = &schedule->tilings[false];
    *tiling = (ig_tiling){.inner = inner, .outer = ig_last_axis(kept)};
    tiling->pitch = tiling->width = ig_lesser(schedule->box[inner], lanes);
    tiling->rows = ig_lesser(schedule->box[tiling->outer], lanes / tiling->width);
}

/* Equal indices make each update wait for the last, unless they go to several copies in turn. A
 * target far larger than L1 waits for the cache anyway. */
static void choose_replicas(const ig_plan *plan, const ig_kernel *kernel, ig_schedule *schedule) {
    bool is_ordered = ig_depends_on_order(kernel);
    ig_caches caches = is_ordered ? ig_nominal_cpu.caches : plan->target.caches;
    int64_t bytes =
        bin_bytes(plan, kernel, caches, IG_REPLICAS * IG_UPDATES_PER_REPLICA * schedule->threads);
    if (!bytes || bytes > 2 * ig_l1_bytes(caches) || (is_ordered && !schedule->split) ||
        !ig_is_row_axis(kernel, schedule->tilings[true].inner))
        return;
    if (!is_ordered) schedule->split = IG_SPLIT_BINS;
    schedule->replicas = IG_REPLICAS;
}

/* Where a target is too large for bins, each thread goes through all the updates, and makes those
 * in its own share of the target. They keep their order, so this suits stores and floats too. */
static void choose_shares(const ig_plan *plan, const ig_kernel *kernel, int64_t threads,
                          ig_schedule *schedule) {
    const ig_instruction *scatter = ig_find_instruction(kernel, IG_OP_SCATTER);
    const ig_access *target = &kernel->accesses[scatter->access];
    int inner = schedule->tilings[true].inner;
    int64_t bytes = plan->buffers[target->buffer].count * ig_width(scatter->dtype);
    int64_t shares = ig_lesser(threads / schedule->kept_boxes, IG_MOST_SHARES);
    if (schedule->split || shares < 2 || bytes <= IG_SCALED(plan->target.caches.l2) ||
        (target->map.strides[inner] &&
         !ig_scatters_rows(kernel, &schedule->tilings[true], scatter)))
        return;
    schedule->shares = (int)shares;
    schedule->threads = (int)(shares * schedule->kept_boxes);
}

/* The width of the elements if a kernel only gathers or scatters long dense rows, and otherwise 0.
 * Its indices then take up one lane for each row, and should not make its tiles small. */
static int indexed_row_width(const ig_kernel *kernel) {
    int last = ig_last_axis(ig_long_axes(kernel)), width = 0;
    for (int number = 0; number < kernel->instruction_count; number++) {
        const ig_instruction *instruction = &kernel->instructions[number];
        if (!(instruction->varies >> last & 1)) continue;
        if (instruction->access == IG_NONE ||
            kernel->accesses[instruction->access].map.strides[last] != 1)
            return 0;
        if (instruction->op != IG_OP_GATHER && instruction->op != IG_OP_SCATTER) continue;
        if (kernel->instructions[instruction->operands[0]].varies >> last & 1) return 0;
        width = (int)ig_larger(width, ig_width(instruction->dtype));
    }
    return kernel->sizes[last] >= IG_LONG_AXIS ? width : 0;
}

static int64_t touched_elements(const ig_kernel *kernel, const ig_access *access) {
    return ig_kernel_points(kernel, access->limit ? ~0U : ig_map_axes(&access->map));
}

/* The bytes of the plan's memory that the kernel touches. */
static int64_t footprint(const ig_plan *plan, const ig_kernel *kernel) {
    int64_t bytes = 0;
    const ig_access *end = kernel->accesses + kernel->access_count;
    for (const ig_access *access = kernel->accesses; access < end; access++) {
        const ig_access *other = kernel->accesses;
        while (other->buffer != access->buffer) other++;
        if (other < access || access->buffer == IG_NONE) continue;
        int64_t elements = 0;
        for (; other < end; other++)
            if (other->buffer == access->buffer) elements += touched_elements(kernel, other);
        const ig_buffer *buffer = &plan->buffers[access->buffer];
        bytes += ig_lesser(buffer->count, elements) * ig_width(buffer->dtype);
    }
    return bytes;
}

static bool outgrows_cache(const ig_plan *plan, const ig_kernel *kernel) {
    int64_t cached = IG_SCALED(ig_cached_bytes(plan->target.caches));
    bool is_small = ig_kernel_points(kernel, ~0U) <= cached / (8 * (int64_t)IG_MAX_ACCESSES);
    return !is_small && footprint(plan, kernel) > cached;
}

/* Such a kernel needs no register, and where it skips most of each row, dispatch is all its
 * time. */
static bool reduces_bytes_in_place(const ig_kernel *kernel) {
    int last = ig_last_axis(ig_long_axes(kernel)), before = axis_before(kernel, last);
    int64_t width = kernel->sizes[last];
    if (kernel->kind != IG_KERNEL_REDUCE || revisits_rows(kernel) ||
        !ig_is_row_axis(kernel, last) || width < IG_FEWEST_LANES)
        return false;
    for (int k = 0; k < kernel->stages->count; k++) {
        const ig_instruction *instruction = &kernel->instructions[kernel->stages->instructions[k]];
        if (ig_is_reduction(instruction->op)) continue;
        if (instruction->op != IG_OP_LOAD || ig_width(instruction->dtype) > 1) return false;
        const int64_t *strides = kernel->accesses[instruction->access].map.strides;
        if (strides[last] != 1 ||
            (before != IG_NO_AXIS && (strides[before] < width || strides[before] > width * 3 / 2)))
            return false;
    }
    return true;
}

/* The most bytes that one lane has live at a time. */
static int live_bytes(const ig_kernel *kernel, int *last_uses) {
    for (int number = 0; number < kernel->instruction_count; number++) {
        const int *operands = kernel->instructions[number].operands;
        for (int k = 0; k < 3 && operands[k] != IG_NONE; k++) last_uses[operands[k]] = number;
    }
    int live = 0, most = 1;
    for (int number = 0; number < kernel->instruction_count; number++) {
        const ig_instruction *instruction = &kernel->instructions[number];
        if (!instruction->varies && instruction->op != IG_OP_REDUCE) continue;
        live += ig_width(instruction->dtype);
        if (live > most) most = live;
        for (int k = 0; k < 3 && instruction->operands[k] != IG_NONE; k++) {
            const ig_instruction *operand = &kernel->instructions[instruction->operands[k]];
            if (last_uses[instruction->operands[k]] != number || !operand->varies) continue;
            last_uses[instruction->operands[k]] = IG_NONE;
            live -= ig_width(operand->dtype);
        }
    }
    return most;
}

bool ig_has_far_table(const ig_plan *plan, const ig_kernel *kernel,
                      const ig_instruction *instruction) {
    if (kernel->rank > 1 || instruction->access == IG_NONE) return false;
    const ig_access *access = &kernel->accesses[instruction->access];
    return access->step == 1 && !access->map.strides[0] &&
           access->limit * ig_width(instruction->dtype) > ig_far_table_bytes(plan->target.caches);
}

/* The points in a tile whose live values fill L1. A word for each stands for the memory that it
 * reads and writes. */
static int64_t most_lanes(ig_planner *planner, const ig_kernel *kernel) {
    if (reduces_bytes_in_place(kernel)) return IG_IN_PLACE_LANES;
    int64_t bytes = indexed_row_width(kernel);
    if (!bytes)
        bytes = ig_larger(live_bytes(kernel, IG_SCRATCH(planner, int, kernel->instruction_count)),
                          sizeof(int32_t));
    /* A scatter's scalar loop hides misses of L1, and is up to 1.15x quicker in longer runs. */
    if (kernel->kind == IG_KERNEL_SCATTER) bytes = ig_lesser(bytes, sizeof(int64_t));
    /* Prefetches stop at the end of a tile, and then take a whole miss to start again. */
    for (int number = 0; number < kernel->instruction_count; number++)
        if (ig_has_far_table(planner->plan, kernel, &kernel->instructions[number]))
            bytes = ig_lesser(bytes, sizeof(int32_t));
    return ig_larger(ig_power_below(ig_l1_bytes(planner->plan->target.caches) / bytes),
                     IG_FEWEST_LANES);
}

/* Whether tiles and boxes change a kernel's float roundings. A scan along one axis goes through it
 * in order, whatever they are, and so does a scatter that has no bins. */
static bool depends_on_schedule(const ig_plan *plan, const ig_kernel *kernel) {
    return ig_depends_on_order(kernel) &&
           (kernel->kind == IG_KERNEL_REDUCE || __builtin_popcount(kernel->row_axes) != 1 ||
            (kernel->kind == IG_KERNEL_SCATTER && ordered_parts(plan, kernel) > 1));
}

/* A gather that jumps through a large table along `inner` is likely to come back to the same cache
 * lines along `outer`. Returns how many lanes leave those in L1 until then, or INT64_MAX. A warp
 * seldom jumps at every lane, as a rotation by a right angle does. */
static int64_t gathered_width(const ig_kernel *kernel, ig_caches caches, int inner, int outer) {
    for (int number = 0; outer != IG_NO_AXIS && number < kernel->instruction_count; number++) {
        const ig_instruction *gather = &kernel->instructions[number];
        if (gather->op != IG_OP_GATHER) continue;
        const ig_access *access = &kernel->accesses[gather->access];
        int64_t stride = access->map.strides[outer];
        if (ig_operand_of(kernel, gather, 0)->varies >> inner & 1 && gather->varies >> outer & 1 &&
            llabs(stride) <= IG_NEAR_STRIDE &&
            access->limit * llabs(access->step) * ig_width(gather->dtype) > IG_SCALED(caches.l2))
            return stride ? IG_GATHERED_WIDTH : 8 * IG_GATHERED_WIDTH;
    }
    return INT64_MAX;
}

/* Limits the tile and the box of such a gather, and returns the axis along which the box should
 * grow instead, as a mask. */
static unsigned block_gathers(const ig_kernel *kernel, ig_caches caches, ig_schedule *schedule) {
    ig_tiling *tiling = &schedule->tilings[true];
    bool has_pixels = tiling->width <= IG_FEW_LANES && tiling->outer != IG_NO_AXIS;
    int inner = has_pixels ? tiling->outer : tiling->inner, outer = axis_before(kernel, inner);
    int64_t most = gathered_width(kernel, caches, inner, outer);
    if (most >= kernel->sizes[inner]) return 0;
    if (has_pixels)
        tiling->rows = ig_lesser(tiling->rows, most);
    else if (tiling->width > most)
        tiling->pitch = tiling->width = most;
    ig_tile_extents(tiling, schedule->box);
    schedule->box[inner] = even_extent(kernel->sizes[inner], most, schedule->box[inner]);
    return 1U << outer;
}

/* Chooses all that follows from the number of tasks and the most lanes in a tile. */
static void cut_into_tasks(const ig_plan *plan, const ig_kernel *kernel, ig_caches caches,
                           int64_t tasks, int64_t lanes, ig_schedule *schedule) {
    int64_t task_points = ig_divide_up(ig_kernel_points(kernel, ~0U), tasks);
    while (lanes > IG_FEWEST_LANES && lanes >= 2 * task_points) lanes /= 2;
    schedule->tilings[true] = choose_tile(kernel, lanes);
    ig_tile_extents(&schedule->tilings[true], schedule->box);
    if (kernel->kind == IG_KERNEL_MAP) {
        unsigned first = block_gathers(kernel, caches, schedule) | reuse_axes(kernel, caches);
        grow_box(kernel, schedule, first, task_points / box_points(schedule, ~0U));
        grow_box(kernel, schedule, ~0U, task_points);
    } else {
        box_rows(plan, kernel, caches, task_points, schedule);
        lay_out_rows(kernel, schedule, lanes);
    }
    schedule->kept_boxes = box_count(kernel, schedule, ~kernel->row_axes);
    schedule->threads = (int)ig_lesser(schedule->threads, schedule->kept_boxes * schedule->parts);
}

/* Starting tasks costs in proportion to their number, and the wait for the last one to their size,
 * so the best number grows as the root of the work. */
static int64_t count_tasks(double cycles, int threads) {
    int64_t best = ig_larger((int64_t)(2 * sqrt(cycles / (double)IG_TASK_CYCLES)), threads);
    return ig_affordable_tasks(cycles, ig_lesser(best, (int64_t)threads * IG_TASKS_PER_THREAD));
}

const ig_schedule *ig_schedule_kernel(ig_planner *planner, const ig_kernel *kernel, int threads,
                                      unsigned cut_axes) {
    const ig_plan *plan = planner->plan;
    bool is_nominal = depends_on_schedule(plan, kernel);
    const ig_target *cpu = is_nominal ? &ig_nominal_cpu : &plan->target;
    if (is_nominal) threads = cpu->threads;
    int64_t tasks =
        threads > 1 ? count_tasks(ig_kernel_cycles(kernel, cpu->vector_bytes), threads) : 1;
    if (is_nominal) tasks = ig_power_below(tasks); /* even for 2 or 4 threads too */

    ig_schedule *schedule = IG_KEPT(planner, ig_schedule, 1);
    *schedule = (ig_schedule){.threads = (int)ig_lesser(threads, tasks),
                              .parts = 1,
                              .replicas = 1,
                              .shares = 1,
                              .cut_axes = cut_axes,
                              .outgrows_cache = outgrows_cache(plan, kernel)};
    cut_into_tasks(plan, kernel, cpu->caches, tasks - tasks % schedule->threads,
                   is_nominal ? IG_FLOAT_SUM_LANES : most_lanes(planner, kernel), schedule);
    if (kernel->kind != IG_KERNEL_SCATTER || cut_axes) return schedule;
    choose_replicas(plan, kernel, schedule);
    choose_shares(plan, kernel, ig_lesser(plan->target.threads, tasks), schedule);
    return schedule;
}
