/* OpenCL's words for the dialect of gpu_prelude.inc. */
#define IG_CUDA 0
#pragma OPENCL FP_CONTRACT OFF
#if IG_HAS_F64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double f64;
#endif
#ifdef cl_khr_int64_extended_atomics
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
#endif
typedef char i8;
typedef short i16;
typedef int i32;
typedef long i64;
typedef uchar u8;
typedef ushort u16;
typedef uint u32;
typedef ulong u64;
typedef float f32;
typedef uint2 __attribute__((may_alias)) u32x2;
typedef uint4 __attribute__((may_alias)) u32x4;
typedef uint __attribute__((may_alias)) u32x1;

#define IG_FUNCTION static inline __attribute__((always_inline))
#define IG_ENTRY(threads) __kernel __attribute__((reqd_work_group_size(threads, 1, 1))) void
#define IG_RESTRICT restrict
#define IG_GLOBAL __global
#define IG_LOCAL __local
#define IG_SHARED __local
#define IG_THREAD ((int)get_local_id(0))
#define IG_BLOCK_INDEX ((int)get_group_id(0))
#define IG_BARRIER() barrier(CLK_LOCAL_MEM_FENCE)

#ifdef IG_POCL_7
/* PoCL 7's usual way of running a block is wrong in two cases: it repeats a load of shared memory
 * after later barriers, and takes a branch that directly follows a barrier as uniform. It uses
 * another way for a kernel in which a loop with a barrier has two exits. This one never starts. */
#define IG_BEGIN                                                                                   \
    for (size_t turn = get_group_id(1); turn; turn--) {                                            \
        IG_BARRIER();                                                                              \
        if (turn == get_group_id(2)) break;                                                        \
        IG_BARRIER();                                                                              \
    }
#else
#define IG_BEGIN
#endif
#define IG_END

#define IG_POPCOUNT_32(a) popcount((u32)(a))
#define IG_POPCOUNT_64(a) popcount((u64)(a))
#define IG_LEADING_ZEROS_32(a) clz((u32)(a))
#define IG_LEADING_ZEROS_64(a) clz((u64)(a))
#define IG_MUL_HIGH_U32(a, b) mul_hi((u32)(a), (u32)(b))
#define IG_MUL_HIGH_I64(a, b) mul_hi((i64)(a), (i64)(b))
#define IG_MUL_HIGH_U64(a, b) mul_hi((u64)(a), (u64)(b))
#define IG_FUNNEL(low, high, bits) (u32)(((u64)(high) << 32 | (low)) >> (bits))

#define IG_MATH_f32(function, a) function(a)
#define IG_MATH_f64(function, a) function(a)
#define ig_f32_from_bits(a) as_float((u32)(a))
#define ig_f64_from_bits(a) as_double((u64)(a))
#define ig_f32_to_bits(a) as_uint(a)
#define ig_f64_to_bits(a) as_ulong(a)

#define ig_atomic_add_32 atomic_add
#define ig_atomic_add_64 atom_add
#define ig_atomic_minimum_32 atomic_min
#define ig_atomic_minimum_64 atom_min
#define ig_atomic_maximum_32 atomic_max
#define ig_atomic_maximum_64 atom_max
#define ig_atomic_swap_if_32 atomic_cmpxchg
#define ig_atomic_swap_if_64 atom_cmpxchg
#define ig_atomic_or_32 atomic_or

#define ig_post_add_32 atomic_add
#define ig_post_add_64 atom_add
#define ig_post_minimum_32 atomic_min
#define ig_post_minimum_64 atom_min
#define ig_post_maximum_32 atomic_max
#define ig_post_maximum_64 atom_max

/* With no atomic maximum of 64 bits, any one of the values stays. */
#ifdef cl_khr_int64_extended_atomics
#define IG_RAISE(flag, value) atom_max(flag, value)
#else
#define IG_RAISE(flag, value) (*(flag) = (value))
#endif
IG_FUNCTION void ig_raise_flag(IG_GLOBAL u64 *flags, i64 number, u64 value) {
    if (value > ((volatile IG_GLOBAL u64 *)flags)[number]) IG_RAISE(flags + number, value);
}
