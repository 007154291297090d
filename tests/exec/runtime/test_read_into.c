/* ig_read_into, ig_call_into, and calls on strided arguments. Every plan is verified. An argument
 * gives the number of random programs. */
#include "exec/runtime/run/overlap.h"
#include "tests/support/noise.h"
#include "tests/support/runtime.h"
#include "tests/support/tool.h"

enum { SENTINEL = 0xA5 };

static int program_count = SANITIZED ? 200 : 1000;
static uint64_t seed, draws;

static int64_t below(int64_t limit) { return (int64_t)(noise_at(seed, draws++) % (uint64_t)limit); }

#define assert_ok(call)                                                                            \
    do {                                                                                           \
        if ((call) != IG_OK) fail_msg("seed %d: %s", (int)seed, ig_error_message());               \
    } while (0)

typedef struct layout {
    ig_dims shape, strides;
    int64_t offset, extent; /* in elements */
} layout;

/* Dense, pitched, or any permutation, flip and stepped slice of a dense array. */
static layout random_layout(ig_dims shape) {
    layout made = {.shape = shape, .strides = {.rank = shape.rank}, .extent = 1};
    int64_t kind = below(5), stride = 1;
    int order[IG_MAX_RANK] = {0};
    for (int k = 0; k < shape.rank; k++) {
        int other = kind == 4 ? (int)below(k + 1) : k;
        order[k] = order[other];
        order[other] = k;
    }
    for (int k = shape.rank - 1; k >= 0; k--) {
        int64_t size = shape.values[order[k]], step = kind >= 3 && !below(3) ? 2 + below(3) : 1;
        bool flips = kind >= 2 && !below(4);
        made.strides.values[order[k]] = size == 1 ? below(9) - 4 : (flips ? -1 : 1) * step * stride;
        made.offset += flips ? (size - 1) * step * stride : 0;
        made.extent += (size - 1) * step * stride;
        stride *= (size - 1) * step + 1;
        if (kind >= 2 || (kind == 1 && k == 1)) stride += below(2) * below(k == 1 ? 70 : 3);
    }
    return made;
}

static void scatter_elements(const layout *to, size_t width, char *first, const char *elements) {
    int64_t at[IG_MAX_RANK] = {0}, place = 0;
    for (int dim = 0; dim >= 0; elements += width) {
        memcpy(first + place * (int64_t)width, elements, width);
        for (dim = to->shape.rank - 1; dim >= 0; dim--) {
            place += to->strides.values[dim];
            if (++at[dim] < to->shape.values[dim]) break;
            place -= at[dim] * to->strides.values[dim];
            at[dim] = 0;
        }
    }
}

static ig_tensor *smooth(ig_tensor *x, int dim) {
    ig_dims margin = IG_DIMS(dim == 0, dim == 1, 0);
    ig_tensor *padded = ig_pad_edge(x, margin, margin);
    ig_tensor *sides =
        ig_add(ig_slice_dim(padded, dim, 0, -2, 1), ig_slice_dim(padded, dim, 2, IG_END, 1));
    return ig_bitwise_xor(ig_bitwise_right_shift_scalar(sides, 1), x);
}

static ig_tensor *channels(ig_tensor *x) {
    ig_tensor *parts[4], *grey = ig_slice_dim(x, 2, 0, 1, 1);
    size_t count = 2 + (size_t)below(3);
    bool stacks = below(2);
    for (size_t k = 0; k < count; k++)
        parts[k] = ig_mul_scalar(stacks ? ig_squeeze(grey, 2) : grey, 2 * k + 1);
    return stacks ? ig_stack(2, parts, count) : ig_cat(2, parts, count);
}

