#include "tests/bench/workloads.h"

#include <string.h>

#include "examples/demo/edges.h"
#include "tests/bench/applications/catalog.h"
#include "tests/support/noise.h"
#include "tests/support/tool.h"

static ig_tensor *axpy(ig_tensor *const *in) { return ig_add(ig_mul_scalar(in[0], 3), in[1]); }

static ig_tensor *mix(ig_tensor *h, ig_tensor *key) {
    h = ig_mul_scalar(ig_bitwise_xor(h, key), 0x2C1B3C6D);
    h = ig_mul_scalar(ig_bitwise_xor(h, ig_bitwise_right_shift_scalar(h, 15)), 0x297A2D39);
    return ig_bitwise_xor(h, ig_bitwise_right_shift_scalar(h, 13));
}

static ig_tensor *hash_pair(ig_tensor *const *in) {
    return ig_bitwise_and_scalar(mix(mix(in[0], in[1]), in[0]), 0xFFFFF);
}

static ig_tensor *requantize(ig_tensor *const *in) {
    ig_tensor *scaled = ig_add_scalar(ig_mul(ig_add(in[0], in[1]), in[2]), 32768);
    ig_tensor *centred = ig_sub_scalar(ig_bitwise_right_shift_scalar(scaled, 16), 100);
    return ig_cast(ig_clamp(centred, -128, 127), IG_I8);
}

static ig_tensor *gray_image(ig_tensor *const *in) { return rgb_to_gray(in[0]); }
static ig_tensor *edge_map(ig_tensor *const *in) { return sobel(in[0]); }

static ig_tensor *life(ig_tensor *const *in) {
    ig_tensor *grid = in[0];
    for (int generation = 0; generation < 8; generation++) {
        ig_tensor *cells[3][3];
        shifted_interiors(grid, cells);
        ig_tensor *count = cells[0][0];
        for (int cell = 1; cell < 9; cell++)
            if (cell != 4) count = ig_add(count, cells[cell / 3][cell % 3]);
        ig_tensor *stays =
            ig_bitwise_and(ig_equal_scalar(count, 2), ig_equal_scalar(cells[1][1], 1));
        grid = ig_cast(ig_bitwise_or(ig_equal_scalar(count, 3), stays), IG_U8);
    }
    return grid;
}

static ig_tensor *civil_date(ig_tensor *const *in) {
    ig_tensor *z = ig_add_scalar(in[0], 719468);
    ig_tensor *era = ig_div_scalar(z, 146097);
    ig_tensor *day_of_era = ig_sub(z, ig_mul_scalar(era, 146097));

    ig_tensor *year = ig_sub(day_of_era, ig_div_scalar(day_of_era, 1460));
    year = ig_add(year, ig_div_scalar(day_of_era, 36524));
    year = ig_div_scalar(ig_sub(year, ig_div_scalar(day_of_era, 146096)), 365);
    ig_tensor *year_start = ig_add(ig_mul_scalar(year, 365), ig_div_scalar(year, 4));
    ig_tensor *day_of_year = ig_sub(day_of_era, ig_sub(year_start, ig_div_scalar(year, 100)));

    ig_tensor *march_month = ig_div_scalar(ig_add_scalar(ig_mul_scalar(day_of_year, 5), 2), 153);
    ig_tensor *month_start = ig_div_scalar(ig_add_scalar(ig_mul_scalar(march_month, 153), 2), 5);
    ig_tensor *day = ig_add_scalar(ig_sub(day_of_year, month_start), 1);
    ig_tensor *month = ig_add_scalar(ig_remainder_scalar(ig_add_scalar(march_month, 2), 12), 1);

    year = ig_add(year, ig_mul_scalar(era, 400));
    year = ig_add(year, ig_cast(ig_lower_equal_scalar(month, 2), IG_I32));
    return ig_add(ig_add(ig_mul_scalar(year, 10000), ig_mul_scalar(month, 100)), day);
}

