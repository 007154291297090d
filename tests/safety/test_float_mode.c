/* Hosts with a floating-point mode of their own. Each piece of work is done in the default mode and
 * then in each other one. It must give the same bytes, and leave the mode and the flags as they
 * were. */
#include <fenv.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/conformance/ops.h"
#include "tests/support/tool.h"

/* musl has no feenableexcept, so traps are set in the registers. */
#ifdef __x86_64__
enum { FLUSHING = 0x8040, SSE_MASKS_SHIFT = 7 };
static uint64_t control_register(void) {
    uint16_t x87;
    __asm__ volatile("fnstcw %0" : "=m"(x87));
    return (uint64_t)x87 << 32 | __builtin_ia32_stmxcsr();
}
static void flush_subnormals(void) { __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | FLUSHING); }
static void trap(unsigned exceptions) {
    uint16_t x87 = (uint16_t)(control_register() >> 32 & ~exceptions);
    __asm__ volatile("fldcw %0" : : "m"(x87));
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() & ~(exceptions << SSE_MASKS_SHIFT));
}
#elif defined(__aarch64__)
static uint64_t control_register(void) {
    uint64_t control;
    __asm__ volatile("mrs %0, fpcr" : "=r"(control));
    return control;
}
static void set_controls(uint64_t bits) {
    __asm__ volatile("msr fpcr, %0" : : "r"(control_register() | bits));
}
/* With default NaNs, and the alternative format for halves. */
static void flush_subnormals(void) { set_controls(7 << 24); }
/* Most Arm processors have no traps, and ignore this. */
static void trap(unsigned exceptions) { set_controls(exceptions << 8); }
#else
static uint64_t control_register(void) { return 0; }
static void flush_subnormals(void) {}
static void trap(unsigned exceptions) { (void)exceptions; }
#endif

static const struct mode {
    const char *name;
    int rounding, traps, flags;
    bool flushes;
} modes[] = {
    {"the default mode", FE_TONEAREST, 0, 0, false},
    {"rounding down, with traps", FE_DOWNWARD, FE_ALL_EXCEPT, 0, false},
    {"rounding up, with flags", FE_UPWARD, 0, FE_INEXACT | FE_DIVBYZERO, true},
    {"flushing", FE_TONEAREST, 0, 0, true},
};

typedef struct environment {
    uint64_t control;
    int rounding, flags;
} environment;

static environment hosts; /* what the host must always see */
static const struct mode *mode;
static const char *work_name;

static environment current(void) {
    return (environment){control_register(), fegetround(), fetestexcept(FE_ALL_EXCEPT)};
}

static void enter(const struct mode *wanted) {
    mode = wanted;
    fesetenv(FE_DFL_ENV);
    fesetround(mode->rounding);
    feraiseexcept(mode->flags);
    trap(mode->traps);
    if (mode->flushes) flush_subnormals();
    hosts = current();
}

static void require(bool holds, const char *what) {
    if (!holds)
        die(EXIT_FAILURE, "%s, %s: %s (%s)", work_name, mode->name, what, ig_error_message());
}

static void check_environment(void) {
    environment now = current();
    require(now.flags == hosts.flags, "the host's flags have changed");
    require(now.control == hosts.control && now.rounding == hosts.rounding,
            "the host's mode has changed");
}

/* Writes the tensor's elements, or the status with which it fails. */
static void put(ig_tensor *x, FILE *out) {
    check_environment();
    size_t size;
    const void *data = ig_data(x, ig_dtype_of(x), &size);
    check_environment();
    if (data)
        fwrite(data, 1, size, out);
    else
        fputc((int)ig_error_status(), out);
}

/* Subnormals of each dtype, ties, and numbers that round, overflow and divide badly. */
static const double reals[2][8] = {{0.1, 2.5, -3.5, 1e-40, 1e-310, 3e38, 16777217, 6e-8},
                                   {7, 3, 1e308, -1e-39, 1073741825, 1, 65519, 121}};

