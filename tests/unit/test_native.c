/* The native tier gives the interpreter's bits, and is silent and harmless when it cannot work. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "exec/cpu/isa.h"
#include "tests/bench/workloads.h"
#include "tests/support/folder.h"
#include "tests/support/noise.h"
#include "tests/unit/runtime.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { PATIENCE_SECONDS = 120 };

static folder root;
static char path[128];

static const char *in_folder(const char *name) {
    snprintf(path, sizeof path, "%s/%s", root.path, name);
    return path;
}

static void reopen(ig_jit jit, const char *cache) {
    ig_context_free(context);
    context = ig_context_new();
    assert_int_equal(ig_set_jit(context, jit), IG_OK);
    assert_int_equal(ig_set_cache_dir(context, cache), IG_OK);
    cpu = ig_device_get(context, "cpu");
}

static int open_folder(void **state) {
    root = make_folder();
    return open_context(state);
}

static int close_folder(void **state) {
    unsetenv("INGOT_CC");
    int failed = close_context(state);
    remove_folder(&root);
    return failed;
}

static void use_script_as_compiler(const char *body) {
    FILE *script = fopen(in_folder("c c;$x"), "w"); /* a shell would take this name apart */
    assert_non_null(script);
    fprintf(script, "#!/bin/sh\n%s\n", body);
    fclose(script);
    assert_int_equal(chmod(path, 0700), 0);
    setenv("INGOT_CC", path, 1);
}

static uint64_t digest_of(ig_tensor *tensor) {
    size_t size;
    const void *bytes = ig_data(tensor, ig_dtype_of(tensor), &size);
    assert_non_null(bytes);
    return bytes ? XXH64(bytes, size, 0) : 0;
}

static uint64_t run_workload(const workload *load, int size) {
    ig_scope scope = ig_scope_begin(context);
    ig_tensor *inputs[MAX_INPUTS];
    assert_int_equal(make_inputs(load, size, cpu, inputs), IG_OK);
    uint64_t digest = digest_of(load->record(inputs));
    ig_scope_end(scope);
    return digest;
}

static uint64_t run_sobel(void) { return run_workload(find_workload("sobel"), 18); }

/* The sizes reach flat tiles and wide ones; 2^24 streams its stores and runs in bands. */
static void compiled_workloads_equal_interpreted_ones(void **state) {
    (void)state;
    static const struct {
        const char *name;
        int size;
    } runs[] = {{"sobel", 12},      {"rgb_to_gray", 24},   {"life", 24},       {"hash_pair", 24},
                {"civil_date", 18}, {"requantize", 18},    {"filter_sum", 18}, {"nearest_l1", 20},
                {"column_dot", 18}, {"transpose_add", 18}, {"lookup", 18},     {"mandelbrot", 18}};
    for (size_t k = 0; k < sizeof runs / sizeof *runs; k++) {
        reopen(IG_JIT_OFF, NULL);
        uint64_t interpreted = run_workload(find_workload(runs[k].name), runs[k].size);
        assert_int_equal(stats().kernels_compiled, 0);
        reopen(IG_JIT_EAGER, NULL);
        assert_int_equal(run_workload(find_workload(runs[k].name), runs[k].size), interpreted);
        assert_true(stats().kernels_compiled > 0);
    }
}

/* The first runs of a compiled kernel take each of its forms in turn, and the interpreter. */
static void every_form_of_the_applications_equals_the_interpreter(void **state) {
    (void)state;
    static const char *const names[] = {"blur_rgb", "depthwise", "int4_matvec", "star_join",
                                        "murmur_rows"};
    for (size_t k = 0; k < sizeof names / sizeof *names; k++) {
        reopen(IG_JIT_OFF, NULL);
        uint64_t interpreted = run_workload(find_workload(names[k]), 18);
        reopen(IG_JIT_EAGER, NULL);
        for (int run = 0; run < 14; run++)
            assert_int_equal(run_workload(find_workload(names[k]), 18), interpreted);
        assert_true(stats().kernels_compiled > 1);
    }
}

