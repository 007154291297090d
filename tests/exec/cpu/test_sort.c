/* The CPU's sorter, on every instruction set that this CPU has, against a plain merge sort. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#include "exec/cpu/library/library.h"
#include "tests/support/noise.h"
#include "tests/support/sample.h"

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

typedef enum pattern {
    RANDOM,
    ASCENDING,
    DESCENDING,
    CONSTANT,
    FEW_VALUES,
    EXTREMES,
    NEAR_ZERO,
    MOSTLY_ONE_VALUE,
    SKEWED,
    CLUSTERED, /* wide keys that differ only in their last bits */
    CLOSE_PAIRS,
    SAWTOOTH,
    ONE_OUTLIER,
    ONE_STRAY, /* in order one way or the other, but for a key anywhere */
    PATTERN_COUNT
} pattern;

typedef struct example {
    ig_sort_step step;
    pattern pattern;
    char *input;
    int64_t *order; /* the whole stable order of each row */
} example;

static ig_pool *pools[3];
static uint64_t seed;

static uint64_t scramble(uint64_t bits) { return noise_at(0, bits); }
static uint64_t random_bits(void) { return scramble(++seed); }
static int64_t random_below(int64_t limit) { return (int64_t)(random_bits() % (uint64_t)limit); }

static uint64_t make_key(pattern kind, int bits, uint64_t index, uint64_t length, uint64_t stray) {
    uint64_t noise = random_bits(), ones = UINT64_MAX >> (64 - bits);
    uint64_t ramp = ones < length ? index * ones / length : ones / length * index;
    switch (kind) {
    case ASCENDING: return ramp;
    case DESCENDING: return ~ramp;
    case CONSTANT: return length;
    case FEW_VALUES: return scramble(noise % 5);
    case EXTREMES: return (noise & 1 ? ones : ones / 2) + (noise >> 1 & 1);
    case NEAR_ZERO: return noise % 100 - 50;
    case MOSTLY_ONE_VALUE: return noise % 16 ? 3 : random_bits();
    case SKEWED: return (noise & ones) >> random_below(bits);
    case CLUSTERED: return scramble(noise % 3) + (noise >> 56);
    case CLOSE_PAIRS: return scramble(noise % length) ^ noise >> 63;
    case SAWTOOTH: return index % 64;
    case ONE_STRAY: return index == stray ? noise : ramp;
    case ONE_OUTLIER: return index == length / 3 ? ones / 2 : noise >> (64 - bits / 3);
    default: return noise;
    }
}

static ig_wide element(const char *data, ig_dtype dtype, int64_t index) {
    uint64_t bits = 0;
    memcpy(&bits, data + index * ig_width(dtype), (size_t)ig_width(dtype));
    return ig_true_value(dtype, ig_wrap_bits(dtype, bits));
}

static void merge_sort(const ig_wide *keys, int64_t *order, int64_t *spare, int64_t length) {
    for (int64_t i = 0; i < length; i++) order[i] = i;
    for (int64_t run = 1; run < length; run *= 2) {
        memcpy(spare, order, (size_t)length * sizeof *order);
        for (int64_t start = 0; start + run < length; start += 2 * run) {
            int64_t middle = start + run, end = middle + run < length ? middle + run : length;
            for (int64_t left = start, right = middle, next = start; next < end; next++) {
                bool from_right =
                    left == middle || (right < end && keys[spare[right]] < keys[spare[left]]);
                order[next] = spare[from_right ? right++ : left++];
            }
        }
    }
}

static void find_order(example *given) {
    const ig_sort_step *step = &given->step;
    ig_wide *keys = test_malloc((size_t)step->length * sizeof *keys);
    int64_t *spare = test_malloc((size_t)step->length * sizeof *spare);
    for (int64_t start = 0; start < step->rows * step->length; start += step->length) {
        for (int64_t i = 0; i < step->length; i++) {
            keys[i] = element(given->input, step->dtype, start + i) * (step->descending ? -1 : 1);
        }
        merge_sort(keys, given->order + start, spare, step->length);
    }
    test_free(keys);
    test_free(spare);
}

/* Memory that ends at a page that cannot be touched: sanitizers do not see masked accesses. */
typedef struct fenced {
    char *data, *mapping;
    size_t mapped;
} fenced;

static fenced fence(int64_t bytes) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE), open = ((size_t)bytes + page - 1) / page * page;
    char *mapping =
        mmap(NULL, open + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(mapping, MAP_FAILED); /* NOLINT(performance-no-int-to-ptr) */
    assert_int_equal(mprotect(mapping + open, page, PROT_NONE), 0);
    memset(mapping, 0xA5, open);
    return (fenced){mapping + open - bytes, mapping, open + page};
}

static void unfence(fenced memory) { munmap(memory.mapping, memory.mapped); }