static ig_tensor *operand(ig_device *device, ig_dtype dtype, int64_t turn) {
    ig_tensor *x =
        ig_roll(ig_from_data(device, IG_F64, IG_DIMS(2, 8), reals, sizeof reals), 1, turn);
    return ig_cast(dtype < IG_F32 ? ig_clamp_min(x, 1) : x, dtype);
}

static argument argument_for(ig_device *device, char letter, ig_dtype dtype, int place, int turn) {
    const ig_scalar numbers[] = {IG_SCALAR(0.1),  IG_SCALAR(3),         IG_SCALAR(1e-40),
                                 IG_SCALAR(97.0), IG_SCALAR(INT64_MAX), IG_SCALAR(1e39),
                                 IG_SCALAR(-0.5), IG_SCALAR(NAN)};
    switch (letter) {
    case 't': return (argument){.tensor = operand(device, dtype, place)};
    case 'm': return (argument){.tensor = ig_random(device, IG_BOOL, IG_DIMS(2, 8), 1)};
    case 'x':
        return (argument){.tensor = ig_ones(device, IG_I32, turn % 2 ? IG_DIMS(2, 8) : IG_DIMS(2))};
    case 'n': return (argument){.number = numbers[(turn + place) % 8]};
    case 'f': return (argument){.real = reals[0][turn % 2]};
    case 'd':
        return (argument){.dtype = place && turn % 2 ? (ig_dtype)(IG_F16 + turn / 2 % 2) : dtype};
    case 'l': return (argument){.list = IG_DIMS(2, 8)};
    case 'A': return (argument){.list = turn % 2 ? IG_DIMS(1) : IG_DIMS(1, 0)};
    case 's': return (argument){.slices = IG_SLICES({0, 2, 1})};
    default: return (argument){.integer = 1};
    }
}

static const op_row *row;

static void one_op(ig_context *context, ig_device *device, FILE *out) {
    static const ig_dtype dtypes[] = {IG_U8,  IG_I16, IG_I32, IG_I64,
                                      IG_F32, IG_F64, IG_F16, IG_BF16};
    for (size_t i = 0; i < 8 * COUNT_OF(dtypes); i++) {
        ig_scope scope = ig_scope_begin(context);
        ig_tensor *parts[] = {operand(device, dtypes[i / 8], 0), operand(device, dtypes[i / 8], 1)};
        op_call call = {.device = device, .rest = parts, .rest_count = 2};
        for (int k = 0; row->signature[k]; k++)
            call.arguments[k] = argument_for(device, row->signature[k], dtypes[i / 8], k, (int)i);
        put(row->record(&call), out);
        ig_scope_end(scope);
    }
}

static ig_tensor *formula(ig_tensor *x) {
    return ig_add(ig_round(ig_div_scalar(x, 3)), ig_mul_scalar(ig_scalar_div(0.1, x), 1e-38));
}

static void folded_and_captured(ig_context *context, ig_device *device, FILE *out) {
    (void)context;
    put(formula(ig_full(device, IG_F32, IG_DIMS(3), 0.7)), out);
    ig_tensor *input = ig_placeholder(device, IG_F32, IG_DIMS(2, 8)), *output = formula(input);
    ig_tensor *x = ig_track(operand(device, IG_F32, 0)), *slope;
    ig_function *function = ig_capture(&input, 1, &output, 1);
    put(ig_call(function, &x, 1), out);
    float results[2][16] = {{0}};
    ig_destination second = {IG_F32, results[1], IG_NO_DIMS};
    require(ig_read_into(formula(x), IG_F32, results[0], IG_NO_DIMS) == IG_OK &&
                ig_call_into(function, &x, 1, &second, 1) == IG_OK,
            "not read");
    check_environment();
    fwrite(results, 1, sizeof results, out);
    require(ig_gradients(ig_mean(formula(x)), &x, 1, &slope) == IG_OK, "no gradient");
    put(slope, out);
}

