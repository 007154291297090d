/* What tracking holds and lets go of: paths, checkpoints and training loops. */
#include <math.h>

#include "tests/support/runtime.h"

enum { LAYERS = 12, WIDTH = 32, BATCH = 512 };

static ig_tensor *normal(ig_dims shape, uint64_t seed) {
    ig_tensor *x = ig_random_normal(cpu, IG_F32, shape, 0, 0.3, seed);
    assert_int_equal(evaluate(x), IG_OK);
    return x;
}

static ig_tensor *number(double value) {
    ig_tensor *x = ig_full(cpu, IG_F32, IG_DIMS(1), value);
    assert_int_equal(evaluate(x), IG_OK);
    return x;
}

static float value_of(ig_tensor *x) {
    float value;
    assert_int_equal(ig_read(x, IG_F32, &value, sizeof value), IG_OK);
    return value;
}

static ig_tensor *gradient(ig_tensor *loss, ig_tensor *x) {
    ig_tensor *result;
    assert_int_equal(ig_gradients(loss, &x, 1, &result), IG_OK);
    return result;
}

static void what_has_no_gradient_is_refused(void **state) {
    (void)state;
    ig_tensor *plain = number(2), *x = ig_track(plain), *whole = ig_cast(x, IG_I32), *result = x;
    assert_refused(ig_track(whole), "track: takes f32 or f64, not i32 [1]");
    assert_fails(ig_gradients(x, &whole, 1, &result), IG_BAD_ARGUMENT, "an input is i32 [1]");
    assert_null(result);
    assert_fails(ig_gradients(x, &plain, 1, &result), IG_BAD_ARGUMENT, "is not tracked");
    assert_fails(ig_gradients(ig_cast(whole, IG_F32), &x, 1, &result), IG_BAD_ARGUMENT,
                 "the loss, f32 [1], is not tracked");
    assert_fails(ig_gradients(ig_repeat_dim(x, 0, 2), &x, 1, &result), IG_BAD_ARGUMENT,
                 "reduce it");
    assert_fails(ig_gradients(x, NULL, 1, &result), IG_BAD_ARGUMENT, "is NULL");
    assert_fails(ig_set_checkpoint(context, (ig_checkpoint)2), IG_BAD_ARGUMENT, "no setting");
}

static void paths_survive_reads_and_end_at_cuts(void **state) {
    (void)state;
    ig_tensor *x = ig_track(number(3));
    ig_scope scope = ig_scope_begin(context);
    ig_tensor *square = ig_mul(x, x);
    assert_true(value_of(square) == 9);
    ig_tensor *loss = ig_scope_return(scope, ig_mul(ig_mul(square, square), ig_detach(x)));
    assert_true(value_of(loss) == 243);
    ig_tensor *slope = gradient(loss, x);
    assert_true(value_of(slope) == 324);
    assert_true(value_of(gradient(slope, x)) == 324);
    assert_true(value_of(gradient(ig_track(loss), x)) == 0);
    ig_tensor *twice = ig_add(x, x);
    assert_true(value_of(gradient(ig_mul(twice, twice), twice)) == 12);
}

static void a_variable_keeps_a_forward_path(void **state) {
    (void)state;
    ig_tensor *x = ig_track(number(1)), *total = x;
    for (int step = 0; step < 100000; step++) {
        ig_scope scope = ig_scope_begin(context);
        assert_int_equal(ig_assign(&total, ig_add(total, x)), IG_OK);
        ig_scope_end(scope);
    }
    assert_true(value_of(gradient(total, x)) == 100001);
}

/* The terms of a sum all have one gradient, so the pass records far fewer nodes than it returns. */
static void many_inputs_may_share_a_gradient(void **state) {
    (void)state;
    enum { TERMS = 5000 };
    static ig_tensor *terms[TERMS], *slopes[TERMS];
    ig_tensor *total = number(0);
    for (int i = 0; i < TERMS; i++) {
        ig_scope scope = ig_scope_begin(context);
        terms[i] = ig_retain(ig_track(number(i)));
        total = ig_retain(ig_add(total, terms[i]));
        ig_scope_end(scope);
    }
    assert_int_equal(ig_gradients(total, terms, TERMS, slopes), IG_OK);
    assert_in_range(ig_graph_of(context)->held_count, TERMS, ig_graph_of(context)->held_capacity);
    for (int i = 0; i < TERMS; i++) assert_true(value_of(slopes[i]) == 1);
}

