/* The tokens of a .cases file. Each parser takes a whole token and says whether it is well
 * formed. */
#ifndef INGOT_TESTS_CONFORMANCE_TOKENS_H
#define INGOT_TESTS_CONFORMANCE_TOKENS_H

#include <ingot.h>

typedef struct token_list {
    char **items; /* one allocation, with the text; free it */
    size_t count;
} token_list;

/* Splits a line at spaces, up to its comment. */
token_list split_line(const char *line);

bool is_name(const char *token);
bool parse_integer(const char *token, int64_t *integer);
bool parse_unsigned(const char *token, uint64_t *integer);
bool parse_real(const char *token, double *real);
bool parse_number(const char *token, ig_scalar *number);
bool parse_dtype(const char *token, ig_dtype *dtype);
/* A list that is too long keeps its true rank, for the library to refuse. */
bool parse_list(const char *token, ig_dims *list);
bool parse_slices(const char *token, ig_slices *slices);
/* A value that the dtype holds. */
bool parse_element(const char *token, ig_dtype dtype, void *element);

typedef struct token_text {
    char text[IG_MAX_RANK * 21 + 3];
} token_text;

token_text format_list(ig_dims list);
token_text format_element(ig_dtype dtype, const void *element);

bool is_signed(ig_dtype dtype);
bool is_float(ig_dtype dtype);

#endif
