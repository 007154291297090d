/* The dialect of every kernel: C, with the words that an API's prelude defines and those below.
 * IG_SHARED declares a block's memory, at the top of the kernel, and IG_LOCAL points into it.
 * IG_PTX is the compute capability of an NVIDIA GPU, whose assembly both APIs take, or else 0. */
#define IG_PRELUDE
#define IG_QUOTIENT_16(type, a, b) (type)((a) / (b))
#define IG_QUOTIENT_32(type, a, b) ((a) / (b))
#if IG_PTX
/* Left to narrow a 64-bit product itself, the assembler adds a zero to its upper half. */
IG_FUNCTION u64 ig_mul_wide(u32 a, u32 b) {
    u64 product;
    asm("mul.wide.u32 %0, %1, %2;" : "=l"(product) : "r"(a), "r"(b));
    return product;
}
#define IG_MUL_WIDE(a, b) ig_mul_wide((u32)(a), b)
/* NVIDIA's assembler takes the 16-bit negation of -32768 for 32768, where that is widened again. So
 * the compiler is kept from moving a cut to 16 bits ahead of the arithmetic. */
IG_FUNCTION u32 ig_keep_wide(u32 a) {
    u32 same;
    asm("mov.b32 %0, %1;" : "=r"(same) : "r"(a));
    return same;
}
#define IG_CUT_16(type, a) (type) ig_keep_wide((u32)(a))
#else
#define IG_CUT_16(type, a) (type)(a)
#define IG_MUL_WIDE(a, b) ((a) * (b))
#endif

#define IG_UNROLL _Pragma("unroll")
#ifdef IG_RUSTICL
#define IG_NO_UNROLL /* on a `do` loop, the hint becomes SPIR-V that Rusticl cannot read */
#else
#define IG_NO_UNROLL _Pragma("unroll 1")
#endif

#define IG_INPUT const IG_GLOBAL u8 *IG_RESTRICT
#define IG_OUTPUT IG_GLOBAL u8 *IG_RESTRICT
#define IG_PARAMETER(place) parameters.at[place]
#define IG_AT(type, buffer) ((IG_GLOBAL type *)((buffer) + IG_MARGIN))

/* Divides `rest`, which is not negative, by `size`, and gives the remainder. */
IG_FUNCTION i32 ig_divmod_i32(i32 *rest, i32 size, u32 multiplier, int shift) {
    i32 whole = *rest;
    *rest = (i32)((IG_MUL_HIGH_U32((u32)whole, multiplier) + (u32)whole) >> shift);
    return whole - *rest * size;
}

IG_FUNCTION i64 ig_divmod_i64(i64 *rest, i64 size) {
    i64 whole = *rest;
    *rest = (i64)((u64)whole / (u64)size);
    return whole - *rest * size;
}

/* Gives the value of the thread `distance` away, by exclusive or. The whole block calls it, and
 * `exchanged` has a word for each thread. */
#if IG_CUDA
#define IG_EXCHANGE_IN_WARP(value, distance)                                                       \
    if ((distance) < 32) return __shfl_xor_sync(~0U, value, distance)
#else
#define IG_EXCHANGE_IN_WARP(value, distance)
#endif
#define IG_DEFINE_EXCHANGE(bits)                                                                   \
    IG_FUNCTION u##bits ig_exchange_##bits(IG_LOCAL u64 *exchanged, u##bits value, int distance) { \
        IG_EXCHANGE_IN_WARP(value, distance);                                                      \
        IG_BARRIER();                                                                              \
        exchanged[IG_THREAD] = value;                                                              \
        IG_BARRIER();                                                                              \
        return (u##bits)exchanged[IG_THREAD ^ distance];                                           \
    }
IG_DEFINE_EXCHANGE(32)
IG_DEFINE_EXCHANGE(64)
#define ig_exchange_f32(exchanged, value, distance)                                                \
    ig_f32_from_bits(ig_exchange_32(exchanged, ig_f32_to_bits(value), distance))
#define ig_exchange_f64(exchanged, value, distance)                                                \
    ig_f64_from_bits(ig_exchange_64(exchanged, ig_f64_to_bits(value), distance))
