/* Two lanes in the halves of a word. Neither is negative, and so neither carries into the other. */
#define IG_BOTH 0x00010001U

/* Elements `i` and `j` of an array of words. */
IG_FUNCTION u32 ig_pair_8(const u32 *words, int i, int j) {
    if (i / 4 == j / 4) return ig_permute(words[i / 4], 0, 0x4040 + i % 4 + j % 4 * 0x100);
    return ig_permute(words[i / 4], words[j / 4], 0x400 + i % 4 + j % 4 * 0x100) & 255 * IG_BOTH;
}

IG_FUNCTION u32 ig_pair_16(const u32 *words, int i, int j) {
    if (i % 2 == 0 && j == i + 1) return words[i / 2];
    return ig_permute(words[i / 2], words[j / 2], 0x5410 + i % 2 * 0x22 + j % 2 * 0x2200);
}

#define ig_word_of_pairs_8(pairs, i) ig_permute((pairs)[2 * (i)], (pairs)[2 * (i) + 1], 0x6420)
#define ig_word_of_pairs_16(pairs, i) (pairs)[i]

#define ig_add_x2(a, b) ((a) + (b))
#define ig_sub_x2(a, b) ((a) - (b))
#define ig_bitwise_and_x2(a, b) ((a) & (b))
#define ig_bitwise_or_x2(a, b) ((a) | (b))
#define ig_bitwise_xor_x2(a, b) ((a) ^ (b))

/* The second operand of these is one number for both lanes. */
#define ig_mul_x2(a, b) ((a) * (u32)(b))
#define ig_bitwise_left_shift_x2(a, b) ((a) << (b))
#define ig_bitwise_right_shift_x2(a, b) ((a) >> (b) & (0xFFFFU >> (b)) * IG_BOTH)

#define IG_DEFINE_PAIRED(name, instruction)                                                        \
    IG_FUNCTION u32 ig_##name##_x2(u32 a, u32 b) {                                                 \
        asm(instruction : "+r"(a) : "r"(b), "r"(0));                                               \
        return a;                                                                                  \
    }

#if IG_CUDA /* These are used only from compute capability 9.0. */
IG_DEFINE_PAIRED(minimum, "min.u16x2 %0, %0, %1;")
IG_DEFINE_PAIRED(maximum, "max.u16x2 %0, %0, %1;")
#else
#define ig_minimum_x2(a, b) as_uint(min(as_ushort2(a), as_ushort2(b)))
#define ig_maximum_x2(a, b) as_uint(max(as_ushort2(a), as_ushort2(b)))
#endif

/* Of bytes. */
#if IG_PTX
IG_DEFINE_PAIRED(distance, "vabsdiff4.u32.u32.u32 %0, %0, %1, %2;")
#else
#define ig_distance_x2(a, b) as_uint(abs_diff(as_ushort2(a), as_ushort2(b)))
#endif
