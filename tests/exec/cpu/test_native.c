/* When code is emitted, where it is kept, and that it gives the interpreter's bits. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "exec/cpu/emitter/emitter.h"
#include "exec/system/isa.h"
#include "tests/bench/applications/catalog.h"
#include "tests/support/noise.h"
#include "tests/support/runtime.h"
#include "tests/support/tool.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

static void reopen(ig_jit jit) {
    ig_context_free(context);
    context = ig_context_new();
    assert_int_equal(ig_set_jit(context, jit), IG_OK);
    cpu = ig_device_get(context, "cpu");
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

/* The sizes reach flat tiles and wide ones; 2^24 streams its stores and runs as a region. */
static void emitted_workloads_equal_interpreted_ones(void **state) {
    (void)state;
    static const struct {
        const char *name;
        int size;
    } runs[] = {{"sobel", 12},      {"rgb_to_gray", 24},   {"life", 24},       {"hash_pair", 24},
                {"civil_date", 18}, {"requantize", 18},    {"filter_sum", 18}, {"nearest_l1", 20},
                {"column_dot", 18}, {"transpose_add", 18}, {"lookup", 18},     {"mandelbrot", 18}};
    for (size_t k = 0; k < sizeof runs / sizeof *runs; k++) {
        reopen(IG_JIT_OFF);
        uint64_t interpreted = run_workload(find_workload(runs[k].name), runs[k].size);
        assert_int_equal(stats().kernels_compiled, 0);
        reopen(IG_JIT_EAGER);
        assert_int_equal(run_workload(find_workload(runs[k].name), runs[k].size), interpreted);
        assert_true(stats().kernels_compiled > 0);
    }
}

static void emitted_applications_equal_interpreted_ones(void **state) {
    (void)state;
    const workload *load;
    for (size_t k = 0; (load = application_at(k, NULL)); k++) {
        reopen(IG_JIT_OFF);
        uint64_t interpreted = run_workload(load, 18);
        reopen(IG_JIT_EAGER);
        for (int run = 0; run < 2; run++) assert_int_equal(run_workload(load, 18), interpreted);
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
    reopen(IG_JIT_OFF);
    uint64_t interpreted = run_planes();
    reopen(IG_JIT_EAGER);
    assert_int_equal(ig_set_threads(context, 2), IG_OK);
    assert_int_equal(run_planes(), interpreted);
}

/* Reversed rows are copied into a register, which the first read leaves full of matches. */
static void a_glance_at_the_first_points_takes_an_emitted_row_whole(void **state) {
    (void)state;
    reopen(IG_JIT_EAGER);
    assert_int_equal(ig_set_threads(context, 2), IG_OK);
    ig_tensor *inputs[] = {ig_full(cpu, IG_I32, IG_DIMS(2000, 1000), 7),
                           ig_zeros(cpu, IG_I32, IG_DIMS(2000, 1000))};
    assert_int_equal(ig_eval(inputs, 2), IG_OK);
    assert_reads(ig_sum(ig_equal_scalar(ig_flip(inputs[0], IG_DIMS(1)), 7), IG_I32), 2000000);
    assert_reads(ig_cast(ig_any(ig_equal_scalar(ig_flip(inputs[1], IG_DIMS(1)), 7)), IG_I32), 0);
}

/* Too long for one kernel, so a chain of them runs as a region, each over the buffer that it
 * reads. */
static uint64_t run_long_chain(bool may_overwrite_input) {
    ig_scope scope = ig_scope_begin(context);
    ig_tensor *x = noise_tensor(cpu, IG_U32, IG_DIMS(1 << 20), 1, 0);
    for (int op = 0; op < 400; op += 2) x = ig_bitwise_xor_scalar(ig_mul_scalar(x, 3), 5);
    return digest_of(may_overwrite_input ? ig_scope_return(scope, x) : x);
}

static void emitted_bands_may_work_in_place(void **state) {
    (void)state;
    reopen(IG_JIT_OFF);
    uint64_t interpreted = run_long_chain(false);
    reopen(IG_JIT_EAGER);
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
        reopen(trial % 2 ? IG_JIT_EAGER : IG_JIT_OFF);
        ig_set_threads(context, 1 + 2 * trial);
        ig_set_isa(context, (ig_isa)(trial < 3 ? trial : IG_ISA_AVX512));
        assert_int_equal(run_float_sums(), first);
    }
}

