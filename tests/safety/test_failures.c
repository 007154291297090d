/* Fails each request of a read in turn, or each site that makes requests, once and then for good.
 * The read must give the right result or say that memory ran out, succeed when it is repeated, and
 * leave nothing behind. */
#include <unistd.h>

#include "exec/gpu/gpu.h"
#include "exec/io/arrow.h"
#include "tests/bench/applications/catalog.h"
#include "tests/bench/workloads.h"
#include "tests/safety/injection.h"
#include "tests/support/runtime.h"
#include "tests/support/tool.h"

typedef struct trial {
    const workload *load;
    int size;
    ig_jit jit;
    bool deferred, straight;
    bool has_unused_ops; /* whose failure sets the error, though the result is recorded */
    char *expected, *got;
    size_t bytes;
} trial;

static void find_expected(trial *self, const char *device) {
    ig_context *own = NULL;
    ig_tensor *inputs[MAX_INPUTS];
    assert_int_equal(make_inputs(self->load, self->size, open_device(device, &own), inputs), IG_OK);
    ig_tensor *result = self->load->record(inputs);
    self->bytes = ig_byte_count(result);
    self->expected = resize(NULL, self->bytes, 1);
    self->got = resize(NULL, self->bytes, 1);
    assert_int_equal(ig_read(result, ig_dtype_of(result), self->expected, self->bytes), IG_OK);
    ig_context_free(own);
}

static ig_status read_result(const trial *self, ig_tensor *result) {
    ig_dtype dtype = ig_dtype_of(result);
    memset(self->got, 0xA5, self->bytes);
    if (self->straight) return ig_read_into(result, dtype, self->got, IG_NO_DIMS);
    if (!self->deferred) return ig_read(result, dtype, self->got, self->bytes);
    return ig_future_wait(ig_read_async(result, dtype, self->got, self->bytes));
}

/* Returns whether the turn came. The inputs are let go, so that kernels may work in place. */
static bool read_despite_failure(const trial *self, ig_device *device, long turn, bool lasting) {
    ig_tensor *inputs[MAX_INPUTS];
    ig_scope scope = ig_scope_begin(ig_context_of(device));
    assert_int_equal(make_inputs(self->load, self->size, device, inputs), IG_OK);
    ig_error_clear();
    inject_failure(turn, lasting);
    ig_tensor *result = self->load->record(inputs);
    bool recorded = result;
    if (recorded) ig_retain(result), ig_scope_end(scope);
    if (recorded && self->has_unused_ops) ig_error_clear();
    ig_status status = recorded ? read_result(self, result) : ig_error_status();
    bool failed = end_injection();
    assert_int_equal(ig_error_status(), status);
    if (status != IG_OK) {
        assert_true(failed);
        assert_int_equal(status, IG_NO_MEMORY);
        assert_error(IG_NO_MEMORY, ": ");
        if (!recorded) result = self->load->record(inputs);
        if (read_result(self, result) != IG_OK) fail_msg("turn %ld: %s", turn, ig_error_message());
    }
    if (memcmp(self->got, self->expected, self->bytes) != 0)
        fail_msg("%s is wrong after request %ld failed", self->load->name, turn);
    ig_release(result);
    ig_scope_end(scope);
    return failed;
}

static bool run_turn(const trial *self, long turn, bool lasting) {
    holdings before = count_holdings();
    ig_context *own = NULL;
    ig_device *device = open_device("cpu", &own);
    ig_set_threads(own, 3);
    ig_set_jit(own, self->jit);
    bool failed = read_despite_failure(self, device, turn, lasting);
    ig_stats totals = ig_context_stats(own);
    ig_context_free(own);
    holdings after = count_holdings();
    if (totals.bytes_live || memcmp(&before, &after, sizeof before) != 0)
        fail_msg("%s leaks after request %ld failed", self->load->name, turn);
    return failed;
}

static void fail_each_request(trial self, bool lasting) {
    find_expected(&self, "reference");
    run_turn(&self, 0, false);
    long turn = 1;
    while (run_turn(&self, turn, lasting)) turn++;
    assert_true(turn > 4);
    free(self.expected);
    free(self.got);
}

static void every_workload_on_the_interpreter(void **state) {
    (void)state;
    for (size_t i = 0; i < workload_count; i++)
        for (int way = 0; way < 4; way++)
            fail_each_request((trial){.load = &workloads[i],
                                      .has_unused_ops = true,
                                      .size = SMALLEST_SIZE,
                                      .deferred = way & 1},
                              way & 2);
}