static void descend(ig_tensor **w, ig_tensor *slope) {
    assert_int_equal(ig_assign(w, ig_sub(*w, ig_mul_scalar(slope, 0.5))), IG_OK);
}

/* Weights of 2, after one step in each of the ways to write it. */
static ig_tensor *trained_weight(int way) {
    ig_tensor *w = way % 2 ? number(3) : ig_track(number(3)), *leaf = way % 2 ? ig_track(w) : w;
    ig_tensor *slope = gradient(ig_mul_scalar(leaf, 2), leaf), *velocity = number(0);
    ig_assign(&velocity, ig_add(velocity, slope));
    descend(&w, way / 2 == 0 ? slope : way / 2 == 1 ? ig_detach(slope) : velocity);
    return w;
}

static void trained_weights_do_not_cut_a_recurrence(void **state) {
    (void)state;
    for (int way = 0; way < 12; way++) {
        ig_tensor *start = ig_track(number(1)), *w = trained_weight(way % 6);
        for (int turn = 0; turn < 2; turn++) {
            ig_tensor *h = start;
            for (int t = 0; t < 3; t++) ig_assign(&h, ig_mul(h, way / 6 ? w : ig_detach(w)));
            assert_true(value_of(gradient(h, start)) == 8);
        }
    }
}

static void a_gradient_through_a_step_is_refused(void **state) {
    (void)state;
    ig_tensor *start = ig_track(number(3)), *rate = ig_track(number(0.25)), *w = start, *result;
    for (int step = 0; step < 2; step++)
        ig_assign(&w, ig_sub(w, ig_mul(rate, gradient(ig_mul(w, w), w))));
    ig_tensor *loss = ig_mul(w, w);
    assert_fails(ig_gradients(loss, &start, 1, &result), IG_BAD_ARGUMENT, "ig_assign cut the path");
    assert_fails(ig_gradients(ig_add(loss, start), &start, 1, &result), IG_BAD_ARGUMENT, "input 0");
    assert_fails(ig_gradients(loss, &rate, 1, &result), IG_BAD_ARGUMENT, "ig_assign cut the path");
    assert_true(value_of(gradient(loss, w)) == 1.5F);
}

static void a_gradient_through_assigned_penalties_is_refused(void **state) {
    (void)state;
    for (int starts_tracked = 0; starts_tracked < 2; starts_tracked++) {
        ig_tensor *x = ig_track(number(2)), *w = ig_track(number(3)), *result;
        ig_tensor *loss = ig_mul(x, w), *slope = gradient(loss, x);
        ig_tensor *total = starts_tracked ? ig_mul_scalar(w, 0) : number(0);
        ig_assign(&total, ig_add(total, ig_mul(slope, slope)));
        assert_fails(ig_gradients(ig_add(loss, total), &w, 1, &result), IG_BAD_ARGUMENT,
                     "ig_assign cut the path");
        assert_true(value_of(gradient(ig_add(loss, ig_detach(total)), w)) == 2);
        assert_true(value_of(gradient(ig_add(loss, ig_mul(slope, slope)), w)) == 8);
    }
}

/* However the first player's weights are kept, they are constants in the second one's loss. */
static void a_step_does_not_bar_another_players_gradient(void **state) {
    (void)state;
    for (int way = 0; way < 8; way++) {
        ig_tensor *a = way & 1 ? number(1) : ig_track(number(1)), *b = ig_track(number(2));
        ig_tensor *leaf = way & 1 ? ig_track(a) : a, *velocity = number(0);
        ig_tensor *slope = gradient(ig_mul(ig_mul(leaf, b), b), leaf);
        ig_assign(&velocity, ig_add(velocity, slope));
        if (way & 2) ig_assign(&a, ig_mul_scalar(a, 1));
        descend(&a, way & 4 ? velocity : slope);
        assert_true(value_of(gradient(ig_mul(a, b), b)) == -1);
    }
}

