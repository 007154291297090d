#include "tests/fuzz/idioms.h"

#include <inttypes.h>

#include "graph/core/dtype.h"
#include "tests/support/tool.h"

enum { MOST_TERMS = 12, MARGIN = 5 };

static const ig_dtype narrow_dtypes[] = {IG_U8,  IG_U8,  IG_I8,  IG_U16,
                                         IG_I16, IG_I16, IG_U32, IG_I32};
static const ig_dtype wide_dtypes[] = {IG_U8,  IG_I16, IG_U16, IG_I32,
                                       IG_I32, IG_I32, IG_U32, IG_I64};

/* Narrow data, of which each term takes a window that starts a little further along the rows. */
typedef struct source {
    int data;
    ig_dtype wide;
    int64_t length;
} source;

static int64_t near(draft *self, int64_t number) {
    return chance(self, 75) ? number : number - 1 + below(self, 3);
}

/* The library refuses a scalar that the dtype does not hold, and the op is then left out. */
static int with(draft *self, const char *op, int x, int64_t number) {
    int result = emit(self, "%s t%d %" PRId64, op, x, number);
    return result == NONE ? x : result;
}

static int tap(draft *self, const source *from) {
    int64_t start = below(self, MARGIN + 1);
    int x = emit(self, "slice_dim t%d -1 %" PRId64 " %" PRId64 " 1", from->data, start,
                 start + from->length);
    if (x != NONE && chance(self, 25))
        x = operand(self, ONE_OF(self, narrow_dtypes), shape_of(self, x), chance(self, 50));
    if (chance(self, 4)) /* one wide number for all lanes, of which only the low bytes count */
        x = cast_to(self, noise(self, ONE_OF(self, wide_dtypes), IG_DIMS(1), 0),
                    ONE_OF(self, narrow_dtypes));
    if (chance(self, 15)) x = with(self, "bitwise_right_shift", x, 1 + below(self, 9));
    return emit(self, "cast t%d %s", x, ig_dtype_name(from->wide));
}

static int weighted(draft *self, int x) {
    static const int64_t weights[] = {2, 2, 3, 4, 6, -1, -2, 127, -128, 255, 3000, 32767, -32768};
    return with(self, "mul", x, near(self, ONE_OF(self, weights)));
}

static int any_sum(draft *self, const source *from) {
    int terms[MOST_TERMS] = {0}, count = 1 + (int)below(self, chance(self, 60) ? 2 : MOST_TERMS);
    int products = chance(self, 50) ? 0 : 85, weights = 45 * (int)below(self, 3);
    for (int k = 0; k < count; k++) {
        terms[k] = tap(self, from);
        if (chance(self, products))
            terms[k] = emit(self, "mul t%d t%d", terms[k], tap(self, from));
        else if (chance(self, weights))
            terms[k] = weighted(self, terms[k]);
    }
    for (; count > 1; count--) {
        int *sum = &terms[below(self, count - 1)];
        *sum = emit(self, "%s t%d t%d", chance(self, 80) ? "add" : "sub", *sum, terms[count - 1]);
        if (count > 2 && chance(self, 10)) *sum = weighted(self, *sum);
        if (count > 2 && chance(self, 5)) terms[0] = *sum;
    }
    return terms[0];
}

static int rescaled(draft *self, int x) {
    static const int64_t counts[] = {1, 1, 1, 8, 14, 15, 16, 17, 32};
    int64_t count = ONE_OF(self, counts);
    if (chance(self, 20)) return with(self, "rounding_right_shift", x, count);
    if (chance(self, 50)) x = with(self, "add", x, near(self, (int64_t)1 << (count - 1)));
    return with(self, "bitwise_right_shift", x, count);
}

/* (a + b + c + d + 2) >> 2 */
static int any_average(draft *self, const source *from) {
    int terms[4];
    for (int k = 0; k < 4; k++) {
        terms[k] = tap(self, from);
        if (chance(self, 90)) terms[k] = cast_to(self, cast_to(self, terms[k], IG_U8), from->wide);
    }
    int biased = (int)below(self, 4);
    terms[biased] = with(self, "add", terms[biased], near(self, 2));
    for (int count = 4; count > 1; count--) {
        int *sum = &terms[below(self, count - 1)];
        *sum = emit(self, "add t%d t%d", *sum, terms[count - 1]);
    }
    return with(self, "bitwise_right_shift", terms[0], near(self, 2));
}

/* w * x + (c - w) * y, where a weight may pass c. */
static int any_interpolation(draft *self, const source *from) {
    static const int64_t totals[] = {1, 15, 16, 127, 255, 256};
    int64_t total = ONE_OF(self, totals);
    int weight = tap(self, from);
    if (chance(self, 70)) weight = emit(self, "clamp t%d 0 %" PRId64, weight, near(self, total));
    int rest = emit(self, "sub %" PRId64 " t%d", total, weight);
    int first = emit(self, "mul t%d t%d", weight, tap(self, from));
    return emit(self, "add t%d t%d", first, emit(self, "mul t%d t%d", tap(self, from), rest));
}

