/* CUDA's words for the dialect of gpu_prelude.inc. */
#define IG_CUDA 1
#define IG_PTX (__CUDA_ARCH__ / 10)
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

/* The driver's number is a sum of these bits and an address. */
#define IG_DRIVER_WORD IG_PARAMETER(IG_PARAMETER_COUNT)
#define IG_SHOWS_FLAGS 1
#define IG_IS_INDEPENDENT 2
#define IG_WAITS 4
#define IG_MAY_READ_EARLY 8

#define IG_BEGIN                                                                                   \
    if (ig_wait_for_inputs(IG_DRIVER_WORD)) [&]() __attribute__((always_inline)) {
#define IG_BEGIN_EARLY                                                                             \
    if (ig_wait_for_first_input(IG_DRIVER_WORD)) [&]() __attribute__((always_inline)) {
#define IG_END                                                                                     \
    }                                                                                              \
    ();                                                                                            \
    ig_signal_done(IG_DRIVER_WORD);

#if IG_PTX >= 90
#define IG_WAIT_FOR_LAST_KERNEL() asm volatile("griddepcontrol.wait;" ::: "memory")
#define IG_START_NEXT_KERNEL() asm volatile("griddepcontrol.launch_dependents;" ::: "memory")
#else
#define IG_WAIT_FOR_LAST_KERNEL()
#define IG_START_NEXT_KERNEL()
#endif

#define ig_prefetch(address) asm volatile("prefetch.global.L2 [%0];" ::"l"(address))

/* Each thread of a kernel that has to wait asks for one line of the cache. */
#define IG_PREFETCH_SOURCE(buffer, bytes)                                                          \
    ig_prefetch_lines(IG_AT(u8, buffer), (u32)(bytes), IG_DRIVER_WORD)
IG_FUNCTION void ig_prefetch_lines(const u8 *start, u32 bytes, i64 word) {
    const u32 line = blockIdx.x * blockDim.x + threadIdx.x;
    if ((word & IG_WAITS) && line < bytes / 128) ig_prefetch(start + 128 * line);
}

/* With programmatic dependent launch, a kernel starts while the last is running, and waits here.
 * One that is independent waits at its end, so that kernels still end in order. The result is
 * always true, but the compiler cannot know, so it moves no read-only load above the wait. */
IG_FUNCTION bool ig_wait_for_inputs(i64 word) {
    if (!(word & IG_IS_INDEPENDENT)) IG_WAIT_FOR_LAST_KERNEL();
    IG_START_NEXT_KERNEL();
    return IG_PTX < 90 || word >= 0;
}

/* The same for a kernel's first buffer alone, such as weights, which it reads while it waits. */
IG_FUNCTION bool ig_wait_for_first_input(i64 word) {
    if (!(word & IG_MAY_READ_EARLY)) IG_WAIT_FOR_LAST_KERNEL();
    return word >= 0;
}

#if IG_PTX >= 70
#define IG_DEVICE_FENCE() asm volatile("fence.acq_rel.gpu;" ::: "memory")
#else
#define IG_DEVICE_FENCE() __threadfence()
#endif

static __device__ u32 ig_finished_blocks;

/* A host that waits for a short kernel hears of its end sooner from the kernel than from the
 * driver. It passes the address of a word of its memory, which the last block to finish sets. Fault
 * flags must reach it first; all else that was written need only have reached the device. */
IG_FUNCTION void ig_signal_done(i64 word) {
    if ((word & IG_IS_INDEPENDENT) && blockIdx.x == 0) IG_WAIT_FOR_LAST_KERNEL();
    const i64 done_flag = word & ~15LL;
    if (!done_flag) return;
    __syncthreads();
    if (threadIdx.x) return;
    if (word & IG_SHOWS_FLAGS)
        __threadfence_system();
    else
        IG_DEVICE_FENCE();
    const u32 others = gridDim.x - 1;
    if (!others || atomicInc(&ig_finished_blocks, others) == others) *(volatile u32 *)done_flag = 1;
}

static __device__ u32 ig_started_blocks;

/* Numbers the blocks in the order that they start, which that of their indices need not be. So a
 * block may wait for one with a lower ticket. The last sets the counter back to zero. */
IG_FUNCTION int ig_take_ticket() {
    __shared__ u32 ticket;
    if (threadIdx.x == 0) ticket = atomicInc(&ig_started_blocks, gridDim.x - 1);
    __syncthreads();
    return (int)ticket;
}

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

/* Atomics on global memory that return nothing. Because of ig_signal_done's fence, the compiler
 * would have those above wait for their answers even where they are not used. */
#define IG_DEFINE_POST(name, type, instruction, constraint)                                        \
    IG_FUNCTION void ig_post_##name(type *target, type value) {                                    \
        asm volatile("red.global." instruction " [%0], %1;" ::"l"(target), constraint(value));     \
    }
IG_DEFINE_POST(add_32, u32, "add.u32", "r")
IG_DEFINE_POST(add_64, u64, "add.u64", "l")
IG_DEFINE_POST(minimum_32, u32, "min.u32", "r")
IG_DEFINE_POST(minimum_32, i32, "min.s32", "r")
IG_DEFINE_POST(minimum_64, u64, "min.u64", "l")
IG_DEFINE_POST(minimum_64, i64, "min.s64", "l")
IG_DEFINE_POST(maximum_32, u32, "max.u32", "r")
IG_DEFINE_POST(maximum_32, i32, "max.s32", "r")
IG_DEFINE_POST(maximum_64, u64, "max.u64", "l")
IG_DEFINE_POST(maximum_64, i64, "max.s64", "l")

/* `flags` lie in the host's memory, where atomics are slow, so checks raise a copy in the
 * device's. The word before them has its address, and the one before that tells the host to look.
 */
IG_FUNCTION void ig_raise_flag(u64 *flags, i64 number, u64 value) {
    u64 *flag = (u64 *)flags[-1] + number;
    if (value <= *(volatile u64 *)flag) return;
    if (!atomicMax(flag, value)) flags[-2] = 1;
}