/* Two players step in turn, an unused parameter has a zero gradient, and a start is used again. */
static void steps_that_cross_other_steps_are_allowed(void **state) {
    (void)state;
    ig_tensor *a = ig_track(number(1)), *b = ig_track(number(2)), *start = ig_track(number(1));
    descend(&a, gradient(ig_mul(ig_mul(a, b), b), a));
    descend(&b, gradient(ig_mul(a, b), b));
    assert_true(value_of(gradient(ig_mul(a, b), a)) == 2.5F);
    assert_true(value_of(gradient(ig_mul(b, b), a)) == 0);
    for (int turn = 0; turn < 2; turn++) {
        ig_tensor *offset = start;
        descend(&offset, gradient(ig_mul(offset, a), offset));
        descend(&a, gradient(ig_mul(offset, a), a));
    }
    assert_true(value_of(a) == -2.6875F);
}

/* Descent with momentum toward (1, 2). `pace` is how often the loss is read, or 0 for never. */
static void assert_flat_loop(int steps, bool tracks_each_step, int pace) {
    ig_tensor *variables[2] = {number(0), number(0)}, *velocity = number(0);
    for (int i = 0; i < 2 && !tracks_each_step; i++) variables[i] = ig_track(variables[i]);
    size_t heap = 0;
    uint64_t peak = 0;
    for (int step = 0; step < steps; step++) {
        if (step == steps / 4) heap = heap_bytes(), peak = stats().bytes_peak;
        ig_scope scope = ig_scope_begin(context);
        ig_tensor *leaves[2], *slopes[2];
        for (int i = 0; i < 2; i++)
            leaves[i] = tracks_each_step ? ig_track(variables[i]) : variables[i];
        ig_tensor *first = ig_sub_scalar(leaves[0], 1),
                  *second = ig_sub(ig_sub_scalar(leaves[1], 1), leaves[0]);
        ig_tensor *loss = ig_add(ig_mul(first, first), ig_mul(second, second));
        if (pace && step % pace == 0) value_of(loss);
        assert_int_equal(ig_gradients(loss, leaves, 2, slopes), IG_OK);
        ig_assign(&velocity, ig_add(ig_mul_scalar(velocity, 0.5), slopes[0]));
        ig_assign(&variables[0], ig_sub(variables[0], ig_mul_scalar(velocity, 0.1)));
        ig_assign(&variables[1], ig_sub(variables[1], ig_mul_scalar(slopes[1], 0.1)));
        ig_scope_end(scope);
    }
    assert_true(fabsf(value_of(variables[1]) - 2) < 1e-4F);
    assert_in_range(heap_bytes(), 0, heap + (1 << 20));
    assert_in_range(stats().bytes_peak, 0, 2 * peak);
}

static void training_has_flat_memory(void **state) {
    (void)state;
    assert_flat_loop(SANITIZED ? 4000 : 100000, false, 1);
    assert_flat_loop(SANITIZED ? 4000 : 40000, false, 0);
    assert_flat_loop(SANITIZED ? 4000 : 40000, true, 1);
    assert_flat_loop(SANITIZED ? 4000 : 40000, true, 7);
}

/* With a tracked velocity, with a clamp after the step, with the last step's gradient, and with
 * weight decay before the step. */
static void unusual_optimisers_have_flat_memory(void **state) {
    (void)state;
    for (int kind = 0; kind < 4; kind++) {
        ig_tensor *w = ig_track(number(0)), *velocity = kind ? number(0) : ig_track(number(0));
        size_t heap = 0;
        for (int step = 0; step < 8000; step++) {
            if (step == 2000) heap = heap_bytes();
            ig_scope scope = ig_scope_begin(context);
            ig_tensor *error = ig_sub_scalar(w, 1);
            ig_tensor *slope = gradient(ig_mul(error, error), w), *late = ig_neg(velocity);
            ig_assign(&velocity, ig_add(ig_mul_scalar(velocity, 0.5), slope));
            if (kind == 3) ig_assign(&w, ig_mul_scalar(w, 0.999999));
            ig_assign(&w, ig_add(w, ig_mul_scalar(kind == 2 ? late : ig_neg(velocity), 0.05)));
            if (kind == 1) ig_assign(&w, ig_clamp(w, -5, 5));
            ig_scope_end(scope);
        }
        assert_true(fabsf(value_of(w) - 1) < 1e-4F);
        assert_in_range(heap_bytes(), 0, heap + (1 << 20));
    }
}

