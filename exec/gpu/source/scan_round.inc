/* One round of a subgroup's scan, after scan_subgroup.inc: IG_DEPTH vectors of IG_LANES values for
 * each member. The kernel defines both. */

#if IG_ACROSS
/* Each lane is a row, of which a member holds IG_DEPTH neighbours. */
IG_FUNCTION void ig_scan_round(IG_VALUE values[IG_DEPTH][IG_LANES], IG_VALUE *carry,
                               IG_LOCAL u64 *exchanged, int near, int far) {
    IG_UNROLL
    for (int lane = 0; lane < IG_LANES; lane++) {
        IG_VALUE total = IG_IDENTITY;
        IG_UNROLL
        for (int k = 0; k < IG_DEPTH; k++) total = IG_COMBINE(total, values[k][lane]);
        IG_VALUE running = IG_COMBINE(ig_scan_subgroup(exchanged, &total, near, far), carry[lane]);
        carry[lane] = IG_COMBINE(carry[lane], total);
        IG_UNROLL
        for (int k = 0; k < IG_DEPTH; k++)
            values[k][lane] = running = IG_COMBINE(running, values[k][lane]);
    }
}
#else
/* Lanes are neighbours in the row, and members take vectors in turn so that their accesses
 * coalesce. Only the vectors' totals are exchanged, through `totals`, which is padded against bank
 * conflicts. */
#define IG_TOTALS (256 * IG_DEPTH + 8 * IG_DEPTH)
#define IG_TOTAL(place) totals[(place) + (place) / 32]

IG_FUNCTION void ig_scan_round(IG_VALUE values[IG_DEPTH][IG_LANES], IG_VALUE *carry,
                               IG_LOCAL u64 *exchanged, int subgroup, IG_LOCAL IG_VALUE *totals,
                               IG_GLOBAL u64 *states, int part) {
    const u32 member = IG_THREAD & (subgroup - 1), first = (IG_THREAD - member) * IG_DEPTH;
    IG_UNROLL
    for (int k = 0; k < IG_DEPTH; k++) {
        IG_UNROLL
        for (int lane = 1; lane < IG_LANES; lane++)
            values[k][lane] = IG_COMBINE(values[k][lane - 1], values[k][lane]);
        IG_TOTAL(first + k * subgroup + member) = values[k][IG_LANES - 1];
    }
    IG_BARRIER();
    IG_VALUE total = IG_IDENTITY;
    IG_UNROLL
    for (int k = 0; k < IG_DEPTH; k++)
        total = IG_COMBINE(total, IG_TOTAL((u32)IG_THREAD * IG_DEPTH + k));
    IG_VALUE running = ig_scan_subgroup(exchanged, &total, 1, subgroup);
#ifdef IG_LOOKS_BACK
    *carry = ig_look_back(states, part, total);
#endif
    running = IG_COMBINE(running, *carry);
    *carry = IG_COMBINE(*carry, total);
    IG_UNROLL
    for (int k = 0; k < IG_DEPTH; k++) {
        IG_VALUE own = IG_TOTAL((u32)IG_THREAD * IG_DEPTH + k);
        IG_TOTAL((u32)IG_THREAD * IG_DEPTH + k) = running;
        running = IG_COMBINE(running, own);
    }
    IG_BARRIER();
    IG_UNROLL
    for (int k = 0; k < IG_DEPTH; k++) {
        IG_VALUE before = IG_TOTAL(first + k * subgroup + member);
        IG_UNROLL
        for (int lane = 0; lane < IG_LANES; lane++)
            values[k][lane] = IG_COMBINE(before, values[k][lane]);
    }
}
#endif