static void printed(ig_context *context, ig_device *device, FILE *out) {
    (void)context;
    for (ig_dtype dtype = IG_F32; dtype <= IG_BF16; dtype++)
        require(ig_print(operand(device, dtype, 0), out) == IG_OK, "not printed");
    ig_tensor *x = formula(operand(device, IG_F32, 0));
    require(ig_write_dot(&x, 1, IG_DOT_FUSED, out) == IG_OK, "not drawn");
}

/* The threads start in the host's mode, and go on after it has gone back to the default. */
static void on_other_threads(ig_context *context, ig_device *device, FILE *out) {
    enum { COUNT = 1 << 19 };
    static float result[COUNT];
    ig_set_threads(context, 3);
    const struct mode *first = mode;
    for (int turn = 0; turn < 4; turn++) {
        ig_tensor *x = formula(ig_random(device, IG_F32, IG_DIMS(COUNT), 1));
        ig_future *future = ig_read_async(x, IG_F32, result, sizeof result);
        while (!ig_future_ready(future)) check_environment();
        require(ig_future_wait(future) == IG_OK, "not read");
        fwrite(result, 1, sizeof result, out);
        put(ig_sum(formula(x), IG_F32), out);
        enter(turn % 2 ? first : &modes[0]);
    }
}

/* What a callback changes is the host's own doing, and stays. */
static void released(void *calls) {
    check_environment();
    enter(&modes[2]);
    ++*(int *)calls;
}

static void with_a_callback(ig_context *context, ig_device *device, FILE *out) {
    static int calls;
    calls = 0;
    ig_scope scope = ig_scope_begin(context);
    ig_tensor *x = ig_wrap(device, IG_F64, IG_DIMS(16), IG_NO_DIMS, reals, released, &calls);
    put(ig_scope_return(scope, formula(x)), out);
    require(calls == 1, "the read did not release the memory");
    ig_wrap(device, IG_F64, IG_DIMS(16), IG_NO_DIMS, reals, released,
            &calls); /* for ig_context_free */
}

typedef void work(ig_context *context, ig_device *device, FILE *out);

/* A context for each mode, so that none finds another's plans or threads. */
static void compare_modes(const char *device_name, const char *name, work *run) {
    char *outputs[COUNT_OF(modes)];
    size_t sizes[COUNT_OF(modes)];
    work_name = name;
    for (size_t i = COUNT_OF(modes); i-- > 0;) {
        FILE *out = open_memstream(&outputs[i], &sizes[i]);
        enter(&modes[i]);
        ig_context *context;
        ig_device *device = open_device(device_name, &context);
        run(context, device, out);
        ig_context_free(context);
        check_environment();
        fclose(out);
    }
    for (mode = modes + 1; mode < modes + COUNT_OF(modes); mode++) {
        size_t i = (size_t)(mode - modes);
        require(sizes[i] == sizes[0] && !memcmp(outputs[i], outputs[0], sizes[0]),
                "a result differs");
        free(outputs[i]);
    }
    free(outputs[0]);
}

int main(int argc, char **argv) {
    if (argc != 2) die(EXIT_USAGE, "usage: test_float_mode DEVICE");
    const char *device = argv[1];
    compare_modes(device, "other threads", on_other_threads);
    compare_modes(device, "folding and capture", folded_and_captured);
    compare_modes(device, "printing", printed);
    compare_modes(device, "a callback", with_a_callback);
    if (strcmp(device, "cpu") != 0 && strcmp(device, "reference") != 0) return 0; /* it compiles */
    for (row = op_rows; row < op_rows + op_row_count; row++)
        if (!strchr(row->signature, 'v') && !strstr(row->name, "noise")) /* the tests' own work */
            compare_modes(device, row->name, one_op);
    return 0;
}
