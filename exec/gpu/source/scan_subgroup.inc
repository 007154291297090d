/* Scans one value from each member of a subgroup. Members are `near` threads apart, and `far` is
 * that times their number. The kernel defines IG_VALUE, IG_COMBINE, IG_IDENTITY and IG_EXCHANGE.
 * Every accumulator commutes. */

/* Gives what the members before this one hold together, and leaves the subgroup's total in `total`.
 */
IG_FUNCTION IG_VALUE ig_scan_subgroup(IG_LOCAL u64 *exchanged, IG_VALUE *total, int near, int far) {
    IG_VALUE before = IG_IDENTITY;
    for (int distance = near; distance < far; distance *= 2) {
        IG_VALUE other = IG_EXCHANGE(exchanged, *total, distance);
        before = IG_COMBINE(before, (IG_THREAD & distance) ? other : IG_IDENTITY);
        *total = IG_COMBINE(*total, other);
    }
    return before;
}
