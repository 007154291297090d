#include "exec/io/float_text.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "exec/io/dtypes.h"
#include "graph/core/scalar.h"
#include "graph/ops/half.h"

enum { PRECISION = 8, MOST_DIGITS = 17 };

static double element(ig_dtype dtype, const void *data, int64_t index) {
    if (ig_is_half(dtype)) return ig_half_value(dtype, ((const uint16_t *)data)[index]);
    return dtype == IG_F32 ? ((const float *)data)[index] : ((const double *)data)[index];
}

static double round_to(ig_dtype dtype, double magnitude) {
    ig_bits bits = 0;
    if (!ig_is_half(dtype)) return dtype == IG_F32 ? (float)magnitude : magnitude;
    return ig_round_scalar(dtype, IG_SCALAR(magnitude), &bits) ? ig_half_value(dtype, bits)
                                                               : INFINITY;
}

/* The magnitude digits * 10^scale. */
typedef struct decimal {
    uint64_t digits;
    int scale;
} decimal;

/* Rounds to `places` after the point, of the scientific form or the positional one. */
static decimal round_decimal(double magnitude, int places, bool scientific) {
    char text[IG_NUMBER_SIZE];
    snprintf(text, sizeof text, scientific ? "%.*e" : "%.*f", places, magnitude);
    decimal result = {0, -places};
    const char *at = text;
    for (; *at && *at != 'e'; at++)
        if (*at >= '0' && *at <= '9') result.digits = 10 * result.digits + (uint64_t)(*at - '0');
    if (*at) result.scale += (int)strtol(at + 1, NULL, 10);
    return result;
}

static bool reads_back(decimal number, ig_dtype dtype, double magnitude) {
    char text[IG_NUMBER_SIZE];
    snprintf(text, sizeof text, "%" PRIu64 "e%d", number.digits, number.scale);
    return (dtype == IG_F32 ? strtof(text, NULL) : round_to(dtype, strtod(text, NULL))) ==
           magnitude;
}

static decimal trim(decimal number) {
    if (number.digits == 0) return (decimal){0, 0};
    for (; number.digits % 10 == 0; number.scale++) number.digits /= 10;
    return number;
}

/* The fewest digits that tell the value from its neighbours. The gap above a power of two is twice
 * that below, so the next decimal up may do where the nearest does not. */
static decimal shortest(ig_dtype dtype, double magnitude) {
    for (int places = 0; places < MOST_DIGITS - 1; places++) {
        decimal nearest = round_decimal(magnitude, places, true);
        decimal above = {nearest.digits + 1, nearest.scale};
        if (reads_back(nearest, dtype, magnitude)) return trim(nearest);
        if (reads_back(above, dtype, magnitude)) return trim(above);
    }
    return trim(round_decimal(magnitude, MOST_DIGITS - 1, true));
}

/* A finite number as text: whole.fraction, times 10^exponent in the scientific form. */
typedef struct parts {
    char whole[24], fraction[24];
    int exponent;
} parts;

static parts split(double value, decimal number, bool scientific) {
    parts made = {"-", "", 0};
    char digits[24];
    int count = snprintf(digits, sizeof digits, "%" PRIu64, number.digits);
    int point = scientific ? 1 : count + number.scale;
    if (scientific && number.digits) made.exponent = count + number.scale - 1;
    char *whole = made.whole + (signbit(value) != 0), *fraction = made.fraction;
    *whole = '0';
    for (int i = point < 0 ? point : 0; i < count || i < point; i++)
        *(i < point ? whole++ : fraction++) = i >= 0 && i < count ? digits[i] : '0';
    return made;
}

static parts split_element(const ig_float_style *style, double value) {
    parts made = split(value, shortest(style->dtype, fabs(value)), style->scientific);
    if (strlen(made.fraction) <= PRECISION) return made;
    decimal rounded = round_decimal(fabs(value), PRECISION, style->scientific);
    return split(value, trim(rounded), style->scientific);
}

static const char *name_of(double value) {
    if (isnan(value)) return "nan";
    return value < 0 ? "-inf" : "inf";
}

/* The magnitude from which the scientific form is used, which is at most 10^most. */
static double cutoff(ig_dtype dtype, int most) {
    return pow(10, fmin(ig_foreign_dtypes[IG_DTYPE_INDEX(dtype)].plain_digits, most));
}

static bool needs_exponents(ig_dtype dtype, const void *data, int64_t count) {
    double least = INFINITY, most = 0;
    for (int64_t i = 0; i < count; i++) {
        double magnitude = fabs(element(dtype, data, i));
        if (!isfinite(magnitude) || magnitude == 0) continue;
        least = fmin(least, magnitude);
        most = fmax(most, magnitude);
    }
    return most >= cutoff(dtype, PRECISION) || least < round_to(dtype, 1e-4) ||
           round_to(dtype, most / least) > 1000;
}

static void widen(int *width, size_t length) {
    if ((int)length > *width) *width = (int)length;
}

/* The columns from the point on. */
static int tail_width(const ig_float_style *style) {
    return 1 + style->right + (style->scientific ? 2 + style->exponent_digits : 0);
}

ig_float_style ig_float_style_for(ig_dtype dtype, const void *data, int64_t count) {
    ig_float_style style = {dtype, needs_exponents(dtype, data, count), 0, 0, 2};
    int longest_name = 0;
    for (int64_t i = 0; i < count; i++) {
        double value = element(dtype, data, i);
        if (!isfinite(value)) {
            widen(&longest_name, strlen(name_of(value)));
            continue;
        }
        parts made = split_element(&style, value);
        widen(&style.left, strlen(made.whole));
        widen(&style.right, strlen(made.fraction));
        if (abs(made.exponent) >= 100) style.exponent_digits = 3;
    }
    if (style.left < longest_name - tail_width(&style))
        style.left = longest_name - tail_width(&style);
    return style;
}

__attribute__((format(printf, 2, 3))) static void compose(char text[IG_NUMBER_SIZE],
                                                          const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, IG_NUMBER_SIZE, format, arguments);
    va_end(arguments);
}

void ig_write_float(char text[IG_NUMBER_SIZE], const ig_float_style *style, const void *data,
                    int64_t index) {
    double value = element(style->dtype, data, index);
    if (!isfinite(value)) {
        compose(text, "%*s", style->left + tail_width(style), name_of(value));
        return;
    }
    parts made = split_element(style, value);
    if (!style->scientific) {
        compose(text, "%*s.%-*s", style->left, made.whole, style->right, made.fraction);
        return;
    }
    if ((int)strlen(made.fraction) < style->right) {
        made = split(value, round_decimal(fabs(value), style->right, true), true);
        if (value == 0) memset(made.fraction, '0', (size_t)style->right);
    }
    compose(text, "%*s.%se%+0*d", style->left, made.whole, made.fraction,
            style->exponent_digits + 1, made.exponent);
}

void ig_write_lone_float(char text[IG_NUMBER_SIZE], ig_dtype dtype, const void *data) {
    double value = element(dtype, data, 0), magnitude = fabs(value);
    if (!isfinite(value)) {
        compose(text, "%s", name_of(value));
        return;
    }
    double limit = cutoff(dtype, MOST_DIGITS);
    bool scientific = magnitude != 0 && (magnitude < 1e-4 || magnitude >= limit);
    parts made = split(value, shortest(dtype, magnitude), scientific);
    if (scientific)
        compose(text, "%s%s%se%+03d", made.whole, *made.fraction ? "." : "", made.fraction,
                made.exponent);
    else
        compose(text, "%s.%s", made.whole, *made.fraction ? made.fraction : "0");
}
