/* Emitted loops over every length and layout. An input of `strided_noise` ends at a page that
 * cannot be read, or with an odd seed starts after one. */
#include "fuse/schedule/scale.h"
#include "tests/exec/cpu/emitter/harness.h"
#include "tests/fuzz/program.h"

/* Two steps of four vectors of AVX-512, and a little more, in elements of widths[k]. */
static int longest_for(const char *const *dtype) { return (512 >> (dtype - widths)) + 9; }

static void maps_of_every_length(void **state) {
    (void)state;
    FOR_EACH (char const *, dtype, widths)
        for (int length = 1; length <= longest_for(dtype); length++)
            assert_agrees("x = strided_noise %s [%d] [1] 2 0; y = strided_noise %s [%d] [-1] %d 0;"
                          "z = mul x 3; r0 = sub z y",
                          *dtype, length, *dtype, length, length / 2);
}

static void mixed_widths_of_every_length(void **state) {
    (void)state;
    FOR_EACH (char const *, from, widths)
        FOR_EACH (char const *, to, widths)
            for (int length = 1; length <= 140 && from != to; length++)
                assert_agrees(
                    "x = strided_noise %s [%d] [1] 2 0; y = mul x x; z = cast y %s; r0 = add z 1",
                    *from, length, *to);
}

/* A lane past the end, or one that is visited twice, would change these. */
static void totals_of_every_length(void **state) {
    (void)state;
    FOR_EACH (char const *, dtype, widths)
        for (int length = 1; length <= longest_for(dtype); length++)
            assert_agrees(
                "x = strided_noise %s [%d] [1] %d 100; y = bitwise_or x 1; r0 = sum y i64;"
                "r1 = prod y %s; r2 = min y; z = bitwise_not x; r3 = max z",
                *dtype, length, length / 2, *dtype);
}

/* Adding twice to an element would show. */
static void in_place_kernels_of_every_length(void **state) {
    (void)state;
    FOR_EACH (char const *, dtype, widths)
        for (int length = 1; length <= longest_for(dtype); length++)
            assert_agrees("x = noise %s [%d] 1 0; y = mul x 3; r0 = add y 1; drop x y", *dtype,
                          length);
}

static const int lengths[] = {1, 2, 7, 16, 31, 33, 64, 67, 129, 259};

static void strided_and_reversed_loads(void **state) {
    (void)state;
    FOR_EACH (char const *, dtype, widths)
        FOR_EACH (int, length, lengths)
            for (int stride = -9; stride <= 9; stride++)
                for (int seed = 0; seed < 2; seed++)
                    assert_agrees("x = strided_noise %s [%d] [%d] %d 0; y = mul x x; r0 = add y 1",
                                  *dtype, *length, stride, seed);
}

static void interleaved_loads(void **state) {
    (void)state;
    FOR_EACH (char const *, dtype, widths)
        FOR_EACH (int, length, lengths)
            for (int channels = 2; channels <= 8; channels++)
                for (int way = 0; way < 4; way++)
                    assert_agrees(
                        "x = strided_noise %s [%d,%d] [%d,1] %d 0; a = slice_dim x 1 0 1 1;"
                        "b = slice_dim x 1 -1 %d 1; c = mul a 3; r0 = sub c b",
                        *dtype, *length, channels, way < 2 ? channels : -channels, way, channels);
}

static void planes_to_channels_and_back(void **state) {
    (void)state;
    FOR_EACH (char const *, dtype, widths)
        FOR_EACH (int, length, lengths)
            for (int channels = 2; channels <= 5; channels++) {
                assert_agrees("x = strided_noise %s [%d,%d] [1,%d] 2 0; r0 = mul x 3", *dtype,
                              *length, channels, *length);
                assert_agrees("x = strided_noise %s [%d,%d] [1,%d] 2 0; r0 = mul x 3", *dtype,
                              channels, *length, channels);
                assert_agrees("x = strided_noise %s [%d,%d] [%d,-1] 2 0; w = noise %s [1,%d] 1 0;"
                              "r0 = mul x w",
                              *dtype, *length, channels, channels, *dtype, channels);
            }
}

static void interleaved_stores(void **state) {
    (void)state;
    static const char *const channels[] = {"a b", "a b c", "a b c x", "a b c x a"};
    FOR_EACH (char const *, dtype, widths)
        FOR_EACH (int, length, lengths)
            FOR_EACH (char const *, names, channels)
                assert_agrees(
                    "x = noise %s [%d] 1 0; a = mul x 3; b = add x 1; c = mul x x; r0 = stack 1 %s",
                    *dtype, *length, *names);
}

