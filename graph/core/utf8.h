/* UTF-8, whatever the locale. */
#ifndef INGOT_GRAPH_CORE_UTF8_H
#define INGOT_GRAPH_CORE_UTF8_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

static inline bool ig_is_surrogate(uint32_t code) { return code >= 0xD800 && code <= 0xDFFF; }

/* The bytes in the character at `text`, whose number goes to `code`; or 0 if it is malformed. */
static inline int ig_utf8_decode(const char *text, uint32_t *code) {
    static const uint32_t lowest[] = {0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    *code = *bytes;
    if (*bytes < 0x80) return 1;
    if (*bytes < 0xC2 || *bytes > 0xF4) return 0;
    int length = *bytes >= 0xF0 ? 4 : *bytes >= 0xE0 ? 3 : 2;
    *code &= 0x7FU >> length;
    for (int i = 1; i < length; i++) {
        if ((bytes[i] & 0xC0) != 0x80) return 0;
        *code = *code << 6 | (bytes[i] & 0x3FU);
    }
    return *code >= lowest[length - 2] && *code <= 0x10FFFF && !ig_is_surrogate(*code) ? length : 0;
}

/* Writes a character, and returns its bytes, which are 4 at most. */
static inline int ig_utf8_encode(char *text, uint32_t code) {
    static const uint32_t marks[] = {0, 0xC0, 0xE0, 0xF0};
    int length = 1 + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    for (int i = length - 1; i > 0; i--, code >>= 6) text[i] = (char)(0x80 | (code & 0x3F));
    text[0] = (char)(marks[length - 1] | code);
    return length;
}

/* The start of the character that has the byte at `place`, which is where text may be cut. */
static inline size_t ig_utf8_start(const char *text, size_t place) {
    while (place && (text[place] & 0xC0) == 0x80) place--;
    return place;
}

static inline bool ig_is_utf8(const char *text) {
    uint32_t code;
    for (int length = 1; *text; text += length)
        if (length = ig_utf8_decode(text, &code), length == 0) return false;
    return true;
}

#endif
