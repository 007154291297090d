/* What the CPU's generated source needs beside semantics.h. It includes no header, to be quick. */
#define IG_PARAMETER(k) parameters[k]

#ifdef __clang__
#define IG_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define IG_INDEPENDENT _Pragma("GCC ivdep")
#endif

#define IG_UNROLLED _Pragma("GCC unroll 16")
/* Keeps gcc from merging the loop that follows with the one around it, which it then leaves
 * scalar. */
#define IG_KEEP_ORDER __asm__ volatile("" : :)

#if defined(__AVX512F__)
#define IG_VECTOR_BYTES 64
#elif defined(__AVX2__)
#define IG_VECTOR_BYTES 32
#else
#define IG_VECTOR_BYTES 16
#endif

typedef u8 ig_bytes __attribute__((vector_size(IG_VECTOR_BYTES), aligned(1), may_alias));

/* The bytes by which `to` lies past the start of a cache line. */
IG_FUNCTION i64 ig_misalignment(const void *to) { return (i64)((__UINTPTR_TYPE__)to % 64); }

/* Writes a group of lanes, past the cache where it fills whole lines. */
IG_FUNCTION void ig_stream(void *to, const void *from, int bytes) {
    _Pragma("GCC unroll 32") for (int k = 0; k < bytes / IG_VECTOR_BYTES; k++) {
        ig_bytes vector = ((const ig_bytes *)from)[k], *place = (ig_bytes *)to + k;
        if (__builtin_expect(ig_misalignment(to) != 0, 0)) {
            *place = vector;
            continue;
        }
#if defined(__AVX__)
        __asm__("vmovntdq %1, %0" : "=m"(*place) : "v"(vector));
#elif defined(__x86_64__)
        __asm__("movntdq %1, %0" : "=m"(*place) : "x"(vector));
#else
        *place = vector;
#endif
    }
}
