/* Template: defines the function NAME for the type ELEMENT and the plain number SIDE, and then
 * forgets those three. */

/* Zipping the two halves of a square's rows, log2(SIDE) times over, transposes it. */
IG_INLINE void IG_JOIN(NAME, square)(ELEMENT *to, int64_t to_row, const ELEMENT *from,
                                     int64_t from_row) {
    typedef IG_VECTOR_OF(ELEMENT, SIDE) line;
    line lines[SIDE], zipped[SIDE];
#pragma GCC unroll 16
    for (int k = 0; k < SIDE; k++) lines[k] = *(const line *)(from + k * from_row);
#pragma GCC unroll 16
    for (int round = 1; round < SIDE; round *= 2) {
#pragma GCC unroll 16
        for (int k = 0; k < SIDE; k += 2) {
            line upper = lines[k / 2], lower = lines[(k + SIDE) / 2];
            zipped[k] = IG_SHUFFLE(upper, lower, SIDE, IG_ZIP_LANE, SIDE, 0);
            zipped[k + 1] = IG_SHUFFLE(upper, lower, SIDE, IG_ZIP_LANE, SIDE, 1);
        }
#pragma GCC unroll 16
        for (int k = 0; k < SIDE; k++) lines[k] = zipped[k];
    }
#pragma GCC unroll 16
    for (int k = 0; k < SIDE; k++) *(line *)(to + k * to_row) = lines[k];
}

/* to[r * to_row + c] = from[c * from_row + r], in squares of SIDE; the last ones overlap. */
static bool NAME(void *target, int64_t to_row, const void *source, int64_t from_row, int64_t rows,
                 int64_t width) {
    if (rows < SIDE || width < SIDE) return false;
    for (int64_t left = 0; left < width; left += SIDE) {
        int64_t c = left + SIDE > width ? width - SIDE : left;
        for (int64_t top = 0; top < rows; top += SIDE) {
            int64_t r = top + SIDE > rows ? rows - SIDE : top;
            ELEMENT *to = (ELEMENT *)target + r * to_row + c;
            const ELEMENT *from = (const ELEMENT *)source + c * from_row + r;
            IG_JOIN(NAME, square)(to, to_row, from, from_row);
        }
    }
    return true;
}

#undef NAME
#undef ELEMENT
#undef SIDE