/* Many kernels with checks, of every kind, so that each of the planner's tables grows. */
static ig_tensor *record_tangle(ig_tensor *const *inputs) {
    ig_tensor *x = ig_reshape(inputs[0], IG_DIMS(-1, 8));
    for (int round = 0; round < 2; round++) {
        for (int step = 1; step < 60; step++)
            x = ig_bitwise_xor(ig_mul_scalar(x, step), ig_div(x, ig_bitwise_or_scalar(x, step)));
        x = ig_add(ig_sub(x, ig_max_dim(x, 1)), ig_cumsum(ig_roll(x, 0, 1), 1, IG_I32));
        ig_tensor *order = ig_argsort(x, 1, IG_ASCENDING);
        x = ig_scatter_add(ig_gather(x, 1, order), 1, order, ig_matmul(x, x, IG_I32));
    }
    return x;
}

/* Large enough for threads, mapped blocks, and a chain of kernels that runs as a region. */
static ig_tensor *record_pipeline(ig_tensor *const *inputs) {
    ig_tensor *x = ig_cast(inputs[0], IG_I64);
    x = ig_div(x, ig_bitwise_or_scalar(ig_bitwise_right_shift_scalar(x, 9), 1));
    return ig_add(ig_slice_dim(x, 0, 0, -2, 1), ig_slice_dim(x, 0, 2, IG_END, 1));
}

static ig_tensor *record_line(ig_tensor *const *inputs) {
    return ig_add_scalar(ig_mul_scalar(inputs[0], 3), 1);
}

/* Out through Arrow and back, with the negative elements as nulls. */
static ig_tensor *through_arrow(ig_tensor *x) {
    ig_arrow_schema schema;
    ig_arrow_array array;
    struct ArrowSchema *type = (struct ArrowSchema *)&schema;
    ig_tensor *valid = ig_greater_equal_scalar(x, 0);
    if (!valid || ig_to_arrow(x, valid, type, (struct ArrowArray *)&array) != IG_OK) return NULL;
    ig_device *device = ig_device_of(x);
    x = ig_from_arrow(ig_context_of(device), type, (struct ArrowArray *)&array, &valid);
    if (array.release) array.release(&array);
    schema.release(&schema);
    return ig_to_device(ig_mask_fill(x, ig_bitwise_not(valid), 7), device);
}

/* The ops of a query, most of which evaluate on their way. */
static ig_tensor *record_query(ig_tensor *const *inputs) {
    ig_tensor *x = through_arrow(inputs[0]), *inverse;
    ig_tensor *keys = ig_unique_with_inverse(ig_cast(x, IG_I64), &inverse);
    ig_tensor *places = ig_find(ig_repeat_each(keys, 0, ig_bitwise_and_scalar(keys, 1)), inverse);
    ig_tensor *rows = ig_lexsort((ig_tensor *[]){places, x}, NULL, 2);
    return ig_mask_select(rows, ig_greater_scalar(inverse, 9));
}

/* Ops that record several nodes, any of which may be the one to fail. */
static ig_tensor *record_composites(ig_tensor *const *inputs) {
    ig_tensor *x = ig_pad_reflect(ig_bitcast(inputs[0], IG_I16), IG_DIMS(3), IG_DIMS(301));
    x = ig_rounding_doubling_mul(ig_rounding_right_shift(x, x),
                                 ig_rounding_right_shift_scalar(x, 2));
    x = ig_bitcast(ig_bitcast(ig_rounding_doubling_mul_scalar(x, 999), IG_F64), IG_I32);
    ig_tensor *places =
        ig_reshape(ig_cast_saturating(ig_bitwise_and_scalar(x, 63), IG_U8), IG_DIMS(2, -1));
    return ig_select_add(x, 0, places, ig_select(x, 0, places));
}

static ig_dims flat(int size) { return IG_DIMS(INT64_C(1) << size); }

#define ON_INTEGERS(function)                                                                      \
    {                                                                                              \
        .name = #function, .record = (function), .inputs = { {IG_I32, flat, 0} }                   \
    }

static const workload tangle = ON_INTEGERS(record_tangle);
static const workload query = ON_INTEGERS(record_query);
static const workload pipeline = ON_INTEGERS(record_pipeline);

static void a_large_plan(void **state) {
    (void)state;
    fail_each_request((trial){.load = &tangle, .size = 6}, false);
}

