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

#define ig_element_i8(words, i) (i8)((words)[(i) / 4] >> (i) % 4 * 8)
#if IG_CUDA
/* One permute takes the place of a shift and a mask, which the compiler does not merge. */
IG_FUNCTION u32 ig_element_u8(const u32 *words, int i) {
    u32 byte;
    asm("prmt.b32 %0, %1, 0, %2;" : "=r"(byte) : "r"(words[i / 4]), "r"(0x4440 + i % 4));
    __builtin_assume(byte < 256);
    return byte;
}
#else
#define ig_element_u8(words, i) (u8)((words)[(i) / 4] >> (i) % 4 * 8)
#endif
#define ig_element_u16(words, i) (u16)((words)[(i) / 2] >> (i) % 2 * 16)
#define ig_element_u32(words, i) (words)[i]
#define ig_element_u64(words, i) ((u64)(words)[2 * (i) + 1] << 32 | (words)[2 * (i)])

#if IG_CUDA
#define ig_join_bytes(a, b, c, d)                                                                  \
    __byte_perm(__byte_perm(a, b, 0x40), __byte_perm(c, d, 0x40), 0x5410)
#else
#define ig_join_bytes(a, b, c, d) ((u32)(a) | (u32)(b) << 8 | (u32)(c) << 16 | (u32)(d) << 24)
#endif
#define ig_word_8(lanes, i)                                                                        \
    ig_join_bytes((lanes)[4 * (i)], (lanes)[4 * (i) + 1], (lanes)[4 * (i) + 2],                    \
                  (lanes)[4 * (i) + 3])
#define ig_word_16(lanes, i) ((u32)(lanes)[2 * (i)] | (u32)(lanes)[2 * (i) + 1] << 16)
#define ig_word_32(lanes, i) (lanes)[i]
#define ig_word_64(lanes, i) (u32)((lanes)[(i) / 2] >> (i) % 2 * 32)

/* `count` is 1, 2 or 4, and `to` is aligned to that many words. */
IG_FUNCTION void ig_store_aligned(IG_GLOBAL void *to, const u32 *words, int count) {
    if (count == 4) {
        u32x4 four = {words[0], words[1], words[2], words[3]};
        *(IG_GLOBAL u32x4 *)to = four;
    } else if (count == 2) {
        u32x2 two = {words[0], words[1]};
        *(IG_GLOBAL u32x2 *)to = two;
    } else {
        *(IG_GLOBAL u32x1 *)to = words[0];
    }
}

#if IG_CUDA
/* The same values as in semantics.h, from one instruction in place of three. */
#define ig_distance_i16(a, b) (i16) __sad(a, b, 0)
#define ig_distance_i32(a, b) (i32) __sad(a, b, 0)
#define ig_distance_u8(a, b) (u8) __usad(a, b, 0)
#define ig_distance_u16(a, b) (u16) __usad(a, b, 0)
#define ig_distance_u32(a, b) __usad(a, b, 0)
#endif
