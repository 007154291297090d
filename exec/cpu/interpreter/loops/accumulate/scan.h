/* Template: running totals along the rows of a tile, and down its columns. Where LANES is defined,
 * as the elements in a vector, rows are scanned in vectors. That would reorder floats. */

#ifdef LANES
typedef IG_VECTOR_OF(ELEMENT, LANES) NAMED(vector);

/* Lane by lane, since C has no minimum of vectors, and compilers find that instruction in this.
 * clang cannot vectorise a loop over a vector's lanes, but joins them once it is unrolled. */
IG_INLINE NAMED(vector) NAMED(combine_lanes)(NAMED(vector) a, NAMED(vector) b) {
    NAMED(vector) both;
#ifdef __clang__
#pragma unroll
#else
#pragma omp simd
#endif
    for (int lane = 0; lane < LANES; lane++) both[lane] = COMBINE(ELEMENT, a[lane], b[lane]);
    return both;
}

/* Hillis and Steele's scan. A shuffle's lanes must be constants, so the rounds are written out. */
IG_INLINE NAMED(vector) NAMED(scan_vector)(NAMED(vector) sums) {
    const NAMED(vector) nothing = (NAMED(vector)){0} + (ELEMENT)IDENTITY;
    sums = NAMED(combine_lanes)(sums, SHIFTED(nothing, sums, 1));
    if (LANES > 2) sums = NAMED(combine_lanes)(sums, SHIFTED(nothing, sums, 2));
    if (LANES > 4) sums = NAMED(combine_lanes)(sums, SHIFTED(nothing, sums, 4));
    if (LANES > 8) sums = NAMED(combine_lanes)(sums, SHIFTED(nothing, sums, 8));
    if (LANES > 16) sums = NAMED(combine_lanes)(sums, SHIFTED(nothing, sums, 16));
    if (LANES > 32) sums = NAMED(combine_lanes)(sums, SHIFTED(nothing, sums, 32));
    return sums;
}
#endif

static TOTAL NAMED(scan_row)(ELEMENT *out, const ELEMENT *row, int64_t width, TOTAL total) {
    int64_t c = 0;
#ifdef LANES
    /* Only one op for each vector waits for the vector before. */
    if (width >= LANES) {
        /* The last vector overlaps the one before. `out` may be the row, so it is read first. */
        NAMED(vector) last = *(const NAMED(vector) *)(row + width - LANES);
        NAMED(vector) carried = (NAMED(vector)){0} + total;
        for (; c + LANES <= width; c += LANES) {
            NAMED(vector) sums = NAMED(scan_vector)(*(const NAMED(vector) *)(row + c));
            *(NAMED(vector) *)(out + c) = NAMED(combine_lanes)(carried, sums);
            carried = NAMED(combine_lanes)(carried, IG_SHUFFLE(sums, sums, LANES, LAST_LANE, 0));
        }
        if (c == width) return carried[0];
        carried = (NAMED(vector)){0} + out[width - LANES - 1];
        last = NAMED(combine_lanes)(carried, NAMED(scan_vector)(last));
        *(NAMED(vector) *)(out + width - LANES) = last;
        return last[LANES - 1];
    }
#endif
    for (; c < width; c++) out[c] = (ELEMENT)(total = COMBINE(TOTAL, total, row[c]));
    return total;
}

static void NAMED(scan_along)(void *out, void *totals, int64_t stride, const void *tile,
                              const ig_tile_block *shape) {
    ig_tile_block block = *shape;
    for (int64_t r = 0; r < block.rows; r++) {
        TOTAL *total = (TOTAL *)totals + r * stride;
        *total = NAMED(scan_row)((ELEMENT *)out + r * block.pitch,
                                 (const ELEMENT *)tile + r * block.pitch, block.width, *total);
    }
}

static void NAMED(scan_across)(void *out, void *totals, int64_t stride, const void *tile,
                               const ig_tile_block *shape) {
    ig_tile_block block = *shape;
    const ELEMENT *row = tile;
    ELEMENT *to = out;
    TOTAL *total = totals;
    /* A few columns go one by one, since a total in memory makes each row wait for the last. */
    if (stride == 0 &&
        (block.width < IG_FEW_LANES || block.width * (int64_t)sizeof *row < NARROW)) {
        for (int64_t c = 0; c < block.width; c++) {
            TOTAL running = total[c];
#pragma GCC unroll 4
            for (int64_t at = c; at < block.rows * block.pitch; at += block.pitch)
                to[at] = (ELEMENT)(running = COMBINE(TOTAL, running, row[at]));
            total[c] = running;
        }
        return;
    }
    for (; block.rows > 0; block.rows--, row += block.pitch, to += block.pitch) {
#pragma omp simd
        for (int64_t c = 0; c < block.width; c++)
            to[c] = (ELEMENT)(total[c] = COMBINE(TOTAL, total[c], row[c]));
        total += stride;
    }
}
