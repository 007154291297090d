/* Elementwise ops on the four bytes of a word. Each byte's highest bit is treated apart from the
 * rest, so that no carry reaches a neighbour. */
#define IG_ONES 0x01010101U
#define IG_TOPS 0x80808080U

#define ig_bitwise_and_x4(a, b, is_signed) ((a) & (b))
#define ig_bitwise_or_x4(a, b, is_signed) ((a) | (b))
#define ig_bitwise_xor_x4(a, b, is_signed) ((a) ^ (b))
#define ig_bitwise_not_x4(a) (~(a))
#define ig_add_x4(a, b, is_signed) ((((a) & ~IG_TOPS) + ((b) & ~IG_TOPS)) ^ (((a) ^ (b)) & IG_TOPS))
#define ig_sub_x4(a, b, is_signed) ((((a) | IG_TOPS) - ((b) & ~IG_TOPS)) ^ (~((a) ^ (b)) & IG_TOPS))
#define ig_where_x4(mask, a, b) ((b) ^ (((a) ^ (b)) & (mask)*255))

/* For bytes under 128. */
#define ig_not_equal_small_x4(a, b) ((((a) ^ (b)) + ~IG_TOPS) >> 7 & IG_ONES)
#define ig_equal_small_x4(a, b) ((IG_TOPS - ((a) ^ (b))) >> 7 & IG_ONES)

IG_FUNCTION u32 ig_not_equal_x4(u32 a, u32 b, bool is_signed) {
    return ((((a ^ b) & ~IG_TOPS) + ~IG_TOPS) | (a ^ b)) >> 7 & IG_ONES;
}

/* The highest bits decide where they differ, and otherwise a borrow from the rest. */
IG_FUNCTION u32 ig_greater_equal_x4(u32 a, u32 b, bool is_signed) {
    const u32 rest = (a | IG_TOPS) - (b & ~IG_TOPS);
    return (((a ^ b) & (is_signed ? b : a)) | (~(a ^ b) & rest)) >> 7 & IG_ONES;
}

#define ig_equal_x4(a, b, is_signed) (ig_not_equal_x4(a, b, is_signed) ^ IG_ONES)
#define ig_lower_x4(a, b, is_signed) (ig_greater_equal_x4(a, b, is_signed) ^ IG_ONES)
#define ig_lower_equal_x4(a, b, is_signed) ig_greater_equal_x4(b, a, is_signed)
#define ig_greater_x4(a, b, is_signed) ig_lower_x4(b, a, is_signed)