/* The target is updated in place, so what lies between and around the stores must survive. */
static void strided_and_reversed_stores_leave_their_gaps(void **state) {
    (void)state;
    FOR_EACH (char const *, dtype, widths)
        FOR_EACH (int, length, lengths)
            for (int stride = -5; stride <= 5; stride++) {
                int span = *length * abs(stride);
                if (!stride) continue;
                assert_agrees("t = noise %s [%d] 1 0; x = noise %s [%d] 2 0; y = mul x x;"
                              "r0 = slice_assign t [70:%d:%d] y; drop t",
                              *dtype, span + 140, *dtype, *length, 70 + span, stride);
            }
}

static void stores_to_some_channels_leave_the_others(void **state) {
    (void)state;
    FOR_EACH (char const *, dtype, widths)
        FOR_EACH (int, length, lengths)
            for (int channels = 3; channels <= 9; channels++)
                for (int written = 2; written < channels; written += 2)
                    assert_agrees("t = noise %s [%d,%d] 1 0; x = noise %s [%d,%d] 2 0; y = mul x x;"
                                  "r0 = slice_assign t [0:end:1,1:%d:1] y; drop t",
                                  *dtype, *length, channels, *dtype, *length, written, written + 1);
}

/* Loads may take the unused channels along, but not past the last pixel, and stores never. */
static void some_channels_of_wider_pixels(void **state) {
    (void)state;
    static const char source[] = "x = strided_noise %s [%d,%d] [%d,1] %d 0; y = mul x x; %s";
    FOR_EACH (char const *, dtype, widths)
        FOR_EACH (int, length, lengths)
            for (int used = 2; used <= 4; used++)
                for (int period = used + 1; period <= 2 * used; period++) {
                    for (int seed = 0; seed < 2; seed++)
                        assert_agrees(source, *dtype, *length, used, period, seed, "r0 = add y 1");
                    assert_agrees("t = noise %s [%d,%d] 1 0; x = slice_dim t 1 1 %d 1; y = mul x x;"
                                  "r0 = slice_assign t [0:end:1,1:%d:1] y; drop t x y",
                                  *dtype, *length, period, used + 1, used + 1);
                }
}

static void one_element_narrowed_and_widened_again(void **state) {
    (void)state;
    static const char *const narrow[] = {"u8", "i8", "u16", "i16", "i32"};
    FOR_EACH (char const *, from, widths)
        FOR_EACH (char const *, through, narrow)
            FOR_EACH (char const *, to, widths)
                assert_agrees("s = strided_noise %s [3,1] [1,1] 2 0; n = cast s %s; w = cast n %s;"
                              "x = noise %s [3,77] 1 0; r0 = add x w",
                              *from, *through, *to, *to);
}

/* A box of a few rows is unrolled, and only in the first box are these loads the same. */
static void rows_less_the_first_row(void **state) {
    (void)state;
    FOR_EACH (char const *, dtype, widths)
        for (int length = 1000; length <= 16000; length *= 2)
            assert_agrees("x = noise %s [4,%d] 1 0; f = slice x [0:1:1]; p = mul f f;"
                          "p = mul p f; r0 = sub x p; drop f p",
                          *dtype, length);
}

/* Long rows step back to a cache line's start, which must not count or update a point twice. */
static void plain_stores_at_every_alignment(void **state) {
    (void)state;
    FOR_EACH (char const *, dtype, widths)
        for (int first = 0; first <= 64 >> (dtype - widths); first += 1 + first / 4) {
            assert_agrees("t = noise %s [2400] 1 0; x = strided_noise %s [2222] [1] %d 0;"
                          "y = mul x x; r0 = slice_assign t [%d:%d:1] y; drop t",
                          *dtype, *dtype, first, first, first + 2222);
            assert_agrees("x = noise %s [3,%d] 1 0; y = mul x 3; r0 = add y 1; drop x y", *dtype,
                          2100 + first);
            assert_agrees("x = strided_noise %s [3,%d] [2200,1] %d 0; r0 = mul x x;"
                          "r1 = sum_dim r0 1 i64; m = max_dim x 1; r2 = sub x m",
                          *dtype, 2100 + first, first);
        }
}

static const int row_counts[] = {3, 37, 131};

