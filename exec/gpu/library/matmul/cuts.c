#include "exec/gpu/library/matmul/cuts.h"

enum {
    MOST_PART_DEPTH = 1 << 30,
    MOST_JOBS = 8, /* of a unit; with more, cutting the depth gains little */
    /* The launch that adds the parts: its nanoseconds, and the bytes that a unit reads in each. */
    ADDING_TIME = 2500,
    ADDING_RATE = 20,
    BAND_TIME = 6000,    /* for a second launch to start, and to fill the units */
    BAND_ROWS = 128,     /* a multiple of every tile's */
    MOST_BAND_TILES = 8, /* down the second band */
};

/* The share of the time that must be beaten, for two bands to be worth compiling. */
static const double BAND_SHARE = 0.96;

static double estimate(const ig_product *product, const ig_tile_offer *tile, int64_t parts) {
    int units = product->builder->traits->units;
    int64_t jobs = ig_divide_up(parts * ig_count_tiles(product, tile->rows, tile->columns), units);
    double turns = (double)(tile->goes_in_pairs && jobs > 1 ? jobs + jobs % 2 : jobs);
    double steps = (double)ig_divide_up(product->depth, parts * tile->step);
    double time =
        steps * (tile->lone_step_time + (turns - 1) * tile->step_time) + turns * tile->job_time;
    if (parts == 1) return time;
    double bytes = (double)ig_count_tiles(product, 1, 1) * ig_width(product->dtype);
    return time + (double)ADDING_TIME + (double)(parts + 1) * bytes / (ADDING_RATE * units);
}

void ig_consider_tile(const ig_product *product, ig_tile_offer tile, int choice, ig_cut *best) {
    int64_t tiles = ig_count_tiles(product, tile.rows, tile.columns);
    int64_t least = ig_divide_up(product->depth, MOST_PART_DEPTH);
    int64_t most =
        ig_lesser(MOST_JOBS * product->builder->traits->units / tiles, product->depth / tile.step);
    for (int64_t parts = least; parts <= ig_larger(least, most); parts += 1 + parts / 16) {
        double time = estimate(product, &tile, parts);
        if (!best->parts || time < best->time) *best = (ig_cut){tile, choice, parts, time};
    }
}

static ig_band band_of(const ig_product *product, int64_t first, int64_t end,
                       ig_cut choose(const ig_product *)) {
    ig_band band = {.product = *product};
    band.product.left.outer = end - first;
    band.product.left.offset += first * product->left.outer_stride;
    band.product.result_offset = first * product->right.outer;
    band.cut = choose(&band.product);
    return band;
}

/* The results of a batch, and the planes of a packed integer, are spaced by their rows. */
int ig_cut_bands(const ig_product *product, ig_cut choose(const ig_product *), ig_band bands[2]) {
    int64_t rows = product->left.outer;
    bands[0] = band_of(product, 0, rows, choose);
    double time = BAND_SHARE * bands[0].cut.time - (double)BAND_TIME;
    if (product->batches > 1 || !ig_is_float(product->dtype) || time < (double)BAND_TIME) return 1;
    int count = 1;
    int64_t last = (rows - 1) / BAND_ROWS;
    for (int64_t at = last; at > ig_larger(0, last - MOST_BAND_TILES); at--) {
        ig_band head = band_of(product, 0, at * BAND_ROWS, choose);
        ig_band tail = band_of(product, at * BAND_ROWS, rows, choose);
        if (head.cut.time + tail.cut.time >= time) continue;
        time = head.cut.time + tail.cut.time;
        bands[0] = head, bands[1] = tail, count = 2;
    }
    return count;
}

ig_jobs ig_jobs_of(const ig_band *band) {
    const ig_tile_offer *tile = &band->cut.tile;
    int64_t tiles = ig_count_tiles(&band->product, tile->rows, tile->columns);
    return ig_cut_product(&band->product, tile->rows, tile->columns, band->cut.parts * tiles,
                          tile->step);
}
