/* The files under exec/cpu/interpreter/loops/ and exec/cpu/library/ are compiled once for each
 * instruction set, with IG_ISA_SUFFIX set to its name:
 *
 *   baseline  the compiler's default target
 *   avx2      x86-64-v3
 *   avx512    x86-64-v4 with VBMI, VBMI2, VNNI, BITALG and VPOPCNTDQ: Ice Lake, Zen 4 and later
 *   neon      any AArch64
 *   dotprod   with sdot and udot: Cortex-A55 and A76, Neoverse N1 and later
 *   i8mm      with usdot and smmla too: Cortex-A510 and A710, Neoverse V1 and N2 and later
 *
 * AArch64's default target has NEON already, so its three share the baseline's copies of all but
 * matmul. There IG_NEON, IG_DOTPROD and IG_I8MM say which a copy may use. */
#ifndef INGOT_EXEC_SYSTEM_ISA_H
#define INGOT_EXEC_SYSTEM_ISA_H

#include "ingot/context.h"

enum { IG_ISA_COUNT = IG_ISA_I8MM + 1 };

/* The widest of those that this CPU has. */
ig_isa ig_widest_isa(void);

/* Whether this CPU has `isa`. Another family's sets may lie below the widest in number. */
static inline bool ig_has_isa(ig_isa isa) {
    ig_isa widest = ig_widest_isa();
    ig_isa first = widest >= IG_ISA_NEON ? IG_ISA_NEON : IG_ISA_AVX2;
    return isa == IG_ISA_BASELINE || (isa >= first && isa <= widest);
}

#define IG_JOIN_EXPANDED(name, suffix) name##_##suffix
#define IG_JOIN(name, suffix) IG_JOIN_EXPANDED(name, suffix)

/* The name of this compilation's copy of a symbol. */
#define IG_PER_ISA(name) IG_JOIN(name, IG_ISA_SUFFIX)

/* Likewise for a symbol of matmul's that the sets with one width of vector share. */
#ifdef __aarch64__
#define IG_PER_WIDTH(name) name##_baseline
#else
#define IG_PER_WIDTH IG_PER_ISA
#endif

/* IG_DECLARE_PER_ISA declares every copy of a table, and IG_FOR_ISA points to one of them. */
#ifdef __x86_64__
#define IG_DECLARE_PER_ISA(type, name) extern const type name##_baseline, name##_avx2, name##_avx512
#define IG_FOR_ISA(name, isa)                                                                      \
    ((isa) == IG_ISA_AVX512 ? &name##_avx512                                                       \
     : (isa) == IG_ISA_AVX2 ? &name##_avx2                                                         \
                            : &name##_baseline)
#else
#define IG_DECLARE_PER_ISA(type, name) extern const type name##_baseline
#define IG_FOR_ISA(name, isa) ((void)(isa), &name##_baseline)
#endif

#endif