/* One step from a tensor of rank 3 to another of its dtype. */
static ig_tensor *random_step(ig_tensor *x) {
    ig_dtype dtype = ig_dtype_of(x);
    ig_dims shape = ig_shape(x);
    int dim = (int)below(3);
    switch (below(14)) {
    case 0: return ig_add_scalar(ig_mul(x, x), 3);
    case 1:
    case 2: return channels(x);
    case 3:
        return ig_cat(dim, (ig_tensor *[]){ig_slice_dim(x, dim, 0, 1, 1), ig_bitwise_not(x)}, 2);
    case 4: return smooth(smooth(smooth(smooth(x, 0), 1), 0), 1);
    case 5: return ig_sum_dim(x, dim, dtype);
    case 6: return ig_sub(x, ig_max_dim(x, dim));
    case 7: return ig_cumsum(x, dim, dtype);
    case 8: return ig_sort(x, dim, IG_ASCENDING);
    case 9: {
        ig_dims square = IG_DIMS(shape.values[2], 1 + below(4));
        return ig_matmul(x, ig_random(ig_device_of(x), dtype, square, 1), dtype);
    }
    case 10:
        return ig_slice_assign(x, IG_SLICES({0, IG_END, 2}),
                               ig_bitwise_not(ig_slice_dim(x, 0, 0, 1, 1)));
    case 11: {
        ig_tensor *index = ig_remainder_scalar(ig_cast(x, IG_I64), shape.values[dim]);
        return ig_scatter_add(x, dim, ig_abs(index), x);
    }
    case 12: return ig_flip(ig_swap_dims(x, 0, 1), IG_DIMS(dim));
    default: return ig_roll(x, dim, 1);
    }
}

/* The same program for the same seed. It takes no draw from the caller's stream. */
static ig_tensor *random_program(ig_tensor *x) {
    uint64_t before = draws;
    draws = 1000;
    for (int64_t steps = below(4); steps > 0; steps--) x = random_step(x);
    switch (below(12)) {
    case 0: x = ig_greater_scalar(x, 9); break;
    case 1: x = ig_cast(x, IG_F16); break;
    case 2: x = ig_reshape(ig_sum(x, IG_I64), IG_NO_DIMS); break;
    case 3: x = ig_reshape(x, IG_DIMS(-1)); break;
    case 4: x = ig_argsort(x, 2, IG_DESCENDING); break;
    default: break;
    }
    draws = before;
    return x;
}

typedef enum way { READ_INTO, CALL_INTO, CALL, WAYS } way;

static void compute_into(way how, ig_tensor *argument, ig_destination to) {
    if (how == READ_INTO) {
        assert_ok(ig_read_into(random_program(argument), to.dtype, to.data, to.strides));
        return;
    }
    ig_tensor *input =
        ig_placeholder(ig_device_of(argument), ig_dtype_of(argument), ig_shape(argument));
    ig_tensor *output = random_program(input);
    ig_function *function = ig_capture(&input, 1, &output, 1);
    assert_ok(how == CALL_INTO
                  ? ig_call_into(function, &argument, 1, &to, 1)
                  : ig_read_into(ig_call(function, &argument, 1), to.dtype, to.data, to.strides));
    ig_function_free(function);
}

/* The input and the result lie in one buffer, over each other one time in four. Every other byte of
 * it must stay as it was. */
static void try_program(ig_device *device, int64_t longest_side) {
    static const ig_dtype dtypes[] = {IG_U8, IG_U8, IG_I16, IG_I32, IG_I64};
    draws = 0;
    ig_scope scope = ig_scope_begin(context);
    ig_dtype dtype = dtypes[below(COUNT_OF(dtypes))];
    int64_t height = 1 + below(longest_side), length = 1 + below(longest_side);
    layout from = random_layout(IG_DIMS(height, length, 1 + below(4)));
    ig_tensor *input = noise_tensor(cpu, dtype, from.shape, seed, 0);
    ig_tensor *result = random_program(input);
    assert_ok(evaluate(result));
    layout to = random_layout(ig_shape(result));
    size_t in_width = ig_dtype_size(dtype), width = ig_dtype_size(ig_dtype_of(result));
    size_t start = (size_t)below(70) + (below(4) ? (size_t)from.extent * in_width / width + 1 : 0);
    size_t bytes = (size_t)from.extent * in_width + (start + (size_t)to.extent + 70) * width;
    char *got = memset(resize(NULL, bytes, 1), SENTINEL, bytes);
    char *first_input = got + (size_t)from.offset * in_width;
    scatter_elements(&from, in_width, first_input, ig_data(input, dtype, NULL));
    char *expected = memcpy(resize(NULL, bytes, 1), got, bytes);
    size_t first = (start + (size_t)to.offset) * width;
    scatter_elements(&to, width, expected + first, ig_data(result, ig_dtype_of(result), NULL));

    ig_tensor *wrap = ig_wrap(device, dtype, from.shape, from.strides, first_input, NULL, NULL);
    compute_into((way)below(WAYS), wrap,
                 (ig_destination){ig_dtype_of(result), got + first, to.strides});
    if (memcmp(got, expected, bytes) != 0)
        fail_msg("seed %d is wrong on %s", (int)seed, ig_device_name(device));
    ig_scope_end(scope);
    free(got);
    free(expected);
}

