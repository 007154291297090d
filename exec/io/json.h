/* JSON, as jsmn's tokens: a value and then all that it holds, with each key before its value. */
#ifndef INGOT_EXEC_IO_JSON_H
#define INGOT_EXEC_IO_JSON_H

#include <stdint.h>

#include "fuse/arena.h"

#define JSMN_STRICT
#define JSMN_PARENT_LINKS
#define JSMN_STATIC
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-function"
#include <jsmn.h>
#pragma GCC diagnostic pop

enum { IG_JSON_MOST_TOKENS = 1 << 24, IG_JSON_MOST_DEPTH = 64 };

typedef struct ig_json {
    const char *text;
    jsmntok_t *tokens; /* the caller frees them, even after a failure */
    int count;
    size_t position; /* of what is malformed */
} ig_json;

typedef enum ig_json_status {
    IG_JSON_OK,
    IG_JSON_MALFORMED,
    IG_JSON_TOO_DEEP,
    IG_JSON_TOO_LONG,
    IG_JSON_NO_MEMORY
} ig_json_status;

/* Parses one object or array. The text is under 2 GiB, and has a NUL after it. */
ig_json_status ig_json_parse(ig_json *json, const char *text, size_t length);

/* The token after a value and all that it holds. */
const jsmntok_t *ig_json_skip(const ig_json *json, const jsmntok_t *value);
/* Whether the token's text is exactly this. */
bool ig_json_is(const ig_json *json, const jsmntok_t *token, const char *text);
/* The value of an object's key, if it has that type; or NULL. */
const jsmntok_t *ig_json_member(const ig_json *json, const jsmntok_t *object, const char *key,
                                jsmntype_t type);
/* False unless the token is a whole number from 0 to INT64_MAX. */
bool ig_json_count(const ig_json *json, const jsmntok_t *token, int64_t *count);
/* A string's text with its escapes undone, or any other value as it is written. It ends in a NUL,
 * which `length` does not count. NULL if memory runs out. */
char *ig_json_text(const ig_json *json, const jsmntok_t *token, ig_arena *arena, size_t *length);

#endif
