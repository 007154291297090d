/* CUDA's words for the dialect of gpu_prelude.inc. */
#define IG_CUDA 1
typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long long u64;
typedef float f32;
typedef double f64;
typedef uint2 u32x2;
typedef uint4 u32x4;
typedef u32 u32x1;

#define IG_FUNCTION static __device__ __forceinline__
#define IG_ENTRY(threads) extern "C" __global__ void __launch_bounds__(threads)
#define IG_RESTRICT __restrict__
#define IG_GLOBAL
#define IG_LOCAL
#define IG_SHARED __shared__
#define IG_THREAD ((int)threadIdx.x)
#define IG_BLOCK_INDEX ((int)blockIdx.x)
#define IG_BARRIER() __syncthreads()

#define IG_POPCOUNT_32(a) __popc(a)
#define IG_POPCOUNT_64(a) __popcll(a)
#define IG_LEADING_ZEROS_32(a) __clz((i32)(a))
#define IG_LEADING_ZEROS_64(a) __clzll((i64)(a))
#define IG_MUL_HIGH_U32(a, b) __umulhi(a, b)
#define IG_MUL_HIGH_I64(a, b) __mul64hi(a, b)
#define IG_MUL_HIGH_U64(a, b) __umul64hi(a, b)
#define IG_FUNNEL(low, high, bits) __funnelshift_r(low, high, bits)

#define IG_MATH_f32(function, a) function##f(a)
#define IG_MATH_f64(function, a) function(a)
#define ig_f32_from_bits(a) __uint_as_float(a)
#define ig_f64_from_bits(a) __longlong_as_double((i64)(a))
#define ig_f32_to_bits(a) __float_as_uint(a)
#define ig_f64_to_bits(a) ((u64)__double_as_longlong(a))

#define ig_atomic_add_32 atomicAdd
#define ig_atomic_add_64 atomicAdd
#define ig_atomic_minimum_32 atomicMin
#define ig_atomic_minimum_64 atomicMin
#define ig_atomic_maximum_32 atomicMax
#define ig_atomic_maximum_64 atomicMax
#define ig_atomic_swap_if_32 atomicCAS
#define ig_atomic_swap_if_64 atomicCAS
#define ig_atomic_or_32 atomicOr