static uint64_t run_planes(void) {
    ig_tensor *planes = ig_swap_dims(noise_tensor(cpu, IG_U8, IG_DIMS(20000, 8), 1, 0), 0, 1);
    ig_tensor *wide = ig_cast(planes, IG_I32);
    ig_tensor *costly = ig_div(ig_mul(wide, wide), ig_add_scalar(wide, 3));
    return digest_of(
        ig_add(ig_slice_dim(costly, 1, 1, IG_END, 1), ig_slice_dim(costly, 1, 0, -1, 1)));
}

static void bands_may_cut_an_axis_that_a_nest_unrolls(void **state) {
    (void)state;
    reopen(IG_JIT_OFF, NULL);
    uint64_t interpreted = run_planes();
    reopen(IG_JIT_EAGER, NULL);
    assert_int_equal(ig_set_threads(context, 2), IG_OK);
    assert_int_equal(run_planes(), interpreted);
}

/* Reversed rows are copied into a register, which the first read leaves full of matches. */
static void a_glance_at_the_first_points_takes_a_compiled_row_whole(void **state) {
    (void)state;
    reopen(IG_JIT_EAGER, NULL);
    assert_int_equal(ig_set_threads(context, 2), IG_OK);
    ig_tensor *inputs[] = {ig_full(cpu, IG_I32, IG_DIMS(2000, 1000), 7),
                           ig_zeros(cpu, IG_I32, IG_DIMS(2000, 1000))};
    assert_int_equal(ig_eval(inputs, 2), IG_OK);
    assert_reads(ig_sum(ig_equal_scalar(ig_flip(inputs[0], IG_DIMS(1)), 7), IG_I32), 2000000);
    assert_reads(ig_cast(ig_any(ig_equal_scalar(ig_flip(inputs[1], IG_DIMS(1)), 7)), IG_I32), 0);
}

/* Too long for one kernel, so a chain of them runs in bands, each over the buffer that it reads. */
static uint64_t run_long_chain(bool may_overwrite_input) {
    ig_scope scope = ig_scope_begin(context);
    ig_tensor *x = noise_tensor(cpu, IG_U32, IG_DIMS(1 << 20), 1, 0);
    for (int op = 0; op < 400; op += 2) x = ig_bitwise_xor_scalar(ig_mul_scalar(x, 3), 5);
    return digest_of(may_overwrite_input ? ig_scope_return(scope, x) : x);
}

static void compiled_bands_may_work_in_place(void **state) {
    (void)state;
    reopen(IG_JIT_OFF, NULL);
    uint64_t interpreted = run_long_chain(false);
    reopen(IG_JIT_EAGER, NULL);
    assert_int_equal(run_long_chain(false), interpreted);
    assert_int_equal(run_long_chain(true), interpreted);
    assert_true(stats().kernels_compiled > 0);
}

static uint64_t run_float_sums(void) {
    ig_tensor *x = ig_cast(noise_tensor(cpu, IG_I32, IG_DIMS(700, 1300), 1, 0), IG_F32);
    x = ig_tanh(ig_mul_scalar(x, 1e-9));
    ig_tensor *keys = noise_tensor(cpu, IG_U8, IG_DIMS(700 * 1300), 2, 9),
              *flat = ig_reshape(x, IG_DIMS(-1));
    ig_tensor *results[] = {ig_sum(x, IG_F32),
                            ig_sum_dim(x, 0, IG_F32),
                            ig_div(x, ig_sum_dim(x, 1, IG_F32)),
                            ig_sum_dim(ig_reshape(x, IG_DIMS(-1, 5)), 0, IG_F32),
                            ig_cumsum(flat, 0, IG_F32),
                            ig_select_add(ig_zeros(cpu, IG_F32, IG_DIMS(9)), 0, keys, flat),
                            ig_mul_scalar(ig_sqrt(x), -1)};
    uint64_t digest = 0;
    for (size_t k = 0; k < sizeof results / sizeof *results; k++)
        digest = digest * 31 + digest_of(results[k]);
    return digest;
}

