/* Corrects a window of `count` words that was loaded as if it had no borders. Its first element
 * lies at `start` in a row of `length`, and the others follow it. */

/* The first element from `element` on that lies outside the row. */
IG_FUNCTION ix ig_next_outside(ix element, ix start, ix length) {
    return (ux)(start + element) < (ux)length ? length - start : element;
}

/* Loads one element again, from `position`. Elements in the gaps of a strided window may be sent
 * outside the array. Indexing `words` by a variable would move it out of registers. */
IG_FUNCTION void ig_reload(u32 *words, int count, int element, ig_array array, ix position) {
    const ix safe = (ux)position <= (ux)array.last ? position : 0;
    const u64 value = array.width == 1   ? array.start[safe]
                      : array.width == 2 ? ((const IG_GLOBAL u16 *)array.start)[safe]
                      : array.width == 4 ? ((const IG_GLOBAL u32 *)array.start)[safe]
                                         : ((const IG_GLOBAL u64 *)array.start)[safe];
    const u32 byte = element * array.width, shift = byte % 4 * 8;
    const u32 kept = array.width < 4 ? ~((array.width == 1 ? 0xFFU : 0xFFFFU) << shift) : 0;
    IG_UNROLL
    for (int i = 0; i < count; i++) {
        const u32 upper = array.width == 8 ? i % 2 : 0;
        const u32 changed = (words[i] & kept) | (u32)(value >> 32 * upper) << shift;
        words[i] = byte / 4 + upper == i ? changed : words[i];
    }
}

/* A mask of the first `bytes` of a word, which may be any number. */
#define ig_low_bytes(bytes) (u32)(((u64)1 << 8 * min(max(bytes, 0), 4)) - 1)

/* Overwrites the bytes outside [first, end) with `pattern`, which repeats every two words. */
IG_FUNCTION void ig_fill_outside(u32 *words, int count, int first, int end, u64 pattern) {
    IG_UNROLL
    for (int i = 0; i < count; i++) {
        const u32 kept = ig_low_bytes(end - 4 * i) & ~ig_low_bytes(first - 4 * i);
        words[i] = (words[i] & kept) | ((u32)(pattern >> i % 2 * 32) & ~kept);
    }
}

IG_FUNCTION void ig_fill_unless(u32 *words, int count, bool inside, u64 pattern) {
    IG_UNROLL
    for (int i = 0; i < count; i++) words[i] = inside ? words[i] : (u32)(pattern >> i % 2 * 32);
}

/* The number of a window's `count` elements that come before `place` in the row. */
#define ig_elements_before(place, start, count) (int)min(max((place) - (start), (ix)0), (ix)(count))
