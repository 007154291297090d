/* Template: defines the function NAME for the type ELEMENT and the plain number SIDE, and then
 * forgets those three. */

/* to[r * to_row + c] = from[c * from_row + r], in squares of SIDE; the last ones overlap. Zipping
 * the two halves of a square's rows, log2(SIDE) times over, transposes it. */
static bool NAME(void *target, int64_t to_row, const void *source, int64_t from_row, int64_t rows,
                 int64_t width) {
    typedef IG_VECTOR_OF(ELEMENT, SIDE) line;
    ELEMENT *to = target;
    const ELEMENT *from = source;
    if (rows < SIDE || width < SIDE) return false;
    for (int64_t left = 0; left < width; left += SIDE) {
        int64_t c = left + SIDE > width ? width - SIDE : left;
        for (int64_t top = 0; top < rows; top += SIDE) {
            int64_t r = top + SIDE > rows ? rows - SIDE : top;
            line lines[SIDE], zipped[SIDE];
#pragma GCC unroll 16
            for (int k = 0; k < SIDE; k++)
                lines[k] = *(const line *)(from + (c + k) * from_row + r);
#pragma GCC unroll 16
            for (int round = 1; round < SIDE; round *= 2) {
#pragma GCC unroll 16
                for (int k = 0; k < SIDE; k += 2) {
                    line upper = lines[k / 2], lower = lines[(k + SIDE) / 2];
                    zipped[k] = IG_SHUFFLE(upper, lower, SIDE, ZIP_LANE, SIDE, 0);
                    zipped[k + 1] = IG_SHUFFLE(upper, lower, SIDE, ZIP_LANE, SIDE, 1);
                }
#pragma GCC unroll 16
                for (int k = 0; k < SIDE; k++) lines[k] = zipped[k];
            }
#pragma GCC unroll 16
            for (int k = 0; k < SIDE; k++) *(line *)(to + (r + k) * to_row + c) = lines[k];
        }
    }
    return true;
}

#undef NAME
#undef ELEMENT
#undef SIDE