static void composite_ops(void **state) {
    (void)state;
    static const workload composites = ON_INTEGERS(record_composites);
    fail_each_request((trial){.load = &composites, .size = 6}, false);
    fail_each_request((trial){.load = &query, .size = 6}, false);
}

static char archive_path[] = "/tmp/ingot-archive-XXXXXX";

static ig_tensor *record_through_archive(ig_tensor *const *inputs) {
    ig_device *device = ig_device_of(inputs[0]);
    const char *metadata[] = {"key", "text", NULL};
    if (ig_save_safetensors(inputs, (const char *[]){"x"}, 1, metadata, archive_path) != IG_OK)
        return NULL;
    ig_archive *archive = ig_archive_open(ig_context_of(device), archive_path);
    ig_tensor *loaded = ig_archive_tensor(archive, "x", device);
    return loaded ? ig_add(loaded, ig_archive_map(archive, "x", device)) : NULL;
}

static void archives(void **state) {
    (void)state;
    static const workload saved = ON_INTEGERS(record_through_archive);
    for (int lasting = 0; lasting < 2; lasting++)
        fail_each_request((trial){.load = &saved, .size = 6}, lasting);
}

static void large_tensors(void **state) {
    (void)state;
    fail_each_request((trial){.load = &pipeline, .size = SANITIZED ? 14 : 19}, false);
}

static ig_tensor *record_flip(ig_tensor *const *inputs) { return ig_flip(inputs[0], IG_DIMS(0)); }

static void reads_into_the_caller_s_memory(void **state) {
    (void)state;
    static const workload view = ON_INTEGERS(record_flip);
    for (int way = 0; way < 2; way++) {
        fail_each_request((trial){.load = &pipeline, .size = 12, .straight = true}, way);
        fail_each_request((trial){.load = &view, .size = 14, .deferred = way}, false);
    }
}

static void every_workload_in_emitted_code(void **state) {
    (void)state;
    for (size_t i = 0; i < workload_count; i++)
        for (int lasting = 0; lasting < 2; lasting++)
            fail_each_request((trial){.load = &workloads[i],
                                      .has_unused_ops = true,
                                      .size = SMALLEST_SIZE,
                                      .jit = IG_JIT_EAGER},
                              lasting);
}

static void emitted_code_in_bands(void **state) {
    (void)state;
    fail_each_request((trial){.load = &pipeline, .size = SANITIZED ? 14 : 19, .jit = IG_JIT_EAGER},
                      false);
}

/* Weights that outlive a read are packed for the next, and their packed form is kept. */
static ig_tensor *record_network(ig_tensor *const *inputs) {
    ig_tensor *weights = ig_reshape(inputs[0], IG_DIMS(128, -1));
    if (!weights || ig_eval(&weights, 1) != IG_OK) return NULL;
    ig_tensor *x = ig_slice_dim(weights, 0, 0, 20, 1);
    for (int read = 0; read < 3; read++) {
        x = ig_clamp_min(ig_matmul(x, weights, IG_I32), 0);
        if (!x || ig_eval(&x, 1) != IG_OK) return NULL;
    }
    return x;
}

/* Enough equal layers to be cut into segments. */
static ig_tensor *record_layers(ig_tensor *const *inputs) {
    ig_tensor *weights = ig_reshape(ig_slice_dim(inputs[0], 0, 0, 64 * 64, 1), IG_DIMS(64, 64));
    if (!weights || ig_eval(&weights, 1) != IG_OK) return NULL;
    ig_tensor *x = ig_slice_dim(weights, 0, 0, 1, 1);
    for (int layer = 0; layer < 70; layer++) x = ig_add_scalar(ig_matmul(x, weights, IG_I32), 1);
    return x;
}

/* A padded 3 by 3 convolution of 16 channels, as a sum of products over windows. */
static ig_tensor *record_convolution(ig_tensor *const *inputs) {
    ig_tensor *image = ig_reshape(inputs[0], IG_DIMS(-1, 64, 16));
    ig_tensor *weights = ig_reshape(ig_slice_dim(inputs[0], 0, 0, 9 * 16 * 32, 1), IG_DIMS(-1, 32));
    image = ig_pad_edge(image, IG_DIMS(1, 1, 0), IG_DIMS(1, 1, 0));
    ig_tensor *windows =
        ig_permute(ig_unfold(ig_unfold(image, 0, 3, 1), 1, 3, 1), IG_DIMS(0, 1, 3, 4, 2));
    return ig_clamp_min(ig_matmul(ig_reshape(windows, IG_DIMS(-1, 9 * 16)), weights, IG_I32), 0);
}

