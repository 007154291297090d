/* Corrects a window of `count` words that was loaded as if it had no borders. Its first element
 * lies at `start` in a row of `length`, and the others follow it. */

/* The first element from `element` on that lies outside the row. */
IG_FUNCTION ix ig_next_outside(ix element, ix start, ix length) {
    return (ux)(start + element) < (ux)length ? length - start : element;
}

/* Elements in the gaps of a strided window may be sent outside the array, and read its first. */
#define ig_read_element(array, last, position) (array)[(ux)(position) <= (ux)(last) ? position : 0]

/* Word `i` of a window in which every element is `value`. */
IG_FUNCTION u32 ig_splat(u64 value, int width, int i) {
    if (width == 1) return (u8)value * 0x01010101U;
    if (width == 2) return (u16)value * 0x00010001U;
    return (u32)(width == 8 && i % 2 ? value >> 32 : value);
}

/* Indexing `words` by a variable would move it out of registers. */
IG_FUNCTION void ig_set_element(u32 *words, int count, int width, int element, u64 value) {
    const u32 byte = element * width;
    const u32 mask = (width == 1 ? 0xFFU : width == 2 ? 0xFFFFU : ~0U) << byte % 4 * 8;
    IG_UNROLL
    for (int i = 0; i < count; i++) {
        const u32 changed = (words[i] & ~mask) | (ig_splat(value, width, i) & mask);
        words[i] = byte / 4 == (width == 8 ? i & -2 : i) ? changed : words[i];
    }
}

/* Takes from `other` the bytes of a word that come before byte `edge`, or else all the rest. */
IG_FUNCTION u32 ig_blend_word(u32 word, u32 other, bool before, int edge) {
    u32 mask;
#if IG_PTX
    asm("shf.l.clamp.b32 %0, -1, 0, %1;" : "=r"(mask) : "r"(max(8 * edge, 0)));
#else
    mask = edge >= 4 ? ~0U : (1U << max(8 * edge, 0)) - 1;
#endif
    mask ^= before ? 0 : ~0U;
    return (word & ~mask) | (other & mask);
}

/* Replaces the elements before `edge`, or else all the rest, with those of another window. */
IG_FUNCTION void ig_blend(u32 *words, int count, int width, bool before, int edge,
                          const u32 *other) {
    IG_UNROLL
    for (int i = 0; i < count; i++)
        words[i] = ig_blend_word(words[i], other[i], before, edge * width - 4 * i);
}

/* The same, with one value. */
IG_FUNCTION void ig_blend_value(u32 *words, int count, int width, bool before, int edge,
                                u64 value) {
    IG_UNROLL
    for (int i = 0; i < count; i++)
        words[i] = ig_blend_word(words[i], ig_splat(value, width, i), before, edge * width - 4 * i);
}

IG_FUNCTION void ig_fill_unless(u32 *words, int count, int width, bool inside, u64 value) {
    IG_UNROLL
    for (int i = 0; i < count; i++) words[i] = inside ? words[i] : ig_splat(value, width, i);
}
