/* Which steps a GPU runs as one launch through shared memory, and its treatment of pixels. */
#include "exec/gpu/gpu.h"
#include "fuse/shared_region.h"
#include "fuse/verify.h"
#include "tests/support/programs.h"

static ig_target h100(void) {
    ig_target target = IG_GPU_TARGET;
    target.gpu = (ig_gpu_target){.compute_units = 132, .cache_bytes = 50 << 20, .doubles = true};
    return target;
}

static const char *gpu_plan(ig_tensor *result) {
    ig_target target = h100();
    return plan_text(result, &target);
}

static ig_tensor *filter(ig_tensor *x, int dim) {
    ig_tensor *sum = NULL;
    for (int tap = 0; tap < 5; tap++) {
        ig_tensor *part = ig_slice_dim(x, dim, tap, ig_shape(x).values[dim] - 4 + tap, 1);
        sum = sum ? ig_add(sum, ig_mul_scalar(part, tap + 2)) : part;
    }
    return sum;
}

static ig_tensor *down(ig_tensor *x) {
    return filter(ig_cast(ig_pad_reflect(x, IG_DIMS(2, 2), IG_DIMS(2, 2)), IG_I32), 0);
}

static ig_tensor *across(ig_tensor *x) {
    return ig_cast(ig_bitwise_right_shift_scalar(filter(x, 1), 9), IG_U8);
}

static ig_tensor *frame(void) { return input(IG_U8, IG_DIMS(1080, 1920)); }

static void a_separable_blur_is_one_region_that_stages_its_input(void **state) {
    (void)state;
    const char *plan = gpu_plan(across(down(frame())));
    assert_int_equal(count_in(plan, "region of steps 1 to 3,"), 1);
    assert_int_equal(count_in(plan, "step 4"), 0);
    assert_int_equal(count_in(plan, "a region's copy of a tile of its input"), 1);
    assert_int_equal(count_in(plan, " reflect("), 2);
    assert_int_equal(count_in(plan, " in slot "), 2);
}

static void a_batch_of_images_is_tiled_one_image_at_a_time(void **state) {
    (void)state;
    ig_tensor *x =
        ig_pad_edge(input(IG_U8, IG_DIMS(3, 1080, 1920)), IG_DIMS(0, 2, 2), IG_DIMS(0, 2, 2));
    const char *plan = gpu_plan(filter(filter(ig_cast(x, IG_I32), 1), 2));
    assert_int_equal(count_in(plan, "region of steps 1 to 3,"), 1);
    assert_int_equal(count_in(plan, " takes 1 by "), 3);
}

static void a_small_image_forms_no_region(void **state) {
    (void)state;
    const char *plan = gpu_plan(across(down(across(down(input(IG_U8, IG_DIMS(100, 100)))))));
    assert_true(count_in(plan, "step 2:"));
    assert_int_equal(count_in(plan, "region"), 0);
}

static void what_is_needed_elsewhere_is_no_intermediate(void **state) {
    (void)state;
    ig_target target = h100();
    ig_tensor *columns = down(frame()), *both[] = {columns, across(columns)};
    const char *plan = pass_text(both, 2, &target, IG_PASS_MEMORY);
    assert_int_equal(count_in(plan, "in windows of"), count_in(plan, "a region's copy"));
}

static void a_tile_cannot_follow_a_roll_or_a_flip(void **state) {
    (void)state;
    ig_tensor *sharp = ig_div(frame(), ig_bitwise_or_scalar(frame(), 1));
    ig_tensor *readers[] = {ig_add(ig_add(ig_roll(sharp, 1, 1), ig_roll(sharp, 1, -1)), sharp),
                            ig_add(ig_flip(filter(sharp, 1), IG_DIMS(1)), filter(sharp, 1))};
    for (int k = 0; k < 2; k++) {
        const char *plan = gpu_plan(readers[k]);
        assert_true(count_in(plan, "step 2:"));
        assert_int_equal(count_in(plan, "region"), 0);
    }
}

static void a_producer_that_checks_computes_every_point(void **state) {
    (void)state;
    const char *plan = gpu_plan(filter(ig_div(frame(), frame()), 1));
    assert_int_equal(count_in(plan, "step 2:"), 1);
    assert_int_equal(count_in(plan, "region"), 0);
}

static ig_tensor *two_blurs(void) { return across(down(across(down(frame())))); }

static void boxes_that_are_done_with_are_used_again(void **state) {
    (void)state;
    const char *plan = gpu_plan(two_blurs());
    assert_int_equal(count_in(plan, "region of steps 1 to 5,"), 1);
    assert_true(count_in(plan, "at byte 0 of") > 1);
}

#define assert_breaks(field, change, rule)                                                         \
    do {                                                                                           \
        (field) += (change);                                                                       \
        ig_verdict verdict = ig_verify_plan(plan);                                                 \
        if (!strstr(verdict.text, rule)) fail_msg("expected \"%s\": %s", rule, verdict.text);      \
        (field) -= (change);                                                                       \
    } while (0)

static void the_verifier_follows_accesses_into_boxes(void **state) {
    (void)state;
    ig_target target = h100();
    ig_tensor *result = two_blurs();
    ig_plan *plan = plan_of(&result, 1, &target, NULL, NULL);
    ig_shared_region *region = (ig_shared_region *)plan->steps->region->shared;
    assert_breaks(region->members[3].ranges[0].extent, -1, "has not computed");
    assert_breaks(region->members[3].ranges[1].extent, -1, "has not computed");
    assert_breaks(region->members[4].kernel.accesses[0].map.offset, 1, "another element");
    assert_breaks(region->members[4].ranges[1].first, 1, "do not start where");
    assert_breaks(region->tile_counts[0], -1, "do not cover");
    int64_t apart = region->boxes[0].offset - region->boxes[1].offset;
    assert_breaks(region->boxes[1].offset, apart, "share memory");
    assert_breaks(region->bytes, IG_REGION_BYTES, "does not fit");
    assert_int_equal(ig_verify_plan(plan).kind, IG_VALID);
    ig_plan_free(plan);
}

static void a_pixel_is_one_point_and_its_coordinates_take_no_step(void **state) {
    (void)state;
    ig_tensor *x = input(IG_U8, IG_DIMS(1080, 1920, 3));
    for (int dim = 0; dim < 2; dim++) {
        ig_tensor *places = ig_arange(cpu, IG_I32, 0, dim ? 1280 : 720, 1);
        x = ig_select(x, dim, ig_bitwise_right_shift_scalar(ig_mul_scalar(places, 3), 1));
    }
    const char *plan = gpu_plan(x);
    assert_int_equal(count_in(plan, "step 1: map over i < 720, j < 1280\n"), 1);
    assert_int_equal(count_in(plan, "step 2"), 0);
    assert_int_equal(count_in(plan, "= gather"), 3);
    assert_int_equal(count_in(plan, "vectors of 1\n"), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RUNTIME_TEST(a_separable_blur_is_one_region_that_stages_its_input),
        RUNTIME_TEST(a_batch_of_images_is_tiled_one_image_at_a_time),
        RUNTIME_TEST(a_small_image_forms_no_region),
        RUNTIME_TEST(what_is_needed_elsewhere_is_no_intermediate),
        RUNTIME_TEST(a_tile_cannot_follow_a_roll_or_a_flip),
        RUNTIME_TEST(a_producer_that_checks_computes_every_point),
        RUNTIME_TEST(boxes_that_are_done_with_are_used_again),
        RUNTIME_TEST(the_verifier_follows_accesses_into_boxes),
        RUNTIME_TEST(a_pixel_is_one_point_and_its_coordinates_take_no_step),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
