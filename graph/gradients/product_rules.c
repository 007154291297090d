/* The gradient rules of products and running products. They divide by nothing, so zeros need no
 * care. Partial products may leave a float's range where the gradient does not, so powers of two
 * are moved out of the factors into integers, and applied at the end. That changes no digit. The
 * integers are constants to a later derivative, which is therefore right too.
 *
 * Every tensor here is [outer, length, inner], and a row runs along `length`. */
#include <float.h>
#include <math.h>

#include "graph/core/record.h"
#include "graph/gradients/rules.h"
#include "ingot/create.h"
#include "ingot/elementwise.h"
#include "ingot/reduce.h"
#include "ingot/shape.h"

enum { FRACTION_BITS = 24 }; /* of a logarithm in fixed point */

#define BEYOND_EXPONENTS ((int64_t)1 << 56)

typedef struct format {
    ig_dtype real, word;
    int digits, bias; /* the bits after the point, and the exponent's offset */
} format;

static format format_of(const ig_tensor *x) {
    return x->header.dtype == IG_F32 ? (format){IG_F32, IG_I32, FLT_MANT_DIG - 1, FLT_MAX_EXP - 1}
                                     : (format){IG_F64, IG_I64, DBL_MANT_DIG - 1, DBL_MAX_EXP - 1};
}

/* About log2 |x|, as a `word` whose negation two_to takes; 0 where x is irregular. */
static ig_tensor *exponent_of(format f, ig_tensor *x) {
    ig_tensor *field = ig_bitwise_right_shift_scalar(ig_record_reinterpret(x, f.word), f.digits);
    ig_tensor *exponent = ig_sub_scalar(ig_bitwise_and_scalar(field, 2 * f.bias + 1), f.bias);
    return ig_mask_fill(ig_clamp_max(exponent, f.bias - 1), ig_is_irregular(x), 0);
}

/* For n of the type `word`, such that the power is normal. */
static ig_tensor *two_to(format f, ig_tensor *n) {
    return ig_record_reinterpret(ig_bitwise_left_shift_scalar(ig_add_scalar(n, f.bias), f.digits),
                                 f.real);
}

/* x 2^n, by two factors. Those take any float to 1, and 1 out of the range. */
static ig_tensor *scaled(format f, ig_tensor *x, ig_tensor *n) {
    n = ig_cast(ig_clamp(n, 2 - 2 * f.bias, 2 * f.bias - 2), f.word);
    ig_tensor *half = ig_bitwise_right_shift_scalar(n, 1);
    return ig_mul(ig_mul(x, two_to(f, half)), two_to(f, ig_sub(n, half)));
}

/* Rows that are `factors` times 2^`shifts`. Any run of regular factors has a product near 1. */
typedef struct balanced {
    ig_tensor *factors, *shifts;
    ig_tensor *running; /* the running sums of the shifts */
} balanced;

static balanced balance(format f, ig_tensor *x) {
    ig_tensor *exponent = exponent_of(f, x);
    ig_tensor *significand =
        ig_mask_fill(ig_abs(ig_mul(x, two_to(f, ig_neg(exponent)))), ig_is_irregular(x), 1);
    ig_tensor *fraction =
        ig_round(ig_mul_scalar(ig_log(significand), ldexp(M_LOG2E, FRACTION_BITS)));
    ig_tensor *logarithm =
        ig_add(ig_bitwise_left_shift_scalar(ig_cast(exponent, IG_I64), FRACTION_BITS),
               ig_cast(ig_cast(fraction, IG_I32), IG_I64));
    ig_tensor *sums = ig_cumsum(logarithm, 1, IG_I64);
    ig_tensor *running = ig_bitwise_right_shift_scalar(sums, FRACTION_BITS);
    ig_tensor *shifts =
        ig_sub(running, ig_bitwise_right_shift_scalar(ig_sub(sums, logarithm), FRACTION_BITS));
    return (balanced){scaled(f, x, ig_neg(shifts)), shifts, running};
}

static ig_tensor *backwards(ig_tensor *x) { return ig_flip(x, IG_DIMS(1)); }

static ig_tensor *padded(ig_tensor *x, int64_t before, int64_t after, int fill) {
    return ig_pad(x, IG_DIMS(0, before, 0), IG_DIMS(0, after, 0), fill);
}

static ig_tensor *product_before(format f, ig_tensor *x) {
    return padded(ig_slice_dim(ig_cumprod(x, 1, f.real), 1, 0, -1, 1), 1, 0, 1);
}

