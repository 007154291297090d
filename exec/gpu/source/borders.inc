/* The border modes of fuse/kernel.h. Each gives r - q, where q = floor(coordinate / unit) and r is
 * the coordinate in [0, size) that q reads. */

/* `unit` may be a run-time parameter, so it divides only where that makes a difference. */
IG_FUNCTION ix ig_outside_coordinate(ix coordinate, ix unit, ix size) {
    if (unit == 1) return coordinate;
    if ((ux)coordinate < (ux)(size * unit)) return 0;
    return coordinate < 0 ? ~(~coordinate / unit) : coordinate / unit;
}

IG_FUNCTION ix ig_clamp_shift(ix coordinate, ix unit, ix size) {
    const ix q = ig_outside_coordinate(coordinate, unit, size);
    return min(max(q, (ix)0), size - 1) - q;
}

IG_FUNCTION ix ig_wrap_shift(ix coordinate, ix unit, ix size) {
    return coordinate < 0 ? size : coordinate < size * unit ? 0 : -size;
}

IG_FUNCTION ix ig_reflect_shift(ix coordinate, ix unit, ix size) {
    const ix q = ig_outside_coordinate(coordinate, unit, size);
    return q < 0 ? -2 * q : q < size ? 0 : 2 * (size - 1 - q);
}