static int any_square(draft *self, const source *from) {
    int x = any_sum(self, from);
    return emit(self, "mul t%d t%d", x, x);
}

/* A costly function of one narrow value, which may become a table. */
static int any_curve(draft *self, const source *from) {
    int x = tap(self, from), divisor = with(self, "add", x, chance(self, 85) ? 129 : 1);
    return emit(self, "%s t%d t%d", chance(self, 50) ? "div" : "remainder", weighted(self, x),
                divisor);
}

static const char *any_comparison(draft *self) {
    static const char *const names[] = {"lower", "lower_equal", "greater", "greater_equal"};
    return ONE_OF(self, names);
}

static int bounded(draft *self, int x, int compared, bool above, int64_t bound) {
    if (chance(self, 60)) return with(self, above ? "minimum" : "maximum", x, bound);
    int mask = emit(self, "%s%s t%d %" PRId64, above ? "greater" : "lower",
                    chance(self, 50) ? "" : "_equal", compared, near(self, bound));
    int result = emit(self, "mask_fill t%d t%d %" PRId64, x, mask, bound);
    return result == NONE ? x : result;
}

static int clamped(draft *self, int x, ig_dtype to) {
    bool above = chance(self, 50);
    for (int side = 0, first = x; side < 2; side++, above = !above)
        if (chance(self, 85))
            x = bounded(self, x, chance(self, 50) ? x : first, above,
                        near(self, (int64_t)(above ? ig_highest(to) : ig_lowest(to))));
    return x;
}

static int any_choice(draft *self, const source *from) {
    int a = tap(self, from), b = tap(self, from), arms[] = {a, b};
    int mask = emit(self, "%s t%d t%d", any_comparison(self), a, b);
    if (chance(self, 50)) {
        arms[0] = emit(self, "sub t%d t%d", a, b);
        arms[1] = emit(self, "sub t%d t%d", b, a);
    }
    if (chance(self, 30)) {
        mask = emit(self, "%s t%d %" PRId64, any_comparison(self), arms[0], near(self, 0));
        arms[1] = chance(self, 70) ? emit(self, "neg t%d", arms[0]) : with(self, "add", arms[0], 1);
    }
    if (chance(self, 20)) mask = emit(self, "bitwise_not t%d", mask);
    bool swaps = chance(self, 50);
    return emit(self, "mask_where t%d t%d t%d", arms[swaps], mask, arms[!swaps]);
}

static int any_rotation(draft *self, const source *from) {
    static const char *const joins[] = {"bitwise_or", "bitwise_xor", "add"};
    int x = tap(self, from), bits = 8 * ig_width(from->wide);
    int64_t count = below(self, bits);
    int left = with(self, "bitwise_left_shift", x, count);
    return emit(self, "%s t%d t%d", ONE_OF(self, joins), left,
                with(self, "bitwise_right_shift", x, near(self, bits - count)));
}

static int any_packing(draft *self, const source *from) {
    int word = tap(self, from);
    for (int64_t fields = 2 + below(self, 7); fields; fields--) {
        int next = tap(self, from);
        if (chance(self, 30)) next = with(self, "bitwise_and", next, (2 << below(self, 6)) - 1);
        if (chance(self, 70))
            word = with(self, "bitwise_left_shift", word, below(self, 9));
        else
            next = with(self, "bitwise_left_shift", next, below(self, 8 * ig_width(from->wide)));
        word = emit(self, "bitwise_or t%d t%d", word, next);
    }
    return word;
}

void add_idiom(draft *self) {
    static int (*const makers[])(draft *, const source *) = {
        any_sum,    any_sum,    any_sum,      any_sum,     any_average, any_interpolation,
        any_square, any_choice, any_rotation, any_packing, any_curve};
    ig_dims shape = shape_of(self, any_tensor(self));
    if (!shape.rank || shape.values[shape.rank - 1] <= MARGIN) return;
    ig_dtype narrow = ONE_OF(self, narrow_dtypes);
    source from = {new_tensor(self, narrow, shape), ONE_OF(self, wide_dtypes),
                   shape.values[shape.rank - 1] - MARGIN};
    int x = ONE_OF(self, makers)(self, &from);
    if (chance(self, 30)) {
        emit(self, "sum_dim t%d %d %s", x, chance(self, 75) ? -1 : 0,
             ig_dtype_name(ONE_OF(self, wide_dtypes)));
        return;
    }
    if (chance(self, 30)) narrow = ONE_OF(self, narrow_dtypes);
    if (chance(self, 50)) x = rescaled(self, x);
    if (chance(self, 60)) x = clamped(self, x, narrow);
    if (chance(self, 85))
        emit(self, "%s t%d %s", chance(self, 20) ? "cast_saturating" : "cast", x,
             ig_dtype_name(chance(self, 70) ? narrow : any_dtype(self)));
}