static void short_rows_and_columns(void **state) {
    (void)state;
    static const int sizes[] = {2, 3, 4, 5, 6, 7, 8, 9, 12, 16, 17, 24, 32, 48, 64, 96, 128, 256};
    FOR_EACH (char const *, dtype, widths)
        FOR_EACH (int, rows, row_counts)
            FOR_EACH (int, size, sizes)
                for (int dim = 0; dim < 2; dim++)
                    assert_agrees(
                        "x = strided_noise %s [%d,%d] [%d,1] %d 0; y = mul x 3; r0 = max_dim y %d;"
                        "r1 = sum_dim y %d i32; r2 = sub y r0",
                        *dtype, *rows, *size, *size, *size / 2, dim, dim);
}

/* Few distinct values make many ties, which go to the first. */
static void unrolled_scans_and_arg_reductions(void **state) {
    (void)state;
    static const char *const ops[] = {"argmax y 1", "argmin y 1", "cummax y 1", "cumsum y 1 i32",
                                      "cumprod y 1 i16"};
    FOR_EACH (char const *, dtype, widths)
        FOR_EACH (char const *, op, ops)
            for (int size = 2; size <= 17; size++)
                for (int is_planar = 0; is_planar < 2; is_planar++)
                    assert_agrees(
                        "x = strided_noise %s [131,%d] [%d,%d] %d 5; y = sub x 2; r0 = %s", *dtype,
                        size, is_planar ? 1 : size, is_planar ? 131 : 1, size, *op);
}

/* Lanes are columns here, and each carries its total down a row axis that is too long to unroll. */
static void scans_and_arg_reductions_across_rows(void **state) {
    (void)state;
    static const char *const ops[] = {"argmax y 0", "argmin y 0", "cummin y 0", "cumsum y 0 i64"};
    FOR_EACH (char const *, dtype, widths)
        FOR_EACH (char const *, op, ops)
            FOR_EACH (int, length, lengths)
                for (int rows = 19; rows < 300; rows += 250)
                    assert_agrees(
                        "x = strided_noise %s [%d,%d] [%d,1] %d 200; y = sub x 2; r0 = %s", *dtype,
                        rows, *length, *length, *length / 2, *op);
}

/* The table is short enough for its first and last elements to be read. */
static void gathers_of_every_width(void **state) {
    (void)state;
    FOR_EACH (char const *, dtype, widths)
        FOR_EACH (char const *, index, widths)
            FOR_EACH (int, length, lengths)
                for (int way = 0; way < 4; way++)
                    assert_agrees(
                        "t = strided_noise %s [3,70] [140,%d] %d 0; i = noise %s [3,%d] 1 70;"
                        "j = sub 69 i; g = gather t 1 j; r0 = mul g g",
                        *dtype, way < 2 ? 1 : -2, way, *index, *length);
}

/* Either side of each size at which a table takes another piece, or is gathered from memory. */
static void gathers_from_small_tables(void **state) {
    (void)state;
    static const int sizes[] = {2, 3, 5, 8, 9, 16, 17, 31, 32, 33, 64, 65, 127, 129, 200, 256, 257};
    FOR_EACH (char const *, dtype, widths)
        FOR_EACH (int, size, sizes)
            for (int seed = 0; seed < 2; seed++)
                assert_agrees("t = strided_noise %s [2,%d] [%d,1] %d 0; i = noise %s [2,1031] 1 %d;"
                              "g = gather t 1 i; r0 = mul g 3",
                              *dtype, *size, *size, seed, seed ? "u16" : "i64", *size);
}

/* The table's first and last rows are read, next to pages that cannot be. */
static void gathers_of_whole_rows(void **state) {
    (void)state;
    FOR_EACH (char const *, dtype, widths)
        FOR_EACH (int, length, lengths)
            for (int seed = 0; seed < 2; seed++)
                assert_agrees("t = strided_noise %s [5,%d] [%d,1] %d 0; i = noise %s [9,6] 1 5;"
                              "g = select t 0 i; r0 = mul g 3; r1 = sum_dim g 1 %s",
                              *dtype, *length, *length, seed, seed ? "u8" : "i64", *dtype);
}

/* Runs end at every place of a vector, and some indices differ only in a high byte. */
static void scatters_of_sorted_indices(void **state) {
    (void)state;
    static const char *const updates[] = {"set", "add", "min"};
    FOR_EACH (char const *, dtype, widths)
        FOR_EACH (char const *, update, updates)
            assert_agrees(
                "x = noise %s [9000] 1 0; y = noise %s [5003] 2 0; i = arange i32 0 5003 1;"
                "j = div i 151; k = mul j %d; l = cast k %s; r0 = scatter x 0 l y %s",
                *dtype, *dtype, dtype == widths ? 1 : 256, *dtype, *update);
}

