/* An integer is the sum of its bytes times powers of 256, so a matrix is a sum of planes of bytes.
 * The product of planes i and j counts 256^(i + j), and i + j is called its shift. Shifts beyond
 * the result's width wrap to nothing: i32 by i32 takes 10 products. Every plane is unsigned, but
 * for the highest of a signed operand that is narrower than the result. */

#define IG_ALL_SHIFTS (IG_LEFT_PLANES + IG_RIGHT_PLANES - 1)
#define IG_SHIFTS (IG_ALL_SHIFTS < (int)sizeof(IG_RESULT) ? IG_ALL_SHIFTS : (int)sizeof(IG_RESULT))

/* Whether the left's plane `i` has a partner at this shift. */
IG_FUNCTION bool ig_is_pair(int shift, int i) { return i <= shift && shift - i < IG_RIGHT_PLANES; }

/* Bit 0 says that the left's plane `i` is signed, and bit 1 that the right's plane `j` is. */
IG_FUNCTION int ig_signs(int i, int j) {
    return (IG_LEFT_SIGNED && (IG_LEFT_PLANES == 1 || i == IG_LEFT_PLANES - 1)) +
           2 * (IG_RIGHT_SIGNED && (IG_RIGHT_PLANES == 1 || j == IG_RIGHT_PLANES - 1));
}

#define IG_MMA(types)                                                                              \
    asm("mma.sync.aligned.m16n8k32.row.col.s32." types ".s32 "                                     \
        "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"                                    \
        : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])                               \
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(low), "r"(high))

/* A warp adds 16 by 32 times 32 by 8 bytes to sums that wrap. Lane 4g + t gives words t of the low
 * half of the depth in rows g and g + 8, then of the high half; and those of column g. It has the
 * sums of columns 2t and 2t + 1, in row g and then in row g + 8. */
IG_FUNCTION void ig_mma(u32 *sums, const u32 *a, u32 low, u32 high, int signs) {
    if (signs == 0) IG_MMA("u8.u8");
    if (signs == 1) IG_MMA("s8.u8");
    if (signs == 2) IG_MMA("u8.s8");
    if (signs == 3) IG_MMA("s8.s8");
}

#ifdef IG_HALF
/* The same for f16 or bf16, of which a word has two. */
IG_FUNCTION void ig_mma(f32 *sums, const u32 *a, u32 low, u32 high, int signs) {
    asm("mma.sync.aligned.m16n8k16.row.col.f32." IG_HALF "." IG_HALF ".f32 "
        "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(low), "r"(high));
}
#endif
