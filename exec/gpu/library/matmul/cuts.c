#include "exec/gpu/library/matmul/cuts.h"

enum {
    MOST_PART_DEPTH = 1 << 30,
    MOST_JOBS = 8, /* of a unit; with more, cutting the depth gains little */
    /* The launch that adds the parts: its nanoseconds, and the bytes that a unit reads in each. */
    ADDING_TIME = 2500,
    ADDING_RATE = 20,
};

static double estimate(const ig_product *product, const ig_tile_offer *tile, int64_t parts) {
    int units = product->builder->traits->units;
    double turns =
        (double)ig_divide_up(parts * ig_count_tiles(product, tile->rows, tile->columns), units);
    double steps = (double)ig_divide_up(product->depth, parts * tile->step);
    double time =
        steps * (tile->lone_step_time + (turns - 1) * tile->step_time) + turns * tile->job_time;
    if (parts == 1) return time;
    double bytes = (double)ig_count_tiles(product, 1, 1) * ig_width(product->dtype);
    return time + ADDING_TIME + (double)(parts + 1) * bytes / (ADDING_RATE * units);
}

bool ig_consider_tile(const ig_product *product, ig_tile_offer tile, ig_cut *best) {
    int64_t tiles = ig_count_tiles(product, tile.rows, tile.columns);
    int64_t least = ig_divide_up(product->depth, MOST_PART_DEPTH);
    int64_t most =
        ig_lesser(MOST_JOBS * product->builder->traits->units / tiles, product->depth / tile.step);
    bool is_better = false;
    for (int64_t parts = least; parts <= ig_larger(least, most); parts += 1 + parts / 16) {
        double time = estimate(product, &tile, parts);
        if (best->parts && time >= best->time) continue;
        *best = (ig_cut){tile, parts, time};
        is_better = true;
    }
    return is_better;
}

ig_jobs ig_jobs_of(const ig_product *product, const ig_cut *cut) {
    const ig_tile_offer *tile = &cut->tile;
    return ig_cut_product(product, tile->rows, tile->columns,
                          cut->parts * ig_count_tiles(product, tile->rows, tile->columns),
                          tile->step);
}