/* The targets are too large for private bins. Some rows of indices lie all in one share. */
static void scatters_in_shares(void **state) {
    (void)state;
    static const char *const updates[] = {"set", "add", "max"};
    FOR_EACH (char const *, dtype, widths)
        assert_agrees("x = zeros %s [4200000]; y = noise %s [30011] 2 0; i = noise %s [30011] 1 %d;"
                      "j = mul i %d; r0 = scatter x 0 j y %s",
                      *dtype, *dtype, (dtype - widths) % 2 ? "i64" : "i32", 4200, 1000,
                      updates[(dtype - widths) % 3]);
    assert_agrees("x = zeros i32 [1200000]; i = arange i32 0 1200000 17; y = ones i32 [1];"
                  "j = mul i 7; k = remainder j 1200000; r0 = scatter_add x 0 k y");
    for (int columns = 3; columns <= 12; columns += 9)
        assert_agrees(
            "x = zeros i32 [%d,%d]; i = noise i32 [40000] 1 %d; y = noise i32 [40000,%d] 2 0;"
            "r0 = select_add x 0 i y",
            1200000 / columns, columns, 1200000 / columns, columns);
}

/* The last box has one row, so the loop of whole steps is skipped there and only its tail runs. */
static void gathers_whose_indices_outlive_a_loop(void **state) {
    (void)state;
    assert_agrees("t = noise u8 [4,65537,4] 1 0; i = noise i32 [4,1,2] 2 4;"
                  "j = expand i [4,65537,2]; r0 = gather t 2 j");
}

/* The table's first and last rows are taken, and it lies beside guard pages. */
static void gathers_of_whole_pixels(void **state) {
    (void)state;
    FOR_EACH (char const *, dtype, widths)
        for (int channels = 2; channels <= 9; channels++)
            for (int rows = 1; rows <= 3; rows++)
                assert_agrees("t = strided_noise %s [%d,%d] [%d,1] 1 0; i = noise u16 [150] 2 %d;"
                              "g = select t 0 i; r0 = mul g g",
                              *dtype, rows, channels, channels, rows);
}

static void rotated_pixels(void **state) {
    (void)state;
    for (int width = 0; width < 3; width++)
        for (int channels = 2; channels << width <= 8; channels++)
            for (int way = 0; way < 4; way++)
                assert_agrees("x = strided_noise %s [67,5,%d] [600,%d,1] %d 0; t = swap_dims x 0 1;"
                              "t = flip t [%d]; r0 = add t 1",
                              widths[width], channels, channels, way, way / 2);
}

static void products_summed_down_columns(void **state) {
    (void)state;
    static const char program[] =
        "a = noise i16 [%d,%d] 1 0; b = noise i16 [%d,%d] 2 0;"
        "a = cast a i32; b = cast b i32; p = mul a b; r0 = sum_dim p 0 i32";
    /* A miniature build gives each thread too few rows to pay for it. */
    if (IG_SCALE_DOWN == 1) assert_uses("vpmaddwd", "vpdpwssd", program, 40, 256, 40, 256);
    FOR_EACH (int, length, lengths)
        for (int rows = 9; rows < 200; rows *= 4)
            assert_agrees(program, rows, *length, rows, *length);
}

/* A fault counts in any lane of the tensor, and in no lane beyond it. */
static void checks_at_every_place(void **state) {
    (void)state;
    FOR_EACH (int, length, lengths)
        for (int place = 0; place <= *length; place++) {
            static const char *const uses[] = {"a = noise i16 [1] 1 0; r0 = div a y",
                                               "t = noise u32 [999] 1 0; j = sub y 1;"
                                               "g = select t 0 j; r0 = mul g g"};
            FOR_EACH (char const *, use, uses)
                assert_int_equal(
                    assert_agrees("x = arange i16 0 %d 1; x = sub x %d; eval x; y = abs x; %s",
                                  *length, place, *use),
                    place < *length ? IG_DATA_FAULT : IG_OK);
        }
}

static void non_temporal_stores_at_every_alignment(void **state) {
    (void)state;
    streams_always = true;
    assert_uses("stream", "stream", "x = noise u8 [4000] 1 0; r0 = mul x x");
    FOR_EACH (char const *, dtype, widths)
        for (int first = 0; first <= 64 >> (dtype - widths); first++) {
            assert_agrees(
                "t = noise %s [1300] 1 0; x = strided_noise %s [1111] [1] %d 0; y = mul x x;"
                "r0 = slice_assign t [%d:%d:1] y; drop t",
                *dtype, *dtype, first, first, first + 1111);
            assert_agrees("x = strided_noise %s [5,%d] [700,1] %d 0; r0 = mul x x; r1 = cast x u16",
                          *dtype, 600 + first, first);
        }
}

