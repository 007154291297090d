/* Template: reduces each row of a tile of floats. */

IG_INLINE int64_t NAMED(fold_steps)(TOTAL *totals, const ELEMENT *row, int64_t c, int64_t width,
                                    int step) {
    for (; c + step <= width; c += step) {
#pragma omp simd
        for (int k = 0; k < step; k++) totals[k] = COMBINE(TOTAL, totals[k], row[c + k]);
    }
    return c;
}

IG_INLINE TOTAL NAMED(fold_in_lanes)(const ELEMENT *row, ig_tile_block block, int lanes) {
    TOTAL totals[IG_SUMMED_BYTES / sizeof(ELEMENT)];
    for (int k = 0; k < lanes; k++) totals[k] = IDENTITY;
    for (; block.rows > 0; block.rows--, row += block.pitch) {
        int64_t c = NAMED(fold_steps)(totals, row, 0, block.width, lanes);
#pragma GCC unroll 3
        for (int step = lanes; step > 1;)
            c = NAMED(fold_steps)(totals, row, c, block.width,
                                  step = (step + IG_TAIL_RATIO - 1) / IG_TAIL_RATIO);
    }
#pragma GCC unroll 16
    for (int half = lanes / 2; half > 0; half /= 2) {
#pragma omp simd
        for (int k = 0; k < half; k++) totals[k] = COMBINE(TOTAL, totals[k], totals[half + k]);
    }
    return totals[0];
}

/* The total of all the rows, in the order that lanes.h states. If it gives them no lanes, there
 * must be only one. */
static TOTAL NAMED(fold_rows)(const ELEMENT *row, int64_t rows, int64_t width, int64_t pitch) {
    enum { MOST = IG_SUMMED_BYTES / sizeof(ELEMENT) };
    ig_tile_block block = {rows, width, pitch, 0};
    switch (ig_summed_lanes(rows, width, sizeof(ELEMENT))) {
    case MOST: return NAMED(fold_in_lanes)(row, block, MOST);
    case MOST / 2: return NAMED(fold_in_lanes)(row, block, MOST / 2);
    case MOST / 4: return NAMED(fold_in_lanes)(row, block, MOST / 4);
    default: return NAMED(fold_in_lanes)(row, block, 1);
    }
}

static void NAMED(fold_along)(void *totals, int64_t stride, const void *tile,
                              const ig_tile_block *block) {
    for (int64_t r = 0; r < block->rows; r++) {
        const ELEMENT *row = (const ELEMENT *)tile + r * block->pitch;
        TOTAL *to = (TOTAL *)totals + r * stride;
        *to = COMBINE(TOTAL, *to, NAMED(fold_rows)(row, 1, block->width, 0));
    }
}