static void read_line(int64_t count) {
    ig_scope scope = ig_scope_begin(context);
    ig_tensor *x = noise_tensor(cpu, IG_I32, IG_DIMS(count), 1, 0);
    assert_int_equal(evaluate(ig_add_scalar(ig_mul_scalar(x, 3), 1)), IG_OK);
    ig_scope_end(scope);
}

static void nothing_is_emitted_when_that_is_off_or_for_the_baseline(void **state) {
    (void)state;
    for (int is_off = 0; is_off < 2; is_off++) {
        reopen(is_off ? IG_JIT_OFF : IG_JIT_EAGER);
        if (!is_off) ig_set_isa(context, IG_ISA_BASELINE);
        for (int run = 0; run < 20; run++) run_sobel();
        assert_int_equal(stats().kernels_compiled, 0);
    }
}

/* The number of the run that emits a small kernel. */
static int runs_until_hot(void) {
    int runs = 0;
    for (reopen(IG_JIT_AUTO); !stats().kernels_compiled && runs < 100000; runs++) read_line(256);
    return runs;
}

static void small_work_is_emitted_once_it_is_hot_and_always_at_the_same_call(void **state) {
    (void)state;
    int runs = runs_until_hot();
    assert_in_range(runs, 10, 99999);
    assert_int_equal(runs_until_hot(), runs);
}

static void large_work_is_emitted_in_its_first_run(void **state) {
    (void)state;
    reopen(IG_JIT_AUTO);
    run_workload(find_workload("sobel"), 22);
    assert_true(stats().kernels_compiled > 0);
}

static void the_same_calls_give_the_same_counts(void **state) {
    (void)state;
    uint64_t histories[2] = {0};
    for (int turn = 0; turn < 2; turn++) {
        reopen(IG_JIT_AUTO);
        for (size_t k = 0; k < 8 * workload_count; k++) {
            run_workload(&workloads[k % workload_count], 14);
            histories[turn] = histories[turn] * 31 + stats().kernels_compiled;
        }
        assert_true(stats().kernels_compiled > 0);
    }
    assert_int_equal(histories[0], histories[1]);
}

static void new_scalars_and_sizes_reuse_code(void **state) {
    (void)state;
    reopen(IG_JIT_EAGER);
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

/* Of the executable memory that is no file's. None may be writable. */
static size_t code_bytes(void) {
    FILE *maps = fopen("/proc/self/maps", "r");
    assert_non_null(maps);
    size_t bytes = 0;
    for (char line[4096], *rest; fgets(line, sizeof line, maps);) {
        size_t start = strtoul(line, &rest, 16), end = strtoul(rest + 1, &rest, 16);
        assert_null(strstr(line, " rwx"));
        if (rest[3] == 'x' && !strpbrk(rest, "/[")) bytes += end - start;
    }
    fclose(maps);
    return bytes;
}

static void code_is_freed_with_its_context(void **state) {
    (void)state;
    size_t before = code_bytes();
    reopen(IG_JIT_EAGER);
    run_sobel();
    assert_true(code_bytes() > before);
    reopen(IG_JIT_EAGER);
    assert_int_equal(code_bytes(), before);
}

/* Each number has a kernel of its own, whose ops are the number's digits. */
static void read_numbered_kernel(ig_tensor *x, int number) {
    static ig_tensor *(*const ops[])(ig_tensor *, ig_tensor *) = {ig_add, ig_sub, ig_mul,
                                                                  ig_bitwise_xor};
    ig_scope scope = ig_scope_begin(context);
    ig_tensor *older = x, *newer = ig_bitwise_right_shift_scalar(x, 3);
    for (int digit = 0; digit < 8; digit++, number /= 4) {
        ig_tensor *next = ops[number % 4](older, newer);
        older = newer;
        newer = ig_bitwise_right_shift_scalar(next, 1);
    }
    assert_int_equal(evaluate(newer), IG_OK);
    ig_scope_end(scope);
}

static void old_code_makes_room_for_new(void **state) {
    (void)state;
    enum { KERNELS = 12000, MOST_BYTES = 32 << 20 };
    reopen(IG_JIT_EAGER);
    ig_tensor *x = noise_tensor(cpu, IG_U32, IG_DIMS(256), 1, 0);
    for (int number = 0; number < KERNELS; number++) read_numbered_kernel(x, number);
    assert_in_range(code_bytes(), 1, MOST_BYTES);
    assert_int_equal(stats().kernels_compiled, KERNELS);
}

/* From now on, the kernel answers a call that asks for all of `access` with `verdict`. */
static bool filter_call(unsigned call, unsigned access, unsigned verdict) {
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 4),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
        BPF_STMT(BPF_ALU | BPF_AND | BPF_K, access),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, access, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, verdict),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    struct sock_fprog program = {COUNT_OF(filter), filter};
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

