/* The f32 that has the value of 16 bits. */
#define ig_widen_bf16(bits) ig_f32_from_bits((u32)(bits) << 16)
IG_FUNCTION f32 ig_widen_f16(u16 bits) {
#if IG_CUDA
    f32 value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
#else
    return vload_half(0, (const half *)&bits);
#endif
}