/* The first place where an output is wrong, or -1. */
static int64_t first_mistake(const example *given, const char *values, const int64_t *indices) {
    const ig_sort_step *step = &given->step;
    for (int64_t row = 0, place = 0; row < step->rows; row++) {
        for (int64_t i = 0; i < step->kept; i++, place++) {
            int64_t index = given->order[row * step->length + i];
            ig_wide value = element(given->input, step->dtype, row * step->length + index);
            if (indices && indices[place] != index) return place;
            if (values && element(values, step->dtype, place) != value) return place;
        }
    }
    return -1;
}

static void check_run(const example *given, ig_isa isa, ig_pool *pool) {
    const ig_sort_step *step = &given->step;
    const ig_sorter *sorter = IG_FOR_ISA(ig_sorter, isa);
    fenced memory[] = {
        fence(step->values == IG_NONE ? 0 : step->rows * step->kept * ig_width(step->dtype)),
        fence(step->indices == IG_NONE ? 0 : step->rows * step->kept * 8),
        fence((int64_t)sorter->workspace_bytes(step, ig_pool_threads(pool))),
    };
    char *values = step->values == IG_NONE ? NULL : memory[0].data;
    int64_t *indices = step->indices == IG_NONE ? NULL : (void *)memory[1].data;
    sorter->run(step, given->input, values, indices, memory[2].data, pool);
    int64_t mistake = first_mistake(given, values, indices);
    for (int i = 0; i < COUNT(memory); i++) unfence(memory[i]);
    if (mistake < 0) return;
    fail_msg("wrong at %lld: dtype %d, %lld rows of %lld, kept %lld, pattern %d, descending %d, "
             "values %d, indices %d, isa %d, %d threads",
             (long long)mistake, step->dtype, (long long)step->rows, (long long)step->length,
             (long long)step->kept, given->pattern, step->descending, values != NULL,
             indices != NULL, isa, ig_pool_threads(pool));
}

/* Tries each choice of outputs on each instruction set. The sign, the direction and the number of
 * threads are drawn. */
static void check(int width, int64_t rows, int64_t length, int64_t kept, pattern kind) {
    if (skips_example()) return;
    fenced input = fence(rows * length * width);
    ig_sort_step step = {
        ig_integer_dtype(width, random_below(2)), random_below(2), rows, length, kept, 0, 0, 0};
    example given = {step, kind, input.data,
                     test_malloc((size_t)(rows * length) * sizeof(int64_t))};
    uint64_t stray = 0;
    for (int64_t i = 0; i < rows * length; i++) {
        if (i % length == 0)
            stray = (uint64_t)(random_below(2) ? length - 1 : random_below(length));
        uint64_t key = make_key(kind, 8 * width, (uint64_t)(i % length), (uint64_t)length, stray);
        memcpy(given.input + i * width, &key, (size_t)width);
    }
    find_order(&given);
    for (int outputs = 1; outputs <= 3; outputs++) {
        given.step.values = outputs & 1 ? 1 : IG_NONE;
        given.step.indices = outputs & 2 ? 2 : IG_NONE;
        /* Arm's sets have the baseline's sorter. */
        for (ig_isa isa = IG_ISA_BASELINE; ig_has_isa(isa); isa++) {
            check_run(&given, isa, pools[random_below(COUNT(pools))]);
        }
    }
    test_free(given.order);
    unfence(input);
}

static void check_widths(int64_t rows, int64_t length, int64_t kept) {
    for (int width = 1; width <= 8; width *= 2) {
        check(width, rows, length, kept, (pattern)random_below(PATTERN_COUNT));
    }
}

static void check_patterns(int64_t rows, int64_t length, int64_t kept) {
    for (int width = 1; width <= 8; width *= 2) {
        for (int kind = 0; kind < PATTERN_COUNT; kind++)
            check(width, rows, length, kept, (pattern)kind);
    }
}

static void sorts_every_short_length(void **state) {
    (void)state;
    for (int64_t length = 1; length <= 70; length++) {
        check_widths(1, length, length);
        check_widths(1 + random_below(50), length, length);
        check_widths(1 + random_below(50), length, 1 + random_below(length));
    }
}

/* Every threshold is at a power of two, or at 11/8 of one. */
static void sorts_lengths_around_thresholds(void **state) {
    (void)state;
    for (int64_t power = 64; power <= 1 << 15; power *= 2) {
        int64_t lengths[] = {power - 1, power, power + 1, power * 11 / 8 - 1, power * 11 / 8};
        for (int i = 0; i < COUNT(lengths); i++) {
            check_widths(1, lengths[i], lengths[i]);
            check_widths(power <= 512 ? 19 : 1, lengths[i], 1 + random_below(lengths[i]));
        }
    }
}

static void sorts_every_pattern(void **state) {
    (void)state;
    check_patterns(37, 23, 23);
    check_patterns(1, 1500, 1500);
    check_patterns(1, 20011, 20011);
}

