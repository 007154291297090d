/* Sums over the four bytes of two words: of their products, for either sign of each, and of their
 * distances. They are a single instruction on CUDA from compute capability 6.1. */
#if IG_CUDA && __CUDA_ARCH__ >= 610
#define IG_DEFINE_DOT(left, right, types)                                                          \
    IG_FUNCTION i32 ig_dot_##left##_##right(u32 a, u32 b) {                                        \
        i32 sum;                                                                                   \
        asm("dp4a." types " %0, %1, %2, 0;" : "=r"(sum) : "r"(a), "r"(b));                         \
        return sum;                                                                                \
    }
IG_FUNCTION i32 ig_distances_u8_u8(u32 a, u32 b) { return (i32)__vsadu4(a, b); }
#else
#define IG_DEFINE_DOT(left, right, types)                                                          \
    IG_FUNCTION i32 ig_dot_##left##_##right(u32 a, u32 b) {                                        \
        i32 sum = 0;                                                                               \
        IG_UNROLL                                                                                  \
        for (int shift = 0; shift < 32; shift += 8)                                                \
            sum += (left)(a >> shift) * (right)(b >> shift);                                       \
        return sum;                                                                                \
    }
IG_FUNCTION i32 ig_distances_u8_u8(u32 a, u32 b) {
    i32 sum = 0;
    IG_UNROLL
    for (int shift = 0; shift < 32; shift += 8)
        sum += ig_distance_i32((u8)(a >> shift), (u8)(b >> shift));
    return sum;
}
#endif
IG_DEFINE_DOT(u8, u8, "u32.u32")
IG_DEFINE_DOT(u8, i8, "u32.s32")
IG_DEFINE_DOT(i8, u8, "s32.u32")
IG_DEFINE_DOT(i8, i8, "s32.s32")

IG_FUNCTION i32 ig_distances_i8_i8(u32 a, u32 b) {
    return ig_distances_u8_u8(a ^ 0x80808080U, b ^ 0x80808080U);
}

/* Keeps the first `count` bytes of a word; `count` may be negative, or more than 4. */
IG_FUNCTION u32 ig_first_bytes(u32 word, ix count) {
    return count >= 4 ? word : count <= 0 ? 0 : word & ((1U << 8 * (int)count) - 1);
}
