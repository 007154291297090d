/* A thread keeps its vectors in arrays of 32-bit words. Places in them are constants, so the arrays
 * are registers. */

/* Moves 1, 2 or 4 words as one access. */
IG_FUNCTION void ig_unpack_1(u32 *words, u32x1 one) { words[0] = one; }
IG_FUNCTION void ig_unpack_2(u32 *words, u32x2 two) { words[0] = two.x, words[1] = two.y; }
IG_FUNCTION void ig_unpack_4(u32 *words, u32x4 four) {
    words[0] = four.x, words[1] = four.y, words[2] = four.z, words[3] = four.w;
}
IG_FUNCTION u32x1 ig_pack_1(const u32 *words) { return words[0]; }
IG_FUNCTION u32x2 ig_pack_2(const u32 *words) {
    const u32x2 two = {words[0], words[1]};
    return two;
}
IG_FUNCTION u32x4 ig_pack_4(const u32 *words) {
    const u32x4 four = {words[0], words[1], words[2], words[3]};
    return four;
}

/* Drops the first `excess` bytes, under 8, from `words`, which has `count` and three to spare. */
IG_FUNCTION void ig_shift_into_place(u32 *words, int count, u32 excess) {
    IG_UNROLL
    for (int i = 0; i <= count; i++) words[i] = excess & 4 ? words[i + 1] : words[i];
    IG_UNROLL
    for (int i = 0; i < count; i++) words[i] = IG_FUNNEL(words[i], words[i + 1], excess % 4 * 8);
}

/* Each hexadecimal digit of `order` picks one of the eight bytes of `low` and `high`. */
IG_FUNCTION u32 ig_permute(u32 low, u32 high, u32 order) {
#if IG_PTX
    asm("prmt.b32 %0, %0, %1, %2;" : "+r"(low) : "r"(high), "r"(order));
    return low;
#else
    const u64 both = (u64)high << 32 | low;
    return (u32)(u8)(both >> 8 * (order & 7)) | (u32)(u8)(both >> 8 * (order >> 4 & 7)) << 8 |
           (u32)(u8)(both >> 8 * (order >> 8 & 7)) << 16 | (u32)(both >> 8 * (order >> 12)) << 24;
#endif
}

#define ig_element_i8(words, i) (i8)((words)[(i) / 4] >> (i) % 4 * 8)
/* One permute takes the place of a shift and a mask, which the compiler does not merge. The result
 * stays a u32: telling NVRTC that it fits a byte made a median compile four times as slowly. */
#define ig_element_u8(words, i) ig_permute((words)[(i) / 4], 0, 0x4440 + (i) % 4)
#define ig_element_u16(words, i) (u16)((words)[(i) / 2] >> (i) % 2 * 16)
#define ig_element_u32(words, i) (words)[i]
#define ig_element_u64(words, i) ((u64)(words)[2 * (i) + 1] << 32 | (words)[2 * (i)])

#define ig_join_bytes(a, b, c, d) ig_permute(ig_permute(a, b, 0x40), ig_permute(c, d, 0x40), 0x5410)
#define ig_word_8(lanes, i)                                                                        \
    ig_join_bytes((lanes)[4 * (i)], (lanes)[4 * (i) + 1], (lanes)[4 * (i) + 2],                    \
                  (lanes)[4 * (i) + 3])
#define ig_word_16(lanes, i) ((u32)(lanes)[2 * (i)] | (u32)(lanes)[2 * (i) + 1] << 16)
#define ig_word_32(lanes, i) (lanes)[i]
#define ig_word_64(lanes, i) (u32)((lanes)[(i) / 2] >> (i) % 2 * 32)

#if IG_CUDA
/* Four i32, clamped to bytes. Each instruction puts two below the low half of its last operand. */
#define IG_DEFINE_SATURATED_WORD(type, name)                                                       \
    IG_FUNCTION u32 ig_saturated_word_##type(const u32 *lanes) {                                   \
        u32 word = 0;                                                                              \
        for (int i = 2; i >= 0; i -= 2)                                                            \
            asm("cvt.pack.sat." name ".s32.b32 %0, %1, %2, %0;"                                    \
                : "+r"(word)                                                                       \
                : "r"(lanes[i + 1]), "r"(lanes[i]));                                               \
        return word;                                                                               \
    }
IG_DEFINE_SATURATED_WORD(u8, "u8")
IG_DEFINE_SATURATED_WORD(i8, "s8")

/* The same values as in semantics.h, from one instruction in place of three. */
#define ig_distance_i16(a, b) (i16) __sad(a, b, 0)
#define ig_distance_i32(a, b) (i32) __sad(a, b, 0)
#define ig_distance_u8(a, b) (u8) __usad(a, b, 0)
#define ig_distance_u16(a, b) (u16) __usad(a, b, 0)
#define ig_distance_u32(a, b) __usad(a, b, 0)

/* Likewise from four in place of ten. The instruction would drop a NaN's payload. */
IG_FUNCTION u32 ig_convert_half(u32 a) {
    f32 value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"((u16)a));
    return value == value ? ig_f32_to_bits(value) : (u32)(i16)a << 13 | 0x7FC00000U;
}
#define ig_from_half_u32 ig_convert_half
#endif
