/* Moves a thread's elements between memory and registers, as 32-bit words. Counts and alignments
 * are constants, so each function unrolls into a few wide accesses. */

/* Elements of `width` bytes. Where a load might leave the allocation, `last` is the last element,
 * and loads are checked against it. Otherwise it is -1. */
typedef struct {
    const IG_GLOBAL u8 *start;
    int width;
    ix last;
} ig_array;

/* The words from element `first` on, whose address is a multiple of `alignment`: 4, 8 or 16. An
 * access that starts outside the array gives zeros. */
IG_FUNCTION void ig_load_aligned(u32 *words, int count, ig_array array, ix first, int alignment) {
    const IG_GLOBAL u8 *from = array.start + (i64)first * array.width;
    IG_UNROLL
    for (int i = 0; i < count; i++) {
        const bool inside = (ux)(first + 4 * i / array.width) <= (ux)array.last;
        if (alignment == 16 && (i | 3) < count) {
            if (i % 4) continue;
            u32x4 four = {0, 0, 0, 0};
            if (inside) four = ((const IG_GLOBAL u32x4 *)from)[i / 4];
            words[i] = four.x, words[i + 1] = four.y, words[i + 2] = four.z, words[i + 3] = four.w;
        } else if (alignment >= 8 && (i | 1) < count) {
            if (i % 2) continue;
            u32x2 two = {0, 0};
            if (inside) two = ((const IG_GLOBAL u32x2 *)from)[i / 2];
            words[i] = two.x, words[i + 1] = two.y;
        } else {
            words[i] = inside ? ((const IG_GLOBAL u32x1 *)from)[i] : 0;
        }
    }
}

/* Elements of 1 or 2 bytes, from any address, take two steps. This loads the aligned pieces, of 4
 * or 8 bytes, that hold the `bytes` from element `first` on. `words` has three to spare. */
IG_FUNCTION void ig_load_around(u32 *words, int bytes, ig_array array, ix first, int piece) {
    const int excess = (u32)first * array.width % piece;
    first &= -(piece / array.width);
    IG_UNROLL
    for (int start = 0; start < bytes + piece - array.width; start += piece)
        if (start < bytes + excess)
            ig_load_aligned(words + start / 4, piece / 4, array, first + start / array.width,
                            piece);
}

/* The second step: moves element `first` to the start of `words`. */
IG_FUNCTION void ig_shift_into_place(u32 *words, int count, ig_array array, ix first, int piece) {
    const u32 excess = (u32)first * array.width % piece;
    IG_UNROLL
    for (int i = 0; i <= count; i++) words[i] = excess & 4 ? words[i + 1] : words[i];
    IG_UNROLL
    for (int i = 0; i < count; i++) words[i] = IG_FUNNEL(words[i], words[i + 1], excess % 4 * 8);
}

#define ig_element_i8(words, i) (i8)((words)[(i) / 4] >> (i) % 4 * 8)
#if IG_PTX
/* One permute takes the place of a shift and a mask, which the compiler does not merge. */
IG_FUNCTION u32 ig_element_u8(const u32 *words, int i) {
    u32 byte;
    asm("prmt.b32 %0, %1, 0, %2;" : "=r"(byte) : "r"(words[i / 4]), "r"(0x4440 + i % 4));
#if IG_CUDA
    __builtin_assume(byte < 256);
#endif
    return byte;
}
#else
#define ig_element_u8(words, i) (u8)((words)[(i) / 4] >> (i) % 4 * 8)
#endif
#define ig_element_u16(words, i) (u16)((words)[(i) / 2] >> (i) % 2 * 16)
#define ig_element_u32(words, i) (words)[i]
#define ig_element_u64(words, i) ((u64)(words)[2 * (i) + 1] << 32 | (words)[2 * (i)])

#if IG_PTX
IG_FUNCTION u32 ig_join_bytes(u32 a, u32 b, u32 c, u32 d) {
    asm("prmt.b32 %0, %0, %1, 0x40;" : "+r"(a) : "r"(b));
    asm("prmt.b32 %0, %0, %1, 0x40;" : "+r"(c) : "r"(d));
    asm("prmt.b32 %0, %0, %1, 0x5410;" : "+r"(a) : "r"(c));
    return a;
}
#else
#define ig_join_bytes(a, b, c, d) ((u8)(a) | (u8)(b) << 8 | (u8)(c) << 16 | (u32)(d) << 24)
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

/* Likewise from four in place of ten. The instruction would drop a NaN's payload. */
IG_FUNCTION u32 ig_convert_half(u32 a) {
    f32 value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"((u16)a));
    return value == value ? ig_f32_to_bits(value) : (u32)(i16)a << 13 | 0x7FC00000U;
}
#define ig_from_half_u32 ig_convert_half
#endif