static void random_programs_fill_random_layouts_and_nothing_else(void **state) {
    (void)state;
    ig_device *others[] = {open_remote(0), ig_device_get(context, "reference")};
    for (seed = 0; seed < (uint64_t)program_count; seed++) {
        if (seed % 25 == 0) {
            ig_set_jit(context, seed / 25 % 2 ? IG_JIT_OFF : IG_JIT_EAGER);
            ig_set_threads(context, seed / 50 % 2 ? 1 : 3);
        }
        try_program(cpu, seed % 40 == 7 ? 600 : seed % 2 ? 150 : 20);
        if (seed % 4 == 0) try_program(others[seed / 4 % 2], seed % 32 < 8 ? 100 : 12);
    }
    assert_int_equal(stats().bytes_live, 0);
}

/* One kernel, since GPUs compile. */
static void every_device_fills_dense_and_strided_memory(void **state) {
    (void)state;
    ig_device_info devices[16];
    size_t count = ig_device_list(devices, COUNT_OF(devices));
    const char *only = getenv("INGOT_DEVICE");
    for (size_t i = 0; i < count && i < COUNT_OF(devices); i++) {
        if (only && *only && strcmp(only, devices[i].name) != 0) continue;
        int32_t data[] = {1, 2, 3, 9};
        ig_device *device = ig_device_get(context, devices[i].name);
        ig_tensor *x = ig_wrap(device, IG_I32, IG_DIMS(2), IG_NO_DIMS, data, NULL, NULL);
        assert_ok(ig_read_into(ig_neg(x), IG_I32, data + 1, IG_NO_DIMS));
        assert_memory_equal(data, I32S(1, -1, -2, 9), sizeof data);
        assert_ok(ig_read_into(ig_neg(VECTOR(device, 5, 6)), IG_I32, data + 2, IG_DIMS(-2)));
        assert_memory_equal(data, I32S(-6, -1, -5, 9), sizeof data);
    }
}

static void empty_tensors_raw_bools_and_tracked_tensors(void **state) {
    (void)state;
    ig_device *devices[] = {cpu, open_remote(0), ig_device_get(context, "reference")};
    for (size_t i = 0; i < COUNT_OF(devices); i++) {
        ig_tensor *nothing = ig_zeros(devices[i], IG_I32, IG_DIMS(3, 0));
        assert_ok(ig_read_into(ig_neg(nothing), IG_I32, NULL, IG_DIMS(0, 0)));

        uint8_t bytes[] = {0, 7, 255};
        ig_tensor *bools = ig_wrap(devices[i], IG_BOOL, IG_DIMS(3), IG_NO_DIMS, bytes, NULL, NULL);
        assert_ok(ig_read_into(bools, IG_BOOL, bytes + 2, IG_DIMS(-1)));
        assert_memory_equal(bytes, ((uint8_t[]){1, 1, 0}), sizeof bytes);

        float got[] = {0, 0, 0};
        ig_tensor *x = ig_track(ig_full(devices[i], IG_F32, IG_DIMS(2), 3)), *slope = NULL;
        ig_tensor *square = ig_mul(x, x);
        assert_ok(ig_read_into(square, IG_F32, got, IG_DIMS(2)));
        assert_ok(ig_gradients(ig_sum(square, IG_F32), &x, 1, &slope));
        assert_ok(ig_read_into(ig_max(slope), IG_F32, got + 1, IG_NO_DIMS));
        assert_memory_equal(got, ((float[]){9, 6, 9}), sizeof got);
    }
}

enum { HEIGHT = 200, WIDTH = 300, PITCH = 320 };
static int32_t frames[2][HEIGHT][PITCH];