static int run_under_filter(unsigned access, unsigned verdict, uint64_t expected, bool emits) {
    if (!filter_call(SYS_mmap, access, verdict) || !filter_call(SYS_mprotect, access, verdict))
        return SKIPPED;
    reopen(IG_JIT_EAGER);
    for (int run = 0; run < 2; run++)
        if (run_sobel() != expected) return EXIT_FAILURE;
    return ig_error_status() || (stats().kernels_compiled > 0) != emits;
}

static void assert_works_under_filter(unsigned access, unsigned verdict, bool emits) {
    uint64_t expected = run_sobel();
    reopen(IG_JIT_OFF); /* which ends the threads */
    FILE *heard = tmpfile();
    pid_t child = fork();
    if (child == 0) {
        dup2(fileno(heard), STDOUT_FILENO);
        dup2(fileno(heard), STDERR_FILENO);
        _exit(run_under_filter(access, verdict, expected, emits));
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(lseek(fileno(heard), 0, SEEK_END), 0);
    fclose(heard);
    if (WEXITSTATUS(status) == SKIPPED) skip();
    assert_int_equal(status, 0);
}

static void a_host_that_forbids_executable_pages_is_interpreted_silently(void **state) {
    (void)state;
    assert_works_under_filter(PROT_EXEC, SECCOMP_RET_ERRNO | EPERM, false);
    assert_works_under_filter(PROT_EXEC, SECCOMP_RET_ERRNO | EACCES, false);
}

static void no_page_is_ever_writable_and_executable(void **state) {
    (void)state;
    assert_works_under_filter(PROT_WRITE | PROT_EXEC, SECCOMP_RET_KILL_PROCESS, true);
}

int main(void) {
    if (!ig_instruction_set_of(ig_widest_isa())) return SKIPPED;
    const struct CMUnitTest tests[] = {
        RUNTIME_TEST(emitted_workloads_equal_interpreted_ones),
        RUNTIME_TEST(emitted_applications_equal_interpreted_ones),
        RUNTIME_TEST(bands_may_cut_an_axis_that_a_nest_unrolls),
        RUNTIME_TEST(a_glance_at_the_first_points_takes_an_emitted_row_whole),
        RUNTIME_TEST(emitted_bands_may_work_in_place),
        RUNTIME_TEST(floats_have_the_same_bits_on_every_tier_isa_and_thread_count),
        RUNTIME_TEST(nothing_is_emitted_when_that_is_off_or_for_the_baseline),
        RUNTIME_TEST(small_work_is_emitted_once_it_is_hot_and_always_at_the_same_call),
        RUNTIME_TEST(large_work_is_emitted_in_its_first_run),
        RUNTIME_TEST(the_same_calls_give_the_same_counts),
        RUNTIME_TEST(new_scalars_and_sizes_reuse_code),
        RUNTIME_TEST(code_is_freed_with_its_context),
        RUNTIME_TEST(old_code_makes_room_for_new),
        RUNTIME_TEST(a_host_that_forbids_executable_pages_is_interpreted_silently),
        RUNTIME_TEST(no_page_is_ever_writable_and_executable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
