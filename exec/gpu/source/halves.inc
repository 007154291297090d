/* The same values as in semantics.h, from CUDA's own conversions, whose NaN is 0x7FFF. Those of
 * pairs have the higher rate. */
#if IG_CUDA && IG_PTX >= 80
#define IG_DEFINE_ROUNDING(type, nan)                                                              \
    IG_FUNCTION u32 ig_round_to_##type(u32 bits) {                                                 \
        const f32 size = fabsf(ig_f32_from_bits(bits));                                            \
        u32 pair;                                                                                  \
        asm("cvt.rn." #type "x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(0.0F), "f"(size));             \
        return min(pair, nan) | (bits >> 16 & 0x8000);                                             \
    }
IG_DEFINE_ROUNDING(f16, 0x7E00U)
IG_DEFINE_ROUNDING(bf16, 0x7FC0U)
#define ig_to_half_u32 ig_round_to_f16
#define ig_to_bfloat_u32 ig_round_to_bf16
#endif