/* Each element's successor, and 0 at the end. */
static ig_tensor *following(ig_tensor *x) {
    return padded(ig_slice_dim(x, 1, 1, IG_END, 1), 0, 1, 0);
}

ig_tensor *ig_through_product(ig_tensor *g, ig_tensor *x) {
    if (!g || !x) return NULL;
    format f = format_of(x);
    balanced rows = balance(f, x);
    ig_tensor *others = ig_mul(product_before(f, rows.factors),
                               backwards(product_before(f, backwards(rows.factors))));
    ig_tensor *own = exponent_of(f, g);
    ig_tensor *whole = ig_add(ig_cast(own, IG_I64), ig_slice_dim(rows.running, 1, -1, IG_END, 1));
    return scaled(f, ig_mul(ig_mul(g, two_to(f, ig_neg(own))), others), ig_sub(whole, rows.shifts));
}

/* The linear recurrence s[i] = terms[i] + factors[i] s[i + 1]. */
typedef struct recurrence {
    ig_tensor *terms, *factors;
} recurrence;

static recurrence every_other(recurrence whole, int first) {
    return (recurrence){ig_slice_dim(whole.terms, 1, first, IG_END, 2),
                        ig_slice_dim(whole.factors, 1, first, IG_END, 2)};
}

static ig_tensor *advance(recurrence by, ig_tensor *next) {
    return ig_add(by.terms, ig_mul(by.factors, next));
}

/* By cyclic reduction, whose work is linear: the even places have a recurrence of half the length,
 * and each odd place follows from the even one after it. */
static ig_tensor *solve(recurrence rest, ig_dims shape) {
    recurrence odd[64];
    int64_t length = shape.values[1];
    int level = 0;
    for (int64_t left = length; left > 1; left = (left + 1) / 2, level++) {
        if (left % 2)
            rest = (recurrence){padded(rest.terms, 0, 1, 0), padded(rest.factors, 0, 1, 0)};
        recurrence even = every_other(rest, 0);
        odd[level] = every_other(rest, 1);
        rest =
            (recurrence){advance(even, odd[level].terms), ig_mul(even.factors, odd[level].factors)};
    }
    ig_tensor *sums = rest.terms;
    shape.values[1] = -1;
    while (level-- > 0) {
        ig_tensor *pairs =
            ig_stack(2, (ig_tensor *[]){sums, advance(odd[level], following(sums))}, 2);
        sums = ig_slice_dim(ig_reshape(pairs, shape), 1, 0, ((length - 1) >> level) + 1, 1);
    }
    return sums;
}

/* The exponent of the largest g[j] y[j] from each place on, or 0 if every such g[j] is 0. A zero in
 * x ends the search, so it lowers all later exponents out of reach. Past the second zero no
 * gradient is left to lose. */
static ig_tensor *largest_ahead(format f, ig_tensor *g, ig_tensor *x, ig_tensor *running) {
    ig_tensor *zeros = ig_clamp_max(ig_cumsum(ig_equal_scalar(x, 0), 1, IG_I64), 2);
    ig_tensor *lowering = ig_mul_scalar(zeros, BEYOND_EXPONENTS);
    ig_tensor *exponents =
        ig_mask_fill(ig_sub(ig_add(ig_cast(exponent_of(f, g), IG_I64), running), lowering),
                     ig_equal_scalar(g, 0), -4 * BEYOND_EXPONENTS);
    ig_tensor *largest = ig_add(backwards(ig_cummax(backwards(exponents), 1)), lowering);
    return ig_mask_fill(largest, ig_lower_scalar(largest, -BEYOND_EXPONENTS / 2), 0);
}

/* The gradient is y[i - 1] s[i], where s[i] = g[i] + x[i + 1] s[i + 1]. Each s[i] is found in units
 * of its largest term. The unit rises only where x[i + 1] or s[i + 1] is 0, and the limit on that
 * keeps infinities from meeting those zeros. */
ig_tensor *ig_through_running_product(ig_tensor *g, ig_tensor *x) {
    if (!g || !x) return NULL;
    format f = format_of(x);
    balanced rows = balance(f, x);
    ig_tensor *units = largest_ahead(f, g, x, rows.running);
    ig_tensor *rises = ig_clamp(ig_sub(following(units), units), 1 - f.bias, f.bias / 2);
    recurrence sums = {scaled(f, g, ig_sub(rows.running, units)),
                       ig_mul(following(rows.factors), two_to(f, ig_cast(rises, f.word)))};
    return scaled(f, ig_mul(solve(sums, ig_shape(x)), product_before(f, rows.factors)),
                  ig_sub(units, rows.shifts));
}