static ig_tensor *frame(ig_device *device, int number) {
    return ig_wrap(device, IG_I32, IG_DIMS(HEIGHT, WIDTH), IG_DIMS(PITCH, 1), frames[number], NULL,
                   NULL);
}

static ig_destination into_frame(int number) {
    return (ig_destination){IG_I32, frames[number], IG_DIMS(PITCH, 1)};
}

static void number_frames(void) {
    for (int i = 0; i < HEIGHT * PITCH; i++)
        frames[0][i / PITCH][i % PITCH] = i, frames[1][i / PITCH][i % PITCH] = -1;
}

/* 30 ops, which is enough for an ordinary read to keep it. */
static ig_tensor *costly(ig_tensor *x) {
    ig_tensor *y = x;
    for (int k = 0; k < 15; k++) y = ig_bitwise_xor(ig_mul_scalar(y, 3), x);
    return y;
}

static ig_function *capture_frames(ig_tensor *(*record)(ig_tensor *)) {
    ig_tensor *input = ig_placeholder(cpu, IG_I32, IG_DIMS(HEIGHT, WIDTH)), *output = record(input);
    return ig_capture(&input, 1, &output, 1);
}

static void nothing_is_stored_and_there_is_no_extra_pass(void **state) {
    (void)state;
    number_frames();
    ig_tensor *x = frame(cpu, 0), *y = ig_retain(costly(x));
    ig_function *function = capture_frames(costly);
    ig_destination to = into_frame(1);
    for (int turn = 0; turn < 3; turn++) {
        assert_ok(ig_read_into(y, IG_I32, to.data, to.strides));
        assert_ok(ig_call_into(function, &x, 1, &to, 1));
    }
    assert_int_equal(stats().kernels_run, 6);
    assert_true(stats().bytes_peak < ig_byte_count(y) / 4);
    ig_tensor *called = ig_call(function, &x, 1);
    assert_int_equal(stats().kernels_run, 7);
    assert_int_equal(stats().bytes_live, ig_byte_count(y));
    assert_reads(ig_sum(ig_not_equal(called, frame(cpu, 1)), IG_I32), 0);
}

static void a_matmul_and_a_sort_write_dense_memory_themselves(void **state) {
    (void)state;
    ig_tensor *x = ig_random(cpu, IG_I32, IG_DIMS(HEIGHT, HEIGHT), 1);
    assert_ok(evaluate(x));
    uint64_t before = stats().kernels_run;
    assert_ok(ig_read_into(ig_matmul(x, x, IG_I32), IG_I32, frames[0], IG_NO_DIMS));
    assert_ok(ig_read_into(ig_sort(x, 1, IG_ASCENDING), IG_I32, frames[1], IG_NO_DIMS));
    assert_int_equal(stats().kernels_run - before, 2);
}

static void views_at_any_offset_share_one_plan(void **state) {
    (void)state;
    ig_tensor *all = ig_reshape(counting(cpu, 8 * HEIGHT * PITCH), IG_DIMS(-1, PITCH));
    ig_function *function = capture_frames(ig_max);
    ig_stats before = stats();
    for (int32_t top = 0; top < 5; top++) {
        ig_tensor *view = ig_slice(all, IG_SLICES({top, top + HEIGHT, 1}, {top, top + WIDTH, 1}));
        assert_reads(ig_call(function, &view, 1), (top + HEIGHT - 1) * PITCH + top + WIDTH - 1);
    }
    assert_int_equal(stats().plans_built - before.plans_built, 1);
    assert_int_equal(stats().kernels_run - before.kernels_run, 5);
}

static void a_replay_gives_inputs_constants_and_no_gradient(void **state) {
    (void)state;
    ig_dims shape = IG_DIMS(HEIGHT, WIDTH);
    ig_tensor *weight = ig_track(ig_full(cpu, IG_F32, IG_NO_DIMS, 2));
    ig_tensor *spread = ig_expand(weight, shape), *input = ig_placeholder(cpu, IG_F32, shape);
    ig_tensor *product = ig_mul(input, spread), *results[4];
    ig_function *function =
        ig_capture(&input, 1, (ig_tensor *[]){product, input, weight, product}, 4);
    assert_ok(evaluate(spread));
    ig_tensor *base = ig_track(ig_full(cpu, IG_F32, IG_DIMS(WIDTH, HEIGHT), 3));
    assert_ok(evaluate(base));
    ig_tensor *view = ig_swap_dims(base, 0, 1);
    assert_ok(ig_call_all(function, &view, 1, results, 4));
    for (int i = 0; i < 4; i++) {
        assert_false(ig_is_tracked(results[i]));
        assert_reads(ig_cast(ig_min(results[i]), IG_I32), I32S(6, 3, 2, 6)[i]);
    }
}

