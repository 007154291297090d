/* Processors that lack one feature. Under qemu, the argument is the instruction set that
 * should be chosen, as its number. */
#include "exec/system/features.h"
#include "exec/system/isa.h"
#include "tests/support/runtime.h"

static int expected_isa;

#ifdef __aarch64__
/* The bits are numbered as in Linux's asm/hwcap.h. Without any other, nothing is lost. */
static void each_missing_feature_rules_out_the_sets_that_need_it(void **state) {
    (void)state;
    for (unsigned long bit = 1; bit; bit <<= 1) {
        assert_int_equal(ig_isa_for(&(ig_cpu_features){~bit, ~0UL}),
                         bit & (3 << 7 | 1 << 12 | 1 << 20) ? IG_ISA_NEON : IG_ISA_I8MM);
        assert_int_equal(ig_isa_for(&(ig_cpu_features){~0UL, ~bit}),
                         bit == 1 << 13 ? IG_ISA_DOTPROD : IG_ISA_I8MM);
    }
}
#else
/* The bits are numbered as in Intel's manual. Without any other, nothing is lost. */
static void check_word(size_t offset, uint32_t for_avx2, uint32_t for_avx512) {
    for (uint32_t bit = 1; bit; bit <<= 1) {
        ig_cpu_features features;
        memset(&features, 0xff, sizeof features);
        memcpy((char *)&features + offset, &(uint32_t){~bit}, sizeof bit);
        ig_isa isa = bit & for_avx512 ? IG_ISA_AVX2 : IG_ISA_AVX512;
        assert_int_equal(ig_isa_for(&features), bit & for_avx2 ? IG_ISA_BASELINE : isa);
    }
}

static void each_missing_feature_rules_out_the_sets_that_need_it(void **state) {
    (void)state;
    check_word(offsetof(ig_cpu_features, leaf_1_ecx),
               1 | 1 << 9 | 3 << 12 | 3 << 19 | 3 << 22 | 15 << 26, 0);
    check_word(offsetof(ig_cpu_features, leaf_7_ebx), 1 << 3 | 1 << 5 | 1 << 8,
               3 << 16 | 1 << 28 | 3U << 30);
    check_word(offsetof(ig_cpu_features, leaf_7_ecx), 0, 1 << 1 | 1 << 6 | 3 << 11 | 1 << 14);
    check_word(offsetof(ig_cpu_features, extended_ecx), 1 | 1 << 5, 0);
    check_word(offsetof(ig_cpu_features, saved_registers), 3 << 1, 7 << 5);
}
#endif

static void the_expected_set_is_chosen_and_counts_bits(void **state) {
    (void)state;
    assert_int_equal(ig_widest_isa(), expected_isa);
    assert_reads(ig_leading_zeros(VECTOR(cpu, 0, 1, 256, -1)), 32, 31, 23, 0);
    ig_tensor *wide = ig_cast(VECTOR(cpu, 0, 1, 256, -1), IG_I64);
    assert_reads(ig_cast(ig_leading_zeros(wide), IG_I32), 64, 63, 55, 0);
    assert_reads(ig_cast(ig_popcount(wide), IG_I32), 0, 1, 1, 64);
}

int main(int argc, char **argv) {
    expected_isa = argc > 1 ? (int)strtol(argv[1], NULL, 10) : (int)ig_widest_isa();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_missing_feature_rules_out_the_sets_that_need_it),
        RUNTIME_TEST(the_expected_set_is_chosen_and_counts_bits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
