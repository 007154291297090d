#include "exec/io/json.h"

#include <errno.h>
#include <stdlib.h>

#include "graph/core/utf8.h"

#define SPACE " \t\r\n"

/* Closing a bracket costs jsmn the depth of the last token, so the depth is checked every batch. */
enum { BATCH = 64, REPLACEMENT_CHARACTER = 0xFFFD };

/* A key is its value's parent, so an object counts twice. */
static bool is_too_deep(const ig_json *json) {
    int links = 0;
    for (int at = json->count - 1; at >= 0; at = json->tokens[at].parent) links++;
    return links > 2 * IG_JSON_MOST_DEPTH;
}

static ig_json_status tokenise(ig_json *json, size_t length) {
    jsmn_parser parser;
    jsmn_init(&parser);
    int result = JSMN_ERROR_NOMEM;
    for (unsigned capacity = 0; result == JSMN_ERROR_NOMEM;) {
        if (parser.toknext == IG_JSON_MOST_TOKENS) return IG_JSON_TOO_LONG;
        if (parser.toknext == capacity) {
            capacity = capacity ? 2 * capacity : BATCH;
            jsmntok_t *grown = realloc(json->tokens, capacity * sizeof *grown);
            if (!grown) return IG_JSON_NO_MEMORY;
            json->tokens = grown;
        }
        result = jsmn_parse(&parser, json->text, length, json->tokens, parser.toknext + BATCH);
        json->count = (int)parser.toknext;
        json->position = parser.pos;
        if (is_too_deep(json)) return IG_JSON_TOO_DEEP;
    }
    return result > 0 && parser.pos == length ? IG_JSON_OK : IG_JSON_MALFORMED;
}

/* The last character before `end` that is not a space, or NUL. */
static char mark_before(const ig_json *json, int end) {
    while (end > 0 && strchr(SPACE, json->text[end - 1])) end--;
    return end > 0 ? json->text[end - 1] : '\0';
}

static bool is_container(const jsmntok_t *token) {
    return token->type == JSMN_OBJECT || token->type == JSMN_ARRAY;
}

/* jsmn lets commas and colons be missing or stray, and its tokens are then not the text's tree. */
static bool is_punctuated(const ig_json *json, const jsmntok_t *token) {
    if (is_container(token) && mark_before(json, token->end - 1) == ',') return false;
    if (token->parent < 0) return token == json->tokens && is_container(token);
    const jsmntok_t *parent = &json->tokens[token->parent];
    bool is_key = parent->type == JSMN_OBJECT;
    if (!is_container(token) && token->size != is_key) return false;
    char mark = mark_before(json, token->start - (token->type == JSMN_STRING));
    if (!is_container(parent)) return mark == ':';
    if (token->start >= parent->end) return false;
    return mark == (parent + 1 == token ? json->text[parent->start] : ',');
}

ig_json_status ig_json_parse(ig_json *json, const char *text, size_t length) {
    *json = (ig_json){.text = text};
    ig_json_status status = tokenise(json, length);
    for (int i = 0; status == IG_JSON_OK && i < json->count; i++) {
        json->position = (size_t)json->tokens[i].start;
        if (!is_punctuated(json, &json->tokens[i])) status = IG_JSON_MALFORMED;
    }
    return status;
}

const jsmntok_t *ig_json_skip(const ig_json *json, const jsmntok_t *value) {
    const jsmntok_t *next = value + 1;
    while (next < json->tokens + json->count && next->start < value->end) next++;
    return next;
}

bool ig_json_is(const ig_json *json, const jsmntok_t *token, const char *text) {
    size_t length = (size_t)(token->end - token->start);
    return length == strlen(text) && !memcmp(json->text + token->start, text, length);
}

const jsmntok_t *ig_json_member(const ig_json *json, const jsmntok_t *object, const char *key,
                                jsmntype_t type) {
    if (object->type != JSMN_OBJECT) return NULL;
    const jsmntok_t *at = object + 1;
    for (int i = 0; i < object->size; i++, at = ig_json_skip(json, at + 1))
        if (ig_json_is(json, at, key)) return at[1].type == type ? at + 1 : NULL;
    return NULL;
}

bool ig_json_count(const ig_json *json, const jsmntok_t *token, int64_t *count) {
    if (token->type != JSMN_PRIMITIVE) return false;
    char *end;
    errno = 0;
    *count = strtoll(json->text + token->start, &end, 10);
    return end == json->text + token->end && !errno && *count >= 0;
}

/* The number in the escape \uXXXX at `*from`, which moves past it. */
static uint32_t take_code_unit(const char **from) {
    char digits[5] = "";
    memcpy(digits, *from + 2, 4);
    *from += 6;
    return (uint32_t)strtoul(digits, NULL, 16);
}

/* The character of the escape at `*from`, which moves past it. jsmn has checked its form. */
static uint32_t take_escape(const char **from) {
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    if ((*from)[1] != 'u') {
        *from += 2;
        return (uint32_t)meanings[strchr(letters, (*from)[-1]) - letters];
    }
    uint32_t first = take_code_unit(from);
    if (!ig_is_surrogate(first)) return first;
    const char *next = *from;
    uint32_t second = strncmp(next, "\\u", 2) ? 0 : take_code_unit(&next);
    if (first >= 0xDC00 || second < 0xDC00 || second > 0xDFFF) return REPLACEMENT_CHARACTER;
    *from = next;
    return 0x10000 + ((first - 0xD800) << 10) + (second - 0xDC00);
}

char *ig_json_text(const ig_json *json, const jsmntok_t *token, ig_arena *arena, size_t *length) {
    const char *from = json->text + token->start, *end = json->text + token->end;
    char *text = ig_arena_reserve(arena, (size_t)(end - from) + 1), *to = text;
    if (!text) return NULL;
    while (from < end) {
        if (*from == '\\' && token->type == JSMN_STRING)
            to += ig_utf8_encode(to, take_escape(&from));
        else
            *to++ = *from++;
    }
    *to = '\0';
    *length = (size_t)(to - text);
    return text;
}