static void more_ports_than_registers(void **state) {
    (void)state;
    for (int inputs = 10; inputs <= 40; inputs += 3) {
        text program = {0};
        append(&program, "y = noise u16 [3,77] 0 0");
        for (int k = 0; k < inputs; k++)
            append(&program,
                   "; x = strided_noise %s [3,77] [%d,1] %d 0; x = cast x u16;"
                   "y = mul y 3; y = add y x; r%d = bitwise_xor y x",
                   widths[k % 4], 80 + k, k, k / 3);
        assert_uses("NATIVE", "NATIVE", "%s", program.chars);
        free(program.chars);
    }
}

static void more_totals_than_registers(void **state) {
    (void)state;
    for (int totals = 4; totals <= 40; totals += 9)
        for (int dim = 0; dim < 2; dim++) {
            text program = {0};
            append(&program, "x = noise i32 [13,203] 1 0");
            for (int k = 0; k < totals; k++)
                append(&program, "; y = mul x %d; r%d = %s_dim y %d%s", 2 * k + 3, k,
                       k % 2 ? "max" : "sum", dim, k % 2 ? "" : " i64");
            assert_uses("NATIVE", "NATIVE", "%s", program.chars);
            free(program.chars);
        }
}

/* Each value is used on the way out and again on the way back, so all are live at the turn. */
static void more_values_than_registers(void **state) {
    (void)state;
    static const char *const steps[] = {"bitwise_right_shift", "mul", "minimum",
                                        "bitwise_left_shift"};
    enum { VALUES = 40 };
    FOR_EACH (char const *, dtype, widths) {
        text program = {0};
        append(&program, "v0 = noise %s [333] 1 0", *dtype);
        for (int k = 0; k < VALUES; k++)
            append(&program, "; s = %s v%d %d; v%d = bitwise_xor s v%d", steps[k % 4], k, 3 + k % 5,
                   k + 1, k / 2);
        append(&program, "; r0 = add v%d 1", VALUES);
        for (int k = VALUES - 1; k >= 0; k--)
            append(&program, "; s = bitwise_right_shift r0 1; r0 = sub v%d s", k);
        assert_uses("spills", "spills", "%s", program.chars);
        free(program.chars);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        EMITTER_TEST(maps_of_every_length),
        EMITTER_TEST(mixed_widths_of_every_length),
        EMITTER_TEST(totals_of_every_length),
        EMITTER_TEST(in_place_kernels_of_every_length),
        EMITTER_TEST(strided_and_reversed_loads),
        EMITTER_TEST(interleaved_loads),
        EMITTER_TEST(planes_to_channels_and_back),
        EMITTER_TEST(interleaved_stores),
        EMITTER_TEST(strided_and_reversed_stores_leave_their_gaps),
        EMITTER_TEST(stores_to_some_channels_leave_the_others),
        EMITTER_TEST(some_channels_of_wider_pixels),
        EMITTER_TEST(one_element_narrowed_and_widened_again),
        EMITTER_TEST(rows_less_the_first_row),
        EMITTER_TEST(plain_stores_at_every_alignment),
        EMITTER_TEST(short_rows_and_columns),
        EMITTER_TEST(unrolled_scans_and_arg_reductions),
        EMITTER_TEST(scans_and_arg_reductions_across_rows),
        EMITTER_TEST(gathers_of_every_width),
        EMITTER_TEST(gathers_whose_indices_outlive_a_loop),
        EMITTER_TEST(gathers_from_small_tables),
        EMITTER_TEST(gathers_of_whole_rows),
        EMITTER_TEST(scatters_of_sorted_indices),
        EMITTER_TEST(scatters_in_shares),
        EMITTER_TEST(gathers_of_whole_pixels),
        EMITTER_TEST(rotated_pixels),
        EMITTER_TEST(products_summed_down_columns),
        EMITTER_TEST(checks_at_every_place),
        EMITTER_TEST(non_temporal_stores_at_every_alignment),
        EMITTER_TEST(more_ports_than_registers),
        EMITTER_TEST(more_totals_than_registers),
        EMITTER_TEST(more_values_than_registers),
    };
    return RUN_EMITTER_TESTS(tests);
}
