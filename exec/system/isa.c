#include "exec/system/isa.h"

#include "exec/system/features.h"

#if defined(__x86_64__)

#include <cpuid.h>
#include <stdatomic.h>

/* Each set needs every feature that its flags in cmake/flags.cmake let the compiler use. A virtual
 * machine can hide any one of them, and LZCNT then runs as BSR, with no fault. */
static const ig_cpu_features needs[] = {
    [IG_ISA_AVX2] = {.leaf_1_ecx = bit_SSE3 | bit_SSSE3 | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT |
                                   bit_CMPXCHG16B | bit_AVX | bit_F16C | bit_FMA | bit_MOVBE |
                                   bit_XSAVE | bit_OSXSAVE,
                     .leaf_7_ebx = bit_AVX2 | bit_BMI | bit_BMI2,
                     .extended_ecx = bit_LAHF_LM | bit_LZCNT,
                     .saved_registers = 0x06}, /* XMM and YMM */
    [IG_ISA_AVX512] = {.leaf_7_ebx =
                           bit_AVX512F | bit_AVX512BW | bit_AVX512CD | bit_AVX512DQ | bit_AVX512VL,
                       .leaf_7_ecx = bit_AVX512VBMI | bit_AVX512VBMI2 | bit_AVX512VNNI |
                                     bit_AVX512BITALG | bit_AVX512VPOPCNTDQ,
                       .saved_registers = 0xe0}, /* the masks and ZMM */
};

static bool has_all(const ig_cpu_features *has, const ig_cpu_features *wanted) {
    return !((wanted->leaf_1_ecx & ~has->leaf_1_ecx) | (wanted->leaf_7_ebx & ~has->leaf_7_ebx) |
             (wanted->leaf_7_ecx & ~has->leaf_7_ecx) | (wanted->extended_ecx & ~has->extended_ecx) |
             (wanted->saved_registers & ~has->saved_registers));
}

ig_isa ig_isa_for(const ig_cpu_features *features) {
    if (!has_all(features, &needs[IG_ISA_AVX2])) return IG_ISA_BASELINE;
    return has_all(features, &needs[IG_ISA_AVX512]) ? IG_ISA_AVX512 : IG_ISA_AVX2;
}

/* __builtin_cpu_supports would do, but that clang 14's lacks LZCNT, MOVBE and F16C. */
static ig_isa ask_cpu(void) {
    ig_cpu_features has = {0};
    unsigned eax, ebx, edx;
    __get_cpuid(1, &eax, &ebx, &has.leaf_1_ecx, &edx);
    __get_cpuid_count(7, 0, &eax, &has.leaf_7_ebx, &has.leaf_7_ecx, &edx);
    __get_cpuid(0x80000001, &eax, &ebx, &has.extended_ecx, &edx);
    if (has.leaf_1_ecx & bit_OSXSAVE)
        __asm__ volatile("xgetbv" : "=a"(has.saved_registers), "=d"(edx) : "c"(0));
    return ig_isa_for(&has);
}

/* In a virtual machine each CPUID is a trap, so the answer is kept. */
ig_isa ig_widest_isa(void) {
    static atomic_int widest = -1;
    if (widest < 0) widest = (int)ask_cpu();
    return (ig_isa)widest;
}

#elif defined(__aarch64__)

#include <sys/auxv.h>

/* Linux's bits, which older C libraries do not name. */
enum { ATOMICS = 1 << 8, CRC32 = 1 << 7, ASIMDRDM = 1 << 12, ASIMDDP = 1 << 20, I8MM = 1 << 13 };

/* The compilers offer dot products only on top of Armv8.2, and may then use its other
 * instructions. */
ig_isa ig_isa_for(const ig_cpu_features *features) {
    if ((ATOMICS | CRC32 | ASIMDRDM | ASIMDDP) & ~features->hwcap) return IG_ISA_NEON;
    return features->hwcap2 & I8MM ? IG_ISA_I8MM : IG_ISA_DOTPROD;
}

/* The kernel reports only what all cores have, so a thread may move between them. */
ig_isa ig_widest_isa(void) {
    return ig_isa_for(&(ig_cpu_features){getauxval(AT_HWCAP), getauxval(AT_HWCAP2)});
}

#else

ig_isa ig_widest_isa(void) { return IG_ISA_BASELINE; }

#endif