static ig_tensor *mandelbrot(ig_tensor *const *in) {
    ig_tensor *cx = ig_sub_scalar(ig_bitwise_right_shift_scalar(in[0], 1), 8192);
    ig_tensor *cy = ig_sub_scalar(ig_bitwise_right_shift_scalar(in[1], 1), 8192);
    ig_tensor *x = cx, *y = cy, *steps = ig_mul_scalar(cx, 0);
    for (int step = 0; step < 16; step++) {
        ig_tensor *xx = ig_bitwise_right_shift_scalar(ig_mul(x, x), 12);
        ig_tensor *yy = ig_bitwise_right_shift_scalar(ig_mul(y, y), 12);
        ig_tensor *xy = ig_bitwise_right_shift_scalar(ig_mul(x, y), 11);
        ig_tensor *inside = ig_lower_equal_scalar(ig_add(xx, yy), 16384);
        steps = ig_add(steps, ig_cast(inside, IG_I32));
        x = ig_mask_where(x, inside, ig_add(ig_sub(xx, yy), cx));
        y = ig_mask_where(y, inside, ig_add(xy, cy));
    }
    return steps;
}

static ig_tensor *filter_sum(ig_tensor *const *in) {
    ig_tensor *date = in[0], *discount = in[1], *quantity = in[2], *price = in[3];
    ig_tensor *keep =
        ig_bitwise_and(ig_greater_equal_scalar(date, 730), ig_lower_scalar(date, 1095));
    keep = ig_bitwise_and(keep, ig_greater_equal_scalar(discount, 5));
    keep = ig_bitwise_and(keep, ig_lower_equal_scalar(discount, 7));
    keep = ig_bitwise_and(keep, ig_lower_scalar(quantity, 24));
    ig_tensor *revenue = ig_mul(ig_cast(price, IG_I64), ig_cast(discount, IG_I64));
    ig_tensor *zero = ig_zeros(ig_device_of(price), IG_I64, IG_NO_DIMS);
    return ig_sum(ig_mask_where(zero, keep, revenue), IG_I64);
}

static ig_tensor *nearest_l1(ig_tensor *const *in) {
    ig_tensor *gaps = ig_abs(ig_sub(ig_cast(in[0], IG_I32), ig_cast(in[1], IG_I32)));
    return ig_argmin(ig_sum_dim(gaps, 2, IG_I32), 1);
}

static ig_tensor *transpose_add(ig_tensor *const *in) {
    return ig_add(in[0], ig_swap_dims(in[1], 0, 1));
}

static ig_tensor *lookup(ig_tensor *const *in) {
    return ig_bitwise_xor(ig_select(in[1], 0, in[0]), in[0]);
}

static ig_tensor *column_dot(ig_tensor *const *in) {
    return ig_sum_dim(ig_mul(ig_cast(in[0], IG_I32), ig_cast(in[1], IG_I32)), 0, IG_I32);
}

static ig_tensor *integral_image(ig_tensor *const *in) {
    return ig_cumsum(ig_cumsum(in[0], 1, IG_I32), 0, IG_I32);
}

static ig_tensor *group_sum(ig_tensor *const *in) {
    return ig_select_add(ig_zeros(ig_device_of(in[0]), IG_I64, IG_DIMS(4096)), 0, in[0], in[1]);
}

static ig_tensor *prefix_sum(ig_tensor *const *in) { return ig_cumsum(in[0], 0, IG_I32); }
static ig_tensor *row_argmin(ig_tensor *const *in) { return ig_argmin(in[0], 1); }
static ig_tensor *histogram(ig_tensor *const *in) { return ig_bincount(in[0], 256); }
static ig_tensor *sort(ig_tensor *const *in) { return ig_sort(in[0], 0, IG_ASCENDING); }
static ig_tensor *argsort(ig_tensor *const *in) { return ig_argsort(in[0], 0, IG_ASCENDING); }
static ig_tensor *top16(ig_tensor *const *in) { return ig_topk(in[0], 1, 16); }
static ig_tensor *matmul(ig_tensor *const *in) { return ig_matmul(in[0], in[1], IG_I32); }

static ig_dims flat(int size) { return IG_DIMS(1 << size); }
static ig_dims sixteenth(int size) { return IG_DIMS((1 << size) / 16); }
static ig_dims side(int size) { return IG_DIMS(1 << size / 2); }
static ig_dims square(int size) { return IG_DIMS(1 << size / 2, 1 << size / 2); }
static ig_dims pixels(int size) { return IG_DIMS(1 << size / 2, 1 << size / 2, 3); }
static ig_dims points(int size) { return IG_DIMS(1, (1 << size) / 1024, 128); }
static ig_dims queries(int size __attribute__((unused))) { return IG_DIMS(16, 1, 128); }
static ig_dims table(int size __attribute__((unused))) { return IG_DIMS(256); }

