/* Template: reduces each row of a tile of floats. */

/* Folds in a fixed number of lanes and then in a tree, so that the order is the same on every
 * instruction set. */
static TOTAL NAMED(fold_row)(const ELEMENT *row, int64_t width) {
    enum { MANY = 256 / sizeof(ELEMENT), FEW = MANY / 4 };
    TOTAL total = IDENTITY, lanes[MANY];
    int64_t c = 0;
    if (width >= FEW) {
        for (int k = 0; k < MANY; k++) lanes[k] = IDENTITY;
        for (; c + MANY <= width; c += MANY)
            for (int k = 0; k < MANY; k++) lanes[k] = COMBINE(TOTAL, lanes[k], row[c + k]);
        for (; c + FEW <= width; c += FEW) {
#pragma omp simd
            for (int k = 0; k < FEW; k++) lanes[k] = COMBINE(TOTAL, lanes[k], row[c + k]);
        }
#pragma GCC unroll 16
        for (int half = MANY / 2; half > 0; half /= 2) {
#pragma omp simd
            for (int k = 0; k < half; k++) lanes[k] = COMBINE(TOTAL, lanes[k], lanes[half + k]);
        }
        total = lanes[0];
    }
    for (; c < width; c++) total = COMBINE(TOTAL, total, row[c]);
    return total;
}

static void NAMED(fold_along)(void *totals, int64_t stride, const void *tile,
                              const ig_tile_block *block) {
    for (int64_t r = 0; r < block->rows; r++) {
        const ELEMENT *row = (const ELEMENT *)tile + r * block->pitch;
        TOTAL *to = (TOTAL *)totals + r * stride;
        *to = COMBINE(TOTAL, *to, NAMED(fold_row)(row, block->width));
    }
}
