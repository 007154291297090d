/* Moves a thread's elements between memory and registers, as 32-bit words. Counts and alignments
 * are constants, so each function unrolls into a few wide accesses. */

/* `from` is a multiple of `alignment`, which is 4, 8 or 16. */
IG_FUNCTION void ig_load_aligned(u32 *words, int count, const IG_GLOBAL void *from, int alignment) {
    IG_UNROLL
    for (int i = 0; i < count; i++) {
        if (alignment == 16 && (i | 3) < count) {
            if (i % 4) continue;
            u32x4 four = ((const IG_GLOBAL u32x4 *)from)[i / 4];
            words[i] = four.x, words[i + 1] = four.y, words[i + 2] = four.z, words[i + 3] = four.w;
        } else if (alignment >= 8 && (i | 1) < count) {
            if (i % 2) continue;
            u32x2 two = ((const IG_GLOBAL u32x2 *)from)[i / 2];
            words[i] = two.x, words[i + 1] = two.y;
        } else {
            words[i] = ((const IG_GLOBAL u32x1 *)from)[i];
        }
    }
}

/* From any address: the aligned words around it, shifted into place. */
IG_FUNCTION void ig_load_shifted(u32 *words, int count, const IG_GLOBAL void *from) {
    u32 excess = (u32)(size_t)from & 3;
    const IG_GLOBAL u32x1 *aligned = (const IG_GLOBAL u32x1 *)((const IG_GLOBAL u8 *)from - excess);
    u32 low = aligned[0];
    IG_UNROLL
    for (int i = 0; i < count; i++) {
        u32 high = aligned[i + 1];
        words[i] = IG_FUNNEL(low, high, 8 * excess);
        low = high;
    }
}

#define ig_element_8(words, i) (u8)((words)[(i) / 4] >> (i) % 4 * 8)
#define ig_element_16(words, i) (u16)((words)[(i) / 2] >> (i) % 2 * 16)
#define ig_element_32(words, i) (words)[i]
#define ig_element_64(words, i) ((u64)(words)[2 * (i) + 1] << 32 | (words)[2 * (i)])

#define ig_word_8(lanes, i)                                                                        \
    ((u32)(lanes)[4 * (i)] | (u32)(lanes)[4 * (i) + 1] << 8 | (u32)(lanes)[4 * (i) + 2] << 16 |    \
     (u32)(lanes)[4 * (i) + 3] << 24)
#define ig_word_16(lanes, i) ((u32)(lanes)[2 * (i)] | (u32)(lanes)[2 * (i) + 1] << 16)
#define ig_word_32(lanes, i) (lanes)[i]
#define ig_word_64(lanes, i) (u32)((lanes)[(i) / 2] >> (i) % 2 * 32)

/* Each stores that many words of `lanes`, at an address that is aligned to all of them. */
#define ig_store_1(to, word, lanes) (*(IG_GLOBAL u32x1 *)(to) = word(lanes, 0))
#define ig_store_2(to, word, lanes) ig_store_two(to, word(lanes, 0), word(lanes, 1))
#define ig_store_4(to, word, lanes)                                                                \
    ig_store_four(to, word(lanes, 0), word(lanes, 1), word(lanes, 2), word(lanes, 3))

IG_FUNCTION void ig_store_two(IG_GLOBAL void *to, u32 x, u32 y) {
    u32x2 two = {x, y};
    *(IG_GLOBAL u32x2 *)to = two;
}

IG_FUNCTION void ig_store_four(IG_GLOBAL void *to, u32 x, u32 y, u32 z, u32 w) {
    u32x4 four = {x, y, z, w};
    *(IG_GLOBAL u32x4 *)to = four;
}