static void planes_may_interleave_and_take_their_argument_s_place(void **state) {
    (void)state;
    ig_device *devices[] = {cpu, open_remote(0), ig_device_get(context, "reference")};
    for (size_t i = 0; i < COUNT_OF(devices); i++) {
        number_frames();
        ig_dims shape = IG_DIMS(HEIGHT, WIDTH / 3), strides = IG_DIMS(PITCH, 3);
        ig_tensor *input = ig_placeholder(devices[i], IG_I32, shape), *negated = ig_neg(input);
        ig_function *function = ig_capture(&input, 1, (ig_tensor *[]){negated, input, negated}, 3);
        ig_tensor *x = ig_wrap(devices[i], IG_I32, shape, strides, frames[0], NULL, NULL);
        for (int number = 1; number >= 0; number--) {
            int32_t *first = frames[number][0];
            ig_destination planes[] = {{IG_I32, first, strides},
                                       {IG_I32, first + 1, strides},
                                       {IG_I32, first + 2, strides}};
            assert_ok(ig_call_into(function, &x, 1, planes, 3));
            for (int y = 0; y < HEIGHT; y++)
                for (int k = 0; k < WIDTH; k++)
                    assert_int_equal(frames[number][y][k],
                                     (k % 3 == 1 ? 1 : -1) * (y * PITCH + k - k % 3));
            planes[2].data = first + PITCH + 3;
            assert_fails(ig_call_into(function, &x, 1, planes, 3), IG_BAD_ARGUMENT,
                         "call_into: destinations 0 and 2 overlap");
        }
    }
}

static void a_deferred_read_of_the_memory_comes_first(void **state) {
    (void)state;
    number_frames();
    int32_t highest = 0;
    ig_tensor *there = ig_to_device(frame(cpu, 0), open_remote(0));
    ig_future *future = ig_read_async(ig_max(there), IG_I32, &highest, sizeof highest);
    ig_tensor *zeros = ig_zeros(cpu, IG_I32, IG_DIMS(HEIGHT, PITCH));
    assert_ok(ig_read_into(zeros, IG_I32, frames[0], IG_NO_DIMS));
    assert_true(ig_future_ready(future));
    assert_ok(ig_future_wait(future));
    assert_int_equal(highest, (HEIGHT - 1) * PITCH + WIDTH - 1);
}

static void a_loop_stays_flat(void **state) {
    (void)state;
    ig_device *devices[] = {cpu, open_remote(0)};
    for (size_t i = 0; i < COUNT_OF(devices); i++) {
        ig_tensor *count = NULL, *total = NULL;
        ig_assign(&count, ig_zeros(devices[i], IG_I32, IG_DIMS(HEIGHT, WIDTH)));
        ig_assign(&total, count);
        uint64_t plans = 0;
        for (int turn = 1; turn <= 30; turn++) {
            ig_scope scope = ig_scope_begin(context);
            ig_assign(&count, ig_add_scalar(count, 1));
            ig_assign(&total, ig_add(total, count));
            assert_ok(ig_read_into(turn % 2 ? count : ig_neg(count), IG_I32, frames[1],
                                   IG_DIMS(PITCH, 1)));
            assert_int_equal(frames[1][HEIGHT - 1][WIDTH - 1], turn % 2 ? turn : -turn);
            ig_scope_end(scope);
            if (turn == 10) plans = stats().plans_built;
        }
        assert_int_equal(stats().plans_built, plans);
        assert_true(stats().bytes_peak <= 5 * ig_byte_count(count));
        assert_reads(ig_max(total), 30 * 31 / 2);
        ig_release(count);
        ig_release(total);
    }
}

