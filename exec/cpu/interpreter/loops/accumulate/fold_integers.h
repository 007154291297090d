/* Template: reduces each row of a tile of integers. */

/* A long tail is taken as a group that overlaps the one before, less the lanes seen twice. */
IG_INLINE PARTIAL NAMED(fold_row)(const ELEMENT *row, int64_t width) {
    enum { GROUP = TAIL_BYTES / sizeof(ELEMENT) };
    int64_t tail = width > GROUP && width % GROUP > LONGEST_SCALAR_TAIL ? width % GROUP : 0;
    PARTIAL sum = IDENTITY;
    for (int64_t c = 0; c < width - tail; c++) sum = COMBINE(PARTIAL, sum, row[c]);
    if (!tail) return sum;
#pragma GCC unroll 1
    for (int64_t k = 0; k < GROUP; k++) {
        ELEMENT keep;
        memcpy(&keep, zeros_then_ones + (tail + k) * (int64_t)sizeof keep, sizeof keep);
        ELEMENT element = (ELEMENT)((row[width - GROUP + k] & keep) | ((ELEMENT)IDENTITY & ~keep));
        sum = COMBINE(PARTIAL, sum, element);
    }
    return sum;
}

/* Combines two neighbours. The first round has elements, and the later ones partial totals. */
IG_INLINE PARTIAL NAMED(join_pair)(const void *from, int64_t at, bool is_first_round) {
    const ELEMENT *elements = from;
    const PARTIAL *partials = from;
    return is_first_round ? COMBINE(PARTIAL, elements[at], elements[at + 1])
                          : COMBINE(PARTIAL, partials[at], partials[at + 1]);
}

/* One round over `count` rows, which returns their new width. A round waits for the stores of the
 * one before, so it joins four neighbours where it can, and otherwise two. */
IG_INLINE int64_t NAMED(join_neighbours)(PARTIAL *to, const void *from, int64_t count,
                                         int64_t width, bool is_first_round) {
    int64_t pairs = pairs_in(count * width), by_four = width % 4 == 0;
#pragma omp simd
    for (int64_t i = 0; i < pairs * !by_four; i++)
        to[i] = NAMED(join_pair)(from, 2 * i, is_first_round);
#pragma omp simd
    for (int64_t i = 0; i < pairs / 2 * by_four; i++)
        to[i] = COMBINE(PARTIAL, NAMED(join_pair)(from, 4 * i, is_first_round),
                        NAMED(join_pair)(from, 4 * i + 2, is_first_round));
    return width / (by_four ? 4 : 2);
}

/* Reduces `count` dense rows of an even width, all at once. */
static void NAMED(fold_by_halving)(TOTAL *to, const ELEMENT *rows, int64_t count, int64_t width) {
    _Alignas(IG_VECTOR_BYTES) PARTIAL larger[BATCH / 2], smaller[BATCH / 4];
    PARTIAL *from = larger, *spare = smaller;
    width = NAMED(join_neighbours)(from, rows, count, width, true);
    while (width % 2 == 0) {
        width = NAMED(join_neighbours)(spare, from, count, width, false);
        PARTIAL *joined = spare;
        spare = from;
        from = joined;
    }
    for (int64_t r = 0; r < count && width == 1; r++) to[r] = COMBINE(TOTAL, to[r], from[r]);
    for (int64_t c = 0; c < width && width > 1; c++)
        for (int64_t r = 0; r < count; r++) to[r] = COMBINE(TOTAL, to[r], from[r * width + c]);
}

static void NAMED(fold_along)(void *totals, int64_t stride, const void *tile,
                              const ig_tile_block *shape) {
    ig_tile_block block = *shape;
    if (stride == 0 && block.pitch == block.width) block = as_one_row(block);
    if (stride == 1 && block.pitch == block.width && block.width % 2 == 0 &&
        block.width <= IG_LONG_AXIS) {
        int64_t batch = BATCH / block.width & -(IG_LANE_MULTIPLE / 2);
        for (int64_t r = 0; r < block.rows; r += batch) {
            const ELEMENT *rows = (const ELEMENT *)tile + r * block.width;
            int64_t count = batch < block.rows - r ? batch : block.rows - r;
            NAMED(fold_by_halving)((TOTAL *)totals + r, rows, count, block.width);
        }
        return;
    }
    for (int64_t r = 0; r < block.rows; r++) {
        PARTIAL sum = NAMED(fold_row)((const ELEMENT *)tile + r * block.pitch, block.width);
        TOTAL *to = (TOTAL *)totals + r * stride;
        *to = COMBINE(TOTAL, *to, sum);
    }
}
