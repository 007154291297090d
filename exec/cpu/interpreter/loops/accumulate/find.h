/* Template: arg-reductions of integers. BEATS is `lower` or `greater`. It follows the folds and the
 * scans for the same OP. */

/* The first lane that holds `wanted`, or LANES. */
IG_INLINE int NAMED(index_in_vector)(const ELEMENT *row, ELEMENT wanted) {
    return ig_first_set_byte((ig_bytes)(*(const NAMED(vector) *)row == wanted)) / (int)sizeof *row;
}

/* The first place of `wanted`, or `width`. */
IG_INLINE int64_t NAMED(index_in_row)(const ELEMENT *row, int64_t width, ELEMENT wanted) {
    int64_t c = 0;
    for (; c + LANES <= width; c += LANES) {
        int at = NAMED(index_in_vector)(row + c, wanted);
        if (at < LANES) return c + at;
    }
    if (c) return width - LANES + NAMED(index_in_vector)(row + width - LANES, wanted);
    while (c < width && row[c] != wanted) c++;
    return c;
}

/* The best element is found first, and its index only if it is a new best. But a row's first vector
 * may hold one that nothing can beat, and among truths there is no other to find. */
static void NAMED(find_along)(void *best, int64_t *indices, int64_t stride, const void *tile,
                              const ig_tile_block *shape, int64_t first, uint64_t absorbing) {
    ig_tile_block block = *shape;
    bool are_truths = IDENTITY == 0 && absorbing == 1;
    int64_t searched = are_truths ? block.width : block.width < LANES ? 0 : LANES;
    for (int64_t r = 0; r < block.rows; r++) {
        const ELEMENT *row = (const ELEMENT *)tile + r * block.pitch;
        ELEMENT *known = (ELEMENT *)best + r * stride, found = *known;
        if (found == (ELEMENT)absorbing) continue;
        int64_t early = NAMED(index_in_row)(row, searched, (ELEMENT)absorbing);
        if (early < searched) {
            *known = (ELEMENT)absorbing;
            indices[r * stride] = first + early;
            continue;
        }
        if (are_truths) continue;
        found = COMBINE(ELEMENT, found, NAMED(fold_row)(row, block.width));
        if (found == *known) continue;
        *known = found;
        indices[r * stride] = first + NAMED(index_in_row)(row, block.width, found);
    }
}

static void NAMED(find_across)(void *best, int64_t *indices, int64_t stride, const void *tile,
                               const ig_tile_block *shape, int64_t first, uint64_t absorbing) {
    ig_tile_block block = *shape;
    const ELEMENT *row = tile;
    ELEMENT *known = best;
    (void)absorbing;
    if (stride == 0 && block.pitch < NARROW && block.rows > 2 * (int64_t)STACK) {
        ELEMENT found[NARROW];
        memcpy(found, known, sizeof *found * (size_t)block.width);
        NAMED(fold_across)(found, 0, tile, shape);
        for (int64_t c = 0; c < block.width; known[c] = found[c], c++) {
            if (found[c] == known[c]) continue;
            int64_t r = 0;
            while (row[r * block.pitch + c] != found[c]) r++;
            indices[c] = first + r;
        }
        return;
    }
    for (; block.rows > 0; block.rows--, row += block.pitch, first += !stride) {
#pragma omp simd
        for (int64_t c = 0; c < block.width; c++) {
            int64_t index = indices[c];
            indices[c] = APPLY(BEATS, ELEMENT, row[c], known[c]) ? first : index;
            known[c] = COMBINE(ELEMENT, known[c], row[c]);
        }
        known += stride;
        indices += stride;
    }
}

static void NAMED(merge_found)(void *best, int64_t *indices, const void *later_best,
                               const int64_t *later_indices, int64_t count) {
    ELEMENT *known = best;
    const ELEMENT *later = later_best;
    for (int64_t c = 0; c < count; c++) {
        if (!APPLY(BEATS, ELEMENT, later[c], known[c])) continue;
        known[c] = later[c];
        indices[c] = later_indices[c];
    }
}