/* Indexes of sparse, dense and sorted keys. */
static ig_tensor *record_searches(ig_tensor *const *inputs) {
    ig_tensor *sparse = ig_cast(inputs[0], IG_I64), *dense = ig_bitwise_and_scalar(sparse, 1023);
    ig_tensor *places = ig_add(ig_find(sparse, ig_flip(sparse, IG_DIMS(0))), ig_find(dense, dense));
    return ig_add(places, ig_searchsorted(ig_sort(sparse, 0, IG_ASCENDING), sparse, IG_RIGHT));
}

/* The strided destination has the function recorded again. */
static ig_tensor *record_calls(ig_tensor *const *inputs) {
    ig_tensor *x = ig_slice_dim(inputs[0], 0, 0, 8, 1);
    ig_tensor *input = ig_placeholder(ig_device_of(inputs[0]), IG_I32, IG_DIMS(8));
    ig_tensor *output = ig_cumsum(ig_add(input, x), 0, IG_I32);
    ig_function *function = ig_capture(&input, 1, &output, 1);
    int32_t pairs[16];
    bool called =
        ig_call_into(function, &x, 1, &(ig_destination){IG_I32, pairs, IG_DIMS(2)}, 1) == IG_OK &&
        ig_call_all(function, &x, 1, &output, 1) == IG_OK;
    ig_function_free(function);
    return called ? ig_add_scalar(output, pairs[14]) : NULL;
}

static ig_tensor *record_gradient(ig_tensor *const *inputs) {
    ig_tensor *x = ig_track(ig_cast(inputs[0], IG_F32)), *slope;
    return ig_gradients(ig_max(ig_mul(x, x)), &x, 1, &slope) == IG_OK ? slope : NULL;
}

static FILE *nowhere;

static ig_tensor *record_inspected(ig_tensor *const *inputs) {
    ig_tensor *x = ig_reshape(ig_slice_dim(inputs[0], 0, 0, 256, 1), IG_DIMS(16, 16));
    x = ig_name(ig_sort(ig_neg(ig_matmul(x, x, IG_I32)), 1, IG_ASCENDING), "scores");
    bool written = ig_write_dot(&x, 1, IG_DOT_GRAPH, nowhere) == IG_OK &&
                   ig_write_dot(&x, 1, IG_DOT_FUSED, nowhere) == IG_OK &&
                   ig_write_kernels(&x, 1, nowhere) == IG_OK &&
                   ig_write_profile(&x, 1, nowhere) == IG_OK &&
                   ig_write_timeline((ig_tensor *[]){ig_neg(x)}, 1, nowhere) == IG_OK;
    return written ? x : NULL;
}

/* On a GPU they share a block's memory. */
static ig_tensor *record_stencils(ig_tensor *const *inputs) {
    ig_tensor *x = ig_reshape(inputs[0], IG_DIMS(-1, 256));
    for (int pass = 0; pass < 8; pass++)
        x = ig_add(ig_maximum(ig_roll(x, pass % 2, 1), ig_roll(x, pass % 2, -1)), x);
    return x;
}

/* Little-endian numbers of 32 and 64 bits. */
#define WORD(low) low "\0\0\0"
#define LONG(low) WORD(low) WORD("\0")

static ig_tensor *record_from_gguf(ig_tensor *const *inputs) {
    /* clang-format off */
    static const char file[] =
        "GGUF" WORD("\3") LONG("\1") LONG("\2")                     /* one tensor, and two keys */
        LONG("\1") "k" WORD("\x08") LONG("\6") "a text"
        LONG("\1") "l" WORD("\x09") WORD("\x08") LONG("\2")         /* an array of two texts */
        LONG("\1") "m" LONG("\x09") "more text"
        LONG("\1") "x" WORD("\1") LONG("\2") WORD("\x1A") LONG("\0") /* i32 [2] */
        LONG("\0") LONG("\0") LONG("\0") "\0" WORD("\7") WORD("\x09"); /* padding, and the data */
    /* clang-format on */
    FILE *stream = fopen(archive_path, "wb");
    assert_true(stream && fwrite(file, sizeof file, 1, stream) == 1 && fclose(stream) == 0);
    ig_device *device = ig_device_of(inputs[0]);
    return ig_archive_tensor(ig_archive_open(ig_context_of(device), archive_path), "x", device);
}