static ig_dims matrix(int size) {
    static const int sides[] = {32, 64, 128, 256, 512, 768, 1024, 2048, 4096};
    return IG_DIMS(sides[(size - SMALLEST_SIZE) / 2], sides[(size - SMALLEST_SIZE) / 2]);
}

const workload workloads[] = {
    {"axpy", axpy, .inputs = {{IG_I32, flat, 0}, {IG_I32, flat, 0}}},
    {"hash_pair", hash_pair, .inputs = {{IG_I32, flat, 0}, {IG_I32, flat, 0}}},
    {"requantize", requantize,
     .inputs = {{IG_I32, square, 1 << 16}, {IG_I32, side, 256}, {IG_I32, side, 256}}},
    {"rgb_to_gray", gray_image, .inputs = {{IG_U8, pixels, 0}}},
    {"sobel", edge_map, .inputs = {{IG_U8, square, 0}}},
    {"life", life, .inputs = {{IG_U8, square, 2}}},
    {"civil_date", civil_date, .inputs = {{IG_I32, flat, 1 << 16}}},
    {"mandelbrot", mandelbrot,
     .inputs = {{IG_I32, sixteenth, 1 << 15}, {IG_I32, sixteenth, 1 << 15}}},
    {"filter_sum", filter_sum,
     .inputs =
         {{IG_I32, flat, 2557}, {IG_I8, flat, 11}, {IG_I8, flat, 50}, {IG_I32, flat, 10000000}}},
    {"nearest_l1", nearest_l1, .inputs = {{IG_U8, queries, 0}, {IG_U8, points, 0}}},
    {"transpose_add", transpose_add, .inputs = {{IG_I32, square, 0}, {IG_I32, square, 0}}},
    {"lookup", lookup, .inputs = {{IG_U8, flat, 0}, {IG_U8, table, 0}}},
    {"column_dot", column_dot, .inputs = {{IG_I16, square, 0}, {IG_I16, square, 0}}},
    {"integral_image", integral_image, .inputs = {{IG_U8, square, 0}}},
    {"prefix_sum", prefix_sum, .inputs = {{IG_I32, flat, 0}}},
    {"row_argmin", row_argmin, .inputs = {{IG_I32, square, 0}}},
    {"histogram", histogram, .inputs = {{IG_U8, flat, 0}}},
    {"group_sum", group_sum, .inputs = {{IG_I32, flat, 4096}, {IG_I64, flat, 1000000}}},
    {"sort", sort, .inputs = {{IG_I32, flat, 0}}},
    {"argsort", argsort, .inputs = {{IG_I32, flat, 0}}},
    {"top16", top16, .inputs = {{IG_I32, square, 0}}},
    {"matmul_i8", matmul, .inputs = {{IG_I8, matrix, 0}, {IG_I8, matrix, 0}}},
    {"matmul_i32", matmul, .inputs = {{IG_I32, matrix, 0}, {IG_I32, matrix, 0}}},
};
const size_t workload_count = COUNT_OF(workloads);

const workload *find_workload(const char *name) {
    for (size_t i = 0; i < workload_count; i++)
        if (strcmp(name, workloads[i].name) == 0) return &workloads[i];
    const workload *load;
    for (size_t i = 0; (load = application_at(i, NULL)); i++)
        if (strcmp(name, load->name) == 0) break;
    return load;
}

size_t parse_sizes(char *list, int *sizes, size_t capacity) {
    size_t count = 0;
    for (const char *item; (item = strsep(&list, ","));) {
        int size = (int)option_number("--sizes", item, SMALLEST_SIZE, LARGEST_SIZE);
        if (size % 2) die(EXIT_USAGE, "--sizes takes even powers of two, not %d", size);
        if (count == capacity) die(EXIT_USAGE, "too many sizes");
        sizes[count++] = size;
    }
    return count;
}

ig_status make_inputs(const workload *load, int size, ig_device *device,
                      ig_tensor *inputs[MAX_INPUTS]) {
    size_t count = 0;
    for (; count < MAX_INPUTS && load->inputs[count].dtype != IG_NO_DTYPE; count++) {
        workload_input input = load->inputs[count];
        inputs[count] =
            noise_tensor(device, input.dtype, input.shape(size), count + 1, input.modulus);
    }
    if (load->prepare) load->prepare(inputs);
    return ig_eval(inputs, count);
}
