#include "tests/conformance/tokens.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/tool.h"

token_list split_line(const char *line) {
    static const char spaces[] = " \t\r\n";
    size_t length = strcspn(line, "#"), most = length / 2 + 1;
    token_list tokens = {resize(NULL, most * sizeof(char *) + length + 1, 1), 0};
    char *text = memcpy(tokens.items + most, line, length), *rest;
    text[length] = '\0';
    for (char *token = strtok_r(text, spaces, &rest); token; token = strtok_r(NULL, spaces, &rest))
        tokens.items[tokens.count++] = token;
    return tokens;
}

bool is_signed(ig_dtype dtype) { return dtype >= IG_I8 && dtype <= IG_I64; }
bool is_float(ig_dtype dtype) { return dtype == IG_F32 || dtype == IG_F64; }
bool is_name(const char *token) { return isalpha((unsigned char)*token); }

/* The `take` functions move `*text` past what they recognise. */
static bool take(const char **text, const char *word) {
    size_t length = strlen(word);
    if (strncmp(*text, word, length) != 0) return false;
    *text += length;
    return true;
}

static bool take_integer(const char **text, int64_t *integer) {
    char *end;
    errno = 0;
    *integer = strtoll(*text, &end, 10);
    bool taken = !errno && end != *text;
    *text = end;
    return taken;
}

static bool take_range(const char **text, ig_range *range) {
    range->end = IG_END;
    return take_integer(text, &range->start) && take(text, ":") &&
           (take(text, "end") || take_integer(text, &range->end)) && take(text, ":") &&
           take_integer(text, &range->step);
}

bool parse_integer(const char *token, int64_t *integer) {
    return take_integer(&token, integer) && !*token;
}

bool parse_unsigned(const char *token, uint64_t *integer) {
    char *end;
    errno = 0;
    *integer = strtoull(token, &end, 10);
    return isdigit((unsigned char)*token) && !errno && !*end;
}

bool parse_real(const char *token, double *real) {
    char *end;
    *real = strtod(token, &end);
    return end != token && !*end;
}

bool parse_number(const char *token, ig_scalar *number) {
    number->kind = IG_SCALAR_SIGNED;
    if (parse_integer(token, &number->as.i64)) return true;
    number->kind = IG_SCALAR_UNSIGNED;
    if (parse_unsigned(token, &number->as.u64)) return true;
    number->kind = IG_SCALAR_REAL;
    bool integer_too_wide = !token[strspn(token, "-0123456789")];
    return !integer_too_wide && parse_real(token, &number->as.f64);
}

bool parse_dtype(const char *token, ig_dtype *dtype) {
    for (*dtype = IG_BOOL; *dtype <= IG_F64; ++*dtype)
        if (strcmp(token, ig_dtype_name(*dtype)) == 0) return true;
    return false;
}

bool parse_list(const char *token, ig_dims *list) {
    *list = IG_NO_DIMS;
    if (!take(&token, "[")) return false;
    for (int64_t value; strcmp(token, "]") != 0; list->rank++) {
        if ((list->rank && !take(&token, ",")) || !take_integer(&token, &value)) return false;
        if (list->rank < IG_MAX_RANK) list->values[list->rank] = value;
    }
    return true;
}

bool parse_slices(const char *token, ig_slices *slices) {
    *slices = (ig_slices){0};
    if (!take(&token, "[")) return false;
    for (ig_range range; strcmp(token, "]") != 0; slices->rank++) {
        if ((slices->rank && !take(&token, ",")) || !take_range(&token, &range)) return false;
        if (slices->rank < IG_MAX_RANK) slices->ranges[slices->rank] = range;
    }
    return true;
}

/* The integer that the low bytes of `bits` stand for in a dtype, extended to 64 bits. */
static uint64_t extend(ig_dtype dtype, uint64_t bits) {
    size_t spare = 64 - 8 * ig_dtype_size(dtype);
    return is_signed(dtype) ? (uint64_t)((int64_t)(bits << spare) >> spare)
                            : bits << spare >> spare;
}

bool parse_element(const char *token, ig_dtype dtype, void *element) {
    union {
        float f32;
        double f64;
        int64_t i64;
        uint64_t u64;
    } value = {.u64 = 0};
    bool parsed;
    if (is_float(dtype)) {
        parsed = parse_real(token, &value.f64);
        if (dtype == IG_F32) value.f32 = strtof(token, NULL); /* not by way of a double */
    } else {
        parsed =
            is_signed(dtype) ? parse_integer(token, &value.i64) : parse_unsigned(token, &value.u64);
        parsed = parsed && extend(dtype, value.u64) == value.u64;
    }
    memcpy(element, &value, ig_dtype_size(dtype));
    return parsed;
}

token_text format_list(ig_dims list) {
    token_text token = {"["};
    size_t length = 1;
    for (int dim = 0; dim < list.rank && dim < IG_MAX_RANK; dim++)
        length += (size_t)snprintf(token.text + length, sizeof token.text - length, "%s%" PRId64,
                                   dim ? "," : "", list.values[dim]);
    token.text[length] = ']';
    return token;
}

token_text format_element(ig_dtype dtype, const void *element) {
    union {
        float f32;
        double f64;
        uint64_t u64;
    } value = {.u64 = 0};
    memcpy(&value, element, ig_dtype_size(dtype));
    token_text token;
    if (is_float(dtype))
        snprintf(token.text, sizeof token.text, "%.17g", dtype == IG_F32 ? value.f32 : value.f64);
    else if (is_signed(dtype))
        snprintf(token.text, sizeof token.text, "%" PRId64, (int64_t)extend(dtype, value.u64));
    else
        snprintf(token.text, sizeof token.text, "%" PRIu64, value.u64);
    return token;
}