static void faults_and_failures(void **state) {
    (void)state;
    ig_device *devices[] = {cpu, open_remote(0), ig_device_get(context, "reference")};
    for (size_t i = 0; i < COUNT_OF(devices); i++) {
        int32_t got[] = {7, 7, 7, 7};
        ig_tensor *input = ig_placeholder(devices[i], IG_I32, IG_DIMS(2));
        assert_fails(ig_read_into(input, IG_I32, got, IG_NO_DIMS), IG_BAD_ARGUMENT, "no data");
        assert_fails(ig_read_into(ig_neg(input), IG_I32, got, IG_DIMS(2)), IG_BAD_ARGUMENT,
                     "no data");
        assert_memory_equal(got, I32S(7, 7, 7, 7), sizeof got);

        ig_tensor *x = VECTOR(devices[i], 0, 5), *bad = ig_div(x, x);
        assert_fails(ig_read_into(bad, IG_I32, got, IG_DIMS(2)), IG_DATA_FAULT, "div: division");
        assert_fails(ig_read_into(ig_slice_dim(bad, 0, 0, 0, 1), IG_I32, NULL, IG_NO_DIMS),
                     IG_DATA_FAULT, "div: division");
        ig_function *function =
            ig_capture(&input, 1, (ig_tensor *[]){ig_div(input, input), ig_neg(input)}, 2);
        ig_destination both[] = {{IG_I32, got, IG_NO_DIMS}, {IG_I32, got + 2, IG_NO_DIMS}};
        assert_fails(ig_call_into(function, &x, 1, both, 2), IG_DATA_FAULT, "div: division");
        assert_memory_equal(got + 2, I32S(0, -5), 2 * sizeof *got);
    }
    int32_t got[] = {7, 7, 7};
    ig_tensor *y = ig_neg(VECTOR(devices[1], 1, 2));
    remote.next_failure = IG_DEVICE_LOST;
    assert_fails(ig_read_into(y, IG_I32, got, IG_DIMS(2)), IG_DEVICE_LOST, "the run failed");
    assert_memory_equal(got, I32S(7, 7, 7), sizeof got);
    assert_ok(ig_read_into(y, IG_I32, got, IG_DIMS(2)));
    assert_memory_equal(got, I32S(-1, 7, -2), sizeof got);
}

static void a_failed_read_of_a_view_writes_nothing(void **state) {
    (void)state;
    for (int deferred = 0; deferred < 2; deferred++) {
        number_frames();
        ig_tensor *x = counting(cpu, HEIGHT * PITCH), *bad = ig_div(x, x);
        assert_fails(evaluate(bad), IG_DATA_FAULT, "div");
        ig_tensor *view = ig_flip(bad, IG_DIMS(0));
        assert_fails(deferred
                         ? ig_future_wait(ig_read_async(view, IG_I32, frames[1], sizeof frames[1]))
                         : ig_read(view, IG_I32, frames[1], sizeof frames[1]),
                     IG_DATA_FAULT, "div");
        assert_int_equal(frames[1][0][0], -1);
    }
}

static void bad_destinations_are_refused(void **state) {
    (void)state;
    int32_t got[16] = {0};
    ig_tensor *x = ig_ones(cpu, IG_I32, IG_DIMS(3, 2));
    const struct {
        ig_destination to;
        const char *cause;
    } cases[] = {{{IG_I64, got, IG_NO_DIMS}, "i64"},
                 {{IG_I32, NULL, IG_NO_DIMS}, "is NULL"},
                 {{IG_I32, (char *)got + 1, IG_NO_DIMS}, "not aligned"},
                 {{IG_I32, got, IG_DIMS(1)}, "there are 1 strides"},
                 {{IG_I32, got, IG_DIMS(INT64_MIN, 1)}, "2^40"},
                 {{IG_I32, got, IG_DIMS(2, 0)}, "gives two elements one place"},
                 {{IG_I32, got + 8, IG_DIMS(-2, 4)}, "gives two elements one place"}};
    ig_function *function = ig_capture(NULL, 0, &x, 1);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ig_destination to = cases[i].to;
        assert_int_equal(ig_read_into(x, to.dtype, to.data, to.strides), IG_BAD_ARGUMENT);
        assert_memory_equal(ig_error_message(), "read_into: ", strlen("read_into: "));
        assert_error(IG_BAD_ARGUMENT, cases[i].cause);
        assert_int_equal(ig_call_into(function, NULL, 0, &to, 1), IG_BAD_ARGUMENT);
        assert_memory_equal(ig_error_message(), "call_into: ", strlen("call_into: "));
        assert_error(IG_BAD_ARGUMENT, cases[i].cause);
    }
    assert_fails(ig_read_into(NULL, IG_I32, got, IG_NO_DIMS), IG_BAD_ARGUMENT, "read_into");
    assert_fails(ig_call_into(function, NULL, 0, NULL, 1), IG_BAD_ARGUMENT, "destinations is NULL");
    assert_fails(ig_call_into(function, NULL, 0, &cases->to, 2), IG_BAD_ARGUMENT, "gives 1");
    ig_tensor *large = ig_ones(cpu, IG_I32, IG_DIMS(200000, 200000));
    assert_fails(ig_read_into(large, IG_I32, got, IG_DIMS(1000003, 1000001)), IG_BAD_ARGUMENT,
                 "too intricate");
    assert_memory_equal(got, (int32_t[16]){0}, sizeof got);
    assert_ok(ig_read_into(x, IG_I32, got, IG_DIMS(2, 3)));
    assert_memory_equal(got, I32S(1, 0, 1, 1, 1, 1, 0, 1, 0), 9 * sizeof *got);
}

