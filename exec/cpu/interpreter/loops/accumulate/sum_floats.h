/* Template: float sums. Each tile is summed plainly, and the tiles by Kahan's method. It follows
 * the folds for `add`. */

/* The error of a sum that is no longer finite is dropped, or it would turn an infinity into NaN. */
IG_INLINE void NAMED(compensate)(TOTAL *total, TOTAL *error, TOTAL term) {
    TOTAL corrected = term - *error, sum = *total + corrected, lost = sum - *total - corrected;
    *error = APPLY(abs, TOTAL, lost) < APPLY(infinity, TOTAL, ) ? lost : 0;
    *total = sum;
}

static void NAMED(sum_along)(void *totals, void *errors, int64_t stride, const void *tile,
                             const ig_tile_block *shape) {
    ig_tile_block block = *shape;
    bool is_one_sum = stride == 0 && ig_summed_lanes(block.rows, block.width, sizeof(ELEMENT));
    if (stride == 0 && !is_one_sum && block.pitch == block.width) block = as_one_row(block);
    for (int64_t r = 0, rows = is_one_sum ? block.rows : 1; r < block.rows; r += rows) {
        TOTAL sum = NAMED(fold_rows)((const ELEMENT *)tile + r * block.pitch, rows, block.width,
                                     block.pitch);
        NAMED(compensate)((TOTAL *)totals + r * stride, (TOTAL *)errors + r * stride, sum);
    }
}

static void NAMED(sum_across)(void *totals, void *errors, int64_t stride, const void *tile,
                              const ig_tile_block *shape) {
    enum { WIDEST_FOLDED = 512 };
    ig_tile_block block = *shape;
    TOTAL folded[WIDEST_FOLDED], *total = totals, *error = errors;
    const ELEMENT *row = tile;
    if (stride == 0 && block.rows > 1 && block.width <= WIDEST_FOLDED) {
        memset(folded, 0, sizeof *folded * (size_t)block.width);
        NAMED(fold_across)(folded, 0, tile, shape);
        row = folded;
        block.rows = 1;
    }
    for (; block.rows > 0; block.rows--, row += block.pitch, total += stride, error += stride) {
#pragma omp simd
        for (int64_t c = 0; c < block.width; c++) NAMED(compensate)(total + c, error + c, row[c]);
    }
}
