/* Template: reduces each column of a tile. */

static void NAMED(fold_across)(void *totals, int64_t stride, const void *tile,
                               const ig_tile_block *shape) {
    ig_tile_block block = *shape;
    const ELEMENT *row = tile;
    TOTAL *to = totals;
    if (stride == block.width && block.pitch == block.width) block = as_one_row(block);
    if (stride == 0 && block.pitch > 0 && block.pitch < NARROW && block.rows > 2 * (int64_t)STACK) {
        TOTAL stacked[NARROW * STACK];
        int64_t span = block.pitch * STACK;
        for (int64_t i = 0; i < span; i++) stacked[i] = IDENTITY;
        for (; block.rows > STACK; block.rows -= STACK, row += span)
            for (int64_t i = 0; i < span; i++) stacked[i] = COMBINE(TOTAL, stacked[i], row[i]);
        for (int64_t half = span / 2; half >= block.pitch; half /= 2)
            for (int64_t i = 0; i < half; i++)
                stacked[i] = COMBINE(TOTAL, stacked[i], stacked[half + i]);
        for (int64_t c = 0; c < block.width; c++) to[c] = COMBINE(TOTAL, to[c], stacked[c]);
    }
    for (; block.rows > 0; block.rows--, row += block.pitch, to += stride) {
#pragma omp simd
        for (int64_t c = 0; c < block.width; c++) to[c] = COMBINE(TOTAL, to[c], row[c]);
    }
}
