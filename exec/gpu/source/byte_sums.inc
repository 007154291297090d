/* Sums over the four bytes of two words, added to `sum`: of their products, for either sign of
 * each, and of their distances. They are a single instruction from compute capability 6.1. */
#if IG_PTX >= 61
#define IG_DEFINE_DOT(left, right, types)                                                          \
    IG_FUNCTION u32 ig_dot_##left##_##right(u32 a, u32 b, u32 sum) {                               \
        asm("dp4a." types " %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));                        \
        return sum;                                                                                \
    }
IG_FUNCTION u32 ig_distances_u8_u8(u32 a, u32 b, u32 sum) {
    asm("vabsdiff4.u32.u32.u32.add %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
    return sum;
}
#else
#if IG_CUDA
#define IG_DEFINE_DOT(left, right, types)                                                          \
    IG_FUNCTION u32 ig_dot_##left##_##right(u32 a, u32 b, u32 sum) {                               \
        IG_UNROLL                                                                                  \
        for (int shift = 0; shift < 32; shift += 8)                                                \
            sum += (u32)((left)(a >> shift) * (right)(b >> shift));                                \
        return sum;                                                                                \
    }
#else
/* Given shifts, LLVM 19 in PoCL 7.1 vectorises bytes of both signs together, and mixes them up. */
#define ig_widen_u8(word) convert_int4(as_uchar4(word))
#define ig_widen_i8(word) convert_int4(as_char4(word))
#define IG_DEFINE_DOT(left, right, types)                                                          \
    IG_FUNCTION u32 ig_dot_##left##_##right(u32 a, u32 b, u32 sum) {                               \
        const int4 products = ig_widen_##left(a) * ig_widen_##right(b);                            \
        return sum + (u32)(products.x + products.y + products.z + products.w);                     \
    }
#endif
IG_FUNCTION u32 ig_distances_u8_u8(u32 a, u32 b, u32 sum) {
    IG_UNROLL
    for (int shift = 0; shift < 32; shift += 8)
        sum += (u32)ig_distance_i32((u8)(a >> shift), (u8)(b >> shift));
    return sum;
}
#endif
IG_DEFINE_DOT(u8, u8, "u32.u32")
IG_DEFINE_DOT(u8, i8, "u32.s32")
IG_DEFINE_DOT(i8, u8, "s32.u32")
IG_DEFINE_DOT(i8, i8, "s32.s32")

IG_FUNCTION u32 ig_distances_i8_i8(u32 a, u32 b, u32 sum) {
    return ig_distances_u8_u8(a ^ 0x80808080U, b ^ 0x80808080U, sum);
}

/* Keeps the first `count` bytes of a word; `count` may be negative, or more than 4. */
IG_FUNCTION u32 ig_first_bytes(u32 word, int count) {
    return count >= 4 ? word : count <= 0 ? 0 : word & ((1U << 8 * count) - 1);
}

/* Where to start a word that covers `length` bytes from `first` on, so that neighbouring lanes
 * share it and it seldom needs shifting. */
IG_FUNCTION int ig_cover(int first, int length) {
    return first % 4 + length <= 4 ? first & ~3 : first % 2 + length <= 4 ? first & ~1 : first;
}

/* The four bytes from `first` on. The word after them is there, if only as room. */
IG_FUNCTION u32 ig_bytes_at(const u32 *words, int first) {
    return first % 4 ? IG_FUNNEL(words[first / 4], words[first / 4 + 1], first % 4 * 8)
                     : words[first / 4];
}

#define IG_TAPS(dot, words, first, length, weights, sum)                                           \
    dot(ig_bytes_at(words, ig_cover(first, length)),                                               \
        (weights) << 8 * ((first)-ig_cover(first, length)), sum)