static void a_parameter_that_the_loss_never_uses_has_flat_memory(void **state) {
    (void)state;
    ig_tensor *x = ig_track(number(1)), *unused = ig_track(number(2)), *velocity = number(0);
    size_t heap = 0;
    for (int step = 0; step < 8000; step++) {
        if (step == 2000) heap = heap_bytes();
        ig_scope scope = ig_scope_begin(context);
        ig_assign(&velocity, ig_add(velocity, gradient(ig_mul(x, x), unused)));
        descend(&unused, velocity);
        ig_scope_end(scope);
    }
    assert_true(value_of(unused) == 2);
    assert_in_range(heap_bytes(), 0, heap + (1 << 20));
}

typedef struct outcome {
    uint64_t peak, backward_kernels;
    float first_gradient[WIDTH * WIDTH];
} outcome;

static outcome deep_model(ig_checkpoint checkpoint, bool reads_loss) {
    close_context(NULL);
    open_context(NULL);
    ig_set_checkpoint(context, checkpoint);
    ig_tensor *weights[LAYERS], *gradients[LAYERS], *h = normal(IG_DIMS(BATCH, WIDTH), 0);
    for (int layer = 0; layer < LAYERS; layer++) {
        weights[layer] = ig_track(normal(IG_DIMS(WIDTH, WIDTH), (uint64_t)layer + 1));
        ig_tensor *z = ig_matmul(h, weights[layer], IG_F32);
        h = ig_mul(ig_mul_scalar(z, 0.5), ig_add_scalar(ig_tanh(z), 1));
    }
    ig_tensor *loss = ig_mean(ig_mul(h, h));
    if (reads_loss) value_of(loss);
    uint64_t kernels = stats().kernels_run;
    assert_int_equal(ig_gradients(loss, weights, LAYERS, gradients), IG_OK);
    assert_int_equal(ig_eval(gradients, LAYERS), IG_OK);
    outcome result = {stats().bytes_peak, stats().kernels_run - kernels, {0}};
    assert_int_equal(
        ig_read(gradients[0], IG_F32, result.first_gradient, sizeof result.first_gradient), IG_OK);
    return result;
}

static void recomputing_lowers_the_peak(void **state) {
    (void)state;
    for (int reads_loss = 0; reads_loss < 2; reads_loss++) {
        outcome kept = deep_model(IG_CHECKPOINT_KEEP, reads_loss);
        outcome recomputed = deep_model(IG_CHECKPOINT_RECOMPUTE, reads_loss);
        assert_in_range(recomputed.peak, 0, kept.peak * 3 / 4);
        assert_memory_equal(recomputed.first_gradient, kept.first_gradient,
                            sizeof kept.first_gradient);
    }
}

/* Each layer's forward pass is a matmul and one more kernel. */
static void a_read_keeps_the_forward_values(void **state) {
    (void)state;
    assert_in_range(deep_model(IG_CHECKPOINT_KEEP, true).backward_kernels + LAYERS, 0,
                    deep_model(IG_CHECKPOINT_KEEP, false).backward_kernels);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RUNTIME_TEST(what_has_no_gradient_is_refused),
        RUNTIME_TEST(paths_survive_reads_and_end_at_cuts),
        RUNTIME_TEST(a_variable_keeps_a_forward_path),
        RUNTIME_TEST(many_inputs_may_share_a_gradient),
        RUNTIME_TEST(trained_weights_do_not_cut_a_recurrence),
        RUNTIME_TEST(a_gradient_through_a_step_is_refused),
        RUNTIME_TEST(a_gradient_through_assigned_penalties_is_refused),
        RUNTIME_TEST(a_step_does_not_bar_another_players_gradient),
        RUNTIME_TEST(steps_that_cross_other_steps_are_allowed),
        RUNTIME_TEST(training_has_flat_memory),
        RUNTIME_TEST(unusual_optimisers_have_flat_memory),
        RUNTIME_TEST(a_parameter_that_the_loss_never_uses_has_flat_memory),
        RUNTIME_TEST(recomputing_lowers_the_peak),
        RUNTIME_TEST(a_read_keeps_the_forward_values)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