static void keeps_the_least_of_every_pattern(void **state) {
    (void)state;
    check_patterns(37, 23, 5);
    check_patterns(17, 300, 16);
    check_patterns(1, 5003, 7);
    check_patterns(1, 20011, 3000);
}

static void keeps_any_number(void **state) {
    (void)state;
    static const int64_t counts[] = {1, 2, 8, 9, 16, 17, 32, 33, 64, 65, 128, 129};
    for (int i = 0; i < COUNT(counts); i++) {
        check_widths(18, 257 + random_below(400), counts[i]);
        check_widths(1, 256 * counts[i] - 1, counts[i]);
        check_widths(1, 256 * counts[i] + random_below(100), counts[i]);
    }
    check_widths(16, 4096, 16);
    check_widths(16, 4097, 16);
}

static void shares_rows_among_threads(void **state) {
    (void)state;
    check_widths(10007, 2, 2);
    check_widths(3001, 7, 3);
    check_widths(1001, 40, 3);
    check_widths(45, 700, 700);
    check_widths(2, 17000, 17000);
    check_widths(3, 17000, 10);
}

static void shares_a_long_row_among_threads(void **state) {
    (void)state;
    check_widths(1, 150001, 150001);
    check_widths(1, 150001, 100);
    check(2, 1, 1 << 16, 1 << 16, EXTREMES);
    check(2, 1, 530001, 530001, RANDOM);
    check(2, 1, 270001, 50000, SKEWED);
    check(2, 1, 70001, 5000, RANDOM);
    check(1, 1, 150001, 70000, SAWTOOTH);
    check(1, 1, 150001, 150001, MOSTLY_ONE_VALUE);
    check(8, 1, 100003, 60000, CLUSTERED);
    check(8, 1, 100003, 100003, ONE_OUTLIER);
    check(8, 1, 100003, 100003, SKEWED);
}

static void copies_only_rows_that_are_in_order(void **state) {
    (void)state;
    static const pattern kinds[] = {ASCENDING, DESCENDING, CONSTANT, ONE_STRAY};
    for (int turn = 0; turn < 32; turn++) {
        int width = 1 << turn % 4;
        pattern kind = kinds[turn / 4 % 4];
        check(width, 3, 200, turn < 16 ? 200 : 150, kind);
        check(width, 1, 40001, turn < 16 ? 40001 : 9000, kind);
    }
}

static void needs_at_most_twice_the_memory_of_its_operands(void **state) {
    (void)state;
    for (int trial = 0; trial < 200000; trial++) {
        int width = 1 << random_below(4), outputs = 1 + (int)random_below(3),
            threads = 1 << random_below(7);
        int64_t length = 1 + random_below((int64_t)1 << random_below(36));
        int64_t rows = 1 + random_below((int64_t)1 << random_below(14));
        int64_t kept = 1 + ((length - 1) >> random_below(16));
        ig_sort_step step = {
            ig_integer_dtype(width, true), false, rows, length, kept, 0, outputs & 1 ? 1 : IG_NONE,
            outputs & 2 ? 2 : IG_NONE};
        int64_t bytes =
            rows * (length * width + kept * ((outputs & 1 ? width : 0) + (outputs & 2 ? 8 : 0)));
        ig_isa isa =
            (ig_isa)(IG_ISA_BASELINE + random_below(ig_widest_isa() - IG_ISA_BASELINE + 1));
        const ig_sorter *sorter = IG_FOR_ISA(ig_sorter, isa);
        if (sorter->workspace_bytes(&step, threads) <= (size_t)(2 * bytes)) continue;
        fail_msg(
            "%zu bytes for %lld rows of %lld, kept %lld, width %d, outputs %d, isa %d, %d threads",
            sorter->workspace_bytes(&step, threads), (long long)rows, (long long)length,
            (long long)kept, width, outputs, isa, threads);
    }
}

int main(int argc, char **argv) {
    choose_sample(argc, argv);
    const struct CMUnitTest tests[] = {
        SAMPLED_TEST(sorts_every_short_length),
        SAMPLED_TEST(sorts_lengths_around_thresholds),
        SAMPLED_TEST(sorts_every_pattern),
        SAMPLED_TEST(keeps_the_least_of_every_pattern),
        SAMPLED_TEST(keeps_any_number),
        SAMPLED_TEST(shares_rows_among_threads),
        SAMPLED_TEST(shares_a_long_row_among_threads),
        SAMPLED_TEST(copies_only_rows_that_are_in_order),
        SAMPLED_TEST(needs_at_most_twice_the_memory_of_its_operands),
    };
    pools[1] = ig_pool_new(2);
    pools[2] = ig_pool_new(5);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    for (int i = 0; i < COUNT(pools); i++) ig_pool_free(pools[i]);
    return failures;
}