/* Adds 1 to each byte of each element. */
static ig_host_elements cover_at_random(char *counts) {
    ig_host_elements made = {.width = 1 << below(3), .rank = 3};
    made.lowest = counts + below(12) * made.width;
    for (int dim = 0; dim < 3; dim++) made.sizes[dim] = 1 + below(4), made.strides[dim] = below(14);
    for (int64_t k = 0; k < made.sizes[0] * made.sizes[1] * made.sizes[2]; k++) {
        int64_t place = k % made.sizes[0] * made.strides[0] +
                        k / made.sizes[0] % made.sizes[1] * made.strides[1] +
                        k / made.sizes[0] / made.sizes[1] * made.strides[2];
        for (int byte = 0; byte < made.width; byte++) made.lowest[place * made.width + byte]++;
        made.bytes = (size_t)((place + 1) * made.width);
    }
    return made;
}

static void overlap_is_exact_for_small_layouts(void **state) {
    (void)state;
    for (seed = 0; seed < 5000; seed++) {
        char counts[600] = {0}, first[sizeof counts];
        ig_host_elements a = cover_at_random(counts);
        memcpy(first, counts, sizeof counts);
        ig_host_elements b = cover_at_random(counts);
        bool within = false, between = false;
        for (size_t i = 0; i < sizeof counts; i++) {
            within |= first[i] > 1;
            between |= first[i] && counts[i] > first[i];
        }
        assert_int_equal(ig_overlap_within(&a), within ? IG_OVERLAPPING : IG_APART);
        assert_int_equal(ig_overlap_between(&a, &b), between ? IG_OVERLAPPING : IG_APART);
    }
}

int main(int argc, char **argv) {
    if (argc > 1) program_count = (int)strtol(argv[1], NULL, 10);
    const struct CMUnitTest tests[] = {
        RUNTIME_TEST(random_programs_fill_random_layouts_and_nothing_else),
        RUNTIME_TEST(every_device_fills_dense_and_strided_memory),
        RUNTIME_TEST(empty_tensors_raw_bools_and_tracked_tensors),
        RUNTIME_TEST(nothing_is_stored_and_there_is_no_extra_pass),
        RUNTIME_TEST(a_matmul_and_a_sort_write_dense_memory_themselves),
        RUNTIME_TEST(views_at_any_offset_share_one_plan),
        RUNTIME_TEST(a_replay_gives_inputs_constants_and_no_gradient),
        RUNTIME_TEST(planes_may_interleave_and_take_their_argument_s_place),
        RUNTIME_TEST(a_deferred_read_of_the_memory_comes_first),
        RUNTIME_TEST(a_loop_stays_flat),
        RUNTIME_TEST(faults_and_failures),
        RUNTIME_TEST(a_failed_read_of_a_view_writes_nothing),
        RUNTIME_TEST(bad_destinations_are_refused),
        cmocka_unit_test(overlap_is_exact_for_small_layouts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
