#include "exec/gpu/codegen/text.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 4096, USUAL_LINE = 256 };

/* Makes room for `more` bytes and the zero after them. */
static bool reserve(ig_text *text, size_t more) {
    if (text->failed) return false;
    if (text->length + more < text->capacity) return true;
    size_t capacity = 2 * (text->length + more) + FIRST_CAPACITY;
    char *data = realloc(text->data, capacity);
    text->failed = !data;
    if (!data) return false;
    text->data = data;
    text->capacity = capacity;
    return true;
}

void ig_text_append(ig_text *text, const char *bytes, size_t length) {
    if (!reserve(text, length)) return;
    memcpy(text->data + text->length, bytes, length);
    text->length += length;
    text->data[text->length] = 0;
}

void ig_text_print_list(ig_text *text, const char *format, va_list arguments) {
    for (size_t needed = USUAL_LINE; reserve(text, needed);) {
        size_t room = text->capacity - text->length;
        va_list copy;
        va_copy(copy, arguments);
        int length = vsnprintf(text->data + text->length, room, format, copy);
        va_end(copy);
        text->failed = length < 0;
        needed = (size_t)length;
        if (needed < room) {
            text->length += needed;
            return;
        }
    }
}

void ig_text_print(ig_text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    ig_text_print_list(text, format, arguments);
    va_end(arguments);
}

void ig_text_free(ig_text *text) {
    free(text->data);
    *text = (ig_text){0};
}

ig_phrase ig_phrase_of(const char *format, ...) {
    ig_phrase phrase;
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(phrase.text, sizeof phrase.text, format, arguments);
    va_end(arguments);
    assert(length >= 0 && (size_t)length < sizeof phrase.text);
    (void)length;
    return phrase;
}
