/* Template: the loops of products.c for the float type ELEMENT, which it then forgets. */

IG_INLINE ig_scaled NAMED(times_run)(ig_scaled total, const ELEMENT *from, int64_t step,
                                     int count) {
#pragma GCC unroll 16
    for (int k = 0; k < count; k++) total = ig_raw_product(total, NAMED(factor)(from[k * step]));
    return ig_normalised(total);
}

/* Lane k of `span` takes every element at k modulo `span`. */
IG_INLINE void NAMED(fill_lanes)(lanes *restrict to, const ELEMENT *restrict from, int64_t count,
                                 int64_t span) {
    for (int k = 0; k < LANES; k++) set_lane(to, k, ig_scaled_by(1, 0));
    for (; count >= RUN * span; count -= RUN * span, from += RUN * span)
        for (int64_t k = 0; k < span; k++)
            set_lane(to, k, NAMED(times_run)(lane_at(to, k), from + k, span, RUN));
    for (; count > 0; count -= span, from += span)
        for (int64_t k = 0, end = count < span ? count : span; k < end; k++)
            set_lane(to, k, ig_raw_product(lane_at(to, k), NAMED(factor)(from[k])));
    for (int k = 0; k < LANES; k++) set_lane(to, k, ig_normalised(lane_at(to, k)));
}

static void NAMED(fold_along)(void *totals, int64_t stride, const void *tile,
                              const ig_tile_block *block) {
    for (int64_t r = 0; r < block->rows; r++) {
        lanes all;
        NAMED(fill_lanes)(&all, (const ELEMENT *)tile + r * block->pitch, block->width, LANES);
        set_total(totals, r * stride, join_lanes(total_at(totals, r * stride), &all));
    }
}

/* Narrow rows go side by side, as many as fill the lanes. */
static void NAMED(fold_narrow)(stored *totals, const ELEMENT *tile, ig_tile_block block) {
    int64_t span = LANES - LANES % block.pitch;
    lanes all;
    NAMED(fill_lanes)(&all, tile, (block.rows - 1) * block.pitch + block.width, span);
    for (int64_t first = 0; first < span; first += block.pitch)
        for (int64_t c = 0; c < block.width; c++)
            set_total(totals, c, ig_scaled_product(total_at(totals, c), lane_at(&all, first + c)));
}

IG_INLINE void NAMED(times_rows)(stored *restrict totals, const ELEMENT *restrict row,
                                 ig_tile_block block, int count) {
    for (int64_t c = 0; c < block.width; c++)
        set_total(totals, c, NAMED(times_run)(total_at(totals, c), row + c, block.pitch, count));
}

static void NAMED(fold_across)(void *totals, int64_t stride, const void *tile,
                               const ig_tile_block *shape) {
    ig_tile_block block = *shape;
    const ELEMENT *row = tile;
    stored *total = totals;
    if (stride == 0 && block.pitch <= LANES && block.rows >= LANES) {
        NAMED(fold_narrow)(total, row, block);
        return;
    }
    for (; stride == 0 && block.rows >= RUN; block.rows -= RUN, row += RUN * block.pitch)
        NAMED(times_rows)(total, row, block, RUN);
    for (; block.rows > 0; block.rows--, row += block.pitch, total += stride)
        NAMED(times_rows)(total, row, block, 1);
}

/* An element waits only for one multiplication, since normalising is a rare branch. */
static void NAMED(scan_line)(ELEMENT *out, stored *total, const ELEMENT *from, int64_t count,
                             int64_t step) {
    for (int64_t at = 0, end = count * step; at < end;) {
        ig_scaled begun = ig_scaled_product(total_at(total, 0), NAMED(factor)(from[at]));
        f64 running = begun.significand, next = running;
        bool is_regular = ig_is_regular(running);
        do {
            running = next;
            out[at] = (ELEMENT)ig_scaled_value(ig_scaled_by(running, begun.exponent));
            if ((at += step) == end) break;
            next = running * from[at];
        } while (!is_regular || (__builtin_fabs(next) > 1 / SLACK && __builtin_fabs(next) < SLACK));
        set_total(total, 0, ig_scaled_by(running, begun.exponent));
    }
}

static void NAMED(scan_along)(void *out, void *totals, int64_t stride, const void *tile,
                              const ig_tile_block *block) {
    for (int64_t r = 0; r < block->rows; r++) NAMED(scan_line)
    ((ELEMENT *)out + r * block->pitch, (stored *)totals + r * stride,
     (const ELEMENT *)tile + r * block->pitch, block->width, 1);
}

static void NAMED(round)(void *restrict out, const void *restrict totals, int64_t count) {
    for (int64_t k = 0; k < count; k++)
        ((ELEMENT *)out)[k] = (ELEMENT)ig_scaled_value(total_at(totals, k));
}

IG_INLINE void NAMED(scan_rows)(ELEMENT *to, stored *totals, const ELEMENT *row,
                                ig_tile_block block, int count) {
    INDEPENDENT for (int64_t c = 0; c < block.width; c++) {
        ig_scaled total = total_at(totals, c);
#pragma GCC unroll 16
        for (int k = 0; k < count; k++) {
            total = ig_raw_product(total, NAMED(factor)(row[k * block.pitch + c]));
            to[k * block.pitch + c] = (ELEMENT)ig_scaled_value(total);
        }
        set_total(totals, c, ig_normalised(total));
    }
}

static void NAMED(scan_across)(void *out, void *totals, int64_t stride, const void *tile,
                               const ig_tile_block *shape) {
    ig_tile_block block = *shape;
    const ELEMENT *row = tile;
    ELEMENT *to = out;
    stored *total = totals;
    if (stride == 0 && block.width < IG_FEW_LANES) {
        for (int64_t c = 0; c < block.width; c++)
            NAMED(scan_line)(to + c, total + c, row + c, block.rows, block.pitch);
        return;
    }
    int64_t r = 0;
    for (; stride == 0 && r + RUN <= block.rows; r += RUN)
        NAMED(scan_rows)(to + r * block.pitch, total, row + r * block.pitch, block, RUN);
    for (; r < block.rows; r++)
        NAMED(scan_rows)(to + r * block.pitch, total + r * stride, row + r * block.pitch, block, 1);
}

#undef ELEMENT