static const workload others[] = {
    ON_INTEGERS(record_pipeline),   ON_INTEGERS(record_query),
    ON_INTEGERS(record_composites), ON_INTEGERS(record_network),
    ON_INTEGERS(record_layers),     ON_INTEGERS(record_convolution),
    ON_INTEGERS(record_searches),   ON_INTEGERS(record_through_archive),
    ON_INTEGERS(record_from_gguf),  ON_INTEGERS(record_calls),
    ON_INTEGERS(record_gradient),   ON_INTEGERS(record_inspected),
    ON_INTEGERS(record_stencils)};

static long fail_each_new_site(const workload *load, int size, bool lasting) {
    trial self = {.load = load, .size = size, .has_unused_ops = true};
    long failures = 0;
    find_expected(&self, "cpu"); /* whose floats have the same bits however it gets them */
    for (int emits = 0; emits < 2; emits++) {
        self.jit = emits ? IG_JIT_EAGER : IG_JIT_OFF;
        while (run_turn(&self, NEW_SITE, lasting)) failures++;
    }
    free(self.expected);
    free(self.got);
    return failures;
}

/* A site is tried in the first program that reaches it, so quick ones come first. The sanitizers
 * are slow, and their builds take the paths of large kernels sooner. */
static void every_site(void **state) {
    (void)state;
    int size = SANITIZED ? SMALLEST_SIZE : 14;
    for (int lasting = 0; lasting <= !SANITIZED; lasting++) {
        if (!forget_sites()) skip();
        long failures = fail_each_new_site(&query, 6, lasting);
        for (size_t i = 0; i < workload_count; i++)
            failures += fail_each_new_site(&workloads[i], size, lasting);
        for (size_t i = 0; i < COUNT_OF(others); i++)
            failures += fail_each_new_site(&others[i], 14, lasting);
        for (size_t i = 0; application_at(i, NULL); i++)
            failures += fail_each_new_site(application_at(i, NULL), size, lasting);
        failures += fail_each_new_site(&tangle, 6, lasting);
        assert_true(failures > 500);
    }
}

/* OpenCL's driver, but for the calls that the injection picks. */
static const ig_gpu_driver *real;
static bool launches_fail;
enum { OUT_OF_MEMORY = -4, OUT_OF_RESOURCES = -5 };

static int allocate(void *device, size_t bytes, void **memory) {
    return request_fails() ? OUT_OF_MEMORY : real->allocate(device, bytes, memory);
}

static int copy(void *device, const ig_gpu_copy *job) {
    return request_fails() ? OUT_OF_MEMORY : real->copy(device, job);
}

static int reserve_flags(void *device, size_t count, void **memory) {
    return request_fails() ? OUT_OF_MEMORY : real->reserve_flags(device, count, memory);
}

static int launch(void *device, const ig_gpu_batch *batch) {
    return launches_fail ? OUT_OF_RESOURCES : real->launch(device, batch);
}

static ig_device *open_unreliable_gpu(void) {
    static ig_gpu_driver unreliable;
    ig_device *device = ig_device_get(context, "opencl");
    if (!device) return NULL;
    ig_gpu *gpu = ig_backend_of(device)->state;
    unreliable = *(real = gpu->driver);
    unreliable.allocate = allocate;
    unreliable.copy = copy;
    unreliable.reserve_flags = reserve_flags;
    unreliable.launch = launch;
    gpu->driver = &unreliable;
    return device;
}

static void a_gpu_that_runs_out_of_memory(void **state) {
    (void)state;
    ig_device *device = SANITIZED ? NULL : open_unreliable_gpu(); /* drivers leak */
    if (!device) skip();
    trial self = {.load = &pipeline, .size = 12};
    find_expected(&self, "reference");
    for (int way = 0; way < 4; way++) {
        self.deferred = way & 1;
        long turn = 0;
        do {
            ig_set_threads(context, 2); /* drops the plans */
            ig_device_trim(device);
        } while (read_despite_failure(&self, device, ++turn, way & 2));
        assert_true(turn > 4);
        assert_int_equal(stats().bytes_live, 0);
    }
    free(self.expected);
    free(self.got);
}

