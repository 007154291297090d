/* Adds floats in any order and gets the same bits, by adding them as fixed-point numbers. Each
 * element of the target has such a sum, and every update visits its own in each of four launches.
 *
 * A sum's first word is its scale, from the largest exponent among its updates. Its IG_LIMBS
 * other words each add up the next `limb_bits` bits of the updates, with room to spare for carries.
 * The kernel defines IG_LIMBS and IG_VALUE. */
enum { IG_FLUSHED, IG_ONLY_MINUS_ZERO, IG_LEAST_SCALE, IG_NOT_FINITE = IG_LEAST_SCALE + 2047 };

/* The parameters of each of the four. */
#define IG_VISIT IG_GLOBAL u64 *sum, f64 update, int limb_bits, IG_GLOBAL IG_VALUE *target
#define IG_SCALE(sum) ((IG_GLOBAL u32 *)(sum))

/* Updates times 2 to this power are below 2^limb_bits. */
IG_FUNCTION int ig_scaling_exponent(u32 scale, int limb_bits) {
    return limb_bits + 1022 - (int)(scale - IG_LEAST_SCALE);
}

IG_FUNCTION void ig_clear_sum(IG_VISIT) {
    IG_UNROLL
    for (int word = 0; word <= IG_LIMBS; word++) sum[word] = 0;
}

IG_FUNCTION void ig_find_scale(IG_VISIT) {
    const u64 bits = ig_f64_to_bits(update);
    const u32 scale =
        bits == (u64)1 << 63 ? IG_ONLY_MINUS_ZERO : IG_LEAST_SCALE + (u32)(bits >> 52 & 2047);
    if (*(volatile IG_GLOBAL u32 *)sum < scale) ig_post_maximum_32(IG_SCALE(sum), scale);
}

/* Where an update is not finite, two limbs note which infinities were met. A NaN counts as both. */
IG_FUNCTION void ig_add_to_sum(IG_VISIT) {
    if (*IG_SCALE(sum) == IG_NOT_FINITE) {
        if (!(update < ig_infinity_f64())) sum[1] = 1;
        if (!(update > -ig_infinity_f64())) sum[2] = 1;
        return;
    }
    f64 rest = ldexp(update, ig_scaling_exponent(*IG_SCALE(sum), limb_bits));
    IG_UNROLL
    for (int limb = 1; limb <= IG_LIMBS; limb++) {
        const i64 whole = (i64)rest;
        if (whole) ig_post_add_64(sum + limb, (u64)whole);
        rest = (rest - (f64)whole) * ig_two_to_f64(limb_bits);
    }
}

/* The first update to get here adds the sum to the target. */
IG_FUNCTION void ig_flush_sum(IG_VISIT) {
    const u32 scale = *(volatile IG_GLOBAL u32 *)sum;
    if (scale < IG_LEAST_SCALE ||
        ig_atomic_swap_if_32(IG_SCALE(sum), scale, (u32)IG_FLUSHED) != scale)
        return;
    f64 total = 0;
    if (scale == IG_NOT_FINITE) {
        total = (sum[1] ? ig_infinity_f64() : 0) - (sum[2] ? ig_infinity_f64() : 0);
    } else {
        IG_UNROLL
        for (int limb = IG_LIMBS; limb > 0; limb--)
            total = total * ig_two_to_f64(-limb_bits) + (f64)(i64)sum[limb];
        total = ldexp(total, -ig_scaling_exponent(scale, limb_bits));
    }
    *target = (IG_VALUE)(*target + total);
}
