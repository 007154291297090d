/* Random programs that assign, drop, move and read tensors, against a model of their values. A
 * buffer that is reused or overwritten too early shows as a wrong number. */
#include "tests/support/runtime.h"

enum { LENGTH = 4, VARIABLES = 5, READS = 4, DEVICES = 3, SEEDS = 40, STEPS = 1500 };

typedef struct value {
    uint32_t elements[LENGTH];
    bool faulted;
} value;

static struct {
    ig_tensor *tensor;
    value expected;
} variables[VARIABLES];

static struct {
    ig_future *future;
    uint32_t out[LENGTH];
    value expected;
} reads[READS];

static ig_device *devices[DEVICES];
static uint64_t seed;

static uint32_t below(uint32_t limit) {
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(seed >> 32) % limit;
}

static ig_tensor *fresh(value *made) {
    *made = (value){0};
    for (int i = 0; i < LENGTH; i++) made->elements[i] = below(UINT32_MAX);
    return ig_from_data(devices[below(DEVICES)], IG_U32, IG_DIMS(LENGTH), made->elements,
                        sizeof made->elements);
}

/* Records one op on x, whose value is `*model`, and applies it to the model. */
static ig_tensor *apply(ig_tensor *x, value *model) {
    uint32_t other = below(VARIABLES);
    const value *operand = &variables[other].expected;
    ig_tensor *y = variables[other].tensor;
    uint32_t *elements = model->elements;
    uint32_t place = below(LENGTH);
    switch (below(8)) {
    case 0: return ig_reshape(x, IG_DIMS(LENGTH));
    case 1: return ig_to_device(x, devices[below(DEVICES)]);
    case 2:
        for (int i = 1; i < LENGTH; i++) elements[i] += elements[i - 1];
        return ig_cumsum(x, 0, IG_U32);
    case 3:
        elements[place] = other;
        if (model->faulted) return fresh(model); /* an overwritten fault may go unseen */
        return ig_slice_assign(x, IG_SLICES({place, place + 1, 1}),
                               ig_full(ig_device_of(x), IG_U32, IG_DIMS(1), other));
    case 4:
        model->faulted |= operand->faulted;
        for (int i = 0; i < LENGTH; i++) elements[i] += operand->elements[LENGTH - 1 - i];
        return ig_add(x, ig_flip(ig_to_device(y, ig_device_of(x)), IG_DIMS(0)));
    case 5:
        if (below(30)) return x;
        model->faulted = true;
        return ig_div(x, ig_sub(x, x));
    default:
        for (int i = 0; i < LENGTH; i++) elements[i] = elements[i] * 3 + 1;
        return ig_add_scalar(ig_mul_scalar(x, 3), 1);
    }
}

static void check(ig_status status, const uint32_t *out, const value *expected) {
    assert_int_equal(status, expected->faulted ? IG_DATA_FAULT : IG_OK);
    if (status == IG_OK) assert_memory_equal(out, expected->elements, sizeof expected->elements);
}

static void finish_read(uint32_t number) {
    if (reads[number].future)
        check(ig_future_wait(reads[number].future), reads[number].out, &reads[number].expected);
    reads[number].future = NULL;
}

static void read_somehow(ig_tensor *x, const value *model) {
    uint32_t number = below(2 * READS);
    uint32_t out[LENGTH];
    if (number >= READS) {
        check(ig_read(x, IG_U32, out, sizeof out), out, model);
        return;
    }
    finish_read(number);
    reads[number].expected = *model;
    reads[number].future = ig_read_async(x, IG_U32, reads[number].out, sizeof out);
    assert_non_null(reads[number].future);
}

static void take_a_step(void) {
    uint32_t from = below(VARIABLES);
    uint32_t to = below(4) ? from : below(VARIABLES);
    value model = variables[from].expected;
    ig_tensor *x = variables[from].tensor;
    ig_scope scope = ig_scope_begin(context);
    if (below(model.faulted ? 3 : 20) == 0) x = fresh(&model);
    for (uint32_t ops = below(3); ops; ops--) x = apply(x, &model);
    assert_int_equal(ig_assign(&variables[to].tensor, x), IG_OK);
    variables[to].expected = model;
    if (below(2)) ig_scope_end(scope);

    ig_scope reading = ig_scope_begin(context);
    uint32_t choice = below(8);
    if (choice == 0) ig_eval((ig_tensor *[]){x, variables[below(VARIABLES)].tensor}, 2);
    if (choice == 1) read_somehow(x, &model);
    if (choice == 2) read_somehow(apply(x, &model), &model);
    ig_scope_end(reading);
    ig_scope_end(scope);
}

static void values_match_the_model_and_nothing_is_left(void **state) {
    (void)state;
    ig_device *kinds[DEVICES] = {cpu, open_remote(0), ig_device_get(context, "reference")};
    for (int turn = 0; turn < SEEDS; turn++) {
        seed = (uint64_t)turn;
        for (int i = 0; i < DEVICES; i++) devices[i] = kinds[turn % 2 ? i : 0];
        ig_scope scope = ig_scope_begin(context);
        for (int i = 0; i < VARIABLES; i++)
            variables[i].tensor = ig_retain(fresh(&variables[i].expected));
        ig_scope_end(scope);
        for (int step = 0; step < STEPS; step++) take_a_step();
        for (uint32_t i = 0; i < READS; i++) finish_read(i);
        for (int i = 0; i < VARIABLES; i++) ig_release(variables[i].tensor);
        assert_int_equal(stats().bytes_live, 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {RUNTIME_TEST(values_match_the_model_and_nothing_is_left)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
