/* Devices by name, and settings from the environment and from calls. */
#include <dirent.h>

#include "exec/system/isa.h"
#include "exec/system/thread.h"
#include "tests/support/runtime.h"

/* Replaces the context with one made while `name` has `value`. */
static const ig_settings *reopen_with(const char *name, const char *value) {
    ig_context_free(context);
    setenv(name, value, 1);
    context = ig_context_new();
    unsetenv(name);
    return context ? &context->host.settings : NULL;
}

static void a_name_opens_one_device(void **state) {
    (void)state;
    assert_ptr_equal(ig_device_get(context, "cpu:0"), cpu);
    assert_ptr_equal(ig_device_get(context, NULL), cpu);
    assert_string_equal(ig_device_name(cpu), "cpu");
    assert_string_equal(ig_device_name(NULL), "");
    assert_int_equal(ig_set_default_device(context, "reference"), IG_OK);
    assert_fails(ig_set_default_device(context, "tpu"), IG_NO_DEVICE, "tpu");
    assert_string_equal(ig_device_name(ig_device_get(context, NULL)), "reference");

    const char *unknown[] = {
        "", "cp", "cpus", "cpu:", "cpu:1", "cpu:-1", "cpu:0x", "cpu:4294967296"};
    for (size_t i = 0; i < sizeof unknown / sizeof *unknown; i++) {
        assert_null(ig_device_get(context, unknown[i]));
        assert_error(IG_NO_DEVICE, "reference");
    }
}

static void the_list_counts_more_than_it_has_room_for(void **state) {
    (void)state;
    ig_device_info devices[2] = {0};
    size_t count = ig_device_list(devices, 1);
    assert_in_range(count, 2, 1000);
    assert_int_equal(ig_device_list(NULL, 0), count);
    assert_string_equal(devices[0].name, "cpu");
    assert_int_not_equal(devices[0].memory_bytes, 0);
    assert_string_equal(devices[1].name, "");
}

static void the_environment_gives_the_first_settings(void **state) {
    (void)state;
    assert_int_equal(reopen_with("INGOT_THREADS", "5")->threads, 5);
    assert_int_equal(reopen_with("INGOT_THREADS", "")->threads, ig_usable_cores());
    assert_int_equal(reopen_with("INGOT_ISA", "baseline")->isa, IG_ISA_BASELINE);
    assert_int_equal(reopen_with("INGOT_JIT", "eager")->jit, IG_JIT_EAGER);
    assert_string_equal(reopen_with("INGOT_CACHE_DIR", "/a b")->cache_dir, "/a b");
    assert_null(reopen_with("INGOT_CACHE_DIR", "")->cache_dir);
    assert_string_equal(reopen_with("XDG_CACHE_HOME", "/caches")->cache_dir, "/caches/ingot");
    assert_string_equal(reopen_with("HOME", "/home/a")->cache_dir, "/home/a/.cache/ingot");
    reopen_with("INGOT_DEVICE", "reference");
    assert_string_equal(ig_device_name(ig_device_get(context, NULL)), "reference");
}

static void a_value_that_means_nothing_is_refused(void **state) {
    (void)state;
    assert_fails(ig_set_threads(context, -1), IG_BAD_ARGUMENT, "set_threads");
    assert_fails(ig_set_isa(context, (ig_isa)IG_ISA_COUNT), IG_BAD_ARGUMENT, "set_isa");
    assert_fails(ig_set_jit(context, (ig_jit)-1), IG_BAD_ARGUMENT, "set_jit");
    assert_fails(ig_set_cache_dir(NULL, ""), IG_BAD_ARGUMENT, "set_cache_dir");
    assert_refused(reopen_with("INGOT_THREADS", "two"), "INGOT_THREADS");
    assert_refused(reopen_with("INGOT_THREADS", "-2"), "INGOT_THREADS");
    assert_refused(reopen_with("INGOT_THREADS", "99999999999999999999"), "INGOT_THREADS");
    assert_refused(reopen_with("INGOT_ISA", "sse"),
                   "baseline, avx2, avx512, neon, dotprod or i8mm");
    assert_refused(reopen_with("INGOT_JIT", "on"), "off, auto or eager");
    assert_null(reopen_with("INGOT_DEVICE", "tpu"));
    assert_null(ig_device_get(context, NULL));
    assert_error(IG_NO_DEVICE, "INGOT_DEVICE");
}

static void a_set_is_a_limit_only_within_its_family(void **state) {
    (void)state;
    static const char *const names[] = {"baseline", "avx2", "avx512", "neon", "dotprod", "i8mm"};
    int widest = (int)ig_widest_isa();
    assert_int_equal(reopen_with("INGOT_ISA", "")->isa, widest);
    for (int isa = IG_ISA_AVX2; isa < IG_ISA_COUNT; isa++) {
        bool is_foreign = (isa >= IG_ISA_NEON) != (widest >= IG_ISA_NEON);
        assert_int_equal(reopen_with("INGOT_ISA", names[isa])->isa,
                         is_foreign || isa > widest ? widest : isa);
    }
}

static void a_change_drops_the_programs_and_keeps_the_results(void **state) {
    (void)state;
    ig_tensor *x = counting(cpu, 300000);
    for (int isa = IG_ISA_BASELINE; isa < IG_ISA_COUNT; isa++) {
        assert_int_equal(ig_set_isa(context, (ig_isa)isa), IG_OK);
        assert_int_equal(ig_set_threads(context, 1 + 2 * isa), IG_OK);
        assert_reads(ig_sum(ig_bitwise_and_scalar(x, 3), IG_I32), 450000);
        assert_int_equal(stats().plans_built, 2 + isa);
    }
}

static int thread_count(void) {
    DIR *tasks = opendir("/proc/self/task");
    int count = 0;
    while (readdir(tasks)) count++;
    closedir(tasks);
    return count;
}

static void small_reads_start_no_thread(void **state) {
    (void)state;
    assert_int_equal(ig_set_threads(context, 4), IG_OK);
    int before = thread_count();
    assert_reads(ig_neg(VECTOR(cpu, 1, 2)), -1, -2);
    assert_in_range(thread_count(), 1, before);
}

int main(void) {
    const char *variables[] = {"INGOT_DEVICE", "INGOT_THREADS", "INGOT_CACHE_DIR"};
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) unsetenv(variables[i]);
    const struct CMUnitTest tests[] = {
        RUNTIME_TEST(small_reads_start_no_thread),
        RUNTIME_TEST(a_name_opens_one_device),
        RUNTIME_TEST(the_list_counts_more_than_it_has_room_for),
        RUNTIME_TEST(the_environment_gives_the_first_settings),
        RUNTIME_TEST(a_value_that_means_nothing_is_refused),
        RUNTIME_TEST(a_set_is_a_limit_only_within_its_family),
        RUNTIME_TEST(a_change_drops_the_programs_and_keeps_the_results),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