/* Its reads of sizes, its masks and its indexes take memory of both kinds on their way. */
static void a_query_on_a_gpu_that_runs_out_of_memory(void **state) {
    (void)state;
    ig_device *device = SANITIZED ? NULL : open_unreliable_gpu();
    if (!device) skip();
    trial self = {.load = &query, .size = 6};
    if (!forget_sites()) skip();
    find_expected(&self, "reference");
    do {
        ig_set_threads(context, 2);
        ig_device_trim(device);
    } while (read_despite_failure(&self, device, NEW_SITE, false));
    assert_int_equal(stats().bytes_live, 0);
    free(self.expected);
    free(self.got);
}

/* Writing the source does all that comes before compiling, which takes too long to repeat. */
static bool write_despite_failure(const workload *load, ig_device *device) {
    ig_tensor *inputs[MAX_INPUTS] = {0};
    ig_scope scope = ig_scope_begin(context);
    assert_int_equal(make_inputs(load, 14, cpu, inputs), IG_OK);
    for (int k = 0; k < MAX_INPUTS && inputs[k]; k++) {
        inputs[k] = ig_to_device(inputs[k], device);
        assert_int_equal(evaluate(inputs[k]), IG_OK);
    }
    ig_tensor *result = load->record(inputs);
    ig_set_threads(context, 2); /* drops the plans */
    inject_failure(NEW_SITE, false);
    ig_status status = ig_write_kernels(&result, 1, nowhere);
    bool failed = end_injection();
    if (status != IG_OK) {
        assert_true(failed);
        assert_int_equal(status, IG_NO_MEMORY);
        assert_int_equal(ig_write_kernels(&result, 1, nowhere), IG_OK);
    }
    ig_scope_end(scope);
    return failed;
}

static void every_site_that_prepares_for_a_gpu(void **state) {
    (void)state;
    ig_device *device = SANITIZED ? NULL : ig_device_get(context, "opencl");
    if (!device) skip();
    static const workload extra[] = {ON_INTEGERS(record_pipeline), ON_INTEGERS(record_convolution),
                                     ON_INTEGERS(record_searches), ON_INTEGERS(record_stencils)};
    long failures = 0;
    if (!forget_sites()) skip();
    for (size_t i = 0; i < workload_count + COUNT_OF(extra); i++) {
        const workload *load = i < workload_count ? &workloads[i] : &extra[i - workload_count];
        while (write_despite_failure(load, device)) failures++;
    }
    assert_true(failures > 200);
}

/* The C library's allocator may be slow, as musl's is, or contended. */
static void a_repeated_read_makes_no_request(void **state) {
    (void)state;
    if (SANITIZED) skip(); /* each node is then an allocation of its own */
    ig_set_jit(context, IG_JIT_EAGER);
    for (int turn = 0; turn < 10; turn++) {
        ig_scope scope = ig_scope_begin(context);
        if (turn == 5) inject_failure(1, true);
        ig_tensor *x = VECTOR(cpu, 1, 2);
        assert_reads(record_line(&x), 4, 7);
        ig_scope_end(scope);
    }
    assert_false(end_injection());
}

static void a_gpu_that_fails_to_launch(void **state) {
    (void)state;
    ig_device *device = SANITIZED ? NULL : open_unreliable_gpu();
    if (!device) skip();
    ig_tensor *x = VECTOR(device, 1, 2), *y = record_line(&x);
    launches_fail = true;
    assert_fails(evaluate(y), IG_DEVICE_LOST, "opencl: running a kernel failed");
    launches_fail = false;
    assert_reads(y, 4, 7);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_workload_on_the_interpreter),
        cmocka_unit_test(a_large_plan),
        cmocka_unit_test(composite_ops),
        cmocka_unit_test(archives),
        cmocka_unit_test(large_tensors),
        cmocka_unit_test(reads_into_the_caller_s_memory),
        cmocka_unit_test(every_workload_in_emitted_code),
        cmocka_unit_test(emitted_code_in_bands),
        cmocka_unit_test(every_site),
        RUNTIME_TEST(a_repeated_read_makes_no_request),
        RUNTIME_TEST(a_gpu_that_runs_out_of_memory),
        RUNTIME_TEST(a_query_on_a_gpu_that_runs_out_of_memory),
        RUNTIME_TEST(every_site_that_prepares_for_a_gpu),
        RUNTIME_TEST(a_gpu_that_fails_to_launch),
    };
    nowhere = fopen("/dev/null", "w");
    if (!nowhere || close(mkstemp(archive_path)) != 0) return EXIT_FAILURE;
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    return remove(archive_path) != 0 || failures;
}