static void floats_have_the_same_bits_on_every_tier_isa_and_thread_count(void **state) {
    (void)state;
    uint64_t first = run_float_sums();
    for (int trial = 0; trial < 4; trial++) {
        reopen(trial % 2 ? IG_JIT_EAGER : IG_JIT_OFF, NULL);
        ig_set_threads(context, 1 + 2 * trial);
        ig_set_isa(context, (ig_isa)(trial < 3 ? trial : IG_ISA_AVX512));
        assert_int_equal(run_float_sums(), first);
    }
}

static void a_hot_kernel_is_compiled_in_the_background_and_a_cold_one_never(void **state) {
    (void)state;
    reopen(IG_JIT_AUTO, NULL);
    uint64_t first = run_sobel();
    assert_true(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
    for (time_t end = time(NULL) + PATIENCE_SECONDS; !stats().kernels_compiled && time(NULL) < end;)
        assert_int_equal(run_sobel(), first);
    assert_int_equal(stats().kernels_compiled, 1);
    assert_int_equal(run_sobel(), first);
}

static void the_disk_cache_spares_the_next_context_the_compiler(void **state) {
    (void)state;
    reopen(IG_JIT_EAGER, in_folder("cache"));
    uint64_t first = run_sobel();
    assert_int_equal(stats().kernels_compiled, 1);
    reopen(IG_JIT_EAGER, in_folder("cache"));
    assert_int_equal(run_sobel(), first);
    assert_int_equal(stats().kernels_compiled, 0);
    if (ig_widest_isa() != IG_ISA_BASELINE) {
        ig_set_isa(context, IG_ISA_BASELINE);
        assert_int_equal(run_sobel(), first);
        assert_int_equal(stats().kernels_compiled, 1);
    }
    reopen(IG_JIT_EAGER, "/dev/null/cannot-be-made");
    assert_int_equal(run_sobel(), first);
    assert_int_equal(stats().kernels_compiled, 1);
}

static void many_scalars_and_sizes_need_few_compilations(void **state) {
    (void)state;
    reopen(IG_JIT_EAGER, NULL);
    for (int k = 0; k < 1000; k++) {
        ig_scope scope = ig_scope_begin(context);
        ig_tensor *x = ig_full(cpu, IG_I32, IG_DIMS(200 + k), 7);
        assert_int_equal(evaluate(x), IG_OK);
        ig_tensor *y = ig_add_scalar(ig_mul_scalar(x, 2 * k + 3), k + 1);
        assert_int_equal(evaluate(y), IG_OK);
        assert_reads(ig_slice_dim(y, 0, -1, IG_END, 1), 7 * (2 * k + 3) + k + 1);
        ig_scope_end(scope);
    }
    assert_in_range(stats().kernels_compiled, 1, 4);
}

static void a_missing_or_broken_compiler_changes_nothing_and_prints_nothing(void **state) {
    (void)state;
    static const char *const bodies[] = {NULL,
                                         "echo noise; echo noise >&2; exit 1",
                                         "exit 0",
                                         "kill -SEGV $$",
                                         "head -c 4000 /dev/zero >&3",
                                         "cc \"$@\" && truncate -s 5000 /proc/self/fd/3"};
    uint64_t expected = run_sobel();
    FILE *heard = tmpfile();
    int output = dup(STDOUT_FILENO), error = dup(STDERR_FILENO);
    bool all_same = true;
    fflush(NULL);
    dup2(fileno(heard), STDOUT_FILENO);
    dup2(fileno(heard), STDERR_FILENO);
    for (size_t k = 0; k < sizeof bodies / sizeof *bodies; k++) {
        setenv("INGOT_CC", "no-such-compiler", 1);
        if (bodies[k]) use_script_as_compiler(bodies[k]);
        reopen(IG_JIT_EAGER, NULL);
        all_same &= run_sobel() == expected && !stats().kernels_compiled && !ig_error_status();
    }
    dup2(output, STDOUT_FILENO);
    dup2(error, STDERR_FILENO);
    close(output);
    close(error);
    assert_true(all_same);
    assert_int_equal(lseek(fileno(heard), 0, SEEK_END), 0);
    fclose(heard);
}

static void no_read_waits_for_a_stuck_compiler_and_it_ends_with_the_context(void **state) {
    (void)state;
    use_script_as_compiler("trap '' TERM; touch \"${0%/*}/started\"; exec sleep 1000");
    reopen(IG_JIT_AUTO, NULL);
    uint64_t first = run_sobel();
    for (time_t end = time(NULL) + PATIENCE_SECONDS;
         access(in_folder("started"), F_OK) && time(NULL) < end;)
        assert_int_equal(run_sobel(), first);
    assert_int_equal(run_sobel(), first);
    assert_int_equal(waitpid(-1, NULL, WNOHANG), 0);
    reopen(IG_JIT_OFF, NULL);
    assert_true(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
}

static void reap_children(int number) {
    (void)number;
    int error = errno;
    while (waitpid(-1, NULL, WNOHANG) > 0) continue;
    errno = error;
}

static void a_host_may_ignore_or_reap_its_children(void **state) {
    (void)state;
    uint64_t expected = run_sobel();
    for (int reaps = 0; reaps < 2; reaps++) {
        signal(SIGCHLD, reaps ? reap_children : SIG_IGN);
        reopen(IG_JIT_EAGER, NULL);
        uint64_t got = run_sobel();
        signal(SIGCHLD, SIG_DFL);
        assert_int_equal(got, expected);
        assert_int_equal(stats().kernels_compiled, 1);
    }
}

/* So a temporary or cache folder that is mounted `noexec` does no harm. */
static void code_is_loaded_from_memory(void **state) {
    (void)state;
    reopen(IG_JIT_EAGER, in_folder("cache"));
    run_sobel();
    FILE *maps = fopen("/proc/self/maps", "r");
    assert_non_null(maps);
    int loaded = 0;
    for (char line[512]; fgets(line, sizeof line, maps);)
        loaded += strstr(line, " r-xp ") && strstr(line, "/memfd:ingot");
    fclose(maps);
    assert_int_equal(loaded, 1);
}

#define NATIVE_TEST(test) cmocka_unit_test_setup_teardown(test, open_folder, close_folder)

int main(void) {
    const struct CMUnitTest tests[] = {
        NATIVE_TEST(compiled_workloads_equal_interpreted_ones),
        NATIVE_TEST(every_form_of_the_applications_equals_the_interpreter),
        NATIVE_TEST(bands_may_cut_an_axis_that_a_nest_unrolls),
        NATIVE_TEST(a_glance_at_the_first_points_takes_a_compiled_row_whole),
        NATIVE_TEST(compiled_bands_may_work_in_place),
        NATIVE_TEST(floats_have_the_same_bits_on_every_tier_isa_and_thread_count),
        NATIVE_TEST(a_hot_kernel_is_compiled_in_the_background_and_a_cold_one_never),
        NATIVE_TEST(the_disk_cache_spares_the_next_context_the_compiler),
        NATIVE_TEST(many_scalars_and_sizes_need_few_compilations),
        NATIVE_TEST(a_missing_or_broken_compiler_changes_nothing_and_prints_nothing),
        NATIVE_TEST(no_read_waits_for_a_stuck_compiler_and_it_ends_with_the_context),
        NATIVE_TEST(a_host_may_ignore_or_reap_its_children),
        NATIVE_TEST(code_is_loaded_from_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
