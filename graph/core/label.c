#include "graph/core/label.h"

#include <stdio.h>
#include <string.h>

#include "graph/core/utf8.h"

/* The outer part is cut short, so that deep scopes take no more than linear memory. */
ig_label *ig_label_new(const ig_label *outer, const char *text) {
    size_t kept = outer ? outer->scope_length : 0;
    if (kept > 2 * IG_LONGEST_LABEL) kept = 2 * IG_LONGEST_LABEL;
    size_t length = strlen(text);
    ig_label *label = malloc(sizeof *label + kept + length + sizeof "/");
    if (!label) return NULL;
    *label = (ig_label){.references = 1, .scope_length = kept};
    if (kept) memcpy(label->text, outer->text, kept);
    if (kept && length) label->text[kept++] = '/';
    memcpy(label->text + kept, text, length + 1);
    return label;
}

bool ig_same_scope(const ig_label *a, const ig_label *b) {
    size_t length = a ? a->scope_length : 0;
    return length == (b ? b->scope_length : 0) && (!length || !memcmp(a->text, b->text, length));
}

/* The bytes in the printable UTF-8 character at `text`, or 0 if there is none. */
static int character_length(const char *text) {
    uint32_t code;
    int length = ig_utf8_decode(text, &code);
    bool is_control = code < ' ' || (code >= 0x7F && code < 0xA0);
    return is_control || code == 0xFFFE || code == 0xFFFF ? 0 : length;
}

ig_printable_text ig_printable(const char *text, bool keeps_newlines) {
    ig_printable_text shown;
    char *to = shown.text;
    const char *from = text;
    while (*from && from - text < IG_LONGEST_LABEL) {
        int length = keeps_newlines && *from == '\n' ? 1 : character_length(from);
        if (!length) to += snprintf(to, sizeof "\\x00", "\\x%02X", (unsigned char)*from++);
        while (length--) *to++ = *from++;
    }
    (void)snprintf(to, sizeof "...", "%s", *from ? "..." : "");
    return shown;
}
